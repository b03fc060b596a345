"""An analysis plan: every choice that could be made after seeing the data, in one file."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BeforeValidator, Field, model_validator

from yoked.analysis.stats.cases import MIN_TRIALS
from yoked.analysis.stats.global_estimates import SMALLEST_EFFECT
from yoked.analysis.stats.routing import GAIN
from yoked.analysis.stats.second_order import Binning
from yoked.core.arguments import PathLike, argument
from yoked.core.errors import InputError, Problem, quote
from yoked.core.key_paths import texts_in
from yoked.core.spec import Name, OneOrMore, Spec, Text, Versioned
from yoked.core.text_files import read_bytes
from yoked.core.yaml_document import MAX_BYTES, Document, parse, read_document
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
    """Trials to leave out, besides practice and catch trials. The rules on RT apply to people alone."""

    first: int = Field(default=0, ge=0)
    """So many from the start of each session's task, while a staircase settles."""
    repeated: bool = True
    """Those that a person may have seen twice, after a pause or a reload."""
    dropped_frames_above: int | None = Field(default=None, ge=0)
    """Those with more dropped frames."""
    rt_below_ms: float | None = Field(default=None, ge=0)
    """Faster ones."""
    rt_above_ms: float | None = Field(default=None, ge=0)
    """Slower ones."""
    rt_sd_above: float | None = Field(default=None, gt=0)
    """Those more SDs from the session's mean RT."""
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
        return {*(self.primary or ()), *self.equivalence, *compared}

    @property
    def columns(self) -> set[str]:
        """Every word of it that may name a column, the exclusions aside."""
        others = {"description", "exclude", "pool", "arms", "names", "same_tasks", "contrasts", "routing", "binning"}
        return set(texts_in(self.model_dump(mode="json", exclude=others)))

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
