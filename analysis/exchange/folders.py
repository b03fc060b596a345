"""Writing a new folder whole or not at all, and naming what lies in it."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from yoked.core.errors import InputError, YokedError
from yoked.core.safe_writes import rename, replace_file, sync_folder

File = tuple[str, bytes]
"""A path within the folder, and its content."""
_STAGE = ".unfinished"


def check_free(out: Path) -> None:
    try:
        taken = os.path.lexists(out) and (not out.is_dir() or any(out.iterdir()))
    except (OSError, ValueError) as error:
        raise InputError(f"{out}: cannot be used: {getattr(error, 'strerror', None) or error}") from error
    if taken:
        raise InputError(f"{out}: something is there already, and nothing is overwritten. Name a new or empty folder.")


def write_folder(out: Path, files: Iterable[File]) -> None:
    """Files appear once all are written, in their order. So the one that marks the folder as whole comes last."""
    check_free(out)
    stage, existed = out / _STAGE, out.exists()
    try:
        stage.mkdir(parents=True)  # which also keeps a second process out
    except (OSError, ValueError) as error:
        raise InputError(f"{out}: cannot be made: {getattr(error, 'strerror', None) or error}") from error
    entries: dict[str, None] = {}
    try:
        for name, data in files:
            path = stage / name
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, data, sync=path.parent == stage)
            entries[name.partition("/")[0]] = None
        for entry in entries:
            rename(stage / entry, out / entry)
        stage.rmdir()
    except BaseException as error:
        for entry in entries:
            with contextlib.suppress(OSError):
                (out / entry).rename(stage / entry)
        shutil.rmtree(stage, ignore_errors=True)
        if not existed:
            with contextlib.suppress(OSError):
                out.rmdir()
        if isinstance(error, OSError):
            raise YokedError(f"{out}: cannot be written: {error.strerror or error}. Nothing was kept.") from error
        raise
    sync_folder(out)


class Names:
    """Hands out names that differ from one another, also where case is ignored."""

    def __init__(self, joint: str, taken: Iterable[str] = ()) -> None:
        self._joint, self._counts = joint, {name.casefold(): 1 for name in taken}

    def claim(self, wanted: str) -> str:
        name, key = wanted, wanted.casefold()
        while name.casefold() in self._counts:
            self._counts[key] += 1
            name = f"{wanted}{self._joint}{self._counts[key]}"
        self._counts[name.casefold()] = 1
        return name
