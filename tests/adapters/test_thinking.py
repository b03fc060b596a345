"""A hosted model's hidden thinking: asking for it, logging it and telling of it, through the real SDKs on loopback."""
# ruff: noqa: E501 (one case a line)

import itertools
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, column, document, protocol, saved
from support.server import MODELS, PROVIDERS, THOUGHT, Say, error, observer

APIS = [*((MODELS[provider], {}) for provider in PROVIDERS), ("openai/gpt-4o", {"api": "responses"})]
every_api = pytest.mark.parametrize(("model", "api"), APIS, ids=[*PROVIDERS, "responses"])
OFF, ON = ({"chat_template_kwargs": {"enable_thinking": state}} for state in (False, True))
CLOUD = {"project": "p", "region": "eu"}


@pytest.fixture
def run(server):
    runs = itertools.count()

    def run(model, *replies, study=None, **options):
        server.queue = list(replies)
        out = f"sessions/{next(runs)}"
        return yoked.run(study or protocol(1, [CHOICE]), model, base_url=server.url, seed=1, options=options, out=out)

    return run


def thinking(tokens):
    return lambda request: replace(observer(request), thinking=tokens)


def about_thinking(body):
    config = body.get("generationConfig", {}).get("thinkingConfig", {})
    keys = ("reasoning_effort", "reasoning", "chat_template_kwargs", "thinking", "output_config")
    return {key: body[key] for key in keys if key in body} | {
        key.replace("_", "").lower(): config[key] for key in config
    }


def report(*sessions):
    """The text of the first screen, and that of the methods."""
    yoked.analyze(list(sessions), out="report")
    page = Path("report/report.html").read_text("utf-8")
    return page[: page.index("<section", page.index("<section") + 1)], Path("report/paper/methods.txt").read_text(
        "utf-8"
    )


@pytest.mark.parametrize(
    ("model", "options", "sent"),
    [
        ("openai/gpt-6-luna", {"thinking": "off"}, {"reasoning_effort": "none", **OFF}),
        ("openai/gpt-6-luna", {"thinking": False, "api": "responses"}, {"reasoning": {"effort": "none"}, **OFF}),
        ("openai/Qwen/Qwen3-8B", {"thinking": "High"}, {"reasoning_effort": "high", **ON}),
        ("openai/gpt-4o", {"thinking": "off"}, {}),
        ("azure/mine", {"thinking": "medium"}, {"reasoning_effort": "medium"}),
        ("anthropic/claude-sonnet-5", {"thinking": "off"}, {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-sonnet-5-6", {"thinking": "low"}, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}}),
        ("anthropic/claude-sonnet-4-20250514", {"thinking": "medium"}, {"thinking": {"type": "enabled", "budget_tokens": 8192}}),
        ("bedrock/us.anthropic.claude-sonnet-5-5", {"thinking": "off", "region": "us-east-1"}, {"thinking": {"type": "between_tools"}}),
        ("vertex/claude-opus-4-6", {"thinking": "high", **CLOUD}, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
        ("google/gemini-2.5-flash", {"thinking": "off"}, {"thinkingbudget": 0}),
        ("google/gemini-2.5-pro", {"thinking": "low"}, {"thinkingbudget": 1024}),
        ("vertex/gemini-3.8-flash", {"thinking": "medium", **CLOUD}, {"thinkinglevel": "MEDIUM"}),
    ],
)  # fmt: skip
def test_a_level_is_sent_in_each_providers_terms(run, server, model, options, sent):
    run(model, **options)
    assert about_thinking(server.requests[0].body) == sent


def test_a_server_that_refuses_the_templates_switch_still_gets_the_effort(run, server):
    run("openai/qwen", error("openai", 400, "Unrecognized request argument: chat_template_kwargs"), thinking="off")
    assert about_thinking(server.requests[-1].body) == {"reasoning_effort": "none"}


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        *((model, {"thinking": "off"}, "always thinks") for model in ("openai/gpt-6-astra", "openai/o3", "openai/gpt-5-mini", "openai/gpt-oss-20b", "azure/gpt-6.1-sol", "anthropic/claude-sonnet-5-6", "anthropic/claude-opus-5-5", "anthropic/claude-fable-5", "google/gemini-2.5-pro", "google/gemini-3.8-flash", "google/gemini-flash-latest")),
        *((model, {"thinking": "low"}, "no thinking to turn on") for model in ("openai/gpt-4.1", "anthropic/claude-3-5-haiku", "google/gemini-2.0-flash")),
        ("anthropic/claude-haiku-4-5", {"thinking": "medium", "max_tokens": 4096}, "8,192 tokens to think"),
        ("openai/gpt-6-luna", {"thinking": "low", "reasoning_effort": "high"}, "one of the two"),
        ("google/gemini-2.5-flash", {"thinking": "low", "thinking_tokens": 0}, "one of the two"),
        ("openai/gpt-6-luna", {"thinking": True}, "'off', 'low', 'medium' or 'high'"),
    ],
)  # fmt: skip
def test_what_cannot_be_had_is_refused_before_any_folder_is_made(run, server, model, options, message):
    with pytest.raises(yoked.InputError, match=message):
        run(model, **options)
    assert (server.requests, Path("sessions").exists()) == ([], False)


def test_a_level_that_only_the_server_can_refuse_is_named(run):
    with pytest.raises(yoked.Unfinished, match=r"Start a new run without .*thinking"):
        run("azure/mine", error("openai", 400, "'reasoning_effort' does not support 'none'."), thinking="off")


@pytest.mark.slow
@every_api
def test_each_question_logs_its_thinking_and_no_request_holds_it(run, server, model, api):
    replies = [Say("Hm, well.", thinking=900), Say("left", thinking=40), Say("3"), Say("1", thinking=7)]
    session = run(model, *replies, study=protocol(1, block={"after": [ESTIMATE]}), **api)
    names = ("thinking_tokens", "model_thought", "confidence_thinking_tokens", "confidence_model_thought")
    assert session.trials.loc[0, list(names)].tolist() == [940, True, 0, False]
    assert column(session, "estimate_thinking_tokens", "blocks") == ["7"]
    assert session.replies["thinking_tokens"].tolist() == [900, 40, 0, 7]
    assert not any(THOUGHT in json.dumps(request.body) for request in server.requests)
    assert "before 1 of 1 responses (median 940 tokens), 0 of 1 confidence ratings and 1 of 1" in session.summary()
    assert "confidence was asked without its hidden thinking in view" in session.summary()
    assert yoked.verify(session).differences == ()


def uncounted(body):
    for key in ("completion_tokens_details", "output_tokens_details"):
        body["usage"].pop(key, None)


def only_signed(body):
    uncounted(body)
    body["content"][0]["thinking"] = ""


@pytest.mark.parametrize(
    ("provider", "reply", "tokens", "thought"),
    [
        ("openai", Say("left", thinking=9, edit=uncounted), "", "1"),
        ("openai", Say("<think>Maybe right.</think>left"), "", "1"),  # beside a count of 0
        ("openai", Say("<think>\n\n</think>left"), "0", "0"),
        ("openai", Say("left", edit=uncounted), "", ""),
        ("anthropic", Say("left", thinking=9, edit=only_signed), "", "1"),
        ("anthropic", Say("left", edit=uncounted), "0", "0"),
    ],
)
def test_thinking_that_is_not_counted_is_empty_and_never_zero(run, provider, reply, tokens, thought):
    session = run(MODELS[provider], reply)
    assert (column(session, "thinking_tokens"), column(session, "model_thought")) == ([tokens], [thought])


def test_thinking_in_the_text_is_never_sent_back(run, server):
    replies = [Say("<think>Maybe left."), Say("<think>Maybe left.</think>right"), Say("3")]
    assert column(run("openai/qwen", *replies, study=protocol(1)), "read_as") == ["bare"]
    assert not any("Maybe" in request.text for request in server.requests)


@pytest.mark.parametrize(
    ("model", "options", "cap", "timeout_s"),
    [
        ("claude-sonnet-5-6", {}, 128_000, 3600),
        ("claude-sonnet-4-5", {"thinking": "high"}, 64_000, 3600),
        ("claude-opus-4-1", {"reason_first": True}, 32_000, 3600),
        ("claude-sonnet-5", {"thinking": "off"}, 4096, 300),
        ("claude-sonnet-5-6", {"max_tokens": 4096, "timeout_s": 9}, 4096, 9),
    ],
)
def test_a_model_that_may_think_has_all_its_room_and_time(run, server, model, options, cap, timeout_s):
    run(f"anthropic/{model}", **options)
    request = server.requests[0]
    assert (request.body["max_tokens"], float(request.headers["x-stainless-read-timeout"])) == (cap, timeout_s)


def as_release_0_2_0(session):
    path = session.path / "session.json"
    info = json.loads(path.read_bytes())
    assert info.pop("revision") == 2
    info["versions"]["yoked"] = "0.2.0"
    info["participant"]["options"] |= {"max_tokens": 4096, "timeout_s": 300.0}
    path.write_text(json.dumps(info), "utf-8")


@pytest.mark.slow
@pytest.mark.usefixtures("no_journal_figures")
def test_a_run_at_the_former_cap_is_not_paid_for_again_and_stays_in_one_arm(server):
    def run(sessions, **options):
        model = "anthropic/claude-sonnet-5-6"
        return yoked.run_many(
            protocol(2), model, sessions=sessions, seed=1, base_url=server.url, options=options, out="out"
        )

    as_release_0_2_0(*run(1, max_tokens=4096))
    run(1)
    run(1, max_tokens=4096)
    assert len(server.requests) == 4
    run(2)
    assert [request.body["max_tokens"] for request in server.requests] == [4096] * 4 + [128_000] * 4
    _, methods = report("out")
    assert "2 sessions" in methods
    assert "at most 4096 output tokens (in 1 session)" in methods


@pytest.mark.slow
@pytest.mark.usefixtures("no_journal_figures")
def test_the_report_says_who_thought_whatever_was_asked_for(run, server):
    server.script = thinking(900)
    stubborn = run("openai/qwen", study=protocol(4), thinking="off")
    reasoning = run("openai/qwen", *[Say("Answer: left"), Say("Answer: 3")] * 4, study=protocol(4), reason_first=True)
    server.script = lambda request: replace(observer(request), edit=uncounted)
    silent = run("openai/llava", study=protocol(4), thinking="off")
    assert "warning: thinking was set to off, but took place all the same" in stubborn.summary()
    assert any("thinks although" in text for text in stubborn.info.caveats)
    assert "confidence was asked with its written reasoning in view" in reasoning.summary()
    first_screen, methods = report(stubborn, reasoning, silent)
    for text in (first_screen, methods):
        assert "before 4 of 4 responses (median 900 tokens) and 4 of 4 confidence ratings" in text
        assert "Confidence was asked without that thinking in view." in text
        assert "but took place all the same" in text
        assert "There was no hidden thinking in openai/qwen (reason_first = true" in text
        assert "The log does not show whether there was hidden thinking in openai/llava." in text
    assert "two kinds of reasoning" in first_screen


def test_written_reasoning_that_the_protocol_hides_is_not_said_to_be_in_view(run, server):
    hiding = protocol(1, [CHOICE, {"confidence": {**CONFIDENCE["confidence"], "hide": ["choice"]}}])
    session = run(
        "openai/gpt-4o", Say("It is denser.\nAnswer: left"), Say("Answer: 3"), study=hiding, reason_first=True
    )
    assert "denser" not in server.requests[-1].text
    assert "confidence was asked without its written reasoning in view" in session.summary()
    replies = [Say("It is denser over there, on the first side."), Say("left"), Say("Answer: 3")]
    session = run("openai/gpt-4o", *replies, study=protocol(1), reason_first=True)
    assert "denser" not in server.requests[-1].text
    assert "with its written reasoning in view, except where an answer was restated" in session.summary()


@pytest.mark.slow
@pytest.mark.usefixtures("no_journal_figures")
def test_the_methods_state_only_what_took_effect(run, server):
    def refusing(most):
        refusal = error("google", 400, f"logprobs must be at most {most}" if most else "Logprobs is not enabled")
        return lambda request: refusal if (request.alternatives or 0) > most else observer(request)

    server.script = refusing(0)
    ignoring = [run("google/gemini-3.8-flash", study=protocol(2), temperature=value) for value in (0, 1)]
    server.script = refusing(5)
    heeding = run("google/gemini-2.5-flash", study=protocol(2), temperature=0, thinking="low")
    server.script = lambda request: replace(observer(request), tokens=())
    dropping = run("openai/llava", study=protocol(2), temperature=0, extra_body={"temperature": 1}, max_tokens=2)
    assert any("ignores `temperature`" in text for text in ignoring[0].info.caveats)
    first_screen, methods = report(*ignoring, heeding, dropping)
    told = {re.split(",| was run", text)[0]: text for text in re.split("For |The model ", methods) if "was run" in text}
    took_effect, _, idle = told["google/gemini-3.8-flash (temperature = 0)"].partition("It was also given")
    assert ("temperature of" in took_effect, "likeliest" in took_effect) == (False, False)
    assert idle.strip() == "a temperature of 0, to no effect."
    for phrase in ("a temperature of 0", "the 5 likeliest tokens", "a thinking budget of 1024 tokens"):
        assert phrase in told["google/gemini-2.5-flash"]
    assert ("temperature of" in told["openai/llava"], "likeliest" in told["openai/llava"]) == (False, False)
    assert "given at most 2 output tokens, to no effect" in told["openai/llava"]
    assert "ignores temperature, so arms that differ only in that ran alike" in first_screen


@pytest.mark.slow
@pytest.mark.usefixtures("no_journal_figures")
def test_a_bare_off_in_a_studys_file_is_a_level(server, tmp_path):
    saved(tmp_path, document(1, [CHOICE]), "dots.yaml")
    study = f"""
name: thinking
protocol: dots.yaml
sessions: 1
models:
  luna: {{participant: openai/gpt-6-luna, options: {{base_url: "{server.url}"}}}}
cross:
  thinking:
    off: {{options: {{thinking: off}}}}
    high: {{options: {{thinking: high}}}}
"""
    yoked.study(saved(tmp_path, study), "out")
    assert sorted(request.body["reasoning_effort"] for request in server.requests) == ["high", "none"]


def test_a_level_that_changes_nothing_is_not_passed_off_as_one_that_did(run):
    with pytest.raises(yoked.InputError, match='"reasoning_effort" would override thinking=high'):
        run("openai/gpt-5.1", thinking="high", extra_body={"reasoning_effort": "low"})
    assert "thinking was asked for, but none took place" in run("openai/gpt-5.1", thinking="high").summary()
    assert "a request for no thinking" not in report(run("openai/gpt-4o", thinking="off"))[1]
    assert "a request for no thinking" in report(run("openai/gpt-5.1", thinking="off"))[1]
