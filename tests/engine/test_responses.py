"""A trial's response may be a choice, a number, an angle, a text or nothing."""

import numpy as np
import pytest
from PIL import Image

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, document, protocol
from support.playing import play
from yoked.engine.replies import Call, Reply
from yoked.engine.screens import Choose, Show
from yoked.engine.steps.response import FreeText
from yoked.engine.turn import Turn


def trials(step, answers, level=30, after=(), **keys):
    given = iter(answers)
    rows, screens = play(protocol(len(answers), [step, *after], level, **keys), lambda question, truth: next(given))
    return rows["trials"], screens


def test_a_number_logs_its_signed_error_and_is_right_within_its_tolerance():
    step = {"number": {"question": "How many?", "max": 99, "target": "level", "tolerance": 2}}
    rows, _ = trials(step, [27.0, 32.0, None])
    found = [[row.get(key) for key in ("response", "correct_response", "signed_error", "correct")] for row in rows]
    assert found == [["27", "30", -3, False], ["32", "30", 2, True], [None, "30", None, None]]


@pytest.mark.parametrize(
    ("period", "answer", "error"), [(360, 350, -40), (360, 200, 170), (180, 170, -40), (180, 0, -30)]
)
def test_an_angles_error_goes_the_shorter_way(period, answer, error):
    (row,), _ = trials({"angle": {"question": "Where?", "period": str(period), "target": "level"}}, [float(answer)])
    assert (row["signed_error"], row["correct"], row["period_deg"]) == (error, None, period)


@pytest.mark.parametrize(
    ("typed", "right", "correct"),
    [("2 1 4", "214", True), ("214", "2 1 4", True), ("2 4 1", "214", False), ("1 23", "12 3", False)],
)
def test_a_list_of_single_signs_is_right_with_spaces_or_without(typed, right, correct):
    step = FreeText(question="Which?")
    assert [step.score(typed, right, revision)["correct"] for revision in (1, 2)] == [False, correct]


def test_a_text_is_right_in_any_case_and_spacing_and_needs_no_right_answer():
    items = {
        "stimulus": {
            "kind": "items",
            "items": [{"text": "?", "options": ["New York", "x"], "correct_response": "New York"}],
        }
    }
    step = {"text": {"question": "Name it.", "target": "correct_response"}}
    assert [row["correct"] for row in trials(step, [" new  YORK", "York"], None, task=items)[0]] == [True, False]
    (row,), _ = trials({"text": {"question": "Describe it."}}, ["=dots"])
    assert (row["response"], row.get("correct"), row["correct_response"]) == ("=dots", None, None)


def test_feedback_after_a_number_gives_the_answer():
    feedback = {"feedback": {"answer": "It was {correct_response}; off by {signed_error}."}}
    (row,), screens = trials({"number": {"question": "?", "max": 99, "target": "level"}}, [25.0], after=[feedback])
    assert (screens[-1].parts, row["feedback"]) == (("It was 30; off by -5.",), "answer")


def test_every_text_of_feedback_is_filled_in():
    step = {"number": {"question": "?", "max": 99, "target": "level", "tolerance": 2}}
    feedback = {"feedback": {"incorrect": "Off by {signed_error}.", "missed": "It was {correct_response}."}}
    rows, screens = trials(step, [25.0, None], after=[feedback])
    assert [row["feedback"] for row in rows] == ["incorrect", "answer"]
    assert [screens[-3].parts, screens[-1].parts] == [("Off by -5.",), ("It was 30.",)]


def test_feedback_after_a_second_number_gives_that_ones_error():
    number, answers = {"question": "?", "max": 99, "target": "level"}, iter([25.0, 32.0])
    steps = [{"number": number}, {"number": {**number, "name": "again"}}, {"feedback": {"answer": "{signed_error}"}}]
    _, screens = play(protocol(1, steps, 30), lambda question, truth: next(answers))
    assert screens[-1].parts == ("2",)


def test_a_task_may_take_no_response_and_still_be_rated():
    rows, _ = play(protocol(2, [{"show": {"parts": ["image"], "ms": 100}}, CONFIDENCE, "feedback"], 30))
    assert [(row.get("status"), row["confidence"]) for row in rows["trials"]] == [(None, 5), (None, 5)]


def test_a_choice_with_its_own_options_takes_its_right_answer_from_a_factor():
    factors = {"length": {"set": "steps.choice.ms", "values": {"short": 100, "long": 400}}}
    step = {"choice": {"question": "For how long?", "options": ["short", "long"], "target": "length"}}
    rows, _ = trials(step, ["long"] * 4, task={"factors": factors})
    assert {(row["length"], row["correct_response"], row["correct"]) for row in rows} == {
        ("short", "short", False),
        ("long", "long", True),
    }


def test_labels_are_what_is_read_while_the_log_keeps_the_option():
    step = {"choice": {"question": "Wo?", "labels": {"left": "links", "right": "rechts"}}}
    advice = {"advice": {"stance": "agrees", "text": "{response}, {advice}"}}
    (row,), screens = trials(step, ["left"], after=[advice])
    assert (row["response"], row["advice"], screens[-1].parts) == ("left", "left", ("links, links",))
    assert screens[-2].answers() == {"links": "left", "rechts": "right"}


def test_a_gap_of_0_ms_is_no_screen_and_the_response_opens_at_the_target():
    steps = [
        {"fixation": {"stay": True}},
        {"show": {"parts": ["image"], "ms": 30, "opens_response": True}},
        {"show": {"ms": 0}},
        {"show": {"text": "####", "ms": 200}},
        {"choice": {"question": "", "parts": [], "show_keys": False}},
        {"show": {"ms": 50}},
    ]
    screens = play(protocol(1, steps, 30))[1][1:]
    assert [(screen.ms, screen.fixation) for screen in screens] == [
        (500, None), (30, True), (200, True), (None, True), (50, None),
    ]  # fmt: skip
    assert (Turn("trial 1/0", tuple(screens[:4])).response_from, screens[3].hide_keys) == (1, True)


def test_image_files_are_shown_alone_or_as_a_clip_and_a_session_keeps_them(tmp_path):
    for grey in (10, 20, 30):
        Image.new("L", (8, 8), grey).save(f"{grey}.png")
    steps = [{"show": {"image": "10.png", "ms": 50}}, {"show": {"image": ["20.png", "30.png"], "frame_ms": 40}}, CHOICE]
    still, moving = play(protocol(1, steps))[1][1:3]
    assert (int(still.parts[0].pixels.max()), moving.ms) == (10, 80)
    assert [int(frame.pixels.max()) for frame in moving.parts[0].frames] == [20, 30]
    session = yoked.run(protocol(1, steps), "sim/sdt")
    for path in tmp_path.glob("*.png"):
        path.unlink()
    assert yoked.verify(session)


def test_a_model_gets_a_clips_frames_in_order_and_keeps_them_for_a_later_visit(server, monkeypatch):
    class Flicker(yoked.StimulusKind):
        kind = "flicker"

        def render(self, level, seed):
            frames = [yoked.Picture(np.full((8, 8), grey, np.uint8)) for grey in (1, 2, 3)]
            return yoked.Stimulus({"clip": yoked.Clip(frames, 50)}, ("left", "right"), "left")

    monkeypatch.setenv("OPENAI_API_KEY", "key")
    study = protocol(1, [{"choice": {"question": "?", "keep": "all"}}], 5, task={"stimulus": {"kind": "flicker"}})
    hashes = [frame.sha256 for frame in Flicker().render(5, 0).parts["clip"].frames]
    first = yoked.run(study, "openai/gpt-4o", base_url=server.url)
    (later,) = yoked.dry_run(study, "openai/gpt-4o", continue_from=first)
    assert [word.rstrip(">") for word in later.first_request.split() if len(word) > 60] == hashes * 2
    assert yoked.verify(yoked.run(study, "openai/gpt-4o", continue_from=first))


def test_the_cost_columns_sum_to_what_every_question_cost():
    def paid(question, truth):
        value = question.example_answer(truth.correct_response, rightly=True)
        return Reply(value=value, call=Call(text=str(value), cost_usd=0.25))

    wager = {"wager": {"question": "Bet?", "min": 0, "max": 5}}
    steps = [
        {"opt_out": {"question": "Skip?"}},
        CHOICE,
        CONFIDENCE,
        wager,
        {"choice": {"question": "Again?", "name": "second"}},
    ]
    data = document(2, steps, block={"after": [ESTIMATE], "tasks": ["dots", "twin"], "repeats": 2})
    data["tasks"]["twin"] = {"like": "dots"}
    data["timeline"].append({"form": {"items": [{"name": "mood", "question": "Well?", "options": ["no", "yes"]}]}})
    rows, screens = play(yoked.load(data), paid)
    logged = [
        value for table in rows.values() for row in table for key, value in row.items() if key.endswith("cost_usd")
    ]
    assert sum(filter(None, logged)) == 0.25 * sum(not isinstance(screen, Show) for screen in screens)


def test_long_options_reach_a_model_as_a_lettered_list():
    question = Choose("?", ("One, two.", "Three."), lettered=True)
    assert question.how_to_answer(protocol().words).startswith("A. One, two.\nB. Three.\n\nReply with exactly one")
    assert question.answers() == {"A": "One, two.", "B": "Three."}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"number": {"question": "?", "max": 9, "target": "stim_n_lef"}}], 'Did you mean "stim_n_left"?'),
        ([{"number": {"question": "?", "max": 9, "target": "correct_response"}}], "expected a number"),
        ([{"number": {"question": "?", "max": 9, "tolerance": 1}}], "this needs a `target`"),
        ([{"choice": {"question": "?", "options": ["a", "b"], "target": "level"}}], '"level" holds "20"'),
        ([{"choice": {"question": "?", "labels": {"left": "right"}}}], '"right" is listed twice'),
        ([{"show": {"opens_response": True}}, CHOICE], "only timed screens"),
        ([CHOICE, {"number": {"question": "?", "max": 9}}], "already fills"),
        ([{"text": {"question": "?"}}, "advice"], "must come after a choice"),
        ([{"show": {"frame_ms": 20}}, CHOICE], "a clip has 1 to 600 frames"),
    ],
)
def test_a_fault_is_named_before_any_trial(steps, message):
    with pytest.raises(yoked.InputError) as raised:
        yoked.load(document(2, steps))
    assert message in str(raised.value)
