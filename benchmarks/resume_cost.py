"""The CPU time of resuming a long session, against that of running it as far."""

import argparse
import tempfile
import time
from pathlib import Path

from yoked.engine.replies import Reply
from yoked.runner.online.plan import Plan, Terms
from yoked.runner.online.remote_session import browser_session
from yoked.runner.plan.new_folder import create
from yoked.runner.plan.sessions import Request
from yoked.runner.progress import Halted


def seconds_until(folder, plan, trials):
    """Open a person's session, and answer as the server does until it has so many trials."""
    start = time.process_time()
    try:
        with browser_session(folder, plan) as session:
            while (ask := session.pending()) and ask.turn.trial_or_step != f"trial {trials + 1}":
                question = ask.turn.question
                session.accept(Reply(value=question and question.example_answer(None, rightly=False)))
                session.pending()
                session.sync()
            spent = time.process_time() - start
            raise Halted("far enough")
    except Halted:
        return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--protocols", nargs="+", default=["first", "rouault-2018"])
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    for name in args.protocols:
        longer = {"timeline.main.repeats": args.trials // 20 + 1} if name == "first" else {}
        times = []
        for _ in range(args.rounds):
            with tempfile.TemporaryDirectory() as out:
                plan = Plan(name, Request(seed=1, set=longer, out=out), Terms())
                folder = create(plan.session("someone", 1, 0), Path(out))
                times.append([seconds_until(folder, plan, args.trials) for _ in ("running", "resuming")])
        running, resuming = (min(each) for each in zip(*times, strict=True))
        print(
            f"{name}, {args.trials} trials: running {running:.2f} s, resuming {resuming:.2f} s, "
            f"ratio {resuming / running:.2f}"
        )


if __name__ == "__main__":
    main()
