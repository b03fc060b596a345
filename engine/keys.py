"""The keys that a choice may use, by PsychoPy's names, which are positions on a US keyboard."""

import string
from typing import Annotated

from pydantic import AfterValidator

from yoked.core.errors import Problem, no_such

_SIGNS = {",": "comma", ".": "period", "/": "slash", ";": "semicolon", "-": "minus", "=": "equal",
          "[": "bracketleft", "]": "bracketright"}  # fmt: skip
KEY_SIGNS = {name: sign for sign, name in _SIGNS.items()}
KEYS = (
    *("left", "right", "up", "down", "space", "return", "lshift", "rshift", "lctrl", "rctrl"),
    *KEY_SIGNS,
    *string.digits,
    *string.ascii_lowercase,
)


def _key(name: str) -> str:
    key = _SIGNS.get(name, name.lower().removeprefix("num_").replace("enter", "return"))
    if key == "escape":
        raise Problem("Escape pauses the session, so it cannot be a response key")
    if key not in KEYS:
        raise Problem(no_such("key", name, KEYS))
    return key


Key = Annotated[str, AfterValidator(_key)]


def default_keys(options: int) -> tuple[str, ...]:
    return ("f", "j") if options == 2 else tuple((string.digits[1:] + string.ascii_lowercase)[:options])


def letter_keys(options: int) -> tuple[str, ...]:
    return tuple(string.ascii_lowercase[:options])
