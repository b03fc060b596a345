"""Each session and task: on the page, and as participants.csv."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.tables import cell
from yoked.analysis.inference.topic import is_own
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, as_columns, notes_of
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.topics.confidence.signals import VERBAL
from yoked.analysis.topics.performance import ACCURACY, CRITERION, D_PRIME
from yoked.analysis.wording import qualified
from yoked.engine.protocol.log_columns import IDENTITY
from yoked.engine.steps.base import Row

_FIRST_COLUMNS = (ACCURACY, D_PRIME, CRITERION, VERBAL.mean, VERBAL.auroc2, VERBAL.meta_d, VERBAL.m_ratio)
_IDENTITY = {column.name for column in IDENTITY}
_SHOWN = (ACCURACY, D_PRIME, VERBAL.mean, VERBAL.auroc2, VERBAL.m_ratio)


def section(results: Results) -> Section:
    out, observed = Section("Participants"), results.observed
    present = {entry.measure for entry in results.entries if not entry.is_pooled}
    measures = [measure for topic in observed.topics for measure in topic.measures if measure in present]
    users = [measure for topic in filter(is_own, observed.topics) for measure in topic.measures]
    shown = [one for one in dict.fromkeys([*results.asked(*observed.cells), *_SHOWN, *users]) if one in present]
    rows = []
    for (arm, task), sessions in observed.cells.items():
        for scored in sorted(sessions, key=lambda scored: results.data.listed_as(scored.session)):
            who = results.data.identity[scored.session]
            name = str(who["participant"] or scored.session)
            if who["visit"] not in (1, None):
                name += f", visit {who['visit']}"
            under = arm.name
            if who["participant"] == who["adapter"]:
                name, under = arm.name, scored.session
            values = (cell(scored.estimate(measure), measure.spec, measure.reference) for measure in shown)
            rows.append([f"{name}\n{under}", task, scored.facts["trials"], *values])
    out.show("Each session and task", ["participant", "task", "trials", *(m.label for m in shown)], rows, fold_over=6)
    out.tables.update(participants=_table(results, measures), arms=results.means.frame())
    return out


def whose(data: Data, arm: Arm, session: str) -> str:
    """Names one session in a few words, by which the table of participants has it."""
    who = data.identity[session]
    if arm.human and who["participant"]:
        visit = f"visit {who['visit']}" if who["visit"] not in (1, None) else ""
        return qualified(str(who["participant"]), [arm.name * (sum(one.human for one in data.arms) > 1), visit])
    if len(arm.unit) == 1:
        return arm.name
    ending = session[-6:] if session in data.dataset.sessions else session
    return f"{arm.name}, session {ending}"


def in_order(data: Data, table: pd.DataFrame) -> pd.DataFrame:
    """With the rows of each arm and task as a reader looks them up. The analysis has them in the order of a hash."""
    if "session" not in table:
        return table
    cells = [name for name in ("arm", "adapter", "condition", "task") if name in table]
    keys = table["session"].map(data.listed_as).tolist()
    order = np.arange(len(table))
    for rows in table.groupby(cells, dropna=False).indices.values() if cells else ():
        order[rows] = sorted(rows, key=keys.__getitem__)
    return table.take(order).reset_index(drop=True)


def _table(results: Results, measures: Sequence[Measure]) -> pd.DataFrame:
    data, rows = results.data, []
    for (arm, task), sessions in results.observed.cells.items():
        for scored in sessions:
            own = {measure: estimate for measure in measures if (estimate := scored.estimate(measure)) is not None}
            row: Row = {**data.identity[scored.session], "task": task, "trials": scored.facts["trials"]}
            row |= {measure.name: own.get(measure, Estimate()).value for measure in _FIRST_COLUMNS}
            row["note"] = _note(own) or None
            for measure in dict.fromkeys([*_FIRST_COLUMNS, *measures]):
                estimate = own.get(measure, Estimate())
                row |= {measure.name: estimate.value} if measure.exact else as_columns(measure.name, estimate)
            for (case, measure), each in results.observed.of_pooled(arm).items():
                row |= as_columns(measure.name, each.get(scored.session, Estimate())) if case == task else {}
            rows.append({**row, **scored.facts, "arm": arm.name})
    table = pd.DataFrame(rows)
    first = data.dataset.trials.drop_duplicates("session").set_index("session").loc[table["session"]]
    for name in dict.fromkeys([*data.personal, *data.plan.covariates, *data.plan.controls]):
        if name in _IDENTITY:
            continue
        table[f"field_{name}" if name in table else name] = first[name].array
    return table


def _note(estimates: Mapping[Measure, Estimate]) -> str:
    reasons: dict[Note, list[str]] = defaultdict(list)
    if ACCURACY not in estimates:
        reasons[Reason.NO_RIGHT_ANSWER()] = [measure.name for measure in (ACCURACY, D_PRIME, VERBAL.auroc2)]
    elif VERBAL.auroc2 not in estimates:
        reasons[Reason.UNRATED()] = [measure.name for measure in (VERBAL.auroc2, VERBAL.meta_d, VERBAL.m_ratio)]
    for measure, estimate in estimates.items():
        for reason in notes_of(estimate):
            reasons[reason].append(measure.name)
    notes = [f"{', '.join(names)}: {reason}" for reason, names in reasons.items() if reason != Reason.ROUGH()]
    return "; ".join([*notes, str(Reason.ROUGH())] if Reason.ROUGH() in reasons else notes)
