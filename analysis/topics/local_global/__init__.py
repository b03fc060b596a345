"""Estimates of whole blocks and choices of a task, and what they follow."""
