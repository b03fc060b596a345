"""What the keyboard's layout puts on the keys that a protocol names."""

import ctypes
import string
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from yoked.engine.keys import KEY_SIGNS, letter_keys
from yoked.engine.screens import Choose

US_CHARACTERS = {**{key: key for key in string.ascii_lowercase + string.digits}, **KEY_SIGNS}
_DEAD_KEYSYMS = {0xFE50: "`", 0xFE51: "´", 0xFE52: "^", 0xFE53: "~", 0xFE57: "¨"}
_MAPVK_VK_TO_CHAR = 2


class Keycaps:
    def __init__(self, marks: Mapping[str, str] | None = None) -> None:
        self.marks = marks or {}
        """The character on each key that does not carry its US one."""

    def character(self, key: str) -> str | None:
        return self.marks.get(key) or US_CHARACTERS.get(key)

    def keys_of(self, screen: Choose) -> tuple[str, ...]:
        """The keys that answer a choice. A lettered list goes by its letters, wherever the layout has them."""
        if not is_by_letter(screen):
            return screen.keys
        carrying = {mark: key for key, mark in self.marks.items()}
        return tuple(carrying.get(letter, letter) for letter in screen.keys)

    def warning(self, screens: Iterable[Choose]) -> str | None:
        used = {key for screen in screens if not is_by_letter(screen) for key in screen.keys}
        changes = [
            f"{printed(US_CHARACTERS[key])} is the key marked {printed(self.marks[key])}"
            for key in sorted(used & self.marks.keys())
        ]
        if not changes:
            return None
        return (
            f"Keys go by their place on a US keyboard. In this keyboard's layout, {', and '.join(changes)}. "
            "The window names them as they are marked, so check that the protocol's instructions do too."
        )


def is_by_letter(screen: Choose) -> bool:
    return bool(screen.lettered) and screen.keys == letter_keys(len(screen.keys))


def printed(character: str) -> str:
    """As on a key: a capital, but ß and not SS."""
    return character.upper() if len(character.upper()) == 1 else character


def read_keycaps(handle: Any) -> Keycaps:
    """Ask the system of a pyglet window. macOS is not asked, so there only the key check shows a difference."""
    from psychopy.hardware.keyboard import keyNames

    marks = {}
    for code, key in keyNames.items():
        if key not in US_CHARACTERS:
            continue
        found = []
        if sys.platform == "linux":
            found = _on_x11(handle, code - 1)  # psychtoolbox counts from 1
        elif sys.platform == "win32" and key in KEY_SIGNS:  # its letters and digits follow the layout already
            found = [chr(ctypes.windll.user32.MapVirtualKeyW(code, _MAPVK_VK_TO_CHAR) & 0xFFFF).lower()]
        if found and found[0].isprintable() and found[0] and US_CHARACTERS[key] not in found:
            marks[key] = found[0]
    return Keycaps(marks)


def _on_x11(handle: Any, keycode: int) -> list[str]:
    """A key's characters without and with Shift. Keyboards of other scripts carry the US ones too, so they give ""."""
    from pyglet.libs.x11 import xlib

    characters = []
    for level in (0, 1):
        keysym = xlib.XKeycodeToKeysym(handle.display._display, keycode, level)
        part, code = divmod(keysym, 256)
        if part < 4:  # the first keysyms are the codes of ISO 8859-1 to 8859-4
            characters.append(bytes([code]).decode(f"iso8859_{part + 1}"))
        else:
            characters.append(_DEAD_KEYSYMS.get(keysym, ""))
    return characters
