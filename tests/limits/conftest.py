import sys

import pytest

from support.caps import Capped


@pytest.fixture(scope="session")
def capped(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("Windows has no `resource` module, and macOS does not enforce a cap on memory")
    capped = Capped(tmp_path_factory.mktemp("capped"))
    yield capped
    capped.stop()
