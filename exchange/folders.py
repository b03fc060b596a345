"""Writing a new folder whole or not at all, and naming what lies in it."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from yoked.core.errors import InputError
from yoked.core.locks import LOCK, is_locked, locked
from yoked.core.safe_writes import rename, replace_file, sync_folder, writing

File = tuple[str, bytes]
"""A path within the folder, and its content."""
_STAGE = ".unfinished"
_MOVING = ".moving"
"""In the stage: the names that are on their way out of it."""


def check_free(out: Path) -> None:
    try:
        taken = os.path.lexists(out) and (not out.is_dir() or set(out.iterdir()) - set(_leftovers(out)))
    except (OSError, ValueError) as error:
        raise InputError(f"{out}: cannot be used: {getattr(error, 'strerror', None) or error}") from error
    if taken:
        raise InputError(f"{out}: something is there already, and nothing is overwritten. Name a new or empty folder.")


def _leftovers(out: Path) -> list[Path]:
    """What a write that did not end has put into `out`."""
    listing = out / _STAGE / _MOVING
    moving = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []
    moved = [path for path in out.iterdir() if path.name in moving and not (out / _STAGE / path.name).exists()]
    return [*moved, out / _STAGE]


def _clear(out: Path) -> None:
    stage = out / _STAGE
    *moved, _ = _leftovers(out)
    for path in (*moved, *(path for path in stage.iterdir() if path.name != LOCK)):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def write_folder(out: Path, files: Iterable[File]) -> None:
    """Files appear once all are written, in their order. So the one that marks the folder as whole comes last."""
    check_free(out)
    stage, existed = out / _STAGE, out.exists()
    try:
        stage.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise InputError(f"{out}: cannot be made: {getattr(error, 'strerror', None) or error}") from error
    try:
        with writing(out, "Nothing was kept."), locked(stage):
            check_free(out)  # another process may have filled it meanwhile
            _fill(out, files)
    finally:
        if not is_locked(stage):
            shutil.rmtree(stage, ignore_errors=True)
        if not existed:
            with contextlib.suppress(OSError):  # it is empty only after a failure
                out.rmdir()
    sync_folder(out)


def _fill(out: Path, files: Iterable[File]) -> None:
    stage = out / _STAGE
    entries: dict[str, None] = {}
    try:
        _clear(out)
        for name, data in files:
            path = stage / name
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, data, sync=path.parent == stage)
            entries[name.partition("/")[0]] = None
        replace_file(stage / _MOVING, "\n".join(entries).encode())
        for entry in entries:
            rename(stage / entry, out / entry)
        (stage / _MOVING).unlink()
    except BaseException:
        with contextlib.suppress(OSError):
            _clear(out)
        raise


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
