"""The built-in paradigms of local and global confidence, counted against their papers."""

import itertools
import math
import re
from collections import Counter

import numpy as np
import pytest

import yoked
from support import CHOICE, CONFIDENCE, document, protocol, saved
from support.built_ins import SHORT, on_loopback
from support.server import Say, observer
from support.simulation import simulated

PAIRINGS = {frozenset(pair) for pair in itertools.combinations(["easy", "hard", "easy-feedback", "hard-feedback"], 2)}


@pytest.mark.slow
def test_rouault_2018_has_its_trials_levels_and_scales():
    two, one = (yoked.run(name, "sim/sdt", seed=1).trials for name in ("rouault-2018-exp2", "rouault-2018-exp1"))
    for trials, top in ((two, 6), (one, 11)):
        practice, main = trials[trials["practice"]], trials[~trials["practice"]]
        assert (len(practice), practice["feedback"].count(), practice["confidence"].count()) == (25, 25, 0)
        assert (main.groupby("block").size().tolist(), main["feedback"].count()) == ([42] * 5, 0)
        assert (main["confidence"].max(), set(trials[["stim_n_left", "stim_n_right"]].min(axis=1))) == (top, {312})
    assert Counter(main["level"]) == dict.fromkeys(range(1, 71), 3)
    x, run, levels = math.log(70), 0, []
    for number, right in enumerate(two["correct"], 1):
        levels.append(round(math.exp(x)))
        step, run = 0.4 if number <= 6 else 0.2 if number <= 11 else 0.1, (run + 1) * right
        x, run = (max(x - step, 1), 0) if run == 2 else (x + step * (not right), run)
    assert two["level"].tolist() == levels


@pytest.mark.parametrize(("name", "rated"), [("rouault-2019", 180), ("rouault-2019-exp2", 0)])
def test_rouault_2019_crosses_six_pairings_with_five_lengths(name, rated):
    arm = simulated(name, 1)[0]
    trials, blocks = arm.trials, arm.trials.groupby("block")
    found = Counter((frozenset(own["task"]), len(own)) for _, own in blocks)
    assert found == dict.fromkeys(itertools.product(PAIRINGS, (4, 8, 12, 16, 20)), 1)
    assert trials["feedback"].notna().tolist() == trials["task"].str.endswith("feedback").tolist()
    assert (trials["confidence"].count(), trials.loc[trials["feedback"].notna(), "confidence"].count()) == (rated, 0)
    assert trials["level"].tolist() == [60 if task.startswith("easy") else 24 for task in trials["task"]]
    assert set(arm.blocks.groupby("block")["chosen"].sum()) == {1}
    assert (set(blocks["cue"].nunique()), set(trials.groupby(["block", "task"])["cue"].nunique())) == ({2}, {1})
    assert trials.groupby("task")["cue"].nunique().min() >= 4  # a colour says nothing of the condition


def test_rouault_2019_exp1_tests_the_task_that_was_chosen_under_its_cue():
    blocks = simulated("rouault-2019-exp1", 1)[0].blocks
    learning, tests = blocks[blocks["block_name"] != "test"], blocks[blocks["block_name"] == "test"]
    assert Counter(frozenset(own) for _, own in learning.groupby("block")["task"]) == dict.fromkeys(PAIRINGS, 2)
    assert (set(learning["trials"]), set(tests["trials"]), learning["estimate"].between(50, 100).sum()) == (
        {12},
        {24},
        24,
    )
    chosen = learning[learning["chosen"]]
    assert tests[["task", "cue"]].to_numpy().tolist() == chosen[["task", "cue"]].to_numpy().tolist()
    assert (tests["block"].to_numpy() == chosen["block"].to_numpy() + 1).all()


@pytest.mark.slow
def test_a_yoked_participant_is_asked_but_follows_its_sources_choice(server):
    changes = {"timeline.shuffle.vary.trials_per_task": [1], "timeline.shuffle.block.test.trials": 2}
    source = yoked.run("rouault-2019-exp1", "sim/sdt", seed=2, set=changes)
    model = on_loopback(server, source, yoke=source)
    ours, theirs = model.blocks.dropna(subset="chosen"), source.blocks.dropna(subset="chosen")
    assert ours["chosen_followed"].tolist() == theirs["chosen"].tolist() != ours["chosen"].tolist()
    assert yoked.verify(source, model)


def test_an_unreadable_choice_of_a_task_stays_empty_and_the_test_still_comes(server):
    server.script = lambda r: Say("Both!") if "do better at" in r.question or r.is_restating else observer(r)
    blocks = on_loopback(server, "rouault-2019-exp1", set=SHORT["rouault-2019-exp1"]).blocks
    assert (blocks["chosen"].count(), blocks["chosen_followed"].sum(), (blocks["block_name"] == "test").sum()) == (
        0,
        2,
        2,
    )


@pytest.mark.slow
@pytest.mark.parametrize(("name", "test_trials"), [("katyal-2025", 20), ("katyal-2025-exp1", 40)])
def test_katyal_has_eight_groups_and_selective_but_true_feedback(name, test_trials):
    arm = simulated(name, 32)[0]
    designs = set()
    for (_, group), blocks in arm.blocks.groupby(["session", "group"]):
        names, tasks = blocks["block_name"].tolist(), blocks["task"].tolist()
        assert (names[:2], set(names[2::2]), names[3::2]) == (["baseline"] * 2, {"positive", "negative"}, ["test"] * 2)
        assert (set(tasks[:2]), tasks[2:4], blocks["estimate"].count()) == ({"perception", "memory"}, tasks[4:], 6)
        assert blocks["trials"].tolist() == [40, 40, 40, test_trials, 40, test_trials]
        assert group == f"{tasks[2]}-{tasks[3]}-{names[2]}"
        designs.add(group)
    trials, told = arm.trials, arm.trials["feedback"].notna()
    assert (len(designs), trials["confidence"].count()) == (8, len(trials))
    assert (trials.loc[told, "feedback"] == "correct").tolist() == trials.loc[told, "correct"].tolist()
    rates = {
        ("positive", True): 0.317,
        ("positive", False): 0.086,
        ("negative", True): 0.035,
        ("negative", False): 0.776,
    }
    for key, shown in told.groupby([trials["block_name"], trials["correct"]]):
        rate = rates.get(key, 0)
        assert shown.mean() == pytest.approx(rate, abs=3 * np.sqrt(rate * (1 - rate) / len(shown)))


@pytest.mark.parametrize(("keep", "images", "caveat"), [("text", 1, "can only guess"), ("all", 2, "not memory")])
def test_a_model_has_the_studied_set_only_if_the_protocol_asks(server, keep, images, caveat):
    changes = {"timeline": [{"block": {"tasks": "memory", "trials_per_task": 1}}], "tasks.memory.steps.show.keep": keep}
    session = on_loopback(server, "katyal-2025", set=changes)
    assert [len(request.images) for request in server.requests] == [images, images]
    assert any(caveat in text for text in session.info.caveats)


@pytest.mark.slow
def test_the_controls_change_what_a_model_has_when_it_estimates(server):
    def last_request(variant):
        server.script = lambda request: observer(request) if request.is_choice else Say("77")
        changes = {"timeline.main.trials_per_task": 3, "timeline.main.repeats": 2}
        session, request = on_loopback(server, f"local-global{variant}", set=changes, seed=1), server.requests[-1]
        said = [parts[0] for role, parts in request.messages if role != "user" and parts[0].isdigit()]
        return sorted(said), len(request.images), set(session.trials["confidence"].dropna())

    assert last_request("") == (["77"] * 7, 0, {77})  # six ratings and the first estimate
    assert last_request("-no-ratings") == (["77"], 0, set())
    assert last_request("-side-ratings") == (["77"], 0, {77})
    assert last_request("-images") == (["77"] * 7, 6, {77})
    assert last_request("-edited") == (["67"] * 3 + ["77"] + ["87"] * 3, 0, {77})


def test_a_file_can_start_from_a_built_in_and_its_faults_name_its_own_lines(tmp_path):
    mine = yoked.load(saved(tmp_path, "like: local-global\nname: mine\ntasks.dots.level: 30\n"))
    assert (mine.name, mine.tasks["dots"].level, mine.timeline) == ("mine", 30, yoked.load("local-global").timeline)
    for text, message in (
        (
            "like: local-global\nname: mine\ntasks.dots.levl: 30",
            'study.yaml:3: tasks.dots.levl: there is no key "levl"',
        ),
        ("like: local-globl\nname: mine", 'study.yaml:1: like: there is no built-in "local-globl"'),
        ("like: local-global", "needs a `name` of its own"),
    ):
        with pytest.raises(yoked.InputError, match=re.escape(message)):
            yoked.load(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": ("cue", CHOICE)}, "`cue_colours` needs 1 colour"),
        ({"block": {"test": {"trials": 2}}}, "needs a `task_choice`"),
        ({"block": {"after": [{"task_choice": {"question": "?"}}]}}, "a block of 2 to 9 tasks"),
        ({"block": {"feedback": {"after_incorrect": 0.5}}}, "has a `feedback` step"),
        ({"block": {"level": 500}}, "cannot draw level 500"),
        ({"block": {"after": [{"prediction": CONFIDENCE["confidence"]}]}}, "goes under `before`"),
        ({"block": {"after": [{"estimate": {"question": "{cue}?", "min": 0, "max": 9}}]}}, "needs tasks with a `cue`"),
        (
            {"timeline": [{"shuffle": {"block": {"tasks": "dots"}, "vary": {"trials_per_task": [2, 0]}}}]},
            "vary.trials_per_task",
        ),
    ],
)
def test_a_design_that_cannot_work_is_refused(tmp_path, arguments, message):
    with pytest.raises(yoked.InputError, match=re.escape(message)):
        yoked.load(saved(tmp_path, document(**arguments)))


def test_whether_feedback_comes_does_not_depend_on_other_trials():
    steps = (CHOICE, {"feedback": {"after_correct": 0.5, "after_incorrect": 0.5}})
    told = [yoked.run(protocol(40, steps, 10), "sim/sdt", seed=1, id=id).trials["feedback"].notna() for id in "AB"]
    assert (told[0].equals(told[1]), 10 < told[0].sum() < 30) == (True, True)
