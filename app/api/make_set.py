"""Making a stimulus set: its images, manifest, contact sheet and audit."""

import contextlib
import itertools
import shutil
from array import array
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from yoked.api.contact_sheet import ACROSS, contact_sheet
from yoked.core.arguments import PathLike, argument, check_count
from yoked.core.columns import Column, number_text
from yoked.core.errors import InputError, YokedError, quote
from yoked.core.locks import locked
from yoked.core.progress import Count, showing
from yoked.core.safe_writes import discard, rename, replace_file, writing
from yoked.engine.steps.base import Row
from yoked.protocols import loader
from yoked.protocols.loader import Overrides, Source
from yoked.runner.execute.cluster import connected
from yoked.runner.messages import Printed
from yoked.stimuli.kinds.stored_set import (
    MANIFEST,
    MANIFEST_COLUMNS,
    SET_INFO,
    SPLIT_COLUMN,
    UNFINISHED,
    Look,
    SetInfo,
    file_column,
    file_columns,
    read_set_info,
)
from yoked.stimuli.picture import Picture
from yoked.stimuli.sets import audit
from yoked.stimuli.sets.drawing import IMAGES, Drawn, Job, draw
from yoked.stimuli.sets.specification import SetSpec
from yoked.storage import tables

if TYPE_CHECKING:
    import pandas as pd

_AUDIT, _AUDIT_TEXT, _SHEET = "audit.csv", "audit.txt", "contact-sheet.png"
_CHUNK = 50


class StimulusSet(Printed):
    """A finished stimulus set's folder. It can stand for that folder wherever a path is asked for.

    Parameters
    ----------
    path
        The folder that `make_set` wrote.

    Attributes
    ----------
    path
        The folder.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._info = read_set_info(self.path)

    @property
    def manifest(self) -> "pd.DataFrame":
        """One row an image, with the properties measured on its pixels."""
        return self._frame(MANIFEST, _manifest_columns(self._info))

    @property
    def audit(self) -> "pd.DataFrame":
        """How well each cue predicts the answer, for each condition and level."""
        return self._frame(_AUDIT, audit.COLUMNS)

    def _frame(self, name: str, columns: Sequence[Column]) -> "pd.DataFrame":
        return tables.frame(tables.read_rows(self.path / name, columns, "Make the set again."), columns)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<StimulusSet {self.path}: {self._info.images:,} stimuli>"

    def __str__(self) -> str:
        found = (self.path / _AUDIT_TEXT).read_text(encoding="utf-8")
        return f"{found}{self._info.images:,} stimuli in {self.path}, with {MANIFEST}, {_AUDIT} and {_SHEET}."


def _manifest_columns(info: SetInfo) -> list[Column]:
    return [
        *MANIFEST_COLUMNS,
        *(Column(f"stim_{name}", kind) for name, kind in info.columns.items()),
        *dict.fromkeys(file_column(part) for look in info.looks.values() for part in look.parts[:-1]),
        *([SPLIT_COLUMN] if info.spec["splits"] else []),
    ]


def make_set(
    spec: Source,
    out: PathLike,
    *,
    set: Overrides = (),
    cores: int | None = None,
    cluster: str | None = None,
    progress: bool = True,
) -> StimulusSet:
    """Draw a stimulus set, with its manifest, contact sheet and audit.

    Parameters
    ----------
    spec
        A set's specification: a YAML file, the name of a built-in or a mapping.
    out
        A new or empty folder.
    set
        Changes to its keys, by path, such as `{"repeats": 10}`.
    cores
        How many to use. By default all. The result is the same.
    cluster
        The address of a Dask scheduler whose workers share the output folder.
    progress
        Whether to show a line of progress on stderr.

    Returns
    -------
    StimulusSet
        The finished set.

    Raises
    ------
    InputError
        If an argument or a file is wrong. Nothing has been started.
    """
    document, folder = loader.read(spec, "sets")
    loaded, out = loader.validate(SetSpec, document, folder, set), Path(out)
    check_count("cores", cores, 1, 1024)
    if out.exists() and not (out.is_dir() and ((out / UNFINISHED).exists() or not any(out.iterdir()))):
        raise InputError(
            f"{argument('out', out)}: this is not an empty folder, and a set is never written over anything"
        )
    info = _describe(loaded)
    way_on = "The set is not whole. The same command makes it anew."
    with writing(out, way_on), contextlib.ExitStack() as stack:
        remote = stack.enter_context(connected(cluster, out))
        out.mkdir(parents=True, exist_ok=True)
        (out / UNFINISHED).write_text("This set is not whole. Run `yoked stimuli` for it again.\n", encoding="utf-8")
        stack.enter_context(locked(out))
        (out / MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(out / IMAGES, ignore_errors=True)
        (out / IMAGES).mkdir()
        jobs = _jobs(loaded, out.resolve())
        chunks = remote.map(draw, jobs) if remote else _on_cores(jobs, 1 if info.images <= 4 * _CHUNK else cores)
        stack.enter_context(contextlib.closing(chunks))
        count = Count(total=info.images)
        stack.enter_context(showing(count.progress, "images", shown=progress))
        _write(loaded, info, out, itertools.chain.from_iterable(chunks), count)
    discard(out / ".lock")
    return StimulusSet(out)


def _describe(spec: SetSpec) -> SetInfo:
    looks, d_primes = {}, defaultdict[str, dict[str, float]](dict)
    for cell in spec.cells():
        sample = cell.kind.render(cell.level, 0)
        if not all(isinstance(part, Picture) for part in sample.parts.values()):
            raise InputError(f"A set holds still images, and {cell.kind.kind} also shows text or a clip.")
        if sample.typical_d_prime is not None:
            d_primes[cell.condition][number_text(cell.level or 0)] = round(sample.typical_d_prime, 6)
        looks[cell.condition] = Look(
            options=sample.options,
            parts=tuple(sample.parts),
            boxes=sample.boxes,
            studied=sample.studied,
            in_turn=sample.in_turn,
            typical_d_primes=d_primes[cell.condition],
        )
    return SetInfo(
        images=len(spec.cells()) * spec.repeats,
        spec=spec.model_dump(mode="json"),
        looks=looks,
        columns={column.name: column.type for cell in spec.cells() for column in cell.kind.columns()},
        versions={name: metadata.version(name) for name in ("yoked", "numpy", "pillow")},
    )


def _jobs(spec: SetSpec, out: Path) -> Iterator[Job]:
    for index, orders in itertools.groupby(spec.orders(), lambda order: order.cell):
        cell = spec.cells()[index]
        while seeds := [order.seed for order in itertools.islice(orders, _CHUNK)]:
            yield Job(out, cell.kind, cell.level, seeds)


def _on_cores(jobs: Iterable[Job], cores: int | None) -> Generator[list[Drawn], None, None]:
    """In order. A few rounds at a time, so that results never pile up ahead of the manifest."""
    if cores == 1:
        yield from map(draw, jobs)
        return
    import joblib

    waiting = iter(jobs)
    with joblib.Parallel(cores or -1, batch_size=1) as parallel:
        while some := list(itertools.islice(waiting, 16 * joblib.effective_n_jobs(cores or -1))):
            yield from parallel(joblib.delayed(draw)(job) for job in some)


def _write(spec: SetSpec, info: SetInfo, out: Path, drawn: Iterator[Drawn], count: Count) -> None:
    columns, found = _manifest_columns(info), audit.Audit()
    form, partial = tables.Format(columns, {}), out / f".{MANIFEST}.new"
    fingerprints = {split: array("Q") for split in spec.splits}
    samples: dict[int, list[Row]] = {}
    with partial.open("wb") as manifest:
        manifest.write(tables.header(columns))
        for order, (files, sha256, correct, properties) in zip(spec.orders(), drawn, strict=True):
            cell = spec.cells()[order.cell]
            look = info.looks[cell.condition]
            row: Row = {"condition": cell.condition, "level": cell.level, "stimulus_seed": order.seed}
            row |= {"stimulus_sha256": sha256, "correct_response": correct}
            row |= zip(file_columns(look.parts), files, strict=True)
            row |= {f"stim_{name}": value for name, value in properties.items()}
            if order.split:
                row["split"] = order.split
                fingerprints[order.split].extend(int(Path(name).stem[:16], 16) for name in files)
            manifest.write(form.line(row))
            found.add(cell.condition, cell.name, look.options, correct, properties)
            if len(shown := samples.setdefault(order.cell, [])) < ACROSS:
                shown.append(row)
            count.add()
    _check_splits(fingerprints)
    rows = list(found.rows())
    replace_file(
        out / _AUDIT, tables.header(audit.COLUMNS) + b"".join(map(tables.Format(audit.COLUMNS, {}).line, rows))
    )
    replace_file(out / _AUDIT_TEXT, (audit.in_words(rows) + "\n").encode())
    contact_sheet(out, spec.cells(), info.looks, samples).save(out / _SHEET)
    replace_file(out / SET_INFO, info.model_dump_json(indent=1).encode())
    rename(partial, out / MANIFEST)
    (out / UNFINISHED).unlink()


def _check_splits(fingerprints: dict[str, "array[int]"]) -> None:
    for (one, first), (other, second) in itertools.combinations(fingerprints.items(), 2):
        if common := len(np.intersect1d(first, second)):
            raise YokedError(
                f"The splits {quote(one)} and {quote(other)} would have {common} image(s) in common, since this "
                "stimulus has so few different ones. Use fewer repeats, or a larger stimulus."
            )
