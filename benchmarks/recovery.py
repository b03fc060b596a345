"""Do the intervals that a report prints cover the truth, and how wide are they? All data are simulated.

Each interval comes from the code that makes the report. An arm's studies are drawn from a pool of sessions.
"""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtr, ndtri
from scipy.stats import binom, norm

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import studies
from support.observers import count_tables, group_trials, rated_trials, true_auroc2
from support.simulation import simulated_scores
from yoked import stats
from yoked.analysis.measures.differences import compare
from yoked.analysis.sections import estimates, findings, task_choice

SIZE = 12
BUILT_INS = {
    "first": {}, "local-global": {"rule": "both"}, "local-global-levels": {"rule": "both"}, "rouault-2018-exp1": {},
    "rouault-2019-exp2": {"rule": "rouault"}, "katyal-2025": {"rule": "katyal"}, "framing": {"rating_noise": 0.05},
    "long-context": {}, "distribution-shift": {}, "change-of-mind": {"new_look": 0.3, "rating_noise": 0.03},
    "stepwise": {}, "self-knowledge": {"action_noise": 0.1}, "composition": {"rating_noise": 0.05}, "scaffold": {},
}  # fmt: skip
"""With options under which each measure varies."""


class Tally:
    def __init__(self):
        self.rows = defaultdict(list)

    def add(self, name, estimate, truth):
        if estimate is not None and estimate.bounded and np.isfinite(truth):
            covered = estimate.low - 1e-9 <= truth <= estimate.high + 1e-9
            self.rows[name].append((covered, estimate.high - estimate.low, estimate.value, truth))

    def lines(self):
        """Coverage is clearly low if a one-sided test at 1% puts it under 93%."""
        for name, rows in self.rows.items():
            covered, width, value, truth = np.array(rows).T
            low = binom.cdf(covered.sum(), len(rows), 0.93) < 0.01
            text = (
                f"  {name}: true {truth.mean():.3f}, mean {value.mean():.3f}, "
                f"covered {covered.mean():.1%} of {len(rows)}"
            )
            yield covered.mean(), low, f"{text}, median width {np.median(width):.3g}" + " CLEARLY LOW" * int(low)

    def show(self, title):
        print(title, *(text for *_, text in self.lines()), sep="\n", flush=True)


def ideal(d_prime):
    """The true values for a calibrated observer, by integration over its evidence."""
    x = np.linspace(-7, 8, 30_001)
    weight, right, p = norm.pdf(x - d_prime / 2), x > 0, expit(d_prime * np.abs(x))
    weight /= weight.sum()
    errors_below = np.interp(x[right], -x[~right][::-1], np.cumsum(weight[~right][::-1])) / weight[~right].sum()
    area = np.average(errors_below, weights=weight[right])
    found = {"accuracy": ndtr(d_prime / 2), "d_prime": d_prime, "criterion": 0, "auroc2": area, "overconfidence": 0}
    return found | {
        "mean_confidence_unit": 2 * weight @ p - 1,
        "brier": weight @ (p - right) ** 2,
        "meta_d": d_prime,
        "m_ratio": 1,
    }


def six_points(rng, sessions, trials):
    """From the model that defines meta-d′, on a scale of six points."""
    cuts = (0.3, 0.6, 0.9, 1.3, 1.8)
    side, said, rating = np.stack([rated_trials(rng, trials, 1.4, 0.2, 0.7, cuts) for _ in range(sessions)], axis=1)
    truth = {"accuracy": (ndtr(0.5) + ndtr(0.9)) / 2, "d_prime": 1.4, "criterion": 0.2, "meta_d": 0.98, "m_ratio": 0.7}
    truth["auroc2"] = true_auroc2(1.4, 0.2, 0.7, cuts)
    return studies.table("a", side, said - 0.5, 0.4 + rating / 10), truth


def known(rng, count):
    """Sessions, arms and contrasts, against the parameters that made the data."""
    under_staircase = {"psychometric_threshold": 2 * ndtri(0.75) / studies.SENSITIVITY, "overconfidence": 0}
    cases = {
        "a calibrated observer, 72 trials": lambda: (studies.people(rng, "a", count, spread=0), ideal(1.3)),
        "six points and an M-ratio of 0.7, 60 trials": lambda: six_points(rng, count, 60),
        "a staircase, 72 trials": lambda: (studies.staircased(rng, "a", count, spread=0), under_staircase),
        "yoked to a staircase": lambda: (
            studies.yoked_to(rng, studies.staircased(rng, "a", count, spread=0), "b", spread=0),
            under_staircase,
        ),
    }
    for title, make in cases.items():
        table, truths = make()
        pool, tally = studies.scored(table), Tally()
        ((arm, task),) = pool.cells
        measures = [measure for measure in pool.measures if measure.name in truths]
        for measure in measures:
            for score in pool.cells[arm, task]:
                tally.add(f"session, {measure.name}", score.estimates[measure], truths[measure.name])
        for _ in range(count):
            groups = rng.choice(list(arm.unit), (2, min(SIZE, count // 2)), replace=False)
            study = pool.regrouped([replace(arm, unit={id: id for id in ids}) for ids in groups])
            one, two = study.cells
            for measure in measures:
                tally.add(f"arm, {measure.name}", study.mean(*one, measure), truths[measure.name])
                tally.add(f"contrast, {measure.name}", compare(study, one, two, measure).estimate, 0)
        tally.show(f"{title}: {count} sessions, and {count} studies with arms of {SIZE}")


def bank(rng, count):
    """The truth is that over all items, of which each study draws 60."""
    tally, truths = Tally(), ideal(1.3)
    table = [studies.on_a_bank(rng, f"{n}", 4, rng.normal(size=60), own=(0.5, 0.15)[n % 2]) for n in range(count)]
    pool = studies.scored(*table)
    for arm, task in pool.cells:
        who = ("deterministic", "noisy")[int(arm.traits["condition"]) % 2]
        for measure in (
            m for m in pool.measures if m.name in ("accuracy", "auroc2", "overconfidence", "mean_confidence_unit")
        ):
            tally.add(f"{who}, {measure.name}", pool.mean(arm, task, measure), truths[measure.name])
    tally.show(f"{count} studies of 4 sessions on a bank of 60 items")


def intervals(scores, probes):
    """Those of one arm, but for the hierarchical M-ratio and the learning model, which have parts of their own."""
    (arm,) = scores.data.arms
    found = {}
    for probe in probes:
        found |= {(measure.name, case): each for (_, case, measure), each in scores.probed(probe).found.items()}
    for claim in estimates.claims(scores, True):
        found[claim.measure.name, ""] = claim.estimate
    for _, task in scores.cells:
        for measure in (measure for measure in scores.measures if "hierarchical" not in measure.name):
            found[measure.name, task] = scores.mean(arm, task, measure)
    return {key: each for key, each in found.items() if each}


def built_in(rng, name, count, pool_size, verbose):
    """Through the real engine. The truth is the value in the whole pool."""
    pool, tally = simulated_scores(name, pool_size, **BUILT_INS[name]), Tally()
    (arm,) = pool.data.arms
    probes = [probe for probe in (*findings.PROBES, task_choice.rates) if pool.probed(probe)]
    truths, groups = intervals(pool, probes), max(len(arm.protocol["groups"] or ()), 1)
    ids = np.reshape(list(arm.unit)[: pool_size // groups * groups], (-1, groups)).T
    each = SIZE if groups == 1 else max(24 // groups, 3)
    for _ in range(count):
        study = pool.regrouped([arm.only(np.concatenate([rng.choice(own, each, replace=False) for own in ids]))])
        for key, estimate in intervals(study, probes).items():
            if key in truths:
                tally.add(" in ".join(filter(None, key)), estimate, truths[key].value)
    lines = list(tally.lines())
    least, middle, most = np.quantile([covered for covered, *_ in lines], [0, 0.5, 1])
    print(
        f"{name}: {count} studies of {each * groups}; {len(lines)} intervals covered {least:.1%} to {most:.1%}, median "
        f"{middle:.1%}; {sum(low for _, low, _ in lines)} clearly under 93%"
    )
    print(*(f"{text}\n" for _, low, text in lines if low or verbose), sep="", end="", flush=True)


def hierarchy(studies):
    print(f"{studies} simulated studies of 40 observers with 60 trials: the RMSE of each estimate of the median M.")
    for truth, spread in ((0.5, 0.3), (0.8, 0.3), (0.8, 0)):
        rows = []
        for seed in range(studies):
            person, *trials = group_trials(np.random.default_rng(seed), 40, 60, truth, spread)
            group = stats.hierarchical_m_ratio(person, *trials, points=[1, 2, 3, 4]).m_ratio
            alone = [[column[person == who] for column in trials] for who in range(40)]
            screened = [stats.meta_d(*own, points=[1, 2, 3, 4], resamples=0).m_ratio.value for own in alone]
            plain = stats.fit_meta_d(*count_tables(person, *trials)).m_ratio
            rows.append((group.low <= truth <= group.high, group.value, np.nanmean(plain), np.nanmean(screened)))
        covered, *estimates = np.array(rows).T
        group, plain, screened = np.sqrt(np.nanmean((np.array(estimates) - truth) ** 2, axis=1))
        print(
            f"  M {truth}, SD of log M {spread}: hierarchical {group:.3f} (covered {covered.mean():.1%}); "
            f"mean of single fits {plain:.3f}, and of those that the tables keep {screened:.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["known", "bank", "hierarchy", *BUILT_INS]
    parser.add_argument("parts", nargs="*", default=parts, help=f"of: {', '.join(parts)}")
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--pool", type=int, default=480, help="sessions of a built-in to draw studies from")
    parser.add_argument("--all", action="store_true", help="print each interval of a built-in, with its width")
    arguments = parser.parse_args()
    for part in arguments.parts:
        generator = np.random.default_rng(0)
        if part == "hierarchy":
            hierarchy(arguments.studies)
        elif part in BUILT_INS:
            built_in(generator, part, arguments.studies, arguments.pool, arguments.all)
        else:
            {"known": known, "bank": bank}[part](generator, arguments.studies)
