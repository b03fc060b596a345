"""Applies a plan's exclusions, and counts what each rule took."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.forms import has_checks
from yoked.analysis.data.frames import Mask, equals, floats
from yoked.analysis.data.plan import Planned
from yoked.analysis.wording import counted, one_of
from yoked.core.errors import no_such, quote
from yoked.engine.steps.form import FAILED_CHECKS

NOT_PICKED = "arm not picked"
_MAD_AS_SD = 1.4826
_FOLLOWING = "yoked to an excluded session"
_BY_DEFAULT = ("pilot", "practice", "catch trial", "shown twice", _FOLLOWING)


@dataclass(frozen=True)
class Sifted:
    kept: Mask
    """For each trial of the dataset."""
    sessions_out: frozenset[str]
    counts: pd.DataFrame
    """A row a session and rule: session, participant, rule, whole_session, trials."""
    idle: list[str]
    """The plan's rules that took nothing."""

    def without(self, dataset: Dataset, sessions: set[str], rule: str) -> "Sifted":
        """With these whole sessions taken by one more rule."""
        if not sessions:
            return self
        taken = self.kept & dataset.trials["session"].isin(sessions).to_numpy(bool)
        counts = dataset.trials[taken].groupby(["session", "participant"], dropna=False).size()
        added = counts.reset_index(name="trials").assign(rule=rule, whole_session=True)
        every = pd.concat([self.counts, added], ignore_index=True) if len(self.counts) else added[self.counts.columns]
        return Sifted(self.kept & ~taken, self.sessions_out | sessions, every, self.idle)


def sift(dataset: Dataset, planned: Planned) -> Sifted:
    trials = dataset.trials
    practice, catch = equals(trials["practice"], True), equals(trials["catch"], True)
    main = ~practice & ~catch
    named = dict(_sessions(dataset, planned, main))
    named[_FOLLOWING] = list(dataset.followers({id for ids in named.values() for id in ids}))
    whole = [(text, trials["session"].isin(ids).to_numpy(bool)) for text, ids in named.items()]
    rules = [*whole, ("practice", practice), ("catch trial", catch), *_trials(trials, planned, main)]
    taken_by = np.full(len(trials), -1)
    for index, (_, mask) in enumerate(rules):
        taken_by[mask & (taken_by < 0)] = index
    out = trials.loc[taken_by >= 0, ["session", "participant"]].assign(rule=taken_by[taken_by >= 0])
    counts = out.groupby(["rule", "session", "participant"], dropna=False).size().reset_index(name="trials")
    counts["whole_session"] = counts["rule"] < len(whole)
    counts["rule"] = [rules[index][0] for index in counts["rule"]]
    gone = frozenset(counts.loc[counts["whole_session"], "session"])
    idle = [text for text, _ in rules if text not in {*counts["rule"], *_BY_DEFAULT}]
    return Sifted(taken_by < 0, gone, counts[["session", "participant", "rule", "whole_session", "trials"]], idle)


def unmet_values(dataset: Dataset, planned: Planned) -> Iterator[str]:
    """Warns of each value of `where` that no trial holds. It is not refused, since a plan may come before the data."""
    for name, values in planned.plan.exclude.trials.where.items():
        path = "exclude", "trials", "where", name
        if unmet := [value for value in values if not planned.holds(dataset.trials, name, [value], *path).any()]:
            yield (
                f"The plan excludes trials whose {name} is {one_of(map(quote, unmet))}, but there is no such trial. "
                f"Check the spelling in {'.'.join(path)}."
            )


def _sessions(dataset: Dataset, planned: Planned, main: Mask) -> Iterator[tuple[str, list[str]]]:
    rules, trials = planned.plan.exclude.sessions, dataset.trials
    session = trials["session"].to_numpy(object)

    def mean(values: np.typing.ArrayLike, where: Mask) -> "pd.Series[float]":
        return pd.Series(np.asarray(values, dtype=float)[where]).groupby(session[where]).mean()

    def those(test: "pd.Series[bool]") -> list[str]:
        return list(test.index[test])

    pilot = equals(trials["pilot"], True)
    if rules.pilot and not pilot.all():
        yield "pilot", list(set(session[pilot]))
    names = {*trials["participant"].dropna(), *session, *dataset.sessions}
    names |= {info.participant.id for info in dataset.sessions.values()}  # some have no trial yet
    for name in rules.ids:
        if name not in names:
            raise planned.refusal(no_such("participant or session", name, sorted(names)), "exclude", "sessions", "ids")
    if rules.ids:
        yield "named in the plan", [*rules.ids, *set(session[trials["participant"].isin(rules.ids).to_numpy(bool)])]
    if screened_out := [id for id, info in dataset.sessions.items() if info.screened_out]:
        yield "not eligible", screened_out
    if rules.unfinished:
        yield "unfinished", [id for id, info in dataset.sessions.items() if info.state != "complete"]
    if (limit := rules.invalid_above) is not None:
        invalid = trials["status"].notna() & ~trials["status"].isin(["ok", "opted_out"])
        yield f"over {limit:.4g} of responses invalid", those(mean(invalid, main) > limit + 1e-12)
    if (limit := rules.accuracy_below) is not None:
        yield f"accuracy under {limit:.4g}", those(mean(floats(trials["correct"]), main) < limit - 1e-12)
    if (limit := rules.catch_accuracy_below) is not None:
        caught = mean(equals(trials["correct"], True), equals(trials["catch"], True))
        yield f"catch accuracy under {limit:.4g}", those(caught < limit - 1e-12)
    if (most := rules.failed_checks_above) is not None:
        failed = failed_checks(dataset)
        if failed.isna().all():
            fault = "these data hold no attention check. A form's item becomes one with `expect`."
            raise planned.refusal(fault, "exclude", "sessions", "failed_checks_above")
        yield f"over {counted(most, 'attention check')} failed", those(failed > most)
    if (limit := rules.one_rating_above) is not None:
        shares = trials[main].groupby("session")["confidence"].value_counts(normalize=True)
        yield f"one rating on over {limit:.4g} of trials", those(shares.groupby("session").max() > limit + 1e-12)


def failed_checks(dataset: Dataset) -> "pd.Series[float]":
    """By session. An import may bring the column too."""
    first = dataset.trials.drop_duplicates("session").set_index("session")
    if FAILED_CHECKS not in first or not pd.api.types.is_numeric_dtype(first[FAILED_CHECKS]):
        return pd.Series(dtype=float)
    checked = [id for id in first.index if id not in dataset.sessions or has_checks(dataset.sessions[id].protocol)]
    return first[FAILED_CHECKS].loc[checked].astype(float)


def _trials(trials: pd.DataFrame, planned: Planned, main: Mask) -> Iterator[tuple[str, Mask]]:
    rules = planned.plan.exclude.trials
    if rules.first:
        count = pd.Series(main, trials.index).groupby([trials["session"], trials["task"]]).cumsum()
        yield f"among the first {rules.first} of its task", (count <= rules.first).to_numpy(bool)
    if rules.repeated:
        yield "shown twice", equals(trials["repeated"], True)
    if rules.dropped_frames_above is not None:
        dropped = floats(trials["dropped_frames"]) > rules.dropped_frames_above
        yield f"over {rules.dropped_frames_above} dropped frames", dropped
    if rules.overrun_ms_above is not None:
        yield f"an overrun of over {rules.overrun_ms_above:g} ms", floats(trials["overrun_ms"]) > rules.overrun_ms_above
    answered = trials["correct"].notna() | equals(trials["status"], "ok")
    rt = trials["rt_ms"].where(~equals(trials["participant_kind"], "model") & main & answered)
    if rules.rt_below_ms is not None:
        yield f"RT under {rules.rt_below_ms:g} ms", floats(rt) < rules.rt_below_ms
    if rules.rt_above_ms is not None:
        yield f"RT over {rules.rt_above_ms:g} ms", floats(rt) > rules.rt_above_ms
    if rules.rt_sd_above is not None:
        sessions = rt.groupby(trials["session"])
        far = (rt - sessions.transform("mean")).abs() > rules.rt_sd_above * sessions.transform("std")
        yield f"RT over {rules.rt_sd_above:g} SD from the session's mean", far.to_numpy(bool)
    if rules.rt_mad_above is not None:
        tasks = [trials["session"], trials["task"]]
        distance = (rt - rt.groupby(tasks).transform("median")).abs()
        spread = floats(distance.groupby(tasks).transform("median")) * _MAD_AS_SD
        is_far = (floats(distance) > rules.rt_mad_above * spread) & (spread > 0)
        yield f"RT over {rules.rt_mad_above:g} MAD from the median of the session's task", is_far
    for name, values in rules.where.items():
        is_named = planned.holds(trials, name, values, "exclude", "trials", "where", name)
        yield f"{name} is {' or '.join(values)}", is_named
