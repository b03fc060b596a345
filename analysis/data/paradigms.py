"""What kind of task a table of trials holds. That follows from its columns and its stored protocol, never a name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import floats, has, numeric, texts
from yoked.analysis.data.stored_protocol import (
    StoredProtocol,
    blocks_of,
    own_columns_of,
    response_step,
    steps_of,
    tasks_of,
)
from yoked.analysis.stats.estimates import Floats

_PLAIN_STEPS = {"fixation", "show", "cue", "choice", "feedback", "say", "rest"}
_GLANCE_MS = 500


class Answer(Enum):
    """What a trial asks for. Each value is the kind of the step that asks."""

    CHOICE = "choice"
    NUMBER = "number"
    ANGLE = "angle"
    TEXT = "text"
    NONE = None


@dataclass(frozen=True)
class Paradigm:
    """A field that names a column is empty where the task has no such column of Yoked's own."""

    answer: Answer
    scored: bool
    """Whether a response can be right or wrong."""
    options: tuple[str, ...] = ()
    """The two, of a comparison of counts, of an opinion, or of a yes/no task, where the second is yes."""
    counts: tuple[str, ...] = ()
    """The column of each option's count."""
    plain: bool = False
    """Whether the protocol asks nothing but this choice, so that a comparison of counts is its own question."""
    present: str = ""
    """The column that says whether a yes/no trial had the signal."""
    set_size: str = ""
    is_detection: bool = False
    """Whether the question is if the signal was there, and no set size asks more."""
    is_search: bool = False
    is_change_detection: bool = False
    """Of a display that cannot be rehearsed, so that errors show a limit of capacity."""
    is_exact: bool = False
    """Whether a number must be just right, as in a sum or a recall. It is then no estimate."""
    whole_display: bool = False
    """Whether change detection tests all the items at once."""
    period: str = ""
    """The column of a dial's period."""
    withheld: str = ""
    """The option that is given by making no response."""
    standard: float | None = None
    """The level at which the two things that are compared are physically equal."""

    @property
    def is_opinion(self) -> bool:
        return self.answer is Answer.CHOICE and not self.scored

    def said_second(self, trials: pd.DataFrame) -> Floats:
        """1 or 0 for each trial, and NaN without a response."""
        response = texts(trials["response"])
        return np.where(pd.isna(response), np.nan, response == self.options[1])

    def errors(self, trials: pd.DataFrame) -> Floats:
        """The response minus the right answer: on a dial, the shorter way round."""
        errors = numeric(trials["response"]) - numeric(trials["correct_response"])
        if self.answer is not Answer.ANGLE:
            return errors
        half = floats(trials[self.period]) / 2
        return np.asarray((errors + half) % (2 * half) - half)

    def ratios(self, trials: pd.DataFrame) -> list[Floats] | None:
        """The second option's number, Size and Spacing over the first's, where all were logged."""
        found = []
        for cue in ("n", "area", "hull"):
            names = [name.replace("stim_n_", f"stim_{cue}_", 1) for name in self.counts]
            if not (names and all(_holds_numbers(trials, name) for name in names)):
                return None
            first, second = (np.where(own > 0, own, np.nan) for own in (floats(trials[name]) for name in names))
            found.append(second / first)
        number, area, hull = found
        return [number, area**2 / number, hull**2 / number]


def paradigm_of(trials: pd.DataFrame, protocol: StoredProtocol, own_kinds: Collection[str] = ()) -> Paradigm:
    """For the trials of one task. `own_kinds` are those that the user wrote, whose columns mean what they please."""
    name = str(trials["task"].iloc[0])
    task = tasks_of(protocol).get(name)
    users = {*own_columns_of(protocol, name), *protocol.get("fields", ())}

    def built_in(column: str) -> str:
        return column if column not in users and _holds_numbers(trials, column) else ""

    period = built_in("period_deg")
    if task is None:
        answer, target = _answer_in(trials, built_in("signed_error"), period), None
    else:
        step = response_step(protocol, name)
        answer = Answer(step.kind if step else None)
        target = step and step.keys.get("tolerance" if answer in (Answer.NUMBER, Answer.ANGLE) else "target")
    if answer is not Answer.CHOICE:
        return Paradigm(answer, has(trials, "correct") or target is not None, is_exact=target == 0, period=period)

    found = Paradigm(answer, has(trials, "correct") or has(trials, "correct_response") or not has(trials, "response"))
    if found.scored and (choice := response_step(protocol, name)):
        found = replace(found, withheld=choice.keys.get("no_response") or "")
    if counts := _counts(trials, users):
        options = tuple(column.partition("stim_n_")[2] for column in counts)
        return replace(found, options=options, counts=counts, plain=_is_plain(trials, protocol, name))
    if not found.scored:
        return replace(found, options=_two_options(trials, protocol, name), standard=_standard(task or {}))
    stimulus = (task or {}).get("stimulus", {})
    if stimulus.get("kind") in own_kinds or not (options := _no_and_yes(trials, present := built_in("stim_present"))):
        return found
    set_size = built_in("stim_set_size")
    is_search = bool(built_in("stim_search") and trials["stim_search"].any())
    is_change = _is_change_detection(protocol, name) if task else "same" in options
    return replace(
        found,
        options=options,
        present=present,
        set_size=set_size,
        is_detection=not set_size and not _sorts_words(protocol, stimulus),
        is_search=is_search and bool(set_size),
        is_change_detection=is_change and bool(set_size) and not is_search,
        whole_display=stimulus.get("test") == "all",
    )


def _is_change_detection(protocol: StoredProtocol, task: str) -> bool:
    """Letters or digits that stay long enough to be read are rehearsed, as in Sternberg's task."""
    change = tasks_of(protocol)[task]["stimulus"].get("change")
    times = [step.keys.get("ms") for step in steps_of(protocol, task) if "study" in (step.keys.get("parts") or ())]
    return bool(change) and (change != "text" or all(ms and ms <= _GLANCE_MS for ms in times))


def _sorts_words(protocol: StoredProtocol, stimulus: Mapping[str, Any]) -> bool:
    """Two lists of words are categories, and neither is a signal, unless a task shows one of them for study."""
    studied = (task.get("stimulus", {}).get("only") for task in tasks_of(protocol).values())
    return stimulus.get("kind") == "word-lists" and not any(studied)


def _holds_numbers(trials: pd.DataFrame, column: str) -> bool:
    return has(trials, column) and pd.api.types.is_numeric_dtype(trials[column])


def _answer_in(trials: pd.DataFrame, signed_error: str, period: str) -> Answer:
    """With no protocol, a column is Yoked's signed error if it holds just that."""
    if signed_error:
        logged = floats(trials[signed_error])
        answer = Answer.ANGLE if period else Answer.NUMBER
        if np.allclose(Paradigm(answer, False, period=period).errors(trials), logged, atol=1e-6, equal_nan=True):
            return answer
    asked = (has(trials, column) for column in ("response", "correct", "status", "rt_ms"))
    return Answer.CHOICE if any(asked) else Answer.NONE


def _counts(trials: pd.DataFrame, users: Collection[str]) -> tuple[str, ...]:
    """Two columns are the counts of a comparison if each is an option's, and the larger is always right."""
    named = (name for name in trials.columns if name.startswith("stim_n_"))
    found = {name.partition("stim_n_")[2]: name for name in named if name not in users and _holds_numbers(trials, name)}
    if len(found) != 2 or not trials["response"].dropna().isin(found).all():
        return ()
    (first, one), (second, two) = ((option, floats(trials[name])) for option, name in found.items())
    differ = np.abs(one - two) > 0
    agrees = (np.where(one > two, first, second) == texts(trials["correct_response"]))[differ].all()
    return tuple(found.values()) if agrees and differ.any() and min(np.nanmin(one), np.nanmin(two)) >= 0 else ()


def _is_plain(trials: pd.DataFrame, protocol: StoredProtocol, task: str) -> bool:
    around = (step for block in blocks_of(protocol) for when in ("before", "after") for step in block.get(when, ()))
    kinds = [*(step.kind for step in steps_of(protocol, task)), *(kind for step in around for kind in step)]
    return set(kinds) <= _PLAIN_STEPS and kinds.count("choice") <= 1 and not has(trials, "confidence")


def _two_options(trials: pd.DataFrame, protocol: StoredProtocol, task: str) -> tuple[str, ...]:
    """In the protocol's order, if it lists them."""
    step, given = response_step(protocol, task), set(trials["response"].dropna())
    listed = tuple(step.keys.get("options") or ()) if step else ()
    options = listed if listed and given <= set(listed) else tuple(sorted(given))
    return options if len(options) == 2 and not (floats(trials["n_options"]) > 2).any() else ()


def _no_and_yes(trials: pd.DataFrame, present: str) -> tuple[str, ...]:
    """The right answers without the signal and with it, if that alone decides them."""
    if not present:
        return ()
    pairs = trials[[present, "correct_response"]].dropna().drop_duplicates().sort_values(present)
    options = tuple(pairs["correct_response"])
    if floats(pairs[present]).tolist() != [0, 1] or not trials["response"].dropna().isin(options).all():
        return ()
    return options if options[0] != options[1] else ()


def _standard(task: Mapping[str, Any]) -> float | None:
    """Where the level sets a key of one entry of a list, and just one other entry is of its shape: that one's value."""
    paths = (task.get("level_sets") or {}).get("set", ())
    if len(paths) != 1 or len(path := paths[0].split(".")) != 4 or not path[2].isdigit():
        return None
    entries, key = task["stimulus"].get(path[1]), path[3]
    if path[0] != "stimulus" or not isinstance(entries, list) or not all(isinstance(one, dict) for one in entries):
        return None
    varied = entries[int(path[2])]
    others = [one.get(key) for one in entries if one is not varied and one.get("shape") == varied.get("shape")]
    changed = (each.split(".") for factor in task.get("factors", {}).values() for each in factor["set"])
    if any(each[:2] == path[:2] and each[3:] in ([], [key]) for each in changed):
        return None
    return float(others[0]) if len(others) == 1 and isinstance(others[0], int | float) else None
