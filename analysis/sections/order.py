"""For the methods text: the order of blocks and trials, the times at which trials were due, and their markers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.stored_protocol import StoredProtocol, blocks_of, tasks_of
from yoked.analysis.sections.kind_words import Keys, worded
from yoked.analysis.wording import listed

_MOST_LISTED = 12
_ORDERS = {
    "shuffle": "in an order drawn at random for each session",
    "counterbalance": "in an order counterbalanced over participants by a Latin square (Williams 1949)",
}
_BALANCES = {
    "session": "balanced over the session",
    "block": "balanced within each block",
    "none": "drawn at random for each trial",
}


def sentences(arms: Sequence[Arm]) -> Iterator[str]:
    """Of the protocol that these arms share."""
    protocol = arms[0].protocol
    if all(arm.matches and "pixels" not in arm.matches for arm in arms):
        return  # they followed imported people
    if len(blocks_of(protocol)) > 1:
        yield f"The order of blocks was {_sequence(protocol['timeline'], protocol)}."
        for entry in protocol["timeline"]:
            yield from _by_group(entry, protocol)
    yield from _within_blocks(protocol)
    if any(arm.human for arm in arms):  # a model does not wait, and sends nothing
        yield from _clocks(protocol)


def _sequence(entries: Sequence[Keys], protocol: StoredProtocol, joint: str = "; then ") -> str:
    parts = filter(None, (_entry(entry, protocol) for entry in entries))
    runs = [text + _times(len(list(same))) for text, same in groupby(parts)]
    if len(runs) > _MOST_LISTED:
        runs[_MOST_LISTED - 1 :] = [f"{len(runs) - _MOST_LISTED + 1} more"]
    return joint.join(runs)


def _times(count: int) -> str:
    return f" {count:,} times" if count > 1 else ""


def _entry(entry: Keys, protocol: StoredProtocol) -> str:
    """Empty if it holds no block."""
    ((kind, keys),) = entry.items()
    if kind == "block":
        tasks = listed(keys["tasks"], 4).replace(" and ", " with ")
        label = f"“{keys.get('name') or tasks}”"
        if keys.get("name") not in (None, tasks) and len(tasks_of(protocol)) > 1:
            label += f" ({tasks})"
        return label + _times(keys.get("repeats", 1))
    if not blocks_of({"timeline": entry}):
        return ""
    if kind == "by_group":
        return "the blocks of the participant's group"
    parts = Counter(filter(None, (_sequence(branch, protocol, " followed by ") for branch in keys["of"])))
    each = (f"{count} runs of {text}" if count > 1 else text for text, count in parts.items())
    return f"{listed(each, _MOST_LISTED)}, {_ORDERS[kind]}"


def _by_group(entry: Keys, protocol: StoredProtocol) -> Iterator[str]:
    branches = entry.get("by_group", {}).get("of", {})
    for group, branch in list(branches.items())[:_MOST_LISTED]:
        if blocks := _sequence(branch, protocol, ", then "):
            yield f"The group {group} had {blocks}."


def _within_blocks(protocol: StoredProtocol) -> Iterator[str]:
    blocks = [block for block in blocks_of(protocol) if not block.get("practice")]
    tasks = tasks_of(protocol)
    if any(len(block["tasks"]) > 1 for block in blocks):
        yield "The tasks of a block were interleaved at random."
    used = [(block, tasks[name]) for block in blocks for name in block["tasks"]]
    if varied := dict.fromkeys(name for _, task in used for name in _crossed(task)):
        yield f"The values of {listed(varied)} came in random order, and about equally often."
    balances = {
        block.get("balance") or task.get("balance") or protocol.get("balance")
        for block, task in used
        if _has_sides(task)
    }
    if ways := [text for balance, text in _BALANCES.items() if balance in balances]:
        yield f"The right answers were {' or '.join(ways)}."


def _crossed(task: Keys) -> list[str]:
    """A table of conditions has an order of its own."""
    level = task.get("level")
    lists = {"the level": level.get("times") if isinstance(level, dict) else level}
    lists |= {name: keys.get("values") for name, keys in task.get("factors", {}).items()}
    varied = [name for name, values in lists.items() if isinstance(values, list | dict) and len(values) > 1]
    return [] if task.get("conditions") else varied


def _has_sides(task: Keys) -> bool:
    """Whether Yoked chose the right answer, which an item or a row of conditions brings with it."""
    choices = [step["choice"] for step in task["steps"] if "choice" in step]
    takes_the_stimulus_options = any(not (keys.get("options") or keys.get("target")) for keys in choices)
    return takes_the_stimulus_options and task["stimulus"]["kind"] not in ("items", "stimulus-set", "none")


def _clocks(protocol: StoredProtocol) -> Iterator[str]:
    blocks = [block for block in blocks_of(protocol) if block.get("clock")]
    names: dict[str | None, dict[str, None]] = {}
    for block in blocks:
        names.setdefault(worded("clock", block["clock"]), {})[f"“{block.get('name') or listed(block['tasks'])}”"] = None
    for text, own in list(names.items())[:_MOST_LISTED]:
        yield f"In {listed(own)}, a person's trials {text}."


def markers(protocol: StoredProtocol) -> Iterator[str]:
    """Each event that has one, with its codes."""
    entries = [entry for task in tasks_of(protocol).values() for entry in task["steps"]]
    for block in blocks_of(protocol):
        entries += [*block.get("before", ()), *block.get("after", ())]
        if code := (block.get("clock") or {}).get("marker"):
            yield f"a block's zero ({code})"
    for kind, keys in (pair for entry in (*entries, *protocol["timeline"]) for pair in entry.items()):
        for key, event in (("marker", "the onset of"), ("response_marker", "the answer to")):
            if codes := keys.get(key):
                by_case = [f"{code} for {case}" for case, code in codes.items()] if isinstance(codes, dict) else [codes]
                yield f"{event} the step “{keys.get('name') or kind}” ({listed(by_case, _MOST_LISTED)})"
