"""The steps of a trial, and those around a block."""
