"""Reading keys and other secrets from the environment, just before they are sent."""

import os
from typing import Any

from yoked.core.errors import InputError
from yoked.storage.withheld import is_stand_in, variable_of, with_secrets


def secret_from(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{variable} holds characters that no API key has. Copy the key again.")
    return value


def as_sent(option: str, content: Any) -> Any:
    """The content of an option such as `headers`, with the value of each `$NAME` in it."""

    def read(secret: Any) -> Any:
        if is_stand_in(secret):
            raise InputError(f"No session stores the secrets in {option}. Give that option again.")
        if (variable := variable_of(secret)) is None:
            return secret
        if not (value := secret_from(variable)):
            raise InputError(f"The option {option} needs the environment variable {variable}, which is not set.")
        return secret.replace(f"${variable}", value)

    return with_secrets(option, content, read)
