"""A dry run: the conversation that a model would get, and what it would take, with no request sent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

from yoked.adapters.chat import ChatAdapter
from yoked.adapters.conversation import Message, transcript
from yoked.adapters.function import Function, names_of
from yoked.adapters.hosted.adapter import HostedAdapter
from yoked.core.arguments import argument
from yoked.core.errors import InputError
from yoked.engine.replies import Usage
from yoked.runner.execute.checks import name_servers
from yoked.runner.messages import Printed, log, money, total_cost
from yoked.runner.plan.protocol_input import ProtocolLike
from yoked.runner.plan.repeats import left_to_do
from yoked.runner.plan.sessions import PlannedSession, RunArguments, checked_adapters, plan_sessions, request_of

_SMALLEST_CACHED_TOKENS = 1024


@dataclass(frozen=True)
class DryRun(Printed):
    """An estimate for all the sessions of one participant.

    Attributes
    ----------
    participant
        As it was named.
    sessions
        How many it would run.
    requests
        With one attempt at each question.
    input_tokens
        An estimate for a hosted model.
    output_tokens
        Without hidden thinking.
    cost_usd
        With no help from the prompt cache. None if the price is unknown.
    cached_cost_usd
        If the cache holds all that it can.
    first_request
        The conversation, as text.
    last_request
        With a stand-in's answers.
    """

    participant: str
    sessions: int
    requests: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    cached_cost_usd: float | None
    first_request: str = field(repr=False)
    last_request: str = field(repr=False)

    def __str__(self) -> str:
        cost = money(self.cost_usd)
        if self.cost_usd and self.cached_cost_usd and self.cached_cost_usd < self.cost_usd:
            cost += f", or {money(self.cached_cost_usd)} if the prompt cache holds"
        return (
            f"{self.participant}: {self.sessions:,} session(s), {self.requests:,} requests, about "
            f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out. Estimated cost: {cost}."
        )


def dry_run(
    protocol: ProtocolLike,
    participants: str | Function | Sequence[str | Function],
    *,
    sessions: int = 1,
    **as_for_run: Unpack[RunArguments],
) -> list[DryRun]:
    """Estimate what `run_many` would send. It needs no key, and writes nothing.

    Hidden thinking and repeated attempts are not counted. Each criterion is taken to be met at the last try.

    Parameters
    ----------
    protocol
        A YAML file, the name of a built-in, a session's folder, a mapping or a `Protocol`.
    participants
        One model or several, such as `"hf/HuggingFaceTB/SmolVLM-256M-Instruct"`.
    sessions
        Sessions of each.
    **as_for_run
        Any argument of `run` from `id` to `out`.

    Returns
    -------
    list of DryRun
        One for each model.
    """
    names = names_of(participants)
    if "cascade" in names:
        raise InputError(
            f"{argument('dry_run')} cannot foresee which trials a cascade escalates. "
            f"Give it each member as a {argument('participant')}, "
            f"or try the cascade with {argument('pilot')}. "
            "`yoked analyze` of the members' yoked sessions predicts its cost."
        )
    request = request_of(sessions, as_for_run)
    planned = left_to_do(plan_sessions(protocol, names, request), request).unfinished()
    if not planned:
        raise InputError(f"{request.out} already holds all of these sessions, so a run would send nothing.")
    name_servers(session.info for session in planned)
    estimates = []
    for name in names:
        if each := rehearsals([session for session in planned if session.info.participant.adapter == name]):
            estimates.append(_together(each))
    if not estimates:
        raise InputError(
            f"{argument('dry_run')} shows what a model would be sent, so it needs a model as a participant"
        )
    return estimates


def rehearsals(planned: Sequence[PlannedSession]) -> list[DryRun]:
    """An estimate for each session of one participant, or none if that is no single model."""
    rehearsed: dict[object, DryRun] = {}
    each = []
    for session, adapter in checked_adapters(planned, log.warning):
        if isinstance(adapter, ChatAdapter):
            if (shape := (session.info.design.group, session.info.totals.planned_trials)) not in rehearsed:
                rehearsed[shape] = _rehearse(session, adapter)
            each.append(rehearsed[shape])
    return each


def described(estimates: Sequence[DryRun]) -> list[str]:
    """What the command line prints: each distinct conversation, and then the estimates."""
    lines = []
    for one in {(one.first_request, one.last_request): one for one in reversed(estimates)}.values():
        lines.append(f"=== The first request to {one.participant} ===\n{one.first_request}\n")
        lines.append(f"=== The last request, with a stand-in's answers ===\n{one.last_request}\n")
    lines += [*map(str, estimates), *total_cost([one.cost_usd for one in estimates], "participant(s)")]
    return [*lines, "Nothing was sent. Hidden thinking and repeated attempts would add to this."]


def _together(each: Sequence[DryRun]) -> DryRun:
    return replace(
        each[0],
        sessions=len(each),
        requests=sum(one.requests for one in each),
        input_tokens=sum(one.input_tokens for one in each),
        output_tokens=sum(one.output_tokens for one in each),
        cost_usd=_total([one.cost_usd for one in each]),
        cached_cost_usd=_total([one.cached_cost_usd for one in each]),
    )


def _total(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else math.fsum(cost or 0 for cost in costs)


def _rehearse(session: PlannedSession, adapter: ChatAdapter) -> DryRun:
    output = adapter.reply_tokens
    first: list[Message] = []
    last: list[Message] = []
    usages = []
    for turn in session.rehearsal.whole():
        if turn.question is None:
            continue
        messages = adapter.dialogue.messages(turn)
        shared = next(
            (i for i, (a, b) in enumerate(zip(messages, last, strict=False)) if a.parts != b.parts), len(last)
        )
        tokens = adapter.estimate_tokens(messages)
        read = adapter.estimate_tokens(messages[:shared]) if isinstance(adapter, HostedAdapter) else 0
        read, written = (read, tokens - read) if read >= _SMALLEST_CACHED_TOKENS else (0, 0)
        usages.append(
            Usage(input_tokens=tokens, output_tokens=output, cache_read_tokens=read, cache_write_tokens=written)
        )
        first, last = first or messages, messages
    plain = [Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens) for usage in usages]
    cost, cached = (_total([adapter.cost(usage) for usage in each]) for each in (plain, usages))
    return DryRun(
        adapter.setup.adapter, 1, len(usages), sum(usage.input_tokens for usage in usages), output * len(usages),
        cost, cached, transcript(first), transcript(last),
    )  # fmt: skip
