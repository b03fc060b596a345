"""The options of the window."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from yoked.adapters.window.luminance import GUNS, stored_monitor
from yoked.adapters.window.ports import address_of
from yoked.core.errors import Problem, quote
from yoked.core.spec import Spec
from yoked.engine.keys import Key, known_key

Side = Annotated[int, Field(ge=240, le=16_384)]
Gamma = Annotated[float, Field(ge=0.5, le=5)]
Offset = Annotated[float, Field(ge=0, le=0.9)]
_FROM_MONITOR = {"monitor_width_cm", "distance_cm", "gamma"}


def _size(value: Any) -> Any:
    return (
        value.lower().strip("[]() ").replace("×", "x").replace(",", "x").split("x") if isinstance(value, str) else value
    )


def _for_each_gun(value: Any) -> Any:
    values = value.strip("[]() ").split(",") if isinstance(value, str) else value
    values = values if isinstance(values, list | tuple) else [values]
    if len(values) not in (1, GUNS):
        raise Problem(f"found {len(values)} values; expected one, such as 2.2, or one each for red, green and blue")
    return values


def _any_port(text: str) -> str:
    address_of(text)
    return text


def _serial_port(text: str) -> str:
    address_of(text, "serial")
    return text


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [[side.strip() for side in pair.split(":")] for pair in value.strip("{} ").split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise Problem(f"found {quote(value)}; expected pairs of a button and a key, such as 1:f,2:j")
    return dict(pairs)


def _button(name: str) -> str:
    return name.lower() if re.fullmatch("0x[0-9a-f]{2}", name.lower()) else known_key(name)


Button = Annotated[str, AfterValidator(_button)]


class WindowOptions(Spec):
    fullscreen: bool | None = None
    """By default on, unless `size_px` is given."""
    size_px: Annotated[tuple[Side, Side], BeforeValidator(_size)] | None = None
    """A window's size in pixels, such as `1280x800`."""
    screen: int = Field(0, ge=0)
    """Which monitor, from 0."""
    monitor: str | None = None
    """A monitor of PsychoPy's Monitor Center, whose latest calibration gives its width, distance and gamma."""
    gamma: Annotated[tuple[Gamma, ...], BeforeValidator(_for_each_gun)] | None = None
    """The monitor's measured gamma, or those of red, green and blue. Luminance is then linear in the grey level."""
    gamma_offset: Annotated[tuple[Offset, ...], BeforeValidator(_for_each_gun)] | None = None
    """For a monitor whose light follows (offset + (1 − offset) × drive) to the power `gamma`."""
    monitor_width_cm: PositiveFloat | None = None
    """The width of the monitor's picture. With `distance_cm`, it gives sizes in degrees."""
    distance_cm: PositiveFloat | None = None
    """From the eyes to the monitor."""
    magnification: int = Field(1, ge=1, le=32)
    """Screen pixels for each image pixel, on steps that set no `size_deg`."""
    background: int = Field(0, ge=0, le=255)
    """The window's grey level. By default the protocol's `background`."""
    font: str | None = None
    """A font family or file. By default DejaVu Sans."""
    text_px: int | None = Field(None, ge=8, le=400)
    """The height of text. By default a 32nd of the window's."""
    key_check: bool = True
    """Starts by asking for each response key once."""
    markers: Annotated[str, AfterValidator(_any_port)] | None = None
    """Where a protocol's markers go: `serial:PORT`, `serial:PORT@BAUD`, `parallel:ADDRESS`, `lsl[:NAME]` or `none`."""
    marker_ms: float = Field(10, ge=0, le=100)
    """After so long, a port is set back to 0. Give 0 for a device that ends each pulse by itself."""
    photodiode: Literal["top-left", "top-right", "bottom-left", "bottom-right"] | None = None
    """The corner of a patch that changes with each screen that has a marker."""
    photodiode_px: int = Field(40, ge=4, le=400)
    """The side of that patch."""
    button_box: Annotated[str, AfterValidator(_serial_port)] | None = None
    """`serial:PORT` or `serial:PORT@BAUD`, on which a box or a scanner sends a byte for each press."""
    buttons: Annotated[dict[Button, Key], BeforeValidator(_pairs)] | None = None
    """The key that each of a box's keys or bytes stands for, such as `1:f,2:j,0x04:space`."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        """A session stores all its options, so it never reads the monitor's file again."""
        if not (isinstance(data, dict) and data.get("monitor")) or data.keys() >= _FROM_MONITOR:
            return data
        stored = stored_monitor(str(data["monitor"]))
        if "gamma" in data:
            stored.pop("gamma_offset", None)
        return stored | data

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.monitor_width_cm is None) != (self.distance_cm is None):
            raise Problem("monitor_width_cm and distance_cm go together; give both")
        if self.gamma_offset and not self.gamma:
            raise Problem("this needs a `gamma`", "gamma_offset")
        if self.fullscreen and self.size_px:
            raise Problem("a full screen has the monitor's size; give one of the two", "size_px")
        return self
