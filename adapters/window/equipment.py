"""A session's recording equipment: checking it against the protocol, opening it, and letting go of it."""

import contextlib
from collections.abc import Callable, Iterable, Sequence

from yoked.adapters.people import NO_MARKERS
from yoked.adapters.window.buttons import Buttons, SerialBox
from yoked.adapters.window.display import Display
from yoked.adapters.window.keycaps import Keycaps
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.ports import PORTS, Port, SerialPort, address_of
from yoked.adapters.window.signals import Markers, Signals, patches
from yoked.adapters.window.sprites import Frame, Sprite
from yoked.core.arguments import argument
from yoked.core.errors import InputError, quote
from yoked.engine.protocol.marking import marker_codes, start_key_clash, start_keys
from yoked.engine.protocol.outline import Outline
from yoked.engine.screens import Screen


def check_equipment(protocol: Outline, screens: Sequence[Screen], options: WindowOptions) -> None:
    codes, option = marker_codes(protocol), argument("options", "markers=…")
    if codes and options.markers is None:
        raise InputError(
            f"This protocol has markers. Say where they go with {option}: serial:PORT, parallel:ADDRESS or lsl. "
            f"To run without a recording, give {argument('options', 'markers=none')}."
        )
    kind = address_of(options.markers or "none").kind
    if not codes and (kind != "none" or options.photodiode):
        unused = "the patch for a photodiode would never change" if kind == "none" else "nothing would be sent"
        raise InputError(f"No step of this protocol has a `marker`, so {unused}.")
    if kind in ("serial", "parallel") and (texts := sorted(code for code in codes if isinstance(code, str))):
        raise InputError(
            f"The marker {quote(texts[0])} is a text, but a {kind} port carries only 1 to 255. "
            f"For a column of that name, write {quote('{' + texts[0] + '}')}."
        )
    if clash := start_key_clash(protocol, screens):
        raise InputError(clash)


class Equipment:
    def __init__(
        self,
        protocol: Outline,
        options: WindowOptions,
        display: Display,
        keycaps: Keycaps,
        notify: Callable[[str], None],
    ) -> None:
        with contextlib.ExitStack() as stack:
            self._port: Port | None = None
            markers = box = None
            address = address_of(options.markers or "none")
            if address.kind != "none":
                self._port = PORTS[address.kind](address)
                stack.callback(self._port.close)
                markers = Markers(self._port, options.marker_ms, display.now)
                stack.callback(markers.close)
            elif marker_codes(protocol):
                notify(NO_MARKERS)
            if options.button_box:
                from_box, port = address_of(options.button_box), self._port
                if not (isinstance(port, SerialPort) and from_box.name == address.name):
                    port = SerialPort(from_box)
                    stack.callback(port.close)
                box = SerialBox(port, display.now)
                stack.callback(box.close)
            self.close = stack.pop_all().close
        corner = patches(options.photodiode, options.photodiode_px, display.size) if options.photodiode else ((), ())
        self.signals = Signals(display, markers, corner)
        self.buttons = Buttons(options.buttons, start_keys(protocol), box, keycaps.marks)

    def is_heard(self) -> bool:
        return self._port is None or self._port.is_heard()

    def check_patch(self, frames: Iterable[Frame]) -> None:
        for patch in self.signals.patches[0]:
            if any(_overlap(patch, sprite) for frame in frames for sprite in frame):
                raise InputError(
                    f"The patch for the photodiode, {patch.width} px wide, would cover part of a screen. "
                    f"Choose another corner, a smaller {argument('options', 'photodiode_px')} or a smaller stimulus."
                )


def _overlap(one: Sprite, other: Sprite) -> bool:
    across = one.left < other.left + other.width and other.left < one.left + one.width
    return across and one.top < other.bottom and other.top < one.bottom
