"""What goes from a report into a paper."""

import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

import yoked
from support import CHOICE, document, missing, protocol, saved
from support.server import Say, Server
from yoked.analysis.report.references import bibtex
from yoked.analysis.sections import apparatus, order, procedure
from yoked.protocols.loader import built_ins

AWKWARD = r"50% & a_b #1 {x} \input ~^"


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    out, server = tmp_path_factory.mktemp("paper"), Server()
    short = {"timeline.main.trials_per_task": 24}
    source = yoked.run("first", "sim/pixel", seed=1, label=AWKWARD, set=short, out=out / "sessions")
    options = {"temperature": 0.3, "system": "You are a volunteer.", "check_history": False}
    yoked.run(
        "first", "openai/gpt-4o", yoke=source, base_url=server.url, options=options, set=short, out=out / "sessions"
    )
    server.stop()
    return yoked.analyze(out / "sessions", out=out / "report", set={"resamples": 100, "exclude.trials.first": 2})


@pytest.fixture
def paper(analysis):
    return Path(shutil.copytree(analysis.report.parent / "paper", "paper"))


def run(folder, program, *arguments):
    if not shutil.which(program):
        missing(f"{program} is not on the PATH")
    done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def accuracies(analysis):
    return [f"{value:.1%}" for value in analysis.tables["arms"].query("measure == 'accuracy'")["value"]]


@pytest.mark.slow
def test_the_latex_tables_compile_with_the_reports_numbers(analysis, paper):
    assert "Overfull" not in run(paper, "pdflatex", "-halt-on-error", "-interaction=batchmode", "tables.tex") + (
        paper / "tables.log"
    ).read_text("latin-1")
    text = run(paper, "pdftotext", "tables.pdf", "-")
    assert all(words in text for words in (*accuracies(analysis), "simulated", "50% &", "input"))


@pytest.mark.slow
def test_the_word_file_opens_in_libreoffice(analysis, paper):
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    run(paper, "soffice", profile, "--headless", "--convert-to", "txt:Text (encoded):UTF8", "tables.docx")
    text = (paper / "tables.txt").read_text("utf-8")
    assert all(words in text for words in (*accuracies(analysis), "Table 1.", AWKWARD))


@pytest.mark.slow
def test_figures_come_at_a_journals_widths_and_can_be_restyled(analysis, paper):
    for column, width_mm in (("single", 89), ("double", 183)):
        with Image.open(paper / f"summary-{column}.png") as image:
            assert image.width / image.info["dpi"][0] * 25.4 == pytest.approx(width_mm, abs=0.1)
        points = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", (paper / f"summary-{column}.pdf").read_bytes())[1]
        assert float(points) / 72 * 25.4 == pytest.approx(width_mm, abs=0.1)
    figure = analysis.figure("main-measures", width_mm=120)
    figure.axes[0].set_title("Mine")
    figure.savefig("mine.svg")
    assert (figure.get_figwidth() * 25.4, "Mine" in Path("mine.svg").read_text("utf-8")) == (pytest.approx(120), True)
    with pytest.raises(yoked.InputError, match='Did you mean "summary"'):
        analysis.figure("sumary")


@pytest.mark.slow
def test_the_methods_are_words_and_their_references_compile(paper):
    text = (paper / "methods.txt").read_text("utf-8")
    for words in (
        "One box held 313 dots", "the stimulus for 300 ms", "2-down, 1-up staircase (Levitt 1971)",
        "“Which box holds more dots?”", "A page of instructions read", "the version gpt-4o-version-1",
        "a temperature of 0.3", "the system prompt “You are a volunteer.”", "Reply with exactly one of these options",
        "among the first 2 of its task (4 trials)", "Holm (1979)", "draws on Rouault et al. (2018).",
        "The order of blocks was “practice” (warm-up); then “main” (dots) 3 times.", "none had to be restated",
        "Token confidence was the probability", "it was known on 70 of 70 trials",
    ):  # fmt: skip
        assert words in text
    assert not re.search("missing|To restate|cut into|regressed|cumulative normal", text)  # none of which took place
    assert not re.search(r"[a-z]_[a-z]|None|127\.0\.0\.1", text.replace(AWKWARD, ""))
    keys = re.findall(r"@\w+\{(\w+),", (paper / "references.bib").read_text("utf-8"))
    assert {"Yoked", "Levitt1971", "Holm1979", "Rouault2018", "Hautus1995"} <= set(keys)
    assert not {"Fleming2018", "Watson2017", "Rouault2019", "Peirce2019"} & set(keys)

    every = Path(procedure.__file__).parents[1] / "report" / "references.bib"
    (paper / "every.bib").write_text(bibtex("") + every.read_text("utf-8"), "utf-8")
    (paper / "cite.aux").write_text("\\citation{*}\n\\bibstyle{apalike}\n\\bibdata{every}\n")
    run(paper, "bibtex", "cite")
    assert (paper / "cite.bbl").read_text("utf-8").count("\\bibitem") == every.read_text("utf-8").count("\n@") + 2


def tasks_in_words(source):
    stored = yoked.load(source).model_dump(mode="json")
    return " ".join(procedure._tasks(list(stored["tasks"]), stored, ()))


@pytest.mark.parametrize("name", built_ins())
def test_every_built_in_is_told_without_keys(name):
    assert not re.search("of the kind|None|[{][{%]", tasks_in_words(name) + order_in_words(name))


def test_a_key_that_varies_is_never_told_as_its_stored_constant():
    factors = {"many": {"set": "stimulus.base", "values": [10, 30]}}
    task = {"factors": factors, "level_sets": {"set": "steps.choice.ms", "min": 1, "max": 900, "stimulus_level": 5}}
    steps = [{"choice": CHOICE["choice"] | {"ms": 777}}]
    text = tasks_in_words(document(steps=steps, level=[50, 100], task=task))
    assert ("held 10 or 30 dots" in text, "for 50 or 100 ms" in text, "777" in text) == (True, True, False)


@pytest.mark.slow
def test_the_methods_count_the_replies_that_were_restated_asked_again_or_lost(server):
    refusal = Say("No.", "refused")
    server.queue = [Say("left or right"), Say("left"), refusal, Say("right"), refusal, refusal, refusal]
    session = yoked.run(protocol(4, [CHOICE]), "openai/gpt-4o", base_url=server.url)
    text = " ".join(part.text for part in yoked.analyze(session)._page.methods)
    assert (
        "Of the 4 analysed answers of openai/gpt-4o, 1 could be read only when restated; 1 came only when the "
        "question was put again; 1 counted as missing (1 refused)."
    ) in text


def methods_of(sessions, **plan):
    return " ".join(part.text for part in yoked.analyze(sessions, plan=plan)._page.methods)


def test_the_methods_count_a_rating_that_was_asked_anew_on_an_analysed_trial():
    replies = iter(["left", "", "60", "left", "", "70", "left", "80"])
    rating = {"confidence": {"question": "How likely?", "min": 50, "max": 100, "probability": [0.5, 1]}}
    session = yoked.run(protocol(3, [CHOICE, rating]), lambda messages: next(replies))
    text = methods_of(session, exclude={"trials": {"first": 1}})
    assert re.search(r"Of the 4 analysed answers of \S+, 1 came only when the question was put again\.", text)
    assert "from 50 to 100, taken as probabilities from 0.5 to 1)" in text


def test_an_unfinished_session_is_told_as_such_and_not_as_a_shorter_design():
    replies = iter(["left"] * 7)
    with pytest.raises(yoked.YokedError):
        yoked.run_many(protocol(2, [CHOICE], block={"repeats": 2}), lambda _: next(replies), sessions=2, out="runs")
    text = methods_of("runs")
    assert ("A session had 2 blocks of 2 trials." in text, "as far as they went: 1 of 2 in" in text) == (True, True)


def test_the_methods_cover_each_variant_of_a_protocol():
    told = document(2, [CHOICE])
    untold = document(3, [CHOICE])
    told["timeline"].insert(0, {"say": "Look closely."})
    for label, keys in (("a", told), ("b", told | {"history": "trial"}), ("c", untold)):
        yoked.run(keys, "sim/sdt", label=label, out=label)
    text = methods_of(["a", "b", "c"])
    assert " with sim/sdt (a) and sim/sdt (b). " in text
    assert (
        "For sim/sdt (c), the procedure differed as follows. A session had 1 block of 3 trials. "
        "For sim/sdt (c), the following did not apply. A page of instructions read: “Look closely.”"
    ) in text


def order_in_words(source):
    stored = yoked.load(source).model_dump(mode="json")
    return " ".join(order.sentences([SimpleNamespace(protocol=stored, matches=set(), human=True)]))


def test_the_methods_give_the_order_of_blocks_for_each_group():
    text = order_in_words("katyal-2025")
    assert "“baseline” (perception) and “baseline” (memory), in an order drawn at random for each session; then" in text
    assert (
        "The group memory-perception-negative had “negative” (memory), then “test” (perception), then “positive” "
        "(memory), then “test” (perception)."
    ) in text


@pytest.mark.parametrize(
    ("clock", "words"),
    [
        ({"every_ms": {"min": 5000, "max": 6000}, "first_ms": 20}, "after 20 ms, and the others at intervals drawn"),
        ({"every_ms": [4000, 8000], "start_key": "t"}, "the key t: the first after 0 ms, and the others at intervals"),
        ({"onsets_s": [1, 9], "wait": "blank"}, "the protocol lists (1 to 9 s), with a blank screen in between"),
    ],
)  # fmt: skip
def test_the_methods_say_when_trials_were_due(clock, words):
    assert words in order_in_words(saved(Path(), document(2, [CHOICE], block={"clock": clock})))


def test_the_methods_list_markers_only_where_they_were_sent():
    stored = yoked.load("dots-meg").model_dump(mode="json")
    sent, tried = (
        SimpleNamespace(protocol=stored, participant=SimpleNamespace(options={"markers": port}))
        for port in ("serial:COM3@9600", "none")
    )
    assert list(apparatus._recording([tried])) == []
    (text,) = apparatus._recording([sent, tried])
    assert text.startswith("Markers were sent by serial port in 1 session, for a block's zero (100), the onset of")
    assert "the answer to the step “choice” (21 for correct and 22 for incorrect)" in text
