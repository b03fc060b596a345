"""Running a study's server: its folder, its socket and its thread."""

import contextlib
import gc
import ipaddress
import logging
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import uvicorn

from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError
from yoked.core.locks import Busy, locked
from yoked.runner.execute.drivers import allow_open_files
from yoked.runner.messages import log, no_folder
from yoked.runner.online.plan import Plan
from yoked.runner.online.refusals import MAX_OPEN_SESSIONS
from yoked.runner.online.roster import Roster
from yoked.runner.online.web import application

_FILES_EACH, _FILES_SPARE = 8, 100
"""An open session holds its lock, its journal, up to three tables and a few connections."""
_KEEP_ALIVE_S = 130
"""Longer than a proxy keeps an idle connection, so that it never sends on one that is just closing."""


def _most_open() -> int:
    allowed = allow_open_files(_FILES_EACH * MAX_OPEN_SESSIONS + _FILES_SPARE)
    most = max((allowed - _FILES_SPARE) // _FILES_EACH, 1)
    if most < MAX_OPEN_SESSIONS:
        log.warning("This system allows %d open files, so at most %d people can take part at once.", allowed, most)
    return most


def _bind(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, ValueError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"{argument('host', host)} {argument('port', port)}: cannot listen there: {reason}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else a response's last bytes wait for an ACK
    return listener


@contextlib.contextmanager
def _own_folder(out: Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(out))
        except Busy:
            raise InputError(f"{argument('out', out)}: another process is already serving or writing here") from None
        except OSError as error:
            raise no_folder(out, error) from error
        yield


@contextlib.contextmanager
def _short_pauses() -> Iterator[None]:
    """Keep the interpreter from holding replies up.

    A full garbage collection would walk every library for a tenth of a second. And after each of its system calls, a
    reply would wait 5 ms for a thread that is opening another session.
    """
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0005)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        sys.setswitchinterval(interval)


@contextlib.contextmanager
def listening(plan: Plan, out: Path, host: str, port: int) -> Iterator[tuple[str, Callable[[], bool]]]:
    """Serve in a thread. Gives the address, and a way to ask whether it still runs."""
    with _bind(host, port) as listener, _own_folder(out), _short_pauses():
        roster = Roster(plan, out, _most_open())
        config = uvicorn.Config(
            application(roster, plan),
            loop="asyncio",
            ws="none",
            access_log=False,  # it would hold addresses and ids
            log_config=None,
            log_level=logging.ERROR,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            log.warning(
                "Other machines can reach this server over plain HTTP. For a study, put an HTTPS proxy in front."
            )
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while not server.started:
                thread.join(0.01)
                if not thread.is_alive():
                    raise YokedError("The server could not start.")
            shown = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else host
            yield f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/", thread.is_alive
        finally:
            server.should_exit = True
            thread.join()
            roster.close()
