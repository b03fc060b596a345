"""What the window draws and how it reads presses, with no display."""

import itertools
import math

import numpy as np
import pytest

import yoked
from support import protocol
from support.desktop import find
from yoked.adapters.viewing import Size, Viewing
from yoked.adapters.window.inputs import key_name
from yoked.adapters.window.keycaps import Keycaps
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.sizes import Sizes
from yoked.adapters.window.view import CLICK, DRAG, TYPED, Press
from yoked.engine.keys import letter_keys
from yoked.engine.scales import Scale
from yoked.engine.screens import Choose, Dial, Enter, Rate, Show, Write
from yoked.engine.words import default_words
from yoked.stimuli.picture import Picture

SENTENCE = "This option is a paragraph of its own, which goes on for a good while. "


def layout(marks=None, **options):
    return Layout((1024, 768), 1024, WindowOptions(**options), default_words(), Keycaps(marks))


LAYOUT = layout()


def flat(side, level=0):
    return Picture(np.full((side, side), level, np.uint8))


def painted(screen, on=LAYOUT):
    return np.asarray(on.paint(on.frames(screen, on.view(screen)).exposure[0].frame))[..., 0]


def after(screen, *presses, on=LAYOUT):
    responder = on.view(screen).responder()
    for press in presses:
        responder.take(Press(0, press) if isinstance(press, str) else press)
        responder.drawing()
    return responder


def typed(*keys):
    named = {"comma": ",", "minus": "-", "period": ".", "return": "\r", "backspace": "\b"}
    return [Press(0, TYPED, text=named.get(key, key)) for key in keys]


def rate(low, high):
    return Rate("?", Scale(min=low, max=high))


@pytest.mark.parametrize(
    ("screen", "keys", "value"),
    [
        (rate(0.5, 1), "0 comma 7 5", 0.75),
        (rate(0.5, 1), "left down", 0.7),
        (rate(-100, 100), "minus 4 0 right", -39),
        (rate(0, 10), "1 1", None),
        (rate(0, 10), "1 0 up", 10),
        (Enter(question="?", min=-5, max=5, step=0.5), "minus 2 period 5", -2.5),
        (Enter(question="?", min=0, max=99), "2 period 5", None),
        (Enter(question="?", min=0, max=99), "1 0 0 return backspace", 10),
        (Enter(question="?", min=0, max=99), "up right", None),
        (Dial(question="?", max=360, start=70), "", None),
        (Dial(question="?", max=360, start=70), "left", 70),
        (Dial(question="?", max=360, start=3), "left down left", 352),
        (Dial(question="?", max=180), "1 7 9 right", 0),
        (Dial(question="?", max=180), "1 8 0", 0),
        (Dial(question="?", max=180), "1 8 1", None),
    ],
)
def test_a_number_is_typed_or_set_by_arrows_and_return_confirms_only_an_answer(screen, keys, value):
    answer = after(screen, *typed(*keys.split(), "return")).answer
    assert answer == value
    assert value is None or screen.accepts(answer)


@pytest.mark.parametrize(("period", "angles"), [(360, [0, 45, 90, 180, 270]), (180, [0, 45, 90, 0, 90])])
def test_a_dial_reads_clockwise_from_straight_up_and_a_drag_may_leave_it(period, angles):
    dial = Dial(question="?", max=period)
    places = [(0, -100), (70, -70), (100, 0), (0, 100), (-100, 0)]
    assert [after(dial, Press(0, CLICK, 512 + x, 384 + y)).value for x, y in places] == angles
    assert after(dial, Press(0, CLICK, 512, 300), Press(0, DRAG, 1000, 384)).value == 90
    assert after(dial, Press(0, CLICK, 5, 5), Press(0, DRAG, 600, 384)).value is None


@pytest.mark.parametrize(("period", "opposite"), [(360, 0), (180, 255)])
def test_the_pointer_of_an_orientation_goes_through_the_centre(period, opposite):
    pixels = np.asarray(LAYOUT.paint(after(Dial(question="?", max=period), *typed("4", "5")).drawing()))[..., 0]
    assert (pixels[384 - 60, 512 + 59], pixels[384 + 59, 512 - 60], pixels[384 - 60, 512 - 60]) == (255, opposite, 0)


def test_a_text_is_trimmed_and_bounded_and_never_blank():
    def written(text):
        return after(Write(question="?", max_length=5), *(Press(0, TYPED, text=each) for each in text)).answer

    assert [written(text) for text in ("  \r", " ab \r", "abc\b\bß\r", "abcdefg\r", "a\ud83d\t\r")] == [
        None,
        "ab",
        "aß",
        None,
        "a",
    ]


def is_apart(one, other):
    beside = one.left + one.width <= other.left or other.left + other.width <= one.left
    return beside or one.bottom <= other.top or other.bottom <= one.top


@pytest.mark.parametrize("parts", [(), ("A word",), (flat(100),), (flat(500),), (flat(150), flat(300), "Below")])
@pytest.mark.parametrize("question", ["", "Short?", SENTENCE * 2])
def test_nothing_leaves_the_window_or_covers_a_part(parts, question):
    shown = {"question": question, "parts": parts}
    screens = [
        Enter(**shown, min=0, max=9),
        Dial(**shown, max=360),
        Write(**shown),
        Choose(**shown, options=("a", "b")),
    ]
    for screen in screens:
        view = LAYOUT.view(screen)
        entered = after(screen, *typed("8", SENTENCE * 20, "return")).drawing()
        for sprite in (*view.parts, *view.around, *entered):
            assert 0 <= sprite.left <= 1024 - sprite.width
            assert 0 <= sprite.top <= 768 - sprite.height
        assert all(is_apart(*pair) for pair in itertools.product(view.parts, (*view.around, *entered)))


def lettered(count, repeats=1):
    options = tuple(f"{index} {SENTENCE * repeats}" for index in range(count))
    return Choose("", options, keys=letter_keys(count), parts=("Which?",), lettered=True)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "repeats"), [(4, 3), (26, 1)])
def test_a_lettered_list_is_flush_left_and_shrinks_to_fit(count, repeats):
    screen = lettered(count, repeats)
    around = LAYOUT.view(screen).around
    assert (len(around), len({sprite.left for sprite in around})) == (2 * count, 2)
    assert all(above.bottom <= below.top for above, below in itertools.pairwise(around[1::2]))
    assert around[-1].bottom <= 768
    assert after(screen, Press(0, CLICK, around[-1].left + 50, around[-1].top + 3)).answer == screen.options[-1]


def test_a_lettered_list_goes_by_its_letters_on_any_layout():
    french = layout({"q": "a", "a": "q"})
    screen = lettered(3)
    assert [after(screen, key, on=french).answer for key in "qab"] == [screen.options[0], None, screen.options[1]]
    assert french.keycaps.warning([screen]) is None


@pytest.mark.slow
def test_a_list_that_does_not_fit_at_half_the_size_is_refused():
    with pytest.raises(yoked.InputError, match=r'does not fit .* "Which\?" and 26 options'):
        layout(text_px=60).view(lettered(26))


def test_labels_are_read_and_options_are_logged_and_hidden_keys_leave_only_the_stimulus():
    screen = Choose("", ("left", "right"), labels=("links", "rechts"), parts=(flat(50, 99),))
    assert find(LAYOUT.paint(LAYOUT.view(screen).around), LAYOUT.type.block("J:  rechts", 24, 960))
    hidden = Choose("", ("left", "right"), parts=(flat(50, 99),), hide_keys=True, outline_ms=100)
    assert np.array_equal(painted(hidden), painted(Show(hidden.parts, 100)))
    assert (after(screen, "j").answer, after(hidden, "j").answer) == ("right", "right")


CROSS = painted(Show(ms=1, style="fixation")) > 0


@pytest.mark.parametrize("magnification", [1, 3])
@pytest.mark.parametrize(("ground", "ink"), [(0, 255), (128, 255), (255, 0)])
def test_the_cross_shows_on_an_images_flat_ground_and_never_on_its_ink(ground, ink, magnification):
    pixels = np.full((60, 60), ground, np.uint8)
    pixels[5:55, 30:55] = 77
    on, parts = layout(magnification=magnification), (Picture(pixels),)
    plain, fixated = painted(Show(parts, 1), on), painted(Show(parts, 1, fixation=True), on)
    expected = CROSS & (np.arange(1024) < 512 - magnification)
    assert np.array_equal(fixated != plain, expected)
    assert set(fixated[expected]) == {ink}


def test_the_cross_stays_on_a_blank_and_gives_way_to_noise_gratings_and_words():
    assert np.array_equal(painted(Show(ms=1, fixation=True)) > 0, CROSS)
    grating = np.full((60, 60), 128, np.uint8)
    grating[10:50, 10:50] = [128, 160, 128, 96] * 10
    noise = np.random.default_rng(0).integers(0, 2, (60, 60), np.uint8) * 255
    for part in (Picture(grating), Picture(noise), "word"):
        assert np.array_equal(painted(Show((part,), 1, fixation=True)), painted(Show((part,), 1)))


def test_a_missed_size_is_told_with_what_would_reach_it_or_refused():
    def misses(width, distance_cm=57, has_begun=False, **size):
        sizes = Sizes(WindowOptions(monitor_width_cm=40, distance_cm=distance_cm), 1000)
        return list(sizes.misses([Show((flat(width),), 1, **size)], has_begun=has_begun))

    # 500 px are 20 cm, which at 57 cm are 19.90°, and at 10 / tan(6°) = 95.1 cm are 12°.
    with pytest.raises(yoked.InputError, match=r"size_tolerance is 0\.1") as refusal:
        misses(500, size_deg=12)
    assert "500 px at 19.90°" in str(refusal.value)
    assert "at 95.1 cm" in str(refusal.value)
    assert f"{round(2 * 57 * math.tan(math.radians(6)) / 0.04)} px wide" in str(refusal.value)
    assert "at 54.0 cm" in misses(500, size_deg=21)[0]
    assert "at 95.1 cm" in misses(500, size_deg=12, has_begun=True)[0]
    assert misses(500, size_deg=12, size_tolerance=0.7) == []
    assert misses(500, 95.1, size_deg=12) == misses(300, size_deg=12) == misses(100, size_deg=12) == []
    assert misses(500, size_deg=21, size_tolerance=0.06) == []
    with pytest.raises(yoked.InputError, match=r"miss its size by 5.2%, and size_tolerance is 0.05.*at 54.0 cm"):
        misses(500, size_deg=21, size_tolerance=0.05)


def test_the_distance_that_is_advised_suits_every_size_of_the_protocol():
    viewing, sizes = Viewing(px_per_cm=25, distance_cm=57), [Size(200, 6, None), Size(200, 9, None)]
    advised = viewing.better_distance_cm(viewing.unmet(sizes), sizes)
    # At 76.3 cm, 8 cm are 6°, but are no nearer to 9° than twice that is. Twice as far, 16 cm and 24 cm fit both.
    assert advised == pytest.approx(8 / math.tan(math.radians(3)))
    assert Viewing(25, advised).unmet(sizes) is None


def test_keys_that_psychopy_misnames_get_their_own_names():
    # Windows' virtual keys: VK_LSHIFT is 0xA0, VK_RSHIFT is 0xA1 and VK_DECIMAL is 0x6E.
    reported = [("lshift", 0xA0), ("lshift", 0xA1), ("unknown", 0x6E)]
    assert [key_name(*key, "win32") for key in reported] == ["lshift", "rshift", "period"]
    assert key_name("unknown", 0xA1, "linux") == "unknown"


@pytest.mark.parametrize(
    "step", [{"number": {"max": 99}}, {"angle": {"ms": 200}}, {"angle": {}}, {"text": {}}], ids=str
)
def test_a_preview_shows_the_stimulus_with_each_type_of_response(step):
    ((kind, keys),) = step.items()
    sheet = yoked.preview(protocol(steps=[{kind: {"question": "What?", **keys}}]), task="dots")
    panels = 2 if "ms" in keys else 1
    assert sheet.width == 20 + 740 * panels
    assert find(sheet, LAYOUT.type.block("What?", 20, 680))
