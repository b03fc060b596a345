"""The stimuli on which a yoked participant and its source differ most."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import PAIRING, beside_sources, floats, sureness, texts
from yoked.analysis.data.paradigms import Answer
from yoked.analysis.data.shown import shown_in
from yoked.analysis.inference.results import Results
from yoked.analysis.report.parts import Example, Examples, Place, Section
from yoked.analysis.sections.participants import whose
from yoked.core.columns import number_text

_SHOWN = 4
_CAPTION = (
    "These are the trials on which the two answers, weighed by any confidence, lay furthest apart. They were picked "
    "as extremes, so they are examples and no evidence."
)


def section(results: Results) -> Section:
    out, data = Section("Where they differ most", place=Place.OPEN), results.data
    if not data.dataset.sources:
        return out
    arms = {id: arm for arm in data.arms for id in arm.unit}
    examples = []
    for _, both in _furthest(results).head(_SHOWN).iterrows():
        session, trial = both["session_source"], both["trial"]
        if shown := shown_in(data.dataset, session, both["trial_source"]) or shown_in(
            data.dataset, both["session"], trial
        ):
            lines, transcripts = [f"Trial {trial}." + _right_answer(both)], {}
            for side in ("_source", ""):
                id = both["session" + side]
                who = whose(data, arms[id], id)
                lines.append(_answer(who, both, side))
                if arms[id].traits["kind"] == "model":
                    transcripts[who] = id, int(both["trial" + side])
            examples.append(Example(shown, lines, transcripts))
    if examples:
        out.parts.append(Examples(_CAPTION, examples))
    return out


def _furthest(results: Results) -> pd.DataFrame:
    """Pairs of trials, one for each stimulus. Where people were a source, only their pairs count."""
    dataset = results.data.dataset
    trials = pd.concat(table for arm in results.data.arms for table in _answers(results, arm))
    both = beside_sources(trials, trials, dataset.sources)
    both = both[both["human_source"]] if both["human_source"].any() else both
    both = both.assign(gap=(both["lean"] - both["lean_source"]).abs())
    order = {"by": ["gap", "stimulus_sha256", "arm"], "ascending": [False, True, True]}
    return both[both["gap"] > 0].sort_values(**order).drop_duplicates("stimulus_sha256")  # type: ignore[call-overload,no-any-return]


def _answers(results: Results, arm: Arm) -> Iterator[pd.DataFrame]:
    """`lean` runs from −1 for a sure error to 1 for a sure right answer. A number or an angle has its error."""
    for task, trials in arm.tasks.items():
        paradigm, sure = results.observed.cells[arm, task][0].design.paradigm, sureness(trials)
        if trials["confidence_unit"].isna().all() or arm.rated_choice(trials["task"].iloc[0]):
            sure = np.ones(len(trials))
        lean = (2 * floats(trials["correct"]) - 1) * (0.5 + 0.5 * np.nan_to_num(sure))
        if paradigm.answer in (Answer.NUMBER, Answer.ANGLE):
            lean = paradigm.errors(trials)
        elif not paradigm.scored and len(paradigm.options) == 2:
            lean = (2 * paradigm.said_second(trials) - 1) * (0.5 + 0.5 * np.nan_to_num(sure))
        rating = (
            np.full(len(trials), np.nan) if arm.rated_choice(trials["task"].iloc[0]) else floats(trials["confidence"])
        )
        words = {name: texts(trials[name]) for name in ("response", "correct_response")}
        yield trials[PAIRING].assign(lean=lean, rating=rating, human=arm.human, arm=arm.number, **words)


def _right_answer(both: "pd.Series[Any]") -> str:
    return f" Right answer: {both['correct_response']}." if pd.notna(both["correct_response"]) else ""


def _answer(who: str, both: "pd.Series[Any]", side: str) -> str:
    rating = f", confidence {number_text(both['rating' + side])}" if pd.notna(both["rating" + side]) else ""
    return f"{who}: {both['response' + side]}{rating}."
