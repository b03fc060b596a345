from collections import Counter

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError
from scipy import stats

import yoked
from support import cli_here, column, folders, saved
from yoked.stimuli.kinds.composite import Composite
from yoked.stimuli.kinds.dot_grid import DotGrid
from yoked.stimuli.kinds.reasoning.logic import Logic

LOGIC = {"stimulus": {"kind": "logic"}, "level": 5}
DOTS = {"stimulus": {"kind": "dot-grid"}, "level": 40, "question": "Which box holds more dots?"}
CLOUD = {"stimulus": {"kind": "dot-cloud", "base": 5, "size_px": [256, 128]}, "level": 2}
TABLE = {"stimulus": {"kind": "items", "file": "items.csv"}}


def joined(*parts):
    return Composite.model_validate({"of": parts})


def study(*parts, level=None):
    task = {"stimulus": {"kind": "composite", "of": list(parts)}, "steps": [{"choice": {"question": "Which?"}}]}
    block = {"tasks": "both", "trials_per_task": 8}
    return {"name": "both", "tasks": {"both": {**task, "level": level}}, "timeline": [{"block": block}]}


def test_both_parts_are_shown_as_their_logged_seeds_give_them_alone():
    item = joined(LOGIC, DOTS).render(None, 123456)
    first = Logic().render(5, item.properties["first_stimulus_seed"])
    second = DotGrid().render(40, item.properties["second_stimulus_seed"])
    assert list(item.parts) == ["first", "first_text", "second", "second_image"]
    assert item.parts["second"] == "Second part: Which box holds more dots?"
    assert (item.parts["first_text"], item.parts["second_image"].sha256) == (first.parts["text"], second.sha256)
    assert item.options == ("yes + left", "yes + right", "no + left", "no + right")
    assert item.correct_response == f"{first.correct_response} + {second.correct_response}"
    assert item.sha256[:24] == "096e2520db4088b3abf37f99"


@pytest.mark.parametrize("parts", [(LOGIC, DOTS), (CLOUD, LOGIC), (CLOUD, CLOUD)])
def test_every_four_seeds_hold_each_right_pair_once(parts):
    kind = joined(*parts)
    items = [kind.render(None, seed) for seed in range(16)]
    assert [item.options.index(item.correct_response) for item in items] == [0, 1, 2, 3] * 4


def test_two_parts_of_one_kind_are_different_items():
    items = [joined(LOGIC, LOGIC).render(None, seed) for seed in range(20)]
    assert len({item.parts[name] for item in items for name in ("first_text", "second_text")}) == 40


def test_the_simulated_accuracy_is_the_product_of_the_parts():
    d_prime = joined(LOGIC, DOTS).render(None, 0).typical_d_prime
    evidence = np.random.default_rng(0).normal(size=(400_000, 4)) + np.array([d_prime / 2**0.5, 0, 0, 0])
    expected = stats.norm.cdf(0.35 * 5 / 2) * stats.norm.cdf(0.025 * 40 / 2)
    assert (evidence.argmax(axis=1) == 0).mean() == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([{"stimulus": {"kind": "logic", "n_options": 4}, "level": 5}] * 2, "16 pairs; allowed is at most 9"),
        ([LOGIC, {**DOTS, "level": 0}], "no right answer"),
        ([LOGIC, {**DOTS, "level": None}], "needs one number"),
        ([LOGIC, {**LOGIC, "level": 10}], "1 to 9"),
    ],
)
def test_parts_that_cannot_be_joined_are_refused(parts, message):
    with pytest.raises(ValidationError, match=message):
        joined(*parts)


def test_a_level_on_the_task_is_refused(tmp_path):
    with pytest.raises(yoked.InputError, match="composite takes no level"):
        yoked.load(saved(tmp_path, study(LOGIC, DOTS, level=3)))


@pytest.mark.slow
def test_a_table_is_dealt_once_in_balanced_pairs_and_its_session_needs_no_files(tmp_path):
    Image.new("L", (8, 8), 90).save(tmp_path / "grey.png")
    rows = [f"Item {index}?,grey.png,true|false,{'true' if index < 4 else 'false'}" for index in range(8)]
    (tmp_path / "items.csv").write_text("\n".join(["text,image,options,answer", *rows]))
    cli_here("run", saved(tmp_path, study(LOGIC, TABLE)), "--participant", "sim/sdt", "--out", tmp_path / "out")
    (session,) = folders(tmp_path / "out")
    assert sorted(map(int, column(session, "stim_second_item"))) == list(range(1, 9))
    assert list(Counter(column(session, "correct_response")).values()) == [2] * 4
    (tmp_path / "items.csv").unlink()
    (tmp_path / "grey.png").unlink()
    kind = yoked.load(session).tasks["both"].stimulus
    again = [kind.render(None, int(seed)).sha256 for seed in column(session, "stimulus_seed")]
    assert again == list(column(session, "stimulus_sha256"))
