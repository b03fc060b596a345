"""Places and pay in a study online, over real HTTP on loopback."""

import json
import os
import random
import shutil
import time
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import yoked
from support import CHOICE, cli_here, document, folders
from support.forms import CONSENT
from support.online import Client

SCREENING = {"name": "sees", "question": "Is your sight normal?", "options": ["yes", "no"], "eligible": "yes"}
POINTS = {"points": {"correct": 1, "incorrect": 1}}
FULL = {"kind": "refused", "reason": "full"}


def study(groups="ab", trials=1, **top):
    content = document(trials, [CHOICE, POINTS], level=10, groups=list(groups), **top)
    return {**content, "timeline": [{"form": {"items": [CONSENT, SCREENING]}}, content["timeline"][1], {"say": "Bye"}]}


@pytest.fixture
def wait(monkeypatch):
    """Lets minutes pass for the server, in no time."""
    passed = [0]
    clock = type("Clock", (), {"time": lambda: time.time() + passed[0]})
    for module in ("remote_session", "roster"):
        monkeypatch.setattr(f"yoked.runner.online.{module}.time", clock)
    return lambda minutes: passed.append(passed.pop() + 60 * minutes)


def done_by_group():
    status = yoked.status("online").table
    return dict(Counter(status[status["state"] == "done"]["group"]))


def fill_up(url):
    for number in range(100):
        if Client(url, f"late{number}").play() == FULL:
            return
    raise AssertionError("the study never closed")


def close_tab(client):
    assert client.post("presence", tab=client.tab, here=False) == {"kind": "noted"}


@pytest.mark.parametrize(("returning", "ends"), [(0, {"a": 3, "b": 3}), (1, {"a": 4, "b": 3}), (2, {"a": 5, "b": 4})])
def test_a_dropout_who_returns_uses_up_no_other_groups_place(serve, wait, returning, ends):
    url = serve(study(), max_sessions=6).url
    first = [Client(url, f"p{number}") for number in range(4)]
    for number, client in enumerate(first):
        client.play(10 if number % 2 else 1)
    wait(31)
    for number in range(3):
        Client(url, f"q{number}").play()
    for client in first[::2][:returning]:
        assert client.play()["kind"] == "end"
    fill_up(url)
    assert done_by_group() == ends


def test_whoever_is_screened_out_by_an_answer_or_a_criterion_frees_their_place(serve):
    content = study()
    content["timeline"][1] = {
        "block": {
            "tasks": "dots",
            "trials_per_task": 1,
            "until": {"accuracy": 1, "max_repeats": 1, "otherwise": "stop"},
        }
    }
    url = serve(content, max_sessions=4, seed=1, completion_code="DONE", endings={"screened_out": "OUT"}).url
    blind = Client(url, "blind")
    blind.play(1)
    assert blind.answer({"sees": 1})["code"] == "OUT"
    fill_up(url)
    status = yoked.status("online")
    assert (done_by_group(), "ended early" in set(status.table["state"])) == ({"a": 2, "b": 2}, True)
    assert len(status.prolific().split()) == 4  # Prolific pays the others by their code


def test_prolifics_replacement_gets_in_at_once_and_takes_the_dropouts_group(serve):
    url = serve(study("abc"), id_param="PROLIFIC_PID", max_sessions=6).url
    people = [Client(url, f"p{number}") for number in range(6)]
    for client in people:
        client.play(2)
    for client in people[1::3]:
        close_tab(client)
    replacements = [Client(url, id) for id in ("r1", "r2")]
    assert [client.play(2)["kind"] for client in replacements] == ["turn"] * 2
    for client in (*people[::3], *people[2::3], *replacements):
        client.play()
    assert (done_by_group(), Client(url, "more").hello()) == ({"a": 2, "b": 2, "c": 2}, FULL)


@pytest.mark.slow
def test_300_arrivals_end_balanced_and_each_payable_person_is_listed_once(serve, wait):
    rng, url = random.Random(0), serve(study("abcd"), max_sessions=120).url
    active, away, owed, fates, lists = [], [], set(), Counter(), []

    def finish(client):
        assert client.play()["kind"] == "end"
        owed.add(client.id)

    for number in range(300):
        wait(1)
        client = Client(url, f"p{number}")
        fate = rng.choices(["finishes", "declines", "ineligible", "drops out", "leaves at the end"], [11, 2, 2, 4, 1])[
            0
        ]
        fate = "turned away" if client.start() == FULL else fate
        fates[fate] += 1
        if fate == "declines":
            client.answer(1)
        elif fate == "ineligible":
            client.play(1), client.answer({"sees": 1})
        elif fate == "leaves at the end":
            while "Bye" not in json.dumps(client.step["screens"]):
                client.answer()
            owed.add(client.id)
        elif fate != "turned away":
            client.play(2)
            (active if fate == "finishes" else away).append(client)
        if len(active) > 3 or (active and fate == "turned away"):
            finish(active.pop(0))
        if away and number < 250 and rng.random() < 0.05:
            fates["returns"] += 1
            finish(away.pop(rng.randrange(len(away))))
        if number % 100 == 99:
            lists += yoked.status("online", bonus=0.5).prolific().split()
    status = yoked.status("online").table
    usable = Counter(status[status["participant"].isin(owed)]["group"])
    print(dict(fates), dict(usable))
    assert min(fates.values()) >= 5
    assert (len(fates), len(usable), min(usable.values()) >= 30) == (7, 4, True)
    assert max(usable.values()) - min(usable.values()) <= 1
    assert sorted(lists) == sorted(f"{id},0.50" for id in owed)
    screened = set(status[status["state"] == "screened out"]["participant"])
    assert sorted(yoked.status("online").prolific().split()) == sorted(owed | screened)


def test_each_bonus_is_listed_once_though_folders_are_copied(serve, caplog):
    url = serve(study()).url
    Client(url, "anna").play()
    (folder,) = folders("online")
    shutil.copytree(folder, f"{folder} (copy)")
    bonuses = ("status", "online", "--prolific", "--bonus")
    assert cli_here(*bonuses, "0.2").stdout == "anna,0.20\n"
    Client(url, "ben").play()
    assert cli_here(*bonuses, "0.2").stdout == "ben,0.20\n"
    assert "Left out: 1 on list 1" in caplog.text
    assert cli_here(*bonuses, "0.3", "--wave", "1").stdout == "anna,0.30\n"
    assert yoked.status("online").prolific() == "anna\nben"
    with pytest.raises(yoked.InputError, match="list of bonuses"):
        yoked.status("online", bonus=1).prolific(3)


def test_whoever_leaves_on_the_debriefing_is_paid(serve):
    client = Client(serve(study(), gone_after=0.001).url, "anna")
    while "Bye" not in json.dumps(client.play(1)["screens"]):
        pass
    time.sleep(0.1)
    status = yoked.status("online")
    assert (status.prolific(), status.table["state"].item()) == ("anna", "done")
    assert "left after the last trial" in status.table["flags"].item()


def test_a_renamed_protocol_lets_nobody_in_again(serve):
    with serve(study()) as server:
        Client(server.url, "anna").play()
    with pytest.raises(yoked.InputError, match='name was "small", and is now "other"'):
        serve(study(name="other"))


def test_status_and_the_server_agree_on_who_has_gone_also_in_a_copy(serve):
    with serve(study(), max_sessions=1) as server:
        Client(server.url, "anna").play(2)
    time.sleep(1.3)
    shutil.copytree("online", "copy", copy_function=shutil.copyfile)
    for path in Path("copy").rglob("*"):
        os.utime(path, (time.time() + 60,) * 2)
    for out, gone_after, state, answer in (("online", 30, "in progress", "refused"), ("copy", 0.02, "gone", "welcome")):
        url = serve(study(), out, max_sessions=1, gone_after=gone_after).url
        assert (yoked.status(out).table["state"].item(), Client(url, "ben").hello()["kind"]) == (state, answer)


@pytest.mark.parametrize("name", ["session.json", "journal.jsonl", "browser.json", None])
def test_one_damaged_session_stops_nobody_else_and_is_not_overlooked(serve, caplog, name):
    with serve(study()) as server:
        anna, ben = Client(server.url, "anna"), Client(server.url, "ben")
        anna.play(2)
        (folder,) = folders("online")
        ben.play(2)
    (folder / name).write_text("{\n" * 3) if name else (folder / "session.json").unlink()
    anna.url = ben.url = urlsplit(serve(study()).url)
    assert (ben.play()["kind"], folder.name in caplog.text) == ("end", True)
    assert anna.hello() == {"kind": "refused", "reason": "damaged"}
    with pytest.raises(yoked.YokedError, match="would miss whoever that is"):
        yoked.status("online").prolific()


@pytest.mark.parametrize("endings", [{"screened": "X"}, {"declined": "app.prolific.com/submissions?cc=X"}])
def test_a_wrong_ending_is_refused(serve, endings):
    with pytest.raises(yoked.InputError, match=r"^endings"):
        serve(study(), endings=endings)
