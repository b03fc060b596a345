"""Which planned sessions an output folder already holds."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from yoked.adapters.function import FUNCTIONS, version_of
from yoked.core.errors import YokedError, dotted, printable
from yoked.runner.participants import members, with_todays_defaults
from yoked.runner.plan.session_key import Identity, SessionKey, defining, definition_of, identity_of, session_key
from yoked.runner.plan.sessions import PlannedSession
from yoked.runner.plan.yoke import differences, is_extension
from yoked.runner.session.reading import Session, neighbours
from yoked.runner.session.upgrade import CurrentProtocols
from yoked.storage.folder import Info


@dataclass
class Inventory:
    """A folder, held against a list of planned sessions."""

    missing: list[PlannedSession] = field(default_factory=list)
    held: list[tuple[PlannedSession, Session]] = field(default_factory=list)
    """Each with the session there that has its key, finished or not."""
    outgrown: list[tuple[PlannedSession, Session]] = field(default_factory=list)
    """Each with a session that was yoked to the same source when that had fewer trials."""
    others: list[Session] = field(default_factory=list)
    unlike: dict[Path, str] = field(default_factory=dict)
    """Those others that go by the name of a missing session, with how they differ from it."""

    def unfinished(self) -> list[PlannedSession]:
        """Those for which a participant is still to be asked."""
        stopped = [planned for planned, session in self.held if session.state != "complete"]
        return [*self.missing, *stopped, *(planned for planned, _ in self.outgrown)]


def inventory(planned: Sequence[PlannedSession], out: Path, *, any_server: bool = False) -> Inventory:
    """Each stored session counts for at most one planned session."""
    there: dict[Identity, list[Session]] = defaultdict(list)
    for other in neighbours(out):
        there[identity_of(other.info)].append(other)
    found, protocols = Inventory(), CurrentProtocols()
    for session in planned:
        wanted, namesakes = session.key, there[session.key.identity]
        candidates = [other for other in namesakes if wanted.seed in (None, other.info.seed)]
        for other in sorted(candidates, key=lambda other: other.info.script != session.info.script):
            key = _key_of(other, wanted, protocols)
            if not (key and _is_alike(key, wanted, any_server)) or _changed_function(other.info):
                continue
            # Another command may have seen more of the source than this one has.
            if key.source_extent == wanted.source_extent or is_extension(other.info.script, session.info.script):
                found.held.append((session, other))
            elif is_extension(session.info.script, other.info.script):
                found.outgrown.append((session, other))
            else:
                continue
            namesakes.remove(other)
            break
        else:
            found.missing.append(session)
            found.unlike |= {other.path: _difference(session, other, protocols) for other in candidates}
    found.others = [other for namesakes in there.values() for other in namesakes]
    return found


def _is_alike(key: SessionKey, wanted: SessionKey, any_server: bool) -> bool:
    is_same_server = any_server or key.servers == wanted.servers
    return is_same_server and (key.definition, key.particulars) == (wanted.definition, wanted.particulars)


def _changed_function(info: Info) -> bool:
    """Whether a function of the user's has been edited since it answered in this session."""
    ran = [version for versions in info.model_versions for version in versions.split(" + ")]
    names = (member.model for member in members(info.participant) if member.adapter.startswith("python/"))
    answered = (name for name in names if any(version.partition("@")[0] == name for version in ran))
    return any(name in FUNCTIONS and version_of(name) not in ran for name in answered)


def _key_of(session: Session, wanted: SessionKey, protocols: CurrentProtocols) -> SessionKey | None:
    """An option at a former default also stands for today's, so that an upgrade has nothing paid for again."""
    with contextlib.suppress(YokedError):
        if protocol := protocols.of(session.path, session.info):
            definition = definition_of(session.info.participant, protocol)
            if definition != wanted.definition and session.info.revision == 1:
                definition = definition_of(with_todays_defaults(session.info), protocol)
            return session_key(session.info, definition)
    return None


def _difference(wanted: PlannedSession, other: Session, protocols: CurrentProtocols) -> str:
    """Why `other`, which has the same identity, is not the session that is wanted."""
    if (key := _key_of(other, wanted.key, protocols)) is None:
        return "its protocol cannot be read"
    if _changed_function(other.info):
        return "its function was another"
    theirs = defining(other.info.participant, protocols.of(other.path, other.info) or {})
    changes = differences(theirs, defining(wanted.info.participant, wanted.info.protocol))
    reasons = [printable(f"{dotted(path)} was {old}") for path, old, _ in changes]
    reasons += [f"it had another {path[0]}" for path, _, _ in differences(key.particulars, wanted.key.particulars)]
    return min(reasons, key=lambda reason: "base_url" in reason, default="its source had other trials then")
