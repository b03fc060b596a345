"""The requests of a model's session, made again by a replay of its journal."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from yoked.adapters.cascade import Cascade
from yoked.adapters.chat import ChatAdapter
from yoked.adapters.conversation import Message
from yoked.adapters.dialogue import Dialogue, DialogueOptions
from yoked.engine.play.timeline import Ask
from yoked.engine.turn import Turn
from yoked.runner.participants import make_adapter
from yoked.runner.session.reading import Session
from yoked.stimuli.base import Still
from yoked.storage.journal import Journal
from yoked.storage.restore import player_for, stored_rehearsal

_MOST_NEW_MESSAGES = 8
"""With more, a request tells its history anew, as after a step that hides some of it."""


@dataclass(frozen=True)
class SentRequest:
    shared: int = 0
    """So many of its first messages are those of the request that is listed before it."""
    messages: Sequence[Message] = ()
    """The rest."""
    own: Sequence[Still] = ()
    """Where those hold a history: the end of the last one, which is what its own turn showed."""

    def parted(self) -> tuple[list[Message], list[Message]]:
        """Its messages as the history, and what follows that. An instruction shares a message with the first trial."""
        if not self.own:
            return [], list(self.messages)
        *history, last = self.messages
        *before, first = last.parts[: len(last.parts) - len(self.own) + 1]
        if isinstance(first, str):  # neighbouring texts were joined
            before += filter(None, [first.removesuffix(str(self.own[0])).rstrip()])
        history += [Message(last.role, tuple(before))] if before else []
        return history, [Message(last.role, tuple(self.own))]


def sent_requests(session: Session, journal: Journal, wanted: Collection[int]) -> list[SentRequest]:
    """The requests with these numbers, counted from 1, in order."""
    info = session.info
    rehearsal = stored_rehearsal(session.path, info)
    words, who = rehearsal.protocol.words, info.participant
    cascade = make_adapter(info, words, lambda text: None) if who.adapter == "cascade" else None
    # With no adapter of its own, the transcript of a provider opens where that is not installed.
    stored = {key: value for key, value in who.options.items() if key in DialogueOptions.model_fields}
    alone = Dialogue(DialogueOptions.model_validate(stored), words)
    replies, found = iter(journal.replies()), []
    number = 0
    previous: Sequence[Message] = ()

    def visit(ask: Ask) -> None:
        nonlocal number, previous
        reply, dialogue, turn = next(replies), alone, ask.turn
        if isinstance(cascade, Cascade):
            member, asked = cascade.delegate(ask)
            dialogue, turn = member.dialogue if isinstance(member, ChatAdapter) else alone, asked.turn
        number += reply.call is not None
        if reply.call and number in wanted:
            messages = dialogue.messages(turn)
            pairs = enumerate(zip(messages[:-1], previous, strict=False))
            shared = next((i for i, (a, b) in pairs if a.parts != b.parts), min(len(messages) - 1, len(previous)))
            has_history = number - 1 not in wanted or len(messages) - shared > _MOST_NEW_MESSAGES
            own = _own_parts(dialogue, turn) if has_history else ()
            found.append(SentRequest(shared, messages[shared:], own))
            previous = messages
        dialogue.hear(turn, reply)
        if isinstance(cascade, Cascade):
            cascade.recall(ask.turn, reply)

    player_for(rehearsal, info).replay(journal, visit)
    return found


def _own_parts(dialogue: Dialogue, turn: Turn) -> Sequence[Still]:
    """The last message as it would be with nothing before this turn."""
    memories = [one for one in turn.context() if any(one.screen is screen for screen in turn.screens)]
    return dialogue.messages(replace(turn, context=lambda: memories))[-1].parts
