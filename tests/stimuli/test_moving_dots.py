import math

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import signal

from yoked.stimuli.kinds.moving_dots import MovingDots


def frames_of(stimulus):
    return [frame.pixels > 0 for frame in stimulus.parts["clip"].frames]


def carried(frames, right, up):
    """The share of the ink that is found again in the next frame, so far away."""
    moved = (np.roll(frame, (-up, right), (0, 1)) for frame in frames)
    return sum((one & other).sum() for one, other in zip(moved, frames[1:], strict=False)) / np.sum(frames[:-1])


@pytest.mark.parametrize("noise", ["position", "direction"])
@pytest.mark.parametrize("level", [0, 0.25, 1])
def test_the_levels_share_of_dots_steps_the_correct_way(level, noise):
    kind = MovingDots(dot_px=1, dots=200, noise=noise, directions={"up": 0, "left": 270})
    for seed, (right, up) in enumerate([(0, 6), (-6, 0)]):
        stimulus = kind.render(level, seed)
        assert stimulus.correct_response == (("up", "left")[seed] if level else None)
        assert stimulus.properties["coherence"] == pytest.approx(level, abs=0.001)
        assert carried(frames_of(stimulus), right, up) == pytest.approx(level, abs=0.05)
        assert carried(frames_of(stimulus), -right, -up) < 0.05


def test_any_direction_is_logged_clockwise_from_up():
    for seed in range(4):
        stimulus = MovingDots(directions=None, step_px=30, frames=2).render(1, seed)
        first, second = (frame.astype(float) for frame in frames_of(stimulus))
        down, right = np.subtract(np.unravel_index(signal.correlate(second, first).argmax(), (511, 511)), 255)
        error = math.degrees(math.atan2(right, -down)) - stimulus.properties["angle_deg"]
        assert (stimulus.options, abs((error + 180) % 360 - 180) < 2) == ((), True)


def test_dots_stay_even_in_a_round_window_so_the_last_frame_says_nothing():
    kind = MovingDots(dot_px=1, frames=8, step_px=20)
    rows, columns = np.nonzero(np.array([frames_of(kind.render(1, 2 * seed))[-1] for seed in range(40)]))[1:]
    assert len(rows) / 40 == pytest.approx(100, abs=4)
    assert np.hypot(rows - 127.5, columns - 127.5).max() < 128
    assert columns.mean() == pytest.approx(127.5, abs=3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"directions": {"a": -90, "b": 270}}, "same direction"),
        ({"step_px": 100}, "a quarter of size_px"),
        ({"size_px": 2048, "frames": 100}, "at most 47"),
        ({"dot_grey": 0}, "the background's"),
    ],
)
def test_motion_that_could_not_be_seen_or_held_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        MovingDots(**keys)
