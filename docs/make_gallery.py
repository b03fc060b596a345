"""Draw the pictures of gallery.md into images/gallery: `python docs/make_gallery.py`. It needs no display."""

import re
from pathlib import Path

from PIL import Image, ImageChops

import yoked
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.options import WindowOptions
from yoked.api.preview import paint_screen, trial_screens
from yoked.engine.screens import Screen, Show

DOCS = Path(__file__).parent
WINDOW, PANEL, GAP = (800, 700), (220, 165), 4
MOST_PANELS, COLOURS = 3, 16
TASKS = {"detection": "patch", "katyal-2025": "memory"}
"""Otherwise the first."""
STEPS = {"rouault-2019": ("choice", "task_choice")}
"""The questions to show, where they are not the first."""
STREAMS = {"sternberg", "attentional-blink"}
"""Their stimuli are texts, of which the last two are shown."""


def ink_box(screens: list[Image.Image]) -> tuple[int, int, int, int]:
    boxes = [
        ImageChops.difference(screen, Image.new("RGB", screen.size, screen.getpixel((0, 0)))).getbbox()
        for screen in screens
    ]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def panel(screen: Image.Image, box: tuple[int, int, int, int]) -> Image.Image:
    ink = screen.crop(box)
    scale = max(ink.width / PANEL[0] * 1.08, ink.height / PANEL[1] * 1.08, 1.8)
    canvas = Image.new("RGB", (round(PANEL[0] * scale), round(PANEL[1] * scale)), screen.getpixel((0, 0)))
    canvas.paste(ink, ((canvas.width - ink.width) // 2, (canvas.height - ink.height) // 2))
    return canvas.resize(PANEL, Image.Resampling.LANCZOS)


def detail(trial: list[tuple[str, Screen]]) -> int:
    return sum(len(part.png) for _, screen in trial for part in screen.parts if isinstance(part, yoked.Picture))


def picture(name: str) -> Image.Image:
    """The first screens that hold an image or a question, from the fullest of a few trials."""
    protocol = yoked.load(name)
    task = TASKS.get(name) or next(iter(protocol.tasks))
    options = WindowOptions(background=protocol.background, text_px=26)
    no_hints = {key: text if key.startswith("key_") else "" for key, text in protocol.words.items()}
    layout = Layout(WINDOW, WINDOW[0], options, no_hints)
    screens = []
    trial = max((trial_screens(protocol, task, seed, options) for seed in range(6)), key=detail)
    texts = [screen for _, screen in trial[:-1] if isinstance(screen, Show) and screen.parts][-2:]
    for step, screen in trial:
        has_image = not all(isinstance(part, str) for part in screen.parts)
        is_of_stream = name in STREAMS and any(screen is text for text in texts)
        if (has_image or is_of_stream or not isinstance(screen, Show)) and step in STEPS.get(name, [step]):
            screens.append((paint_screen(layout, screen), has_image))
    screens = screens[:MOST_PANELS]
    with_images = [screen for screen, has_image in screens if has_image]  # they share a scale
    panels = [panel(screen, ink_box(with_images if has_image else [screen])) for screen, has_image in screens]
    strip = Image.new("RGB", ((PANEL[0] + GAP) * len(panels) - GAP, PANEL[1]), "white")
    for index, each in enumerate(panels):
        strip.paste(each, (index * (PANEL[0] + GAP), 0))
    return strip.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)


def main() -> None:
    folder = DOCS / "images" / "gallery"
    folder.mkdir(exist_ok=True)
    for name in re.findall(r"images/gallery/([\w-]+)\.png", (DOCS / "gallery.md").read_text(encoding="utf-8")):
        picture(name).save(folder / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
