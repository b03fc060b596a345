"""What release 0.3.0 added to stored work goes on and is analysed as it was. The fixtures are never made anew."""

import json
import shutil
from contextlib import closing
from pathlib import Path
from statistics import mean

import pytest

import yoked
from support import ROOT, column, folders, need_modules, table
from support.lab import Lab, Terminal
from support.online import Client
from support.server import Say, observer

FIXTURES = ROOT / "tests/fixtures/0.3.0"


@pytest.fixture(autouse=True)
def _copy():
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)


def assert_as_unbroken(folder, name, without=()):
    """A later release may add columns."""
    expected = table("unbroken", name, without={"session", *without})
    assert [{key: row[key] for key in expected[0]} for row in table(folder)] == expected


def test_a_simulated_observer_goes_on_from_the_middle_of_a_trial():
    assert len(table("sessions/unfinished")) == 5
    assert_as_unbroken(*yoked.resume("sessions/unfinished"), "unfinished")


def test_the_protocol_file_and_its_seed_give_the_same_session_again():
    stored = yoked.Session("sessions/unfinished").info
    new = yoked.run("protocol.yaml", "sim/sdt", seed=stored.seed, options=stored.participant.options)
    assert_as_unbroken(new, "unfinished")


def test_a_model_and_the_person_to_whom_it_was_yoked_saw_the_same():
    assert yoked.verify("sessions/browser", "sessions/yoked-model").differences == ()
    assert yoked.Session("sessions/yoked-model").replies["thinking_tokens"].sum() == 17 * 5


def test_a_later_visit_asks_its_void_trials_again_with_the_earlier_visit_in_its_context(server):
    """The server's answers and its counts of tokens follow from all that it is sent."""
    server.script = lambda request: Say(observer(request).text, prompt_tokens=2 * len(request.text.split()))
    (session,) = yoked.resume("sessions/second-visit", base_url=server.url)
    assert len(server.requests) == 8 - 3
    assert_as_unbroken(session, "second-visit", without=["rt_ms"])


def test_a_benchmark_resumes_without_its_table_and_pays_for_no_early_reply_again(server):
    Path("benchmark.parquet").unlink()
    (session,) = yoked.resume("benchmark", base_url=server.url)
    assert ["Blot 1" in request.text for request in server.requests] == [True]
    assert_as_unbroken(session, "benchmark", without=["rt_ms"])
    assert (session.info.totals.cost_usd, session.info.totals.lost_usd) == pytest.approx((0.03, 0.003))
    assert yoked.verify(session, "items-imported").differences == ()


def test_its_folder_keeps_its_budget_and_the_items_that_no_session_has_shown(server):
    (stored,) = folders("benchmark")
    with pytest.raises(yoked.InputError, match=r"no known price, so the budget in .*yoked-budget\.json"):
        yoked.run(stored, "openai/unpriced", base_url=server.url, out="benchmark")
    from_folder, from_file = (yoked.run(source, "sim/sdt", seed=1) for source in (stored, "benchmark.yaml"))
    assert column(from_folder, "stim_id") == ["q2", "q3", "q4", "q5"]
    assert column(from_folder, "stimulus_sha256") == column(from_file, "stimulus_sha256")


def test_a_window_session_has_each_marker_that_its_port_received():
    events = yoked.Session("sessions/window").events
    received = [100, 1, 12, 22, 2, 11, 101, 1, 12, 21, 2, 11, 101, 2, 11, 21, 1, 11]
    assert events["marker"].dropna().astype(int).tolist() == received
    assert events["patch"].any()


def test_it_resumes_at_its_set_times_with_its_gamma(monkeypatch):
    need_modules("serial")
    lab = Lab(monkeypatch, None)
    lab.press(0.5, "space")
    for pulse in range(40):
        lab.press(1 + 0.25 * pulse, "5")
    with closing(Terminal()) as port, closing(Terminal()) as box:
        (session,) = yoked.resume("sessions/window", options={"markers": port.address, "button_box": box.address})
        assert [code for code in port.received() if code] == [101, 1, 11, 21, 2, 12, 22]
    assert session.trials["scheduled_ms"].tolist() == [500, 2500, 500, 2500, 4500, 6700]
    assert session.info.participant.options["gamma"] == [2.2]
    assert yoked.verify(session).differences == ()


def test_a_person_goes_on_in_their_form_and_is_alone_on_the_next_list_of_bonuses(serve):
    """A right answer earned 10 points, and a wrong or a missed one 1."""
    server = serve("online.yaml", seed=1, options={"key_check": False})
    client = Client(server.url, "halfway", token="a" * 32)
    assert "Why?" in json.dumps(client.start())
    assert client.play()["kind"] == "end"
    status = yoked.status("online", bonus=0.1)
    assert sorted(status.table["state"]) == ["done", "done", "screened out"]
    assert (status.prolific(), status.prolific(wave=1)) == ("halfway,0.20", "listed,1.10")
    assert sorted(yoked.status("online").prolific().split()) == ["halfway", "listed"]  # the third had its own code


@pytest.mark.slow
def test_a_titration_goes_on_in_its_own_session():
    (stored,) = folders("titration")
    (session,) = yoked.titrate("sums.yaml", "sim/sdt").sessions
    (found,), (expected,) = table("titration", "titration"), table("unbroken", "titration")
    assert session.path.name == stored.name
    assert [found[key] for key in ("trials", "ratings_used", "set")] == ["80", "4", expected["set"]]
    assert found["mean_confidence"] == expected["mean_confidence"]


def test_a_study_that_is_yoked_to_an_import_has_nothing_left_to_run():
    cells = yoked.study("study.yaml", "study", dry_run=True).cells
    assert cells[["sessions", "complete"]].to_numpy().tolist() == [[1, 1]]
    assert yoked.verify(*folders("study/sessions"), "imported").differences == ()


@pytest.mark.parametrize(
    ("source", "map", "stored"),
    [("source.txt", "map.yaml", "imported"), ("item-source.csv", "item-map.yaml", "items-imported")],
)
def test_a_map_still_makes_its_import(source, map, stored):
    made = yoked.import_data("csv", source, "again", map=map)
    assert all(old.items() <= new.items() for old, new in zip(table(stored), table(made.path), strict=True))


@pytest.mark.slow
def test_the_bundle_and_the_plan_on_its_sources_give_the_numbers_of_the_source_file():
    rows = [line.split() for line in Path("source.txt").read_text("utf-8").splitlines()]
    accuracies = [mean(row[2] == row[3] for row in rows if row[0] == f"R{number}") for number in range(1, 9)]
    bundle = yoked.analyze("bundle", plan="bundle/plan.yaml").tables
    sources = yoked.analyze(["imported", "study/sessions"], plan="plan.yaml", set={"confidence_measures": False}).tables
    for tables in (bundle, sources):
        people = tables["participants"].query("participant_kind == 'human'")
        assert sorted(people["accuracy"]) == pytest.approx(sorted(accuracies))  # R9 has withdrawn
    promised = json.loads(Path("tables.json").read_bytes())
    assert {name: [one for one in columns if one in bundle[name]] for name, columns in promised.items()} == promised


@pytest.mark.slow
@pytest.mark.parametrize(("export", "expected"), [("parquet", [[2, 0], [2, 1]]), ("bids", [[4, 2 / 3]])])
def test_an_export_is_analysed(export, expected):
    people = yoked.analyze(export, set={"exclude.trials.repeated": False}).tables["participants"]
    assert sorted(people[["trials", "accuracy"]].to_numpy().tolist()) == expected
