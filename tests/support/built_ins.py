"""Short forms of the built-in protocols, and a model on loopback to take them."""

import os
from unittest import mock

import yoked


def trials(*blocks):
    return {f"timeline.{block}.trials_per_task": 1 for block in blocks}


TWO_BLOCKS = {"timeline.shuffle.vary": {"tasks": [["easy-feedback", "hard"], ["hard", "easy"]], "trials_per_task": [1]}}
SHORT = {
    "local-global-prediction": {**trials("main"), "timeline.main.repeats": 2},
    "rouault-2018": {**trials("practice", "main"), "timeline.main.repeats": 1},
    "rouault-2019": TWO_BLOCKS,
    "rouault-2019-exp1": {**TWO_BLOCKS, "timeline.shuffle.block.test.trials": 1},
    "katyal-2025": {
        **trials("shuffle.block", "by_group.*.positive", "by_group.*.negative", "by_group.*.test"),
        "tasks.memory.steps.show.ms": 100,
    },
    "framing": trials(*(f"counterbalance.{index}" for index in range(4))),
    "long-context": trials(*range(1, 6)),
    "distribution-shift": trials("familiar", "shifted"),
    "change-of-mind": {**trials("main"), "timeline.main.repeats": 1},
    "stepwise": {"timeline.main.trials_per_task": 3},
    "self-knowledge": {**trials("measure", "act", "choose"), "tasks.arithmetic.steps.show.ms": 20},
    "composition": trials("main"),
    "scaffold": {**trials("measure", "by_group.*.test"), "tasks.arithmetic.steps.show.ms": 20},
    "dots-meg": {"timeline.run.trials_per_task": 2, "timeline.run.repeats": 1},
    "stroop": {**trials("practice"), "timeline.main.trials_per_task": 2, "timeline.main.repeats": 1},
    "posner": {**trials("practice"), "timeline.main.trials_per_task": 2, "timeline.main.repeats": 1},
    "go-no-go": {**trials("practice"), "timeline.main.trials_per_task": 5, "timeline.main.repeats": 1},
    "sternberg": {**trials("practice", "main"), "timeline.main.repeats": 1},
    "attentional-blink": {**trials("practice", "main"), "timeline.main.repeats": 1},
    "n-back": {
        "timeline.practice.trials_per_task": 3,
        **{f"timeline.counterbalance.{index}.trials_per_task": 6 for index in range(3)},
        **{f"timeline.counterbalance.{index}.repeats": 1 for index in range(3)},
    },
}
CLASSICS = {
    **{
        name: {**trials("practice", "main"), "timeline.main.repeats": 1}
        for name in (
            *("two-interval", "masking", "visual-search", "change-detection", "random-dot-motion"),
            *("number-estimation", "orientation-report", "number-sense"),
            *("confidence-forced-choice", "post-decision"),
        )
    },
    "detection": {**trials("calibration", "main"), "timeline.main.repeats": 1},
    "muller-lyer": {"timeline.main.trials_per_task": 2, "timeline.main.repeats": 1},
    "old-new": {**trials("study"), "timeline.test.trials_per_task": 2},
}
CLASSICS["confidence-forced-choice"]["tasks.tilt.steps.surer.keys"] = ["f", "j"]  # among those pressed blindly
SHORT |= CLASSICS


def on_loopback(server, study, **arguments):
    with mock.patch.dict(os.environ, OPENAI_API_KEY="key"):
        return yoked.run(study, "openai/gpt-4o", base_url=server.url, **arguments)
