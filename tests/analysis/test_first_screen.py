"""The page as a reader meets it, the choice of arms, and how a report is saved."""

import base64
import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from PIL import Image

import yoked
from support import CHOICE, ESTIMATE, cli, protocol, saved, studies
from support.browser import chromium, extent, lost_in_print, visit
from support.manual import Person
from support.server import Say

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_journal_figures")]
PERCENT = {"confidence": {"question": "How likely?", "min": 50, "max": 100, "probability": [0.5, 1]}}
QUICK = {"resamples": 100}


def always_left(messages):
    return "left" if "left" in messages[-1].parts[-1] else "90"


@pytest.fixture(scope="module")
def browser():
    with chromium(size=(1280, 800)) as opened:
        yield opened


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A stand-in for a person, a model that was yoked to them, and their report."""
    out, study = tmp_path_factory.mktemp("pair"), protocol(48, steps=(CHOICE, PERCENT), level=30)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("yoked.adapters.window.adapter.Window", Person)
        person = yoked.run(study, "psychopy", id="P1", seed=1, out=out / "sessions")
    model = yoked.run(study, always_left, yoke=person, out=out / "sessions")
    return person, model, yoked.analyze(out / "sessions", out=out / "report", set=QUICK)


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("L"))


def stimulus(session, trial):
    name = session.trials.set_index("trial").loc[trial, "stimulus_sha256"]
    return pixels((session.path / "stimuli" / f"{name}.png").read_bytes())


def shown(element):
    return pixels(base64.b64decode(element.find_element("tag name", "img").get_attribute("src").partition(",")[2]))


def test_the_first_screen_has_the_question_who_a_real_stimulus_the_findings_and_the_warnings(pair, browser):
    person, _, analysis = pair
    browser.get(analysis.report.as_uri())
    header = browser.find_element("tag name", "header")
    for words in (
        "does confidence follow accuracy?",
        "1 person; 1 session of the model",
        "side bias",
        *analysis.summary,
    ):
        assert words in header.text
    assert np.array_equal(shown(header.find_element("class name", "example")), stimulus(person, 1))
    assert len(header.find_elements("tag name", "img")) == 2
    assert extent(browser)[2] < 800
    assert "Routing" not in browser.page_source


def test_the_largest_disagreements_are_shown_and_lead_to_the_transcript(pair, browser):
    person, model, analysis = pair
    browser.get(analysis.report.as_uri())
    examples = browser.find_elements("css selector", "#where-they-differ-most .example")
    trials = [int(re.match(r"Trial (\d+)", example.text)[1]) for example in examples]
    apart = person.trials[person.trials["response"] != model.trials["response"]].set_index("trial")
    assert apart.loc[trials, "confidence"].tolist() == apart["confidence"].nlargest(4).tolist()
    assert np.array_equal(shown(examples[0]), stimulus(model, trials[0]))
    assert f"P1: {apart.loc[trials[0], 'response']}" in examples[0].text
    examples[0].find_element("tag name", "a").click()
    assert set(re.findall(r"Request \d+: trial (\d+)", browser.page_source)) == {str(trials[0])}
    reply = browser.find_element("class name", "reply")
    assert reply.location["y"] < 800
    assert np.array_equal(shown(browser.find_element("css selector", "section > .user")), stimulus(model, trials[0]))
    browser.find_element("partial link text", "Back to the report").click()
    assert browser.current_url == f"{analysis.report.as_uri()}#where-they-differ-most"


ONLY_ON_SCREEN = ("In full", "Details and", "The transcript of", "This browser", "Files for", "paper/", "pooled/")


def test_a_printed_report_holds_all_the_pages_text(pair, browser):
    browser.get(pair[2].report.as_uri())
    assert "Holm (1979)" in browser.page_source
    assert [text for text in lost_in_print(browser) if not text.startswith(ONLY_ON_SCREEN)] == []


def test_the_page_links_to_every_file_and_a_table_is_named_for_what_it_holds(pair, browser):
    folder = pair[2].report.parent
    browser.get(pair[2].report.as_uri())
    links = set(browser.execute_script("return [...document.links].map(link => link.href)"))
    files = {path.as_uri() for path in folder.rglob("*.*") if path.name not in ("report.html", "analysis.json")}
    assert links == files
    tables = {path.stem for path in folder.glob("paper/*_*.tex")}
    assert tables == {"main-measures_means", "data-quality_who-took-part", "all-findings_the-primary-claims"}


def test_a_transcript_folds_the_instructions_and_prints_whole(server, browser):
    thought = "\n".join(f"Thought number {number}." for number in range(200))
    server.queue = [
        Say("left", thinking=5, edit=lambda body: body["choices"][0]["message"].update(reasoning_content=thought))
    ]
    session = yoked.run("first", "openai/gpt-4o", base_url=server.url, pilot=True, options={"check_history": False})
    browser.get(yoked.show(session, trial=1, out="trial.html").path.resolve().as_uri())
    assert np.array_equal(shown(browser.find_element("css selector", "section > .user")), stimulus(session, 1))
    assert len(browser.find_elements("css selector", "details:not([open]) img")) == len(server.requests[0].images) - 1
    assert "You will see two boxes" not in browser.execute_script("return document.body.innerText")
    assert ("You will see two boxes" in browser.page_source, "number 199." in browser.page_source) == (True, True)
    assert lost_in_print(browser) == set()


def as_folder(*tables):
    Path("data").mkdir()
    pd.concat(tables).astype({"correct": int}).to_csv("data/trials.csv", index=False)
    return "data"


def test_24_arms_are_rows_against_the_peoples_band_and_never_overlaid(browser):
    rng = np.random.default_rng(0)
    models = (studies.people(rng, f"m{n:02}", 3, 30, bias=n / 12, kind="model") for n in range(23))
    analysis = yoked.analyze(as_folder(studies.people(rng, "lab", 4, 30), *models), out="report", set=QUICK)
    visit(browser, analysis.report)
    words, _, first_screen_px = extent(browser)
    assert (words < 2000, first_screen_px < 800) == (True, True)
    rows = analysis.figure("main-measures").axes[0]
    assert len(rows.get_yticklabels()) == 24
    people = analysis.tables["arms"].query("measure == 'accuracy'").iloc[0]
    band = rows.collections[-1].get_paths()[0].vertices[:, 0]
    assert (band.min(), band.max()) == pytest.approx((people["ci_low"], people["ci_high"]))
    panels = analysis.figure("scale-use").axes
    assert len(panels) == 24
    for panel in panels:
        lines = [line for line in panel.lines if line.get_linestyle() != ":"]
        assert len(lines) <= 2
        assert to_hex(lines[0].get_color()) == "#000000"
        assert all((np.diff(line.get_ydata()) >= 0).all() for line in lines)  # no sawtooth


def three_arms():
    rng = np.random.default_rng(1)
    return as_folder(
        *(
            studies.people(rng, name, 3, 30, kind=kind)
            for name, kind in (("a", "model"), ("b", "model"), ("c", "human"))
        )
    )


def test_arms_are_picked_renamed_and_ordered(tmp_path):
    data = three_arms()
    every = yoked.analyze(data, set=QUICK).tables["arms"].query("measure == 'accuracy'").set_index("arm")["value"]
    picked = yoked.analyze(data, arms=["b", "human"], set=QUICK)
    assert list(picked.tables["arms"]["arm"].unique()) == ["model (b)", "people (c)"]
    assert "Only 2 of 3 arms were picked" in str(picked)
    plan = saved(tmp_path, "format: 1\nnames: {b: Large, human: Students}\narms: [Large, a, Students]", "plan.yaml")
    named = yoked.analyze(data, plan=plan, set=QUICK).tables["arms"].query("measure == 'accuracy'")
    assert named["arm"].tolist() == ["Large", "model (a)", "Students"]
    assert named["value"].tolist() == every[["model (b)", "model (a)", "people (c)"]].tolist()
    with pytest.raises(yoked.InputError, match='two arms would be called "x"'):
        yoked.analyze(data, set={"names": {"a": "x", "b": "x"}})
    refused = cli("analyze", data, "--arms", "d")
    assert (refused.returncode, '--arms: "d" fits no arm. The arms are "people (c)"' in refused.stderr) == (2, True)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of a file")
def test_a_disk_that_fills_leaves_the_earlier_report_whole():
    import resource

    data = three_arms()
    yoked.analyze(data, out="report", arms="a", set=QUICK)
    before = contents("report")
    full = cli("analyze", data, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)))
    assert (full.returncode, "Traceback" in full.stderr) == (1, False)
    assert re.search(r"report\S*: the report cannot be written: .* The earlier report is unchanged", full.stderr)
    assert contents("report") == before


def test_a_file_that_cannot_be_replaced_leaves_the_earlier_report_whole(monkeypatch):
    data = three_arms()
    yoked.analyze(data, out="report", arms="a", set=QUICK)
    before = contents("report")

    def rename(source, target):
        if source == Path("report/participants.csv"):
            raise PermissionError(13, "It is open in another program", str(source))
        source.rename(target)

    monkeypatch.setattr("yoked.analysis.report.folder.rename", rename)
    with pytest.raises(yoked.YokedError, match=r"participants\.csv: the report cannot be written: It is open"):
        yoked.analyze(data, out="report", set=QUICK)
    assert contents("report") == before


@pytest.mark.parametrize(
    ("out", "message"), [("notes/report", "notes is a file"), ("/proc/report", "cannot be written")]
)
def test_a_folder_that_cannot_be_written_is_refused_before_any_data_are_read(out, message):
    if out.startswith("/proc") and sys.platform != "linux":
        pytest.skip("only Linux has a folder that nobody can write to")
    Path("notes").write_text("mine")
    with pytest.raises(yoked.InputError, match=message):
        yoked.analyze("no-such-folder", out=out)


def test_the_same_trials_give_the_same_numbers_whatever_their_sessions_are_named():
    study = protocol(8, steps=(CHOICE, PERCENT), level=10, block={"repeats": 6, "after": [ESTIMATE]})
    sources = yoked.run_many(study, "sim/sdt", seed=1, sessions=4, options={"d_prime": 1}, out="one")
    yoked.run_many(study, "sim/sdt", yoke="one", id="other", options={"d_prime": 2.5}, out="yoked")
    folders = [*(session.path for session in sources), *Path("yoked").glob("*/session.json")]
    folders = sorted(folder if folder.is_dir() else folder.parent for folder in folders)
    names = {folder.name: f"s{9 - number}" for number, folder in enumerate(folders)}
    for folder in folders:
        (new := Path("renamed", names[folder.name])).mkdir(parents=True)
        for file in (file for file in folder.iterdir() if file.is_file()):
            (new / file.name).write_bytes(
                re.sub("|".join(names), lambda m: names[m[0]], file.read_bytes().decode()).encode()
            )
    assert json.loads(Path("renamed/s9/session.json").read_text("utf-8"))["session"] == "s9"
    first, second = (yoked.analyze(paths, set={"routing.report": True}) for paths in (folders, "renamed"))
    assert first.findings == second.findings
    assert {"global", "pairs", "routing"} <= first.tables.keys()
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(
            table.select_dtypes("number"), second.tables[name].select_dtypes("number"), rtol=1e-12
        )
