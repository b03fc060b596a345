"""Experiments on whether a local model can report and control its own activations."""
