"""The options of the window."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from yoked.core.errors import Problem
from yoked.core.spec import Spec

Side = Annotated[int, Field(ge=240, le=16_384)]


def _size(value: Any) -> Any:
    return (
        value.lower().strip("[]() ").replace("×", "x").replace(",", "x").split("x") if isinstance(value, str) else value
    )


class WindowOptions(Spec):
    fullscreen: bool | None = None
    """By default on, unless `size_px` is given."""
    size_px: Annotated[tuple[Side, Side], BeforeValidator(_size)] | None = None
    """A window's size in pixels, such as `1280x800`."""
    screen: int = Field(0, ge=0)
    """Which monitor, from 0."""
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

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.monitor_width_cm is None) != (self.distance_cm is None):
            raise Problem("monitor_width_cm and distance_cm go together; give both")
        if self.fullscreen and self.size_px:
            raise Problem("a full screen has the monitor's size; give one of the two", "size_px")
        return self
