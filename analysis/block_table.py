"""An arm's blocks, each with what was asked about it and a summary of its analysed trials."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from yoked.analysis import checks
from yoked.analysis.arms import Arm
from yoked.analysis.frames import equals, floats, has, rows

KEYS = ["session", "block", "task"]
_ONE_VALUE = 0.9


@dataclass(frozen=True)
class Blocks:
    table: pd.DataFrame
    """A row for each block and task, in order. Tasks that were estimated together share a row."""
    rated_as_probability: bool
    estimated_as_share: bool
    at_chance: dict[str, str]
    """Why, by task."""
    one_rating: bool
    one_estimate: bool

    @property
    def usable(self) -> pd.DataFrame:
        """A regression on the confidence or accuracy of guesses would mean nothing."""
        return self.table[~self.table["task"].isin(self.at_chance)]

    @property
    def fault(self) -> str:
        """Why no regression of the estimates can mean anything, if none can."""
        if not has(self.usable, "estimate") and self.at_chance:
            return "; ".join(f"in {task}, {why}" for task, why in self.at_chance.items())
        return "one estimate on nearly every block" * self.one_estimate


def _on_its_scale(frame: pd.DataFrame, name: str) -> tuple["pd.Series[float]", bool]:
    """A rating as a probability if every one is, and otherwise from 0 to 1."""
    if f"{name}_unit" not in frame:
        return pd.Series(np.nan, frame.index), False
    stated = bool(frame[f"{name}_p"].count() >= max(frame[f"{name}_unit"].count(), 1))
    return frame[f"{name}_p" if stated else f"{name}_unit"], stated


def _one_value(values: "pd.Series[float]") -> bool:
    return bool(values.count() >= 5 and values.value_counts(normalize=True).max() >= _ONE_VALUE)


@lru_cache(32)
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
    told, correct = trials["feedback"].notna().to_numpy(), arm.outcomes()
    unit = np.ptp(confidence.dropna()) / (np.ptp(trials["confidence_unit"].dropna()) or 1) if confidence.count() else 1
    each = trials[KEYS].assign(
        accuracy=correct,
        confidence=confidence,
        token_confidence=trials["token_top_confidence"],
        level=trials["level"],
        rt=trials["rt_ms"].where(np.isfinite(correct)) if arm.human else np.nan,
        edit=trials["confidence_edit_unit"] * unit if "confidence_edit_unit" in trials else np.nan,
        feedback=np.where(np.isfinite(correct), told, np.nan),
        felt=confidence.where(~told),
        told_right=equals(trials["feedback"], "correct"),
        told_wrong=equals(trials["feedback"], "incorrect"),
    )
    each = each.merge(asked[[*KEYS, "row"]].drop_duplicates(KEYS), on=KEYS)
    keys = ["session", "block", "row"]
    place = each.groupby(keys).cumcount() - (each.groupby(keys)["task"].transform("size") - 1) / 2
    groups = each.assign(early=each["confidence"].where(place < 0), late=each["confidence"].where(place > 0)).groupby(
        keys
    )
    means = ["accuracy", "confidence", "token_confidence", "level", "rt", "edit", "feedback", "early", "late"]
    summary = groups[means].mean().join(groups[["felt", "told_right", "told_wrong"]].sum())
    summary["doubt"] = groups["felt"].count() - summary["felt"]
    kept = [*keys, "block_name", "estimate", "prediction", "predicted_share", "chosen"]
    table = asked[kept].drop_duplicates(keys).merge(summary.reset_index(), on=keys).rename(columns={"row": "task"})
    table = table.sort_values(["session", "block"], kind="stable", ignore_index=True)
    table["person"] = arm.units(table)

    names = ["correct", "response", "correct_response", "n_options"]
    scored = trials[trials["correct"].notna()].groupby("task")
    at_chance = {str(task): why for task, own in scored if (why := checks.at_chance(rows(own, names)))}
    one = (_one_value(values) for values in (confidence, table["estimate"]))
    return Blocks(table, rated_as_probability, estimated_as_share, at_chance, *one)
