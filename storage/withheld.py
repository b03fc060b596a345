"""The parts of a participant's options that reach no file: every header's value, and any secret in a request's body.

A file holds a stand-in for each. A secret that is written as `$NAME` is read from that environment variable when it is
sent, so only its name is stored.
"""

import contextlib
import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

WITH_SECRETS = ("headers", "extra_body", "arguments")
"""The options that can hold any."""
_SECRET_NAME = re.compile(
    r"secret|pass(w|phrase|code)|access.?code|credential|cookie|(?<![a-z])auth(?!or(?!i[sz]))"
    r"|(keys?|key.?id|token|headers|signature|pwd)[\W_]?\d*$",
    re.IGNORECASE,
)
_LONG_CODE = r"(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}"
_KEY_LIKE = re.compile(rf"^(Bearer |Basic |sk-|hf_|AIza)|://[^/\s]{{1,200}}@|[?&]\w{{0,40}}(key|token)=|{_LONG_CODE}")
_VARIABLE = re.compile(r"(?:[A-Za-z]{1,12} )?\$([A-Za-z_]\w*)", re.ASCII)
_STAND_IN = re.compile(r"\(withheld( [0-9a-f]{4})?\)")
_WITHHELD = "(withheld)"


def variable_of(secret: object) -> str | None:
    """The environment variable that it names, if it is written as `$NAME`, or after a word as in `Bearer $NAME`."""
    match = _VARIABLE.fullmatch(secret) if isinstance(secret, str) else None
    return match[1] if match else None


def is_stand_in(secret: object) -> bool:
    return isinstance(secret, str) and bool(_STAND_IN.fullmatch(secret))


def with_secrets(option: str, content: Any, change: Callable[[Any], Any]) -> Any:
    """The content of one option, with `change` applied to each secret in it. A cascade's options have a prefix."""
    name = option.rpartition(".")[2]
    return _changed(content, change, is_secret=name == "headers") if name in WITH_SECRETS else content


def _changed(node: Any, change: Callable[[Any], Any], *, is_secret: bool) -> Any:
    if isinstance(node, dict):
        return {
            key: _changed(child, change, is_secret=is_secret or bool(_SECRET_NAME.search(key)))
            for key, child in node.items()
        }
    if isinstance(node, list):
        return [_changed(child, change, is_secret=is_secret) for child in node]
    if node is None or isinstance(node, bool):
        return node
    looks_secret = isinstance(node, str) and (_KEY_LIKE.search(node) or is_stand_in(node))
    return change(node) if is_secret or looks_secret else node


def secrets_in(options: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Each with the name of its option."""
    found: list[tuple[str, Any]] = []
    for option, content in options.items():
        secrets: list[Any] = []
        with_secrets(option, content, secrets.append)
        found += ((option, secret) for secret in secrets)
    return found


def lacking_secrets(options: Mapping[str, Any]) -> list[str]:
    """The options that hold a stand-in, and must be given again before a request can be sent."""
    return list(dict.fromkeys(option for option, secret in secrets_in(options) if is_stand_in(secret)))


def variables_in(options: Mapping[str, Any]) -> list[str]:
    """The environment variables that these options name."""
    keys = [name for option, name in options.items() if option.endswith("api_key_env")]
    return list(dict.fromkeys(filter(None, [*keys, *(variable_of(secret) for _, secret in secrets_in(options))])))


def withheld(options: Mapping[str, Any], *, variables_too: bool = False) -> dict[str, Any]:
    """As a file may hold them. With `variables_too`, two sets of options are equal however they get their secrets."""

    def of_body(secret: Any) -> Any:
        return secret if variable_of(secret) and not variables_too else _WITHHELD

    def of_header(value: Any) -> Any:
        """A header can change what a model does, so four digits of a hash tell two values apart."""
        if is_stand_in(value):
            return value
        if variable_of(value):
            return of_body(value)
        return f"(withheld {hashlib.sha256(str(value).encode()).hexdigest()[:4]})"

    return {
        option: with_secrets(option, content, of_header if option.endswith("headers") else of_body)
        for option, content in options.items()
    }


def withheld_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings `sent.KEY` repeat a request's body, with whatever is nested as JSON."""
    kept = dict(settings)
    for setting, stored in settings.items():
        if key := setting.partition("sent.")[2]:
            sent = stored
            if isinstance(stored, str) and stored.startswith(("{", "[")):
                with contextlib.suppress(ValueError):
                    sent = json.loads(stored)
            safe = withheld({"extra_body": {key: sent}})["extra_body"][key]
            if safe != sent:
                kept[setting] = safe if isinstance(safe, str) else json.dumps(safe)
    return kept
