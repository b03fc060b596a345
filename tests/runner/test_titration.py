"""`yoked titrate`, on observers whose thresholds are known."""

import numpy as np
import pandas as pd
import pytest

import yoked
from support import CHOICE, cli_here, document, folders, saved
from support.server import Say, error, fuller_side
from yoked.runner.titration import advice
from yoked.runner.titration.procedure import titrating

pytestmark = pytest.mark.slow
SMALL = document(history="trial")


def test_it_finds_a_known_threshold_and_the_levels_at_which_the_task_is_then_done():
    options = {"sensitivity": 1.349 / 4}  # 75% right at level 4
    protocol = document(120, level=[20, 30, 40])
    found = yoked.titrate(protocol, "sim/sdt", options=options)
    (row,) = found.table.to_dict("records")
    assert (row["sees"], row["trials"], row["threshold_low"] < 4 < row["threshold_high"]) == (True, 80, True)
    assert f"--set '{found.set['sim/sdt'][0]}'" in str(found).replace('"', "'")
    assert found.curve["trials"].sum() == 80
    in_range = yoked.run(protocol, "sim/sdt", options=options, set=found.set["sim/sdt"], seed=1)
    assert 0.62 < in_range.trials["correct"].mean() < 0.88


def test_a_model_that_sees_nothing_is_asked_64_times_and_its_habits_are_named():
    asked = []

    def always_left(messages):
        asked.append(messages)
        return "6" if "How sure" in str(messages[-1].parts) else "left"

    found = yoked.titrate(SMALL, always_left)
    assert (len(asked), found.table["sees"].tolist(), found.set) == (64, [False], {"python/always_left": []})
    assert "there is no sign that it sees the stimuli, and so no threshold" in str(found)
    assert "Side bias: it chose “left” on 100%" in str(found)
    assert "on a scale of 1 to 6: 6 (×16)." in str(found)


def test_a_model_that_makes_no_errors_has_no_threshold():
    found = yoked.titrate(SMALL, "sim/sdt", options={"d_prime": 20})
    assert "it sees the stimuli, but it has no threshold, since even level 1 is easy for it" in str(found)


def test_a_budget_stops_it_and_the_same_command_then_asks_only_what_is_missing(tmp_path, server):
    words = ["titrate", saved(tmp_path, SMALL), "--participant", "openai/gpt-4o", "--base-url", server.url]
    with pytest.raises(yoked.Unfinished):
        yoked.titrate(SMALL, "openai/gpt-4o", base_url=server.url, max_cost=0.005, concurrency=1)
    stopped_at = len(server.requests)
    cli_here(*words, "--max-cost", "5")
    cli_here(*words)
    (folder,) = folders("titration")
    assert 0 < stopped_at < len(server.requests) == pd.read_csv("titration/titration.csv")["requests"][0]
    assert yoked.verify(folder)


def test_the_advice_keeps_the_ratios_of_fixed_levels_and_opens_a_staircases_limits():
    tasks = ["easy", "hard", "easy-feedback", "hard-feedback"]
    changed = yoked.load("rouault-2019", set=advice.settings(yoked.load("rouault-2019"), tasks, 76))
    assert [changed.tasks[name].level for name in tasks] == [120, 48, 120, 48]
    assert advice.settings(yoked.load("rouault-2018"), ["dots"], 4) == [
        "staircases.main.start=8",
        "staircases.main.min=1",
    ]


def test_a_factor_of_a_step_that_a_titration_leaves_out_is_no_fault():
    (task,) = titrating(yoked.load("confidence-forced-choice"), "tilt").tasks.values()
    assert [step.label for step in task.steps] == ["choice"]


def test_a_task_with_no_right_option_is_refused():
    with pytest.raises(yoked.InputError, match="cannot be titrated: its response is no choice"):
        yoked.titrate("number-estimation", "sim/sdt")


def test_a_report_does_not_leave_a_model_at_chance_that_is_right_at_the_easiest_level():
    def right_only_when_easy(messages):
        image = np.asarray([part for part in messages[-1].parts if not isinstance(part, str)][-1])
        left, right = (half.mean() for half in np.array_split(image, 2, axis=1))
        return "right" if right > 1.5 * left else "left"

    levels = [40, *[1] * 9]
    session = yoked.run(document(100, [CHOICE], levels, history="trial"), right_only_when_easy, seed=1)
    said = "100% of 10 trials were right at the easiest, 40"
    assert said in session.summary()
    assert any(said in text and "yoked titrate" in text for text in yoked.analyze(session).findings)


def test_one_failed_model_withholds_no_result_and_one_that_is_always_wrong_is_named(server):
    def answer(request):
        if request.body["model"] == "broken":
            return error("openai", 404, "No such model")
        return Say({"left": "right", "right": "left"}[fuller_side(request.images[-1])] if request.is_choice else "6")

    server.script = answer
    with pytest.raises(yoked.Unfinished, match=r"(?s)clearly below chance.*No such model.*titrate again"):
        yoked.titrate(SMALL, ["openai/reversed", "openai/broken"], base_url=server.url)
    assert pd.read_csv("titration/titration.csv")["participant"].tolist() == ["openai/reversed"]
