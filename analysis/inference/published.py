"""Figures from papers, to stand beside a user's own."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any

import yaml


@dataclass(frozen=True)
class Source:
    label: str
    credit: str


@cache
def _entries() -> list[dict[str, Any]]:
    return list(yaml.safe_load(files(__package__).joinpath("published.yaml").read_text("utf-8")))


def figures(protocol: str, case: str, measure: str) -> Iterator[tuple[Source, float]]:
    for entry in _entries():
        value = entry["figures"].get(measure, {}).get(case)
        if value is not None and any(fnmatchcase(protocol, pattern) for pattern in entry["protocols"]):
            yield Source(entry["label"], entry["credit"]), value
