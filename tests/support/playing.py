"""Playing a protocol with no session, to an answering function."""

import collections

from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Finished, Timeline
from yoked.engine.replies import Reply
from yoked.storage.replay import Player


def rightly(question, truth):
    return question.example_answer(truth.correct_response, rightly=True)


def play(protocol, answer=rightly, seed=1):
    """The rows by table, and every screen. `answer` gives a value, a Reply, or None for a timeout."""
    player, rows, screens = Player(Timeline(protocol, Design(seed=seed))), collections.defaultdict(list), []
    while (event := player.event) is not None:
        reply = Reply()
        if isinstance(event, Finished):
            rows[event.table] += event.rows
        else:
            screens += event.turn.screens
            if event.turn.question:
                value = answer(event.turn.question, event.truth)
                reply = (
                    value
                    if isinstance(value, Reply)
                    else Reply(value=value, status="timeout" if value is None else "ok")
                )
        player.advance(reply)
    return rows, screens
