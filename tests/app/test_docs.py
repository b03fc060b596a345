"""The manual's commands and examples, run as they are written. Hosted models answer on loopback."""

import json
import os
import re
import subprocess
import sys

import nbformat
import pytest
import yaml
from nbclient import NotebookClient

import yoked
from support import ROOT, cli, column, folders, saved, shared
from support.manual import PROJECT, Person, blocks, follow, yoked_command

PAGES = ["README.md", "CONTRIBUTING.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
GENERATED = ["docs/api.md", "docs/columns.md", "docs/reference.md"]
ONE_STUDY = [f"docs/{name}.md" for name in ("protocols", "lab", "models", "routing", "stimuli")]
"""Each of these goes on from the files of those before it."""
OWN_TEST = ["docs/extending.md", "docs/neurofeedback.md"]


def has_examples(page):
    return any(language != "text" for language, _, _ in blocks(page))


@pytest.fixture(autouse=True)
def _stand_ins(server, monkeypatch):
    monkeypatch.setattr("yoked.adapters.window.adapter.Window", Person)
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.setenv(name, server.url)


@pytest.mark.slow
def test_a_study_from_its_protocol_to_a_report_on_three_yoked_models(desktop, tmp_path):
    def run(words):
        if words[1] != "doctor" and "--pilot" not in words:
            return yoked_command(words)
        desktop.start(*words[1:])
        code, output = desktop.play_blindly()
        assert code == 0, output
        return output

    printed = "\n".join(follow(page, run) for page in ONE_STUDY)
    assert "psychopy, human, pilot: complete, 6 of 6 trials" in printed
    (person,) = (folder for folder in folders("people") if "pilot" not in folder.name)
    assert len(folders("models")) == 3
    assert all(column(one, "stimulus_sha256") == column(person, "stimulus_sha256") for one in folders("models"))
    assert (tmp_path / "report" / "report.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if p not in GENERATED + ONE_STUDY + OWN_TEST and has_examples(p)])
def test_every_command_and_example_of_a_page_succeeds(page):
    follow(page)


@pytest.mark.slow
def test_the_neurofeedback_commands_pass_their_dry_runs(text_model, monkeypatch):
    def run(words):
        return yoked_command(
            [re.sub(r"(?<=file=).*", lambda m: str(shared(f"data/sentences/{m[0]}")), w) for w in words]
        )

    assert follow("docs/neurofeedback.md", run).count("Nothing was run.") == 3


@pytest.mark.slow
def test_the_notebook_runs_in_a_kernel_and_its_session_opens_without_it(tmp_path):
    cells = [body for language, _, body in blocks("docs/extending.md") if language == "python"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(body) for body in cells])
    NotebookClient(notebook, timeout=200, kernel_name="python3").execute()
    assert ["image/png" in cell.outputs[-1].data for cell in notebook.cells if cell.outputs] == [True, True, False]
    assert "Stimuli are equal on all 20 trials" in "".join(out.get("text", "") for out in notebook.cells[-1].outputs)

    folder = folders("sessions")[0]
    session = yoked.Session(folder)
    assert session.info.protocol["tasks"]["lines"]["stimulus"] == {"kind": "lines", "length_px": 120}
    assert (session.trials["stim_longer_px"] == 120 + session.trials["level"]).all()
    assert session.trials["effort"].between(1, 5).all()
    assert 'there is no stimulus kind "lines"' in cli("verify", folder).stderr

    installed = tmp_path / "site" / "lines-1.dist-info"
    installed.mkdir(parents=True)
    saved(installed.parent, "\n".join(cells[:2]), "lines.py")
    saved(installed, "Name: lines\nVersion: 1\n", "METADATA")
    saved(installed, "[yoked.kinds]\nlines = lines\n", "entry_points.txt")
    assert (
        cli(
            "verify", folder, env={**os.environ, "PYTHONPATH": os.pathsep.join([str(installed.parent), *sys.path])}
        ).returncode
        == 0
    )


@pytest.mark.slow
def test_the_longer_example_runs_with_no_warning():
    path = ROOT / "docs/examples/study.yaml"
    assert yoked.check(path).warnings == ()
    assert yoked.verify(yoked.run(path, "sim/pixel"))


def holds(now, promised):
    if not (isinstance(now, dict) and isinstance(promised, dict)):
        return now == promised
    return all(key in now and holds(now[key], value) for key, value in promised.items())


def is_widened(promise, public):
    """Whether a required key may now be left out, a bound now takes at least as much, or a default has more keys."""
    if default := re.fullmatch(r"(key .* )`(\{.*\})`", promise):
        now = (line.removeprefix(default[1]).strip("`") for line in public if line.startswith(default[1] + "`"))
        return any(holds(json.loads(text), json.loads(default[2])) for text in now)
    if promise.endswith(" required"):
        return promise.removesuffix(" required") in public
    if not (bound := re.fullmatch(r"(key .* (from|up to)) (\S+)", promise)):
        return False
    now = [float(line.split()[-1]) for line in public if line.startswith(f"{bound[1]} ")]
    return all(value <= float(bound[3]) if bound[2] == "from" else value >= float(bound[3]) for value in now)


@pytest.mark.slow
def test_the_reference_is_current_and_all_that_was_promised_is_in_it(tmp_path):
    subprocess.run([sys.executable, "-B", ROOT / "docs/generate", "--out", ".", "--surface", "public.txt"], check=True)
    for page in GENERATED:
        assert (tmp_path / page[5:]).read_text("utf-8") == (ROOT / page).read_text("utf-8"), "run python docs/generate"
    places = (tmp_path, ROOT / "tests/fixtures/format-1", ROOT / "tests/fixtures/unreleased")
    public, promised, added = (set((folder / "public.txt").read_text("utf-8").splitlines()) for folder in places)
    assert [line for line in sorted(promised - public) if not is_widened(line, public)] == [], (
        "a release promised these"
    )
    assert public - promised == added, "these become promises: run python docs/generate, or make them private"


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text("utf-8")):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], file


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in PAGES[1:] if f"]({page})" not in readme] == []


def test_the_citation_names_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert (citation["version"], citation["license"]) == (PROJECT["version"], PROJECT["license"])
