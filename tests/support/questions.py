"""A trial with one question of each type."""

from support import protocol


def every_question(first=0):
    steps = [
        {"choice": {"question": "Is it so?", "labels": {"y": "Agree", "n": "Disagree"}}},
        {"number": {"question": "How many?", "max": 12}},
        {"angle": {"question": "Which way?", "period": 180}},
        {"text": {"question": "Why?", "max_length": 50}},
    ]
    named = [{kind: {**keys, "name": f"{kind}_too"}} for step in steps[first + 1 :] for kind, keys in step.items()]
    items = [{"text": "Snow is white.", "options": ["y", "n"], "correct_response": "y"}]
    return protocol(1, [steps[first], *named], None, task={"stimulus": {"kind": "items", "items": items}})
