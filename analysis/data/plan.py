"""An analysis plan: every choice that could be made after seeing the data, in one file."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from yoked.analysis.data.frames import Mask, floats
from yoked.analysis.stats.cases import MIN_TRIALS
from yoked.analysis.stats.global_estimates import SMALLEST_EFFECT
from yoked.analysis.stats.routing import GAIN
from yoked.analysis.stats.second_order import Binning
from yoked.core.arguments import PathLike, argument
from yoked.core.errors import InputError, Problem, no_such, quote
from yoked.core.spec import ColumnName, Name, OneOrMore, Spec, Text, Versioned, find_all
from yoked.core.text_files import read_bytes
from yoked.core.yaml_document import MAX_BYTES, Document, parse, read_document
from yoked.engine.protocol.factors import as_number
from yoked.engine.scales import Probability
from yoked.protocols.loader import Overrides, validate

Names = Annotated[tuple[Name, ...], OneOrMore()]
Poolable = Literal["protocol", "condition", "options", "version", "yoking"]


class SessionRules(Spec):
    """Sessions to leave out. Shares are of the trials that are neither practice nor catch, before any is excluded."""

    ids: Names = ()
    """Participants or sessions, by name."""
    withdrew: Names = ()
    """Those who withdrew their consent, by name. No table or export holds them, or what was yoked to them."""
    unfinished: bool = False
    """Those that did not run to the end."""
    pilot: bool = True
    """Pilots, unless every session is one."""
    invalid_above: Probability | None = None
    """Those with a larger share of trials without a valid response. Opting out is valid."""
    accuracy_below: Probability | None = None
    """Those with a lower accuracy, over all tasks."""
    catch_accuracy_below: Probability | None = None
    """Those with a lower share of catch trials right."""
    failed_checks_above: int | None = Field(default=None, ge=0)
    """Those that failed more of their forms' attention checks."""
    one_rating_above: Probability | None = None
    """Those that gave one confidence rating on a larger share of trials."""


class TrialRules(Spec):
    """Trials to leave out, besides practice and catch trials. The rules on RT leave a model's trials alone."""

    first: int = Field(default=0, ge=0)
    """So many from the start of each session's task, while a staircase settles."""
    repeated: bool = True
    """Those that a person may have seen twice, after a pause or a reload."""
    dropped_frames_above: int | None = Field(default=None, ge=0)
    """Those with more dropped frames."""
    overrun_ms_above: float | None = Field(default=None, ge=0)
    """Those on which a screen or a frame stayed too long by more than this."""
    rt_below_ms: float | None = Field(default=None, ge=0)
    """Faster ones."""
    rt_above_ms: float | None = Field(default=None, ge=0)
    """Slower ones."""
    rt_sd_above: float | None = Field(default=None, gt=0)
    """Those more SDs from the session's mean RT."""
    rt_mad_above: float | None = Field(default=None, gt=0)
    """Those more MADs from the median RT of the session's task. A MAD is scaled to equal a normal SD; 2.5 is usual."""
    where: dict[Name, Names] = Field(default_factory=dict)
    """`{column: value or values}`: those in which any of these columns holds such a value."""


class Exclusions(Spec):
    """Each is counted in the report, under the first rule that it meets."""

    sessions: SessionRules = SessionRules()
    """Whole sessions."""
    trials: TrialRules = TrialRules()
    """Single trials."""


class Contrast(Spec):
    """One arm minus another. Name each by its adapter, condition, protocol or kind, or by a list of these."""

    of: Names
    """Such as `openai/MODEL`, or `[sim/sdt, yoked]`."""
    against: Names
    """Such as `human`."""
    measures: Names = ()
    """Any that the report has. They are primary claims. By default the plan's primary measures."""


class Derived(Spec):
    """A column from an earlier trial of the same block. It is made before any trial is excluded."""

    previous: Name | None = None
    """The column whose earlier value it holds, such as `correct`."""
    changed: Name | None = None
    """Or the column, such as `task`, that it compares with its earlier value. It then holds `repeat` or `switch`."""
    back: int = Field(default=1, ge=1, le=100)
    """How many trials earlier."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.previous is None) == (self.changed is None):
            raise Problem("give either `previous` or `changed`")
        return self


class PlannedEffect(Spec):
    """How a measure depends on columns that vary within a session. It is a primary claim."""

    of: Names = Field(default=("mean_rt_ms",), min_length=1)
    """Any measures that a single session has, such as `accuracy` or `d_prime`."""
    by: Names = Field(default=(), max_length=3)
    """A column whose values are compared or, for an interaction, several."""
    per: Name | None = None
    """A column of numbers, for a slope. With `by`, the effect is the difference between slopes."""
    where: dict[Name, Names] = Field(default_factory=dict)
    """`{column: value or values}`: only the trials that hold these. For a column of `by`, this also gives the order."""
    response: Name | None = None
    """The name of a step, whose response is analysed in place of the task's own."""
    name: ColumnName | None = None
    """What to call it in tables and in the rest of the plan, if it is a single effect."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.by or self.per or self.where or self.response):
            raise Problem("give a column in `by` or `per`")
        if len({*self.by, self.per}) <= len(self.by):
            raise Problem("a column may come only once in `by` and `per`")
        return self


class LearningPlan(Spec):
    """The model of asymmetric learning."""

    covariate: Name | None = None
    """A column with one number for each session, such as a field, on which the asymmetries may depend."""
    rescale_confidence: bool = False
    """Feeds ordinal scales, as 0 to 1, to the model. Only for reproducing Katyal and others' analysis."""


class RoutingPlan(Spec):
    """Routing from a cheap arm to a strong one. What is given here holds, whatever costs were logged."""

    report: bool = False
    """Asks for routing, as does any other key here."""
    cheap: Names = ()
    """The cheap arm, named as in a contrast. By default the one that cost less or, failing that, is less accurate."""
    cheap_cost: float | None = Field(default=None, ge=0, le=1e9)
    """What one call to the cheap arm costs, in any unit."""
    strong_cost: float | None = Field(default=None, gt=0, le=1e9)
    """What one call to the strong arm costs, in the same unit."""
    gain: float = Field(default=GAIN, gt=0, le=1)
    """The share of the strong arm's advantage in accuracy that a threshold must win."""

    @property
    def asked(self) -> bool:
        return self.model_dump() != RoutingPlan().model_dump()

    @model_validator(mode="after")
    def _has_both_costs(self) -> Self:
        if (self.cheap_cost is None) != (self.strong_cost is None):
            raise Problem("give both cheap_cost and strong_cost, or neither")
        return self


class Settings(TypedDict):
    """The arguments that most statistics share."""

    min_trials: int
    resamples: int | None
    seed: int


def _as_names(given: object) -> object:
    """Gives one message for a value that is neither, in place of one for each."""
    names = {"true": True, "false": False}.get(given.lower(), [given]) if isinstance(given, str) else given
    if isinstance(names, bool) or (isinstance(names, list | tuple) and all(isinstance(one, str) for one in names)):
        return names
    raise Problem(f"found {quote(given)}; expected true, false or a list of models, such as [sdt, weighted-evidence]")


class Plan(Versioned):
    """What `yoked analyze --plan` reads."""

    description: Text = ""
    """Printed in the report."""
    exclude: Exclusions = Exclusions()
    """What to leave out."""
    pool: Annotated[tuple[Poolable, ...], OneOrMore()] = ()
    """Differences between sessions to ignore: `protocol`, `condition`, `options`, model `version`, `yoking`."""
    split: Names = ()
    """Columns whose values are to be analysed apart: `group` or `visit` parts the arms, and a factor the tasks."""
    derive: dict[ColumnName, Derived] = Field(default_factory=dict, max_length=100)
    """`{name: {previous: COLUMN}}`: new columns, for `effects`, `split` and `exclude`."""
    effects: tuple[PlannedEffect, ...] | None = Field(default=None, max_length=100)
    """By default those of each factor and condition column on RT and accuracy. `[]` asks for none."""
    arms: Annotated[tuple[Names, ...], OneOrMore()] = ()
    """The arms to analyse, in the order in which to show them. Name each as in a contrast. By default all."""
    names: dict[Name, Name] = Field(default_factory=dict)
    """`{arm: name}`: what to call an arm in the report and its tables."""
    same_tasks: dict[Name, Name] = Field(default_factory=dict)
    """`{task: task}`: the first is the same as the second, and takes its name, so that the two are compared."""
    contrasts: tuple[Contrast, ...] | None = None
    """By default each arm against the people of its protocol or, without people, against its first arm."""
    primary: Names | None = None
    """The measures of the primary claims. By default those of the design's own question."""
    equivalence: dict[Name, Annotated[float, Field(gt=0, le=1e9)]] = Field(default_factory=dict)
    """`{measure: bound}`: the smallest difference that matters, in the tables' units. “No difference” needs one."""
    standard: dict[Name, Annotated[float, Field(ge=-1e9, le=1e9)]] = Field(default_factory=dict)
    """`{task: level}`: where the two things compared are physically equal. The task's PSE is tested against it."""
    bins: int | None = Field(default=None, ge=2, le=100)
    """Bins of confidence for meta-d′. By default up to 11 points stay as they are, and more get 4 bins."""
    binning: Binning = "quantile"
    """`quantile`, within each session and never through a tie, or `equal-width` over the scale."""
    padding: float | None = Field(default=None, ge=0, le=10)
    """Added to each cell of the counts. By default 1 / (2 × ratings) for meta-d′, and 0 for models of confidence."""
    confidence_models: Annotated[bool | Names, BeforeValidator(_as_names)] = False
    """`true` fits the nine usual models of confidence to each session, and a list of names fits those."""
    confidence_measures: bool = False
    """Adds the rest of Rahnev's 17 measures of confidence, and meta-I."""
    min_trials: int = Field(MIN_TRIALS, ge=10)
    """With fewer, a session's d′, AUROC2 and the like are left empty. meta-d′ needs twice as many."""
    smallest_effect: float = Field(SMALLEST_EFFECT, gt=0, lt=1)
    """For the verdict: block estimates do not follow a term if their semipartial correlation with it is under this."""
    global_terms: Names = ()
    """Further terms for the regression of block estimates: `feedback`, or a block's mean of any numeric column."""
    covariates: Names = ()
    """Facts about a participant, such as a form's score, a field or a kept column, to relate to each measure."""
    controls: Names = ()
    """Such facts to hold equal in those relations."""
    fit_learning: bool | None = None
    """Whether to fit the learning model. By default only where some trials have feedback, or `learning` is set."""
    learning: LearningPlan = LearningPlan()
    """The model of asymmetric learning."""
    routing: RoutingPlan = RoutingPlan()
    """Routing from a cheap arm to a strong one."""
    resamples: int | None = Field(default=None, ge=100, le=20_000)
    """Gives each yoked pair's agreement a bootstrap interval of so many resamples. By default nothing is drawn."""
    seed: int = Field(default=0, ge=0)
    """Of that bootstrap, and of the halves on which routing is chosen and scored."""

    @property
    def measures(self) -> set[str]:
        """Those that it names."""
        compared = (name for contrast in self.contrasts or () for name in contrast.measures)
        affected = (name for effect in self.effects or () for name in effect.of)
        return {*(self.primary or ()), *self.equivalence, *compared, *affected}

    @property
    def columns(self) -> set[str]:
        """Every word of it that may name a column, the exclusions aside."""
        others = {"description", "exclude", "pool", "arms", "names", "same_tasks", "contrasts", "routing", "binning"}
        held = (name for effect in self.effects or () for name in effect.where)
        return {*find_all(self.model_dump(mode="json", exclude=others), str), *held}

    @property
    def settings(self) -> Settings:
        return {"min_trials": self.min_trials, "resamples": self.resamples, "seed": self.seed}


@dataclass(frozen=True)
class Planned:
    """A plan, and where it came from."""

    plan: Plan
    document: Document
    file: str | None = None
    sha256: str | None = None
    picked: bool = False
    """Whether its `arms` were given as an argument."""

    @property
    def changed(self) -> list[str]:
        """The keys that were set from outside the file."""
        return [*self.document.overrides.values(), *["arms"] * self.picked]

    def picking(self, arms: Sequence[str]) -> "Planned":
        return replace(self, plan=self.plan.model_copy(update={"arms": tuple((name,) for name in arms)}), picked=True)

    def with_rules(self, kind: Literal["sessions", "trials"], **rules: object) -> "Planned":
        """With other values for these of its exclusions."""
        exclude = self.plan.exclude
        exclude = exclude.model_copy(update={kind: getattr(exclude, kind).model_copy(update=rules)})
        return replace(self, plan=self.plan.model_copy(update={"exclude": exclude}))

    def column(self, trials: pd.DataFrame, name: str, *path: str | int) -> "pd.Series[Any]":
        """One that the plan names at this place."""
        if name not in trials:
            raise self.refusal(no_such("column", name, trials.columns), *path)
        return trials[name]

    def holds(self, trials: pd.DataFrame, name: str, values: Sequence[str], *path: str | int) -> Mask:
        """The trials whose column holds one of these values, as the plan spells them."""
        column = self.column(trials, name, *path)
        if not pd.api.types.is_numeric_dtype(column):
            return column.isin(values).to_numpy(bool)
        numbers = [{"true": 1.0, "false": 0.0}.get(value.casefold(), as_number(value)) for value in values]
        if None in numbers:
            raise self.refusal(f"found {quote(values[numbers.index(None)])}; this column holds numbers", *path)
        return np.isin(floats(column), np.array(numbers, dtype=float))

    def refusal(self, message: str, *path: str | int) -> InputError:
        if self.picked and path[:1] == ("arms",):
            return InputError(f"{argument('arms')}: {message}")
        return InputError(self.document.report(path, message))


def read_keys(path: Path, example: str) -> Document:
    """A plan or a map. Unlike a protocol, neither can start from a built-in."""
    document = read_document(path, str(path))
    if not isinstance(document.data, dict):
        raise InputError(document.report((), f"found {quote(document.data)}; expected keys, such as `{example}: …`"))
    return document


def plan_of_keys(keys: Mapping[str, Any], overrides: Overrides, file: str | None = None) -> Planned:
    """One that is given as a mapping, or that a study keeps in its `file`."""
    document = Document(f"{file}: plan" if file else "plan", dict(keys))
    plan = validate(Plan, document, Path(), overrides)
    digest = hashlib.sha256(json.dumps(dict(keys), sort_keys=True, default=str).encode()).hexdigest()
    return Planned(plan, document, file or "that was given in Python", digest)


def load_plan(given: PathLike | Mapping[str, Any] | None, overrides: Overrides = ()) -> Planned:
    if isinstance(given, Mapping):
        return plan_of_keys(given, overrides)
    if given is None:
        document = parse("format: 1", "the plan")
        return Planned(validate(Plan, document, Path(), overrides), document)
    path = Path(given)
    digest = hashlib.sha256(read_bytes(path, MAX_BYTES)).hexdigest()
    document = read_keys(path, "exclude")
    return Planned(validate(Plan, document, path.parent, overrides), document, path.name, digest)
