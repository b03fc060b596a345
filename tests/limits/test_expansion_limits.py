"""A short protocol must not stand for an endless one."""

import pytest

from support import CHOICE, document
from support.caps import STATED, check, names_the_limit

WRITTEN_OUT = "blocks and steps, with `like`, `factors` and `vary` written out"
BLOCK = {"tasks": "dots", "trials_per_task": 1}
FACTORS = {"factors": {"ms": {"set": "steps.choice.ms", "values": [*range(1, 251)]}}}


def varied(**block):
    return {"shuffle": {"block": BLOCK | block, "vary": {"level": [1] * 40, "repeats": [1] * 25}}}


def alike(count):
    data = document(task=FACTORS)
    return {**data, "tasks": data["tasks"] | {f"t{k}": {"like": "dots"} for k in range(count - 1)}}


@pytest.mark.slow
def test_the_most_blocks_and_steps_load(capped):
    data = document(steps=[CHOICE] + [{"fixation": {"ms": 1}}] * 99, task=FACTORS)
    data["timeline"] = [varied(before=["rest"] * ((STATED[WRITTEN_OUT] - 25_000) // 1000 - 1))]
    assert " is valid: " in capped.works(*check(data))
    data["timeline"].append({"block": BLOCK})
    assert names_the_limit(capped.refuses(*check(data)), WRITTEN_OUT)


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (document(timeline=[varied()] * 100), WRITTEN_OUT),
        (document(timeline=[varied(after=["rest"] * 5000)]), WRITTEN_OUT),
        (alike(200), WRITTEN_OUT),
        (alike(STATED["tasks"] + 1), "tasks"),
    ],
    ids=["vary", "steps within vary", "like and factors", "like"],
)
def test_a_protocol_is_refused_before_it_is_written_out(capped, data, what):
    assert names_the_limit(capped.refuses(*check(data), megabytes=100, seconds=5), what)


def test_a_file_that_starts_from_a_built_in_has_a_limit_on_its_keys(capped):
    what = "keys of a file that starts from a built-in"
    keys = ["like: first", "name: mine", *(f"tasks.t{k}.level: 1" for k in range(STATED[what] - 2))]
    assert names_the_limit(capped.refuses(*check("\n".join(keys))), "tasks")
    assert names_the_limit(capped.refuses(*check("\n".join([*keys, "history: trial"]))), what)


@pytest.mark.slow
def test_thousands_of_faults_are_counted_in_linear_time(capped):
    empty = document(timeline=[{"block": {"tasks": []}}] * 12_000)
    assert capped.refuses(*check(empty), seconds=10).endswith("… and 11990 more\n")
