"""The cues of a dot array, measured from a PNG with SciPy and none of Yoked's measuring code."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, spatial, stats

from yoked.stimuli.kinds.cloud.kind import DotCloud


def cues_of(ink):
    padded = np.pad(ink, 1).astype(np.int8)
    count = ndimage.label(ink, np.ones((3, 3)))[1]
    edges = np.count_nonzero(np.diff(padded, axis=0)) + np.count_nonzero(np.diff(padded, axis=1))
    hull = spatial.ConvexHull(np.argwhere(ink & ~(np.roll(ink, 1, 1) & np.roll(ink, -1, 1)))).volume
    area = int(ink.sum())
    found = {"n": count, "area": area, "dot_size": area / count, "perimeter": edges * np.pi / 4, "hull": round(hull, 3)}
    return {
        **found,
        "density": count / found["hull"] * 1e4,
        "size": area**2 / count,
        "spacing": found["hull"] ** 2 / count,
    }


def both_sides(png):
    grey = np.asarray(Image.open(png))
    return [cues_of(half == grey.max()) for half in np.hsplit(grey, 2)]


def area_under_curve(values, positive):
    values, positive = np.asarray(values), np.asarray(positive)
    return stats.mannwhitneyu(values[positive], values[~positive]).statistic / (positive.sum() * (~positive).sum())


def pairs(cues, count, ratios=(1.1, 1.25, 1.5, 2), **more):
    """Pairs of 5 to 150 dots, each as its cues on the more and the less numerous side, and whether left is right."""
    generator = np.random.default_rng(0)
    for index in range(count):
        ratio = ratios[index // 4 % len(ratios)]
        fewer = round(np.exp(generator.uniform(np.log(5), np.log(150 / ratio - 0.5))))
        larger = max(round(fewer * ratio), fewer + 1)
        stimulus = DotCloud(base=fewer, cues=cues, **more).render(
            larger - fewer, int(generator.integers(2**40)) * 4 + index % 4
        )
        left, right = both_sides(io.BytesIO(stimulus.parts["image"].png))
        first = stimulus.correct_response == "left"
        assert (left["n"], right["n"]) == ((larger, fewer) if first else (fewer, larger))
        for side, found in (("left", left), ("right", right)):
            logged = {cue: stimulus.properties[f"{cue}_{side}"] for cue in list(found)[:6]}
            assert logged == pytest.approx({cue: found[cue] for cue in logged}, rel=1e-6)
        yield (left, right, True) if first else (right, left, False)
