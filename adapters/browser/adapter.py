"""A person in a web browser, as a participant. The server drives such a session, so nothing here waits for a reply."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from yoked.adapters.base import Adapter, Setup
from yoked.adapters.people import NO_MARKERS
from yoked.core.arguments import argument
from yoked.core.columns import Value
from yoked.core.errors import InputError
from yoked.core.spec import Spec
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.marking import marker_codes, start_keys

BROWSER = "browser"


class BrowserOptions(Spec):
    fullscreen: bool = True
    """Asks for the full screen, and pauses when it is left."""
    magnification: int | None = Field(None, ge=1, le=32)
    """Screen pixels for each image pixel, on steps with no `size_deg`. By default the device pixel ratio, rounded."""
    calibrate: bool = False
    """Matches a bank card and takes the distance even if no step has a `size_deg`, so that degrees are logged."""
    distance: Literal["measured", "stated"] = "measured"
    """Whether the distance comes from the blind spot, or is typed. Those who cannot find their blind spot type it."""
    key_check: bool = True
    """Asks for each response key once, after consent."""
    markers: Literal["none"] | None = None
    """With `none`, a protocol that has markers is served without them. A browser can send none."""


def check_needs_no_lab(protocol: Protocol, options: BrowserOptions) -> None:
    if start_keys(protocol):
        raise InputError("A block's clock waits for a `start_key`, which nothing gives online. Take that key out.")
    if marker_codes(protocol) and not options.markers:
        raise InputError(
            "This protocol has markers, which a browser cannot send. "
            f"To serve it without them, give {argument('options', 'markers=none')}."
        )


class Browser(Adapter):
    kind = "human"
    Options = BrowserOptions
    options: BrowserOptions
    outlasts_process = True

    def __init__(self, setup: Setup, display: Mapping[str, Value] | None = None, caveats: Sequence[str] = ()) -> None:
        super().__init__(setup)
        self._display, self._caveats = display or {}, caveats

    def check_machine(self) -> None:
        raise InputError(
            "A person in a browser needs the study's server. Start it with `yoked serve PROTOCOL --out DIR`; "
            "an unfinished session goes on when its participant opens their link again."
        )

    def settings(self) -> Mapping[str, Value]:
        return self._display

    def caveats(self) -> list[str]:
        return [*self._caveats, NO_MARKERS] if self.options.markers else list(self._caveats)
