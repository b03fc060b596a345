"""The level and the seed of each trial, as the session runs."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self

from yoked.core.streams import SEED_LIMIT, Stream
from yoked.engine.play.schedule import BlockRun, ScheduledTrial
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.ranges import LevelSets, Range
from yoked.engine.protocol.task import Multiple
from yoked.engine.staircases.base import Following, Threshold
from yoked.engine.staircases.quest_plus import QuestPlus
from yoked.engine.steps.base import Row
from yoked.stimuli.base import StimulusKind

_FEW_ITEMS = 16
Answers = Sequence[tuple[float, bool]]
"""What a staircase has taken in: each level shown, and whether the answer was right."""


def level_near(wanted: float, kind: StimulusKind | LevelSets, limits: tuple[float, float]) -> float:
    """The nearest that can be shown, within the limits."""
    low, high = limits
    return float(kind.nearest(min(max(wanted, low), high)))


class Levels:
    """Runs a protocol's staircases, from where an earlier visit left them."""

    def __init__(self, protocol: Protocol, earlier: Mapping[str, Answers]) -> None:
        limits = {name: protocol.limits(name) for name in protocol.staircases}
        self._reach = {name: spec.reach(*limits[name]) for name, spec in protocol.staircases.items()}
        self._tracks = {name: spec.track(*limits[name]) for name, spec in protocol.staircases.items()}
        self._specs = protocol.staircases
        self._thresholds: dict[str, Threshold] = {}
        self.unsettled: dict[str, int] = {}
        """Staircases whose threshold was needed before they had one, with their trials at that time."""
        self.answers: dict[str, list[tuple[float, bool]]] = {name: [] for name in self._tracks}
        for name in self._tracks:
            for level, correct in earlier.get(name, ()):
                self.update(name, level, correct)

    def fork(self) -> Self:
        """It shares the staircases, so it must update none."""
        fork = copy.copy(self)
        fork.unsettled = dict(self.unsettled)
        return fork

    def update(self, staircase: str, level: float, correct: bool) -> bool | None:
        self.answers[staircase].append((level, correct))
        return self._tracks[staircase].update(level, correct)

    def outcome(self, staircase: str, row: Row) -> bool | None:
        """What a trial tells a staircase: whether it was right, or had the response that is followed."""
        spec = self._specs[staircase]
        if isinstance(spec, Following) and spec.follows is not None:
            return None if row.get("response") is None else row["response"] == spec.follows
        return correct if isinstance(correct := row.get("correct"), bool) else None

    def caveats(self) -> Iterator[str]:
        """What the experimenter should know of the thresholds."""
        for name in self.unsettled:
            yield f"The staircase {name} had no threshold yet when one was needed, so its level then stood in."
        for name in self._on_edge():
            yield (
                f"The staircase {name} gives no threshold, since its estimate sits at the edge of its `thresholds`. "
                "Widen that grid."
            )

    def estimates(self) -> dict[str, Threshold]:
        """One at the edge of its grid is only a bound, so it has no level."""
        found = {name: track.estimate() for name, track in self._tracks.items()}
        return found | {name: found[name].model_copy(update={"level": None}) for name in self._on_edge()}

    def _on_edge(self) -> list[str]:
        quests = ((name, spec) for name, spec in self._specs.items() if isinstance(spec, QuestPlus))
        return [name for name, spec in quests if spec.on_edge(self._tracks[name].estimate())]

    def start_block(self, run: BlockRun) -> None:
        names = {slot.rule.staircase for slot in run.slots if isinstance(slot.rule, Multiple)}
        self._thresholds = {name: self._tracks[name].estimate() for name in names}
        for name, found in self._thresholds.items():
            if found.level is None:  # too few reversals: the level reached is the best there is
                self.unsettled.setdefault(name, found.trials)
                self._thresholds[name] = found.model_copy(update={"level": self._tracks[name].next()})

    def choose(self, slot: ScheduledTrial, stream: Callable[[str], Stream]) -> Row:
        """The columns that say which level is shown and why."""
        rule, kind = slot.rule, slot.variant.task.levels
        if slot.given:
            staircase = rule if isinstance(rule, str) else None
            return {"level": slot.given.level, "staircase": staircase, "imported_trial": slot.given.trial}
        if isinstance(rule, Range):
            return {"level": float(kind.nearest(rule.draw(stream("level"))))}
        if isinstance(rule, str):  # a user's track may overshoot its reach
            return {"level": level_near(self._tracks[rule].next(), kind, self._reach[rule]), "staircase": rule}
        if not isinstance(rule, Multiple):
            return {"level": rule}
        threshold = self._thresholds[rule.staircase].level
        assert threshold is not None
        return {
            "level": level_near(threshold * rule.times, kind, self._reach[rule.staircase]),
            "staircase": rule.staircase,
            "staircase_threshold": float(f"{threshold:.9g}"),  # later digits differ between machines
            "threshold_times": rule.times,
        }


def stimulus_stream(seed: int, run: BlockRun, position: int) -> Stream:
    """It also shuffles a deck of items that is dealt from this trial on."""
    return Stream(seed, "stimulus", run.ordinal, run.repeat, position)


class Seeds:
    """Gives each trial a stimulus seed whose remainder picks the planned side, or the next item."""

    def __init__(self, seed: int, revision: int = 1) -> None:
        self._seed, self._revision = seed, revision
        self._dealt: dict[tuple[object, ...], int] = {}
        self._names: dict[int, int] = {}
        self._known_sides: dict[tuple[int, float | None], Sequence[int] | None] = {}
        self._kinds: list[StimulusKind] = []
        self._tested: dict[tuple[int, float | None], Counter[int]] = defaultdict(Counter)
        self._decks: dict[tuple[int, float | None], list[int]] = defaultdict(list)

    def fork(self) -> Self:
        """A copy that deals what this one would, and leaves it as it is."""
        fork = copy.copy(self)
        fork._dealt = dict(self._dealt)
        fork._decks = defaultdict(list, {key: list(deck) for key, deck in self._decks.items()})
        fork._tested = defaultdict(Counter, {key: counts.copy() for key, counts in self._tested.items()})
        return fork

    def choose(self, run: BlockRun, position: int, kind: StimulusKind, level: float | None, sample: str = "") -> int:
        """The same whenever it is asked again for that trial, or for its twin. `sample` names a further stimulus."""
        key = (*(run.slots[position].twin or (run.ordinal, run.repeat, position, level)), sample)
        if key not in self._dealt:
            self._dealt[key] = self._draw(run, position, kind, level, sample)
        return self._dealt[key]

    def _draw(self, run: BlockRun, position: int, kind: StimulusKind, level: float | None, sample: str) -> int:
        slot = run.slots[position]
        count = kind.variants(level)
        stream = stimulus_stream(self._seed, run, position)
        if sample:  # its side is left to chance, so that the first stimulus tells nothing of it
            slot = replace(slot, turn=None, given=None)
            stream = Stream(self._seed, "sample", sample, run.ordinal, run.repeat, position)
        base = stream.below(SEED_LIMIT // count)
        if slot.given:
            return base * count + slot.given.variant
        if kind.without_replacement:
            deck = self._decks[self._name(kind), level]
            tested = self._tested[self._name(kind), level]
            if not deck:  # it is dealt from the end, so items that came only in practice come back first
                rounds = self._rounds_to_mix(run, position, kind, count)
                cards = (stream.permutation(rounds * count) % count).tolist()
                deck += cards if rounds > 1 else sorted(cards, key=lambda card: -tested.get(card, 0))
            place, sides = len(deck) - 1, self._sides(kind, level)
            if sides is not None and slot.turn is not None:
                wanted = slot.turn % (max(sides) + 1)
                place = next((index for index in reversed(range(len(deck))) if sides[deck[index]] == wanted), place)
            tested[deck[place]] += not run.block.practice
            return base * count + deck.pop(place)
        return base * count + (stream.below(count) if slot.turn is None else slot.turn % count)

    def _rounds_to_mix(self, run: BlockRun, position: int, kind: StimulusKind, count: int) -> int:
        """Whoever has seen most of a short round knows the rest, so the rounds that a block still has are one deck."""
        slot = run.slots[position]
        is_fixed = slot.variant.task.level_sets or isinstance(slot.rule, int | float | None)
        if not (self._revision > 1 and count <= _FEW_ITEMS and is_fixed and kind.mixes_rounds()):
            return 1

        def deck_of(one: ScheduledTrial) -> tuple[int, object] | None:
            task = one.variant.task
            if not task.stimulus.without_replacement:
                return None
            return self._name(task.stimulus), task.level_sets.stimulus_level if task.level_sets else one.rule

        return max(list(map(deck_of, run.slots[position:])).count(deck_of(slot)) // count, 1)

    def _sides(self, kind: StimulusKind, level: float | None) -> Sequence[int] | None:
        if (key := (self._name(kind), level)) not in self._known_sides:
            self._known_sides[key] = kind.sides(level)
        return self._known_sides[key]

    def _name(self, kind: StimulusKind) -> int:
        """Tasks with equal stimulus parameters share one deck."""
        if id(kind) not in self._names:
            content = kind.model_dump()
            twins = (index for index, other in enumerate(self._kinds) if other.model_dump() == content)
            self._names[id(kind)] = next(twins, len(self._kinds))
            self._kinds.append(kind)
        return self._names[id(kind)]
