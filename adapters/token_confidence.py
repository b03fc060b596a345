"""The options' probabilities, from the log-probabilities of the tokens that a model wrote."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from yoked.adapters.replies import Reading
from yoked.engine.replies import Token, TokenConfidence
from yoked.engine.screens import Answer, Choose, Question

MISSING = -9000.0
"""Providers write −9999 for a log-probability that they do not have."""
_TOLERANCE = 0.01
"""Probability that may belong to an option unseen can be this share of the options' own, at most."""
_MOST_TOKENS = 256
"""An answer is followed this far, with the blanks before it. Each token costs as much as all before it."""
_OTHER_WORDS = ("a", "an", "the", "i")
"""These open a sentence. As a rival token, "a" is no vote for the option A, nor for "absent"."""
_MARKUP = " \t\r\n*_`\"'“”([{"
_SHOWN_AS_THEY_ARE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTES = {chr(byte): byte for byte in _SHOWN_AS_THEY_ARE} | {
    chr(0x100 + place): byte for place, byte in enumerate(sorted({*range(0x100)} - {*_SHOWN_AS_THEY_ARE}))
}
"""GPT-2's alphabet, in which most vocabularies spell each byte as one letter. A space is Ġ."""
_ONE_BYTE = re.compile(r"<0x([0-7][\dA-F])>")


def as_written(tokens: Sequence[Token], texts: Iterable[str]) -> Sequence[Token]:
    """The tokens as text, where a server has sent its vocabulary's own spelling, such as `▁no` or `Ġyes`.

    Letters that occur in `texts`, the reply and the options, are taken to mean themselves.
    """
    letters = {letter for text in texts for letter in text.casefold()}

    def written(piece: str) -> str:
        if piece.isascii():
            return chr(int(byte[1], 16)) if (byte := _ONE_BYTE.fullmatch(piece)) else piece
        if all(letter.isascii() or letter in letters for letter in piece.casefold()):
            return piece
        try:
            return bytes(_BYTES[letter] for letter in piece).decode()
        except (KeyError, UnicodeDecodeError):
            return piece.replace("▁", " ")

    def respelled(token: Token) -> Token:
        text = written(token.text)
        alternatives = tuple((written(piece), logprob) for piece, logprob in token.alternatives)
        if (text, alternatives) == (token.text, token.alternatives):
            return token
        return Token(text=text, logprob=token.logprob, alternatives=alternatives)

    return [*map(respelled, tokens)]


def from_masses(
    masses: Mapping[str, float], chosen: str, answers: Mapping[str, Answer], after_reasoning: bool = False
) -> TokenConfidence | None:
    """`masses` and `chosen` are in the model's spelling, and `answers` has what is logged for each.

    Spellings that are logged alike count together.
    """
    names = {written: logged if isinstance(logged, str) else written for written, logged in answers.items()}
    summed: dict[str, float] = defaultdict(float)
    for written, mass in masses.items():
        summed[names[written]] += mass
    total, own = sum(masses.values()), names[chosen]
    if not masses[chosen] > 0 or total > 1.01:
        return None
    top = max(summed, key=lambda option: (summed[option], option == own))
    share, top_share = summed[own] / total, summed[top] / total
    return TokenConfidence(
        share=share, top=top, top_share=top_share, mass=min(total, 1), after_reasoning=after_reasoning
    )


def option_spellings(question: Question) -> dict[str, Answer]:
    """The words with which a reply can begin, each with the option that it settles."""
    if not isinstance(question, Choose):
        return {}
    return dict(replace(question, confidence=None).answers())


def answer_token(text: str, tokens: Sequence[Token], start: int) -> int | None:
    """The index of the token in which the answer begins.

    Tokens are lined up from the end, since earlier ones may hold hidden reasoning or split characters.
    """
    tail = text[start:].rstrip()
    written = "".join(token.text for token in tokens)
    position = written.rfind(tail)
    if position < 0 and written.startswith(text[: start + 1]):
        position = start
    for index, token in enumerate(tokens if position >= 0 else ()):
        position -= len(token.text)
        if position < 0:
            return index
    return None


def from_tokens(
    text: str,
    tokens: Sequence[Token],
    reading: Reading,
    answers: Mapping[str, Answer],
    *,
    hidden_reasoning: bool = False,
) -> TokenConfidence | None:
    """Follow the written tokens from the answer's start until they single out one option.

    Each alternative on the way that singles out an option adds to that option. The result is None,
    never zero, where the log-probabilities cannot settle the shares.
    """
    first = answer_token(text, tokens, reading.start)
    chosen = next((written for written, value in answers.items() if value == reading.value), None)
    if first is None or chosen is None:
        return None
    options = list(answers)
    writes_small = text[reading.start : reading.start + 1].islower()
    while first and not tokens[first - 1].text.strip(_MARKUP):  # an option may have been the rival of a "**"
        first -= 1
    masses = dict.fromkeys(options, 0.0)
    prefix, reach, unsettled, unlisted = "", 1.0, 0.0, 0.0
    for token in tokens[first : first + _MOST_TOKENS]:
        listed = [(piece, math.exp(min(logprob, 0))) for piece, logprob in token.alternatives if logprob > MISSING]
        if token.logprob is None or token.logprob <= MISSING or not listed:
            return None
        own = math.exp(min(token.logprob, 0))
        twin = next((entry for entry in listed if entry[0] == token.text and abs(entry[1] - own) < 0.01), None)
        # A token that is missing among less likely ones shows that the list is from another position.
        if twin is None and (own > min(p for _, p in listed) or any(piece == token.text for piece, _ in listed)):
            return None
        unlisted += reach * max(min(1 - sum(p for _, p in listed), min(p for _, p in listed)), 0)
        if twin:
            listed.remove(twin)
        for piece, probability in listed:
            fitting = _fitting(prefix + piece, options)
            if (word := (prefix + piece).lstrip(_MARKUP)).casefold() in _OTHER_WORDS:
                fitting = [one for one in fitting if one == word or (writes_small and one.casefold() == word)]
            if len(fitting) == 1:
                masses[fitting[0]] += reach * probability
            elif fitting:
                unsettled += reach * probability
        prefix, reach = prefix + token.text, reach * own
        fitting = _fitting(prefix, options)
        if fitting == [chosen]:
            masses[chosen] += reach
            doubt = unsettled + (0 if all(masses.values()) else unlisted)
            if doubt > _TOLERANCE * sum(masses.values()):
                return None
            return from_masses(masses, chosen, answers, reading.after_reasoning or hidden_reasoning)
        if chosen not in fitting and prefix.strip(_MARKUP):
            return None
    return None


def _fitting(written: str, options: Sequence[str]) -> list[str]:
    """The options that a reply which begins this way can still be."""
    exact_case = len({option.casefold() for option in options}) < len(options)
    fitting = []
    for option in options:
        begun = written.lstrip() if option[0] in _MARKUP else written.lstrip(_MARKUP)
        begun, target = (begun, option) if exact_case else (begun.casefold(), option.casefold())
        if begun and (
            target.startswith(begun) or (begun.startswith(target) and not re.match(r"\w", begun[len(target)]))
        ):
            fitting.append(option)
    longest = max(fitting, key=len, default="")
    # "New York C" has gone past "New York", whereas "New York" may yet become "New York City".
    return [option for option in fitting if option == longest or len(option) >= len(written.strip(_MARKUP))] or fitting
