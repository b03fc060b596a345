"""The command line, the public API and the package as they reach a user."""

import math
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import typer
from PIL import Image

import yoked
from support import CHOICE, ROOT, cli, cli_here, document, folders, protocol, saved, table
from support.browser import chromium, extent, visit
from support.desktop import find
from yoked.cli import app
from yoked.cli.flags import as_flag

LAYERS = {folder.name for folder in ROOT.iterdir() if (folder / "__init__.py").exists()} - {"app", "tests"}


def python(*arguments, **kwargs):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8", **kwargs)


@pytest.mark.slow
def test_the_demo_ends_with_a_report(tmp_path):
    result = cli("demo", env={**os.environ, "PYTHONIOENCODING": "ascii", "DISPLAY": ""})
    assert result.returncode == 0, result.stderr
    assert "In sim/pixel, estimates of a block followed confidence more than accuracy" in result.stdout
    assert "In sim/sdt, estimates of a block followed accuracy, and not confidence" in result.stdout
    assert "Simulated, not measured: sim/pixel and sim/sdt." in result.stdout
    assert "Stimuli are equal on all 72 trials" in result.stdout
    lines = result.stdout.splitlines()
    assert "Among the 497 people of Rouault and others (2018), sim/sdt is above their range in side" in result.stdout
    assert sum(math.ceil(len(line) / 120) or 1 for line in lines) + len(result.stderr.splitlines()) <= 24
    assert (f"Report: yoked-demo{os.sep}report.html" in lines, lines[-1].endswith("init my-study")) == (True, True)
    with chromium(size=(1280, 800)) as browser:
        for report in ("report.html", "yoked-pairs/report.html"):
            visit(browser, tmp_path / "yoked-demo" / report)
            words, height_px, first_screen_px = extent(browser)
            assert (words < 900, height_px < 3500, first_screen_px < 720) == (True, True, True)


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--help"], ["run", "first", "--participant", "sim/pixel"]])
def test_the_command_line_imports_nothing_heavy(arguments):
    result = python("-X", "importtime", "-m", "yoked", *arguments)
    imported = set(re.findall(r"\| +(\w+)", result.stderr))
    assert (result.returncode, "typer" in imported) == (0, True)
    assert not imported & {"openai", "anthropic", "google", "pandas", "psychopy", "torch", "transformers", "matplotlib"}


@pytest.mark.slow
def test_list_check_and_preview(tmp_path):
    assert "first" in cli_here("list").stdout
    assert cli_here("check", "first", "--set", "timeline.main.repeats=1").stdout.startswith("first is valid: 24 trials")
    assert cli_here("preview", "first", "--task", "dots", "--out", "p.png").returncode == 0
    alone = yoked.run(
        "first", "sim/sdt", seed=0, set={"timeline": [{"block": {"tasks": "dots", "trials_per_task": 1}}]}
    )
    assert find(Image.open(tmp_path / "p.png"), Image.open(*(alone.path / "stimuli").iterdir()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run frist --participant sim/sdt", 'Did you mean "first"?'),
        ("run first --participant gpt-4o", "Allowed: psychopy, browser, openai/MODEL"),
        ("run first --participant sim/sdt --option dprime=1", 'Did you mean "d_prime"?'),
        ("run first --participant sim/sdt --option lapse=2", 'lapse: found "2"'),
        ("run first --participant sim/sdt --seed -1", "--seed: found"),
        ("run first --participant sim/sdt --yoke nowhere", "there is no session here"),
        ("run first --participant sim/sdt --base-url http://127.0.0.1:1", "--base-url is for"),
        ("run first --participant psychopy --sessions 2", "one at a time"),
        ("resume .", "there is no session here"),
        ("verify .", "this is not a session folder"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(tmp_path, arguments, message):
    result = cli_here(*arguments.split())
    assert (result.returncode, "Traceback" in result.stderr, list(tmp_path.iterdir())) == (2, False, [])
    assert message in result.stderr


@pytest.mark.slow
def test_the_process_itself_exits_with_2_and_shows_no_traceback():
    result = cli("run", "frist", "--participant", "sim/sdt")
    assert (result.returncode, "Traceback" in result.stderr, "Did you mean" in result.stderr) == (2, False, True)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(yoked.InputError, match=r'pip install "\.\[local\]"'):
        yoked.run("first", "hf/any/model")


def test_a_name_stays_text_in_a_path_and_a_spreadsheet(tmp_path):
    name = '=HYPERLINK("../../x")'
    sessions = [yoked.run(protocol(1), "sim/sdt", id=name, label="007", seed=1) for _ in range(2)]
    assert [path.resolve().parent for path in folders("sessions")] == [tmp_path / "sessions"] * 2
    assert table(sessions[0])[0]["participant"] == "'" + name
    assert sessions[0].trials.loc[0, ["participant", "condition"]].tolist() == [name, "007"]


def test_the_summary_flags_poor_data_and_leaves_good_data_alone():
    study = protocol(60, block={"catch": {"trials": 6, "level": 44}})
    poor = yoked.run(study, "sim/sdt", seed=1, options={"d_prime": 0, "criterion": 9}).summary()
    for flag in (
        "“left” was chosen on 100%",
        "not clearly above chance",
        "rating 1 was given on 100%",
        "3 of 6 catch trials",
    ):
        assert flag in poor
    assert "sat at level 1" in yoked.run(protocol(90, [CHOICE]), "sim/sdt", options={"d_prime": 50}).summary()
    assert "nothing to flag" in yoked.run(study, "sim/sdt", seed=1, options={"sensitivity": 0.12}).summary()


def test_every_public_name_resolves_and_none_is_a_subpackage():
    names = set(yoked.__all__) - {"stats"}  # which is a module
    assert all(getattr(yoked, name).__name__ == name for name in names)
    assert all(getattr(yoked.stats, name).__name__ == name for name in yoked.stats.__all__)
    assert not names & {*LAYERS, *(path.stem for path in (ROOT / "app").glob("*.py"))}


@pytest.mark.slow
def test_no_layer_imports_the_app():
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")):
        assert set(re.findall(r"(?m)^ *(?:from|import) yoked\.?(\w*)", path.read_text(encoding="utf-8"))) <= set(
            LAYERS
        ), path
    for path in (ROOT / "app").glob("*.py"):
        assert not re.search(r"(?m)^ *(?:from|import) yoked\s", path.read_text(encoding="utf-8")), path


@pytest.mark.slow
def test_the_wheel_holds_every_source_file(tmp_path):
    source = tmp_path / "source"
    for folder in ("app", *LAYERS):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {
        re.sub("^(app/)?", "yoked/", p.relative_to(source).as_posix()) for p in source.rglob("*") if p.is_file()
    }
    for name in ("pyproject.toml", "setup.cfg", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    result = python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    assert result.returncode == 0, result.stdout + result.stderr
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("yoked/")} == expected


def test_a_message_would_name_each_flag_as_it_is_typed():
    commands = typer.main.get_command(app).commands.values()
    flags = [flag for command in commands for flag in command.params if flag.param_type_name == "option"]
    assert [as_flag(flag.name, None) for flag in flags] == [flag.opts[0] for flag in flags]


def test_a_studys_table_keeps_the_levels_of_a_factor_that_is_named_like_one_of_its_counts():
    levels = {name: {"set": {"timeline.main.trials_per_task": count}} for name, count in (("few", 2), ("many", 6))}
    keys = {"name": "s", "protocol": str(saved(Path(), document())), "sessions": 1, "models": {"one": "sim/sdt"}}
    cells = yoked.study({**keys, "cross": {"trials": levels}}, "out", dry_run=True).cells
    assert cells[["factor_trials", "trials"]].to_numpy().tolist() == [["few", 2], ["many", 6]]
