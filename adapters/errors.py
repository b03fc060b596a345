"""How a model's session can fail for good."""

from yoked.core.errors import YokedError


class NeedsOtherOptions(YokedError):
    """The session cannot work with the options that it began with, so resuming it would not help."""
