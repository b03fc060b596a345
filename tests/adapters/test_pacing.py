"""Frame counting, on a simulated display."""

import math

import pytest

from yoked.adapters.window.pacing import Pacer, measure_period


class Monitor:
    """With a rate, a flip waits for the next refresh. `stalls` delays the draw before some flips."""

    def __init__(self, hz, flip_s=0.0, stalls=()):
        self.hz, self.flip_s, self.stalls = hz, flip_s, dict(stalls)
        self.time, self.flips, self.drawn = 0.0, [], None

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds or 1e-5

    def draw(self, frame, finish=True):
        self.drawn = frame
        self.time += 0.001 + self.stalls.get(len(self.flips), 0)

    def flip(self):
        self.time = (math.floor(self.time * self.hz) + 1) / self.hz if self.hz else self.time + self.flip_s
        self.flips.append(self.drawn)
        return self.time


def trial(monitor, ms):
    pacer = Pacer(monitor, monitor.hz and 1 / monitor.hz, lambda: None)
    shown = [pacer.show("cross", 500), pacer.show("dots", ms)]
    pacer.show("blank")
    return shown[1]


@pytest.mark.parametrize(
    ("hz", "ms", "frames"), [(60, 300, 18), (60, 25, 2), (60, 1, 1), (144, 300, 43), (144, 50, 7), (59.94, 100, 6)]
)
def test_a_duration_is_the_nearest_whole_number_of_frames(hz, ms, frames):
    monitor = Monitor(hz)
    dots = trial(monitor, ms)
    assert monitor.flips == ["cross"] * round(hz / 2) + ["dots"] * frames + ["blank"]
    assert (dots.offset - dots.onset, dots.dropped) == (pytest.approx(frames / hz), 0)


@pytest.mark.parametrize("hz", [60, 144])
def test_a_dropped_frame_is_counted_and_lengthens_the_stimulus_only_at_its_end(hz):
    start, frames = hz // 2, round(0.3 * hz)
    within = trial(Monitor(hz, stalls={start + 5: 2 / hz}), 300)
    assert (within.offset - within.onset, within.dropped) == (pytest.approx(frames / hz), 2)
    last = trial(Monitor(hz, stalls={start + frames: 1 / hz}), 300)
    assert (last.offset - last.onset, last.dropped) == (pytest.approx((frames + 1) / hz), 1)


def test_without_vsync_the_clock_times_it():
    dots = trial(Monitor(None, flip_s=0.004), 305)
    assert (dots.offset - dots.onset, dots.dropped) == (pytest.approx(0.305, abs=1e-4), None)


@pytest.mark.parametrize("hz", [60, 144, 240])
def test_the_refresh_rate_is_measured(hz):
    assert 1 / measure_period(Monitor(hz, stalls={20: 0.03})) == pytest.approx(hz)


@pytest.mark.parametrize("flip_s", [0.0001, 1 / 60 - 0.001])
def test_a_steady_but_free_running_display_is_not_taken_for_vsync(flip_s):
    assert measure_period(Monitor(None, flip_s)) is None
