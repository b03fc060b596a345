"""Headless Chromium and Firefox, with nothing of their own on the network, and a report opened in one."""

import base64
import contextlib
import json
import os
import re
import shutil
import subprocess

from support import missing, need_modules

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --disable-breakpad --no-pings --no-proxy-server"
)
NO_OTHER_HOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
_TURNED_OFF = (
    "app.normandy.enabled browser.region.update.enabled browser.safebrowsing.malware.enabled "
    "browser.safebrowsing.phishing.enabled datareporting.healthreport.uploadEnabled "
    "datareporting.policy.dataSubmissionEnabled dom.push.connection.enabled extensions.update.enabled "
    "media.gmp-manager.updateEnabled network.captive-portal-service.enabled network.connectivity-service.enabled "
    "toolkit.telemetry.enabled toolkit.telemetry.unified"
)
QUIET_FIREFOX = {
    **dict.fromkeys(_TURNED_OFF.split(), False),
    "app.update.disabledForTesting": True,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
}


def _programs(browsers, driver):
    need_modules("selenium")
    found = next(filter(None, map(shutil.which, browsers)), None), shutil.which(driver)
    if not all(found):
        missing(f"{browsers[0]} and {driver} are not on the PATH")
    return found


@contextlib.contextmanager
def chromium(size=(1100, 900), ratio=1, display=None, flags=(), log=("browser", "performance")):
    """`size` is in CSS pixels. With an X `display` it has a real window there."""
    browser, driver = _programs(("chromium", "google-chrome"), "chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = browser
    width, height = size
    own = [f"--window-size={width},{height}", f"--force-device-scale-factor={ratio}", *flags]
    if display:
        own += ["--kiosk", "--window-position=0,0", "--ozone-platform=x11"]
        options.add_experimental_option("excludeSwitches", ["enable-automation"])
    else:
        own += ["--headless", f"--screen-info={{{round(width * ratio)}x{round(height * ratio)}}}"]
    for flag in [
        *FLAGS.split(),
        NO_OTHER_HOST,
        *own,
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", dict.fromkeys(log, "ALL"))
    env = {**os.environ, "DISPLAY": display} if display else None
    with webdriver.Chrome(options, webdriver.ChromeService(driver, env=env)) as opened:
        yield opened


@contextlib.contextmanager
def firefox(size=(1100, 900), ratio=1, display=None, preferences=None):
    browser, driver = _programs(("firefox-esr", "firefox"), "geckodriver")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("--kiosk" if display else "--headless")
    for name, value in {**QUIET_FIREFOX, "layout.css.devPixelsPerPx": str(ratio), **(preferences or {})}.items():
        options.set_preference(name, value)
    width, height = (str(round(side * ratio)) for side in size)
    env = {**os.environ, "MOZ_HEADLESS_WIDTH": width, "MOZ_HEADLESS_HEIGHT": height, "MOZ_CRASHREPORTER_DISABLE": "1"}
    env |= {"DISPLAY": display} if display else {}
    with webdriver.Firefox(options, webdriver.FirefoxService(driver, env=env)) as opened:
        opened.set_window_rect(0, 0, *size)
        yield opened


BROWSERS = {"chromium": chromium, "firefox": firefox}


def visit(browser, report):
    """Open a report, and hold it to what every report owes. Returns its text."""
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get(report.resolve().as_uri())
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    asked = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert [url for url in asked if not url.startswith("data:")] == [report.resolve().as_uri()]
    assert browser.get_log("browser") == []
    widths = browser.execute_script("return [...document.images].map(image => image.naturalWidth)")
    assert (min(widths) > 0, max(widths) > 300) == (True, True)
    assert browser.execute_script("const d = document.documentElement; return d.scrollWidth <= d.clientWidth")
    return browser.execute_script("return document.body.textContent")


def extent(browser):
    """Of an open report: the words in view, its height, and where its first screen ends."""
    script = """const bottom = (name) => document.querySelector(name).getBoundingClientRect().bottom;
    return [document.body.innerText.split(/\\s+/).length, bottom("html"), bottom("header")]"""
    return browser.execute_script(script)


def lost_in_print(browser):
    """Of an open page: each text that its PDF lacks, whether folded or not. The PDF may not name the page's folder."""
    if not shutil.which("pdftotext"):
        missing("pdftotext is not on the PATH")
    pdf = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {"displayHeaderFooter": True})["data"])
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    assert (b"file://" in pdf, "file://" in text) == (False, False)
    printed = "".join(re.sub(r"^\d+\n?\f|\f\d+$", "", text, flags=re.MULTILINE).split())  # without the page numbers
    script = """const texts = [], walk = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walk.nextNode()) texts.push(walk.currentNode.data);
    return texts"""
    lines = (line.strip() for each in browser.execute_script(script) for line in each.splitlines())
    return {line for line in lines if "".join(line.split()) not in printed}
