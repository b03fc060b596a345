"""columns.md: every column that a session can have, from the stimuli and steps that declare them."""

import re

from page import Page

import yoked
from yoked.core.registry import Kind
from yoked.core.spec import find_all
from yoked.engine.protocol.log_columns import SOMETIMES, table_columns
from yoked.engine.steps.form import FORM_COLUMNS
from yoked.stimuli.kinds.cloud.kind import DotCloud
from yoked.stimuli.kinds.gabor import Gabor
from yoked.stimuli.kinds.items.kind import Items
from yoked.stimuli.kinds.moving_dots import MovingDots
from yoked.stimuli.kinds.shapes.kind import Shapes
from yoked.stimuli.kinds.stored_set import MANIFEST_COLUMNS, SPLIT_COLUMN, file_column
from yoked.stimuli.sets import audit
from yoked.storage.events import EVENT_COLUMNS

ITEMS = Items(items=[{"text": "?", "options": ["a", "b"], "correct_response": "a", "level": 1}])
OTHER_STIMULI = [
    ITEMS,
    Gabor(),
    DotCloud(coordinates=True),
    MovingDots(directions=None),
    Shapes(shapes={"shape": "line"}, report="size_px"),
]
"""They have the columns that no built-in protocol has."""
FAMILIES = {
    "stimulus kind": ("From stimuli", "stim_", "These are in `trials.csv`, and in a set's `manifest.csv`."),
    "step": ("From steps of a trial", "", "These are in `trials.csv`. A step's `name` and `_` go before each."),
    "block step": ("From steps of a block", "", "These are in `blocks.csv`. A step's `name` and `_` go before each."),
}


def table(page, place, columns):
    page.table(["column", "type", "meaning"], [[f"`{column.name}`", column.type, column.help] for column in columns])
    page.surface += [f"column {place}: {column.name} {column.type}" for column in columns]


def page():
    page = Page(
        "Columns",
        "A session's columns, their order and their types depend on its protocol alone. What does not apply is empty.\n"
        "[Analysing](analysis.md) has the tables of an analysis.",
    )
    core = {
        name: [column for column in columns if not column.name.startswith("stim_")]
        for name, columns in table_columns(yoked.load("first")).items()
    }
    for name, columns in core.items():
        page.add(
            f"## `{name}.csv`", "Every protocol has these. Each factor and participant field adds one of its name."
        )
        table(page, name, columns)
    page.add("## `forms.csv`", "A protocol with a `form` writes it. These follow the columns that name the session.")
    table(page, "forms", FORM_COLUMNS)
    page.add(
        "## Events", "`Session.events` has these, and a BIDS export most of them. See [Events](recording.md#events)."
    )
    table(page, "events", EVENT_COLUMNS)
    page.add("## From the design")
    table(page, "design", SOMETIMES)
    used = [*OTHER_STIMULI, *find_all([yoked.load(name) for name in yoked.list_protocols()], Kind)]
    for family, (title, prefix, remark) in FAMILIES.items():
        known = {column.name for column in core["blocks" if family == "block step" else "trials"]}
        declared = {}
        for kind in sorted((kind for kind in used if kind.family == family), key=lambda kind: kind.kind):
            for column in kind.columns():
                if prefix + column.name not in known and not re.search(
                    "^second_|_blue$|_yellow$|_first$|_second$", column.name
                ):
                    declared.setdefault((prefix + column.name, column.type, column.help), {})[kind.kind] = None
        page.add(f"## {title}", remark)
        rows = [[f"`{name}`", kind, ", ".join(owners), text] for (name, kind, text), owners in declared.items()]
        page.table(["column", "type", "from", "meaning"], rows)
        page.surface += [f"column {family}: {name} {kind}" for name, kind, _ in declared]
        if prefix:
            page.add(
                "A composite's second part has the same with `stim_second_`. Intermixed "
                "dots have their colours' names in\n"
                "place of `left` and `right`, and two intervals have `first` and `second`. An item table adds its own "
                "columns, and a\n"
                "set those of its manifest, with `stim_condition`, `stim_level` and `stim_split`."
            )
    page.add(
        "## `manifest.csv` of a stimulus set", "The stimulus's own `stim_` columns stand after `correct_response`."
    )
    table(page, "manifest", [*MANIFEST_COLUMNS, file_column("study"), SPLIT_COLUMN])
    page.add("## `audit.csv` of a stimulus set")
    table(page, "audit", audit.COLUMNS)
    return page
