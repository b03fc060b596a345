"""Reading a model's text. What is not plainly one answer is never guessed at."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from yoked.engine.screens import Choose, Question

MAX_REPLY_CHARACTERS = 1_000_000
_DECORATION = " \t\r\n*_`\"'“”‘’«»„$#>()[]{}<.。!,;:\u200b\ufeff\u00a0"
_THOUGHT_END = re.compile(r"</(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_THOUGHT_START = re.compile(r"<(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_MARKER = re.compile(
    r"""\b(?:answer|choice|response|confidence|rating|estimate)[*_"' ]{0,4}(?:[:=：]|is\b:?)"""
    r"|\\boxed(?:\{\\text)?|<answer>",
    re.IGNORECASE,
)
_DOUBT = r"\b(?:not|no|never|cannot|unable|doubt|unsure|uncertain|unclear|wrong|incorrect|maybe|perhaps)\b|n['’]t\b"
_NEGATED = re.compile(
    rf"(?:{_DOUBT}|\b(?:if|whether|unless|previous|earlier|first|possible)\b)[^.,;!]*\Z", re.IGNORECASE
)
_TAKEN_BACK = re.compile(rf"{_DOUBT}|\b(?:actually|wait|but|however|instead|other|second)\b", re.IGNORECASE)
_NUMBER = re.compile(r"([+-]?(?:\d{1,9}(?:[.,]\d{1,9})?|\.\d{1,9}))\s?(%|percent)?(?:\s?(?:/|out of)\s?(\d{1,9}))?")
_SIGN = re.compile(r"[<>$#]")
_LONGEST_ANSWER = 500
_PIECE = re.compile(r".{1,60}(?!\S)|.{1,60}", re.DOTALL)


@dataclass(frozen=True)
class Reading:
    value: str | float
    start: int
    """Where in the text the answer begins."""
    after_reasoning: bool


def fold(text: str) -> str:
    if not text.isascii():  # in pieces, since a long run of accents takes quadratic time to normalise
        text = "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))
    return " ".join(text.replace("’", "'").casefold().split())


def bare(text: str) -> str:
    """A text without its markup, quotes, end punctuation and letter case."""
    return fold(text).strip(_DECORATION)


def read_reply(text: str, question: Question) -> Reading | None:
    """Find the answer: the whole text, what follows its last "Answer:", or a line of its own."""
    if (whole := _answer(text, 0, len(text), question)) is not None:
        return Reading(*whole, False)
    begin = max((match.end() for match in _THOUGHT_END.finditer(text)), default=0)
    if _THOUGHT_START.search(text, begin):
        return None
    lines = [
        match.span() for match in re.compile(r"[^\r\n]+").finditer(text, begin) if bare(match[0][:_LONGEST_ANSWER])
    ]
    lines = [span for span in lines if text[slice(*span)].strip().casefold() != "```json"]
    if not lines:
        return None
    alone = [(span, found) for span in lines if (found := _answer(text, *span, question))]
    markers = [match for match in _MARKER.finditer(text, begin) if _marks(match[0], question)]
    found = None
    if markers and not (alone and alone[-1][0][0] > markers[-1].end()):
        found, end = _after_marker(text, markers[-1], lines, question)
        if found and _taken_back(text[end:], found[0], question):
            return None
    if found is None and len({value for _, (value, _) in alone}) == 1:
        span, found = alone[-1] if alone[-1][0] == lines[-1] else alone[0]
        introduced = bool(markers) and markers[-1].end() <= span[0] and not bare(text[markers[-1].end() : span[0]])
        if span != lines[-1] and re.search(r":|^\W*\d+[.)]\W*$", text[slice(*span)]):  # a heading, or a list's number
            return None
        marked = markers and _after_marker(text, markers[-1], lines, question)[0]
        if marked and marked[0] != found[0]:
            return None
        if not (introduced or span in (lines[0], lines[-1])) or _taken_back(text[span[1] :], found[0], question):
            return None
    if found is None:
        return None
    lead = _MARKER.sub("", text[: found[1]])
    return Reading(*found, len(re.findall(r"\w", lead[-5000:])) > 16 or begin > 20)


def _marks(marker: str, question: Question) -> bool:
    return not (isinstance(question, Choose) and marker.casefold().startswith(("confidence", "rating", "estimate")))


def _after_marker(
    text: str, marker: re.Match[str], lines: Sequence[tuple[int, int]], question: Question
) -> tuple[tuple[str | float, int] | None, int]:
    start, end = next((span for span in lines if span[1] >= marker.end()), (0, 0))
    if _NEGATED.search(text[max(start, marker.start() - 80) : marker.start()]):
        return None, end
    closing = text.find("</answer>", marker.end(), end)
    sentence = re.compile(r"[.!][*_\"']*\s").search(text, marker.end(), end)
    for stop in (closing if closing >= 0 else end, sentence.start() if sentence else None):
        if stop is not None and (found := _answer(text, marker.end(), stop, question)):
            return found, stop
    return None, end


def _taken_back(rest: str, value: str | float, question: Question) -> bool:
    """Whether what follows an answer could take it back."""
    if _TAKEN_BACK.search(rest):
        return True
    if isinstance(question, Choose):
        rest = fold(rest)
        others = (fold(option) for option in question.options if option != value)
        return any(re.search(rf"(?<!\w){re.escape(option)}(?!\w)", rest) for option in others)
    return any(float(number) != value for number in re.findall(r"\d{1,9}(?:\.\d{1,9})?", rest))


def _answer(text: str, start: int, end: int, question: Question) -> tuple[str | float, int] | None:
    """The answer and its position, if this piece of the text is one and nothing else."""
    piece = text[start:end]
    core = piece.strip()
    if not core or len(core) > _LONGEST_ANSWER:
        return None
    if isinstance(question, Choose) and core in question.options:
        return core, start + piece.index(core)
    lead = len(piece) - len(piece.lstrip(_DECORATION))
    if isinstance(question, Choose):
        option = _option(core, question.options)
        return None if option is None else (option, start + min(lead, piece.find(option) % (len(piece) + 1)))
    number = _number(core, question.scale.max)
    value = None if number is None else question.scale.point(number)
    return None if value is None else (value, start + lead)


def _spellings(text: str, whole: str) -> tuple[str, str, str]:
    """From the strictest to the loosest. The last is empty where it would drop a sign that has a meaning."""
    return text, fold(text), "" if _SIGN.search(text) else bare(whole)


@lru_cache(maxsize=64)
def _index(options: tuple[str, ...]) -> tuple[str, dict[tuple[int, str], list[str]]]:
    """What counts as decoration around these options, and the options by each rank and spelling."""
    # A sign that an option starts or ends with, as in "C#" or "$5", is no decoration.
    signs = {sign for option in options for sign in (option[0], option[-1])}
    spelled: dict[tuple[int, str], list[str]] = {}
    for option in options:
        for key in enumerate(_spellings(option.strip(), option)):
            spelled.setdefault(key, []).append(option)
    return "".join(set(_DECORATION) - signs), spelled


def _option(core: str, options: Sequence[str]) -> str | None:
    decoration, spelled = _index(tuple(options))
    plain = core.strip(decoration)
    if plain[:1].isdigit() and re.match(r"[<>.,]\s?\d", core.lstrip(' *_`"“')):  # ".5" and ">5" are not "5"
        return None
    for key in enumerate(_spellings(plain, core)):
        if key[1] and (matches := spelled.get(key)):
            return matches[0] if len(matches) == 1 else None
    return None


def _number(core: str, top: float) -> float | None:
    plain = fold(core).replace("−", "-").replace("\\%", "%").lstrip(" *_`\"'“”$([{").rstrip(_DECORATION)
    match = _NUMBER.fullmatch(plain)
    if not match or re.fullmatch(r"[+-]?[1-9]\d*,\d{3}", match[1]):
        return None
    if (match[2] and top != 100) or (match[3] and float(match[3]) != top):
        return None
    return float(match[1].replace(",", "."))
