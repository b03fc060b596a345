"""What a model is sent, checked on the requests themselves."""

import json
import re

import pytest

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, column, document, protocol
from support.server import MODELS, PROVIDERS, Say


def requests(server, study, participant="openai/gpt-4o", **arguments):
    server.requests.clear()
    session = yoked.run(study, participant, base_url=server.url, **arguments)
    return session, list(server.requests)


def always_left(request):
    return Say("left" if request.is_choice else "4")


@pytest.mark.slow
@pytest.mark.parametrize("provider", PROVIDERS)
def test_nothing_sent_depends_on_the_right_answer_but_the_image(server, provider):
    server.script = always_left
    study = protocol(6, ["fixation", CHOICE, CONFIDENCE], block={"after": [ESTIMATE], "repeats": 2})
    (one, first), (other, second) = (requests(server, study, MODELS[provider], seed=seed) for seed in (1, 2))
    for name in ("correct_response", "level", "correct"):
        assert column(one, name) != column(other, name)

    def without_images(request):
        headers = {name: value for name, value in request.headers.items() if name != "content-length"}
        return re.sub(r"iVBOR[\w+/=]+", "", json.dumps([request.body, headers]))

    assert [without_images(request) for request in first] == [without_images(request) for request in second]
    assert all(image.info == {} for request in first for image in request.images)


def test_feedback_is_the_only_text_that_tells_the_outcome(server):
    server.script = always_left
    study = protocol(6, [CHOICE, "feedback"], block={"after": [ESTIMATE]})
    sent = []
    for seed in (1, 2):
        session, found = requests(server, study, seed=seed)
        assert [word.lower() for word in re.findall("Correct|Incorrect", found[-1].text)] == column(session, "feedback")
        sent.append(found[-1].text)
    assert sent[0] != sent[1]
    assert len({re.sub("Correct|Incorrect", "", text) for text in sent}) == 1


def test_the_conversation_holds_the_protocols_words_and_how_to_answer(server):
    server.script = always_left
    last = requests(server, protocol(2))[1][-1]
    how = "Which box holds more dots?\n\nReply with exactly one of these options and nothing else: left, right"
    rate = "How sure?\n\nReply with one whole number from 1 to 6 and nothing else."
    assert [
        (role, [part if isinstance(part, str) else "IMAGE" for part in parts]) for role, parts in last.messages
    ] == [
        ("user", [f"Pick the fuller box.\n\n[The image is no longer shown.]\n\n{how}"]),
        ("assistant", ["left"]),
        ("user", [rate]),
        ("assistant", ["4"]),
        ("user", ["IMAGE", how]),
        ("assistant", ["left"]),
        ("user", [rate]),
    ]


@pytest.mark.parametrize(
    ("history", "held"), [("session", [1, 2, 3, 4]), ("block", [1, 2, 1, 2]), ("trial", [1, 1, 1, 1])]
)
def test_history_decides_how_long_trials_stay_and_instructions_always_do(server, history, held):
    sent = requests(server, protocol(2, [CHOICE], block={"repeats": 2}, history=history))[1]
    assert [request.text.count("Which box") for request in sent] == held
    assert all(request.text.count("Pick the fuller box.") == 1 and len(request.images) == 1 for request in sent)


def test_keep_and_hide_refine_the_context(server):
    again = {"choice": {"name": "second", "question": "And now?", "hide": ["choice", "confidence"], "keep": "none"}}
    steps = [
        {"choice": {**CHOICE["choice"], "keep": "all"}},
        {"confidence": {**CONFIDENCE["confidence"], "keep": "none"}},
        again,
    ]
    sent = requests(server, protocol(2, steps, block={"after": [ESTIMATE]}))[1]
    assert [len(request.images) for request in sent] == [1, 1, 1, 2, 2, 1, 2]
    assert [len(request.messages) for request in sent] == [1, 3, 1, 3, 5, 1, 5]
    assert "How sure?" not in sent[-1].text


def test_failed_attempts_and_failed_questions_leave_the_context(server):
    server.queue = [Say("nonsense"), Say("left"), *[Say("rubbish")] * 3]
    session, sent = requests(server, protocol(3, [CHOICE]))
    assert list(zip(column(session, "status"), column(session, "attempts"), strict=True)) == [
        ("ok", "2"),
        ("invalid", "3"),
        ("ok", "1"),
    ]
    restating = [False, True, False, True, True, False]
    assert [request.is_restating for request in sent] == restating
    assert [bool(re.search("nonsense|rubbish", request.text)) for request in sent] == restating
    assert sent[-1].text.count("Which box") == 2


def test_a_servers_tokens_and_thinking_leave_the_context(server):
    server.queue = [Say("<think>Hm.</think> Left.<|im_end|>")]
    _, sent = requests(server, protocol(1))
    assert sent[1].messages[1] == ("assistant", ["Left."])


def test_an_example_does_not_run_into_the_first_stimulus():
    study = document(1, [CHOICE])
    study["timeline"][0] = {"say": {"text": "Like this.", "example": {"task": "dots", "level": 9}}}
    (estimate,) = yoked.dry_run(study, "openai/gpt-4o")
    lines = [line[:6] if line.startswith("<image") else line for line in estimate.first_request.splitlines()]
    assert lines[1:5] == ["Like this.", "<image", "[The next screen:]", "<image"]
