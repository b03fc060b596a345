"""Finds the stored sessions in which a question after the choice, such as "Why?", took the feedback and the points."""

from yoked.analysis.data.stored_protocol import asides_of, steps_of, tasks_of
from yoked.storage.folder import Info


def lost_its_stakes(info: Info) -> bool:
    if info.revision > 1:
        return False
    for task in tasks_of(info.protocol):
        has_stakes = any(step.kind in ("feedback", "points") for step in steps_of(info.protocol, task))
        if has_stakes and asides_of(info.protocol, task):
            return True
    return False
