"""Draw the README's picture, the report's and a form's: `python docs/make_overview.py`. It needs Chromium."""

import html
import subprocess
import tempfile
from pathlib import Path

from make_gallery import ink_box
from PIL import Image, ImageOps

import yoked
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.options import WindowOptions
from yoked.api.preview import paint_screen, trial_screens
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.play.schedule import Design
from yoked.engine.rules import Rules
from yoked.engine.screens import Show

IMAGES, PROTOCOL, SEED = Path(__file__).parent / "images", "local-global", 1
WINDOW = (760, 480)
PAGE = """<meta charset="utf-8"><style>
body {{ margin: 14px; font: 15px/1.35 sans-serif; display: grid; grid-template-columns: 290px 350px 1fr; gap: 26px }}
h2 {{ font-size: 17px; margin: 0 0 8px }} img {{ display: block; width: 100%; margin-bottom: 6px }}
p {{ margin: 0 0 6px }}
.user, .assistant {{ padding: 6px 10px; border-radius: 8px; margin-bottom: 5px; font-size: 13px }}
.user {{ background: #eee; margin-right: 30px }} .user img {{ width: 220px }}
.assistant {{ background: #0072b2; color: white; width: fit-content; margin-left: auto }}
</style>
<div><h2>A person sees</h2>{screens}</div>
<div><h2>A model is sent the same pixels</h2>{messages}</div>
<div><h2>One report compares them</h2><img src="result.svg">{findings}</div>"""


def persons_screens(folder: Path) -> tuple[str, yoked.Picture]:
    """The questions of one trial as the window draws them, and its stimulus."""
    protocol = yoked.load(PROTOCOL)
    options = WindowOptions(background=protocol.background, text_px=26)
    layout = Layout(WINDOW, WINDOW[0], options, protocol.words)
    asked = [screen for _, screen in trial_screens(protocol, "dots", SEED, options) if not isinstance(screen, Show)][:2]
    for number, screen in enumerate(asked):
        painted = paint_screen(layout, screen)
        _, top, _, bottom = ink_box([painted])
        cut = painted.crop((0, top, WINDOW[0], bottom))
        ImageOps.expand(cut, 24, painted.getpixel((0, 0))).save(folder / f"screen-{number}.png")
    (stimulus,) = (part for part in asked[0].parts if isinstance(part, yoked.Picture))
    return '<img src="screen-0.png"><img src="screen-1.png">', stimulus


def models_messages(folder: Path, stimulus: yoked.Picture) -> str:
    """The words of a first trial without the instructions, around that stimulus."""
    requests = []

    def model(messages: list[yoked.Message]) -> str:
        requests.append(messages)
        return "left" if "left, right" in str(messages[-1].parts[-1]) else "80"

    yoked.run(PROTOCOL, model, seed=SEED, pilot=True, out=folder / "model", progress=False)
    (folder / "stimulus.png").write_bytes(stimulus.png)
    bubbles = []
    for number, message in enumerate(requests[2][:4]):
        words = requests[number // 2][-1].parts[-1] if message.role == "user" else message.parts[0]
        image = '<img src="stimulus.png">' if number == 0 else ""
        lines = "".join(f"<div>{html.escape(line)}</div>" for line in str(words).splitlines())
        bubbles.append(f'<div class="{message.role}">{image}{lines}</div>')
    return "".join(bubbles)


def photograph(page: Path, name: str, size: tuple[int, int]) -> None:
    shot = page.with_suffix(".png")
    flags = ["--headless", "--no-sandbox", "--hide-scrollbars", "--force-device-scale-factor=1.5"]
    window = f"--window-size={size[0]},{size[1] + 200}"
    subprocess.run(["chromium", *flags, window, f"--screenshot={shot}", page.as_uri()], check=True, capture_output=True)
    with Image.open(shot) as image:
        image.convert("RGB").crop((0, 0, image.width, int(size[1] * 1.5))).quantize(128).save(IMAGES / name)


def draw_form() -> None:
    example = (IMAGES.parent / "forms.md").read_text(encoding="utf-8").split("```")[1].removeprefix("yaml")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "forms.yaml").write_text(example, encoding="utf-8")
        protocol = yoked.load(Path(folder, "forms.yaml"))
    turns = Rehearsal(protocol, Design(seed=SEED), rules=Rules(participant="human")).whole()
    *_, page = filter(None, (turn.form_page for turn in turns))
    layout = Layout((900, 600), 900, WindowOptions(text_px=22), protocol.words)
    paint_screen(layout, page).convert("L").save(IMAGES / "form.png")


def main() -> None:
    draw_form()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        analysis = yoked.demo(folder / "demo").analysis
        assert analysis.report
        photograph(analysis.report, "report.png", (1280, 700))
        (IMAGES / "likeness.svg").write_bytes((folder / "demo/figures/summary.svg").read_bytes())
        analysis.figure("global", width_mm=112).savefig(folder / "result.svg")
        screens, stimulus = persons_screens(folder)
        findings = "".join(f"<p>{html.escape(text)}</p>" for text in analysis.summary[:2])
        page = PAGE.format(screens=screens, messages=models_messages(folder, stimulus), findings=findings)
        (folder / "overview.html").write_text(page, encoding="utf-8")
        photograph(folder / "overview.html", "overview.png", (1200, 424))


if __name__ == "__main__":
    main()
