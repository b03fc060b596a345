"""Puts lists, counts, values and commands into words."""

import json
from collections.abc import Iterable

from yoked.core.columns import number_text
from yoked.core.errors import quote


def listed(words: Iterable[object], most: int = 8) -> str:
    """Such as `a, b and c`."""
    texts = [str(word) for word in words]
    if len(texts) > most:
        texts = [*texts[: most - 1], f"{len(texts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def abridged(phrases: Iterable[str]) -> list[str]:
    """Such as `the slope of x on a` and `on b`: what repeats the first phrase's start is left out."""
    first, *others = (phrase.split(" ") for phrase in phrases)
    short = [first]
    for words in others:
        shared = next((i for i, (a, b) in enumerate(zip(first, words, strict=False)) if a != b), 0)
        short.append(words[shared - 1 :] if shared > 3 and words[shared - 1] in ("on", "of", "in") else words)
    return [" ".join(words) for words in short]


def one_of(words: Iterable[str]) -> str:
    """Such as `a, b or c`."""
    *first, last = words
    return f"{', '.join(first)} or {last}" if first else last


def capital(text: str) -> str:
    """A symbol, such as d′ or β, keeps its case."""
    word = text.partition(" ")[0]
    return text[0].upper() + text[1:] if word.isascii() else text


def qualified(name: str, details: Iterable[str]) -> str:
    """Such as `a (b; c)`, which has no comma to break a list."""
    return f"{name} ({inside})" if (inside := "; ".join(filter(None, details))) else name


def quoted(values: Iterable[object], most: int = 6) -> str:
    """A user's own values, such as `"a", "b" and 7 more`."""
    every = list(values)
    shown = ", ".join(map(quote, every[:most]))
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def as_typed(value: object) -> str:
    """A value as it would follow `--option KEY=`."""
    if isinstance(value, str):
        return value
    return number_text(value) if isinstance(value, float) else json.dumps(value)
