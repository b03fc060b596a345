"""Reasoning problems in words, generated from a seed with a computed answer."""

from yoked.stimuli.reasoning import arithmetic, logic, spatial, temporal

__all__ = ["arithmetic", "logic", "spatial", "temporal"]  # imported to register their kinds
