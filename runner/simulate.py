"""Simulated sessions in memory, through the real engine but with no files and little drawing."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from yoked.adapters.base import Setup
from yoked.adapters.simulated.sdt import SdtObserver, SdtOptions
from yoked.analysis.data.dataset import Dataset, join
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


def simulate(
    protocol: Protocol, options: SdtOptions, seeds: Iterable[int], tick: Callable[[], None] = lambda: None
) -> tuple[Dataset, list[Mapping[str, Value]]]:
    """One session for each seed, named by it, and what was drawn for each observer.

    The observer looks at no pixel, so one stimulus stands for all of its kind, level and side.
    """
    kinds: dict[int, StimulusKind] = {}

    @lru_cache(2048)
    def drawn(kind: int, level: float | None, variant: int) -> Stimulus:
        return kinds[kind].render(level, variant)

    def render(kind: StimulusKind, level: float | None, seed: int) -> Stimulus:
        kinds[id(kind)] = kind
        # A copy whose hash is its seed's, so that only the same stimulus counts as a repeat.
        stimulus = drawn(id(kind), level, seed % kind.variants(level))
        return replace(stimulus, parts=dict.fromkeys(stimulus.parts, f"{level} {seed}"))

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
        while (event := player.event) is not None:
            if not isinstance(event, Ask) and event.table in ("trials", "blocks"):
                rows[event.table] += (head | row for row in event.rows)
            player.advance(observer.respond(event.turn, event.truth) if isinstance(event, Ask) else None)
        traits.append(observer.settings())
        tick()

    frames, declared = {}, {}
    for table, columns in table_columns(protocol).items():
        used = {"session"}.union(*rows[table])
        cells: Cells = {name: [row.get(name) for row in rows[table]] for name in used}
        frames[table], declared[table] = join([(columns, cells)], table)
    return Dataset(frames["trials"], frames["blocks"], declared), traits
