"""Every built-in protocol, with every kind of participant."""

import re
import sys

import pytest

import yoked
from support import ROOT, figures, folders, saved, tables
from support.built_ins import CLASSICS, SHORT, TWO_BLOCKS, on_loopback


@pytest.mark.slow
@pytest.mark.parametrize("name", yoked.list_protocols())
def test_each_is_valid_with_no_warning_and_a_model_can_be_yoked_to_a_simulated_pilot(name, server):
    assert yoked.check(name).warnings == ()
    source = yoked.run(name, "sim/sdt", pilot=True, seed=1, set=SHORT.get(name, TWO_BLOCKS if "2019" in name else {}))
    model = on_loopback(server, source, yoke=source)
    assert (bool(yoked.verify(source, model)), set(model.trials["status"].dropna()) - {"opted_out"}) == (True, {"ok"})
    analysis = yoked.analyze([source, model], set={"resamples": 100})  # a few trials are the hardest data that it gets
    assert analysis.findings[1] == "This includes pilot sessions."
    assert figures.faults_of(analysis._page) == {}


@pytest.mark.slow
def test_each_paradigm_runs_in_the_window_and_a_model_follows_it(desktop, server, tmp_path):
    """All the classics, and four paradigms with steps that those lack."""
    names = [*CLASSICS, "rouault-2019-exp1", "change-of-mind", "stepwise", "self-knowledge"]
    for name in names:
        text = yoked.load(name, set=SHORT[name]).model_dump_json()
        saved(tmp_path, re.sub(r'"(ms|outline_ms)":[\d.]+', r'"\1":10', text), f"{name}.json")
    script = f"""import yoked
for name in {names}:
    options = {{"key_check": False, "size_px": "1000x740"}}
    yoked.run(name + ".json", "psychopy", id=name, number=3, options=options, out="people")
"""
    desktop.start(saved(tmp_path, script, "lab.py"), program=[sys.executable])
    code, output = desktop.play_blindly()
    assert (code, len(folders("people"))) == (0, len(names)), output
    for person in map(yoked.Session, folders("people")):
        assert (set(person.trials["status"].dropna()) - {"opted_out"}, person.trials["rt_ms"].min() > 0) == (
            {"ok"},
            True,
        )
        assert yoked.verify(person, on_loopback(server, person, yoke=person))


@pytest.mark.slow
def test_a_protocol_of_text_runs_on_a_real_model(text_model):
    session = yoked.run("change-of-mind", f"hf/{text_model}", set=SHORT["change-of-mind"], seed=1)
    assert session.trials[["token_entropy", "final_token_confidence", "final_confidence"]].notna().all(axis=None)


def test_the_gallery_has_every_built_in():
    gallery = (ROOT / "docs/gallery.md").read_text("utf-8")
    assert sorted(re.findall(r"^(?:### |\| `)([\w-]+)", gallery, re.MULTILINE)) == sorted(yoked.list_protocols())


def test_no_adapter_names_a_paradigm():
    sources = [path for path in (ROOT / "adapters").rglob("*.py") if "simulated" not in path.parts]
    assert len(sources) > 20
    words = re.compile(
        "|".join(["rouault|katyal|local.global|task_choice|confidence_p|wager", *CLASSICS]), re.IGNORECASE
    )
    assert [path.name for path in sources if words.search(path.read_text("utf-8"))] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rouault-2019-exp1", "self-knowledge", "stepwise", "scaffold"])
def test_a_session_cut_short_can_be_yoked_and_resumes_to_the_same_tables(name):
    session = yoked.run(name, "sim/sdt", seed=1, set=SHORT[name], options={"action_noise": 0.5})
    whole, journal = tables(session), session.path / "journal.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    for end in range(len(lines) // 2, len(lines), max(len(lines) // 10, 2)):
        journal.write_bytes(b"".join(lines[:end]))
        hashes = yoked.Session(session).trials["stimulus_sha256"].tolist()
        assert yoked.run(session, "sim/sdt", id="other", yoke=session).trials["stimulus_sha256"].tolist() == hashes
        yoked.resume(session)
        assert tables(session) == whole


def test_a_dry_run_counts_every_round_that_could_come():
    (estimate,) = yoked.dry_run("stepwise", "openai/gpt-4o")
    assert estimate.requests == 36 * (3 + 3 + 2)
