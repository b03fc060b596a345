"""Two ways to get an answer from next-token probabilities: among the valid ones, or freely."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from yoked.engine.screens import Token
from yoked.stimuli.streams import Stream

if TYPE_CHECKING:
    import torch

Tokens = tuple[int, ...]
Next = Callable[[Tokens], "torch.Tensor"]
_NEGLIGIBLE = 1e-7


def spellings(answers: Sequence[str], tokens: Callable[[str], Tokens]) -> dict[Tokens, str]:
    """Each answer as it is, capitalised and in lower case, with and without a space before it."""
    claims: dict[Tokens, set[str]] = {}
    for answer in answers:
        forms = {answer, answer.lower(), answer[0].upper() + answer[1:]} - (set(answers) - {answer})
        for form in sorted(forms):
            for text in (form, " " + form):
                claims.setdefault(tokens(text), set()).add(answer)
    return {ids: owners.pop() for ids, owners in claims.items() if ids and len(owners) == 1}


def answer_masses(next_logprobs: Next, spelled: Mapping[Tokens, str]) -> dict[str, float]:
    """The probability that the reply begins with each answer, and not with a longer one.

    Whole answers are scored, since taking the best digit each time would favour "100" over "90".
    """
    children: dict[Tokens, set[int]] = {}
    for ids in spelled:
        for length in range(len(ids)):
            children.setdefault(ids[:length], set()).add(ids[length])
    masses = dict.fromkeys(spelled.values(), 0.0)
    likeliest = 0.0
    waiting: list[tuple[Tokens, float]] = [((), 1.0)]
    while waiting:  # depth first and likely first, which reuses the cache and lets the rest be skipped
        ids, probability = waiting.pop()
        branches: list[tuple[Tokens, float]] = []
        if ids in children and probability > _NEGLIGIBLE * likeliest:
            logprobs = next_logprobs(ids)
            branches = [((*ids, token), probability * math.exp(logprobs[token])) for token in sorted(children[ids])]
        if ids in spelled:
            masses[spelled[ids]] += max(probability - sum(p for _, p in branches), 0)
            likeliest = max(likeliest, masses[spelled[ids]])
        waiting += sorted(branches, key=lambda branch: branch[1])
    return masses


def pick(masses: Mapping[str, float], temperature: float, stream: Stream) -> str:
    """The likeliest answer or, above temperature 0, a sample (by the Gumbel trick)."""

    def score(answer: str) -> float:
        return math.log(masses[answer] or 1e-320) - temperature * math.log(-math.log(stream.uniform()))

    return max(masses, key=score)


def generate(
    next_logprobs: Next,
    decode: Callable[[Tokens], str],
    stops: Collection[int],
    cap: int,
    temperature: float,
    stream: Stream,
) -> tuple[str, list[Token], bool]:
    """Write freely. Returns the text, its tokens with 20 alternatives each, and whether it ended by itself."""
    import torch

    written: Tokens = ()
    tokens: list[Token] = []
    text = ""
    for _ in range(cap):
        logprobs = next_logprobs(written)
        chosen = int(logprobs.argmax())
        if temperature:
            bounds = torch.softmax(logprobs / temperature, dim=-1).cumsum(dim=-1)
            chosen = min(int(torch.searchsorted(bounds, stream.uniform())), len(bounds) - 1)
        recent = written[-4:]  # a token's text depends on those before it
        before = len(decode(recent))
        top = logprobs.topk(min(20, len(logprobs)))
        pieces = {
            token: "\n" if token in stops else decode((*recent, token))[before:]
            for token in (*top.indices.tolist(), chosen)
        }
        alternatives = tuple((pieces[token], max(float(logprobs[token]), -9999)) for token in top.indices.tolist())
        tokens.append(Token(text=pieces[chosen], logprob=float(logprobs[chosen]), alternatives=alternatives))
        if chosen in stops:
            return text, tokens, True
        written = (*written, chosen)
        text = decode(written)
    return text, tokens, False
