"""Handing doubtful trials from a cheap participant to a strong one."""
