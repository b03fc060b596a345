"""The questions that an analysis can answer. To add one, write a `Topic` in a file here, and list it below."""

from yoked.analysis.inference.topic import Topic, own_topics
from yoked.analysis.topics.associations import Associations
from yoked.analysis.topics.confidence.group_ratio import GroupRatio
from yoked.analysis.topics.confidence.later_evidence import LaterEvidence
from yoked.analysis.topics.confidence.surer import Surer
from yoked.analysis.topics.confidence.topic import Confidence
from yoked.analysis.topics.confidence_models.best_model import BestModel
from yoked.analysis.topics.confidence_models.more_measures import MoreMeasures
from yoked.analysis.topics.confidence_models.topic import ConfidenceModels
from yoked.analysis.topics.control.acting import Acting
from yoked.analysis.topics.control.composition import Predictions
from yoked.analysis.topics.control.same_stimuli import Framing, LongContext
from yoked.analysis.topics.control.scaffold import Scaffolding
from yoked.analysis.topics.control.second_thoughts import ChangesOfMind, Stepwise
from yoked.analysis.topics.control.shift import Shift
from yoked.analysis.topics.effects.topic import Effects
from yoked.analysis.topics.likeness.ratings import Ratings
from yoked.analysis.topics.likeness.topic import AmongPeople
from yoked.analysis.topics.local_global.estimates import Estimates
from yoked.analysis.topics.local_global.intervention import Intervention
from yoked.analysis.topics.local_global.learning import Learning
from yoked.analysis.topics.local_global.rivals import Rivals
from yoked.analysis.topics.local_global.task_choice import TaskChoice
from yoked.analysis.topics.pairs import Pairs
from yoked.analysis.topics.paradigms.angles import Angles
from yoked.analysis.topics.paradigms.capacity import Capacity
from yoked.analysis.topics.paradigms.detection import Detection
from yoked.analysis.topics.paradigms.equality import Equality
from yoked.analysis.topics.paradigms.estimation import Estimation
from yoked.analysis.topics.paradigms.numerosity import Numerosity
from yoked.analysis.topics.paradigms.search import Search
from yoked.analysis.topics.paradigms.withholding import Withholding
from yoked.analysis.topics.performance import Performance
from yoked.analysis.topics.routing.cascade import Cascades
from yoked.analysis.topics.routing.topic import Thresholds

BUILT_IN: tuple[Topic, ...] = (
    AmongPeople(),
    Performance(),
    Confidence(),
    GroupRatio(),
    ConfidenceModels(),
    BestModel(),
    MoreMeasures(),
    Ratings(),
    Surer(),
    LaterEvidence(),
    Numerosity(),
    Equality(),
    Detection(),
    Withholding(),
    Search(),
    Capacity(),
    Estimation(),
    Angles(),
    Effects(),
    TaskChoice(),
    Intervention(),
    Estimates(),
    Learning(),
    Rivals(),
    Framing(),
    LongContext(),
    Shift(),
    ChangesOfMind(),
    Stepwise(),
    Scaffolding(),
    Acting(),
    Predictions(),
    Cascades(),
    Thresholds(),
    Pairs(),
    Associations(),
)
"""In the order of the tables, and of the report within each of its parts."""


def topics() -> list[Topic]:
    return [*BUILT_IN, *own_topics()]
