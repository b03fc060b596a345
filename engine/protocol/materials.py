"""The keys of a step or a stimulus that make a column of conditions a material of its trials."""

CONTENT_KEYS = frozenset({"text", "question", "each", "image", "colour", "options", "labels"})
"""They make the words and pictures. Trials that agree in them show the same thing, at whatever time or place."""
MATERIAL_KEYS = CONTENT_KEYS | {"x_px", "y_px", "keys", "target", "marker", "response_marker"}
"""A column that stands in one of these is by default no factor of the analysis."""
