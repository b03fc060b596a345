"""Adaptive procedures that set a trial's level."""
