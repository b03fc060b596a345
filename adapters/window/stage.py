"""Playing one turn in the window: showing its screens on time, and taking the response."""

from collections.abc import Iterator, Sequence

from yoked.adapters.base import Stopped
from yoked.adapters.window.display import Display
from yoked.adapters.window.entry import ARROWS, Entry
from yoked.adapters.window.inputs import Inputs, Press
from yoked.adapters.window.layout import Frame, Layout, View, digits, inside
from yoked.adapters.window.pacing import Pacer, Showing
from yoked.engine.replies import Reply, Timing
from yoked.engine.screens import Choose, Rate, Screen, Show
from yoked.engine.words import fill

_POLL_S = 0.001
_RATING_OUTLINE_MS = 150
_REPEAT_AFTER_S, _REPEAT_EVERY_S = 0.35, 0.04
_CLOSING_S = 4
_Answer = tuple[str | float, float] | None
"""A value and the time of its press, or None after the deadline."""


class _Paused(Exception):
    pass


class Stage:
    def __init__(self, display: Display, inputs: Inputs, layout: Layout, period: float | None) -> None:
        self._display, self._inputs, self._layout = display, inputs, layout
        self._pacer = Pacer[Frame](display, period, inputs.poll)
        self._seen = False
        self.zero = display.now()
        """When the session began, on the display's clock."""

    def prepare(self, screens: Sequence[Screen]) -> list[View]:
        paged = all(isinstance(screen, Show) and screen.ms is None for screen in screens)
        views = [self._layout.view(s, (i, len(screens)) if paged else (1, 1)) for i, s in enumerate(screens, 1)]
        outlines = [self._layout.outline(target[0]) for view in views for target in view.targets]
        self._display.prepare([*(view.frame for view in views), *outlines])
        return views

    def play(self, screens: Sequence[Screen]) -> Reply:
        """After a pause the turn starts again, and the reply says if anything had been seen."""
        views, self._seen = self.prepare(screens), False
        while True:
            repeated = self._seen
            try:
                return self._play(screens, views, repeated)
            except _Paused:
                self._pause()

    def _play(self, screens: Sequence[Screen], views: Sequence[View], repeated: bool) -> Reply:
        self._inputs.poll()
        self._heed_escape()
        asks = not isinstance(screens[-1], Show)
        shown: dict[int, Showing[Frame]] = {}
        answer: _Answer = None
        index = 0
        while index < len(screens):
            screen, view = screens[index], views[index]
            if asks:  # screens after the answer run to their end, so that a finished trial is kept
                self._heed_escape()
            self._seen = self._seen or bool(screen.parts) or not isinstance(screen, Show)
            if isinstance(screen, Show):
                shown[index] = self._pacer.show(view.frame, screen.ms)
                back = index > 0 and all(isinstance(s, Show) and s.ms is None for s in screens)
                index += 1 if screen.ms else self._page_turn(shown[index].onset, back)
            else:
                shown[index], answer = (
                    self._choose(screen, view) if isinstance(screen, Choose) else self._rate(screen, view)
                )
                index += 1
        self._pacer.show(())
        timings = tuple(self._timing(shown[index], view) for index, view in enumerate(views))
        if answer is None:
            return Reply(status="timeout" if asks else "ok", repeated=repeated, timings=timings)
        rt_ms = round((answer[1] - shown[len(screens) - 1].onset) * 1000, 2)
        return Reply(value=answer[0], rt_ms=rt_ms, repeated=repeated, timings=timings)

    def _timing(self, showing: Showing[Frame], view: View) -> Timing:
        assert showing.offset is not None
        return Timing(
            onset_ms=round((showing.onset - self.zero) * 1000, 2),
            duration_ms=round((showing.offset - showing.onset) * 1000, 2),
            dropped_frames=showing.dropped,
            size_deg=view.size_deg,
        )

    def _heed_escape(self) -> None:
        if self._inputs.escaped:
            raise _Paused

    def _presses(self, onset: float, limit_ms: float | None = None, *, idle: bool = False) -> Iterator[Press]:
        """The presses from `onset` to the deadline, by their own times. With `idle`, an empty one marks each wait."""
        due = onset + limit_ms / 1000 if limit_ms else float("inf")
        while True:
            now = self._display.now()
            if press := self._inputs.take(onset):
                if press.time > due:
                    return
                yield press
                continue
            self._heed_escape()
            if now > due + 0.005:  # a press can take a moment to arrive
                return
            if idle:
                yield Press(now, "")
            self._display.sleep(_POLL_S)

    def _page_turn(self, onset: float, back: bool) -> int:
        keys = {"space": 1, "click": 1, **({"left": -1, "backspace": -1} if back else {})}
        return next(keys[press.key] for press in self._presses(onset) if press.key in keys)

    def _pick(self, keys: Sequence[str], view: View, onset: float, limit_ms: float | None) -> tuple[int, float] | None:
        for press in self._presses(onset, limit_ms):
            for index, (key, boxes) in enumerate(zip(keys, view.targets, strict=True)):
                if press.key == key or (press.key == "click" and any(inside(box, press.x, press.y) for box in boxes)):
                    return index, press.time
        return None

    def _choose(self, screen: Choose, view: View) -> tuple[Showing[Frame], _Answer]:
        ms = screen.ms and min(screen.ms, screen.deadline_ms or screen.ms)
        showing = self._pacer.show(view.frame, ms)
        if ms:  # an early key counts, by its own time, but does not shorten the exposure
            self._pacer.show(view.without_parts)
        picked = self._pick(screen.keys, view, showing.onset, screen.deadline_ms)
        if picked is None:
            return showing, None
        if screen.outline_ms:
            self._pacer.show(view.without_parts + self._layout.outline(view.targets[picked[0]][0]), screen.outline_ms)
        return showing, (screen.options[picked[0]], picked[1])

    def _rate(self, screen: Rate, view: View) -> tuple[Showing[Frame], _Answer]:
        showing = self._pacer.show(view.frame)
        if view.track:
            return showing, self._enter(screen, view, showing.onset)
        picked = self._pick(digits(screen.scale), view, showing.onset, screen.deadline_ms)
        if picked is None:
            return showing, None
        self._pacer.show(view.frame + self._layout.outline(view.targets[picked[0]][0]), _RATING_OUTLINE_MS)
        return showing, (screen.scale.points[picked[0]], picked[1])

    def _enter(self, screen: Rate, view: View, onset: float) -> _Answer:
        assert view.track
        left, top, width, height = view.track
        line = (left - height, top - height, width + 2 * height, 3 * height)
        entry, drawn, button, dragging = Entry(screen.scale), "", None, False
        arrow: Press | None = None
        for press in self._presses(onset, screen.deadline_ms, idle=True):
            if press.key == "return" or (press.key == "click" and button and inside(button, press.x, press.y)):
                if entry.value is not None:
                    return entry.value, press.time
                entry.reject()
            elif press.key == "click":
                if dragging := inside(line, press.x, press.y):
                    entry.point_at((press.x - left) / width)
                    onset = press.time
            elif press.key:
                entry.press(press.key)
                arrow, dragging = Press(press.time + _REPEAT_AFTER_S, press.key) if press.key in ARROWS else None, False
            elif arrow and press.time > arrow.time and self._inputs.is_held(arrow.key):
                entry.press(arrow.key)
                arrow = Press(press.time + _REPEAT_EVERY_S, arrow.key)
            elif dragging and (drag := self._inputs.dragged) and drag.time > onset:
                entry.point_at((drag.x - left) / width)
            if entry.text != drawn:
                drawn, value = entry.text, entry.value
                frame, button = self._layout.marked(view, None if value is None else screen.scale.unit(value), drawn)
                self._pacer.show(frame)
        return None

    def _notice(self, text: str, footer: str, keys: Sequence[str], limit_ms: float | None = None) -> str | None:
        self._pacer.cut_short()
        onset = self._pacer.show(self._layout.notice(text, footer)).onset
        return next((press.key for press in self._presses(onset, limit_ms) if press.key in keys), None)

    def _pause(self) -> None:
        self._inputs.escaped = False
        words = self._layout.words
        try:
            # Keys go by position, and a German keyboard has its Y where a US one has Z.
            if self._notice(words["paused"], words["paused_keys"], ("y", "z", "n", "space")) in ("y", "z"):
                raise Stopped(self._seen)
        except _Paused:
            self._pause()

    def check_keys(self, keys: Sequence[tuple[str, str | None]]) -> bool:
        """Ask for each key once, with its option. False if that was skipped."""
        words, waiting = self._layout.words, list(keys)
        skip = ("click",) if any(key == "space" for key, _ in keys) else ("click", "space")
        while waiting:
            key, option = waiting[0]
            text = fill(
                words["key_check_option" if option else "key_check"], key=self._layout.key_name(key), option=option
            )
            try:
                if self._notice(text, words["key_check_skip"], (key, *skip)) != key:
                    return False
                waiting.pop(0)
            except _Paused:
                self._pause()
        return True

    def wait_until_ready(self) -> None:
        words = self._layout.words
        while True:
            try:
                self._notice(words["ready"], words["go_on"], ("space", "click"))
                return
            except _Paused:
                self._pause()

    def say_goodbye(self) -> None:
        words = self._layout.words
        try:
            self._notice(words["closing"], words["closing_keys"], ("space", "click"), _CLOSING_S * 1000)
        except _Paused:
            return
