"""The lists of built-in steps, staircases and timeline entries."""

from yoked.engine.protocol.blocks import Block, ByGroup, Counterbalance, Shuffle
from yoked.engine.staircases.quest_plus import QuestPlus
from yoked.engine.staircases.up_down import UpDown
from yoked.engine.steps.block import BlockPrediction, Estimate, Filler, Rest, Say, TaskChoice
from yoked.engine.steps.control import Advice, Delegate, Difficulty, GoOn, OptOut, Points, Wager
from yoked.engine.steps.form import Form
from yoked.engine.steps.rating import Confidence, TrialPrediction
from yoked.engine.steps.response import Angle, Choice, FreeText, Number
from yoked.engine.steps.sample import Sample, Surer
from yoked.engine.steps.trial import Feedback, Fixation, Present, ShowCue

STEPS = (
    *(Fixation, Present, Choice, Number, Angle, FreeText, ShowCue, Feedback, Confidence, TrialPrediction),
    *(Wager, OptOut, Delegate, Difficulty, GoOn, Advice, Points, Sample, Surer),
)
BLOCK_STEPS = (Say, Rest, Form, Filler, Estimate, BlockPrediction, TaskChoice)
STAIRCASES = (UpDown, QuestPlus)
ENTRIES = (Block, Shuffle, Counterbalance, ByGroup)
