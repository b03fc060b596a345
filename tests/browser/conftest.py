import contextlib

import pytest

import yoked
from support import need_modules


@pytest.fixture
def serve():
    """`yoked.serve`, on a free port, until the test ends."""
    need_modules("starlette", "uvicorn")
    with contextlib.ExitStack() as stack:
        yield lambda protocol, out="online", **more: stack.enter_context(
            yoked.serve(protocol, out, **{"port": 0, **more})
        )
