"""Write reference.md from the parameter models and the declared columns. A test checks that it is current."""

import inspect
import json
from pathlib import Path

import yoked
from yoked.adapters import PARTICIPANTS, adapter_class
from yoked.adapters.hosted.adapter import HostedOptions
from yoked.analysis import plan
from yoked.engine.block_steps import Example, Page
from yoked.engine.blocks import Catch, TestBlock, Until
from yoked.engine.columns import block_columns, trial_columns
from yoked.engine.control_steps import Offer
from yoked.engine.fields import ParticipantField
from yoked.engine.step import BaseStep
from yoked.engine.task import Factor, Multiples, Task
from yoked.neurofeedback import spec
from yoked.neurofeedback.activations import ModelOptions
from yoked.stimuli.cloud.cues import Cues
from yoked.stimuli.kinds import is_built_in, kinds_of
from yoked.stimuli.sets import SetSpec

PLAIN = (str, int, float, tuple)
PARTS = {
    "The top level": yoked.Protocol,
    "A task": Task,
    "`level: {threshold: …}`": Multiples,
    "A factor": Factor,
    "A participant field": ParticipantField,
    "Every step": BaseStep,
    "A page of `say`": Page,
    "A page's `example`": Example,
    "A block's `catch`": Catch,
    "A block's `until`": Until,
    "A block's `test`": TestBlock,
    "`hard` and `easy` of `difficulty`": Offer,
    "The `cues` of `dot-cloud`": Cues,
    "The specification of a stimulus set": SetSpec,
}
FEEDBACK = {
    "The top level of a spec": spec.Experiment,
    "`sentences`": spec.Sentences,
    "`reporting`": spec.Part,
    "`control`": spec.Control,
    "`checks`": spec.Checks,
    "`--option` of `yoked neurofeedback`": ModelOptions,
}
PLAN = {
    "The top level of a plan": plan.Plan,
    "`exclude.sessions`": plan.SessionRules,
    "`exclude.trials`": plan.TrialRules,
    "A contrast": plan.Contrast,
}
FAMILIES = {
    "Stimuli": "stimulus kind",
    "Staircases": "staircase kind",
    "Steps of a trial": "step",
    "Steps before, after and between blocks": "block step",
    "Timeline entries": "timeline entry",
}


def section(title, model, shared=None):
    """One model's keys, but for those that it has just as `shared` does."""
    lines = [f"### {title}", ""]
    lines += [" ".join(inspect.cleandoc(model.__doc__).split()), ""] if model.__doc__ else []
    rows = []
    for key, field in model.model_fields.items():
        twin = shared and shared.model_fields.get(key)
        if twin and twin.default == field.default:
            continue
        default = "required" if field.is_required() else ""
        if (
            not field.is_required()
            and field.default_factory is None
            and isinstance(field.default, PLAIN)
            and field.default not in ((), "")
        ):
            default = f"`{json.dumps(field.default, ensure_ascii=False)}`"
        rows.append(f"| `{key}` | {default} | {' '.join((field.description or '').split())} |")
    return [*lines, "| key | default | meaning |", "| --- | --- | --- |", *rows, ""] if rows else lines


def reference():
    lines = ["# Reference", "", "Every key, option and column. `python docs/make_reference.py` writes this page.", ""]
    lines += ["## Protocol", ""]
    for title, model in PARTS.items():
        lines += section(title, model)
    for heading, family in FAMILIES.items():
        lines += [f"## {heading}", ""]
        for name, kind in sorted(kinds_of(family).items()):
            lines += section(f"`{name}`", kind, BaseStep) if is_built_in(kind) else []
    lines += ["## Options of participants", "", *section("Every hosted model", HostedOptions)]
    for name in PARTICIPANTS:
        options = adapter_class(name).Options
        lines += section(f"`{name}`", options, HostedOptions if issubclass(options, HostedOptions) else None)
    lines += ["## Neurofeedback", "", *(line for title, model in FEEDBACK.items() for line in section(title, model))]
    lines += ["## Analysis plan", "", *(line for title, model in PLAN.items() for line in section(title, model))]
    lines += [
        "## Columns",
        "",
        "These are the columns of the protocol `first`. Others add their own stimuli's, steps',",
    ]
    lines += ["factors' and fields' columns. What does not apply is empty.", ""]
    for table, columns in (("trials", trial_columns), ("blocks", block_columns)):
        lines += [f"### `{table}.csv`", "", "| column | type | meaning |", "| --- | --- | --- |"]
        lines += [*(f"| `{c.name}` | {c.type} | {c.help} |" for c in columns(yoked.load("first"))), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")
