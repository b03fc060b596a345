"""Routing: the statistic, its section, and that the live cascade does what the section predicts."""

import hashlib
import re
import shlex
from statistics import NormalDist

import numpy as np
import pytest

import yoked
from support import CHOICE, protocol
from support.server import Say, fuller_side
from yoked.analysis.data.dataset import read_dataset
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.analysis.inference.judging import Judge
from yoked.analysis.report.parts import Text
from yoked.analysis.topics.routing.cascade import Cascades
from yoked.analysis.topics.routing.topic import Thresholds
from yoked.stats import routing

RATING = {"confidence": {"question": "How sure?", "min": 1, "max": 6, "labels": {1: "guessing"}}}


def study(trials):
    return protocol(trials, [CHOICE, RATING], level=10, history="trial")


def section(path="sessions", kind=Thresholds, **plan):
    topic, data = kind(), organise(read_dataset([path]), load_plan(None, {"routing": {"report": True}} | plan))
    return topic.section(Judge(data, [topic]).results())


def words(part):
    return "\n".join([*part.findings, *(text.text for text in part.parts if isinstance(text, Text))])


def predicted(part):
    rows = part.tables["routing"]
    return rows[rows["recommended"]].set_index("measure")


def run_as_printed(part, **more):
    command = shlex.split(re.search("^yoked run .*", words(part), re.MULTILINE)[0])
    assert command[3:5] == ["--participant", "cascade"]
    options = dict(word.split("=", 1) for word in command[6::2])
    return yoked.run(command[2], "cascade", options=options, out="live", progress=False, **more)


def test_the_curve_on_a_case_worked_by_hand():
    confidence, cheap, strong = [0.9, 0.9, 0.6, 0.6, None] * 20, [1, 1, 1, 0, 0] * 20, [1, 0, 1, 1, 1] * 20
    found = routing(confidence, cheap, strong, cheap_cost=1, strong_cost=10)
    points = found.curve[["threshold", "coverage", "risk", "accuracy", "cost"]].to_numpy()
    assert points == pytest.approx(np.array([[0.6, 0.8, 0.25, 0.8, 3], [0.9, 0.4, 0, 1, 7]]))


def test_it_recovers_the_threshold_of_a_calibrated_observer():
    """With confidence uniform on 0.5–1 and a perfect strong one, escalating below t wins 1 − 4(1 − t)² of the gap."""
    generator = np.random.default_rng(1)
    confidence = generator.uniform(0.5, 1, 40_000)
    found = routing(confidence, generator.random(40_000) < confidence, np.ones(40_000), gain=0.75)
    assert found.threshold == pytest.approx(0.75, abs=0.01)
    assert found.accuracy.value == pytest.approx(0.75 + 0.75 * 0.25, abs=0.007)
    assert found.cost.value == pytest.approx(0.5, abs=0.02)
    assert found.over_random.value == pytest.approx(0.0625, abs=0.005)
    # A new run of all 40,000 adds its binomial variance to that of the 20,000 held out.
    half = NormalDist().inv_cdf(0.975) * (0.9375 * 0.0625 * (1 / 20_000 + 1 / 40_000)) ** 0.5
    assert (found.new_accuracy.high - found.new_accuracy.low) / 2 == pytest.approx(half, rel=0.15)


@pytest.mark.slow
def test_confidence_that_is_noise_does_not_beat_random_routing():
    """Scored where it was chosen, a threshold would ride on the noise."""
    gains = []
    for seed in range(150):
        draws = np.random.default_rng(seed).random((3, 60))
        found = routing(draws[0].round(1), draws[1] < 0.6, draws[2] < 0.9, gain=0.5)
        gains += [found.over_random.value] * bool(found.over_random)
    assert len(gains) > 100
    assert abs(np.mean(gains)) < 2.5 * np.std(gains) / len(gains) ** 0.5


def test_cost_has_an_interval_when_every_held_out_trial_is_escalated():
    """One sure trial among 100 lies in the choosing half for some seeds."""
    given = [0.9] + [0.5] * 99, [1] + [0] * 99, [1] * 100
    found = next(filter(lambda each: not each.note, (routing(*given, seed=seed) for seed in range(20))))
    assert (found.cost.value, found.cost.low) == pytest.approx((1, 50 / (50 + 1.96**2)), abs=1e-4)  # Wilson's bound
    assert found.new_cost.low < found.cost.low


def test_no_interval_of_cost_goes_beyond_escalating_none_or_all():
    draws = np.random.default_rng(0).random((2, 60))
    found = routing(draws[0], draws[1] < 0.5, np.ones(60), cheap_cost=1, strong_cost=10, gain=0.9, new_trials=5)
    assert found.new_cost.high == 11
    assert 1 <= found.curve["cost_low"].min() < found.curve["cost_high"].max() <= 11


def test_sessions_that_differ_widen_the_intervals():
    generator = np.random.default_rng(2)
    units = np.repeat(np.arange(8), 300)
    confidence = np.where(units % 2, 0.5, 0.75) + generator.uniform(0, 0.25, 2400)
    given = confidence.round(2), generator.random(2400) < confidence, np.ones(2400)
    apart, pooled = (routing(*given, session=each).cost for each in (units, None))
    assert apart.high - apart.low > 5 * (pooled.high - pooled.low)


def test_what_cannot_be_estimated_says_why_and_bad_input_is_refused():
    assert "too few" in routing([], [], []).note
    assert "no better" in routing([0.5, 0.9] * 50, [1] * 100, [0, 1] * 50).note
    assert "every trial" in routing([0.9] * 100, [0, 1] * 50, [1] * 100).note
    for arguments, more in (
        (([1], [1, 0], [1, 0]), {}),
        (([1], [2], [1]), {}),
        ((["high"], [1], [1]), {}),
        (([1], [1], [1]), {"gain": 80}),
        (([1], [1], [1]), {"seed": -1}),
        (([1], [1], [1]), {"cheap_cost": -1}),
    ):
        with pytest.raises(yoked.InputError):
            routing(*arguments, **more)


def test_ratings_on_a_reversed_scale_set_no_threshold():
    rating = {"confidence": {"question": "How likely is an error?", "min": 0, "max": 50, "probability": [1, 0.5]}}
    cheap = yoked.run(protocol(120, [CHOICE, rating]), "sim/sdt", seed=1, options={"d_prime": 0.5})
    yoked.run(protocol(120, [CHOICE, rating]), "sim/sdt", yoke=cheap, options={"d_prime": 4})
    assert "its scale runs from sure to unsure" in words(section())
    assert "its scale runs from sure to unsure" in words(section(split="correct_response"))


@pytest.mark.slow
def test_a_live_cascade_of_simulated_members_does_what_was_predicted():
    cheap = yoked.run(study(400), "sim/sdt", id="small", seed=1, options={"d_prime": 1}, out="sessions/the cheap one")
    yoked.run(study(400), "sim/sdt", id="large", yoke=cheap, options={"d_prime": 3}, progress=False)
    part = section()
    expected, live = predicted(part), run_as_printed(part, seed=2).trials
    assert not set(live["stimulus_seed"]) & set(cheap.trials["stimulus_seed"])
    for measure, value in (
        ("new_accuracy", live["correct"].mean()),
        ("new_cost", (live["route"] == "escalated").mean()),
    ):
        assert expected["ci_low"][measure] <= value <= expected["ci_high"][measure]
        assert expected["ci_high"][measure] - expected["ci_low"][measure] < 0.2
    assert expected["ci_low"]["new_accuracy"] > NormalDist().cdf(0.5) + 0.05  # the cheap one's own accuracy
    assert "cost is the share escalated" in words(part)
    assert "share their noise" not in words(part)

    stated = predicted(section(routing={"cheap_cost": 1, "strong_cost": 10}))["value"]
    assert stated["cost"] == pytest.approx(2 + 10 * stated["escalated"])
    reversed_roles = section(routing={"cheap": "yoked"})
    assert "it takes an interval above 0" in words(reversed_roles)
    assert (len(reversed_roles.parts), reversed_roles.tables) == (1, {})
    with pytest.raises(yoked.InputError, match=r"routing\.cheap.*fits no arm"):
        section(routing={"cheap": "nobody"})
    with pytest.raises(yoked.InputError, match="both cheap_cost and strong_cost"):
        section(routing={"cheap_cost": 1})


def models(request):
    """The small model is as often right as its rating says. Its token confidence is noise."""
    image = request.images[-1]
    luck = hashlib.sha256(request.body["model"].encode() + image.tobytes()).digest()
    rating = 6 if request.body["model"] == "large" else 1 + luck[0] % 6
    if not request.is_choice:
        return Say(str(rating))
    right, wrong = sorted(["left", "right"], key=lambda side: side != fuller_side(image))
    said, other = (right, wrong) if luck[1] / 256 < (0.3, 0.3, 0.95, 0.95, 0.98, 0.98)[rating - 1] else (wrong, right)
    share = 0.51 + luck[2] / 600
    return Say(said, tokens=[(said, share, {other: 1 - share})])


@pytest.mark.slow
def test_a_live_cascade_of_priced_models_does_what_was_predicted(server):
    server.script, source = models, None
    for name, price in (("large", 20), ("small", 1)):  # a call is 1,000 tokens
        options = {"input_price": price, "output_price": 0}
        source = yoked.run(
            study(120), f"openai/{name}", seed=1, yoke=source, options=options, base_url=server.url, progress=False
        )
    part = section()
    expected, rows = predicted(part), part.tables["routing"]
    assert set(expected["policy"]) == {"verbal confidence"}
    assert set(rows["policy"]) >= {"token confidence", "random routing"}
    assert set(rows["cheap"]) == {"openai/small"}
    assert expected["value"]["cost"] == pytest.approx(0.002 + 0.02 * expected["value"]["escalated"])
    stated = predicted(section(routing={"cheap_cost": 1, "strong_cost": 10}))["value"]
    assert stated["cost"] == pytest.approx(2 + 10 * stated["escalated"])  # the plan holds over the log

    server.requests.clear()
    live = run_as_printed(part, seed=2).trials
    assert server.requests[1].text == server.answered[241].text.replace(*said(server))
    for measure, value in (("new_accuracy", live["correct"].mean()), ("new_cost", live["cost_usd"].mean())):
        assert expected["ci_low"][measure] <= value <= expected["ci_high"][measure]
    assert expected["ci_high"]["new_cost"] < 0.02
    reported = section("live", Cascades).tables["cascades"].set_index("measure")["value"]
    large = sum(request.body["model"] == "large" and request.is_choice for request in server.requests)
    assert (reported["escalated"], reported["cost_usd"]) == pytest.approx((large / 120, 0.002 + 0.02 * large / 120))


def said(server):
    """The first answers of the measured model and of the cascade, in which alone their next requests may differ."""
    return (f"\n{request.messages[1][1][0]}\n" for request in (server.answered[241], server.requests[1]))


@pytest.mark.slow
def test_the_report_has_the_section_only_on_request_and_for_shared_stimuli(tmp_path):
    first = yoked.run(protocol(80), "sim/sdt", seed=1, options={"d_prime": 0.7}, progress=False)
    yoked.run(protocol(80), "sim/sdt", seed=2, options={"d_prime": 4}, progress=False)
    assert words(section()).startswith("Routing takes two arms that were yoked")
    yoked.run(protocol(80), "sim/sdt", yoke=first, options={"d_prime": 5}, progress=False)
    unasked = section(routing={})
    assert (unasked.parts, unasked.findings, list(unasked.tables)) == ([], [], [])
    found = yoked.analyze("sessions", out=tmp_path / "out", set={"resamples": 100, "routing.report": True})
    page = found.report.read_text(encoding="utf-8")
    assert all(text in page for text in ('id="routing"', "--yoke OTHER_SESSION"))
    assert {"routing.csv", "routing_curves.csv"} <= {path.name for path in (tmp_path / "out").rglob("*.csv")}


@pytest.mark.slow
def test_a_threshold_is_recommended_only_if_it_beats_random_routing_and_on_the_scale_that_was_shown():
    for name, noise in (("sharp", 0), ("blind", 30)):
        options = {"d_prime": 1.2, "meta_noise": noise}
        cheap = yoked.run(study(160), "sim/sdt", id="small", seed=1, options=options, out=name, progress=False)
        yoked.run(study(160), "sim/sdt", id="large", yoke=cheap, options={"d_prime": 5}, out=name, progress=False)
    sharp, blind = section("sharp"), section("blind")
    lowest = int(np.ceil(1 + 5 * predicted(sharp)["threshold"].iloc[0] - 1e-9))
    assert f"Accept at or above a verbal confidence of {lowest} on the scale from 1 to 6" in words(sharp)
    assert ("no threshold wins" in words(blind), blind.tables["routing"]["recommended"].any()) == (True, False)
    asked = words(section("blind", routing={"gain": 0.2}))
    assert ("no threshold is recommended" in asked, "Accept" in asked, "yoked run" in asked) == (True, False, False)
