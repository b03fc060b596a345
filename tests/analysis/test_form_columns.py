"""What participants said in forms, as columns of the analysis and of exports."""

import pandas as pd
import pytest

import yoked
from support import CHOICE, document
from yoked.adapters.simulated.forms import Respondent
from yoked.analysis.data.dataset import read_dataset

pytestmark = pytest.mark.slow

ITEMS = [
    {"name": "agrees", "type": "consent", "question": "Go on?", "options": ["yes", "no"]},
    {"name": "age", "type": "number", "question": "Age?", "min": 18, "max": 90},
    {"name": "hand", "question": "Which hand?", "options": ["left", "right"]},
    {"name": "note", "type": "text", "question": "Anything else?"},
    *({"name": f"check{number}", "question": f"Pick often ({number}).", "expect": "often"} for number in (1, 2)),
    *({"name": f"q{number}", "question": f"Item {number}", "scale": "worry"} for number in (1, 2, 3)),
]
ADDED = ["age", "hand", "note", "worry", "failed_checks"]


def study(items=ITEMS, **top):
    plain = document(4, [CHOICE], 9, **top)
    form = {"form": {"options": ["never", "sometimes", "often"], "items": items}}
    return yoked.Protocol.model_validate({**plain, "timeline": [form, *plain["timeline"]]})


@pytest.fixture
def sessions(tmp_path):
    """Two who pass both checks, and one who fails them."""
    runs = [{"seed": 1}, {"seed": 2}, {"seed": 3, "options": {"inattention": 1}}]
    return [yoked.run(study(), "sim/sdt", out=tmp_path / "data", progress=False, **run) for run in runs]


def participants(path, **plan):
    return yoked.analyze(path, set={"pool": "options", **plan}).tables["participants"].set_index("session")


def test_totals_answers_and_failed_checks_are_columns_of_each_session(sessions, tmp_path):
    table = participants(tmp_path / "data")
    assert list(table.columns[-5:]) == ["age", "hand", "field_note", "worry", "failed_checks"]
    for session, failed in zip(sessions, (0, 0, 2), strict=True):
        row, forms = table.loc[session.path.name], session.forms.set_index("item")
        assert row["worry"] == forms.loc[["q1", "q2", "q3"], "score"].sum()
        assert (row["age"], row["hand"]) == (float(forms.loc["age", "response"]), forms.loc["hand", "response"])
        assert row["failed_checks"] == failed
    assert participants(tmp_path / "data", split="failed_checks")["arm"].nunique() == 2
    found = yoked.analyze(tmp_path / "data", set={"learning.covariate": "worry"})
    assert found.tables["quality"]["found"].tolist() == ["2 attention checks failed"]

    (sessions[2].path / "journal.jsonl").unlink()
    assert participants(tmp_path / "data")[ADDED[:2] + ADDED[3:]].equals(table[ADDED[:2] + ADDED[3:]])


def test_a_plan_excludes_on_failed_checks_if_there_are_any(sessions, tmp_path):
    rule = "exclude.sessions.failed_checks_above"
    assert len(participants(tmp_path / "data", **{rule: 2})) == 3
    assert participants(tmp_path / "data", **{rule: 1})["failed_checks"].tolist() == [0, 0]
    unchecked = yoked.run(study(ITEMS[:2]), "sim/sdt", progress=False)
    with pytest.raises(yoked.InputError, match="no attention check"):
        participants(unchecked.path, **{rule: 0})


def test_an_item_named_failed_checks_is_refused_beside_attention_checks():
    own = {"name": "failed_checks", "type": "number", "question": "Bounced?", "min": 5, "max": 9}
    with pytest.raises(ValueError, match='counted in the column "failed_checks"'):
        study([own, *ITEMS[4:6]])


@pytest.mark.parametrize("format", ["parquet", "bids"])
def test_exports_carry_them_and_anonymising_strips_them(format, sessions, tmp_path):
    def exported(name, **more):
        yoked.export_data(format, tmp_path / "data", tmp_path / name, **more)
        return read_dataset(tmp_path / name).trials

    pd.testing.assert_frame_equal(exported("whole")[ADDED], read_dataset(tmp_path / "data").trials[ADDED])
    assert len(participants(tmp_path / "whole", **{"exclude.sessions.failed_checks_above": 0})) == 2
    assert set(ADDED) & set(exported("anonymous", anonymise=True, keep=["worry"])) == {"worry"}
    assert "worry" in participants(tmp_path / "anonymous")
    yoked.export_data(format, tmp_path / "whole", tmp_path / "again", anonymise=True)
    assert not set(ADDED) & set(read_dataset(tmp_path / "again").trials)


def test_a_session_that_declined_counts_nowhere(sessions, tmp_path, monkeypatch):
    monkeypatch.setattr(Respondent, "answer", lambda *given: "no")
    declined = yoked.run(study(), "sim/sdt", out=tmp_path / "data", progress=False)
    found = yoked.analyze(tmp_path / "data", out=tmp_path / "report")
    page = found.report.read_text(encoding="utf-8")
    assert "Consent was declined 1 time." in page
    assert "no finished trial" not in page
    assert declined.path.name not in page + (tmp_path / "report/analysis.json").read_text(encoding="utf-8")
    assert yoked.export_data("parquet", tmp_path / "data", tmp_path / "shared").sessions == 3
    with pytest.raises(yoked.InputError, match="Consent was declined in each"):
        yoked.analyze(declined.path)
