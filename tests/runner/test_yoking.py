import json
import os
import shutil

import pytest
from PIL import Image

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, cli_here, column, folders, journal, protocol, table
from support.manual import Person

STUDY = protocol(4, [CHOICE, CONFIDENCE, "feedback"], block={"repeats": 3, "after": [ESTIMATE]})


@pytest.fixture
def source():
    return yoked.run(STUDY, "sim/sdt", seed=1, options={"sensitivity": 0.1})


def cut_after(session, trials):
    """Leave a session as a kill would, midway through the trial after so many."""
    lines = (session.path / "journal.jsonl").read_bytes().splitlines(keepends=True)
    last = [index for index, line in enumerate(lines) if line.startswith(b'{"type":"trials"')][trials - 1]
    os.truncate(session.path / "journal.jsonl", len(b"".join(lines[: last + 2])) + 9)


def test_a_yoked_session_gets_the_stimuli_and_its_own_feedback(source):
    other = yoked.run(STUDY, "sim/sdt", yoke=source, seed=9, options={"d_prime": 0})
    for name in ("level", "stimulus_sha256", "stimulus_seed", "correct_response"):
        assert column(other, name) == column(source, name)
    assert column(other, "correct") != column(source, "correct")
    assert [{"1": "correct", "0": "incorrect"}[cell] for cell in column(other, "correct")] == column(other, "feedback")
    assert other.info.thresholds == {}
    shutil.rmtree(source.path)
    assert yoked.verify(other)


@pytest.mark.slow
def test_the_same_seed_alone_matches_order_and_sides_but_not_levels(source):
    other = yoked.run(STUDY, "sim/sdt", seed=1, options={"d_prime": 0})
    assert column(other, "correct_response") == column(source, "correct_response")
    first = next(
        n for n, (a, b) in enumerate(zip(column(source, "level"), column(other, "level"), strict=True), 1) if a != b
    )
    result = cli_here("verify", source.path, other.path)
    assert result.returncode == 1
    assert f"the stimuli first differ at trial {first}: level is" in result.stdout
    assert "Columns are equal" in result.stdout


@pytest.mark.parametrize(("trials", "blocks"), [(1, 0), (4, 0), (6, 1)])
def test_a_partial_source_ends_at_its_last_whole_trial(source, trials, blocks):
    cut_after(source, trials)
    other = yoked.run(STUDY, "sim/pixel", yoke=source)
    assert column(other, "stimulus_sha256") == column(source, "stimulus_sha256")[:trials]
    assert (other.state, len(table(other, "blocks"))) == ("complete", blocks)
    assert yoked.verify(other, yoked.run(STUDY, "sim/sdt", yoke=other))


def test_wording_may_change_under_a_yoke(source):
    changes = {
        "tasks.dots.steps.confidence.question": "Wie sicher?",
        "tasks.dots.steps.confidence.max": 100,
        "timeline.0.say": "Hallo",
        "history": "block",
    }
    result = yoked.verify(source, yoked.run(STUDY, "sim/sdt", yoke=source, set=changes))
    assert result
    assert 'differ in tasks.dots.steps.1.confidence.question: "How sure?" against "Wie sicher?"' in str(result)


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("tasks.dots.stimulus.base", 21, "tasks.dots.stimulus.base is 21 here, but 20 there"),
        ("tasks.dots.level", 5, "tasks.dots.level is 5.0 here"),
        ("staircases.main.start", 10, "staircases.main.start"),
        ("timeline.main.repeats", 2, "blocks.1.repeats is 2 here, but 3 there"),
        ("balance", "block", "balance"),
        ("tasks.dots.steps.choice.parts", [], "tasks.dots.parts shown"),
    ],
)
def test_a_protocol_that_would_change_the_stimuli_is_refused(source, key, value, named):
    with pytest.raises(yoked.InputError, match=f"would change the stimuli: {named}"):
        yoked.run(STUDY, "sim/sdt", yoke=source, set={key: value})
    assert len(folders("sessions")) == 1


def test_a_factor_that_would_change_the_stimuli_is_refused():
    study = protocol(4, task={"factors": {"n": {"set": "stimulus.base", "values": [5, 9]}}})
    with pytest.raises(yoked.InputError, match=r"would change the stimuli: trial \d would show another"):
        yoked.run(study, "sim/sdt", yoke=yoked.run(study, "sim/sdt"), set={"tasks.dots.factors.n.values": [5, 8]})


def test_group_order_and_repeats_are_read_from_the_source():
    until = {"accuracy": 1, "max_repeats": 3, "say": "You need more practice."}
    blocks = [{"block": {"name": name, "tasks": "dots", "trials_per_task": 2}} for name in "abc"]
    timeline = [{"block": {"tasks": "dots", "trials_per_task": 8, "until": until}}, {"counterbalance": blocks}]
    study = protocol(level=9, groups=["x", "y"], timeline=timeline)
    source = yoked.run(study, "sim/sdt", seed=1, number=4, options={"d_prime": 0})
    other = yoked.run(study, "sim/sdt", yoke=source, options={"d_prime": 50})
    assert column(other, "block_name", "blocks") == ["dots", "dots", "dots", "b", "c", "a"]
    assert set(column(other, "group")) == {"y"}
    assert [(row["passed"], row["passed_followed"]) for row in table(other, "blocks")[:3]] == [("1", "0")] * 3
    assert "more practice" in str(journal(source))
    assert "more practice" not in str(journal(other))
    assert yoked.verify(source, other)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("trials.csv", ",dots,0,20,", ",dots,0,21,", 'trials.csv, row 1: level is "21", but the journal gives "20"'),
        ("blocks.csv", ",dots,0,4,4,", ",dots,0,4,3,", "blocks.csv, row 1: trials_ok"),
        ("trials.csv", "confidence_p,", "", "trials.csv:1: the header is not the one"),
        ("journal.jsonl", '"value":"left"', '"value":"right"', "the journal does not fit its protocol"),
        ("journal.jsonl", '"value":"left"', '"value":"up"', "does not fit the question"),
        (
            "session.json",
            '"base": 20',
            '"base": 19',
            "journal.jsonl:2: the journal does not fit its protocol: in trial 1, parts is",
        ),
    ],
)
def test_verify_finds_what_was_changed(source, file, old, new, message):
    assert yoked.verify(source)
    edit(source.path / file, old, new)
    assert message in "\n".join(yoked.verify(source).differences)


def test_verify_finds_one_changed_pixel_and_resume_mends_what_is_derived(source):
    first, second = (source.path / "stimuli" / f"{sha256}.png" for sha256 in column(source, "stimulus_sha256")[:2])
    image = Image.open(first)
    image.putpixel((0, 0), 1)
    image.save(first)
    second.unlink()
    (source.path / "blocks.csv").unlink()
    assert len(yoked.verify(source).differences) == 3
    yoked.resume(source)
    assert yoked.verify(source)


def test_resume_stops_at_a_mismatch_and_loses_nothing(source):
    cut_after(source, 6)
    edit(source.path / "session.json", '"start": 20', '"start": 22')
    with pytest.raises(yoked.YokedError, match="does not fit its protocol"):
        yoked.resume(source)
    assert len(table(source)) == 6


def test_verify_says_where_columns_first_differ(source):
    other = yoked.run(STUDY, "sim/sdt", yoke=source, set={"tasks.dots.steps.confidence.name": "sure"})
    assert yoked.verify(source, other).differences == (
        "the columns of trials.csv first differ at column 36: context_words (int) against sure_confidence (float)",
    )


def test_a_later_visit_carries_the_staircase_and_the_context(server):
    study = protocol(4, [{"choice": {**CHOICE["choice"], "keep": "all"}}, CONFIDENCE], fields={"age": {"type": "int"}})
    visits = [yoked.run(study, "openai/gpt-4o", id="m", base_url=server.url, fields={"age": 3})]
    for _ in range(2):
        visits.append(yoked.run(study, "openai/gpt-4o", continue_from=visits[-1]))
    rows = [row for visit in visits for row in table(visit)]
    assert [(row["participant"], row["visit"], row["age"]) for row in rows[::4]] == [("m", n, "3") for n in "123"]
    level, run = 20, 0
    for row in rows:
        assert row["level"] == str(level)
        run = run + 1 if row["correct"] == "1" else 0
        level, run = level - 2 * (run == 2) + 2 * (run == 0), run % 2
    last, before = server.requests[-1], server.requests[7]
    assert (len(last.images), last.text.count("How sure?")) == (12, 12)
    assert last.body["messages"][:15] == before.body["messages"]
    shutil.rmtree(visits[0].path)
    assert yoked.verify(visits[2])
    with pytest.raises(yoked.InputError, match='the staircase "main" had other parameters'):
        yoked.run(study, "openai/gpt-4o", continue_from=visits[2], set={"staircases.main.down": 3})
    with pytest.raises(yoked.InputError, match='that is "m" on openai/gpt-4o'):
        yoked.run(study, "sim/sdt", continue_from=visits[2])


def as_person(session):
    stored = json.loads((session.path / "session.json").read_text(encoding="utf-8"))
    stored["participant"]["kind"] = "human"
    (session.path / "session.json").write_text(json.dumps(stored), encoding="utf-8")
    return session.id


def test_a_folder_gives_one_session_for_each_person_and_leaves_pilots_out():
    people = [as_person(yoked.run(STUDY, "sim/sdt", id=name, out="lab")) for name in ("ann", "bo")]
    pilot = yoked.run(STUDY, "sim/sdt", pilot=True, out="lab")
    as_person(pilot)
    yoked.run(STUDY, "sim/pixel", out="lab")
    assert column(pilot, "pilot") == ["1"] * 6
    sessions = yoked.run_many(STUDY, ["sim/sdt", "sim/pixel"], yoke="lab", out="lab")
    assert [session.info.yoke.source for session in sessions] == people * 2


def test_a_later_visit_has_new_stimuli_with_the_same_seed_and_never_follows_a_pilot(source):
    later = yoked.run(STUDY, "sim/sdt", seed=1, continue_from=source)
    assert not set(column(later, "stimulus_seed")) & set(column(source, "stimulus_seed"))
    with pytest.raises(yoked.InputError, match="that is a pilot"):
        yoked.run(STUDY, "sim/sdt", continue_from=yoked.run(STUDY, "sim/sdt", pilot=True))


def test_a_persons_repeated_id_is_refused_also_after_a_spreadsheet_saved_the_table(monkeypatch):
    monkeypatch.setattr("yoked.adapters.window.adapter.Window", Person)
    path = yoked.run(STUDY, "psychopy", id="P01").path / "trials.csv"
    path.write_bytes(path.read_bytes().replace(b",", b";"))
    with pytest.raises(yoked.InputError, match='"P01" already has a session'):
        yoked.run(STUDY, "psychopy", id="P01")


@pytest.mark.slow
def test_yoking_a_folder_again_pays_only_for_the_new_sources(server, caplog):
    def sessions_paid_for(**arguments):
        server.requests.clear()
        yoked.run_many(STUDY, "openai/gpt-4o", base_url=server.url, yoke="lab", out="models", **arguments)
        return len(server.requests) / 27

    yoked.run(STUDY, "sim/sdt", out="lab")
    assert sessions_paid_for() == 1
    assert sessions_paid_for(options={"timeout_s": 9}, set={"description": "Reworded."}) == 0
    assert "already holds all of these sessions" in caplog.text
    yoked.run(STUDY, "sim/sdt", out="lab")
    assert [sessions_paid_for(), sessions_paid_for(sessions=2)] == [1, 2]
    assert sessions_paid_for(options={"temperature": 0}) == 2
    assert [sessions_paid_for(seed=5), sessions_paid_for(seed=5)] == [2, 0]


@pytest.mark.parametrize("again", ["run", "resume"])
def test_a_yoked_session_is_extended_when_its_source_goes_on(server, again):
    source = yoked.run(STUDY, "sim/sdt", out="people")
    cut_after(source, 6)
    first = f"run {source.path} --yoke people --out models --participant openai/gpt-4o --base-url {server.url}"
    assert cli_here(*first.split()).returncode == 0
    assert len(table(*folders("models"))) == 6
    yoked.resume(source)
    assert cli_here(*{"run": first, "resume": "resume models"}[again].split()).returncode == 0
    (whole,) = folders("models")
    assert (len(table(whole)), len(table(whole, "blocks")), len(server.requests)) == (12, 3, 27)
    assert yoked.verify(source, whole).differences == ()


def test_a_list_of_sessions_can_be_yoked_to_and_a_folder_verified(tmp_path):
    sources = yoked.run_many(STUDY, "sim/sdt", sessions=3, out="lab")
    assert [one.info.yoke.source for one in yoked.run_many(STUDY, "sim/sdt", yoke=sources[:2])] == [
        one.id for one in sources[:2]
    ]
    assert len(yoked.verify("lab").notes) == 3
    (sources[2].path / "blocks.csv").unlink()
    (sources[0].path / "session.json").write_bytes(b"{")
    found = "\n".join(yoked.verify("lab").differences)
    assert [str(one.path) in found for one in sources] == [True, False, True]
