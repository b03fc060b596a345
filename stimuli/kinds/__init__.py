"""The built-in kinds of stimulus."""
