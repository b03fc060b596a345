"""The summary that ends a run: what came out, and what the experimenter should look at."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import NormalDist, fmean, median

from yoked.engine.folder import Info, State
from yoked.engine.step import Row
from yoked.stimuli.errors import printable

_FAST_MS = 150
_ENOUGH = 20


def _numbers(rows: Sequence[Row], column: str) -> list[float]:
    return [float(value) for row in rows if isinstance(value := row.get(column), int | float)]


def money(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:,.2f}" if usd >= 1 or usd == 0 else f"${usd:.4f}"


def summarise(info: Info, state: State, trials: Sequence[Row], blocks: Sequence[Row]) -> str:
    who = info.participant
    name = who.id if who.id == who.adapter else f"{who.id} ({who.adapter})"
    marks = [
        who.kind,
        *["pilot"] * (info.design.pilot is not None),
        *[f"group {info.design.group}"] * bool(info.design.group),
    ]
    lines = [
        f"{name}, {', '.join(marks)}: {state}, {len(trials)} of {info.totals.planned_trials} trials, seed {info.seed}"
    ]
    lines += [f"  yoked to {info.yoke.source}"] if info.yoke else []
    lines += [f"  {info.reason}"] if info.reason and state == "complete" else []
    main = [row for row in trials if not row["practice"] and not row["catch"]]
    warnings = list(_session_warnings(info, trials))
    for task in dict.fromkeys(row["task"] for row in main):
        rows = [row for row in main if row["task"] == task]
        estimates = _numbers([row for row in blocks if row["task"] == task and not row["practice"]], "estimate")
        lines.append(f"  {task}: {', '.join(_results(rows, estimates, who.kind == 'human'))}")
        warnings += [f"{task}: {text}" for text in _task_warnings(rows)]
    for staircase, found in info.thresholds.items():
        if found.trials:
            level = "no threshold" if found.level is None else f"threshold {found.level:.4g}"
            lines.append(f"  staircase {staircase}: {level} ({found.method})")
    if who.kind == "model":
        totals = info.totals
        lines.append(
            f"  {totals.requests:,} replies, {totals.input_tokens:,} tokens in and "
            f"{totals.output_tokens:,} out, cost {money(totals.cost_usd)}"
        )
    if timing := who.settings.get("timing"):
        lines.append(
            "  timed by the clock (no vsync)"
            if timing == "clock"
            else f"  timed in frames at {who.settings['refresh_hz']} Hz"
        )
    lines += [f"  check: {text}" for text in warnings] or ["  data quality: nothing to flag"] * bool(trials)
    return "\n".join(map(printable, lines))


def _results(rows: Sequence[Row], estimates: Sequence[float], human: bool) -> Iterator[str]:
    correct = _numbers(rows, "correct")
    yield f"{fmean(correct):.1%} correct of {len(correct)}" if correct else "no scored response"
    for label, values in (
        ("mean level", _numbers(rows, "level")),
        ("confidence", _numbers(rows, "confidence")),
        ("token confidence", _numbers(rows, "token_confidence")),
        ("block estimate", estimates),
    ):
        if values:
            yield f"{label} {fmean(values):.3g}"
    if human and (times := _numbers(rows, "rt_ms")):
        yield f"median RT {median(times):.0f} ms"


def _session_warnings(info: Info, trials: Sequence[Row]) -> Iterator[str]:
    for column, what in (("status", "choice"), ("confidence_status", "rating")):
        for status, count in Counter(row[column] for row in trials if row[column] not in ("ok", None)).items():
            yield f"{count} {what}(s) with status {status}"
    caught = [row["correct"] is True for row in trials if row["catch"]]
    if not all(caught):
        yield f"{caught.count(False)} of {len(caught)} catch trials missed"
    if repeated := sum(bool(row["repeated"]) for row in trials):
        yield f"{repeated} trial(s) shown again after a pause or a resume"
    if dropped := [count for count in _numbers(trials, "dropped_frames") if count]:
        yield f"{sum(dropped):.0f} dropped frame(s), on {len(dropped)} trial(s)"
    if info.participant.kind == "human" and (fast := sum(ms < _FAST_MS for ms in _numbers(trials, "rt_ms"))):
        yield f"{fast} response(s) faster than {_FAST_MS} ms"
    for column, what in (("option_mass", "options"), ("confidence_mass", "points of the scale")):
        if (mass := _numbers(trials, column)) and median(mass) < 0.5:
            yield f"the {what} held a median of only {median(mass):.0%} of the model's probability"
    if len(info.model_versions) > 1:
        yield f"several model versions answered: {', '.join(info.model_versions)}"


def _task_warnings(rows: Sequence[Row]) -> Iterator[str]:
    scored = [row for row in rows if row["correct"] is not None]
    if len(scored) < _ENOUGH:
        return
    count = len(scored)
    responses, answers = (Counter(row[column] for row in scored) for column in ("response", "correct_response"))
    favourite, times = responses.most_common(1)[0]
    if (times - answers[favourite]) / count > 0.25:
        yield (
            f"“{favourite}” was chosen on {times / count:.0%} of trials, but was right on "
            f"{answers[favourite] / count:.0%}"
        )
    # What the same responses would score if they had nothing to do with the stimuli.
    chance = sum(responses[option] * answers[option] for option in responses) / count**2
    margin = NormalDist().inv_cdf(0.95) * (chance * (1 - chance) / count) ** 0.5
    if (accuracy := fmean(_numbers(scored, "correct"))) <= chance + margin:
        yield f"{accuracy:.0%} correct is not clearly above chance ({chance:.0%})"
    if len(ratings := _numbers(rows, "confidence")) >= _ENOUGH:
        rating, times = Counter(ratings).most_common(1)[0]
        if times / len(ratings) >= 0.9:
            yield f"the rating {rating:g} was given on {times / len(ratings):.0%} of trials"
    steered = _numbers([row for row in rows if row["reversal"] is not None], "level")
    for bound in {min(steered), max(steered)} if len(steered) >= _ENOUGH else ():
        if steered.count(bound) / len(steered) > 0.4:
            yield (
                f"the staircase sat at level {bound:g}, the end of its track, on "
                f"{steered.count(bound)} of {len(steered)} trials"
            )
