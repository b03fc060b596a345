"""What a protocol needs of a participant's screen and keyboard. The page checks it before the session starts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from yoked.engine.screens import Choose, Rate, Screen, Show

_LONGEST_CHECKED_OPTION = 40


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
    exposures_ms: tuple[float, ...]

    def caveats(self) -> list[str]:
        limits = [f"{ms:g}" for ms in self.exposures_ms]
        listed = f"{limits[0]} to {limits[-1]}" if len(limits) > 3 else " or ".join(limits)
        seen = f"for {listed} ms" if limits else "until the response"
        return [
            f"A person sees the stimulus {seen}, and cannot be made to forget: "
            "`history`, `keep` and `hide` do not apply.",
            "People online use their own screens and keyboards, whose brightness and delays are unknown.",
        ]


def needs_of(screens: Iterable[tuple[Screen, bool]]) -> Needs:
    """Each screen comes with whether it is part of a trial. The keys of forms and lettered lists are not checked."""
    shapes: dict[Shape, None] = {}
    labels: dict[str, set[str]] = {}
    of_questions, of_shows = set(), set()
    for screen, in_trial in screens:
        if shape := _shape(screen):
            shapes[shape] = None
        if isinstance(screen, Choose) and in_trial and not screen.lettered:
            for key, label in zip(screen.keys, screen.shown, strict=True):
                labels.setdefault(key, set()).add(label)
        if not isinstance(screen, Show | Rate) and screen.parts:
            of_questions.add(screen.ms)
        elif shape and isinstance(screen, Show):
            of_shows.add(screen.ms)
    keys = tuple((key, _only_short(own)) for key, own in labels.items())
    return Needs(tuple(shapes), keys, tuple(sorted(ms for ms in of_questions or of_shows if ms)))


def _only_short(labels: set[str]) -> str | None:
    return min(labels) if len(labels) == 1 and len(min(labels)) <= _LONGEST_CHECKED_OPTION else None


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
