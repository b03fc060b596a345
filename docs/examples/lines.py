"""A stimulus kind and a step from outside the package. Run it with `python lines.py`."""

import numpy as np
from pydantic import Field

import yoked


class Lines(yoked.StimulusKind):
    """Two vertical lines. One is `level` pixels longer."""

    kind = "lines"

    length_px: int = Field(100, ge=10, le=150)

    def limits(self):
        return 1, 50

    def nearest(self, level):
        return round(level)

    def columns(self):
        return [yoked.Column("longer_px", "int", "The length of the longer line.")]

    def render(self, level, seed):
        longer = seed % 2  # the engine balances this
        jitter = yoked.Stream(seed, "lines")
        pixels = np.zeros((240, 320), np.uint8)
        for side in (0, 1):
            top, length = jitter.below(40), self.length_px + int(level) * (side == longer)
            pixels[top : top + length, 78 + 160 * side : 82 + 160 * side] = 255
        return yoked.Stimulus(
            parts={"image": yoked.Picture(pixels)},
            options=("left", "right"),
            correct_response=("left", "right")[longer],
            properties={"longer_px": self.length_px + int(level)},
            boxes=((40, 0, 80, 240), (200, 0, 80, 240)),
        )


class Effort(yoked.Step):
    """Ask how hard the trial felt."""

    kind = "effort"

    question: str = "How hard was that?"

    def columns(self):
        return [yoked.Column("effort", "float", "From 1, easy, to 5, hard.")]

    def play(self, trial):
        reply = yield yoked.Rate(self.question, yoked.Scale(min=1, max=5, labels={1: "easy", 5: "hard"}))
        trial.record(effort=reply.value)


protocol = yoked.Protocol(
    name="lines",
    staircases={"main": {"kind": "up-down", "start": 30, "step_sizes": [8, 4, 2]}},
    tasks={
        "lines": {
            "stimulus": Lines(length_px=120),
            "level": "main",
            "steps": ["fixation", {"choice": {"question": "Which line is longer?"}}, Effort()],
        }
    },
    timeline=[{"block": {"tasks": ["lines"], "trials_per_task": 20}}],
)

if __name__ == "__main__":
    session = yoked.run(protocol, "sim/sdt", options={"sensitivity": 0.1})
    print(session.trials[["level", "stim_longer_px", "correct", "effort"]])
    print(yoked.verify(session))
