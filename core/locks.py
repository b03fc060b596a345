"""Letting one process at a time write in a folder. The system frees a lock when its process dies."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from yoked.core.errors import YokedError

LOCK = ".lock"
FOREVER = -1


class Busy(YokedError):
    """Another process is writing there."""


@contextlib.contextmanager
def locked(folder: Path, wait_s: float = 0, name: str = LOCK) -> Iterator[None]:
    """A folder has a lock for each `name`."""
    lock = FileLock(folder / name, timeout=wait_s, thread_local=False)
    try:
        lock.acquire(poll_interval=0.005)
    except Timeout:
        raise Busy(f"{folder}: another process is writing here") from None
    try:
        yield
    finally:
        lock.release()


def is_locked(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    try:
        with locked(folder):
            return False
    except Busy:
        return True
    except OSError:  # a copy that may only be read
        return False
