"""What a paid stranger meets, in a real browser: forms, long pages, tablets, and each way out."""

import shutil
import time
from pathlib import Path

import pytest

import yoked
from support import CHOICE, document, folders, missing, table, wait_until
from support.forms import CONSENT, EVERY_ITEM, sixty_items
from support.online import Client, assert_told_too_slow, emulating

pytestmark = pytest.mark.slow
PLAIN = {"fullscreen": False, "key_check": False}
LONG = "\n\n".join(["Please read all of this. " * 20] * 12)


def with_form(items, steps=(CHOICE,), **top):
    content = document(1, steps, **top)
    return {**content, "timeline": [{"form": {"items": items}}, *content["timeline"][1:]]}


def enter(visitor, serve, content, options=PLAIN, **terms):
    server = serve(content, options=options, **terms)
    visitor.enter(f"{server.url}?id=anna")
    return server


def answers():
    return {row["item"]: row["response"] or row["status"] for row in table(*folders("online"), "forms")}


def script(visitor, source):
    return visitor.browser.execute_script(source)


def faults_of_accessibility(visitor):
    tsc = Path(shutil.which("tsc") or missing("tsc is not on the PATH"))
    axe = tsc.parents[1] / "axe-core/axe.min.js"
    if not axe.exists():
        missing("npm's axe-core is not installed beside typescript")
    visitor.browser.execute_cdp_cmd("Runtime.evaluate", {"expression": axe.read_text("utf-8")})
    violations = script(visitor, "return (await axe.run({preload: false})).violations")
    return [(rule["id"], node["html"][:80]) for rule in violations for node in rule["nodes"]]


def test_sixty_items_take_six_pages_that_can_be_corrected_and_outlast_a_reload(visitor, serve):
    enter(visitor, serve, with_form(sixty_items()))
    visitor.see("Page 1 of 6")
    columns = """return [...document.querySelectorAll(".item")].map((row) =>
        [...row.querySelectorAll("input")].map((input) => input.getBoundingClientRect().left).join())"""
    assert len(set(script(visitor, columns))) == 1
    visitor.press(*"1234123412", "ENTER")
    visitor.answer("Page 2 of 6", *"444")
    assert len(answers()) == 10
    visitor.browser.refresh()
    visitor.answer("Welcome back", " ")
    visitor.see("Page 2 of 6")
    visitor.point(".shown .back")
    visitor.see("Page 1 of 6")
    visitor.point(".shown .pick", 2)
    visitor.press("ENTER")
    visitor.see("Page 2 of 6")
    assert script(visitor, "return document.querySelectorAll(':checked').length") == 3
    for page in range(2, 7):
        visitor.answer(f"Page {page} of 6", *"2" * 10, "ENTER")
    visitor.answer("Which box", "f")
    visitor.see("That was the end")
    totals = {row["item"]: row["score"] for row in table(*folders("online"), "forms") if row["type"] == "total"}
    assert (answers()["worry1"], len(answers())) == ("on more than half the days", 63)
    assert totals == {"worry": str(3 + 2 + 3 + 4 + 10 + 3 + 20), "order": "40", "drive": "40"}
    assert yoked.verify("online")


@pytest.mark.parametrize("background", [0, 128, 255])
def test_forms_and_instructions_pass_axe(visitor, serve, background):
    content = with_form([*EVERY_ITEM, *sixty_items((3, 0, 3))[:4], *sixty_items((0, 0, 3))[2:]], background=background)
    content["timeline"].insert(0, {"say": LONG})
    visitor.browser.get(serve(content, options=PLAIN).url + "?id=anna")
    found = []
    for text, keys in [
        ("Welcome", [" "]), ("Please read", []), ("How old", ["x", "ENTER"]),
        ("cannot be read", ["BACKSPACE", "30", "ENTER", "1", "ENTER"]), ("How tired", ["5", "TAB", "TAB", "ENTER"]),
        ("two weeks", [*"111", "ENTER"]), ("How typical", []),
    ]:  # fmt: skip
        visitor.see(text)
        found += faults_of_accessibility(visitor)
        visitor.press(*keys)
        while "Please read" in visitor.look()["text"] and not keys:
            visitor.press(" ")
            time.sleep(0.1)
    assert found == []


def test_no_key_skips_or_answers_what_is_out_of_view(visitor, serve):
    content = with_form([{"type": "info", "question": LONG}, CONSENT])
    content["timeline"].insert(0, {"say": LONG + " The end."})
    enter(visitor, serve, content)
    visitor.see("More below")
    presses = 0
    while "The end." in visitor.look()["text"]:
        is_at_end = script(
            visitor, "return document.querySelector('.parts').getBoundingClientRect().bottom < innerHeight + 3"
        )
        visitor.press(" ")
        presses += 1
        if is_at_end:
            break
        time.sleep(0.1)
    assert (presses > 2, is_at_end) == (True, True)
    visitor.answer("Do you agree", "1")
    assert script(
        visitor, "return [document.querySelector(':checked'), document.querySelector('.shown').scrollTop > 0]"
    ) == [None, True]
    assert answers() == {}


def test_a_double_click_answers_once(visitor, serve):
    def click(timestamp):
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": 500, "y": 200, "button": "left", "clickCount": 1, "timestamp": timestamp}
            visitor.browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    content = with_form([CONSENT])
    content["timeline"].insert(0, {"say": {"pages": ["Page text 1", "Page text 2", "Page text 3"]}})
    enter(visitor, serve, content)
    visitor.see("Page text 1")
    click(first := time.time())
    visitor.see("Page text 2")
    time.sleep(max(first + 0.3 - time.time(), 0))
    click(first + 0.3)
    time.sleep(0.6)
    assert "Page text 2" in visitor.look()["text"]


def test_a_missed_deadline_is_told_and_was_announced(visitor, serve):
    content = document(1, [{"choice": {"question": "Quick", "deadline_ms": 300}}])
    enter(visitor, serve, {**content, "timeline": content["timeline"][1:]})
    visitor.answer("you have 0.3 seconds", " ")
    visitor.see("That was the end")
    assert_told_too_slow(*folders("online"))


def test_text_grows_with_the_zoom_and_no_label_breaks_inside_a_word(visitor, serve):
    labels = dict(enumerate(["Selbstverständlichkeit", "uncharacteristically so"] * 3, 1))
    rating = {"type": "rating", "min": 1, "max": 6, "labels": labels}
    steps = [CHOICE, {"confidence": {"question": "In a trial", "min": 1, "max": 6, "labels": labels}}]
    size = "return parseFloat(getComputedStyle(document.querySelector('.shown .asked')).fontSize) * devicePixelRatio"
    broken = """const broken = [], walker = document.createTreeWalker(document.querySelector(".shown"), 4);
        for (let node; (node = walker.nextNode()); ) for (const {0: word, index} of node.data.matchAll(/\\S{12,}/g)) {
          const range = new Range(); range.setStart(node, index); range.setEnd(node, index + word.length);
          if (range.getClientRects().length > 1 && !node.parentElement.matches(".across .pick span")) broken.push(word);
        }
        return broken"""
    with emulating(visitor) as emulate:
        emulate(1280, 720, 1)
        enter(visitor, serve, with_form([{"name": "a", "question": "On a form", **rating}], steps))
        visitor.see("On a form")
        before = script(visitor, size)
        emulate(426, 240, 3)  # as at a zoom of 300%
        time.sleep(0.3)
        assert (visitor.look()["kind"], script(visitor, size), script(visitor, broken)) == ("form", 3 * before, [])
        emulate(820, 1000, 1)
        time.sleep(0.3)
        visitor.press("1", "ENTER")
        visitor.answer("Which box", "f")
        visitor.see("In a trial")
        assert script(visitor, broken) == []


def test_a_keyboard_that_leaves_the_full_screen_does_not_pause(visitor, serve):
    """As on an iPad, where a text field does so whenever it gets the focus."""
    steps = [{"text": {"question": "Why?", "name": "why"}}, CHOICE]
    visitor.browser.get(serve(document(1, steps), options={"key_check": False}).url + "?id=anna")
    script(
        visitor,
        """addEventListener("focusin", ({target}) =>
        target.matches("textarea") && document.fullscreenElement && document.exitFullscreen())""",
    )
    visitor.answer("Welcome", " ")
    visitor.answer("fuller box", " ")
    visitor.see("Why?")
    wait_until(lambda: script(visitor, "return !document.fullscreenElement"), "the keyboard")
    visitor.answer("Why?", "so", "ENTER")
    visitor.see("Which box")
    assert script(visitor, "return !!document.fullscreenElement")
    visitor.press("f")
    visitor.see("That was the end")
    (row,) = table(*folders("online"))
    assert (row["why_response"], row["fullscreen_exits"], row["repeated"]) == ("so", "0", "0")


def test_leaving_the_full_screen_at_the_key_check_is_noticed(visitor, serve):
    enter(visitor, serve, document(1), options={})
    visitor.see("Press F")
    script(visitor, "await document.exitFullscreen()")
    visitor.press("f")
    visitor.answer("Press J", "j")
    visitor.answer("left the full screen", " ")
    visitor.see("fuller box")
    assert script(visitor, "return !!document.fullscreenElement")


def test_the_welcome_has_the_title_and_the_length_and_never_the_name(visitor, serve):
    visitor.browser.get(serve(document(name="sham-feedback", title="Dots <b>", minutes=12)).url + "?id=anna")
    text = visitor.see("Welcome")["text"]
    assert ("Dots <b>" in text, "about 12 min" in text, visitor.browser.title) == (True, True, "Dots <b>")
    assert b"sham" not in Client(visitor.browser.current_url, "").request("GET", "study").content


ENDINGS = {"screened-out": "SCREEN", "declined": "NOCONSENT", "unsuitable": "https://recruiter.example/?who={id}"}


@pytest.mark.parametrize("asked_by", ["form", "field"])
def test_someone_too_young_is_screened_out_and_not_asked_again(visitor, serve, asked_by):
    if asked_by == "form":
        content = with_form(EVERY_ITEM[1:2])
    else:
        content = document(1, fields={"age": {"type": "int", "min": 18}})
    enter(visitor, serve, content, completion_code="DONE", endings=ENDINGS)
    assert "18" not in visitor.see("old" if asked_by == "form" else "age")["text"]
    visitor.press("17", "ENTER")
    assert "SCREEN" in visitor.see("needs other participants")["text"]
    visitor.browser.refresh()
    assert "DONE" not in visitor.see("SCREEN")["text"]
    assert (yoked.status("online").table["state"].item(), bool(yoked.verify("online"))) == ("screened out", True)


def test_whoever_declines_or_has_a_phone_is_told_how_to_go_back(visitor, serve):
    server = enter(visitor, serve, with_form([CONSENT], devices=["computer", "tablet"]), endings=ENDINGS)
    visitor.answer("Do you agree", "2", "ENTER")
    visitor.see("NOCONSENT")
    cdp = visitor.browser.execute_cdp_cmd
    with emulating(visitor):
        screen = {"width": 900, "height": 420, "screenWidth": 900, "screenHeight": 420}
        cdp("Emulation.setDeviceMetricsOverride", {**screen, "deviceScaleFactor": 3, "mobile": True})
        cdp("Emulation.setTouchEmulationEnabled", {"enabled": True})
        try:
            visitor.browser.get(f"{server.url}?id=ben")
            visitor.see("open your link on a computer or a tablet")
        finally:
            cdp("Emulation.setTouchEmulationEnabled", {"enabled": False})
    assert script(visitor, "return document.querySelector('a').href") == "https://recruiter.example/?who=ben"
    assert len(folders("online")) == 1


def test_an_outdated_link_locks_nobody_out(visitor, serve):
    server = enter(visitor, serve, document(1))
    visitor.see("fuller box")
    outdated = yoked.status("online").new_link("anna")
    yoked.status("online").new_link("anna")
    for link in (outdated, "?id=anna"):
        visitor.browser.get("about:blank")
        visitor.enter(server.url + link, "Welcome back")
        visitor.see("fuller box")
