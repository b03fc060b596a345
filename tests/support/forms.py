"""Forms that the tests of the engine, the window and the page share."""

CONSENT = {"type": "consent", "name": "agreed", "question": "Do you agree?", "options": ["I agree", "I do not"]}
_TOPICS = [
    "work",
    "money",
    "sleep",
    "travel",
    "food",
    "weather",
    "noise",
    "crowds",
    "plans",
    "chores",
    "news",
    "bills",
    "exams",
    "calls",
    "queues",
]
_OFTEN = ["not at all", "on several days", "on more than half the days", "nearly every day"]
_AGREE = ["strongly disagree", "disagree", "neither", "agree", "strongly agree", "prefer not to say"]
_LABELS = {1: "very uncharacteristic", 4: "neutral", 7: "very characteristic"}

EVERY_ITEM = [
    {"type": "info", "question": "First, a few questions about you."},
    {"type": "number", "name": "age", "question": "How old are you?", "min": 18, "max": 99},
    {"name": "smokes", "question": "Do you smoke?", "options": ["no", "yes"]},
    {"type": "ticks", "name": "pets", "question": "Which pets do you have?", "options": ["cat", "dog", "fish"]},
    {"name": "hand", "question": "Which hand do you write with?", "options": ["left", "right"], "optional": True},
    {"type": "number", "name": "packs", "question": "How many packs a week?", "max": 50, "when": {"smokes": "yes"}},
    {
        "type": "rating",
        "name": "tired",
        "question": "How tired are you?",
        "max": 100,
        "labels": {0: "fresh", 100: "worn out"},
    },
    {"type": "text", "name": "remarks", "question": "Any remarks?", "max_length": 200},
]


def sixty_items(sizes=(20, 20, 20)):
    """Three scales, each under its own instruction and with its own options."""
    kinds = {
        "worry": ("Over the last two weeks, how often did this happen?", {"options": _OFTEN}),
        "order": ("How far do you agree with each statement?", {"options": _AGREE}),
        "drive": ("How typical of you is this?", {"type": "rating", "min": 1, "max": 7, "labels": _LABELS}),
    }
    items = []
    for (scale, (stem, keys)), size in zip(kinds.items(), sizes, strict=True):
        items.append({"type": "info", "question": stem})
        for index in range(size):
            tail = ", even when there was no reason to and others told me so" * (index % 4 == 3)
            question = f"I thought about {_TOPICS[index % 15]} {'again ' * (index // 15)}for a long time{tail}."
            items.append({"name": f"{scale}{index + 1}", "question": question, "scale": scale, **keys})
    return items
