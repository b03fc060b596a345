"""`yoked init`: the files that it writes, and what it refuses."""

import errno
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import yoked
from support import ROOT
from support.manual import yoked_command
from yoked.cli import app
from yoked.core.safe_writes import replace_file


@pytest.mark.parametrize("like", [*yoked.list_protocols(), "rouault-2018-exp2"])
def test_a_copy_is_the_built_in_under_a_new_name_with_all_its_keys_written_out(like):
    path = yoked.init("mine", like=like) / "protocol.yaml"
    assert yoked.load(path).model_dump_json() == yoked.load(like, set={"name": "mine"}).model_dump_json()
    assert {"tasks", "timeline"} <= set(re.findall(r"^(\w+):", path.read_text("utf-8"), re.MULTILINE))


@pytest.mark.parametrize(
    ("like", "sources"),
    [("rouault-2018", ["rouault-2018"]), ("katyal-2025-exp1", ["katyal-2025-exp1", "katyal-2025"])],
)
def test_a_copy_keeps_the_comments_of_the_built_in_and_of_the_one_it_varies(like, sources):
    copy = (yoked.init("mine", like=like) / "protocol.yaml").read_text("utf-8")
    originals = "".join((ROOT / f"protocols/builtin/{name}.yaml").read_text("utf-8") for name in sources)
    comments = re.findall(r"# .*", originals)
    assert len(comments) > 3
    assert [comment for comment in comments if comment not in copy] == []


@pytest.mark.slow
def test_the_commands_that_it_prints_end_with_a_report():
    printed = yoked_command(["yoked", "init", "my study"])
    check, preview, study = (shlex.split(line) for line in printed.splitlines() if line.startswith("  yoked "))
    assert yoked_command(check).startswith("my study is valid: 60 trials")
    assert Path(yoked_command(preview).strip()).is_file()
    yoked_command([*study, "--pilot"])
    assert Path("my study/results/report/report.html").is_file()


@pytest.mark.slow
@pytest.mark.parametrize("like", yoked.list_protocols())
def test_the_study_of_every_built_in_passes_its_checks_and_fills_each_group_equally(like):
    folder = yoked.init("mine", like=like)
    (sessions,) = set(yoked.study(folder / "study.yaml", "results", dry_run=True).cells["sessions"])
    assert sessions >= 4
    assert sessions % max(len(yoked.load(like).groups), 1) == 0


def test_the_lines_that_the_study_offers_in_its_comments_work():
    path = yoked.init("mine") / "study.yaml"
    yoked.run("mine/protocol.yaml", "sim/sdt", out="mine/people")
    text = re.sub(r"^# (?=yoke:|cross:|  )", "", path.read_text("utf-8"), flags=re.MULTILINE)
    path.write_text(re.sub(r"^sessions:.*", "", text, flags=re.MULTILINE), encoding="utf-8")
    cells = yoked.study(path, "results", dry_run=True).cells
    assert cells["memory"].tolist() == ["whole-session", "one-trial"] * 2
    assert set(cells["sessions"]) == {1}


@pytest.mark.parametrize("name", ["007", "null", "a; #b", "größe's"])
def test_any_name_stays_as_it_was_typed(name):
    assert yoked.load(yoked.init(Path("studies", name)) / "protocol.yaml").name == name


@pytest.mark.parametrize("existing", ["protocol.yaml", "study.yaml"])
def test_it_writes_nothing_if_either_file_exists(existing, tmp_path):
    Path(existing).write_text("mine", encoding="utf-8")
    with pytest.raises(yoked.InputError, match=f"{existing} exists already"):
        yoked.init(".")
    assert {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()} == {existing: "mine"}


def test_a_full_disk_leaves_no_file_that_would_block_another_try(monkeypatch):
    def room_for_one(path, data):
        if path.name == "study.yaml":
            raise OSError(errno.ENOSPC, "No space left on device")
        replace_file(path, data)

    monkeypatch.setattr("yoked.api.init.replace_file", room_for_one)
    with pytest.raises(yoked.InputError, match=r"mine: .*No space left"):
        yoked.init("mine")
    assert list(Path("mine").iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine", "--like", "frist"], '--like: there is no built-in "frist". Did you mean "first"?'),
        ([""], "a name is one line of visible text"),
        (["a-file"], "a-file: no files can be written in this folder"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(arguments, message, tmp_path):
    Path("a-file").touch()
    result = CliRunner().invoke(app, ["init", *arguments])
    assert (result.exit_code, [path.name for path in tmp_path.iterdir()]) == (2, ["a-file"])
    assert message in result.output
