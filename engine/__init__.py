"""Screens, steps, staircases and the timeline; the journal and its tables."""
