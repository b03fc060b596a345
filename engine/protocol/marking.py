"""What a whole protocol sends to a recording and takes from it, and whether each marker and start key can work."""

from collections.abc import Collection, Iterable

from yoked.core.columns import number_text
from yoked.core.errors import Problem, no_such, quote
from yoked.engine.markers import OUTCOMES, Marker, codes_of
from yoked.engine.protocol.clock import Clock
from yoked.engine.protocol.outline import Outline
from yoked.engine.protocol.task import Task
from yoked.engine.screens import Choose, Dial, Enter, Rate, Screen, Write, point_keys
from yoked.engine.steps.base import BaseStep, markers_of
from yoked.engine.steps.rating import Rating
from yoked.engine.steps.response import Choice, Response
from yoked.stimuli.base import Stimulus

_UNANSWERED = ("fixation", "show", "cue", "feedback", "points", "say", "rest", "filler", "form")


def marker_codes(protocol: Outline) -> set[int | str]:
    """Every code that it may send."""
    markers = [marker for step in protocol.find_all(BaseStep) for marker in markers_of(step)]
    markers += [clock.marker for clock in protocol.find_all(Clock)]
    return {code for marker in markers for code in codes_of(marker)}


def start_keys(protocol: Outline) -> set[str]:
    return {clock.start_key for clock in protocol.find_all(Clock) if clock.start_key}


def start_key_clash(protocol: Outline, screens: Iterable[Screen]) -> str | None:
    """Why a person could not answer these screens beside a scanner. A model presses no key, so it still could."""
    keys = sorted(start_keys(protocol))
    for screen in screens if keys else ():
        if needed := [key for key in keys if _needs(screen, key)]:
            question = getattr(screen, "question", "")
            return (
                f"The clock's start_key is {quote(needed[0])}, which is also needed to answer "
                f"{quote(question) if question else 'a question'}. Every pulse would answer it. Choose other keys."
            )
    return None


def _needs(screen: Screen, key: str) -> bool:
    """A bar and a dial can be set by the arrows alone."""
    if isinstance(screen, Choose):
        return key in screen.keys
    if isinstance(screen, Rate):
        return key in point_keys(screen.scale)
    is_number = isinstance(screen, Enter) and not isinstance(screen, Dial)
    return isinstance(screen, Write) or (is_number and (key.isdecimal() or key in ("minus", "period", "comma")))


def check_markers(step: BaseStep, task: Task | None = None, stimulus: Stimulus | None = None) -> None:
    """Refuse a case that cannot arise, since its marker would be missing from the recording."""
    onset, response = markers_of(step)
    if response and step.kind in _UNANSWERED:
        raise Problem("this step takes no answer that could be marked", "response_marker")
    answers = [number_text(point) for point in step.scale.points] if isinstance(step, Rating) else []
    cases: list[str] = []
    if task and stimulus:
        if task.stimulus.without_replacement and not getattr(task.response, "options", ()):
            return  # each item may have options of its own
        choices = (each for each in task.steps if isinstance(each, Choice))
        cases = [*stimulus.options, *(option for choice in choices for option in choice.options)]
        before = task.steps[: [each is step for each in task.steps].index(True)]
        cases += OUTCOMES if any(isinstance(each, Response) for each in before) else ()
        if isinstance(step, Choice):
            answers = [*(step.options or stimulus.options), "correct", "incorrect"]
    _check_cases(onset, cases, "marker")
    _check_cases(response, answers, "response_marker")


def _check_cases(marker: Marker, allowed: Collection[str], key: str) -> None:
    for case in marker if isinstance(marker, dict) else ():
        if not allowed:
            raise Problem("this step has no cases to tell apart, so give one code", key)
        if case not in allowed:
            raise Problem(no_such("case", case, allowed), key, case)
