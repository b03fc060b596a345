"""Yoked: one protocol for people and models, on the same pixels, with the same log."""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("__version__")
