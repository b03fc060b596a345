"""reference.md: every key and option, from the JSON Schema of its model."""

import json

from page import Page, one_line

import yoked
from yoked.adapters import PARTICIPANTS, adapter_class
from yoked.adapters.hosted.options import HostedOptions
from yoked.analysis.data import plan
from yoked.core.registry import kinds_of
from yoked.engine.answers import AnswerSet
from yoked.engine.protocol import blocks
from yoked.engine.protocol.clock import Clock
from yoked.engine.protocol.conditions import Conditions
from yoked.engine.protocol.draws import Draw
from yoked.engine.protocol.factors import Factor
from yoked.engine.protocol.fields import ParticipantField
from yoked.engine.protocol.ranges import LevelSets, Range
from yoked.engine.protocol.task import Multiples, Task
from yoked.engine.steps import block as block_steps
from yoked.engine.steps.base import BaseStep
from yoked.engine.steps.control import Offer
from yoked.engine.steps.form_item import FormItem
from yoked.engine.steps.tally import PLACEHOLDERS
from yoked.exchange import maps
from yoked.neurofeedback import spec
from yoked.neurofeedback.activations import ModelOptions
from yoked.protocols.loader import LAST_EXPERIMENTS, built_ins
from yoked.runner.studies import spec as studies
from yoked.stimuli.kinds.cloud.cues import Cues
from yoked.stimuli.kinds.composite import Component
from yoked.stimuli.kinds.items.columns import ItemColumns
from yoked.stimuli.kinds.items.item import Item
from yoked.stimuli.kinds.shapes.arrays import Array, Mask
from yoked.stimuli.kinds.shapes.shape import Shape
from yoked.stimuli.sets.specification import SetSpec

PROTOCOL = {
    "The top level": yoked.Protocol,
    "A task": Task,
    "`level: {threshold: …}`": Multiples,
    "A range": Range,
    "`level_sets`": LevelSets,
    "A factor": Factor,
    "`conditions`": Conditions,
    "A draw": Draw,
    "A participant field": ParticipantField,
    "`eligible`, and the answers under `when`": AnswerSet,
    "Every step": BaseStep,
}
FAMILIES = {
    "Stimuli": (
        "stimulus kind",
        {
            "The `cues` of `dot-cloud`": Cues,
            "A part of `composite`": Component,
            "The `columns` of `items`": ItemColumns,
            "An entry of `items`": Item,
            "A shape of `shapes`": Shape,
            "The `array` of `shapes`": Array,
            "The `mask` of `shapes`": Mask,
        },
    ),
    "Staircases": ("staircase kind", {}),
    "Steps of a trial": ("step", {"`hard` and `easy` of `difficulty`": Offer}),
    "Steps before, after and between blocks": (
        "block step",
        {"A page of `say`": block_steps.Page, "A page's `example`": block_steps.Example, "An item of `form`": FormItem},
    ),
    "Timeline entries": (
        "timeline entry",
        {
            "A block's `clock`": Clock,
            "A block's `catch`": blocks.Catch,
            "A block's `until`": blocks.Until,
            "A block's `test`": blocks.TestBlock,
        },
    ),
}
OTHER_FILES = {
    "Stimulus sets": {"The top level of a set's specification": SetSpec},
    "Studies": {
        "The top level of a study": studies.StudySpec,
        "A model of a study": studies.Model,
        "A level of a study": studies.Level,
        "`yoke` of a study": studies.People,
        "A contrast of a study": studies.StudyContrast,
    },
    "Analysis plan": {
        "The top level of a plan": plan.Plan,
        "`exclude.sessions`": plan.SessionRules,
        "`exclude.trials`": plan.TrialRules,
        "A contrast": plan.Contrast,
        "An entry of `effects`": plan.PlannedEffect,
        "A column of `derive`": plan.Derived,
        "`learning`": plan.LearningPlan,
        "`routing`": plan.RoutingPlan,
    },
    "Neurofeedback": {
        "The top level of a spec": spec.Experiment,
        "`sentences`": spec.Sentences,
        "`reporting`": spec.Part,
        "`control`": spec.Control,
        "`checks`": spec.Checks,
        "`--option` of `yoked neurofeedback`": ModelOptions,
    },
}
WORDS = (
    "Yoked adds these texts to a protocol's own: in the window, in a browser (`web_`) and in a model's requests.\n"
    "To translate or reword one, set its key under `words:` in the protocol. A name in braces is filled in."
)
TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "true or false"}


def choices(schema):
    own = schema.get("enum", [schema["const"]] if "const" in schema else [])
    nested = [*schema.get("anyOf", ()), *([schema["items"]] if isinstance(schema.get("items"), dict) else ())]
    return [*own, *(choice for child in nested for choice in choices(child))]


def bounds(schema):
    sides = {"from": ("minimum", "exclusiveMinimum"), "up to": ("maximum", "exclusiveMaximum", "maxItems", "maxLength")}
    for option in schema.get("anyOf", [schema]):
        for side, keys in sides.items():
            yield from (f"({option['type']}) {side} {option[key]:.15g}" for key in keys if key in option)


def takes(schema, definitions):
    """What a schema allows, in a few words."""
    if "$ref" in schema:
        return takes(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "$keyed" in schema:
        return "kind"
    if "anyOf" in schema:
        return "; or ".join(
            dict.fromkeys(takes(one, definitions) for one in schema["anyOf"] if one.get("type") != "null")
        )
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{choice}`" for choice in choices(schema))
    if schema.get("type") == "array":
        return f"list of {len(schema['prefixItems'])}" if "prefixItems" in schema else "list"
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    bounds = " and ".join(f"{sign} {schema[key]:,.15g}" for key, sign in signs.items() if key in schema)
    return f"{TYPES.get(schema.get('type'), 'mapping')} {bounds}".strip()


def section(page, title, model, shared=None):
    """One model's keys, but for those that it has just as `shared` does."""
    schema = model.model_json_schema()
    definitions = schema.get("$defs", {})
    schema = definitions[model.__name__] if "$ref" in schema else schema
    schema = schema.get("anyOf", [schema])[-1]  # after a short form
    rows = []
    for name, field in model.model_fields.items():
        if field.exclude:
            continue
        key = field.alias or name
        twin, own = shared and shared.model_fields.get(key), schema["properties"][key]
        if twin and (twin.default, twin.description) == (field.default, field.description):
            continue
        default = json.dumps(own["default"], ensure_ascii=False) if own.get("default") not in (None, [], "") else ""
        default = "required" if field.is_required() else default and f"`{default}`"
        rows.append([f"`{key}`", takes(own, definitions), default, field.description])
        name = f"key {title.replace('`', '')}: {key}"
        page.surface += [f"{name} {default}".strip(), *(f"{name} takes {choice}" for choice in choices(own))]
        page.surface += [f"{name} {bound}" for bound in bounds(own)]
    page.add(f"### {title}", one_line((model.__doc__ or "").split("Parameters\n")[0]))
    page.table(["key", "takes", "default", "meaning"], rows)


def page():
    page = Page(
        "Keys and options", "Every key of a protocol and of the other files, and every option of a participant."
    )
    page.add("## Protocol", "[Writing a protocol](protocols.md) shows how these keys fit together.")
    for title, model in PROTOCOL.items():
        section(page, title, model)
    for heading, (family, parts) in FAMILIES.items():
        page.add(f"## {heading}")
        for name, kind in sorted(kinds_of(family).items()):
            section(page, f"`{name}`", kind, BaseStep if issubclass(kind, BaseStep) else None)
        for title, model in parts.items():
            section(page, title, model)
    words = yoked.load("first").words
    page.add("## Words", WORDS)
    page.table(["key", "default"], [[f"`{key}`", text] for key, text in words.items()])
    page.add("## Options of participants")
    section(page, "Every hosted model", HostedOptions)
    for name in PARTICIPANTS:
        options = adapter_class(name).Options
        section(page, f"`{name}`", options, HostedOptions if issubclass(options, HostedOptions) else None)
    for heading, parts in OTHER_FILES.items():
        page.add(f"## {heading}")
        for title, model in parts.items():
            section(page, title, model)
    unprinted = Page("", "")  # exchange.md explains these keys
    for model in (maps.TrialMap, maps.BlockMap, maps.Time, maps.Level, maps.Rating, maps.Chosen, maps.Kept):
        section(unprinted, f"map {model.__name__}", model)
    page.surface += unprinted.surface
    page.surface += [f"built-in {name}" for category in ("", "sets", "neurofeedback") for name in built_ins(category)]
    page.surface += [f"built-in {name}" for name in LAST_EXPERIMENTS]
    page.surface += [f"word {key}: {text}" for key, text in words.items()]
    page.surface += [f"placeholder {name}" for name in PLACEHOLDERS]
    page.surface += ["key The top level: like", "key shuffle: block", "key shuffle: vary"]  # read before any model
    return page
