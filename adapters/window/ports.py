"""The devices of a lab: a serial port, a parallel port and a stream of the Lab Streaming Layer (LSL)."""

import os
import re
import socket
import sys
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple

from yoked.core.errors import InputError, Problem, YokedError, quote, require_extra

_ADDRESS = re.compile(r"(serial|parallel|lsl|none)(?::(.+?))?(?:@([1-9]\d{1,6}))?", re.IGNORECASE)
_FORMS = {
    "serial": "serial:PORT or serial:PORT@BAUD, such as serial:COM3 or serial:/dev/ttyUSB0@9600",
    "parallel": "parallel:ADDRESS, such as parallel:0x0378 or parallel:/dev/parport0",
    "lsl": "lsl or lsl:NAME",
    "none": "none",
}
_BAUD = 115_200
_WAIT_S = 0.1


class Address(NamedTuple):
    kind: str
    name: str
    baud: int


def address_of(text: str, *kinds: str) -> Address:
    """`kinds` are those that are allowed, by default all."""
    kinds = kinds or tuple(_FORMS)
    if match := _ADDRESS.fullmatch(text.strip()):
        kind, name, baud = match[1].lower(), match[2] or "", match[3]
        has_its_name = kind == "lsl" or bool(name) == (kind != "none")
        if kind in kinds and has_its_name and (kind == "serial" or not baud):
            return Address(kind, name, int(baud or _BAUD))
    raise Problem(f"found {quote(text)}; expected {'; '.join(_FORMS[kind] for kind in kinds)}")


class Port(ABC):
    holds_code = True
    """Its lines stay high until 0 is written."""

    @abstractmethod
    def write(self, code: int | str, age_s: float = 0) -> None:
        """`age_s` is how long ago the event was."""

    def is_heard(self) -> bool:
        """False if it is known that nothing records it."""
        return True

    @abstractmethod
    def close(self) -> None: ...


class SerialPort(Port):
    def __init__(self, address: Address) -> None:
        import serial

        self._name = address.name
        try:
            self._port = serial.Serial(address.name, address.baud, timeout=_WAIT_S, write_timeout=_WAIT_S)
        except (OSError, ValueError) as error:
            from serial.tools.list_ports import comports

            found = ", ".join(port.device for port in comports()) or "none"
            reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
            raise InputError(
                f"The serial port {quote(address.name)} cannot be opened: {reason}. Found here: {found}."
            ) from error
        # pyserial's own write first sets up a timeout, which a single byte does not need.
        self._write = self._port.write if sys.platform == "win32" else partial(os.write, self._port.fileno())

    def write(self, code: int | str, age_s: float = 0) -> None:
        try:
            self._write(bytes((int(code),)))
        except OSError as error:
            raise YokedError(f"The marker {code} could not be sent to {quote(self._name)}: {error}") from error

    def read(self) -> bytes:
        """The next byte, or none if there is none for a moment."""
        try:
            return bytes(self._port.read(1))
        except OSError as error:
            raise YokedError(f"The serial port {quote(self._name)} can no longer be read: {error}") from error

    def close(self) -> None:
        self._port.close()


class ParallelPort(Port):
    def __init__(self, address: Address) -> None:
        try:
            from psychopy import parallel

            if parallel.ParallelPort is None:
                raise OSError("no driver was found. Install inpoutx64")
            self._port: Any = parallel.ParallelPort(int(address.name, 16) if sys.platform == "win32" else address.name)
            self._port.setData(0)
        except Exception as error:  # PsychoPy and its drivers have no common error class
            raise InputError(f"The parallel port {quote(address.name)} cannot be opened: {error}") from error

    def write(self, code: int | str, age_s: float = 0) -> None:
        self._port.setData(code)

    def close(self) -> None:
        self._port = None  # PsychoPy's classes let go of the port when they are deleted


class Outlet(Port):
    """One channel of texts at no fixed rate, which is what LSL's recorders take for markers."""

    holds_code = False

    def __init__(self, address: Address) -> None:
        require_extra("lsl")
        import pylsl

        name = address.name or "Yoked"
        source = f"{name} on {socket.gethostname()}"  # by this, a recorder finds the stream again after a resume
        info = pylsl.StreamInfo(name, "Markers", 1, pylsl.IRREGULAR_RATE, pylsl.cf_string, source)
        self._outlet: Any = pylsl.StreamOutlet(info)
        self._now = pylsl.local_clock

    def write(self, code: int | str, age_s: float = 0) -> None:
        self._outlet.push_sample([str(code)], self._now() - age_s)

    def is_heard(self) -> bool:
        return bool(self._outlet.have_consumers())

    def close(self) -> None:
        self._outlet = None  # pylsl closes it when it is deleted


PORTS: dict[str, type[SerialPort | ParallelPort | Outlet]] = {
    "serial": SerialPort,
    "parallel": ParallelPort,
    "lsl": Outlet,
}
