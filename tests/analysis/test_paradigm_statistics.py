"""The statistics of the classic paradigms, against fits by statsmodels and SciPy and against known values."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize
from scipy.special import i0, i1, ndtr
from scipy.stats import chi2, circmean, circstd, norm, vonmises

import yoked
from yoked import stats
from yoked.stats import Reason

QUARTILE = norm.ppf(0.75)
DROP = chi2.ppf(0.95, 1) / 2
KAPPA = 6
VON_MISES_SD = np.degrees(np.sqrt(-2 * np.log(i1(KAPPA) / i0(KAPPA)))) / 2


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def compared(rng, n=192, w=0.2):
    fewer = rng.integers(8, 13, n)
    more = np.round(fewer * rng.choice([1.125, 1.25, 1.5, 2], n))
    return fewer, more, rng.normal(more, w * more) > rng.normal(fewer, w * fewer)


def with_cues(rng, n=192, weights=(2.5, 0.4, 0)):
    logs = rng.uniform(-1, 1, (3, n))
    return *2**logs, np.array(weights) @ logs + rng.normal(size=n) > 0


def judged(rng, n=120, pse=230, jnd=10):
    levels = rng.choice(np.linspace(200, 260, 7), n)
    return levels, np.where(rng.random(n) < 0.01, rng.random(n) < 0.5, levels > rng.normal(pse, jnd / QUARTILE, n))


def searched(rng, n=90, slope=25):
    sizes = rng.choice([4, 8, 16, 24], n)
    return sizes, (450 + slope * sizes) * rng.lognormal(-0.02, 0.2, n)


def estimated(rng, n=96, exponent=0.8):
    targets = rng.choice([8, 16, 32, 64], n)
    return targets, 1.6 * targets**exponent * rng.lognormal(0, 0.2, n)


def reported(rng, n=100, guess_rate=0.2):
    return (
        np.degrees(np.where(rng.random(n) < guess_rate, rng.uniform(-np.pi, np.pi, n), rng.vonmises(0, KAPPA, n))) / 2
    )


def remembered(rng, n=90, k=2.5):
    sizes, changed = np.resize([4, 6, 8], n), np.arange(n) % 2
    return sizes, changed, np.where(rng.random(n) < k / sizes, changed, rng.random(n) < 0.5)


def ends(estimate):
    return estimate.low, estimate.high


def test_the_weber_fraction_is_the_inverse_slope_of_a_probit_through_zero(rng):
    fewer, more, correct = compared(rng)
    model = sm.Probit(correct, (more - fewer) / np.hypot(more, fewer))
    fit, found = model.fit(disp=False), stats.weber(more, fewer, correct)
    assert found.value == pytest.approx(1 / fit.params[0], rel=1e-4)
    assert [fit.llf - model.loglike([1 / end]) for end in ends(found)] == pytest.approx([DROP] * 2, abs=0.01)
    ties = stats.weber([*more, 9], [*fewer, 9], [*correct, 0])
    assert (ties.value, ties.n) == (found.value, 192)


def test_the_pse_and_the_jnd_are_those_of_a_probit_regression(rng):
    levels, said = judged(rng, 4000)
    fit = sm.Probit(said, sm.add_constant(levels)).fit(disp=False)
    found = stats.subjective_equality(levels, said, lapse=0)
    assert found.pse.value == pytest.approx(-fit.params[0] / fit.params[1], abs=0.005)
    assert found.jnd.value == pytest.approx(QUARTILE / fit.params[1], rel=1e-3)
    assert found(levels) == pytest.approx(fit.predict(), abs=1e-3)
    for end in ends(found.pse):
        assert fit.llf - sm.Probit(said, levels - end).fit(disp=False).llf == pytest.approx(DROP, abs=0.03)
    assert ends(found.jnd) == pytest.approx(QUARTILE / fit.conf_int()[1, ::-1], rel=0.003)
    turned = stats.subjective_equality(levels, ~said, lapse=0)
    assert (turned.pse.value, turned.jnd.value) == pytest.approx((found.pse.value, found.jnd.value))


@pytest.mark.slow
def test_a_staircases_intervals_are_those_of_an_exhaustive_search(rng):
    """Its few levels, far inside the range that it started from, are the hardest case for the fit's own grid."""
    pses, jnds = np.linspace(205, 245, 321), np.geomspace(1, 40, 300)
    for _ in range(25):
        levels, said = [160.0], []
        for trial in range(100):
            said.append(levels[-1] > rng.normal(222, 8 / QUARTILE))
            levels.append(320 if trial == 49 else levels[-1] + (24 if trial % 50 < 4 else 6) * (-1 if said[-1] else 1))
        (level, side), counts = np.unique([levels[:-1], 2 * np.array(said) - 1], axis=1, return_counts=True)
        heights = np.log(0.005 + 0.99 * ndtr(side * (level - pses[:, None, None]) * QUARTILE / jnds[:, None])) @ counts
        found = stats.subjective_equality(levels[:-1], said)
        assert ends(found.pse) == pytest.approx(pses[heights.max(1) > heights.max() - DROP][[0, -1]], abs=0.2)
        assert ends(found.jnd) == pytest.approx(jnds[heights.max(0) > heights.max() - DROP][[0, -1]], rel=0.02)


def test_one_slip_at_an_extreme_level_hardly_moves_the_jnd(rng):
    levels, said = judged(rng)
    slipped = stats.subjective_equality([*levels, 400], [*said, 0]).jnd.value
    assert slipped == pytest.approx(stats.subjective_equality(levels, said).jnd.value, rel=0.02)


def test_responses_that_switch_in_one_step_have_a_pse_and_no_jnd():
    found = stats.subjective_equality([1, 2, 3, 4] * 10, [0, 0, 1, 1] * 10)
    assert found.pse.value == pytest.approx(2.5, abs=0.02)
    assert ends(found.pse) == pytest.approx((2, 3), abs=0.1)
    assert found.jnd.reasons == (Reason.STEP,)
    assert stats.subjective_equality([1, 2, 2, 3] * 10, [0, 0, 1, 1] * 10).jnd.reasons == (Reason.STEP,)


def test_dewinds_weights_approach_those_of_a_probit_regression(rng):
    *ratios, said = with_cues(rng, 5000)
    fit = sm.Probit(said, sm.add_constant(np.log2(ratios).T)).fit(disp=False)
    found = stats.dewind(*ratios, said)
    weights = [found.side, found.number, found.size, found.spacing]
    assert [weight.value for weight in weights] == pytest.approx(fit.params, abs=0.005)
    assert np.array([ends(weight) for weight in weights]) == pytest.approx(fit.conf_int(), abs=0.008)


def test_a_cue_that_follows_number_takes_its_weight_with_it(rng):
    number, size, spacing, said = with_cues(rng)
    tied = stats.dewind(number, size, number * rng.lognormal(0, 0.02, 192), said)
    assert tied.number.reasons == tied.spacing.reasons == (Reason.COLLINEAR,)
    assert tied.size.low < 0.4 < tied.size.high
    matched = stats.dewind(number, size, spacing**0.01, said)
    assert matched.spacing.reasons == (Reason.NO_VARIATION,)
    assert matched.number.value == pytest.approx(stats.dewind(number, size, spacing, said).number.value, abs=0.05)


def test_the_slope_of_search_is_least_squares_with_robust_errors(rng):
    sizes, times = searched(rng)
    fit, found = sm.OLS(times, sm.add_constant(sizes)).fit(cov_type="HC3"), stats.search_slope(sizes, times)
    assert [found.intercept.value, found.slope.value] == pytest.approx(fit.params)
    assert (found.slope.high - found.slope.value) / fit.bse[1] == pytest.approx(2.05, abs=0.07)  # Student's t


def test_the_power_law_is_least_squares_on_logs(rng):
    targets, said = estimated(rng)
    fit = sm.OLS(np.log(said), sm.add_constant(np.log(targets))).fit()
    found = stats.power_law([*targets, 8], [*said, 0])
    values = [np.log(found.gain.value), found.exponent.value, found.scatter.value**2]
    assert values == pytest.approx([*fit.params, fit.scale])
    assert Reason.NOT_POSITIVE in found.exponent.reasons
    alone = stats.power_law([20] * 96, said)
    assert alone.scatter.value == pytest.approx(np.log(said).std(ddof=1))
    assert alone.exponent.reasons == (Reason.ONE_LEVEL,)


def test_circular_errors_agree_with_scipy_on_any_turn_of_the_dial(rng):
    errors = reported(rng) + 5
    found, centre = stats.circular_error(errors + 180 * rng.integers(-2, 3, 100), period=180), circmean(errors, 90, -90)
    assert (found.bias.value, found.sd.value) == pytest.approx((centre, circstd(errors, 90, -90)))
    assert found.absolute.value == pytest.approx(np.minimum(np.abs(errors), 180 - np.abs(errors)).mean())

    def cost(guess_rate, kappa):
        kept = vonmises.pdf(np.radians(2 * (errors - centre)), kappa)
        return -np.log(guess_rate / (2 * np.pi) + (1 - guess_rate) * kept).sum()

    fit = optimize.minimize(lambda x: cost(*x), [0.1, 3], bounds=[(0, 1), (0.5, 100)])
    sd = np.degrees(np.sqrt(-2 * np.log(i1(fit.x[1]) / i0(fit.x[1])))) / 2
    assert (found.guess_rate.value, found.mixture_sd.value) == pytest.approx((fit.x[0], sd), rel=1e-3)
    for end in ends(found.guess_rate):
        best = optimize.minimize_scalar(lambda kappa, end=end: cost(end, kappa), bounds=(0.5, 100))
        assert best.fun - fit.fun == pytest.approx(DROP, abs=0.03)


def test_rates_and_capacity_follow_their_formulas():
    changed, said = [1] * 20 + [0] * 20, [1] * 16 + [0] * 19 + [1] * 5
    rates = stats.yes_rates(changed, said)
    assert ends(rates.hits) == pytest.approx(sm.stats.proportion_confint(16, 20, method="wilson"))
    assert rates.false_alarms.value == 0.25
    cowan = stats.capacity([6] * 40, changed, said)
    assert cowan.value == pytest.approx(6 * (0.8 - 0.25))
    interval = sm.stats.confint_proportions_2indep(16, 20, 5, 20, method="agresti-caffo")
    assert ends(cowan) == pytest.approx(6 * np.array(interval))
    assert stats.capacity([6] * 40, changed, said, whole=True).value == pytest.approx(6 * 0.55 / 0.75)


RECOVERIES = {
    "weber": (lambda rng: stats.weber(*compared(rng)), {"": 0.2}),
    "dewind": (lambda rng: stats.dewind(*with_cues(rng)), {"number": 2.5, "size": 0.4, "spacing": 0}),
    "equality": (lambda rng: stats.subjective_equality(*judged(rng)), {"pse": 230, "jnd": 10}),
    "search": (lambda rng: stats.search_slope(*searched(rng)), {"slope": 25, "intercept": 450}),
    "flat search": (lambda rng: stats.search_slope(*searched(rng, slope=0)), {"slope": 0}),
    "power": (lambda rng: stats.power_law(*estimated(rng)), {"exponent": 0.8, "gain": 1.6, "scatter": 0.2}),
    "dial": (
        lambda rng: stats.circular_error(reported(rng), period=180),
        {"bias": 0, "guess_rate": 0.2, "mixture_sd": VON_MISES_SD},
    ),
    "capacity": (lambda rng: stats.capacity(*remembered(rng)), {"": 2.5}),
    "no capacity": (lambda rng: stats.capacity(*remembered(rng, k=0)), {"": 0}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", RECOVERIES)
def test_known_values_are_recovered_and_covered(case, rng):
    fit, truths = RECOVERIES[case]
    fits = [fit(rng) for _ in range(200)]
    for name, truth in truths.items():
        found = list(filter(None, (getattr(each, name) if name else each for each in fits)))
        assert len(found) >= 195
        values = np.array([each.value for each in found])
        assert values.mean() == pytest.approx(truth, abs=0.3 * values.std()), name
        assert 0.9 <= np.mean([each.low <= truth <= each.high for each in found]) < 1, name


@pytest.mark.slow
def test_responses_at_random_seldom_get_a_value(rng):
    def coins():
        return rng.random(100) < 0.5

    fits = (
        lambda: stats.weber(*compared(rng, 100)[:2], coins()),
        lambda: stats.subjective_equality(judged(rng, 100)[0], coins()).pse,
        lambda: stats.circular_error(rng.uniform(-180, 180, 100)).mixture_sd,
    )
    for fit in fits:
        assert sum(bool(fit()) for _ in range(200)) <= 18  # 5% of 200, and 2.5 standard errors


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        (lambda: stats.weber([8] * 40, [9] * 40, [1] * 40), Reason.NO_ERRORS),
        (lambda: stats.weber([8] * 40, [9] * 40, [0] * 40), Reason.NOT_ABOVE_CHANCE),
        (lambda: stats.weber([8] * 40, [8] * 40, [1] * 40), Reason.UNDER_MIN_TRIALS),
        (lambda: stats.subjective_equality([1, 2] * 20, [1] * 40).pse, Reason.ONE_RESPONSE),
        (lambda: stats.subjective_equality([1] * 40, [1, 0] * 20).pse, Reason.ONE_LEVEL),
        (lambda: stats.subjective_equality([1, 1, 2, 2] * 10, [1, 0] * 20).jnd, Reason.FLAT_RESPONSES),
        (
            lambda: stats.subjective_equality([1] * 99 + [2] * 99, [1] * 5 + [0] * 163 + [1] * 30).pse,
            Reason.PSE_OUTSIDE,
        ),
        (lambda: stats.dewind([2, 0.5] * 30, [1] * 60, [1] * 60, [1, 0] * 30).number, Reason.SEPARATION),
        (lambda: stats.dewind([], [], [], []).size, Reason.UNDER_MIN_TRIALS),
        (lambda: stats.search_slope([4] * 39 + [8], range(40)).slope, Reason.ONE_LEVEL),
        (lambda: stats.circular_error(range(0, 360, 9)).bias, Reason.UNIFORM),
        (lambda: stats.circular_error([]).absolute, Reason.NO_TRIALS),
        (lambda: stats.capacity([4, 8] * 20, [0, 1] * 20, [0, 1] * 20), Reason.ONE_STIMULUS_AT_SIZE),
        (lambda: stats.capacity([4] * 40, [0, 1] * 20, [1] * 40, whole=True), Reason.ALL_FALSE_ALARMS),
    ],
)
def test_what_the_data_cannot_support_is_empty_and_says_why(found, reason):
    assert not found()
    assert found().reasons == (reason,)


def test_exact_answers_have_no_spread_and_no_interval():
    targets = [8, 16] * 20
    law, dial = stats.power_law(targets, targets), stats.circular_error([0] * 40)
    assert [law.exponent.value, law.scatter.value, dial.sd.value] == pytest.approx([1, 0, 0])
    assert not any(each.bounded for each in (law.exponent, law.scatter, dial.sd))


def test_bad_arguments_are_named():
    with pytest.raises(yoked.InputError, match="size_ratio: found"):
        stats.dewind([2], [0], [1], [1])
    with pytest.raises(yoked.InputError, match="period: found"):
        stats.circular_error([1], period=0)
