"""The version of Yoked that is installed."""

from importlib import metadata

__version__ = metadata.version("yoked")
