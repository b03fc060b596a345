import numpy as np
import pytest
from pydantic import ValidationError
from scipy import ndimage

from yoked.stimuli.kinds.cloud.kind import DotCloud
from yoked.stimuli.kinds.dot_grid import DotGrid
from yoked.stimuli.sets.specification import SetSpec


@pytest.mark.parametrize(
    ("kind", "level"),
    [(DotGrid(base=20), 0), (DotCloud(), 0), (DotCloud(level_is="ratio", cues={"area": 1, "hull": 1}), 1)],
)
def test_equal_counts_have_no_right_answer(kind, level):
    kind.check_level(level)
    for seed in range(4):
        stimulus = kind.render(level, seed)
        halves = np.hsplit(stimulus.parts["image"].pixels, 2)
        assert [ndimage.label(half, np.ones((3, 3)))[1] for half in halves] == [20, 20]
        assert (stimulus.correct_response, stimulus.typical_d_prime) == (None, 0)
    assert kind.nearest(kind.limits()[0]) > level


def test_a_set_refuses_equal_counts():
    with pytest.raises(ValidationError, match="no right answer"):
        SetSpec(name="tie", stimulus=DotCloud(), ratios=[1, 2], repeats=4)
