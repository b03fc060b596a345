"""An analysis plan: every choice that could be made after seeing the data, in one file."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from yoked.analysis.stats.cases import MIN_TRIALS
from yoked.analysis.stats.estimates import RESAMPLES, Bootstrap
from yoked.analysis.stats.global_estimates import SMALLEST_EFFECT
from yoked.analysis.stats.second_order import Binning
from yoked.engine.scales import Probability
from yoked.protocols.document import MAX_BYTES, Document, parse
from yoked.protocols.loader import Overrides, read, validate
from yoked.stimuli.errors import InputError
from yoked.stimuli.spec import Name, OneOrMore, Spec, Text, Versioned
from yoked.stimuli.text_files import read_bytes

Names = Annotated[tuple[Name, ...], OneOrMore()]
Poolable = Literal["protocol", "condition", "options", "version", "yoking"]


class SessionRules(Spec):
    """Sessions to leave out. Shares are of the trials that are neither practice nor catch, before any is excluded."""

    ids: Names = ()
    """Participants or sessions, by name."""
    unfinished: bool = False
    """Those that did not run to the end."""
    pilots: bool = True
    """Pilots, unless every session is one."""
    invalid_above: Probability | None = None
    """Those with a larger share of trials without a valid response. Opting out is valid."""
    accuracy_below: Probability | None = None
    """Those with a lower accuracy, over all tasks."""
    catch_accuracy_below: Probability | None = None
    """Those with a lower share of catch trials right."""
    one_rating_above: Probability | None = None
    """Those that gave one confidence rating on a larger share of trials."""


class TrialRules(Spec):
    """Trials to leave out, besides practice and catch trials. The rules on RT apply to people alone."""

    first: int = Field(default=0, ge=0)
    """So many from the start of each session's task, while a staircase settles."""
    repeated: bool = False
    """Those that a person may have seen twice."""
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
    """Such as `openai/gpt-4o`, or `[sim/sdt, yoked]`."""
    against: Names
    """Such as `human`."""
    measures: Names = ()
    """Columns of participants.csv. By default the main ones."""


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
    contrasts: tuple[Contrast, ...] | None = None
    """By default each arm against the people of its protocol or, without people, against its first arm."""
    bins: int | None = Field(default=None, ge=2, le=100)
    """Levels of confidence for meta-d′. By default up to 11 points stay as they are, and more get 4 bins."""
    binning: Binning = "quantile"
    """`quantile`, within each session and never through a tie, or `equal-width` over the scale."""
    padding: float | None = Field(default=None, ge=0, le=10)
    """Added to each cell of the table for meta-d′. By default 1 / (2 × ratings)."""
    min_trials: int = Field(MIN_TRIALS, ge=10)
    """With fewer, a session's d′, AUROC2 and the like are left empty. meta-d′ needs twice as many."""
    smallest_effect: float = Field(SMALLEST_EFFECT, gt=0, lt=1)
    """The smallest partial correlation that counts as an estimate following confidence or accuracy."""
    covariate: Name | None = None
    """A number for each participant, such as a field, on which the learning model's asymmetries may depend."""
    rescale_confidence: bool = False
    """Feeds ordinal scales, as 0 to 1, to the learning model. Only for reproducing Katyal and others' analysis."""
    routing_cheap: Names = ()
    """The cheap arm, named as in a contrast, where no logged cost tells. By default the less accurate one."""
    routing_costs: tuple[Annotated[float, Field(ge=0, le=1e9)], Annotated[float, Field(gt=0, le=1e9)]] | None = None
    """What a call to the cheap and to the strong arm costs, such as `[1, 20]`, where no logged cost tells."""
    routing_gain: float = Field(0.8, gt=0, le=1)
    """The share of the strong arm's advantage in accuracy that a threshold must win."""
    resamples: int = Field(RESAMPLES, ge=100, le=20_000)
    """For each bootstrap interval."""
    seed: int = Field(default=0, ge=0)
    """Of the bootstrap."""

    @property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.resamples, self.seed)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that most statistics share."""
        return {"min_trials": self.min_trials, "resamples": self.resamples, "seed": self.seed}


@dataclass(frozen=True)
class Planned:
    """A plan, and where it came from."""

    plan: Plan
    document: Document
    file: str | None = None
    sha256: str | None = None

    @property
    def changed(self) -> list[str]:
        """The keys that were set from outside the file."""
        return list(self.document.overrides.values())

    def refusal(self, message: str, *path: str | int) -> InputError:
        return InputError(self.document.report(path, message))


def load_plan(path: Path | None, overrides: Overrides = ()) -> Planned:
    if path is None:
        document = parse("format: 1", "the plan")
        return Planned(validate(Plan, document, Path(), overrides), document)
    digest = hashlib.sha256(read_bytes(path, MAX_BYTES)).hexdigest()
    document, folder = read(path)
    return Planned(validate(Plan, document, folder, overrides), document, path.name, digest)
