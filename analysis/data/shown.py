"""The stimulus of a trial, from its session's journal and stored images."""

import contextlib
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.wording import counted
from yoked.core.errors import YokedError
from yoked.storage.folder import JOURNAL, picture_path
from yoked.storage.journal import TurnEntry, scan

_MOST_PICTURES = 3
_LARGEST_PX = 800
_MOST_LETTERS = 400


@dataclass(frozen=True)
class Shown:
    question: str
    pictures: tuple[bytes, ...]
    """As PNG. A clip gives its first frame."""
    text: str
    omitted: str = ""
    """Says what of the stimulus is not here."""


def shown_in(dataset: Dataset, session: str, trial: int) -> Shown | None:
    """What came up to the trial's first question. None for an import or an export, which hold no stimuli."""
    if session not in dataset.sessions or not (journal := dataset.folders[session] / JOURNAL).exists():
        return None
    parts: list[Mapping[str, Any]] = []
    question = ""
    for screen in _screens(journal, trial):
        parts += [part for part in screen.get("parts", ()) if part not in parts]
        question = str(screen.get("question", ""))
        if parts and question:
            break
    hashes = (part.get("image") or part.get("frames", [""])[0] for part in parts)
    paths = [picture_path(journal.parent, name) for name in hashes if re.fullmatch("[0-9a-f]{64}", str(name))]
    pictures = tuple(filter(None, map(_thumbnail, paths[:_MOST_PICTURES])))
    text = "\n".join(str(part["text"]) for part in parts if "text" in part)
    omitted = []
    if len(pictures) < len(paths):
        omitted.append(f"This shows {len(pictures)} of its {counted(len(paths), 'picture')}.")
    if pictures and any("frames" in part for part in parts):
        omitted.append("Of a clip, this is the first frame.")
    if len(text) > _MOST_LETTERS:
        omitted.append(f"This shows {_MOST_LETTERS} of its {len(text):,} characters.")
        half = _MOST_LETTERS // 2  # a long text often ends with what it asks
        text = f"{text[:half]} […] {text[-half:]}"
    return Shown(question, pictures, text, " ".join(omitted)) if pictures or text else None


def _screens(journal: Path, trial: int) -> Iterator[Mapping[str, Any]]:
    begun = False
    with contextlib.suppress(YokedError):
        for _, entry, _ in scan(journal):
            if isinstance(entry, TurnEntry) and entry.place.startswith(f"trial {trial}/"):
                begun = True
                yield from entry.screens
            elif begun:
                return


def _thumbnail(path: Path) -> bytes | None:
    """None if the images were deleted, as they may be to save space."""
    from PIL import Image

    out = io.BytesIO()
    try:
        with Image.open(path, formats=["PNG"]) as image:
            image.thumbnail((_LARGEST_PX, _LARGEST_PX))
            image.save(out, "PNG")
    except (OSError, Image.DecompressionBombError):
        return None
    return out.getvalue()


def is_text_only(dataset: Dataset, session: str, trial: int) -> bool:
    shown = shown_in(dataset, session, trial)
    return not shown.pictures if shown else session in dataset.text_only
