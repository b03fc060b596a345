"""An arm's blocks, each with what was asked about it and a summary of its analysed trials."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.analysis.data import quality_flags
from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import equals, floats, has, rising, rows, slope_along
from yoked.analysis.data.keeping import kept
from yoked.analysis.stats.estimates import ratio
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.stats.rivals import HALF_LIVES
from yoked.analysis.wording import listed

KEYS = ["session", "block", "task"]
_ROW = ["session", "block", "row"]
_ONE_VALUE = 0.9


@dataclass(frozen=True)
class Blocks:
    table: pd.DataFrame
    """A row for each block and task, in order. Tasks that were estimated together share a row."""
    rated_as_probability: bool
    estimated_as_share: bool
    at_chance: list[str]
    """The tasks in which accuracy is not clearly above it."""
    one_rating: bool
    one_estimate: bool
    trials: pd.DataFrame
    """What each trial adds to its block."""
    usable: pd.DataFrame
    """The rows for a regression. One on the confidence or accuracy of guesses would mean nothing."""

    @property
    def rating_fault(self) -> Note | None:
        """Why the ratings can explain nothing, if they cannot."""
        return Reason.ONE_RATING_IN_ARM() if self.one_rating else None

    @property
    def fault(self) -> Note | None:
        """Why no regression of the estimates can mean anything, if none can."""
        if not has(self.usable, "estimate") and self.at_chance:
            return Reason.AT_CHANCE(listed(self.at_chance))
        return Reason.ONE_ESTIMATE() if self.one_estimate else None


def _on_its_scale(frame: pd.DataFrame, name: str) -> tuple["pd.Series[float]", bool]:
    """A rating as a probability if every one is, and otherwise from 0 to 1."""
    if f"{name}_unit" not in frame or f"{name}_p" not in frame:
        return frame.get(f"{name}_unit", pd.Series(np.nan, frame.index)), False
    stated = bool(frame[f"{name}_p"].count() >= max(frame[f"{name}_unit"].count(), 1))
    if stated:
        return frame[f"{name}_p"], True
    units = frame[f"{name}_unit"].astype(float)
    for _, own in frame.groupby("task") if frame[f"{name}_p"].count() else ():
        units.loc[own.index] = rising(floats(own[f"{name}_unit"]), floats(own[f"{name}_p"]))
    return units, False


def term_column(name: str) -> str:
    """For one of the plan's `global_terms`."""
    return f"term {name}"


def _one_value(values: "pd.Series[float]") -> bool:
    return bool(values.count() >= 5 and values.value_counts(normalize=True).max() >= _ONE_VALUE)


@kept
def block_table(arm: Arm, *, together: bool = True) -> Blocks:
    """Without `together`, every task keeps its own row."""
    trials, asked = arm.trials, arm.blocks.copy()
    asked["estimate"], estimated_as_share = _on_its_scale(asked, "estimate")
    asked["prediction"], predicted_as_share = _on_its_scale(asked, "prediction")
    asked["predicted_share"] = asked["prediction"] if predicted_as_share else np.nan
    asked["chosen"] = floats(asked["chosen"]) if "chosen" in asked else np.nan
    asked["row"] = asked["task"]
    whole = asked[asked["estimate"].notna() & asked["estimate_task"].isna()]
    # Imported data name no task, but an estimate of several together stands in each of their rows.
    if together and (blocks := whole.groupby(KEYS[:2]))["estimate"].nunique().max() == 1 < blocks.size().max():
        asked.loc[whole.index, "row"] = blocks["task"].transform(lambda names: "+".join(sorted(names)))

    confidence, rated_as_probability = _on_its_scale(trials, "confidence")
    each = _trial_values(arm, confidence).merge(asked[[*KEYS, "row"]].drop_duplicates(KEYS), on=KEYS)
    columns = [*_ROW, "block_name", "estimate", "prediction", "predicted_share", "chosen"]
    for name in (name for name in arm.plan.global_terms if name in asked and name not in trials):
        columns.append(term_column(name))
        asked[term_column(name)] = floats(asked[name])
    table = asked[columns].drop_duplicates(_ROW).merge(_summary(each), on=_ROW).rename(columns={"row": "task"})
    place = table["session"].map({id: number for number, id in enumerate(arm.unit)})
    table = table.take(np.lexsort([floats(table["block"]), floats(place)])).reset_index(drop=True)
    table["participant"] = arm.units(table)

    names = ["correct", "response", "correct_response", "n_options"]
    scored = trials[trials["correct"].notna()].groupby("task")
    at_chance = [str(task) for task, own in scored if quality_flags.at_chance(rows(own, names), len(arm.once(own)))]
    usable = arm.once(table[~table["task"].isin(at_chance)])
    one_rating, one_estimate = _one_value(confidence), _one_value(table["estimate"])
    return Blocks(table, rated_as_probability, estimated_as_share, at_chance, one_rating, one_estimate, each, usable)


def _trial_values(arm: Arm, confidence: "pd.Series[float]") -> pd.DataFrame:
    """What each trial adds to its block. An estimate is of the whole block, so a timeout lowers its accuracy."""
    trials = arm.trials
    told, answered = trials["feedback"].notna().to_numpy(), np.isfinite(arm.outcomes())
    edit = pd.Series(np.nan, trials.index)
    for _, own in trials.groupby("task") if "confidence_edit_unit" in trials else ():
        slope = slope_along(floats(own["confidence_unit"]), floats(confidence[own.index]))
        edit.loc[own.index] = floats(own["confidence_edit_unit"]) * slope
    right, wrong = (equals(trials["feedback"], word) for word in ("correct", "incorrect"))
    numbers = trials.assign(feedback=right * 1.0 - wrong)
    return trials[KEYS].assign(
        **{term_column(name): floats(numbers[name]) for name in arm.plan.global_terms if name in trials},
        accuracy=arm.outcomes(timeouts_fail=True),
        confidence=confidence,
        token_confidence=trials["token_top_confidence"],
        level=trials["level"],
        rt=trials["rt_ms"].where(answered) if arm.human else np.nan,
        edit=edit,
        feedback=np.where(answered, told, np.nan),
        felt=confidence.where(~told),
        told_confidence=confidence.where(told),
        told_correct=right,
        told_incorrect=wrong,
    )


def _summary(each: pd.DataFrame) -> pd.DataFrame:
    each = each.dropna(subset=_ROW)
    groups = each.groupby(_ROW, sort=False)
    row = groups.ngroup().to_numpy()
    values = {name: floats(each[name]) for name in each.columns.difference([*KEYS, "row"])}
    from_middle = groups.cumcount().to_numpy() - (np.bincount(row)[row] - 1) / 2
    values["early"] = np.where(from_middle < 0, values["confidence"], np.nan)
    values["late"] = np.where(from_middle > 0, values["confidence"], np.nan)
    sums = {name: np.bincount(row, np.nan_to_num(own)).astype(float) for name, own in values.items()}
    counts = {name: np.bincount(row, np.isfinite(own)).astype(float) for name, own in values.items()}
    means = ["accuracy", "confidence", "token_confidence", "level", "rt", "edit", "feedback", "early", "late"]
    means += (name for name in values if name.startswith(term_column("")))
    summary = sums | {name: ratio(sums[name], counts[name]) for name in means}
    summary["rated"], ratings = counts["confidence"], values["confidence"]
    for half_life in HALF_LIVES:
        weights = 0.5 ** (groups.cumcount(ascending=False).to_numpy() / half_life) * np.isfinite(ratings)
        totals = np.bincount(row, weights * np.nan_to_num(ratings)), np.bincount(row, weights)
        summary[f"recent_{half_life}"] = ratio(*(total.astype(float) for total in totals))
    summary["doubt"] = counts["felt"] - sums["felt"]
    summary["told_doubt"] = counts["told_confidence"] - sums["told_confidence"]
    keys = each[_ROW].take(np.unique(row, return_index=True)[1]).reset_index(drop=True)
    return pd.concat([keys, pd.DataFrame(summary)], axis=1)
