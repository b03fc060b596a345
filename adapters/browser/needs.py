"""What a protocol needs of a participant's screen and keyboard. The page checks it before the session starts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from yoked.adapters.people import Exposures, keys_to_check
from yoked.adapters.viewing import Size, Viewing
from yoked.engine.screens import Choose, Screen, Show


@dataclass(frozen=True)
class Shape:
    """The room that a screen with images takes. It holds none of the screen's words or pixels."""

    width: int
    """Of the widest row of images, in their own pixels."""
    height: int
    gaps: int
    """Between the images of that row."""
    lines: int
    """Of text, at the least."""
    first_width: int
    """Of the image that `size_deg` is about."""
    size_deg: float | None
    size_tolerance: float | None


@dataclass(frozen=True)
class Needs:
    shapes: tuple[Shape, ...]
    keys: tuple[tuple[str, str | None], ...]
    """Each response key, with its option if that is short and always the same."""
    exposures: Exposures

    def sizes(self, viewing: Viewing) -> dict[str, object]:
        """Each shape's magnification, if it has a `size_deg`, and where to sit if one would miss it by too much."""
        times = [shape.size_deg and viewing.magnification(shape.first_width, shape.size_deg) for shape in self.shapes]
        sizes = [Size(one.first_width, one.size_deg, one.size_tolerance) for one in self.shapes if one.size_deg]
        unmet = viewing.unmet(sizes)
        return {"kind": "sizes", "times": times, "better_cm": unmet and viewing.better_distance_cm(unmet, sizes)}

    def caveats(self) -> list[str]:
        return [
            self.exposures.caveat(),
            "People online use their own screens and keyboards, whose brightness and delays are unknown.",
        ]


def needs_of(screens: Iterable[Screen]) -> Needs:
    """The keys of lettered lists are not checked."""
    shapes: dict[Shape, None] = {}
    keys: list[tuple[str, str]] = []
    exposures = Exposures()
    for screen in screens:
        if shape := _shape(screen):
            shapes[shape] = None
        if isinstance(screen, Choose) and not screen.lettered:
            keys += zip(screen.keys, screen.pressed.shown, strict=True)
        exposures.add(screen)
    return Needs(tuple(shapes), keys_to_check(keys), exposures)


def _shape(screen: Screen) -> Shape | None:
    rows: list[Sequence[tuple[int, int]]] = []
    for is_text, parts in groupby(screen.parts, lambda part: isinstance(part, str)):
        if not is_text:
            rows.append([part.size for part in parts if not isinstance(part, str)])
    if not rows:
        return None
    lines = sum(isinstance(part, str) for part in screen.parts)
    if isinstance(screen, Choose):
        lines += 2
    elif not isinstance(screen, Show):
        lines += 4
    elif screen.ms is None:
        lines += 1
    widest = max(rows, key=lambda row: sum(width for width, _ in row))
    return Shape(
        width=sum(width for width, _ in widest),
        height=sum(max(height for _, height in row) for row in rows),
        gaps=len(widest) - 1,
        lines=lines,
        first_width=rows[0][0][0],
        size_deg=getattr(screen, "size_deg", None),
        size_tolerance=getattr(screen, "size_tolerance", None),
    )
