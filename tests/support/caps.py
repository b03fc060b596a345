"""Running Yoked under a cap on memory and CPU time, and the limits as docs/limits.md states them."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support import CHOICE, ROOT, document, saved

_ROW = re.compile(r"^\| (.+?) \| ([\d,]+)( MB)? \|", re.MULTILINE)
PAGE = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
STATED = {what: int(number.replace(",", "")) * (10**6 if mb else 1) for what, number, mb in _ROW.findall(PAGE)}
"""The tests take each limit from the page, so that they fail if the page and the code disagree."""
_IMPORTS = {
    "run": "yoked.run",
    "verify": "yoked.verify",
    "stimuli": "yoked.make_set",
    "import": "import yoked.exchange.importing",
    "analyze": "yoked.analyze",
}


@dataclass
class Outcome:
    code: int
    """The exit code, or minus the signal that ended the process."""
    out: str
    err: str


class Capped:
    """`megabytes` come on top of the imported libraries. The caps leave several times what the work needs."""

    def __init__(self, folder):
        self._outputs = [folder / "out", folder / "err"]
        # Each thread of BLAS, malloc or Arrow would set aside address space, which the cap counts.
        quiet = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
        own = {
            name: value for name, value in os.environ.items() if not re.match("OPENAI|ANTHROPIC|GOOGLE|GEMINI", name)
        }
        self._child = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("capped_child.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env={**own, **quiet, "PYTHONUTF8": "1", "YOKED_CACHE": str(folder)},
        )

    def python(self, code, *, megabytes=400, seconds=15, prepare=""):
        job = {"code": code, "prepare": prepare, "megabytes": megabytes, "seconds": seconds}
        job |= {"folder": str(Path.cwd()), "outputs": list(map(str, self._outputs))}
        print(json.dumps(job), file=self._child.stdin, flush=True)
        code = int(self._child.stdout.readline())
        return Outcome(code, *(path.read_text(encoding="utf-8") for path in self._outputs))

    def cli(self, *arguments, prepare="", **caps):
        code = f"import sys; sys.argv = {['yoked', *map(str, arguments)]!r}; yoked.cli.main()"
        return self.python(code, prepare=f"{_IMPORTS.get(arguments[0], 'yoked.check')}\n{prepare}", **caps)

    def works(self, *arguments, **caps):
        outcome = self.cli(*arguments, **caps)
        assert outcome.code == 0, outcome.err[-2000:]
        return outcome.out

    def refuses(self, *arguments, code=2, **caps):
        """The message of a refusal, which is short and leaves no file behind."""
        before = set(Path().iterdir())
        outcome = self.cli(*arguments, **caps)
        message = outcome.err + outcome.out
        assert (outcome.code, "Traceback" in message, len(message) < 3000) == (code, False, True), message[-2000:]
        assert set(Path().iterdir()) == before
        return message

    def stop(self):
        self._child.communicate()


def names_the_limit(message, what):
    limit = STATED[what]
    spelled = f"{limit // 10**6} MB" if f"| {what} | {limit // 10**6} MB" in PAGE else f"{limit}|{limit:,}"
    return re.search(rf"(?<![\d,])({spelled})(?!,?\d)", message) is not None


def check(content):
    """Save a protocol, and give the arguments that check it."""
    return "check", saved(Path(), content if isinstance(content, str) else json.dumps(content))


def showing(stimulus, level=None):
    return check(document(1, [CHOICE], level, task={"stimulus": stimulus}))


def items(text, name="items.csv"):
    if text is not None:
        saved(Path(), text, name)
    return showing({"kind": "items", "file": name, "options": ["a", "b"]})


def padded(name, size):
    """Fill a file up with zeros, which take no room on disk."""
    Path(name).touch()
    os.truncate(name, size)
    return name
