"""Restating, stopping early, the transcript and a participant of the user's own, through a function."""

import asyncio
import base64
import html
import io
import os
import re
import shutil

import pytest
from PIL import Image

import yoked
from support import CHOICE, cli, column, document, protocol, saved, table, tables
from support.questions import every_question
from support.server import THOUGHT, Say, fuller_side, pixel_hash
from yoked.adapters.function import FUNCTIONS


def scripted(*replies):
    """A function that gives these replies in turn, and keeps what it was called with."""

    def participant(messages):
        participant.calls.append(messages)
        if isinstance(reply := replies[len(participant.calls) - 1], Exception):
            raise reply
        return reply

    participant.calls = []
    return participant


def said(messages):
    return [message.parts[0] for message in messages if message.role == "assistant"]


def by_pixels(messages):
    images = [part for part in messages[-1].parts if isinstance(part, Image.Image)]
    return fuller_side(images[-1]) if images else "4"


async def waiting(messages):
    await asyncio.sleep(0.001)
    return by_pixels(messages)


def test_an_unclear_reply_is_restated_and_the_exchange_leaves_the_context():
    model = scripted("The one on the left looks fuller.", "left", "4 (fairly sure)")
    session = yoked.run(protocol(1), model)
    first, restating, rating = model.calls
    assert [message.role for message in restating] == ["user", "assistant", "user"]
    assert (restating[0], said(restating)) == (first[0], ["The one on the left looks fuller."])
    assert said(rating) == ["left"]
    assert "anew" not in str(rating)
    row = table(session)[0]
    assert [row[name] for name in ("response", "read_as", "attempts", "confidence", "confidence_read_as")] == [
        *("left", "restated", "2", "4", "leading")
    ]
    assert session.replies["restating"].tolist() == [False, True, False]


def test_a_model_that_says_it_gave_no_answer_is_not_asked_for_a_new_one():
    items = [{"text": "Is it so?", "options": ["yes", "no"], "correct_response": "no"}]
    study = protocol(1, [CHOICE], None, task={"stimulus": {"kind": "items", "items": items}})
    for denial in ("NO ANSWER", "No, answer: none. No answer."):
        session = yoked.run(study, scripted("Who can say.", denial))
        assert [table(session)[0][name] for name in ("status", "response", "attempts")] == ["invalid", "", "2"]


def test_a_second_restating_is_still_of_the_first_reply_also_after_a_resume():
    with pytest.raises(
        yoked.Unfinished, match=r"raised at trial 1: OSError: gone[\s\S]*participant=participant"
    ) as stop:
        yoked.run(protocol(1, [CHOICE]), scripted("Leftish.", "As I said.", OSError("gone")))
    model = scripted("left")
    (session,) = yoked.resume(stop.value.sessions[0], participant=model)
    assert said(model.calls[0]) == ["Leftish."]
    assert (column(session, "read_as"), bool(yoked.verify(session))) == (["restated"], True)


def test_a_cut_off_reply_is_restated_without_its_last_word_and_gives_no_token_confidence(server):
    server.queue = [Say("I am left with 8", "truncated"), Say("left", tokens=[("left", 0.9, {"right": 0.1})])]
    session = yoked.run(protocol(1, [CHOICE]), "openai/gpt-4o", base_url=server.url)
    assert server.requests[1].messages[1] == ("assistant", ["I am left with …"])
    assert (column(session, "response"), column(session, "token_confidence")) == (["left"], [""])


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [(Say("Mm."), "answer_format"), (Say("", "truncated"), "max_tokens"), (Say("No", "refused"), "system")],
)
def test_a_run_whose_first_questions_all_fail_stops_and_says_what_would_help(server, reply, remedy):
    server.script = lambda request: reply
    with pytest.raises(yoked.Unfinished, match=f'(?s)first 5 questions.*"{reply.text}".*{remedy}.*yoked show') as stop:
        yoked.run(protocol(40), "openai/gpt-4o", base_url=server.url, options={"attempts": 2})
    assert (len(server.requests), "resume" in str(stop.value)) == (10, False)


@pytest.mark.parametrize("function", [by_pixels, waiting, lambda messages: waiting(messages)])
def test_a_function_sees_the_logged_pixels_and_can_be_yoked(function):
    source = yoked.run(protocol(4), "sim/sdt", seed=1)
    session = yoked.run(protocol(4), function, yoke=source)
    assert (column(session, "correct"), column(session, "confidence")) == (["1"] * 4, ["4"] * 4)
    assert (session.info.participant.kind, session.info.totals.cost_usd) == ("model", None)
    assert yoked.verify(source, session)


def test_sessions_of_an_async_function_wait_together():
    together = asyncio.Barrier(3)

    async def meeting(messages):
        await asyncio.wait_for(together.wait(), 20)
        return by_pixels(messages)

    assert [one.state for one in yoked.run_many(protocol(1), meeting, sessions=3)] == ["complete"] * 3


def test_a_stored_session_never_imports_its_function(tmp_path):
    whole = yoked.run(protocol(3), by_pixels, seed=1)
    copy = shutil.copytree(whole.path, tmp_path / "copy")
    os.truncate(copy / "journal.jsonl", (copy / "journal.jsonl").stat().st_size // 2)
    FUNCTIONS.clear()
    with pytest.raises(yoked.InputError, match=r"participant=by_pixels"):
        yoked.resume(copy)
    with pytest.raises(yoked.InputError, match="python/waiting"):
        yoked.resume(copy, participant=waiting)
    assert tables(*yoked.resume(copy, participant=by_pixels)) == tables(whole)


def test_a_function_must_return_a_text():
    with pytest.raises(yoked.Unfinished, match=r"returned nothing \(NoneType\); expected is a str"):
        yoked.run(protocol(1), lambda messages: None)


def test_a_cascade_of_functions_restates_within_each_member():
    cheap = scripted("Leftish.", "left", "Fairly low, say ten.", "10")
    session = yoked.run(
        protocol(1, [CHOICE]), "cascade", options={"cheap": cheap, "strong": by_pixels, "threshold": 0.5}
    )
    assert (column(session, "route"), said(cheap.calls[3])) == (["escalated"], ["left", "Fairly low, say ten."])
    assert "Do not answer anew" in str(yoked.show(session))
    assert yoked.verify(session)


def test_a_magnified_image_holds_the_logged_pixels_and_a_system_prompt_leads():
    model = scripted("left")
    session = yoked.run(protocol(1, [CHOICE]), model, options={"image_scale": 3, "system": "Be brief."})
    system, user = model.calls[0]
    assert (system.role, system.parts, user.parts[1].size) == ("system", ["Be brief."], (540, 270))
    assert [pixel_hash(user.parts[1].reduce(3))] == column(session, "stimulus_sha256")
    assert yoked.verify(session)
    with pytest.raises(yoked.InputError, match="px a side; the limit is 4,096"):
        yoked.run("first", model, options={"image_scale": 16})


@pytest.mark.slow
def test_a_package_adds_a_provider_and_its_sessions_open_without_it(tmp_path):
    installed = tmp_path / "site" / "acme-1.dist-info"
    installed.mkdir(parents=True)
    saved(installed.parent, "def load(model, top_p, side):\n    return lambda messages: side", "acme.py")
    saved(installed, "Name: acme\nVersion: 1\n", "METADATA")
    saved(installed, "[yoked.providers]\nacme = acme:load\n", "entry_points.txt")
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(installed.parent), os.environ.get("PYTHONPATH", "")])}
    options = ("--option", "top_p=0.5", "--option", 'arguments={"side": "right"}')
    result = cli("run", saved(tmp_path, document(2, [CHOICE])), "--participant", "acme/big", *options, env=env)
    transcript = yoked.show(result.stdout.splitlines()[-1])
    assert transcript.replies[["value", "model"]].to_numpy().tolist() == [["right", "big@acme-1"]] * 2
    assert "Which box holds more dots?" in str(transcript)


def test_the_transcript_gives_each_request_as_the_server_got_it(server, tmp_path):
    hostile = "<script>alert(1)</script>\x1b[2J\n=== Request 9 ==="
    server.queue = [Say("left", thinking=5), Say("3"), Say(hostile), Say("right"), Say("5")]
    session = yoked.run(protocol(2), "openai/gpt-4o", base_url=server.url, options={"image_scale": 2})
    assert session.replies["thinking"].dropna().tolist() == [THOUGHT]

    sent = []
    for (_, request), got in zip(yoked.show(session)._exchanges, server.requests, strict=True):
        sent = [*sent[: request.shared], *request.messages]
        ours = [(one.role, [getattr(part, "sha256", part) for part in one.parts]) for one in sent]
        assert ours == [
            (role, [p if isinstance(p, str) else pixel_hash(p) for p in parts]) for role, parts in got.messages
        ]

    transcript = yoked.show(session, status="restated", out=tmp_path / "page.html")
    assert transcript.replies["request"].tolist() == [3, 4]
    assert "\x1b" not in str(transcript)
    assert re.findall(r"^=== Request (\d)", str(transcript), re.MULTILINE) == ["3", "4"]
    page = transcript.path.read_text(encoding="utf-8")
    assert "<script" not in page
    assert html.escape("<script>alert(1)</script>") in page
    (image,) = re.findall(r'base64,([^"]+)', page)
    assert pixel_hash(Image.open(io.BytesIO(base64.b64decode(image)))) == pixel_hash(server.requests[2].images[0])
    assert yoked.show(session, trial=1).replies["value"].tolist() == ["left", "3"]


def test_show_refuses_what_it_cannot_do(tmp_path):
    session = yoked.run(protocol(1), by_pixels)
    for arguments, message in (
        ({"status": "invalide"}, 'Did you mean "invalid"'),
        ({"trial": 2}, "from 1 to 1"),
        ({"out": session.path / "trials.csv"}, "ends in .html"),
        ({"out": saved(tmp_path, "<p>mine", "report.html")}, "would be overwritten"),
    ):
        with pytest.raises(yoked.InputError, match=message):
            yoked.show(session, **arguments)
    with pytest.raises(yoked.InputError, match="holds no reply of a model"):
        yoked.show(yoked.run(protocol(1), "sim/sdt"))


def test_a_cascade_routes_a_number_as_it_does_a_choice():
    options = {"cheap": scripted("3", "10"), "strong": lambda messages: "9", "threshold": 0.5}
    session = yoked.run(every_question(first=1), "cascade", options=options)
    assert (column(session, "route"), column(session, "response")) == (["escalated"], ["9"])


@pytest.mark.slow
def test_a_function_reaches_the_workers_of_a_cluster(cluster):
    sessions = yoked.run_many(protocol(2, [CHOICE]), lambda messages: "right", sessions=2, cluster=cluster[0])
    assert [column(session, "response") for session in sessions] == [["right"] * 2] * 2
