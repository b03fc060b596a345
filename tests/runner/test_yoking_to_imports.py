"""Sessions that are yoked to imported people: on their items, or at their levels and sides."""

import hashlib
import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import yoked
from support import CHOICE, ROOT, cli_here, document, folders, saved, shared
from yoked.runner.plan.imported import imported_sessions
from yoked.runner.plan.meeting import Meeting, left_out_in_all

pytestmark = pytest.mark.slow
EXAMPLES = ROOT / "docs/examples"
MAP = {"participant": "who", "level": "level", "correct_response": "side", "response": "said"}


def imported(tmp_path, table, keys=MAP, name="people"):
    table.to_csv(tmp_path / f"{name}.csv", index=False)
    return yoked.import_data("csv", f"{name}.csv", name, map=saved(tmp_path, keys, f"{name}.yaml")).path


def people(count=3, trials=12, sides=("left", "right")):
    rng, size = np.random.default_rng(1), count * trials
    columns = {"level": rng.uniform(2, 40, size), "side": rng.choice(sides, size), "said": rng.choice(sides, size)}
    return pd.DataFrame({"who": np.repeat(range(1, count + 1), trials), **columns})


def test_people_of_rouault_2018_are_given_their_levels_and_sides_but_30_trials_that_pass_the_grid():
    """The first 60 people, and all who have such a trial."""
    table = pd.read_csv(shared("data/human/confidence_database/data_Rouault_2018_Expt2.csv"))
    table["dots"], table["side"] = (
        np.floor(np.exp(table["DotDiff"]) + 0.5),
        np.where(table["Stimulus"], "left", "right"),
    )
    table = table[(table["Subj_idx"] <= 60) | (table.groupby("Subj_idx")["dots"].transform("max") > 313)]
    table.iloc[:, :7].to_csv("data.csv", index=False)
    folder = yoked.import_data("confidence-database", "data.csv", "people", level="DotDiff", level_log="e").path
    meeting = Meeting(yoked.load("rouault-2018"), {"1": "left", "0": "right"})
    given = {one.id: meeting.given(one) for one in imported_sessions(folder)}
    expected = table[table["dots"] <= 313]
    trials = [trial for one in given.values() for trial in one.trials()]
    assert [trial.level for trial in trials] == expected["dots"].tolist()
    assert [trial.correct_response for trial in trials] == expected["side"].tolist()
    assert left_out_in_all(given).startswith("30 trials of the import cannot be shown")


def test_a_model_gets_a_real_persons_trials_after_the_protocols_own_practice(tmp_path):
    table = pd.read_csv(shared("data/human/rouault2018_exp2_trials.csv"))
    table = table[table["subject"] == table.loc[table["log_dot_diff"].idxmax(), "subject"]].reset_index(drop=True)
    table.to_csv("one.csv", index=False)
    yoked.import_data("csv", "one.csv", "people", map=EXAMPLES / "rouault2018-map.yaml")
    (session,) = yoked.run_many("rouault-2018", "sim/pixel", yoke="people")
    trials, dots = session.trials, np.floor(np.exp(table["log_dot_diff"]) + 0.5)
    main, drawable = trials[~trials["practice"]], dots <= 313
    assert (len(trials) - len(main), set(main["yoke_match"])) == (25, {"level"})
    assert (main["stim_n_left"] - main["stim_n_right"]).tolist() == (dots * (2 * table["target_left"] - 1))[
        drawable
    ].tolist()
    assert main["imported_trial"].tolist() == (table.index[drawable] + 1).tolist()
    checked = yoked.verify(session, "people")
    assert checked
    assert "the pixels are not theirs" in str(checked)
    assert f"outside 1 to 313: trial {table.index[~drawable][0] + 1}" in str(checked)


def test_blocks_come_in_the_persons_order_and_their_codes_need_the_protocols_words():
    table = pd.read_csv(shared("data/human/rouault2019_exp3_trials.csv")).query("subject == 1 and block <= 4")
    table.to_csv("one.csv", index=False)
    yoked.import_data("csv", "one.csv", "people", map=EXAMPLES / "rouault2019-map.yaml")
    with pytest.raises(yoked.InputError, match=r'no right answer "1"\. Allowed: left, right\. Say which'):
        yoked.run_many("rouault-2019", "sim/sdt", yoke="people")
    (session,) = yoked.run_many("rouault-2019", "sim/sdt", yoke="people", yoke_as={"1": "left", "0": "right"})
    trials = session.trials
    assert trials[["block", "level"]].to_numpy().tolist() == table[["block", "dot_diff"]].to_numpy().tolist()
    assert (trials["correct_response"] == "left").tolist() == (table["stimulus"] == 1).tolist()
    assert trials["feedback"].notna().tolist() == (table["feedback"] == 1).tolist()
    assert session.blocks.groupby("block")["chosen"].sum().tolist() == [1] * 4


@pytest.fixture
def edge(tmp_path):
    """The protocol of docs/examples, beside its table."""
    images = sorted(shared("data/human/geirhos_edge/images").glob("*.png"))
    answers = [re.sub(r"\d+$", "", image.stem) for image in images]
    pd.DataFrame({"image": images, "correct_response": answers}).to_csv("items.csv", index=False)
    (tmp_path / "edge.yaml").write_bytes((EXAMPLES / "geirhos-edge.yaml").read_bytes())
    yoked.import_data("csv", images[0].parents[1] / "trials", "people", map=EXAMPLES / "geirhos-edge-map.yaml")
    return images[0].parents[1]


def test_a_model_gets_a_persons_very_images_and_the_ceiling_is_the_published_one(edge):
    (session,) = yoked.run_many("edge.yaml", "sim/sdt", yoke="people", sample=1)
    person = session.info.yoke.source.removeprefix("geirhos-edge-")
    names = pd.read_csv(edge / f"trials/edge_{person}_session_1.csv")["imagename"].str.rpartition("_")[2]
    pixels = (Image.open(edge / "images" / name).convert("RGB").tobytes() for name in names)
    assert session.trials["stimulus_sha256"].tolist() == [hashlib.sha256(own).hexdigest() for own in pixels]
    assert set(session.trials["yoke_match"]) == {"item"}

    tables = yoked.analyze(["people", session]).tables
    ceiling = tables["ceiling"].set_index("measure")["value"]
    published = json.loads(shared("data/human/reference_values.json").read_bytes())["geirhos_edge"]["published"]
    assert ceiling["kappa_ceiling"] == pytest.approx(published["kappa"], abs=1e-5)
    table = pd.concat(map(pd.read_csv, edge.glob("trials/*.csv")))
    right = (table["object_response"] == table["category"]).astype(float)
    wide = table.assign(right=right, item=table["imagename"].str.rpartition("_")[2]).pivot(
        index="item", columns="subj", values="right"
    )
    with_the_rest = [wide[who].corr(wide.drop(columns=who).mean(axis=1)) for who in wide]
    assert ceiling["item_r_ceiling"] == pytest.approx(np.mean(with_the_rest))
    assert tables["pairs"]["trials"].tolist() == [160]
    likeness = tables["likeness"].set_index("measure")["verdict"]
    assert (likeness["accuracy"], likeness["kappa_with_people"]) == ("below", "below")


def test_a_run_that_was_not_yoked_meets_an_import_on_the_items_that_both_name(tmp_path):
    rng = np.random.default_rng(2)
    items = pd.DataFrame({"id": [f"q{n}" for n in range(60)], "text": [f"Question {n}" for n in range(60)]})
    items.assign(correct_response="yes").to_csv("items.csv", index=False)
    hard = np.arange(60) < 20
    said = np.where(np.tile(hard, 3) ^ (rng.uniform(size=180) < 0.05), "no", "yes")
    table = pd.DataFrame({"who": np.repeat([1, 2, 3], 60), "id": np.tile(items["id"], 3), "said": said, "side": "yes"})
    imported(tmp_path, table, {**MAP, "item": "id", "options": ["yes", "no"], "level": {"value": "1"}})
    stimulus = {"kind": "items", "file": "items.csv", "options": ["yes", "no"]}

    def errs_as_they_do(messages):
        return "no" if int(re.findall(r"Question (\d+)", str(messages[-1].parts))[-1]) < 20 else "yes"

    session = yoked.run(document(60, [CHOICE], None, task={"stimulus": stimulus}, history="trial"), errs_as_they_do)
    ceiling = yoked.analyze(["people", session], plan={"same_tasks": {"people": "dots"}}).tables["ceiling"]
    assert ceiling.set_index("measure")["value"]["kappa_with_people"] > 0.8


def test_the_report_pairs_by_person_and_refuses_what_needs_the_same_pixels(tmp_path):
    table = people(trials=40, sides=("0", "1"))
    imported(tmp_path, table.assign(said="1"))
    names = {"1": "left", "0": "right"}
    sessions = yoked.run_many(document(20, block={"repeats": 2}), "sim/sdt", yoke="people", yoke_as=names)
    analysis = yoked.analyze(["people", *sessions])
    assert not {"pairs", "agreement", "ceiling"} & analysis.tables.keys()
    assert any("but not their pixels. So there is no error consistency" in text for text in analysis.findings)
    contrasts = analysis.tables["contrasts"].set_index("measure")
    assert (contrasts.loc["accuracy", "paired"], contrasts.loc["accuracy", "n"]) == (True, 3)
    assert contrasts.loc["mean_level", "value"] == pytest.approx((table["level"].round() - table["level"]).mean())
    people_rows = analysis.tables["participants"].query("participant_kind == 'human'")
    assert set(people_rows["task"]) == {"dots"}


def test_a_repeated_command_runs_only_what_is_missing_and_models_share_their_pixels(tmp_path, server):
    imported(tmp_path, people())
    protocol = saved(tmp_path, document(6, [CHOICE], block={"repeats": 2}, history="trial"))
    words = ["run", protocol, "--participant", "openai/gpt-4o", "--base-url", server.url, "--yoke", "people"]
    cli_here(*words, "--sample", "2")
    assert (len(folders("sessions")), len(server.requests)) == (2, 24)
    cli_here(*words)
    assert (len(folders("sessions")), len(server.requests)) == (3, 36)
    model = yoked.Session(folders("sessions")[0])
    others = yoked.run_many(protocol, "sim/sdt", yoke="people", out="others")
    (twin,) = (one for one in others if one.info.yoke.source == model.info.yoke.source)
    assert yoked.verify(model, twin)
    follower = yoked.run(protocol, "sim/pixel", yoke=model, out="others")
    assert (bool(yoked.verify(model, follower)), set(follower.trials["yoke_match"])) == (True, {"pixels"})


def test_verify_finds_an_import_that_is_not_the_one_that_was_followed(tmp_path):
    imported(tmp_path, table := people(1))
    (session,) = yoked.run_many(document(12), "sim/sdt", yoke="people")
    table.loc[4, "level"] += 3
    imported(tmp_path, table, {**MAP, "name": "people"}, "edited")
    assert "at trial 5 of the import" in yoked.verify(session, "edited").differences[0]


def test_a_study_keeps_its_import_and_analyses_only_its_sample(tmp_path, no_journal_figures):
    imported(tmp_path, people(5, sides=("l", "r")))
    yoke = {"from": "people", "sample": 3, "as": {"l": "left", "r": "right"}}
    spec = {"name": "s", "protocol": saved(tmp_path, document(12), "p.yaml").name, "models": {"a": "sim/sdt"}}
    yoked.study(saved(tmp_path, {**spec, "yoke": yoke}), "study")
    (tmp_path / "people").rename(tmp_path / "moved")
    yoked.study(tmp_path / "study.yaml", "study")
    rows = pd.read_csv("study/report/participants.csv")
    assert len(folders("study/sessions")) == 3
    assert set(rows["yoked_to"].dropna()) == set(rows.query("participant_kind == 'human'")["session"])


@pytest.mark.parametrize(
    ("keys", "protocol", "words"),
    [
        ({**MAP, "level": None}, document(), "the import has none. Import it with its level"),
        ({**MAP, "task": "side"}, document(), "is none of the protocol's"),
        (MAP, document(block={"until": {"accuracy": 0.7}}), "answers decide what comes next"),
        (MAP, document(task={"factors": {"base": {"set": "stimulus.base", "values": [10, 20]}}}), "Keep that column"),
        ({**MAP, "item": {"column": "side", "pattern": "\\d"}}, None, r"row 2: side: the pattern .* finds no name"),
        ({**MAP, "item": {"column": "side", "pattern": "("}}, None, "is no regular expression"),
    ],
)
def test_an_import_that_does_not_fit_is_refused_before_anything_is_run(tmp_path, keys, protocol, words):
    keys = {key: value for key, value in keys.items() if value}
    with pytest.raises(yoked.InputError, match=words):
        yoked.run_many(protocol, "sim/sdt", yoke=imported(tmp_path, people(), keys))
    assert not (tmp_path / "sessions").exists()


def test_an_import_may_name_an_image_with_a_folder_that_the_table_does_not(tmp_path):
    for shade in (10, 200):
        Image.new("L", (8, 8), shade).save(f"im{shade}.png")
    pd.DataFrame({"image": ["im10.png", "im200.png"], "correct_response": "yes"}).to_csv("items.csv", index=False)
    table = pd.DataFrame({"who": 1, "id": ["x/im200.png", "x/im10.png"], "said": "yes", "side": "yes"})
    people = imported(tmp_path, table, {**MAP, "item": "id", "options": ["yes", "no"], "level": {"value": "1"}})
    stimulus = {"kind": "items", "file": "items.csv", "options": ["yes", "no"]}
    (session,) = yoked.run_many(document(2, level=None, task={"stimulus": stimulus}), "sim/sdt", yoke=people)
    assert session.trials["stim_item"].tolist() == [2, 1]


def test_later_evidence_follows_the_persons_side_but_a_second_decision_cannot_be_theirs(tmp_path):
    folder, second = imported(tmp_path, people(1)), {"choice": {"name": "second", "question": "And now?"}}
    (session,) = yoked.run_many(document(steps=[CHOICE, "sample", second]), "sim/sdt", yoke=folder)
    assert session.trials["sample_correct_response"].tolist() == people(1)["side"].tolist()
    with pytest.raises(yoked.InputError, match="holds two decisions"):
        yoked.run_many(document(steps=[CHOICE, {"sample": {"answer": "new"}}, second]), "sim/sdt", yoke=folder)
