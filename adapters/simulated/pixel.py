"""A simulated observer that counts the dots in the pixels."""

import math
from collections.abc import Iterator
from itertools import chain
from statistics import NormalDist, fmean

import numpy as np
from pydantic import Field

from yoked.adapters.base import BlockingAdapter, Setup
from yoked.adapters.simulated.base import SIMULATED, rating
from yoked.core.errors import InputError, quote
from yoked.core.spec import Spec
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.replies import Reply
from yoked.engine.screens import Choose, Enter, Rate, Write
from yoked.engine.turn import Turn
from yoked.stimuli.base import pictures_in
from yoked.stimuli.measure import count_shapes
from yoked.stimuli.picture import Picture


class PixelOptions(Spec):
    noise: float = Field(0.22, ge=0, le=100)
    """The SD of the noise on the log ratio of the two counts. The default gives a person's threshold."""
    meta_noise: float = Field(0.1, ge=0, le=100)
    """The SD of further noise that only confidence suffers."""
    estimate_noise: float = Field(0.02, ge=0, le=1)
    """The SD of the noise on each estimate of a block, as a share."""


def _beyond_it(rehearsal: Rehearsal) -> Iterator[str]:
    """The questions of the trials that counting cannot answer."""
    for task in rehearsal.protocol.tasks.values():
        if task.response is None:
            yield from (question for step in task.steps if (question := getattr(step, "question", None)))
    for turn in rehearsal.sample():
        screen = turn.question
        if isinstance(screen, Enter | Write) or (isinstance(screen, Choose) and not _is_comparison(turn, screen)):
            yield screen.question


def _is_comparison(turn: Turn, screen: Choose) -> bool:
    picture = screen.parts[0] if len(screen.parts) == 1 else None
    flat = isinstance(picture, Picture) and picture.pixels.ndim == 2 and len(np.unique(picture.pixels)) <= 3
    earlier = pictures_in(part for shown in turn.screens[:-1] for part in shown.parts)
    studied = any(np.ptp(part.pixels, axis=(0, 1)).any() for part in earlier)
    return flat and not studied and set(screen.pressed.options) == {"left", "right"} and len(screen.boxes) == 2


class PixelObserver(BlockingAdapter):
    """Counts the bright shapes in each half of the image. It is told nothing that a person is not.

    Its estimate is its mean confidence since the last estimate, instruction or break.
    """

    kind = "simulated"
    Options = PixelOptions
    options: PixelOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._beliefs: list[float] = []
        self._trial_or_step = ""
        self._block_over = False

    def caveats(self) -> list[str]:
        return [SIMULATED]

    def check_protocol(self, rehearsal: Rehearsal) -> None:
        asked = [item.question for form in rehearsal.protocol.forms() for item in form.items if item.type != "info"]
        if question := next(chain(asked, _beyond_it(rehearsal)), None):
            raise InputError(
                "sim/pixel only compares the dots in the left and right halves of one grey image, so it "
                f"cannot answer {quote(question)}. sim/sdt takes any protocol."
            )

    def respond(self, turn: Turn) -> Reply:
        question = turn.question
        trial_or_step = turn.trial_or_step
        if question is None:
            self._block_over = self._block_over or trial_or_step != self._trial_or_step
            return Reply()
        if isinstance(question, Rate):
            if trial_or_step == self._trial_or_step:  # asked in the same trial as the choice
                return rating(question.scale, self._beliefs[-1], 0.5)
            self._block_over = self._block_over or not turn.in_trial  # a trial's prediction ends no block
            noise = self.options.estimate_noise * self.setup.stream(turn).normal()
            return rating(question.scale, fmean(self._beliefs or [0.75]) + noise, 0.5)
        assert isinstance(question, Choose)
        if self._block_over:
            self._beliefs, self._block_over = [], False
        picture = next(pictures_in(question.parts))
        ink, stream, options = picture.pixels == picture.pixels.max(), self.setup.stream(turn), self.options
        left, right = (count_shapes(half) + 0.5 for half in np.hsplit(ink, [ink.shape[1] // 2]))
        evidence = math.log(max(right, 0.5) / max(left, 0.5)) + (options.noise or 1e-9) * stream.normal()
        felt = abs(evidence) + options.meta_noise * stream.normal()
        self._beliefs.append(NormalDist(0, math.hypot(options.noise, options.meta_noise) or 1e-9).cdf(felt))
        self._trial_or_step = trial_or_step
        return Reply(value="right" if evidence > 0 else "left")
