"""What a person is told of deadlines: beforehand that there is one, and afterwards that it was missed."""

from collections.abc import Iterator

from yoked.core.columns import number_text
from yoked.core.registry import written_keys
from yoked.engine.protocol.blocks import Block
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.templates import quoted_in
from yoked.engine.screens import Show
from yoked.engine.words import fill

_TOO_SLOW_MS = 1000


def too_slow(protocol: Protocol) -> Show | None:
    text = protocol.words["too_slow"]
    return Show((text,), _TOO_SLOW_MS) if text.strip() else None


def announcement(protocol: Protocol, block: Block) -> str:
    """Empty if the block has no deadline, or the protocol has emptied `time_limit`."""
    limits = set(_limits_ms(protocol, block))
    if not limits or not protocol.words["time_limit"].strip():
        return ""
    if len(limits) > 1 or None in limits:
        return protocol.words["time_limit_varies"]
    return fill(protocol.words["time_limit"], seconds=number_text((limits.pop() or 0) / 1000))


def _limits_ms(protocol: Protocol, block: Block) -> Iterator[float | None]:
    """None stands for one that is set anew on each trial."""
    steps: list[object] = [*block.before, *block.after]
    for task in (protocol.tasks[name] for name in block.tasks):
        steps += (step for variant in task.variants() for step in block.steps_of(variant.task))
        paths = [path for factor in task.factors.values() if factor.range for path in factor.set]
        paths += task.level_sets.set if task.level_sets else ()
        drawn = {"level", *task.draws, *(name for name, factor in task.factors.items() if factor.range)}
        quoted = {name for step in task.steps for _, name in quoted_in(written_keys(step).get("deadline_ms"))}
        if quoted & drawn or any(path.endswith("deadline_ms") for path in paths):
            yield None
    yield from filter(None, (getattr(step, "deadline_ms", None) for step in steps))
