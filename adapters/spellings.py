"""The ways in which one answer to a question can be written, with nothing else around it."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from yoked.core.columns import number_text
from yoked.engine.screens import Answer, NumberQuestion, Question, Rate
from yoked.engine.words import default_words

LONGEST_ANSWER = 500
DECORATION = " \t\r\n*_`\"'“”‘’«»„$#>()[]{}<.。!！,;:\u200b\ufeff\u00a0"
_SIGN = re.compile(r"[<>$#]")
_PIECE = re.compile(r".{1,60}(?!\S)|.{1,60}", re.DOTALL)
_BULLET = re.compile(r"\s*[-•]\s+(?=[^\W\d]|\*)")
_LISTED = re.compile(r"^ *\(?([A-Z])[.):] +(\S.*)$", re.MULTILINE)
_LETTER_FIRST = re.compile(r"(?:option |choice )?\(?([a-z])(?:[*_]*(?:[.):]| [-–—]| \()(.+))?")
_LETTER_LAST = re.compile(r"(.+) \((?:option |choice )?([a-z])")
_NUMBER = re.compile(
    r"(?:(?:about|around|roughly|approximately) )?(?P<number>[+-]?(?:\d{1,9}(?:[.,]\d{1,9})?|\.\d{1,9}))"
    r"\s?(?:(?P<percent>%|percent)|°|degrees)?(?:\s?(?:/|out of)\s?(?P<top>\d{1,9}))?"
    r"(?(percent)[*_]*(?: (?:confident|confidence|sure|certain))?)"
)
_NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(_NUMBER_WORDS)})\b(?! [a-z])")
_ANY_NUMBER = re.compile(r"(?<![\d/.])(?<!out of )\d{1,9}(?:\.\d{1,9})?")


def fold(text: str) -> str:
    if not text.isascii():  # in pieces, since a long run of accents takes quadratic time to normalise
        text = "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))
    return " ".join(text.replace("’", "'").casefold().split())


def bare(text: str) -> str:
    """A text without its markup, quotes, end punctuation and letter case."""
    return fold(text).strip(DECORATION)


@dataclass(frozen=True)
class Found:
    value: Answer
    start: int
    end: int


class Spellings:
    """Of the answers to one question that has options, or takes a number."""

    def __init__(self, question: Question) -> None:
        self.question = question

    def find(self, text: str, start: int, end: int) -> Found | None:
        """The answer and its position, if this piece of the text is one and nothing else."""
        if bullet := _BULLET.match(text, start, end):
            start = start if text[start:end].strip() in self._written else bullet.end()
        piece = text[start:end]
        core = piece.strip()
        if core in self._written:
            return Found(self._written[core], start + piece.index(core), end)
        if not core or len(core) > LONGEST_ANSWER:
            return None
        if isinstance(self.question, NumberQuestion):
            value: Answer | None = _number(core, self.question)
        else:
            value = self._option(core) or self._lettered(bare(core))
        if value is None:
            return None
        return Found(value, end - len(piece.lstrip(self._decoration)), end)

    def named_in(self, text: str) -> Iterator[Found]:
        """Each place where a text names an answer, in whatever sense."""
        if isinstance(self.question, NumberQuestion):
            low, high = self.question.bounds
            for number in _ANY_NUMBER.finditer(text):
                if low <= float(number[0]) <= high or low <= -float(number[0]):
                    yield Found(float(number[0]), *number.span())
            for word in _NUMBER_WORD.finditer(text):
                yield Found(float(_NUMBER_WORDS.index(word[0]) + 2), *word.span())
        for name in self._any_name.finditer(text):
            if (value := self._names.get(fold(name[0]))) is not None:
                yield Found(value, *name.span())

    @cached_property
    def _written(self) -> dict[str, Answer]:
        return {} if isinstance(self.question, NumberQuestion) else dict(self.question.answers())

    @cached_property
    def _decoration(self) -> str:
        """A sign that an option starts or ends with, as in "C#" or "$5", is no decoration."""
        signs = {sign for option in self._written for sign in (option[0], option[-1])}
        return "".join(set(DECORATION) - signs)

    @cached_property
    def _by_spelling(self) -> dict[tuple[int, str], list[Answer]]:
        spelled: dict[tuple[int, str], list[Answer]] = {}
        for written, value in self._written.items():
            for key in enumerate(_loosening(written.strip(), written)):
                spelled.setdefault(key, []).append(value)
        return spelled

    @cached_property
    def _names(self) -> dict[str, Answer]:
        """The options, a scale's labels, and both halves of each line such as "B. Venus" that the model was shown."""
        question = self.question
        if isinstance(question, Rate):
            return {bare(label): point for point, label in question.scale.labels.items()}
        names = {bare(written): value for written, value in self._written.items()}
        shown = "\n".join([*question.texts(), question.how_to_answer(default_words())])
        claims: dict[str, set[Answer]] = {}
        for line in _LISTED.finditer(shown):
            halves = bare(line[1]), bare(line[2])
            for half in halves:
                claims.setdefault(half, set()).update(names[other] for other in halves if other in names)
        return {name: values.pop() for name, values in claims.items() if len(values) == 1} | names

    @cached_property
    def _any_name(self) -> re.Pattern[str]:
        """A letter counts only as a capital, and not in "A mammal" or "I think"."""
        longest_first = sorted(filter(None, self._names), key=len, reverse=True)
        names = (re.escape(name) if len(name) > 1 else f"(?-i:{re.escape(name.upper())})" for name in longest_first)
        no_article = r"(?!(?-i:[AI] (?!is |and |or )[a-z]))" * any(len(name) == 1 for name in self._names)
        return re.compile(rf"(?<![a-z\d]){no_article}(?:{'|'.join(names) or '(?!)'})(?![a-z\d])", re.IGNORECASE)

    def _option(self, core: str) -> Answer | None:
        plain = core.strip(self._decoration)
        if plain[:1].isdigit() and re.match(r"[<>.,]\s?\d", core.lstrip(' *_`"“')):  # ".5" and ">5" are not "5"
            return None
        for key in enumerate(_loosening(plain, core)):
            if key[1] and (matches := self._by_spelling.get(key)):
                return matches[0] if len(matches) == 1 else None
        return None

    def _lettered(self, text: str) -> Answer | None:
        """`option B`, `Venus`, `B. Venus` or `Venus (B)`, if both halves name the same option."""
        match = _LETTER_FIRST.fullmatch(text) or _LETTER_LAST.fullmatch(text)
        halves = [bare(half) for half in match.groups() if half] if match else [text]
        if len(halves) == 1 and halves[0] == text and any(bare(written) == text for written in self._written):
            return None  # an option's own spelling has been judged already, with its signs and its case
        values = {self._names.get(half) for half in halves}
        return values.pop() if len(values) == 1 else None


def _loosening(text: str, whole: str) -> tuple[str, str, str]:
    """From the strictest spelling to the loosest. The last is empty where it would drop a sign that has a meaning."""
    return text, fold(text), "" if _SIGN.search(text) else bare(whole)


def _number(core: str, question: NumberQuestion) -> float | None:
    plain = fold(core).replace("−", "-").replace("\\%", "%").lstrip(" #*_`\"'“”$([{").rstrip(DECORATION)
    match = _NUMBER.fullmatch(plain)
    if not match or re.fullmatch(r"[+-]?[1-9]\d*,\d{3}", match["number"]):
        return None
    top, number = question.bounds[1], float(match["number"].replace(",", "."))
    if (match["percent"] and top != 100) or (match["top"] and float(match["top"]) != top):
        return None
    is_padded = match["number"].lstrip("+") != number_text(number)
    takes_no_fraction = question.nearest(1.4) == 1 and top > 1
    if 0 < number <= 1 and is_padded and (top == 100 or takes_no_fraction) and not match["percent"]:
        return None  # "1.0" may be a probability, and so the top of the scale
    return question.point(number)
