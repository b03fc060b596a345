"""From a session's folder back to the engine that ran it."""

from pathlib import Path

from pydantic import ValidationError

from yoked.engine.carried import read_carried
from yoked.engine.columns import table_columns
from yoked.engine.folder import INFO, Info
from yoked.engine.player import Player
from yoked.engine.protocol import Protocol
from yoked.engine.rehearsal import Rehearsal
from yoked.stimuli.errors import InputError
from yoked.stimuli.spec import first_problem


def stored_protocol(folder: Path, info: Info) -> Protocol:
    try:
        return Protocol.model_validate(info.protocol, context=folder)
    except ValidationError as error:
        hint = "If the session uses a kind of your own, define it first and call Yoked from that script."
        raise InputError(f"{first_problem(error).under('protocol').at(folder / INFO)}\n{hint}") from error


def stored_rehearsal(folder: Path, info: Info) -> Rehearsal:
    return Rehearsal(stored_protocol(folder, info), info.design, info.script, read_carried(folder, info))


def player_for(rehearsal: Rehearsal, info: Info) -> Player:
    """The engine at the session's start. A session keeps the columns that it began with, whatever Yoked has gained."""
    unlogged = {
        str(table): {column.name for column in columns} - {column.name for column in info.columns.get(table, ())}
        for table, columns in table_columns(rehearsal.protocol).items()
    }
    return Player(rehearsal.timeline(), unlogged)
