"""What a plan's exclusions take, and what is said when they take nothing."""

from pathlib import Path

import pandas as pd
import pytest

from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.analysis.data.pseudonyms import pseudonymous
from yoked.analysis.data.reading import read_planned


def planned_table(exclude, **columns):
    pd.DataFrame({"task": "dots", "correct": 1, "participant_kind": "human", **columns}).to_csv(
        "trials.csv", index=False
    )
    return read_planned([Path()], load_plan({"exclude": exclude}))


def test_a_withdrawal_takes_what_was_yoked_to_a_person_who_was_yoked_too():
    sessions = {"session": ["first", "second", "third"], "yoked_to": [None, "first", "second"]}
    dataset, _ = planned_table({"sessions": {"withdrew": "second"}}, **sessions)
    assert dataset.trials["session"].tolist() == ["first"]


@pytest.mark.parametrize(
    ("where", "unmet"),
    [
        ({"task": "dost"}, 'task is "dost"'),
        ({"status": ["timeout", "invlaid"]}, 'status is "invlaid"'),
        ({"level": [1, 7, 8]}, 'level is "7" or "8"'),
        ({"response": ["I live in Ely", "I live in Ulm"]}, 'response is "(withheld, and in no trial)"'),
        ({"response": "I live in Ely", "status": "timeout"}, None),
        ({"response": "f"}, None),
    ],
)
def test_a_value_to_exclude_that_no_trial_holds_is_warned_of(where, unmet):
    columns = {"status": ["timeout", "ok", "ok"], "level": [1, 2, 3], "response": ["f", "I live in Ely", "j"]}
    dataset, planned = planned_table({"trials": {"where": where}}, session=["one"] * 3, **columns)
    faults = organise(*pseudonymous(dataset, planned)).dataset.faults
    assert [f"whose {unmet}, but" in fault for fault in faults] == ([True] if unmet else [])
