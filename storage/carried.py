"""carried.json: the staircases and the context that a later visit starts from."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from yoked.core.errors import InputError
from yoked.core.records import Record, read_record
from yoked.core.safe_writes import replace_file
from yoked.core.spec import FORMAT
from yoked.engine.context import Keep, Kept
from yoked.engine.play.timeline import Carried
from yoked.engine.scales import Scale
from yoked.engine.screens import Choose, Memory, Rate, Screen, Show
from yoked.stimuli.image_files import MATERIALS, read_picture
from yoked.stimuli.picture import Picture
from yoked.storage.folder import CARRIED, Info
from yoked.storage.journal import screen_json


class _Part(Record):
    text: str = ""
    image: str | None = Field(None, pattern="^[0-9a-f]{64}$")
    size: tuple[int, int] | None = None


class _Screen(Record, extra="ignore"):
    """As much of a screen as a model is sent."""

    kind: Literal["show", "choose", "rate"]
    parts: tuple[_Part, ...] = ()
    question: str = ""
    options: tuple[str, ...] = ()
    scale: Scale | None = None


class _Kept(Record):
    screen: _Screen
    said: str | None
    images_gone: int
    step: str
    keep: Keep


class _File(Record):
    format: int
    staircases: dict[str, tuple[tuple[float, bool], ...]]
    context: tuple[_Kept, ...]


def carried_pictures(carried: Carried) -> Iterator[Picture]:
    return (part for kept in carried.context for part in kept.memory.screen.parts if isinstance(part, Picture))


def write_carried(folder: Path, carried: Carried) -> None:
    context: list[dict[str, Any]] = [
        {**vars(kept.memory), "screen": screen_json(kept.memory.screen), "step": kept.step, "keep": kept.keep}
        for kept in carried.context
    ]
    for entry in context:
        del entry["settled"]
    content = _File.model_validate({"format": FORMAT, "staircases": carried.staircases, "context": context})
    replace_file(folder / CARRIED, content.model_dump_json(exclude_defaults=True).encode())


def read_carried(folder: Path, info: Info) -> Carried | None:
    if info.continues is None:
        return None
    content = read_record(folder / CARRIED, _File)
    context = [
        Kept(Memory(_screen(folder, kept.screen), kept.said, kept.images_gone, True), kept.step, kept.keep, "session")
        for kept in content.context
    ]
    return Carried(content.staircases, context)


def _screen(folder: Path, stored: _Screen) -> Screen:
    parts = tuple(_picture(folder, part.image) if part.image else part.text for part in stored.parts)
    if stored.scale:
        return Rate(stored.question, stored.scale, parts=parts)
    return Choose(stored.question, stored.options, parts=parts) if stored.kind == "choose" else Show(parts)


def _picture(folder: Path, sha256: str) -> Picture:
    path = folder / MATERIALS / f"{sha256}.png"
    picture = read_picture(path)
    if picture.sha256 != sha256:
        raise InputError(f"{path} no longer has the pixels that were recorded for it")
    return picture
