"""Forms: consent, questionnaires and their scores."""

import pytest

import yoked
from support import CHOICE, document, saved, shared, table
from support.forms import CONSENT, EVERY_ITEM, sixty_items
from support.manual import Person
from support.playing import play
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Finished, Timeline
from yoked.engine.replies import ItemReply, Reply
from yoked.engine.rules import Rules
from yoked.engine.turn import RejectedReply
from yoked.storage.replay import Player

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
            return Reply(answers={"agreed": ItemReply(value="I do not")})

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
        (with_forms({"items": EVERY_ITEM[5:]}), 'no earlier item in this form "smokes"'),
        (with_forms({"items": [{**EVERY_ITEM[2], "eligible": "noo"}]}), 'Did you mean "no"?'),
        (with_forms({"items": [{**CONSENT, "optional": True}]}), "cannot have `optional`"),
        (with_forms({**WORRY, "items": [{**EVERY_ITEM[2], "scale": "s"}]}), "Give this item `scores` of its own"),
    ],
)
def test_a_fault_of_a_form_is_named(data, message):
    with pytest.raises(yoked.InputError) as raised:
        yoked.load(data)
    assert message in str(raised.value)


def scores(options, answer, **keys):
    """Of an item, and of the same item reversed."""
    items = [{"name": name, "question": name, "scale": "s", "reverse": name == "b"} for name in "ab"]
    rows = filled({"options": options, "items": items, **keys}, [answer] * 2)
    return rows["a"]["score"], rows["b"]["score"]


@pytest.mark.parametrize(
    ("options", "answer", "keys", "expected"),
    [
        ([0, 1, 2, 3], "0", {}, (0, 3)),
        (["0 = never", "1 = rarely", "2 = often"], "2 = often", {}, (2, 0)),
        (["-2", "0", "2", "N/A"], "-2", {}, (-2, 2)),
        (["0 = never", "1 = often", "9 = prefer not to say"], "9 = prefer not to say", {}, (None, None)),
        (["1 = no", "2 = yes", "8 = don't know", "0 = N/A"], "1 = no", {}, (1, 2)),
        (["0: never", "1: rarely", "4: always"], "1: rarely", {}, (1, 3)),
        (["(0) never", "(1) often"], "(0) never", {}, (0, 1)),
        (["Not at all (0)", "Often (1)"], "Often (1)", {}, (1, 0)),
        (["0 times", "1 time", "2 or more"], "0 times", {}, (0, 2)),
        (["Not applicable", "Somewhat applicable", "Very applicable"], "Not applicable", {}, (1, 3)),
        (["1 - 2 days", "3 - 4 days", "5 - 6 days"], "3 - 4 days", {}, (2, 2)),
        (["18-24", "25-34", "35-44"], "25-34", {}, (2, 2)),
        (["never", "sometimes", "often", "Prefer not to say"], "never", {}, (1, 3)),
        (["never", "sometimes", "often", "Prefer not to say"], "Prefer not to say", {}, (None, None)),
        (["I'd rather not say", "no", "yes"], "yes", {"scores": [0, 1]}, (1, 0)),
        (["no", "don't know", "yes"], "don't know", {}, (2, 2)),
        (["nie", "oft", "keine Angabe"], "nie", {"scores": [0, 4, None]}, (0, 4)),
    ],
)
def test_options_score_as_they_read(options, answer, keys, expected):
    assert scores(options, answer, **keys) == expected


@pytest.mark.parametrize(
    ("case", "answers", "expected"),
    [
        ("numbered-options", ["0", "3"], {"fret": 0, "rest": 0, "worry": 0}),
        ("opt-out", ["prefer not to say", "never"], {"fret": None, "rest": 3, "worry": None}),
        ("scores-inherited", ["never", "well"], {"fret": 0, "sleep": 0, "low": 0}),
        ("scale-letter-case", ["often"] * 3, {"a": 3, "b": 3, "c": 3, "worry": 9}),
    ],
)
def test_the_reference_forms(case, answers, expected):
    (path,) = shared(f"data/files/cases/form-{case}").glob("*.yaml")
    given = iter(answers)
    rows, _ = play(yoked.load(path), lambda question, truth: next(given) if truth.role == "form" else None)
    assert {row["item"]: row.get("score") for row in rows["forms"]} == expected


@pytest.mark.parametrize(("total", "expected"), [("sum", None), ("mean", 1.5), ("prorated", 4.5)])
def test_an_answer_with_no_score_never_lowers_a_total(total, expected):
    items = [{"name": name, "question": name, "scale": "s"} for name in "abc"]
    form = {"options": ["no", "yes", "not applicable"], "items": items, "total": total}
    assert filled(form, ["no", "yes", "not applicable"])["s"].get("score") == expected
    assert filled(form, ["no", "not applicable", "not applicable"])["s"].get("score") is None


def by_pages(items, replies):
    """The pages that a person sees, and the rows. A reply is some answers, with "back" among them to go back."""
    player = Player(
        Timeline(yoked.load(with_forms({"items": items})), Design(seed=1), rules=Rules(participant="human"))
    )
    pages, rows = [], {}
    for given in replies:
        pages.append(player.event.turn.form_page)
        answers = {name: ItemReply(value=value) for name, value in given.items() if name != "back"}
        player.advance(Reply(answers=answers, back="back" in given))
        while isinstance(player.event, Finished):
            rows |= {row["item"]: row.get("response") or row["status"] for row in player.event.rows}
            player.advance()
    return pages, rows


def test_going_back_corrects_an_answer_and_drops_what_depended_on_it():
    pages, rows = by_pages(
        [CONSENT, *EVERY_ITEM],
        [
            {"agreed": "I agree"},
            {"age": 30.0, "smokes": "yes", "pets": ("cat",)},
            {"packs": 3.0, "back": True},
            {"age": 31.0, "smokes": "no"},
            {"tired": 5.0},
        ],
    )
    assert [(page.page, page.has_back) for page in pages] == [(1, False), (2, False), (3, True), (2, False), (3, True)]
    assert [item.answer for item in pages[3].items] == [30, "yes", ("cat",), None]
    assert rows == {
        "agreed": "I agree", "age": "31", "smokes": "no", "pets": "ok", "hand": "blank", "packs": "skipped",
        "tired": "5", "remarks": "blank",
    }  # fmt: skip


@pytest.mark.parametrize("given", [{}, {"agreed": "maybe"}, {"agreed": "I agree", "age": 3.0}, {"back": True}])
def test_a_page_takes_only_its_own_answers(given):
    with pytest.raises(RejectedReply):
        by_pages([CONSENT], [given])


def test_an_unfinished_form_has_its_rows_but_none_is_written_until_all_consent_is_given():
    second = [{"type": "info", "question": "And"}, {**CONSENT, "name": "again"}, *EVERY_ITEM]
    assert by_pages([CONSENT, *second], [{"agreed": "I agree"}, {"again": "I do not"}])[1] == {}
    assert list(by_pages([CONSENT, *second], [{"agreed": "I agree"}, {"again": "I agree"}])[1]) == ["agreed", "again"]


@pytest.mark.parametrize("sizes", [(20, 20, 20), (16, 16, 28), (31, 16, 13), (1, 1, 58)])
def test_sixty_items_in_three_scales_take_at_most_six_pages(sizes):
    rehearsal = Rehearsal(
        yoked.load(with_forms({"items": sixty_items(sizes)})), Design(seed=1), rules=Rules(participant="human")
    )
    pages = [turn.form_page for turn in rehearsal.whole() if turn.form_page]
    assert (len(pages) <= 6, sum(len(page.items) for page in pages)) == (True, 60)


def test_a_model_gets_one_item_at_a_time_and_is_spared_those_for_people():
    options = ["left", "right"]  # as the trials have, so that no choice can be taken for a refusal
    about = {"name": "about", "ask": "people", "items": [{**CONSENT, "options": options}, EVERY_ITEM[1]]}
    asked = []

    def model(messages):
        asked.append(str(messages[-1]))
        answers = {"smoke": "no", "apply? dog": "no", "apply?": "yes", "tired": "7", "remarks": "None.", "": "right"}
        return next(answer for words, answer in answers.items() if words in asked[-1])

    session = yoked.run(with_forms(about, {"items": EVERY_ITEM[2:]}, history="trial"), model)
    assert {row["item"]: row["response"] or row["status"] for row in table(session, "forms")} == {
        "agreed": "skipped", "age": "skipped", "smokes": "no", "pets": "cat | fish", "hand": "right",
        "packs": "skipped", "tired": "7", "remarks": "None.",
    }  # fmt: skip
    assert (len(asked), yoked.status(session).table["state"].item(), bool(yoked.verify(session))) == (9, "done", True)


def test_a_table_holds_conditions_and_eligibility(tmp_path):
    rows = "name,question,type,options,scores,max,when,eligible\nyears,Age?,number,,,120,,18..\n"
    rows += "smokes,Smoke?,,no|yes|skip,0|1|NA,,,No | yes\npacks,Packs?,number,,,9,smokes: yes,\n"
    (form,) = yoked.load(with_forms({"file": saved(tmp_path, rows, "f.csv").name})).forms()
    years, smokes, packs = form.items
    assert [years.eligible.include(age) for age in (17, 18)] == [False, True]
    assert (smokes.scores, smokes.eligible.include("no"), packs.when["smokes"].options) == (
        (0, 1, None),
        True,
        ("yes",),
    )


@pytest.mark.parametrize("last", ["sans réponse", "9 = sans réponse"])
def test_an_option_whose_score_is_in_doubt_is_asked_about(last):
    with pytest.raises(yoked.InputError, match=f'not clear what "{last}" scores'):
        scores(["0 = jamais", "1 = parfois", "2 = souvent", last], "0 = jamais")


def test_a_numbered_option_that_is_listed_twice_is_named():
    with pytest.raises(yoked.InputError, match='"0 = never" is listed twice'):
        scores(["0 = never", "0 = never", "1 = often"], "0 = never")


ILLS = {
    "type": "ticks",
    "name": "ills",
    "question": "?",
    "options": ["ache", "fits", "None of these", "prefer not to say"],
}


def test_none_of_these_scores_nothing_and_goes_with_no_other_tick():
    protocol = with_forms({"items": [{**ILLS, "scale": "s"}]})
    assert "scale s, 1 item: ache → 1, fits → 1, None of these → 0, prefer not to say → no score" in str(
        yoked.check(protocol)
    )
    with pytest.raises(RejectedReply):
        by_pages([ILLS], [{"ills": ("fits", "None of these")}])
    assert filled({"items": [ILLS]}, ["yes", "no"])["ills"]["response"] == "ache"


def test_every_tick_must_be_eligible():
    (form,) = yoked.load(with_forms({"items": [{**ILLS, "eligible": ["ache", "none of these"]}]})).forms()
    ticks = [("ache",), ("ache", "fits"), ("None of these",), None]
    assert [form.items[0].eligible.admit(each) for each in ticks] == [True, False, True, False]


def test_a_scale_that_is_finished_has_its_total_though_the_form_is_not():
    _, rows = by_pages(sixty_items((1, 1, 1)), [{"worry1": "not at all"}])
    assert rows == {"worry1": "not at all", "worry": "ok"}
