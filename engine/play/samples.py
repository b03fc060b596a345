"""The further stimuli of a trial. All are dealt when it begins, so that no reply can change a later trial's."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from yoked.core.errors import YokedError, quote
from yoked.engine.play.levels import Seeds, level_near
from yoked.engine.play.schedule import BlockRun
from yoked.engine.protocol.task import Task
from yoked.engine.steps.base import Row
from yoked.engine.steps.sample import HASH, Sample
from yoked.engine.turn import Sampled
from yoked.stimuli.base import Stimulus

Dealt = tuple[Sample, float | None, int]
"""A step, with the level and the seed of its stimulus."""


def deal_samples(seeds: Seeds, run: BlockRun, position: int, task: Task, level: float | None) -> list[Dealt]:
    """The trial's own stimulus is dealt first, at `level`."""
    kind, dealt = task.stimulus, []
    latest = seeds.choose(run, position, kind, task.stimulus_level(level))
    for step in run.block.steps_of(task):
        if not isinstance(step, Sample):
            continue
        own = level if step.level is None else step.level
        if step.times and level is not None:
            own = level_near(level * step.times, kind, kind.limits())
        seed = seeds.choose(run, position, kind, task.stimulus_level(own), sample=step.label)
        if step.answer == "same":
            count = kind.variants(task.stimulus_level(own))
            seed += latest % count - seed % count
        latest = seed
        dealt.append((step, own, seed))
    return dealt


def draw_samples(
    dealt: Sequence[Dealt], latest: Stimulus, render: Callable[[float | None, int], Stimulus], row: Row
) -> dict[str, Sampled]:
    """The samples by their steps' labels. They are logged in `row`."""
    samples = {}
    for step, level, seed in dealt:
        stimulus = render(level, seed)
        if step.answer == "same":
            answers = {stimulus.correct_response, latest.correct_response} - {None}  # a tie favours neither
            if len(answers) > 1 or stimulus.options != latest.options:
                raise YokedError(
                    f"In the task {quote(row['task'])}, the step {step.label} cannot draw this kind of stimulus again "
                    "with the same options and right answer. For another decision, give it `answer: new`."
                )
            stimulus = replace(stimulus, correct_response=latest.correct_response)
        samples[step.label] = sampled = Sampled(stimulus, level, is_new=step.answer == "new")
        logged: Row = {**sampled.row, "times": step.times, "seed": seed, "sha256": stimulus.sha256}
        logged["correct_response"] = stimulus.correct_response
        row.update({step.column(f"sample_{name}"): value for name, value in logged.items()})
        latest = stimulus
    return samples


def sample_hashes(row: Row) -> tuple[str, ...]:
    return tuple(str(row[name]) for name in sorted(row) if name.endswith(HASH) and row[name] is not None)
