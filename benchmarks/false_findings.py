"""How often does a report state a false finding, and how often a true one?

Each study goes through the code that makes a report's table of claims. All are simulated but the design that splits
real people at random, and needs the trials of Rouault and others (2018), experiment 2. The traps are observers with
nothing to find, on whom a simpler analysis reports a finding.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import yoked
from support import ROOT, studies, traps
from support.simulation import simulated_data
from yoked.analysis.data.dataset import read_dataset
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.analysis.inference.judging import Judge
from yoked.analysis.topics import BUILT_IN
from yoked.analysis.topics.local_global.slopes import verdict
from yoked.analysis.topics.pairs import KAPPA_WITHIN
from yoked.analysis.topics.performance import THRESHOLD


def from_pool(pool, size, arms=2):
    """Draws arms from the pool's first arm. With an effect, the last comes from its second."""
    plain, changed = sorted(pool.arms, key=lambda arm: arm.traits["condition"] == "changed")

    def draw(rng, effect):
        groups = [(plain, ids) for ids in rng.choice(list(plain.unit), (arms, size), replace=False)]
        if effect:
            groups[-1] = changed, rng.choice(list(changed.unit), size, replace=False)
        return studies.drawn(pool, *groups)

    return draw


def equal_arms(rng, count, arms):
    plain, changed = studies.people(rng, "plain", count), studies.people(rng, "changed", count // 2, d_prime=1.8)
    return from_pool(studies.organised(plain, changed), 12, arms)


def yoked_pairs(rng, count, size):
    source = studies.staircased(rng, "source", count, spread=0.2 * (size > 1))
    followers = (
        studies.yoked_to(rng, source, name, studies.SENSITIVITY * factor, 0.2 * (size > 1))
        for name, factor in (("plain", 1), ("changed", 1.5 if size > 1 else 2.5))
    )
    pool = studies.organised(source, *followers)
    arms = {arm.traits["condition"]: arm for arm in pool.arms}

    def draw(rng, effect):
        numbers, names = rng.choice(count, size, replace=False), ("source", "changed" if effect else "plain")
        return studies.drawn(pool, *((arms[name], [f"{name}-{number}" for number in numbers]) for name in names))

    return draw


def item_bank(own, kind, size):
    """Each study has a new bank of 60 items. The arms differ on each item, and not over all items."""

    def draw(rng, effect):
        common = rng.normal(size=60)
        arms = (("a", 1.3), ("b", 2.6 if effect else 1.3))
        return studies.organised(*(studies.on_a_bank(rng, name, size, common, own, d, kind) for name, d in arms))

    return draw


def staircases(rng, count):
    """The built-in `local-global` through the real engine, with its estimates of blocks."""
    first = int(rng.integers(10**6))
    plain = simulated_data("local-global", count, first_seed=first, sensitivity=0.025)
    changed = simulated_data("local-global", count // 2, first_seed=first + count, sensitivity=0.017)
    two = replace(changed.arms[0], traits={**changed.arms[0].traits, "condition": "changed"})
    return from_pool(replace(plain, arms=[*plain.arms, two]), 12)


def real_people(path, count):
    """The effect is that each rating of one arm is one point higher, as far as the scale goes."""
    with tempfile.TemporaryDirectory() as folder:
        yoked.import_data("csv", path, Path(folder, "data"), map=ROOT / "docs/examples/rouault2018-map.yaml")
        dataset = read_dataset(Path(folder, "data"))
    data = organise(dataset, load_plan(None))
    plain = data.arms[0].only(list(data.arms[0].unit)[:count])
    raised = (plain.trials["confidence"] + 1).clip(upper=6)
    plain = replace(plain, parent=None)
    changed = replace(plain, trials=plain.trials.assign(confidence=raised, confidence_unit=(raised - 1) / 5))

    def draw(rng, effect):
        first, second = rng.choice(list(plain.unit), (2, 20), replace=False)
        return studies.drawn(data, (plain, first), (changed if effect else plain, second))

    return draw


def designs(count, people):
    """Each one's name, a way to make its draw, the measure with the effect, and others that are null for one arm."""
    calibrated = ("overconfidence",)
    yield "two equal arms of 12", lambda rng: equal_arms(rng, count, 2), "accuracy", ()
    yield "six equal arms of 12", lambda rng: equal_arms(rng, count, 6), "accuracy", ()
    yield "12 yoked pairs", lambda rng: yoked_pairs(rng, count // 2, 12), "accuracy", calibrated
    yield "one yoked pair", lambda rng: yoked_pairs(rng, count, 1), "accuracy", calibrated
    yield "a bank, 2 deterministic models of 6 sessions", lambda rng: item_bank(0.5, "model", 6), "accuracy", calibrated
    yield "a bank, 2 groups of 6 people", lambda rng: item_bank(0.15, "human", 6), "accuracy", calibrated
    yield (
        "staircases, 2 arms of 12",
        lambda rng: staircases(rng, count),
        "psychometric_threshold",
        (*calibrated, "accuracy_beta"),
    )
    if people:
        yield "real people, 2 arms of 20", lambda rng: real_people(people, count), "mean_confidence_unit", ()


def clear(trap, *names):
    """Whether a primary contrast, or a primary claim on one of these measures, is clear."""

    def is_false(rng):
        primary = studies.judged(studies.organised(*trap(rng))).primary
        nulls = [each for each in primary if each.claim.against or each.claim.measure.name in names]
        assert nulls
        return any(each.sign for each in nulls)

    return is_false


def missing(trap, measure, truth):
    """Whether the last arm's interval leaves out the truth. These are exploratory, so nothing corrects them."""

    def is_false(rng):
        observed = studies.scored(*trap(rng))
        arm = observed.data.arms[-1]
        (found,) = (observed.mean(arm, *key) for key in observed.entries(arm) if key[1] == measure)
        return not found.low <= truth <= found.high

    return is_false


def differs_in_insight(share):
    def is_false(rng):
        primary = studies.judged(studies.organised(*traps.less_accurate(rng, share))).primary
        (found,) = (each for each in primary if each.claim.against and "auroc2" in each.claim.measure.name)
        return bool(found.sign)

    return is_false


def follows_neither(rng):
    trials, blocks = traps.opposite_groups(rng)
    data = studies.organised(trials, blocks=blocks)
    return verdict(studies.judged(data), data.arms[0]) in ("neither", "accuracy")


TRAPS = {
    "a model that stops after 24 of 72 yoked trials": clear(traps.stopping_early),
    "sessions of one trial in one arm": clear(traps.with_scraps),
    "guessing, where one answer is mostly right": clear(traps.guessing, "accuracy"),
    "ratings that follow only the level": clear(traps.rating_by_level, "auroc2", "auroc2_within_level"),
    "ratings that follow only congruency": clear(traps.rating_by_congruency, "auroc2", "auroc2_within_level"),
    "ratings that follow only the side": clear(traps.rating_by_side, "auroc2", "auroc2_within_level"),
    "a less accurate model, both ideal": differs_in_insight(1),
    "a less accurate model, both mostly blind": differs_in_insight(0.4),
    "κ of two who share only a side bias": missing(traps.sharing_a_side_bias, KAPPA_WITHIN, 0),
    "a threshold on log-spaced levels": missing(traps.on_log_levels, THRESHOLD, 6),
    "groups with opposite slopes": follows_neither,
}


def seeded(name):
    """So that a row gives the same figures alone as among the others."""
    return np.random.default_rng(list(name.encode()))


def rate(hits):
    found = binomtest(int(np.sum(hits)), len(hits))
    low, high = found.proportion_ci(method="wilson")
    return f"{found.statistic:.1%} [{low:.1%}, {high:.1%}]"


def measure(make, rng, effect_on, null, count, pools):
    """The studies of one pool share its luck, which moves power by about 8 points. So they come from several."""
    false, found = [], []
    for share in np.array_split(range(count), min(pools, count)):
        draw = make(rng)
        judge = Judge(draw(rng, False), BUILT_IN)
        topics = judge.topics_of(finding.claim for finding in judge.results(exploratory=False).findings.primary)
        for _ in share:
            primary = studies.judged(draw(rng, False), topics).primary
            nulls = [each for each in primary if each.claim.against or each.claim.measure.name in null]
            false.append(any(each.sign for each in nulls))
            changed = studies.judged(draw(rng, True), topics).primary
            contrasts = [each for each in changed if each.claim.against and each.claim.measure.name == effect_on]
            found.append(bool(contrasts) and contrasts[-1].sign > 0)
    return f"{len(nulls)} null claims of {len(primary)}; false finding in {rate(false)}; power {rate(found)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200, help="with no effect, and as many with one")
    parser.add_argument("--pool", type=int, default=400, help="sessions to draw from")
    parser.add_argument("--pools", type=int, default=10, help="for each design")
    parser.add_argument("--people", type=Path, help="rouault2018_exp2_trials.csv")
    parser.add_argument("--only", default="", help="the designs whose name holds this")
    arguments = parser.parse_args()
    print(f"{arguments.studies} null studies and as many with an effect, for each design")
    for name, make, effect_on, null in designs(arguments.pool, arguments.people):
        if arguments.only in name:
            result = measure(make, seeded(name), effect_on, null, arguments.studies, arguments.pools)
            print(f"{name}: {result}", flush=True)
    for name, is_false in TRAPS.items():
        if arguments.only in f"trap: {name}":
            rng = seeded(name)
            print(f"trap: {name}: false in {rate([is_false(rng) for _ in range(arguments.studies)])}", flush=True)


if __name__ == "__main__":
    main()
