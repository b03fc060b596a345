"""The main job, end to end: a person in a real window, replayed to a real vision model and to an SDK."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import yoked
from support import cli_here, column, folders, shared, table
from support.desktop import find
from support.server import pixel_hash

SHORTER = [
    *("--set", "timeline.practice.trials_per_task=2"),
    *("--set", "timeline.main.trials_per_task=2"),
    *("--set", "timeline.main.repeats=1"),
    *("--set", "tasks.dots.steps.choice.ms=null"),
    *("--set", "tasks.warm-up.steps.choice.ms=null"),
]


def dots_on(screen):
    """The dots in each half of a screenshot, counted apart from the text above and below them."""
    band = np.asarray(screen.convert("L"))[384 - 130 : 384 + 130] > 127
    return [ndimage.label(half)[1] for half in np.hsplit(band, 2)]


@pytest.mark.slow
def test_a_session_in_the_window_is_replayed_to_models_on_the_same_pixels(desktop, server, vision_model):
    first = shared("protocols/first.yaml")
    desktop.start("run", first, "--participant", "psychopy", "--id", "007", "--out", "people", *SHORTER)
    desktop.answer("Keyboard check. Press F, the key for “left”.", "f")
    desktop.answer("Keyboard check. Press J, the key for “right”.", "j")
    screens, pressed = [], []

    def choose(rightly):
        screens.append(desktop.see("Which box holds more dots?"))
        left, right = dots_on(screens[-1])
        pressed.append("left" if (left > right) == rightly else "right")
        desktop.press({"left": "f", "right": "j"}[pressed[-1]])

    desktop.answer("You will see two boxes of dots. Decide which box holds more.", "space")
    choose(True)
    desktop.see("Correct")
    choose(False)
    desktop.see("Incorrect")
    desktop.answer("From now on you get no feedback. Rate your confidence after each answer.", "space")
    for rightly, rating in ((False, "2"), (True, "6")):
        choose(rightly)
        desktop.answer("How confident are you in that answer?", rating)
    desktop.answer("What percentage of this block did you get right?", "7", "5", "Return")
    desktop.answer("That was the end. Thank you!", "space")
    code, output = desktop.finish()
    assert code == 0, output

    (person,) = folders("people")
    rows = table(person)
    assert [row["response"] for row in rows] == pressed
    assert [(row["correct"], row["feedback"], row["confidence"]) for row in rows] == [
        ("1", "correct", ""),
        ("0", "incorrect", ""),
        ("0", "", "2"),
        ("1", "", "6"),
    ]
    assert [row["level"] for row in rows[2:]] == ["70", "104"]  # 70 × e^0.4, after an error
    assert column(person, "estimate", "blocks") == ["", "75"]
    for row, screen in zip(rows, screens, strict=True):
        stimulus = Image.open(person / "stimuli" / f"{row['stimulus_sha256']}.png")
        assert pixel_hash(stimulus) == row["stimulus_sha256"]
        assert find(screen, stimulus) == (222, 239)
        assert dots_on(screen) == [int(row["stim_n_left"]), int(row["stim_n_right"])]

    sets = SHORTER[1::2]
    local = yoked.run(first, f"hf/{vision_model}", yoke=person, set=sets)
    hosted = yoked.run(first, "openai/gpt-4o", yoke=person, set=sets, base_url=server.url)
    sent = [pixel_hash(request.images[-1]) for request in server.requests if request.is_choice]
    assert sent == column(person, "stimulus_sha256")
    human = yoked.Session(person)
    assert human.trials["participant"].tolist() == ["007"] * 4
    for model in (local, hosted):
        assert list(model.trials.dtypes.items()) == list(human.trials.dtypes.items())
        assert list(model.blocks.dtypes.items()) == list(human.blocks.dtypes.items())
        for name in ("stimulus_sha256", "stimulus_seed", "level", "correct_response", "stim_n_left"):
            assert column(model, name) == column(person, name)
        assert model.trials["token_confidence"].between(0.5, 1).all()
        assert model.trials["confidence"][2:].between(1, 6).all()
        assert column(model, "yoked_to") == [person.name] * 4
        verified = cli_here("verify", person, model.path)
        assert (verified.returncode, "Stimuli are equal on all 4 trials" in verified.stdout) == (0, True)
    assert local.trials["option_mass"].min() > 0.5
