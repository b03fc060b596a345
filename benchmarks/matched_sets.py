"""A matched pair, PNG included, on one core beside PyNSN; and the memory that a large set takes.

PyNSN is no dependency: `pip install pynsn==1.1.3` first.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from yoked.stimuli.kinds.cloud.kind import DotCloud


def with_yoked(fewer, more, pairs):
    kind = DotCloud(base=fewer, cues={"area": 1, "hull": 1})
    return [kind.render(more - fewer, seed).parts["image"].png for seed in range(pairs)]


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
    start = time.process_time()
    draw(*counts, pairs)
    return (time.process_time() - start) / pairs * 1000


MEMORY = """
import resource, sys, yoked
matched = {"matched": {"cues": {"area": 1, "hull": 1}}}
changes = {"conditions": matched, "ratios": [1.1, 1.5], "repeats": int(sys.argv[1]) // 2}
yoked.make_set("matched-set", sys.argv[2], set=changes, progress=False, cores=int(sys.argv[3]))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=20)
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
    for counts in () if args.memory else ((20, 30), (100, 120)):
        peers = {"PyNSN": with_pynsn, "PyNSN with its anti-aliasing off": partial(with_pynsn, antialiasing=False)}
        runs = [(with_yoked, 10 * args.pairs), *((draw, args.pairs) for draw in peers.values())]
        rounds = [[cpu_ms(draw, counts, pairs) for draw, pairs in runs] for _ in range(args.rounds)]
        ours, *theirs = map(min, zip(*rounds, strict=True))
        print("{} against {}: ".format(*counts) + f"Yoked {ours:.2f} ms")
        for name, ms in zip(peers, theirs, strict=True):
            print(f"  {name}: {ms:.0f} ms, ratio {ms / ours:.1f}")


if __name__ == "__main__":
    main()
