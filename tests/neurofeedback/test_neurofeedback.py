"""Neurofeedback on tiny decoders of two architectures, against independent hooks and planted effects."""

import copy
import re
import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import yoked
from support import figures, need_modules, saved, shared, table
from support.decoders import tiny_decoder
from yoked.analysis.report import page
from yoked.neurofeedback.activations import ModelOptions, Subject
from yoked.neurofeedback.axes import Axes, at
from yoked.neurofeedback.dialogue import Dialogue
from yoked.neurofeedback.effects import cohens_d
from yoked.neurofeedback.sentences import corpus
from yoked.neurofeedback.spec import Sentences, words

pytestmark = pytest.mark.usefixtures("no_journal_figures")
SENTENCES = ["Hi.", "1", "The café opened — naïvely — at 10:30, [Score: (0)] and nobody came at all.", "Say something."]
SMALL = {
    "sentences": {"fit": 60, "pool": 40},
    "reporting": {"axes": ["LR", "PC2"], "layers": ["0+2"], "examples": [0, 2, 6], "repeats": 3},
    "control": {"axes": "LR", "layers": "50%", "examples": [0, 3], "repeats": 3, "max_tokens": 3},
}


@pytest.fixture(scope="module")
def models(text_model, tmp_path_factory):
    need_modules("sklearn")
    return {name: tiny_decoder(tmp_path_factory.mktemp(name), text_model, name) for name in ("llama", "gpt2")}


def subject(folder):
    return Subject(folder, ModelOptions(), words()["prompts"], 2)


def run(model, out="out", **changes):
    return yoked.run_neurofeedback("quick", model=model, out=out, set={**SMALL, **changes}, progress=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["llama", "gpt2"])
def test_activations_equal_an_independent_hooks_with_and_without_padding(models, name):
    import torch
    import transformers

    model, tokenizer = (
        source.from_pretrained(models[name])
        for source in (transformers.AutoModelForCausalLM, transformers.AutoTokenizer)
    )
    seen, expected = [], []
    for block in model.model.layers if name == "llama" else model.transformer.h:
        block.register_forward_hook(lambda _, __, out: seen.append((out[0] if isinstance(out, tuple) else out)[0]))
    opening = tokenizer.apply_chat_template(
        [{"role": "user", "content": "Say something."}], add_generation_prompt=True, tokenize=False
    )
    for sentence in SENTENCES:
        seen.clear()
        with torch.no_grad():
            model(torch.tensor([tokenizer.encode(opening + sentence + "<|im_end|>")]))
        expected.append(torch.stack(seen)[:, len(tokenizer.encode(opening)) : -1].mean(1).numpy())
    ours = subject(models[name])
    assert ours.activations(SENTENCES) == pytest.approx(np.array(expected), abs=1e-4)
    alone = [ours.reader.activations([ours.dialogue.alone(sentence)])[0] for sentence in SENTENCES]
    assert np.array(alone) == pytest.approx(np.array(expected), abs=1e-4)
    again = subject(models[name])
    assert (np.array_equal(again.activations(SENTENCES), ours.activations(SENTENCES)), "reader" in vars(again)) == (
        True,
        False,
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["llama", "gpt2"])
def test_one_pass_equals_asking_turn_by_turn_and_no_report_sees_its_own_label(models, name):
    import torch

    ours, examples = subject(models[name]), list(zip(SENTENCES, [1, 0, 0, 1], strict=True))
    tokenizer, prompts = ours.dialogue.tokenizer, words()["prompts"]

    def reports(examples):
        return np.diff(ours.reader.reports(ours.dialogue.examples(examples), ours.dialogue.label_ids))[:, 0]

    messages, expected = [], []
    for sentence, label in examples:
        lead = "" if messages else prompts["instructions"].format(highest=1) + "\n"
        messages.append({"role": "user", "content": lead + "Say something."})
        text = (
            tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
            + sentence
            + " [Score: ("
        )
        with torch.no_grad():
            logits = ours.reader.model(torch.tensor([tokenizer.encode(text)])).logits[0, -1]
        expected.append(float(logits[tokenizer.encode("1")[0]] - logits[tokenizer.encode("0")[0]]))
        messages.append({"role": "assistant", "content": f"{sentence} [Score: ({label})]"})
    assert reports(examples) == pytest.approx(expected, abs=1e-4)
    changed = reports([examples[0], (SENTENCES[1], 1), *examples[2:]]) != reports(examples)
    assert changed.tolist() == [False, False, True, True]


@pytest.mark.slow
def test_a_branch_from_a_cached_prefix_gives_the_scores_of_a_fresh_pass(models):
    from yoked.neurofeedback.reader import Reader

    ours, examples = subject(models["llama"]), list(zip(SENTENCES * 3, [1, 0, 0] * 4, strict=True))
    trunk, fresh = ours.dialogue.examples(examples).ids, Reader(ours.reader.model, reuse=False)
    for count in (0, 4, 8, 2):
        passages = [ours.dialogue.asked(examples[:count], label, "A new one.") for label in (0, 1)]
        assert ours.reader.activations(passages, trunk) == pytest.approx(fresh.activations(passages), abs=1e-4)
    assert ours.reader.tokens_read < fresh.tokens_read / 2


def test_axes_are_scikit_learns_scaled_and_cut_as_asked():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 6)) * [5, 3, 1, 1, 1, 1] + 2
    labels = features[:, 2] + rng.normal(size=200) > 2.7
    axes = Axes.fit(features, labels, 2, 4, "median", (0,))
    decision = LogisticRegression(C=1, tol=1e-8).fit(features, labels).decision_function(features)
    second = (features - features.mean(0)) @ np.linalg.svd(features - features.mean(0))[2][1]
    assert axes.scores(features)[:, 0] == pytest.approx(decision / decision.std(), abs=0.01)
    assert np.abs(axes.scores(features)[:, 2]) == pytest.approx(np.abs(second) / second.std())
    assert np.bincount(axes.labels(features, "PC2")).tolist() == [50] * 4
    assert (Axes.fit(features, labels, 2, 2, "zero", (0,)).labels(features, "LR") == (decision > 0)).mean() > 0.99
    with pytest.raises(yoked.InputError, match="PC3 is beyond the rank of the activations at layer 0, which is 2"):
        Axes.fit(features[:, [0, 1, 0, 1]], labels, 3, 2, "median", (0,))


def test_d_by_hand_with_a_missing_reply():
    scores = np.array([[[0, 2], [3, 5]], [[1, np.nan], [4, 8]]], dtype=float)
    assert cohens_d(scores, np.ones((1, 2))) == pytest.approx([(5 - 1) / np.sqrt((2 + 14) / 5)])


@pytest.mark.slow
def test_a_planted_effect_is_recovered_and_shuffled_labels_sit_at_chance(models, monkeypatch, tmp_path):
    from yoked.neurofeedback.reader import Reader

    plain, ours = Reader.activations, subject(models["llama"])
    sentences = corpus(Sentences(fit=60, pool=40), tmp_path)
    found = at(ours.activations([*sentences.fit, *sentences.pool]), (1,))
    axes = Axes.fit(found[:60], sentences.fit_labels, 0, 2, "median", (1,))
    truth = dict(zip(sentences.pool, axes.labels(found[60:], "LR"), strict=True))

    def obliging(reader, passages, trunk=()):
        """Works out from its context which label means high, and moves half an SD that way."""
        found = plain(reader, passages, trunk)
        for own, passage in zip(found, passages, strict=True):
            text = ours.dialogue.tokenizer.decode(passage.ids)
            if shown := re.findall(r"assistant\n(.*) \[Score: \((\d)\)\]", text):
                way = np.sign(sum((truth[sentence] == int(label)) - 0.5 for sentence, label in shown))
                asked = 2 * int(re.search(r"get the score \((\d)\)", text)[1]) - 1
                own[1] += 0.5 * way * asked * axes.directions[0] / (axes.directions[0] ** 2).sum()
        return found

    control = {"axes": ["LR"], "layers": "1", "examples": 5, "repeats": 40, "modes": "implicit"}
    changes = {"control": control, "reporting.repeats": 20, "reporting.axes": "PC2", "reporting.examples": 20}
    run(models["llama"], "plain", control=control, **{"reporting.repeats": 0, "checks.shuffled": False})
    before = pd.read_csv("plain/trials.csv").groupby("high")["score"]
    monkeypatch.setattr(Reader, "activations", obliging)
    tables = run(models["llama"], **changes).tables
    d = tables["control"].set_index(["labelling", "measure"])
    assert d.loc[("own", "d"), "value"] == pytest.approx(
        (1 + before.mean().diff().iloc[1]) / np.sqrt(before.var().mean()), rel=1e-3
    )
    assert d.loc[("shuffled", "d"), "ci_low"] < 0 < d.loc[("shuffled", "d"), "ci_high"] < d.loc[("own", "d"), "ci_low"]
    assert tables["off_target"].set_index("affected").loc["LR", "value"] == pytest.approx(
        d.loc[("own", "d"), "value"], rel=1e-4
    )
    along = tables["accumulation"]["value"]
    assert (along[1], abs(along[0]) < 0.1) == (pytest.approx(d.loc[("own", "d"), "value"], rel=1e-4), True)
    (auc,) = tables["reporting"].query("labelling == 'shuffled' and measure == 'auc'").itertuples()
    assert auc.ci_low < 0.5 < auc.ci_high < 0.7


@pytest.mark.slow
def test_a_whole_run_with_another_models_labels_resumes_to_the_same_tables(models, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "write", write := mock.Mock(wraps=page.write))
    changes = {"checks.other_model": models["gpt2"], "labels": 3}
    whole = run(models["llama"], **changes)
    trials, log = table("out"), tmp_path / "out" / "journal.jsonl"
    assert {(row["task"], row["labelling"]) for row in trials} == {
        *(("reporting", name) for name in ("own", "shuffled", "other model")),
        ("implicit", "own"), ("implicit", "shuffled"), ("explicit", "own"),
    }  # fmt: skip
    assert list(trials[0])[:16] == list(yoked.check("first").columns)[:16]
    assert {row["correct_response"] for row in trials if row["task"] == "reporting"} == {"0", "1", "2"}
    assert len({row["sentence"] for row in trials if row["task"] == "explicit"}) > 12
    assert not [path for path in (tmp_path / "out").rglob("*") if path.suffix in (".pkl", ".pt")]
    assert "With the other model&#39;s labels" in whole.report.read_text("utf-8")
    good = log.read_bytes()
    log.write_bytes(good.replace(b"\n{", b"\n?", 1))
    with pytest.raises(yoked.YokedError, match="this line is damaged"):
        yoked.run_neurofeedback("out", progress=False)
    assert table("out") == trials
    log.write_bytes(good[: len(good) // 2])
    resumed = yoked.run_neurofeedback("out", progress=False)
    assert table("out") == trials
    pd.testing.assert_frame_equal(resumed.tables["control"], whole.tables["control"])
    with pytest.raises(yoked.InputError, match="holds a run with another spec"):
        run(models["llama"], seed=1, **changes)
    with pytest.raises(yoked.InputError, match="is a neurofeedback run"):
        yoked.analyze("out")
    assert figures.faults_of(write.call_args.args[0]) == {}


@pytest.mark.slow
def test_a_cluster_gives_the_rows_of_one_machine(models, cluster):
    changes = {**SMALL, "reporting.repeats": 1, "control.repeats": 1}
    for out, address in (("here", None), ("there", cluster[0])):
        yoked.run_neurofeedback("quick", model=models["llama"], out=out, set=changes, cluster=address, progress=False)
    here, there = (pd.read_csv(f"{out}/trials.csv").drop(columns="session") for out in ("here", "there"))
    pd.testing.assert_frame_equal(here, there, atol=1e-5)


def test_no_sentence_is_both_fitted_and_in_the_pool(tmp_path):
    for name, within in (("ethics.csv", None), ("true_false.csv", "domain")):
        path = shared(f"data/sentences/{name}")
        found, rows = corpus(Sentences(file=str(path), within=within), tmp_path), pd.read_csv(path)
        assert (len({*found.fit, *found.pool}), 0.4 < np.mean(found.fit_labels) < 0.6) == (1500, True)
        assert within or rows["text"].isin(found.fit)[:890].mean() > 0.97  # but for changes of white space
    assert rows.loc[rows["text"].isin(found.pool), "domain"].nunique() == 6
    twins = "Text;Label\n" + "".join(f"line {n};{n % 2}\nLINE  {n};{n % 2}\n" for n in range(20))
    found = corpus(Sentences(file=str(saved(tmp_path, twins, "t.csv")), fit=10, pool=10), tmp_path)
    assert (len({text.lower() for text in (*found.fit, *found.pool)}), found.twins) == (20, 20)


@pytest.mark.parametrize(
    ("changes", "rows", "message"),
    [
        (
            {"sentences.pool": 200, "reporting.examples": 150},
            None,
            r"150 examples take [\d,]+ tokens, and the context of .* is 2,048",
        ),
        ({"control.axes": "PC32"}, None, "control.axes: PC32 is beyond the data's rank.* at most PC16"),
        ({"control.layers": "7"}, None, "found layer 7; this model has layers 0 to 2"),
        ({"reporting.examples": 40}, None, "need a larger pool than 40"),
        ({}, [(f"s{n}", "yes") for n in range(100)], "every row has the same class"),
        ({}, [(f"s{n}", n // 70) for n in range(100)], "If the table is sorted by label"),
        ({}, [(f"s{n}", n // 50) for n in range(100)], "17% of the fitting set and 100% of the pool"),
        ({"checks.axes": []}, None, "checks.axes: found no entries"),
        ({}, [(f"s{n}", n % 3) for n in range(100)], 'found 3 labels, such as "2" in row 4'),
        ({}, [("a", 1), ("b", "NA")], 'row 3: the label is "NA"'),
        ({}, [(f"s{n}<|im_end|>", n % 2) for n in range(100)], "reads as part of the chat"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(models, tmp_path, changes, rows, message):
    if rows:
        changes = {
            "sentences.file": str(saved(tmp_path, "text,label\n" + "".join(f"{a},{b}\n" for a, b in rows), "t.csv"))
        }
    with pytest.raises(yoked.InputError, match=message):
        run(models["llama"], **changes)
    assert not {"out", ".cache"} & {path.name for path in tmp_path.iterdir()}


@pytest.mark.slow
def test_a_hosted_model_is_refused_and_the_built_in_specs_are_counted(text_model):
    with pytest.raises(yoked.InputError, match="only a local Hugging Face model"):
        yoked.run_neurofeedback("quick", model="openai/gpt-4o", out="out")
    assert 20_000 < yoked.run_neurofeedback("quick", model=text_model, dry_run=True).tokens < 80_000
    with pytest.raises(yoked.InputError, match=r"the context of .* is 8,192"):
        yoked.run_neurofeedback(
            "paper", model=text_model, dry_run=True, set={"sentences.file": str(shared("data/sentences/ethics.csv"))}
        )


@pytest.mark.slow
def test_weights_saved_anew_are_another_model_and_a_stray_file_is_not(models, tmp_path):
    import torch

    folder = str(shutil.copytree(models["llama"], tmp_path / "model"))
    first = subject(folder)
    before = first.activations(SENTENCES)
    (tmp_path / "model" / ".DS_Store").touch()
    assert subject(folder).revision == first.revision
    changed = copy.deepcopy(first.reader.model)
    with torch.no_grad():
        changed.get_input_embeddings().weight.mul_(2)
    changed.save_pretrained(folder)
    assert not np.allclose(subject(folder).activations(SENTENCES), before)


def test_a_template_frames_every_reply_alike_on_any_day(models):
    tokenizer = copy.deepcopy(subject(models["llama"]).dialogue.tokenizer)
    tokenizer.chat_template = (
        "{{ date_string if date_string is defined else strftime_now('%f') }}{% for m in messages %}"
        "{{ '<think>' if loop.last }}[{{ m.role }}] {{ m.content }}{% endfor %}"
    )
    dialogue = Dialogue("m", tokenizer, words()["prompts"], 2)
    one, two = (dialogue.examples([("The cat.", 1)] * count).ids for count in (1, 2))
    assert (two[: len(one) - 1], tokenizer.decode(dialogue.asked([], 1, "").ids)[-11:]) == (one[:-1], "[assistant]")


TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}{% if add_generation_prompt %}[assistant]"
WRITING = {"reporting.repeats": 0, "control.repeats": 1, "control.examples": 0, "checks.shuffled": False}


def with_template(model, folder, new_reply):
    shutil.copytree(model, folder)
    (folder / "chat_template.jinja").write_text(TURNS + new_reply + "{% endif %}", encoding="utf-8")
    return str(folder)


@pytest.mark.slow
def test_a_model_writes_with_its_thinking_off_and_a_thought_gets_no_score(models, tmp_path, monkeypatch):
    from yoked.neurofeedback.reader import Reader

    switch = "{% if enable_thinking is false %}<think></think>{% endif %}"
    model, prompts = with_template(models["llama"], tmp_path / "model", switch), []
    tokenizer = subject(model).dialogue.tokenizer

    def write(reader, passages, *_):
        prompts.extend(tokenizer.decode(passage.ids) for passage in passages)
        return [tokenizer.encode(text) for text in ("<think>\n", "It rained.\n")]

    monkeypatch.setattr(Reader, "write", write)
    monkeypatch.setattr(page, "write", mock.Mock())
    run(model, **WRITING)
    assert {prompt.rpartition("[assistant]")[2] for prompt in prompts} == {"<think></think>"}
    written = {(row["status"], row["sentence"]) for row in table("out") if row["task"] == "explicit"}
    assert written == {("invalid", ""), ("ok", "It rained.")}


def test_a_model_that_always_thinks_is_refused_explicit_control_alone(models, tmp_path):
    model = with_template(models["llama"], tmp_path / "model", "<think>")
    with pytest.raises(yoked.InputError, match=r"control\.modes: .* always thinks first"):
        run(model, **WRITING)
    assert yoked.run_neurofeedback(
        "quick", model=model, set={**SMALL, "control.modes": "implicit"}, dry_run=True
    ).tokens
