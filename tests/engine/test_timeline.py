import builtins
import collections
import itertools
import os

import pandas as pd
import pytest

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, column, protocol, shared, table
from yoked.engine.play.rehearsal import stand_in
from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Ask, Finished, Timeline
from yoked.engine.replies import Reply
from yoked.engine.screens import Choose
from yoked.storage.replay import Player

TRIAL_COLUMNS = """session protocol participant visit participant_kind adapter condition yoked_to block block_name trial
task practice level stimulus_seed stimulus_sha256 correct_response response correct status rt_ms attempts repeated
answered_by confidence confidence_unit confidence_p confidence_status confidence_rt_ms token_confidence token_response
option_mass feedback stim_n_left stim_n_right"""
BLOCK_COLUMNS = """session protocol participant visit participant_kind adapter condition yoked_to block block_name task
practice trials trials_ok accuracy mean_level mean_confidence_unit estimate estimate_unit"""


def play(study, right=lambda trial: True, seed=1, **design):
    """Play without a session. `right` says for each trial whether to be right; None times out."""
    player, rows, turns = Player(Timeline(study, Design(seed=seed, **design))), collections.defaultdict(list), []
    while (event := player.event) is not None:
        reply = Reply()
        if isinstance(event, Finished):
            rows[event.table] += event.rows
        else:
            turns.append(event.turn)
            if isinstance(question := event.turn.question, Choose):
                wanted = right(len(rows["trials"]) + 1)
                choices = [o for o in question.options if (o == event.truth.correct_response) == wanted]
                reply = Reply(status="timeout") if wanted is None else Reply(value=choices[0])
            elif question:
                reply = Reply(value=question.scale.points[-2])
        player.advance(reply)
    return pd.DataFrame(rows["trials"]), pd.DataFrame(rows["blocks"]), turns


def block(name, **more):
    return {"block": {"name": name, "tasks": ["dots"], "trials_per_task": 2, **more}}


def test_the_tables_start_with_the_contracts_columns():
    session = yoked.run(shared("protocols/first.yaml"), "sim/pixel")
    for name, expected in (("trials", TRIAL_COLUMNS.split()), ("blocks", BLOCK_COLUMNS.split())):
        assert list(table(session, name)[0])[: len(expected)] == expected
    assert column(session, "trial") == [str(number) for number in range(1, 65)]
    assert column(session, "block") == ["1"] * 4 + ["2"] * 20 + ["3"] * 20 + ["4"] * 20
    assert session.trials["stimulus_seed"].between(0, 10**15 - 1).all()


def test_the_engine_touches_no_file(monkeypatch):
    study = yoked.load("first")
    for module in (builtins, os):
        monkeypatch.setattr(module, "open", None)
    events = list(stand_in(Timeline(study, Design(seed=1))))
    monkeypatch.undo()
    assert sum(isinstance(event, Finished) and event.table == "trials" for event in events) == 64


def test_screens_come_in_runs_up_to_a_question_or_the_trials_end():
    turns = play(protocol(1, ["fixation", CHOICE, CONFIDENCE, "feedback"]))[2]
    kinds = [[type(screen).__name__ for screen in turn.screens] for turn in turns]
    assert kinds == [["Show"], ["Show", "Choose"], ["Rate"], ["Show"]]


def test_screens_differ_between_trials_in_the_image_alone():
    asks = [event for event in stand_in(Timeline(protocol(20, [CHOICE]), Design(seed=1))) if isinstance(event, Ask)]
    assert len({(ask.truth.level, ask.truth.correct_response) for ask in asks[1:]}) >= 4
    assert len({repr({**vars(ask.turn.question), "parts": None}) for ask in asks[1:]}) == 1
    assert set(vars(asks[1].turn.question.parts[0])) <= {"pixels", "sha256", "png", "_long_runs"}


def test_another_response_changes_only_what_depends_on_it():
    one, other = (play(protocol(30), right)[0] for right in (lambda trial: True, lambda trial: trial != 3))
    assert one[["stimulus_seed", "correct_response"]].equals(other[["stimulus_seed", "correct_response"]])
    assert one["level"][:3].equals(other["level"][:3])
    assert one["level"][3] != other["level"][3]
    assert not one["stimulus_seed"].equals(play(protocol(30), seed=2)[0]["stimulus_seed"])


def test_a_trial_with_no_response_scores_nothing_and_moves_no_staircase():
    trials, blocks, turns = play(
        protocol(5, [CHOICE, CONFIDENCE, "feedback"]), {1: True, 2: None, 3: True, 4: False, 5: None}.get
    )
    assert trials["level"].tolist() == [20, 20, 20, 18, 20]
    assert trials.loc[1, ["response", "correct", "confidence", "confidence_status", "feedback"]].isna().all()
    assert turns[5].screens[0].parts == ("No answer was recorded",)
    summary = blocks.loc[0, ["trials", "trials_ok", "accuracy", "mean_level", "mean_confidence_unit"]]
    assert summary.tolist() == pytest.approx([5, 3, 2 / 3, 19.6, 0.8])


@pytest.mark.parametrize("seed", range(5))
def test_sides_are_balanced_over_the_session_and_within_each_level(seed):
    trials = play(protocol(6, [CHOICE], [5, 10, 15], block={"repeats": 10}), seed=seed)[0]
    assert set(trials.groupby(["block", "level"]).size()) == {2}
    assert set(trials.groupby(["level", "correct_response"]).size()) == {10}
    assert set(trials.groupby(["block", "correct_response"]).size()) != {3}


def test_balance_can_be_by_block_or_left_to_chance():
    by_block = play(protocol(6, [CHOICE], 5, block={"repeats": 10, "balance": "block"}))[0]
    assert set(by_block.groupby(["block", "correct_response"]).size()) == {3}
    free = [play(protocol(10, [CHOICE], 5, balance="none"), seed=seed)[0] for seed in range(10)]
    assert len({(trials["correct_response"] == "left").sum() for trials in free}) > 2


def test_levels_that_do_not_divide_a_block_even_out_across_blocks():
    trials = play(protocol(4, [CHOICE], [5, 10, 15], block={"repeats": 3}))[0]
    assert set(trials.groupby("level").size()) == {4}


def test_a_scale_is_a_probability_only_where_it_says_so():
    second = {"confidence": {"name": "p", "question": "?", "min": 0, "max": 10, "probability": [0.5, 1]}}
    ability = {"estimate": {"name": "ability", "question": "?", "min": 50, "max": 100}}
    feeling = {"estimate": {"name": "feeling", "question": "?", "min": 1, "max": 5}}
    trials, blocks, _ = play(protocol(1, [CHOICE, CONFIDENCE, second], block={"after": [ESTIMATE, ability, feeling]}))
    assert trials.loc[0, ["confidence_unit", "confidence_p", "p_confidence", "p_confidence_p"]].tolist() == [
        0.8,
        None,
        9,
        0.95,
    ]
    names = ["estimate_p", "ability_estimate_unit", "ability_estimate_p", "feeling_estimate_p"]
    assert blocks.loc[0, names].tolist() == [0.99, 0.98, 0.99, None]


def test_factors_are_crossed_within_each_block_and_change_what_is_shown():
    factors = {
        "density": {"set": "stimulus.base", "values": [5, 20]},
        "exposure": {"set": "steps.choice.ms", "values": {"short": 100, "long": 500}},
    }
    trials, _, turns = play(protocol(16, [CHOICE], [3, 9], block={"repeats": 2}, task={"factors": factors}))
    assert list(trials.groupby(["block", "density", "exposure", "level"]).size()) == [2] * 16
    assert (trials[["stim_n_left", "stim_n_right"]].min(axis=1) == trials["density"]).all()
    assert [turn.question.ms for turn in turns[1:]] == trials["exposure"].map({"short": 100, "long": 500}).tolist()


def test_catch_trials_move_no_staircase_and_stay_out_of_accuracy():
    study = protocol(6, [CHOICE], block={"catch": {"trials": 3, "level": 44}})
    caught = play(study)[0]["catch"].tolist()
    trials, blocks, _ = play(study, lambda trial: not caught[trial - 1])
    assert trials[trials["catch"]]["level"].tolist() == [44] * 3
    assert trials[~trials["catch"]]["level"].tolist() == [20, 20, 18, 18, 16, 16]
    assert blocks.loc[0, ["trials", "accuracy", "catch_accuracy"]].tolist() == [6, 1, 0]


def test_practice_repeats_until_its_criterion_and_leaves_later_stimuli_alone():
    until = {"accuracy": 1, "max_repeats": 3, "say": "Once more."}
    study = protocol(steps=[CHOICE], level=9, timeline=[block("practice", until=until), block("main")])
    quick, slow = play(study), play(study, lambda trial: trial > 1)
    assert slow[1]["block_name"].tolist() == ["practice", "practice", "main"]
    assert slow[1]["passed"].tolist()[:2] == [False, True]
    assert [turn.screens[0].parts for turn in slow[2] if not turn.question] == [("Once more.",)]
    assert quick[0]["stimulus_sha256"].tolist()[2:] == slow[0]["stimulus_sha256"].tolist()[4:]
    assert play(study, lambda trial: None)[1]["block_name"].tolist() == ["practice"] * 3 + ["main"]
    stopping = yoked.load(study, set={"timeline.practice.until.otherwise": "stop"})
    assert play(stopping, lambda trial: False)[1]["block_name"].tolist() == ["practice"] * 3


@pytest.mark.parametrize(("count", "people"), [(2, 2), (3, 6), (4, 4), (5, 10)])
def test_counterbalancing_evens_out_places_and_what_follows_what(count, people):
    study = protocol(steps=[CHOICE], timeline=[{"counterbalance": [block(f"b{n}") for n in range(count)]}])
    orders = [play(study, number=number)[1]["block_name"].tolist() for number in range(1, people + 1)]
    places = collections.Counter(pair for order in orders for pair in enumerate(order))
    follows = collections.Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert list(places.values()) == [people // count] * count**2
    assert list(follows.values()) == [people // count] * (count * (count - 1))


def test_a_shuffle_keeps_lists_together():
    study = protocol(steps=[CHOICE], timeline=[{"shuffle": [block("a"), [block("b"), block("c")], block("d")]}])
    orders = {"".join(play(study, seed=seed)[1]["block_name"]) for seed in range(40)}
    assert orders == {"abcd", "adbc", "bcad", "bcda", "dabc", "dbca"}


def test_groups_cross_with_orders_and_share_one_set_of_columns():
    timeline = [
        {"by_group": {"rated": [block("extra", after=[ESTIMATE])]}},
        {"counterbalance": [block("a"), block("b")]},
    ]
    study = protocol(groups=["rated", "plain"], timeline=timeline)
    sessions = yoked.run_many(study, "sim/sdt", sessions=4)
    assert [(s.trials["group"][0], *s.blocks["block_name"]) for s in sessions] == [
        ("rated", "extra", "a", "b"),
        ("plain", "a", "b"),
        ("rated", "extra", "b", "a"),
        ("plain", "b", "a"),
    ]
    assert all(s.blocks.dtypes.equals(sessions[0].blocks.dtypes) for s in sessions)
    assert column(yoked.run(study, "sim/sdt", id="P02"), "group")[0] == "plain"
    assert column(yoked.run(study, "sim/sdt", id="P04", group="rated"), "group")[0] == "rated"


def test_a_rest_shows_progress_and_is_left_out_at_the_end():
    turns = play(protocol(2, [CHOICE], block={"repeats": 4, "after": ["rest"]}))[2]
    assert [turn.screens[0].progress for turn in turns[1:] if not turn.question] == [0.25, 0.5, 0.75]
