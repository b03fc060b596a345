"""What is logged of each array of dots, and of two side by side."""

from collections.abc import Mapping

from yoked.core.columns import Column, Value
from yoked.stimuli.measure import Ink, Ints, measure

AXES = (
    Column("size", "float", "DeWind's Size: area × dot_size."),
    Column("spacing", "float", "DeWind's Spacing: hull × hull / n."),
)
RATIO = Column("ratio", "float", "The larger count over the smaller.")
CONGRUENCY = Column("congruency", "text", "How area and hull go with number: congruent, incongruent, mixed or matched.")
COORDINATES = Column("dots", "text", "`x y area` for each dot, in pixels from the image's top left, with | between.")
_MATCHED_WITHIN = 0.01


def describe(ink: Ink) -> dict[str, float]:
    cues = measure(ink)
    return cues | {
        "size": round(cues["area"] * cues["area"] / cues["n"], 4),
        "spacing": round(cues["hull"] * cues["hull"] / cues["n"], 4),
    }


def compare(more: Mapping[str, float], fewer: Mapping[str, float]) -> dict[str, Value]:
    """Equal counts have no congruency."""
    ratios = [more[cue] / fewer[cue] for cue in ("area", "hull")]
    agrees, opposes = max(ratios) > 1 + _MATCHED_WITHIN, min(ratios) < 1 / (1 + _MATCHED_WITHIN)
    names = {(True, False): "congruent", (False, True): "incongruent", (True, True): "mixed", (False, False): "matched"}
    congruency = None if more["n"] == fewer["n"] else names[agrees, opposes]
    return {"ratio": round(more["n"] / fewer["n"], 6), "congruency": congruency}


def coordinates(areas: Ints, centres: Ints, middle: tuple[int, int]) -> str:
    corners = centres + middle + 1  # a dot is centred on the lower right corner of its pixel
    return "|".join(f"{x} {y} {area}" for (x, y), area in zip(corners.tolist(), areas.tolist(), strict=True))
