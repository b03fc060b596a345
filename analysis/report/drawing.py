"""Draws a chart with matplotlib, at the width of the page or of a journal's column."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from yoked.analysis.report.charts import Among, Panel, Strip

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FONT_PT = 9.5
_PNG_DPI = 400
_SAVING: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None, "Creator": None, "Format": None, "Type": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 1}},
}
"""Without dates, so that the same data give the same bytes."""


@dataclass(frozen=True)
class Size:
    width_in: float
    font_pt: float = _FONT_PT
    fixed: bool = False
    """Whether a figure of one panel also takes the whole width."""

    @property
    def scale(self) -> float:
        """Markers and lines are sized for the page's type, and shrink with it."""
        return self.font_pt / _FONT_PT


def of_column(width_mm: float) -> Size:
    return Size(width_mm / 25.4, 7, fixed=True)


PAGE, FIRST_SCREEN = Size(9.6), Size(6.4, fixed=True)
COLUMNS_MM = {"single": 89, "double": 183}


@contextlib.contextmanager
def _style(size: Size) -> Iterator[None]:
    import matplotlib

    style: dict[Any, Any] = {
        "font.size": size.font_pt, "axes.titlesize": size.font_pt, "axes.titleweight": "bold",
        "axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.8 * size.scale,
        "lines.markersize": 4.5 * size.scale, "lines.linewidth": 1.3 * size.scale, "legend.frameon": False,
        "axes.titley": 1.0, "svg.fonttype": "none", "svg.hashsalt": "yoked", "pdf.fonttype": 42,
        "text.parse_math": False, "text.usetex": False, "figure.autolayout": False,
        "figure.constrained_layout.use": False, "savefig.bbox": None, "axes.labelpad": 0.35 * size.font_pt,
    }  # fmt: skip
    style |= dict.fromkeys(("axes.labelsize", "xtick.labelsize", "ytick.labelsize", "legend.fontsize"), size.font_pt)
    style |= {f"{axis}tick.major.{length}": 0.35 * size.font_pt for axis in "xy" for length in ("size", "pad")}
    style |= {f"{axis}tick.major.width": 0.8 * size.scale for axis in "xy"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of glyphs that the font lacks
        yield


def files(
    panels: Sequence[Panel | Strip | Among], size: Size, mark: str, *formats: Literal["svg", "pdf", "png"]
) -> list[bytes]:
    drawn, saved = figure(panels, size, mark), []
    with _style(size):
        for format in formats:
            drawn.savefig(out := io.BytesIO(), format=format, dpi=_PNG_DPI, **_SAVING[format])
            saved.append(out.getvalue())
    return saved


def figure(panels: Sequence[Panel | Strip | Among], size: Size, mark: str = "") -> "Figure":
    """`mark` is written on the figure, so that it travels with the file."""
    from yoked.analysis.report import among, marks, panel_grid
    from yoked.analysis.report.sheet import Sheet

    with _style(size):
        sheet = Sheet(size.width_in * 72 / size.font_pt, size.font_pt, size.scale)
        if rows := [panel for panel in panels if isinstance(panel, Among)]:
            among.fill(sheet, rows)
            legend = {"people": {"ls": "", "marker": ".", "color": marks.GREY}}
            legend |= {arm.label: marks.look(arm.colour) for row in rows for arm in row.arms}
        else:
            panel_grid.fill(sheet, [panel for panel in panels if not isinstance(panel, Among)], whole_width=size.fixed)
            overlaid = (panel for panel in panels if isinstance(panel, Panel) and not panel.small)
            legend = {one.label: marks.look(one.colour) for panel in overlaid for one in panel.series if one.label}
        return sheet.finished(legend, mark)
