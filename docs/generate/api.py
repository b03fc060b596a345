"""api.md: every command and flag, and every public name in Python."""

import ast
import dataclasses
import inspect
import itertools
import textwrap
from pathlib import Path

import typer
from numpydoc.docscrape import NumpyDocString
from page import Page, one_line

import yoked
from yoked.cli import app
from yoked.runner.plan.sessions import RunArguments

EXTENDING = {
    "StimulusKind": "render columns limits whole_levels nearest check_level variants",
    "Stimulus": "parts options correct_response properties boxes studied typical_d_prime in_turn lettered sha256",
    "Picture": "pixels size sha256 image",
    "Clip": "",
    "Stream": "below uniform normal permutation shuffled raw",
    "Column": "",
    "Step": "play columns check",
    "Trial": "stimulus level correct answered row record stream fill",
    "BlockStep": "play columns",
    "BlockState": "rows progress record fill",
    "Show": "",
    "Choose": "",
    "Rate": "",
    "Scale": "",
    "Reply": "value status rt_ms",
    "Staircase": "track",
    "Track": "next update estimate",
    "Threshold": "level method trials parameters",
    "Topic": "measures unit title question applies compute",
    "Measure": "name label spec limits reference primary method",
    "Observation": "measure value",
    "Design": "task protocol participant_kind chance has",
}
"""The classes for kinds of your own, with their public members. The engine uses more of them, which may change."""
PLUGINS = "[The guide](extending.md) has examples, and the entry point `yoked.kinds` for a package of kinds."
CONSTRUCTED = {"Session", "StimulusSet", "Stimulus", "Picture", "Stream", "Column", "Show", "Choose", "Rate"}
CONSTRUCTED |= {"Scale", "Threshold", "Clip", "Measure", "Observation"}
ENGINE_ONLY = {"style", "progress", "size_deg", "boxes", "outline_ms", "size_tolerance", "fixation", "opens_response"}
ENGINE_ONLY |= {"hide_keys", "lettered", "labels", "no_response", "confidence"}
"""Arguments of the screens that only built-in steps give."""


def attribute_docs(cls):
    """The string that follows each attribute in a class's source."""
    found = {}
    for base in (base for base in reversed(cls.__mro__) if base.__module__.startswith("yoked.")):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            body = getattr(node, "body", None)
            for statement, after in itertools.pairwise(body if isinstance(body, list) else []):
                if isinstance(statement, ast.Assign | ast.AnnAssign) and isinstance(after, ast.Expr):
                    target = statement.target if isinstance(statement, ast.AnnAssign) else statement.targets[0]
                    if isinstance(after.value, ast.Constant):
                        found[ast.unparse(target).removeprefix("self.")] = after.value.value
    return found


def call(page, name, function):
    """A signature without its annotations."""
    getattr(function, "model_rebuild", lambda: None)()  # a model has its signature only once it is built
    signature = inspect.signature(function)
    hidden = {"self"} | (ENGINE_ONLY if function in (yoked.Show, yoked.Choose) else set())
    if function in (yoked.Measure, yoked.Observation):
        hidden |= signature.parameters.keys() - EXTENDING[name].split()
    shown = [p for p in signature.parameters.values() if p.name not in hidden and not p.name.startswith("_")]
    words = []
    for place, parameter in enumerate(shown, 1):
        parameter = parameter.replace(annotation=parameter.empty)
        if parameter.kind is parameter.VAR_KEYWORD and "RunArguments" in str(signature):
            page.surface += [f"python {name}({key})" for key in RunArguments.__annotations__]
        else:
            position = f" at {place}" if parameter.kind < parameter.KEYWORD_ONLY else ""
            page.surface.append(f"python {name}({str(parameter).replace('<factory>', '…')}){position}")
        words.append(parameter)
    return f"{name.rpartition('.')[2]}{inspect.Signature(words)}".replace("<factory>", "…").replace("'", '"')


def members_of(name, cls):
    if name in EXTENDING:
        return EXTENDING[name].split()
    if cls is yoked.Protocol:
        return []
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    found = [*fields, *meanings(cls, "Attributes"), *attribute_docs(cls), *vars(cls)]
    return [one for one in dict.fromkeys(found) if not one.startswith("_")]


def parsed(value):
    doc = inspect.cleandoc(value.__doc__ or "")
    return NumpyDocString("" if doc.startswith(f"{getattr(value, '__name__', '')}(") else doc)


def meanings(value, section):
    return {entry.name or entry.type: " ".join(entry.desc) for entry in parsed(value)[section]}


def in_a_line(method):
    """A method's docstring, for a cell of its class's table."""
    entries = [*meanings(method, "Parameters").items(), *meanings(method, "Returns").items()]
    return " ".join([*parsed(method)["Summary"], *(f"`{name}`: {text}" for name, text in entries)])


def describe(page, name, value):
    page.surface.append(f"python {name}")
    page.add(f"### `yoked.{name}`")
    if inspect.isfunction(value) or name in CONSTRUCTED:
        text = textwrap.fill(call(page, name, value), 110, subsequent_indent="    ")
        page.add(f"```text\n{text}\n```")
    doc = parsed(value)
    page.add("\n".join(doc["Summary"]), "\n".join(doc["Extended Summary"]))
    for section, heading in (("Parameters", "parameter"), ("Returns", "returns"), ("Raises", "raises")):
        page.table([heading, "meaning"], [[f"`{key}`", text] for key, text in meanings(value, section).items()])
    if inspect.isclass(value):
        parameters, rows = meanings(value, "Parameters"), []
        docs = attribute_docs(value) | meanings(value, "Attributes")
        for member in members_of(name, value):
            found = inspect.getattr_static(value, member, None)
            shown = call(page, f"{name}.{member}", found) if inspect.isfunction(found) else member
            page.surface.append(f"python {name}.{member}")
            if member in docs or member not in parameters:
                rows.append([f"`{shown}`", docs.get(member) or (in_a_line(found) if hasattr(found, "__get__") else "")])
        page.table(["member", "meaning"], rows)
    page.add("\n".join(doc["Notes"]))
    if doc["Examples"]:
        page.add("\n".join(["```pycon", *doc["Examples"], "```"]))


def page():
    page = Page(
        "Commands and Python",
        "Everything on this page keeps working in later releases, and nothing else is public.\n\n"
        "Each command calls a Python function, whose arguments are named after its flags. So `--max-cost` is\n"
        "`max_cost`. A few differ more: `--option` is `options`, `--field` is `fields`, `--ending` is `endings`, and\n"
        "`--continue` is `continue_from`. In Python, "
        "`progress=False` turns off the line that shows progress.",
    )
    page.add("## Commands", "`yoked --version` prints the version, which in Python is `yoked.__version__`.")
    for name, command in typer.main.get_command(app).commands.items():
        rows, arguments = [], []
        for parameter in command.params:
            is_flag = parameter.param_type_name == "option"
            written = " ".join(filter(None, [parameter.opts[0] if is_flag else "", parameter.metavar]))
            page.surface.append(f"command {name} {parameter.opts[0] if is_flag else f'argument {len(arguments) + 1}'}")
            if is_flag and isinstance(parameter.default, int | float | Path) and parameter.default is not False:
                page.surface.append(f"command {name} {parameter.opts[0]} by default {parameter.default}")
            if parameter.required or not is_flag:
                several = f"{written}..." if parameter.nargs < 0 else written
                arguments.append(several if parameter.required else f"[{several}]")
            rows.append([f"`{written}`", parameter.help])
        page.surface.append(f"command {name}")
        page.add(f"### `{' '.join(['yoked', name, *arguments])}`", one_line(command.help))
        page.table(["argument", "meaning"], rows)
    public = {name: getattr(yoked, name) for name in yoked.__all__ if name != "stats"}
    parts = {
        "Functions": [name for name, value in public.items() if inspect.isfunction(value)],
        "Results and errors": [n for n, value in public.items() if inspect.isclass(value) and n not in EXTENDING],
        "Kinds of your own": list(EXTENDING),
    }
    for heading, names in parts.items():
        page.add(f"## {heading}", PLUGINS if names[0] in EXTENDING else "")
        for name in names:
            describe(page, name, public[name])
    page.add("## Statistics", "[Measures](measures.md) has the formulas and sources.")
    for name in sorted(yoked.stats.__all__, key=lambda name: (name[0].isupper(), name)):
        describe(page, f"stats.{name}", getattr(yoked.stats, name))
    return page
