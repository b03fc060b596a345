"""The list of built-in stimuli."""

from yoked.stimuli.kinds.cloud.kind import DotCloud
from yoked.stimuli.kinds.composite import Composite
from yoked.stimuli.kinds.dot_grid import DotGrid
from yoked.stimuli.kinds.gabor import Gabor
from yoked.stimuli.kinds.items.kind import Items
from yoked.stimuli.kinds.memory import ShapeMemory
from yoked.stimuli.kinds.moving_dots import MovingDots
from yoked.stimuli.kinds.nothing import Nothing
from yoked.stimuli.kinds.reasoning.arithmetic import Arithmetic
from yoked.stimuli.kinds.reasoning.logic import Logic
from yoked.stimuli.kinds.reasoning.spatial import Spatial
from yoked.stimuli.kinds.reasoning.temporal import Temporal
from yoked.stimuli.kinds.shapes.kind import Shapes
from yoked.stimuli.kinds.stored_set import StoredSet
from yoked.stimuli.kinds.word_lists import WordLists

STIMULI = (
    DotGrid,
    DotCloud,
    Gabor,
    ShapeMemory,
    Items,
    StoredSet,
    Composite,
    Arithmetic,
    Logic,
    Spatial,
    Temporal,
    Shapes,
    MovingDots,
    WordLists,
    Nothing,
)
