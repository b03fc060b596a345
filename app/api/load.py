"""Reading a protocol."""

from yoked.engine.protocol.definition import Protocol
from yoked.protocols.loader import Overrides
from yoked.runner.plan.protocol_input import ProtocolLike, read_protocol


def load(protocol: ProtocolLike, *, set: Overrides = ()) -> Protocol:
    """Read a protocol and validate it.

    Parameters
    ----------
    protocol
        A YAML file, the name of a built-in, a session's folder, a mapping or a `Protocol`.
    set
        Changes to its keys, by path, such as `{"tasks.dots.level": 40}`.

    Returns
    -------
    Protocol
        With every default filled in.

    Raises
    ------
    InputError
        For a fault, naming its file, line and key.

    Examples
    --------
    >>> yoked.load("first", set={"tasks.dots.level": 40}).tasks["dots"].level
    40.0
    """
    return read_protocol(protocol, set)[0]
