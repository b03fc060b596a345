"""Puts a stored stimulus, staircase or step into words, by the templates in procedure.yaml."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import yaml

from yoked.analysis.wording import counted, listed, one_of, qualified
from yoked.core.columns import number_text
from yoked.stimuli.kinds.items.bank import Summary

if TYPE_CHECKING:
    import jinja2

Keys = Mapping[str, Any]
_PLAIN = {"ms": "in ms", "deg": "in degrees", "px": "in pixels", "s": "in seconds"}
_KEPT = "\u00a0"
"""Stands for a space of the user's own text while the template's spaces are tidied."""


def value(found: Any) -> str:
    if isinstance(found, list | tuple):
        return "/".join(map(value, found))
    if isinstance(found, dict):
        return span(found) if {"min", "max"} <= found.keys() else settings(found)
    return number_text(float(f"{found:.6g}")) if isinstance(found, float) else str(found)


def span(found: Any) -> str:
    """Of a range, a grid or one number."""
    if isinstance(found, dict):
        found = [found["min"], found["max"]]
    if not isinstance(found, list):
        return value(found)
    return " to ".join(dict.fromkeys(map(value, (min(found), max(found)))))


def either(found: Any) -> str:
    return one_of(map(value, found)) if isinstance(found, list) else value(found)


def plain(key: str) -> str:
    """`size_deg` as “size in degrees”."""
    if key == "ms":
        return "duration in ms"
    return " ".join(_PLAIN.get(word, word) for word in key.split("_"))


def settings(keys: Keys) -> str:
    """The plain parameters of a kind that has no template."""
    shown = (
        f"{plain(key)} {value(found)}"
        for key, found in keys.items()
        if key not in ("kind", "keep")
        and found not in (None, [], {}, "")
        and found is not False
        and len(str(found)) < 60
    )
    return ", ".join(shown)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    templates: dict[str, str] = {}
    for name, entry in yaml.safe_load(files(__package__).joinpath("procedure.yaml").read_text("utf-8")).items():
        templates |= (
            {f"{name}/{kind}": text for kind, text in entry.items()} if isinstance(entry, dict) else {name: entry}
        )
    environment = jinja2.Environment(
        loader=jinja2.DictLoader(templates),
        undefined=jinja2.StrictUndefined,
        finalize=lambda found: value(found).replace(" ", _KEPT) if str(found) else "",
    )
    environment.filters |= {"span": span, "either": either, "plain": plain, "stimulus": stimulus, "drawn": _drawn}
    environment.filters |= {"listed": lambda every: listed(map(value, every), 12), "quoted": "“{}”".format}
    environment.filters["with_article"] = _with_article
    return environment


def worded(template: str, keys: Keys) -> str | None:
    """None if there is no such template, or the keys are not those that it knows."""
    import jinja2

    try:
        text = _environment().get_template(template).render(keys)
    except (jinja2.TemplateError, LookupError, TypeError):
        return None
    return re.sub(r" (?=[.,;:)])", "", re.sub(" +", " ", text)).strip(" ").replace(_KEPT, " ")


def described(group: str, kind: str, keys: Keys, noun: str) -> str:
    return worded(f"{group}/{kind}", keys) or by_settings(kind, keys, noun)


def by_settings(kind: str, keys: Keys, noun: str) -> str:
    return f"{noun} of the kind “{kind}”" + (f" ({text})" if (text := settings(keys)) else "")


def _drawn(shapes: Iterable[Keys] | Keys) -> str:
    each = [shapes] if isinstance(shapes, Mapping) else shapes
    return listed(dict.fromkeys(worded("shape", shape) or _as_written(shape) for shape in each))


def _with_article(noun: str) -> str:
    return f"{'an' if noun.startswith(tuple('aeio')) else 'a'} {noun}"


def _as_written(shape: Keys) -> str:
    """One that takes a value from the trial is stored without its defaults."""
    others = settings({key: found for key, found in shape.items() if key != "shape"})
    return qualified(_with_article(either(shape.get("shape", "shape"))), [others])


def stimulus(keys: Keys) -> str:
    if keys["kind"] in ("items", "stimulus-set"):
        return _items(keys)
    return described("stimuli", keys["kind"], keys, "one")


def _items(keys: Keys) -> str:
    """A kind that stores its items is described by them."""
    items, source = _summary(keys["items"]), ""
    if keys["kind"] == "stimulus-set":
        source = f" from the set “{keys['folder']}”"
    elif keys.get("file"):
        source = f" from the table “{keys['file']}”"
    if where := keys.get("where"):
        source += " with " + listed(f"{key} = {found}" for key, found in where.items())
    shapes = [
        listed(filter(None, [images and counted(images, "image"), has_text and "a text"]))
        for images, has_text in items.shapes
    ]
    options = span(list(items.option_counts)) + " options"
    if items.option_counts == (0,):
        options = "no options"
    if items.shared_options:
        options = "the options " + listed(f"“{option}”" for option in items.shared_options)
    text = f"one of {counted(items.count, 'item')}{source}, each of {' or '.join(shapes)}, with {options}"
    text += " in random order" if keys.get("shuffle_options") else ""
    text += ", except where an option's meaning depends on its place" if keys.get("keep_places") else ""
    text += f". Images were scaled down to at most {side} px a side" if (side := keys.get("max_side_px")) else ""
    counts = listed((f"{name} ({count:,})" for name, count in items.conditions.items()), 20)
    return f"{text}. By condition, the items were {counts}" if items.conditions else text


def _summary(stored: Any) -> Summary:
    """An anonymous export may have withheld the hash."""
    return Summary.of(stored) if isinstance(stored, list) else Summary.model_validate({**stored, "hash": ""})
