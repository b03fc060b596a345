"""A stored protocol as the sentences of a paper's procedure."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.forms import form_items
from yoked.analysis.data.frames import equals
from yoked.analysis.data.stored_protocol import StoredProtocol, blocks_of, entries_of, tasks_of
from yoked.analysis.report.references import cited_in
from yoked.analysis.sections import kind_words as words
from yoked.analysis.sections import order
from yoked.analysis.sections.kind_words import Keys
from yoked.analysis.wording import counted, listed
from yoked.core.errors import Problem
from yoked.core.key_paths import set_path
from yoked.core.spec import find_all
from yoked.engine.protocol.factors import as_number
from yoked.protocols.loader import built_ins

_MOST_TASKS, _MOST_BLOCKS, _MOST_PAGES = 8, 8, 12
_LONGEST_TABLE = 700
"""In characters, for a table of conditions to be given in full."""


def sentences(arms: Sequence[Arm], own_kinds: Collection[str], unfinished: Collection[str] = ()) -> Iterator[str]:
    """Of the protocol that these arms share. A kind that the user wrote is described by its keys."""
    protocol = arms[0].protocol
    yield from _sources(protocol)
    names = [name for name in protocol["tasks"] if any(equals(arm.trials["task"], name).any() for arm in arms)]
    practised = (name for block in blocks_of(protocol) if block.get("practice") for name in block["tasks"])
    names = list(dict.fromkeys([*names, *practised]))
    yield from _tasks(names[:_MOST_TASKS], protocol, own_kinds)
    if len(names) > _MOST_TASKS:
        yield f"The protocol describes the other tasks: {listed(names[_MOST_TASKS:], 30)}."
    yield from _length(protocol, arms, unfinished)
    yield from _blocks(protocol, own_kinds)
    yield from order.sentences(arms)
    yield from _between_blocks(protocol)


def _sources(protocol: StoredProtocol) -> Iterator[str]:
    """A built-in names them in its comments."""
    if path := built_ins().get(protocol["name"]):
        text = path.read_text("utf-8")
        comments = " ".join(line for line in text.splitlines() if line.startswith("#"))
        works = cited_in(comments)
        if works and protocol.get("description") and protocol["description"] in text:
            yield f"The design draws on {listed(work.citation for work in works)}."


def _tasks(names: Sequence[str], protocol: StoredProtocol, own_kinds: Collection[str]) -> Iterator[str]:
    """A task that is much like an earlier one is told by what differs."""
    for place, name in enumerate(names):
        own, *earlier = (list(_task(name, protocol, each, own_kinds)) for each in (name, *names[:place]))
        alike = {other: texts for other, texts in zip(names, earlier, strict=False) if len(texts) == len(own)}
        differing = {other: [text for text in own if text not in texts] for other, texts in alike.items()}
        nearest = min(differing, key=lambda other: len(differing[other]), default=None)
        if nearest is None or len(differing[nearest]) > len(own) / 2:
            same = (other for other, texts in zip(names, earlier, strict=False) if texts[0] == own[0])
            if protocol["tasks"][name]["stimulus"]["kind"] != "none" and (other := next(same, None)):
                own[0] = f"In the task “{name}”, the stimulus was as in “{other}”."
            yield from own
        elif differing[nearest]:
            yield from (f"The task “{name}” differed from “{nearest}” as follows.", *differing[nearest])
        else:
            yield f"The task “{name}” was in these respects like “{nearest}”."


def _task(name: str, protocol: StoredProtocol, key: str, own_kinds: Collection[str]) -> Iterator[str]:
    """The task under `key`, called `name`."""
    task, reshaped = _with_varied_keys(tasks_of(protocol)[key])
    stimulus = task["stimulus"]
    kind = stimulus["kind"]
    by_keys = reshaped or kind in own_kinds or kind == "none" or _quotes_names(task, stimulus)
    what = words.by_settings(kind, stimulus, "one") if by_keys else words.stimulus(stimulus)
    if kind != "none" or kind in own_kinds:
        yield f"In the task “{name}”, the stimulus was {what}."
    yield from _conditions(name, task)
    if task.get("level") is not None:
        if sets := task.get("level_sets"):
            yield f"The level stood for {_keys_set(sets['set']) or '{level} below'}."
            if sets.get("stimulus_level") is not None:
                kept = words.worded(f"levels/{kind}", stimulus) or "its own level"
                yield f"In the stimulus, {kept} stayed at {words.value(sets['stimulus_level'])}."
        elif not by_keys and (meaning := words.worded(f"levels/{kind}", stimulus)):
            yield f"The level stood for {meaning}."
        yield f"The level was {_level(task['level'], protocol.get('staircases', {}), own_kinds)}."
    for factor, keys in task.get("factors", {}).items():
        how = f"was {_range(keys['range'])}" if keys.get("range") else _took(keys["values"])
        yield f"The factor {factor} {how}" + (f", and set {_keys_set(keys['set'])}." if keys["set"] else ".")
    steps = (_step(entry, own_kinds, kind) for entry in task["steps"])
    yield f"A trial of “{name}” consisted of {'; then '.join(steps)}."


def _quotes_names(task: Keys, keys: Keys) -> bool:
    return bool(task.get("fills_names")) and any("{" in text for text in find_all(keys, str))


def _conditions(name: str, task: Keys) -> Iterator[str]:
    if table := task.get("conditions"):
        orders = {"as-written": "in their order", "shuffled-rounds": "in a random order within each round"}
        order = orders.get(table["order"], "in a random order")
        weighted = f", each as often as its column “{table['weight']}” said" if table.get("weight") else ""
        yield f"The task “{name}” went through {counted(len(table['rows']), 'condition')} {order}{weighted}."
        for column in table.get("factors") or ():
            values = dict.fromkeys(row[column] for row in table["rows"] if row[column])
            yield f"The factor {column} {_took(values)}."
        yield from _rows(task, table["rows"])
    for draw, keys in task.get("draws", {}).items():
        text = f"For {{{draw}}}, each trial drew {_number_or_name(keys['count'])} of {_labels(keys['from'])}"
        if other := keys.get("matches"):
            back = f" from {_number_or_name(keys['back'])} trials before" if keys["back"] != "0" else ""
            when = f" only where {keys['when']} said so" if keys.get("when") else ""
            text += f", which {'matched' if when else 'never matched'} {{{other}}}{back}{when}"
        yield f"{text}."
    if task.get("fills_names"):
        yield "A name in braces stands for its value in the trial."


def _rows(task: Keys, rows: Sequence[Keys]) -> Iterator[str]:
    """A small table in full, and of a large one the values of each column that a trial shows."""
    whole = "; ".join(", ".join(f"{column} = {cell}" for column, cell in row.items() if cell) for row in rows)
    if len(whole) <= _LONGEST_TABLE:
        yield f"The conditions were: {whole}."
        return
    texts = " ".join(find_all([task["stimulus"], task["steps"]], str))
    for column in (column for column in rows[0] if f"{{{column}}}" in texts):
        if values := dict.fromkeys(words.value(row[column]) for row in rows if row[column]):
            yield f"Over the conditions, {{{column}}} {_took(values)}."


def _number_or_name(text: str) -> str:
    return text if text.isdecimal() else f"{{{text}}}"


def _with_varied_keys(task: Keys) -> tuple[Keys, bool]:
    """With their values in words, since the stored constant was never shown.

    The second result is whether a factor changes more of the stimulus than a number, so that no template fits it.
    """
    varied = []
    if sets := task.get("level_sets"):
        level = task["level"]
        fixed = isinstance(level, list) and not any(isinstance(one, str) for one in level)
        varied.append((sets["set"], level if fixed or (isinstance(level, dict) and "min" in level) else sets))
    for keys in task.get("factors", {}).values():
        values = keys.get("values")
        varied.append((keys["set"], keys.get("range") or list(values.values() if isinstance(values, dict) else values)))
    reshaped = False
    for paths, values in varied:
        numbers = isinstance(values, dict) or all(as_number(str(one)) is not None for one in values)
        text = words.span(values) if isinstance(values, dict) else words.either(values)
        for path in paths:
            reshaped |= not numbers and path.startswith("stimulus")
            if path != "stimulus" and (numbers or path.count(".") > 1 or path.startswith("stimulus.")):
                try:
                    task = set_path(task, path, text)[0]
                except Problem:
                    reshaped = True
    return task, reshaped


def _keys_set(paths: Sequence[str]) -> str:
    """`steps.gap.ms` as “the duration in ms of the gap”."""
    each = ([part for part in reversed(path.split(".")) if part != "steps"] for path in paths)
    return listed(
        " of ".join(f"{'entry' if p.isdecimal() else 'the'} {words.plain(p)}" for p in parts) for parts in each
    )


def _took(values: Any) -> str:
    return f"{'was' if len(values) == 1 else 'took the values'} {_labels(values)}"


def _labels(values: Any) -> str:
    return listed(map(words.value, values), 20)


def _range(bounds: Keys) -> str:
    steps = f" in steps of {words.value(bounds['step'])}" if bounds.get("step") else ""
    scale = " on a log scale" if bounds.get("scale") == "log" else ""
    return f"drawn evenly{scale} from {words.span(bounds)}{steps}"


def _level(level: Any, staircases: Keys, own_kinds: Collection[str]) -> str:
    def one(name: Any) -> str:
        if name not in staircases:
            return words.value(name)
        keys = staircases[name]
        if keys["kind"] in own_kinds:
            return "set by " + words.by_settings(keys["kind"], keys, "a staircase")
        return "set by " + words.described("staircases", keys["kind"], keys, "a staircase")

    if isinstance(level, dict) and "min" in level:
        return _range(level)
    if isinstance(level, dict):
        return f"{words.either(level['times'])} times the threshold of the staircase “{level['threshold']}”"
    first, *others = level if isinstance(level, list) else [level]
    if any(name in staircases for name in others):
        return ". On an equal share of the trials it was ".join(map(one, [first, *others]))
    return words.either([one(first), *others])


def _step(entry: Keys, own_kinds: Collection[str], stimulus: str = "") -> str:
    ((kind, keys),) = entry.items()
    if kind in own_kinds:
        text = words.by_settings(kind, keys, "a step")
    else:
        has_own = any(keys.get(key) for key in ("text", "each", "image", "shapes"))
        shown = {"clip": stimulus == "moving-dots", "has_stimulus": stimulus != "none", "has_own": has_own}
        unset = dict.fromkeys(("text", "image", "shapes", "colour", "x_px", "y_px"))
        text = words.worded(f"steps/{kind}", {**unset, **keys, **shown}) or words.by_settings(kind, keys, "a step")
    if hidden := keys.get("hide"):
        text += f", for which a model's context lacked the steps {listed(f'“{name}”' for name in hidden)}"
    if keys.get("keep") == "none" and "question" in keys:
        text += ", which a model's later context did not hold"
    return text


def _length(protocol: StoredProtocol, arms: Sequence[Arm], unfinished: Collection[str]) -> Iterator[str]:
    """Where a session stopped is no part of the design, so the unfinished ones count only if there is no other."""
    finished = [arm.blocks[~arm.blocks["session"].isin(unfinished)] for arm in arms]
    tables, opening = finished, "A session had"
    if all(table.empty for table in finished):
        tables, opening = [arm.blocks for arm in arms], "Before it stopped, a session had"
    if sizes := [int(size) for table in tables for size in table.groupby(["session", "block"])["trials"].sum()]:
        runs = [int(count) for table in tables for count in table.groupby("session")["block"].nunique()]
        practice = ", besides practice" if any(block.get("practice") for block in blocks_of(protocol)) else ""
        noun = "blocks" if max(runs) > 1 else "block"
        yield f"{opening} {words.span(runs)} {noun} of {words.span(sizes)} trials{practice}."


def _blocks(protocol: StoredProtocol, own_kinds: Collection[str]) -> Iterator[str]:
    blocks = blocks_of(protocol)
    special = list(dict.fromkeys(filter(None, map(_special, blocks))))
    yield from special[:_MOST_BLOCKS]
    if len(special) > _MOST_BLOCKS:
        yield f"The protocol describes {len(special) - _MOST_BLOCKS} more blocks that differed in such ways."
    for when in ("before", "after"):
        steps = (step for block in blocks for step in block.get(when, ()) if "question" in next(iter(step.values())))
        if asked := dict.fromkeys(_step(step, own_kinds) for step in steps):
            yield f"{when.capitalize()} a block came {listed(asked, 4)}."


def _special(block: Keys) -> str:
    differences = (words.worded("block", block) or "").removeprefix("; ")
    if not differences and not block.get("practice"):
        return ""
    name = f" “{block['name']}”" if block.get("name") else ""
    which = f"{'The' if name else 'A'} {'practice ' * bool(block.get('practice'))}block{name}"
    count = block.get("trials_per_task")
    amount = counted(count, "trial") if count else f"{counted(block.get('rounds') or 1, 'round')} of the conditions"
    size = f"{amount} of {listed(f'“{task}”' for task in block['tasks'])}"
    return "; ".join(filter(None, [f"{which} had {size}", differences])) + "."


def _between_blocks(protocol: StoredProtocol) -> Iterator[str]:
    if items := [item["name"] for item in form_items(protocol) if not item["scale"]]:
        yield f"Forms asked for {listed(items, 20)}."
    for scale, count in Counter(item["scale"] for item in form_items(protocol) if item["scale"]).items():
        yield f"The scale {scale} had {counted(count, 'item')}."
    if groups := protocol.get("groups"):
        yield f"Participants were assigned in turn to the groups {listed(groups)}."


def instructions(protocol: StoredProtocol) -> Iterator[str]:
    """Word for word."""
    pages = (page.get("text") for say in entries_of(protocol, "say") for page in say.get("pages", ()))
    texts = list(dict.fromkeys(" ".join(text.split()) for text in pages if text))
    for text in texts[:_MOST_PAGES]:
        yield f"A page of instructions read: “{text}”"
    if len(texts) > _MOST_PAGES:
        yield f"The protocol holds {counted(len(texts) - _MOST_PAGES, 'more page')}."
