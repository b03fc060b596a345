import io

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, spatial, stats

import yoked
from support import CHOICE, protocol
from support.cues import area_under_curve, cues_of, pairs
from yoked.core.errors import Problem
from yoked.stimuli.kinds.cloud.kind import DotCloud
from yoked.stimuli.kinds.gabor import Gabor
from yoked.stimuli.kinds.memory import ShapeMemory

# These are a promise to users: a stored seed gives the same pixels in every release.
PINNED = [
    (
        DotCloud,
        {"cues": {"area": 1, "hull": 1}},
        10,
        "0a3600dde44b21fc55325a670b2d5379d56f87cc571f8eb9daf000f5d2b8a61c",
    ),
    (
        DotCloud,
        {"cues": {"area": 1, "perimeter": 1}, "shape": "triangle", "clutter": 20},
        2,
        "0ceeaaf2544caa78a5b8f20b55d299febd1c23cebfc5ce496b335f33e360e1ba",
    ),
    (
        DotCloud,
        {"layout": "intermixed", "cues": {"size": {"min": 0.5, "max": 2}, "spacing": 1}},
        9,
        "a44bdb38e1a757f7e90ebf4513348a5e3bb7f70bd25aa921a94e1838a785964d",
    ),
    (Gabor, {}, 0.1, "0bb5b6dda097ba4ff2c090e8358205a6057bcee1d6f5c26a079e7af1039a3efa"),
    (Gabor, {"judge": "tilt"}, 3, "8f595a1ba5c5553d1673f5a060be55934c81e98d9813dd8f2384f4f82e9f1558"),
    (ShapeMemory, {}, 2, "55147e9ccb573f5bdfc4e2615c233e99e3bf80eb98357832747cd130e547e4a6"),
]


@pytest.mark.parametrize(("kind", "parameters", "level", "expected"), PINNED)
def test_a_seed_gives_the_pinned_pixels(kind, parameters, level, expected):
    assert kind(**parameters).render(level, 123_456_789).sha256 == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cues", "count", "more"),
    [
        ({"area": 1, "hull": 1}, 400, {}),
        ({"dot_size": 1, "density": 1}, 400, {}),
        ({"perimeter": 1, "hull": 1}, 400, {}),
        ({"area": 1, "perimeter": 1, "hull": 1}, 400, {"ratios": (1.1, 1.15)}),
        ({"size": 1, "spacing": 1}, 400, {}),
        ({"area": 1.5, "hull": 1.25}, 100, {}),
        ({"area": 0.67, "hull": 0.8}, 100, {}),
        ({"dot_size": 0.8, "density": 1.3}, 100, {"shape": "square"}),
        (
            {"perimeter": 1.3, "hull": 1.1},
            100,
            {"shape": "triangle", "clutter": 50, "contrast": 0.3, "background": 128},
        ),
        ({"area": 1.2, "hull": 0.9}, 100, {"shape": "diamond"}),
    ],
    ids=str,
)
def test_cues_hold_on_the_pixels_and_matched_ones_predict_nothing(cues, count, more):
    larger, smaller, left_is_right = zip(*pairs(cues, count, **more), strict=True)
    for cue, ratio in cues.items():
        first, second = (np.array([found[cue] for found in side]) for side in (larger, smaller))
        errors = first / second / ratio - 1
        assert abs(errors).max() < 0.01, cue
        assert abs(errors.mean()) < 0.001, cue
        if ratio == 1:
            left_minus_right = np.where(left_is_right, first - second, second - first)
            assert area_under_curve(left_minus_right, left_is_right) == pytest.approx(0.5, abs=0.05), cue
            assert cue not in ("area", "dot_size", "perimeter") or not errors.any(), cue


@pytest.mark.slow
def test_dewinds_size_and_spacing_are_drawn_apart_from_number():
    span = {"min": 0.5, "max": 2}
    larger, smaller, _ = zip(*pairs({"size": span, "spacing": span}, 300), strict=True)
    logs = np.log2(
        [[a[cue] / b[cue] for a, b in zip(larger, smaller, strict=True)] for cue in ("n", "size", "spacing")]
    )
    assert abs(np.corrcoef(logs) - np.eye(3)).max() < 0.17
    assert all(stats.kstest(each, "uniform", (-1, 2)).pvalue > 0.01 for each in logs[1:])


def test_dots_are_round_varied_and_evenly_scattered():
    kind, spacings, inner = DotCloud(base=60, cues={"area": 1, "hull": 1}), [], []
    for seed in range(0, 40, 2):
        labels, count = ndimage.label(kind.render(20, seed).parts["image"].pixels[:, 384:])
        dots = [np.argwhere(labels == label) for label in range(1, count + 1)]
        centres, areas = np.array([dot.mean(axis=0) for dot in dots]), np.array([len(dot) for dot in dots])
        for dot, centre in zip(dots, centres, strict=True):
            assert np.linalg.norm(dot - centre, axis=1).max() < np.sqrt(len(dot) / np.pi) + 0.25
        assert np.sqrt(areas.max() / areas.min()) == pytest.approx(1.25 / 0.75, rel=0.1)
        hull = spatial.ConvexHull(centres)
        spacings.append(spatial.KDTree(centres).query(centres, 2)[0][:, 1].mean() * 2 * np.sqrt(count / hull.volume))
        middle = centres[hull.vertices].mean(axis=0)
        inner.append(
            (
                spatial.Delaunay(middle + (centres[hull.vertices] - middle) / np.sqrt(2)).find_simplex(centres) >= 0
            ).mean()
        )
    assert min(spacings) > 1.3  # the Clark-Evans ratio, which is 1 for points that clump as chance has it
    assert 0.35 < np.mean(inner) < 0.55  # the inner half of the hull


CUE = st.sampled_from([0.5, 0.8, 1, 1.25, 2])


@pytest.mark.slow
@settings(max_examples=60)
@given(
    st.fixed_dictionaries(
        {
            "base": st.integers(1, 120),
            "cues": st.dictionaries(
                st.sampled_from(["area", "dot_size", "perimeter", "hull", "density"]), CUE, max_size=2
            ),
            "size_px": st.sampled_from([(768, 384), (301, 257), (1200, 700)]),
            "layout": st.sampled_from(["sides", "intermixed"]),
            "shape": st.sampled_from(["circle", "square", "diamond", "triangle"]),
            "dot_px": st.none() | st.integers(4, 40),
            "gap_px": st.integers(1, 6),
            "spread": st.sampled_from([0, 0.25, 0.5]),
        }
    ),
    st.integers(1, 40),
)
def test_what_check_allows_is_drawn_with_dots_apart_and_inside_their_field(parameters, level):
    kind = DotCloud(**parameters)
    try:
        kind.check_level(level)
    except Problem:
        assume(False)
    for seed in range(4):
        stimulus = kind.render(level, seed)
        pixels = np.asarray(Image.open(io.BytesIO(stimulus.parts["image"].png)).convert("RGB"))
        (width, height), ink = kind.size_px, pixels.any(axis=2)
        if kind.layout == "sides":
            masks, radius = np.hsplit(ink, [width // 2]), min(width // 2, height) / 2
        else:
            masks, radius = [(pixels == colour).all(axis=2) for colour in kind.colours.values()], min(width, height) / 2
        found = dict(zip(stimulus.options, map(cues_of, masks), strict=True))
        larger, (smaller,) = found.pop(stimulus.correct_response), found.values()
        assert (smaller["n"], larger["n"]) == (kind.base.min, kind.base.min + level)
        assert {cue: larger[cue] / smaller[cue] for cue in parameters["cues"]} == pytest.approx(
            parameters["cues"], rel=0.01
        )
        assert all(
            np.linalg.norm(np.argwhere(mask) - np.array(mask.shape) / 2, axis=1).max() < radius for mask in masks
        )
        labels = ndimage.label(ink)[0]
        rims = np.argwhere(ink & ~ndimage.binary_erosion(ink))
        close = spatial.KDTree(rims).query_pairs(kind.gap_px + 0.99, output_type="ndarray")
        assert (labels[*rims[close[:, 0]].T] == labels[*rims[close[:, 1]].T]).all()


def cloud_study(level="main", staircase=None, **stimulus):
    staircases = {"main": staircase or {"kind": "up-down", "start": 10, "step_sizes": 2, "max": 20}}
    return protocol(20, [CHOICE], level, task={"stimulus": {"kind": "dot-cloud", **stimulus}}, staircases=staircases)


@pytest.mark.parametrize(
    ("level", "stimulus", "message"),
    [
        (
            5,
            {"cues": {"area": 1, "dot_size": 1}},
            "area 1 and dot_size 1 cannot hold together: area is number × dot size",
        ),
        (5, {"cues": {"hull": 1, "density": 1}}, "hull 1 and density 1 cannot hold together"),
        (20, {"cues": {"area": 1, "perimeter": 1}}, "perimeter can be 1.26 to 1.58"),
        (
            "main",
            {"cues": {"area": 1, "perimeter": 1}},
            "all levels from 1 to 20: .* with 20 against 26 dots.*min and max",
        ),
        ("main", {"dot_px": 40}, "would cover .* Use a larger size_px"),
        (5, {"dot_px": 4}, r"Raise dot_px to \d"),
        (5, {"base": 2, "cues": {"hull": 1}}, "from 3 dots up"),
        (5, {"contrast": 0.001}, "Raise the contrast"),
        (0.9, {"level_is": "ratio"}, "cannot draw level 0.9"),
    ],
)
def test_what_cannot_be_drawn_is_refused_at_check_with_the_reason(level, stimulus, message):
    with pytest.raises(ValueError, match=message):
        cloud_study(level, **stimulus)


def test_a_staircase_drives_a_ratio_and_the_log_holds_the_ratio_shown():
    staircase = {"kind": "up-down", "start": 2, "scale": "log", "step_sizes": 0.1, "max": 3}
    study = cloud_study("main", staircase, level_is="ratio", cues={"area": "matched"}, contrast=0.4, clutter=20)
    session = yoked.run(study, "sim/pixel", options={"noise": 0})
    assert session.trials["correct"].all()
    assert session.trials["level"].tolist()[::6] == [2, 1.5, 1.1, 1.05]  # 40, 30, 22 and 21 dots against 20
    assert session.trials["level"].equals(session.trials["stim_ratio"])
    assert yoked.verify(session)


def amplitude_and_tilt(patch):
    """From the peak of the spectrum: the amplitude at the centre over mid grey, and the lean of the stripes' top."""
    spectrum = abs(np.fft.fftshift(np.fft.fft2(patch - 128.0, (2048, 2048))))[:, 1024:]
    down, across = np.unravel_index(spectrum.argmax(), spectrum.shape)
    return (
        spectrum.max() / (np.pi * 40**2) / 127,
        np.degrees(np.arctan2(down - 1024, across)),
        2048 / np.hypot(down - 1024, across),
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_a_gabor_has_its_contrast_period_tilt_and_noise(seed):
    stimulus = Gabor(noise=0).render(0.05, seed)
    found = dict(
        zip(
            stimulus.options,
            (amplitude_and_tilt(half)[0] for half in np.hsplit(stimulus.parts["image"].pixels, 2)),
            strict=True,
        )
    )
    assert (found.pop(stimulus.correct_response), *found.values()) == pytest.approx((0.25, 0.2), abs=0.003)
    tilted = Gabor(judge="tilt", noise=0.1).render(12, seed)
    pixels = tilted.parts["image"].pixels
    assert amplitude_and_tilt(pixels)[1:] == pytest.approx(
        (12 if tilted.correct_response == "right" else -12, 20), abs=0.5
    )
    assert pixels[:30].std() / 128 == pytest.approx(0.1, abs=0.004)
    assert tilted.properties["rms_contrast"] == pytest.approx(pixels.std() / pixels.mean(), abs=1e-6)


@given(st.integers(1, 16), st.integers(1, 8), st.integers(0, 10**15 - 1))
def test_of_two_test_shapes_only_the_right_one_was_studied(set_size, level, seed):
    stimulus = ShapeMemory(set_size=set_size, block_px=2).render(level, seed)
    tests = dict(zip(stimulus.options, np.hsplit(stimulus.parts["test"].pixels, 2), strict=True))
    study, side = stimulus.parts["study"].pixels, len(tests["left"])
    tiles = [
        tile
        for row in np.vsplit(study, len(study) // side)
        for tile in np.hsplit(row, row.shape[1] // side)
        if tile.any()
    ]
    assert len({tile.tobytes() for tile in tiles}) == set_size
    assert [option for option, test in tests.items() if any((test == tile).all() for tile in tiles)] == [
        stimulus.correct_response
    ]
    assert (tests["left"] != tests["right"]).sum() == 2 * level * 4
    assert tests["left"].sum() == tests["right"].sum()


def test_a_memory_trial_shows_the_set_first_and_then_only_the_test(server):
    memory = {"stimulus": {"kind": "shape-memory"}}
    with pytest.raises(ValueError, match='no step shows the part "study"'):
        protocol(2, [CHOICE], 3, task=memory)
    study = protocol(2, [{"show": {"parts": ["study"], "ms": 1500}}, CHOICE], 3, task=memory)
    assert yoked.verify(yoked.run(study, "openai/gpt-4o", base_url=server.url))
    assert [image.size for image in server.requests[-1].images] == [(256, 128)]
    for other in (study, protocol(2, [CHOICE], 0.1, task={"stimulus": {"kind": "gabor"}})):
        with pytest.raises(yoked.InputError, match="sim/pixel only compares"):
            yoked.run(other, "sim/pixel")


@pytest.mark.slow
@pytest.mark.parametrize("base", [12, 40, 100])
def test_intermixed_arrays_can_have_matched_hulls_that_predict_nothing(base):
    kind = DotCloud(layout="intermixed", base=base, cues={"area": 1, "hull": 1})
    kind.check_level(4)
    errors = []
    for seed in range(60):
        pixels = kind.render(4, seed).parts["image"].pixels
        fewer, more = sorted(
            (cues_of((pixels == ink).all(axis=2)) for ink in kind.colours.values()), key=lambda c: c["n"]
        )
        assert (fewer["n"], more["n"], more["area"]) == (base, base + 4, fewer["area"])
        assert ndimage.label(pixels.any(axis=2), np.ones((3, 3)))[1] == 2 * base + 4  # no two dots touch
        errors.append(more["hull"] / fewer["hull"] - 1)
    assert max(map(abs, errors)) < 0.0031
    assert sum(error > 0 for error in errors) == 30
