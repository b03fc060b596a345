"""The options of the window."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from yoked.adapters.window.luminance import GUNS, stored_monitor
from yoked.core.errors import Problem
from yoked.core.spec import Spec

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
