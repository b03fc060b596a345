"""The export in the form of the Confidence Database (Rahnev and others 2020): data_NAME.csv and readme_NAME.txt."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from yoked.analysis.data.frames import csv_bytes
from yoked.analysis.data.pooled import dictionary
from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import printable, shell_line
from yoked.engine.scales import Scale
from yoked.exchange.contents import Cells, Contents, SessionContents, scale_lines
from yoked.exchange.folders import File, Names
from yoked.tables.cells import column_name
from yoked.tables.values import code, read_number

_TO_FILL = (
    "Contributors",
    "Citation",
    "Subject population",
    "Response device",
    "Experiment setting",
    "Experiment goal",
)
_RENAMED = {
    "task": "Task", "block": "Block", "trial": "Trial", "practice": "Training", "catch": "Catch", "pilot": "Pilot",
    "status": "Status", "participant_kind": "Participant_kind", "condition": "Condition", "group": "Group",
}  # fmt: skip
_REPLACED = {"correct_response", "response", "confidence", "correct", "rt_ms", "confidence_rt_ms", "visit"}
# An importer would take a further column with one of these names for the database's own.
_RESERVED = ("rt_decision", "rt_decconf", "rt_confidence", "practice", *_RENAMED.values())
_OF_A_CHOICE = ("response", "correct", "status", "rt_ms")
_UNRATED = "unrated "
_Codes = Mapping[tuple[Value, Value], str]


def files(data: Contents) -> Iterator[File]:
    """The database has one experiment a file, so nothing that an analysis keeps apart shares one."""
    groups: dict[tuple[object, ...], list[SessionContents]] = defaultdict(list)
    for session in data.sessions:
        row = session.row
        setup = () if row["participant_kind"] == "human" else (row["model_versions"], row["options"])
        scales = sorted(scale_lines([session]))
        design = session.design, bool(row["yoked_to"])
        groups[row["protocol"], row["participant_kind"], row["adapter"], *design, *setup, *scales].append(session)
    names, tables = Names("_"), {}
    for sessions in groups.values():
        row = sessions[0].row
        keys = ("protocol",) if row["participant_kind"] == "human" else ("protocol", "participant_kind", "adapter")
        name = names.claim("_".join(_for_file_name(row[key]) for key in keys))
        cells = _with_rated_choice(data.part("trials", sessions), sessions[0].rated)
        codes = _codes(cells)
        table = tables[f"data_{name}.csv"] = _table(data, sessions, cells, codes)
        yield f"readme_{name}.txt", _readme(data, name, sessions, list(table), cells, codes)
    yield "dictionary.csv", dictionary({name: list(table) for name, table in tables.items()})
    for name, table in tables.items():
        yield name, csv_bytes(list(table), {column.name: values for column, values in table.items()}, "NaN")


def _for_file_name(text: Value) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", str(text or "")).strip("-")[:60] or "x"


def _with_rated_choice(cells: Cells, rated: Mapping[str, str]) -> Cells:
    """The database has one response a row, which must be the one that was rated. The unnamed one moves aside."""
    changed = dict(cells)
    prefixes = [rated.get(str(task), "") for task in cells["task"]]
    for name in _OF_A_CHOICE if rated else ():
        changed[name] = [cells[prefix + name][row] for row, prefix in enumerate(prefixes)]
        changed[_UNRATED + name] = [
            value if prefix else None for value, prefix in zip(cells[name], prefixes, strict=True)
        ]
    return changed


def _codes(cells: Cells) -> _Codes:
    """Options that are no numbers become 1, 2, … in alphabetical order within each task."""
    options: dict[Value, set[str]] = defaultdict(set)
    for name in ("correct_response", "response"):
        for task, option in dict.fromkeys(zip(cells["task"], cells[name], strict=True)):
            options[task].update([] if option is None else [str(option)])
    codes: dict[tuple[Value, Value], str] = {}
    for task, own in options.items():
        numeric = all(read_number(option) is not None and code(option) == option for option in own)
        codes |= {(task, option): option if numeric else str(n) for n, option in enumerate(sorted(own), 1)}
    return codes


def _table(
    data: Contents, sessions: Sequence[SessionContents], cells: Cells, codes: _Codes
) -> dict[Column, Sequence[Value]]:
    numbers: dict[str, int] = {}
    visits: dict[Value, int] = {}
    counts: Counter[str] = Counter()
    for session in sorted(sessions, key=lambda session: session.visit):
        numbers.setdefault(session.subject, len(numbers) + 1)
        counts[session.subject] = visits[session.row["session"]] = max(counts[session.subject] + 1, session.visit)

    def each(values: Sequence[Value]) -> list[Value]:
        return [value for value, session in zip(values, sessions, strict=True) for _ in session.rows["trials"]]

    def coded(name: str) -> list[Value]:
        return list(map(codes.get, zip(cells["task"], cells[name], strict=True)))

    def seconds(name: str) -> list[Value]:
        return [None if time is None else round(float(time) / 1000, 12) for time in cells[name]]

    subject = each([numbers[session.subject] for session in sessions])
    visit = each([visits[session.row["session"]] for session in sessions])
    table: dict[Column, Sequence[Value]] = {
        Column("Subj_idx", "int", "The participant's number in this file."): subject,
        Column("Stimulus", "text", "The code of the right option."): coded("correct_response"),
        Column("Response", "text", "The code of the option chosen."): coded("response"),
        Column("Confidence", "float", "The rating as given."): cells["confidence"],
        Column("RT_dec", "float", "A person's response time, or a model's latency, in seconds."): seconds("rt_ms"),
        Column("RT_conf", "float", "As RT_dec, for the rating."): seconds("confidence_rt_ms"),
        Column("Accuracy", "bool", "1 if the response was right, 0 if it was wrong."): cells["correct"],
        Column("Visit", "int", "Counts the participant's sessions."): visit,
    }
    names = Names("_", (*(column.name for column in table), *_RESERVED))
    own = [c for c in data.columns_of("trials", sessions) if any(value is not None for value in cells[c.name])]
    own += (
        replace(column, name=_UNRATED + column.name, help=f"Of the choice with no name. {column.help}")
        for column in data.columns["trials"]
        if _UNRATED + column.name in cells
    )
    for column in sorted(own, key=lambda column: column.name not in _RENAMED):
        if column.name not in _REPLACED:
            name = _RENAMED.get(column.name) or names.claim(column_name(column.name).capitalize() or "Column")
            table[Column(name, column.type, column.help)] = cells[column.name]
    return table


def _import_command(name: str, scales: Mapping[str, Scale], cells: Cells) -> str:
    words = ["yoked", "import", "confidence-database", f"data_{name}.csv", "--out", f"./{name}", "--rt-unit", "s"]
    if any(level is not None for level in cells.get("level", ())):
        words += ["--level", "Level"]
    tasks = set(cells["task"])
    for task, scale in scales.items():
        if task in tasks:
            words.append(f"--scale={task}={':'.join(map(number_text, (scale.min, scale.max, scale.spacing)))}")
            if scale.probability:
                words.append(f"--probability={task}={':'.join(map(number_text, scale.probability))}")
    return shell_line(words)


def _readme(
    data: Contents,
    name: str,
    sessions: Sequence[SessionContents],
    columns: Sequence[Column],
    cells: Cells,
    codes: _Codes,
) -> bytes:
    options = defaultdict(list)
    for (task, option), number in codes.items():
        options[task].append(f"{number} = {option}")
    sizes = sorted(set(Counter(zip(cells["session"], cells["block"], strict=True)).values())) or [0]
    told = sum(feedback is not None for feedback in cells["feedback"])
    row = sessions[0].row
    known = row["state"] is not None or told
    who = data.summary(sessions)
    if row["participant_kind"] != "human":
        who.append(f"Participant: {row['adapter']}, with options {row['options']}.")
    lines = [
        *(f"{heading}: [to be filled in]" for heading in _TO_FILL),
        "",
        *who,
        "",
        "Stimulus and Response:",
        *(f"task {task}: {', '.join(own)}." for task, own in options.items()),
        *(
            f"In task {task}, Response, Accuracy, Status and RT_dec are of the choice “{prefix[:-1]}”, which was rated."
            for task, prefix in sessions[0].rated.items()
        ),
        "",
        "Confidence scale:",
        *(scale_lines(sessions) or ["[to be filled in]"]),
        "",
        f"Block size: {' to '.join(map(str, dict.fromkeys((sizes[0], sizes[-1]))))} trials.",
        f"Feedback: given on {told:,} of {len(cells['session']):,} trials." if known else "Feedback: [to be filled in]",
        "NaN fields: no response or rating was given, or the column does not apply to the trial.",
        "Training: rows with Training 1 are practice. Leave them out of an analysis, as those with Catch or Pilot 1.",
        "",
        "Columns:",
        *(f"{column.name}: {column.help}" for column in columns),
        "",
        "To read the file back into Yoked:",
        _import_command(name, sessions[0].scales, cells),
    ]
    return "\n".join([*map(printable, lines), ""]).encode()
