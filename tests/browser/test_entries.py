"""One table of key presses, through the page and through the window, on a US and on a French keyboard."""

import time
from pathlib import Path

import pytest

from support import CHOICE, SMALL_DOTS, document, folders, saved, table
from support.browser import chromium, firefox
from support.desktop import HEIGHT, WIDTH
from support.forms import CONSENT, EVERY_ITEM, sixty_items
from support.online import Visitor, assert_told_too_slow

pytestmark = pytest.mark.slow
ENTER, BACK, TAB, NEW_LINE = "Return", "BackSpace", "Tab", "shift+Return"
IN_SELENIUM = {ENTER: "ENTER", BACK: "BACKSPACE", TAB: "TAB", "Left": "LEFT", "Right": "RIGHT", "Up": "UP"}
WHOLE, FORM_TEXT_PX = "Give a whole number from -100 to 100000.", 20


def unreadable(entry, allowed=WHOLE):
    return f"“{entry}” cannot be read as a number. Please use no spaces, units or separators of thousands. {allowed}"


NUMBER = {"number": {"min": -100, "max": 100_000, "parts": []}}
HALVES = {"number": {"max": 9, "step": 0.5, "parts": []}}
BIPOLAR = {"confidence": {"min": -3, "max": 3}}
PERCENT = {"confidence": {"min": 0, "max": 100}}
TABLE = [
    # the step, the keys, what it then says, the keys after that, and what is logged
    (NUMBER, ["25,000", ENTER], unreadable("25,000"), [*[BACK] * 4, "000", ENTER], "25000"),
    (NUMBER, ["25.000", ENTER], unreadable("25.000"), [*[BACK] * 4, ENTER], "25"),
    (NUMBER, ["30k", ENTER], unreadable("30k"), [BACK, "000", ENTER], "30000"),
    (NUMBER, ["7 1/2", ENTER], unreadable("7 1/2"), [*[BACK] * 4, ENTER], "7"),
    (NUMBER, ["1e3", ENTER], unreadable("1e3"), [BACK, BACK, ENTER], "1"),
    (NUMBER, [ENTER], f"Nothing is entered yet. {WHOLE}", ["-5", ENTER], "-5"),
    (NUMBER, ["-101", ENTER], f"-101 is not a possible answer. {WHOLE}", [BACK, ENTER], "-10"),
    (HALVES, [" 2,5 ", ENTER], None, [], "2.5"),
    (BIPOLAR, ["3", ENTER], None, [], "3"),
    (BIPOLAR, ["-3", "Right", ENTER], None, [], "-2"),
    (PERCENT, ["Right", "Up", "Left", ENTER], None, [], "59"),
    ({"confidence": {"min": 0, "max": 4}}, ["3"], None, [], "3"),
    ({"choice": {"options": ["0", "1", "2"], "parts": []}}, ["2"], None, [], "2"),
    ({"angle": {"period": 180, "parts": []}}, ["175", "Up", ENTER], None, [], "5"),
    ({"text": {"parts": []}}, [ENTER], "Nothing is entered yet.", ["a", NEW_LINE, "b", ENTER], "a\nb"),
    (
        {"text": {"max_length": 3, "parts": []}},
        ["abcd", ENTER],
        "This text is too long. Please shorten it to 3 characters.",
        [BACK, ENTER],
        "abc",
    ),
]
PAGES = [
    ("Do you agree?", [ENTER], "Please answer this question.", ["1", ENTER]),
    ("How old are you?", ["25", ENTER, "213", ENTER], None, []),
    (
        "How many packs a week?",
        ["3x", ENTER],
        unreadable("3x", "Give a whole number from 0 to 50."),
        [BACK, ENTER, "70", TAB, "one", ENTER, "two", TAB, ENTER],
    ),
]
FORM = {
    "agreed": "I agree", "age": "25", "smokes": "yes", "pets": "cat | fish", "hand": "", "packs": "3", "tired": "70",
    "remarks": "one\ntwo",
}  # fmt: skip


def study():
    tasks = {}
    for row, (step, *_) in enumerate(TABLE):
        ((kind, keys),) = step.items()
        steps = [*[CHOICE] * (kind == "confidence"), {kind: {**keys, "question": f"Row {row}?"}}]
        tasks[f"t{row}"] = {"stimulus": SMALL_DOTS, "level": 10, "steps": steps}
    blocks = [{"block": {"tasks": name, "trials_per_task": 1}} for name in tasks]
    return {"name": "entries", "tasks": tasks, "timeline": [{"form": {"items": [CONSENT, *EVERY_ITEM]}}, *blocks]}


def go_through(see_page, see_complaint_on_page, see, see_complaint, press):
    for text, keys, complaint, more in PAGES:
        see_page(text)
        time.sleep(0.4 * (keys == [ENTER]))  # or it would count as meant for the screen before
        press(keys)
        if complaint:
            see_complaint_on_page(complaint)
            press(more)
    for row, (step, keys, complaint, more, _) in enumerate(TABLE):
        if "confidence" in step:
            see(CHOICE["choice"]["question"])
            press(["f"])
        see(f"Row {row}?")
        press(keys)
        if complaint:
            see_complaint(complaint)
            press(more)


def assert_logged(folder):
    assert [row["confidence"] or row["response"] for row in table(folder)] == [row[-1] for row in TABLE]
    assert {row["item"]: row["response"] for row in table(folder, "forms")} == FORM


def at_keyboard(desktop):
    """xdotool finds each character in the layout, and adds Shift where a French digit needs it."""

    def press(keys):
        for key in keys:
            desktop.do(*(("key", key) if key in (*IN_SELENIUM, NEW_LINE) else ("type", "--", key)))

    return press


@pytest.mark.parametrize("layout", ["us", "fr"])
def test_in_the_window(desktop, tmp_path, layout):
    desktop.use_layout(layout)
    desktop.start("run", saved(tmp_path, study()), "--participant", "psychopy", "--option", "key_check=no")
    go_through(
        lambda text: desktop.see(text, FORM_TEXT_PX),
        lambda text: desktop.see(f"▲ {text[:4]}", FORM_TEXT_PX * 5 // 6),
        desktop.see,
        lambda text: desktop.see(text, 18),
        at_keyboard(desktop),
    )
    assert_logged(desktop.complete()[0])


def in_the_page(browser, url, press):
    visitor = Visitor(browser)
    browser.get(url + "?id=anna")
    visitor.see("Welcome")
    press([" "])
    go_through(*[visitor.see] * 4, press)
    visitor.see("That was the end")
    assert_logged(*folders("online"))


def test_in_firefox_on_a_us_keyboard(serve):
    from selenium.webdriver import ActionChains, Keys

    with firefox((1100, 1000)) as browser:

        def press(keys):
            for key in keys:
                if key == NEW_LINE:
                    ActionChains(browser).key_down(Keys.SHIFT).send_keys(Keys.ENTER).key_up(Keys.SHIFT).perform()
                else:
                    Visitor(browser).press(IN_SELENIUM.get(key, key))

        in_the_page(browser, serve(study(), options={"fullscreen": False, "key_check": False}).url, press)


def test_in_chromium_on_a_french_keyboard(desktop, serve):
    desktop.use_layout("fr")
    desktop.do("mousemove", 5, 5)
    with chromium((WIDTH, HEIGHT), display=desktop.name) as browser:
        url = serve(study(), options={"fullscreen": False, "key_check": False}).url
        in_the_page(browser, url, at_keyboard(desktop))


def test_in_the_window_a_double_click_answers_once_and_a_missed_deadline_is_told(desktop):
    pages = [{"type": "info", "question": f"Page text {number}"} for number in (1, 2)]
    tasks = {
        "t": {"stimulus": SMALL_DOTS, "level": 10, "steps": [{"choice": {"question": "Quick", "deadline_ms": 300}}]}
    }
    timeline = [
        {"form": {"items": [*pages, {"type": "info", "question": "Last"}, CONSENT]}},
        {"block": {"tasks": "t", "trials_per_task": 1}},
    ]
    path = saved(Path(), {"name": "clicks", "tasks": tasks, "timeline": timeline})
    desktop.start("run", path, "--participant", "psychopy", "--option", "key_check=no")
    desktop.do("mousemove", *desktop.locate(desktop.see("Page text 1", FORM_TEXT_PX), "Next", FORM_TEXT_PX))
    desktop.do("click", "--repeat", 2, "--delay", 200, 1)
    desktop.see("Page text 2", FORM_TEXT_PX)
    time.sleep(0.7)
    desktop.click(*desktop.locate(desktop.see("Page text 2", FORM_TEXT_PX), "Next", FORM_TEXT_PX))
    desktop.click(*desktop.locate(desktop.see("I agree", FORM_TEXT_PX), "I agree", FORM_TEXT_PX))
    desktop.press("Return")
    desktop.answer("There is a time limit. Where it applies, you have 0.3 seconds to answer.", "space")
    assert_told_too_slow(desktop.complete()[0])


def test_in_the_window_a_held_key_answers_one_item_and_turns_one_page(desktop):
    items = [*sixty_items((3, 0, 0))[:4], {**EVERY_ITEM[3], "new_page": True}]
    content = {**document(1, [CHOICE]), "timeline": [{"form": {"items": items}}, document(1)["timeline"][1]]}
    desktop.start("run", saved(Path(), content), "--participant", "psychopy", "--option", "key_check=no")
    desktop.see("Next", FORM_TEXT_PX)
    desktop.do("keydown", "2", "sleep", 1.2, "keyup", "2", "sleep", 0.2, "key", "3", "4")
    desktop.do("keydown", "Return", "sleep", 1.5, "keyup", "Return", "sleep", 0.2)
    desktop.see("Which pets do you have?", FORM_TEXT_PX)
    desktop.press("2", "Return")
    desktop.answer(CHOICE["choice"]["question"], "f")
    assert [row["score"] for row in table(desktop.complete()[0], "forms")] == ["2", "3", "4", "9", "1"]
