"""Simulated studies in memory, for tests of recovery."""

from dataclasses import replace

import yoked
from yoked.adapters.simulated.sdt import SdtOptions
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.runner.simulate import SimulatedArm, simulate


def _organised(protocol, sessions, set, plan, first_seed, options):
    loaded = yoked.load(protocol, set=set)
    study, traits = simulate([SimulatedArm(loaded, SdtOptions(**options))], range(first_seed, first_seed + sessions))
    data = organise(study, load_plan(None, dict(plan)))
    (arm,) = data.arms
    return replace(data, arms=[replace(arm, protocol=loaded.model_dump(mode="json"))]), traits


def simulated(protocol, sessions, set=(), plan=(), first_seed=0, **options):
    """An arm of sim/sdt, and what was drawn for each of its sessions."""
    data, traits = _organised(protocol, sessions, set, plan, first_seed, options)
    return data.arms[0], traits


def simulated_data(protocol, sessions, set=(), plan=(), first_seed=0, **options):
    return _organised(protocol, sessions, set, plan, first_seed, options)[0]


def measured(probe, arm):
    """{measure: estimate}, or {(case, measure): estimate} where there is a case."""
    return {(case, measure.name) if case else measure.name: found for case, measure, found in probe(arm)}


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high
