"""Follows the pages of the manual as a reader would: saves each file, and runs each command and example."""

import ast
import dataclasses
import inspect
import re
import shlex
import tomllib
from pathlib import Path

import yaml
from typer.testing import CliRunner

import yoked
from support import CHOICE, ROOT, document
from yoked.adapters.simulated.sdt import SdtObserver, SdtOptions
from yoked.adapters.window.options import WindowOptions
from yoked.analysis.exchange.maps import TrialMap
from yoked.cli import app
from yoked.protocols.loader import read, validate

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
SHORTER = {
    "hf/HuggingFaceTB/SmolVLM-256M-Instruct": "openai/gpt-4o",
    "yoked neurofeedback ": "yoked neurofeedback --dry-run ",
    "docs/examples/": (ROOT / "docs/examples").as_posix() + "/",
}
"""What takes many minutes has tests of its own, with the real weights."""


class Person(SdtObserver):
    """Takes the window's place and its options."""

    kind = "human"
    Options = WindowOptions

    def __init__(self, setup):
        super().__init__(dataclasses.replace(setup, options=SdtOptions()))


def blocks(page):
    """Each fenced block, as its language, the name of its file if it has one, and its text."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for language, name, body in re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        named = re.match(r"# (\S+\.yaml)\n", body)
        yield language, named[1] if named else name, body


def commands(body):
    for old, new in SHORTER.items():
        body = body.replace(old, new)
    lines = body.replace("\\\n", " ").replace(" && ", "\n").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def yoked_command(words):
    result = CliRunner().invoke(app, words[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"
    assert words[1] != "check" or "warning" not in result.output
    return result.output


def follow(page, run=yoked_command):
    """Returns all that the page's commands printed."""
    printed, names = [], {}
    for language, name, body in blocks(page):
        if name:
            Path(name).write_text(body, encoding="utf-8")
            if language == "yaml" and {"tasks", "like"} & yaml.safe_load(body).keys():
                yoked.check(name)
            elif name == "map.yaml":
                validate(TrialMap, *read(name))
        elif language == "yaml":
            task = {"level": None, **yaml.safe_load(body)}
            assert task.keys() <= {"stimulus", "level", "factors", "level_sets", "steps"}, (
                f"{page}: start this block with `# NAME.yaml`:\n{body}"
            )
            if "kind: dot-cloud" in body and "pairs:" not in body:
                task["level"] = 5
            yoked.run(document(2, [CHOICE], task=task), "sim/sdt", out="fragments")
        elif language == "sh":
            printed += [run(words) if words[0] == "yoked" else _other_command(words) for words in commands(body)]
        elif language == "python":
            _python(page, body, names)
        else:
            assert language in ("toml", "text"), f"{page}: nothing checks a block of {language!r}"
            assert language == "text" or tomllib.loads(body)
    return "\n".join(printed)


def _other_command(words):
    """The test command is what runs now, and .ci/run does the installs. So only their names are checked."""
    line = " ".join(words)
    assert line.startswith("python -m pytest") or re.match(r"(uv )?pip install ", line), f"nothing checks: {line}"
    for extras in re.findall(r"\.\[(.*?)\]", line):
        assert set(extras.split(",")) <= PROJECT["optional-dependencies"].keys()
    return ""


def _python(page, body, names):
    if "SLURMCluster" not in body:
        exec(compile(body, str(page), "exec"), names)
        return
    calls = (node for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Call))
    (call,) = (node for node in calls if ast.unparse(node.func) == "yoked.run_many")  # there is no SLURM to run it on
    allowed = {*inspect.signature(yoked.run_many).parameters, *inspect.signature(yoked.run).parameters}
    assert {keyword.arg for keyword in call.keywords} <= allowed
