"""Serving a protocol to people in their browsers."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from yoked.core.arguments import PathLike, check_count
from yoked.core.errors import printable, require_extra
from yoked.protocols.loader import Overrides
from yoked.runner.messages import Printed, command
from yoked.runner.online.plan import Plan, Terms
from yoked.runner.plan.protocol_input import ProtocolLike
from yoked.runner.plan.sessions import Request


class Server(Printed):
    """A study that is being served, in the background. As a context manager, it stops at the end of the block.

    Attributes
    ----------
    url
        The study's address. A participant's link adds `?id=NAME` to it.
    """

    def __init__(self, url: str, about: str, runs: Callable[[], bool], stack: contextlib.ExitStack) -> None:
        self.url = url
        self._about, self._runs, self._stack = about, runs, stack

    def wait(self) -> None:
        """Block until Ctrl-C, or until another thread calls `stop`. Either way the server has stopped then."""
        with self:
            while self._runs():
                time.sleep(0.2)

    def stop(self) -> None:
        """Stop serving. Unfinished sessions go on when the same folder is served again."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __str__(self) -> str:
        return self._about


def serve(
    protocol: ProtocolLike,
    out: PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    seed: int | None = None,
    yoke: PathLike | Sequence[PathLike] | None = None,
    set: Overrides = (),
    options: Mapping[str, object] | None = None,
    label: str | None = None,
    id_param: str = "id",
    return_url: str | None = None,
    completion_code: str | None = None,
    endings: Mapping[str, str] | None = None,
    max_sessions: int | None = None,
    gone_after: float = 30,
    pilot: bool = False,
) -> Server:
    """Start a web server on which people take a protocol. It needs the extra `web`.

    Parameters
    ----------
    protocol
        A YAML file, the name of a built-in, a session's folder, a mapping or a `Protocol`.
    out
        The study's folder, in which each person gets a session. Serving it again goes on where it stopped.
    host
        The address to listen on. By default only this machine, and a proxy on it, can connect.
    port
        With 0, any free one.
    seed
        The first arrival's, counting up from there. By default each gets a random one, which is logged.
    yoke
        A session whose stimuli everyone is shown, or several, which are dealt in turn.
    set
        Changes to the protocol's keys, by path, such as `{"tasks.dots.level": 40}`.
    options
        The browser's own options, such as `{"fullscreen": False}`.
    label
        Fills the column `condition`.
    id_param
        The parameter of the link that holds the id, such as `"PROLIFIC_PID"`.
    return_url
        Where those who finish are sent. `{id}` in it stands for their id.
    completion_code
        Shown to those who finish.
    endings
        A code or an address for each other way out: `screened-out`, `declined` or `unsuitable`, for a device that
        cannot run the study. One for `finished` stands for the two arguments above.
    max_sessions
        The usable people that the study needs, shared among its groups. Those in progress count too, except with
        `PROLIFIC_PID`, since Prolific counts them itself.
    gone_after
        Minutes without an answer, after which a person's place goes to the next arrival.
    pilot
        Runs a few trials of each block, and marks the sessions as pilots.

    Returns
    -------
    Server
        Already listening. In a script, call its `wait`.

    Raises
    ------
    InputError
        If an argument or a file is wrong, or the port or the folder is in use.

    Examples
    --------
    >>> with yoked.serve("first", "online", port=0, pilot=True) as server:
    ...     server.url.startswith("http://127.0.0.1:")
    True
    """
    require_extra("web")
    from yoked.runner.online.listening import listening

    check_count("port", port, 0, 65_535)
    request = Request(seed=seed, yoke=yoke, set=set, options=options or {}, label=label, pilot=pilot, out=out)
    endings = {name.replace("_", "-"): str(text) for name, text in (endings or {}).items()}
    terms = Terms(id_param, return_url, completion_code, endings, max_sessions, gone_after)
    plan, stack = Plan(protocol, request, terms), contextlib.ExitStack()
    url, runs = stack.enter_context(listening(plan, Path(out), host, port))
    about = (
        f"Serving {printable(plan.protocol.name)}{' as a pilot' if pilot else ''}. "
        f"A participant's link, with their id in place of NAME:\n"
        f"  {url}?{id_param}=NAME\n"
        f"The welcome says “{printable(plan.title)}”, about {plan.minutes} min. "
        "The protocol's `title` and `minutes` set that.\n"
        f"To see who has come: {command('yoked', 'status', Path(out))}"
    )
    return Server(url, about, runs, stack)
