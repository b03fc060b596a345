"""Tables read by a map: PsychoPy's, jsPsych's and three published data sets."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked
from support import ROOT, column, need_modules, saved, shared, table
from yoked.analysis.data.dataset import read_dataset

EXAMPLES = ROOT / "docs/examples"


def bring(path, example):
    return yoked.import_data("csv", path, "out", map=EXAMPLES / f"{example}-map.yaml")


def cells(folder, *names, of="trials"):
    return [[row[name] for name in names] for row in table(folder, of)]


def reference(key):
    return json.loads(shared("data/human/reference_values.json").read_text(encoding="utf-8"))[key]


def test_rouault_2018_gets_its_responses_from_the_side_and_its_level_from_a_log(tmp_path):
    lines = shared("data/human/rouault2018_exp2_trials.csv").read_text(encoding="utf-8").splitlines()[:3000]
    path = saved(tmp_path, "\n".join(lines), "part.csv")
    source, trials = pd.read_csv(path), read_dataset([bring(path, "rouault2018")]).trials
    assert (trials["response"] == "left").tolist() == (source["target_left"] == source["correct"]).tolist()
    assert (trials["correct_response"] == "left").tolist() == (source["target_left"] == 1).tolist()
    assert np.allclose(np.log(trials["level"]), source["log_dot_diff"])
    assert trials["confidence"].tolist() == source["confidence"].tolist()


@pytest.mark.slow
def test_rouault_2019_gets_tasks_feedback_and_the_chosen_task():
    path = shared("data/human/rouault2019_exp3_trials.csv")
    source, study = pd.read_csv(path), read_dataset([bring(path, "rouault2019")])
    trials, blocks = study.trials, study.blocks
    names = source["dot_diff"].map({60: "easy", 24: "hard"}) + source["feedback"].map({0: "", 1: "-feedback"})
    told = source["correct"].map({1: "correct", 0: "incorrect"}).where(source["feedback"] == 1, "")
    assert (trials["task"].tolist(), trials["feedback"].fillna("").tolist()) == (names.tolist(), told.tolist())
    assert trials["rt_outlier"].tolist() == (source["rt_outlier"] == 1).tolist()
    assert np.allclose(trials["confidence_p"], source["confidence"], equal_nan=True)
    by_level = trials.groupby(["level", "session"])["correct"].mean().groupby("level").mean()
    expected = reference("rouault2019_exp3_trials")["accuracy"]
    assert by_level.tolist() == pytest.approx([expected["24"], expected["60"]], abs=5e-5)
    theirs = source.assign(name=names, chosen=source["task"] == source["chosen_task"])
    theirs = theirs.groupby(["subject", "block", "name"], sort=False)[["chosen", "correct"]].mean().reset_index()
    assert blocks[["block", "task"]].to_numpy().tolist() == theirs[["block", "name"]].to_numpy().tolist()
    assert blocks["chosen"].tolist() == (theirs["chosen"] == 1).tolist()
    assert (len(blocks), blocks["chosen"].sum()) == (45 * 30 * 2, 45 * 30)
    assert np.allclose(blocks["accuracy"], theirs["correct"])


@pytest.mark.slow
def test_mcwilliams_2023_joins_the_self_ratings_of_a_second_file():
    result = bring(shared("data/human/mcwilliams2023_trials.csv"), "mcwilliams2023")
    blocks = pd.read_csv(result.path / "blocks.csv")
    ratings = pd.read_csv(shared("data/human/mcwilliams2023_globals.csv")).rename(columns={"subject": "participant"})
    both = blocks.merge(ratings, on=["participant", "task"], validate="1:1")
    assert (len(blocks), len(both), blocks["trials_ok"].sum()) == (608, 608, 57_127)
    assert np.allclose(both[["estimate", "prediction"]], both[["global_post", "global_pre"]])
    assert np.allclose(both[["estimate_unit", "prediction_unit"]] * 10, both[["global_post", "global_pre"]])
    assert blocks[["estimate_p", "prediction_p"]].count().sum() == 0
    assert blocks.groupby("session")["block"].agg(tuple).unique().tolist() == [(1, 2)]
    for task, own in blocks.groupby("task"):
        expected = reference(f"mcwilliams2023_{task}")
        found = [own["accuracy"].mean(), own["mean_confidence_unit"].mean() * 200 - 100]
        assert found == pytest.approx([expected["accuracy"], expected["confidence"]], abs=5e-5)


BUILDER = """
from psychopy import data
for who in ("007", "NA"):
    run = data.ExperimentHandler("dots", extraInfo={"participant": who, "date": "2024-05-01_10h00.00.000"},
                                 dataFileName=f"data/{who}_dots", savePickle=False)
    run.addData("welcome.started", 0.01)
    run.nextEntry()
    conditions = [{"dot_diff": 10 * n, "corrAns": key} for n, key in enumerate("fjfj", 1)]
    trials = data.TrialHandler2(conditions, 1, method="sequential", name="trials")
    run.addLoop(trials)
    answers = [("f", 1.234, 6.0), ("f", 0.5, 2.0), (None, None, None), (["j"], [0.75], 3.0)]
    for trial, (key, rt, rating) in zip(trials, answers):
        trials.addData("key_resp.keys", key)
        trials.addData("key_resp.corr", int(key in (trial["corrAns"], [trial["corrAns"]])))
        if key:
            trials.addData("key_resp.rt", rt)
        trials.addData("slider.response", rating)
        trials.addData("slider.rt", rating and 0.25)
        run.nextEntry()
    run.addData("thanks.started", 99.0)
    run.nextEntry()
    run.close()
"""


@pytest.mark.slow
def test_a_folder_that_psychopy_wrote_gives_one_session_a_file(tmp_path):
    need_modules("psychopy")
    (tmp_path / "data").mkdir()
    env = {**os.environ, "HOME": str(tmp_path), "DISPLAY": ""}
    written = subprocess.run([sys.executable, "-c", BUILDER], capture_output=True, text=True, env=env)
    assert written.returncode == 0, written.stderr
    saved(tmp_path / "data", "0.1\tEXP\tstarted", "007_dots.log")
    result = bring("data", "psychopy")
    assert column(result, "session") == ["dots-007"] * 4 + ["dots-NA"] * 4
    assert cells(result, "trial", "level", "response", "correct", "status", "rt_ms", "confidence") == 2 * [
        ["1", "10", "left", "1", "ok", "1234", "6"],
        ["2", "20", "left", "0", "ok", "500", "2"],
        ["3", "30", "", "", "timeout", "", ""],
        ["4", "40", "right", "1", "ok", "750", "3"],
    ]
    assert "Not counted as trials: 4 rows that did not match `rows`." in result.notes


JSPSYCH = """"rt","stimulus","response","trial_type","subject","screen","phase","target","correct"
"2011","<p>Welcome,
""friend""</p>"," ","html-keyboard-response","a","","","",""
"640","<img>","0","html-button-response","a","choice","practice","left","true"
"900","Sure?","3","html-button-response","a","rating","","",""
"null","<img>","null","html-button-response","a","choice","main","left","false"
"null","+","null","html-keyboard-response","a","fixation","","",""
"712.5","<img>","0","html-button-response","a","choice","main","right","false"
"null","+","null","html-keyboard-response","a","fixation","","",""
"450","Sure?","0","html-button-response","a","rating","","",""
"500","<img>","1","html-button-response","a","choice","main","right","true"
"300","Sure?","2","html-button-response","b","rating","","",""
"800","<img>","1","html-button-response","b","choice","main","right","true"
"350","Sure?","1","html-button-response","b","rating","","",""
"""


def test_jspsych_ratings_reach_their_own_trial_and_no_other(tmp_path):
    result = bring(saved(tmp_path, JSPSYCH, "all.csv"), "jspsych")
    names = ("participant", "practice", "response", "correct", "status", "rt_ms", "confidence", "confidence_rt_ms")
    assert cells(result, *names) == [
        ["a", "1", "left", "1", "ok", "640", "4", "900"],
        ["a", "0", "", "", "timeout", "", "", ""],
        ["a", "0", "left", "0", "ok", "712.5", "1", "450"],
        ["a", "0", "right", "1", "ok", "500", "", ""],
        ["b", "0", "right", "1", "ok", "800", "2", "350"],
    ]
    assert cells(result, "block", "trials", "trials_ok", "accuracy", of="blocks")[:2] == [
        list("1111"),
        ["2", "3", "2", "0.5"],
    ]
    assert any(note.startswith("1 row of a kind that the map reads belonged to no trial") for note in result.notes)


def test_two_ratings_for_one_trial_are_refused(tmp_path):
    twice = JSPSYCH.replace('"b","rating"', '"a","rating"').replace('"b","choice"', '"a","demo"')
    with pytest.raises(yoked.InputError, match=r"row 13: this is the second row .* for the trial in row 10"):
        bring(saved(tmp_path, twice, "all.csv"), "jspsych")


DATA = "who,run,kind,side,key,ok,sure,pick,guess\nA,1,x,l,l,1,1,y,\nA,1,y,r,l,0,2,y,50\nA,2,x,r,r,1,3,x,80\n"
MAP = "participant: who\ncorrect: ok\n"
JOINED = (
    MAP + "block: run\nblocks:\n  file: b.csv\n  participant: who\n  estimate: {column: e, scale: {min: 0, max: 9}}\n"
)


def mapped(text, data=DATA, second="who,run,e\nA,1,4\nA,7,5\n", **more):
    saved(Path(), second, "b.csv")
    return yoked.import_data("csv", saved(Path(), data, "d.csv"), "out", map=saved(Path(), text, "map.yaml"), **more)


def test_block_answers_may_lie_in_the_trials_own_rows():
    blocks = "blocks: {chosen: pick, estimate: {column: guess, scale: {min: 0, max: 100, probability: [0, 1]}}}"
    result = mapped(f"{MAP}block: run\ntask: kind\nkeep: [kind, {{column: sure, name: level}}]\n{blocks}", name="n")
    assert cells(result, "session", "block", "task", "chosen", "estimate_p", of="blocks") == [
        ["n-A", "1", "x", "0", ""], ["n-A", "1", "y", "1", "0.5"], ["n-A", "2", "x", "1", "0.8"],
    ]  # fmt: skip
    assert cells(result, "kind", "level", "source_level") == [["x", "", "1"], ["y", "", "2"], ["x", "", "3"]]


def test_rows_of_a_second_file_that_fit_no_block_are_reported():
    result = mapped(JOINED + "  block: run\n")
    assert column(result, "estimate", "blocks") == ["4", ""]
    assert 'Left out: 1 row of b.csv that fit no block, such as that of "A", "7".' in result.notes


def test_catch_trials_stand_apart_in_a_blocks_summary():
    result = mapped(MAP + "catch: {column: kind, values: {x: no, y: yes}}")
    assert cells(result, "trials", "accuracy", "catch_accuracy", of="blocks") == [["2", "1", "0"]]


def test_two_loops_may_fill_different_columns_with_true_and_false_as_options():
    text = "participant: {file_name: true}\noptions: [true, false]\ncorrect_response: t\nresponse: {either: [a, b]}"
    result = mapped(text, "t,a,b\nTRUE,True,\n0,,true\n")
    assert cells(result, "participant", "response", "correct") == [["d", "true", "1"], ["d", "true", "0"]]


def test_a_participant_in_two_files_needs_a_visit(tmp_path):
    (tmp_path / "in").mkdir()
    for day in (1, 2):
        saved(tmp_path / "in", f"who,ok,day\nA,1,{day}\n", f"{day}.csv")
    with pytest.raises(yoked.InputError, match=r'2\.csv, row 2: who: the session "in-A" is also in .*1\.csv'):
        yoked.import_data("csv", "in", "out", map=saved(tmp_path, MAP))
    result = yoked.import_data("csv", "in", "out", map=saved(tmp_path, MAP + "visit: day"))
    assert cells(result, "session", "participant", "visit") == [["in-A", "A", "1"], ["in-A-visit2", "A", "2"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAP + "respons: key", r'map.yaml:3: respons: there is no key "respons". Did you mean "response"\?'),
        (MAP + "response: keys", r'map.yaml:3: response: in d.csv, there is no column "keys". Did you mean "key"\?'),
        (MAP + "rt: sure", "map.yaml:3: rt.unit: this key is required"),
        (MAP + "confidence: sure", "map.yaml:3: confidence.scale: this key is required"),
        (MAP + "format: 2", "Upgrade Yoked"),
        ("- who", "map.yaml:1: found a list"),
        ("participant: who", "needs `response`, `correct` or both"),
        (MAP + "correct_response: side", "list the two options"),
        (MAP + "rows: {kind: z}", "map.yaml:3: rows: no row of d.csv"),
        (MAP + "task: {column: kind, values: {x: a}}", 'd.csv, row 3: kind: .* no entry "y". Allowed: x'),
        (MAP + "practice: sure", 'row 3: sure: found "2"; expected 1 or 0'),
        (MAP + "condition: kind", "row 3: kind: .* the same throughout a session"),
        (MAP + "response: key\ncorrect_response: {value: l}", 'row 3: ok: this says wrong, but the response is "l"'),
        ("participant: who\nresponse: kind\ncorrect_response: side", 'row 2: kind: the response "x" is never'),
        (MAP + "blocks: {chosen: pick}", 'row 4: pick: found "x" after "y"; a block has one value'),
        (MAP + "block: run\nblocks: {chosen: pick}", 'the block\'s choice is "y"; expected exactly one of its tasks'),
        (JOINED, 'b.csv, row 3: "A" is also in b.csv, row 2'),
        (JOINED + "  task: run", "no row of this file fits a block"),
        (JOINED.replace("b.csv", "c.csv"), 'map.yaml:5: blocks.file: "c.csv" lies neither'),
    ],
)  # fmt: skip
def test_a_map_that_does_not_fit_is_refused_at_its_place(text, message):
    with pytest.raises(yoked.InputError, match=message):
        mapped(text)
    assert not Path("out").exists()


def test_one_rating_is_not_spread_over_several_blocks():
    with pytest.raises(yoked.InputError, match="row 2: this row fits several blocks"):
        mapped(JOINED, second="who,e\nA,4\n")
