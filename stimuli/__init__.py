"""Renderers, measurement and stimulus sets; and the base of every other layer: errors, parameter models, streams."""

from yoked.stimuli import dot_grid, gabor, items, memory, stored_set
from yoked.stimuli.cloud import kind as dot_cloud

__all__ = ["dot_cloud", "dot_grid", "gabor", "items", "memory", "stored_set"]  # imported to register their kinds
