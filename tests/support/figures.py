"""Reads a figure as a person would, from matplotlib's own measurements of what it would draw."""

import re
import warnings
from collections import Counter
from itertools import combinations

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg

from yoked.analysis.report import drawing

SINGLE = drawing.of_column(89)
SMALLEST_PT = 6
_DPI = 360
_ODD_NUMBER = re.compile(r"\de[−+-]?\d|^[−-]0\.?0*%?$|^(nan|inf|\?)")


def texts_of(figure):
    """Every text that would be drawn."""
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]
    for axes in figure.axes:
        texts += [axes.title, *axes.texts]
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            low, high = sorted(axis.get_view_interval())
            numbers = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            texts += [text for at, text in numbers if low - 1e-9 <= at <= high + 1e-9]
            axis.offsetText.set_text(axis.get_major_formatter().get_offset())
            texts += [axis.label, axis.offsetText]
    return [text for text in texts if text.get_visible() and text.get_text().strip()]


def heading(axes):
    """Its title, and any line under that."""
    lines = [axes.get_title(), *(text.get_text() for text in axes.texts if hasattr(text, "xyann"))]
    return " ".join(lines).replace("\n", " ")


def faults(figure, *, may_shorten=False):
    """What is cut, collides, is too small, or reads as something else."""
    figure.set_dpi(_DPI)
    renderer = RendererAgg(1, 1, _DPI)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of glyphs that the font lacks
        for legend in figure.legends:
            legend.draw(renderer)
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis) if axis.label.get_text()):
            axis._update_label_position(renderer)
        boxes = {text: text.get_window_extent(renderer).padded(-0.5) for text in texts_of(figure)}
    found = []
    for text, box in boxes.items():
        words = text.get_text()
        if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)):
            found.append(f"runs off the edge: {words}")
        if "…" in words and not may_shorten:
            found.append(f"is cut: {words}")
        if text.get_fontsize() < SMALLEST_PT:
            found.append(f"is too small: {words}")
        if _ODD_NUMBER.search(words) and " " not in words:
            found.append(f"is no plain number: {words}")
        others = (axes for axes in figure.axes if text not in axes.texts)
        if any(box.overlaps(axes.bbox.padded(-1)) for axes in others):
            found.append(f"lies over a panel: {words}")
    for (one, box), (other, other_box) in combinations(boxes.items(), 2):
        if box.overlaps(other_box):
            found.append(f"collide: {one.get_text()} | {other.get_text()}")
    together = [[heading(axes) for axes in figure.axes if axes.get_title()]]
    together += [[text.get_text() for text in legend.get_texts()] for legend in figure.legends]
    for axes in (axes for axes in figure.axes if axes.axison):
        for axis in (axes.xaxis, axes.yaxis):
            together.append([tick.label1.get_text() for tick in axis.majorTicks if tick.label1 in boxes])
        if min(axes.bbox.size) < 0.1 * _DPI or axes.bbox.width < 0.5 * _DPI:
            found.append(f"has no room: {heading(axes)}")
    found += [f"stands twice: {name}" for names in together for name, uses in Counter(names).items() if uses > 1]
    return found


def faults_of(page, size=SINGLE, names=None):
    """Of each figure of a report, or of those named. If all for a paper are among them, also the findings they lack."""
    drawn = {name: drawing.figure(page.charts[name].panels, size, page.mark) for name in names or page.charts}
    found = {name: faults(figure) for name, figure in drawn.items()}
    if page.for_paper and all(chart.name in drawn for chart in page.for_paper):
        found["not drawn"] = not_drawn(page.tables["findings"], [drawn[chart.name] for chart in page.for_paper])
    return {name: own for name, own in found.items() if own}


def drawn_values(figure):
    """Each marker of a named row: its panel's heading, its row's name, its value and interval, and if it is filled."""
    names = {}
    for axes in (axes for axes in figure.axes if axes.axison):
        if len(axes.get_yticks()):
            labels = (label.get_text() for label in axes.get_yticklabels())
            names = dict(zip(axes.get_yticks(), labels, strict=True))
        segments = [each for bars in axes.collections if hasattr(bars, "get_segments") for each in bars.get_segments()]
        intervals = {segment[0, 1]: tuple(segment[:, 0]) for segment in segments}
        for line in (line for line in axes.lines if line.get_marker() not in ("None", ".", "|", "_")):
            for x, y in line.get_xydata():
                if y in names and np.isfinite(x):
                    yield heading(axes), names[y], (x, *intervals.get(y, (x, x))), line.get_mfc() != "white"


def not_drawn(findings, figures):
    """The primary rows of findings.csv that these figures do not show, by name and with their interval and verdict."""
    drawn, lacking = [marker for figure in figures for marker in drawn_values(figure)], []
    for row in findings.query("role == 'primary'").itertuples():
        ends = np.array([row.value, row.ci_low, row.ci_high])
        ends = ends if np.isfinite(ends).all() else [row.value] * 3
        alike = [
            marker
            for marker in drawn
            if np.allclose(marker[2], ends, atol=1e-12, rtol=0)
            and marker[3] == row.clear
            and set(re.findall(r"\w+", marker[1])) <= set(re.findall(r"\w+", f"{row.of} {row.task} {row.text}"))
        ]
        if alike:
            drawn.remove(alike[0])
        else:
            lacking.append(row.text)
    return lacking
