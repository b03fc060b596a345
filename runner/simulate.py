"""Simulated sessions in memory, through the real engine but with no files and little drawing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from yoked.adapters.base import Setup
from yoked.adapters.simulated.sdt import SdtObserver, SdtOptions
from yoked.analysis.data.dataset import Dataset, join
from yoked.analysis.data.forms import form_columns, form_values
from yoked.analysis.data.table_files import Cells, Table
from yoked.core.columns import Value
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Ask, Timeline
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.log_columns import table_columns
from yoked.engine.steps.base import Row
from yoked.stimuli.base import Stimulus, StimulusKind
from yoked.storage.replay import Player

_SIM = "sim/sdt"
_POOL = 16
"""The stimuli that are drawn for each side and level, where one will not do."""


def _stand_ins(protocol: Protocol) -> Callable[[StimulusKind, float | None, int], Stimulus]:
    fixed = {id(variant.task.stimulus) for task in protocol.tasks.values() for variant in task.variants()}
    kinds: dict[int | str, StimulusKind] = {}

    @lru_cache(2**14)
    def drawn(key: int | str, level: float | None, seed: int) -> Stimulus:
        stimulus = kinds[key].render(level, seed)
        return replace(stimulus, parts=dict.fromkeys(stimulus.parts, ""))

    def render(kind: StimulusKind, level: float | None, seed: int) -> Stimulus:
        key = id(kind) if id(kind) in fixed else kind.model_dump_json()  # a range or a level makes one for each trial
        kinds[key], count = kind, kind.variants(level)
        stimulus = drawn(key, level, seed % count)
        if _is_read(stimulus) and not kind.without_replacement:
            stimulus = drawn(key, level, seed % (count * _POOL))
        # A copy whose hash is its seed's, so that only the same stimulus counts as a repeat.
        return replace(stimulus, parts=dict.fromkeys(stimulus.parts, f"{level} {seed}"))

    return render


def _is_read(stimulus: Stimulus) -> bool:
    """Whether the observer or the analysis may go by a property that changes with the seed."""
    return not stimulus.options or any(name.startswith("hull") for name in stimulus.properties)


def simulate(
    protocol: Protocol, options: SdtOptions, seeds: Iterable[int], tick: Callable[[], None] = lambda: None
) -> tuple[Dataset, list[Mapping[str, Value]]]:
    """One session for each seed, named by it, and what was drawn for each observer.

    The observer looks at no pixel, so a few stimuli stand for all of their kind, level and side.
    """
    render, stored = _stand_ins(protocol), protocol.model_dump(mode="json")
    added = form_columns(stored)
    rows: dict[Table, list[Row]] = {"trials": [], "blocks": []}
    traits: list[Mapping[str, Value]] = []
    for number, seed in enumerate(seeds):
        group = protocol.groups[number % len(protocol.groups)] if protocol.groups else None
        head: Row = {"session": str(seed), "protocol": protocol.name, "participant": _SIM, "visit": 1, "group": group}
        head |= {"participant_kind": "simulated", "adapter": _SIM, "pilot": False}
        observer = SdtObserver(Setup(_SIM, "sdt", options, _SIM, seed, protocol.words, lambda text: None))
        design = Design(seed=seed, group=group, number=number + 1)
        observer.open(Rehearsal(protocol, design), 0)
        player = Player(Timeline(protocol, design, render=render))
        own: dict[str | None, list[Row]] = defaultdict(list)
        while (event := player.event) is not None:
            if not isinstance(event, Ask):
                own[event.table] += event.rows
            player.advance(observer.respond(event.turn, event.truth) if isinstance(event, Ask) else None)
        head |= form_values(stored, own["forms"]) if added else {}
        for table in rows:
            rows[table] += (head | row for row in own[table])
        traits.append(observer.settings())
        tick()

    frames, declared = {}, {}
    own_columns = table_columns(protocol)
    for table in rows:
        used = {"session"}.union(*rows[table])
        cells: Cells = {name: [row.get(name) for row in rows[table]] for name in used}
        frames[table], declared[table] = join([((*own_columns[table], *added), cells)], table)
    return Dataset(frames["trials"], frames["blocks"], declared), traits
