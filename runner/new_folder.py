"""Giving a booked session its folder."""

import os
import re
import secrets
import shutil
from datetime import datetime
from pathlib import Path

from yoked.booking import Booking
from yoked.engine.carried import carried_pictures, write_carried
from yoked.engine.files import replace_file, sync_folder
from yoked.engine.folder import JOURNAL, write_info
from yoked.engine.tables import header
from yoked.stimuli.errors import InputError, YokedError
from yoked.stimuli.image_files import MATERIALS, ImageFile


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text.rpartition("/")[2])[:32].strip("-") or "x"


def create(booking: Booking, out: Path, copies: dict[str, Path]) -> Path:
    """Make a session's folder. `copies` has the images that this run has already saved, to link to."""
    info = booking.info
    words = [f"{datetime.now():%Y%m%d-%H%M%S}", _slug(booking.protocol.name), _slug(info.participant.id)]
    folder = out / "_".join([*words, *(["pilot"] if info.design.pilot else []), secrets.token_hex(3)])
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        if isinstance(error, FileExistsError) and folder.is_dir():
            return create(booking, out, copies)
        raise InputError(f"--out {out}: no folder can be made here: {error.strerror}") from error
    try:
        pictures = {image.sha256: image.picture for image in booking.protocol.find_all(ImageFile)}
        if booking.carried:
            write_carried(folder, booking.carried)
            pictures |= {p.sha256: (lambda p=p: p) for p in carried_pictures(booking.carried)}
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
