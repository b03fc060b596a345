"""The stimulus of a task whose steps hold all that it shows."""

from yoked.stimuli.base import Stimulus, StimulusKind


class Nothing(StimulusKind):
    """No stimulus besides what the steps show. A task with `conditions`, `factors` or `draws` has it by default."""

    kind = "none"

    def variants(self, level: float | None) -> int:
        return 1

    def check_level(self, level: float | None) -> None:
        """Any will do, since only `{level}` shows it."""

    def render(self, level: float | None, seed: int) -> Stimulus:
        return Stimulus({}, (), None)
