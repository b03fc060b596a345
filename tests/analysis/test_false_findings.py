"""benchmarks/false_findings.py at a small size: whole studies with and without a true effect."""

import importlib
import re
import sys

import pytest

from support import ROOT, shared


@pytest.mark.slow
def test_few_reports_state_a_false_finding_and_true_ones_are_found(monkeypatch, capsys):
    people, script = shared("data/human/rouault2018_exp2_trials.csv"), ROOT / "benchmarks/false_findings.py"
    sizes = ["--studies", "8", "--pool", "72", "--pools", "1"]
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.setattr(sys, "argv", [str(script), *sizes, "--people", str(people)])
    benchmark = importlib.import_module(script.stem)
    monkeypatch.setattr(benchmark, "TRAPS", {})  # test_traps.py has them
    benchmark.main()
    output = capsys.readouterr().out
    false, found = ([float(x) for x in re.findall(rf"{words} ([\d.]+)%", output)] for words in ("finding in", "power"))
    assert len(false) == 8
    assert (sum(false) / 8 < 13, sum(found) / 8 > 40) == (True, True), output  # of 64 at 5%, over 8 has p = 0.004
