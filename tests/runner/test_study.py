"""A whole study from one file. The models are a server on loopback, and the people are simulated."""

import hashlib
import re
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest

import yoked
from support import (
    CHOICE,
    YOKED,
    cli_here,
    document,
    figures,
    folders,
    lines_in,
    need_modules,
    saved,
    shared,
    tables,
    wait_until,
)
from support.server import Say, error, observer
from yoked.runner.plan import pending

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_journal_figures")]

SURE = {"confidence": {"question": "How sure?", "min": 0, "max": 100}}
PRICED = {"input_price": 1000, "output_price": 0, "check_history": False}
"""A dollar a request."""


def swayed(request):
    """The model `two` is 15 points surer when it is told to be bold. Wording changes nothing else."""
    if request.is_choice:
        return observer(request)
    whim = hashlib.sha256(request.text.encode() + request.images[-1].tobytes()).digest()[0] % 11
    return Say(str(30 + whim + 15 * (request.body["model"] == "two" and "Be bold" in request.text)))


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")


@pytest.fixture
def write(tmp_path, server):
    """Saves a study, in a folder of its own since its paths start from there."""
    home = tmp_path / "design"
    home.mkdir()
    server.script = swayed

    def write(models=("one", "two"), trials=2, **keys):
        saved(
            home, document(trials, [CHOICE, SURE], 20, block={"repeats": 2, "after": [{"rest": "Rest."}]}), "task.yaml"
        )
        named = {name: {"participant": f"openai/{name}", "base_url": server.url, "options": PRICED} for name in models}
        wording = {"plain": None, "bold": {"options": {"system": "Be bold."}}}
        study = {"name": "s", "protocol": "task.yaml", "models": named, "cross": {"wording": wording}}
        return saved(home, study | ({} if "yoke" in keys else {"sessions": 3}) | keys)

    return write


def people(count, seed=1):
    return yoked.run_many("design/task.yaml", "sim/sdt", sessions=count, seed=seed, out="design/people")


def logs(out):
    found = [yoked.Session(folder) for folder in folders(f"{out}/sessions")]
    return {(s.info.participant.id, s.info.condition, s.info.seed): tables(s) for s in found}


def test_the_reference_study_loads_as_it_is_and_a_dry_run_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    shutil.copy(shared("protocols/study.yaml"), tmp_path)
    yoked.run("local-global", "sim/sdt", out="people")
    cells = yoked.study("study.yaml", "out", dry_run=True).cells
    assert cells[["model", "persona", "memory"]].to_numpy().tolist() == [
        [model, *levels]
        for model in ("small", "large")
        for levels in (("none", "session"), ("volunteer", "session"), ("none", "block"))
    ]
    assert (set(cells["requests"]), (tmp_path / "out").exists()) == ({72 * 2 + 6}, False)


def test_a_study_killed_twice_ends_as_an_unbroken_one_and_finds_the_one_planted_effect(write, tmp_path):
    memory = {"memory": {"session": {}, "block": {"set": {"history": "block"}}}}
    file = write(trials=3, yoke={"from": "people", "sample": 6}, one_at_a_time=memory)
    people(7)
    whole = yoked.study(file, "whole")
    for lines in (100, 400):
        process = subprocess.Popen([*YOKED, "study", file, "--out", "broken"], stderr=subprocess.DEVNULL)
        wait_until(lambda lines=lines: lines_in("broken/sessions") > lines, "some trials")
        process.kill()
        process.wait()
    result = cli_here("study", file, "--out", "broken")
    assert result.returncode == 0, result.stderr
    assert (len(logs("broken")), logs("broken")) == (36, logs("whole"))
    assert "broken/sessions" not in result.stdout

    effects = pd.read_csv("broken/report/effects.csv")
    clear = effects[(effects["clear"] == 1) & (effects["factor"] != "model")]
    assert clear[["level", "model", "measure"]].to_numpy().tolist() == [
        ["bold", model, "mean_confidence_unit"] for model in ("two", "two − one")
    ]
    first = [marker for marker in figures.drawn_values(whole.analysis.figure(width_mm=89)) if marker[3]]
    assert [values[0] for _, _, values, _ in first[:2]] == pytest.approx(clear["value"].tolist())
    for_paper = [chart.name for chart in whole.analysis._page.for_paper]
    assert figures.faults_of(whole.analysis._page, names=for_paper) == {}
    trials = pd.concat(session.trials for session in whole.sessions)
    means = trials.pivot_table("confidence_unit", "yoked_to", ["participant", "condition"])
    shifts = means.xs("wording=bold", axis=1, level=1) - means.xs("baseline", axis=1, level=1)
    assert clear["value"].tolist() == pytest.approx([shifts["two"].mean(), (shifts["two"] - shifts["one"]).mean()])
    assert clear["ci_high"].iloc[1] - clear["value"].iloc[1] >= 0.99 * 2.571 * (shifts["two"] - shifts["one"]).sem()

    shutil.rmtree("design")
    again = yoked.analyze("broken").tables
    pd.testing.assert_frame_equal(again["effects"], whole.analysis.tables["effects"])
    assert set(again["participants"]["wording"].dropna()) == {"plain", "bold"}
    assert set(again["arms"]["model"]) == {"one", "two", "human"}


def test_it_adds_only_what_a_new_model_level_or_person_needs(write, server):
    file = write(["one"], yoke={"from": "people", "sample": 2})
    people(3)
    sample = {session.info.yoke.source for session in yoked.study(file, "out").sessions}
    people(3, seed=10)
    assert (len(server.requests), len(yoked.study(file, "out").sessions), len(server.requests)) == (32, 4, 32)
    extra = {"mood": {"calm": {}, "tense": {"set": {"timeline.0.say": "Hurry."}}}}
    larger = yoked.study(write(yoke={"from": "people", "sample": 3}, one_at_a_time=extra), "out")
    assert (len(larger.sessions), len(server.requests)) == (2 * 3 * 3, 2 * 3 * 3 * 8)
    assert sample < {session.info.yoke.source for session in larger.sessions}
    fewer = yoked.study(write(["two"], yoke={"from": "people", "sample": 2}), "out")
    assert (len(fewer.analysis.tables["participants"]), len(server.requests)) == (4 + 2, 144)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"cross": {"wording": {"plain": {}, "bold": {"options": {"system": "Be brave."}}}}},
            'cell one, wording=bold: option.system was "Be bold."',
        ),
        ({"set": {"history": "block"}}, 'history was "session"'),
        ({"seed": 4}, "have the seed 0"),
    ],
)
def test_a_changed_cell_is_named_and_never_mixed_with_its_old_sessions(write, server, keys, message):
    yoked.study(write(["one"], sessions=1), "out")
    with pytest.raises(yoked.InputError, match=re.escape(message)):
        yoked.study(write(["one"], sessions=1, **keys), "out")
    assert (len(folders("out/sessions")), len(server.requests)) == (2, 16)


def test_a_model_yoked_to_a_person_who_later_finishes_is_extended(write, server):
    file = write(["one"], yoke="people")
    (person,) = people(1)
    journal = person.path / "journal.jsonl"
    whole = journal.read_bytes()
    for kept in (4, 9):  # within a block, and just after one
        journal.write_bytes(b"".join(whole.splitlines(keepends=True)[:kept]))
        assert set(yoked.study(file, "out").cells["trials"]) == {len(yoked.Session(person).trials)}
    journal.write_bytes(whole)
    extended = yoked.study(file, "out")
    assert len(server.requests) == 2 * 8
    yoked.study(file, "afresh")
    assert (logs("out"), bool(yoked.verify(person, extended.sessions[0]))) == (logs("afresh"), True)


def test_a_budget_that_runs_out_leaves_every_cell_with_the_same_whole_sessions(write, server):
    with pytest.raises(yoked.Unfinished, match="cannot pay for one more of every cell") as stop:
        yoked.study(write(sessions=5), "out", max_cost=110)
    done = [(s.info.seed, s.info.totals.trials) for s in stop.value.sessions if s.info.totals.trials]
    assert (sorted(done), len(server.requests)) == ([(seed, 4) for seed in (0, 1, 2) for _ in range(4)], 96)
    assert yoked.study(write(sessions=5), "out", max_cost=160).cells["cost_usd"].tolist() == [40] * 4


def test_a_model_that_fails_stops_only_its_own_cells(write, server, tmp_path):
    server.script = lambda request: (
        swayed(request) if request.body["model"] == "one" else error("openai", 404, "No such model")
    )
    result = cli_here("study", write(), "--out", "out")
    assert (result.returncode, "6 session(s) of two did not finish" in result.stderr) == (1, True)
    assert {key[0] for key, (trials, _) in logs("out").items() if len(trials) == 4} == {"one"}
    first_screen = (tmp_path / "out/report/report.html").read_text("utf-8").partition("</header>")[0]
    assert re.search(r"There is no result for two \(baseline\).*, which failed", first_screen)


def test_every_fault_of_every_cell_is_found_before_anything_is_sent(write, server, tmp_path):
    levels = {"plain": {}, "a": {"set": {"histroy": "block"}}, "b": {"options": {"temprature": 1}}}
    result = cli_here("study", write(cross={"wording": levels}), "--out", "out")
    assert (result.returncode, server.requests, (tmp_path / "out").exists()) == (2, [], False)
    assert re.search(r'cells one, wording=a; two, wording=a: .*"history"', result.stderr)
    assert re.search(r'cell two, wording=b: .*"temperature"', result.stderr)


def test_a_pilot_is_kept_apart_and_may_be_changed(write):
    for wording in ("Hurry.", "Take your time."):
        pilot = yoked.study(write(["one"], set={"timeline.0.say": wording}), "out", pilot=True)
    assert len(pilot.analysis.tables["participants"]) == 2
    assert len(yoked.study(write(["one"], sessions=1), "out").analysis.tables["participants"]) == 2


def test_two_commands_at_once_share_the_work_and_both_succeed(write, server):
    command = [*YOKED, "study", write(), "--out", "out", "--concurrency", "1"]
    both = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    assert [(process.communicate()[1], process.returncode)[1] for process in both] == [0, 0]
    assert (len(folders("out/sessions")), len(server.requests)) == (12, 12 * 8)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_run_that_stops_while_it_makes_folders_is_resumed_whole(monkeypatch, fault):
    def write_info(folder, info, real=pending.fill_folder.__globals__["write_info"]):
        if len(folders("sessions")) == 3:
            raise fault
        real(folder, info)

    with monkeypatch.context() as patched, pytest.raises((yoked.Interrupted, yoked.Unfinished), match="all 8 sessions"):
        patched.setattr("yoked.runner.plan.new_folder.write_info", write_info)
        yoked.run_many(document(1), "sim/sdt", sessions=8, seed=1)
    assert sorted((s.info.seed, s.state) for s in yoked.resume("sessions")) == [(n, "complete") for n in range(1, 9)]
    assert pending.records_under("sessions") == []


def test_it_runs_on_a_cluster_whose_workers_join_late(write, server, tmp_path):
    need_modules("distributed")
    import distributed

    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        address = local.scheduler_address
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny", "--nthreads", "1"]
        worker += ["--host", "127.0.0.1", "--no-dashboard"]
        server.script = lambda request: (
            wait_until(lambda: len(local.scheduler.workers) == 2, "a second"),
            swayed(request),
        )[1]
        study = subprocess.Popen(
            [*YOKED, "study", write(), "--out", "out", "--cluster", address], stderr=subprocess.PIPE
        )
        assert b"go to http://127.0.0.1" in study.stderr.readline()
        assert b"Waiting for the first worker" in study.stderr.readline()
        workers = [subprocess.Popen(worker, stderr=subprocess.DEVNULL)]
        try:
            wait_until(lambda: server.requests, "the first request")
            workers.append(subprocess.Popen(worker, stderr=subprocess.DEVNULL))
            assert (study.communicate(timeout=200)[1], study.returncode)[1] == 0
        finally:
            for process in (study, *workers):
                process.send_signal(signal.SIGTERM)
                process.wait()
    server.script = swayed
    yoked.study(write(), "here")
    assert logs("out") == logs("here")
