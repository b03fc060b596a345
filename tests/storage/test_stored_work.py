"""What users stored with format 1 opens whole, and its seeds give the same pixels. The fixtures are never made anew."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest
from pydantic import TypeAdapter

import yoked
from support import ROOT, SMALL_DOTS, STAIRCASE, cli_here, column, table
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.play.schedule import Design
from yoked.stimuli.base import AnyStimulus
from yoked.stimuli.built_in import STIMULI
from yoked.storage.journal import screen_json

FIXTURES = ROOT / "tests/fixtures/format-1"
SMALL = {"tasks.dots.stimulus": SMALL_DOTS, "staircases.main": STAIRCASE}


@pytest.fixture(autouse=True)
def _copy():
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)


def test_an_unfinished_session_resumes_as_it_would_have_gone_on():
    (session,) = yoked.resume("sessions/unfinished")
    assert column(session, "response") == ["left", "right", "right", "right", "left", "right", "right", "left"]
    assert column(session, "level") == ["20", "22", "24", "24", "26", "28", "30", "30"]


@pytest.mark.slow
def test_the_protocol_file_can_be_yoked_to_its_session_and_analysed_with_it():
    assert yoked.check("protocol.yaml").trials == {"one": 19, "two": 19}
    new = yoked.run("protocol.yaml", "sim/sdt", yoke="sessions/window", out="sessions")
    assert column(new, "stimulus_sha256") == column("sessions/window", "stimulus_sha256")
    assert "The protocols differ" not in str(yoked.verify("sessions/window", new))
    tables = yoked.analyze("sessions", set={"resamples": 100}).tables
    assert set(tables["participants"]["adapter"]) == {"psychopy", "openai/gpt-4o", "cascade", "sim/sdt"}


@pytest.mark.slow
def test_an_upgrade_in_the_middle_of_a_study_parts_no_arm_in_two():
    old = yoked.Session("sessions/unfinished")
    new = yoked.run(old, "sim/sdt", seed=9, options=old.info.participant.options, out="later")
    assert new.info.protocol != old.info.protocol  # it has the keys of later releases
    arms = yoked.analyze([old, new]).tables["participants"]["arm"]
    assert arms.tolist() == ["sim/sdt", "sim/sdt"]


@pytest.mark.slow
def test_people_from_before_an_option_existed_join_those_who_left_it_alone():
    for name, gamma in (("later", None), ("linear", [2.2])):
        path = Path(shutil.copytree("sessions/window", name), "session.json")
        info = json.loads(path.read_text("utf-8"))
        info["participant"]["options"] |= {"gamma": gamma}
        info["participant"]["settings"]["changed_options"] += " gamma" * bool(gamma)
        path.write_text(json.dumps(info | {"session": name}), "utf-8")
    people = yoked.analyze(["sessions/window", "later", "linear"]).tables["participants"]
    assert sorted(people.groupby("arm")["session"].nunique()) == [1, 2]


def analysed_columns():
    people = yoked.run_many("local-global", "sim/sdt", sessions=4, seed=1, out="study", set=SMALL)
    yoked.run_many("local-global", "sim/sdt", yoke=people, label="yoked", seed=9, out="study", set=SMALL)
    return {name: list(table) for name, table in yoked.analyze("study", set={"resamples": 100}).tables.items()}


@pytest.mark.slow
def test_an_analysis_has_every_table_and_column_that_it_had():
    promised, found = json.loads(Path("tables.json").read_bytes()), analysed_columns()
    assert {name: [one for one in columns if one in found[name]] for name, columns in promised.items()} == promised


def test_a_set_opens_and_its_specification_gives_the_same_images():
    assert len(yoked.StimulusSet("set").manifest) == 8
    assert len(yoked.StimulusSet("set").audit) == len(table("set", "audit"))
    yoked.make_set("set.yaml", "again")
    stored = table("set", "manifest")
    assert [{key: row[key] for key in stored[0]} for row in table("again", "manifest")] == stored


def drawn(stimulus, level):
    kind = TypeAdapter(AnyStimulus).validate_python(stimulus)
    return hashlib.sha256("".join(kind.render(level, seed).sha256 for seed in range(4)).encode()).hexdigest()[:16]


def test_the_pinned_stimuli_of_every_shape_cue_and_layout_are_drawn_alike():
    files = FIXTURES.parent.glob("*/stimuli.jsonl")
    pinned = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    assert len(pinned) >= 64
    unpinned = {kind.kind for kind in STIMULI} - {stimulus["kind"] for stimulus, _, _ in pinned}
    assert unpinned == {"stimulus-set"}, "add the new kind's hashes"  # a set's images are stored
    assert [[stimulus, level, drawn(stimulus, level)] for stimulus, level, _ in pinned] == pinned


def shown_by(name):
    """A hash of every word and pixel that a built-in shows to a stand-in."""
    digest, protocol = hashlib.sha256(), yoked.load(name)
    for turn in Rehearsal(protocol, Design(seed=1, group=next(iter(protocol.groups), None))).whole():
        digest.update(json.dumps([screen_json(screen) for screen in turn.screens], sort_keys=True).encode())
    return digest.hexdigest()[:16]


@pytest.mark.slow
def test_each_built_in_shows_what_it_always_has():
    releases = ("format-1", "0.2.0", "0.3.0", "unreleased")  # in order, since a later hash replaces an earlier one
    files = [FIXTURES.parent / release / "built-ins.json" for release in releases]
    pinned = {name: digest for file in files for name, digest in json.loads(file.read_bytes()).items()}
    assert {name: shown_by(name) for name in pinned} == pinned
    assert pinned.keys() == yoked.list_protocols().keys(), "add the new built-in's hash"


def test_a_session_from_before_a_column_existed_verifies_and_resumes_without_it():
    folder = Path("sessions/unfinished")
    info = json.loads((folder / "session.json").read_bytes())
    info["columns"]["trials"] = [one for one in info["columns"]["trials"] if one["name"] != "n_options"]
    info["versions"]["yoked"] = "0.0.1"
    (folder / "session.json").write_text(json.dumps(info), encoding="utf-8")
    (folder / "journal.jsonl").write_bytes((folder / "journal.jsonl").read_bytes().replace(b',"n_options":2', b""))
    (session,) = yoked.resume(folder)
    assert (len(session.trials), "n_options" in session.trials) == (8, False)
    later = yoked.run(session, "sim/sdt", yoke=session)
    assert ("n_options" in later.trials, yoked.verify(session, later).differences) == (True, ())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("protocol.yaml", "check protocol.yaml"),
        ("set.yaml", "stimuli set.yaml --out new"),
        ("set/set.json", "check protocol.yaml"),
        ("sessions/window/session.json", "verify sessions/window"),
        ("sessions/window/session.json", "resume sessions/window"),
        ("sessions/window/session.json", "analyze sessions"),
        ("sessions/window/session.json", "run protocol.yaml --participant sim/sdt --yoke sessions"),
        ("sessions/second-visit/carried.json", "verify sessions/second-visit"),
    ],
)
def test_a_newer_format_is_refused_by_name_whatever_else_is_new_in_it(file, command):
    text = Path(file).read_text(encoding="utf-8")
    newer = '"format": 2, "novelty": 1' if file.endswith(".json") else "format: 2\nlike: novelty\nnovelty: 1"
    Path(file).write_text(re.sub(r'^format: 1|"format": ?1', newer, text, count=1, flags=re.MULTILINE), "utf-8")
    result = cli_here(*command.split())
    assert result.returncode == 2
    assert re.search(
        rf'{Path(file).name}\S* format: found "2"; this Yoked reads format 1. Upgrade Yoked.', result.stderr
    )
