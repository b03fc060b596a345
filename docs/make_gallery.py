"""Draw the pictures of gallery.md into images/gallery: `python docs/make_gallery.py`. It needs no display."""

import re
from pathlib import Path

from PIL import Image, ImageChops

import yoked
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.options import WindowOptions
from yoked.api.preview import paint_screen, trial_screens
from yoked.engine.screens import Show

DOCS = Path(__file__).parent
WINDOW, PANEL, GAP = (800, 700), (220, 165), 4
MOST_PANELS, COLOURS = 3, 16
TASKS = {"detection": "patch", "katyal-2025": "memory"}
"""Otherwise the first."""
STEPS = {
    "local-global": ("choice", "confidence", "estimate"),
    "rouault-2019": ("choice", "task_choice"),
}
"""The questions to show, where they are not the first."""


def panel(screen: Image.Image) -> Image.Image:
    """Cut to what is on it, and reduced."""
    background = screen.getpixel((0, 0))
    ink = screen.crop(ImageChops.difference(screen, Image.new("RGB", screen.size, background)).getbbox())
    scale = max(ink.width / PANEL[0] * 1.08, ink.height / PANEL[1] * 1.08, 1.8)
    canvas = Image.new("RGB", (round(PANEL[0] * scale), round(PANEL[1] * scale)), background)
    canvas.paste(ink, ((canvas.width - ink.width) // 2, (canvas.height - ink.height) // 2))
    return canvas.resize(PANEL, Image.Resampling.LANCZOS)


def picture(name: str) -> Image.Image:
    """The first screens of a trial that hold an image or a question."""
    protocol = yoked.load(name)
    options = WindowOptions(background=protocol.background, text_px=26)
    no_hints = dict.fromkeys(protocol.words, "") | {k: v for k, v in protocol.words.items() if k.startswith("key_")}
    layout = Layout(WINDOW, WINDOW[0], options, no_hints)
    panels = []
    for step, screen in trial_screens(protocol, TASKS.get(name) or next(iter(protocol.tasks)), 0, options):
        has_image = not all(isinstance(part, str) for part in screen.parts)
        if (has_image or not isinstance(screen, Show)) and step in STEPS.get(name, [step]):
            panels.append(panel(paint_screen(layout, screen)))
    panels = panels[:MOST_PANELS]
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
