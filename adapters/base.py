"""What an adapter is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from yoked.core.columns import Value
from yoked.core.spec import Spec
from yoked.core.streams import Stream
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.replies import Reply, Sent
from yoked.engine.rules import ParticipantKind
from yoked.engine.turn import Turn


@dataclass(frozen=True)
class Setup:
    """All that an adapter is told about its participant and its session."""

    adapter: str
    model: str
    options: Spec
    participant: str
    seed: int
    words: Mapping[str, str]
    notify: Callable[[str], None]
    """Tells the experimenter something once, and records it in session.json."""

    def stream(self, turn: Turn) -> Stream:
        """Randomness that depends on the place alone, so that a resumed session goes on alike."""
        return Stream(self.seed, "participant", self.participant, turn.place, turn.attempt)


class Stopped(KeyboardInterrupt):
    """The session was stopped from the window."""

    def __init__(self, seen: bool) -> None:
        super().__init__()
        self.seen = seen
        """Whether anything of the pending turn was shown."""


class Adapter(ABC):
    """Knows screens, and never a paradigm."""

    kind: ParticipantKind
    Options: ClassVar[type[Spec]]
    options: Spec
    """An instance of `Options`."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """Distributions whose versions a session records."""
    fixed: tuple[str, ...] = ()
    """Settings that must not change when a session resumes."""
    adjustable: ClassVar[tuple[str, ...]] = ()
    """Options that may change then, since they do not change what the participant is asked."""
    former_defaults: ClassVar[Mapping[str, tuple[Value, ...]]] = {}
    """What sessions of release 0.2.0 and before hold for options that are now empty by default."""
    outlasts_process: ClassVar[bool] = False
    """The participant's screen stays when this process dies, and reports its own interruptions."""
    markers_left: tuple[Sent, ...] = ()
    """Those that went to a recording in a turn that got no reply."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.options = setup, setup.options

    @classmethod
    def resolve(cls, model: str) -> str:
        """The model's name, in a form that holds from any working folder."""
        return model

    @property
    def members(self) -> tuple["Adapter", ...]:
        """Those that are really asked."""
        return (self,)

    def fork(self) -> Self:
        """The same participant, open already, for another conversation at the same time. Only one that waits has it."""
        raise NotImplementedError

    def check_machine(self) -> None:  # noqa: B027
        """Raise `InputError` if this machine lacks a library, a key or a display."""

    def check_protocol(self, rehearsal: Rehearsal) -> None:  # noqa: B027
        """Raise `InputError` if the participant cannot take what is coming."""

    def open(self, rehearsal: Rehearsal, elapsed_s: float) -> None:  # noqa: B027
        """Get ready for the first turn, `elapsed_s` after the session was created."""

    def close(self, *, complete: bool) -> None:  # noqa: B027
        """Let go of what `open` took. All data are on disk by now."""

    def settings(self) -> Mapping[str, Value]:
        """What was found or will be sent, once open."""
        return {}

    def caveats(self) -> list[str]:
        """What cannot be equal between this participant and others."""
        return []


class BlockingAdapter(Adapter):
    @abstractmethod
    def respond(self, turn: Turn) -> Reply: ...
