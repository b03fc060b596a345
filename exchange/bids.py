"""The export to the Brain Imaging Data Structure, as behavioural data with each person's timed events."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from yoked.analysis.data.descriptions import BIDS_DERIVED, EXPORT
from yoked.core.columns import Column, Value
from yoked.core.version import __version__
from yoked.engine.protocol.clock import CLOCK_COLUMNS
from yoked.engine.protocol.log_columns import CORE
from yoked.engine.steps.base import Row
from yoked.exchange.contents import Cells, Contents, SessionContents, scale_lines
from yoked.exchange.export_description import description
from yoked.exchange.folders import File, Names
from yoked.storage import tables
from yoked.storage.events import EVENT_COLUMNS, event_rows
from yoked.storage.journal import read_journal

BIDS_VERSION = "1.10.0"
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
# BIDS gives these names a meaning of its own.
_RESERVED = (
    "onset", "duration", "sample", "trial_type", "response_time", "stim_file", "channel", "hed", "participant_id",
)  # fmt: skip
_ID = Column("participant_id", "text", "The participant's label in this data set.")
_ADDED = (
    Column("trial_type", "text", "The task's name."),
    Column("response_time", "float", "A person's response time, in seconds. n/a for models and simulated observers."),
)
_OF_EVENTS = [column for column in EVENT_COLUMNS if column.name not in ("onset_ms", "duration_ms", "rt_ms")]
_EVENTS = (
    Column("onset", "float", "From the zero of the block's clock. On no clock, from the session's start."),
    Column("duration", "float", "How long it really stayed. For a question with a timed stimulus, how long that did."),
    Column(
        "trial_type",
        "text",
        "The step that showed the screen, with _response for its answer. Or as `event`. "
        "A trial's stimulus has the trial's own trial_type, if its conditions have such a column.",
    ),
    Column("response_time", "float", "Of a response, on its own row and on its question's."),
    *_OF_EVENTS,
)
_OF_TRIALS = {
    "block", "task", "practice", "catch", "level", "correct_response", "response", "correct", "status", "confidence",
    "repeated",
}  # fmt: skip
_MADE_BY = {"StimulusPresentation": {"SoftwareName": "Yoked", "SoftwareVersion": __version__}}
_UNITS = {".*_ms": "ms", ".*_deg": "deg", "response_time|onset|duration": "s"}
_README = (
    "",
    "Each _beh.tsv holds one session, with a row a trial. A BIDS task is a protocol, and a BIDS session a visit.",
    "Each task's _beh.json explains its columns. participants.tsv says which participants are people.",
    "A person's _events.tsv has a row for each screen and response. Each zero of a block's clock begins a run.",
    f"{BIDS_DERIVED} holds a row for each block and task, with its estimates, and a row for each session.",
    f"`yoked analyze` reads this folder, with the designs in {BIDS_DERIVED}/{EXPORT}.",
    r"In text, \t, \n and \r stand for a tab and line ends, \\ for a backslash, and n\/a for the text n/a.",
    "A text that a spreadsheet would run as a formula has an apostrophe before it.",
)


def label(text: Value, default: str) -> str:
    """Letters and digits only, which is all that BIDS allows."""
    return re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", str(text or "")))[:40] or default


def files(data: Contents) -> Iterator[File]:
    subjects: dict[str, list[SessionContents]] = defaultdict(list)
    protocols: dict[Value, list[SessionContents]] = defaultdict(list)
    for session in data.sessions:
        subjects[session.subject].append(session)
        protocols[session.row["protocol"]].append(session)
    names, task_names = Names("x"), Names("x")
    labels = {key: "sub-" + names.claim(label(own[0].row["participant"], "unnamed")) for key, own in subjects.items()}
    tasks = {protocol: task_names.claim(label(protocol, "task")) for protocol in protocols}
    columns = {protocol: data.columns_of("trials", own) for protocol, own in protocols.items()}
    headers = {protocol: _free(own) for protocol, own in columns.items()}

    paths = {}
    described: dict[Value, list[Column]] = defaultdict(list)
    for subject, own in subjects.items():
        places = [(session.visit, session.row["protocol"]) for session in own]
        counts, runs = Counter(places), Counter[tuple[int, Value]]()
        for session, place in zip(own, places, strict=True):
            (visit, protocol), sub = place, labels[subject]
            runs[place] += 1
            run = f"_run-{runs[place]}" if counts[place] > 1 else ""
            path = f"{sub}/ses-{visit}/beh/{sub}_ses-{visit}_task-{tasks[protocol]}{run}_beh.tsv"
            paths[session.row["session"]] = path
            cells = data.part("trials", [session])
            is_person = session.row["participant_kind"] == "human"
            times = [round(float(rt) / 1000, 12) if is_person and rt is not None else None for rt in cells["rt_ms"]]
            values = (cells[column.name] for column in columns[protocol])
            yield path, _tsv([*_ADDED, *headers[protocol]], [cells["task"], times, *values])
            if runs_of_events := _runs(session) if is_person else {}:
                of_trials = _of_trials(columns[protocol], session)
                described[protocol] += _free(of_trials, _EVENTS)
                for number, rows in runs_of_events.items():
                    entities = _entities(number, runs[place] if run else None, has_clock=any(runs_of_events))
                    name = f"{path.removesuffix(f'{run}_beh.tsv')}{entities}_events.tsv"
                    yield name, _events_tsv(rows, of_trials, cells)
    for protocol, own in protocols.items():
        about = {"TaskName": protocol or tasks[protocol], "TaskDescription": " ".join(data.summary(own))}
        sidecar = _sidecar([*_ADDED, *headers[protocol]])
        sidecar["confidence"]["Description"] = " ".join([sidecar["confidence"]["Description"], *scale_lines(own)])
        yield f"task-{tasks[protocol]}_beh.json", _json({**sidecar, **about})
        if protocol in described:
            yield (
                f"task-{tasks[protocol]}_events.json",
                _json(_sidecar([*_EVENTS, *described[protocol]]) | about | _MADE_BY),
            )

    yield from _participants(data, subjects, labels)
    yield from _derived(data, labels, paths)
    yield "README", data.readme(_README)
    name = ", ".join(str(protocol or tasks[protocol]) for protocol in protocols)
    yield "dataset_description.json", _description(name, "raw")


def _runs(session: SessionContents) -> dict[int, list[Row]]:
    """A person's events under the number of their clock's zero, from 1. Those on no clock are under 0."""
    numbers: dict[Value, int] = {None: 0}
    runs = defaultdict(list)
    for row in event_rows(read_journal(session.journal)) if session.journal else ():
        if row.get("onset_ms") is not None:
            runs[numbers.setdefault(row["zero_ms"], len(numbers))].append(row)
    return runs


def _entities(run: int, repeat: int | None, *, has_clock: bool) -> str:
    """Each zero makes a run, as in the recording. `repeat` tells apart the sessions of one visit."""
    if not has_clock:
        return f"_run-{repeat}" if repeat else ""
    acquisition = f"{repeat or ''}{'' if run else 'noclock'}"
    return (f"_acq-{acquisition}" if acquisition else "") + (f"_run-{run}" if run else "")


def _of_trials(columns: Sequence[Column], session: SessionContents) -> list[Column]:
    """The columns of a trial that each of its events repeats: what was shown, and what was answered."""
    left_out = {column.name for column in (*CORE["trials"], *CLOCK_COLUMNS)} - _OF_TRIALS | session.private
    return [column for column in columns if column.name not in left_out]


def _events_tsv(rows: Sequence[Row], of_trials: Sequence[Column], trials: Cells) -> bytes:
    def seconds(ms: Value, since: Value = None) -> float | None:
        return None if ms is None else round((float(ms) - float(since or 0)) / 1000, 5)

    own_types: dict[tuple[Value, Value], Value] = {}
    if any(column.name == "trial_type" for column in of_trials):
        stimuli = zip(trials["trial"], trials["onset_ms"], strict=True)
        own_types = dict(zip(stimuli, trials["trial_type"], strict=True))

    def kind(row: Row) -> Value:
        own = own_types.get((row.get("trial"), row["onset_ms"]))
        if row["event"] == "screen" and own not in (None, ""):
            return own
        name = row.get("step") or row.get("screen")
        return {"screen": name, "response": f"{name}_response"}.get(str(row["event"]), row["event"])

    values: list[Sequence[Value]] = [
        [seconds(row["onset_ms"], row["zero_ms"]) for row in rows],
        [seconds(row.get("duration_ms")) for row in rows],
        list(map(kind, rows)),
        [seconds(row.get("rt_ms")) for row in rows],
        *([row.get(column.name) for row in rows] for column in _OF_EVENTS),
    ]
    for column in of_trials:
        by_trial = dict(zip(trials["trial"], trials[column.name], strict=True))
        values.append([by_trial.get(row.get("trial")) for row in rows])
    return _tsv([*_EVENTS, *_free(of_trials, _EVENTS)], values)


def _participants(
    data: Contents, subjects: Mapping[str, Sequence[SessionContents]], labels: Mapping[str, str]
) -> Iterator[File]:
    rows = [own[0].row for own in subjects.values()]
    shown = [c for c in data.columns["trials"] if c.name in ("participant", "participant_kind", "adapter")]
    # Without this column, BIDS takes every participant for a person.
    species = Column("species", "text", "homo sapiens for a person. n/a for models and simulated observers.")
    kinds = ["homo sapiens" if row["participant_kind"] == "human" else None for row in rows]
    values: list[Sequence[Value]] = [list(labels.values()), kinds, *([row[c.name] for row in rows] for c in shown)]
    yield "participants.tsv", _tsv([_ID, species, *shown], values)
    yield "participants.json", _json(_sidecar([species, *shown]))


def _derived(data: Contents, labels: Mapping[str, str], paths: Mapping[Value, str]) -> Iterator[File]:
    """BIDS has no place for a row a block, nor for two sessions of one visit, so these tables stand apart."""
    columns, cells = data.session_table()
    file = Column("filename", "text", "The session's trials, from the top of the data set.")
    parts: dict[str, tuple[Sequence[Column], Cells]] = {
        "sessions": ([file, *columns], {"filename": [paths[id] for id in cells["session"]], **cells}),
        "blocks": (data.columns["blocks"], data.tables["blocks"]),
    }
    owners = {session.row["session"]: labels[session.subject] for session in data.sessions}
    for name, (own, values) in parts.items():
        header, ids = [_ID, *_free(own)], [owners[session] for session in values["session"]]
        yield f"{BIDS_DERIVED}/{name}.tsv", _tsv(header, [ids, *(values[column.name] for column in own)])
        yield f"{BIDS_DERIVED}/{name}.json", _json(_sidecar(header))
    yield f"{BIDS_DERIVED}/{EXPORT}", description(data)
    yield f"{BIDS_DERIVED}/dataset_description.json", _description("Blocks and sessions", "derivative")


def _free(columns: Sequence[Column], beside: Sequence[Column] = ()) -> list[Column]:
    """Rename the columns whose names BIDS reserves, in a table or in its sidecar."""
    names = Names("_", (column.name for column in columns))
    taken = (*_RESERVED, "taskname", "taskdescription", "instructions", *(column.name for column in beside))
    return [replace(c, name=names.claim(f"yoked_{c.name}")) if c.name.casefold() in taken else c for c in columns]


def _cell(value: Value, column: Column) -> str:
    if value is None or value == "":
        return "n/a"
    if column.type != "text":
        return tables.cell(value, column)
    text = "n\\/a" if value == "n/a" else str(value).translate(_ESCAPES)
    cell = tables.cell(text, column)
    return cell if '"' in text else cell.strip('"')  # between tabs, a comma needs no quotes


def _tsv(columns: Sequence[Column], values: Sequence[Sequence[Value]]) -> bytes:
    texts = []
    for column, own in zip(columns, values, strict=True):
        texts.append(map({value: _cell(value, column) for value in set(own)}.__getitem__, own))
    lines = ["\t".join(column.name for column in columns), *map("\t".join, zip(*texts, strict=True)), ""]
    return "\n".join(lines).encode()


def _sidecar(columns: Sequence[Column]) -> dict[str, dict[str, str]]:
    sidecar = {}
    for column in columns:
        words = f"{column.help} 1 is true and 0 false." if column.type == "bool" else column.help
        sidecar[column.name] = {"Description": words}
        if unit := next((unit for name, unit in _UNITS.items() if re.fullmatch(name, column.name)), None):
            sidecar[column.name] |= {"Units": unit} if column.type in ("int", "float") else {}
    return sidecar


def _json(content: Mapping[str, object]) -> bytes:
    return json.dumps(content, indent=1, ensure_ascii=False).encode() + b"\n"


def _description(name: str, kind: str) -> bytes:
    made = [{"Name": "Yoked", "Version": __version__}]
    return _json({"Name": name, "BIDSVersion": BIDS_VERSION, "DatasetType": kind, "GeneratedBy": made})
