"""Saves a report's files. They replace those of an earlier one only once all are on the disk."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from yoked.analysis.data.table_files import POOLED, REPORT_RECORD
from yoked.analysis.report.parts import AnalysisRecord
from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError
from yoked.core.records import read_json, read_record
from yoked.core.safe_writes import rename, replace_file

REPORT, RECORD = "report.html", REPORT_RECORD
FIGURES, PAPER, TRANSCRIPTS = "figures", "paper", "transcripts"
_NEW, _OLD = ".new-report", ".old-report"


def check(out: Path) -> None:
    """Refuse a folder that cannot take a report, before any work is done. It leaves nothing behind."""
    try:
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        if not nearest.is_dir():
            raise InputError(f"{argument('out')}: {nearest} is a file. Name a folder.")
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"\n")
    except OSError as error:
        raise InputError(f"{argument('out', out)} cannot be written: {error.strerror}") from error
    _earlier_files(out)


def _earlier_files(out: Path) -> list[str]:
    """What an earlier analysis wrote into `out`, which alone may be replaced."""
    if not (out / RECORD).exists():
        return []
    if not isinstance(found := read_json(out / RECORD), dict) or "format" not in found:
        raise InputError(f"{out / RECORD} is not the record of an analysis. Choose another {argument('out')}.")
    patterns = (REPORT, "*.csv", f"{POOLED}/*.csv", f"{FIGURES}/*.*", f"{PAPER}/*.*", f"{TRANSCRIPTS}/*.html")
    there = (path.relative_to(out).as_posix() for pattern in patterns for path in out.glob(pattern))
    listed = set(read_record(out / RECORD, AnalysisRecord).files)
    return [*(name for name in there if name in listed), RECORD]


def save(out: Path, content: Mapping[str, bytes], record: AnalysisRecord) -> Path:
    """The record comes first and goes last, so that it always lists what is there. The page does the reverse."""
    listing = record.model_copy(update={"files": tuple(content)}).model_dump_json(indent=1).encode() + b"\n"
    content = {RECORD: listing, **{name: content[name] for name in sorted(content, key=REPORT.__eq__)}}
    earlier = _earlier_files(out)
    for name in content.keys() - earlier:
        if (out / name).exists():
            raise InputError(
                f"{out / name} is not from an analysis, and would be overwritten. Choose another {argument('out')}."
            )
    try:
        for name, data in content.items():
            (out / _NEW / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(out / _NEW / name, data, sync=name in (RECORD, REPORT))
        leaving = [(out / name, out / _OLD / name) for name in earlier]
        _move_all([*leaving, *((out / _NEW / name, out / name) for name in content)])
    except OSError as error:
        place = Path(str(error.filename or out).replace(_NEW, "").replace(_OLD, ""))
        kept = " The earlier report is unchanged." if earlier else ""
        raise YokedError(f"{place}: the report cannot be written: {error.strerror}.{kept}") from error
    finally:
        shutil.rmtree(out / _NEW, ignore_errors=True)
    shutil.rmtree(out / _OLD, ignore_errors=True)
    return out / REPORT


def _move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Or else none, as when a spreadsheet holds one of the files open."""
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            rename(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            rename(target, source)
        raise
