"""Validating a protocol, and warning of risky designs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from yoked.analysis.data.stored_protocol import factors_of
from yoked.analysis.wording import counted
from yoked.core.columns import number_text
from yoked.core.errors import printable
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Timeline
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.log_columns import table_columns
from yoked.engine.protocol.marking import start_key_clash, start_keys
from yoked.engine.protocol.warnings import warnings
from yoked.engine.rules import Rules
from yoked.engine.steps.form_item import FormItem
from yoked.protocols.loader import Overrides
from yoked.runner.messages import Printed
from yoked.runner.plan.protocol_input import ProtocolLike, read_protocol


@dataclass(frozen=True)
class Check(Printed):
    """A protocol that is valid, and what is worth knowing about it.

    Attributes
    ----------
    protocol
        As it was loaded.
    trials
        By group, with no repeats for a missed criterion.
    columns
        Those of trials.csv.
    warnings
        Each with its file, line and key.
    """

    protocol: Protocol
    trials: dict[str | None, int]
    columns: tuple[str, ...]
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        counts = ", ".join(
            counted(count, "trial") + (f" in {group}" if group else "") for group, count in self.trials.items()
        )
        verdict = f"{self.protocol.name} is valid: {counts}; {len(self.columns)} columns."
        notes = [*_conditions(self.protocol), *_scales(self.protocol)]
        return "\n".join([*(f"warning: {text}" for text in self.warnings), *notes, verdict])


def _conditions(protocol: Protocol) -> Iterator[str]:
    """What was read, and what the analysis will compare, so that a wrong default is seen."""
    stored = protocol.model_dump(mode="json") if any(task.conditions for task in protocol.tasks.values()) else {}
    for name, task in protocol.tasks.items():
        if table := task.conditions:
            factors = ", ".join(factors_of(stored, name)) or "none"
            read = f"{counted(len(table.rows), 'condition')} with {', '.join(table.columns)}"
            yield printable(f"task {name}: {read}. Factors of the analysis: {factors}.")


def _scales(protocol: Protocol) -> Iterator[str]:
    """What each option scores, so that a default which is wrong for this questionnaire is seen."""
    items = [item for form in protocol.forms() for item in form.items if item.scale]
    for (scale, scores), count in Counter((item.scale, _scores(item)) for item in items).items():
        yield printable(f"scale {scale}, {counted(count, 'item')}: {scores}")


def _scores(item: FormItem) -> str:
    if not item.options:
        return f"{number_text(item.min)} to {number_text(item.max or 0)}" + ", reversed" * item.reverse
    scores = (item.score((option,) if item.type == "ticks" else option) for option in item.options)
    texts = ("no score" if score is None else number_text(score) for score in scores)
    return ", ".join(f"{option} → {text}" for option, text in zip(item.options, texts, strict=True))


def check(protocol: ProtocolLike, *, set: Overrides = ()) -> Check:
    """Validate a protocol, and warn of risky designs.

    Parameters
    ----------
    protocol
        A YAML file, the name of a built-in, a session's folder, a mapping or a `Protocol`.
    set
        Changes to its keys, by path, such as `{"tasks.dots.level": 40}`.

    Returns
    -------
    Check
        Its trials, columns and warnings.

    Raises
    ------
    InputError
        For a fault, naming its file, line and key.

    Examples
    --------
    >>> yoked.check("first").warnings
    ()
    """
    loaded, document = read_protocol(protocol, set)
    groups: tuple[str | None, ...] = loaded.groups or (None,)
    faults = list(warnings(loaded))
    for group in groups if start_keys(loaded) else ():  # a rehearsal draws stimuli, which takes time
        rehearsal = Rehearsal(loaded, Design(seed=0, group=group), rules=Rules(participant="human"))
        if clash := start_key_clash(loaded, rehearsal.screens()):
            faults.append((("timeline",), f"no person can be run with this. {clash}"))
    return Check(
        loaded,
        {group: Timeline(loaded, Design(seed=0, group=group)).total for group in groups},
        tuple(column.name for column in table_columns(loaded)["trials"]),
        (*document.notes, *dict.fromkeys(document.report(path, message) for path, message in faults)),
    )
