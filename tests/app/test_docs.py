import re
import subprocess
import sys

import pytest

import yoked
from support import ROOT, saved

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def first_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_readmes_python_runs(tmp_path):
    script = saved(tmp_path, first_block("README.md", "python"), "readme.py")
    assert b"Stimuli are equal on all 64 trials" in subprocess.run([sys.executable, script], capture_output=True).stdout


def test_the_example_protocols_run_with_no_warning(tmp_path):
    for path in (saved(tmp_path, first_block("docs/protocols.md", "yaml")), ROOT / "docs/examples/study.yaml"):
        assert yoked.check(path).warnings == ()
        assert yoked.verify(yoked.run(path, "sim/pixel"))


def test_the_example_set_is_drawn(tmp_path):
    spec = re.search(r"```yaml\n(format.*?)```", (ROOT / "docs/stimuli.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    assert len(yoked.make_set(saved(tmp_path, spec), "my-set").manifest) == 120


def test_the_reference_is_current():
    code = "import sys, make_reference; sys.stdout.buffer.write(make_reference.reference().encode())"
    made = subprocess.run([sys.executable, "-B", "-c", code], cwd=ROOT / "docs", capture_output=True, check=True)
    assert made.stdout.decode() == (ROOT / "docs/reference.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_analysis_guides_plan_and_python_run(tmp_path):
    people = yoked.run_many("first", "sim/pixel", sessions=2, seed=1, out="people")
    yoked.run("first", "sim/sdt", yoke=people[0], out="models")
    plan = first_block("docs/analysis.md", "yaml").replace("openai/gpt-4o", "sim/sdt").replace("human", "sim/pixel")
    saved(tmp_path, plan, "plan.yaml")
    exec(first_block("docs/analysis.md", "python"), {})
    assert (tmp_path / "report" / "contrasts.csv").read_text("utf-8").count("sim/sdt,sim/pixel,dots") == 2
