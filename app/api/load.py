"""Reading a protocol."""

from yoked.engine.protocol.definition import Protocol
from yoked.protocols.loader import Overrides
from yoked.runner.protocol_input import ProtocolLike, read_protocol


def load(protocol: ProtocolLike, *, set: Overrides = ()) -> Protocol:
    """Read a protocol from a file, a built-in name, a session folder or a mapping.

    `set` changes keys by their path: `{"tasks.dots.level": 40}`.
    """
    return read_protocol(protocol, set)[0]
