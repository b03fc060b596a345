"""Plays the steps of one trial, or one block step, gathering their screens into turns."""

import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from yoked.core.columns import Value, number_text
from yoked.core.registry import is_built_in
from yoked.engine.clock import Lead
from yoked.engine.context import Context, History
from yoked.engine.markers import Marks, code_for
from yoked.engine.play.timing import Shown, Times
from yoked.engine.replies import Reply
from yoked.engine.screens import FormPage, Question, Screen, Show, decision, withheld_option
from yoked.engine.steps.base import BaseStep, BlockState, BlockStep, Step, Trial, markers_of
from yoked.engine.steps.form import Form
from yoked.engine.steps.rating import Confidence
from yoked.engine.steps.response import Response
from yoked.engine.turn import Truth, Turn

_SHOWN = Reply()
_OUTCOMES: dict[bool | None, str] = {True: "correct", False: "incorrect"}


@dataclass(frozen=True)
class Ask:
    """The engine needs a reply to `turn`."""

    turn: Turn
    truth: Truth
    midway: bool
    """Its trial has had an earlier turn."""


class Played(NamedTuple):
    shown: Shown
    repeated: bool
    other_costs: list[float | None]
    """Of the questions whose steps have no column for it. One with no price is None."""


def play_steps(
    place: str,
    steps: Sequence[Step] | Sequence[BlockStep],
    state: Trial | BlockState,
    context: Context,
    lasts: History,
    block: int,
    factors: Mapping[str, Value],
    too_slow: Show | None = None,
    times: Times | None = None,
) -> Generator[Ask, Reply | None, Played]:
    """`too_slow` follows each missed deadline. Only a person has `times`, and only then do turns hold markers."""
    costs: list[float | None] = []
    shown: Shown = []
    waiting: list[Screen] = []
    marked: list[tuple[str, Marks]] = []
    replies: list[Reply] = []
    trial = state if isinstance(state, Trial) else None

    def ask(step: BaseStep) -> Generator[Ask, Reply | None, Reply]:
        # The waiting screens are in the context already, so the question is all that is left to add.
        turn = Turn(f"{place}/{len(replies)}", tuple(waiting), partial(context.view, step.hide))
        if times:
            labels, marks = zip(*marked, strict=True)
            start, then = None if replies else times.start, _lead(times, turn, step, step is steps[-1], too_slow)
            turn = replace(turn, steps=labels, marks=marks, start=start, then=then)
            marked.clear()
        reply = yield Ask(turn, _truth(step, state, block, factors), bool(replies))
        assert reply is not None
        if reply.earlier and shown:
            shown[-1] = shown[-1][0], reply.earlier
        shown.extend(zip(waiting, reply.timings or [None] * len(waiting), strict=True))
        waiting.clear()
        replies.append(reply)
        if (reply.call or reply.cost_usd is not None) and not _logs_cost(step):
            costs.append(reply.cost_usd)
        return reply

    for step in steps:
        if trial and trial.stopped and not getattr(step, "closing", False):
            continue
        state.step, state.meanings = step, {}
        play = step.play(state)  # type: ignore[arg-type]  # each family of steps gets its own state
        screen, is_first = next(play, None), True
        while screen is not None:
            if isinstance(screen, Question) and "{" in screen.question:
                screen = replace(screen, question=state.fill(screen.question))
            waiting.append(screen)
            if times:
                marked.append((step.label, _marks(step, screen, trial, is_first=is_first)))
            is_first = False
            reply = _SHOWN if isinstance(screen, Show) else (yield from ask(step))
            if reply.status == "timeout" and too_slow:
                waiting.append(too_slow)
                marked.append(("too_slow", Marks()))
            if reply.status == "ok" and not isinstance(screen, FormPage):  # a failed question leaves the context
                drawn = trial.stimulus if trial and trial.drawn and isinstance(screen, Show) else None
                studied = [drawn.parts[name] for name in drawn.studied] if drawn else ()
                context.add(screen, _said(reply), step.label, step.keep, lasts, studied)
            try:
                screen = play.send(reply)
            except StopIteration:
                screen = None
    if waiting:
        yield from ask(step)
    context.end_trial()
    return Played(shown, any(reply.repeated for reply in replies), costs)


def _truth(step: BaseStep, state: Trial | BlockState, block: int, factors: Mapping[str, Value]) -> Truth:
    target = getattr(step, "target", None)
    target = None if target == "correct_response" else target
    row = state.row if isinstance(state, Trial) else {}
    truth = Truth(block, state.about, None, None, factors, step.kind, row, state.meanings, None, step.name, target)
    if not (isinstance(state, Trial) and state.drawn):
        return truth
    typical = state.drawn.typical_d_prime
    return replace(
        truth, level=state.level, correct_response=state.expected, typical_d_prime=typical, samples=state.samples
    )


def _lead(times: Times, turn: Turn, step: BaseStep, is_last: bool, too_slow: Show | None) -> Lead | None:
    """What follows the trial, if this turn is sure to end it. A user's step might ask again."""
    if turn.question is None:
        return times.then
    if times.then and is_last and isinstance(step, Response | Confidence) and is_built_in(type(step)):
        return replace(times.then, after_timeout=too_slow is None or bool(withheld_option(turn.question)))
    return None


def _marks(step: BaseStep, screen: Screen, trial: Trial | None, *, is_first: bool) -> Marks:
    onset, response = markers_of(step)
    right, outcome = trial.expected if trial else None, None
    if trial and trial.choice:
        outcome = _OUTCOMES.get(trial.correct) if trial.answered else "missed"
    is_gap = isinstance(screen, Show) and not screen.parts and not is_first
    code = None if is_gap else code_for(onset, outcome, right)
    if not (isinstance(response, dict) and isinstance(screen, Question)):
        return Marks(code, code_for(response))
    by_answer = {}
    for answer in screen.answers().values():
        option = decision(screen, answer)
        by_answer[answer] = code_for(response, _as_case(option), right and _OUTCOMES[option == right])
    return Marks(code, by_answer=by_answer)


def _as_case(answer: str | float) -> str:
    return answer if isinstance(answer, str) else number_text(answer)


def _logs_cost(step: BaseStep) -> bool:
    return isinstance(step, Response | Confidence | Form)


def total_cost(costs: Sequence[float | None]) -> float | None:
    return None if not costs or None in costs else round(math.fsum(cost or 0 for cost in costs), 12)


def _said(reply: Reply) -> str | None:
    if reply.call:
        return reply.said or reply.call.text
    return number_text(reply.value) if isinstance(reply.value, float) else reply.value
