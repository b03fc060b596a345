"""People online: one at a real browser, who presses real keys, and one who speaks the page's HTTP without a page."""

import contextlib
import http.client
import io
import json
import math
import re
import secrets
import subprocess
import time
from urllib.parse import urlsplit

from PIL import Image

from support import YOKED, journal, need_modules

DISPLAY = {
    "browser": "None", "refresh_hz": 60, "width_px": 1920, "height_px": 1080, "pixel_ratio": 1,
    "pixel_route": "device-pixels", "pixel_check": "passed", "magnification": 1, "fullscreen": True, "touch": False,
    "key_check": "skipped",
}  # fmt: skip
_LOOK = """
const notice = document.querySelector("#notice"), screen = document.querySelector(".screen.shown");
if (notice?.firstChild) return {kind: "notice", text: notice.innerText};
if (!screen) return {kind: "blank", text: ""};
const has = (selector) => screen.querySelector(selector) !== null;
const isMarked = has(".chosen"), kind = screen.dataset.kind, isSlider = kind === "rate" && has(".slider");
return {
  kind: isMarked ? "marked" : kind === "show" && !has("footer") ? "timed" : isSlider ? "slider" : kind,
  text: screen.innerText,
};
"""


def start_server(*arguments, port=0):
    """`yoked serve` in a process of its own, and its address."""
    need_modules("starlette", "uvicorn")
    command = [*YOKED, "serve", *map(str, arguments), "--port", str(port)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    printed = ""
    while not (link := re.search(r"http://\S+/(?=\?)", printed)):
        line = process.stdout.readline()
        assert line, printed
        printed += line
    return process, link[0]


class Visitor:
    """Reads the page's elements, and answers through the browser's own input."""

    def __init__(self, browser):
        self.browser, self._clicked = browser, (0, 0)

    def look(self):
        """Firefox gives nothing back from a page that is reloading."""
        return self.browser.execute_script(_LOOK) or {"kind": "blank", "text": ""}

    def see(self, text="", kind=None, seconds=40):
        deadline = time.monotonic() + seconds
        while not (text in (seen := self.look())["text"] and kind in (None, seen["kind"])):
            assert time.monotonic() < deadline, f"waited for {text or kind!r}, but saw {seen}"
            time.sleep(0.02)
        return seen

    def press(self, *keys):
        """Characters, or names such as ENTER."""
        from selenium.webdriver import ActionChains, Keys

        named = (getattr(Keys, key) if len(key) > 1 and key.isupper() else key for key in keys)
        ActionChains(self.browser, duration=0).send_keys(*named).perform()

    def answer(self, text, *keys):
        self.see(text)
        self.press(*keys)

    def point(self, selector, index=0, at=(0.5, 0.5), touch=False):
        """Click or tap at a share of an element's width and height."""
        from selenium.webdriver.common.actions.action_builder import ActionBuilder
        from selenium.webdriver.common.actions.pointer_input import PointerInput

        script = """const element = document.querySelectorAll(arguments[0])[arguments[1]];
        if (element.closest(".form")) element.scrollIntoView({block: "nearest"});
        return element.getBoundingClientRect().toJSON()"""
        box = self.browser.execute_script(script, selector, index)
        kind = "touch" if touch else "mouse"
        actions = ActionBuilder(self.browser, mouse=PointerInput(kind, kind), duration=0)
        x, y = round(box["left"] + at[0] * box["width"]), round(box["top"] + at[1] * box["height"])
        if math.dist((x, y), self._clicked) < 50:
            time.sleep(0.5)  # or else it would be half of a double click
        self._clicked = x, y
        actions.pointer_action.move_to_location(x, y).pointer_down().pointer_up()
        actions.perform()

    def enter(self, link, greeting="Welcome"):
        self.browser.get(link)
        self.answer(greeting, " ")

    def shot(self):
        return Image.open(io.BytesIO(self.browser.get_screenshot_as_png())).convert("RGB")

    def play_to_the_end(self, each=lambda seen: None, seconds=600):
        """Give any answer to whatever comes. `each` is told of every screen that is seen."""
        deadline, before = time.monotonic() + seconds, None
        while "That was the end" not in (seen := self.look())["text"]:
            assert time.monotonic() < deadline, f"stuck at {seen}"
            assert not re.search("went wrong|too small|do not fit|has a problem", seen["text"]), seen
            each(seen)
            if seen["kind"] in ("blank", "timed", "marked"):
                time.sleep(0.04)
            else:
                self.press(*self._any_answer(seen, unlabelled="2" if seen == before else "f"))
                time.sleep(0.03)
            before = seen

    def _any_answer(self, seen, unlabelled):
        """A choice that shows no keys takes F or, where its options are digits, one of those."""
        if seen["kind"] == "choose":
            script = "return document.querySelector('.shown kbd')?.textContent"
            key = self.browser.execute_script(script) or unlabelled
            return [{"←": "LEFT", "→": "RIGHT", "↑": "UP", "↓": "DOWN", "Space": " "}.get(key, key.lower())]
        if seen["kind"] == "form":
            return ["1", "ENTER"]
        if seen["kind"] == "enter":
            return [re.search(r"from (\S+) to", seen["text"])[1], "ENTER"]
        if "Centimetres" in seen["text"] or "fill this in" in seen["text"]:
            return ["50", "ENTER"]
        keys = {"rate": ["2"], "slider": ["RIGHT", "ENTER"], "dial": ["RIGHT", "ENTER"], "write": ["text", "ENTER"]}
        return keys.get(seen["kind"], [" "])


@contextlib.contextmanager
def emulating(visitor):
    def emulate(width, height, ratio):
        metrics = {"width": width, "height": height, "deviceScaleFactor": ratio, "mobile": False}
        visitor.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    try:
        yield emulate
    finally:
        visitor.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def assert_told_too_slow(folder):
    """By the record of what was shown, since a busy machine could look too late."""
    *_, missed, told = (entry for entry in journal(folder) if entry["type"] == "turn")
    assert (missed["reply"]["status"], "Too slow" in json.dumps(told["screens"])) == ("timeout", True)
    assert told["reply"]["timings"][0]["duration_ms"] > 900


def any_answer(turn, value=None):
    """What the page would send."""
    last = turn["screens"][-1]
    timings = [{"onset_ms": 1000, "duration_ms": 100}] * len(turn["screens"])
    if last["kind"] == "form":  # a value is for every item, and a mapping for those that it names
        items = [item for group in last["groups"] for item in group["items"]]
        given = value if isinstance(value, dict) else {item["name"]: value for item in items if value is not None}
        values = {item["name"]: _first_value(item["asks"]) for item in items if not item["optional"]} | given
        answers = {name: {"value": each, "rt_ms": 200} for name, each in values.items()}
        return {"place": turn["place"], "timings": timings, "answers": answers}
    value = _first_value(last) if value is None else value
    return {"place": turn["place"], "value": value, "rt_ms": None if value is None else 200, "timings": timings}


def _first_value(screen):
    return {"show": None, "write": "text"}.get(screen["kind"], screen.get("rules", {"min": 0})["min"])


class Client:
    """One tab, without a page."""

    def __init__(self, url, id, token=None, fields=None):
        self.id, self.token, self.tab = id, token or secrets.token_hex(16), secrets.token_hex(16)
        self.url, self.fields, self.step = urlsplit(url), fields or {}, None

    def request(self, method, path, body=None):
        """The response, with its bytes as `content`."""
        connection = http.client.HTTPConnection(self.url.hostname, self.url.port, timeout=60)
        try:
            connection.request(method, self.url.path + path, body)
            response = connection.getresponse()
            response.content = response.read()
            return response
        finally:
            connection.close()

    def post(self, path, **message):
        return json.loads(self.request("POST", path, json.dumps({"token": self.token, **message})).content)

    def hello(self):
        return self.post("hello", id=self.id)

    def start(self, **more):
        return self._follow(self.post("start", id=self.id, tab=self.tab, **more))

    def send(self, answer):
        return self.post("answer", tab=self.tab, answer=answer)

    def answer(self, value=None):
        return self._follow(self.send(any_answer(self.step, value)))

    def _follow(self, step):
        if step["kind"] == "details":
            step = self.post("details", tab=self.tab, display=DISPLAY, fields=self.fields)
        self.step = step
        return step

    def play(self, turns=10_000):
        """Answer so many turns, or all. Gives what comes next."""
        self.step or self.start()
        for _ in range(turns):
            if (turn := self.step)["kind"] == "turn":
                while self.answer().get("reason") == "too_fast":  # the page waits too, and sends it again
                    self.step = turn
                    time.sleep(0.05)
        return self.step
