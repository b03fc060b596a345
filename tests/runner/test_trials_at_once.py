"""A session's independent trials and blocks are asked at the same time, and end as a run in order does."""

import asyncio
import hashlib
import json
import re
import signal
import subprocess
import sys
import time

import pytest

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, YOKED, document, folders, journal, saved, table, wait_until
from support.server import Say, error, observer

pytestmark = pytest.mark.slow
CENT_A_REPLY = {"input_price": 0, "output_price": 1000}
ITEMS = {
    "kind": "items",
    "shuffle_options": True,
    "items": [{"text": f"Item {n}?", "options": ["yes", "no"], "correct_response": "yes"} for n in range(200)],
}
SECOND, SURER = {"choice": {"name": "second", "question": "And this?"}}, {"surer": {"question": "Which is surer?"}}
FEEDBACK, POINTS = {"feedback": {}}, {"points": {}}
QUOTES_POINTS = {"show": {"text": "You have {points_total}."}}
QUOTES_ACCURACY = {"show": {"text": "So far {accuracy}."}}
PREDICTION = {"prediction": {"question": "What share will be right?", "min": 0, "max": 100}}


def of_items(trials=6, history="trial", steps=(CHOICE, CONFIDENCE), block=None, **top):
    return document(trials, steps, None, block, {"stimulus": ITEMS}, history=history, **top)


def whole(folder):
    """The tables and the journal's turns, less what is measured."""
    tables = [table(folder, name) for name in ("trials", "blocks")]
    rows = [
        {key: cell for key, cell in row.items() if not re.search("rt_ms|^session$", key)} for t in tables for row in t
    ]
    turns = [
        (entry["place"], entry["screens"], entry["reply"].get("value")) for entry in journal(folder) if "place" in entry
    ]
    return rows, turns


class Mind:
    """Each answer, and how long it takes, follows from all that it is sent. One reply in eight has to be restated."""

    def __init__(self):
        self.asked, self.active, self.most_active = [], 0, 0

    async def __call__(self, messages):
        content = [part if isinstance(part, str) else part.tobytes().hex() for one in messages for part in one.parts]
        whim = hashlib.sha256(repr(content).encode()).digest()
        self.asked.append(whim)
        self.active += 1
        self.most_active = max(self.most_active, self.active)
        await asyncio.sleep(0.002 + whim[0] / 50_000)
        self.active -= 1
        question = content[-1].splitlines()[-1]
        if whim[2] < 32 and "Do not answer anew" not in content[-1]:
            return "Let me see."
        if ends := re.findall(r"from (\S+) to ([\d.]*\d)", content[-1]):
            return ends[-1][whim[1] % 2]
        options = question.rpartition("else: ")[2].split(", ")
        return options[whim[1] % len(options)]


def both_ways(study, **arguments):
    """The mind of the run at once, which must have been asked just what one in order is asked, and end alike."""
    minds = Mind(), Mind()
    in_order = yoked.run(study, minds[0], seed=3, concurrency=1, out="in-order", progress=False, **arguments)
    at_once = yoked.run(study, minds[1], seed=3, out="at-once", progress=False, **arguments)
    assert whole(at_once) == whole(in_order)
    assert sorted(minds[1].asked) == sorted(minds[0].asked)
    assert minds[0].most_active == 1
    assert not (at_once.path / "ahead.jsonl").exists()
    assert yoked.verify(at_once)
    return minds[1]


THREE = {"repeats": 3}
INDEPENDENT = {
    "trials": of_items(),
    "blocks of one trial": of_items(1, block={"repeats": 6}),
    "blocks": of_items(
        2, "block", (CHOICE, CONFIDENCE, FEEDBACK), THREE | {"before": [PREDICTION], "after": [ESTIMATE]}
    ),
    "a prediction before the trials": of_items(block=THREE | {"before": [PREDICTION]}),
    "points that no later trial has": of_items(steps=(CHOICE, CONFIDENCE, POINTS)),
    "the accuracy of earlier blocks": of_items(steps=(QUOTES_ACCURACY, CHOICE), block=THREE),
    "instructions that quote a score": of_items(block=THREE | {"after": [{"say": "You had {accuracy}."}]}),
    "trials under a criterion": of_items(block={"until": {"accuracy": 0.9, "max_repeats": 3}}),
    "two items a trial": of_items(steps=(CHOICE, {"sample": {"answer": "new"}}, SECOND, SURER)),
    "drawn stimuli": document(6, level=[5, 10], history="trial"),
}
DEPENDENT = {
    "one conversation": of_items(2, "session", block=THREE),
    "a staircase": document(6, history="trial"),
    "a staircase over blocks": document(2, block=THREE, history="block"),
    "a running score": of_items(steps=(QUOTES_POINTS, CHOICE, POINTS)),
    "blocks that quote a score": of_items(2, "block", (QUOTES_ACCURACY, CHOICE), THREE),
    "blocks under a criterion": of_items(2, "block", block={"until": {"accuracy": 1, "max_repeats": 3}}),
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_what_needs_no_earlier_reply_is_asked_at_once(name):
    assert both_ways(INDEPENDENT[name]).most_active > 1


@pytest.mark.parametrize("name", DEPENDENT)
def test_what_needs_an_earlier_reply_waits_for_it(name):
    assert both_ways(DEPENDENT[name]).most_active == 1


@pytest.mark.parametrize("history", ["trial", "block"])
def test_a_yoked_session_needs_no_staircase_and_so_goes_at_once(history):
    study = document(3, block=THREE)
    person = yoked.run(study, "sim/sdt", seed=1, out="source")
    assert both_ways(study, yoke=person, set={"history": history}).most_active > 1


@pytest.mark.parametrize("history", ["trial", "block"])
@pytest.mark.parametrize("name", ["global-confidence", "self-knowledge", "long-context"])
def test_built_ins_end_alike_both_ways(name, history):
    both_ways(name, pilot=True, set={"history": history})


def test_a_plain_function_goes_in_order():
    asked = []

    def plain(messages):
        asked.append(re.search(r"Item (\d+)", messages[-1].parts[-1])[1])
        return "yes"

    trials = yoked.run(of_items(steps=[CHOICE]), plain).trials
    assert [int(number) + 1 for number in asked] == trials["stim_item"].tolist()


def slowly(seconds, script=observer):
    return lambda request: (time.sleep(seconds), script(request))[1]


def test_all_the_requests_to_one_model_stay_within_the_concurrency(server):
    server.script = slowly(0.1)
    yoked.run_many(of_items(8), "openai/gpt-4o", sessions=2, concurrency=5, base_url=server.url)
    assert (server.most_active, len(server.requests)) == (5, 32)


def test_a_cascade_routes_each_trial_as_it_would_in_order(server):
    options = {"cheap": "openai/gpt-4o-mini", "strong": "openai/gpt-4o", "threshold": 0.5}
    arguments = {"options": options, "base_url": server.url, "seed": 1}
    in_order = yoked.run(of_items(12), "cascade", concurrency=1, out="in-order", **arguments)
    count, server.script = len(server.requests), slowly(0.05)
    at_once = yoked.run(of_items(12), "cascade", **arguments)
    assert set(at_once.trials["answered_by"]) == {"openai/gpt-4o-mini", "openai/gpt-4o"}
    assert (whole(at_once), len(server.requests)) == (whole(in_order), 2 * count)
    assert server.most_active > 1


def test_a_model_that_never_answers_is_stopped_as_early(server):
    server.script = lambda request: Say("", "refused")
    with pytest.raises(yoked.Unfinished, match="first 5 questions"):
        yoked.run(of_items(100), "openai/gpt-4o", base_url=server.url, options={"attempts": 1})
    assert len(server.requests) == 5


@pytest.mark.parametrize(("history", "trials"), [("trial", 1), ("block", 5)])
def test_a_budget_buys_whole_trials_from_the_start(server, history, trials):
    server.script = slowly(0.05)
    arguments = {"base_url": server.url, "options": CENT_A_REPLY | {"max_tokens": 10}, "seed": 1}
    study = of_items(trials, history, block={"repeats": 60 // trials})
    with pytest.raises(yoked.Unfinished, match="budget") as caught:
        yoked.run(study, "openai/gpt-4o", max_cost=0.6, **arguments)
    assert (len(server.requests), len(caught.value.sessions[0].trials)) == (60, 30)
    assert server.most_active > 1
    (session,) = yoked.resume("sessions", max_cost=2)
    assert (len(server.requests), session.info.totals.cost_usd, session.info.totals.lost_usd) == (120, 1.2, 0)


def failing_at(trial, study, server):
    """The server refuses that trial for good. Returns the finished session of a run in order, and the failed one."""
    arguments = {"base_url": server.url, "options": CENT_A_REPLY, "seed": 1}
    clean = yoked.run(study, "openai/gpt-4o", out="clean", concurrency=1, **arguments)
    text = f"Item {clean.trials['stim_item'][trial - 1] - 1}?"
    server.answered.clear()
    server.script = slowly(
        0.05, lambda request: error("openai", 400, "No") if text in request.text else observer(request)
    )
    with pytest.raises(yoked.Unfinished, match="HTTP 400") as caught:
        yoked.run(study, "openai/gpt-4o", **arguments)
    server.script = observer
    return clean, caught.value.sessions[0]


def test_a_fault_stops_the_session_at_its_trial_and_loses_no_later_reply(server):
    clean, failed = failing_at(4, of_items(20), server)
    assert len(failed.trials) == 3
    early = len(server.answered) - 6
    assert f"that cost includes {early} more replies" in failed.summary()
    assert failed.info.reason.endswith("(at trial 4)")
    assert [failed.info.totals.cost_usd, yoked.status("sessions").table["cost_usd"].sum()] == pytest.approx(
        [len(server.answered) / 100] * 2
    )
    (session,) = yoked.resume(failed, concurrency=1)
    assert (whole(session), len(server.answered)) == (whole(clean), 40)


def test_an_early_reply_to_another_question_is_never_used(server):
    clean, failed = failing_at(4, of_items(20), server)
    path = failed.path / "ahead.jsonl"
    entries = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    later = [entry for entry in entries if entry["place"] == "trial 5/0"]
    later[0] |= {"asked": "something else", "reply": {**later[0]["reply"], "rt_ms": 12345.0}}
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries) + '{"type":"ea', encoding="utf-8")
    (session,) = yoked.resume(failed)
    assert (whole(session), len(server.answered), session.info.totals.lost_usd) == (whole(clean), 41, 0.01)
    assert 12345 not in session.trials["rt_ms"].tolist()


def test_a_cut_history_takes_every_early_reply_out(server):
    def cutting(request):
        time.sleep(0.01)
        return Say(observer(request).text, prompt_tokens=min(2 * len(request.text.split()), 400))

    study = of_items(12, "block", block=THREE)
    server.script = cutting
    with pytest.raises(yoked.Unfinished, match="cutting the history") as caught:
        yoked.run(study, "openai/gpt-4o", base_url=server.url, options=CENT_A_REPLY)
    (session,) = caught.value.sessions
    totals = session.info.totals
    assert not (session.path / "ahead.jsonl").exists()
    assert totals.cost_usd + totals.lost_usd == pytest.approx(len(server.answered) / 100)


def test_the_cells_of_one_model_back_off_together(server, tmp_path):
    limited = error("openai", 429, "Slow down", headers={"Retry-After": "0.6"})
    server.script, server.queue = slowly(0.05), [None, limited]
    spec = {
        "protocol": str(saved(tmp_path, document(3), "dots.yaml")),
        "models": {"gpt": {"participant": "openai/gpt-4o", "base_url": server.url}},
        "cross": {"heat": {"cold": {"options": {"temperature": 0}}, "warm": {"options": {"temperature": 1}}}},
        "name": "heat",
        "sessions": 1,
    }
    yoked.study(saved(tmp_path, spec), "out")
    refused, *later = server.requests[1:]
    assert len(later) == 11
    assert sum(request.time - refused.time < 0.55 for request in later) <= 1  # one may have been on its way


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
def test_killed_three_times_it_repeats_only_what_was_on_its_way(server, tmp_path):
    study, concurrency = saved(tmp_path, of_items(150)), 8
    clean = yoked.run(study, "openai/gpt-4o", base_url=server.url, seed=1, concurrency=1, out="clean")
    server.requests.clear()
    server.script = slowly(0.05)
    command = [*YOKED, "run", study, "--participant", "openai/gpt-4o", "--base-url", server.url, "--seed", "1"]
    for count, sign in ((60, signal.SIGKILL), (130, signal.SIGTERM), (200, signal.SIGKILL)):
        process = subprocess.Popen([*command, "--concurrency", str(concurrency)], stderr=subprocess.DEVNULL)
        wait_until(lambda count=count: len(server.requests) >= count, "some replies")
        process.send_signal(sign)
        assert process.wait() in (-9, 130)
    (session,) = yoked.resume("sessions")
    assert folders("sessions") == [session.path]
    assert whole(session) == whole(clean)
    assert 300 <= len(server.requests) <= 300 + 3 * concurrency
