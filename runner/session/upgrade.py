"""A stored session's record as this release would write it."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yoked.core.errors import YokedError
from yoked.runner.participants import with_all_options, with_todays_defaults
from yoked.storage.folder import Info
from yoked.storage.restore import stored_protocol


def as_current(sessions: Mapping[str, Info], folders: Mapping[str, Path]) -> dict[str, Info]:
    """With the keys and options of later releases at their defaults, so that an upgrade parts no arm in two.

    What cannot be loaded here stays as it is: analysis never imports a user's kind.
    """
    if len({info.versions.get("yoked") for info in sessions.values()}) < 2:
        return dict(sessions)
    protocols: dict[str, dict[str, Any]] = {}
    current = {}
    for id, info in sessions.items():
        if (key := info.protocol_key) not in protocols:
            protocols[key] = info.protocol
            with contextlib.suppress(YokedError):
                if not info.own_kinds:
                    protocols[key] = stored_protocol(folders[id], info).model_dump(mode="json")
        changes: dict[str, Any] = {"protocol": protocols[key]}
        with contextlib.suppress(YokedError):
            changes["participant"] = with_all_options(with_todays_defaults(info))
        current[id] = info.model_copy(update=changes)
    return current
