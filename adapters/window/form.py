"""A page of a form in the window: a sheet of items that scrolls, above the buttons that go back and on."""

import math
from dataclasses import replace
from functools import partial

from PIL import Image

from yoked.adapters.controls import UNSEEN_MS, form_hint, groups_of
from yoked.adapters.window.form_fields import Field, Numbered, Written, field_for
from yoked.adapters.window.form_sheet import Sheet, Target
from yoked.adapters.window.page import Page
from yoked.adapters.window.sprites import Frame, Sprite, border, grown, inside, paste
from yoked.adapters.window.view import CLICK, DRAG, ENTER, SCROLL, TAB, TYPED, Press, Responder, View
from yoked.engine.replies import ItemReply
from yoked.engine.screens import FormPage
from yoked.engine.words import fill
from yoked.stimuli.base import Box

_WIDEST_EM = 48
_FOOT_EM = 5


class FormResponder(Responder):
    """Its `answer` is "next" or "back". No key answers an item that is out of view, or leaves a page that is unread."""

    echoes = True

    def __init__(self, page: Page, screen: FormPage) -> None:
        self._page, self._screen = page, screen
        self._groups = [(g, [field_for(page, g, item) for item in g.items]) for g in groups_of(screen.items)]
        self._fields = [field for _, fields in self._groups for field in fields]
        self._buttons = ["next", "back"] if screen.has_back else ["next"]
        self._focus = 0
        """Among the fields, and then the buttons."""
        margin = max(page.em, page.patch_px)
        self._width = min(page.width - 2 * margin, _WIDEST_EM * page.em)
        self._left, self._room = (page.width - self._width) // 2, page.height - _FOOT_EM * page.em
        self._top = 0
        """Of the part of the sheet that is in view."""
        self._is_read = False
        self.onset = -math.inf
        self._dragged: Target | None = None
        self._boxes: dict[str, Box] = {}
        self._frame: Frame = ()
        self._lay_out()

    def answers(self) -> dict[str, ItemReply]:
        def rt_ms(field: Field) -> float | None:
            return None if field.changed_at is None else max(round((field.changed_at - self.onset) * 1000, 2), 0)

        given = ((field, field.answer) for field in self._fields)
        return {field.item.name: ItemReply(value=a, rt_ms=rt_ms(field)) for field, a in given if a is not None}

    @property
    def _field(self) -> Field | None:
        return self._fields[self._focus] if self._focus < len(self._fields) else None

    def _lay_out(self) -> None:
        texts = [part for part in self._screen.parts if isinstance(part, str)]
        self._sheet = Sheet(self._page, self._width, texts, self._groups, self._field)
        self._scroll(0)

    def _scroll(self, down: float) -> None:
        lowest = max(self._sheet.height - self._room, 0)
        self._top = min(max(round(self._top + down), 0), lowest)
        self._is_read |= self._top >= lowest - self._page.em
        self._frame = ()

    def _hidden_px(self) -> int:
        """How far to scroll for the item that has the keys. Of one that is taller than the window, its end counts."""
        if self._field is None:
            return 0
        top, bottom = self._sheet.extents[self._field]
        top -= next((head_end - head for head, head_end, end in self._sheet.heads if head <= top < end), 0)
        if bottom > self._top + self._room or bottom - top > self._room:
            return bottom - self._top - self._room
        return min(top - self._top, 0)

    def _move_focus(self, to: int) -> None:
        self._focus = min(max(to, 0), len(self._fields) + len(self._buttons) - 1)
        self._lay_out()
        self._scroll(self._hidden_px())

    def take(self, press: Press) -> None:
        if press.key == SCROLL:
            self._scroll(-3 * self._page.em * press.y)
        elif press.key == CLICK:
            self._click(press)
        elif press.key == DRAG and self._dragged:
            self._point(self._dragged, press)
        elif press.key == TYPED:
            self._type(press)

    def _click(self, press: Press) -> None:
        self._dragged = None
        y = press.y + self._top - self._margin
        button = next((name for name, box in self._boxes.items() if inside(box, press.x, press.y)), None)
        target = next((each for each in self._sheet.targets if inside(each.box, press.x - self._left, y)), None)
        if button:
            self._leave(button, press.time)
        elif target and self._sticky_head()[1] <= press.y < self._room:
            self._focus = self._fields.index(target.field)
            self._dragged = target if target.follows_drag else None
            self._point(target, press)

    def _point(self, target: Target, press: Press) -> None:
        before = target.field.answer
        target.act(press.x - self._left)
        self._note_change(target.field, before, press)

    def _note_change(self, field: Field, before: object, press: Press) -> None:
        if field.answer != before:
            field.changed_at, field.complaint = press.time, ""
        self._lay_out()

    def _type(self, press: Press) -> None:
        field, key, most = self._field, press.text, self._room * 0.8
        is_entered = bool(press.characters) and isinstance(field, Numbered | Written)
        if not is_entered and (hidden := self._hidden_px()):
            self._scroll(min(max(hidden, -most), most) if key != "up" else -most)
        elif key == "up" and self._focus == 0:
            self._scroll(-most)
        elif key == "down" and field is None:
            self._scroll(most)
        elif key in (TAB, "up", "down"):
            self._move_focus(self._focus + (-1 if key == "up" or (key == TAB and press.shift) else 1))
        elif key == ENTER and isinstance(field, Numbered) and field is not self._fields[-1]:
            field.complaint = field.fault
            self._move_focus(self._focus + (not field.fault))
        elif (key == ENTER and not isinstance(field, Written)) or (key == " " and field is None):
            is_untouched = all(field.changed_at is None for field in self._fields)
            if not (press.repeat or (is_untouched and press.time - self.onset < UNSEEN_MS / 1000)):
                self._leave(self._buttons[max(self._focus - len(self._fields), 0)], press.time)
        elif field:
            before = field.answer
            is_done = field.type(press)
            self._note_change(field, before, press)
            self._move_focus(self._focus + is_done)

    def _leave(self, button: str, time: float) -> None:
        if button == "next" and not self._is_read:
            self._scroll(self._room * 0.8)
            return
        for field in self._fields:
            is_missing = field.answer is None and button == "next" and not field.item.optional
            field.complaint = field.fault or (self._page.words["form_missing"] if is_missing else "")
        if faulty := [index for index, field in enumerate(self._fields) if field.complaint]:
            self._move_focus(faulty[0])
        else:
            self.answer, self.time = button, time

    @property
    def _margin(self) -> int:
        """A short sheet stands a little above the middle."""
        return max(self._room - self._sheet.height, 0) // 3

    def _sticky_head(self) -> tuple[int, int]:
        """The top and the height of the head of a grid that has scrolled away while its rows are in view."""
        gone = ((top, bottom - top) for top, bottom, end in self._sheet.heads if top < self._top < end - (bottom - top))
        return next(gone, (0, 0))

    def drawing(self) -> Frame:
        if not self._frame:
            page, (head, head_height) = self._page, self._sticky_head()
            image = Image.new("L", (page.width, page.height), page.type.background)
            image.paste(self._part(self._top, self._room), (self._left, self._margin))
            if head_height:
                image.paste(self._part(head, head_height), (self._left, 0))
            paste(image, self._foot())
            self._frame = (Sprite(image, 0, 0, slot="form"),)
        return self._frame

    def _part(self, top: int, height: int) -> Image.Image:
        image = Image.new("L", (self._width, height), self._page.type.background)
        paste(image, [s for s in self._sheet.sprites if s.bottom > top and s.top < top + height], top)
        return image

    def _foot(self) -> list[Sprite]:
        page, screen, words = self._page, self._screen, self._page.words
        em, top = page.em, self._room + page.em
        hint = form_hint(screen.items, words) if screen.items else words["go_on"]
        sprites = [replace(page.footer(hint), top=top + 5 * em // 2)]
        if screen.pages > 1:
            sprites.append(page.text(fill(words["page"], page=screen.page, pages=screen.pages), top, dim=True))
        onward = words["form_send" if screen.is_final else "form_next"] if self._is_read else f"{words['form_more']} ↓"
        for place, name in enumerate(self._buttons):
            label = page.text(onward if name == "next" else words["form_back"], top)
            label = replace(label, left=self._left + (self._width - label.width - em if name == "next" else em))
            left, box_top, width, height = grown(label.box, em // 4)
            self._boxes[name] = box = (left - em // 2, box_top, width + em, height)
            has_focus = self._focus == len(self._fields) + place
            sprites += [label, *border(box, 3 if has_focus else 1, page.dot if name == "next" else page.dim_dot)]
        return sprites


def form_view(page: Page, screen: FormPage) -> View:
    return View(around=FormResponder(page, screen).drawing(), responder=partial(FormResponder, page, screen))
