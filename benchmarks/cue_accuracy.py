"""How closely the cues hold on saved PNGs of 5 to 150 dots, by the tests' independent measurement."""

import argparse
import sys
from pathlib import Path

import numpy as np

CONDITIONS = (
    {"area": 1, "hull": 1},
    {"dot_size": 1, "density": 1},
    {"perimeter": 1, "hull": 1},
    {"area": 1.5, "hull": 1.25},
)


def main():
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.cues import area_under_curve, pairs

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    count = parser.parse_args().pairs
    for cues in CONDITIONS:
        larger, smaller, left_is_right = zip(*pairs(cues, count), strict=True)
        for cue, ratio in cues.items():
            first, second = (np.array([found[cue] for found in side]) for side in (larger, smaller))
            errors = first / second / ratio - 1
            auc = area_under_curve(np.where(left_is_right, first - second, second - first), left_is_right)
            print(f"{cues}, {cue}: largest error {abs(errors).max():.3%}, mean {errors.mean():+.4%}, AUC {auc:.3f}")


if __name__ == "__main__":
    main()
