"""Giving a planned session its folder."""

import os
import re
import secrets
import shutil
from datetime import datetime
from pathlib import Path

from yoked.adapters.browser.adapter import BROWSER
from yoked.core.errors import YokedError
from yoked.core.safe_writes import sync_folder
from yoked.engine.play.reach import items_in_reach
from yoked.engine.play.timeline import Carried
from yoked.engine.protocol.definition import Protocol
from yoked.runner.messages import no_folder
from yoked.runner.plan.sessions import PlannedSession
from yoked.storage.carried import carried_pictures, write_carried
from yoked.storage.folder import JOURNAL, Info, write_info
from yoked.storage.materials import Materials
from yoked.storage.tables import header


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text.rpartition("/")[2])[:32].strip("-") or "x"


def folder_name(session: PlannedSession) -> str:
    info = session.info
    may_decline = info.participant.kind == "human" and any(form.asks_consent for form in session.protocol.forms())
    # An id must not outlive a refusal, and a recruiter's id is personal.
    who = "person" if may_decline or info.participant.adapter == BROWSER else _slug(info.participant.id)
    words = [f"{datetime.now():%Y%m%d-%H%M%S}", _slug(session.protocol.name), who]
    return "_".join([*words, *(["pilot"] if info.design.pilot else []), secrets.token_hex(3)])


def create(session: PlannedSession, out: Path, materials: Materials | None = None) -> Path:
    """Make a session's folder. Sessions that are given the same `materials` share their files."""
    while os.path.exists(folder := out / folder_name(session)):  # noqa: PTH110 (Path.exists raises on a long name)
        pass
    fill_folder(folder, session.info, session.protocol, session.carried, materials or Materials())
    return folder


def fill_folder(folder: Path, info: Info, protocol: Protocol, carried: Carried | None, materials: Materials) -> None:
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise no_folder(folder.parent, error) from error
    try:
        materials.save(folder, protocol, items_in_reach(protocol, info.design, info.script))
        if carried:
            write_carried(folder, carried)
            materials.save_pictures(folder, carried_pictures(carried))
        (folder / JOURNAL).touch()
        for table, columns in info.columns.items():
            (folder / f"{table}.csv").write_bytes(header(columns))
        write_info(folder, info.model_copy(update={"session": folder.name}))  # last: it makes this a session
        sync_folder(folder)
        sync_folder(folder.parent)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, OSError):
            raise YokedError(f"{folder}: the session could not be created: {error.strerror}") from error
        raise
