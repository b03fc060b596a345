"""What ties a session's folder to one browser. It holds only hashes of secrets, and nothing about the person."""

import hashlib
import secrets
from pathlib import Path

from yoked.core.records import Record, read_record
from yoked.core.safe_writes import discard, replace_file, sync_folder
from yoked.core.spec import FORMAT

_TICKET, _NEW_LINK = "browser.json", ".new-link"


class Ticket(Record):
    format: int = FORMAT
    token_sha256: str
    tab: str
    """The newest tab, which alone may answer."""
    number: int
    """The place in the study that it holds, from 1."""
    id_param: str
    gone_after_s: float
    opened_s: float = 0
    """When a page last took the session, from its start."""
    has_screen_out_code: bool = False
    """The recruiter pays whoever is screened out, by that code."""


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def read_ticket(folder: Path) -> Ticket | None:
    """None if the server stopped between making the folder and telling the browser."""
    return read_record(folder / _TICKET, Ticket) if (folder / _TICKET).exists() else None


def write_ticket(folder: Path, ticket: Ticket) -> None:
    replace_file(folder / _TICKET, ticket.model_dump_json(indent=1).encode() + b"\n")
    sync_folder(folder)


def issue_token(folder: Path) -> str:
    """A token that the server, running or not, will take in place of the old one."""
    token = secrets.token_hex(16)
    replace_file(folder / _NEW_LINK, digest(token).encode())
    return token


def was_issued(folder: Path, token: str) -> bool:
    path = folder / _NEW_LINK
    return path.exists() and secrets.compare_digest(path.read_bytes(), digest(token).encode())


def forget_issued(folder: Path) -> None:
    discard(folder / _NEW_LINK)
