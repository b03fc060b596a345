"""Pictures, the kinds of stimulus, their measurement, and stimulus sets."""
