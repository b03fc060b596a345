import copy
import json
import re

import jsonschema
import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import yoked
from support import ROOT, cli_here, column, document, saved, shared
from yoked.core.yaml_document import parse

FIRST = (ROOT / "protocols/builtin/first.yaml").read_text(encoding="utf-8")
SMALL = """\
name: small
staircases:
  main: {kind: up-down, start: 20, step_sizes: 2, max: 40}
tasks:
  dots:
    stimulus: {kind: dot-grid, grid: 8, base: 20}
    level: main
    steps:
      - choice:
          question: Which?
          ms: 300
      - confidence: {question: Sure, min: 1, max: 6}
  again:
    like: dots
timeline:
  - say: Hello
  - block: {tasks: [dots, again], trials_per_task: 2}
"""
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
FAULTS = [
    ("level: main", "level: mian", '7: tasks.dots.level: there is no staircase "mian". Did you mean "main"?'),
    ("ms: 300", "sm: 300", '11: tasks.dots.steps.0.choice.sm: there is no key "sm". Allowed: name, keep'),
    ("timeline:", "Timeline:", '15: Timeline: there is no key "Timeline". Did you mean "timeline"?'),
    ("ms: 300", "ms: 300\n          ms: 200", "12: tasks.dots.steps.0.choice.ms: this key is repeated; it first stands on line 11"),
    ("ms: 300", "ms: long", '11: tasks.dots.steps.0.choice.ms: found "long"; expected a number'),
    ("ms: 300", "ms: .nan", '11: tasks.dots.steps.0.choice.ms: found ".nan"; expected a number'),
    ("ms: 300", "ms: -5", '11: tasks.dots.steps.0.choice.ms: found "-5"; it should be greater than 0'),
    ("ms: 300", "keys: {left: f, rihgt: j}", '11: tasks.dots.steps.0.choice.keys.rihgt: there is no option "rihgt"'),
    ("ms: 300", "keys: {left: f, right: F}", '11: tasks.dots.steps.0.choice.keys: two options have the key "f"'),
    ("ms: 300", "keys: [escape, j]", "11: tasks.dots.steps.0.choice.keys.0: Escape pauses the session"),
    ("ms: 300", "hide: [nothing]", '11: tasks.dots.steps.0.choice.hide: there is no step "nothing"'),
    ("question: Which?", "keep: all", "9: tasks.dots.steps.0.choice.question: this key is required"),
    ("- choice:", "- choise:", '9: tasks.dots.steps.0.choise: there is no step "choise". Did you mean "choice"?'),
    ("- confidence:", "- estimate:", '12: tasks.dots.steps.1.estimate: "estimate" is a block step, and cannot stand here'),
    ("max: 6}", "max: 6}\n      - confidence: {question: Again, min: 1, max: 6}", '13: tasks.dots.steps.2: an earlier step already fills "confidence"'),
    ("max: 6}", "max: 6, labels: {7: top}}", "12: tasks.dots.steps.1.confidence.labels: 7 is not a point of the scale 1 to 6"),
    ("max: 6}", "max: 99999}", "12: tasks.dots.steps.1.confidence.max: the scale has 99,999 points; the limit is 1,001"),
    ("level: main", "level: [5, 45]", "7: tasks.dots.level: dot-grid cannot draw level 45; allowed here is 1 to 44"),
    ("level: main", "level: 2.5", "7: tasks.dots.level: dot-grid cannot draw level 2.5; the nearest that it can is 3"),
    ("max: 40", "max: 45", '3: staircases.main.max: the task "dots" cannot draw level 45; its dot-grid allows 1 to 44'),
    ("kind: dot-grid", "kind: dotgrid", '6: tasks.dots.stimulus.kind: there is no stimulus kind "dotgrid". Did you mean "dot-grid"?'),
    ("grid: 8", "grid: 8, cell_px: 900", "6: tasks.dots.stimulus: the image would be 14480 px wide; the limit is 4096"),
    ("    level: main", "    like: again", "14: tasks.again.like: these tasks start from each other in a cycle: dots → again → dots"),
    ("like: dots", "like: dot", '14: tasks.again.like: there is no task "dot". Did you mean "dots"?'),
    ("like: dots", "like: dots\n    factors: {n: {set: stimulus.base, values: [64]}}", '15: tasks.again.factors: with n = "64": stimulus.base: found 64'),
    ("like: dots", "like: dots\n    factors: {level: {set: stimulus.base, values: [9]}}", '15: tasks.again.factors.level: the column "level" is already used'),
    ("[dots, again]", "[dots, agian]", '17: timeline.1.block.tasks.1: there is no task "agian"'),
    ("trials_per_task: 2", "trials_per_task: 2.5", '17: timeline.1.block.trials_per_task: found "2.5"; expected a whole number'),
    ("trials_per_task: 2", "trials_per_task: 9999, repeats: 9999", "15: timeline: the session has 199,960,002 trials; allowed are 1 to 100,000"),
    ("say: Hello", "say: {text: Hello, example: {task: dots, level: 99}}", "16: timeline.0.say.example.level: dot-grid cannot draw level 99"),
    ("say: Hello", "by_group: {a: [{say: Hello}]}", '16: timeline.0.by_group.a: there is no group "a"'),
    ("say: Hello", "say: Hello: you", "16: this is not valid YAML: mapping values are not allowed here. Check the indentation"),
    ("name: small", "name:\xa0small", "2: this is not valid YAML: mapping values are not allowed here. Check the indentation, and put quotes around a text that holds a colon. Line 1 has a no-break space"),
    ("name: small", "```yaml\nname: small", "1: this is not valid YAML: found character '`' that cannot start any token. Remove any line of backticks"),
    ("say: Hello", "say: !!python/object/apply:os.getcwd []", "16: timeline.0.say: found the tag"),
    ("say: Hello", "say: &loop [*loop]", '16: timeline.0.say.0: no finished anchor "loop"'),
    ("say: Hello", "say: " + "[" * 5000, "16: timeline.0.say.0: this is nested deeper than the limit of 32"),
    ("name: small", "name: small\n" + BOMB, "6: a4.5: with its aliases written out, the file is past the limit of 50,000 values"),
    ("name: small", "format: 2\nname: small", '1: format: found "2"; this Yoked reads format 1. Upgrade'),
    ("name: small", "name: small\nwords: {go_no: Weiter}", '2: words.go_no: there is no word "go_no". Did you mean "go_on"?'),
    ("name: small", "name: small\n#" + "x" * 10**6, " the file is larger than the limit of 1 MB"),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new", "message"), FAULTS, ids=[fault[2][:60] for fault in FAULTS])
def test_a_fault_is_named_once_by_file_line_and_key(tmp_path, old, new, message):
    saved(tmp_path, SMALL.replace(old, new))
    with pytest.raises(yoked.InputError) as caught:
        yoked.load("study.yaml")
    assert str(caught.value).startswith("study.yaml:" + message)
    assert "\n" not in str(caught.value)


@pytest.mark.slow
@pytest.mark.parametrize("participant", ["psychopy", "openai/gpt-4o"])
def test_a_bad_protocol_exits_with_2_before_anything_starts(tmp_path, server, participant, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    saved(tmp_path, SMALL.replace(*FAULTS[0][:2]))
    result = cli_here("run", "study.yaml", "--participant", participant)
    assert (result.returncode, result.stderr) == (2, f"study.yaml:{FAULTS[0][2]}\n")
    assert (server.requests, [path.name for path in tmp_path.iterdir()]) == ([], ["study.yaml"])


def test_the_reference_protocol_loads_as_it_is_and_is_built_in():
    reference, built_in = yoked.check(shared("protocols/first.yaml")), yoked.load("first")
    assert (reference.trials, reference.warnings) == ({None: 64}, ())
    assert reference.protocol.model_dump(exclude={"description"}) == built_in.model_dump(exclude={"description"})


def test_yes_no_on_and_numbers_mean_what_was_typed(tmp_path):
    text = """
name: 007
tasks:
  no:
    stimulus:
      kind: items
      items:
        - {text: 1.10, options: [yes, no, on, 1, 01, true], correct_response: no}
    steps:
      - choice: {question: off, keys: {yes: y, no: n, on: o, 1: 1, 01: 2, true: t}}
      - confidence: {question: 12:30, min: 1, max: 2, labels: {1: no, 2: yes}}
timeline:
  - block: {name: on, tasks: [no], trials_per_task: 1, practice: yes}
"""
    session = yoked.run(saved(tmp_path, text), "sim/sdt", id="None")
    names = ["protocol", "participant", "task", "block_name", "correct_response", "stim_options", "practice"]
    assert session.trials.loc[0, names].tolist() == ["007", "None", "no", "on", "no", "yes|no|on|1|01|true", True]
    choice, confidence = yoked.load(session).tasks["no"].steps
    assert choice.keys == {"yes": "y", "no": "n", "on": "o", "1": "1", "01": "2", "true": "t"}
    assert (choice.question, confidence.question, confidence.labels) == ("off", "12:30", {1: "no", 2: "yes"})


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n"), ("utf-8", "\r")]
)
def test_a_protocol_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    (tmp_path / "study.yaml").write_bytes(SMALL.replace("Hello", "Grüße – “du”").replace("\n", end).encode(encoding))
    assert yoked.load("study.yaml").timeline[0].pages[0].text == "Grüße – “du”"


def test_set_finds_entries_by_position_kind_or_name_and_keeps_sentences_as_typed():
    changed = yoked.load(
        "first",
        set=[
            "tasks.dots.steps.confidence.question=Sure? Say: yes # or no",
            "tasks.dots.steps.0.fixation.ms=100",
            "timeline.main.repeats=1",
            "tasks.dots.stimulus.base=100",
            "tasks.warm-up.level=[10, 20]",
        ],
    )
    assert changed.tasks["dots"].steps[2].question == "Sure? Say: yes # or no"
    assert (changed.tasks["dots"].steps[0].ms, changed.timeline[3].repeats) == (100, 1)
    assert (changed.tasks["warm-up"].level, changed.tasks["warm-up"].stimulus.base) == ((10, 20), 100)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("timeline.main.repeats=x", 'first, set["timeline.main.repeats"]: timeline.3.block.repeats: found "x"'),
        ("tasks.dots.levle=3", 'first, set["tasks.dots.levle"]: tasks.dots.levle: there is no key "levle"'),
        ("tasks.dost.level=3", 'first, set["tasks.dost.level"]: tasks.dost.stimulus: this key is required'),
        ("timeline.9.say=x", "there is no entry 9; the list has entries 0 to 3"),
        ("timeline.say=x", '"say" matches the entries 0, 2'),
        ("name.x=1", '"first" is a single value'),
        ("history", "expected KEY.PATH=VALUE"),
    ],
)
def test_a_bad_set_is_named(flag, message):
    with pytest.raises(yoked.InputError) as caught:
        yoked.load("first", set=[flag])
    assert message in str(caught.value)


def test_an_alias_is_a_copy_that_set_changes_alone(tmp_path):
    text = SMALL.replace("stimulus: {", "stimulus: &dots {").replace(
        "like: dots", "like: dots\n    stimulus: {<<: *dots, base: 9}"
    )
    tasks = yoked.load(saved(tmp_path, text), set=["tasks.dots.stimulus.grid=9"]).tasks
    assert [(task.stimulus.grid, task.stimulus.base) for task in tasks.values()] == [(9, 20), (8, 9)]


def test_check_warns_of_counting_and_of_unused_tasks(tmp_path):
    text = SMALL.replace("max: 6}", "max: 6}\n      - feedback").replace(
        "[dots, again]", "[dots], repeats: 50, balance: block"
    )
    counting, unused = yoked.check(saved(tmp_path, text)).warnings
    assert ":18: timeline.1.block: " in counting
    assert "balanced within 2 trials" in counting
    assert unused.endswith(":14: tasks.again: no block uses this task.")
    assert len(yoked.check(tmp_path / "study.yaml", set=["timeline.block.balance=session"]).warnings) == 1


@pytest.mark.slow
def test_the_json_schema_accepts_the_built_in_protocol_and_refuses_a_typo():
    validator = jsonschema.Draft202012Validator(json.loads(cli_here("schema").stdout))
    assert validator.is_valid(json.loads(json.dumps(yaml.safe_load(FIRST))))
    assert not validator.is_valid(json.loads(json.dumps(yaml.safe_load(FIRST.replace("{ms: 800}", "{sm: 800}")))))


@pytest.mark.slow
def test_a_saved_protocol_runs_to_the_same_stimuli():
    session = yoked.run("first", "sim/sdt", seed=3)
    assert column(yoked.run(session, "sim/sdt", seed=3), "stimulus_sha256") == column(session, "stimulus_sha256")


@pytest.mark.slow
@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_no_edit_of_a_protocol_gives_a_traceback(tmp_path, data):
    pieces = [
        "",
        "[]",
        "{}",
        "null",
        "0",
        "-1",
        "1e400",
        "[[1]]",
        "{a: b}",
        "\n",
        ": ",
        "*x",
        '"',
        "\t",
        "\0",
        "like",
        "9" * 5000,
    ]
    words = FIRST.replace(",", " ,").replace("}", " }").split(" ")
    for _ in range(data.draw(st.integers(1, 2))):
        words[data.draw(st.sampled_from([n for n, word in enumerate(words) if word]))] = data.draw(
            st.sampled_from(pieces)
        )
    loads_or_names_the_line(tmp_path, " ".join(words))


def loads_or_names_the_line(folder, text):
    """The protocol, or None after a refusal in which each fault has a line of the file."""
    try:
        found = yoked.check(saved(folder, text).name)
    except yoked.InputError as error:
        for fault in str(error).splitlines():
            place = re.match(r"study.yaml:(\d+): \S|study.yaml: found nothing|… and \d+ more$", fault)
            assert place, fault
            assert fault.isprintable()
            assert int(place[1] or 1) <= len(text.splitlines()) + 1
        return None
    assert min(found.trials.values()) >= 1
    return found.protocol


SIGNS = [*"-?:,[]{}#&*!|>'\"%@`\\\n\t ", ": ", "- ", "\n  ", "&a ", "*a", "<<", "---\n", "!!str ", '"\\U', "\\ud800", "name", "tasks", "like"]  # fmt: skip


@pytest.mark.slow
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(SIGNS) | st.text(max_size=3), max_size=12).map("".join))
@example('name: "\\UFFFFFFFF"')
@example('name: "\\U00110000"')
def test_any_text_is_refused_with_its_line(tmp_path, text):
    assert loads_or_names_the_line(tmp_path, text) is None


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(child)


WRITTEN = [yaml.safe_load(path.read_text("utf-8")) for path in sorted(ROOT.glob("protocols/builtin/*.yaml"))]
WHOLE = [json.dumps(data) for data in WRITTEN if "like" not in data]
ODD = [None, "", "x", "0", "-1", "1", "2", "0.5", "1e308", "-1e308", "1e-320", "9" * 30, "true", [], [[]], [None], {}, {"a": None}]  # fmt: skip


@pytest.mark.slow
@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.randoms(use_true_random=True))
def test_a_changed_built_in_is_refused_with_its_line_or_survives_saving(tmp_path, random):
    data = json.loads(random.choice(WHOLE))
    (node, key), (other, other_key) = random.sample(list(places(data)), 2)
    if (change := random.random()) < 0.2:
        del node[key]
    else:
        node[key] = copy.deepcopy(other[other_key] if change < 0.4 else random.choice(ODD))
    if loaded := loads_or_names_the_line(tmp_path, json.dumps(data, indent=0)):
        assert yoked.load(saved(tmp_path, loaded.model_dump_json())) == loaded


TEXTS = st.text(max_size=8) | st.sampled_from(["no", "007", "1.10", "~", "null", "", "<<", "a: b", "- a", "#", "\x85"])
TREES = st.recursive(TEXTS | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=10)


@pytest.mark.slow
@given(st.dictionaries(TEXTS, TREES, max_size=3))
@example({"<<": {"a": "b"}, "\U0001f600": "\U0001f600"})
def test_what_yaml_or_json_saves_reads_back_as_it_was(data):
    for text in (yaml.safe_dump(data), yaml.safe_dump(data, default_flow_style=True), json.dumps(data)):
        assert parse(text, "study.yaml").data == data


def test_of_several_merged_mappings_the_first_wins_and_an_own_key_over_all():
    text = "{c: own, <<: [{a: first, c: first}, {a: second, b: second}]}"
    assert parse(text, "study.yaml").data == {"a": "first", "b": "second", "c": "own"}


def test_set_reaches_the_tasks_that_start_from_another_also_in_a_saved_protocol():
    session = yoked.run("first", "sim/sdt")
    for source in ("first", yoked.load("first"), session):
        changed = yoked.load(source, set=["tasks.dots.stimulus.base=100", "timeline.3.repeats=1"])
        assert (changed.tasks["warm-up"].stimulus.base, changed.tasks["warm-up"].level) == (100, (120, 200))
        assert changed.timeline[3].repeats == 1


def test_unknown_keys_hide_no_other_fault():
    steps = [{"choice": {"questin": "Which?", "colr": "red", "ms": -1}}]
    with pytest.raises(yoked.InputError) as error:
        yoked.load(document(steps=steps, block={"repets": 2}, nme="x", sound=True))
    faults = [line.split(": ")[1] for line in str(error.value).splitlines()]
    choice = [f"tasks.dots.steps.0.choice.{key}" for key in ("questin", "colr", "ms")]
    assert sorted(faults) == sorted(["nme", "sound", *choice, "timeline.1.block.repets"])
    with pytest.raises(yoked.InputError, match=r'no key "sound".*\n.*there is no task "dot"'):
        yoked.load(document(block={"tasks": ["dot"]}, sound=True))
