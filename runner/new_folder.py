"""Giving a planned session its folder."""

import os
import re
import secrets
import shutil
from datetime import datetime
from pathlib import Path

from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError
from yoked.core.safe_writes import replace_file, sync_folder
from yoked.runner.planned_sessions import PlannedSession
from yoked.stimuli.image_files import MATERIALS, ImageFile
from yoked.storage.carried import carried_pictures, write_carried
from yoked.storage.folder import JOURNAL, write_info
from yoked.storage.tables import header


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text.rpartition("/")[2])[:32].strip("-") or "x"


def create(session: PlannedSession, out: Path, copies: dict[str, Path]) -> Path:
    """Make a session's folder. `copies` has the images that this run has already saved, to link to."""
    info = session.info
    may_decline = info.participant.kind == "human" and any(form.asks_consent for form in session.protocol.forms())
    who = "person" if may_decline else _slug(info.participant.id)  # an id must not outlive a refusal
    words = [f"{datetime.now():%Y%m%d-%H%M%S}", _slug(session.protocol.name), who]
    folder = out / "_".join([*words, *(["pilot"] if info.design.pilot else []), secrets.token_hex(3)])
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        if isinstance(error, FileExistsError) and folder.is_dir():
            return create(session, out, copies)
        raise InputError(f"{argument('out', out)}: no folder can be made here: {error.strerror}") from error
    try:
        pictures = {image.sha256: image.picture for image in session.protocol.find_all(ImageFile)}
        if session.carried:
            write_carried(folder, session.carried)
            pictures |= {p.sha256: (lambda p=p: p) for p in carried_pictures(session.carried)}
        for sha256, picture in pictures.items():
            path = folder / MATERIALS / f"{sha256}.png"
            path.parent.mkdir(exist_ok=True)
            try:
                os.link(copies[sha256], path)
            except (KeyError, OSError):
                replace_file(path, picture().png)
                copies[sha256] = path
        (folder / JOURNAL).touch()
        for table, columns in info.columns.items():
            (folder / f"{table}.csv").write_bytes(header(columns))
        write_info(folder, info.model_copy(update={"session": folder.name}))  # last: it makes this a session
        sync_folder(folder)
        sync_folder(out)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, OSError):
            raise YokedError(f"{folder}: the session could not be created: {error.strerror}") from error
        raise
    return folder
