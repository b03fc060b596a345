import gzip
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import CHOICE, column, document, folders
from support.caps import STATED, check, names_the_limit
from support.server import MODELS

WHAT = "a server's response, unpacked"
LEFT = json.dumps({"choices": [{"message": {"content": "left"}, "finish_reason": "stop"}]}).encode()


@pytest.fixture
def answered_with(capped):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            try:
                self.wfile.writelines(server.pieces)
            except ConnectionError:
                return

    def run(provider, pieces, header=b""):
        server.pieces = itertools.chain([b"HTTP/1.0 200 OK\r\n" + header + b"\r\n"], pieces)
        flags = ("--base-url", f"http://127.0.0.1:{server.server_port}", "--option", "fault_retries=0")
        study = check(document(1, [CHOICE]))[1]
        sdk = {"google": "google.genai"}.get(provider, provider)
        return capped.cli(
            "run", study, "--participant", MODELS[provider], *flags, prepare=f"import {sdk}", megabytes=1000
        )

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield run
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["openai", "google"])
def test_an_endless_response_is_read_no_further_than_the_limit(answered_with, provider):
    outcome = answered_with(provider, itertools.repeat(b" " * 100_000))
    assert (outcome.code, "yoked resume" in outcome.err) == (1, True)
    assert names_the_limit(outcome.err, WHAT), outcome.err


@pytest.mark.slow
def test_a_packed_response_counts_as_what_it_unpacks_to(answered_with):
    at, past = (gzip.compress(LEFT.ljust(size), 1) for size in (STATED[WHAT], STATED[WHAT] + 1))
    assert answered_with("openai", [at], b"Content-Encoding: gzip\r\n").code == 0
    assert column(*folders("sessions"), "response") == ["left"]
    assert names_the_limit(answered_with("openai", [past], b"Content-Encoding: gzip\r\n").err, WHAT)
