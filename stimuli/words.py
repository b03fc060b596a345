"""The wording of generated items, read from words.yaml."""

import functools
from importlib import resources

import yaml

from yoked.core.spec import Spec


class Words(Spec):
    """Lists of names, and for each kind its sentences with their named gaps."""

    claim: tuple[str, str]
    letters: tuple[str, ...]
    days: tuple[str, ...]
    events: tuple[str, ...]
    arithmetic: dict[str, str]
    spatial: dict[str, str]
    temporal: dict[str, str]
    logic: dict[str, str]
    composite: dict[str, str]


@functools.cache
def words() -> Words:
    text = resources.files("yoked.stimuli").joinpath("words.yaml").read_text(encoding="utf-8")
    return Words.model_validate(yaml.safe_load(text))
