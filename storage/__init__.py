"""The journal, session folders and their tables."""
