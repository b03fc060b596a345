"""What a simulated observer makes of counts, magnitudes and angles, and how long it takes."""

import functools
import math
import random
from collections.abc import Sequence
from statistics import NormalDist
from typing import Annotated

from pydantic import Field

from yoked.core.spec import Name, Spec
from yoked.core.streams import Stream
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.ranges import Range
from yoked.engine.protocol.task import Task
from yoked.engine.screens import Dial, Enter
from yoked.engine.turn import Truth
from yoked.tables.values import read_number

_QUARTILE = NormalDist().inv_cdf(0.75)
_USUAL_RT_MS, _LEAST_RT_MS = 500, 50
_JNDS_IN_RANGE = 12

Span = tuple[float, float]


class PerceivingOptions(Spec):
    weber: float | None = Field(None, ge=1e-3, le=100)
    """Its Weber fraction, wherever two counts are compared. It then ignores `sensitivity` and `d_prime`."""
    number_weight: float | None = Field(None, ge=-1000, le=1000)
    """DeWind's weight on log₂ of the ratio of two counts. Any of the three weights replaces `weber`."""
    size_weight: float | None = Field(None, ge=-1000, le=1000)
    """That on log₂ of the ratio of Size."""
    spacing_weight: float | None = Field(None, ge=-1000, le=1000)
    """That on log₂ of the ratio of Spacing."""
    capacity: float | None = Field(None, ge=0, le=1e6)
    """The items that it holds in change detection. It knows the answer for those, and guesses for the rest."""
    pse: float | None = Field(None, ge=-1e9, le=1e9)
    """Where no option is right: the level at which it takes the second of two as often as the first. By default it
    guesses or, in a task with `level_sets`, uses the middle of the levels."""
    jnd: float | None = Field(None, gt=0, le=1e9)
    """How far above that it takes the second option 75% of the time. By default a twelfth of the levels' range."""
    exponent: float = Field(1, ge=0, le=10)
    """Its median estimate of a number is `gain` × the right answer to this power."""
    gain: float = Field(1, gt=0, le=1e6)
    """See `exponent`."""
    scatter: float = Field(0.15, ge=0, le=10)
    """The SD of the natural log of that estimate."""
    angle_sd: float = Field(15, ge=0, le=360)
    """The circular SD of its errors on a dial, in degrees, when it does not lapse. They follow a von Mises."""
    angle_bias: float = Field(0, ge=-180, le=180)
    """Their mean, in degrees clockwise."""
    rt_ms: float | None = Field(None, gt=0, le=3_600_000)
    """Its mean response time. Without this or a slope, it has none."""
    rt_per: dict[Name, Annotated[float, Field(ge=-60_000, le=60_000)]] = Field(default_factory=dict, max_length=100)
    """`{column: ms}`: added to that, or to 500 ms, for each unit of a column, as in `{set_size: 38, trial: -0.2}`."""
    search_slope_ms: float | None = Field(None, ge=0, le=60_000)
    """Added to that, or to 500 ms, for each item of `stim_set_size`: once with a target, and twice without."""
    rt_scatter: float = Field(0.2, ge=0, le=3)
    """The SD of the natural log of its response times."""

    @property
    def is_timed(self) -> bool:
        return self.rt_ms is not None or self.search_slope_ms is not None or bool(self.rt_per)


def _amount(truth: Truth, column: str) -> float | None:
    value = truth.row.get(column)
    return float(value) if isinstance(value, int | float) else None


def _measured(truth: Truth, name: str) -> float | None:
    """A property of the stimulus."""
    return _amount(truth, f"stim_{name}")


def _pair(truth: Truth, cue: str, options: Sequence[str]) -> Span | None:
    first, second = (_measured(truth, f"{cue}_{option}") for option in options)
    return (first, second) if first and second and min(first, second) > 0 else None


def _dewind_ratio(truth: Truth, cue: str, options: Sequence[str]) -> float:
    """log₂ of the second array's cue² / n over the first's: number for n, Size for area, Spacing for hull."""
    values, counts = _pair(truth, cue, options), _pair(truth, "n", options)
    if not (values and counts):
        return 0
    return 2 * math.log2(values[1] / values[0]) - math.log2(counts[1] / counts[0])


def _share_held(truth: Truth, capacity: float) -> float | None:
    set_size = _measured(truth, "set_size")
    is_change = _measured(truth, "present") is not None and not _measured(truth, "search")
    return capacity / set_size if set_size and is_change else None


def lean(truth: Truth, shown: Sequence[str], options: PerceivingOptions, levels: Span | None) -> float | None:
    """z, where it takes the second of two options with probability Φ(z). None where plain detection decides."""
    if len(shown) != 2:
        return None
    if counts := _pair(truth, "n", shown):
        weights = {"n": options.number_weight, "area": options.size_weight, "hull": options.spacing_weight}
        if any(weight is not None for weight in weights.values()):
            return sum((weight or 0) * _dewind_ratio(truth, cue, shown) for cue, weight in weights.items())
        if options.weber is not None:
            return (counts[1] - counts[0]) / (options.weber * math.hypot(*counts))
    if options.capacity is not None and (held := _share_held(truth, options.capacity)) is not None:
        z = NormalDist().inv_cdf(0.5 + 0.5 * min(held, 1 - 1e-9))
        return z if truth.correct_response == shown[1] else -z
    if truth.correct_response is not None or truth.level is None or levels is None:
        return None
    low, high = levels
    pse = (low + high) / 2 if options.pse is None else options.pse
    jnd = options.jnd or (high - low) / _JNDS_IN_RANGE or 1
    return _QUARTILE * (truth.level - pse) / jnd


def level_span(protocol: Protocol, task: Task) -> Span | None:
    """The lowest and the highest level that a task can show, if it has levels."""
    levels: list[float] = []
    for rule in task.rules():
        if isinstance(rule, str):
            levels += protocol.staircases[rule].reach(*protocol.limits(rule))
        elif isinstance(rule, Range):
            levels += rule.limits()
        elif isinstance(rule, float):
            levels.append(rule)
    return (min(levels), max(levels)) if levels and all(map(math.isfinite, levels)) else None


@functools.lru_cache(256)
def _concentration(sd_rad: float) -> float:
    """κ of the von Mises whose circular SD, √(−2 ln R), is this."""
    from scipy.optimize import brentq
    from scipy.special import i0e, i1e

    if sd_rad < 1e-3:
        return 1 / max(sd_rad, 1e-6) ** 2
    length = math.exp(-sd_rad * sd_rad / 2)
    return float(brentq(lambda kappa: i1e(kappa) / i0e(kappa) - length, 0, 1e7))


def reproduce(question: Enter, truth: Truth, options: PerceivingOptions, stream: Stream) -> tuple[float, float] | None:
    """A number or an angle, and its error in SDs. None if there is neither a target nor a level to go by."""
    target = read_number(truth.correct_response or "")
    if target is None and (target := truth.level) is None:
        return None
    if isinstance(question, Dial):
        per_degree = 2 * math.pi / question.max
        drawn = random.Random(stream.below(2**60)).vonmisesvariate(0, _concentration(options.angle_sd * per_degree))
        error = math.remainder(drawn, 2 * math.pi) / per_degree
        return (target + options.angle_bias + error) % question.max, error / max(options.angle_sd, 1e-3)
    noise = stream.normal()
    size = options.gain * abs(target) ** options.exponent * math.exp(options.scatter * noise)
    return math.copysign(size, target), noise


def response_time(truth: Truth, options: PerceivingOptions, stream: Stream) -> float | None:
    """Lognormal. Its mean grows with the columns of `rt_per`, and as in a serial search that stops at the target."""
    if not options.is_timed:
        return None
    items = (_measured(truth, "set_size") or 0) * (2 if _measured(truth, "present") == 0 else 1)
    mean = (options.rt_ms or _USUAL_RT_MS) + (options.search_slope_ms or 0) * items
    mean += sum(ms * (_amount(truth, column) or 0) for column, ms in options.rt_per.items())
    mean = max(mean, _LEAST_RT_MS)
    return round(mean * math.exp(options.rt_scatter * (stream.normal() - options.rt_scatter / 2)), 3)
