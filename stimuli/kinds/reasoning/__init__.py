"""Reasoning problems in words, generated from a seed with a computed answer."""
