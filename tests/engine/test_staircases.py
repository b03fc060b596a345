import csv
import itertools
import json
import math

import numpy as np
import pytest
from scipy.stats import norm

import yoked
from support import CHOICE, protocol, shared
from yoked.engine.staircases.quest_plus import QuestPlus
from yoked.engine.staircases.up_down import UpDown


def follow(spec, answers):
    """The levels before each answer and after the last, and which answers were reversals."""
    track, levels, reversals = spec.track(-math.inf, math.inf), [], []
    for index, answer in enumerate(answers):
        levels.append(track.next())
        reversals += [index] * bool(track.update(levels[-1], bool(answer)))
    return [*levels, track.next()], reversals, track


@pytest.mark.slow
def test_the_levels_of_496_of_rouaults_497_people_follow_from_their_answers():
    with shared("data/human/confidence_database/data_Rouault_2018_Expt2.csv").open(encoding="utf-8-sig") as file:
        people = {key: list(rows) for key, rows in itertools.groupby(csv.DictReader(file), lambda r: r["Subj_idx"])}
    departures = {}
    for subject, rows in people.items():
        logged, answers = np.array([float(row["DotDiff"]) for row in rows]), [int(row["Accuracy"]) for row in rows]
        spec = UpDown(start=math.exp(logged[0]), scale="log", step_sizes=0.1, min=math.e)
        first_wrong = []
        for earlier in ([], [1]):  # practice may have ended with one right answer counted
            levels = follow(spec, earlier + answers)[0][len(earlier) : -1]
            first_wrong.append(next(iter(np.flatnonzero(abs(np.log(levels) - logged) > 1e-6)), None))
        if None not in first_wrong:
            departures[subject] = max(first_wrong) + 1
    assert (len(people), departures) == (497, {"424": 123})


def test_all_of_psychopys_traces_are_reproduced():
    traces = json.loads(shared("data/oracles/staircase_traces.json").read_text())["stairhandler"]
    assert len(traces) == 137
    for trace in traces:
        given = trace["params"]
        to_ln = {"lin": 1, "log": math.log(10), "db": math.log(10) / 20}[given["stepType"]]
        spec = UpDown(
            start=given["startVal"],
            up=given["nUp"],
            down=given["nDown"],
            scale="linear" if given["stepType"] == "lin" else "log",
            step_sizes=(np.atleast_1d(given["stepSizes"]) * to_ln).tolist(),
            initial_rule=given["applyInitialRule"],
            min=given["minVal"],
            max=given["maxVal"],
        )
        levels, reversals, _ = follow(spec, trace["responses"][: len(trace["intensities"])])
        assert levels == pytest.approx([*trace["intensities"], trace["next_intensity"]], rel=1e-9), trace["name"]
        assert reversals == trace["reversal_indices"], trace["name"]


def test_all_of_questpluss_traces_are_reproduced():
    traces = json.loads(shared("data/oracles/staircase_traces.json").read_text())["questplus"]
    assert len(traces) == 24
    for trace in traces:
        given = trace["params"]
        track = QuestPlus(
            levels=given["intensities"],
            thresholds=given["thresholds"],
            slopes=given["slopes"],
            lapses=given["lapse_rates"],
            guess=given["lower_asymptotes"][0],
            units=given["stim_scale"].lower(),
            estimator=given["param_estimation_method"],
        ).track(-math.inf, math.inf)
        for level, answer, expected in zip(
            trace["intensities"], trace["responses"], trace["estimates_after_trial"], strict=True
        ):
            assert track.next() == level, trace["name"]
            track.update(level, bool(answer))
            found = track.estimate()
            assert [found.level, found.parameters["slope"], found.parameters["lapse"]] == pytest.approx(
                [expected["threshold"], expected["slope"], expected["lapse_rate"]], rel=1e-9
            ), trace["name"]


def test_steps_can_go_by_trial_number():
    spec = UpDown(start=100, down=1, step_sizes=[4, 2, 1], step_trials=[2, 3])
    assert follow(spec, [1, 1, 1, 1, 0])[0] == [100, 96, 92, 90, 89, 90]


def test_the_threshold_averages_an_even_number_of_the_last_reversals():
    spec = UpDown(start=16, down=1, scale="log", step_sizes=math.log(2))
    assert follow(spec, [1, 0])[2].estimate().level is None
    assert follow(spec, [1, 1, 1, 0, 0, 1, 0])[2].estimate().level == pytest.approx(math.sqrt(8 * 4))  # 2, 8, 4


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_two_down_one_up_holds_a_simulated_observer_at_70_7_percent(seed):
    changes = {"timeline": [{"block": {"tasks": ["dots"], "trials_per_task": 1000}}], "tasks.dots.stimulus.cell_px": 5}
    trials = yoked.run(shared("protocols/first.yaml"), "sim/sdt", seed=seed, set=changes).trials
    assert trials["correct"][100:].mean() == pytest.approx(0.707, abs=0.015)


@pytest.mark.slow
def test_a_weighted_staircase_finds_the_level_of_its_target():
    weighted = {"kind": "up-down", "start": 30, "down": 1, "step_sizes": 0.25, "up_factor": 4, "average_reversals": 200}
    study = protocol(1500, [CHOICE], staircases={"main": weighted})
    session = yoked.run(study, "sim/sdt", seed=1, options={"sensitivity": 0.1})
    assert session.trials["correct"][200:].mean() == pytest.approx(0.8, abs=0.02)
    assert session.info.thresholds["main"].level == pytest.approx(2 * norm.ppf(0.8) / 0.1, rel=0.12)
    assert (session.trials["level"] % 1 == 0).all()  # the state is unrounded, or steps of 0.25 would never move it


def test_quest_plus_recovers_a_known_weibull_threshold():
    grid = {"min": 2, "max": 100, "count": 60, "scale": "log"}
    generator, errors = np.random.default_rng(1), []
    for _ in range(40):
        track = QuestPlus(levels=grid, thresholds=grid, slopes=[2]).track(1, 100)
        for _ in range(100):
            level = track.next()
            track.update(level, generator.random() < 0.98 - 0.48 * math.exp(-((level / 20) ** 2)))
        errors.append(math.log(track.estimate().level / 20))
    assert abs(np.mean(errors)) < 0.05
    assert np.std(errors) < 0.15


def test_interleaved_staircases_each_follow_their_own_answers():
    stairs = {name: {"kind": "up-down", "start": start, "step_sizes": 1} for name, start in (("high", 40), ("low", 3))}
    session = yoked.run(
        protocol(80, [CHOICE], ["high", "low"], staircases=stairs), "sim/sdt", seed=1, options={"sensitivity": 0.1}
    )
    for name, rows in session.trials.groupby("staircase"):
        level, run, expected = stairs[name]["start"], 0, []
        for correct in rows["correct"]:
            expected.append(level)
            run = run + 1 if correct else 0
            level, run = min(max(level - (run == 2) + (not correct), 1), 44), run % 2
        assert rows["level"].tolist() == expected
        assert session.info.thresholds[name].trials == 40


@pytest.mark.slow
def test_later_levels_are_multiples_of_the_measured_threshold():
    quest = {
        "kind": "quest-plus",
        "levels": {"min": 1, "max": 40, "count": 40},
        "thresholds": {"min": 1, "max": 40, "count": 40},
    }
    changes = {
        "staircases.main": quest,
        "tasks.test": {"like": "dots", "level": {"threshold": "main", "times": [0.5, 1, 9]}},
        "timeline": [{"block": {"tasks": task, "trials_per_task": 30}} for task in ("dots", "test")],
    }
    session = yoked.run(protocol(), "sim/sdt", seed=1, set=changes, options={"sensitivity": 0.1})
    threshold, test = session.info.thresholds["main"].level, session.trials[30:]
    assert 5 < threshold < 35
    assert test["staircase_threshold"].tolist() == pytest.approx([threshold] * 30)
    assert dict(zip(test["threshold_times"], test["level"], strict=True)) == {
        0.5: round(threshold / 2),
        1: round(threshold),
        9: 40,
    }
    assert yoked.verify(session, yoked.run(session, "sim/pixel", yoke=session))


def test_a_threshold_that_was_never_measured_is_refused_and_a_shaky_one_is_noted():
    test = {"tasks.test": {"like": "dots", "level": {"threshold": "main"}}}
    blocks = [{"block": {"tasks": task, "trials_per_task": 2}} for task in ("dots", "test")]
    with pytest.raises(yoked.InputError, match="before any block has measured it"):
        yoked.run(protocol(), "sim/sdt", set={**test, "timeline": blocks[::-1]})
    first = yoked.run(protocol(), "sim/sdt", set={**test, "timeline": blocks[:1]}, options={"d_prime": 50})
    later = yoked.run(protocol(), "sim/sdt", set={**test, "timeline": blocks[1:]}, continue_from=first)
    assert later.trials["level"].tolist() == [18, 18]
    assert "had no threshold yet" in later.info.caveats[-1]
