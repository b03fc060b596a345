"""Follows the pages of the manual as a reader would: saves each file, and runs each command and example."""

import ast
import contextlib
import dataclasses
import inspect
import re
import shlex
import tomllib
from pathlib import Path
from unittest import mock

import yaml
from typer.testing import CliRunner

import yoked
from support import CHOICE, ROOT, document
from yoked.adapters.simulated.sdt import SdtObserver, SdtOptions
from yoked.adapters.window.options import WindowOptions
from yoked.cli import app
from yoked.engine.play.rehearsal import page_reply
from yoked.protocols import loader

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REPLACED = {
    "hf/HuggingFaceTB/SmolVLM-256M-Instruct": "openai/gpt-4o",  # its weights take minutes, and have their own tests
    "docs/examples/": (ROOT / "docs/examples").as_posix() + "/",
}
AT_MOST = {"trials_per_task": 4, "repeats": 3}
"""Files are read as if they said no more than this, but for `init` and a command whose output the page quotes."""
RUN_BY_THE_BROWSER_TESTS = {"Start", "Watch"}
"""The titles of the blocks that tests/browser/test_manual.py runs, with a real proxy and a person in Chromium."""

_FENCE = re.compile(r"^ *```(.*)\n((?s:.*?))^ *```\n", re.MULTILINE)
_PROGRAM = re.compile(r"(yoked|python3?|pip|uv|mkdocs|caddy|git|npm|ruff|mypy|pytest|source|cd) |\.ci/|lint-imports")


class Person(SdtObserver):
    """Takes the window's place and its options."""

    kind = "human"
    Options = WindowOptions

    def __init__(self, setup):
        super().__init__(dataclasses.replace(setup, options=SdtOptions()))

    def respond(self, turn, truth):
        if page := turn.form_page:
            return page_reply(page, truth.meanings)
        return super().respond(turn, truth)


def parts(page):
    """A page in order, as (language, title, text). What stands between the fenced blocks has the language "prose"."""
    pieces = _FENCE.split((ROOT / page).read_text(encoding="utf-8"))
    for prose, opening, body in zip(pieces[:-1:3], pieces[1::3], pieces[2::3], strict=True):
        yield "prose", "", prose
        fence = re.fullmatch(r'(\w+)(?: title="(.+)")?', opening)
        assert fence, f'{page}: the site needs ```LANGUAGE or ```LANGUAGE title="NAME", and not ```{opening}'
        named = re.match(r"# (\S+\.yaml)\n", body)
        yield fence[1], named[1] if named else fence[2] or "", body
    yield "prose", "", pieces[-1]


def blocks(page):
    return [part for part in parts(page) if part[0] != "prose"]


def commands(body):
    for old, new in REPLACED.items():
        body = body.replace(old, new)
    lines = body.replace("\\\n", " ").replace(" && ", "\n").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def mentions(language, text):
    """The commands that stand outside a block of `sh`: within a sentence, or as a line of plain text."""
    candidates = {"prose": re.findall(r"`([^`]+)`", text), "text": text.splitlines()}.get(language, [])
    lines = (" ".join(candidate.split()) for candidate in candidates)
    return [words for line in lines if _PROGRAM.match(line) for words in commands(line)]


def is_pattern(words):
    """Whether it only names a command, as `yoked check` does, or has a place to fill in, as `yoked resume SESSION`."""
    only_named = len(words) < 3 or words[2].startswith("-")
    return only_named or any(re.fullmatch(r"…|\[?[A-Z][A-Z-]*(\.\.\.)?\]?", word) for word in words)


def yoked_command(words):
    words = [
        str(path)
        for word in words
        for path in (sorted(Path().glob(word[:-1] + "[!.]*")) if word.endswith("/*") else [word])
    ]
    words, file = (words[:-2], words[-1]) if words[-2] == ">" else (words, None)
    result = CliRunner().invoke(app, words[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"
    assert words[1] != "check" or "warning" not in result.output
    if file:
        Path(file).write_text(result.stdout, encoding="utf-8")
    return result.output


def _shrink(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        if isinstance(value, dict | list):
            _shrink(value)
        elif key in AT_MOST:
            data[key] = str(min(int(value), AT_MOST[key]))


def smaller():
    """Shortens protocols and sets as their files are read, so that a session stores the short one and verifies."""
    read_whole = loader.read_document

    def read(path, name):
        found = read_whole(path, name)
        if "'back':" not in str(found.data):  # a draw that looks back needs more trials
            _shrink(found.data)
        return found

    return mock.patch.object(loader, "read_document", read)


def follow(page, run=yoked_command):
    """Returns all that the page's commands printed. Those of other programs are left to test_docs.py."""
    printed, names, found = [], {}, list(parts(page))
    for place, (language, title, body) in enumerate(found):
        is_quoted = language == "sh" and [part[1] for part in found[place + 2 : place + 3]] == ["output"]
        is_copied = language == "sh" and "yoked init" in body
        with contextlib.nullcontext() if is_quoted or is_copied else smaller():
            if language == "sh" and title not in RUN_BY_THE_BROWSER_TESTS:
                printed += [run(words) for words in commands(body) if words[0] == "yoked"]
            elif language == "python":
                _python(page, body, names)
            elif language == "r":
                _r(body)
            elif title == "output":
                assert body in printed[-1], f"{page} quotes what was not printed:\n{printed[-1][:2000]}"
            else:
                printed += [run(w) for w in mentions(language, body) if w[0] == "yoked" and not is_pattern(w)]
        if language not in ("prose", "sh", "python", "r") and title != "output":
            _file(page, language, title, body)
    return "\n".join(printed)


def _file(page, language, title, body):
    assert language in ("yaml", "toml", "text"), f"{page}: nothing checks a block of {language!r}"
    if title:
        Path(title).write_text(body, encoding="utf-8")
    if language == "toml":
        assert tomllib.loads(body)
    elif language == "yaml" and not title:
        _part_of_a_task(page, body)
    elif language == "yaml" and {"tasks", "like"} & yaml.safe_load(body).keys():
        yoked.check(title)


def _part_of_a_task(page, body):
    task = {"level": None, **yaml.safe_load(body)}
    assert task.keys() <= {"stimulus", "level", "factors", "level_sets", "steps", "draws"}, (
        f"{page}: start this block with `# NAME.yaml`:\n{body}"
    )
    if "draws" in task or ("kind: dot-cloud" in body and "pairs:" not in body):
        task["level"] = 5
    yoked.run(document(2, [CHOICE], task=task), "sim/sdt", out="fragments")


def _python(page, body, names):
    if "SLURMCluster" not in body:
        exec(compile(body, str(page), "exec"), names)
        return
    calls = (node for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Call))
    (call,) = (node for node in calls if ast.unparse(node.func) == "yoked.run_many")  # there is no SLURM to run it on
    allowed = {*inspect.signature(yoked.run_many).parameters, *inspect.signature(yoked.run).parameters}
    assert {keyword.arg for keyword in call.keywords} <= allowed


def _r(body):
    """R is not among the tests' needs. The table must be there, with each column that the code uses."""
    (path,) = re.findall(r'read.csv\("(.*?)"', body)
    made = re.findall(r"\$(\w+) <-", body)
    used = re.findall(r"\$(\w+)|, (\w+) ==", body)
    terms = (name for formula in re.findall(r"mer\((.*?), ", body) for name in re.findall(r"[a-z_]+\b(?!\()", formula))
    assert {*map("".join, used), *terms} <= {*Path(path).read_text("utf-8").partition("\n")[0].split(","), *made}
