"""Figures show the findings, and can be read at a column's width. test_built_ins.py measures those of each built-in."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.markers import CARETLEFT, CARETRIGHT

from support import estimators, figures, studies
from yoked.analysis.inference.contrast import contrast
from yoked.analysis.inference.observations import Observations
from yoked.analysis.report import drawing, lettering, ticks
from yoked.analysis.report.charts import Among, Dots, Panel, Placed, Series, Strip
from yoked.analysis.sections.assemble import build
from yoked.analysis.stats.estimates import Estimate
from yoked.analysis.topics.local_global.bias import ESTIMATE
from yoked.analysis.topics.local_global.estimates import Estimates

MODELS = [f"meta-llama/Llama-4-Maverick-17B-128E-Instruct-{end}" for end in ("FP8", "FP16", "FP8 (persona=bold)")]
WORDY = "the slope of the estimate of a block on its mean confidence, beside token confidence and "


def strip(title="accuracy", values=(0.6, 0.8), names="ab", **more):
    rows = [Dots(name, 0, Estimate(value, value, value)) for name, value in zip(names, values, strict=True)]
    return Strip(title, rows, **more)


def words(figure):
    return [text.get_text().replace("\n", " ") for text in figures.texts_of(figure)]


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda axes: axes.set_title("a long title " * 9), "runs off the edge"),
        (lambda axes: axes.set_xticks([0.7, 0.701], ["0.700", "0.701"]), "collide"),
        (lambda axes: axes.tick_params(labelsize=4), "is too small"),
        (lambda axes: axes.set_xticks([0.7], ["−0.0%"]), "is no plain number"),
        (lambda axes: axes.set_xticks([0.7], ["1e−17"]), "is no plain number"),
        (lambda axes: axes.set_title("d′"), "stands twice"),
        (lambda axes: axes.set_title("slope on…"), "is cut"),
        (lambda axes: axes.set_title("title", y=0.2), "lies over a panel"),
    ],
)
def test_the_measuring_finds_each_kind_of_fault(spoil, fault):
    figure = drawing.figure([strip(), strip("d′")], figures.SINGLE)
    spoil(figure.axes[0])
    assert fault in {text.partition(":")[0] for text in figures.faults(figure)}


def awkward():
    rows = [Dots(name, n, Estimate(n, -1, 3), [0, 1], "3 of 4 sessions") for n, name in enumerate(MODELS)]
    lines = [Series(name, n, [1e5, 2e7], [1e-5, 3e-5]) for n, name in enumerate(MODELS)]
    kinds = [f"a very unfamiliar kind of stimulus {number}" for number in range(9)]
    placed = [Placed(name, n, Estimate(0.5, 0, 1), (0.2, 0.6), "over 99th", True) for n, name in enumerate(MODELS)]
    return {
        "strips": [Strip(WORDY + end, rows, 0, subtitle=f"difference from {MODELS[0]}") for end in ("level", "time")],
        "zeros": [strip("a", (1e-17, -2e-17), reference=0), strip("b", (1e-17, -2e-17), reference=0, percent=True)],
        "lines": [Panel("task", WORDY, label, lines, log=log) for label, log in ((WORDY, ""), ("y", "x"), ("z", "xy"))],
        "categories": [Panel("task", "kind", "y", [Series("_a", 0, kinds, range(9))])],
        "people": [Among(WORDY[:start], np.linspace(0, 1, 99), placed, ".0%") for start in (9, 70)],
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", awkward())
def test_awkward_names_and_numbers_fit_at_every_width(name):
    for size in (drawing.of_column(60), figures.SINGLE, drawing.of_column(183), drawing.FIRST_SCREEN, drawing.PAGE):
        figure = drawing.figure(awkward()[name], size, "includes simulated arms")
        assert figures.faults(figure, may_shorten=size.width_in < 4) == []


def test_a_blank_row_is_drawn_only_beside_a_value():
    whole = strip("whole")
    partial = Strip("partial", [whole.rows[0], Dots("b", 0, Estimate(), blank=True)])
    figure = drawing.figure([partial, whole, partial, partial], figures.SINGLE)
    assert [[name.get_text() for name in axes.get_yticklabels()] for axes in figure.axes] == [["a", "b"], [], ["a"], []]


def test_an_interval_that_runs_past_its_axis_ends_in_an_arrow():
    arm = Placed("a", 0, Estimate(0.5, 0.4, 9), (0.2, 0.6), "50th", False)
    (axes,) = drawing.figure([Among("d′", np.linspace(0, 1, 9), [arm], ".2f")], figures.SINGLE).axes
    assert {CARETLEFT, CARETRIGHT} & {line.get_marker() for line in axes.lines} == {CARETRIGHT}


def test_rounding_errors_are_drawn_as_zero():
    figure = drawing.figure(awkward()["zeros"], figures.SINGLE)
    assert {"0.00", "0%"} <= set(words(figure))


def test_a_name_is_shortened_only_where_all_are_alike():
    short = lettering.fitted(MODELS, 12, 2)
    assert [name.replace("\n", " ").split("… ")[-1][-end:] for name, end in zip(short, (3, 4, 18), strict=True)] == [
        "FP8",
        "FP16",
        "FP8 (persona=bold)",
    ]
    assert all("…" in name and name.startswith("meta") for name in short)
    assert "".join(lettering.fitted([MODELS[0], "people"], 12, 2)[0].split()) == MODELS[0]


@settings(max_examples=60)
@given(st.lists(st.text("ab-/ 语", min_size=1, max_size=120), unique_by=lambda name: name.replace(" ", ""), max_size=5))
def test_any_names_stay_apart_and_within_their_room(names):
    short = lettering.fitted(names, 8, 2)
    assert len(set(short)) == len(names)
    assert all(lettering.width(name) <= 8 for name in short)


@given(st.floats(-1e6, 1e6), st.floats(0, 1e6), st.booleans())
def test_a_ticks_number_is_its_value(low, span, percent):
    values = ticks.chosen(*ticks.spread(low, low + span, percent=percent), 40, percent=percent)
    read = [float(text.replace("−", "-").rstrip("%")) for text in ticks.labels(values, percent=percent)]
    assert read == pytest.approx([value * (100 if percent else 1) for value in values], rel=1e-9)
    assert len(values) > 1


@pytest.fixture(scope="module")
def twelve():
    """Six of the models are more confident than the people. All else is alike."""
    rng = np.random.default_rng(0)
    models = (studies.people(rng, f"m{n:02}", 5, 40, bias=3 * (n % 2), kind="model") for n in range(12))
    return build(studies.organised(studies.people(rng, "lab", 8, 40), *models, resamples=100))


@pytest.mark.slow
def test_of_twelve_arms_the_first_figure_holds_the_first_finding_and_others_hold_the_rest(twelve):
    first = drawing.figure(twelve.summary.chart.panels, figures.SINGLE)
    heading = "mean confidence (rescaled to 0–1) difference from people (lab)"
    assert twelve.summary.findings[0].startswith("Mean confidence (rescaled to 0–1) was higher in 6 of 12 arms")
    assert figures.heading(first.axes[0]) == heading
    filled = [name for title, name, _, is_filled in figures.drawn_values(first) if is_filled and title == heading]
    assert filled == [f"model (m{n:02})" for n in range(1, 12, 2)]
    assert figures.not_drawn(twelve.tables["findings"], [first])
    assert figures.faults_of(twelve, names=[chart.name for chart in twelve.for_paper]) == {}


@pytest.mark.slow
def test_a_probability_and_a_rescaled_rating_have_panels_of_their_own():
    rng, design = np.random.default_rng(0), estimators.Design(6)
    observer = estimators.Observer(estimators.by_accuracy)
    stated, (trials, blocks) = (estimators.study(rng, design, observer, name) for name in "ab")
    page = build(estimators.organised(stated, (trials.assign(confidence_p=pd.NA), blocks), resamples=100))

    def arms_by_axis(name):
        return {panel.x_label: [one.label for one in panel.series] for panel in page.charts[name].panels}

    assert arms_by_axis("global") == {
        "the block's confidence, as a probability": ["people (a)"],
        "the block's ratings, rescaled to 0–1": ["people (b)"],
        "the block's accuracy": ["people (a)", "people (b)"],
    }
    assert arms_by_axis("verbal-calibration") == {
        "stated probability": ["people (a)"],
        "rating, rescaled to 0–1": ["people (b)"],
    }
    assert figures.faults_of(page, names=["global", "verbal-calibration"]) == {}


def test_an_estimated_share_is_not_compared_with_a_rescaled_rating():
    rng, design = np.random.default_rng(0), estimators.Design(4, 4)
    observer = estimators.Observer(estimators.by_accuracy)
    share, (trials, blocks) = (estimators.study(rng, design, observer, name) for name in "ab")
    data = estimators.organised(share, (trials, blocks.assign(estimate_p=pd.NA)), resamples=100)
    weights = {(data.arms[0], "dots"): 1, (data.arms[1], "dots"): -1}
    difference = contrast(Observations(data, [Estimates()]), weights, ESTIMATE)
    assert (bool(difference.estimate), difference.estimate.note) == (False, "the scales differ")


@pytest.mark.slow
def test_of_more_arms_than_a_strip_holds_the_first_figure_has_the_one_that_differs(monkeypatch):
    monkeypatch.setattr("yoked.analysis.sections.finding_charts._MOST_ROWS", 2)
    rng = np.random.default_rng(0)
    models = (studies.people(rng, f"m{n}", 5, 40, bias=3 * (n == 3), kind="model") for n in range(4))
    data = studies.organised(studies.people(rng, "lab", 8, 40), *models, resamples=100, primary="mean_confidence_unit")
    page = build(data)
    first = drawing.figure(page.summary.chart.panels, figures.SINGLE)
    assert [name for _, name, _, is_filled in figures.drawn_values(first) if is_filled] == ["model (m3)"]
    assert figures.faults_of(page, names=[chart.name for chart in page.for_paper]) == {}
