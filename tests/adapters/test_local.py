import json
import math
import os

import pytest

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, column, journal, need_modules, protocol, tables
from yoked.engine.scales import Scale
from yoked.engine.screens import Rate

pytestmark = pytest.mark.slow

ROUNDED = ("token_confidence", "option_mass", "confidence_mass")
KEEPING = {"choice": {**CHOICE["choice"], "keep": "all"}}


def text_study(question="Is this true?", options=("true", "false"), **more):
    items = [
        {"text": text, "options": options, "correct_response": options[0]}
        for text in ("Paris is in France.", "Snow is white.")
    ]
    return protocol(
        2,
        [{"choice": {"question": question}}, CONFIDENCE],
        None,
        task={"stimulus": {"kind": "items", "items": items}},
        **more,
    )


def network():
    from yoked.adapters.local.network import _loaded

    (only,) = _loaded.values()
    return only


def masses(session):
    calls = [entry["reply"]["call"] for entry in journal(session) if "call" in entry.get("reply", {})]
    return [{answer: math.exp(logprob) for answer, logprob in call["tokens"][0]["alternatives"]} for call in calls]


def test_the_probabilities_of_options_equal_an_independent_pass(text_model):
    import torch
    import transformers

    options = ("true", "quite false", "quite unknowable")
    session = yoked.run(text_study(options=options), f"hf/{text_model}", seed=1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(text_model)
    model = transformers.AutoModelForCausalLM.from_pretrained(text_model, dtype=torch.float32)
    item = journal(session)[1]["screens"][0]["parts"][0]["text"]
    asked = (
        f"Pick the fuller box.\n\n{item}\n\nIs this true?\n\nReply with exactly one of these options and nothing else: "
    )
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": asked + ", ".join(options)}], add_generation_prompt=True
    )["input_ids"]

    within_a_word = [tokenizer.decode([token])[:1].isalnum() for token in range(len(tokenizer))]

    def probability(text):
        ids = tokenizer.encode(text, add_special_tokens=False)
        with torch.no_grad():
            logprobs = model(torch.tensor([prompt + ids]), logits_to_keep=len(ids) + 1).logits[0].log_softmax(-1)
        goes_on = logprobs[-1][within_a_word].exp().sum()
        return math.exp(sum(logprobs[place, token] for place, token in enumerate(ids))) * float(1 - goes_on)

    expected = {
        o: sum(probability(space + form) for space in ("", " ") for form in (o, o.capitalize())) for o in options
    }
    first, best = session.trials.loc[0], max(expected, key=expected.get)
    assert (first["response"], first["token_response"]) == (best, best)
    assert first["option_mass"] == pytest.approx(sum(expected.values()), rel=1e-3)
    assert first["token_confidence"] == pytest.approx(expected[best] / sum(expected.values()), rel=1e-3)
    assert masses(session)[0] == pytest.approx(expected, rel=1e-2, abs=1e-5)
    assert session.info.participant.settings["dtype"] == ("float32" if not torch.cuda.is_available() else "bfloat16")


def test_a_text_model_refuses_images_before_any_folder_is_made(text_model, tmp_path):
    with pytest.raises(yoked.InputError, match="reads only text"):
        yoked.run("first", f"hf/{text_model}")
    assert list(tmp_path.iterdir()) == []


def scored(question, replies):
    """Score the answers of a model that writes each of `replies`, a character a token, with its probability."""
    need_modules("torch")
    import torch

    from yoked.adapters.local import decoding

    alphabet = "0123456789. \n"

    def next_logprobs(ids):
        begun, weights = (
            "".join(alphabet[token] for token in ids),
            torch.full((len(alphabet),), 1e-30, dtype=torch.float64),
        )
        for reply, probability in replies.items():
            if reply.startswith(begun):
                weights[alphabet.index((reply + "\n")[len(begun)])] += probability
        return (weights / weights.sum()).log()

    spelled = decoding.spellings(decoding.answers_to(question), lambda text: tuple(map(alphabet.index, text)))
    found = decoding.answer_masses(next_logprobs, spelled, decoding.Endings([*range(10)], [*range(10)], [10]), 1e-4)
    return {answer: mass for answer, mass in found.items() if mass > 1e-3}


@pytest.mark.parametrize(
    ("ends", "replies", "expected"),
    [
        ((0, 100), {"1": 0.3, "100": 0.25, "90": 0.35, " 90.": 0.1}, {"1": 0.3, "100": 0.25, "90": 0.45}),
        ((1, 6), {"100": 0.6, "6": 0.4}, {"6": 0.4}),
        ((0, 100), {"0.85": 0.6, "85": 0.4}, {"85": 0.4}),
        ((0, 1), {"0.5": 0.2, "0.50": 0.2, "0.555": 0.3, "1.0": 0.2, "1.": 0.1}, {"0.5": 0.4, "1": 0.3}),
    ],
)
def test_a_number_is_scored_as_a_whole_and_not_by_how_it_begins(ends, replies, expected):
    assert scored(Rate("?", Scale(min=ends[0], max=ends[1])), replies) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("choice", [CHOICE, KEEPING], ids=["images leave", "images stay"])
def test_the_cache_reads_far_less_and_gives_the_same_probabilities(tiny_model, choice):
    study = protocol(4, [choice, CONFIDENCE], block={"after": [ESTIMATE]})
    yoked.run(protocol(1), f"hf/{tiny_model}", options={"device": "cpu"})
    weights, sessions, read = network(), [], []
    for cache_mb in (4096, 0, 0.15):
        weights.tokens_read = 0
        options = {"cache_mb": cache_mb, "device": "cpu"}
        sessions.append(yoked.run(study, f"hf/{tiny_model}", seed=1, options=options, out=str(cache_mb)))
        read.append(network().tokens_read)
        assert network().cache_bytes() <= cache_mb * 1e6
    assert read[1] > 2 * read[0]
    assert network() is weights
    assert network().cache_bytes() > 0
    assert len({round(choice["left"] / choice["right"], 3) for choice in masses(sessions[0])[:8:2]}) == 4
    for other in sessions[1:]:
        for cached, fresh in zip(masses(sessions[0]), masses(other), strict=True):
            assert cached == pytest.approx(fresh, rel=1e-3)


def test_two_images_in_the_same_place_are_not_mistaken_for_each_other(tiny_model):
    study = protocol(3, [CHOICE], [1, 20, 44], history="trial")
    cached, fresh = (yoked.run(study, f"hf/{tiny_model}", seed=1, options={"cache_mb": mb}) for mb in (4096, 0))
    assert len(set(column(cached, "option_mass"))) == 3
    assert cached.trials["option_mass"].tolist() == pytest.approx(fresh.trials["option_mass"].tolist(), rel=1e-4)


def test_control_tokens_in_a_protocol_stay_text(tiny_model):
    session = yoked.run(text_study("What is <image> in <end_of_utterance>?"), f"hf/{tiny_model}")
    assert column(session, "status") == ["ok", "ok"]


def test_unconstrained_nonsense_is_a_status(tiny_model):
    options = {"constrain": False, "attempts": 2, "max_tokens": 4}
    session = yoked.run(protocol(1), f"hf/{tiny_model}", options=options)
    assert session.trials.loc[0, ["status", "attempts"]].tolist() == ["truncated", 2]


def test_a_real_model_that_answers_freely_gives_the_constrained_confidence(vision_model):
    study = protocol(1, [CHOICE], 30)
    held, free = (
        yoked.run(study, f"hf/{vision_model}", seed=1, options={"constrain": flag}).trials.loc[0]
        for flag in (True, False)
    )
    assert free["response"] == held["response"]
    assert free["token_confidence"] == pytest.approx(held["token_confidence"], abs=0.01)


def test_sampling_resumes_alike_and_a_change_of_precision_is_refused(tiny_model):
    session = yoked.run(protocol(3), f"hf/{tiny_model}", seed=1, options={"temperature": 5})
    whole, path = tables(session, ROUNDED), session.path / "session.json"
    stored = json.loads(path.read_text(encoding="utf-8"))
    os.truncate(session.path / "journal.jsonl", (session.path / "journal.jsonl").stat().st_size // 2)
    settings = stored["participant"]["settings"]
    path.write_text(
        json.dumps({**stored, "participant": {**stored["participant"], "settings": {**settings, "dtype": "float16"}}})
    )
    with pytest.raises(yoked.InputError, match="began with dtype float16, and would go on with"):
        yoked.resume(session)
    path.write_text(json.dumps(stored))
    assert tables(*yoked.resume(session), ROUNDED) == whole


def test_a_history_past_the_context_is_refused_before_the_session(tiny_model, tmp_path):
    with pytest.raises(yoked.InputError, match=r"tokens with its reply, and the context is 8,192"):
        yoked.run(protocol(100, [KEEPING]), f"hf/{tiny_model}")
    assert list(tmp_path.iterdir()) == []
