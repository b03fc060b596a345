"""Data quality: who took part, what was left out, what looks wrong, and what was not equal."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis import checks
from yoked.analysis.arms import Arm, Data, pooled_by
from yoked.analysis.frames import floats, rows
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.scores import Scores
from yoked.analysis.stored_protocol import tasks_of
from yoked.analysis.wording import counted, listed
from yoked.engine.step import Row
from yoked.stimuli.columns import number_text

_MOST_POINTS = 21
_MOST_NOTES = 20


def section(scores: Scores) -> Section:
    data, out = scores.data, Section("Data quality")
    out.show(
        "Who took part", ["arm", "kind", "protocol", "sessions", "trials analysed", "stimuli"], map(_who, data.arms)
    )
    for fault in data.study.faults:
        out.warn(fault)
        out.findings.append(fault)
    _flags(data, out)
    _exclusions(data, out)
    for note in data.study.notes[:_MOST_NOTES]:
        out.say(note)
    out.show("Further notes on the files", ["note"], ([note] for note in data.study.notes[_MOST_NOTES:]), fold_over=0)
    for note in _import_notes(data):
        out.say(note)
    _differences(data, out)
    _pooled(data, out)
    caption = "How the confidence scale was used, as a share of each arm's ratings."
    out.chart("scale-use", caption, (_scale_use(data, task) for task in data.tasks))
    return out


def _who(arm: Arm) -> list[str]:
    people = len(set(arm.unit.values()))
    sessions = f"{len(arm.unit):,}"
    if arm.human and people < len(arm.unit):
        sessions += f" ({counted(people, 'person', 'people')})"
    name = "\n".join(filter(None, [arm.name, arm.traits["version"]]))
    stimuli = arm.traits["yoking"].replace("adaptive", "its own")
    return [name, arm.traits["kind"], arm.traits["protocol"], sessions, f"{len(arm.trials):,}", stimuli]


def _by_session(table: pd.DataFrame, names: list[str]) -> dict[Any, list[Row]]:
    found = defaultdict(list)
    for row in rows(table, ["session", *names]):
        found[row["session"]].append(row)
    return found


def _flags(data: Data, out: Section) -> None:
    trials = _by_session(data.study.trials, list(checks.COLUMNS))
    blocks = _by_session(data.study.blocks, ["estimate_status", "estimate_mass"])
    found = []
    for arm in data.arms:
        sessions: dict[str, set[str]] = defaultdict(set)
        for id in arm.unit:
            info = data.study.sessions.get(id)
            flags = list(checks.flags(trials[id], blocks[id], info.model_versions if info else ()))
            if info and info.state != "complete":
                flags.append(
                    ("unfinished", f"{info.state} after {len(trials[id])} of {info.totals.planned_trials} trials")
                )
            for check, text in flags:
                sessions[check].add(id)
                found.append((arm.name, id, data.identity[id]["participant"], check, text))
        if sessions:
            faults = list(sessions)
            if len(arm.unit) > 1:
                faults = [f"{name} ({len(ids)} of {len(arm.unit)} sessions)" for name, ids in sessions.items()]
            out.warn(text := f"Check {arm.name}: {listed(faults, 12)}.")
            out.findings.append(text)
    if not found:
        out.say(
            "No check found anything. They cover invalid replies, side bias, chance performance, a stuck staircase, an "
            "unused scale, dropped frames, very fast responses and missed catch trials, as far as the data record them."
        )
    table = pd.DataFrame(found, columns=["arm", "session", "participant", "check", "found"])
    shown = ((arm, f"{who}\n{id}", text) for arm, id, who, _, text in found)
    out.show(
        "What the checks found. These sessions are still analysed", ["arm", "participant", "found"], shown, fold_over=8
    )
    out.tables["quality"] = table


def _exclusions(data: Data, out: Section) -> None:
    counts, total = data.sifted.counts, len(data.study.trials)
    blank = sum(int(arm.trials["correct"].isna().sum()) for arm in data.arms)
    gone = len(data.sifted.sessions_out)
    text = (
        f"Of {counted(total, 'trial')}, {total - int(counts['trials'].sum()):,} are analysed. "
        f"{counted(gone, 'session') if gone else 'No session'} {'were' if gone > 1 else 'was'} excluded."
    )
    if blank:
        text += (
            f" Of those analysed, {blank:,} have no response that can be scored. They enter no measure of accuracy, "
            "unless its section says so."
        )
    out.say(text)
    out.show(
        "Excluded, each under the first rule that it meets",
        ["rule", "trials", "sessions", "whole sessions of"],
        (
            [rule, f"{own['trials'].sum():,}", len(own), listed(own.loc[own["whole_session"], "participant"].unique())]
            for rule, own in counts.groupby("rule", sort=False)
        ),
    )
    out.tables["exclusions"] = counts
    if idle := data.sifted.idle:
        out.say(f"These rules of the plan excluded nothing: {'; '.join(idle)}.")
    if empty := sorted(data.study.sessions.keys() - data.identity.keys()):
        out.warn(f"{counted(len(empty), 'session')} had no finished trial: {listed(empty, 4)}.")


def _import_notes(data: Data) -> Iterator[str]:
    for imported in {id(imported): imported for imported in data.study.imports.values()}.values():
        yield " ".join([f"{imported.name} was imported from {listed(imported.sources, 4)}.", *imported.notes])


def _differences(data: Data, out: Section) -> None:
    caveats = []
    for arm in data.arms:
        infos = [data.study.sessions[id] for id in arm.unit if id in data.study.sessions]
        for text, count in Counter(text for info in infos for text in info.caveats).items():
            caveats.append([arm.name, f"{text}\nin {count} of {len(infos)} sessions" if count < len(infos) else text])
    out.show("What was not equal between participants", ["arm", "what differed"], caveats, fold_over=12)
    seen: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for arm in data.arms:
        for key, value in arm.traits.items():
            seen[key, *map(str, arm.head().values())].add(value)
    apart = {key[0].partition(" ")[0] for key, values in seen.items() if len(values) > 1}
    if reasons := [pooled_by(key) for key in ("variant", "option", "version") if key in apart]:
        flags = " ".join(f"--pool {what}" for what in reasons)
        out.say(f"Sessions that differ in {listed(reasons)} are kept in separate arms. To join them, add: {flags}")


def _pooled(data: Data, out: Section) -> None:
    mixed = {}
    for arm in data.arms:
        factors = (name for task in tasks_of(arm.protocol).values() for name in task.get("factors", ()))
        for name in ("group", "visit", *factors):
            if name not in data.plan.split and len(values := arm.trials[name].dropna().unique()) > 1:
                words = sorted(number_text(value) if isinstance(value, float) else value for value in values)
                mixed[name] = f"{name} ({listed(words)})"
    if mixed:
        flag = f"--set split={next(iter(mixed))}"
        out.say(
            f"Unless a section says otherwise, results pool over {listed(mixed.values())}. To part one, add: {flag}"
        )


def _scale_use(data: Data, task: str) -> Panel:
    series = []
    for arm in data.arms:
        ratings = floats(arm.tasks[task]["confidence_unit"].dropna()) if task in arm.tasks else np.zeros(0)
        if len(ratings):
            scale = data.scale(arm.tasks[task])
            points = np.linspace(0, 1, min(len(scale.points), _MOST_POINTS) if scale else _MOST_POINTS)
            shares = np.bincount(np.rint(ratings * (len(points) - 1)).astype(int), minlength=len(points)) / len(ratings)
            series.append(Series(arm.name, arm.number, points.tolist(), shares.tolist()))
    return Panel(task, "rating (the scale as 0–1)", "share of ratings", series, 0)
