"""Playing one turn in the window: showing its screens on time, and taking the response."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from yoked.adapters.window.clips import Still, held_ms
from yoked.adapters.window.display import Display
from yoked.adapters.window.fields import TextField
from yoked.adapters.window.form import FormResponder
from yoked.adapters.window.inputs import Inputs
from yoked.adapters.window.layout import Frames, Layout
from yoked.adapters.window.notices import Notices
from yoked.adapters.window.pacing import Pacer, Showing
from yoked.adapters.window.presses import Paused, heed_escape, presses
from yoked.adapters.window.signals import Onset, Signals, ms
from yoked.adapters.window.sprites import Frame
from yoked.adapters.window.transitions import Beginning, Transitions
from yoked.adapters.window.view import CLICK, DRAG, Press, Responder, View
from yoked.engine.markers import Marks
from yoked.engine.replies import Reply, Sent, Timing
from yoked.engine.screens import Answer, Screen, Show, withheld_option
from yoked.engine.turn import Turn

_STALL_S = 0.05
"""The keys are looked at every frame at least, so a longer gap means that the process stood still."""


@dataclass
class _Played:
    """One screen, as far as it has been shown."""

    view: View
    onset: Onset
    frames: list[Showing] = field(default_factory=list)
    """Those of its exposure."""
    outline: list[Showing] = field(default_factory=list)
    """The mark of its answer."""
    patch: bool | None = None
    stalled_s: float = 0
    of_trial: dict[str, Any] = field(default_factory=dict)
    """What a trial's first screen adds to its timing."""

    @property
    def is_over(self) -> bool:
        return all(showing.offset is not None for showing in (*self.frames, *self.outline))


@dataclass
class _Response:
    """A turn's response window."""

    responder: Responder
    deadline_ms: float | None
    on_answer: Callable[[Answer, float], None]
    opened: float = math.inf
    visible: float = math.inf
    """Since when there has been something to click on."""
    _looked: float = -math.inf
    _stall: tuple[float, float] = (0, 0)

    @property
    def is_open(self) -> bool:
        return self.opened < math.inf

    @property
    def due(self) -> float:
        return self.opened + (self.deadline_ms or math.inf) / 1000

    @property
    def is_answered(self) -> bool:
        return self.responder.answer is not None

    def look(self, now: float) -> None:
        """Note that the keys are being looked at."""
        since, self._looked = max(self._looked, self.opened), now
        if now - since > _STALL_S and not self.is_answered:
            self._stall = (since, now)

    @property
    def stalled_s(self) -> float:
        """Of a stall in which the answer or the deadline came. A key that went down in it is timed at its end."""
        began, ended = self._stall
        closed = self.responder.time if self.is_answered else self.due
        return ended - began if began < closed < ended + _STALL_S else 0

    def take(self, press: Press) -> None:
        if press.key not in (CLICK, DRAG) or press.time >= self.visible:
            self.responder.take(press)
            if self.responder.answer is not None:
                self.on_answer(self.responder.answer, self.responder.time)


class Stage:
    def __init__(
        self, display: Display, inputs: Inputs, layout: Layout, period: float | None, signals: Signals | None = None
    ) -> None:
        self._display, self._inputs, self._layout, self._period = display, inputs, layout, period
        self._signals = signals = signals or Signals(display)
        self._pacer = Pacer(signals, period, self._poll, signals.announce)
        self._seen = False
        self._response: _Response | None = None
        self._left_on_view: _Played | None = None
        self.notices = Notices(display, inputs, layout, self._pacer)
        self._transitions = Transitions(self._pacer, signals, inputs, layout, self.notices)
        self.zero = display.now()
        """When the session began, on the display's clock."""

    def _poll(self) -> None:
        """An answer is taken as it comes, also while a timed screen is held, so that its marker is not late."""
        self._inputs.poll()
        if self._response and self._response.is_open:
            self._catch_up(self._response)

    def prepare(self, screens: Sequence[Screen]) -> list[tuple[View, Frames]]:
        """Lay the screens out and make all their textures, so that none is made while one is timed."""
        paged, prepared = _are_pages(screens), []
        needed = [self._pacer.frame or (), *self._transitions.fillings.values(), *self._signals.patches]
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
        self._pacer.catch_up()
        reply = self._fill_in(turn, prepared[-1][0]) if turn.form_page else self._until_played(turn, prepared)
        return reply.model_copy(update={"markers": self._signals.sent(self.zero)})

    def markers_left(self) -> tuple[Sent, ...]:
        """Those that went out in a turn that was broken off."""
        return self._signals.sent(self.zero, may_have_failed=True)

    def _until_played(self, turn: Turn, prepared: Sequence[tuple[View, Frames]]) -> Reply:
        make, responder = prepared[-1][0].responder, None
        while True:
            repeated = self._seen
            if make and not (isinstance(responder, TextField) and responder.answer is None):  # a draft outlasts a pause
                responder = make()
            try:
                return self._play(turn, prepared, responder, repeated)
            except Paused:
                self._response = None
                self._transitions.break_off()
                self.notices.pause(seen=self._seen)

    def _fill_in(self, turn: Turn, view: View) -> Reply:
        """What is entered on a form's page outlasts a pause."""
        assert view.responder
        form, played = view.responder(), _Played(view, Onset(_marks(turn, -1).onset))
        self._inputs.buttons.is_typing = True
        assert isinstance(form, FormResponder)
        while form.answer is None:
            self._inputs.poll()  # so that what came while the page was being made has a time before its onset
            showing = self._put(played, Still(form.drawing(), None))
            form.onset = played.frames[0].onset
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
        self._inputs.buttons.is_typing = False
        self._transitions.end(turn, timed_out=False)
        return Reply(answers=form.answers(), back=form.answer == "back", **self._timings([played]))

    def _play(
        self, turn: Turn, prepared: Sequence[tuple[View, Frames]], responder: Responder | None, repeated: bool
    ) -> Reply:
        self._inputs.poll()
        heed_escape(self._inputs)
        beginning = self._transitions.begin(turn, prepared[0][1].exposure[0], _marks(turn, 0).onset)
        response = self._response = self._response_to(turn, responder)
        played: dict[int, _Played] = {}
        index = 0
        while index < len(turn.screens):
            screen, (view, frames) = turn.screens[index], prepared[index]
            if response:  # screens after the answer run to their end, so that a finished trial is kept
                heed_escape(self._inputs)
            self._seen = self._seen or bool(screen.parts) or not isinstance(screen, Show)
            played[index] = this = _Played(view, Onset(_marks(turn, index).onset) if played else beginning.onset)
            if not isinstance(screen, Show):
                assert response
                self._ask(this, frames, response)
                this.stalled_s = response.stalled_s
                break
            if index == 0 and beginning.taken_over:
                this.frames, this.patch = [beginning.taken_over], self._signals.patch
            else:
                self._put(this, frames.exposure[0])
            onset = this.frames[0].onset
            if response and index == turn.response_from:
                response.opened = onset
            self._show_rest(this, frames.exposure[1:], interruptible=response is not None or not turn.in_trial)
            if not turn.in_trial:  # such a screen may stay for long, and a pause costs no answer
                self._hold_or_pause()
            index += 1 if screen.ms else self._page_turn(onset, index > 0 and _are_pages(turn.screens))
        self._response = None
        played[0].of_trial = self._start_of(turn, beginning, played[0].frames[0].onset)
        is_missed = response is not None and not response.is_answered
        self._transitions.end(turn, timed_out=is_missed)
        shown = {"repeated": repeated, **self._timings([played[index] for index in range(len(played))])}
        if response is None:
            return Reply(**shown)
        if is_missed:
            if withheld_option(turn.question) and self._inputs.last_away >= response.opened:  # a key may have been lost
                return Reply(status="invalid", **shown)
            return turn.at_deadline(**shown)
        return Reply(value=response.responder.answer, rt_ms=ms(response.responder.time, response.opened), **shown)

    def _response_to(self, turn: Turn, responder: Responder | None) -> _Response | None:
        def mark(answer: Answer, time: float) -> None:
            self._signals.send(_marks(turn, -1).of_answer(answer), "response", time)

        return _Response(responder, turn.question.deadline_ms, mark) if responder and turn.question else None

    def _start_of(self, turn: Turn, beginning: Beginning, onset: float) -> dict[str, Any]:
        """How a trial began, as fields of `Timing`."""
        if not turn.opens_trial:
            return {}
        late_s = 0 if beginning.due is None else self._pacer.beyond_slack(onset - beginning.due)
        return {
            "late_ms": ms(late_s),
            "zero_ms": ms(self._transitions.zero_of(turn.start, onset), self.zero) if turn.start else None,
            "wait_ms": ms(onset, beginning.wait.onset) if beginning.wait else None,
        }

    def _timings(self, played: Sequence[_Played]) -> dict[str, Any]:
        """As fields of `Reply`. A screen that is still on view is timed again in the next."""
        earlier, self._left_on_view = self._left_on_view, None if played[-1].is_over else played[-1]
        return {"timings": tuple(map(self._timing, played)), "earlier": earlier and self._timing(earlier)}

    def _timing(self, played: _Played) -> Timing:
        onset, offset = played.frames[0].onset, played.frames[-1].offset
        dropped = [showing.dropped for showing in played.frames if showing.dropped is not None]
        overruns = (
            self._pacer.beyond_slack(showing.offset - showing.onset - showing.due_s)
            for showing in (*played.frames, *played.outline)
            if showing.due_s and showing.offset is not None
        )
        return Timing(
            onset_ms=ms(onset, self.zero),
            duration_ms=None if offset is None else ms(offset, onset),
            dropped_frames=sum(dropped) if dropped else None,
            size_deg=played.view.size_deg,
            overrun_ms=ms(max([played.stalled_s, *overruns])),
            patch=played.patch,
            **played.of_trial,
        )

    def _put(self, played: _Played, still: Still) -> Showing:
        """Show a screen's next frame. Its first one sends its marker."""
        played.frames.append(self._pacer.show(*still, in_step=bool(played.frames), onset=played.onset))
        played.patch = self._signals.patch
        return played.frames[-1]

    def _show_rest(self, played: _Played, stills: Sequence[Still], *, interruptible: bool) -> None:
        for still in stills:
            self._poll()
            if interruptible:
                heed_escape(self._inputs)
            self._put(played, still)

    def _hold_or_pause(self) -> None:
        while self._pacer.hold():
            heed_escape(self._inputs)

    def _page_turn(self, onset: float, back: bool) -> int:
        keys = {"space": 1, CLICK: 1, **({"left": -1, "backspace": -1} if back else {})}
        return next(keys[p.key] for p in presses(self._display, self._inputs, onset) if p and p.key in keys)

    def _catch_up(self, response: _Response) -> None:
        """Hand over the presses that are waiting."""
        response.look(self._display.now())
        while not response.is_answered and (press := self._inputs.take(response.opened, response.due)):
            response.take(press)

    def _ask(self, played: _Played, frames: Frames, response: _Response) -> None:
        """An early key counts, by its own time, but shortens no exposure. A deadline ends the question's own."""
        responder, left_ms = response.responder, response.deadline_ms or math.inf
        if response.is_open:
            self._hold_or_pause()
            self._catch_up(response)
            left_ms = (response.due - self._pacer.next_onset()) * 1000
        is_timed = bool(played.view.parts) and frames.exposure[0].ms is not None
        if left_ms <= 0 or (response.is_answered and not is_timed):
            self._pass_over(played, frames, response)
            return

        exposure = self._cut(frames.exposure, left_ms)
        self._expose(played, exposure, response)
        frame = exposure[-1].frame
        if exposure[-1].ms is not None:
            frame = frames.rest
            onset = self._pacer.show(frame + (responder.drawing() if responder.echoes else ())).onset
            response.visible = min(response.visible, onset)
        self._wait_for_answer(frame, response)
        if response.is_answered and responder.linger_ms:
            played.outline = [self._pacer.show(frames.rest + responder.drawing(), responder.linger_ms)]

    def _pass_over(self, played: _Played, frames: Frames, response: _Response) -> None:
        """The answer or the deadline came before the question was due, so its parts are shown for no time at all."""
        responder = response.responder
        if response.is_answered and responder.linger_ms:
            played.outline = [self._pacer.show(frames.rest + responder.drawing(), responder.linger_ms)]
            onset = played.outline[0].onset
        else:
            onset = self._pacer.show(()).onset
            self._wait_for_answer(None, response)
        played.frames = [Showing((), onset, onset)]

    def _cut(self, exposure: Sequence[Still], left_ms: float) -> list[Still]:
        kept = []
        for still in exposure:
            kept.append(Still(still.frame, still.ms and min(still.ms, left_ms)))
            left_ms -= held_ms(still.ms or 0, self._period)
            if left_ms < 0.01:
                break
        return kept

    def _expose(self, played: _Played, exposure: Sequence[Still], response: _Response) -> None:
        """Show the question's parts. What is entered meanwhile shows too, unless the parts are in its place."""
        responder, view, shown = response.responder, played.view, played.frames
        echoes = responder.echoes and not view.after
        for frame, held in exposure:
            self._put(played, Still(frame + (responder.drawing() if echoes else ()), held))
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

    def _wait_for_answer(self, frame: Frame | None, response: _Response) -> None:
        """`frame` is what the entry is drawn on, if it is on view."""
        if response.is_answered:
            return
        for press in presses(self._display, self._inputs, response.opened, response.due):
            response.look(self._display.now())
            if press:
                response.take(press)
                if response.is_answered:
                    return
            elif frame is not None:
                self._pacer.redraw(frame + response.responder.drawing())
        response.look(self._display.now())


def _marks(turn: Turn, index: int) -> Marks:
    return turn.marks[index] if turn.marks else Marks()


def _are_pages(screens: Sequence[Screen]) -> bool:
    return all(isinstance(screen, Show) and screen.ms is None for screen in screens)
