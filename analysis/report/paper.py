"""What goes from a report into a paper: figures at a column's width, tables for LaTeX and Word, and the methods."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from yoked.analysis.report import drawing, references
from yoked.analysis.report.folder import PAPER
from yoked.analysis.report.parts import Chart, Grid, Page, Place, slug
from yoked.core.errors import printable

_MOST_ROWS, _LONGEST_NAME = 300, 90
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=18mm]{geometry}
\usepackage{amssymb,array,longtable}
\begin{document}
"""
_LATEX = str.maketrans({
    **{sign: "\\" + sign for sign in "&%$#_{}"}, **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}",
    '"': "''", "“": "``", "”": "''", "–": "--", "…": r"\dots{}", "−": "$-$", "′": "$'$", "×": r"$\times$",
    "±": r"$\pm$", "°": r"$^\circ$", "▲": r"$\blacktriangle$", "▼": r"$\blacktriangledown$", "β": r"$\beta$",
    "κ": r"$\kappa$", "ρ": r"$\rho$", "Δ": r"$\Delta$", "₀": "$_0$", "₁": "$_1$", "₂": "$_2$",
})  # fmt: skip
"""LaTeX's own signs, and those that Yoked writes. Other letters stay, for the engine that a paper in them needs."""


def files(page: Page, charts: Iterable[Chart]) -> dict[str, bytes]:
    content = dict(_figures(page, charts))
    if tables := {name: with_title for name, _, with_title in _named_tables(page)}:
        content |= {f"{name}.tex": _latex(name, grid, page.mark).encode() for name, grid in tables.items()}
        inputs = "".join(f"\\input{{{name}}}\n" for name in tables)
        content["tables.tex"] = f"{_PREAMBLE}{inputs}\\end{{document}}\n".encode()
        content["tables.docx"] = _word(tables, page.mark)
    if page.methods:
        content["methods.txt"] = "\n\n".join(printable(text.text) for text in page.methods).encode() + b"\n"
        content["references.bib"] = references.bibtex(" ".join(text.text for text in page.methods)).encode()
    return {f"{PAPER}/{name}": data for name, data in content.items()}


def _figures(page: Page, charts: Iterable[Chart]) -> Iterator[tuple[str, bytes]]:
    for chart in charts:
        for column, width_mm in drawing.COLUMNS_MM.items():
            pdf, png = drawing.files(chart.panels, drawing.of_column(width_mm), page.mark, "pdf", "png")
            yield f"{chart.name}-{column}.pdf", pdf
            yield f"{chart.name}-{column}.png", png


def table_files(page: Page) -> dict[Grid, str]:
    """The LaTeX file of each table that has one."""
    return {grid: f"{PAPER}/{name}.tex" for name, grid, _ in _named_tables(page)}


def _named_tables(page: Page) -> Iterator[tuple[str, Grid, Grid]]:
    """Each name, its table, and the same with a title that can stand without the section.

    A name is the section's title and the table's first clause, such as `main-measures_means`.
    """
    uses: Counter[str] = Counter()
    for section in page.sections:
        grids = (part for part in section.parts if isinstance(part, Grid))
        for grid in (grid for grid in grids if grid.export or section.place is not Place.FOLDED):
            clause = re.split(r"[:?.] |with 95%", grid.title, flags=re.IGNORECASE)[0]
            name = "_".join(filter(None, [section.anchor, slug(clause)]))[:_LONGEST_NAME] or "table"
            uses[name] += 1
            name += f"-{uses[name]}" if uses[name] > 1 else ""
            is_complete = section.place is Place.FOLDED
            yield name, grid, grid if is_complete else replace(grid, title=f"{section.title}. {grid.title}")


def _caption(grid: Grid, mark: str) -> str:
    cut = f"The first {_MOST_ROWS} of {len(grid.rows):,} rows." if len(grid.rows) > _MOST_ROWS else ""
    return " ".join(filter(None, [f"{grid.title} ({mark})." if mark else f"{grid.title}.", grid.notes, cut]))


def _lines(cell: str) -> list[str]:
    return [printable(line) for line in cell.split("\n")]


def _shares(grid: Grid) -> list[float]:
    """Of the page's width, for each column. A number with its interval should not be broken, and a name may be."""
    widths = []
    for header, *cells in zip(grid.header, *grid.rows[:_MOST_ROWS], strict=True):
        lines = [line for cell in cells for line in _lines(cell)]
        longest_word = max(len(word) for text in (header, *lines) for word in re.split(r"[\s-]", text))
        widths.append(max(min(max(map(len, lines)), 28), min(longest_word, 28)) + 4)
    return [width / max(sum(widths), 90) for width in widths]


def _latex(name: str, grid: Grid, mark: str) -> str:
    def row(cells: Sequence[str]) -> str:
        texts = (r"\newline ".join(line.translate(_LATEX) for line in _lines(cell)) for cell in cells)
        return " & ".join(texts) + r" \tabularnewline"

    columns = "".join(rf">{{\raggedright}}p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep}}" for share in _shares(grid))
    caption = printable(_caption(grid, mark)).translate(_LATEX)
    head = [r"\hline", row(grid.header), r"\hline"]
    lines = [
        r"% Needs \usepackage{amssymb,array,longtable}",
        r"{\scriptsize\setlength{\tabcolsep}{2pt}\renewcommand{\arraystretch}{1.3}",
        rf"\begin{{longtable}}{{{columns}}}",
        rf"\caption{{{caption}}}\label{{tab:{name}}} \tabularnewline",
        *head,
        r"\endfirsthead",
        *head,
        r"\endhead",
        *map(row, grid.rows[:_MOST_ROWS]),
        r"\hline",
        r"\end{longtable}}",
    ]
    return "\n".join(lines) + "\n"


def _word(tables: Mapping[str, Grid], mark: str) -> bytes:
    import docx
    from docx.shared import Mm, Pt, RGBColor

    document = docx.Document()
    document.core_properties.author, document.core_properties.comments = "Yoked", ""
    document.styles["Normal"].font.size = Pt(7.5)
    document.styles["Caption"].font.color.rgb = RGBColor(0, 0, 0)
    page = document.sections[0]
    page.page_width, page.page_height, page.left_margin, page.right_margin = Mm(210), Mm(297), Mm(15), Mm(15)
    for number, grid in enumerate(tables.values(), 1):
        caption = document.add_paragraph(printable(f"Table {number}. {_caption(grid, mark)}"), "Caption")
        caption.paragraph_format.keep_with_next = True
        table = document.add_table(0, 0, "Table Grid")
        table.autofit = False
        for share in _shares(grid):
            table.add_column(Mm(180 * share))
        for cells in (grid.header, *grid.rows[:_MOST_ROWS]):
            for cell, text in zip(table.add_row().cells, cells, strict=True):
                cell.text = "\n".join(_lines(text))
        document.add_paragraph()
    out = io.BytesIO()
    document.save(out)
    return out.getvalue()
