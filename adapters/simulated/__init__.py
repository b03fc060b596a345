"""Simulated observers, whose true parameters are known."""
