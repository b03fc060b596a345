"""Means and contrasts that would mislead if sessions were dropped, unpaired or counted twice."""

import json
import re
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy
from sklearn import metrics

import yoked
from support import CHOICE, document, protocol, saved
from support.observers import rated_trials
from yoked.analysis.data.dataset import read_dataset
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.analysis.report.parts import Chart, Grid, Text
from yoked.analysis.sections import assemble

z = NormalDist().inv_cdf


def session(id, correct, **columns):
    """A person's, unless told otherwise. The correct side alternates."""
    correct = np.asarray(correct, int)
    stimulus = np.arange(len(correct)) % 2
    frame = {"session": id, "participant": id, "participant_kind": "human", "protocol": "study", "task": "dots"}
    frame |= {"trial": range(1, len(correct) + 1), "correct_response": stimulus, "correct": correct}
    return pd.DataFrame({**frame, "response": np.where(correct, stimulus, 1 - stimulus), **columns})


def model(id, correct, source, **columns):
    return session(id, correct, participant_kind="model", adapter="m", yoked_to=source, **columns)


def errors(count, trials=40):
    return np.arange(trials) >= count


class Report:
    def __init__(self, *sessions, blocks=None, path="data", **plan):
        if sessions:
            Path(path).mkdir(exist_ok=True)
            pd.concat(sessions).to_csv(f"{path}/trials.csv", index=False)
        if blocks is not None:
            blocks.to_csv(f"{path}/blocks.csv", index=False)
        data = organise(read_dataset(path), load_plan(None, {"resamples": 200, **plan}))
        page = assemble.build(data)
        self.sections, self.summary = page.sections, page.summary
        self.tables = {name: table for each in self.sections for name, table in each.tables.items()}
        self.parts = [part for each in self.sections for part in each.parts]
        cells = [cell for part in self.parts if isinstance(part, Grid) for row in part.rows for cell in row]
        self.text = "\n".join([*(part.text for part in self.parts if isinstance(part, Text)), *cells])

    def row(self, table, measure, **values):
        rows = self.tables[table]
        (row,) = rows[(rows[["measure", *values]] == [measure, *values.values()]).all(axis=1)].itertuples()
        return row

    def panels(self, name):
        return next(part.panels for part in self.parts if isinstance(part, Chart) and part.name == name)


def hautus(wrong, each=20):
    """d′ with so many errors on each side."""
    return 2 * z((each - wrong + 0.5) / (each + 1))


def test_a_session_with_no_errors_raises_its_arms_d_prime_and_has_none_itself():
    people = [session(f"P{n}", errors(count)) for n, count in enumerate((0, 4, 6, 8))]
    report = Report(*people, *(model(f"m{n}", errors(10), f"P{n}") for n in range(4)))
    expected = np.mean([hautus(0), hautus(2), hautus(3), hautus(4)])
    mean, contrast = report.row("arms", "d_prime", arm="people"), report.row("contrasts", "d_prime")
    assert (mean.value, mean.n, contrast.value, contrast.n) == pytest.approx((expected, 4, hautus(5) - expected, 4))
    assert mean.note == contrast.note == "the corrected value for 1 of 4 sessions: no errors"
    assert max(report.panels("performance")[1].rows[0].each) == pytest.approx(hautus(0))
    assert report.tables["participants"]["d_prime"].isna().tolist() == [True] + [False] * 7


def test_a_session_of_one_response_counts_towards_the_criterion():
    report = Report(session("P0", np.arange(40) % 2 == 0), session("P1", errors(8)))
    mean = report.row("arms", "criterion")
    assert mean.value == pytest.approx(-z(0.5 / 21) / 2)
    assert 0 < mean.ci_low < mean.value < mean.ci_high


@pytest.mark.slow
def test_a_mean_of_some_sessions_says_so_everywhere_and_meta_d_is_withheld():
    rng, sessions = np.random.default_rng(0), []
    for n in range(8):
        stimulus, response, rating = rated_trials(rng, 100, d_prime=8 if n == 0 else 1.5)
        own = {"correct_response": stimulus, "response": response, "confidence": rating}
        correct = stimulus == response
        sessions.append(session(f"P{n}", correct, **own) if n < 4 else model(f"m{n}", correct, f"P{n - 4}", **own))
    report, lost = Report(*sessions), "no value in 1 of 4 sessions: no errors"
    meta_d = report.row("arms", "meta_d", arm="people")
    assert (np.isnan(meta_d.value), meta_d.note, report.row("contrasts", "auroc2").note) == (True, lost, lost)
    assert report.panels("verbal-confidence")[0].rows[0].note == "3 of 4 sessions"


def test_one_yoked_pair_gets_newcombes_interval_for_paired_shares():
    """Of 200 trials, both get 130 right, the person 20 more, and the model 4 others."""
    person, follower = np.arange(200) < 150, (np.arange(200) < 130) | (np.arange(200) >= 196)
    report = Report(session("P", person), model("m", follower, "P"), resamples=1000)
    found, phi = report.row("contrasts", "accuracy"), np.corrcoef(person, follower)[0, 1]
    (low, high), (other_low, other_high) = (scipy.binomtest(k, 200).proportion_ci(method="wilson") for k in (134, 150))
    down, up = (
        (a**2 + b**2 - 2 * phi * a * b) ** 0.5
        for a, b in ((0.67 - low, other_high - 0.75), (high - 0.67, 0.75 - other_low))
    )
    assert (found.paired, found.interval_over, found.n) == (True, "trials", 1)
    assert (found.value, found.ci_low, found.ci_high) == pytest.approx((-0.08, -0.08 - down, -0.08 + up), abs=0.005)
    (main,) = (each for each in report.sections if each.title == "Main measures")
    (grid,) = (part for part in main.parts if isinstance(part, Grid))
    assert [row[1].split("\n")[0] for row in grid.rows] == ["75.0%", "67.0% ▼"]
    assert "With only 1 session of m and 1 person, the difference in accuracy, for m against people, is" in report.text

    apart = Report(session("P", person), model("m", follower, None))
    found = apart.row("contrasts", "accuracy")
    assert (found.paired, found.ci_high > 0) == (False, True)
    assert "the data cannot tell" in apart.row("findings", "accuracy", against="people").text


def test_every_main_measure_of_a_yoked_pair_shares_its_luck():
    """The model copies the person but for 10 trials, so little of either's uncertainty is left in a difference."""
    stimulus, response, rating = rated_trials(np.random.default_rng(0), 400)
    own = {"correct_response": stimulus, "response": response}
    other = np.where(np.arange(400) < 10, 5 - rating, rating)
    ratings = ({"confidence": r, "confidence_unit": (r - 1) / 3, "confidence_p": (r + 2) / 6} for r in (rating, other))
    correct = stimulus == response
    report = Report(session("P", correct, **own, **next(ratings)), model("m", correct, "P", **own, **next(ratings)))
    assert report.row("contrasts", "d_prime").note == "no interval, since nothing varied"
    for measure in ("mean_confidence_unit", "auroc2", "m_ratio", "overconfidence", "brier"):
        found, alone = report.row("contrasts", measure), report.row("arms", measure, arm="people")
        assert found.paired
        assert found.ci_high - found.ci_low < 0.8 * (alone.ci_high - alone.ci_low), measure  # unpaired, it is 1.4
    expected = metrics.roc_auc_score(correct, other) - metrics.roc_auc_score(correct, rating)
    assert report.row("contrasts", "auroc2").value == pytest.approx(expected)


def test_a_model_with_one_rating_still_gets_a_contrast_of_confidence():
    unit = np.arange(40) % 4 / 3
    report = Report(
        session("P", errors(8), confidence=unit, confidence_unit=unit),
        model("m", errors(8), "P", confidence=1.0, confidence_unit=1.0),
    )
    found = report.row("contrasts", "mean_confidence_unit")
    half = z(0.975) * unit.std() / 40**0.5
    assert (found.value, found.ci_low, found.ci_high) == pytest.approx((0.5, 0.5 - half, 0.5 + half), abs=0.025)
    assert report.text.count("are rough") == 1


def test_sessions_that_happen_to_agree_are_not_said_to_have_never_varied():
    levels = np.tile([1.15, 1.4, 2], 20)
    report = Report(*(session(f"P{n}", errors(15, 60), level=levels) for n in range(3)))
    accuracy, wilson = report.row("arms", "accuracy"), scipy.binomtest(45, 60).proportion_ci(method="wilson")
    assert accuracy.ci_low == pytest.approx(0.75 - (0.75 - wilson.low) / 3**0.5)
    assert "1.52 for all\nno interval, since it was the same for all participants" in report.text


def congruity(people):
    condition = np.repeat(["congruent", "incongruent"], 40)
    return [session(f"P{n}", [*errors(4), *errors(10 + 2 * n)], stim_condition=condition) for n in range(people)]


def test_the_parts_of_a_split_are_compared_within_people():
    report = Report(*congruity(4), split="stim_condition")
    found = report.row("task_contrasts", "accuracy")
    assert (found.of, found.against) == ("dots (stim_condition = incongruent)", "dots (stim_condition = congruent)")
    assert (found.paired, found.n, found.value) == (True, 4, pytest.approx(-9 / 40))
    expected = scipy.ttest_1samp(-np.array([6, 8, 10, 12]) / 40, 0).confidence_interval()
    assert (found.ci_low, found.ci_high) == pytest.approx(expected, abs=0.025)
    assert "accuracy was clearly lower, by −22.5%" in report.text
    assert "pool over" not in report.text
    halves = (session(f"P{n}", np.tile(errors(5 + n), 2), half=np.repeat([1, 2], 40)) for n in range(3))
    assert (
        "dots (half = 2) against dots (half = 1): the difference in accuracy was 0.0% for all"
        in Report(*halves, split="half").text
    )


def test_a_split_that_parts_nothing_names_the_near_column_and_pooled_conditions_are_named():
    text = Report(*congruity(1), split="condition").text
    assert 'The split by "condition" parts nothing, since it has no value. Did you mean "stim_condition"?' in text
    assert "results pool over stim_condition (congruent and incongruent)" in text


def test_a_replay_of_the_same_stimuli_is_no_new_evidence():
    """58 of 100 is at chance, and 116 of 200 would not be. The task `easy` gets a regression."""
    rng, place = np.random.default_rng(0), np.arange(200)
    unit = rng.integers(0, 4, 200) / 3
    columns = {"block": place // 5 + 1, "task": np.where(place < 100, "hard", "easy")}
    columns |= {"confidence": unit, "confidence_unit": unit}
    correct = [*errors(42, 100), *(rng.random(100) < 0.8)]
    blocks = pd.DataFrame({"block": range(1, 41), "task": np.repeat(["hard", "easy"], 20), "estimate": rng.random(40)})
    found = []
    for ids in (["a"], ["a", "b"]):
        asked = pd.concat(blocks.assign(session=id, estimate_unit=blocks["estimate"]) for id in ids)
        report = Report(*(model(id, correct, "P", **columns) for id in ids), blocks=asked)
        assert "The regressions leave out what was not clearly above chance: m in hard." in report.text
        found.append([report.tables[name][["ci_low", "ci_high"]] for name in ("global", "calibration")])
    for once, twice in zip(*found, strict=True):
        assert once.notna().any(axis=None)
        pd.testing.assert_frame_equal(once, twice)
    assert "Some sessions repeat the stimuli of another of their arm: 1 of m." in report.text


def test_yoked_estimates_of_blocks_are_compared_block_by_block():
    estimate = np.linspace(0.1, 0.8, 8)
    gap = np.tile([0.09, 0.11], 4)
    blocks = pd.DataFrame({"session": np.repeat(["P", "m"], 8), "block": np.tile(range(1, 9), 2), "task": "dots"})
    blocks[["estimate", "estimate_unit", "estimate_p"]] = np.tile([*estimate, *(estimate + gap)], (3, 1)).T
    block = np.arange(40) // 5 + 1
    report = Report(session("P", errors(8), block=block), model("m", errors(8), "P", block=block), blocks=blocks)
    found, expected = report.row("contrasts", "global_overconfidence"), scipy.ttest_1samp(gap, 0).confidence_interval()
    assert (found.value, found.ci_low, found.ci_high) == pytest.approx((0.1, *expected), abs=0.003)


def test_a_yoked_arm_has_no_staircase_of_its_own_and_ratings_keep_their_scale():
    study = protocol(30, [CHOICE, {"confidence": {"question": "Sure?", "min": 1, "max": 4}}])
    yoked.run(study, "sim/sdt", yoke=yoked.run(study, "sim/sdt", seed=1), label="late")
    report = Report(path="sessions")
    assert [line.label for line in report.panels("staircase")[0].series] == ["sim/sdt"]
    assert report.panels("scale-use")[0].series[0].x == [1, 2, 3, 4]


def test_sessions_made_by_different_code_of_a_kind_are_kept_apart():
    for seed in (1, 2):
        path = yoked.run(protocol(4), "sim/sdt", seed=seed).path / "session.json"
        info = json.loads(path.read_text("utf-8"))
        info["versions"]["kind patch"] = f"hash {seed}"
        path.write_text(json.dumps(info), "utf-8")
    for pool, arms, words in (([], 2, "count as different protocols"), ("protocol", 1, "were pooled all the same")):
        report = Report(path="sessions", pool=pool)
        assert report.tables["participants"]["arm"].nunique() == arms
        assert f"The code of the kind patch differs between sessions. They {words}." in report.text


@pytest.mark.slow
def test_the_methods_say_what_a_set_or_a_table_showed():
    yoked.make_set("matched-set", "set", set={"repeats": 2, "smaller": {"min": 8, "max": 12}}, cores=1)
    Path("quiz.csv").write_text("text,options,correct_response\nA?,x|y,x\nB?,x|y|w,y\n", "utf-8")
    where = {"condition": "matched"}
    for stimulus in ({"kind": "stimulus-set", "folder": "set", "where": where}, {"kind": "items", "file": "quiz.csv"}):
        Path("study.yaml").write_text(json.dumps(document(2, [CHOICE], None, task={"stimulus": stimulus})), "utf-8")
        yoked.run("study.yaml", "sim/sdt", seed=1)
    count, text = (pd.read_csv("set/manifest.csv")["condition"] == "matched").sum(), Report(path="sessions").text
    assert f"one of {count} items from the set “set” with condition = matched, each of 1 image, with the opt" in text
    assert "one of 2 items from the table “quiz.csv”, each of a text, with 2 to 3 options." in text
    assert not re.search("read_with|looks|types", text)


def rated(id, correct, spread, **columns):
    confidence = 3 + spread * (np.asarray(correct, int) + np.arange(len(correct)) % 3)
    return session(id, correct, confidence=confidence, confidence_unit=(confidence - 1) / 5, **columns)


def test_a_warning_of_few_participants_names_its_claim_and_does_not_shrink_the_arm():
    few = [rated(f"a{n}", errors(10 + n), int(n < 2), condition="a") for n in range(4)]  # two give one rating only
    many = [rated(f"b{n}", errors(12 + n), 1, condition="b") for n in range(4)]
    report = Report(*few, *many, primary=["accuracy", "auroc2"])
    rows = report.tables["contrasts"].set_index("measure")["interval_over"]
    assert (rows["accuracy"], rows["auroc2"]) == ("participants", "trials")
    (warning,) = (text for text in report.summary.cautions if "just those who took part" in text)
    assert warning.startswith("Under three participants on a side have a value of AUROC2, for people (b) against")


def test_a_warning_of_no_test_gives_each_arm_its_own_cause_and_spares_the_tested():
    perfect = [rated(f"a{n}", errors(0), 1, condition="perfect") for n in range(3)]
    steady = [rated(f"b{n}", errors(10), 0, condition="steady") for n in range(3)]
    usual = [rated(f"c{n}", errors(10 + n), 1, condition="usual") for n in range(3)]
    summary = Report(*perfect, *steady, *usual, primary=["auroc2"], contrasts=[]).summary
    untested = [text for text in (*summary.cautions, *summary.more_cautions) if "no test" in text]
    assert untested == [
        f"These data allow no test of AUROC2, for people ({arm}). The reason: no value in 3 of 3 sessions: {why}."
        for arm, why in (("perfect", "no errors"), ("steady", "one rating throughout"))
    ]


def test_the_first_screen_gives_a_measure_that_was_asked_about_though_it_has_no_test():
    people = [session(f"P{n}", errors(10), rt_ms=400 + 100 * n) for n in range(3)]
    assert Report(*people, primary=["median_rt_ms"]).summary.findings[0].startswith("Median RT (ms) was 500")


@pytest.mark.parametrize(("hard_errors", "is_warned"), [(0, False), (19, True)])
def test_accuracy_is_called_near_chance_only_where_it_is(hard_errors, is_warned):
    level = np.repeat([1, 2, 3, 9], 20)
    correct = (level == 9) | (np.arange(80) % 30 >= hard_errors) & (np.arange(80) != 3)
    cautions = Report(session("P", correct, level=level), primary=["d_prime"]).summary.cautions
    assert any("right at the easiest" in text for text in cautions) == is_warned


def on_two_scales(one, other):
    """The same observers, on each of two scales."""
    for label, scale in (("one", one), ("other", other)):
        steps = [CHOICE, {"confidence": {"question": "How sure?", **scale}}]
        for seed in range(4):
            yoked.run(protocol(40, steps), "sim/sdt", seed=seed, label=label, out="data")
    return Report()


HALF = {"min": 50, "max": 100, "probability": [0.5, 1]}
REVERSED = {"min": 0, "max": 50, "probability": [1, 0.5]}


def primary_claims(report):
    return report.tables["findings"].query("role == 'primary' and against == against").set_index("measure")


def test_unequal_spans_of_probability_are_compared_as_probabilities():
    report = on_two_scales(HALF, {"min": 0, "max": 100, "probability": [0, 1]})
    claims = primary_claims(report)
    assert "mean_confidence_unit" not in claims.index
    assert claims.loc["mean_confidence_p", "value"] == pytest.approx(0, abs=0.002)
    stated = read_dataset("data").trials["confidence_p"].mean()
    assert report.tables["participants"]["mean_confidence_p"].mean() == pytest.approx(stated)


@pytest.mark.parametrize("one", [HALF, {"min": 50, "max": 100}])
def test_a_rescaled_mean_gets_no_verdict_between_unlike_scales(one):
    rng = np.random.default_rng(0)
    for label, scale in (("one", one), ("other", {"min": 0, "max": 100})):
        rows = [(f"{label}{n // 40}", label, n % 4 > 0, rng.integers(50, 101)) for n in range(240)]
        imported(label, rows, scale)
    report = Report(path=["one", "other"], contrasts=[{"of": "one", "against": "other"}])
    claim = primary_claims(report).loc["mean_confidence_unit"]
    assert (claim.outcome, claim.p_adjusted < 0.05, "unlike scales" in claim.text) == ("withheld", True, True)


def test_a_reversed_scale_gives_the_mean_confidence_of_the_plain_one():
    claim = primary_claims(on_two_scales(HALF, REVERSED)).loc["mean_confidence_unit"]
    assert claim.value == pytest.approx(0, abs=0.004)


def test_certainty_throughout_is_the_most_confidence_on_a_reversed_scale_too():
    imported("sure", [("P", "sure", n % 4 > 0, 0) for n in range(40)], REVERSED)
    assert Report(path="sure").row("arms", "mean_confidence_unit").value == 1


def test_rounding_to_a_coarse_scale_is_no_difference_in_confidence():
    for label, step, rating in (("fine", 1, 70), ("coarse", 50, 50), ("sure", 10, 100)):
        rows = [(f"{label}{n // 40}", label, n % 4 > 0, rating if n % 41 else 150 - rating) for n in range(240)]
        imported(label, rows, {**HALF, "step": step})
    contrasts = [{"of": label, "against": "fine", "measures": "mean_confidence_unit"} for label in ("coarse", "sure")]
    claims = primary_claims(Report(path=["fine", "coarse", "sure"], contrasts=contrasts))
    assert claims["outcome"].tolist() == ["withheld", "clear"]
    assert "rounding" in claims["text"].iloc[0]


def with_a_factor_on_the_scale(other):
    factor = {"set": "steps.confidence.probability", "values": {"half": [0.5, 1], "other": other}}
    steps = [CHOICE, {"confidence": {"question": "How sure?", **HALF}}]
    for seed in range(4):
        yoked.run(protocol(80, steps, task={"factors": {"ends": factor}}), "sim/sdt", seed=seed, out="data")


def test_ratings_on_scales_that_a_factor_reverses_count_as_their_probabilities():
    with_a_factor_on_the_scale([1, 0.5])
    sessions = read_dataset("data").trials.groupby("session")
    expected = [metrics.roc_auc_score(own["correct"].astype(int), own["confidence_p"]) for _, own in sessions]
    assert sorted(Report().tables["participants"]["auroc2"]) == pytest.approx(sorted(expected))


def test_a_factor_that_changes_the_scale_has_no_effect_on_confidence_by_that_alone():
    with_a_factor_on_the_scale([0, 1])
    findings = Report(effects=[{"by": "ends", "of": "mean_confidence_unit"}]).tables["findings"]
    (effect,) = findings.query("role == 'primary' and measure.str.contains('mean_confidence')").itertuples()
    assert (effect.outcome, "unlike scales" in effect.text) == ("withheld", True)
    assert primary_claims(Report(split="ends")).loc["mean_confidence_p", "outcome"] == "undecided"


def imported(name, rows, scale):
    """Each row has a participant, a condition, whether the answer was right, and a rating."""
    table = pd.DataFrame(rows, columns=["who", "arm", "right", "rating"]).astype({"right": int})
    table.to_csv(f"{name}.csv", index=False)
    columns = {"participant": "who", "condition": "arm", "correct": "right", "task": {"value": "dots"}}
    content = {"format": 1, **columns, "confidence": {"column": "rating", "scale": scale}}
    yoked.import_data("csv", f"{name}.csv", name, map=saved(Path(), content, f"{name}.yaml"))


@pytest.mark.parametrize(("noise", "outcome"), [(0, "withheld"), (3, "clear")])
def test_fewer_points_are_no_loss_of_insight_but_do_not_hide_one(noise, outcome):
    rng = np.random.default_rng(0)
    for name, points, own in (("two", 2, noise), ("six", 6, 0)):
        evidence = rng.normal(0.7, 1, 12_000)
        rating = pd.qcut(np.abs(evidence) + rng.normal(0, own, 12_000), points, labels=False) + 1
        people = [f"{name}{n // 600}" for n in range(12_000)]
        imported(name, zip(people, [name] * 12_000, evidence > 0, rating, strict=True), {"min": 1, "max": points})
    report = Report(path=["two", "six"], contrasts=[{"of": "six", "against": "two", "measures": "auroc2"}])
    claim = primary_claims(report).loc["auroc2"]
    assert (claim.outcome, claim.p_adjusted < 0.05) == (outcome, True)


def test_scales_of_unequal_length_are_named():
    report = on_two_scales({"min": 1, "max": 4}, {"min": 1, "max": 10})
    assert "rated on 4 points from 1 to 4" in report.text
    assert "rated on 10 points from 1 to 10" in report.text


def test_no_interval_of_a_calibration_error_reaches_under_zero():
    scale = {"confidence": {"question": "How sure?", "min": 50, "max": 100, "probability": [0.5, 1]}}
    for seed, bias in enumerate((0, 0, -5)):
        yoked.run(protocol(40, [CHOICE, scale]), "sim/sdt", seed=seed, options={"confidence_bias": bias}, out="data")
    report = Report(pool=["options"])
    assert [report.row("arms", name).ci_low > 0 for name in ("ece", "brier_reliability")] == [True, True]
