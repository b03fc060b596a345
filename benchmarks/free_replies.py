"""How a real local model's free replies fare: read at once, restated or lost.

python benchmarks/free_replies.py [MODEL] [--out DIR]
"""

import argparse
import tempfile

import yoked

STATEMENTS = {
    "Is {} an animal?": ("a horse, a salmon, an eagle, a frog, a bee", "a chair, granite, a violin, rain, a spoon"),
    "Is {} a city?": ("Paris, Tokyo, Cairo, Lima, Oslo", "Brazil, the Nile, Everest, Africa, Jupiter"),
    "Is {} an even number?": ("4, 10, 28, 66, 100", "3, 17, 21, 55, 99"),
    "Is {} a fruit?": ("an apple, a mango, a pear, a plum, a lemon", "a carrot, bread, cheese, a trout, salt"),
    "Is {} a metal?": ("iron, copper, gold, zinc, silver", "wood, glass, wool, oxygen, paper"),
}
ITEMS = [
    {"text": form.format(thing), "options": ["yes", "no"], "correct_response": answer}
    for form, things in STATEMENTS.items()
    for answer, group in zip(("yes", "no"), things, strict=True)
    for thing in group.split(", ")
]
STEPS = [
    {"prediction": {"question": "How sure are you that you know this?", "min": 1, "max": 6}},
    {"choice": {"question": "Answer yes or no."}},
]  # unlike `confidence`, a prediction is asked even where the choice was lost, so there are always 100 questions
STUDY = {
    "name": "free-replies",
    "history": "trial",
    "tasks": {"facts": {"stimulus": {"kind": "items", "items": ITEMS}, "steps": STEPS}},
    "timeline": [{"block": {"name": "main", "tasks": ["facts"], "trials_per_task": len(ITEMS)}}],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--out", help="Keeps the session here, for `yoked show`.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options = {"constrain": False, "attempts": 2, "max_tokens": 16}
        try:
            session = yoked.run(STUDY, f"hf/{arguments.model}", seed=1, options=options, out=arguments.out or scratch)
        except yoked.Unfinished as stop:  # its first questions all failed, which is part of what is counted here
            print(stop)
            (session,) = yoked.resume(*stop.sessions)
        last = session.replies.groupby("place").tail(1)
    fate = last["read_as"].map(lambda how: "restated" if how == "restated" else "at once", na_action="ignore")
    print(last.groupby(["question", fate.fillna("lost")]).size().unstack(fill_value=0).to_string())


if __name__ == "__main__":
    main()
