"""Each request that a model answered, as a row. It comes from the journal alone, so it needs no plugin."""

from collections import Counter
from collections.abc import Iterator

from yoked.core.columns import Column, number_text
from yoked.engine.replies import Reply
from yoked.engine.steps.base import Row
from yoked.storage.folder import Info
from yoked.storage.journal import Journal, TurnEntry

CALL_COLUMNS = (
    Column("session", "text", "As in trials.csv."),
    Column("request", "int", "Counts the session's requests, from 1."),
    Column("trial", "int", "As in trials.csv. Empty for a question outside a trial."),
    Column("place", "text", "The turn's name in the journal. The requests for one question share it."),
    Column("attempt", "int", "Counts the requests at that place, from 1."),
    Column("question", "text", "What was asked. In a cascade, it can be the private question."),
    Column("restating", "bool", "The model was shown its own reply, and asked which answer that gave."),
    Column("text", "text", "The reply, as the server returned it."),
    Column("thinking", "text", "What the server returned of the reasoning, apart from the text."),
    Column("status", "text", "`ok`, `invalid`, `truncated` or `refused`."),
    Column("value", "text", "The answer that was read."),
    Column("read_as", "text", "How it was read."),
    Column("finish", "text", "The server's own word for why the reply ended."),
    Column("model", "text", "The version that answered."),
    Column("member", "text", "In a cascade, `cheap` or `strong`."),
    Column("input_tokens", "int", "With those from the prompt cache."),
    Column("output_tokens", "int", "With those of thinking."),
    Column("thinking_tokens", "int", "Those of thinking alone. Empty if the server does not count them."),
    Column("model_thought", "bool", "As in trials.csv."),
    Column("cost_usd", "float", "Empty if the price is unknown."),
)


def call_rows(info: Info, journal: Journal) -> Iterator[Row]:
    attempts: Counter[str] = Counter()
    before, request = Reply(), 0
    for _, entry in journal.entries:
        if not isinstance(entry, TurnEntry) or (call := entry.reply.call) is None:
            continue
        reply, request = entry.reply, request + 1
        attempts[entry.place] += 1
        private = reply.route.private if reply.route else None
        yield {
            "session": info.session,
            "request": request,
            "trial": entry.trial,
            "place": entry.place,
            "attempt": attempts[entry.place],
            "question": private or entry.screens[-1].get("question"),
            "restating": before.restate,
            "text": call.text,
            "thinking": call.thinking or None,
            "status": reply.status,
            "value": number_text(reply.value) if isinstance(reply.value, float) else reply.value,
            "read_as": reply.read_as,
            "finish": call.finish or None,
            "model": call.model or None,
            "member": reply.route.member if reply.route else None,
            "input_tokens": call.usage.input_tokens if call.usage else None,
            "output_tokens": call.usage.output_tokens if call.usage else None,
            "thinking_tokens": call.thinking_tokens,
            "model_thought": True if call.thinking or call.thinking_tokens else call.thought,
            "cost_usd": call.cost_usd,
        }
        before = reply
