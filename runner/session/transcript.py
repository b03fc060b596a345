"""The requests of a model's session, made again by a replay of its journal."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from yoked.adapters.cascade import Cascade
from yoked.adapters.chat import ChatAdapter
from yoked.adapters.conversation import Message
from yoked.adapters.dialogue import Dialogue, DialogueOptions
from yoked.engine.play.timeline import Ask
from yoked.runner.participants import make_adapter
from yoked.runner.session.reading import Session
from yoked.storage.journal import Journal
from yoked.storage.restore import player_for, stored_rehearsal


@dataclass(frozen=True)
class SentRequest:
    shared: int = 0
    """So many of its first messages are those of the request that is listed before it."""
    messages: Sequence[Message] = ()
    """The rest."""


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
            found.append(SentRequest(shared, messages[shared:]))
            previous = messages
        dialogue.hear(turn, reply)
        if isinstance(cascade, Cascade):
            cascade.recall(ask.turn, reply)

    player_for(rehearsal, info).replay(journal, visit)
    return found
