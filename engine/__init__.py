"""Screens, steps, staircases, the protocol's model, and playing it. Nothing here reads or writes a session."""
