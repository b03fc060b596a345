"""How a model's session can fail for good."""

from yoked.core.errors import YokedError


class NeedsOtherOptions(YokedError):
    """The session cannot work with the options that it began with, so resuming it would not help."""


class HistoryCut(YokedError):
    """The server has read less than it was sent. That may have begun at the trial or block step `since`."""

    def __init__(self, message: str, since: str | None) -> None:
        super().__init__(message)
        self.since = since
