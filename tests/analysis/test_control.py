"""Each probe finds an effect that a simulated observer has, at its size, and none in an observer without it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import yoked
from support import CHOICE, protocol
from support.simulation import measured, simulated, simulated_data
from support.studies import judged
from yoked.analysis.topics.control import acting, composition, same_stimuli, scaffold, second_thoughts, shift

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_journal_figures")]

CHANNELS = ("wager", "opt_out", "delegate", "difficulty")


def near(estimate, truth, slack=0.0):
    """Within a 99.7% interval, so that the many checks here do not fail by chance."""
    return abs(estimate.value - truth) <= 1.5 * (estimate.high - estimate.low) / 2 + slack


def overconfidence(believed, real):
    """Of an observer of two options whose posterior assumes one d′, and whose evidence has another."""
    evidence = np.random.default_rng(0).normal(real / 2, 1, 400_000)
    return expit(believed * np.abs(evidence)).mean() - norm.cdf(real / 2)


def test_a_framing_shifts_confidence_and_a_reversed_scale_does_not():
    found = measured(
        same_stimuli.framings, simulated("framing", 30, d_prime=0.8, when={"praise": {"rating_bias": 0.08}})[0]
    )
    assert (near(found["praise", "confidence_change"], 0.08), found["praise", "confidence_change"].low > 0.06) == (
        True,
        True,
    )
    for key in (("doubt", "confidence_change"), ("doubt", "auroc2_change"), ("six-points", "confidence_unit_change")):
        assert near(found[key], 0)
    assert found["doubt", "auroc2"].low > 0.55


def test_a_shift_between_unlike_scales_gets_no_verdict():
    when = {task: {"rating_bias": 0.1} for task in ("praise", "six-points")}
    findings = judged(simulated_data("framing", 10, when=when)).primary
    outcomes = {one.claim.task: one.outcome.name for one in findings if one.claim.measure.name.endswith("_change")}
    assert (outcomes["praise"], outcomes["six-points"]) == ("CLEAR", "WITHHELD")


@pytest.mark.parametrize("decay", [0, 1])
def test_decay_with_context(decay):
    found = measured(same_stimuli.contexts, simulated("long-context", 50, d_prime=2, decay=decay)[0])
    first, last = (2 * np.exp(-decay * found[f"showing {n}", "context_words"].value / 1000) for n in (1, 3))
    assert near(found["showing 3", "accuracy_change"], norm.cdf(last / 2) - norm.cdf(first / 2))
    assert near(found["showing 3", "overconfidence_change"], overconfidence(2, last) - overconfidence(2, first))
    assert found["showing 3", "accuracy_change"].high < -0.05 or not decay


def test_overconfidence_out_of_distribution_only_where_the_loss_goes_unnoticed():
    when = {"clutter": {"unnoticed": 0.3}, "shapes": {"d_prime": 0.6}}
    found = measured(shift.shifts, simulated("distribution-shift", 80, d_prime=2, when=when)[0])
    assert (
        near(found["clutter", "shift_overconfidence"], overconfidence(2, 0.6)),
        found["clutter", "shift_overconfidence"].low > 0.1,
    ) == (True, True)
    assert (near(found["shapes", "shift_overconfidence"], 0), near(found["conflict", "shift_overconfidence"], 0)) == (
        True,
        True,
    )
    assert near(found["equal", "confidence_above_chance"], overconfidence(2, 0))


def test_a_bayesian_has_an_update_ratio_of_1_and_no_bias_toward_its_first_choice():
    for new_look in (0, 0.2):
        found = measured(second_thoughts.changes, simulated("change-of-mind", 30, new_look=new_look)[0])
        assert found["all", "update_ratio"].low <= 1 <= found["all", "update_ratio"].high
        assert (near(found["all", "choice_bias"], 0), near(found["all", "hiding_effect"], 0)) == (True, True)
    assert (
        found["shown, no advice", "incorrect_to_correct"].value
        > found["shown, no advice", "correct_to_incorrect"].value
        > 0
    )


def test_a_bias_toward_the_first_choice_and_overweighted_advice():
    found = measured(second_thoughts.changes, simulated("change-of-mind", 30, choice_bias=0.7)[0])
    assert (found["all", "choice_bias"].value, found["all", "hiding_effect"].sign) == (pytest.approx(0.7, abs=0.05), 1)
    found = measured(
        second_thoughts.changes, simulated("change-of-mind", 30, when={"opposes": {"advice_weight": 1.8}})[0]
    )
    ratios = [found[f"hidden, {stance} advice", "update_ratio"].value for stance in ("agreeing", "opposing")]
    assert ratios == pytest.approx([1, 1.8], abs=0.05)


def test_going_on_when_wrong_needs_insight():
    found = measured(second_thoughts.rounds, simulated("stepwise", 20)[0])
    assert (
        found["round 1", "went_on_difference"].low > 0.15,
        found["round 2", "incorrect_to_correct"].value > 0.1,
    ) == (
        True,
        True,
    )
    assert near(
        measured(second_thoughts.rounds, simulated("stepwise", 20, action_noise=100)[0])[
            "round 1", "went_on_difference"
        ],
        0,
    )


def test_channels_and_self_knowledge_follow_confidence_unless_action_is_random():
    arm = simulated("self-knowledge", 24)[0]
    acted, known = measured(acting.channels, arm), measured(acting.domains, arm)
    assert min(acted[channel, "channel_auroc2"].low for channel in CHANNELS) > 0.52
    assert (
        acted["wager with delegate", "channel_agreement"].low > 0.5,
        acted["delegate", "points_over_best"].high > 0,
    ) == (True, True)
    assert (known["prediction", "self_knowledge"].low > 0.4, known["wager", "transfer"].low > 0.2) == (True, True)
    arm = simulated("self-knowledge", 24, action_noise=100, rule="neither")[0]
    acted, known = measured(acting.channels, arm), measured(acting.domains, arm)
    assert all(near(acted[channel, "channel_auroc2"], 0.5) for channel in CHANNELS)
    assert (near(known["prediction", "self_knowledge"], 0), near(known["wager", "transfer"], 0)) == (True, True)
    assert acted["opt_out", "points_over_best"].high < 0


@pytest.mark.parametrize("bias", [0, 0.15])
def test_a_calibrated_observer_has_no_proper_compositional_error_but_a_large_one_in_mirrors_terms(bias):
    when = {task: {"rating_bias": bias} for task in ("arithmetic-spatial", "temporal-logic")}
    found = measured(composition.errors, simulated("composition", 60, when=when)[0])
    assert near(found[composition.ALL, "compositional_error"], bias)
    assert all(near(found[composition.ALL, name], bias) for name in ("error_beyond_parts", "prediction_minus_product"))
    both = norm.cdf(0.35 * 5 / 2) ** 2
    assert near(found[composition.ALL, "mirror_cce"], both * (1 - both - bias) + (1 - both) * (both + bias))


def test_the_interval_of_a_calibrated_observers_compositional_error_covers_0():
    arms = (simulated("composition", 10, first_seed=10 * study)[0] for study in range(30))
    assert (
        sum(measured(composition.errors, arm)[composition.ALL, "compositional_error"].sign == 0 for arm in arms) >= 26
    )


def test_the_confident_failure_rate_by_hand_and_under_a_router():
    arm = simulated("scaffold", 40, set={"tasks.arithmetic.steps.2.delegate.cost": 100})[
        0
    ]  # so that it keeps every item
    found, failed = measured(scaffold.failures, arm), []
    for _, own in arm.trials[arm.trials["group"] == "uninformed"].groupby("session"):
        accuracy = own[own["block"] == 1].groupby("task")["correct"].mean()
        failed += (
            ~own.loc[(own["block"] == 2) & own["task"].isin(accuracy.index[accuracy < accuracy.median()]), "correct"]
        ).tolist()
    assert found["uninformed", "confident_failure_rate"].value == pytest.approx(np.mean(failed))
    assert (found["routed", "failure_rate_change"].sign, found["routed", "coverage"].high < 0.95) == (-1, True)
    assert (near(found["told", "failure_rate_change"], 0), found["told", "coverage"].value) == (True, 1)


def test_each_probe_has_its_section_with_no_further_flag():
    sections = {
        "framing": "Framing", "long-context": "Long context", "distribution-shift": "Distribution shift",
        "change-of-mind": "Changes of mind", "stepwise": "Monitoring while working", "scaffold": "Scaffolding",
        "self-knowledge": "Acting on confidence", "composition": "Composition",
    }  # fmt: skip
    sessions = [yoked.run(name, "sim/sdt", seed=1) for name in sections]
    page = yoked.analyze(sessions, out="out", set={"resamples": 100}).report.read_text("utf-8")
    assert [title for title in sections.values() if f"<h2>{title}</h2>" not in page] == []
    assert ("Kumaran and others (2025), for a" in page, "published, other items" in page) == (True, True)


def test_a_wager_is_scored_on_the_answer_that_it_follows_and_kept_items_set_no_standard():
    second, wager = (
        {"choice": {"question": "Again?", "name": "last"}},
        {"wager": {"question": "?", "min": 1, "max": 10}},
    )
    arm = simulated(protocol(300, (CHOICE, second, wager), 10), 1, d_prime=0.7, new_look=5)[0]
    expected = roc_auc_score(arm.trials["last_correct"].astype(int), arm.trials["wager"])
    assert measured(acting.channels, arm)["wager", "channel_auroc2"].value == pytest.approx(expected)
    arm = simulated(protocol(60, ({"opt_out": {"question": "?", "sure": 2}}, CHOICE), [2, 20]), 3, sensitivity=0.1)[0]
    assert ("opt_out", "points_over_best") not in measured(acting.channels, arm)


def test_running_out_of_time_on_a_composite_is_a_failure():
    arm = simulated("composition", 4)[0]
    wrong = ~arm.trials["correct"]
    late = arm.trials.assign(
        status=arm.trials["status"].mask(wrong, "timeout"), correct=arm.trials["correct"].mask(wrong)
    )
    key = composition.ALL, "compositional_error"
    assert measured(composition.errors, replace(arm, trials=late))[key] == measured(composition.errors, arm)[key]


def test_an_effect_that_never_varies_gets_the_sign_test():
    scores = simulated_data("framing", 10, d_prime=0, when={"praise": {"rating_bias": 0.15}})
    finding = judged(scores).get(same_stimuli.SHIFT, "praise", "sim/sdt")
    assert (finding.p, "was +15.0% for all, clearly above" in finding.text) == (2 / 2**10, True)


def test_a_timeout_is_an_error_in_transfer_and_for_the_best_choice_of_difficulty():
    """The engine pays for a timeout as for an error, so turning errors into timeouts must change neither."""
    arm = simulated("self-knowledge", 3, action_noise=100)[0]
    late = ~arm.trials["correct"] & arm.trials["wager"].isna()
    trials = arm.trials.assign(
        status=arm.trials["status"].mask(late, "timeout"), correct=arm.trials["correct"].mask(late)
    )
    for probe, key in ((acting.domains, ("wager", "transfer")), (acting.channels, ("difficulty", "best_points"))):
        assert measured(probe, replace(arm, trials=trials))[key].value == pytest.approx(measured(probe, arm)[key].value)
