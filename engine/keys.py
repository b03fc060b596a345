"""The keys that a choice may use, by PsychoPy's names, which are positions on a US keyboard."""

import re
import string
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator

from yoked.core.errors import Problem, no_such

_SIGNS = {",": "comma", ".": "period", "/": "slash", ";": "semicolon", "-": "minus", "=": "equal",
          "[": "bracketleft", "]": "bracketright"}  # fmt: skip
KEY_SIGNS = {name: sign for sign, name in _SIGNS.items()}
_LEFT_HAND, _RIGHT_HAND = ("f", "d", "s", "a"), ("j", "k", "l", "semicolon")
_OWN_DIGIT = re.compile(r"^\(?([0-9])(?![0-9]|[.,][0-9])|\(([0-9])\)$")
KEYS = (
    *("left", "right", "up", "down", "space", "return", "lshift", "rshift", "lctrl", "rctrl"),
    *KEY_SIGNS,
    *string.digits,
    *string.ascii_lowercase,
)


def key_name(name: str) -> str:
    return _SIGNS.get(name, name.lower().removeprefix("num_").replace("enter", "return"))


def known_key(name: str) -> str:
    key = key_name(name)
    if key == "escape":
        raise Problem("Escape pauses the session, so it cannot be a response key")
    if key not in KEYS:
        raise Problem(no_such("key", name, KEYS))
    return key


Key = Annotated[str, AfterValidator(known_key)]


def default_keys(options: int) -> tuple[str, ...]:
    if options <= 2:
        return ("f", "j") if options == 2 else ("space",)[:options]
    return tuple((string.digits[1:] + string.ascii_lowercase)[:options])


def mirrored_keys(options: int, each: int) -> tuple[str, ...]:
    """For `each` degrees of confidence in every option. Two options get a hand each, from the index finger out."""
    if options != 2 or each > len(_LEFT_HAND):
        return default_keys(options * each)
    return *reversed(_LEFT_HAND[:each]), *_RIGHT_HAND[:each]


def digit_keys(options: Sequence[str]) -> tuple[str, ...]:
    """The digits that pick these options, such that none can be taken for another option. Empty if there are none.

    Options such as `0` or `0 = never` have their own, and words among those have none. Words alone go by their places.
    """
    numbered = [option for option in options if re.search(r"^\W*\d|\(\d+\)$", option)]
    if not numbered:
        return () if len(options) > 9 else tuple(string.digits[1 : len(options) + 1])
    own = {option: match[1] or match[2] for option in numbered if (match := _OWN_DIGIT.search(option))}
    return tuple(own.get(option, "") for option in options) if len(set(own.values())) == len(numbered) else ()


def letter_keys(options: int) -> tuple[str, ...]:
    return tuple(string.ascii_lowercase[:options])
