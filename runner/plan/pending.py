"""A run's record of the sessions that it is to hold, from which a resume makes any folder that is still missing."""

import contextlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from yoked.core.errors import YokedError
from yoked.core.locks import locked
from yoked.core.safe_writes import replace_file, sync_folder
from yoked.engine.protocol.definition import Protocol
from yoked.runner.messages import command, no_folder
from yoked.runner.plan.new_folder import create, fill_folder, folder_name
from yoked.runner.plan.sessions import PlannedSession
from yoked.runner.session.reading import Interrupted, Unfinished
from yoked.storage.folder import INFO, JOURNAL, Info, is_session
from yoked.storage.materials import Materials, unpack_images
from yoked.storage.restore import stored_protocol

_PREFIX, _LIST = ".planned-", "sessions.jsonl"
_SHARED = ("protocol", "columns")
"""A line leaves these out where they are those of the line before."""
_WAIT_S = 3600


def create_all(planned: Sequence[PlannedSession], out: Path) -> list[Path]:
    """Give each session its folder. Whatever stops this, either none is made, or `create_missing` makes the rest."""
    unpack_images(session.rehearsal for session in planned)
    if len(planned) < 2:
        return [create(session, out) for session in planned]
    record = out / f"{_PREFIX}{secrets.token_hex(4)}"
    names: set[str] = set()
    infos = []
    for session in planned:
        while (name := folder_name(session)) in names or (out / name).exists():
            pass
        names.add(name)
        infos.append(session.info.model_copy(update={"session": name}))
    try:
        record.mkdir(parents=True)
    except OSError as error:
        raise no_folder(out, error) from error
    materials = Materials()
    with locked(record):
        try:
            for protocol in {id(session.protocol): session.protocol for session in planned}.values():
                materials.save(record, protocol, {})
            replace_file(record / _LIST, b"".join(_lines(infos)))
        except BaseException as error:
            shutil.rmtree(record, ignore_errors=True)
            if not isinstance(error, OSError):
                raise
            raise YokedError(
                f"{out}: the run could not be recorded, so nothing was started: {error.strerror}"
            ) from error
        sync_folder(record)
        way_on = f"To make and run all {len(infos):,} sessions: {command('yoked', 'resume', out)}"
        try:
            for info, session in zip(infos, planned, strict=True):
                fill_folder(out / info.session, info, session.protocol, None, materials)
        except KeyboardInterrupt:
            raise Interrupted(f"Stopped before any trial. {way_on}") from None
        except YokedError as error:
            raise Unfinished(f"{error}\n{way_on}") from error
        (record / _LIST).unlink()
    shutil.rmtree(record, ignore_errors=True)
    return [out / info.session for info in infos]


def _lines(infos: Sequence[Info]) -> Iterator[bytes]:
    for before, info in zip([None, *infos], infos, strict=False):
        same = {key for key in _SHARED if before and getattr(before, key) == getattr(info, key)}
        yield info.model_dump_json(exclude=same).encode() + b"\n"


def records_under(path: Path) -> list[Path]:
    found: list[Path] = []
    for root, folders, _ in os.walk(path):
        found += (Path(root, name) for name in folders if name.startswith(_PREFIX))
        if is_session(Path(root)):
            folders.clear()
    return [record for record in found if (record / _LIST).is_file()]


def create_missing(path: Path) -> None:
    """Make the folders that stopped runs under `path` recorded and did not get to."""
    for record in records_under(path):
        with contextlib.suppress(FileNotFoundError), locked(record, _WAIT_S):  # its own run may still be at it
            protocols: dict[int, Protocol] = {}
            materials = Materials()
            for info, version in _read(record):
                if not is_session(folder := record.parent / info.session):
                    if version not in protocols:
                        protocols[version] = stored_protocol(record, info)
                    _clear_half_made(folder)
                    fill_folder(folder, info, protocols[version], None, materials)
            (record / _LIST).unlink()
        shutil.rmtree(record, ignore_errors=True)


def _read(record: Path) -> Iterator[tuple[Info, int]]:
    """Each session, with the number of the line that holds its protocol."""
    shared: dict[str, Any] = {}
    version = 0
    for number, line in enumerate((record / _LIST).read_bytes().splitlines(), 1):
        try:
            entry = json.loads(line)
            shared |= {key: entry[key] for key in _SHARED if key in entry}
            info = Info.model_validate(shared | entry)
            if not re.fullmatch(r"\d[\w-]+", info.session):
                raise ValueError(info.session)
        except (ValueError, TypeError, ValidationError) as error:
            way = "Delete its folder to go on without the sessions that it lists."
            raise YokedError(f"{record / _LIST}:{number}: this line is damaged. {way}") from error
        version = number if "protocol" in entry else version
        yield info, version


def _clear_half_made(folder: Path) -> None:
    if (folder / JOURNAL).is_file() and (folder / JOURNAL).stat().st_size:
        raise YokedError(f"{folder}: it has a journal but no {INFO}. Restore that from a copy, or move it away.")
    shutil.rmtree(folder, ignore_errors=True)
