"""Plays the steps of one trial, or one block step, gathering their screens into turns."""

import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from yoked.core.columns import Value, number_text
from yoked.engine.context import Context, History
from yoked.engine.replies import Reply, Timing
from yoked.engine.screens import FormPage, Question, Screen, Show
from yoked.engine.steps.base import BaseStep, BlockState, BlockStep, Step, Trial
from yoked.engine.steps.form import Form
from yoked.engine.steps.rating import Confidence
from yoked.engine.steps.response import Response
from yoked.engine.turn import Truth, Turn

Shown = list[tuple[Screen, Timing | None]]
_SHOWN = Reply()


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
) -> Generator[Ask, Reply | None, Played]:
    """`too_slow` follows each missed deadline."""
    costs: list[float | None] = []
    shown: Shown = []
    waiting: list[Screen] = []
    replies: list[Reply] = []
    trial = state if isinstance(state, Trial) else None

    def ask(step: BaseStep) -> Generator[Ask, Reply | None, Reply]:
        # The waiting screens are in the context already, so the question is all that is left to add.
        turn = Turn(f"{place}/{len(replies)}", tuple(waiting), partial(context.view, step.hide))
        truth = Truth(block, state.about, None, None, factors, step.kind, trial.row if trial else {}, state.meanings)
        if trial and (stimulus := trial.drawn):
            known = {"correct_response": trial.expected, "typical_d_prime": stimulus.typical_d_prime}
            truth = replace(truth, level=trial.level, **known)  # type: ignore[arg-type]
        target = getattr(step, "target", None)
        truth = replace(truth, step=step.name, target=None if target == "correct_response" else target)
        reply = yield Ask(turn, truth, bool(replies))
        assert reply is not None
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
        screen = next(play, None)
        while screen is not None:
            if isinstance(screen, Question) and "{" in screen.question:
                screen = replace(screen, question=state.fill(screen.question))
            waiting.append(screen)
            reply = _SHOWN if isinstance(screen, Show) else (yield from ask(step))
            if reply.status == "timeout" and too_slow:
                waiting.append(too_slow)
            if reply.status == "ok" and not isinstance(screen, FormPage):  # a failed question leaves the context
                drawn = trial.drawn if trial and isinstance(screen, Show) else None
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


def _logs_cost(step: BaseStep) -> bool:
    return isinstance(step, Response | Confidence | Form)


def total_cost(costs: Sequence[float | None]) -> float | None:
    return None if not costs or None in costs else round(math.fsum(cost or 0 for cost in costs), 12)


def _said(reply: Reply) -> str | None:
    if reply.call:
        return reply.said or reply.call.text
    return number_text(reply.value) if isinstance(reply.value, float) else reply.value
