"""Where everything on a screen goes, in whole pixels. The window and the preview both draw from this."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from PIL import Image

from yoked.adapters.window.choices import choice_view
from yoked.adapters.window.clips import Still, stills
from yoked.adapters.window.dial import dial_view
from yoked.adapters.window.fields import number_view, text_view
from yoked.adapters.window.fixation import Cross
from yoked.adapters.window.form import form_view
from yoked.adapters.window.keycaps import Keycaps
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.page import Page, TooLarge
from yoked.adapters.window.ratings import rating_view
from yoked.adapters.window.sizes import Sizes
from yoked.adapters.window.sprites import Frame, Sprite, border, moved, paste
from yoked.adapters.window.typeset import Typesetter, find_font
from yoked.adapters.window.view import View
from yoked.core.errors import InputError, quote
from yoked.engine.screens import Choose, Dial, Enter, FormPage, Rate, Screen, Show, Write
from yoked.engine.words import fill

_TEXT_SHARES = (1, 0.85, 0.7, 0.6, 0.5)


@dataclass(frozen=True)
class Frames:
    """All that one screen shows, but for what a person enters."""

    exposure: list[Still]
    """While the parts are there."""
    rest: Frame
    """Once they have gone."""


class Layout:
    def __init__(
        self,
        size: tuple[int, int],
        screen_width_px: int,
        options: WindowOptions,
        words: Mapping[str, str],
        keycaps: Keycaps | None = None,
    ) -> None:
        self.width, self.height = size
        self.words, self.keycaps = words, keycaps or Keycaps()
        self.type = Typesetter(find_font(options.font), options.background)
        self.sizes = Sizes(options, screen_width_px)
        full = options.text_px or max(min(self.height // 32, self.width // 42), 12)
        self._cross = Cross(size, full, options.background)
        dot, dim_dot = (Image.new("L", (1, 1), self.type.ink(dim)) for dim in (False, True))
        patch_px = options.photodiode_px if options.photodiode else 0
        shared = self.type, words, self.sizes, self.keycaps, dot, dim_dot, patch_px
        self._pages = [
            Page(self.width, self.height, em, min(self.width - 2 * em, 40 * full), *shared)
            for em in (round(full * share) for share in _TEXT_SHARES)
        ]
        self.key_name = self._pages[0].key_name

    def view(self, screen: Screen, page_of: tuple[int, int] = (1, 1)) -> View:
        """Lay a screen out, with smaller text if it does not fit otherwise."""
        for page in self._pages[1:] if isinstance(screen, FormPage) else self._pages:
            try:
                return self._view(page, screen, page_of)
            except TooLarge:
                continue
        what = [quote(p) if isinstance(p, str) else "an image of {} × {} px".format(*p.size) for p in screen.parts]
        what = what or [quote(getattr(screen, "question", ""))]
        if isinstance(screen, Choose) and len(screen.options) > 2:
            what.append(f"{len(screen.options)} options")
        raise InputError(
            f"A screen does not fit the window of {self.width} × {self.height} px. It holds {' and '.join(what)}. "
            "Use a larger window, a lower magnification or size_deg, or split a long text into pages. "
            "The key max_side_px scales your own images down."
        )

    def _view(self, page: Page, screen: Screen, page_of: tuple[int, int]) -> View:
        match screen:
            case Show(style="fixation"):
                return View((self._cross.alone,))
            case Show():
                return _show_view(page, screen, *page_of)
            case Choose():
                return choice_view(page, screen)
            case Rate():
                return rating_view(page, screen)
            case Dial():
                return dial_view(page, screen)
            case Enter():
                return number_view(page, screen)
            case Write():
                return text_view(page, screen)
            case FormPage():
                return form_view(page, screen)

    def frames(self, screen: Screen, view: View, period: float | None = None) -> Frames:
        """`period` is the time between the display's refreshes, in seconds."""

        def whole(parts: Frame) -> Frame:
            frame = (*view.around, *parts)
            return self._cross.under(frame) if getattr(screen, "fixation", None) else frame

        exposure = [Still(whole(parts), ms) for parts, ms in stills(view.parts, getattr(screen, "ms", None), period)]
        return Frames(exposure, exposure[-1].frame if isinstance(screen, Rate) else whole(view.after))

    def notice(self, text: str, footer: str) -> Frame:
        page = self._pages[0]
        middle = [page.text(text)] if text.strip() else []
        top = (self.height - sum(sprite.height for sprite in middle)) // 2
        return *moved(middle, top), *([page.footer(footer)] if footer else [])

    def paint(self, frame: Frame) -> Image.Image:
        """The pixels that a window should show for a frame."""
        canvas = Image.new("RGB", (self.width, self.height), (self.type.background,) * 3)
        paste(canvas, frame)
        return canvas


def _show_view(page: Page, screen: Show, number: int, pages: int) -> View:
    em, words = page.em, page.words
    parts = screen.parts or ((words["rest"],) if screen.style == "rest" else ())
    sprites, height, size_deg = page.stack(parts, screen.size_deg)
    if screen.progress is not None:
        left, top, width = page.width // 2 - 8 * em, height + 2 * em, 16 * em
        sprites += border((left, top, width, em // 2), 1, page.dim_dot)
        sprites.append(Sprite(page.dot, left, top, (max(round(width * screen.progress), 1), em // 2)))
        done = fill(words["progress"], percent=math.floor(screen.progress * 100))
        sprites.append(page.text(done, top + em, size=em * 3 // 4, dim=True))
        height += 4 * em
    hints = [words["go_on"]]
    if pages > 1:
        hints.insert(0, fill(words["page"], page=number, pages=pages))
    if number > 1:
        hints.append(words["go_back"])
    footer = () if screen.ms else (page.footer("     ·     ".join(hints)),)
    top = page.centre(height, 0, footer[0].height + 2 * em if footer else 0)
    return View(moved(sprites, top), footer, size_deg=size_deg)
