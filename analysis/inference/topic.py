"""A topic: one question of an analysis, with its measures and its section of the report."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.inference.claims import Finding, Findings
from yoked.analysis.inference.contrast import Weights
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Cell, Measuring, Observations
from yoked.analysis.inference.results import Probe, Results, probed
from yoked.analysis.inference.strips import strips, strips_caption
from yoked.analysis.report.parts import Place, Section
from yoked.core.errors import InputError, quote
from yoked.core.registry import load_plugins

_OWN: dict[str, "Topic"] = {}
_MOST_DRAWN = 4


class Topic(Measuring):
    """An analysis of your own. Once a subclass with `measures` is defined, every analysis has it.

    Its measures get intervals, contrasts, a study's effects, reliability, columns in participants.csv, a section of the
    report and their sentences in the methods.
    """

    title: ClassVar[str] = ""
    """Of its section. By default the first measure's label."""
    question: ClassVar[str] = ""
    """What it answers, for the report's first screen."""
    place: ClassVar[Place] = Place.QUESTION

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.__module__.startswith("yoked.") or not ("measures" in vars(cls) or "measure" in vars(cls)):
            return
        if not cls.measures:
            raise InputError(f"{cls.__name__}: there are no `measures`; expected a list of yoked.Measure")
        if not (isinstance(cls.measures, list | tuple) and all(isinstance(one, Measure) for one in cls.measures)):
            raise InputError(f"{cls.__name__}.measures: found {quote(cls.measures)}; expected a list of yoked.Measure")
        if cls.unit not in ("session", "participant", "arm"):
            raise InputError(f"{cls.__name__}.unit: found {quote(cls.unit)}; allowed is session, participant or arm")
        _OWN[cls.__name__] = cls()  # a notebook may define it again

    def check(self, data: Data) -> None:
        """Raises `InputError` for a fault of the plan, before the long work."""

    def usual(self, observed: Observations, cells: Sequence[Cell]) -> Sequence[Measure]:
        """The measures by which one task is judged, or two are compared, in any design."""
        return ()

    def caveats(self, observed: Observations, weights: Weights, measure: Measure) -> tuple[str, str]:
        """What to keep in mind if such a claim is clear, and any figures that go with that."""
        return "", ""

    def objection(self, observed: Observations, weights: Weights, measure: Measure) -> str:
        """A simpler explanation of such a claim that the data do not rule out. It is asked only of a clear one."""
        return ""

    def conclude(self, observed: Observations, findings: Findings) -> Iterable[Finding]:
        """Those findings from which it concludes more, with their `remark` and `conclusion`."""
        return ()

    def methods(self, results: Results) -> Iterable[str]:
        """Its sentences in the methods, besides those of its section."""
        present = {measure for (_, _, measure), value in results.of_topic(self).found.items() if value}
        return [measure.method for measure in self.measures if measure.method and measure in present]

    def is_shown(self, results: Results) -> bool:
        return bool(results.of_topic(self))

    def section(self, results: Results) -> Section:
        label = self.measures[0].label if self.measures else ""
        section = Section(self.title or label[:1].upper() + label[1:], place=self.place, question=self.question)
        if self.is_shown(results):
            self.describe(section, results)
        return section

    def describe(self, out: Section, results: Results) -> None:
        """Fills its section. By default with a figure and a table of the means."""
        drawn = self.measures[:_MOST_DRAWN]
        out.chart(drawn[0].name.replace("_", "-"), strips_caption(results), strips(results, drawn))
        results.means.only(self.measures).report(out, "Means with 95% intervals")


class Probing(Topic):
    """A topic whose measures are of an arm's pooled trials, in cases of its own, such as rounds or channels."""

    unit = "arm"
    probes: ClassVar[Sequence[Probe]] = ()

    def pooled(self, observed: Observations, arm: Arm) -> Iterator[Observation]:
        for probe in self.probes:
            yield from (Observation(measure, value, case=case) for case, measure, value in probed(arm, probe))


def own_topics() -> list[Topic]:
    """Those that the user has defined or installed."""
    load_plugins()
    return list(_OWN.values())


def is_own(topic: Measuring) -> bool:
    return not type(topic).__module__.startswith("yoked.")
