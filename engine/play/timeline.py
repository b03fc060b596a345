"""The engine: a generator, with no I/O, that plays a protocol to whoever answers."""

import copy
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Any, Self, cast

from pydantic import Field

from yoked.core.columns import number_text
from yoked.core.errors import Problem, YokedError
from yoked.core.records import Record
from yoked.core.registry import is_built_in
from yoked.core.streams import Stream
from yoked.engine.context import Context, History, Kept
from yoked.engine.play.deadlines import announcement, too_slow
from yoked.engine.play.given import Given
from yoked.engine.play.levels import Answers, Levels, Seeds, level_near
from yoked.engine.play.samples import deal_samples, draw_samples, sample_hashes
from yoked.engine.play.schedule import BlockRun, Design, ScheduledTrial, make_schedule
from yoked.engine.play.timing import Times, Wait, times_of, timing_row
from yoked.engine.play.turns import Ask, Played, play_steps, total_cost
from yoked.engine.protocol.blocks import Block
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.draws import MOST_BACK, Drawn, draw_all, logged_draws
from yoked.engine.protocol.log_columns import Table
from yoked.engine.protocol.task import Task
from yoked.engine.replies import Reply
from yoked.engine.rules import Rules
from yoked.engine.steps.base import BlockState, BlockStep, Cue, Row, Trial, as_logged
from yoked.engine.steps.block import Page, Rest, Say
from yoked.engine.steps.control import offers_difficulty
from yoked.engine.steps.form import Form
from yoked.engine.steps.tally import Tally
from yoked.engine.words import fill
from yoked.stimuli.base import Stimulus, StimulusKind
from yoked.stimuli.kinds.nothing import Nothing

__all__ = ["Ask", "Carried", "Finished", "Script", "StimulusMismatch", "Timeline"]


class Script(Record):
    """What a yoked session takes from its source, besides the design."""

    stimuli: tuple[tuple[float | None, str], ...]
    """The level and hash of each trial. An import has none."""
    passed: dict[int, bool]
    """The outcome of each block that had a criterion, by block number."""
    chosen: dict[int, str] = Field(default_factory=dict)
    """The task of the test block that followed, by block number."""
    difficulty: dict[int, str] = Field(default_factory=dict)
    """The one that was followed, by trial number."""
    ends: tuple[int, ...] = Field(default=(), exclude_if=lambda ends: not ends)
    """The numbers of the trials at which an `until` ended their blocks."""
    blocks: int
    whole: bool
    planned: int | None = None
    """The trials that an unfinished source was to have. Progress counts by it, so that the script can grow."""
    given: Given | None = Field(default=None, exclude_if=lambda given: given is None)
    """If the source is an import, or was itself yoked to one."""
    samples: dict[int, tuple[str, ...]] = Field(default_factory=dict, exclude_if=lambda samples: not samples)
    """The hashes of any further stimuli, by trial number."""

    @classmethod
    def of(cls, trials: Sequence[Row], blocks: Sequence[Row], planned: int | None = None) -> "Script":
        """From the source's rows. `planned` is for one that is unfinished."""
        keys = {
            "stimuli": [(row.get("level"), row.get("stimulus_sha256")) for row in trials],
            "passed": {row["block"]: row["passed_followed"] for row in blocks if "passed_followed" in row},
            "chosen": {row["block"]: row["task"] for row in blocks if row.get("chosen_followed")},
            "difficulty": {row["trial"]: row["difficulty_followed"] for row in trials if "difficulty_followed" in row},
            "samples": {row["trial"]: hashes for row in trials if (hashes := sample_hashes(row))},
            "ends": [row["trial"] for row in trials if row.get("ended_block")],
            "blocks": blocks[-1]["block"] if blocks else 0,
        }
        return cls.model_validate({**keys, "whole": planned is None, "planned": planned})


@dataclass(frozen=True)
class Carried:
    """What an earlier visit hands on."""

    staircases: Mapping[str, Answers] = field(default_factory=dict)
    context: Sequence[Kept] = ()


@dataclass(frozen=True)
class Finished:
    """A trial, a block or a form has ended, or with no rows a run of screens outside any trial."""

    table: Table | None = None
    rows: tuple[Row, ...] = ()


class StimulusMismatch(YokedError):
    """A yoked session would show something that its source did not."""


Events = Generator[Ask | Finished, Reply | None, None]
AnyEvents = Generator[Ask | Finished, Reply | None, object]
"""Of a session, a block or a trial."""


class SessionEnd(Exception):
    """The session ends before its schedule does."""


def consent_entry(schedule: Sequence[BlockRun | BlockStep]) -> int:
    """The place of the form that asks for consent, or −1."""
    forms = (index for index, entry in enumerate(schedule) if isinstance(entry, Form) and entry.asks_consent)
    return next(forms, -1)


def _with_form_rows(
    asks: Generator[Ask, Reply | None, Played], state: BlockState
) -> Generator[Ask | Finished, Reply | None, Played]:
    """The rows that a form has made so far are written before it goes on, so that one that is left has them."""
    reply = None
    while True:
        try:
            ask = asks.send(reply)
        except StopIteration as end:
            return cast("Played", end.value)
        if state.forms:
            yield Finished("forms", tuple(state.forms))
            state.forms.clear()
        reply = yield ask


def _render(kind: StimulusKind, level: float | None, seed: int) -> Stimulus:
    return kind.render(level, seed)


class Timeline:
    """Decides order, sides, levels, scoring and a model's context, alike for whoever answers."""

    def __init__(
        self,
        protocol: Protocol,
        design: Design,
        script: Script | None = None,
        carried: Carried | None = None,
        *,
        rules: Rules | None = None,
        longest: bool = False,
        render: Callable[[StimulusKind, float | None, int], Stimulus] = _render,
    ) -> None:
        """With `longest`, a block with a criterion runs as often as it ever can, for a rehearsal.

        `render` lets a simulation that looks at no pixel skip the drawing.
        """
        carried = carried or Carried()
        self.protocol, self._design, self._longest = protocol, design, longest
        self.schedule = make_schedule(protocol, design, script.given if script else None)
        self.script = script if script and script.stimuli else None
        """That of a session whose every step is followed. An import decides only the schedule."""
        self._seeds = Seeds(design.seed, design.revision)
        self.levels = Levels(protocol, carried.staircases)
        self.context = Context(carried.context)
        self.trials = self.blocks = 0
        self.failed_criterion = self.declined = self.screened_out = False
        self._block_costs: list[float | None] = []
        """Of the questions outside trials since the last block ended."""
        self._planned = sum(run.planned for run in self.schedule if isinstance(run, BlockRun))
        self._cues: dict[str, Cue] = {}
        self._texts = protocol.text_columns()
        self._drawn: Mapping[str, tuple[Drawn, ...]] = {}
        """For each task, the draws of its latest trials in this block. It is replaced, so that forks can share it."""
        self._rules = rules or Rules()
        self._renamed = {table: self._rules.renamed.get(table, {}) for table in ("trials", "blocks")}
        self._render, self._tasks, self.tally = render, list(protocol.tasks), Tally()
        self._too_slow = too_slow(protocol) if self._rules.is_for_person else None
        self._announced = ""
        self._is_person = self._rules.participant == "human"
        self._times: dict[int, Times] = {}
        """Of the block's trials, by position."""
        self.entry = 0
        """The place in the schedule that is being played."""
        self.before_trials: Callable[[Timeline], None] | None = None
        """Is called when the trials of a block in the schedule are about to begin."""

    def fork(self, *, own_seeds: bool = False) -> Self:
        """A copy that can play on from here by itself, and knows of no result that comes in later."""
        fork = copy.copy(self)
        fork.context, fork.levels, fork.tally = self.context.fork(), self.levels.fork(), self.tally.fork()
        fork._seeds = self._seeds.fork() if own_seeds else self._seeds
        fork._block_costs, fork.before_trials = [], None
        return fork

    @property
    def total(self) -> int:
        """The number of trials, as far as it is known now."""
        return len(self.script.stimuli) if self.script else self._planned

    def _progress(self) -> float:
        script = self.script
        if script and script.planned and not (script.whole and self.trials == self.total):
            return self.trials / max(script.planned, self.trials + 1)
        return self.trials / max(self.total, 1)

    def play(self) -> Events:
        passed: set[int] = set()
        consent = consent_entry(self.schedule)
        try:
            for index, entry in enumerate(self.schedule):
                if self._rules.has_ineligible_field and index > consent:
                    self.screened_out = True
                    return
                if isinstance(entry, BlockRun) and entry.ordinal in passed:
                    continue
                self.enter(index)
                if isinstance(entry, BlockStep):
                    yield from self.block_steps(f"entry {index}", [entry], {}, self.protocol.history)
                    self.context.end_block()
                elif (yield from self.block(entry)):
                    passed.add(entry.ordinal)
        except SessionEnd:
            return

    def enter(self, index: int) -> None:
        """Go to this place in the schedule."""
        self._stop_at_source_end()
        entry = self.schedule[index]
        self.entry, self._cues = index, {} if isinstance(entry, BlockStep) else self._deal_cues(entry)

    def _stop_at_source_end(self) -> None:
        if self.script and not self.script.whole and self.trials >= len(self.script.stimuli):
            raise SessionEnd

    def _deal_cues(self, run: BlockRun) -> dict[str, Cue]:
        if not (tasks := self.protocol.cued(run.block)):
            return {}
        stream, colours = Stream(self._design.seed, "cues", run.ordinal, run.repeat), self.protocol.cue_colours
        dealt = dict(zip(stream.shuffled(list(colours)), tasks, strict=False))
        return {dealt[name]: Cue(name, colour) for name, colour in colours.items() if name in dealt}

    def history_of(self, block: Block) -> History:
        return block.history or self.protocol.history

    def begin_block(self, run: BlockRun, only: str | None = None) -> dict[str, Row]:
        """Count a block, and start the row of each task that it plays."""
        self.blocks += 1
        self._drawn = {}
        self.levels.start_block(run)
        tasks = [task for task in run.block.tasks if only in (None, task)]
        if self._is_person or run.block.clock:
            self._times = times_of(self.protocol, run, run.positions(tasks), self.blocks, self._design.seed)
        rows: dict[str, Row] = {task: {**self._head(run.block), "task": task} for task in tasks}
        for task, cue in self._cues.items():
            rows.get(task, {})["cue"] = cue.name
        return rows

    def _head(self, block: Block) -> Row:
        return {"block": self.blocks, "block_name": block.label, "practice": block.practice}

    def block(self, run: BlockRun, only: str | None = None) -> Generator[Ask | Finished, Reply | None, bool]:
        """Play one run of a block, or of `only` one of its tasks, and say whether it met a criterion."""
        block, rows = run.block, self.begin_block(run, only)
        lasts: History = "session" if self.history_of(block) == "session" else "block"
        before = block.before
        if only and block.test and block.test.say.strip():
            before = (Rest(text=fill(block.test.say, cue=rows[only].get("cue", only))),)
        yield from self.block_steps(f"before block {self.blocks}", before, rows, lasts)
        yield from self._announce_deadline(block)
        if self.before_trials and not only:
            self.before_trials(self)

        trials: list[Row] = []
        for position in run.positions(rows):
            trials.append((yield from self.trial(run, position, trials)))
            if trials[-1].get("ended_block"):
                self._planned -= len(run.slots) - len(trials)
                break
        if self.script and not self.script.whole and self.blocks > self.script.blocks:
            raise SessionEnd
        if (clock := block.clock) and clock.after_ms:
            yield from self.block_steps(f"end of block {self.blocks}", [Wait(clock=clock)], {}, lasts)
        self.tally.add_block(trials)
        for task, row in rows.items():
            row.update(_summary([trial for trial in trials if trial["task"] == task]))

        after, followed, last_try = block.after, False, run.repeat + 1 == block.runs
        if until := block.criterion:
            own = until.is_met(trials)
            followed = self._passes(met_criterion=own, is_last_try=last_try)
            for row in rows.values():
                row.update(passed=own, passed_followed=followed)
            if not (followed or last_try or self._design.pilot):
                self._planned += len(run.slots)
                if until.say.strip() and not own:  # a yoked participant who passed is not told otherwise
                    after = (*after, Say(pages=(Page(text=until.say),)))
        yield from self.block_steps(f"after block {self.blocks}", after, rows, lasts)
        self.context.end_block()
        chosen = self.follow(run, rows) if run.test else None
        if self._block_costs:
            cost: Row = {"other_cost_usd": total_cost(self._block_costs)}
            next(iter(rows.values())).update(as_logged(cost, self._renamed["blocks"]))
            self._block_costs = []
        yield Finished("blocks", tuple(rows.values()))
        if run.test:
            self._stop_at_source_end()
            yield from self.block(run.test, chosen)
        if until and until.otherwise == "stop" and last_try and not followed and not self._design.pilot:
            self.failed_criterion = True
            raise SessionEnd
        return followed

    def _passes(self, *, met_criterion: bool, is_last_try: bool) -> bool:
        if self.script:  # a yoked session repeats a block whenever its source did
            return self.script.passed.get(self.blocks, True)
        if self._longest:  # a rehearsal takes the longest way through
            return is_last_try
        return met_criterion

    def _announce_deadline(self, block: Block) -> Events:
        text = announcement(self.protocol, block) if self._rules.is_for_person else ""
        if text and text != self._announced:
            self._announced = text
            page = Say(pages=(Page(text=text),), keep="none")
            yield from self.block_steps(f"time limit {self.blocks}", [page], {}, "block")

    def follow(self, run: BlockRun, rows: dict[str, Row]) -> str:
        """The task to test: the source's when yoked, and a random one if no choice was made."""
        chosen = next((task for task, row in rows.items() if row.get("chosen")), None)
        if self.script:
            chosen = self.script.chosen.get(self.blocks)
        chosen = chosen or Stream(self._design.seed, "test task", run.ordinal, run.repeat).shuffled(list(rows))[0]
        for task, row in rows.items():
            row["chosen_followed"] = task == chosen
        return chosen

    def block_steps(self, place: str, steps: Sequence[BlockStep], rows: dict[str, Row], lasts: History) -> Events:
        # Each step stands alone, so that a person who resumes repeats no finished question.
        for index, step in enumerate(steps):
            state = BlockState(
                rows=rows,
                progress=self._progress(),
                rules=self._rules,
                words=self.protocol.words,
                example=self.protocol.example,
                **self._shared("blocks"),
            )
            kept = "session" if step.instruction else lasts
            name, times = f"{place}.{index}", Times() if self._is_person else None
            asks = play_steps(name, [step], state, self.context, kept, self.blocks, {}, self._too_slow, times)
            played = yield from _with_form_rows(asks, state)
            self._block_costs += played.other_costs
            if state.declined and self._rules.ends_on_refusal:
                self.declined = True
                raise SessionEnd
            yield Finished("forms", tuple(state.forms)) if state.forms else Finished()
            if state.screened_out:
                self.screened_out = True
                raise SessionEnd

    def _begin_trial(self, run: BlockRun, position: int) -> tuple[Row, Task]:
        """Count a trial, and settle all that needs no reply in it."""
        self._stop_at_source_end()
        slot = run.slots[position]
        self.trials += 1
        row: Row = {**self._head(run.block), "trial": self.trials, "task": slot.task, "catch": slot.cell < 0}
        for name, value in slot.variant.factors.items():
            row[name] = number_text(value) if name in self._texts and isinstance(value, float) else value
        place = slot.twin or (run.ordinal, run.repeat, position)

        def stream(name: str) -> Stream:
            return Stream(self._design.seed, "range", name, *place)

        row.update(self.levels.choose(slot, stream), context_words=self.context.words)
        if self.script:
            if self.trials > len(self.script.stimuli):
                raise StimulusMismatch(f"it has more trials than the source's {len(self.script.stimuli)}")
            row.pop("staircase_threshold", None)
            row["yoke_match"] = "pixels"
        elif slot.given:
            row["yoke_match"] = slot.given.match
        return row, self._task_now(slot, row, stream)

    def skip_trial(self, run: BlockRun, position: int) -> None:
        """Pass over a trial. Its stimulus is dealt all the same, so that later trials get their own."""
        row, task = self._begin_trial(run, position)
        deal_samples(self._seeds, run, position, task, self._level(row))

    def trial(
        self, run: BlockRun, position: int, earlier: Sequence[Row] = ()
    ) -> Generator[Ask | Finished, Reply | None, Row]:
        """`earlier` are the block's trials so far."""
        slot, history = run.slots[position], self.history_of(run.block)
        row, task = self._begin_trial(run, position)
        trial = Trial(
            row=row,
            render=partial(self._draw, run, position, task, row),
            passive=task.response is None,
            size_tolerance=self.protocol.size_tolerance,
            background=self.protocol.background,
            place=(run.ordinal, run.repeat, position),
            about=slot.task,
            followed=self.script.difficulty.get(self.trials) if self.script else None,
            feedback=run.block.feedback,
            rewrite=self.context.rewrite,
            **self._shared("trials"),
        )
        steps = run.block.steps_of(task)
        if not offers_difficulty(steps):
            dealt = deal_samples(self._seeds, run, position, task, self._level(row))
            trial.dealt = draw_samples(dealt, trial.draw(), partial(self._stimulus, task), row)
            if self.script and sample_hashes(row) != self.script.samples.get(self.trials, ()):
                raise StimulusMismatch(f"trial {self.trials} would show another sample")
        name, factors = f"trial {self.trials}", slot.variant.factors
        if run.block.clock and (start := self._times[position].start):
            row["scheduled_ms"] = start.at_ms
        times = self._times[position] if self._is_person else None
        slow = None if run.block.clock else self._too_slow  # that screen would make the next trial late
        played = yield from play_steps(name, steps, trial, self.context, history, self.blocks, factors, slow, times)
        timing = timing_row(played.shown, trial.drawn or trial.draw())
        row.update(as_logged(timing, trial.renamed), repeated=played.repeated)
        row.update(as_logged({"other_cost_usd": total_cost(played.other_costs)}, trial.renamed))
        if any(step.pays for step in steps):
            points = trial.points()
            self.tally.points += 0 if run.block.practice else sum(points.values())
            row.update(points, points=round(sum(points.values()), 9), points_total=round(self.tally.points, 9))
        steered = not (self.script or slot.given) and "difficulty_followed" not in row
        if isinstance(slot.rule, str) and trial.level is not None and steered:
            outcome = self.levels.outcome(slot.rule, row)
            row["reversal"] = None if outcome is None else self.levels.update(slot.rule, trial.level, outcome)
        if run.block.ends_early:
            row["ended_block"] = self._ends_block(run, [*earlier, row])
        yield Finished("trials", (row,))
        return row

    def _ends_block(self, run: BlockRun, trials: Sequence[Row]) -> bool:
        if self.script:  # a yoked session has as many trials as its source
            return self.trials in self.script.ends
        assert run.block.until
        staircases = {slot.rule for slot in run.slots if isinstance(slot.rule, str)}
        return not self._longest and run.block.until.has_ended(trials, staircases)

    def _task_now(self, slot: ScheduledTrial, row: Row, stream: Callable[[str], Stream]) -> Task:
        """The task with this trial's draws from its ranges, which are logged, and with its level where that goes."""
        whole, level = self.protocol.tasks[slot.task], self._level(row)
        ranges = {name: one.range.draw(stream(f"factor {name}")) for name, one in whole.factors.items() if one.range}
        row.update(ranges)

        def order(name: str, count: int) -> list[int]:
            return list(stream(f"draw {name}").permutation(count).tolist())

        try:
            earlier = self._drawn.get(slot.task, ())
            if drawn := draw_all(whole.draws, {**row, "level": level}, earlier, order):
                self._drawn = {**self._drawn, slot.task: (*earlier[-MOST_BACK:], drawn)}
                row.update(logged_draws(drawn))
            return slot.variant.task.with_values(level, {**ranges, **drawn})
        except Problem as problem:
            raise YokedError(problem.at(f"trial {self.trials}")) from None

    def _level(self, row: Row) -> float | None:
        return self.script.stimuli[self.trials - 1][0] if self.script else cast("float | None", row["level"])

    def _stimulus(self, task: Task, level: float | None, seed: int) -> Stimulus:
        stimulus = self._render(task.stimulus, task.stimulus_level(level), seed)
        if task.level_sets and any(path.startswith("steps.") for path in task.level_sets.set):
            return replace(stimulus, typical_d_prime=None)  # it cannot know what a duration does
        return stimulus

    def _draw(self, run: BlockRun, position: int, task: Task, row: Row, times: float | None) -> Stimulus:
        kind, level = task.stimulus, self._level(row)
        if times and level is not None and not self.script:
            level = level_near(level * times, kind, kind.limits())
        seed = self._seeds.choose(run, position, kind, task.stimulus_level(level))
        stimulus = self._stimulus(task, level, seed)
        sha256 = task.condition_sha256 if isinstance(kind, Nothing) else stimulus.sha256
        row.update(level=level, stimulus_seed=seed, stimulus_sha256=sha256, correct_response=stimulus.correct_response)
        measured = {f"stim_{name}": value for name, value in stimulus.properties.items()}
        row.update(as_logged(measured, self._renamed["trials"]) if is_built_in(type(kind)) else measured)
        row["n_options"] = len(stimulus.options) or None
        if self.script and row["stimulus_sha256"] != self.script.stimuli[self.trials - 1][1]:
            raise StimulusMismatch(f"trial {self.trials} would show another stimulus")
        if (given := run.slots[position].given) and given.correct_response != stimulus.correct_response:
            raise StimulusMismatch(f"trial {self.trials} would have another right answer than its source's")
        return stimulus

    def _shared(self, table: str) -> dict[str, Any]:
        return {
            "seed": self._design.seed,
            "cues": self._cues,
            "tally": self.tally,
            "tasks": self._tasks,
            "renamed": self._renamed[table],
            "revision": self._rules.revision,
        }


def _summary(rows: Sequence[Row]) -> Row:
    trials = [row for row in rows if not row["catch"]]
    caught = [row.get("correct") is True for row in rows if row["catch"]]

    def mean(column: str) -> float | None:
        values = [value for row in trials if isinstance(value := row.get(column), int | float)]
        return round(fmean(values), 12) if values else None

    return {
        "trials": len(trials),
        "trials_ok": sum(row.get("status") == "ok" for row in trials),
        "accuracy": mean("correct"),
        "mean_level": mean("level"),
        "mean_confidence_unit": mean("confidence_unit"),
        "catch_accuracy": round(fmean(caught), 12) if caught else None,
    }
