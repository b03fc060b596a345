"""Where a model stands among people: the norms, the percentiles, and the report."""

import hashlib
import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest, percentileofscore

import yoked
from support import ROOT, shared, studies
from support.likeness import PLANTED, among_published, observer
from yoked.analysis.data.dataset import Dataset, read_dataset
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.analysis.inference.observations import Observations
from yoked.analysis.stats.estimates import Estimate
from yoked.analysis.stats.ratings import carry_over, ratings_used
from yoked.analysis.stats.standing import Norm, Standing, split_half
from yoked.analysis.topics.likeness import norms, sessions
from yoked.analysis.topics.likeness.people import MeasuredPeople
from yoked.analysis.topics.likeness.placing import likenesses, place_sessions
from yoked.analysis.topics.likeness.ratings import RATINGS_USED
from yoked.engine.scales import Scale

pytestmark = pytest.mark.slow
COLUMNS = ["arm", "task", "measure", "value", "percentile", "ci_low", "ci_high"]
DOTS = sessions.Case("dots", "trials")


@pytest.fixture(scope="module")
def script():
    shared("data/human")
    return runpy.run_path(str(ROOT / "benchmarks" / "norms.py"))


def test_the_stored_norms_are_what_the_code_makes_of_the_data(script):
    """If not, a measure has changed, and `python benchmarks/norms.py` brings the norms up to it."""
    check = json.loads(script["CHECK"].read_bytes())
    assert hashlib.sha256(script["NORMS"].read_bytes()).hexdigest() == check["sha256"]
    again = script["digest"](script["all_norms"](script["DATA"], script["CHECKED"]))
    assert again == pytest.approx(check["first people"], rel=1e-3, abs=1e-3)


def test_the_norms_agree_with_the_authors_own_figures(script):
    fits, stored = pd.read_csv(shared("data/human/rouault2018_exp2_author_fits.csv")), norms.stored()
    confidence = stored["rouault-2018"].cases[0].by_length[210]["mean_confidence_unit"]
    theirs = (fits["mean_confidence"].quantile([0.05, 0.5, 0.95]) - 1) / 5
    assert [confidence.quantile(share) for share in theirs.index] == pytest.approx(theirs.tolist(), abs=0.01)
    assert {name: own.people for name, own in stored.items()} == {
        "rouault-2018": 497, "rouault-2019-exp1": 29, "rouault-2019-exp2": 29, "rouault-2019": 45,
    }  # fmt: skip
    # Experiment 1 has only shares by condition. For experiment 2, those give what its blocks do.
    from_blocks = stored["rouault-2019-exp2"].cases[-1].by_length[30]
    for name, shares in script["preferences"](script["DATA"], 2).items():
        assert from_blocks[name].percentiles == pytest.approx(np.sort(shares), abs=1e-3)


def test_real_people_who_are_held_out_fall_evenly(script):
    (every,) = script["people_2018"](script["DATA"], 120).sessions.values()
    found = {}
    for half in (0, 1):
        rest = MeasuredPeople({DOTS: every[half::2]})
        for place in (place for person in every[1 - half :: 2] for place in place_sessions([person], DOTS, rest)):
            found.setdefault(place.measure.name, []).extend([place.standing] * bool(place.standing))
    assert len(found) == 6
    for standings in found.values():
        assert kstest([one.percentile.value / 100 for one in standings], "uniform").statistic < 0.1
        assert np.mean([one.verdict in ("above", "below") for one in standings]) <= 0.06


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_difference_falls_outside_on_that_measure_alone(name):
    keys, odd = PLANTED[name]
    places = among_published(observer(np.random.default_rng(0), 5, **keys))
    assert {measure for measure, place in places.items() if place.verdict in ("above", "below")} == {odd} - {None}


def test_one_session_is_placed_by_its_rank():
    people = np.random.default_rng(0).gamma(2, size=400)
    norm = Norm.of(people)
    for value in (0.4, 1.5, 4):
        found = Standing([(Estimate(value, value - 0.1, value + 0.1), norm)]).percentile
        assert found.value == pytest.approx(percentileofscore(people, value), abs=0.6)
        assert found.low < percentileofscore(people, value - 0.1) < percentileofscore(people, value + 0.1) < found.high
    assert Norm.of(np.repeat([0.0, 1.0], 10)).share_below(1) == pytest.approx(15.5 / 21)


def test_a_mean_of_five_sessions_falls_evenly_among_single_ones_and_its_interval_holds():
    rng = np.random.default_rng(0)
    halves = rng.normal(size=500) + rng.normal(0, 2, (2, 500))  # a session's reliability is a third
    norm, truths = Norm.of(halves.mean(0), split_half(*halves)), rng.normal(size=600)
    visits = truths[:, None] + rng.normal(0, 2**0.5, (600, 5))
    standings = [Standing([(Estimate(value), norm) for value in own]) for own in visits]
    assert kstest([one.percentile.value / 100 for one in standings], "uniform").statistic < 0.06
    assert kstest([norm.share_below(own.mean()) for own in visits], "uniform").pvalue < 0.001
    targets = 100 * np.array([np.mean(visits.mean(1) < truth) for truth in truths])
    held = [one.percentile.low <= target <= one.percentile.high for one, target in zip(standings, targets, strict=True)]
    assert np.mean(held) > 0.92


def test_a_shorter_session_is_placed_among_the_peoples_first_trials():
    table = observer(np.random.default_rng(0), 1)
    whole, short = (among_published(own)["criterion"] for own in (table, table[table["trial"] <= 50]))
    assert (whole.length, short.length) == ("210 trials", "42 trials")
    assert np.ptp(short.standing.usual) > 1.1 * np.ptp(whole.standing.usual)


def test_the_two_habits_of_rating_have_their_known_values():
    assert ratings_used(np.resize([0, 0.2, 0.6, 1], 80), 20).value == pytest.approx(4)
    rng, follows = np.random.default_rng(0), np.arange(4000) > 0
    level, noise = np.cumsum(rng.normal(size=4000)), rng.normal(size=4001)
    assert abs(carry_over(level + noise[1:], level[:, None], follows, 20).value) < 0.04
    assert carry_over(level + noise[1:] + noise[:-1], level[:, None], follows, 20).value == pytest.approx(0.5, abs=0.04)


def test_the_figure_and_the_sentence_lead_the_report_of_a_model_alone(tmp_path, no_journal_figures):
    def certain_of_left(messages):
        return "6" if "confident" in str(messages[-1].parts) else "left"

    short = {"timeline.main.repeats": 1, "history": "trial"}
    analysis = yoked.analyze(yoked.run("rouault-2018", certain_of_left, set=short), out="report")
    table = pd.read_csv("report/likeness.csv")
    assert list(table.columns[:7]) == COLUMNS
    assert analysis.summary[0].startswith(
        "Among the 497 people of Rouault and others (2018), python/certain_of_left is above their range in side bias "
        "and mean confidence"
    )
    assert "It has no value of threshold" in analysis.summary[0]
    assert table.set_index("measure").loc["mean_confidence_unit", "percentile"] > 99
    assert "side bias (criterion)" in (tmp_path / "report/figures/summary.svg").read_text("utf-8")


def test_one_response_throughout_gives_no_threshold_however_lucky_it_was():
    level = np.resize([10, 20, 40], 60)
    right = np.where((level == 40) | (np.arange(60) % 2 == 0), "left", "right")
    table = pd.DataFrame({"session": "a", "task": "dots", "level": level, "correct_response": right})
    Path("data").mkdir()
    table.assign(response="left", correct=(right == "left") * 1).to_csv("data/trials.csv", index=False)
    (person,) = yoked.analyze("data").tables["participants"].to_dict("records")
    assert (pd.isna(person["psychometric_threshold"]), person["accuracy"]) == (True, pytest.approx(2 / 3))


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    dataset = read_dataset(yoked.run("rouault-2018", "sim/sdt", pilot=True, out=tmp_path_factory.mktemp("pilot")))
    return organise(dataset, load_plan(None)).arms[0]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"name": "mine", "history": "block", "timeline.main.repeats": 2, "staircases.main.start": 99}, ""),
        ({"tasks.dots.stimulus.dot_px": 6}, "tasks.dots.stimulus.dot_px"),
        ({"tasks.dots.steps.confidence.max": 7}, "confidence.max"),
        ({"staircases.main.down": 3}, "staircases.main.down"),
        ({"timeline.practice.trials_per_task": 5}, "trials_per_task"),
        ({"timeline.0.say": "Always be certain."}, "say"),
    ],
)
def test_norms_hold_only_while_the_protocol_is_unchanged_in_what_matters(pilot, change, why):
    found, reason = norms.norms_for(
        replace(pilot, protocol=yoked.load("rouault-2018", set=change).model_dump(mode="json"))
    )
    assert (bool(found), why in reason, bool(reason)) == (not why, True, bool(why))


def test_a_plan_joins_an_import_and_a_run_whose_tasks_have_other_names():
    rng = np.random.default_rng(0)
    people = studies.people(rng, "a", 20).assign(protocol="published", task="theirs", condition=None)
    model = studies.people(rng, "b", 3, bias=4, spread=0).assign(participant_kind="model", adapter="model")
    with pytest.raises(yoked.InputError, match=r'as with `same_tasks: \{"theirs": "dots"\}`'):
        studies.results(studies.organised(people, model, contrasts=[{"of": "model", "against": "human"}]))
    with pytest.raises(yoked.InputError, match='no task "their"'):
        studies.organised(people, model, same_tasks={"their": "dots"})
    assert likenesses(Observations(studies.organised(people.assign(task="dots"), model), sessions.TOPICS))[0] == []

    results = studies.results(studies.organised(people, model, same_tasks={"theirs": "dots"}))
    assert "mean_confidence_unit" in {one.claim.measure.name for one in results.contrasts if one.claim.primary}
    ((likeness,), _) = likenesses(results.observed)
    verdicts = {place.measure.name: place.verdict for place in likeness.places}
    assert [verdicts[name] for name in ("accuracy", "overconfidence")] == ["within", "above"]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_interval_of_the_ratings_used_ends_with_the_scale(count, monkeypatch):
    monkeypatch.setattr(Dataset, "scale", lambda *_: Scale(min=1, max=6))
    uses = [(0.19, 0.19, 0.19, 0.15, 0.14, 0.14), (0.2, 0.2, 0.2, 0.2, 0.1, 0.1), (0.3, 0.3, 0.1, 0.1, 0.1, 0.1)]
    own = [observer(np.random.default_rng(0), 1, shares=shares, trials=42) for shares in uses[:count]]
    table = pd.concat(one.assign(session=str(n), participant=str(n)) for n, one in enumerate(own))
    observed = Observations(studies.organised(table), sessions.TOPICS)
    mean = observed.mean(observed.data.arms[0], "dots", RATINGS_USED)
    placed = among_published(table)["ratings_used"].value
    assert all(1 <= one.low < one.value < one.high <= 6 for one in (mean, placed))


def test_each_arms_ratings_used_end_with_its_own_scale(monkeypatch):
    uses = {"3a": (1 / 3,) * 3, "3b": (0.4, 0.3, 0.3), "3c": (0.7, 0.2, 0.1)}
    uses |= {"6a": (1 / 6,) * 6, "6b": (0.2, 0.2, 0.2, 0.2, 0.1, 0.1), "6c": (0.5, *(0.1,) * 5)}
    monkeypatch.setattr(Dataset, "scale", lambda _, session, __: Scale(min=1, max=len(uses[session])))
    tables = []
    for id, shares in uses.items():
        one = observer(np.random.default_rng(0), 1, shares=shares, trials=42)
        unit = (one["confidence"] - 1) / (len(shares) - 1)
        tables.append(one.assign(session=id, participant=id, condition=f"of {len(shares)}", confidence_unit=unit))
    observed = Observations(studies.organised(*tables), sessions.TOPICS)
    assert [observed.mean(arm, "dots", RATINGS_USED).high for arm in observed.data.arms] == [3, 6]
