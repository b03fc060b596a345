"""Forms: consent, questionnaires and their scores."""

import pytest

import yoked
from support import CHOICE, document, saved, table
from support.manual import Person
from support.playing import play
from yoked.engine.replies import Reply

CONSENT = {"type": "consent", "name": "agreed", "question": "Do you agree?", "options": ["I agree", "I do not"]}
WORRY = {
    "name": "worry",
    "options": ["never", "sometimes", "often"],
    "scores": [0, 1, 2],
    "items": [
        {"name": "tense", "question": "I am tense.", "scale": "anxiety"},
        {"name": "calm", "question": "I am calm.", "scale": "anxiety", "reverse": True},
        {"name": "check", "question": "Pick often.", "expect": "often"},
        {
            "name": "sleep",
            "question": "Sleep?",
            "type": "rating",
            "min": 1,
            "max": 7,
            "reverse": True,
            "scale": "tired",
        },
        {"name": "age", "question": "Age?", "type": "number", "min": 18, "max": 99},
        {"name": "remark", "question": "Anything else?", "type": "text"},
        {"question": "Thank you.", "type": "info"},
    ],
}
TABLE = """Worry, version 2

Name;Question;Type;Scale;Reverse;Expect;Min;Max
tense;I am tense.;;anxiety;;;;
calm;I am calm.;;anxiety;TRUE;;;
check;Pick often.;;;;often;;
sleep;Sleep?;Rating;tired;1;;1,0;7
age;Age?;number;;;;18;99
remark;Anything else?;text;;;;;
;Thank you.;info;;;;;
"""


def with_forms(first=None, last=None, **keys):
    data = document(2, [CHOICE], **keys)
    data["timeline"] = [*([{"form": first}] if first else []), *data["timeline"], *([{"form": last}] if last else [])]
    return data


def filled(form, answers):
    given = iter(answers)
    rows, _ = play(
        yoked.load(with_forms(last=form)), lambda question, truth: next(given) if truth.role == "form" else "left"
    )
    return {row["item"]: row for row in rows["forms"]}


@pytest.mark.parametrize("source", ["yaml", "table"])
def test_items_are_scored_reversed_and_added_up(tmp_path, source):
    form = WORRY
    if source == "table":
        form = {key: WORRY[key] for key in ("name", "options", "scores")} | {
            "file": saved(tmp_path, TABLE, "w.csv").name
        }
    rows = filled(form, ["often", "never", "never", 2.0, 31.0, "None."])
    assert {name: row.get("score") for name, row in rows.items()} == {
        "tense": 2, "calm": 2, "check": 0, "sleep": 6, "age": 31, "remark": None, "anxiety": 4, "tired": 6,
    }  # fmt: skip
    assert (rows["check"]["passed"], rows["remark"]["response"]) == (False, "None.")


def test_a_total_is_empty_when_an_item_has_no_answer():
    rows = filled({**WORRY, "total": "mean"}, ["often", Reply(status="invalid"), "often", 7.0, 31.0, "No."])
    assert (rows["anxiety"].get("score"), rows["anxiety"]["status"], rows["tired"]["score"]) == (None, "invalid", 1)
    assert rows["check"]["passed"] is True


def test_a_session_with_forms_verifies_and_writes_its_table_again(tmp_path):
    session = yoked.run(with_forms({"items": [CONSENT]}, WORRY), "sim/sdt", seed=1)
    before = table(session, "forms")
    assert session.forms["item"].tolist() == [row["item"] for row in before]
    assert [row["item"] for row in before][:3] == ["agreed", "tense", "calm"]
    (session.path / "forms.csv").unlink()
    assert not yoked.verify(session)
    yoked.resume(session)
    assert (table(session, "forms"), bool(yoked.verify(session))) == (before, True)
    assert yoked.verify(session, yoked.run(with_forms(), "sim/sdt", yoke=session))


def test_declining_ends_the_session_and_keeps_nothing_personal(monkeypatch, tmp_path):
    class Declining(Person):
        def respond(self, turn, truth):
            return Reply(value=turn.question and turn.question.options[1])

    monkeypatch.setattr("yoked.adapters.window.adapter.Window", Declining)
    study = with_forms({"items": [CONSENT]}, fields={"town": {}})
    session = yoked.run(study, "psychopy", id="Zelda", fields={"town": "Hyrule"})
    assert (session.state, len(session.trials), "consent was declined" in session.summary()) == ("complete", 0, True)
    kept = [str(path) + path.read_text("utf-8") for path in (tmp_path / "sessions").rglob("*") if path.is_file()]
    assert len(kept) >= 4
    assert [text for text in kept if "Zelda" in text or "Hyrule" in text] == []
    assert yoked.verify(session)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (with_forms(last={"items": [CONSENT]}), "consent must come before any block"),
        (with_forms({"items": [WORRY["items"][4], CONSENT]}), "before the form's other questions"),
        (with_forms(WORRY, WORRY), '"tense" is already used'),
        (with_forms({"items": [{"name": "level", "question": "?", "type": "text"}]}), '"level" is already used'),
        (with_forms({"items": [{"name": "a", "question": "?"}]}), "found 0 option(s)"),
        (with_forms({**WORRY, "scores": [1]}), "found 1 scores for 3 options"),
        (with_forms({**WORRY, "items": [{"name": "a", "question": "?", "expect": "oftn"}]}), 'Did you mean "often"?'),
        (with_forms(block={"after": [{"form": WORRY}]}), "put it in the timeline itself"),
    ],
)
def test_a_fault_of_a_form_is_named(data, message):
    with pytest.raises(yoked.InputError) as raised:
        yoked.load(data)
    assert message in str(raised.value)
