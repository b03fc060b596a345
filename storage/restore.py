"""From a session's folder back to the engine that ran it."""

from pathlib import Path

from pydantic import ValidationError

from yoked.engine.carried import read_carried
from yoked.engine.columns import table_columns
from yoked.engine.folder import INFO, OWN_KIND, Info
from yoked.engine.player import Player
from yoked.engine.protocol import Protocol
from yoked.engine.rehearsal import Rehearsal
from yoked.stimuli.errors import InputError
from yoked.stimuli.kinds import fingerprint
from yoked.stimuli.spec import first_problem


def stored_protocol(folder: Path, info: Info) -> Protocol:
    try:
        return Protocol.model_validate(info.protocol, context=folder)
    except ValidationError as error:
        raise InputError(first_problem(error).under("protocol").at(folder / INFO)) from error


def kind_versions(protocol: Protocol) -> dict[str, str]:
    """A user's kinds have no version number, so a session records a hash of their code."""
    return {f"{OWN_KIND}{kind.kind}": fingerprint(type(kind)) for kind in protocol.own_kinds()}


def changed_kinds(protocol: Protocol, info: Info) -> str:
    """A sentence to add to a mismatch, if an edit of the user's code could be its cause."""
    if not any(name.startswith(OWN_KIND) for name in info.versions):
        return ""  # which spares a walk over every stored item
    changed = [name for name, code in kind_versions(protocol).items() if info.versions.get(name, code) != code]
    return f" The code of the {' and the '.join(changed)} has changed since that session began." if changed else ""


def stored_rehearsal(folder: Path, info: Info) -> Rehearsal:
    return Rehearsal(stored_protocol(folder, info), info.design, info.script, read_carried(folder, info))


def player_for(rehearsal: Rehearsal, info: Info) -> Player:
    """The engine at the session's start. A session keeps the columns that it began with, whatever Yoked has gained."""
    unlogged = {
        str(table): {column.name for column in columns} - {column.name for column in info.columns.get(table, ())}
        for table, columns in table_columns(rehearsal.protocol).items()
    }
    return Player(rehearsal.timeline(), unlogged, changed_kinds(rehearsal.protocol, info))
