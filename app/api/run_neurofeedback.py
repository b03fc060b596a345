"""Neurofeedback experiments: the public call."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from yoked.analysis.report import page
from yoked.core.arguments import PathLike, argument
from yoked.core.errors import InputError, Problem, printable
from yoked.core.progress import Count, showing
from yoked.core.yaml_document import Document
from yoked.neurofeedback import effects, runner, summary
from yoked.neurofeedback.activations import ModelOptions, Subject, model_name
from yoked.neurofeedback.jobs import POOL
from yoked.neurofeedback.sentences import corpus
from yoked.neurofeedback.spec import Experiment
from yoked.protocols import loader
from yoked.protocols.loader import Overrides
from yoked.runner.execute.cluster import connected
from yoked.runner.messages import Printed, command
from yoked.runner.session.reading import Interrupted
from yoked.storage.folder import is_neurofeedback


@dataclass(frozen=True)
class Neurofeedback(Printed):
    """What a neurofeedback run found or, after a dry run, what it would read.

    Attributes
    ----------
    tokens
        The most that the run reads. Cached activations and short replies make it fewer.
    context_tokens
        The longest context that it needs.
    tables
        `findings`, `reporting`, `control`, `off_target` and `accumulation`. A dry run has none.
    findings
        In plain words.
    report
        report.html, in the run's folder.
    """

    tokens: int
    context_tokens: int
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict, repr=False)
    findings: tuple[str, ...] = field(default=(), repr=False)
    report: Path | None = None

    def __str__(self) -> str:
        if not self.report:
            return f"At most {self.tokens:,} tokens, with contexts of up to {self.context_tokens:,}. Nothing was run."
        return "\n".join(map(printable, [*self.findings, f"Report: {self.report}"]))


def run_neurofeedback(
    spec: PathLike,
    *,
    model: str | None = None,
    out: PathLike | None = None,
    set: Overrides = (),
    options: Mapping[str, object] | None = None,
    dry_run: bool = False,
    cluster: str | None = None,
    progress: bool = True,
) -> Neurofeedback:
    """Test a local model's access to its own activations. The same call again resumes a run.

    Parameters
    ----------
    spec
        A YAML file or the name of a built-in. Or a run's folder, which resumes with its own model and
        sentences.
    model
        A Hugging Face chat model, by name or folder.
    out
        A new folder, or one whose run is to resume.
    set
        Changes to the spec's keys, by path.
    options
        `device`, `dtype` or `revision`.
    dry_run
        Only check the spec and count its tokens.
    cluster
        The address of a Dask scheduler whose workers share the output folder.
    progress
        Whether to show a line of progress on stderr.

    Returns
    -------
    Neurofeedback
        The tables, the findings and the report.

    Raises
    ------
    InputError
        If an argument or a file is wrong. Nothing has been started.
    """
    chosen = loader.validate(ModelOptions, Document(argument("options"), dict(options or {})), Path())
    if is_neurofeedback(Path(spec)):
        if model or out or set or chosen.revision or chosen.dtype:
            raise InputError(
                f"{spec} is a run, and resumes as it began. "
                f"Only {argument('options', 'device')} and {argument('cluster')} can go with it."
            )
        setup, out, document = runner.read_setup(Path(spec)), spec, Document(os.fspath(spec))
        chosen = setup.options.model_copy(update={"device": chosen.device})
        loaded, sentences, subject = setup.spec, setup.corpus, setup.subject(chosen.device)
    else:
        if model is None or (out is None and not dry_run):
            raise InputError(
                f"Name the model with {argument('model')}, and a folder for the run with {argument('out')}."
            )
        document, folder = loader.read(os.fspath(spec), "neurofeedback")
        loaded, name = loader.validate(Experiment, document, folder, set), model_name(os.fspath(model))
        sentences = corpus(loaded.sentences, folder)
        subject = Subject(name, chosen, loaded.words, loaded.labels)
    prepared = out is not None and (Path(out) / POOL).exists()
    try:
        work = runner.check(loaded, sentences, subject, chosen, prepared=prepared)
    except Problem as problem:
        raise InputError(document.report(problem.path, str(problem))) from None
    total = work.preparation + sum(map(work.cost, work.jobs()))
    if dry_run or out is None:
        return Neurofeedback(total, work.longest)

    folder, count = Path(out), Count(total=total)
    with connected(cluster, folder) as remote, showing(count.progress, "tokens", shown=progress):
        try:
            setup = runner.run(work, folder, count.add, remote.map if remote else None)
        except KeyboardInterrupt:
            raise Interrupted(
                f"Stopped. Every finished repeat is saved. To go on: {command('yoked', 'resume', folder)}"
            ) from None
    tables = effects.tables(folder, setup)
    built = summary.page(folder, setup, tables)
    findings = tuple(text for section in built.sections for text in section.findings)
    return Neurofeedback(total, work.longest, built.tables, findings, page.write(built, folder, all_figures=True))
