import contextlib

import pytest

from support.browser import BROWSERS
from support.online import Visitor


@pytest.fixture(scope="module")
def opened():
    """Starting a browser costs more than most tests, so they share one of each."""
    with contextlib.ExitStack() as stack:
        browsers = {}
        yield lambda name: browsers.get(name) or browsers.setdefault(name, stack.enter_context(BROWSERS[name]()))


@pytest.fixture
def visitor(request, opened):
    name = getattr(request, "param", "chromium")
    browser = opened(name)
    yield Visitor(browser)
    browser.get("about:blank")
    if name == "chromium":
        faults = [entry["message"] for entry in browser.get_log("browser") if entry["source"] != "network"]
        assert faults == []
