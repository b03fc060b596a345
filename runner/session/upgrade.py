"""A stored session's record as this release would write it."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yoked.core.errors import YokedError
from yoked.runner.participants import with_all_options, with_todays_defaults
from yoked.storage.folder import Info
from yoked.storage.restore import stored_protocol


class CurrentProtocols:
    """Those of stored sessions, each loaded once. Loading adds the keys of later releases."""

    def __init__(self) -> None:
        self._loaded: dict[str, dict[str, Any] | None] = {}

    def of(self, folder: Path, info: Info) -> dict[str, Any] | None:
        """None if it cannot be loaded here."""
        if (key := info.protocol_key) not in self._loaded:
            self._loaded[key] = None
            with contextlib.suppress(YokedError):
                self._loaded[key] = stored_protocol(folder, info).model_dump(mode="json")
        return self._loaded[key]


def as_current(sessions: Mapping[str, Info], folders: Mapping[str, Path]) -> dict[str, Info]:
    """With the keys and options of later releases at their defaults, so that an upgrade parts no arm in two.

    What cannot be loaded here stays as it is: analysis never imports a user's kind.
    """
    if len({info.versions.get("yoked") for info in sessions.values()}) < 2:
        return dict(sessions)
    protocols, current = CurrentProtocols(), {}
    for id, info in sessions.items():
        loaded = None if info.own_kinds else protocols.of(folders[id], info)
        changes: dict[str, Any] = {"protocol": loaded or info.protocol}
        with contextlib.suppress(YokedError):
            changes["participant"] = with_all_options(with_todays_defaults(info))
        current[id] = info.model_copy(update=changes)
    return current
