"""The page, in real Chromium and Firefox, with the browser's own keys, clicks and taps."""

import contextlib
import shutil
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import yoked
from support import CHOICE, CONFIDENCE, ROOT, column, document, folders, journal, missing, saved, table, wait_until
from support.browser import BROWSERS, firefox
from support.desktop import find
from support.online import Visitor, emulating, start_server

pytestmark = pytest.mark.slow
EVERY_SCREEN = Path(__file__).with_name("every_screen.yaml")
PLAIN = {"fullscreen": False, "key_check": False}


in_both = pytest.mark.parametrize("visitor", BROWSERS, indirect=True)


def trials(*names):
    return [[row[name] for name in names] for row in table(*folders("online"))]


def begin(visitor, server):
    visitor.enter(f"{server.url}?id=anna")
    visitor.answer("fuller box", " ")


@in_both
def test_every_screen_by_keys_and_a_model_yoked_to_that_session(visitor, serve):
    server = serve(EVERY_SCREEN, id_param="PROLIFIC_PID", completion_code="C1<i>", return_url="http://127.0.0.1/{id}")
    visitor.enter(f"{server.url}?PROLIFIC_PID=anna&STUDY_ID=s7")
    visitor.answer("take part? <b>&amp;</b>", "1", "ENTER")
    visitor.answer("age", "23", "ENTER")
    visitor.answer("Press F, the key for “links”", "f")
    visitor.answer("Press J", "j")
    for text, keys in [
        ("Page 1 of 2", [" "]), ("Page 2 of 2", ["LEFT"]), ("Page 1 of 2", [" "]), ("Page 2 of 2", [" "]),
        ("Which box", ["x", "j"]), ("How sure", ["7", "5"]), ("25% done", [" "]),
        ("How many", ["499", "ENTER", "BACKSPACE", "BACKSPACE", "2", "ENTER"]),
        ("How likely", ["ENTER", "RIGHT", "UP", "LEFT", "ENTER"]), ("Which way", ["175", "UP", "ENTER"]),
        ("What do you see", ["ENTER", " zwei Kästen, <b>", "ENTER"]),
    ]:  # fmt: skip
        visitor.answer(text, *keys)
    assert "C1<i>" in visitor.see("That was the end")["text"]
    assert visitor.browser.execute_script("return document.querySelector('a').href") == "http://127.0.0.1/anna"
    loaded = visitor.browser.execute_script("return performance.getEntriesByType('resource').map((one) => one.name)")
    assert [address for address in loaded if not address.startswith(server.url)] == []
    assert trials("response", "confidence") == [["right", "5"], ["42", "59"], ["5", ""], ["zwei Kästen, <b>", ""]]
    assert trials("age", "study_id", "repeated", "focus_losses", "resizes") == [["23", "s7", "0", "0", "0"]] * 4

    person = yoked.Session(*folders("online"))
    settings = person.info.participant.settings
    assert settings["browser"].split()[0] == visitor.browser.name.title()
    assert (settings["pixel_route"], settings["key_check"], settings["fullscreen"]) == ("device-pixels", "passed", True)
    assert yoked.verify(person, yoked.run(EVERY_SCREEN, "sim/sdt", yoke=person)).differences == ()


def test_the_columns_are_the_windows(serve, monkeypatch):
    from support.manual import Person
    from support.online import Client

    monkeypatch.setattr("yoked.adapters.window.adapter.Window", Person)
    Client(serve(EVERY_SCREEN).url, "anna", fields={"age": "23"}).play()
    (online,) = folders("online")
    window = yoked.run(EVERY_SCREEN, "psychopy", yoke=online, fields={"age": 23})
    for name in ("trials", "blocks", "forms"):
        assert list(table(online, name)[0]) == list(table(window, name)[0])


@pytest.mark.parametrize(("visitor", "touch"), [("chromium", True), ("firefox", False)], indirect=["visitor"])
def test_every_screen_without_a_keyboard(visitor, serve, touch):
    def point(text, selector, index=0, at=(0.5, 0.5)):
        visitor.see(text)
        visitor.point(selector, index, at, touch)

    visitor.browser.get(serve(EVERY_SCREEN, options={"fullscreen": False}).url + "?id=anna&age=40")
    point("Welcome", "#notice button")
    point("take part", ".shown .pick")
    point("take part", ".shown .primary")
    point("Keyboard check", "#notice button")
    point("Page 1", ".shown .text")
    point("Page 2", ".shown .on")
    point("Which box", ".shown .box", 1)
    point("How sure", ".shown .point", 1)
    point("break", ".shown .on")
    for key in (2, 9, 10, 6):  # 3, 0, backspace, 7
        point("How many", ".shown .keypad button", key)
    point("How many", ".shown .confirm")
    point("How likely", ".shown .track", at=(0.25, 0.5))
    point("How likely", ".shown .confirm")
    wait_until(lambda: visitor.browser.find_elements("css selector", ".shown.over .dial"), "the dial")
    point("Which way", ".shown .face", at=(0.15, 0.85))
    point("Which way", ".shown .confirm")
    visitor.answer("What do you see", "dots")
    point("What do you see", ".shown .confirm")
    visitor.see("That was the end")
    assert trials("response", "confidence") == [["right", "2"], ["37", "25"], ["45", ""], ["dots", ""]]


def noise_protocol(**keys):
    """Odd sides and unlike neighbours, which any resampling or shift by half a pixel would change."""
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (61, 203, 3), np.uint8)).save("noise.png")
    content = document(1, [{"show": {"text": "Look", "image": "noise.png", **keys}}, CHOICE])
    return saved(Path(), {**content, "background": 77})


def assert_on_screen(visitor, image, times):
    magnified = image.resize((image.width * times, image.height * times), Image.Resampling.NEAREST)
    wait_until(lambda: find(visitor.shot(), magnified), "the image on the screen")


@pytest.mark.parametrize(("ratio", "times"), [(1, 1), (1.25, 1), (1.5, 2), (2, 2)])
@pytest.mark.parametrize("name", BROWSERS)
def test_a_screenshot_holds_the_stored_png_exactly(serve, opened, name, ratio, times):
    with contextlib.ExitStack() as stack:
        visitor = Visitor(opened(name) if ratio == 1 else stack.enter_context(BROWSERS[name]((901, 653), ratio)))
        begin(visitor, serve(noise_protocol(), options=PLAIN))
        assert visitor.browser.execute_script("return devicePixelRatio") == ratio
        visitor.see("Look")
        assert_on_screen(visitor, Image.open("noise.png"), times)
        visitor.press(" ")
        visitor.see("Which box")
        shot = visitor.shot()
        visitor.press("f")
        visitor.see("That was the end")
    (folder,) = folders("online")
    stored = Image.open(folder / "stimuli" / f"{column(folder, 'stimulus_sha256')[0]}.png")
    assert find(shot, stored.resize((stored.width * times, stored.height * times), Image.Resampling.NEAREST))


def wait_for_canvas(visitor, width_px):
    script = "return document.getElementById('canvas').width"
    wait_until(lambda: abs(visitor.browser.execute_script(script) - width_px) <= 5, "the canvas to follow the size")


def test_a_small_screen_is_turned_away_and_a_change_of_size_keeps_the_pixels_and_is_logged(visitor, serve):
    with emulating(visitor) as emulate:
        emulate(390, 800, 3)
        visitor.enter(serve(noise_protocol(), options=PLAIN).url + "?id=anna")
        visitor.see("too small")
        assert folders("online") == []
        emulate(801, 603, 2)
        wait_for_canvas(visitor, 1602)
        visitor.press(" ")
        visitor.answer("fuller box", " ")
        visitor.see("Look")
        assert_on_screen(visitor, Image.open("noise.png"), 2)
        emulate(1283, 803, 1.25)
        wait_for_canvas(visitor, 1603)
        time.sleep(0.6)  # changes within half a second count as one
        assert_on_screen(visitor, Image.open("noise.png"), 2)
        emulate(300, 300, 1.25)
        visitor.answer("Paused, because the page became too small", " ")
        visitor.see("This screen is too small")
        emulate(800, 600, 2)
        wait_for_canvas(visitor, 1600)
        visitor.press(" ")
        visitor.answer("Look", " ")
        visitor.answer("Which box", "f")
        visitor.see("That was the end")
    assert trials("resizes", "repeated") == [["2", "1"]]
    assert yoked.Session(*folders("online")).info.participant.settings["pixel_route"] == "pixel-ratio"


def test_a_browser_that_alters_pixels_is_turned_away(serve):
    with firefox(preferences={"privacy.resistFingerprinting": True}) as browser:
        browser.get(serve(document()).url + "?id=anna")
        Visitor(browser).see("This browser alters images")
    assert folders("online") == []


def match_card(visitor):
    visitor.answer("bank card", " ")
    visitor.answer("move the slider first", *["RIGHT"] * (324 - 120), " ")


def test_a_size_in_degrees_comes_from_the_card_and_the_distance(visitor, serve):
    """The card is set to 324 px for 8.56 cm. At 57 cm, 11° are 415 px; the image has 203."""
    visitor.enter(serve(noise_protocol(size_deg=11, size_tolerance=0.05), options=PLAIN).url + "?id=anna")
    match_card(visitor)
    visitor.see("Cover your right eye")
    visitor.point("#notice button")
    visitor.answer("Centimetres", "70", "ENTER")
    visitor.answer("move to about 84 cm", " ")
    visitor.see("Cover your right eye")
    visitor.point("#notice button")
    visitor.answer("Centimetres", "57", "ENTER")
    visitor.answer("fuller box", " ")
    visitor.see("Look")
    assert_on_screen(visitor, Image.open("noise.png"), 2)
    visitor.play_to_the_end()
    timing = journal(*folders("online"))[1]["reply"]["timings"][0]
    assert timing["size_deg"] == pytest.approx(np.degrees(2 * np.arctan(406 * 8.56 / 324 / 2 / 57)), abs=0.001)


def test_the_blind_spot_gives_the_distance_at_any_zoom(visitor, serve):
    """Someone at 25 cm loses the dot 6 cm from the square. They zoom out after matching the card."""
    with emulating(visitor) as emulate:
        emulate(1000, 700, 1)
        visitor.enter(serve(document(1), options={**PLAIN, "calibrate": True}).url + "?id=anna")
        match_card(visitor)
        visitor.see("Cover your right eye")
        emulate(1250, 875, 0.8)
        time.sleep(0.3)
        visitor.press(" ")
        visitor.browser.execute_script(
            """
            const left = (name) => document.querySelector(name)?.getBoundingClientRect().left * devicePixelRatio;
            (function look() {
              const isGone = left(".square") - left(".dot") >= 6 * 324 / 8.56;
              if (isGone) dispatchEvent(new KeyboardEvent("keydown", {code: "Space", key: " "}));
              if (left(".dot")) requestAnimationFrame(look);
            })();
            """
        )
        visitor.see("fuller box")
    settings = yoked.Session(*folders("online")).info.participant.settings
    assert (settings["distance_from"], settings["distance_cm"]) == ("measured", pytest.approx(25, abs=2))


WITH_OWN_FRAMES = """
let waiting = [], time = 1000;
performance.now = () => time;
window.requestAnimationFrame = (callback) => waiting.push(callback);
window.frame = async (refreshes = 1) => {
  time += refreshes * 1000 / HZ;
  for (const callback of waiting.splice(0)) callback(time);
  await scheduler.postTask(() => {}, { priority: "background" });
  const canvas = document.querySelector("canvas");
  const [red, , , alpha] = canvas.getContext("2d").getImageData(canvas.width / 2 + 3, canvas.height / 2 + 3, 1, 1).data;
  return alpha ? red : null;
};
window.key = (key, code, afterMs) => {
  const event = new KeyboardEvent("keydown", { key, code });
  dispatchEvent(Object.defineProperty(event, "timeStamp", { value: time + afterMs }));
};
window.until = async (isThere) => { while (!isThere(await frame())); };
"""


@pytest.mark.parametrize(("hz", "each", "mask"), [(60, 2, 6), (144, 5, 14)])
def test_frames_are_counted_and_a_key_during_the_mask_is_timed_from_the_target(visitor, serve, hz, each, mask):
    """The test gives the frames, so that what a busy machine drops does not matter, and drops one on purpose."""
    for grey in (10, 20, 30, 99):
        Image.new("L", (40, 40), grey).save(f"{grey}.png")
    steps = [
        {"show": {"image": ["10.png", "20.png", "30.png"], "frame_ms": 33, "opens_response": True}},
        {"show": {"image": "99.png", "ms": 100}},
        {"choice": {"question": "Seen?", "parts": [], "deadline_ms": 1000}},
    ]
    content = {**document(2, steps, words={"time_limit": "", "too_slow": ""}), "timeline": document(2)["timeline"][1:]}
    browser, source = visitor.browser, WITH_OWN_FRAMES.replace("HZ", str(hz))
    added = browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})
    visitor.enter(serve(saved(Path(), content), options=PLAIN).url + "?id=anna")
    browser.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", added)
    greys = browser.execute_script(
        """
        await until((grey) => grey === 10);
        const greys = [10];
        while (greys.at(-1) !== 99) greys.push(await frame());
        key("j", "KeyJ", 1.5);
        greys.push(await frame(2));
        while (greys.at(-1) === 99) greys.push(await frame());
        await until((grey) => grey === 10);
        key("f", "KeyF", 1018);
        await until(() => document.body.innerText.includes("the end"));
        return greys;
        """
    )
    browser.get_log("browser")  # it remarks on this test's reading of the canvas
    assert greys == [*[10] * each, *[20] * each, *[30] * each, *[99] * (mask - 1), None]
    first, second = table(*folders("online"))
    assert (first["response"], first["dropped_frames"], second["status"]) == ("right", "1", "timeout")
    assert float(first["rt_ms"]) == pytest.approx((3 * each - 1) * 1000 / hz + 1.5, abs=0.01)
    durations = [timing["duration_ms"] for timing in journal(*folders("online"))[0]["reply"]["timings"]]
    assert durations == pytest.approx([3 * each * 1000 / hz, mask * 1000 / hz, 0], abs=0.01)
    assert yoked.Session(*folders("online")).info.participant.settings["refresh_hz"] == hz


def test_a_fixation_cross_stays_only_where_the_image_is_empty(visitor, serve):
    pixels = np.full((100, 100), 200, np.uint8)
    pixels[40:60, 50:60] = 90
    Image.fromarray(pixels).save("half.png")
    steps = [{"fixation": {"ms": 0, "stay": True}}, {"show": {"image": "half.png"}}, CHOICE]
    begin(visitor, serve(saved(Path(), document(1, steps)), options=PLAIN))
    wait_until(lambda: visitor.browser.find_elements("css selector", ".shown .slot"), "the image")
    shot = visitor.shot()
    left, top = find(shot, Image.fromarray(pixels[:30]))
    x, y = left + 50, top + 49
    assert [shot.getpixel(at)[0] for at in ((x - 5, y), (x - 1, y), (x + 5, y), (x - 5, y - 5))] == [0, 200, 90, 200]


def test_a_reload_a_second_tab_and_a_dead_server_lose_no_answer_and_repeat_none(visitor, tmp_path):
    content = document(5, [CHOICE, CONFIDENCE])
    arguments = (
        saved(tmp_path, content),
        "--out",
        "online",
        "--option",
        "fullscreen=false",
        "--option",
        "key_check=false",
    )
    process, url = start_server(*arguments)
    browser, link = visitor.browser, f"{url}?id=anna"

    def trial(rating):
        visitor.answer("Which box", "f")
        visitor.answer("How sure", rating)

    def kill():
        process.kill()
        process.communicate()

    try:
        visitor.enter(link)
        visitor.answer("fuller box", " ")
        trial("1")
        visitor.see("Which box")
        browser.refresh()
        visitor.answer("Welcome back", " ")
        trial("2")
        visitor.see("Which box")
        first_tab = browser.current_window_handle
        browser.switch_to.new_window("tab")
        visitor.enter(link, "Welcome back")
        visitor.see("Which box")
        browser.close()
        browser.switch_to.window(first_tab)
        visitor.see("open in another tab")
        visitor.point("#notice button")
        visitor.answer("Welcome back", " ")
        for rating, reloads in (("3", False), ("4", True)):
            visitor.answer("Which box", "f")
            visitor.see("How sure")
            kill()
            visitor.press(rating)
            visitor.see("Waiting for the connection")
            if reloads:
                browser.get("about:blank")
            process, _ = start_server(*arguments, port=urlsplit(url).port)
            if reloads:
                visitor.enter(link, "Welcome back")
            else:
                visitor.answer("The connection is back", " ")
        trial("5")
        visitor.see("That was the end")
    finally:
        kill()
    assert trials("confidence", "repeated") == [["1", "0"], ["2", "1"], ["3", "1"], ["4", "0"], ["5", "0"]]
    assert yoked.verify("online")


def test_another_browser_is_refused_until_it_has_a_new_link(visitor, opened, serve):
    server, other = serve(document(1), options=PLAIN), Visitor(opened("firefox"))
    begin(visitor, server)
    visitor.answer("Which box", "j")
    visitor.see("How sure")
    other.browser.get(f"{server.url}?id=anna")
    other.see("in another browser")
    other.enter(server.url + yoked.status("online").new_link("anna"), "Welcome back")
    assert "token" not in other.browser.current_url
    other.answer("How sure", "3")
    other.see("That was the end")
    visitor.answer("How sure", "6")
    visitor.see("in another browser")
    other.browser.get("about:blank")
    assert trials("response", "confidence") == [["right", "3"]]


def test_leaving_the_page_or_the_full_screen_pauses_a_trial_and_is_logged_and_flagged(visitor, serve):
    browser = visitor.browser
    begin(visitor, serve(document(3, [{"fixation": {"ms": 50}}, CHOICE]), options={"key_check": False}))
    visitor.see("Which box")
    own = browser.current_window_handle
    browser.switch_to.new_window("tab")
    browser.close()
    browser.switch_to.window(own)
    visitor.answer("Paused, because", " ")
    visitor.answer("Which box", "f")
    wait_until(lambda: len(table(*folders("online"))) == 1, "the first trial")
    visitor.see(kind="choose")
    browser.execute_script("document.exitFullscreen()")
    visitor.answer("Paused, because the page left the full screen", " ")
    visitor.see("Which box")
    assert browser.execute_script("return document.fullscreenElement !== null")
    visitor.play_to_the_end()
    first, second, third = trials("focus_losses", "fullscreen_exits", "repeated")
    assert first[0] in ("1", "2")  # the driver may give the focus back for a moment while it closes the other tab
    assert (first[2], second[1:], third) == ("1", ["1", "1"], ["0", "0", "0"])
    assert {"lost focus", "left full screen"} <= set(yoked.status("online").table["flags"].item().split(", "))


def test_the_pages_words_are_the_protocols_and_whoever_finishes_is_sent_back(visitor, serve):
    words = {"web_welcome": "Willkommen <3", "web_language": "de", "web_full": "Voll", "web_no_id": "Ohne {name}"}
    recruiter = serve(document(), "recruiter").url
    server = serve(document(1, words=words), options=PLAIN, max_sessions=1, return_url=recruiter + "study?who={id}")
    visitor.browser.get(server.url)
    visitor.see("Ohne id")
    visitor.enter(f"{server.url}?id=anna@lab", "Willkommen <3")
    assert visitor.browser.execute_script("return document.documentElement.lang") == "de"
    visitor.play_to_the_end()
    wait_until(lambda: visitor.browser.current_url == recruiter + "study?who=anna%40lab", "the return")
    visitor.browser.get(f"{server.url}?id=ben")
    visitor.see("Voll")


@pytest.mark.parametrize("command", ["tsc --project .", "biome ci ."])
def test_the_page_is_typed_and_linted(command):
    program, *arguments = command.split()
    found = shutil.which(program) or missing(f"{program} is not on the PATH")
    result = subprocess.run([found, *arguments], cwd=ROOT / "adapters/browser", capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr


STALL = """const until = performance.now() + 700;
while (performance.now() < until);"""


@pytest.mark.parametrize("visitor", ["chromium"], indirect=True)
def test_set_times_a_cross_that_hides_the_network_and_an_overrun(visitor, serve):
    steps = [{"fixation": {"ms": 200}}, {"show": {"text": "Now", "ms": 600}}, CHOICE]
    study = document(2, steps)
    clock = {"onsets_s": [0.2, 0.4, 4]}  # the first trial outlasts its time
    study["timeline"].append({"block": {"tasks": "quick", "trials_per_task": 3, "clock": clock}})
    study["tasks"]["quick"] = {"like": "dots", "steps": [{"choice": {"question": "Quick", "outline_ms": 0}}]}
    begin(visitor, serve(study, options=PLAIN))
    visitor.browser.execute_script(f"""new MutationObserver((_, observer) => {{
        if (!document.querySelector(".shown")?.textContent.includes("Now")) return;
        observer.disconnect();
        setTimeout(() => {{ {STALL} }});
    }}).observe(document.body, {{attributes: true, subtree: true}})""")
    for done, question in enumerate(["Which box"] * 2 + ["Quick"] * 3, 1):
        visitor.see(question, "choose")
        time.sleep(0.3)
        visitor.press("f")
        wait_until(lambda done=done: len(trials("trial")) == done, "the trial's row")
    visitor.see("That was the end")
    session = yoked.Session(*folders("online"))
    rows, events = session.trials, session.events
    assert (rows["overrun_ms"][:2].max() > 80, "stayed too long" in session.summary()) == (True, True)
    assert (rows["late_ms"][1], rows["late_ms"][3] > 80) == (0, True)
    began = (rows["onset_ms"] - rows["zero_ms"] - rows["late_ms"])[2:].tolist()
    assert began == pytest.approx([200, 400, 4000], abs=11)
    assert (events["event"].tolist().count("zero"), events.query("event == 'wait'")["duration_ms"].max() > 1000) == (
        1,
        True,
    )
    assert yoked.verify(session).differences == ()


def test_waiting_withholds_unless_the_page_is_left_and_one_key_gives_a_confidence(visitor, serve):
    browser = visitor.browser
    wait = {"choice": {"question": "Press for right", "no_response": "left", "deadline_ms": 1500}}
    rated = {"choice": {"name": "then", "question": "And now?", "confidence": {"min": 1, "max": 3}}}
    begin(visitor, serve(document(1, [wait, rated], words={"time_limit": ""}), options=PLAIN))
    assert "left" not in visitor.see("Press for right")["text"]
    browser.execute_script("document.hasFocus = () => false; dispatchEvent(new Event('blur'))")
    visitor.see("another window or tab was in front")
    browser.execute_script("delete document.hasFocus; dispatchEvent(new Event('focus'))")
    visitor.press(" ")
    visitor.answer("And now?", "k")
    visitor.see("That was the end")
    names = ("response", "status", "rt_ms", "repeated", "then_response", "then_confidence")
    assert trials(*names) == [["left", "ok", "", "1", "right", "2"]]
