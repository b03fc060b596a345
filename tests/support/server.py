"""A loopback server that speaks the three providers' APIs. Its good replies are validated by each SDK's types."""

import base64
import hashlib
import io
import json
import math
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

PROVIDERS = ("openai", "anthropic", "google")
MODELS = {"openai": "openai/gpt-4o", "anthropic": "anthropic/claude-sonnet-4-5", "google": "google/gemini-2.5-flash"}


@dataclass
class Request:
    provider: str
    body: dict
    headers: dict
    messages: list
    """(role, parts), with each image decoded."""
    path: str = ""
    time: float = field(default_factory=time.monotonic)

    @property
    def images(self):
        return [part for _, parts in self.messages for part in parts if not isinstance(part, str)]

    @property
    def text(self):
        return "\n".join(part for _, parts in self.messages for part in parts if isinstance(part, str))

    @property
    def question(self):
        return self.messages[-1][1][-1]

    @property
    def is_choice(self):
        return "these options" in self.question or "X is one of" in self.question

    @property
    def wants_logprobs(self):
        return bool(self.alternatives)

    @property
    def alternatives(self):
        return self.body.get("top_logprobs") or self.body.get("generationConfig", {}).get("logprobs")

    @property
    def is_restating(self):
        return "Do not answer anew" in self.question


def pixel_hash(image):
    return hashlib.sha256(image.convert("RGB").tobytes()).hexdigest()


@dataclass
class Say:
    """A good reply. `tokens` are (text, probability, {alternative: probability})."""

    text: str
    ending: str = "done"
    tokens: tuple = ()
    thinking: int = 0
    edit: object = None
    """Changes the body after it has been validated."""
    prompt_tokens: int = 1000


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


DROP, HANG = "drop", "hang"
THOUGHT = "Maybe left, maybe right."


def fuller_side(image):
    ink = np.asarray(image.convert("L")) > 127
    left, right = (half.sum() for half in np.hsplit(ink, 2))
    return "left" if left > right else "right"


def observer(request):
    """Answers from the request alone: mostly the side with more ink, and the top or bottom of a scale."""
    whim = hashlib.sha256(request.text.encode() + b"".join(i.tobytes() for i in request.images)).digest()[0]
    if not request.is_choice:
        return Say(re.findall(r"from (\S+) to ([\d.]*\d)", request.question)[-1][whim % 2])
    options = request.question.rpartition("else: ")[2].split(", ")
    if not request.images or (len(options) > 1 and sorted(options) != ["left", "right"]):
        return Say(options[0])
    side = fuller_side(request.images[-1])
    other = {"left": "right", "right": "left"}[side]
    side, other = (side, other) if whim % 4 else (other, side)
    return Say(side, tokens=[(side, 0.6, {other: 0.2, "The": 0.2})])


def error(provider, status, message, code=None, headers=None, details=()):
    bodies = {
        "openai": {"error": {"message": message, "type": code or "error", "param": None, "code": code}},
        "anthropic": {"type": "error", "error": {"type": code or "api_error", "message": message}},
        "google": {"error": {"code": status, "message": message, "status": code or "UNKNOWN", "details": [*details]}},
    }
    return Raw(status, bodies[provider], headers or {})


def _log(probability):
    return math.log(probability) if probability > 0 else -9999.0


def _listed(text, probability, others):
    return sorted({text: probability, **others}.items(), key=lambda entry: -entry[1])


def _openai(request, say):
    from openai.types.chat import ChatCompletion

    def scored(text, probability):
        return {"token": text, "logprob": _log(probability), "bytes": None}

    content = [{**scored(*t[:2]), "top_logprobs": [scored(*entry) for entry in _listed(*t)]} for t in say.tokens]
    refused = say.ending == "refused"
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": request.body["model"] + "-version-1",
        "choices": [
            {
                "index": 0,
                "finish_reason": "length" if say.ending == "truncated" else "stop",
                "message": {
                    "role": "assistant",
                    "content": None if refused else say.text,
                    "refusal": say.text if refused else None,
                    **({"reasoning_content": THOUGHT} if say.thinking else {}),
                },
                "logprobs": {"content": content, "refusal": None} if request.wants_logprobs else None,
            }
        ],
        "usage": {
            "prompt_tokens": say.prompt_tokens,
            "completion_tokens": 10 + say.thinking,
            "total_tokens": 1010 + say.thinking,
            "prompt_tokens_details": {"cached_tokens": 400},
            "completion_tokens_details": {"reasoning_tokens": say.thinking},
        },
    }
    ChatCompletion.model_validate(body)
    return body


def _responses(request, say):
    from openai.types.responses import Response

    def scored(text, probability):
        return {"token": text, "logprob": _log(probability), "bytes": []}

    logprobs = [{**scored(*t[:2]), "top_logprobs": [scored(*entry) for entry in _listed(*t)]} for t in say.tokens]
    part = {"type": "output_text", "text": say.text, "annotations": [], "logprobs": logprobs * request.wants_logprobs}
    if say.ending == "refused":
        part = {"type": "refusal", "refusal": say.text}
    thinking = [{"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": THOUGHT}]}]
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
    body = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": request.body["model"] + "-version-1",
        "status": "incomplete" if say.ending == "truncated" else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.ending == "truncated" else None,
        "output": [*thinking * bool(say.thinking), message],
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": say.prompt_tokens,
            "output_tokens": 10 + say.thinking,
            "total_tokens": 1010 + say.thinking,
            "input_tokens_details": {"cached_tokens": 400, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": say.thinking},
        },
    }
    Response.model_validate(body)
    return body


def _anthropic(request, say):
    from anthropic.types import Message

    thinking = [{"type": "thinking", "thinking": THOUGHT, "signature": "x"}] * bool(say.thinking)
    body = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model", "claude") + "-version-1",
        "content": thinking + [{"type": "text", "text": say.text}] * bool(say.text),
        "stop_reason": {"done": "end_turn", "truncated": "max_tokens", "refused": "refusal"}[say.ending],
        "usage": {
            "input_tokens": max(say.prompt_tokens - 400, 0),
            "cache_read_input_tokens": min(say.prompt_tokens, 400),
            "output_tokens": 10 + say.thinking,
            "output_tokens_details": {"thinking_tokens": say.thinking},
        },
    }
    Message.model_validate(body)
    return body


def _google(request, say):
    from google.genai.types import GenerateContentResponse

    def scored(text, probability):
        return {"token": text, "logProbability": _log(probability)}

    thinking = [{"text": THOUGHT, "thought": True}] * bool(say.thinking)
    candidate = {
        "content": {"role": "model", "parts": thinking + [{"text": say.text}] * bool(say.text)},
        "finishReason": {"done": "STOP", "truncated": "MAX_TOKENS", "refused": "SAFETY"}[say.ending],
    }
    if request.wants_logprobs:
        candidate["logprobsResult"] = {
            "chosenCandidates": [scored(*token[:2]) for token in say.tokens],
            "topCandidates": [{"candidates": [scored(*entry) for entry in _listed(*token)]} for token in say.tokens],
        }
    body = {
        "candidates": [candidate],
        "modelVersion": "gemini-2.5-flash-version-1",
        "usageMetadata": {
            "promptTokenCount": say.prompt_tokens,
            "cachedContentTokenCount": 400,
            "candidatesTokenCount": 10,
            "thoughtsTokenCount": say.thinking,
        },
    }
    GenerateContentResponse.model_validate(body)
    return body


def _messages(provider, body):
    def part(entry):
        if "text" in entry:
            return entry["text"]
        if provider == "openai":
            url = entry["image_url"]
            data = (url if isinstance(url, str) else url["url"]).removeprefix("data:image/png;base64,")
        else:
            data = entry["source" if provider == "anthropic" else "inlineData"]["data"]
        return Image.open(io.BytesIO(base64.b64decode(data, validate=True)))

    found = []
    for message in body.get("contents") or body.get("messages") or body["input"]:
        content = message["parts" if provider == "google" else "content"]
        parts = [content] if isinstance(content, str) else [part(entry) for entry in content]
        found.append((message["role"].replace("model", "assistant"), parts))
    return found


_ROUTES = {
    "/chat/completions": ("openai", _openai),
    "/responses": ("openai", _responses),
    "/v1/messages": ("anthropic", _anthropic),
    "/invoke": ("anthropic", _anthropic),  # Bedrock
    ":rawPredict": ("anthropic", _anthropic),  # Vertex
    ":generateContent": ("google", _google),
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        server = self.server
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if len(content) < int(self.headers["Content-Length"]):
            return  # the client was killed while it sent this
        body = json.loads(content)
        provider, build = next(found for end, found in _ROUTES.items() if self.path.partition("?")[0].endswith(end))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(provider, body, headers, _messages(provider, body), self.path)
        with server.lock:
            server.requests.append(request)
            server.active += 1
            server.most_active = max(server.most_active, server.active)
            outcome = server.queue.pop(0) if server.queue else None
        try:
            outcome = outcome or server.script(request)
            if outcome in (DROP, HANG):
                server.closing.wait(30 if outcome == HANG else 0)
                self.close_connection = True
                return
            if isinstance(outcome, Say):
                reply = build(request, outcome)
                if outcome.edit:
                    outcome.edit(reply)
                outcome = Raw(200, reply)
                server.answered.append(request)
        finally:
            with server.lock:
                server.active -= 1
        data = (outcome.body if isinstance(outcome.body, str) else json.dumps(outcome.body)).encode()
        self.send_response(outcome.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **outcome.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.queue = observer, []
        self.requests, self.answered, self.errors = [], [], []
        self.active = self.most_active = 0
        self.lock, self.closing = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(error := sys.exception(), ConnectionError):
            self.errors.append(error)

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
