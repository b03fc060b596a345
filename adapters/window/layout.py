"""Where everything on a screen goes, in whole pixels. The window and the preview both draw from this."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from PIL import Image, ImageDraw

from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.typeset import Typesetter, find_font
from yoked.core.arguments import argument
from yoked.core.columns import number_text
from yoked.core.errors import InputError, quote
from yoked.engine.keys import KEY_SIGNS
from yoked.engine.scales import Scale
from yoked.engine.screens import Choose, Rate, Screen, Show
from yoked.engine.words import fill
from yoked.stimuli.base import Box, Part
from yoked.stimuli.picture import Picture

MAX_DIGIT_POINTS = 9


@dataclass(frozen=True)
class Sprite:
    image: Image.Image | Picture
    left: int
    top: int
    scale: tuple[int, int] = (1, 1)

    @property
    def box(self) -> Box:
        return self.left, self.top, self.image.size[0] * self.scale[0], self.image.size[1] * self.scale[1]


Frame = tuple[Sprite, ...]


@dataclass(frozen=True)
class View:
    """One screen, laid out."""

    frame: Frame
    without_parts: Frame = ()
    """What stays when the stimulus has gone."""
    targets: tuple[tuple[Box, ...], ...] = ()
    """For each option or digit, where a click picks it. The first box is the one to outline."""
    size_deg: float | None = None
    track: Box | None = None
    """A long scale's line."""


def inside(box: Box, x: float, y: float) -> bool:
    return box[0] <= x < box[0] + box[2] and box[1] <= y < box[1] + box[3]


def digits(scale: Scale) -> tuple[str, ...]:
    """The key of each point on a short scale: its own digit or, failing that, its place."""
    if len(scale.points) > MAX_DIGIT_POINTS:
        return ()
    own = tuple(map(number_text, scale.points))
    return own if all(len(text) == 1 for text in own) else tuple(str(place + 1) for place in range(len(own)))


class _TooLarge(Exception):
    pass


class Layout:
    def __init__(
        self, size: tuple[int, int], screen_width_px: int, options: WindowOptions, words: Mapping[str, str]
    ) -> None:
        self.width, self.height = size
        self.words, self._options = words, options
        self.type = Typesetter(find_font(options.font), options.background)
        self._em = options.text_px or max(min(self.height // 32, self.width // 42), 12)
        self._cm_per_px = options.monitor_width_cm / screen_width_px if options.monitor_width_cm else None
        self._dot = Image.new("L", (1, 1), self.type.ink())
        self._dim_dot = Image.new("L", (1, 1), self.type.ink(dim=True))
        self._cross = functools.cache(self._draw_cross)
        self._scale = functools.lru_cache(maxsize=64)(self._draw_scale)

    def view(self, screen: Screen, page: tuple[int, int] = (1, 1)) -> View:
        """Lay a screen out, with smaller text if it does not fit otherwise."""
        for share in (1, 0.85, 0.7, 0.6):
            em = round(self._em * share)
            try:
                if isinstance(screen, Show):
                    return self._show(screen, page, em)
                return self._choose(screen, em) if isinstance(screen, Choose) else self._rate(screen, em)
            except _TooLarge:
                continue
        what = [quote(p) if isinstance(p, str) else "an image of {} × {} px".format(*p.size) for p in screen.parts]
        raise InputError(
            f"A screen does not fit the window of {self.width} × {self.height} px. It holds "
            f"{' and '.join(what) or quote(getattr(screen, 'question', ''))}. "
            "Use a larger window, a lower magnification or size_deg, or split a long text into pages."
        )

    def key_name(self, key: str) -> str:
        return self.words.get(f"key_{key}") or KEY_SIGNS.get(key) or key.upper()

    def _text(self, text: str, em: int, top: int, *, dim: bool = False, centre: int | None = None) -> Sprite:
        image = self.type.block(text, em, min(self.width - 2 * em, 40 * em), dim)
        return Sprite(image, (self.width // 2 if centre is None else centre) - image.width // 2, top)

    def _footer(self, text: str, em: int) -> Sprite:
        sprite = self._text(text, em * 3 // 4, 0, dim=True)
        return Sprite(sprite.image, sprite.left, self.height - em - sprite.box[3])

    def notice(self, text: str, footer: str) -> Frame:
        sprite = self._text(text, self._em, 0)
        return Sprite(sprite.image, sprite.left, (self.height - sprite.box[3]) // 2), self._footer(footer, self._em)

    def _degrees(self, width_px: int) -> float | None:
        if self._cm_per_px is None or self._options.distance_cm is None:
            return None
        return round(math.degrees(2 * math.atan(width_px * self._cm_per_px / 2 / self._options.distance_cm)), 3)

    def _magnification(self, width_px: int, size_deg: float | None) -> int:
        if size_deg is None:
            return self._options.magnification
        if self._cm_per_px is None or self._options.distance_cm is None:
            raise InputError(
                "The protocol sets size_deg, "
                f"so it needs {argument('options', 'monitor_width_cm=…')} {argument('options', 'distance_cm=…')}"
            )
        wanted_px = 2 * self._options.distance_cm * math.tan(math.radians(size_deg) / 2) / self._cm_per_px
        return max(round(wanted_px / width_px), 1)

    def _stack(self, parts: Sequence[Part], em: int, size_deg: float | None) -> tuple[list[Sprite], int, float | None]:
        """Parts from the top down, with neighbouring images in a row. Gives their height and first image's degrees."""
        pictures = [part for part in parts if isinstance(part, Picture)]
        times = self._magnification(pictures[0].size[0], size_deg) if pictures else 1
        rows: list[str | list[Picture]] = []
        for part in parts:
            if isinstance(part, Picture) and rows and isinstance(rows[-1], list):
                rows[-1].append(part)
            else:
                rows.append([part] if isinstance(part, Picture) else part)
        sprites, top = [], 0
        for row in rows:
            if isinstance(row, str):
                sprites.append(self._text(row, em, top))
                top += sprites[-1].box[3] + em
                continue
            height = max(picture.size[1] for picture in row) * times
            left = (self.width - sum(picture.size[0] * times + em for picture in row) + em) // 2
            if left < 0:
                raise _TooLarge
            for picture in row:
                sprites.append(Sprite(picture, left, top + (height - picture.size[1] * times) // 2, (times, times)))
                left += picture.size[0] * times + em
            top += height + em
        return sprites, max(top - em, 0), self._degrees(pictures[0].size[0] * times) if pictures else None

    def _centre(self, height: int, above: int, below: int) -> int:
        """The top of a stack that is centred, where the fixation cross was, as far as what surrounds it allows."""
        if above + height + below > self.height:
            raise _TooLarge
        return min(max((self.height - height) // 2, above), self.height - below - height)

    def _draw_cross(self) -> Sprite:
        arm, stroke = self._em // 2, max(self._em // 24, 1)
        image = Image.new("L", (2 * arm, 2 * arm), self._options.background)
        image.paste(self.type.ink(), (0, arm - stroke, 2 * arm, arm + stroke))
        image.paste(self.type.ink(), (arm - stroke, 0, arm + stroke, 2 * arm))
        return Sprite(image, self.width // 2 - arm, self.height // 2 - arm)

    def _show(self, screen: Show, page: tuple[int, int], em: int) -> View:
        if screen.style == "fixation":
            return View((self._cross(),))
        parts = screen.parts or ((self.words["rest"],) if screen.style == "rest" else ())
        sprites, height, size_deg = self._stack(parts, em, screen.size_deg)
        if screen.progress is not None:
            left, top, width = self.width // 2 - 8 * em, height + 2 * em, 16 * em
            sprites += self._frame((left, top, width, em // 2), 1, self._dim_dot)
            sprites.append(Sprite(self._dot, left, top, (max(round(width * screen.progress), 1), em // 2)))
            done = fill(self.words["progress"], percent=math.floor(screen.progress * 100))
            sprites.append(self._text(done, em * 3 // 4, top + em, dim=True))
            height += 4 * em
        hints = [self.words["go_on"]]
        if page[1] > 1:
            hints.insert(0, fill(self.words["page"], page=page[0], pages=page[1]))
        if page[0] > 1:
            hints.append(self.words["go_back"])
        footer = () if screen.ms else (self._footer("     ·     ".join(hints), em),)
        top = self._centre(height, 0, footer[0].box[3] + 2 * em if footer else 0)
        return View((*_moved(sprites, top), *footer), size_deg=size_deg)

    def _choose(self, screen: Choose, em: int) -> View:
        parts, height, size_deg = self._stack(screen.parts, em, screen.size_deg)
        question = self._text(screen.question, em, 0)
        above = question.box[3] + em
        texts = [f"{self.key_name(key)}:  {option}" for key, option in zip(screen.keys, screen.options, strict=True)]
        image = next((sprite for sprite in reversed(parts) if isinstance(sprite.image, Picture)), None)
        boxes = [
            (image.left + x * image.scale[0], image.top + y * image.scale[0], w * image.scale[0], h * image.scale[0])
            for x, y, w, h in screen.boxes
            if image and len(screen.boxes) == len(texts)
        ]
        top = height + em
        centres = [box[0] + box[2] // 2 for box in boxes]
        labels = [self._text(text, em, top) for text in texts]
        widest = max(label.box[2] for label in labels)
        if centres and all(b - a >= widest + em // 2 for a, b in pairwise(sorted(centres))):
            labels = [self._text(text, em, top, centre=x) for text, x in zip(texts, centres, strict=True)]
        else:
            pitch = widest + 3 * em
            if pitch * len(labels) <= self.width:
                first = self.width // 2 - pitch * (len(labels) - 1) // 2
                labels = [self._text(text, em, top, centre=first + index * pitch) for index, text in enumerate(texts)]
            else:
                left = min(label.left for label in labels)
                for index, label in enumerate(labels):
                    labels[index] = Sprite(label.image, left, top)
                    top += label.box[3] + em // 2
        below = max(label.top + label.box[3] for label in labels) - height + em // 2
        shift = self._centre(height, above + em // 2, below)
        rest = (Sprite(question.image, question.left, shift - above), *_moved(labels, shift))
        targets = tuple(
            (*(_grown(box, 0, shift) for box in boxes[index : index + 1]), _grown(label.box, em // 5, shift))
            for index, label in enumerate(labels)
        )
        return View((*rest, *_moved(parts, shift)), rest, targets, size_deg)

    def _rate(self, screen: Rate, em: int) -> View:
        sprites, height, _ = self._stack((*screen.parts, screen.question), em, None)
        scale, keys = screen.scale, digits(screen.scale)
        image, boxes = self._scale(scale.points, tuple(sorted(scale.labels.items())), keys, em)
        room = (1 if keys else 4) * em  # a long scale shows its value above the line
        footer = self._footer(self.words["rate_by_digit" if keys else "rate_by_typing"], em)
        top = self._centre(height + room + image.height, 0, footer.box[3] + (2 if keys else 5) * em)
        drawn = Sprite(image, (self.width - image.width) // 2, top + height + room)
        placed = [(x + drawn.left, y + drawn.top, w, h) for x, y, w, h in boxes]
        frame = (*_moved(sprites, top), drawn, footer)
        return View(frame, targets=tuple((box,) for box in placed)) if keys else View(frame, track=placed[0])

    def _draw_scale(
        self, points: tuple[float, ...], labels: tuple[tuple[float, str], ...], keys: tuple[str, ...], em: int
    ) -> tuple[Image.Image, list[Box]]:
        count = len(points)
        span = min(self.width - 8 * em, 4 * em * (count - 1) if keys else 30 * em)
        if span < 2 * em * min(count - 1, MAX_DIGIT_POINTS):
            raise _TooLarge
        xs = [4 * em + round(span * index / (count - 1)) for index in range(count)]
        marks: list[tuple[Image.Image, int, int]] = []
        small = em * 3 // 4
        if keys:
            side = min(em * 5 // 2, span // (count - 1) - 8)
            boxes = [(x - side // 2, 2, side, side) for x in xs]
            top = side + em // 2
            for x, point, key in zip(xs, points, keys, strict=True):
                marks.append((block := self.type.block(key, em, side), x, 2 + (side - block.height) // 2))
                if number_text(point) != key:
                    marks.append((self.type.block(number_text(point), small, 4 * em), x, top))
            top += em * (len(marks) > count)
        else:
            boxes = [(xs[0], 0, span, em)]
            every = next(n for n in range(math.ceil((count - 1) / 10), count) if (count - 1) % n == 0)
            ticks = range(0, count, 1 if count <= 13 else every)
            marks += [(self.type.block(number_text(points[i]), small, 4 * em), xs[i], em + em // 4) for i in ticks]
            top = 5 * em // 2
        places = [xs[min(range(count), key=lambda index: abs(points[index] - value))] for value, _ in labels]
        for x, (_, label) in zip(places, labels, strict=True):
            room = min([8 * em, *(abs(x - other) for other in places if other != x)]) - em // 2
            marks.append((self.type.block(label, small, max(room, em)), x, top))
        height = max(y + block.height for block, _, y in marks)
        image = Image.new("L", (span + 8 * em, max(height, top)), self._options.background)
        for block, x, y in marks:
            image.paste(block, (x - block.width // 2, y))
        draw, ink = ImageDraw.Draw(image), self.type.ink(dim=True)
        if keys:
            for x, y, w, h in boxes:
                draw.rectangle((x, y, x + w - 1, y + h - 1), outline=ink)
        else:
            draw.line((xs[0], em // 2, xs[-1], em // 2), ink, 2)
            for index in ticks:
                draw.line((xs[index], em // 4, xs[index], 3 * em // 4), ink, 2)
        return image, boxes

    def marked(self, view: View, unit: float | None, text: str) -> tuple[Frame, Box | None]:
        """A long scale with what has been entered. With a valid value, also its marker and the button."""
        assert view.track
        left, top, width, em = view.track
        frame = [*view.frame, *([self._text(text, em * 3 // 2, top - 3 * em, dim=unit is None)] if text else [])]
        if unit is None:
            return tuple(frame), None
        frame.append(Sprite(self._dot, left + round(unit * width) - em // 6, top - em // 4, (em // 3, em * 3 // 2)))
        label = self._text(self.words["confirm"], em, view.frame[-2].top + view.frame[-2].box[3] + em)
        button = _grown(label.box, em // 3)
        return (*frame, label, *self._frame(button, 1, self._dim_dot)), button

    def outline(self, box: Box) -> Frame:
        return self._frame(_grown(box, 3), 3, self._dot)

    @staticmethod
    def _frame(box: Box, stroke: int, dot: Image.Image) -> Frame:
        left, top, width, height = _grown(box, stroke)
        return (
            Sprite(dot, left, top, (width, stroke)),
            Sprite(dot, left, top + height - stroke, (width, stroke)),
            Sprite(dot, left, top, (stroke, height)),
            Sprite(dot, left + width - stroke, top, (stroke, height)),
        )

    def paint(self, frame: Frame) -> Image.Image:
        """The pixels that a window should show for a frame."""
        canvas = Image.new("RGB", (self.width, self.height), (self._options.background,) * 3)
        for sprite in frame:
            image = sprite.image.image() if isinstance(sprite.image, Picture) else sprite.image
            canvas.paste(image.resize(sprite.box[2:], Image.Resampling.NEAREST), sprite.box[:2])
        return canvas


def _moved(sprites: Sequence[Sprite], down: int) -> Frame:
    return tuple(Sprite(sprite.image, sprite.left, sprite.top + down, sprite.scale) for sprite in sprites)


def _grown(box: Box, by: int, down: int = 0) -> Box:
    return box[0] - by, box[1] - by + down, box[2] + 2 * by, box[3] + 2 * by
