"""A model's transcript: each request as it had it, its raw reply, and what was read."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from yoked.core.arguments import PathLike, argument, check_count
from yoked.core.errors import InputError, YokedError, no_such, printable
from yoked.core.safe_writes import replace_file
from yoked.engine.steps.base import Row
from yoked.runner.messages import Printed, log, money
from yoked.runner.session.reading import Session
from yoked.runner.session.transcript import SentRequest, sent_requests
from yoked.stimuli.base import Still
from yoked.storage import tables
from yoked.storage.calls import CALL_COLUMNS, call_rows
from yoked.storage.folder import JOURNAL
from yoked.storage.journal import read_journal

if TYPE_CHECKING:
    import pandas as pd

_STATUSES = ("ok", "invalid", "truncated", "refused", "restated")
_GENERATOR = b'<meta name="generator" content="yoked show">'


@dataclass(frozen=True)
class Transcript(Printed):
    """Requests of one session. Printing it gives them as text, with each image as its size and hash.

    Attributes
    ----------
    path
        The page that was written, if one was asked for.
    """

    path: Path | None
    _title: str = field(repr=False)
    _exchanges: Sequence[tuple[Row, SentRequest]] = field(repr=False)

    @property
    def replies(self) -> "pd.DataFrame":
        """The rows of `Session.replies` that were selected."""
        return tables.frame([row for row, _ in self._exchanges], CALL_COLUMNS)

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield self._title
        for row, request in self._exchanges:
            yield from ("", f"=== {_heading(row)} ===")
            if request.shared:
                yield f"({_shared(request)})"
            for message in request.messages:
                yield from _quoted(message.role, "\n".join(map(_as_text, message.parts)))
            if row["thinking"]:
                yield from _quoted("thinking", str(row["thinking"]))
            yield from _quoted("reply", str(row["text"]))
            yield f"--> {_outcome(row)} ({_details(row)})"


def show(
    session: PathLike, *, status: str | None = None, trial: int | None = None, out: PathLike | None = None
) -> Transcript:
    """Give a model's transcript: each request as it had it, its raw reply and thinking, and what was read.

    Parameters
    ----------
    session
        A session's folder. It may be unfinished.
    status
        Keeps the questions at which some request was `ok`, `invalid`, `truncated` or `refused`, or `restated`.
    trial
        Keeps the questions of this trial.
    out
        An HTML file to write, with the images in it.

    Returns
    -------
    Transcript
        The requests that were selected, in order.

    Examples
    --------
    >>> session = yoked.run("first", lambda messages: "Left." if "left" in messages[-1].parts[-1] else "3", pilot=True)
    >>> yoked.show(session, trial=1).replies["value"].tolist()
    ['left']
    """
    found = _transcript(Session(session), status, trial)
    if out is None:
        return found
    _write(Path(out), _page(found))
    return replace(found, path=Path(out))


def trial_page(session: Path, trial: int, back: str) -> bytes | None:
    """For a report to link to. None if the session holds no transcript, as an exported one does not."""
    try:
        return _page(_transcript(Session(session), None, trial), back)
    except YokedError:
        return None


def _transcript(opened: Session, status: str | None, trial: int | None) -> Transcript:
    if status is not None and status not in _STATUSES:
        raise InputError(f"{argument('status')}: {no_such('status', status, _STATUSES)}")
    journal = read_journal(opened.path / JOURNAL)
    rows = list(call_rows(opened.info, journal))
    if not rows:
        raise InputError(
            f"{opened.path} holds no reply of a model. Its participant is {opened.info.participant.adapter}."
        )
    check_count("trial", trial, 1, max(int(row["trial"] or 1) for row in rows))
    places = {row["place"] for row in rows if status in (None, row["status"], "restated" * bool(row["restating"]))}
    chosen = [row for row in rows if row["place"] in places and trial in (None, row["trial"])]
    try:
        requests = sent_requests(opened, journal, {int(row["request"] or 0) for row in chosen})
    except YokedError as error:
        log.warning("Only the replies are shown, since the requests cannot be made again here: %s", error)
        requests = [SentRequest()] * len(chosen)
    if len(chosen) == len(rows) and trial is None:
        requests = [replace(request, own=()) for request in requests]  # a whole transcript has no history to fold
    what = f"Trial {trial} of " if trial else ""
    title = f"{what}{opened.info.participant.id} in {opened.id}: {len(chosen):,} of {len(rows):,} requests"
    return Transcript(None, title, list(zip(chosen, requests, strict=True)))


def _heading(row: Row) -> str:
    where = f"trial {row['trial']}" if row["trial"] else str(row["place"]).partition("/")[0]
    marks = [where, f"attempt {row['attempt']}" * (row["attempt"] != 1), "restating" * bool(row["restating"])]
    return f"Request {row['request']}: {', '.join(filter(None, [*marks, str(row['member'] or '')]))}"


def _shared(request: SentRequest) -> str:
    first = "message" if request.shared == 1 else f"{request.shared:,} messages"
    return f"It starts with the first {first} of the request above."


def _outcome(row: Row) -> str:
    if row["status"] != "ok":
        return f"no answer was read: {row['status']}"
    return f"read as “{row['value']}”" + (f", {row['read_as']}" if row["read_as"] else "")


def _details(row: Row) -> str:
    details = [str(row["model"] or "unknown model")]
    if row["finish"]:
        details.append(f"ended by {row['finish']}")
    if row["input_tokens"]:
        details.append(f"{row['input_tokens']:,} tokens in and {row['output_tokens']:,} out")
    if row["cost_usd"]:
        details.append(money(float(row["cost_usd"])))
    return ", ".join(details)


def _as_text(part: Still) -> str:
    return part if isinstance(part, str) else "<image {} × {}, sha256 {}>".format(*part.size, part.sha256)


def _quoted(label: str, text: str) -> Iterator[str]:
    """Indented, so that no reply can pass for a line of the transcript's own."""
    yield f"[{label}]"
    yield from (f"    {line}" if line else "" for line in text.split("\n"))


def _page(transcript: Transcript, back: str = "") -> bytes:
    """`back` is the address of the report that links to it."""
    import jinja2

    def visible(value: object) -> str:
        return "\n".join(map(printable, str(value).replace("\r\n", "\n").expandtabs(4).split("\n")))

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"visible": visible, "base64": lambda png: base64.b64encode(png).decode()}
    template = environment.from_string(files(__package__).joinpath("show.html").read_text("utf-8"))
    helpers = {"heading": _heading, "shared": _shared, "outcome": _outcome, "details": _details}
    return template.render(title=transcript._title, exchanges=transcript._exchanges, back=back, **helpers).encode()


def _write(path: Path, page: bytes) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{argument('out', path)}: expected a file that ends in .html")
    try:
        if path.exists():
            with path.open("rb") as earlier:
                if _GENERATOR not in earlier.read(500):
                    raise InputError(f"{argument('out', path)} is no transcript, and would be overwritten.")
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, page, sync=False)
    except OSError as error:
        raise InputError(f"{argument('out', path)} cannot be written: {error.strerror}") from error
