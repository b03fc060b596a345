"""The CPU time of a matched pair beside PyNSN, and the memory that a large set takes.

PyNSN is no dependency: `pip install pynsn==1.1.3` first.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from yoked.stimuli.kinds.cloud.kind import DotCloud

MATCHED = {"area": 1, "hull": 1}


def whole_command(fewer, more, pairs):
    """`yoked stimuli` in a process of its own, with its start, its files, its audit and its contact sheet."""
    stimulus = {"kind": "dot-cloud", "cues": MATCHED}
    spec = {"format": 1, "name": "pairs", "stimulus": stimulus, "pairs": [[fewer, more]], "repeats": pairs}
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "set.yaml").write_text(json.dumps(spec), encoding="utf-8")
        command = [sys.executable, "-m", "yoked", "stimuli", "set.yaml", "--out", "set", "--cores", "1"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)


def in_memory(fewer, more, pairs, *, hashed=True):
    """The pictures with their measured cues and their PNGs."""
    kind = DotCloud(base=fewer, cues=MATCHED)
    for seed in range(pairs):
        picture = kind.render(more - fewer, seed).parts["image"]
        assert picture.png
        assert not hashed or picture.sha256


def with_pynsn(fewer, more, pairs, antialiasing=True):
    """The same field and about the same dots."""
    import pynsn
    from PIL import Image
    from pynsn.image import pil_image

    diameter = 100 / more**0.5
    files = []
    for _ in range(pairs):
        arrays = []
        for count in (fewer, more):
            factory = pynsn.StimulusFactory(pynsn.Dot(diameter=360), min_distance=2, min_distance_target_area=1)
            factory.shape_add(pynsn.rnd.RndDot(diameter=pynsn.rnd.Uniform((0.75 * diameter, 1.25 * diameter))), count)
            arrays.append(factory.create())
        pynsn.fit.property_match(arrays[1], arrays[0], pynsn.VP.TSA)
        pynsn.fit.property_match(arrays[1], arrays[0], pynsn.VP.FA)
        arrays[1].fix_overlaps()
        canvas, file = Image.new("L", (768, 384)), io.BytesIO()
        for index, array in enumerate(arrays):
            canvas.paste(pil_image.create(array, antialiasing=antialiasing).convert("L"), (384 * index + 12, 12))
        canvas.save(file, "PNG")
        files.append(file.getvalue())
    return files


def cpu_ms(draw, counts, pairs):
    """For each pair, with that of the processes that `draw` starts."""
    start = sum(os.times()[:4])
    draw(*counts, pairs)
    return (sum(os.times()[:4]) - start) / pairs * 1000


def compare(counts, args):
    ours = {
        f"yoked stimuli, for {args.set_size:,} pairs": (whole_command, args.set_size),
        "drawn, measured, encoded and hashed in memory": (in_memory, 20 * args.pairs),
        "the same without the hash": (partial(in_memory, hashed=False), 20 * args.pairs),
    }
    peers = {
        "PyNSN": (with_pynsn, args.pairs),
        "PyNSN with its anti-aliasing off": (partial(with_pynsn, antialiasing=False), args.pairs),
    }
    if args.alone:
        peers = {}
    else:
        with_pynsn(*counts, 1)  # its import is not counted
    runs = ours | peers
    rounds = [[cpu_ms(draw, counts, pairs) for draw, pairs in runs.values()] for _ in range(args.rounds)]
    best = dict(zip(runs, map(min, zip(*rounds, strict=True)), strict=True))
    print("{} against {} dots:".format(*counts))
    for name, ms in best.items():
        ratios = [f"; {best[peer] / ms:.1f} times as fast as {peer}" for peer in peers if name in ours]
        print(f"  {name}: {ms:.2f} ms a pair{''.join(ratios)}", flush=True)


MEMORY = """
import resource, sys, yoked
matched = {"matched": {"cues": {"area": 1, "hull": 1}}}
changes = {"conditions": matched, "ratios": [1.1, 1.5], "repeats": int(sys.argv[1]) // 2}
yoked.make_set("matched-set", sys.argv[2], set=changes, progress=False, cores=int(sys.argv[3]))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dots", type=int, nargs=2, default=[20, 30])
    parser.add_argument("--pairs", type=int, default=20, help="for PyNSN, in each round")
    parser.add_argument("--set-size", type=int, default=5000, help="the pairs that the whole command draws")
    parser.add_argument("--alone", action="store_true", help="without PyNSN")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--memory", type=int, nargs="+", metavar="IMAGES", help="measure sets of these sizes instead")
    parser.add_argument("--cores", default="1", help="with 1, all the work is in the process that is measured")
    args = parser.parse_args()
    for images in args.memory or ():
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-c", MEMORY, str(images), out, args.cores]
            peak = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            manifest = (Path(out) / "manifest.csv").stat().st_size / 2**20
            print(f"{images:,} images: peak {peak:.0f} MiB; the manifest is {manifest:.1f} MiB", flush=True)
    if not args.memory:
        compare(args.dots, args)


if __name__ == "__main__":
    main()
