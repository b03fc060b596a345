"""Each benchmark still runs, at a tiny size. No time is asserted."""

import re
import subprocess
import sys

import pytest

from support import ROOT, shared
from support.decoders import tiny_decoder

pytestmark = pytest.mark.slow


def output_of(name, arguments, env=None):
    command = [sys.executable, ROOT / "benchmarks" / f"{name}.py", "--rounds", "1", *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", env=env)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory is read with `resource`")
def test_the_memory_benchmark():
    assert re.fullmatch(r"20 images: peak \d+ MiB.*\n", output_of("matched_sets", ["--memory", "20"]))


def test_the_journal_grows_in_proportion_to_the_trials():
    growth = re.search(r"([\d.]+) times the journal", output_of("trial_cost", ["--trials", "40"]))[1]
    assert 8 < float(growth) < 10.5  # the practice block does not grow


def test_the_benchmark_of_item_tables():
    assert "ten times the rows" in output_of("item_tables", ["--items", "40"])


def test_the_benchmark_of_many_sessions():
    assert "4 session(s)" in output_of("many_sessions", ["--sessions", "4", "--trials", "2", "--delay", "0.01"])


def test_the_cache_benchmark(tiny_model):
    assert "same answers: True" in output_of("local_cache", ["--model", str(tiny_model), "--trials", "2"])


def test_the_accuracy_benchmark():
    command = [sys.executable, ROOT / "benchmarks/cue_accuracy.py", "--pairs", "8"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.count(b"AUC") == 8


def test_the_window_benchmark(desktop):
    assert len(re.findall("RT error median", output_of("window_timing", ["--trials", "4"], desktop.env))) == 2


def test_the_recovery_benchmark():
    parts = ["calibrated", "yoked", "bank", "reliability", "hierarchy", "first"]
    command = [sys.executable, ROOT / "benchmarks/recovery.py", *parts, "--studies", "6", "--pool", "16"]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    assert (output.count(b"covered") > 50, b"first, slopes: 6 studies" in output) == (True, True)


def test_few_reports_state_a_false_finding_and_true_ones_are_found():
    people = shared("data/human/rouault2018_exp2_trials.csv")
    sizes = ["--studies", "12", "--true-studies", "4", "--pool", "72", "--people", people]
    command = [sys.executable, ROOT / "benchmarks/false_findings.py", *sizes]
    output = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
    false, found = ([float(x) for x in re.findall(rf"{words} ([\d.]+)%", output)] for words in ("finding in", "power"))
    assert len(false) == 8
    assert (sum(false) / 8 < 11, sum(found) / 8 > 40) == (True, True), output  # of 96 at 5%, over 10 has p = 0.009


def test_the_meta_d_benchmark():
    trials = shared("data/human/rouault2018_exp2_trials.csv")
    assert "497 fits" in output_of("meta_d_speed", [trials, "--only", "fits"])


def test_the_benchmark_of_local_and_global_confidence():
    sizes = ["--cases", "--katyal-studies", "1", "0", "--pool", "24"]
    output = subprocess.run(
        [sys.executable, ROOT / "benchmarks/local_global.py", *sizes], capture_output=True, check=True
    )
    assert b"1 studies of 24" in output.stdout


def test_the_cascade_benchmark():
    assert "covered" in output_of("cascade", [])


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory is read with `resource`")
def test_the_benchmark_of_control(text_model, tmp_path):
    model = tiny_decoder(tmp_path / "model", text_model, "llama")
    assert "the 8 scores differ" in output_of("control_cache", ["--model", model, "--examples", "0", "4"])
