import pytest

import yoked
from support import protocol
from support.caps import STATED, names_the_limit, padded


@pytest.fixture
def folder():
    return yoked.run(protocol(2), "sim/sdt").path


@pytest.mark.slow
def test_a_journal_line_is_read_at_the_limit_and_is_damage_past_it(capped, folder):
    what, path = "a line of the journal", folder / "journal.jsonl"
    *others, last = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(others) + last.rjust(STATED[what]))
    capped.works("verify", folder)
    path.write_bytes(b"".join(others) + last.rjust(STATED[what] + 1))
    message = capped.refuses("verify", folder, code=1)
    assert f"journal.jsonl:{len(others) + 1}: " in message
    assert names_the_limit(message, what)


def test_a_journal_with_no_line_end_is_not_read_whole(capped, folder):
    padded(folder / "journal.jsonl", 2_000_000_000)
    assert "this line is too long" in capped.refuses("verify", folder, code=1)


@pytest.mark.slow
def test_a_large_session_json_opens_and_one_past_the_limit_is_refused(capped, folder):
    what, path = "`session.json`", folder / "session.json"
    path.write_bytes(path.read_bytes().ljust(STATED[what] // 4))
    capped.works("verify", folder)
    assert names_the_limit(capped.refuses("verify", padded(path, STATED[what] + 1).parent, megabytes=50), what)


@pytest.mark.parametrize("value", ["[" * 1_000_000, "9" * 1_000_000], ids=["nested", "a number"])
@pytest.mark.parametrize(
    ("name", "code", "message"),
    [("session.json", 2, "this is not valid JSON"), ("journal.jsonl", 1, "this line is damaged")],
)
def test_json_that_cannot_be_parsed_is_damage(capped, folder, name, code, message, value):
    (folder / name).write_text(f'{{"type":"trials","rows":{value}}}\n', encoding="utf-8")
    assert f"{name}:1: {message}" in capped.refuses("verify", folder, code=code, megabytes=100)


def test_a_session_that_could_not_be_opened_again_is_never_started(monkeypatch, tmp_path):
    monkeypatch.setattr("yoked.storage.folder.MAX_RECORD_BYTES", 5000)
    with pytest.raises(yoked.InputError, match=r"would make a session\.json of"):
        yoked.run(protocol(2), "sim/sdt")
    assert list((tmp_path / "sessions").iterdir()) == []
