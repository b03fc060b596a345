"""Letters, digits and signs as straight strokes, so that they can be turned and depend on no font."""

import unicodedata
from itertools import pairwise

from yoked.core.errors import Problem, quote
from yoked.stimuli.canvas import Stroke

_WIDTH, _HEIGHT, _GAP = 6, 8, 3
_O = "20 02 06 28 48 66 62 40 20"
_P = "00 08 48 67 65 44 04"
# Each point is two digits, x and then y upwards, with a and b for 1 and 2 below the line. A comma lifts the pen.
_OF_ONE_WIDTH = {
    " ": "",
    "A": "00 38 60, 13 53",
    "B": "00 08 48 57 55 44 04, 44 63 61 50 00",
    "C": "67 58 28 06 02 20 50 61",
    "D": "00 08 48 66 62 40 00",
    "E": "68 08 00 60, 04 54",
    "F": "68 08 00, 04 54",
    "G": "67 58 28 06 02 20 50 61 64 34",
    "H": "00 08, 60 68, 04 64",
    "I": "30 38, 10 50, 18 58",
    "J": "58 51 40 10 01 02",
    "K": "00 08, 68 03, 25 60",
    "L": "08 00 60",
    "M": "00 08 33 68 60",
    "N": "00 08 60 68",
    "O": _O,
    "P": _P,
    "Q": f"{_O}, 33 60",
    "R": f"{_P}, 34 60",
    "S": "67 58 18 07 05 14 54 63 61 50 10 01",
    "T": "08 68, 38 30",
    "U": "08 01 10 50 61 68",
    "V": "08 30 68",
    "W": "08 10 35 50 68",
    "X": "00 68, 08 60",
    "Y": "08 34 68, 34 30",
    "Z": "08 68 00 60",
    "0": "20 11 17 28 48 57 51 40 20",
    "1": "16 38 30",
    "2": "07 18 58 67 65 01 00 60",
    "3": "07 18 58 67 65 54 24, 54 63 61 50 10 01",
    "4": "50 58 02 62",
    "5": "68 08 05 55 64 61 50 10 01",
    "6": "58 28 06 01 10 50 61 64 55 05",
    "7": "08 68 20",
    "8": "14 05 07 18 58 67 65 54 14 03 01 10 50 61 63 54",
    "9": "10 40 62 67 58 18 07 04 13 63",
    "+": "04 64, 31 37",
    "-": "04 64",
    "<": "67 04 61",
    ">": "07 64 01",
    "=": "03 63, 06 66",
    "*": "31 37, 02 66, 06 62",
    "#": "10 28, 40 58, 03 63, 06 66",
    "%": "00 68, 17 17, 51 51",
    "_": "0a 6a",
    "?": "07 18 58 67 65 34 33, 30 30",
    "Ø": f"{_O}, 00 68",
}
_BOWL_LEFT, _BOWL_RIGHT, _ARCH = "55 46 16 05 01 10 40 51", "05 16 46 55 51 40 10 01", "05 16 46 55 50"
_GLYPHS = {
    **_OF_ONE_WIDTH,
    "a": "16 46 55 50, 53 13 02 01 10 40 51",
    "b": f"08 00, {_BOWL_RIGHT}",
    "c": _BOWL_LEFT,
    "d": f"58 50, {_BOWL_LEFT}",
    "e": f"03 53 {_BOWL_LEFT}",
    "f": "10 17 28 38, 05 35",
    "g": "56 5a 4b 1b, 55 46 16 05 02 11 41 52",
    "h": f"08 00, {_ARCH}",
    "i": "00 06, 08 08",
    "ı": "00 06",
    "j": "26 2a 1b 0b, 28 28",
    "k": "08 00, 46 02, 13 40",
    "l": "08 01 10",
    "m": "06 00, 05 16 36 45 40, 45 56 76 85 80",
    "n": f"06 00, {_ARCH}",
    "o": f"{_BOWL_LEFT} 55",
    "p": f"06 0b, {_BOWL_RIGHT}",
    "q": f"56 5b, {_BOWL_LEFT}",
    "r": "06 00, 04 26 36",
    "s": "55 46 16 05 04 13 43 52 51 40 10 01",
    "t": "18 11 20 30, 06 36",
    "u": "06 01 10 40 51, 56 50",
    "v": "06 30 66",
    "w": "06 20 45 60 86",
    "x": "00 56, 06 50",
    "y": "06 30, 66 2b 1b",
    "z": "06 56 00 50",
    "ß": "00 07 18 38 47 46 25 53 51 40 20",
    "ø": f"{_BOWL_LEFT} 55, 00 56",
    ".": "00 00",
    ",": "11 0a",
    ":": "01 01, 05 05",
    "!": "08 03, 00 00",
    "'": "08 06",
    "/": "00 48",
    "(": "28 06 02 20",
    ")": "08 26 22 00",
}
# With the letter's middle at x = 2, and y from two above its top.
_ACCENTS = {
    "\N{COMBINING ACUTE ACCENT}": "10 31",
    "\N{COMBINING GRAVE ACCENT}": "11 30",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "00 21 40",
    "\N{COMBINING CARON}": "01 20 41",
    "\N{COMBINING TILDE}": "00 11 30 41",
    "\N{COMBINING DIAERESIS}": "00 00, 40 40",
    "\N{COMBINING RING ABOVE}": "20 11 22 31 20",
    "\N{COMBINING CEDILLA}": "20 3a 1b",
}
_Line = list[tuple[int, int]]


def _lines(glyph: str) -> list[_Line]:
    return [[(int(xy[0]), "ba0123456789".index(xy[1]) - 2) for xy in line.split()] for line in glyph.split(",")]


def _letter(character: str) -> tuple[list[_Line], int]:
    """Its lines and its width. Raises `KeyError` if there is no such letter."""
    base, *accents = list(unicodedata.normalize("NFD", character))
    lines = _lines(_GLYPHS["ı" if base == "i" and accents else base])
    width = _WIDTH if base in _OF_ONE_WIDTH else max(x for line in lines for x, _ in line)
    for accent in accents:
        top = max(y for line in lines for _, y in line)
        rise = 0 if accent == "\N{COMBINING CEDILLA}" else top + 2
        lines += [[(x - 2 + (width + 1) // 2, y + rise) for x, y in line] for line in _lines(_ACCENTS[accent])]
    return lines, width


def check_letters(text: str, most: int) -> None:
    if len(text) > most:
        raise Problem(f"found {quote(text)}; allowed are at most {most} letters")
    for character in dict.fromkeys(unicodedata.normalize("NFC", text)):
        try:
            _letter(character)
        except (KeyError, ValueError):
            signs = " ".join(sign for sign in _GLYPHS if not sign.isalnum()).strip()
            raise Problem(
                f"found {quote(character)} in {quote(text)}; a picture can have Latin letters with the common accents, "
                f"digits, spaces and {signs}. For others, use image files."
            ) from None


def letter_strokes(text: str, height: int, width: int) -> list[Stroke]:
    """The text about the origin. `height` is that of a capital's middle lines, and `width` that of a stroke."""
    letters = [_letter(character) for character in unicodedata.normalize("NFC", text)]
    middle = (sum(own + _GAP for _, own in letters) - _GAP) * height // (2 * _HEIGHT)
    strokes, left = [], 0
    for lines, own in letters:
        for line in lines:
            points = [((left + x) * height // _HEIGHT - middle, y * height // _HEIGHT - height // 2) for x, y in line]
            strokes += [Stroke(start, end, width) for start, end in pairwise(points)]
        left += own + _GAP
    return strokes
