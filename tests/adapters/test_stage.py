"""Whole turns on a simulated 60 Hz display, which Xvfb cannot be."""

import math

import numpy as np
import pytest

from yoked.adapters.window.clips import speed_warnings
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.stage import Stage
from yoked.adapters.window.view import TYPED, Press
from yoked.engine.clock import Lead
from yoked.engine.screens import Choose, Dial, Enter, Show, Write
from yoked.engine.turn import Turn
from yoked.engine.words import default_words
from yoked.stimuli.clip import Clip
from yoked.stimuli.picture import Picture

REFRESH = 1000 / 60
LAYOUT = Layout((1024, 768), 1024, WindowOptions(), default_words())


def grey(level):
    return Picture(np.full((8, 8), level, np.uint8))


def clip(levels, frame_ms):
    return Clip([grey(level) for level in levels], frame_ms)


class Rig:
    """A display and a keyboard. Presses are timed in ms from the first flip, and `stalls` delays a draw."""

    escaped, last_away = False, -math.inf

    def __init__(self, presses=(), stalls=None, hz=60):
        self.hz, self.stalls = hz, stalls or {}
        self.time, self.frames, self.times, self.prepared = -0.005, [], [], set()
        self.presses = [Press(ms / 1000, key, text="".join(text)) for ms, key, *text in presses]

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds or 1e-5

    def prepare(self, frames):
        self.prepared = {id(sprite.image) for frame in frames for sprite in frame}

    def draw(self, frame, finish=True):
        assert {id(sprite.image) for sprite in frame if sprite.is_stimulus} <= self.prepared
        self.drawn = frame
        self.time += 0.001 + self.stalls.get(len(self.frames), 0) / 1000

    def flip(self):
        self.time = (math.floor(self.time * self.hz) + 1) / self.hz if self.hz else self.time + 0.004
        self.frames.append(self.drawn)
        self.times.append(self.time)
        return self.time

    def poll(self):
        pass

    def take(self, since, until):
        self.presses = [press for press in self.presses if press.time >= since]
        return self.presses.pop(0) if self.presses and self.presses[0].time <= min(until, self.time) else None

    def play(self, *screens):
        return Stage(self, self, LAYOUT, self.hz and 1 / self.hz).play(Turn("trial 1/0", screens, then=Lead("blank")))

    def greys(self):
        """The images on each flip."""
        return [[sprite.image.pixels[0, 0] for sprite in frame if sprite.is_stimulus] for frame in self.frames]


def shown(clip, **more):
    return Show((clip,), clip.ms, **more)


@pytest.mark.parametrize(("frame_ms", "held"), [(50, 3), (16.67, 1), (1, 1), (22, 1), (27, 2)])
def test_each_frame_of_a_clip_is_held_for_the_same_whole_number_of_refreshes(frame_ms, held):
    rig = Rig()
    (timing,) = rig.play(shown(clip(range(10), frame_ms))).timings
    assert rig.greys() == [[level] for level in range(10) for _ in range(held)] + [[]]
    assert (timing.duration_ms, timing.dropped_frames) == (pytest.approx(10 * held * REFRESH, abs=0.01), 0)


def test_a_dropped_refresh_is_counted_and_costs_the_clip_no_frame():
    rig = Rig(stalls={4: 2 * REFRESH})
    (timing,) = rig.play(shown(clip(range(10), REFRESH))).timings
    assert rig.greys() == [[level] for level in range(10)] + [[]]
    assert (timing.duration_ms, timing.dropped_frames) == (200, 2)


def test_without_vsync_a_late_frame_does_not_delay_the_rest_of_a_clip():
    rig = Rig(stalls={4: 50}, hz=None)
    (timing,) = rig.play(shown(clip(range(10), 20))).timings
    assert np.diff(rig.times).min() == pytest.approx(0.01, abs=1e-4)  # and no frame is rushed past
    assert (timing.duration_ms, timing.dropped_frames) == (pytest.approx(200, abs=0.1), None)


def test_a_clip_that_has_ended_leaves_its_place_blank_and_ms_can_cut_one_short():
    parts = (clip([1, 2], REFRESH), clip([7, 8], 2 * REFRESH))
    rig = Rig()
    rig.play(Show(parts, 5 * REFRESH))
    assert rig.greys() == [[1, 7], [2, 7], [8], [8], [], []]
    assert rig.frames[0][1].box == rig.frames[2][0].box
    rig = Rig()
    rig.play(Show(parts, 50))
    assert rig.greys() == [[1, 7], [2, 7], [8], []]


def test_a_clip_whose_speed_the_refresh_rate_changes_is_told():
    assert list(speed_warnings([shown(clip([1], 50)), shown(clip([1], 17))], 1 / 60)) == []
    (warning,) = speed_warnings([shown(clip([1], 10))], 1 / 60)
    assert "frames of 10 ms are held for 16.7 ms, so it plays at 60% of its speed" in warning


def masked(rig, **question):
    """The target comes at 100 ms, the mask at 150 ms and the question at 350 ms."""
    screens = Show(ms=100, style="fixation"), Show((grey(1),), 50, opens_response=True), Show((grey(2),), 200)
    return rig.play(*screens, Choose("Which?", ("a", "b"), **question))


@pytest.mark.parametrize("hz", [60, None])
@pytest.mark.parametrize(
    ("presses", "value", "rt_ms"),
    [
        ([(120, "f"), (200, "j")], "a", 20),
        ([(50, "f"), (220, "j")], "b", 120),
        ([(590, "j")], "b", 490),
        ([(610, "j")], None, None),
    ],
)
def test_the_rt_and_the_deadline_count_from_the_screen_that_opens_the_response(hz, presses, value, rt_ms):
    rig = Rig(presses, hz=hz)
    reply = masked(rig, deadline_ms=500)
    assert (reply.value, reply.rt_ms) == (value, pytest.approx(rt_ms, abs=0.1))
    assert [timing.duration_ms for timing in reply.timings[:3]] == pytest.approx([100, 50, 200], abs=0.1)
    assert rig.time < 0.63


@pytest.mark.parametrize(
    ("presses", "deadline_ms", "status"), [([(200, "f")], None, "ok"), ([(300, "f")], 150, "timeout")]
)
def test_a_question_that_is_settled_during_the_mask_never_flashes_up(presses, deadline_ms, status):
    rig = Rig(presses)
    reply = masked(rig, deadline_ms=deadline_ms, parts=(grey(3),))
    assert (reply.status, [timing.duration_ms for timing in reply.timings]) == (status, [100, 50, 200, 0])
    assert not any(rig.frames[21:])


def test_an_early_key_does_not_shorten_the_questions_own_exposure_but_the_deadline_does():
    assert masked(Rig([(200, "f")]), parts=(grey(3),), ms=300).timings[3].duration_ms == 300
    assert masked(Rig(), parts=(grey(3),), ms=300, deadline_ms=350).timings[3].duration_ms == 100


def test_what_is_typed_shows_at_once_and_leaves_the_exposure_as_it_is():
    rig = Rig([(100, TYPED, "4"), (200, TYPED, "2"), (300, TYPED, "\r")])
    reply = rig.play(Enter(question="How many?", min=0, max=99, parts=(grey(1),), ms=500))
    assert (reply.value, reply.rt_ms, reply.timings[0].duration_ms) == (42, 300, 500)
    assert [len(rig.frames[flip]) - len(rig.frames[0]) for flip in (5, 8)] == [0, 1]


def test_a_dial_waits_for_a_timed_stimulus_to_go_but_its_keys_count():
    rig = Rig([(100, TYPED, "up"), (150, TYPED, "up"), (700, TYPED, "\r")])
    reply = rig.play(Dial(question="Which way?", max=360, start=355, parts=(grey(1),), ms=500))
    assert (reply.value, reply.timings[0].duration_ms) == (5, 500)
    assert [any(sprite.slot for sprite in frame) for frame in rig.frames[29:31]] == [False, True]


def test_a_text_has_the_time_of_its_return_key_and_is_lost_to_a_deadline():
    presses = [(100, TYPED, "é"), (400, "return"), (403, TYPED, "\r")]
    reply = Rig(presses).play(Write(question="Why?"))
    assert (reply.value, reply.rt_ms) == ("é", 400)
    reply = Rig(presses).play(Write(question="Why?", deadline_ms=300))
    assert (reply.value, reply.status) == (None, "timeout")


@pytest.mark.parametrize(
    ("presses", "last_away", "found"),
    [
        ([], -1, ("nogo", "ok")),
        ([(90, "f")], -1, ("nogo", "ok")),
        ([(90, "space")], 0.05, ("go", "ok")),
        ([], 0.1, (None, "invalid")),
    ],
)
def test_waiting_for_the_deadline_is_an_answer_unless_another_window_had_the_keyboard(presses, last_away, found):
    rig = Rig(presses)
    rig.last_away = last_away
    reply = rig.play(Choose("", ("nogo", "go"), no_response="nogo", deadline_ms=200))
    assert (reply.value, reply.status) == found
