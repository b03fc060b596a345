"""Which server gets which key, and that no secret reaches a file. Every key is made up, and every server is here."""

import json

import pytest

import yoked
from support import CHOICE, cli_here, document, everything_under, folders, protocol, saved
from support.server import MODELS, PROVIDERS, Raw, error
from yoked.adapters.hosted.access import Access
from yoked.adapters.hosted.openai_api import OpenAI, OpenAIOptions

ONE_TRIAL = document(1, [CHOICE])
KEYS = (
    "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY", "GOOGLE_API_KEY",
    "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY", "VERTEX_ACCESS_TOKEN", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID",
)  # fmt: skip
CLOUDS = {
    "azure/mine": {"api_version": "v"},
    "bedrock/us.anthropic.claude-sonnet-5-5": {"region": "us-east-1"},
    "vertex/gemini-3.8-flash": {"project": "p"},
    "vertex/claude-sonnet-5-5": {"project": "p"},
}
EVERY_ROUTE = [*((model, {}) for model in MODELS.values()), *CLOUDS.items()]
SDK_ADDRESS = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL", "google": "GOOGLE_GEMINI_BASE_URL"}


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    for name in (*KEYS, "YOKED_LAB", "OTHER"):
        monkeypatch.setenv(name, f"MARKED-{name}")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Team: MARKED-{name}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")


def marks_in(requests):
    sent = json.dumps([[request.path, request.headers, request.body] for request in requests])
    return {part.partition('"')[0] for part in sent.split("MARKED-")[1:]}


@pytest.mark.slow
@pytest.mark.parametrize(("model", "options"), EVERY_ROUTE)
def test_another_server_gets_no_key_but_the_one_that_is_named_for_it(server, model, options):
    yoked.run(ONE_TRIAL, model, base_url=server.url, options=options)
    assert (len(server.requests), marks_in(server.requests)) == (1, set())
    yoked.run(ONE_TRIAL, model, base_url=server.url, options={**options, "api_key_env": "OTHER"})
    assert marks_in(server.requests) == {"OTHER"}


@pytest.mark.slow
@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_server_in_the_sdks_variable_gets_that_providers_key_and_cannot_pass_it_on(
    server, second_server, monkeypatch, provider
):
    monkeypatch.setenv(SDK_ADDRESS[provider], server.url)
    yoked.run(ONE_TRIAL, MODELS[provider])
    marks = marks_in(server.requests)
    assert any(mark.endswith("API_KEY") for mark in marks)
    assert all(mark.lower().replace("gemini", "google").startswith(provider) for mark in marks)
    server.script = lambda request: Raw(307, "", {"Location": second_server.url + request.path})
    with pytest.raises(yoked.Unfinished):
        yoked.run(ONE_TRIAL, MODELS[provider], options={"fault_retries": 0})
    assert second_server.requests == []


@pytest.mark.parametrize(
    ("url", "is_openais"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://example.org/api.openai.com", False),
    ],
)
def test_only_the_providers_own_hosts_count_as_the_provider(url, is_openais):
    """No request is made."""
    access = Access("openai/x", OpenAI.service, OpenAIOptions(base_url=url))
    assert (access.key() == "MARKED-OPENAI_API_KEY") == is_openais


def test_a_region_cannot_name_another_host():
    with pytest.raises(yoked.InputError, match="expected a region"):
        yoked.dry_run(ONE_TRIAL, "bedrock/claude", options={"region": "example.org/"})


def test_a_server_that_wants_a_key_is_answered_with_the_option(server):
    server.queue = [error("openai", 401, "No key")]
    with pytest.raises(yoked.Unfinished, match=r"It was sent no key.*api_key_env"):
        yoked.run(ONE_TRIAL, "openai/x", base_url=server.url)


def study_with(tmp_path, server, options):
    saved(tmp_path, ONE_TRIAL, "task.yaml")
    model = {"participant": "openai/gpt-4o", "base_url": server.url, "options": options}
    return saved(tmp_path, {"name": "s", "protocol": "task.yaml", "sessions": 1, "models": {"m": model}})


@pytest.mark.parametrize("dry", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    "options", [{"api_key_env": "OTHER"}, {"headers": {"X-A": "$OTHER"}}, {"extra_body": {"api_key": "$OTHER"}}]
)
def test_a_study_reads_no_variable_but_its_own(tmp_path, server, options, dry):
    result = cli_here("study", study_with(tmp_path, server, options), "--out", "out", *dry)
    assert (result.returncode, server.requests) == (2, [])
    assert 'found the variable "OTHER"; a study may read only those that start with YOKED_' in result.stderr


@pytest.mark.slow
@pytest.mark.usefixtures("no_journal_figures")
@pytest.mark.parametrize("dry", [[], ["--dry-run"]])
def test_a_run_and_a_study_name_each_server_and_its_variables(tmp_path, server, caplog, dry):
    file = study_with(tmp_path, server, {"headers": {"X-Lab": "$YOKED_LAB"}})
    assert cli_here("study", file, "--out", "out", *dry).returncode == 0
    assert f"Requests for openai/gpt-4o go to {server.url}, with YOKED_LAB." in caplog.text
    assert marks_in(server.requests) == (set() if dry else {"YOKED_LAB"})
    assert cli_here("run", "task.yaml", "--participant", "openai/x", "--base-url", server.url, *dry).returncode == 0
    assert f"Requests for openai/x go to {server.url}, with no key." in caplog.text


def test_a_secret_that_no_file_holds_is_asked_for_again_on_resuming(server):
    options = {"headers": {"X-Lab": "MARKED-header"}, "extra_body": {"api_key": "MARKED-body", "top_k": 3}}
    server.queue = [error("openai", 400, "Bad luck")]
    with pytest.raises(yoked.Unfinished, match="--option openai/x:headers=AS_BEFORE"):
        yoked.run(protocol(1), "openai/x", base_url=server.url, options=options)
    with pytest.raises(yoked.InputError, match="No session stores the secrets"):
        yoked.resume("sessions")
    server.requests.clear()
    (session,) = yoked.resume(*folders("sessions"), options=options)
    assert (marks_in(server.requests), session.state) == ({"header", "body"}, "complete")
    assert session.info.participant.options["extra_body"] == {"api_key": "(withheld)", "top_k": 3}
    assert [path for path, content in everything_under(".").items() if b"MARKED" in content] == []


def test_a_secret_that_is_given_again_goes_only_to_its_own_server(server, second_server):
    for name, one in (("one", server), ("two", second_server)):
        one.queue = [error("openai", 400, "Bad luck")]
        with pytest.raises(yoked.Unfinished):
            yoked.run(ONE_TRIAL, f"openai/{name}", base_url=one.url, options={"extra_body": {"key": f"MARKED-{name}"}})
    advice = cli_here("resume", "sessions").stderr
    assert [f"--option openai/{name}:extra_body=…" in advice for name in ("one", "two")] == [True, True]
    with pytest.raises(yoked.InputError, match="would go to 2 servers"):
        yoked.resume("sessions", options={"extra_body": {"key": "MARKED-two"}})
    yoked.resume(
        "sessions", options={f"openai/{name}:extra_body": {"key": f"MARKED-{name}"} for name in ("one", "two")}
    )
    assert (marks_in(server.answered), marks_in(second_server.answered)) == ({"one"}, {"two"})


def test_a_secret_is_known_by_many_names_and_a_setting_is_still_recorded(server):
    secrets = {"api_keys": ["MARKED-a"], "api_key_2": "MARKED-b", "passphrase": "MARKED-c", "accessCode": "MARKED-d"}
    settings = {"min_tokens": 5, "thinking": {"budget_tokens": 9}, "author": "me"}
    options = {"extra_body": secrets | settings, "headers": {"Authorization": "Bearer $OTHER"}}
    session = yoked.run(ONE_TRIAL, "openai/x", base_url=server.url, options=options)
    assert server.requests[0].headers["authorization"] == "Bearer MARKED-OTHER"
    assert settings.items() <= session.info.participant.options["extra_body"].items()
    assert [path for path, content in everything_under(".").items() if b"MARKED" in content] == []


def test_chat_requests_ask_not_to_be_stored_unless_another_server_refuses_that(server):
    server.queue = [None, error("openai", 400, "Unrecognized request argument supplied: store")]
    yoked.run(protocol(1), "openai/x", base_url=server.url)
    assert [request.body.get("store") for request in server.requests] == [False, False, None]
