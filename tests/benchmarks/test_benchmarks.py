"""Each benchmark still runs, at a tiny size. No time is asserted. `.ci/release` runs this folder."""

import importlib
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import yoked
from support import ROOT, shared
from support.decoders import tiny_decoder

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_journal_figures")]


@pytest.fixture
def run(monkeypatch, capsys):
    """Gives what a benchmark prints. It runs in this process, which has its libraries loaded already."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")

    def run(name, *arguments):
        path = ROOT / "benchmarks" / f"{name}.py"
        monkeypatch.setattr(sys, "argv", [str(path), *map(str, arguments)])
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    return run


def output_of(name, arguments, env=None):
    """For those that start processes, or measure their own."""
    command = [sys.executable, ROOT / "benchmarks" / f"{name}.py", "--rounds", "1", *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", env=env)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory is read with `resource`")
def test_the_memory_benchmark():
    assert re.fullmatch(r"20 images: peak \d+ MiB.*\n", output_of("matched_sets", ["--memory", "20"]))


def test_the_journal_grows_in_proportion_to_the_trials(run):
    growth = re.search(r"([\d.]+) times the journal", run("trial_cost", "--rounds", 1, "--trials", 40))[1]
    assert 8 < float(growth) < 10.5  # the practice block does not grow


def test_the_benchmark_of_item_tables(run):
    assert "ten times the rows" in run("item_tables", "--rounds", 1, "--items", 40, "--sessions", 2, "--megabytes", 1)


def test_the_benchmark_of_many_sessions():
    output = output_of("many_sessions", ["--providers", "openai", "--sessions", "4", "--trials", "2", "--delay", "0"])
    assert output.count("4 session(s)") == 3


def test_the_benchmark_of_independent_items():
    assert "and 24 requests" in output_of("independent_items", ["--items", "12", "--delay", "0", "--rounds", "1"])


def test_the_benchmark_of_a_long_history():
    output = output_of("many_sessions", ["--providers", "google", "--history", "10", "12"])
    assert output.count("ms at trial 12") == 2


def test_the_whole_study_has_its_18_cells(monkeypatch):
    """The rest of whole_study.py takes minutes at any size. test_study.py kills a small study, and has a cluster."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    importlib.import_module("whole_study").write_study(Path(), "http://127.0.0.1:9", people=1, trials=2)
    assert len(yoked.study("study.yaml", "out", dry_run=True).cells) == 18


def test_the_cache_benchmark(run, tiny_model):
    assert "same answers: True" in run("local_cache", "--rounds", 1, "--model", tiny_model, "--trials", 2)


def test_the_accuracy_benchmark(run):
    assert run("cue_accuracy", "--pairs", 8).count("AUC") == 8


def test_the_window_benchmark(desktop):
    assert len(re.findall("RT error median", output_of("window_timing", ["--trials", "4"], desktop.env))) == 2


def test_the_marker_benchmark(desktop):
    assert output_of("markers", ["--trials", "4"], desktop.env).count("flip to marker written") == 2


def test_the_recovery_benchmark(run):
    parts = ["calibrated", "yoked", "bank", "reliability", "hierarchy", "levels", "local-global"]
    output = run("recovery", *parts, "--studies", 6, "--pool", 16)
    assert (output.count("covered") > 50, "local-global, slopes: 6 studies" in output) == (True, True)


def test_the_meta_d_benchmark(run):
    trials = shared("data/human/rouault2018_exp2_trials.csv")
    assert "497 fits" in run("meta_d_speed", trials, "--rounds", 1, "--only", "fits")


def test_the_benchmark_of_models_of_confidence(run):
    data = shared("data/human/rouault2018_exp2_trials.csv").parents[1]
    sizes = ["--people", 5, "--trials", 200, "--studies", 1, "--size", 3, "--observers", "lapses"]
    output = run("confidence_models", "authors", "speed", "parameters", "models", "advice", "--data", data, *sizes)
    assert all(words in output for words in ("casandre:", "nine models", "covered", "a wrong name in"))


def test_the_benchmark_of_local_and_global_confidence(run):
    assert "1 studies of 24" in run("local_global", "--cases", "--katyal-studies", 1, 0, "--pool", 24)


def test_the_benchmark_of_block_estimates(run):
    assert run("global_estimates", "--studies", 1, "--true-studies", 1, "--only", "accuracy").count("\n") == 4


def test_the_traps_of_the_benchmark_of_false_findings(run):
    assert run("false_findings", "--studies", 1, "--only", "trap").count("false in") == 11


def test_the_cascade_benchmark(run):
    assert "covered" in run("cascade", "--rounds", 1)


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory is read with `resource`")
def test_the_benchmark_of_control(run, text_model, tmp_path):
    model = tiny_decoder(tmp_path / "model", text_model, "llama")
    assert "the 8 scores differ" in run("control_cache", "--rounds", 1, "--model", model, "--examples", 0, 4)


def test_the_benchmarks_of_likeness_and_titration(run):
    shared("data/human")
    assert "five sessions of 42 | criterion | 30 |" in run("likeness", "--people", 30, "--rounds", 1)
    assert "None | 0 of 2" in run("titration", "--rounds", 2)


def test_the_benchmark_of_a_real_model(run, tiny_model):
    shared("data/human/geirhos_edge")
    assert "Among the 10 people, " in run("real_model", "--model", tiny_model, "--images", 40)
