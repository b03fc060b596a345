"""Playing one turn in the window: showing its screens on time, and taking the response."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from yoked.adapters.window.clips import Still, held_ms
from yoked.adapters.window.display import Display
from yoked.adapters.window.fields import TextField
from yoked.adapters.window.form import FormResponder
from yoked.adapters.window.inputs import Inputs
from yoked.adapters.window.layout import Frames, Layout
from yoked.adapters.window.notices import Notices
from yoked.adapters.window.pacing import Pacer, Showing
from yoked.adapters.window.presses import Paused, heed_escape, presses
from yoked.adapters.window.sprites import Frame
from yoked.adapters.window.view import CLICK, DRAG, Press, Responder, View
from yoked.engine.replies import Reply, Timing
from yoked.engine.screens import Screen, Show, withheld_option
from yoked.engine.turn import Turn

Shown = list[Showing[Frame]]
"""The frames of one screen's exposure."""


@dataclass
class _Response:
    """A turn's response window."""

    responder: Responder
    deadline_ms: float | None
    opened: float = math.inf
    visible: float = math.inf
    """Since when there has been something to click on."""

    @property
    def is_open(self) -> bool:
        return self.opened < math.inf

    @property
    def due(self) -> float:
        return self.opened + (self.deadline_ms or math.inf) / 1000

    @property
    def is_answered(self) -> bool:
        return self.responder.answer is not None

    def take(self, press: Press) -> None:
        if press.key not in (CLICK, DRAG) or press.time >= self.visible:
            self.responder.take(press)


class Stage:
    def __init__(self, display: Display, inputs: Inputs, layout: Layout, period: float | None) -> None:
        self._display, self._inputs, self._layout, self._period = display, inputs, layout, period
        self._pacer = Pacer[Frame](display, period, inputs.poll)
        self._seen = False
        self.notices = Notices(display, inputs, layout, self._pacer)
        self.zero = display.now()
        """When the session began, on the display's clock."""

    def prepare(self, screens: Sequence[Screen]) -> list[tuple[View, Frames]]:
        """Lay the screens out and make all their textures, so that none is made while one is timed."""
        paged, prepared, needed = _are_pages(screens), [], []
        for number, screen in enumerate(screens, 1):
            view = self._layout.view(screen, (number, len(screens)) if paged else (1, 1))
            frames = self._layout.frames(screen, view, self._period)
            prepared.append((view, frames))
            needed += [*(still.frame for still in frames.exposure), frames.rest, view.outlines]
        self._display.prepare(needed)
        return prepared

    def play(self, turn: Turn) -> Reply:
        """After a pause the turn starts again, and the reply says if anything had been seen."""
        prepared, self._seen = self.prepare(turn.screens), False
        if turn.form_page:
            return self._fill_in(prepared[-1][0])
        make, responder = prepared[-1][0].responder, None
        while True:
            repeated = self._seen
            if make and not (isinstance(responder, TextField) and responder.answer is None):  # a draft outlasts a pause
                responder = make()
            try:
                return self._play(turn, prepared, responder, repeated)
            except Paused:
                self.notices.pause(seen=self._seen)

    def _fill_in(self, view: View) -> Reply:
        """What is entered on a form's page outlasts a pause."""
        assert view.responder
        form, first = view.responder(), None
        assert isinstance(form, FormResponder)
        while form.answer is None:
            self._inputs.poll()  # so that what came while the page was being made has a time before its onset
            showing = self._pacer.show(form.drawing())
            first = first or showing
            form.onset = first.onset
            try:
                for press in presses(self._display, self._inputs, showing.onset):
                    if press:
                        form.take(press)
                    else:
                        self._pacer.redraw(form.drawing())
                    if form.answer:
                        break
            except Paused:
                self.notices.pause(seen=True)
        assert first
        self._pacer.show(())
        timing = self._timing([first, showing], view)
        return Reply(answers=form.answers(), back=form.answer == "back", timings=(timing,))

    def _play(
        self, turn: Turn, prepared: Sequence[tuple[View, Frames]], responder: Responder | None, repeated: bool
    ) -> Reply:
        self._inputs.poll()
        heed_escape(self._inputs)
        response = _Response(responder, turn.question.deadline_ms) if responder and turn.question else None
        shown: dict[int, Shown] = {}
        index = 0
        while index < len(turn.screens):
            screen, (view, frames) = turn.screens[index], prepared[index]
            if response:  # screens after the answer run to their end, so that a finished trial is kept
                heed_escape(self._inputs)
            self._seen = self._seen or bool(screen.parts) or not isinstance(screen, Show)
            if not isinstance(screen, Show):
                assert response
                shown[index] = self._ask(view, frames, response)
                break
            shown[index] = self._show(frames.exposure, interruptible=response is not None)
            onset = shown[index][0].onset
            if response and index == turn.response_from:
                response.opened = onset
            index += 1 if screen.ms else self._page_turn(onset, index > 0 and _are_pages(turn.screens))
        self._pacer.show(())
        timings = tuple(self._timing(shown[index], view) for index, (view, _) in enumerate(prepared))
        if response is None:
            return Reply(repeated=repeated, timings=timings)
        if not response.is_answered:
            if withheld_option(turn.question) and self._inputs.last_away >= response.opened:  # a key may have been lost
                return Reply(status="invalid", repeated=repeated, timings=timings)
            return turn.at_deadline(repeated=repeated, timings=timings)
        rt_ms = round((response.responder.time - response.opened) * 1000, 2)
        return Reply(value=response.responder.answer, rt_ms=rt_ms, repeated=repeated, timings=timings)

    def _timing(self, shown: Shown, view: View) -> Timing:
        onset, offset = shown[0].onset, shown[-1].offset
        assert offset is not None
        dropped = [showing.dropped for showing in shown if showing.dropped is not None]
        return Timing(
            onset_ms=round((onset - self.zero) * 1000, 2),
            duration_ms=round((offset - onset) * 1000, 2),
            dropped_frames=sum(dropped) if dropped else None,
            size_deg=view.size_deg,
        )

    def _show(self, exposure: Sequence[Still], *, interruptible: bool) -> Shown:
        shown: Shown = []
        for frame, ms in exposure:
            if shown and interruptible:
                self._inputs.poll()
                heed_escape(self._inputs)
            shown.append(self._pacer.show(frame, ms, in_step=bool(shown)))
        return shown

    def _page_turn(self, onset: float, back: bool) -> int:
        keys = {"space": 1, CLICK: 1, **({"left": -1, "backspace": -1} if back else {})}
        return next(keys[p.key] for p in presses(self._display, self._inputs, onset) if p and p.key in keys)

    def _catch_up(self, response: _Response) -> None:
        """Hand over the presses that are waiting."""
        while not response.is_answered and (press := self._inputs.take(response.opened, response.due)):
            response.take(press)

    def _ask(self, view: View, frames: Frames, response: _Response) -> Shown:
        """An early key counts, by its own time, but shortens no exposure. A deadline ends the question's own."""
        responder, left_ms = response.responder, response.deadline_ms or math.inf
        if response.is_open:
            while self._pacer.hold():
                heed_escape(self._inputs)
            self._catch_up(response)
            left_ms = (response.due - self._pacer.next_onset()) * 1000
        is_timed = bool(view.parts) and frames.exposure[0].ms is not None
        if left_ms <= 0 or (response.is_answered and not is_timed):
            return self._pass_over(frames, response)

        exposure = self._cut(frames.exposure, left_ms)
        shown = self._expose(view, exposure, response)
        frame = exposure[-1].frame
        if exposure[-1].ms is not None:
            frame = frames.rest
            onset = self._pacer.show(frame + (responder.drawing() if responder.echoes else ())).onset
            response.visible = min(response.visible, onset)
        self._wait_for_answer(frame, response)
        if response.is_answered and responder.linger_ms:
            self._pacer.show(frames.rest + responder.drawing(), responder.linger_ms)
        return shown

    def _pass_over(self, frames: Frames, response: _Response) -> Shown:
        """The answer or the deadline came before the question was due, so its parts are shown for no time at all."""
        responder = response.responder
        if response.is_answered and responder.linger_ms:
            onset = self._pacer.show(frames.rest + responder.drawing(), responder.linger_ms).onset
        else:
            onset = self._pacer.show(()).onset
            self._wait_for_answer(None, response)
        return [Showing((), onset, onset)]

    def _cut(self, exposure: Sequence[Still], left_ms: float) -> list[Still]:
        kept = []
        for frame, ms in exposure:
            kept.append(Still(frame, ms and min(ms, left_ms)))
            left_ms -= held_ms(ms or 0, self._period)
            if left_ms < 0.01:
                break
        return kept

    def _expose(self, view: View, exposure: Sequence[Still], response: _Response) -> Shown:
        """Show the question's parts. What is entered meanwhile shows too, unless the parts are in its place."""
        responder, shown = response.responder, Shown()
        echoes = responder.echoes and not view.after
        for frame, ms in exposure:
            shown.append(self._pacer.show(frame + (responder.drawing() if echoes else ()), ms, in_step=bool(shown)))
            response.opened = min(response.opened, shown[0].onset)
            if not view.after:
                response.visible = shown[0].onset
            while True:
                self._catch_up(response)
                if not response.is_answered:
                    heed_escape(self._inputs)
                entered = responder.drawing() if echoes else ()
                if not (responder.echoes and self._pacer.hold(frame + entered)):
                    break
        return shown

    def _wait_for_answer(self, frame: Frame | None, response: _Response) -> None:
        """`frame` is what the entry is drawn on, if it is on view."""
        if response.is_answered:
            return
        for press in presses(self._display, self._inputs, response.opened, response.due):
            if press:
                response.take(press)
                if response.is_answered:
                    return
            elif frame is not None:
                self._pacer.redraw(frame + response.responder.drawing())


def _are_pages(screens: Sequence[Screen]) -> bool:
    return all(isinstance(screen, Show) and screen.ms is None for screen in screens)
