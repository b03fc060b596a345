"""What one arm's task was meant to be. All of it follows from the design, and none from how anyone did."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from yoked.analysis.data import quality_flags
from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import Mask, as_response, equals, floats, has, rows
from yoked.analysis.data.keeping import Keeper, kept
from yoked.analysis.data.paradigms import Answer, Paradigm, paradigm_of
from yoked.analysis.data.plan import Plan
from yoked.analysis.data.stored_protocol import StoredProtocol, factors_of, tasks_of
from yoked.analysis.inference.measure import Measure
from yoked.analysis.stats.estimates import Floats, Integers

_FEWEST_OF_A_VALUE = 8
"""A column parts a session's trials into conditions only if its values have so many trials, on average."""
MOST_LEVELS = 12
"""A column with more values holds items, or a number that varies freely."""
_BANDS = 3
"""Into which a factor is cut if it is drawn from a range."""


@dataclass(frozen=True, eq=False)
class Design(Keeper):
    """What a topic is told about the task whose trials it gets."""

    data: Data
    arm: Arm
    trials: pd.DataFrame
    """All of the arm's in this task, or in the part of it that the plan splits off."""

    @cached_property
    def task(self) -> str:
        """The task's name."""
        return str(self.trials["task"].iloc[0])

    @property
    def protocol(self) -> StoredProtocol:
        """As it was stored, in plain dictionaries and lists. Empty for imported data."""
        return self.arm.protocol

    @property
    def participant_kind(self) -> str:
        """`human`, `model` or `simulated`."""
        return self.arm.traits["kind"]

    @property
    def plan(self) -> Plan:
        return self.data.plan

    def has(self, *columns: str) -> bool:
        """Whether some trial has a value in each of these columns."""
        return has(self.trials, *columns)

    def plan_names(self, measures: Iterable[Measure]) -> bool:
        return any(measure.name in self.plan.measures for measure in measures)

    @kept
    def _of_response(self, step: str) -> "Design":
        """As if the step of this name were the task's own response."""
        return replace(self, trials=as_response(self.trials, step)) if step else self

    @cached_property
    def paradigm(self) -> Paradigm:
        return paradigm_of(self.trials, self.protocol, self.data.own_kinds(self.arm))

    @cached_property
    def whole_task(self) -> pd.DataFrame:
        return self.arm.trials[equals(self.arm.trials["task"], self.task)] if self.arm.factors else self.trials

    @cached_property
    def chance(self) -> float | None:
        """The accuracy of guessing. None for a number or a text, or if the options are unknown."""
        if self.paradigm.answer is not Answer.CHOICE:
            return None
        trials = self.trials if self.has("n_options") else self.whole_task
        return quality_flags.chance(rows(trials, ["response", "correct_response", "n_options"]))

    @cached_property
    def has_sides(self) -> bool:
        """Whether every trial offers the same options, so that a participant can favour one."""
        if self.paradigm.answer is not Answer.CHOICE or not self.chance:
            return False
        options = {*self.trials["response"].dropna(), *self.trials["correct_response"].dropna()}
        return len(options) <= round(1 / self.chance)

    def levels(self, trials: pd.DataFrame) -> Floats:
        """What makes a trial easy or hard: its level or, in a task with none, the set size."""
        by_set_size = self.paradigm.set_size and trials["level"].isna().all()
        return floats(trials[self.paradigm.set_size if by_set_size else "level"])

    @cached_property
    def levels_vary(self) -> bool:
        """Within some session."""
        levels = pd.Series(self.levels(self.trials), self.trials.index)
        return bool(levels.groupby(self.trials["session"]).nunique().max() > 1)

    @cached_property
    def varied(self) -> list[str]:
        """The columns that hold what the design varies on purpose, besides the level and the right answer."""
        trials = self.trials
        factors = factors_of(self.protocol, self.task)
        kinds = [name for name in trials.columns if name.startswith("stim_") and not _holds_amounts(trials[name])]
        named = [*factors, *filter(None, [self.paradigm.set_size])]
        found = []
        for name in dict.fromkeys([*named, *kinds, "block_name"]):
            if not self.has(name) or (values := trials.groupby("session")[name].nunique().max()) < 2:
                continue
            recurs = values * _FEWEST_OF_A_VALUE <= trials["session"].value_counts().max()
            if (recurs or name in named) and not self._gives_the_answer(name):
                found.append(name)
        return found

    @cached_property
    def asked_columns(self) -> list[str]:
        """The task's factors that vary.

        One from a range is often just a jitter, and one that holds the right answer just balances the keys. So these
        count only if there is no other.
        """
        trials, factors = self.whole_task, tasks_of(self.protocol).get(self.task, {}).get("factors", {})
        names = [name for name in factors_of(self.protocol, self.task) if name in trials and trials[name].nunique() > 1]
        names = [name for name in names if _holds_amounts(trials[name]) or trials[name].nunique() <= MOST_LEVELS]
        incidental = {name for name, factor in factors.items() if factor.get("range")}
        incidental |= {step.keys.get("target") for step in self.arm.steps(self.task) if step.is_response}
        names = [name for name in names if name not in incidental] or names
        patterns = {pd.factorize(trials[name])[0].tobytes(): name for name in reversed(names)}
        return [name for name in names if name in patterns.values()]  # two columns may say the same

    def _gives_the_answer(self, column: str) -> bool:
        if not self.has("correct_response") or _is_a_range(self.trials[column]):
            return False
        answers = self.whole_task.groupby(column)["correct_response"].transform("nunique")
        return bool((answers == 1).mean() > 0.5)

    def conditions(self, trials: pd.DataFrame) -> Integers:
        """A number for each trial, which is the same where all that is `varied` is."""
        codes = np.zeros(len(trials), np.intp)
        for name in self.varied:
            values = trials[name]
            if _is_a_range(values):
                values = pd.qcut(values, _BANDS, labels=False, duplicates="drop")
            codes = joint(codes, pd.factorize(values, use_na_sentinel=False)[0])
        return codes

    @cached_property
    def is_staircased(self) -> bool:
        """Whether a staircase set the levels: the arm's own or, if it was yoked, its sources'."""
        if self.trials["staircase"][self.trials["threshold_times"].isna()].count() > len(self.trials) / 2:
            return True
        if self.protocol or not self.has("level", "correct"):
            return False
        levels, correct = floats(self.trials["level"]), floats(self.trials["correct"])
        sessions = self.trials.groupby("session").indices.values()
        return bool(np.mean([_steps(levels[own], correct[own]) for own in sessions]) > 0.5)

    def missed(self, trials: pd.DataFrame) -> Mask:
        """The trials that asked for an answer and got none. Opting out is an answer."""
        status = trials["status"]
        unscored = trials["correct"].isna().to_numpy() & trials["correct_response"].notna().to_numpy()
        failed = ~equals(status, "ok") & ~equals(status, "opted_out")
        return np.where(status.isna(), unscored & (self.paradigm.answer is not Answer.NONE), failed)

    def times(self, trials: pd.DataFrame) -> Floats:
        """The RT of each valid response. A model's latency is none."""
        answered = trials["correct"].notna().to_numpy() | equals(trials["status"], "ok")
        return np.where(answered & (self.arm.human or self.arm.simulated), floats(trials["rt_ms"]), np.nan)


def joint(first: Integers, second: Integers) -> Integers:
    """A number from 0 for each combination of two such numbers."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def _holds_amounts(column: "pd.Series[float]") -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def _is_a_range(column: "pd.Series[float]") -> bool:
    return _holds_amounts(column) and column.nunique() > max(len(column) // _FEWEST_OF_A_VALUE, _FEWEST_OF_A_VALUE)


def _steps(levels: Floats, correct: Floats) -> bool:
    """Imported data name no staircase. But under one, each level lies near the last, and errors raise it."""
    steps = np.diff(levels)
    after_errors = steps[(correct[:-1] == 0) & np.isfinite(steps)]
    if len(after_errors) < 3:
        return False
    rises = (after_errors > 0).mean() > 0.5 and (after_errors < 0).mean() < 0.1
    return bool(rises and np.nanstd(steps) < np.nanstd(levels))
