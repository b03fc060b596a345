"""Writes that a crash or a full disk cannot leave half done."""

import contextlib
import io
import os
import time
from pathlib import Path


def replace_file(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Give `path` this content, or leave it as it was."""
    temporary = path.with_name(f".{path.name}.new")
    try:
        with temporary.open("wb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        for wait in (0.05, 0.2, 1, None):  # on Windows, a reader or a virus scanner blocks a rename
            try:
                temporary.replace(path)
                break
            except PermissionError:
                if wait is None:
                    raise
                time.sleep(wait)
    except OSError:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise


def sync_folder(path: Path) -> None:
    """Make the names in a folder survive a power cut, where the system can."""
    with contextlib.suppress(OSError):
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


class Appender:
    """Adds whole lines to a file. A flush that failed or was interrupted can be done again."""

    def __init__(self, path: Path, size: int, *, sync: bool) -> None:
        self.path, self.size, self._sync = path, size, sync
        self._pending: list[bytes] = []
        self._file: io.FileIO | None = None

    def add(self, line: bytes) -> None:
        self._pending.append(line)

    def flush(self) -> None:
        if not self._pending:
            return
        data = b"".join(self._pending)
        self._file = file = self._file or self.path.open("r+b", buffering=0)
        try:
            file.seek(self.size)
            rest = memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]
            if self._sync:
                os.fsync(file.fileno())
        except OSError:
            file.truncate(self.size)
            raise
        self.size, self._pending = self.size + len(data), []

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
