"""The summary that ends a run: what came out, and what the experimenter should look at."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from yoked.analysis.data.quality_flags import flags, numbers
from yoked.analysis.data.stored_protocol import response_step
from yoked.analysis.data.thinking import Thinking, is_turned_off, is_turned_on, sees_its_reasoning
from yoked.analysis.wording import counted
from yoked.core.errors import printable
from yoked.engine.steps.base import Row
from yoked.runner.messages import money
from yoked.storage.folder import Info, State, Yoke


def summarise(info: Info, state: State, trials: Sequence[Row], blocks: Sequence[Row]) -> str:
    who = info.participant
    name = who.id if who.id == who.adapter else f"{who.id} ({who.adapter})"
    marks: list[str] = [who.kind]
    if info.design.pilot:
        marks.append("pilot")
    if info.design.group:
        marks.append(f"group {info.design.group}")
    lines = [
        f"{name}, {', '.join(marks)}: {state}, {len(trials)} of {info.totals.planned_trials} trials, seed {info.seed}"
    ]
    lines += [f"  yoked to {info.yoke.source}{_matched(info.yoke)}"] if info.yoke else []
    lines += [f"  {info.reason}"] if info.reason and state == "complete" else []
    main = [row for row in trials if not row["practice"] and not row["catch"]]
    for task in dict.fromkeys(row["task"] for row in main):
        rows = [row for row in main if row["task"] == task]
        estimates = numbers([row for row in blocks if row["task"] == task and not row["practice"]], "estimate")
        results = _results(rows, estimates, _errors(info, str(task), rows), who.kind == "human")
        lines.append(f"  {task}: {', '.join(results)}")
    if points := numbers(trials, "points_total"):
        lines.append(f"  points: {points[-1]:g}")
    for staircase, found in info.thresholds.items():
        if found.trials:
            level = "no threshold" if found.level is None else f"threshold {found.level:.4g}"
            lines.append(f"  staircase {staircase}: {level} ({found.method})")
    if info.totals.requests or who.kind == "model":
        totals = info.totals
        lines.append(
            f"  {totals.requests:,} replies, {totals.input_tokens:,} tokens in and "
            f"{totals.output_tokens:,} out, cost {money(totals.cost_usd)}"
        )
        if totals.early_replies:
            lines.append(f"  that cost includes {totals.early_replies:,} more replies, which wait for their turn")
        if totals.lost_usd:
            lines.append(f"  about {money(totals.lost_usd)} more for replies that were lost or taken out")
    thinking = Thinking(trials, blocks) if who.kind == "model" and trials else None
    lines += [f"  {text}" for text in _thinking(info, thinking)] if thinking else []
    if timing := who.settings.get("timing"):
        lines.append(
            "  timed by the clock (no vsync)"
            if timing == "clock"
            else f"  timed in frames at {who.settings['refresh_hz']} Hz"
        )
    warnings = [f"  warning: {text}" for _, text in flags(trials, blocks, info)]
    if thinking and thinking.happened and is_turned_off(who.options):
        warnings.insert(0, "  warning: thinking was set to off, but took place all the same")
    if thinking and thinking.is_ruled_out and is_turned_on(who.options):
        warnings.insert(0, "  warning: thinking was asked for, but none took place")
    lines += warnings if warnings or not trials else ["  data quality: nothing to flag"]
    return "\n".join(map(printable, lines))


def _thinking(info: Info, thinking: Thinking) -> Iterator[str]:
    if thinking.happened:
        yield f"hidden thinking: before {thinking.amounts()}"
    else:
        yield f"hidden thinking: {'none' if thinking.is_ruled_out else 'unknown'}"
    views = ["without its hidden thinking"] if thinking.happened else []
    if (is_seen := sees_its_reasoning(info.participant.options, info.protocol)) is not None:
        views.append(f"{'with' if is_seen else 'without'} its written reasoning")
    if views and thinking.has_ratings:
        exception = ", except where an answer was restated" if is_seen and thinking.has_restated else ""
        yield f"confidence was asked {' and '.join(views)} in view{exception}"


def _matched(yoke: Yoke) -> str:
    if not (given := yoke.script.given) or yoke.script.stimuli:
        return ""
    words = {"item": "on the same items", "level": "by level and side"}
    lost = f", less {counted(len(given.left_out), 'trial')} that cannot be shown" if given.left_out else ""
    return f" {' and '.join(words[match] for match in given.matches)}{lost}"


def _errors(info: Info, task: str, rows: Sequence[Row]) -> list[float]:
    """The size of each error in a number or an angle."""
    if (step := response_step(info.protocol, task)) is None or step.kind not in ("number", "angle"):
        return []
    column = info.displaced("trials").get("signed_error", "signed_error")
    return [abs(error) for error in numbers(rows, column)]


def _results(rows: Sequence[Row], estimates: Sequence[float], errors: Sequence[float], human: bool) -> Iterator[str]:
    correct = numbers(rows, "correct")
    answered = sum(row["status"] == "ok" for row in rows)
    if correct:
        yield f"{fmean(correct):.1%} correct of {len(correct)}"
    elif all(row["status"] is None for row in rows):
        yield f"{counted(len(rows), 'trial')} with no response"
    else:
        yield f"{answered} of {len(rows)} answered"
    if chosen := [float(right) for row in rows if isinstance(right := row.get("surer_correct"), bool)]:
        yield f"{fmean(chosen):.1%} of the {len(chosen)} picked as surer"
    for label, values in (
        ("mean absolute error", errors),
        ("mean level", numbers(rows, "level")),
        ("confidence", numbers(rows, "confidence")),
        ("token confidence", numbers(rows, "token_confidence")),
        ("block estimate", estimates),
    ):
        if values:
            yield f"{label} {fmean(values):.3g}"
    if human and (times := numbers([row for row in rows if row["correct"] is not False], "rt_ms")):
        yield f"median RT {median(times):.0f} ms"
