"""Measures, wraps and shortens the text of a figure. Every length is in ems of that text's type."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from matplotlib.font_manager import FontProperties, findfont, get_font

from yoked.core.errors import printable

LINE = 1.22
"""The height of a line."""
SMALL = 0.88
"""The smallest type, as a share of the usual. In a journal's column that is just over 6 pt."""
_SPARE = 1.02
"""For hinting, and for a browser that takes a like font."""
_PIECES = re.compile("[^ ]* *"), re.compile("[^ /_-]*[ /_-]*"), re.compile(".")
"""What stays on one line: a word, or else its parts, or else a letter."""
_WORD = re.compile(r"\W*\w{1,16}\W?|\W+")


@lru_cache(4096)
def _advance(letter: str, bold: bool) -> float:
    if unicodedata.east_asian_width(letter) in "WF":  # which a browser takes from another font
        return 1.2
    font = get_font(findfont(FontProperties(weight="bold" if bold else "normal")))
    font.set_size(100, 72)
    return float(font.load_char(ord(letter)).linearHoriAdvance) / 65536 / 100


@lru_cache(4096)
def width(text: str, *, bold: bool = False) -> float:
    """Of its longest line."""
    return _SPARE * max(sum(_advance(letter, bold) for letter in line) for line in text.split("\n"))


def height(text: str) -> float:
    return LINE * len(text.splitlines())


def narrowest(text: str, *, bold: bool = False) -> float:
    """The least room in which it is broken only after spaces, slashes and hyphens."""
    return max(width(piece.strip(), bold=bold) for piece in _PIECES[1].findall(printable(text)))


def _pieces(text: str, room: float, bold: bool, level: int = 0) -> Iterator[str]:
    for piece in _PIECES[level].findall(text):
        if len(piece) > 1 and width(piece.strip(), bold=bold) > room:
            yield from _pieces(piece, room, bold, level + 1)
        else:
            yield piece


@lru_cache(1024)
def wrapped(text: str, room: float, *, bold: bool = False) -> str:
    """Whole. A word is broken only if it is wider than the room, and then at a slash or hyphen if it has one."""
    lines = [""]
    for piece in _pieces(printable(text), room, bold):
        if lines[-1] and width((lines[-1] + piece).rstrip(), bold=bold) > room:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.strip() for line in lines).strip()


def fitted(names: Sequence[str], room: float, lines: int, *, bold: bool = False) -> list[str]:
    """Names that stand together, wrapped. One that needs more than `lines` loses words that all of them have.

    Only one that would still need twice as many loses others too, the commonest first. It always keeps its first word,
    and the first in which it differs from each other name.
    """
    words = {name: _WORD.findall(name) for name in names}
    uses = Counter(word for own in words.values() for word in set(own))

    def shortened(name: str) -> str:
        own, text = words[name], wrapped(name, room, bold=bold)
        if text.count("\n") < lines:
            return text
        telling = {0, *(_first_difference(own, other) for other in words.values())}
        spare = sorted(set(range(len(own))) - telling, key=lambda place: (-uses[own[place]], place))
        shared = sum(uses[own[place]] == len(words) > 1 for place in spare)
        count = 0
        while count < len(spare) and text.count("\n") >= (lines if count < shared else 2 * lines):
            count += 1 + (len(spare) - count) // 40  # so that a name of any length takes few tries
            text = wrapped(_without(own, set(spare[:count])), room, bold=bold)
        return text

    short = {name: shortened(name) for name in words}
    alike = Counter(short.values())
    return [short[name] if alike[short[name]] == 1 else wrapped(name, room, bold=bold) for name in names]


def _first_difference(own: Sequence[str], other: Sequence[str]) -> int:
    places = (place for place, (one, two) in enumerate(zip(own, other, strict=False)) if one != two)
    return next(places, min(len(own), len(other)))


def _without(words: Sequence[str], dropped: set[int]) -> str:
    runs = groupby(range(len(words)), dropped.__contains__)
    return "".join("… " if is_dropped else "".join(words[place] for place in run) for is_dropped, run in runs).strip()
