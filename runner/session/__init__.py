"""One session's folder: reading it, saying where it stands, and opening it to go on."""
