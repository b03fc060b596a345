"""Renderers, and the base of every other layer: errors, parameter models and random streams."""

from yoked.stimuli import dot_grid, items

__all__ = ["dot_grid", "items"]  # imported so that their kinds are registered
