"""Writes report.html, the figures and the tables into a folder."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import Field

from yoked.analysis.data.frames import as_csv
from yoked.analysis.report import charts
from yoked.analysis.report.parts import Chart, Section
from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError, printable
from yoked.core.records import Record, read_json, read_record
from yoked.core.safe_writes import replace_file
from yoked.core.spec import FORMAT

REPORT, RECORD = "report.html", "analysis.json"
MOST_ROWS = 1000
"""Of one table on the page."""


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("yoked", "numpy", "scipy", "pandas", "statsmodels")}


class AnalysisRecord(Record):
    """analysis.json: what a report was made from, and the files that belong to it."""

    format: int = FORMAT
    plan: dict[str, Any] | None = None
    """With every default filled in. A neurofeedback run has none."""
    plan_sha256: str | None = None
    versions: dict[str, str] = Field(default_factory=library_versions)
    arms: dict[str, list[str]]
    """The sessions of each."""
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Page:
    title: str
    lead: str
    sections: Sequence[Section]
    record: AnalysisRecord
    banners: Sequence[str] = ()
    mark: str = ""
    """Written on every figure."""


def earlier_files(out: Path) -> set[str]:
    """What an earlier analysis wrote into `out`, which alone may be replaced."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{argument('out')}: {out} is a file. Name a folder.")
    if not (out / RECORD).exists():
        return set()
    if not isinstance(found := read_json(out / RECORD), dict) or "format" not in found:
        raise InputError(f"{out / RECORD} is not the record of an analysis. Choose another {argument('out')}.")
    there = (path for pattern in ("*.csv", "figures/*.svg", REPORT) for path in out.glob(pattern))
    return {path.relative_to(out).as_posix() for path in there} & {*read_record(out / RECORD, AnalysisRecord).files}


def write(page: Page, out: Path) -> Path:
    drawn = [part for section in page.sections for part in section.parts if isinstance(part, Chart)]
    pictures = {chart.name: charts.svg(chart.panels, page.mark) for chart in drawn}
    content = {f"figures/{name}.svg": picture for name, picture in pictures.items()}
    content |= {f"{name}.csv": as_csv(table) for section in page.sections for name, table in section.tables.items()}
    content[REPORT] = _html(page, pictures)

    earlier, record = earlier_files(out), page.record.model_copy(update={"files": tuple(content)})
    for name in content.keys() - earlier:
        if (out / name).exists():
            raise InputError(
                f"{out / name} is not from an analysis, and would be overwritten. Choose another {argument('out')}."
            )
    try:
        (out / "figures").mkdir(parents=True, exist_ok=True)
        for name in earlier:  # so that nothing of an older analysis passes for part of this one
            (out / name).unlink()
        replace_file(out / RECORD, record.model_dump_json(indent=1).encode() + b"\n")
        for name, data in content.items():
            replace_file(out / name, data, sync=False)
    except OSError as error:
        raise YokedError(f"{error.filename}: cannot be written: {error.strerror}. Is it open elsewhere?") from error
    return out / REPORT


def _html(page: Page, pictures: Mapping[str, bytes]) -> bytes:
    import jinja2

    def visible(value: object) -> object:
        return "\n".join(map(printable, value.split("\n"))) if isinstance(value, str) else value

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, finalize=visible)
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    sources = {name: base64.b64encode(picture).decode() for name, picture in pictures.items()}
    return template.render(page=page, pictures=sources, most_rows=MOST_ROWS).encode()
