"""Reading a model's text. Only what is unmistakable is read: for all else the model is asked what it meant."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from yoked.adapters.spellings import DECORATION, LONGEST_ANSWER, Found, Spellings
from yoked.adapters.wrappers import holds_thinking, unwrap
from yoked.engine.screens import Answer, NumberQuestion, Question

MAX_REPLY_CHARACTERS = 1_000_000
Form = Literal["bare", "json", "leading", "closing"]

_ANSWER = (
    r"answer|choice|response|conclusion|decision|verdict|correction|option|antwort|réponse|respuesta|resposta|risposta"
    r"|antwoord|svar|odpowiedź|cevap|jawaban|ответ|відповідь|答案|回答|答え|答|정답|답변|답|उत्तर|الإجابة"
)
_RATING = (
    r"confidence|rating|estimate|score|certainty|probability|sicherheit|konfidenz|confiance|confianza|confiança"
    r"|fiducia|уверенность|置信度|信心|自信度|確信度|확신도|신뢰도"
)
_BEFORE = (
    r"the|my|final|correct|corrected|best|right|die|meine|richtige|endgültige|la|ma|mi|a|мой|最终|最終|正确|我的|최종"
)
_AFTER = r"level|score|rating|correcta|correcte|correta|final|finale"
_LINE_START = r"^[^\w\n]{0,12}|(?<=[.!。])[*_]{0,2} [*_]{0,2}|, (?=(?:so|therefore|thus|hence) )"


def _marker(nouns: str) -> re.Pattern[str]:
    """It opens a sentence and takes only known adjectives, so that "A common answer is" marks nothing."""
    return re.compile(
        rf"(?:{_LINE_START})(?:(?:so|therefore|thus|hence),? [*_]{{0,2}})?(?:(?:{_BEFORE}) ?){{0,3}}(?:{nouns})"
        rf"(?: (?:{_AFTER}))?[*_ ]{{0,4}}(?:[:=：]|(?:is|ist|lautet|est|es|é|è)\b:?|是[:：]?)"
        r"|\\boxed(?:\{\\text)?|<answer>",
        re.IGNORECASE | re.MULTILINE,
    )


_OPTION_MARKER, _NUMBER_MARKER = _marker(_ANSWER), _marker(f"{_ANSWER}|{_RATING}")
_LINE = re.compile(r"[^\r\n]+")
_FENCED = re.compile(r"\s*```\w*[ \t]*\r?\n(.*)```\s*\Z", re.DOTALL)
_AFTER_ANSWER = re.compile(
    r"[.!)][*_\"']{0,3} |[。！]| [-–—(]|—|\}|</answer>|,? (?=because |since )|(?<=yes),|(?<=no),|$", re.IGNORECASE
)
_NEW_TURN = re.compile(
    r"^[^\w\n]{0,6}(?:(?:user|human|q|question|statement|frage|pregunta|问题) ?\d{0,4}[*_]{0,2} ?[:：]"
    r"|(?:trial|question|round|image) #?\d{1,4}\b|(?:the )?next (?:trial|question|image|round|one)\b"
    r"|(?:which|what|how (?:confident|sure|many|likely)) [^\n]{0,200}\?[*_ ]{0,4}$)",
    re.IGNORECASE | re.MULTILINE,
)
_CORRECTION = re.compile(
    r"\b(?:wait|actually|hm+|oops|sorry|apolog\w+|mistaken?|mis(?:count|read|spoke|took|judg)\w*|correct(?:ion|ed|ing)"
    r"|hold on|hang on|scratch that|never ?mind|make that|i meant?|instead|(?<!\w )rather|second (?:thought|look)s?"
    r"|(?:closer|another) (?:look|inspection)|on reflection|re(?:consider|count|check|think|vis|tract)\w*|again"
    r"|chang\w+ (?:my|that|it|to)|(?:lower|rais)\w* (?:my|that|it)|take (?:that|it) back|update|edit"
    r"|switch\w*|other (?:one|way|option)"
    r"|warte|moment|doch|eigentlich|korrektur|attendez|en fait|plutôt|espera|perdón|en realidad)\b|等等|不对|更正|其实",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"\b(?:cannot|can['’]t|unable|impossible|no way|let me|let['’]s|however|wrong|incorrect|misconception|myth|kidding"
    r"|tempting|intuitive|obvious (?:answer|choice|guess)|at first|(?:most|many) people|would (?:be|say)|depends"
    r"|(?:do not|don['’]t) (?:see|know|have)|no image|(?:that|this|it)(?: is not|['’]s not| isn['’]t) (?:so|right|true"
    r"|correct|it|the case))\b|[?？]|(?:^|[.!] )\W{0,3}(?:no|nope|or|maybe|perhaps|but)\b[, ]",
    re.IGNORECASE | re.MULTILINE,
)
_CLAUSE_END = re.compile(r"[.!;,\n。，]|\b(?:but|while|whereas|than)\b")
_MOST_NAMED = 50
_SENTENCE = re.compile(r"[^.!\n]*")
_SETS_ASIDE = re.compile(
    r"\b(?:not|never|but|while|whereas|although|only|less|fewer|lacks?|empty|gaps?|dull|"
    r"(?:spars|thin|dim|dark|small|weak|short|empti|faint)\w*)\b|n['’]t\b",
    re.IGNORECASE,
)
_FAVOURS = re.compile(
    r"\b(?:more|most|denser|fuller|larger|greater|higher|better|correct|answer|wins|choose|pick|go with|say"
    r"|maybe|or)\b",
    re.IGNORECASE,
)
_FURTHER_FIELD = re.compile(r"\W{0,12}(?:explanation|reason(?:ing)?|justification|confidence)\W{0,3}:", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    value: Answer
    start: int
    """Where in the text the answer begins."""
    after_reasoning: bool
    form: Form = "bare"


def read_reply(raw: str, question: Question, *, reasoned: bool = False) -> Reading | None:
    """The answer, if the reply is one, or leads or closes with one that nothing else in it puts in doubt.

    `reasoned` says that reasoning was asked for, which a free text must then be parted from.
    """
    is_free_text = not (isinstance(question, NumberQuestion) or question.answers())
    spellings = Spellings(question)
    if not is_free_text and (whole := spellings.find(raw, 0, len(raw))):
        return Reading(whole.value, whole.start, False)
    unwrapped = unwrap(raw)
    text = unwrapped.text.rstrip()
    if fenced := _FENCED.match(text):
        text = " " * fenced.start(1) + fenced[1]
    if holds_thinking(text):
        return None
    form: Form
    if (fields := _json_fields(text)) is not None:
        found, form = _from_json(text, fields, spellings, is_free_text), "json"
    elif is_free_text:
        found, form = _free_text(text, question, reasoned), "closing" if reasoned else "bare"
    else:
        found, form = _Prose(text, spellings).answer()
    if found is None:
        return None
    lead = _NUMBER_MARKER.sub("", text[: found.start].strip()[-5000:])
    return Reading(found.value, found.start, len(re.findall(r"\w", lead)) > 16 or bool(unwrapped.thinking), form)


def _json_fields(text: str) -> list[tuple[str, object]] | None:
    """As pairs, since a key may come twice. Numbers stay as they were written."""
    if not text.lstrip().startswith("{"):
        return None
    try:
        fields: list[tuple[str, object]] = json.loads(text, object_pairs_hook=list, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return None
    return fields


def _from_json(text: str, fields: list[tuple[str, object]], spellings: Spellings, is_free_text: bool) -> Found | None:
    question = spellings.question
    nouns = f"{_ANSWER}|{_RATING}" if isinstance(question, NumberQuestion) else _ANSWER
    keys = re.compile(rf"(?:final[ _]?)?(?:{nouns})(?:[ _](?:{_AFTER}))?", re.IGNORECASE)
    answers = [(key, value) for key, value in fields if keys.fullmatch(key)]
    if len(answers) != 1 or not isinstance(answers[0][1], str | bool):
        return None
    key, written = answers[0][0], str(answers[0][1]).strip()
    place = re.search(rf'"{re.escape(key)}"\s*:\s*"?', text)
    start = place.end() if place else 0
    if is_free_text:
        return Found(written, start, len(text)) if question.accepts(written) else None
    found = spellings.find(written, 0, len(written))
    return found and Found(found.value, start + found.start, len(text))


def _free_text(text: str, question: Question, reasoned: bool) -> Found | None:
    markers = [marker for marker in _OPTION_MARKER.finditer(text) if marker[0].endswith((":", "："))]
    start = 0
    if reasoned and len(markers) != 1:
        return None
    if markers and (reasoned or not text[: markers[0].start()].strip()):
        start = markers[0].end() + text.startswith("** ", markers[0].end()) * 2
    written = text[start:].strip()
    return Found(written, start, len(text)) if question.accepts(written) else None


class _Prose:
    """A reply to a question with options or numbers, less any further turn that the model made up."""

    def __init__(self, text: str, spellings: Spellings) -> None:
        self._spellings, question = spellings, spellings.question
        self._start = len(text) - len(text.lstrip())
        asked = question.question.strip()
        if len(asked) > 9 and text.startswith(asked, self._start):
            self._start = len(text) - len(text[self._start + len(asked) :].lstrip())
        text = " " * (self._start - 1) + "\n" * bool(self._start) + text[self._start :]
        self._is_number = isinstance(question, NumberQuestion)
        new_turn = _NEW_TURN.search(text)
        self._text = text[: new_turn.start() if new_turn else None].rstrip()
        self._made_up = text[len(self._text) :]

    def answer(self) -> tuple[Found | None, Form]:
        text = self._text
        if _CORRECTION.search(self._made_up):
            return None, "bare"
        if whole := self._spellings.find(text, self._start, len(text)):
            return whole, "bare"
        marked = list(self._marked())
        first = self._opening(self._start)
        if marked and not re.search(r"\w", text[self._start : marked[0][0]]):
            first = marked[0][1]
        alone = [found for line in _LINE.finditer(text) if (found := self._alone(line))]
        claims = sorted([*(found for _, found in marked), *alone, *filter(None, [first])], key=lambda one: one.start)
        if not claims:
            return None, "bare"
        last = claims[-1]
        rival = next((claim for claim in reversed(claims) if claim.value != last.value), None)
        if first and not rival and self._stands(first):
            return first, "leading"
        is_marked = bool(marked) and marked[-1][1].start == last.start
        if rival and not (is_marked and _CORRECTION.search(text, rival.end, last.start)):
            return None, "bare"
        return (last if self._closes(last, is_marked) else None), "closing"

    def _marked(self) -> Iterator[tuple[int, Found]]:
        """Each answer that follows a marker, with where the marker starts."""
        for marker in (_NUMBER_MARKER if self._is_number else _OPTION_MARKER).finditer(self._text):
            gap = self._text[marker.end() : marker.end() + 20]
            below = re.match(r"[*_\s]*\n", gap)
            if found := self._opening(marker.end() + (below.end() if below else 0)):
                yield marker.start(), found

    def _opening(self, start: int) -> Found | None:
        """The longest answer that starts here and ends where its line, its sentence or its clause does."""
        line = self._text[start : start + LONGEST_ANSWER].partition("\n")[0]
        for stop in reversed([match.start() for match in _AFTER_ANSWER.finditer(line)][:6]):
            piece = line[:stop].rstrip(" *_\r")
            is_list_number = re.match(r"\W*1[.)](?!\d)", line) and start == self._start
            if piece.endswith(":") or is_list_number:  # a heading
                continue
            if found := self._spellings.find(self._text, start, start + stop):
                return found
        return None

    def _alone(self, line: re.Match[str]) -> Found | None:
        if len(line[0].strip()) > LONGEST_ANSWER:
            return None
        return self._spellings.find(self._text, *line.span())

    def _closes(self, found: Found, is_marked: bool) -> bool:
        before, rest = self._text[: found.start], self._text[found.end :]
        if re.search(r"[?？]", before):  # it may answer a question of the model's own
            return False
        if is_marked and _FURTHER_FIELD.match(rest):
            return self._stands(found)
        is_introduced = before.rstrip(" \t\r\n*_").endswith((":", ",", "-", "•"))
        return not re.search(r"\w", rest.replace("</answer>", "")) and (is_marked or not is_introduced)

    def _stands(self, found: Found) -> bool:
        """Whether what follows an answer only explains it."""
        rest = self._text[found.end :]
        if _CORRECTION.search(rest) or _DOUBT.search(rest):
            return False
        if not self._is_number:
            rest = re.sub(r"(?im)^\W{0,4}confidence\b.{0,30}$", "", rest)
        named = list(islice(self._spellings.named_in(rest), _MOST_NAMED))
        others = [name for name in named if name.value != found.value]
        if len(named) == _MOST_NAMED or re.match(r"\W{1,4}\d+\W*\Z", rest):
            return False
        if self._is_number:
            return not others
        return all(_is_set_aside(rest, other, named) and not _is_favoured(rest, other) for other in others)


def _is_set_aside(text: str, name: Found, named: Sequence[Found]) -> bool:
    """Whether its sentence holds another option against it, or a word that denies or belittles."""
    start = max(text.rfind(end, 0, name.start) for end in ".!\n") + 1
    end = _SENTENCE.match(text, name.end).end()  # type: ignore[union-attr]  # it matches anywhere
    if any(start <= other.start < end and other.value != name.value for other in named):
        return True
    is_the_word_no = text[name.start : name.end + 1] == "no "
    return is_the_word_no or bool(_SETS_ASIDE.search(f"{text[start : name.start]} {text[name.end : end]}"))


def _is_favoured(text: str, name: Found) -> bool:
    """Whether the clause that names another option could be choosing it."""
    lead = text[max(name.start - 200, 0) : name.start]
    before = _CLAUSE_END.split(lead)[-1]
    after = _CLAUSE_END.split(text[name.end : name.end + 200])[0]
    if re.search(r"\bthan (?:\w+ ){0,3}\Z", lead):
        return False
    ends_clause = not after.strip(DECORATION) and not before.endswith("the ")
    heads_entry = not before.strip(DECORATION + "-•") and re.match(r"[*_]*(?:[:)]| [-–—(])", after)
    return bool(ends_clause or heads_entry or _FAVOURS.search(before + " " + after))
