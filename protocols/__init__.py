"""The loader, and the built-in protocols."""
