import hashlib
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, stats

from yoked.core.streams import Stream
from yoked.stimuli.base import Stimulus
from yoked.stimuli.kinds.dot_grid import DotGrid
from yoked.stimuli.picture import Picture

# These are a promise to users: a stored seed gives the same pixels in every release.
PINNED = [
    ({}, 70, 0, "b2330b75d9967c107c4fa712747df88c85943e30d73d3d7efbf613fabce0b433"),
    ({}, 1, 999999999999999, "4c271995a3366eddd5d46bedf5963425b2d5d4e57f9d2b622d15c0a5f26309d8"),
    (
        {"grid": 7, "base": 3, "cell_px": 9, "dot_px": 7, "surround": 100},
        46,
        12345,
        "30c94eb399e498633478a26d64faa2cb13363fdbbd2f17f9459e21bbfa9f4863",
    ),
]


@pytest.mark.parametrize(("parameters", "level", "seed", "expected"), PINNED)
def test_a_seed_gives_the_pinned_pixels(parameters, level, seed, expected):
    stimulus = DotGrid(**parameters).render(level, seed)
    saved = Image.open(io.BytesIO(stimulus.parts["image"].png))
    assert saved.mode == "L"
    assert hashlib.sha256(saved.convert("RGB").tobytes()).hexdigest() == stimulus.sha256 == expected


@given(st.integers(2, 12), st.integers(1, 9), st.integers(1, 4), st.integers(0, 10**15 - 1), st.data())
def test_each_half_holds_the_logged_number_of_separate_dots(grid, dot, gap, seed, data):
    base = data.draw(st.integers(0, grid**2 - 1))
    level = data.draw(st.integers(1, grid**2 - base))
    stimulus = DotGrid(grid=grid, base=base, dot_px=dot, cell_px=dot + gap, margin_px=1).render(level, seed)
    pixels = stimulus.parts["image"].pixels
    left, right = (ndimage.label(half, np.ones((3, 3)))[1] for half in np.hsplit(pixels, 2))
    assert set(np.unique(pixels)) == {0, 255}
    assert sorted([left, right]) == [base, base + level]
    assert stimulus.properties == {"n_left": left, "n_right": right}
    assert stimulus.correct_response == ("left" if left > right else "right")


def test_every_cell_is_filled_equally_often():
    kind = DotGrid(grid=4, base=7, cell_px=2, dot_px=1, margin_px=1)
    filled = sum(kind.render(1, seed).parts["image"].pixels.astype(np.int64) // 255 for seed in range(2000))
    assert stats.chisquare(filled[filled > 0]).pvalue > 0.01
    assert (filled > 0).sum() == 32


def test_single_random_numbers_have_their_distributions():
    stream = Stream(1, "test")
    assert stats.kstest([stream.normal() for _ in range(5000)], "norm").pvalue > 0.01
    assert stats.chisquare(np.bincount([stream.below(7) for _ in range(7000)], minlength=7)).pvalue > 0.01


def test_a_stimulus_of_several_parts_is_hashed_as_canonical_json():
    picture = Picture(np.zeros((2, 3), np.uint8))
    parts = [{"image": hashlib.sha256(bytes(18)).hexdigest(), "size": [3, 2]}, {"text": "Black?"}]
    canonical = json.dumps({"options": ["yes", "no"], "parts": parts}, separators=(",", ":"))
    stimulus = Stimulus({"image": picture, "text": "Black?"}, ("yes", "no"), "yes")
    assert stimulus.sha256 == hashlib.sha256(canonical.encode()).hexdigest()
