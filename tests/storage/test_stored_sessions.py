"""Every session that a release stored opens and replays with nothing but its own folder."""

import json
import shutil

import pytest

import yoked
from support import ROOT, column, everything_under

FIXTURES = ROOT / "tests/fixtures"
SESSIONS = sorted(
    path.parent.relative_to(FIXTURES).as_posix()
    for path in FIXTURES.rglob("session.json")
    if "0.2.0-faults" not in path.parts  # test_stored_faults.py has those
)
RECORDS = {name: json.loads((FIXTURES / name / "session.json").read_bytes()) for name in SESSIONS}
FINISHED = [name for name, record in RECORDS.items() if record["state"] == "complete" and record["totals"]["trials"]]


def test_no_session_has_gone_missing():
    releases = [name.partition("/")[0] for name in SESSIONS]
    assert [releases.count(release) for release in ("format-1", "0.2.0", "0.3.0")] == [5, 9, 11]


@pytest.mark.parametrize("name", SESSIONS)
def test_it_opens_whole_and_verifies(name):
    session = yoked.Session(shutil.copytree(FIXTURES / name, "alone"))
    assert len(session.trials) == RECORDS[name]["totals"]["trials"]
    assert session.trials["stimulus_sha256"].tolist() == column(session, "stimulus_sha256")
    assert yoked.verify(session).differences == ()


@pytest.mark.parametrize("name", FINISHED)
def test_its_tables_are_written_again_to_the_byte_and_its_images_to_the_pixel(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "alone")
    stored = everything_under(folder)
    for path in (*folder.glob("*.csv"), *folder.glob("stimuli/*.png")):
        path.unlink()
    yoked.resume(folder)
    assert [path for path in stored if not path.exists()] == []
    for path in (*folder.glob("*.csv"), folder / "journal.jsonl"):
        assert path.read_bytes() == stored[path], path.name
    assert yoked.verify(folder).differences == ()
