"""carried.json: the staircases and the context that a later visit starts from."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from yoked.core.errors import InputError
from yoked.core.records import Record, read_record
from yoked.core.safe_writes import replace_file
from yoked.core.spec import FORMAT
from yoked.engine.context import Keep, Kept
from yoked.engine.play.timeline import Carried
from yoked.engine.scales import Scale
from yoked.engine.screens import Screen
from yoked.engine.turn import Memory
from yoked.stimuli.base import Part, pictures_in
from yoked.stimuli.clip import Clip
from yoked.stimuli.image_files import MATERIALS, read_picture
from yoked.stimuli.picture import Picture
from yoked.storage.folder import CARRIED, Info
from yoked.storage.journal import screen_json

_SCREENS: dict[str, type[Screen]] = {cls.__name__.lower(): cls for cls in get_args(Screen)}
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class _Part(Record):
    text: str = ""
    image: Sha256 | None = None
    frames: tuple[Sha256, ...] = ()
    frame_ms: float = Field(1, ge=1, le=60_000)
    size: tuple[int, int] | None = None


class _Screen(Record, extra="ignore"):
    """As much of a screen as a model is sent."""

    kind: Literal["show", "choose", "rate", "enter", "dial", "write"]
    parts: tuple[_Part, ...] = ()
    question: str = ""
    options: tuple[str, ...] = ()
    labels: tuple[str, ...] | None = None
    lettered: bool | None = None
    no_response: str | None = None
    confidence: Scale | None = None
    scale: Scale | None = None
    min: float = 0
    max: float = 0
    step: float = Field(1, gt=0)
    max_length: int = 0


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
    return pictures_in(part for kept in carried.context for part in kept.memory.screen.parts)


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
    cls = _SCREENS[stored.kind]
    keys = {field.name: getattr(stored, field.name) for field in fields(cls) if field.name in _Screen.model_fields}
    keys["parts"] = tuple(_part(folder, part) for part in stored.parts)
    return cls(**keys)


def _part(folder: Path, stored: _Part) -> Part:
    if stored.frames:
        return Clip([_picture(folder, sha256) for sha256 in stored.frames], stored.frame_ms)
    return _picture(folder, stored.image) if stored.image else stored.text


def _picture(folder: Path, sha256: str) -> Picture:
    path = folder / MATERIALS / f"{sha256}.png"
    picture = read_picture(path)
    if picture.sha256 != sha256:
        raise InputError(f"{path} no longer has the pixels that were recorded for it")
    picture.png = path.read_bytes()  # a later visit sends the very bytes that the earlier one did
    return picture
