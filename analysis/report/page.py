"""Makes report.html and the files beside it."""

import base64
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from yoked.analysis.data.frames import as_csv
from yoked.analysis.report import drawing, folder, paper
from yoked.analysis.report.folder import FIGURES, REPORT, TRANSCRIPTS
from yoked.analysis.report.parts import MOST_ROWS, Chart, Examples, Page, Part, Place, Section, Text
from yoked.core.errors import printable

Transcribe = Callable[[str, int, str], bytes | None]
"""Gives the page of one trial of a model's session, with a link back to this address, if it can be made."""


@dataclass(frozen=True)
class _Laid:
    section: Section
    open: Sequence[Part]
    folded: Sequence[Part]


def write(
    page: Page,
    out: Path,
    *,
    all_figures: bool = False,
    transcribe: Transcribe | None = None,
    beside: Mapping[str, bytes] | None = None,
) -> Path:
    """The first figure and those of findings are also saved for a journal, and with `all_figures` each is."""
    laid = [_lay_out(section) for section in page.sections if section.parts]
    pictures = {}
    for name, chart in page.charts.items():
        size = drawing.FIRST_SCREEN if chart is page.summary.chart else drawing.PAGE
        (pictures[name],) = drawing.files(chart.panels, size, page.mark, "svg")
    content = {f"{FIGURES}/{name}.svg": picture for name, picture in pictures.items()}
    content |= {f"{name}.csv": as_csv(table) for name, table in page.tables.items()} | dict(beside or {})

    links: dict[tuple[str, int], str] = {}
    for section, trial in _model_trials(page):
        if transcribe and (transcript := transcribe(*trial, f"../{REPORT}#{section.anchor}")):
            links[trial] = f"{TRANSCRIPTS}/{len(links) + 1}.html"
            content[links[trial]] = transcript

    content |= paper.files(page, page.charts.values() if all_figures else page.for_paper)
    content[REPORT] = _html(page, laid, pictures, links, content.keys())
    return folder.save(out, content, page.record)


def _lay_out(section: Section) -> _Laid:
    if section.place is Place.OPEN:
        return _Laid(section, section.parts, [])
    if section.place is Place.FOLDED:
        return _Laid(section, [], section.parts)
    pictured: list[Part] = [part for part in section.parts if isinstance(part, Chart | Examples)]
    first = (pictured or [part for part in section.parts if not isinstance(part, Text)])[:1]
    warnings = [part for part in section.parts if isinstance(part, Text) and part.style == "warning"]
    shown = [*first, *warnings]
    return _Laid(section, shown, [part for part in section.parts if not any(part is one for one in shown)])


def _model_trials(page: Page) -> Iterator[tuple[Section, tuple[str, int]]]:
    for section in page.sections:
        examples = (one for part in section.parts if isinstance(part, Examples) for one in part.each)
        yield from ((section, trial) for example in examples for trial in example.transcripts.values())


def _html(
    page: Page,
    laid: Sequence[_Laid],
    pictures: Mapping[str, bytes],
    links: Mapping[tuple[str, int], str],
    saved_files: Collection[str],
) -> bytes:
    import jinja2

    def visible(value: object) -> object:
        return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, finalize=visible)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.render(
        page=page,
        unfolded=[each for each in laid if each.open],
        folded=[each for each in laid if not each.open],
        pictures=pictures,
        links=links,
        saved_files=saved_files,
        table_files=paper.table_files(page),
        most_rows=MOST_ROWS,
    ).encode()
