"""Writes report.html, the figures and the tables into a folder."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from yoked.analysis.frames import as_csv
from yoked.analysis.report import charts
from yoked.analysis.report.parts import Chart, Section
from yoked.engine.files import replace_file
from yoked.stimuli.errors import InputError, YokedError, printable
from yoked.stimuli.records import read_json
from yoked.stimuli.spec import FORMAT

REPORT, RECORD = "report.html", "analysis.json"
MOST_ROWS = 1000
"""Of one table on the page."""


@dataclass(frozen=True)
class Page:
    title: str
    lead: str
    sections: Sequence[Section]
    banners: Sequence[str] = ()
    mark: str = ""
    """Written on every figure."""


def earlier_files(out: Path) -> set[str]:
    """What an earlier analysis wrote into `out`, which alone may be replaced."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out: {out} is a file. Name a folder.")
    record = read_json(out / RECORD) if (out / RECORD).exists() else {"files": []}
    names = record.get("files") if isinstance(record, dict) else None
    if not isinstance(names, list):
        raise InputError(f"{out / RECORD} is not the record of an analysis. Choose another --out.")
    there = {
        path.relative_to(out).as_posix() for pattern in ("*.csv", "figures/*.svg", REPORT) for path in out.glob(pattern)
    }
    return there.intersection(map(str, names))


def write(page: Page, out: Path, record: Mapping[str, Any]) -> Path:
    """`record` is kept beside the report, with the list of its files."""
    drawn = [part for section in page.sections for part in section.parts if isinstance(part, Chart)]
    pictures = {chart.name: charts.svg(chart.panels, page.mark) for chart in drawn}
    content = {f"figures/{name}.svg": picture for name, picture in pictures.items()}
    content |= {f"{name}.csv": as_csv(table) for section in page.sections for name, table in section.tables.items()}
    content[REPORT] = _html(page, pictures)

    earlier = earlier_files(out)
    for name in content.keys() - earlier:
        if (out / name).exists():
            raise InputError(f"{out / name} is not from an analysis, and would be overwritten. Choose another --out.")
    try:
        (out / "figures").mkdir(parents=True, exist_ok=True)
        for name in earlier:  # so that nothing of an older analysis passes for part of this one
            (out / name).unlink()
        replace_file(out / RECORD, json.dumps({"format": FORMAT, **record, "files": list(content)}, indent=1).encode())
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
