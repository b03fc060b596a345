"""Play a pilot of each built-in to its end in a real browser, in real time, and verify the session."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import yoked

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import chromium, firefox
from support.online import Visitor


def play(visitor, name, shots):
    seen_before = set()

    def keep_one_of_each(seen):
        look = seen["kind"], seen["text"][:20]
        if shots and seen["kind"] not in ("blank", "marked", "notice") and look not in seen_before:
            seen_before.add(look)
            visitor.shot().save(shots / f"{name}-{len(seen_before):02}-{seen['kind']}.png")

    with tempfile.TemporaryDirectory() as out:
        options = {"distance": "stated", "key_check": False, "markers": "none"}
        with yoked.serve(name, out, port=0, pilot=True, seed=1, options=options) as server:
            visitor.enter(f"{server.url}?id=pilot")
            visitor.play_to_the_end(keep_one_of_each, seconds=3600)
        (row,) = yoked.status(out).table.itertuples()
        return f"{row.state}, {row.trials} trials, {'verified' if yoked.verify(out) else 'DIFFERENT'}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="by default all")
    parser.add_argument("--browser", choices=["chromium", "firefox"], default="chromium")
    parser.add_argument("--size", type=int, nargs=2, default=(1366, 768))
    parser.add_argument("--shots", type=Path, help="a folder for a screenshot of each kind of screen")
    args = parser.parse_args()
    with {"chromium": chromium, "firefox": firefox}[args.browser](args.size) as browser:
        for name in args.names or yoked.list_protocols():
            start = time.monotonic()
            print(f"{name}: {play(Visitor(browser), name, args.shots)}, {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
