"""Places each model among its people, measure by measure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import has
from yoked.analysis.data.keeping import kept
from yoked.analysis.data.stored_protocol import tasks_of
from yoked.analysis.inference.comparisons import people_of
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import Observations
from yoked.analysis.stats.estimates import Estimate, clipped, notes_of
from yoked.analysis.stats.reasons import commonest
from yoked.analysis.stats.standing import MIN_PEOPLE, Norm, Standing, Verdict
from yoked.analysis.topics.ceiling import Agreed, agreement
from yoked.analysis.topics.confidence.signals import VERBAL
from yoked.analysis.topics.likeness.norms import norms_for
from yoked.analysis.topics.likeness.people import MeasuredPeople, People, length_for, stretch
from yoked.analysis.topics.likeness.ratings import RATINGS_USED
from yoked.analysis.topics.likeness.sessions import WORDS, Case, Stretchable, cases
from yoked.analysis.topics.performance import ACCURACY, CRITERION, THRESHOLD
from yoked.analysis.wording import counted

_MOST_FOR_RELIABILITY = 150


@dataclass(frozen=True)
class Place:
    """Of one arm, on one measure of one task."""

    task: str
    measure: Measure
    norm: Norm
    standing: Standing | None
    """None if most of its sessions have no value."""
    length: str = ""
    note: str = ""

    @property
    def value(self) -> Estimate:
        return clipped(self.standing.value, self.measure.limits) if self.standing else Estimate()

    @property
    def verdict(self) -> Verdict | None:
        return self.standing.verdict if self.standing else None

    @property
    def words(self) -> str:
        return WORDS.get(self.measure, self.measure.phrase)


@dataclass(frozen=True)
class Likeness:
    """Of one arm to one group of people."""

    arm: Arm
    people: str
    """Such as `the 497 people of …`."""
    places: Sequence[Place]
    credit: str = ""
    agreed: Mapping[str, Sequence[Agreed]] = field(default_factory=dict)
    """By task, where they saw the same items."""


@kept
def likenesses(observed: Observations) -> tuple[list[Likeness], list[str]]:
    """People in the data come before norms. The sentences say why an arm could not be placed."""
    data, found, lacking = observed.data, [], []
    for arm in (arm for arm in data.arms if not arm.human):
        groups = [people for people in _people(data, arm) if len(set(people.unit.values())) >= MIN_PEOPLE]
        own = [one for people in groups if (one := _among_measured(observed, arm, people)).places]
        norms, why = (None, "") if own else norms_for(arm)
        if norms and (places := list(_places(observed, arm, norms))):
            own = [Likeness(arm, f"the {norms.people:,} people of {norms.label}", places, norms.credit)]
        elif norms or why:
            lacking.append(f"{arm.name} is not placed among the published people, since {why or 'it is too short'}.")
        found += own
    return found, lacking


def _people(data: Data, arm: Arm) -> list[Arm]:
    """Also those that a plan's contrast sets against it."""
    sides = ((one.of, one.against) for one in data.plan.contrasts or ())
    pairs = [{data.arm_named(of), data.arm_named(against)} for of, against in sides]
    named = (other for other in data.arms if other.human and {arm, other} in pairs)
    return list(dict.fromkeys([*people_of(data, arm), *named]))


def _among_measured(observed: Observations, arm: Arm, people: Arm) -> Likeness:
    places, agreed = [], {}
    shared = [task for task in arm.tasks if task in people.tasks]
    mirrored = any(_options(arm, task) != _options(people, task) for task in shared)
    for place in _places(observed, arm, _measured(observed, people, mirrored)):
        if place.task not in shared or _is_alike(observed, arm, people, place):
            places.append(place)
    for task in shared:
        agreed[task] = agreement(observed, arm, people, task)
        for one in agreed[task]:
            if norm := Norm.of(one.people):
                places.append(Place(task, one.way.measures[0], norm, Standing([(one.own, norm)])))
    count = counted(len(set(people.unit.values())), "person", "people")
    is_alone = sum(other.human for other in observed.data.arms) == 1
    return Likeness(arm, f"the {count}" if is_alone else f"the {count} of “{people.name}”", places, agreed=agreed)


def _options(arm: Arm, task: str) -> set[str]:
    return set(arm.tasks[task]["correct_response"].dropna())


@kept
def _measured(observed: Observations, people: Arm, is_mirrored: bool) -> MeasuredPeople:
    """Each person's first session."""
    visits = people.trials.groupby("session", sort=False)["visit"].first().sort_values(kind="stable")
    sessions = {}
    for case, own in cases(observed, people).items():
        firsts: dict[str, Stretchable] = {}
        for id in (id for id in visits.index if id in own):
            firsts.setdefault(people.unit[id], own[id])
        sessions[case] = list(firsts.values())
    return MeasuredPeople(sessions, [CRITERION] * is_mirrored, _MOST_FOR_RELIABILITY)


def _is_alike(observed: Observations, arm: Arm, people: Arm, place: Place) -> bool:
    """Whether the measure means the same for both."""
    data, measure = observed.data, place.measure
    ours, theirs = (observed.cells[one, place.task][0].design for one in (arm, people))
    if measure in (VERBAL.mean, RATINGS_USED):
        scales = [data.scale(design.trials) for design in (ours, theirs)]
        return len({scale and (len(scale.points), scale.probability) for scale in scales}) == 1
    if set(map(data.dataset.first_source, arm.unit)) <= people.unit.keys():
        return True
    stimuli = [tasks_of(design.protocol).get(design.task, {}).get("stimulus") for design in (ours, theirs)]
    if measure in (THRESHOLD, ACCURACY) and all(stimuli) and stimuli[0] != stimuli[1]:
        return False
    if measure == ACCURACY and has(ours.trials, "level") and has(theirs.trials, "level"):
        levels = [design.trials["level"].dropna() for design in (ours, theirs)]
        return set(levels[0]) == set(levels[1]) or ours.arm.traits["variant"] == theirs.arm.traits["variant"]
    return measure != THRESHOLD or ours.is_staircased == theirs.is_staircased


def _places(observed: Observations, arm: Arm, people: People) -> Iterator[Place]:
    """A model's sessions on the stimuli of another of its sessions are no new evidence."""
    for case, sessions in cases(observed, arm).items():
        yield from place_sessions([one for id, one in sessions.items() if id not in arm.replays], case, people)


def place_sessions(sessions: Sequence[Stretchable], case: Case, people: People) -> Iterator[Place]:
    """Those of one participant, each against the people's sessions of its own length."""
    lengths = people.lengths(case)
    cut = [(one, length) for one in sessions if (length := length_for(one, lengths))]
    by_measure: dict[Measure, list[tuple[Estimate, Norm]]] = defaultdict(list)
    for session, length in cut:
        norms = people.norms(case, length, for_several=len(cut) > 1)
        for measure, estimate in stretch(session, length).items():
            if measure in norms:
                by_measure[measure].append((estimate, norms[measure]))
    length_words = " or ".join(f"{length:,}" for length in sorted({length for _, length in cut}))
    for measure in sorted(by_measure, key=list(WORDS).index):
        every = by_measure[measure]
        valued = [(estimate, norm) for estimate, norm in every if estimate]
        why = commonest(note for estimate, _ in every if not estimate for note in notes_of(estimate))
        lost = len(every) - len(valued)
        note = f"{lost} of {counted(len(every), 'session')} had no value ({why})" if lost else ""
        standing = Standing(valued) if len(valued) > lost else None
        norm = standing.norm if standing else every[0][1]
        yield Place(case.task, measure, norm, standing, f"{length_words} {case.counted_in}", note)
