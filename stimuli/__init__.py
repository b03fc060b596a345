"""Renderers, measurement and stimulus sets; and the base of every other layer: errors, parameter models, streams."""

from yoked.stimuli import composite, dot_grid, gabor, items, memory, reasoning, stored_set
from yoked.stimuli.cloud import kind as dot_cloud

# They are imported to register their kinds.
__all__ = ["composite", "dot_cloud", "dot_grid", "gabor", "items", "memory", "reasoning", "stored_set"]
