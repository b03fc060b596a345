"""A block that keeps its images, on SmolVLM: with the key-value cache, against reading the context anew each turn."""

import argparse
import tempfile
import time

import yoked


def block(model, trials, cache_mb, out):
    protocol = {
        "timeline": [{"block": {"tasks": ["dots"], "trials_per_task": trials}}],
        "tasks.dots.level": [40, 200],
        "tasks.dots.steps.choice.keep": "all",
    }
    start = time.process_time()
    options = {"cache_mb": cache_mb, "device": "cpu", "dtype": "float32"}
    session = yoked.run("first", f"hf/{model}", seed=1, set=protocol, options=options, out=out)
    return time.process_time() - start, session.trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=5, help="a round takes about 20 minutes on two cores")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        block(args.model, 1, 0, out)  # loads the weights
        rounds = [[block(args.model, args.trials, mb, out) for mb in (4096, 0)] for _ in range(args.rounds)]
    (cached_s, cached), (fresh_s, fresh) = (min(runs, key=lambda run: run[0]) for runs in zip(*rounds, strict=True))
    gap = max((cached[name] - fresh[name]).abs().max() for name in ("token_confidence", "option_mass"))
    same = cached[["response", "confidence"]].equals(fresh[["response", "confidence"]])
    print(f"{args.trials} trials, CPU time, best of {args.rounds}: cached {cached_s:.1f} s, anew {fresh_s:.1f} s")
    print(f"ratio {fresh_s / cached_s:.1f}; largest difference in probability {gap:.1e}; same answers: {same}")


if __name__ == "__main__":
    main()
