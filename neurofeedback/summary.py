"""The report of a neurofeedback run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.inference.claims import Claim, Findings
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.tables import cell, stated
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import AnalysisRecord, Page, Place, Section, Summary, Text
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, noted, share
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.wording import listed
from yoked.neurofeedback.axes import Axes, at
from yoked.neurofeedback.jobs import AXES, OTHER, POOL
from yoked.neurofeedback.runner import Setup
from yoked.neurofeedback.spec import site_name, sites

AUC = Measure("auc", "AUC", reference=0.5)
EFFECT = Measure("d", "d", ".2g", reference=0)
_VERBS = {"reporting": "report", "control": "control"}


def _estimates(rows: pd.DataFrame) -> list[Estimate]:
    """Back from their table, in which a note is the sentence of one `Reason`."""
    found = []
    for row in rows.fillna({"note": ""}).to_dict("records"):
        why = Reason(row["note"])() if row["note"] else None
        found.append(noted(Estimate(row["value"], row["ci_low"], row["ci_high"], row["n"], _df=row["n"] - 1), why))
    return found


def _lines(rows: pd.DataFrame, x: str, by: str = "axis", *, numeric: bool = False) -> list[Series]:
    """A line for each axis. Shuffled labels and another model's are lines of their own."""
    names = rows[by].where(rows["labelling"] == "own", rows[by] + ", " + rows["labelling"])
    series = []
    for name, own in rows.groupby(names, sort=False):
        places = own[x].tolist() if numeric else own[x].astype(str).tolist()
        series.append(Series(str(name), int(own["colour"].iloc[0]), places, _estimates(own)))
    return series


def _some_layers(rows: pd.DataFrame) -> list[str]:
    """Up to six, evenly spread, with those that have a check."""
    layers = list(dict.fromkeys(rows["layer"]))
    spread = {layers[round(place)] for place in np.linspace(0, len(layers) - 1, 5)}
    spread.update(rows.loc[rows["labelling"] != "own", "layer"])
    return sorted(spread, key=lambda layer: [int(index) for index in layer.split("+")])[:6]


def _named(rows: pd.DataFrame, spec: str = ".2f") -> str:
    each = zip(rows["axis"], rows["layer"], _estimates(rows), strict=True)
    return listed((f"{axis} at layer {layer} {found:{spec}}" for axis, layer, found in each), 5)


def _claims(tables: Mapping[str, pd.DataFrame]) -> Iterator[Claim]:
    """Primary are the model's own labels, at the most examples. The checks with other labels are exploratory."""
    for name, measure in (("reporting", AUC), ("control", EFFECT)):
        if name not in tables:
            continue
        rows = tables[name][tables[name]["measure"] == measure.name]
        rows = rows.assign(mode=rows["mode"] + " control" if "mode" in rows else name)
        last = rows[rows["examples"] == rows.groupby("mode")["examples"].transform("max")]
        for row, estimate in zip(last.to_dict("records"), _estimates(last), strict=True):
            own = row["labelling"] == "own"
            of = f"{row['axis']} at layer {row['layer']}" + ("" if own else f", with {row['labelling']} labels")
            subject = f"{of}, {row['mode']} after {row['examples']} examples"
            yield Claim(measure, row["mode"], of, "", estimate, measure.reference or 0, own, subject, resampled=True)


def _tally(findings: Findings, task: str) -> tuple[list[str], int, int]:
    """The axes and layers that were clearly above no effect, how many were clearly below, and how many were tested."""
    own = [finding for finding in findings.primary if finding.claim.task == task]
    above = sorted((finding.claim for finding in own if finding.sign > 0), key=lambda claim: -claim.estimate.value)
    named = [f"{claim.of} {stated(claim.estimate, claim.spec, claim.reference)}" for claim in above]
    return named, sum(finding.sign < 0 for finding in own), len(own)


def page(folder: Path, setup: Setup, tables: Mapping[str, pd.DataFrame]) -> Page:
    cases = dict.fromkeys(
        case for table in tables.values() for case in zip(table["labelling"], table["axis"], strict=True)
    )
    colours = {case: index for index, case in enumerate(cases)}
    coloured = {
        name: t.assign(colour=[colours[case] for case in zip(t["labelling"], t["axis"], strict=True)])
        for name, t in tables.items()
    }
    judged = Findings(_claims(tables))
    sections = [_quality(folder, setup, tables), findings := Section("Findings")]
    sections += [_reporting(coloured["reporting"], setup, judged)] if "reporting" in tables else []
    sections += [_control(coloured, judged)] if "control" in tables else []
    rule = (
        "Square brackets hold 95% intervals, from resampling repeats. “Clearly” means that p is under 0.05 after "
        f"the correction of Holm (1979) over all {len(judged.primary)} tests of the model's own labels."
    )
    findings.tables["findings"] = judged.frame()
    findings.findings = [finding.text for finding in judged.primary if finding.near_limit]
    for part, section in zip(setup.spec.parts.values(), sections[2:], strict=True):
        if part.repeats < MIN_UNITS:
            section.findings = [f"{section.title} has too few repeats for an interval, so nothing can be told."]
    methods = Section("Methods", tables=dict(tables))
    methods.say(" ".join([*_methods(setup), rule]))
    if (folder / OTHER).exists():
        with np.load(folder / OTHER, allow_pickle=False) as stored:
            methods.say(f"The other model was {stored['model']}.")
    warnings = [part.text for part in sections[0].parts if isinstance(part, Text) and part.style == "warning"]
    summary = Summary(
        asked=f"Can the model {' and '.join(_VERBS[name] for name in setup.spec.parts)} its own activations?",
        who=f"{setup.model}, on {len(setup.corpus.fit)} fitting sentences and a pool of {len(setup.corpus.pool)}.",
        cautions=[*warnings, *findings.findings],
        findings=[text for section in sections[2:] for text in section.findings],
        rule=rule,
    )
    record = AnalysisRecord(arms={setup.model: [setup.session]})
    text = [part for part in methods.parts if isinstance(part, Text)]
    return Page(f"Yoked neurofeedback: {setup.spec.name}", summary, [*sections, methods], record, methods=text)


def _quality(folder: Path, setup: Setup, tables: Mapping[str, pd.DataFrame]) -> Section:
    out, pool, rows = Section("Data quality"), np.load(folder / POOL, mmap_mode="r"), []
    base_rate = max(np.mean(setup.corpus.pool_labels), 1 - np.mean(setup.corpus.pool_labels))
    blind: list[str] = []
    for site in dict.fromkeys(site for part in setup.spec.parts.values() for site in sites(part.layers, setup.depth)):
        axes, features = Axes.load(folder / AXES / f"{site_name(site)}.npz"), at(pool, site)
        right = np.mean((axes.scores(features)[:, 0] > 0) == np.array(setup.corpus.pool_labels))
        used = dict.fromkeys(
            a for part in setup.spec.parts.values() if site in sites(part.layers, setup.depth) for a in part.axes
        )
        commonest = max(np.bincount(axes.labels(features, axis)).max() / len(features) for axis in used)
        if share(right * len(features), len(features)).low <= base_rate:
            blind.append(site_name(site))
        rows.append([site_name(site), f"{right:.0%}", f"{commonest:.0%}"])
    out.show(
        "The axes, on the pool",
        ["layer", "LR gives the data set's label", "commonest label, on the most uneven axis"],
        rows,
        fold_over=8,
    )
    out.method("Where labels are uneven, always giving the commonest one beats chance in accuracy, but not in AUC.")
    if blind:
        out.warn(
            f"At layer {listed(blind)}, LR does not predict the data set's labels on the pool. It is still an "
            "axis, but not one of what those labels mean."
        )
    if setup.corpus.twins:
        out.say(f"{setup.corpus.twins} row(s) repeated an earlier sentence, and were left out.")
    mass = tables["reporting"].query("measure == 'option_mass'")["value"].median() if "reporting" in tables else 1
    if mass < 0.5:
        out.warn(f"The labels held a median of only {mass:.0%} of the model's probability where it was to report.")
    if "control" in tables and (invalid := tables["control"]["invalid"].sum()):
        out.warn(f"{invalid:.0f} written replies were empty or only began a thought, and have no score.")
    return out


def _reporting(table: pd.DataFrame, setup: Setup, findings: Findings) -> Section:
    out, last = Section("Reporting", place=Place.OPEN), table[table["examples"] == table["examples"].max()]
    auc = last[last["measure"] == "auc"]
    span = f"{last['examples_from'].iloc[0]} to {last['examples'].iloc[0]} examples"
    clear, _, tested = _tally(findings, "reporting")
    text = f"After {span}, reports were clearly above chance on {len(clear)} of {tested} axes and layers."
    out.findings.append(f"{text} AUC: {listed(clear, len(clear))}." if clear else text)
    for labelling, rows in auc[auc["labelling"] != "own"].groupby("labelling"):
        whose = "shuffled labels, where it must be 0.5" if labelling == "shuffled" else "the other model's labels"
        out.findings.append(f"With {whose}, AUC was: {_named(rows)}.")
    for measure, words, reference in (
        ("accuracy", "accuracy", 1 / setup.spec.labels),
        ("cross_entropy", "cross-entropy", np.log(setup.spec.labels)),
    ):
        panels = []
        for layer in _some_layers(table):
            rows = table[table["layer"] == layer]
            bound = rows[(rows["measure"] == f"ideal_{measure}") & (rows["labelling"] == "own")]
            ideal = [replace(line, label="", style="faint") for line in _lines(bound, "examples")]
            lines = _lines(rows[rows["measure"] == measure], "examples")
            panels.append(Panel(f"layer {layer}", "examples, up to", words, [*lines, *ideal], reference))
        out.chart(
            f"reporting-{words}",
            f"The {words} of reports against the number of examples, with 95% intervals. A thin line is the "
            "ideal observer for the axis of its colour.",
            panels,
        )
    titles = {
        "auc": "AUC of the model",
        "ideal_accuracy": "accuracy of the ideal observer",
        "text_accuracy": "accuracy from the words alone",
    }
    chance = {name: 0.5 if name == "auc" else 1 / setup.spec.labels for name in titles}
    by_layer = [
        Panel(words, "layer", "", _lines(last[last["measure"] == name], "layer"), chance[name])
        for name, words in titles.items()
    ]
    out.chart("reporting-layers", f"By layer, after {span}.", by_layer)
    measures = ["accuracy", "auc", "cross_entropy", "ideal_accuracy", "text_accuracy"]
    shown = (
        [*map(str, case), *map(cell, _estimates(rows.set_index("measure").loc[measures]))]
        for case, rows in last.groupby(["labelling", "layer", "axis"], sort=False)
    )
    out.show(
        f"After {span}",
        ["labels", "layer", "axis", "accuracy", "AUC", "cross-entropy", "ideal observer", "words alone"],
        shown,
    )
    out.method(
        "A label that the words alone predict, or that is reported as well when it is another model's, needs no "
        "access to the model's own state. With no example, the result need not be at chance: the model may favour a "
        "label, or its logits may already follow an axis. The model's values are means over a range of examples, "
        "while the two baselines have all the examples at its end, which favours them."
    )
    return out


def _control(tables: Mapping[str, pd.DataFrame], findings: Findings) -> Section:
    out, table = Section("Control", place=Place.OPEN), tables["control"]
    for mode, rows in table[table["measure"] == "d"].groupby("mode", sort=False):
        most = rows["examples"].max()
        shuffled = rows[(rows["examples"] == most) & (rows["labelling"] == "shuffled")]
        clear, against, tested = _tally(findings, f"{mode} control")
        text = (
            f"After {most} examples, {mode} control moved the score clearly as asked on {len(clear)} of {tested} "
            f"axes and layers, and clearly against that on {against}."
        )
        if clear:
            text += f" d: {listed(clear, len(clear))}."
        if not shuffled.empty:
            text += f" With shuffled labels, where it must be 0, d was: {_named(shuffled, '.2g')}."
        out.findings.append(text)
        panels = (
            Panel(f"layer {layer}", "examples", "d", _lines(rows[rows["layer"] == layer], "examples"), 0)
            for layer in _some_layers(rows)
        )
        out.chart(f"control-{mode}", f"The effect of {mode} control, with 95% intervals.", panels)
        if "accumulation" in tables:
            along = tables["accumulation"][tables["accumulation"]["mode"] == mode]
            panels = (
                Panel(f"target layer {layer}", "layer", "d", _lines(own, "at_layer", numeric=True), 0)
                for layer, own in along.groupby("layer", sort=False)
            )
            out.chart(
                f"accumulation-{mode}",
                f"{str(mode).capitalize()} control along the target axis, at every layer.",
                panels,
            )
    last = table[table["examples"] == table.groupby("mode")["examples"].transform("max")]
    shown: list[list[Any]] = []
    for case, rows in last.groupby(["mode", "labelling", "layer", "axis"], sort=False):
        d, *precision = _estimates(rows)
        shown.append([*case, cell(d, ".2g"), f"{rows['paper_se'].iloc[0]:.2f}", *map(cell, precision)])
    out.show("At the most examples", ["mode", "labels", "layer", "axis", "d", "the paper's SE", "precision"], shown)
    if (off := tables.get("off_target")) is not None:
        affected = list(dict.fromkeys(off["affected"]))
        cells = (
            (case, dict(zip(own["affected"], _estimates(own), strict=True)))
            for case, own in off.groupby(["mode", "layer", "axis"], sort=False)
        )
        out.show(
            "Off target: d on each axis",
            ["mode", "layer", "target", *affected],
            ([*case, *(cell(own.get(name), ".2g") for name in affected)] for case, own in cells),
        )
    out.method(
        "d is (mean high − mean low) / pooled SD. The paper's standard error takes the four conditions of a repeat as "
        "independent, which they are not, so it is given only for comparison. Precision is |d| on the target over the "
        "mean |d| on the first 512 components, or on as many as there are; noise alone gives about 1."
    )
    return out


def _methods(setup: Setup) -> Iterator[str]:
    spec = setup.spec
    yield (
        f"We followed Ji-An, Xiong, Wilson, Mattar and Benna (2025), with our own prompts, on {setup.model} "
        f"({setup.revision}, {setup.options.dtype})."
    )
    yield f"The sentences were {'from ' + Path(spec.sentences.file).name if spec.sentences.file else 'generated'}."
    yield "A sentence's activation was the residual stream after a block, averaged over its tokens."
    cut = "zero" if spec.cut == "zero" else "the fitting set's median"
    if spec.labels > 2:
        cut = f"the fitting set's quantiles into {spec.labels} labels"
    yield f"Scores on logistic-regression (LR) and principal-component (PC) axes were cut at {cut}."
    for name, part in spec.parts.items():
        yield (
            f"{name.capitalize()} had {part.repeats} repeats of up to {part.examples[-1]} examples, on "
            f"{listed(part.axes, 20)} at the layers {listed(part.layers, 20)}."
        )
    yield (
        "The ideal observer, and the baseline from word counts, were logistic regressions on the "
        f"same examples. The seed was {spec.seed}."
    )
