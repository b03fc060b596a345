"""Data quality: who took part, what was left out, what looks wrong, and what was not equal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from itertools import compress
from typing import Any

import pandas as pd

from yoked.analysis.data import quality_flags
from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.exclusions import failed_checks
from yoked.analysis.data.frames import has, rows
from yoked.analysis.data.organising import pooled_by
from yoked.analysis.data.stored_protocol import tasks_of
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import is_own
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.cases import FEW_TRIALS
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.wording import counted, listed, qualified
from yoked.core.columns import number_text
from yoked.core.errors import quote
from yoked.engine.steps.base import Row
from yoked.storage.folder import Info
from yoked.storage.study_record import MODEL

_MOST_NOTES = 20

_MATCHES = {"item": "item", "level": "level and side"}
_CURED_BY_EXCLUSION = {"very fast responses", "dropped frames", "overruns"}
"""Checks of single trials, which are no warning once the trials that they found are out of the analysis."""


def section(results: Results) -> Section:
    data, out = results.data, Section("Data quality")
    out.show(
        "Who took part",
        ["arm", "kind", "protocol", "sessions", "trials analysed", "stimuli"],
        map(_who, data.arms),
        export=True,
    )
    for fault in _faults(data):
        out.warn(fault)
        out.caution(fault)
    reporting = {entry.topic for entry in results.entries}
    for topic in (topic for topic in results.observed.topics if is_own(topic) and topic not in reporting):
        out.say(text := f"Your topic {type(topic).__name__} applied to no task, or yielded nothing.")
        out.findings.append(text)
    _flags(data, out)
    _exclusions(results, out)
    for note in data.dataset.notes[:_MOST_NOTES]:
        out.say(note)
    out.show("Further notes on the files", ["note"], ([note] for note in data.dataset.notes[_MOST_NOTES:]), fold_over=0)
    for note in _import_notes(data):
        out.say(note)
    _differences(data, out)
    _pooled(data, out)
    _evidence(data, out)
    return out


def _who(arm: Arm) -> list[str]:
    people = len(set(arm.unit.values()))
    sessions = f"{len(arm.unit):,}"
    if arm.human and people < len(arm.unit):
        sessions += f" ({counted(people, 'person', 'people')})"
    name = "\n".join(filter(None, [arm.name, arm.traits["version"]]))
    stimuli = arm.traits["yoking"].replace("adaptive", f"{arm.its} own")
    stimuli += "".join(f", by {words}" for match, words in _MATCHES.items() if match in arm.matches)
    return [name, arm.traits["kind"], arm.traits["protocol"], sessions, f"{len(arm.trials):,}", stimuli]


def _by_session(table: pd.DataFrame, names: list[str]) -> dict[Any, list[Row]]:
    found = defaultdict(list)
    for row in rows(table, ["session", *names]):
        found[row["session"]].append(row)
    return found


def _flags(data: Data, out: Section) -> None:
    statuses = [name for name in data.dataset.trials.columns if name.endswith("_status")]
    trials = _by_session(data.dataset.trials, list(dict.fromkeys([*quality_flags.COLUMNS, *statuses])))
    blocks = _by_session(data.dataset.blocks, ["estimate_status", "estimate_mass"])
    is_kept = pd.Series(data.sifted.kept, data.dataset.trials.index).groupby(data.dataset.trials["session"]).agg(list)
    found, checks, before = [], failed_checks(data.dataset), len(out.findings)
    warned: dict[str, dict[str, None]] = defaultdict(dict)
    for arm in data.arms:
        sessions: dict[str, set[str]] = defaultdict(set)
        for id in arm.unit:
            info = data.dataset.sessions.get(id)
            flags = list(quality_flags.flags(trials[id], blocks[id], info))
            if info and (failed := checks.get(id, 0)) > 0:
                flags.append(("attention checks failed", f"{counted(int(failed), 'attention check')} failed"))
            if info and info.state != "complete":
                ending = "failed" if info.state == "failed" else "unfinished"
                flags.append((ending, f"{ending} after {len(trials[id])} of {info.totals.planned_trials} trials"))
            cured = _CURED_BY_EXCLUSION.intersection(check for check, _ in flags)
            if cured:
                analysed = list(compress(trials[id], is_kept[id]))
                cured -= {check for check, _ in quality_flags.flags(analysed, [], info)}
            for check, text in flags:
                if check in cured:
                    text += "; none of these trials is analysed"
                else:
                    name = "failed before the end" if check == "failed" else check
                    sessions[name].add(id)
                    warned[name][arm.name] = None
                found.append((arm.name, id, data.identity[id]["participant"], check, text))
        if sessions:
            faults = list(sessions)
            if len(arm.unit) > 1:
                faults = [f"{name} ({len(ids)} of {len(arm.unit)} sessions)" for name, ids in sessions.items()]
            out.warn(text := f"Check {arm.name}: {listed(faults, 12)}.")
            out.findings.append(text)
    places = {arm.name: arm.number for arm in data.arms}
    found.sort(key=lambda flag: (places[flag[0]], data.listed_as(flag[1])))
    out.cautions += _in_brief(out.findings[before:], warned)
    if not found:
        out.say(
            "No check found anything. They cover timeouts, invalid replies, side bias, chance performance, a stuck "
            "staircase, an unused scale, dropped frames, overruns, late trials, very fast responses and missed catch "
            "trials, as far as the data record them."
        )
    table = pd.DataFrame(found, columns=["arm", "session", "participant", "check", "found"])
    shown = ((arm, f"{who}\n{id}", text) for arm, id, who, _, text in found)
    caption = "What the checks found, before any trial was excluded. These sessions are still analysed"
    out.show(caption, ["arm", "participant", "found"], shown, fold_over=8)
    out.tables["quality"] = table


def _in_brief(each_arm: list[str], arms: Mapping[str, Iterable[str]]) -> list[str]:
    """`arms` has the names of those that each check warns of."""
    if len(each_arm) <= 2:
        return each_arm
    by_arms: dict[str, list[str]] = defaultdict(list)
    for check, names in arms.items():
        by_arms[listed(names, 4)].append(check)
    each = (f"{listed(checks, 12)} in {names}" for names, checks in by_arms.items())
    return [f"Check under “Data quality”: {'; '.join(each)}."]


def _exclusions(results: Results, out: Section) -> None:
    data = results.data
    counts, total = data.sifted.counts, len(data.dataset.trials)
    blank = sum(
        int(
            arm.tasks[task]["correct"].isna().sum()
            if cell[0].design.paradigm.scored
            else sum(s.missed.sum() for s in cell)
        )
        for (arm, task), cell in results.observed.cells.items()
    )
    gone = len(data.sifted.sessions_out)
    text = (
        f"Of {counted(total, 'trial')}, {total - int(counts['trials'].sum()):,} are analysed. "
        f"{counted(gone, 'session') if gone else 'No session'} {'were' if gone > 1 else 'was'} excluded."
    )
    if blank:
        text += (
            f" Of those analysed, {blank:,} had no response that can be scored. Such a trial enters no measure of "
            "accuracy, unless its section says so. A verdict is withheld where such trials could reverse it."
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
    _without_results(data, out)


def _without_results(data: Data, out: Section) -> None:
    """Sessions that no rule excluded, and that ended before any trial which counts. A whole arm must not vanish."""
    analysed = {id for arm in data.arms for id in arm.unit}
    groups: dict[str, list[Info]] = defaultdict(list)
    for id, info in data.dataset.sessions.items():
        if id not in data.sifted.sessions_out:
            who = "people" if info.participant.kind == "human" else info.participant.id
            groups[qualified(who, [info.condition or ""])].append(info)
    absent = []
    for name, infos in sorted(groups.items()):
        if not (empty := [info for info in infos if info.session not in analysed]):
            continue
        failed = sum(info.state == "failed" for info in empty)
        how = f", and {failed} of those failed" if failed else ""
        ids = listed(sorted(info.session for info in empty), 4)
        out.warn(f"{counted(len(empty), 'session')} of {name} had no trial to analyse{how}: {ids}.")
        if len(empty) == len(infos):
            absent.append((name, failed))
    if names := [name for name, failed in absent if failed]:
        out.caution(f"There is no result for {listed(names, 6)}, which failed before any trial that counts.")
    if names := [name for name, failed in absent if not failed]:
        out.caution(f"There is no result for {listed(names, 6)}, with no finished trial that counts.")


def _import_notes(data: Data) -> Iterator[str]:
    for imported in {id(imported): imported for imported in data.dataset.imports.values()}.values():
        yield " ".join([f"{imported.name} was imported from {listed(imported.sources, 4)}.", *imported.notes])


def _differences(data: Data, out: Section) -> None:
    caveats = defaultdict(list)
    for arm in data.arms:
        infos = data.infos([arm])
        for text, count in Counter(text for info in infos for text in info.caveats).items():
            caveats[text].append(arm.name + (f" in {count} of {len(infos)} sessions" if count < len(infos) else ""))
    for text, name in _unequal_scales(data):
        caveats[text].append(name)
    shown = ([listed(arms), text] for text, arms in caveats.items())
    out.show("What was not equal between participants", ["arms", "what differed"], shown, fold_over=8)
    seen: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for arm in data.arms:
        for key, value in arm.traits.items():
            seen[key, arm.traits.get(MODEL, ""), *map(str, arm.head().values())].add(value)
    apart = {key[0].partition(" ")[0] for key, values in seen.items() if len(values) > 1}
    if reasons := [pooled_by(key) for key in ("variant", "option", "version") if key in apart]:
        flags = " ".join(f"--pool {what}" for what in reasons)
        out.say(f"Sessions that differ in {listed(reasons)} are kept in separate arms. To join them, add: {flags}")


def _unequal_scales(data: Data) -> Iterator[tuple[str, str]]:
    """What each arm rated on, in the tasks where that differed."""
    for task in data.tasks:
        rated = (arm for arm in data.arms if task in arm.tasks and has(arm.tasks[task], "confidence"))
        scales = {arm.name: scale for arm in rated if (scale := data.scale(arm.tasks[task]))}
        words = {name: f"{len(one.points)} points from {one.min:g} to {one.max:g}" for name, one in scales.items()}
        if len(set(words.values())) > 1:
            yield from ((f"Confidence in {task} was rated on {own}.", name) for name, own in words.items())


def _pooled(data: Data, out: Section) -> None:
    mixed = {}
    for arm in data.arms:
        every = (entry for task in tasks_of(arm.protocol).values() for entry in task.get("factors", {}).items())
        factors = (name for name, factor in every if factor.get("values"))  # a range has too many values to part
        tables = (task.get("conditions") or {} for task in tasks_of(arm.protocol).values())
        columns = (name for table in tables for name in table.get("factors") or ())
        for name in ("group", "visit", "stim_condition", *factors, *columns):
            if name in arm.trials and any(trials[name].nunique() > 1 for trials in arm.tasks.values()):
                values = sorted(arm.trials[name].dropna().unique(), key=_numbers_in_order)
                words = (number_text(value) if isinstance(value, float) else value for value in values)
                mixed[name] = f"{name} ({listed(words)})"
    if mixed:
        flag = f"--set split={next(iter(mixed))}"
        text = f"Unless a section says otherwise, results pool over {listed(mixed.values())}. To part one, add: {flag}"
        out.say(text)
        if "stim_condition" in mixed:  # no other section looks at a set's conditions
            out.caution(text)


def _numbers_in_order(value: object) -> tuple[float, str]:
    number = pd.to_numeric(str(value), errors="coerce")
    return 0 if pd.isna(number) else float(number), str(value)


def _faults(data: Data) -> Iterator[str]:
    """What may change a result, or make it other than it seems."""
    yield from data.dataset.faults
    trials = data.dataset.trials[data.sifted.kept]
    for name in dict.fromkeys(data.plan.split):
        if (count := trials[name].nunique()) == 0 or trials[name].nunique(dropna=False) == 1:
            varied = [column for column in trials.columns if trials[column].nunique() > 1]
            near = [column for column in varied if name in column] or get_close_matches(name, varied, 1, 0.75)
            hint = f" Did you mean {quote(near[0])}?" if near else ""
            yield f"The split by {quote(name)} parts nothing, since it has {'one' if count else 'no'} value.{hint}"
    codes = defaultdict(set)
    for id in (id for arm in data.arms for id in arm.unit):
        for kind, code in data.dataset.own_kinds(id).items():
            codes[kind].add(code)
    if changed := [kind for kind, found in codes.items() if len(found) > 1]:
        how = "were pooled all the same" if "protocol" in data.plan.pool else "count as different protocols"
        yield f"The code of the {listed(changed)} differs between sessions. They {how}."


def _evidence(data: Data, out: Section) -> None:
    if replays := [f"{len(arm.replays):,} of {arm.name}" for arm in data.arms if arm.replays]:
        out.say(
            f"Some sessions repeat the stimuli of another of their arm: {listed(replays)}. They count towards means, "
            "but their stimuli count once in an interval, "
            "and they are left out of the regressions and the hierarchical M-ratio."
        )
    if short := [f"{len(arm.weights):,} of {arm.name}" for arm in data.arms if arm.weights]:
        out.say(f"Some sessions are much shorter than usual, and count by their share of trials: {listed(short)}.")
    if brief := [arm.name for arm in data.arms if any(map(_has_few_trials, arm.tasks.values()))]:
        whose = "every arm" if 1 < len(brief) == len(data.arms) else listed(brief, 6)
        out.say(f"Sessions of {whose} have few trials of a task, and {Reason.ROUGH()}.")


def _has_few_trials(trials: pd.DataFrame) -> bool:
    """In any session."""
    sizes = trials.groupby("session")[["correct", "response"]].count().max(axis=1)
    return bool(sizes.between(1, FEW_TRIALS - 1).any())
