"""Writing a session folder as the session runs, by one process at a time."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from yoked.core.errors import InputError, YokedError
from yoked.core.safe_writes import MAX_PATH, Appender, discard, replace_file
from yoked.core.text_files import read_bytes
from yoked.engine.play.timeline import Finished
from yoked.engine.replies import Reply
from yoked.engine.turn import Turn
from yoked.stimuli.base import pictures_in
from yoked.stimuli.image_files import MAX_IMAGE_BYTES, read_picture
from yoked.stimuli.picture import Picture, is_whole_png
from yoked.storage import tables
from yoked.storage.folder import INFO, JOURNAL, STIMULI, Info, picture_path
from yoked.storage.journal import Journal, line, turn_line
from yoked.storage.replay import filled

_RESERVE_BYTES = 128 * 1024


class Busy(YokedError):
    """Another process is writing the session."""


@contextlib.contextmanager
def locked(folder: Path, wait_s: float = 0) -> Iterator[None]:
    """Hold the session's lock. The system frees it when the process dies."""
    lock = FileLock(folder / ".lock", timeout=wait_s, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise Busy(f"{folder}: another process is writing here") from None
    try:
        yield
    finally:
        lock.release()


def pictures(turn: Turn) -> Iterator[Picture]:
    return pictures_in(part for screen in turn.screens for part in screen.parts)


def picture_fault(folder: Path, sha256: str) -> str | None:
    path = picture_path(folder, sha256)
    try:
        return None if read_picture(path).sha256 == sha256 else f"{path}: its pixels are not the ones that were shown"
    except InputError as error:
        return str(error)


class Writer:
    """Gathers what happens in memory, and touches the disk only in `flush`."""

    def __init__(self, folder: Path, info: Info, journal: Journal) -> None:
        """Cut off the journal's torn tail, and write the tables again from it."""
        self._folder = folder
        self._formats = {table: tables.Format(columns, info.identity()) for table, columns in info.columns.items()}
        self._is_complete = info.state == "complete"
        self._saved: set[str] = set()
        self._pictures: list[Picture] = []
        self._reserve = folder / ".reserve"
        discard(self._reserve)
        if journal.path.stat().st_size > journal.size:
            os.truncate(journal.path, journal.size)
        self._journal = Appender(folder / JOURNAL, journal.size, sync=True)
        self._tables = {}
        for table, columns in info.columns.items():
            content = tables.header(columns) + b"".join(map(self._formats[table].line, journal.rows(table)))
            replace_file(folder / f"{table}.csv", content, sync=False)
            self._tables[table] = Appender(folder / f"{table}.csv", len(content), sync=False)
        (folder / STIMULI).mkdir(exist_ok=True)
        if len(str(longest := picture_path(folder.absolute(), "0" * 64))) > MAX_PATH:
            replace_file(longest, b"", sync=False)  # so that a path that is too long is found before the first trial
            discard(longest)

    @property
    def journal_bytes(self) -> int:
        return self._journal.size

    def reserve(self) -> None:
        """Hold the files open, and some space to give back when the disk fills, so that the last answers fit."""
        for file in (self._journal, *self._tables.values()):
            file.open()
        with contextlib.suppress(PermissionError):  # an earlier one is still there, and in use
            self._reserve.write_bytes(os.urandom(_RESERVE_BYTES + (self._folder / INFO).stat().st_size))

    def mend_pictures(self, turn: Turn) -> None:
        """Images are not synced, since they can be drawn again. This does so for a replayed turn."""
        for picture in pictures(turn):
            if picture.sha256 not in self._saved and not self._is_sound(picture):
                self._save(picture)
            self._saved.add(picture.sha256)

    def _is_sound(self, picture: Picture) -> bool:
        """Someone may be waiting to go on, so pixels are decoded only when a complete session is repaired."""
        if self._is_complete:
            return picture_fault(self._folder, picture.sha256) is None
        try:
            return is_whole_png(read_bytes(picture_path(self._folder, picture.sha256), MAX_IMAGE_BYTES))
        except InputError:
            return False

    def _save(self, picture: Picture) -> None:
        picture_path(self._folder, picture.sha256).write_bytes(picture.png)

    def turn(self, turn: Turn, reply: Reply) -> None:
        self._journal.add(turn_line(turn, reply))
        for picture in pictures(turn):
            if picture.sha256 not in self._saved:
                self._saved.add(picture.sha256)
                self._pictures.append(picture)

    def finished(self, event: Finished) -> None:
        if event.table:
            rows = [filled(row) for row in event.rows]
            lines = [self._formats[event.table].line(row) for row in rows]
            self._journal.add(line({"type": event.table, "rows": rows}))
            self._tables[event.table].add(b"".join(lines))

    def note(self, **entry: object) -> None:
        self._journal.add(line(entry))

    def flush(self) -> None:
        self._journal.flush()
        for table in self._tables.values():
            with contextlib.suppress(PermissionError):  # another program has locked it; its rows wait for a later flush
                table.flush()
        while self._pictures:
            self._save(self._pictures[-1])
            self._pictures.pop()

    def close(self) -> None:
        discard(self._reserve)
        try:
            self.flush()
            for table in self._tables.values():
                table.flush()
        finally:
            for file in (self._journal, *self._tables.values()):
                file.close()
