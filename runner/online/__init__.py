"""Serving a study to people in their browsers."""
