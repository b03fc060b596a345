"""What may be wrong with one session's data. The summary of a run and the report both print these."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist, fmean, median

from yoked.analysis.data.stored_protocol import StoredProtocol, response_step, steps_of, tasks_of
from yoked.analysis.wording import counted
from yoked.engine.steps.base import Row
from yoked.storage.folder import Info

COLUMNS = (
    "task", "practice", "catch", "status", "confidence_status", "correct", "response", "correct_response", "repeated",
    "dropped_frames", "rt_ms", "confidence", "option_mass", "confidence_mass", "token_after_reasoning", "level",
    "staircase", "threshold_times", "yoked_to", "participant_kind", "n_options",
    "focus_losses", "fullscreen_exits", "resizes", "overrun_ms", "late_ms",
)  # fmt: skip
"""What the checks read of a trial, besides the statuses of `later_questions`."""
Flag = tuple[str, str]
"""The check's name, and what it found."""
_FAILURES = {
    "timeout": "ran out of time", "invalid": "could not be read", "truncated": "got a reply that was cut off",
    "refused": "met with a refusal",
}  # fmt: skip
_OF_A_PERSON = {"invalid": "got no key while another window had the keyboard"}
_LOSSES = (
    ("focus_losses", "lost focus", "the page lost the focus"),
    ("fullscreen_exits", "left full screen", "the full screen was left"),
    ("resizes", "resized", "the window's size or zoom changed"),
)
_DELAYS = (
    ("overrun_ms", "overruns", "on {} a screen or a frame stayed too long"),
    ("late_ms", "late trials", "{} began late"),
)
_FAST_MS = 150
_ENOUGH = 20


def numbers(rows: Sequence[Row], column: str) -> list[float]:
    return [float(value) for row in rows if isinstance(value := row.get(column), int | float)]


def flags(trials: Sequence[Row], blocks: Sequence[Row], info: Info | None) -> Iterator[Flag]:
    """`info` is None for a session that Yoked did not run."""
    steps = {task: response_step(info.protocol, task) for task in tasks_of(info.protocol)} if info else {}
    entered = {task for task, step in steps.items() if step and step.kind != "choice"}
    is_person = info is not None and info.participant.kind == "human"
    asked = {"status": "response" if entered else "choice", "confidence_status": "rating"}
    asked |= later_questions(info.protocol) if info else {}
    failures = _FAILURES | _OF_A_PERSON if is_person else _FAILURES
    yield from _failed(trials, asked, failures)
    yield from _failed(blocks, {"estimate_status": "estimate"}, failures)
    yield from _session(trials, blocks)
    if info and len(info.model_versions) > 1:
        yield "model version", f"several model versions answered: {', '.join(info.model_versions)}"
    tasks: dict[object, list[Row]] = {}
    for row in trials:
        if not row["practice"] and not row["catch"]:
            tasks.setdefault(row["task"], []).append(row)
    for task, rows in tasks.items():
        checks = (() if task in entered else _choices(rows), _ratings_and_levels(rows))
        yield from ((name, f"{task}: {text}") for check in checks for name, text in check)


def later_questions(protocol: StoredProtocol) -> dict[str, str]:
    """The status column of each further decision of a trial, with a name for it."""
    steps = [step for task in tasks_of(protocol) for step in steps_of(protocol, task)]
    named = {
        f"{step.prefix}status": f"“{step.keys['name']}” response" for step in steps if step.is_response and step.prefix
    }
    return named | {f"{step.prefix}surer_status": "pick" for step in steps if step.kind == "surer"}


def _failed(rows: Sequence[Row], asked: Mapping[str, str], failures: Mapping[str, str]) -> Iterator[Flag]:
    for column, what in asked.items():
        failed = Counter(status for row in rows if (status := row.get(column)) not in ("ok", "opted_out", None))
        for status, count in failed.items():
            how = failures.get(str(status), f"had the status {status}")
            yield "timeouts" if status == "timeout" else "invalid replies", f"{counted(count, what)} {how}"


def _session(trials: Sequence[Row], blocks: Sequence[Row]) -> Iterator[Flag]:
    caught = [row["correct"] is True for row in trials if row["catch"]]
    if not all(caught):
        yield "catch trials missed", f"{caught.count(False)} of {len(caught)} catch trials missed"
    if repeated := sum(bool(row["repeated"]) for row in trials):
        yield "trials shown twice", f"{counted(repeated, 'trial')} shown again after a pause or a resume"
    if dropped := [count for count in numbers(trials, "dropped_frames") if count]:
        yield "dropped frames", f"{counted(int(sum(dropped)), 'dropped frame')}, on {counted(len(dropped), 'trial')}"
    for column, check, what in _DELAYS:
        if delays := [ms for ms in numbers(trials, column) if ms]:
            yield check, f"{what.format(counted(len(delays), 'trial'))}, by up to {max(delays):,.0f} ms ({column})"
    for column, check, what in _LOSSES:
        if affected := sum(count > 0 for count in numbers(trials, column)):
            yield check, f"{what} on {counted(affected, 'trial')}"
    people = [row for row in trials if row["participant_kind"] == "human"]
    if fast := sum(ms < _FAST_MS for ms in numbers(people, "rt_ms")):
        yield "very fast responses", f"{counted(fast, 'response')} faster than {_FAST_MS} ms"
    held = (
        (trials, "option_mass", "options"),
        (trials, "confidence_mass", "points of the scale"),
        (blocks, "estimate_mass", "points of the estimate's scale"),
    )
    for rows, column, what in held:
        if (mass := numbers(rows, column)) and median(mass) < 0.5:
            yield "forced replies", f"the {what} held a median of only {median(mass):.0%} of the model's probability"
    if late := sum(bool(row["token_after_reasoning"]) for row in trials):
        text = f"on {counted(late, 'trial')} it was read after reasoning, where it is near 1"
        yield "token confidence after reasoning", text


def chance(rows: Sequence[Row]) -> float | None:
    """What guessing scores: one over the number of options. Imported data may show that only by the options in use."""
    if offered := numbers(rows, "n_options"):
        return fmean(1 / count for count in offered)
    if all(row["response"] is None for row in rows):
        return None
    options = {row[column] for row in rows for column in ("response", "correct_response")} - {None}
    return 1 / max(len(options), 2)


def at_chance(scored: Sequence[Row], independent: int | None = None) -> str:
    """Says so if accuracy fails a one-sided test against chance. `independent` counts the trials that are no replay."""
    if (count := independent or len(scored)) < _ENOUGH or (floor := chance(scored)) is None:
        return ""
    margin = NormalDist().inv_cdf(0.95) * (floor * (1 - floor) / count) ** 0.5
    accuracy = fmean(numbers(scored, "correct"))
    return f"{accuracy:.0%} correct is not clearly above chance ({floor:.0%})" if accuracy <= floor + margin else ""


def seen_at_easiest(scored: Sequence[Row], floor: float) -> str:
    """Says so if accuracy at the highest of several levels is far above chance (exact p < 0.005)."""
    if len(levels := set(numbers(scored, "level"))) < 2:
        return ""
    highest = max(levels)
    outcomes = numbers([row for row in scored if row["level"] == highest], "correct")
    count, right = len(outcomes), int(sum(outcomes))
    if right / count < (1 + floor) / 2:
        return ""
    from scipy.special import bdtrc

    is_clear = bdtrc(right - 1, count, floor) < 0.005
    return f"{right / count:.0%} of {count:,} trials were right at the easiest, {highest:g}" if is_clear else ""


def _choices(rows: Sequence[Row]) -> Iterator[Flag]:
    scored = [row for row in rows if row["correct"] is not None]
    responses, answers = (Counter(row[column] for row in scored) for column in ("response", "correct_response"))
    if (count := len(scored)) >= _ENOUGH and None not in responses and None not in answers:
        favourite = max(responses, key=lambda option: responses[option] - answers[option])
        room = count - answers[favourite]  # little, where one answer is mostly right, as "go" is
        if responses[favourite] - answers[favourite] > min(0.25 * count, 0.8 * room):
            shares = (
                f"{responses[favourite] / count:.0%} of trials, but was correct on {answers[favourite] / count:.0%}"
            )
            yield "side bias", f"“{favourite}” was chosen on {shares}"
    if text := at_chance(scored):
        easiest = seen_at_easiest(scored, chance(scored) or 1)
        yield "chance performance", f"{text} over all levels, but {easiest}" if easiest else text


def _ratings_and_levels(rows: Sequence[Row]) -> Iterator[Flag]:
    if len(ratings := numbers(rows, "confidence")) >= _ENOUGH:
        rating, times = Counter(ratings).most_common(1)[0]
        if times / len(ratings) >= 0.9:
            yield "unused scale", f"the rating {rating:g} was given on {times / len(ratings):.0%} of trials"
    steered = numbers(
        [row for row in rows if row["staircase"] and not (row["threshold_times"] or row["yoked_to"])], "level"
    )
    for bound in sorted({min(steered), max(steered)}) if len(steered) >= _ENOUGH else ():
        if (times := steered.count(bound)) / len(steered) > 0.4:
            text = f"the staircase sat at level {bound:g}, the end of its track, on {times} of {len(steered)} trials"
            yield "staircase stuck", text
