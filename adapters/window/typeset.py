"""Text as pixels, drawn with Pillow so that a preview and the window show the same."""

import functools
import importlib.util
import math
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from yoked.core.arguments import argument
from yoked.core.errors import InputError, quote

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_NEEDS_SHAPING = re.compile("[\u0900-\u0dff\u0f00-\u109f\u1780-\u18af]")


def find_font(name: str | None) -> Path:
    """A font file or an installed family. The default comes with matplotlib, so every machine has it."""
    if name is None:
        spec = importlib.util.find_spec("matplotlib")
        assert spec and spec.origin
        return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    if Path(name).is_file():
        return Path(name)
    from matplotlib import font_manager

    try:
        return Path(font_manager.findfont(font_manager.FontProperties(family=[name]), fallback_to_default=False))
    except ValueError:
        raise InputError(
            f"{argument('options', 'font')}: {quote(name)} is neither a font file nor an installed family"
        ) from None


def line_pitch(size: int) -> int:
    return round(size * 1.4)


def ink_on(background: int) -> int:
    return 255 if background < 140 else 0


class Typesetter:
    def __init__(self, font: Path, background: int) -> None:
        self._path, self.background = font, background
        self._font = functools.cache(lambda size: ImageFont.truetype(font, size))
        self._length = functools.lru_cache(maxsize=16_384)(lambda text, size: self._font(size).getlength(text))
        self.block = functools.lru_cache(maxsize=512)(self._block)
        try:
            self._shapes = self._font(12).layout_engine == ImageFont.Layout.RAQM
        except OSError:
            raise InputError(f"{argument('options', 'font')}: {font} is not a readable font") from None

    def check(self, texts: Iterable[str]) -> None:
        """Refuse characters that would come out as boxes, or wrongly joined."""
        from fontTools.ttLib import TTFont

        with TTFont(self._path, fontNumber=0, lazy=True) as font:
            known = font.getBestCmap() or {}
        missing: dict[str, str] = {}
        for text in set(texts):
            if not self._shapes and _NEEDS_SHAPING.search(text):
                raise InputError(
                    f"{quote(text)} needs text shaping. Install the FriBiDi library, which Pillow uses for it."
                )
            for character in self._ordered(text.expandtabs()):
                if ord(character) not in known and character != "\n" and unicodedata.category(character) != "Cf":
                    missing.setdefault(character, text)
        if missing:
            first = min(missing)
            listed = ", ".join(f"{quote(c)} (U+{ord(c):04X})" for c in sorted(missing)[:8])
            raise InputError(
                f"The font {self._path.name} lacks {len(missing)} character(s): {listed}, "
                f"as in {quote(missing[first])}. "
                f"Choose a font that has them, with {argument('options', 'font=FAMILY_OR_FILE')}."
            )

    def _ordered(self, line: str) -> str:
        """Arabic and Hebrew in the order and forms in which they are drawn, where Pillow cannot do that."""
        if self._shapes or not _RIGHT_TO_LEFT.search(line) or not importlib.util.find_spec("bidi"):
            return line
        import arabic_reshaper
        from bidi.algorithm import get_display

        return str(get_display(arabic_reshaper.reshape(line)))

    def _lines(self, text: str, size: int, width: int) -> list[str]:
        lines = []
        for paragraph in text.strip("\n").expandtabs().split("\n"):
            line = ""
            for word in re.findall(r"[^ ]+ *| +", paragraph):
                # A word that is wider than the line, or a script with no spaces, breaks anywhere.
                for piece in word if self._length(word.rstrip(), size) > width else [word]:
                    if line and self._length((line + piece).rstrip(), size) > width:
                        lines.append(line.rstrip())
                        line = ""
                    line += piece
            lines.append(line.rstrip())
        return lines

    def _block(self, text: str, size: int, width: int, dim: bool = False, flush_left: bool = False) -> Image.Image:
        """Lines of at most `width` pixels, by default centred. No markup is read."""
        return self._draw(self._lines(text, size, width), size, dim, flush_left)

    def longest_word(self, text: str, size: int) -> int:
        """The width that breaks no word. A script with no spaces may break anywhere."""
        words = (word for word in text.split() if not _UNSPACED.search(word))
        return math.ceil(max((self._length(word, size) for word in words), default=size))

    def tail(self, text: str, size: int, width: int, lines: int) -> Image.Image:
        """The last lines of a text that is being typed."""
        return self._draw(self._lines(text, size, width)[-lines:], size, dim=False, flush_left=True)

    def _draw(self, lines: list[str], size: int, dim: bool, flush_left: bool) -> Image.Image:
        font, pitch = self._font(size), line_pitch(size)
        lines = [self._ordered(line) for line in lines]
        image = Image.new("L", (round(max(map(font.getlength, lines))) + 4, pitch * len(lines)), self.background)
        x, anchor = image.width // 2, "mm"
        if flush_left:  # or flush right, where reading starts there
            x, anchor = (image.width - 2, "rm") if _RIGHT_TO_LEFT.match(lines[0]) else (2, "lm")
        draw = ImageDraw.Draw(image)
        for index, line in enumerate(lines):
            draw.text((x, index * pitch + pitch // 2), line, self.ink(dim), font, anchor=anchor)
        return image

    def ink(self, dim: bool = False) -> int:
        full = ink_on(self.background)
        return (2 * full + self.background) // 3 if dim else full

    def shade(self, share: float) -> int:
        """So much of the way from the background to the ink."""
        return round(self.background + share * (self.ink() - self.background))
