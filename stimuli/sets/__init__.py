"""Stimulus sets: their specification, their stored form and the audit of their cues."""
