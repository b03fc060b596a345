import itertools
import math
import re
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoked.core.errors import Problem
from yoked.core.registry import kinds_of

WEEK = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
COMPASS = {"north": 1j, "south": -1j, "east": 1, "west": -1}


def domain(name, options=2):
    return kinds_of("stimulus kind")[name](n_options=options)


def verdict(true):
    return "yes" if true else "no"


def spread(known, links):
    """Every value that follows from links of (one, other, one − other), with how many links away it lies."""
    found = {name: (value, 0) for name, value in known.items()}
    for _ in links:
        for one, other, gap in [*links, *((b, a, -gap) for a, b, gap in links)]:
            if other in found:
                value, away = found[other]
                assert found.setdefault(one, (value + gap, away + 1))[0] == value + gap
    return found


def solve_arithmetic(facts, question):
    value = Fraction(re.fullmatch(r"Start with (\d+)", facts[0])[1])
    for fact in facts[1:]:
        verb, n = re.fullmatch(r"(Add|Subtract|Multiply by|Divide by) (\d+)", fact).groups()
        value = {"A": value + int(n), "S": value - int(n), "M": value * int(n), "D": value / int(n)}[verb[0]]
        assert value.denominator == 1 and value > 0
    if claim := re.fullmatch(r"Is the result (\d+)\?", question):
        return verdict(value == int(claim[1])), len(facts) - 1
    assert question == "What is the result?"
    return str(value), len(facts) - 1


def solve_spatial(facts, question):
    told = [re.fullmatch(r"(\w) is (\d) m (\w+) of (\w)", fact).groups() for fact in facts]
    one, other = re.findall(r"\b[A-Z]\b", question)
    where, steps = spread({other: 0j}, [(a, b, int(m) * COMPASS[way]) for a, m, way, b in told])[one]
    if claim := re.fullmatch(r"Is \w further (\w+) than \w\?", question):
        lead = (where / COMPASS[claim[1]]).real
        assert lead != 0
        return verdict(lead > 0), steps
    assert abs(where.real) == abs(where.imag) > 0
    return ("north" if where.imag > 0 else "south") + ("east" if where.real > 0 else "west"), steps


def solve_temporal(facts, question):
    known, links = {}, []
    for fact in facts:
        if day := re.fullmatch(r"The (\w+) is on a (\w+)", fact):
            known[day[1]] = WEEK.index(day[2])
        else:
            one, n, way, other = re.fullmatch(r"The (\w+) is (\d) days? (after|before) the (\w+)", fact).groups()
            links.append((one, other, int(n) if way == "after" else -int(n)))
    day, steps = spread(known, links)[re.search(r"the (\w+)", question)[1]]
    claim = re.search(r"on a (\w+)", question)
    return verdict(claim[1] == WEEK[day % 7]) if claim else WEEK[day % 7], steps


def solve_logic(facts, question):
    """By truth table. Steps are not counted."""
    known, state = re.fullmatch(r"Lamp (\w) is (on|off)", facts[0]).groups()
    rules = [re.fullmatch(r"(\w) is (on|off) exactly when (\w) is (on|off)", fact).groups() for fact in facts[1:]]
    lamps = sorted({lamp for rule in rules for lamp in rule[::2]})
    rows = (dict(zip(lamps, row, strict=True)) for row in itertools.product(("on", "off"), repeat=len(lamps)))
    (world,) = (w for w in rows if w[known] == state and all((w[a] == s) == (w[b] == t) for a, s, b, t in rules))
    if claim := re.fullmatch(r"Is lamp (\w) (on|off)\?", question):
        return verdict(world[claim[1]] == claim[2]), None
    asked = re.fullmatch(r"Which of lamps (\w) and (\w) are on\?", question).groups()
    lit = [lamp for lamp in asked if world[lamp] == "on"]
    return ("neither", f"only {''.join(lit)}", "both")[len(lit)], None


SOLVERS = {"arithmetic": solve_arithmetic, "spatial": solve_spatial, "temporal": solve_temporal, "logic": solve_logic}


@pytest.mark.slow
@pytest.mark.parametrize("name", SOLVERS)
@settings(max_examples=60, deadline=None, derandomize=True)
@given(level=st.integers(1, 9), options=st.integers(2, 4), seed=st.integers(0, 10**15 - 1))
def test_a_solver_that_reads_the_text_finds_the_same_answer(name, level, options, seed):
    item = domain(name, options).render(level, seed)
    text = item.parts["text"]
    *facts, question = text.split(". ")
    answer, steps = SOLVERS[name](facts, question)
    assert answer == item.correct_response == item.options[seed % options]
    assert item.properties["steps"] == 10 - level + (options > 2 and name in ("spatial", "logic"))
    assert steps in (None, item.properties["steps"])
    assert item.options == ("yes", "no") if options == 2 else len(item.options) == options
    assert text.isascii() and len(text.split()) <= 92


def features(text):
    """Cheap things to notice in a problem, each with few values."""
    *facts, question = text.split(". ")
    body = ". ".join(facts)
    numbers = [int(n) for n in re.findall(r"\d+", text)] or [0]
    asked = re.findall(r"\b[A-Z]\b|(?<=the )\w+", question) or [""]
    found = {
        "length": len(text) // 4,
        "claim": re.sub(r"\d\?", "", question.split()[-1]) + "".join(re.findall("|".join(COMPASS), question)),
        "last digit": numbers[-1] % 10,
        "odd numbers": sum(numbers) % 2,
        "named first": facts[0].find(asked[0]) in (0, 4),
        "named last": asked[0] in facts[-1],
        "order of mention": body.find(asked[0]) < body.find(asked[-1]),
        "mentions": body.count(asked[0]) - body.count(asked[-1]),
        "repeats the claim": body.count((re.findall("|".join(COMPASS), question) or [question.split()[-1][:-1]])[0]),
    }
    for word in ("off", "before", "Subtract", *COMPASS):
        found |= {word: text.count(word), f"parity of {word}": text.count(word) % 2}
    return found


def picks(item):
    """The option that each cheap rule would choose."""
    text, options = item.parts["text"], item.options
    ranked = sorted(options, key=lambda o: int(o) if o.isdigit() else WEEK.index(o) if o in WEEK else o)

    def cues(option):
        return re.findall("|".join(COMPASS), option) or [option.split()[-1]]

    rules = {
        "length": len,
        "parity": lambda o: ord(o[-1]) % 2,
        "mentions": lambda o: sum(text.count(cue) for cue in cues(o)),
        "first mention": lambda o: min(text.find(cue) for cue in cues(o)),
        "last mention": lambda o: max(text.rfind(cue) for cue in cues(o)),
    }
    found = {f"{end.__name__} {name}": end(options, key=rule) for name, rule in rules.items() for end in (min, max)}
    found |= {f"rank {index}": option for index, option in enumerate(ranked)}
    return found | {f"place {index}": option for index, option in enumerate(options)}


def surface_scores(name, options, level, count):
    """The accuracy of each rule. For yes and no, a rule is learnt from other items than it is scored on."""
    kind = domain(name, options)
    items = [kind.render(level, seed) for seed in range(count * (2 if options == 2 else 1))]
    right = Counter()
    for item in items[:count]:
        right.update({rule: pick == item.correct_response for rule, pick in picks(item).items()})
    votes = Counter()
    for item in items[count:]:
        votes.update(dict.fromkeys(features(item.parts["text"]).items(), 1 if item.correct_response == "yes" else -1))
    for item in items[:count] if votes else ():
        seen = features(item.parts["text"]).items()
        right.update({f"learnt {pair[0]}": verdict(votes[pair] > 0) == item.correct_response for pair in seen})
    return {rule: hits / count for rule, hits in right.items()}


@pytest.mark.slow
@pytest.mark.parametrize(("options", "level"), [(2, 9), (2, 6), (3, 7), (4, 9)])
@pytest.mark.parametrize("name", SOLVERS)
def test_no_surface_rule_beats_chance(name, options, level):
    chance, count = 1 / options, 480
    margin = 4 * math.sqrt(chance * (1 - chance) / count)
    scores = surface_scores(name, options, level, count)
    assert {rule: score for rule, score in scores.items() if abs(score - chance) > margin} == {}


@pytest.mark.parametrize("name", SOLVERS)
def test_even_the_easiest_items_rarely_repeat(name):
    assert len({domain(name).render(9, seed).sha256 for seed in range(200)}) >= 190


# These are a promise to users: a stored seed gives the same item in every release.
PINNED = [
    ("arithmetic", 2, 1, 0, "e96d555f56287749483907b1"),
    ("arithmetic", 4, 5, 999999999999999, "a325fe9160641931fbc48a3d"),
    ("spatial", 2, 1, 0, "906f93516275572b2326c5e9"),
    ("spatial", 4, 5, 999999999999999, "3a0280c30c9fe5bf49046cd1"),
    ("temporal", 2, 1, 0, "e297b4e52f09329e46689be1"),
    ("temporal", 4, 5, 999999999999999, "2a734409430f45497ced8575"),
    ("logic", 2, 1, 0, "19f4826a396b3d405a69c651"),
    ("logic", 4, 5, 999999999999999, "2ae38093e3736154861858c4"),
]


@pytest.mark.parametrize(("name", "options", "level", "seed", "expected"), PINNED)
def test_a_seed_gives_the_pinned_item(name, options, level, seed, expected):
    assert domain(name, options).render(level, seed).sha256[:24] == expected


@pytest.mark.parametrize(
    ("level", "message"), [(0, "allowed here is 1 to 9"), (2.5, "nearest"), (None, "needs a level")]
)
def test_only_whole_levels_from_1_to_9_are_taken(level, message):
    with pytest.raises(Problem, match=message):
        domain("logic").check_level(level)
