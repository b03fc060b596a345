"""What the source may assume of a machine. Reading it reaches the lines that no test runs."""

import ast
import re
import subprocess
import sys
import tomllib
from collections import Counter

import pytest

from support import ROOT, missing

SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
FOLDERS = SETTINGS["tool"]["setuptools"]["package-dir"].values()
DISTRIBUTIONS = {
    "PIL": "pillow",
    "arabic_reshaper": "psychopy-lib",
    "bidi": "psychopy-lib",
    "docx": "python-docx",
    "distributed": "dask",
    "google": "google-genai",
    "psychopy": "psychopy-lib",
    "pydantic_core": "pydantic",
    "pyglet": "psychopy-lib",
    "serial": "pyserial",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
"""What brings each module, where that has another name."""
POSIX_ONLY = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}


def trees(*folders):
    return {path: ast.parse(path.read_bytes()) for folder in folders for path in (ROOT / folder).rglob("*.py")}


@pytest.fixture(scope="module")
def source():
    return trees(*FOLDERS)


def imported(nodes):
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}


@pytest.mark.slow
def test_the_declared_libraries_are_exactly_the_imported_ones(source):
    project = SETTINGS["project"]
    names = "lab", "lsl", "local", "cluster", "web"
    extras = [line for name in names for line in project["optional-dependencies"][name]]
    declared = {re.match(r"[\w-]+", line)[0].lower() for line in project["dependencies"] + extras}
    declared.remove("torchvision")  # transformers imports it, for most image processors
    declared.remove("requests")  # google-genai imports it, and older ones warn about chardet
    modules = imported([node for tree in source.values() for node in ast.walk(tree)]) - sys.stdlib_module_names
    assert {DISTRIBUTIONS.get(name, name.lower().replace("_", "-")) for name in modules - {"yoked"}} == declared


def test_every_module_and_test_file_can_be_imported_on_windows(source):
    files = source | {path: tree for path, tree in trees("tests").items() if not path.stem.endswith("_child")}
    assert [path for path, tree in files.items() if imported(tree.body) & POSIX_ONLY] == []


def takes_the_locales_encoding(call):
    if any(keyword.arg == "encoding" for keyword in call.keywords) or "'utf-8'" in ast.unparse(call):
        return False
    name = ast.unparse(call.func)
    if name == "open" or name.endswith(".open"):
        modes = [arg.value for arg in call.args if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
        return "b" not in modes[-1] if modes else name == "open" or name.endswith("path.open")
    as_text = any(keyword.arg == "text" for keyword in call.keywords) and name.startswith("subprocess.")
    return as_text or name.endswith((".read_text", ".write_text"))


@pytest.mark.slow
def test_the_source_names_an_encoding_wherever_it_opens_text(source):
    for wrong in ("path.read_text()", "probe.open('r+')", "open(name)", "subprocess.run(words, text=True)"):
        assert takes_the_locales_encoding(ast.parse(wrong, mode="eval").body)
    calls = ((path, node) for path, tree in source.items() for node in ast.walk(tree) if isinstance(node, ast.Call))
    assert [f"{path}:{call.lineno}" for path, call in calls if takes_the_locales_encoding(call)] == []


def git(*words):
    try:
        return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, check=True, encoding="utf-8").stdout
    except (OSError, subprocess.CalledProcessError):
        missing("this needs git and a clone")


def test_the_repository_can_be_cloned_on_windows():
    paths = git("ls-files", "-z").split("\0")[:-1]
    forbidden = re.compile(r'[<>:"\\|?*]|[. ](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d)([./]|$)', re.IGNORECASE)
    # pip clones a git URL into a temporary folder whose own path has about 80 of the 259 characters.
    assert [path for path in paths if forbidden.search(path) or len(path) > 170] == []
    assert [path for path, count in Counter(map(str.casefold, paths)).items() if count > 1] == []
    assert git("check-attr", "text", "tests/fixtures/any/trials.csv").endswith(": unset\n")
