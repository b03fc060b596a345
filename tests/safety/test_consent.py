"""A person can always decline, and a refusal that an earlier release ignored reaches no result."""

import shutil
from pathlib import Path

import pytest

import yoked
from support import ROOT, cli_here, column, everything_under, folders
from support.browser import chromium
from support.online import Client, Visitor

pytestmark = pytest.mark.usefixtures("no_journal_figures")
PID = "5f1e2d3c4b5a69788796a5b4"


@pytest.fixture(autouse=True)
def _copy():
    shutil.copytree(ROOT / "tests/fixtures/0.2.0-faults", ".", dirs_exist_ok=True)


@pytest.fixture
def source():
    return yoked.run("asked.yaml", "sim/sdt", seed=1, out="source")


def stored(id):
    (folder,) = (one for one in folders("refused") if yoked.Session(one).info.participant.id == id)
    return folder


@pytest.mark.slow
def test_a_yoked_person_declines_on_the_page_and_is_neither_stored_nor_paid(serve, source):
    url = serve("asked.yaml", yoke=source, completion_code="PAY-ME").url
    with chromium() as browser:
        visitor = Visitor(browser)
        visitor.enter(f"{url}?id={PID}")
        visitor.answer("Agree?", "2", "ENTER")
        assert "PAY-ME" not in visitor.see("You have chosen not to take part")["text"]
    (folder,) = folders("online")
    assert (column(folder, "trial"), bool(yoked.verify(folder))) == ([], True)
    assert [path for path, content in everything_under("online").items() if PID.encode() in content] == []
    assert cli_here("status", "online", "--prolific").stdout.strip() == ""


@pytest.mark.slow
def test_a_yoked_person_declines_in_the_window(desktop, source):
    desktop.start("run", "asked.yaml", "--participant", "psychopy", "--yoke", source.path, "--option", "key_check=no")
    desktop.see("Agree?", 20)
    desktop.press("2", "Return")
    code, output = desktop.play_blindly()
    assert (code, "consent was declined" in output) == (0, True), output
    assert column(*folders("sessions"), "trial") == []


def test_a_yoked_model_follows_its_source_whatever_it_says_to_the_consent(source):
    def unwilling(messages):
        return "I do not agree" if "Agree?" in str(messages[-1].parts) else "left"

    model = yoked.run("asked.yaml", unwilling, yoke=source)
    assert (model.replies["value"][0], len(model.trials)) == ("I do not agree", 2)
    assert yoked.verify(model)


def test_verify_names_each_ignored_refusal():
    result = cli_here("verify", "refused")
    named = [line for line in result.stdout.splitlines() if "declined consent" in line]
    assert (result.returncode, len(named)) == (1, 2)
    assert [str(stored(id)) in "".join(named) for id in ("said-no", "said-no-and-left", "said-yes")] == [1, 1, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["analyze", *(f"export {format}" for format in ("bids", "confidence-database", "parquet"))]
)
def test_an_ignored_refusal_enters_no_analysis_or_export(command):
    assert column(stored("said-no"), "trial") == ["1", "2"]
    result = cli_here(*command.split(), "refused", "--out", "out")
    assert result.returncode == 0, result.stderr
    if command == "analyze":
        assert column("out", "trials", "participants") == ["2"]
    else:
        assert "2 trials of 1 session" in result.stdout
    assert [path for path, content in everything_under("out").items() if b"said-no" in content] == []


def test_an_ignored_refusal_is_not_paid_yoked_to_or_taken_further(serve, source):
    assert cli_here("status", "refused", "--prolific").stdout.split() == ["said-yes"]
    with pytest.raises(yoked.InputError, match="declined consent"):
        yoked.run("asked.yaml", "sim/sdt", yoke=stored("said-no"))
    left = stored("said-no-and-left")
    before = Path(left, "journal.jsonl").read_bytes()
    returning = Client(serve("asked.yaml", "refused", yoke=source).url, "said-no-and-left")
    assert "Agree?" in str(returning.start()["screens"])
    assert Path(left, "journal.jsonl").read_bytes() == before
