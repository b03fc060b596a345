"""A picture of a trial's screens, laid out just as the window would."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from PIL import Image, ImageOps

from yoked.adapters.window.layout import Layout
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.typeset import Typesetter, find_font
from yoked.api.load import load
from yoked.core.arguments import PathLike, argument
from yoked.core.errors import InputError, no_such
from yoked.core.spec import find_all
from yoked.engine.play.rehearsal import stand_in
from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Ask, Timeline
from yoked.engine.protocol.blocks import Block
from yoked.engine.protocol.definition import Protocol
from yoked.engine.rules import Rules
from yoked.engine.screens import Dial, FormPage, Rate, Screen, Show
from yoked.engine.steps.base import BlockState
from yoked.engine.steps.block import Rest, Say
from yoked.protocols.loader import Overrides
from yoked.runner.participants import window_options
from yoked.runner.plan.protocol_input import ProtocolLike
from yoked.stimuli.clip import Clip

_ACROSS, _GAP, _CAPTION, _PAPER = 4, 20, 40, 245
_FULL_SCREEN = (1920, 1080)
_MOST_TASKS, _MOST_PAGES = 12, 8
_FOR_A_PERSON = Rules(participant="human")


def preview(
    protocol: ProtocolLike,
    *,
    task: str | None = None,
    seed: int = 0,
    set: Overrides = (),
    options: Mapping[str, object] | None = None,
    out: PathLike | None = None,
) -> Image.Image:
    """Draw one trial of each task, with the questions after its block. It needs no display.

    Parameters
    ----------
    protocol
        A YAML file, the name of a built-in, a session's folder, a mapping or a `Protocol`.
    task
        Draw only this task. Without it, the first instructions and a break follow the tasks.
    seed
        Picks the stimuli.
    set
        Changes to its keys, by path, such as `{"tasks.dots.level": 40}`.
    options
        The options of the window, such as `{"magnification": 2}`.
    out
        A file to save the picture in.

    Returns
    -------
    PIL.Image.Image
        The screens side by side, each with a caption.
    """
    loaded = load(protocol, set=set)
    if task is not None and task not in loaded.tasks:
        raise InputError(f"{argument('task')}: {no_such('task', task, loaded.tasks)}")
    window = window_options({"background": loaded.background, **(options or {})})
    rows = {
        name: trial_screens(loaded, name, seed, window)
        for name in ([task] if task else list(loaded.tasks)[:_MOST_TASKS])
    }
    if task is None and (pages := _between_trials(loaded)):
        rows["between trials"] = pages
    images = [[p for p in screen.parts if not isinstance(p, str)] for row in rows.values() for _, screen in row]
    width = max(sum(picture.size[0] + 40 for picture in each) for each in images) * window.magnification
    height = max((picture.size[1] for each in images for picture in each), default=0) * window.magnification
    size = window.size_px or (max(width + 40, 720), max(height + 180, 520))
    layout = Layout(
        size,
        (window.size_px or _FULL_SCREEN)[0],
        window.model_copy(update={"text_px": window.text_px or max(size[1] // 32, 20)}),
        loaded.words,
    )

    full = None if window.size_px else Layout(_FULL_SCREEN, _FULL_SCREEN[0], window, loaded.words)

    def paint(screen: Screen) -> Image.Image:
        try:
            return paint_screen(layout, screen)
        except InputError:  # a long text may need a whole monitor, which is then shown reduced
            if full is None:
                raise
            return ImageOps.pad(paint_screen(full, screen), size, color=(window.background,) * 3)

    panels = [
        [(f"{name}: {_caption(step, screen)}", paint(screen)) for step, screen in screens[start : start + _ACROSS]]
        for name, screens in rows.items()
        for start in range(0, len(screens), _ACROSS)
    ]
    cell = (size[0] + _GAP, size[1] + _CAPTION + _GAP)
    sheet = Image.new("RGB", (cell[0] * max(map(len, panels)) + _GAP, cell[1] * len(panels) + _GAP), (_PAPER,) * 3)
    captions = Typesetter(find_font(window.font), _PAPER)
    for down, row in enumerate(panels):
        for across, (caption, panel) in enumerate(row):
            left, top = _GAP + across * cell[0], _GAP + down * cell[1]
            sheet.paste(captions.block(caption, 22, size[0]), (left, top))
            sheet.paste(ImageOps.expand(panel, 1, "grey"), (left - 1, top + _CAPTION - 1))
    if out is not None:
        try:
            Path(out).parent.mkdir(parents=True, exist_ok=True)
            sheet.save(out, None if Path(out).suffix else "PNG")
        except (OSError, ValueError) as error:
            raise InputError(f"{argument('out', out)}: the picture cannot be saved there: {error}") from error
    return sheet


def paint_screen(layout: Layout, screen: Screen) -> Image.Image:
    """A screen at its onset, but a clip at its middle frame."""
    exposure = layout.frames(screen, layout.view(screen)).exposure
    return layout.paint(exposure[(len(exposure) - 1) // 2].frame)


def _in_phases(screen: Screen) -> list[Screen]:
    """A dial takes the place of a timed stimulus, so it needs a picture of its own."""
    if isinstance(screen, Dial) and screen.parts and screen.ms:
        return [screen, replace(screen, parts=(), ms=None)]
    return [screen]


def trial_screens(protocol: Protocol, task: str, seed: int, window: WindowOptions) -> list[tuple[str, Screen]]:
    """One trial and the questions around its fullest block. Each screen comes with the kind of the step that asks."""
    blocks = (block for _, block in protocol.blocks() if task in block.tasks)
    block = min(
        blocks, key=lambda block: (block.practice, len(block.skip)), default=Block(tasks=(task,), trials_per_task=1)
    )
    before, after = (
        tuple(step for step in steps if step.columns() and getattr(step, "task", None) in (None, task))
        for steps in (block.before, block.after)
    )
    tasks = block.tasks if any(step.kind == "task_choice" for step in (*before, *after)) else (task,)  # its options
    kept = {key: getattr(block, key) for key in ("level", "skip", "feedback")}
    short = Block(tasks=tasks, trials_per_task=1, before=before, after=after, **kept)
    alone = protocol.model_copy(update={"timeline": (short,)})
    asks = (event for event in stand_in(Timeline(alone, Design(seed=seed, pilot=1))) if isinstance(event, Ask))
    screens = [
        (ask.truth.role, phase)
        for ask in asks
        if ask.truth.task in (None, task)
        for screen in ask.turn.screens
        for phase in _in_phases(screen)
    ]
    if window.distance_cm:
        return screens
    return [
        (step, screen if isinstance(screen, Rate | FormPage) else replace(screen, size_deg=None))
        for step, screen in screens
    ]


def _between_trials(protocol: Protocol) -> list[tuple[str, Screen]]:
    """The first pages of instructions, and the first break."""
    state = BlockState(progress=0.5, example=protocol.example, tasks=list(protocol.tasks))
    steps = (*find_all(protocol.timeline, Say), *islice(find_all(protocol.timeline, Rest), 1))
    pages = [
        (step.kind, screen) for step in {repr(step): step for step in steps}.values() for screen in step.play(state)
    ]
    for form in protocol.forms():
        alone = Timeline(protocol.model_copy(update={"timeline": (form,)}), Design(seed=0), rules=_FOR_A_PERSON)
        pages += [
            ("form", screen) for event in stand_in(alone) if isinstance(event, Ask) for screen in event.turn.screens
        ]
    return pages if len(pages) <= _MOST_PAGES else [*pages[: _MOST_PAGES - 1], pages[-1]]


def _caption(step: str, screen: Screen) -> str:
    clip = next((part for part in screen.parts if isinstance(part, Clip)), None)
    frames = f"{len(clip.frames)} frames" if clip else None
    if isinstance(screen, FormPage):
        return f"{step}, page {screen.page} of {screen.pages}"
    if isinstance(screen, Show):
        what: str = screen.style
        if screen.style == "plain":
            what = frames or ("shown" if screen.parts else "blank")
        caption = f"{what} for {screen.ms:g} ms" if screen.ms else f"{what} until Space"
        return caption + (", keys count" if screen.opens_response else "")
    caption = step
    if not isinstance(screen, Rate) and screen.ms:
        caption += f", {frames or 'stimulus'} for {screen.ms:g} ms"
    return caption + (f", within {screen.deadline_ms:g} ms" if screen.deadline_ms else "")
