"""Capitals and digits as straight strokes, so that they can be turned and depend on no font."""

from itertools import pairwise

from yoked.stimuli.canvas import Stroke

_WIDTH, _HEIGHT, _PITCH = 6, 8, 9
_O = "20 02 06 28 48 66 62 40 20"
_P = "00 08 48 67 65 44 04"
# Each point is two digits, x from 0 to 6 and y upwards from 0 to 8. A comma lifts the pen.
GLYPHS = {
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
}


def letter_strokes(text: str, height: int, width: int) -> list[Stroke]:
    """The text about the origin. `height` is that of the strokes' middle lines, and `width` that of a stroke."""
    middle = (_PITCH * (len(text) - 1) + _WIDTH) * height // (2 * _HEIGHT)
    strokes = []
    for place, letter in enumerate(text):
        for line in GLYPHS[letter].split(","):
            points = [
                ((int(x) + _PITCH * place) * height // _HEIGHT - middle, int(y) * height // _HEIGHT - height // 2)
                for x, y in map(tuple, line.split())
            ]
            strokes += [Stroke(start, end, width) for start, end in pairwise(points)]
    return strokes
