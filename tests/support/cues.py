"""The cues of a dot array, measured from a PNG with SciPy and none of Yoked's code."""

import numpy as np
from PIL import Image
from scipy import ndimage, spatial, stats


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
