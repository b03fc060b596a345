"""Drawing the items of a form's page on one tall sheet, from the top down. The window shows a part of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from PIL import Image, ImageDraw

from yoked.adapters.controls import Group, Option
from yoked.adapters.window.fields import CARET
from yoked.adapters.window.form_fields import Field, Numbered, Picked, Written
from yoked.adapters.window.page import Page
from yoked.adapters.window.ratings import draw_scale, handle_at
from yoked.adapters.window.sprites import Sprite, border, grown, moved
from yoked.adapters.window.typeset import line_pitch
from yoked.engine.screens import Rate
from yoked.engine.words import fill
from yoked.stimuli.base import Box

_OVERSAMPLING = 4
_TEXT_LINES = 4
_QUESTION_EM = 11
"""The least room for a grid's questions."""


@dataclass(frozen=True)
class Target:
    box: Box
    field: Field
    act: Callable[[float], object] = lambda x: None
    """Takes the pointer's x."""
    follows_drag: bool = False


class Sheet:
    """Laid out anew for each change, since a complaint takes room."""

    def __init__(
        self,
        page: Page,
        width: int,
        texts: Sequence[str],
        groups: Sequence[tuple[Group, Sequence[Field]]],
        focus: Field | None,
    ) -> None:
        self._page, self._em, self.width, self._focus = page, page.em, width, focus
        self.height = page.em
        self.sprites: list[Sprite] = []
        self.targets: list[Target] = []
        self.extents: dict[Field, tuple[int, int]] = {}
        """The top and the bottom of each item."""
        self.heads: list[tuple[int, int, int]] = []
        """Of each grid: the top and the bottom of its head, and its own bottom."""
        for text in texts:
            self.height += self._write(text, self._em // 2, self.height, width - self._em) + self._em
        for group, fields in groups:
            if group.look == "grid" and (columns := self._columns(group.options)):
                self._grid(group.options, fields, columns)
            else:
                for field in fields:
                    self._alone(field)
            self.height += self._em // 2

    def _write(self, text: str, left: int, top: int, width: int, *, small: bool = False, dim: bool = False) -> int:
        size = self._em * 5 // 6 if small else self._em
        image = self._page.type.block(text, size, width, dim, flush_left=True)
        self.sprites.append(Sprite(image, left, top))
        return image.height

    def _question(self, field: Field, top: int, width: int) -> int:
        """Its height, with any note on how to answer."""
        left, item = self._em // 2, field.item
        height = self._write(item.asks.question, left, top, width)
        if item.several or item.optional:
            note = self._page.words["form_ticks" if item.several else "form_optional"]
            height += self._write(note, left, top + height, width, small=True, dim=True)
        return height

    def _close(self, field: Field, top: int, bottom: int) -> None:
        """End an item with its complaint, a line, and a bar beside it if it has the keys."""
        em = self._em
        if field.complaint:
            bottom += self._write(f"▲ {field.complaint}", em // 2, bottom, self.width - em, small=True) + em // 4
        self.sprites.append(Sprite(_shade(self._page, 0.2), 0, bottom, (self.width, 1)))
        if field is self._focus:
            self.sprites.append(Sprite(self._page.dot, 0, top + 3, (3, bottom - top - 5)))
        self.targets.append(Target((0, top, self.width, bottom - top), field))
        self.extents[field], self.height = (top, bottom), bottom + 1

    def _columns(self, options: Sequence[Option]) -> list[int] | None:
        """Their widths, which are equal if they can be. None if the grid would have to break a word."""
        em, small = self._em, self._em * 5 // 6
        longest = (self._page.type.longest_word(f"{option.text} {option.label}", small) for option in options)
        needed = [max(width + em // 2, 2 * em) for width in longest]
        equal = [max(*needed, min(6 * em, self.width // 2 // len(options)))] * len(options)
        return next((widths for widths in (equal, needed) if sum(widths) + _QUESTION_EM * em <= self.width), None)

    def _grid(self, options: Sequence[Option], fields: Sequence[Field], widths: Sequence[int]) -> None:
        em, top = self._em, self.height
        lefts = list(accumulate(widths[:-1], initial=self.width - sum(widths)))
        columns = list(zip(options, lefts, widths, strict=True))
        heads = []
        for option, left, width in columns:
            head = self._page.type.block(f"{option.label}\n{option.text}", em * 5 // 6, width - em // 2)
            heads.append(Sprite(head, left + (width - head.width) // 2, -head.height))
        bottom = top + max(head.height for head in heads)
        self.sprites += [*moved(heads, bottom), Sprite(self._page.dim_dot, 0, bottom + em // 4, (self.width, 1))]
        self.height = head_bottom = bottom + em // 4 + 1
        for field in fields:
            assert isinstance(field, Picked)
            row = self.height
            height = self._question(field, row + em // 4, lefts[0] - em) + em // 2
            for option, left, width in columns:
                mark_top = row + (height - em) // 2
                self._option(field, option, left + (width - em) // 2, mark_top, (left, row, width, height))
            self._close(field, row, row + height)
        self.heads.append((top, head_bottom, self.height))

    def _option(self, field: Picked, option: Option, left: int, top: int, box: Box) -> None:
        mark = _mark(self._page, is_on=option.value in field.picked, is_square=field.item.several)
        self.sprites.append(Sprite(mark, left, top))
        if field.item.several and field is self._focus and field.cursor == field.options.index(option):
            self.sprites += border(grown((left, top, *mark.size), 2), 1, self._page.dim_dot)
        self.targets.append(Target(box, field, lambda x: field.pick(option)))

    def _alone(self, field: Field) -> None:
        em, top = self._em, self.height
        below = top + em // 2 + self._question(field, top + em // 4, self.width - em)
        if isinstance(field, Picked):
            below = self._list(field, below)
        elif isinstance(field, Written):
            below = self._text(field, below)
        elif isinstance(field, Numbered):
            asks = field.item.asks
            below = self._bar(field, asks, below) if isinstance(asks, Rate) else self._number(field, below)
        self._close(field, top, below + em // 2)

    def _list(self, field: Picked, top: int) -> int:
        em = self._em
        for option in field.options:
            text = " ".join(filter(None, [option.text, option.label]))
            height = self._write(text, 5 * em // 2, top, self.width - 3 * em) + em // 4
            self._option(field, option, em, top + (line_pitch(em) - em) // 2, (0, top, self.width, height))
            top += height
        return top

    def _box(self, field: Field, text: str, top: int, width: int, lines: int) -> int:
        em = self._em
        box = (em, top + em // 4, width, lines * line_pitch(em))
        image = self._page.type.tail(text + CARET * (field is self._focus), em, width - em // 2, lines)
        self.sprites += [Sprite(image, *box[:2]), *border(grown(box, em // 5), 1, self._page.dim_dot)]
        return top + box[3] + 2 * em // 3

    def _number(self, field: Numbered, top: int) -> int:
        em = self._em
        self._write(field.entry.rules.allowed, 13 * em, top + em // 3, self.width - 13 * em, small=True, dim=True)
        return self._box(field, field.entry.text, top, 11 * em, 1)

    def _text(self, field: Written, top: int) -> int:
        em, limit = self._em, field.question.max_length
        top = self._box(field, field.text, top, self.width - 2 * em, 2 if limit <= 100 else _TEXT_LINES)
        count = fill(self._page.words["entry_length"], length=len(field.text), max_length=limit)
        return top + self._write(count, em, top, self.width, small=True, dim=True)

    def _bar(self, field: Numbered, asks: Rate, top: int) -> int:
        em, scale = self._em, asks.scale
        image, ((left, _, span, _),) = draw_scale(self._page, scale, self.width)
        drawn = Sprite(image, (self.width - image.width) // 2, top + 2 * em)
        track = (drawn.left + left, drawn.top, span, em)
        echo = self._page.text(field.entry.text, top, centre=self.width // 2)
        self.sprites += [drawn, echo]
        if field.entry.value is not None:
            self.sprites.append(handle_at(self._page, track, scale.unit(field.entry.value)))
        target = Target(grown(track, em), field, lambda x: field.entry.set(scale.at((x - track[0]) / span)), True)
        self.targets.append(target)
        return drawn.bottom


@lru_cache(maxsize=16)
def _shade(page: Page, share: float) -> Image.Image:
    return Image.new("L", (1, 1), page.type.shade(share))


@lru_cache(maxsize=32)
def _mark(page: Page, *, is_on: bool, is_square: bool) -> Image.Image:
    side = page.em * _OVERSAMPLING
    image = Image.new("L", (side, side), page.type.background)
    draw, radius = ImageDraw.Draw(image), side // (6 if is_square else 2)
    draw.rounded_rectangle((0, 0, side - 1, side - 1), radius, outline=page.type.ink(dim=not is_on), width=side // 12)
    if is_on:
        draw.rounded_rectangle((side // 4, side // 4, 3 * side // 4, 3 * side // 4), radius // 2, page.type.ink())
    return image.reduce(_OVERSAMPLING)
