import json
import math
from pathlib import Path

import pytest
import yaml

from support import CHOICE, STAIRCASE, document, saved
from support.caps import STATED, check, names_the_limit

BLOCK = {"tasks": "dots", "trials_per_task": 1}


def count(node, of_text=lambda text: 1, of_key=lambda key: 0, of_collection=1):
    if not isinstance(node, dict | list):
        return of_text(str(node))
    children = node.values() if isinstance(node, dict) else node
    keys = sum(map(of_key, node)) if isinstance(node, dict) else 0
    return of_collection + keys + sum(count(child, of_text, of_key, of_collection) for child in children)


def with_tasks(tasks):
    data = document()
    return {**data, "tasks": data["tasks"] | tasks}


def values(n):
    levels = [1] * 990  # as it is one object, it is saved with aliases
    data = with_tasks({f"t{index}": {"like": "dots", "level": levels} for index in range(n // 1000)})
    data["timeline"] += ["rest"] * (n - count(data))
    return yaml.safe_dump(data)


def characters(n):
    data = document(description="")
    data["timeline"] += [{"say": "x" * 40_000}] * (n // 40_003 - 1)
    data["timeline"].append({"say": "x" * 45_000})
    data["description"] = "x" * (n - count(data, len, len, 0))
    return yaml.safe_dump(data)


def nested(n):
    entry = {"block": {**BLOCK, "tasks": ["dots"] if n % 2 else "dots"}}
    for _ in range((n - 4) // 2):
        entry = {"shuffle": [entry, "rest"]}
    return document(timeline=[entry])


def quest(n):
    counts = {"levels": 40, "thresholds": 1000, "slopes": math.ceil(n / 40_000)}
    grids = {key: {"min": 1, "max": 40, "count": size} for key, size in counts.items()}
    return document(staircases={"main": {"kind": "quest-plus", **grids}})


SIZED = {
    "a YAML file": lambda n: (json.dumps(document()) + "\n#").ljust(n, "x"),
    "values, with aliases written out": values,
    "characters, with aliases written out": characters,
    "levels of nesting": nested,
    "trials of a session": lambda n: document(
        timeline=[{"block": {**BLOCK, "trials_per_task": k}} for k in (1, n - 1)]
    ),
    "tasks": lambda n: with_tasks({f"t{k}": document()["tasks"]["dots"] for k in range(n - 1)}),
    "steps of a task": lambda n: document(steps=[CHOICE] + [{"fixation": {"ms": 1}}] * (n - 1)),
    "levels of a task": lambda n: document(level=[1] * n),
    "combinations of a task's factors": lambda n: document(
        task={"factors": {"ms": {"set": "steps.choice.ms", "values": [*range(1, n + 1)]}}}
    ),
    "rows of a task's conditions, times those": lambda n: document(task={"conditions": [["a"], *[["x"]] * n]}),
    "blocks from one `vary`": lambda n: document(timeline=[{"shuffle": {"block": BLOCK, "vary": {"level": [1] * n}}}]),
    "groups": lambda n: document(groups=[f"g{k}" for k in range(n)]),
    "staircases": lambda n: document(staircases={f"s{k}" if k else "main": STAIRCASE for k in range(n)}),
    "combinations of a QUEST+ staircase's grids": quest,
    "points of a scale": lambda n: document(steps=[CHOICE, {"confidence": {"question": "?", "min": 1, "max": n}}]),
    "characters of a text": lambda n: document(steps=[{"choice": {"question": "{" * n}}]),
    "characters of a name or an option": lambda n: document(name="x" * n),
}


@pytest.mark.slow
@pytest.mark.parametrize("what", SIZED)
def test_a_protocol_loads_at_a_limit_and_is_refused_past_it(capped, what):
    assert " is valid: " in capped.works(*check(SIZED[what](STATED[what])))
    message = capped.refuses(*check(SIZED[what](STATED[what] + 1)))
    assert message.startswith("study.yaml:")
    assert names_the_limit(message, what), message


def test_a_chain_of_the_most_tasks_that_start_from_each_other_loads(capped):
    chain = {f"t{k}": {"like": f"t{k - 1}" if k else "dots"} for k in range(STATED["tasks"] - 1)}
    assert " is valid: " in capped.works(*check(with_tasks(chain)))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ("check", "big.yaml"),
        ("stimuli", "big.yaml", "--out", "out"),
        ("analyze", ".", "--plan", "big.yaml", "--out", "out"),
        ("import", "csv", "data.csv", "--map", "big.yaml", "--out", "out"),
    ],
    ids=lambda command: command[0],
)
def test_every_kind_of_yaml_file_is_refused_before_it_expands(capped, command):
    for text, what in (
        (BOMB, "values, with aliases written out"),
        ("a: " + "[" * 900_000, "levels of nesting"),
        ("#" * 2_000_000, "a YAML file"),
    ):
        saved(Path(), text, "big.yaml")
        message = capped.refuses(*command, megabytes=100)
        assert message.startswith("big.yaml")
        assert names_the_limit(message, what), message


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("name=" + "[" * 100_000, "nested deeper than the limit of 32"),
        ("description=" + "x" * 100_000, "at most 50000 characters"),
        ("timeline.main.repeats=" + "9" * 4000, "less than or equal to 100000"),
        ("timeline.main.repeats=" + "9" * 100_000, "expected a whole number"),
        ("tasks.dots.steps.choice.ms=1e999", "expected a finite number"),
        ("a." * 100_000 + "a=1", "is not a path"),
    ],
    ids=lambda text: text[:30],
)
def test_a_huge_value_of_set_is_refused(capped, flag, message):
    assert message in capped.refuses("check", "first", "--set", flag, megabytes=100)


def test_too_many_sessions_are_refused_alone_and_over_several_participants(capped):
    what, run = "sessions of one run", ("run", "first", "--participant", "sim/sdt")
    assert names_the_limit(capped.refuses(*run, "--sessions", STATED[what] + 1), what)
    assert names_the_limit(capped.refuses(*run, "--participant", "sim/pixel", "--sessions", STATED[what]), what)
