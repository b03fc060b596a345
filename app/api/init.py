"""Writing a commented protocol and study to start from."""

import itertools
import json
import math
import os
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from yoked.core.arguments import PathLike, argument
from yoked.core.errors import InputError, no_such, printable
from yoked.core.safe_writes import discard, replace_file
from yoked.core.spec import Name, first_problem
from yoked.core.yaml_document import parse
from yoked.protocols import loader
from yoked.runner.messages import command

PROTOCOL, STUDY = "protocol.yaml", "study.yaml"
_LEAST_SESSIONS = 4
_LONG_TEXT = 80
_TOP_LEVEL_KEY = re.compile(r"((?:^#.*\n)*^([\w.*-]+):.*\n(?:^(?: .*)?\n)*)", re.MULTILINE)
"""A key at the left margin, with the comments above it and all that is indented below it."""


def init(name: PathLike, *, like: str | None = None) -> Path:
    """Write a commented protocol and a commented study to start from. Both run as they are, with no key.

    Parameters
    ----------
    name
        The folder for `protocol.yaml` and `study.yaml`. Its last part is also the name of both.
    like
        A built-in protocol to copy, with all its keys and comments. By default a short dot task with confidence.

    Returns
    -------
    Path
        The folder.

    Raises
    ------
    InputError
        If either file exists, or there is no such built-in. Nothing has been written.

    Examples
    --------
    >>> folder = yoked.init("my-masking", like="masking")
    >>> yoked.check(folder / "protocol.yaml").protocol.name
    'my-masking'
    """
    folder = Path(name)
    title = _title(name)
    protocol = _data_file("init_protocol.yaml") if like is None else _copy_of(like)
    texts = {folder / PROTOCOL: protocol, folder / STUDY: _study_of(protocol)}
    for path in filter(os.path.lexists, texts):
        raise InputError(f"{printable(str(path))} exists already, and is never written over. Choose another name.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            replace_file(path, _renamed(text, title).encode("utf-8"))
    except OSError as error:
        for path in texts:
            discard(path)
        raise InputError(
            f"{printable(str(folder))}: no files can be written in this folder: {error.strerror}"
        ) from None
    return folder


def next_steps(folder: Path) -> str:
    """What `yoked init` prints."""
    words, protocol, study = _words(), folder / PROTOCOL, folder / STUDY
    commands = {
        "check": command("yoked", "check", protocol),
        "preview": command("yoked", "preview", protocol, "--out", folder / "preview.png"),
        "study": command("yoked", "study", study, "--out", folder / "results"),
    }
    lines = [words["written"].format(protocol=protocol, study=study)]
    for step, line in commands.items():
        lines += ["", words["next"][step], f"  {line}"]
    return "\n".join(lines)


def _data_file(name: str) -> str:
    return files("yoked.api").joinpath(name).read_text("utf-8")


def _words() -> Any:
    return yaml.safe_load(_data_file("init_words.yaml"))


def _title(folder: PathLike) -> str:
    last_part = Path(os.path.abspath(folder)).name if os.fspath(folder) else ""  # noqa: PTH100  # follows no link
    try:
        return TypeAdapter(Name).validate_python(last_part)
    except ValidationError as error:
        raise InputError(f"the folder's name is also the protocol's: {first_problem(error)}") from None


def _renamed(text: str, title: str) -> str:
    line = f"name: {json.dumps(title, ensure_ascii=False)}"
    return re.sub(r"^name: .*", lambda _: line, text, count=1, flags=re.MULTILINE)


def _study_of(protocol: str) -> str:
    """Groups are dealt in turn, so the sessions are rounded up to give each group equally many."""
    groups = len(parse(protocol, PROTOCOL).data.get("groups", ())) or 1
    sessions = groups * math.ceil(_LEAST_SESSIONS / groups)
    return _data_file("init_study.yaml").replace("SESSIONS", str(sessions))


def _copy_of(like: str) -> str:
    """A built-in as one file. A variant, which starts from another built-in, is written out in full."""
    known, words = loader.built_ins(), _words()
    name = loader.LAST_EXPERIMENTS.get(like, like)
    if name not in known:
        raise InputError(f"{argument('like')}: {no_such('built-in', like, known)}")
    keys, comments = loader.read(known[name])[0].data, _comment(words["opening"].format(like=like))
    while True:
        lines = known[name].read_text("utf-8").splitlines(keepends=True)
        opening = "".join(itertools.takewhile(lambda line: line.startswith("#"), lines))
        comments += "#\n" + _comment(words["source"].format(name=name)) + opening
        body = "".join(lines).removeprefix(opening)
        original = parse(body, name).data
        if "like" not in original:
            break
        name = original["like"]
    as_written = {key: text for text, key in _TOP_LEVEL_KEY.findall(body)}
    parts = []
    for key, value in keys.items():
        text = as_written.get(key, "")
        if value != original.get(key):
            text = _rewritten(key, value, text)
        parts.append(_comment(words["parts"].get(key, "")) + text)
    return comments + "".join(parts)


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in text.splitlines())


class _AsTyped(yaml.SafeDumper):
    """The loader reads every value as text, so only a text that would mean no value needs quotes."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        return self.DEFAULT_SCALAR_TAG if kind is yaml.ScalarNode and not tag.endswith(":null") else tag

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> yaml.MappingNode:
        if any(isinstance(value, str) and len(value) > _LONG_TEXT for value in mapping.values()):
            flow_style = False  # instructions are easier to edit without braces around them
        return super().represent_mapping(tag, mapping, flow_style)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _rewritten(key: str, value: Any, old: str) -> str:
    """A key that a variant changes. It keeps the comments that had a line of their own, and the blank line after it."""
    comments = "".join(re.findall(r"^ *(#.*\n)", old, re.MULTILINE))
    nested = isinstance(value, dict | list)
    style = None if nested else False
    text = yaml.dump(
        {key: value}, Dumper=_AsTyped, default_flow_style=style, sort_keys=False, allow_unicode=True, width=110
    )
    return comments + text + ("\n" if old.endswith("\n\n") else "")
