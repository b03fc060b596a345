"""One contract, run against all three SDKs over loopback HTTP."""

import itertools
import json
import logging
import random
import time

import pytest

import yoked
from support import CHOICE, ESTIMATE, cli_here, column, document, folders, journal, protocol, saved, table, tables
from support.server import DROP, HANG, MODELS, PROVIDERS, Raw, Say, error, observer, pixel_hash

pytestmark = pytest.mark.slow

KEY = "sk-test-0123456789abcdefSECRET"
KEY_NAMES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "google": "GEMINI_API_KEY"}
LEFT = Say("left", tokens=[("left", 0.6, {"right": 0.2, "The": 0.2})])
with_logprobs = pytest.mark.parametrize("provider", ["openai", "google"])


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def run(server, provider, monkeypatch):
    monkeypatch.setenv(KEY_NAMES[provider], KEY)
    runs = itertools.count()

    def run(*replies, study=None, seed=1, **options):
        server.queue = list(replies)
        options = {"fault_wait_s": 0.001, "api_key_env": KEY_NAMES[provider], **options}
        out = f"sessions/{next(runs)}"  # or a run with the same seed would find its work done
        study = study or protocol(1, [CHOICE])
        return yoked.run(study, MODELS[provider], base_url=server.url, seed=seed, options=options, out=out)

    return run


def cells(session, *names):
    return tuple(table(session)[0][name] for name in names)


def test_the_image_in_the_request_has_the_logged_hash(run, server, provider):
    session = run(study=protocol(3))
    assert [pixel_hash(r.images[-1]) for r in server.requests if r.is_choice] == column(session, "stimulus_sha256")
    assert session.info.model_versions == (MODELS[provider].partition("/")[2] + "-version-1",)
    assert KEY in str(server.requests[0].headers)


def test_no_parameter_is_sent_that_the_user_did_not_set(run, server, provider):
    run()
    body = {
        key: value for key, value in server.requests[0].body.items() if key not in ("model", "messages", "contents")
    }
    assert (
        body
        == {
            "openai": {"logprobs": True, "top_logprobs": 20, "store": False},
            "anthropic": {"max_tokens": 4096},
            "google": {"generationConfig": {"responseLogprobs": True, "logprobs": 20}},
        }[provider]
    )


def test_options_are_sent_and_recorded(run, server, provider):
    more = {} if provider == "anthropic" else {"temperature": 0, "image_detail": "low", "logprobs": 0}
    session = run(reasoning_effort="low", max_tokens=99, **more)
    body = server.requests[0].body
    if provider == "openai":
        assert (body["temperature"], body["reasoning_effort"], body["max_completion_tokens"]) == (0, "low", 99)
        assert body["messages"][0]["content"][1]["image_url"]["detail"] == "low"
    elif provider == "anthropic":
        assert (body["output_config"], body["max_tokens"]) == ({"effort": "low"}, 99)
        assert body["messages"][0]["content"][1]["transformations"] == {"oversized_image": "error"}
    else:
        config = body["generationConfig"]
        assert (config["temperature"], config["maxOutputTokens"], config["mediaResolution"]) == (
            0,
            99,
            "MEDIA_RESOLUTION_LOW",
        )
        assert list(config["thinkingConfig"].values()) == ["LOW"]
    assert 99 in session.info.participant.settings.values()


@pytest.mark.parametrize("provider", ["anthropic"])
def test_each_trial_builds_on_a_prefix_that_an_earlier_request_marked_for_the_cache(run, server):
    run(study=protocol(4))

    def marked(request):
        messages = request.body["messages"]
        plain = [json.dumps(m).replace(', "cache_control": {"type": "ephemeral"}', "") for m in messages]
        return [plain[: n + 1] for n, message in enumerate(messages) if "cache_control" in message["content"][-1]]

    for earlier, later in itertools.pairwise(server.requests[2:]):
        assert any(marked(later)[-1][: len(prefix)] == prefix for prefix in marked(earlier))


def test_usage_is_evened_out_and_priced(run, provider):
    session = run(Say("left", thinking=90))
    usage = journal(session)[1]["reply"]["call"]["usage"]
    assert usage == {"input_tokens": 1000, "output_tokens": 100, "cache_read_tokens": 400, "reasoning_tokens": 90}
    fresh, cached, output = {"openai": (2.5, 1.25, 10), "anthropic": (3, 0.3, 15), "google": (0.3, 0.03, 2.5)}[provider]
    assert session.info.totals.cost_usd == pytest.approx((600 * fresh + 400 * cached + 100 * output) / 1e6)
    own = run(Say("left"), input_price=1, output_price=100, cache_read_price=0)
    assert own.info.totals.cost_usd == pytest.approx(0.0016)


def test_token_confidence_comes_wherever_the_provider_gives_it(run, provider):
    session = run(LEFT)
    found = session.trials.loc[0, ["token_confidence", "option_mass"]]
    assert found.isna().all() if provider == "anthropic" else found.tolist() == pytest.approx([0.75, 0.8])
    thought = run(Say("left", tokens=LEFT.tokens, thinking=50))
    assert cells(thought, "response", "token_after_reasoning") == ("left", "" if provider == "anthropic" else "1")


def from_another_position(body):
    if "choices" in body:
        body["choices"][0]["logprobs"]["content"][0]["top_logprobs"] = [{"token": "right", "logprob": -3.0}]
    else:
        body["candidates"][0]["logprobsResult"]["topCandidates"] = [
            {"candidates": [{"token": "right", "logProbability": -3.0}]}
        ]


@with_logprobs
def test_missing_or_misplaced_log_probabilities_leave_token_confidence_empty(run):
    for reply in (
        Say("left", tokens=[("left", 0, {"right": 0.2})]),
        Say("left", tokens=LEFT.tokens, edit=from_another_position),
    ):
        assert cells(run(reply), "response", "token_confidence", "option_mass") == ("left", "", "")


def paths(node, path=()):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield (*path, key)
        yield from paths(child, (*path, key))


def test_any_level_of_a_reply_may_be_null(run, server):
    bodies = []
    run(Say("left", tokens=LEFT.tokens, edit=bodies.append))

    def nulled(path):
        body = node = json.loads(json.dumps(bodies[0]))
        for key in path[:-1]:
            node = node[key]
        node[path[-1]] = None
        return Raw(200, body)

    replies = [nulled(path) for path in paths(bodies[0])]
    trials = run(*replies, study=protocol(len(replies), [CHOICE]), attempts=1).trials
    assert set(trials["status"]) == {"ok", "invalid", "truncated"}  # the last has lost its reason to stop
    assert set(trials["response"].dropna()) == {"left"}
    assert set(trials["token_confidence"].dropna().round(9)) <= {0.75}


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Say(""), "invalid"),
        (Say("", edit=lambda body: [body.pop("candidates", None), body.get("choices", []).clear()]), "invalid"),
        (Say("left or right"), "invalid"),
        (Say("", "truncated", thinking=4000), "truncated"),
        (Say("left", "truncated"), "truncated"),
        (Say("I cannot help with that.", "refused"), "refused"),
    ],
)
def test_a_reply_that_is_no_answer_is_followed_up_and_then_is_a_status(run, reply, status):
    session = run(reply, reply, attempts=2)
    assert cells(session, "status", "attempts", "response", "correct") == (status, "2", "", "")
    assert [entry["reply"]["call"]["text"] for entry in journal(session)[1:3]] == [reply.text] * 2
    assert yoked.verify(session)


def test_a_failed_rating_does_not_void_the_choice(run):
    session = run(Say("**Left.**"), Say("100 - 0 -"), Say("7"), Say("4.5"), study=protocol(1))
    assert cells(session, "response", "status", "confidence", "confidence_status") == ("left", "ok", "", "invalid")


def test_no_character_in_a_reply_can_break_the_log_or_the_next_request(run):
    def garble(body):
        body.update(json.loads(json.dumps(body).replace("HALF", "\\ud83d")))

    session = run(Say('=cmd|\0\r\u2028\x1b[2J",\U0001f600 HALF\nAnswer: left', edit=garble), study=protocol(2))
    assert (session.path / "journal.jsonl").read_bytes().isascii()
    assert journal(session)[1]["reply"]["call"]["text"].startswith("=cmd|\0\r\u2028\x1b")
    assert column(session, "status") == ["ok", "ok"]
    assert yoked.verify(session)


@with_logprobs
def test_refused_log_probabilities_are_dropped_and_said_once(run, server, provider, caplog):
    server.script = lambda r: (
        error(provider, 400, "Logprobs is not enabled for this model") if r.wants_logprobs else observer(r)
    )
    session = run(study=protocol(3))
    assert [request.wants_logprobs for request in server.requests] == [True] + [False] * 6
    assert column(session, "attempts") == ["1"] * 3
    assert session.info.participant.settings["logprobs_refused"] is True
    assert caplog.text.count("refuses log-probabilities") == 1
    assert any("refuses log-probabilities" in caveat for caveat in session.info.caveats)


def test_a_400_is_never_tried_again(run, server, provider):
    with pytest.raises(yoked.Unfinished, match="HTTP 400: Unsupported parameter: reasoning"):
        run(error(provider, 400, "Unsupported parameter: reasoning"))
    assert len(server.requests) == 1


def test_an_empty_account_stops_at_once_and_resumes(run, server, provider):
    daily = {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}],
    }
    empty = {
        "openai": error(provider, 429, "You exceeded your current quota", "insufficient_quota"),
        "anthropic": error(provider, 400, "Your credit balance is too low", "invalid_request_error"),
        "google": error(provider, 429, "You exceeded your current quota", "RESOURCE_EXHAUSTED", details=[daily]),
    }[provider]
    with pytest.raises(yoked.Unfinished, match=r"(?s)credit or daily quota is used up.*yoked resume") as caught:
        run(LEFT, empty, study=protocol(2, [CHOICE]))
    assert len(server.requests) == 2
    assert column(*yoked.resume(*caught.value.sessions), "status") == ["ok", "ok"]
    assert len(server.requests) == 3


def passing_faults(provider):
    return [
        error(provider, 429, "Slow down"),
        error(provider, 500, "Oops"),
        error(provider, 529, "Overloaded"),
        Raw(502, "<html>Bad gateway</html>", {"Content-Type": "text/html"}),
        Raw(200, {"error": {"code": 429, "message": "Rate limit at the gateway"}}),
        Raw(200, "<html>Sign in to the Wi-Fi</html>", {"Content-Type": "text/html"}),
        Raw(200, '{"choices": [{"mess'),
        Raw(200, {"choices": None, "content": None, "candidates": None}),
        DROP,
    ]


def test_no_fault_of_the_network_is_logged_as_an_answer(run, server, provider):
    session = run(*passing_faults(provider), HANG, LEFT, timeout_s=1.5)
    assert cells(session, "response", "status", "attempts") == ("left", "ok", "1")
    assert float(*cells(session, "rt_ms")) < 1500  # the latency of the request that was answered
    assert (len(server.requests), session.info.totals.requests) == (11, 1)


def test_with_a_fifth_of_requests_failing_the_tables_equal_a_clean_runs(run, server, provider):
    study, chance = protocol(12, block={"repeats": 2, "after": [ESTIMATE]}), random.Random(1)
    clean = run(study=study)
    server.script = lambda request: (
        chance.choice(passing_faults(provider)) if chance.random() < 0.2 else observer(request)
    )
    assert tables(run(study=study)) == tables(clean)
    assert len(server.requests) > len(server.answered) + 5


def test_the_providers_wait_is_kept(run, server, provider):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"}]
    run(
        error(provider, 429, "Slow down", headers={} if provider == "google" else {"Retry-After": "1"}, details=details)
    )
    assert server.requests[1].time - server.requests[0].time >= 1


def test_faults_that_do_not_pass_stop_the_session_after_the_set_number_of_tries(run, server, provider):
    server.script = lambda request: error(provider, 503, "Down")
    with pytest.raises(yoked.Unfinished, match=r"HTTP 503: Down \(tried 3 times\)") as caught:
        run(fault_retries=2)
    assert (len(server.requests), table(*caught.value.sessions), caught.value.sessions[0].state) == (3, [], "failed")


def test_a_bad_key_stops_the_run_and_appears_nowhere(run, server, provider, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "yoked")
    bad = error(provider, 400 if provider == "google" else 401, f"API key not valid: {KEY}")
    with pytest.raises(yoked.Unfinished, match=r"API key not valid: \[API key\]") as caught:
        run(Say(f"Your key is {KEY}\nAnswer: left", tokens=[(KEY, 1, {})]), bad, study=protocol(1))
    assert len(server.requests) == 2
    assert KEY not in str(caught.value) + str(caught.value.__cause__) + caplog.text
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_missing_key_is_named_before_any_folder_is_made(provider, tmp_path):
    result = cli_here("run", "first", "--participant", "sim/sdt", "--participant", MODELS[provider])
    assert (result.returncode, KEY_NAMES[provider] in result.stderr, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("url", [f"http://user:{KEY}@127.0.0.1:1/v1", f"http://127.0.0.1:1/v1?key={KEY}"])
def test_an_address_that_holds_a_secret_is_refused_without_repeating_it(url):
    with pytest.raises(yoked.InputError, match="may hold no password") as caught:
        yoked.run("first", "openai/gpt-4o", base_url=url)
    assert KEY not in str(caught.value)


def test_a_history_past_the_providers_limits_is_refused_before_the_first_request(run, server, provider, tmp_path):
    keeping = protocol(101, [{"choice": {"question": "Which?", "keep": "all"}}])
    with pytest.raises(yoked.InputError, match=r"at trial 101, a request would hold 101 images, and the limit is 100"):
        run(study=keeping, **({} if provider == "anthropic" else {"max_images": 100}))
    with pytest.raises(yoked.InputError, match=r"tokens, and the context is 6,000 .* never trims"):
        run(study=protocol(200), context_tokens=6000)
    assert (server.requests, list(tmp_path.iterdir())) == ([], [])


def test_a_models_context_is_known_from_the_price_list(server):
    wordy = protocol(20, [{"choice": {"question": "Which one? " * 4000}}])
    with pytest.raises(yoked.InputError, match="the context is 128,000"):
        yoked.run(wordy, "openai/gpt-4o", base_url=server.url)


def test_an_unknown_price_never_reads_as_free(server):
    session = yoked.run(protocol(1), "openai/brand-new", base_url=server.url)
    assert (session.info.totals.cost_usd, "cost unknown" in session.summary()) == (None, True)
    with pytest.raises(yoked.InputError, match="no known price, so max_cost cannot be kept"):
        yoked.run(protocol(1), "openai/brand-new", base_url=server.url, max_cost=1)


def test_a_dry_run_shows_the_exact_first_request_and_sends_nothing(server, provider, tmp_path):
    study = saved(tmp_path, document(5, block={"after": [ESTIMATE]}))
    result = cli_here("run", study, "--participant", MODELS[provider], "--seed", 1, "--sessions", 3, "--dry-run")
    assert (result.returncode, folders("sessions")) == (0, [])
    assert "3 session(s), 33 requests" in result.stdout
    (estimate,) = yoked.dry_run(study, MODELS[provider], seed=1, options={"input_price": 2, "output_price": 10})
    assert estimate.cost_usd == pytest.approx((2 * estimate.input_tokens + 10 * estimate.output_tokens) / 1e6)
    yoked.run(study, MODELS[provider], seed=1, base_url=server.url)
    before, image, after = server.requests[0].messages[0][1]
    assert f"[user]\n{before}\n<image 180 × 90, sha256 {pixel_hash(image)}>\n{after}\n" in result.stdout
    assert estimate.requests == len(server.requests)


def test_sessions_back_off_together_under_a_rate_limit(server):
    def two_at_a_time(request):
        if server.active > 2:
            return error("openai", 429, "Slow down")
        time.sleep(0.01)
        return observer(request)

    server.script = two_at_a_time
    options = {"fault_wait_s": 0.02, "fault_retries": 5}
    sessions = yoked.run_many(protocol(5), "openai/gpt-4o", sessions=16, base_url=server.url, options=options)
    assert [session.state for session in sessions] == ["complete"] * 16
    assert len(server.answered) == 160 < len(server.requests) < 320


def test_estimates_count_the_reasoning_that_stays_in_the_history(server):
    server.script = lambda request: Say("abc " * 297 + "\nAnswer: " + ("left" if request.is_choice else "4"))
    study, options = protocol(10), {"reason_first": True}
    (estimate,) = yoked.dry_run(study, "openai/gpt-4o", options=options)
    yoked.run(study, "openai/gpt-4o", base_url=server.url, options=options)
    assert estimate.input_tokens == pytest.approx(sum(len(r.text) / 4 + 255 for r in server.requests), rel=0.05)
    with pytest.raises(yoked.InputError, match="the context is 4,000"):
        yoked.run(study, "openai/gpt-4o", base_url=server.url, options={**options, "context_tokens": 4000})
