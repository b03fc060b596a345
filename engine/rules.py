"""What a session's record says about how it is played, besides its protocol and its design."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

REVISION = 2
"""Rises when the engine would play a stored session otherwise. A session keeps its own, so that it still replays.

In revision 1, a later response that could not be scored voided the trial's stakes and took its feedback, an
unanswered attention check passed if it expected "None", and points that were shown were not logged as feedback.
A person got a form one item at a time, was not told of deadlines, and a form's rows were written only at its end.
A small table was always dealt round by round, so that the last item of each round could be foreseen.
A text that was spelled out with spaces was wrong. Feedback filled in the right answer and the error only in its text
`answer`, always with the error of the response that has no name, and nothing at all in `missed`.
"""
ParticipantKind = Literal["human", "model", "simulated"]


@dataclass(frozen=True)
class Rules:
    revision: int = REVISION
    ends_on_refusal: bool = True
    """Whether declining consent ends the session. Only a yoked model goes on, since its source has agreed."""
    renamed: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By table: the built-in columns whose names a stored session uses for its own, and where their values go."""
    participant: ParticipantKind = "simulated"
    """It decides nothing in a trial's design. A person gets a form in pages, is screened, and is told of deadlines."""
    has_ineligible_field: bool = False
    """The session ends as soon as consent has been given."""

    @property
    def is_for_person(self) -> bool:
        return self.participant == "human" and self.revision > 1
