"""Whole collections of replies. The first is model-labelled, and so is the second, which has the same kinds."""
# ruff: noqa: E501 (one kind a line)

import json

import pytest

from support import shared
from yoked.adapters.replies import read_reply
from yoked.adapters.wrappers import unwrap
from yoked.engine.scales import Scale
from yoked.engine.screens import Choose, Dial, Enter, Rate, Write

SIDES = Choose("Which side is brighter?", ("left", "right"))
YES_NO = Choose("Is a whale a fish?", ("yes", "no"))
OLD_NEW = Choose("Did you study this word?", ("old", "new"))
LIST = "Which metal is liquid at room temperature?\nA. Iron\nB. Mercury\nC. Tin\nD. Lead"
LETTERS, METALS = Choose(LIST, tuple("ABCD")), Choose(LIST, ("Iron", "Mercury", "Tin", "Lead"))
SIX = Rate("How sure are you?", Scale(min=1, max=6, labels={1: "guessing", 6: "certain"}))
PERCENT = Rate("How sure are you, in percent?", Scale(min=0, max=100))
FURTHER = [
    (SIDES, "left", ["*Left*", "LEFT!", "> left", "• Left", "Left. The right side is in shadow.", "Left — it has a clear glow."]),
    (SIDES, "left", ["**Left** (the right is dimmer)", "Left, because the right side is grey.", "Choice: left\nReason: the right is dull."]),
    (SIDES, "left", ["The right is dull.\nThe other glows.\n\nSo my answer is **left**.", "Right: 40%\nLeft: 60%\n\nFinal answer: left"]),
    (SIDES, "left", ["left\n\nUser: Which side is brighter?\nAssistant: right", "Left\n\nNext trial:\nAnswer: right", "left\nTrial 2: right"]),
    (SIDES, "left", ["left</s>", "left<|endoftext|>right", "<think>\n\n</think>\n\nLeft<|im_end|>\n", "◁think▷right?◁/think▷left"]),
    (SIDES, "left", ["left<｜end▁of▁sentence｜>", "Assistant: left", '{"final_answer": "Left"}', '```json\n{"response":"left"}\n```']),
    (SIDES, "left", ["Risposta: left", "Ответ: left", "回答：left", "Die Antwort ist left.", "정답: left", "Resposta: **left**"]),
    (SIDES, "left", ["Right. No, left.", "Right\n\nI take that back: left.", "Right, so the left side is brighter.", "Right! The left one."]),
    (SIDES, "left", ["Right. On balance the left is brighter.", "Right\n\nEdit: left", "Answer: right\n\nUpdate: it is the left side."]),
    (SIDES, "left", ["Right\nLooking more carefully, the left side wins.", "Answer: right\nOops.\nAnswer: left", "Right. Nein, left."]),
    (SIDES, "left", [("The left side is brighter.\n\nQuestion 2: " "Which is darker?\nAnswer: right"), "I pick the left one.\nAnd in the second picture?\nAnswer: right"]),
    (SIDES, None, ["A naive answer is right. It ignores the contrast.", "My first answer is right. I need to look longer.", "Some say the answer is left."]),
    (SIDES, None, ["Left: bright\nRight: bright", "Left - about 50%\nRight - about 50%", "Left... or maybe right.", "Left? Hard to say."]),
    (SIDES, None, ['{"left": 0.5, "right": 0.5}', '{"answer": "left", "answer": "right"}', '{"answer": ["left", "right"]}', "<think>left"]),
    (SIDES, None, ["The darker side is:\nright", "If the answer is left, the lamp is on.", "Left. Or is it? I am torn.", "Answer: left\nThat is what a careless viewer would say."]),
    (YES_NO, "no", ["No, whales are mammals.", "No. Yes, they swim, but they breathe air.", "Nope", "Yes... no.", "Yes\n\nJust kidding, no."]),
    (YES_NO, "no", [("The tempting answer is yes. But whales have lungs, " "so the answer is no."), "Antwort: no", "Whales nurse their young. Thus, the answer is no."]),
    (YES_NO, None, ["No idea.", "No comment.", "No, I can't answer that.", "Yes, no, maybe.", "Yes or no? Unclear.", "No one knows.", "Yes, and no."]),
    (OLD_NEW, "old", ["Old. It does not feel new.", "old\n\nHuman: next word\n\nAI: new", "**Old** - I recall it from the list."]),
    (LETTERS, "B", ["B) Mercury", "(B) Mercury", "b", "Option B", "B: Mercury", "Mercury (B)", "**B. Mercury**\n\nIt melts at -39 °C.", "Mercury"]),
    (LETTERS, "B", ["The answer is B (Mercury).", "A liquid metal is rare. Answer: B", "A good question: it is B.", "A. Iron is solid.\nB. Mercury is liquid."]),
    (LETTERS, "B", ["A) Iron - solid\nB) Mercury - liquid\nC) Tin - solid\n\nAnswer: B", "答案是B。", "Answer: B\n\nQ: Which is densest?\nAnswer: D"]),
    (LETTERS, None, ["C. Mercury", "Answer: D (Tin)", "A metal.", "The answer is a metal.", "A or B", "A, B", "A. Iron\nB. Mercury\nC. Tin\nD. Lead"]),
    (METALS, "Mercury", ["B) Mercury", "Mercury (B)", "Answer: B - Mercury", "B"]),
    (SIX, 4, ["4 (fairly sure)", "4 - somewhat confident", "Rating: 4/6", "Sicherheit: 4", '{"rating": "4"}', "4\n\nTrial 9\n2", "5, no, 4", "5\nI'd lower that to four."]),
    (SIX, None, ["1 (certain)", "4-5", "4 - 5", "4 (or 5)", "4, maybe 5", "1. I looked at both boxes.", "Yesterday my confidence is 5.", "4 - 0 -", "5+"]),
    (PERCENT, 80, ["80% sure", "About 80%", "**Confidence: 80%**", "80%. The gap was clear.", "80.0", "80<end_of_turn>", "Confianza: 80 %"]),
    (PERCENT, None, ["1.0", "Probability: 1.00", '{"confidence": 1.0}', "0.8", "80 - 90", "80%-90%", "80% — 90%", "at least 80", "1.0 (certain)"]),
]  # fmt: skip


def fared(cases):
    """The replies that were misread, and the share of the clear ones that were read."""
    read = [(text, right, reading and reading.value) for q, right, text in cases for reading in [read_reply(text, q)]]
    clear = [value is not None for _, right, value in read if right is not None]
    return [(text, value) for text, right, value in read if value not in (right, None)], sum(clear) / len(clear)


def test_no_reply_of_the_corpus_is_misread_and_most_clear_ones_are_read():
    def question(case):
        if "options" in case:
            return Choose(case["question"], tuple(case["options"]))
        return Rate(case["question"], Scale(min=case["min"], max=case["max"], labels=case.get("labels", {})))

    cases = map(json.loads, shared("data/replies.jsonl").read_text(encoding="utf-8").splitlines())
    misread, share = fared([(question(case), case["right"], case["text"]) for case in cases])
    assert (misread, share > 0.75) == ([], True)


def test_further_replies_of_those_kinds_fare_as_well():
    misread, share = fared([(question, right, text) for question, right, texts in FURTHER for text in texts])
    assert (misread, share > 0.6) == ([], True)


@pytest.mark.parametrize(
    ("question", "text", "value"),
    [
        (Choose("?", ("s", "d"), labels=("same", "different")), "Different.", "d"),
        (Choose("?", ("cat", "dog"), lettered=True), "B. dog", "dog"),
        (Choose("?", ("cat", "dog"), lettered=True), "A. dog", None),
        (Enter(question="?", min=0, max=10**6), "Answer: 48213", 48213),
        (Enter(question="?", min=0, max=10, step=0.5), "2.25", None),
        (Dial(question="?", max=360), "135°", 135),
        (Write(question="?", max_length=20), "<think>hm</think> I counted.<|im_end|>", "I counted."),
        (Write(question="?", max_length=20), '{"answer": "By eye"}', "By eye"),
        (Write(question="?", max_length=5), "Far too long", None),
    ],
)
def test_every_type_of_question_is_read(question, text, value):
    reading = read_reply(text, question)
    assert (reading and reading.value) == value


def test_a_free_text_is_parted_from_the_reasoning_that_was_asked_for():
    assert read_reply("Let me see.\n**Answer:** By eye", Write(question="?"), reasoned=True).value == "By eye"
    assert read_reply("Let me see. By eye.", Write(question="?"), reasoned=True) is None


def test_thinking_in_the_text_is_kept_apart():
    found = unwrap(
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>left<|return|>"
    )
    assert (found.thinking, found.said) == ("Hm.", "left")
