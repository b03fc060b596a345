"""The cascade: who is asked what, what is logged and paid, and that it goes on alike after a stop."""

import json
import shutil

import pytest

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, cli_here, column, document, journal, protocol, saved, table, tables
from support.server import Say, error, fuller_side

PRIVATE = "that the answer you just gave is right"
SIMULATED = {"cheap": "sim/sdt", "strong": "sim/sdt", "cheap.d_prime": 1, "strong.d_prime": 3, "threshold": 0.75}
# The server counts 1,000 tokens in for each request, so a call costs $0.001 or $0.02.
HOSTED = {
    "cheap": "openai/small", "cheap.input_price": 1, "cheap.output_price": 0,
    "strong": "anthropic/large", "strong.input_price": 20, "strong.output_price": 0,
    "threshold": 0.8,
}  # fmt: skip


def run(study, options, **more):
    return yoked.run(study, "cascade", options=options, seed=more.pop("seed", 1), progress=False, **more)


def by_pixels(request):
    """The small model is sure of `left` alone, and the large one is always right."""
    if request.is_choice:
        return Say(fuller_side(request.images[-1]))
    if PRIVATE in request.question:
        return Say("90" if request.messages[-2][1] == ["left"] else "60")
    return Say("2" if request.provider == "openai" else "5")


def test_it_accepts_retries_or_escalates_and_logs_which(server):
    replies = [
        *("left", "80", "1"),  # at the threshold
        *("left", "79", "right", "95", "2"),
        *("left", "10", "left", "20", "right", "3"),
        *("no idea", "left", "quite", "85", "4"),  # failed attempts are the member's own matter
        "50",
    ]
    server.queue = [Say(text) for text in replies]
    session = run(protocol(4, block={"after": [ESTIMATE]}), {**HOSTED, "retries": 1}, base_url=server.url)
    names = ["route", "answered_by", "response", "attempts", "route_confidence", "confidence", "cost_usd"]
    assert [[row[name] for name in (*names, "confidence_cost_usd")] for row in table(session)] == [
        ["accepted", "openai/small", "left", "1", "0.8", "1", "0.002", "0.001"],
        ["retried", "openai/small", "right", "2", "0.95", "2", "0.004", "0.001"],
        ["escalated", "anthropic/large", "right", "3", "0.2", "3", "0.024", "0.02"],
        ["accepted", "openai/small", "left", "2", "0.85", "4", "0.004", "0.001"],
    ]
    assert [index for index, request in enumerate(server.requests) if request.provider == "anthropic"] == [12, 13]
    assert [entry["reply"]["call"]["text"] for entry in journal(session) if "call" in entry.get("reply", {})] == replies
    totals = session.info.totals
    assert (totals.requests, totals.cost_usd) == (20, pytest.approx(18 * 0.001 + 2 * 0.02))
    assert session.info.participant.kind == "model"
    assert "several model versions" not in session.summary()
    assert yoked.verify(session)

    # The private question, and the answers that did not stand, reach no later request.
    assert [index for index, r in enumerate(server.requests) if PRIVATE in r.text] == [1, 4, 6, 9, 11, 16, 17]
    assert all(request.text.count(PRIVATE) <= 1 for request in server.requests)
    said = [parts[0] for role, parts in server.requests[-1].messages if role == "assistant"]
    assert said == ["left", "1", "right", "2", "right", "3", "left", "4"]
    assert server.requests[3].text == server.requests[5].text  # a retry is asked afresh
    assert len(server.requests[1].images) == 1


def test_a_cheap_member_that_gives_no_answer_or_no_confidence_is_escalated(server):
    server.queue = [Say(text) for text in ("pass", "left", "right", "unsure", "right")]
    session = run(protocol(2, [CHOICE]), {**HOSTED, "cheap.attempts": 1}, base_url=server.url)
    rows = [(row["route"], row["response"], row["route_confidence"]) for row in table(session)]
    assert rows == [("escalated", "left", ""), ("escalated", "right", "")]


def test_the_token_signal_asks_no_question(server):
    sure, unsure = (Say("left", tokens=[("left", p, {"right": 1 - p})]) for p in (0.9, 0.7))
    server.queue = [sure, unsure, Say("right")]
    session = run(protocol(2, [CHOICE]), {**HOSTED, "signal": "token"}, base_url=server.url)
    assert column(session, "response") == ["left", "right"]
    assert [float(text) for text in column(session, "route_confidence")] == pytest.approx([0.9, 0.7])
    assert len(server.requests) == 3


@pytest.mark.slow
def test_it_resumes_from_any_line_of_its_journal_without_paying_twice(server, tmp_path):
    server.script = by_pixels
    whole = run(protocol(2), HOSTED, base_url=server.url)
    lines = (whole.path / "journal.jsonl").read_bytes().splitlines(keepends=True)
    assert sorted(column(whole, "route")) == ["accepted", "escalated"]
    for kept in range(1, len(lines) - 1):
        copy = shutil.copytree(whole.path, tmp_path / str(kept))
        (copy / "journal.jsonl").write_bytes(b"".join(lines[:kept]) + lines[kept][:20])
        server.requests.clear()
        (resumed,) = yoked.resume(copy, progress=False)
        assert len(server.requests) == sum(b'"call"' in line for line in lines[kept:])
        assert tables(copy) == tables(whole)
        assert resumed.info.totals.cost_usd == pytest.approx(5 * 0.001 + 2 * 0.02)


def test_simulated_members_are_labelled_so_and_go_on_alike_after_a_stop(tmp_path):
    whole = run(protocol(20, level=10, block={"after": [ESTIMATE]}), {**SIMULATED, "retries": 1})
    assert set(column(whole, "participant_kind")) == {"simulated"}
    assert set(column(whole, "route")) == {"accepted", "retried", "escalated"}
    assert set(column(whole, "cost_usd")) == {""}
    lines = (whole.path / "journal.jsonl").read_bytes().splitlines(keepends=True)
    for kept in range(20, 24):
        copy = shutil.copytree(whole.path, tmp_path / str(kept))
        (copy / "journal.jsonl").write_bytes(b"".join(lines[:kept]))
        yoked.resume(copy, progress=False)
        assert tables(copy) == tables(whole)

    stored = json.loads((copy / "session.json").read_text())
    stored["participant"]["options"]["threshold"] = 0.99
    (copy / "session.json").write_text(json.dumps(stored))
    assert "would have gone another way" in str(yoked.verify(copy))


def test_private_questions_count_towards_the_budget(server):
    server.script = by_pixels
    with pytest.raises(yoked.Unfinished, match="budget") as stopped:
        run(protocol(2), HOSTED, base_url=server.url, max_cost=0.0015)
    assert len(server.requests) == 2
    (session,) = yoked.resume(stopped.value.sessions[0], options={"strong.fault_retries": 2}, max_cost=1)
    assert (len(server.requests), session.info.participant.options["strong.fault_retries"]) == (7, 2)
    with pytest.raises(yoked.InputError, match=r"strong\.input_price"):
        run(protocol(2), {"cheap": "sim/sdt", "strong": "openai/x", "threshold": 1}, base_url=server.url, max_cost=1)


def test_no_key_reaches_a_file(server, monkeypatch):
    keys = {"OPENAI_API_KEY": "first-made-up-key", "ANTHROPIC_API_KEY": "second-made-up-key"}
    for name, key in keys.items():
        monkeypatch.setenv(name, key)
        monkeypatch.setenv(name.replace("API_KEY", "BASE_URL"), server.url)
    server.queue = [Say("first-made-up-key"), Say("left"), Say("5"), error("anthropic", 401, "bad second-made-up-key")]
    with pytest.raises(yoked.Unfinished) as stopped:
        run(protocol(2), HOSTED, base_url=server.url)
    files = [path for path in stopped.value.sessions[0].path.iterdir() if path.is_file()]
    written = "".join([str(stopped.value), *(path.read_text() for path in files)])
    assert written.count("[API key]") >= 3
    assert "made-up-key" not in written


def test_a_simulated_member_goes_with_a_hosted_one_and_follows_a_source(server):
    server.script = by_pixels
    source = yoked.run(protocol(8), "sim/sdt", seed=3, progress=False)
    options = {key: value for key, value in HOSTED.items() if not key.startswith("cheap")}
    session = run(protocol(8), {**options, "cheap": "sim/pixel", "threshold": 0.99}, base_url=server.url, yoke=source)
    assert yoked.verify(source, session)
    assert {(row["answered_by"], row["cost_usd"]) for row in table(session)} == {
        ("sim/pixel", "0"),
        ("anthropic/large", "0.02"),
    }
    assert session.info.participant.kind == "simulated"
    assert session.info.totals.cost_usd == pytest.approx(0.02 * len(server.requests))


@pytest.mark.slow
def test_local_members_go_with_each_other_and_with_a_hosted_one(server, tiny_model):
    server.script, local = by_pixels, f"hf/{tiny_model}"
    for strong, more in ((local, {}), ("openai/gpt-4o", {"base_url": server.url})):
        session = run(
            protocol(1, [CHOICE]), {"cheap": local, "strong": strong, "threshold": 1, "signal": "token"}, **more
        )
        assert (column(session, "route"), column(session, "answered_by")) == (["escalated"], [strong])
        assert session.info.participant.settings["cheap.dtype"]


def test_a_later_visit_keeps_the_members_and_their_options():
    first = run(protocol(2), SIMULATED)
    second = run(protocol(2), {}, continue_from=first)
    assert (second.info.visit, second.info.participant.options["strong.d_prime"]) == (2, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"threshold": None}, "cascade lacks threshold"),
        ({"threshold": 80}, "threshold: .*80"),
        ({"threshold": None, "treshold": 1}, 'Did you mean "threshold"'),
        ({"temperature": 0}, "cheap.KEY"),
        ({"cheap.d_prim": 1}, 'cheap member.*Did you mean "d_prime"'),
        ({"strong": "psychopy"}, "strong member.*allowed is a model or a simulated observer"),
        ({"strong": "cascade"}, "strong member.*allowed is a model or a simulated observer"),
        ({"cheap": "sim/std"}, "cheap member.*sim/sdt"),
        ({"signal": "token"}, "sim/sdt gives no log-probabilities"),
        ({"scale": "1-6"}, "expected JSON"),
        ({"scale": '{"min": 6, "max": 1}'}, "must be above min"),
    ],
)
def test_bad_options_are_refused_before_a_folder_is_made(change, message, tmp_path):
    with pytest.raises(yoked.InputError, match=message):
        run(protocol(2), {key: value for key, value in {**SIMULATED, **change}.items() if value is not None})
    assert not (tmp_path / "sessions").exists()


@pytest.mark.slow
def test_a_dry_run_says_what_to_do_instead(tmp_path):
    result = cli_here(
        "run", saved(tmp_path, document(2, [CHOICE, CONFIDENCE])), "--participant", "cascade", "--dry-run"
    )
    assert (result.returncode, "each member" in result.stderr) == (2, True)
