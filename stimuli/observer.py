"""Accuracy and d′ of an observer who picks the option with the most evidence."""

import functools
import math
from statistics import NormalDist

USUAL_D_PRIME, USUAL_SENSITIVITY = 1.5, 0.025
"""For a stimulus that does not say how hard it is: d′ with no level, and d′ for each unit of level."""
_NORMAL = NormalDist()
_STEP = 0.25
_NODES = [(index * _STEP, _NORMAL.pdf(index * _STEP) * _STEP) for index in range(-32, 33)]
_MOST_D_PRIME = 12.0


@functools.lru_cache(4096)
def accuracy(d_prime: float, options: int) -> float:
    """∫ φ(x) Φ(x + d′/√2)^(options − 1) dx (Green and Swets 1966). With two options that is Φ(d′/2)."""
    return sum(weight * _NORMAL.cdf(x + d_prime / math.sqrt(2)) ** (options - 1) for x, weight in _NODES)


@functools.lru_cache(4096)
def d_prime_for(share: float, options: int) -> float:
    """The d′, from 0 up to where no error is left, that gives this accuracy."""
    low, high = 0.0, _MOST_D_PRIME
    for _ in range(28):
        middle = (low + high) / 2
        low, high = (middle, high) if accuracy(middle, options) < share else (low, middle)
    return round(low, 6)
