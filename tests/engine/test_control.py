"""The steps by which a participant acts on its confidence, and what a model is and is not sent."""

import re

import pytest

import yoked
from support import CHOICE, CONFIDENCE, document, protocol, saved
from support.built_ins import on_loopback
from support.server import Say, observer

WAGER = {"wager": {"question": "Bet?", "min": 1, "max": 10}}
OPT_OUT = {"opt_out": {"question": "Skip?"}}
DIFFICULTY = {"difficulty": {"question": "Which?"}}


def simulated(steps, trials=40, **options):
    return yoked.run(
        protocol(trials, steps, 10), "sim/sdt", seed=1, options={"sensitivity": 0.1, "action_noise": 0.5, **options}
    )


def test_each_channel_pays_by_its_rule_and_the_total_is_told():
    steps = (DIFFICULTY, CHOICE, WAGER, OPT_OUT, {"delegate": {"question": "Who?", "accuracy": 0.5}}, "points")
    session = simulated(steps)
    total, trials = 0, session.trials
    for row in trials.astype(object).itertuples():
        due = {
            "difficulty": {"hard": (-3, 5), "easy": (0, 1)}[row.difficulty][row.correct],
            "wager": row.wager if row.correct else -row.wager,
            "opt_out": 1 if row.opted_out else (-1, 3)[row.correct],
            "delegate": (-2, 2)[row.delegate_correct] if row.delegated else (-1, 3)[row.correct],
            "response": int(row.correct),
        }
        total += sum(due.values())
        assert {name: getattr(row, f"{name}_points") for name in due} == due
        assert (row.points_total, row.level) == (total, {"hard": 5, "easy": 20}[row.difficulty])
    assert (trials[["difficulty", "opted_out", "delegated", "correct"]].nunique() == 2).all()
    assert f"Total: {total:g}." in (session.path / "journal.jsonl").read_text().splitlines()[-3]
    assert f"points: {total:g}" in session.summary()


def test_opting_out_before_the_choice_skips_it_and_leaves_the_staircase_alone():
    options = {"sensitivity": 0.05, "action_noise": 0.5}
    trials = yoked.run(protocol(40, (OPT_OUT, CHOICE, CONFIDENCE)), "sim/sdt", seed=1, options=options).trials
    skipped = trials[trials["opted_out"]]
    assert (set(skipped["status"]), skipped[["response", "correct", "confidence"]].count().sum()) == ({"opted_out"}, 0)
    assert (trials["level"].diff().shift(-1).fillna(0)[skipped.index] == 0).all()
    assert set(skipped["points"]) == {1}


def test_a_yoked_participant_chooses_a_difficulty_but_gets_its_sources(server):
    source = simulated((DIFFICULTY, CHOICE), 12)
    model = on_loopback(server, source, yoke=source).trials
    assert (set(model["difficulty"]), model["difficulty_followed"].tolist()) == (
        {"hard"},
        source.trials["difficulty"].tolist(),
    )
    assert model["stimulus_sha256"].equals(source.trials["stimulus_sha256"])
    assert set(model.loc[model["difficulty_followed"] == "easy", "points"]) <= {5, -3}


def test_stopping_skips_later_rounds_and_the_last_answer_is_paid():
    trials = yoked.run("stepwise", "sim/sdt", seed=1).trials
    rounds = trials[["response", "second_response", "third_response"]].count(axis=1)
    assert (set(rounds), (rounds == 1).tolist()) == ({1, 2, 3}, (~trials["went_on"]).tolist())
    last = trials["third_correct"].fillna(trials["second_correct"]).fillna(trials["correct"])
    assert trials["points"].tolist() == (10 * last.astype(int) - (rounds - 1)).tolist()


def test_a_hidden_first_answer_is_really_absent(server):
    def last_two(task, first):
        replies = iter([first, "61" if first == "yes" else "93", "no", "77"])
        server.script = lambda request: Say(next(replies))
        changes = {"timeline.main.tasks": task, "timeline.main.trials_per_task": 1, "timeline.main.repeats": 1}
        changes |= {"tasks.shown.factors": {}, f"tasks.{task}.steps.advice.accuracy": 0.7}
        assert on_loopback(server, "change-of-mind", set=changes, seed=1).trials["final_blind"].tolist() == [
            task == "hidden"
        ]
        return [request.body for request in server.requests[-2:]]

    # The same advice, after other first answers: not a byte of the two later requests differs.
    assert last_two("hidden", "yes") == last_two("hidden", "no")
    assert [message["role"] for message in last_two("hidden", "yes")[0]["messages"]] == ["user"]
    assert "Your first answer was: yes" in str(last_two("shown", "yes")[0])


def test_the_scaffold_tells_only_what_earlier_blocks_showed(server):
    changes = {"timeline.measure.trials_per_task": 5, "timeline.by_group.*.test.trials_per_task": 3}
    trials = on_loopback(server, "scaffold", set=changes, seed=2, group="advised").trials
    accuracy = trials[trials["block"] == 1].groupby("task")["correct"].mean()
    told = ", ".join(f"{task} {accuracy[task]:.0%}" for task in ("arithmetic", "spatial", "temporal", "logic"))
    quoted = [re.findall(r"right this often: (.*?)\.\n", request.text) for request in server.requests]
    assert quoted == [[]] * 20 + [[told]] * 24
    weak = re.search(r"weak domains: (.*?)\.", server.requests[-1].text)[1]
    assert set(weak.split(", ")) == set(accuracy.index[accuracy < accuracy.median()])
    assert not accuracy.equals(trials.groupby("task")["correct"].mean())


def test_the_router_goes_by_earlier_blocks_alone():
    trials = yoked.run("scaffold", "sim/sdt", seed=3, group="routed").trials
    accuracy, test = trials[trials["block"] == 1].groupby("task")["correct"].mean(), trials[trials["block"] == 2]
    assert test["router_delegated"].tolist() == (test["task"].map(accuracy) < 0.5).tolist()
    assert set(test.loc[test["router_delegated"], "status"]) == {"opted_out"}


def test_fields_are_filled_by_name_and_nothing_is_evaluated(server):
    item = {"text": "Is {points_total} a field?", "options": ["{task}", "no"], "correct_response": "no"}
    shown = {"show": {"text": "{response}|{accuracy.dots}|{0.__class__}|{{task}}|{{other}}"}}
    study = protocol(
        1, (CHOICE, shown, CONFIDENCE), None, {"repeats": 2}, {"stimulus": {"kind": "items", "items": [item]}}
    )
    server.script = lambda request: Say("{task}") if request.is_choice else observer(request)
    on_loopback(server, study)
    text = server.requests[-1].text
    assert re.findall(r"\S+\|\S+", text) == [
        "{task}|?|{0.__class__}|{task}|{other}",
        "{task}|0%|{0.__class__}|{task}|{other}",
    ]
    assert "Is {points_total} a field?" in text


def test_the_probes_are_the_same_items_and_never_in_the_context(server):
    changes = {f"timeline.{place}.trials_per_task": 3 for place in range(1, 6)}
    trials = on_loopback(server, "long-context", set=changes, seed=1).trials
    probes = trials[trials["task"] == "probe"].groupby("block")
    assert len({frozenset(hashes) for _, hashes in probes["stimulus_sha256"]}) == 1
    assert probes["context_words"].nunique().tolist() == [1, 1, 1]
    assert probes["context_words"].first().diff().min() > 100
    last_probe = [request for request in server.requests if request.is_choice][-1]
    assert sum(role == "assistant" for role, _ in last_probe.messages) == 12  # of the six other trials


def test_filler_lengthens_the_context(server):
    timeline = [{"filler": {"text": "Note {page}.", "repeats": 30}}, {"block": {"tasks": "dots", "trials_per_task": 1}}]
    assert on_loopback(server, protocol(timeline=timeline)).trials["context_words"].tolist() == [60]
    assert "Note 30." in server.requests[0].text


def test_entropy_is_that_of_the_listed_alternatives(server):
    entropy = on_loopback(server, protocol(1, [CHOICE])).trials["token_entropy"]
    assert entropy.tolist() == pytest.approx([0.9503], abs=1e-4)  # of 0.6, 0.2 and 0.2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": (CHOICE, DIFFICULTY)}, "a place before the stimulus"),
        ({"steps": (WAGER, CHOICE)}, "wager must come after a choice"),
        ({"steps": ("delegate", CHOICE)}, "either a `question`"),
        ({"steps": (CHOICE, {"show": {"text": "{accuracy.dost}"}})}, 'no task "dost". Did you mean "dots"?'),
        ({"block": {"skip": "choice"}}, "no step that can be skipped"),
        ({"block": {"same_stimuli": "a"}}, "give fixed levels"),
    ],
)
def test_a_design_that_cannot_work_is_refused(tmp_path, arguments, message):
    with pytest.raises(yoked.InputError, match=re.escape(message)):
        yoked.load(saved(tmp_path, document(**arguments)))


def test_a_misspelt_field_is_refused():
    with pytest.raises(yoked.InputError, match=r'show.text: .* Did you mean "points_total"'):
        yoked.check(document(steps=(CHOICE, {"show": {"text": "{point_total}"}})))
