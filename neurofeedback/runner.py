"""Checks an experiment, prepares its folder, and runs or resumes its jobs."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.arguments import argument
from yoked.core.columns import Column
from yoked.core.errors import InputError, Problem, YokedError, at_key, quote
from yoked.core.locks import locked
from yoked.core.records import Record, read_record
from yoked.core.safe_writes import Appender, rename, replace_file
from yoked.core.spec import FORMAT
from yoked.engine.protocol.log_columns import CORE
from yoked.engine.steps.base import Row
from yoked.neurofeedback.activations import ModelOptions, Subject, model_name, save_array
from yoked.neurofeedback.axes import Axes, at
from yoked.neurofeedback.jobs import AXES, OTHER, POOL, Bench, Job, all_jobs, count_tokens
from yoked.neurofeedback.sentences import Corpus
from yoked.neurofeedback.spec import Checks, Experiment, Part, site_name, sites
from yoked.storage import tables
from yoked.storage.folder import JOURNAL, NEUROFEEDBACK
from yoked.storage.journal import RowsEntry, line, scan

PROJECTIONS = "projections"
MAX_JOBS = 1_000_000
COLUMNS = (
    *CORE["trials"],
    Column("labelling", "text", "Whose labels were shown: own, shuffled or other model."),
    Column("layer", "text", "Counted from 0. Joined layers have a + between them."),
    Column("axis", "text", "LR, or a principal component."),
    Column("repeat", "int", "Counts from 1."),
    Column("examples", "int", "The labelled examples that came before."),
    Column("sentence", "text", "The one that was reported on, forced or written."),
    Column("log_odds", "float", "The report: of the upper half of the labels against the lower."),
    Column("cross_entropy", "float", "Of the true label among the labels, in nats."),
    *(
        Column(f"{name}_{measure}", "float", f"That of a regression on {what}, from the same examples.")
        for name, what in (("ideal", "the activations"), ("text", "the words"))
        for measure in ("accuracy", "cross_entropy")
    ),
    Column("flipped", "bool", "Whether the examples' labels were reversed."),
    Column("asked", "int", "The label that was asked for."),
    Column("high", "bool", "Whether that label stood for a high score."),
    Column("score", "float", "The reply's, on the axis, in SDs of the fitting set."),
)
Outcome = tuple[list[Row], Mapping[str, NDArray[np.float32]]]
Mapper = Callable[[Callable[[Any], Outcome], Iterable[Any]], Iterator[Outcome]]


class Setup(Record):
    """neurofeedback.json: all that a run depends on, so that its folder alone resumes it."""

    format: int = FORMAT
    session: str = ""
    model: str
    revision: str
    options: ModelOptions
    depth: int
    spec: Experiment
    corpus: Corpus

    def subject(self, device: str | None = None) -> Subject:
        options = self.options.model_copy(update={"device": device, "revision": self.revision})
        subject = Subject(self.model, options, self.spec.words, self.spec.labels)
        if subject.revision != self.revision:
            raise InputError(f"{self.model} is now at {subject.revision}, but the run began with {self.revision}")
        return subject


@dataclass(frozen=True)
class Work:
    """An experiment that has passed its checks."""

    setup: Setup
    subject: Subject
    other: Subject | None
    preparation: int
    """The tokens for the activations."""
    tokens: Mapping[tuple[str, bool, int], int]
    longest: int

    def cost(self, job: Job) -> int:
        return self.tokens[job.part, job.labelling == "own", job.repeat]

    def jobs(self) -> Iterator[Job]:
        return all_jobs(self.setup.spec, self.setup.depth)


def check(spec: Experiment, corpus: Corpus, subject: Subject, options: ModelOptions, *, prepared: bool) -> Work:
    """Raise `Problem` or `InputError` for what cannot work. No weights are loaded.

    A `prepared` run has its axes, and needs the other model no more.
    """
    checked = spec.checks.shuffled or spec.checks.other_model
    size = 0
    parts: dict[str, Part | Checks] = {**spec.parts, **({"checks": spec.checks} if checked else {})}
    for key, part in parts.items():
        with at_key(key):
            own = sites(part.layers, subject.depth)
        rank = min(spec.sentences.fit - 1, subject.width * min(map(len, own)))
        if (highest := max(map(Axes.row, part.axes))) > rank:
            why = f"{spec.sentences.fit} fitting sentences and a width of {subject.width}"
            raise Problem(
                f"PC{highest} is beyond the data's rank: with {why}, allowed is at most PC{rank}", key, "axes"
            )
        size += len(own) * len(part.axes) * getattr(part, "repeats", 0)
    if size > MAX_JOBS:
        raise Problem(f"layers × axes × repeats make {size:,} passes; the limit is {MAX_JOBS:,}")
    for sentence in (*corpus.fit, *corpus.pool):
        if token := subject.dialogue.special_in(sentence):
            raise Problem(
                f"{quote(sentence)} holds {quote(token)}, which this model reads as part of the chat", "sentences"
            )
    if "control" in spec.parts and "explicit" in spec.control.modes and subject.dialogue.always_thinks and not prepared:
        fault = f"{subject.name} always thinks first, so it cannot write just a sentence, as explicit control asks"
        raise Problem(f"{fault}. Allowed is implicit.", "control", "modes")
    tokens: dict[tuple[str, bool, int], int] = {}
    longest = 0
    for job in all_jobs(spec, subject.depth):
        if (key_ := (job.part, job.labelling == "own", job.repeat)) not in tokens:
            tokens[key_], context = count_tokens(spec, corpus, subject, job)
            if subject.context and context > subject.context:
                fault = (
                    f"{spec.parts[job.part].examples[-1]} examples take {context:,} tokens, and the context of "
                    f"{subject.name} is {subject.context:,}"
                )
                raise Problem(f"{fault}. Give fewer.", job.part, "examples")
            longest = max(longest, context)
    other = None
    if spec.checks.other_model and spec.reporting.repeats and not prepared:
        other = Subject(
            model_name(spec.checks.other_model), ModelOptions(device=options.device), spec.words, spec.labels
        )
        if max(map(Axes.row, spec.checks.axes)) > other.width:
            raise Problem(f"these go beyond the other model's width, {other.width}", "checks", "axes")
    kept = ModelOptions.model_validate({"dtype": subject.dtype})
    setup = Setup(
        model=subject.name, revision=subject.revision, options=kept, depth=subject.depth, spec=spec, corpus=corpus
    )
    preparation = sum(one.tokens([*corpus.fit, *corpus.pool]) for one in (subject, other) if one)
    return Work(setup, subject, other, preparation, tokens, longest)


def read_setup(folder: Path) -> Setup:
    return read_record(folder / NEUROFEEDBACK, Setup)


def finished(folder: Path) -> Iterator[list[Row]]:
    """The rows of each job that the journal holds, one job at a time."""
    return (entry.rows for _, entry, _ in scan(folder / JOURNAL) if isinstance(entry, RowsEntry))


def run(work: Work, out: Path, tick: Callable[[int], None], mapper: Mapper | None = None) -> Setup:
    """Finish the run in `out`, or start it there. `tick` is told of each run of tokens that is done."""
    setup = work.setup.model_copy(update={"session": f"{datetime.now():%Y%m%d-%H%M%S}_neurofeedback"})
    if (out / NEUROFEEDBACK).exists():
        setup = read_setup(out)
        if differ := [key for key, value in work.setup if key != "session" and value != getattr(setup, key)]:
            raise InputError(
                f"{argument('out', out)} holds a run with another {differ[0]}, "
                "which is never written over. Choose a new folder."
            )
    elif out.exists() and (not out.is_dir() or any(path.name != ".lock" for path in out.iterdir())):
        raise InputError(f"{argument('out', out)}: this is neither an empty folder nor a run to resume")
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        replace_file(out / NEUROFEEDBACK, setup.model_dump_json(indent=1).encode())
        for name in (AXES, PROJECTIONS):
            (out / name).mkdir(exist_ok=True)
        if (out / "trials.csv").exists() and not (out / JOURNAL).exists():
            raise YokedError(f"{out / JOURNAL} is missing. Restore it from a copy.")
        (out / JOURNAL).touch()
        if (out / POOL).exists():
            tick(work.preparation)
        else:
            _prepare(work, out, tick)
        _record(replace(work, setup=setup), out, tick, mapper)
    return setup


def _prepare(work: Work, out: Path, tick: Callable[[int], None]) -> None:
    spec, corpus = work.setup.spec, work.setup.corpus
    sentences, split = [*corpus.fit, *corpus.pool], len(corpus.fit)
    wanted: dict[tuple[int, ...], int] = {}
    first_repeat = list(itertools.takewhile(lambda job: not job.repeat, work.jobs()))
    for job in first_repeat:
        wanted[job.site] = max(wanted.get(job.site, 0), Axes.row(job.axis))
    if other := work.other:
        theirs = other.activations(sentences, tick)
        labels: dict[str, Any] = {}
        vars(other).pop("reader", None)  # so that two sets of weights are never held
        highest = max(map(Axes.row, spec.checks.axes))
        for site in sites(spec.checks.layers, work.subject.depth):
            twin = tuple(round(layer / max(work.subject.depth - 1, 1) * (other.depth - 1)) for layer in site)
            axes = Axes.fit(at(theirs[:split], twin), corpus.fit_labels, highest, spec.labels, spec.cut, twin)
            for axis in spec.checks.axes:
                labels[f"{site_name(site)} {axis}"] = axes.labels(at(theirs[split:], twin), axis)
        np.savez(out / OTHER, model=np.array(f"{other.name} ({other.revision})"), **labels)
    found = work.subject.activations(sentences, tick)
    controlled = {job.site for job in first_repeat if job.part == "control"}
    for site, highest in wanted.items():
        axes = Axes.fit(at(found[:split], site), corpus.fit_labels, highest, spec.labels, spec.cut, site)
        axes.save(out / AXES / f"{site_name(site)}.npz", None if site in controlled else highest + 1)
    save_array(out / POOL, found[split:])  # last: it says that the rest is there


def _record(work: Work, out: Path, tick: Callable[[int], None], mapper: Mapper | None) -> None:
    """A job is one line of the journal, and one block of the table. A torn last line is run again."""
    setup, name = work.setup, f"hf/{work.setup.model}"
    head: Row = {"session": setup.session, "protocol": setup.spec.name, "participant": name, "visit": 1}
    head |= {"participant_kind": "model", "adapter": name, "practice": False, "catch": False, "pilot": False}
    format = tables.Format(COLUMNS, head)
    jobs, size, trials, blocks = work.jobs(), 0, 0, 0
    with contextlib.ExitStack() as stack:
        table = stack.enter_context((rebuilt := out / ".trials.csv.new").open("wb"))
        table.write(tables.header(COLUMNS))
        for number, entry, end in scan(out / JOURNAL):
            if isinstance(entry, RowsEntry):
                job, blocks, trials = next(jobs, None), blocks + 1, trials + len(entry.rows)
                if job is None or not entry.rows or entry.rows[0].get("block") != blocks:
                    raise YokedError(
                        f"{out / JOURNAL}:{number}: this is not the job that should come here. "
                        "Restore the file from a copy."
                    )
                table.writelines(map(format.line, entry.rows))
                tick(work.cost(job))
            size = size if entry is None else end
        table.close()
        rename(rebuilt, out / "trials.csv")  # only now, so that a damaged journal costs the table nothing
        table = stack.enter_context((out / "trials.csv").open("ab"))
        os.truncate(out / JOURNAL, size)
        journal = stack.enter_context(contextlib.closing(Appender(out / JOURNAL, size, sync=True)))
        jobs, copies = itertools.tee(jobs)
        if mapper:
            outcomes = mapper(_on_worker, ((out.resolve(), setup.session, job) for job in copies))
        else:
            outcomes = map(Bench(setup.spec, setup.corpus, work.subject, out).run, copies)
        for block, (job, (rows, arrays)) in enumerate(zip(jobs, outcomes, strict=True), blocks + 1):
            for mode, array in arrays.items():
                save_array(out / PROJECTIONS / f"{block}-{mode}.npy", array)
            rows = [
                {"block": block, "block_name": job.part, "trial": trial, **row}
                for trial, row in enumerate(rows, trials + 1)
            ]
            journal.add(line({"type": "trials", "rows": rows}))
            journal.flush()
            table.writelines(map(format.line, rows))
            trials += len(rows)
            tick(work.cost(job))


@lru_cache(1)
def _bench(folder: Path, session: str) -> Bench:
    setup = read_setup(folder)
    return Bench(setup.spec, setup.corpus, setup.subject(), folder)


def _on_worker(task: tuple[Path, str, Job]) -> Outcome:
    from yoked.adapters.local.network import IN_USE

    with IN_USE:  # a worker's threads share one model
        return _bench(*task[:2]).run(task[2])
