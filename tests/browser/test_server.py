"""The server, over real HTTP on loopback, as the page speaks to it."""

import base64
import io
import json
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

import yoked
from support import CHOICE, CONFIDENCE, cli_here, column, document, everything_under, folders, journal, saved, table
from support.online import DISPLAY, Client, any_answer, start_server
from yoked.runner.online import refusals

PID = "5f1e2d3c4b5a69788796a5b4"
CONSENT = {"form": {"items": [{"name": "consent", "type": "consent", "question": "Agree?", "options": ["yes", "no"]}]}}


def with_consent(*args, **kwargs):
    content = document(*args, **kwargs)
    return {**content, "timeline": [CONSENT, *content["timeline"]]}


def refused(reason):
    return {"kind": "refused", "reason": reason}


def folder_of(id, out="online"):
    (folder,) = (one for one in folders(out) if yoked.Session(one).info.participant.id == id)
    return folder


def test_a_session_online_is_an_ordinary_one_to_which_a_model_can_be_yoked(serve):
    assert Client(serve(document(6), label="web").url, PID).play()["kind"] == "end"
    person = yoked.Session(*folders("online"))
    first = person.trials.iloc[0]
    assert (person.state, len(person.trials)) == ("complete", 6)
    assert list(first[["participant", "adapter", "participant_kind", "condition"]]) == [PID, "browser", "human", "web"]
    assert not person.trials["repeated"].any()
    model = yoked.run(document(6), "sim/pixel", yoke=person)
    assert yoked.verify(person, model).differences == ()
    assert yoked.resume(person)[0].state == "complete"


@pytest.mark.slow
def test_every_built_in_runs_to_its_end_as_a_pilot(serve):
    for name in yoked.list_protocols():
        with serve(name, name, pilot=True, options={"markers": "none"}) as server:
            assert Client(server.url, "someone").play()["kind"] == "end", name
        assert yoked.status(name).table["trials"].item() > 0, name


def test_the_browser_gets_the_pixels_and_nothing_that_tells_the_answer(serve):
    """Two people who differ in all that is secret get the same bytes, but for the images."""
    received = []
    for out, level, seed in (("easy", 30, 123_456_789), ("hard", 2, 987_654_321)):
        client = Client(serve(document(4, level=level), out, seed=seed).url, "anna")
        steps = [json.loads(client.request("GET", "study").content), client.hello(), client.start()]
        while client.step["kind"] == "turn":
            steps.append(client.answer())
        images = [Image.open(io.BytesIO(base64.b64decode(one))) for step in steps for one in step.pop("images", ())]
        assert [yoked.Picture(image).sha256 for image in images] == column(*folders(out), "stimulus_sha256")
        assert not any(image.info for image in images)
        received.append([{**step, "elapsed_ms": 0} for step in steps])
    assert column(*folders("easy"), "correct_response") != column(*folders("hard"), "correct_response")
    assert received[0] == received[1]


def test_markers_and_a_scanner_are_refused_online_and_no_marker_reaches_the_page(serve):
    choice = {**CHOICE["choice"], "marker": {"left": "told-left", "right": "told-right"}}
    steps = [{"fixation": {"marker": "told"}}, {"choice": {**choice, "response_marker": {"correct": "told-so"}}}]
    with pytest.raises(yoked.InputError, match="a browser cannot send"):
        serve(document(2, steps))
    with pytest.raises(yoked.InputError, match="nothing gives online"):
        serve(document(block={"clock": {"every_ms": 900, "start_key": "t"}}))
    client = Client(serve(document(2, steps), options={"markers": "none"}).url, "anna")
    received = [client.request("GET", "study").content.decode(), client.hello(), client.start()]
    while client.step["kind"] == "turn":
        received.append(client.answer())
    assert not re.search(r"told-|'told'", str(received))
    assert "No marker was sent" in " ".join(yoked.Session(*folders("online")).info.caveats)


def test_only_the_pages_own_files_are_served(serve):
    client = Client(serve(document()).url, "anna")
    client.play(2)
    (folder,) = folders("online")
    image = next(folder.glob("stimuli/*.png"))
    hidden = [f"{folder.name}/session.json", f"stimuli/{image.name}", image.name, "../outgoing.py", "%2e%2e/adapter.py"]
    assert {client.request("GET", path).status for path in [*hidden, "page/", "main.js/", "docs"]} == {404}
    for path in ("", "main.js", "style.css", "study"):
        response = client.request("GET", path)
        assert response.status == 200
        assert response.getheader("content-security-policy").startswith("default-src 'none'; script-src 'self';")
        assert response.getheader("referrer-policy") == "no-referrer"


def test_an_answer_that_is_sent_again_counts_once(serve):
    client = Client(serve(document(2)).url, "anna")
    client.start()
    with ThreadPoolExecutor(4) as threads:
        while client.step["kind"] == "turn":
            first, *again = threads.map(client.send, [any_answer(client.step)] * 4)
            assert again == [first] * 3
            client.step = first
    places = [entry["place"] for entry in journal(*folders("online")) if entry["type"] == "turn"]
    assert places == ["entry 0.0/0", "trial 1/0", "trial 1/1", "trial 2/0", "trial 2/1"]


def test_each_answer_is_synced_before_it_is_acknowledged(serve, monkeypatch):
    client = Client(serve(document(2), completion_code="DONE").url, "anna")
    client.start()
    path, synced, fsync = folders("online")[0] / "journal.jsonl", [], os.fsync

    def noting(handle):
        fsync(handle)
        if os.path.samestat(os.fstat(handle), path.stat()):
            synced.append(path.read_text("ascii"))

    monkeypatch.setattr(os, "fsync", noting)
    while client.step["kind"] == "turn":
        place = client.step["place"]
        assert "DONE" not in json.dumps([client.step, client.hello()])
        client.answer()
        assert f'"place":"{place}"' in synced[-1]
    assert client.step["code"] == "DONE"


def test_a_full_disk_acknowledges_nothing_and_the_answer_counts_once_it_is_sent_again(serve, monkeypatch, caplog):
    client = Client(serve(document(1), completion_code="DONE").url, "anna")
    answer = any_answer(client.play(2))

    def full(handle):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert [client.send(answer), client.send(answer)] == [refused("failed")] * 2
    assert caplog.text.count("No space left") == 1
    assert client.send(answer)["code"] == "DONE"
    assert column(*folders("online"), "confidence") == ["1"]
    assert yoked.verify("online")


def test_a_malformed_answer_changes_nothing(serve):
    steps = [CHOICE, CONFIDENCE, {"text": {"question": "Why?", "name": "why", "max_length": 5}}]
    client = Client(serve(document(1, steps)).url, "anna")
    wrong_anywhere = [
        {"value": None}, {"value": None, "rt_ms": None}, {"value": True}, {"value": [0]}, {"rt_ms": None},
        {"rt_ms": -1}, {"rt_ms": float("nan")}, {"rt_ms": "9"}, {"timings": []}, {"status": "ok"}, {"place": 1},
        {"timings": [{"onset_ms": 0, "duration_ms": -1}]}, {"value": float("inf")},
    ]  # fmt: skip
    for values in ([2, -1, 0.5, "left"], [0, 7, 1.5, "3"], ["", "  ", "longer", "a\0b", "\ud800", 1]):
        step, before = client.play(1), everything_under("online")
        for change in [*wrong_anywhere, *({"value": value} for value in values)]:
            assert client.send({**any_answer(step), **change}) == refused("malformed"), change
        assert client.send({**any_answer(step), "place": "trial 9/0"})["place"] == step["place"]
        for body in (b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000):
            assert client.request("POST", "answer", body).status == 400
        assert everything_under("online") == before
    assert client.answer("=1+1")["kind"] == "end"
    assert column(*folders("online"), "why_response") == ["'=1+1"]


@pytest.mark.slow
@pytest.mark.parametrize("id", ["", "a b", "../x", "{{%PROLIFIC_PID%}}", "=cmd", "a,1", "x" * 101, "anna\n", 7])
def test_an_id_that_is_no_id_starts_nothing(serve, id):
    assert Client(serve(document()).url, id).start() == refused("malformed")
    assert folders("online") == []


def test_a_body_past_the_limit_is_refused_before_it_is_sent(serve):
    url = urlsplit(serve(document()).url)
    for head, body in (
        ("Content-Length: 9999999999", b""),
        ("Transfer-Encoding: chunked", b"fffff\r\n" + b" " * 260_000),
    ):
        with socket.create_connection((url.hostname, url.port), timeout=10) as connection:
            connection.sendall(f"POST /answer HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n".encode() + body)
            assert connection.recv(12) == b"HTTP/1.1 413"


def test_too_many_requests_arrivals_or_open_sessions_are_refused_and_others_go_on(serve, monkeypatch):
    monkeypatch.setattr("yoked.runner.online.remote_session.REQUESTS_AT_ONCE", 10)
    monkeypatch.setattr("yoked.runner.online.remote_session.REQUESTS_PER_S", 0)
    monkeypatch.setattr("yoked.runner.online.roster.ARRIVALS_AT_ONCE", 4)
    monkeypatch.setattr("yoked.runner.online.roster.ARRIVALS_PER_S", 0)
    monkeypatch.setattr("yoked.runner.online.listening.MAX_OPEN_SESSIONS", 2)
    url = serve(document(1)).url
    hasty, calm, third, late = (Client(url, id) for id in ("hasty", "calm", "third", "late"))
    answer = any_answer(hasty.start())
    assert [hasty.send(answer) for _ in range(12)][-1] == refused("too_fast")
    calm.start()
    assert third.start() == refused("busy")
    assert calm.play()["kind"] == "end"
    assert third.start()["kind"] == "turn"
    assert late.start() == refused("too_fast")


def test_an_allowance_comes_back_with_time_and_never_beyond_its_burst(monkeypatch):
    clock = iter([0, 0, 0, 0, 0.5, 100, 100, 100])
    monkeypatch.setattr(refusals, "time", type("Clock", (), {"monotonic": clock.__next__}))
    allowance, outcomes = refusals.Allowance(per_s=2, at_once=2), ""
    for _ in range(7):
        try:
            outcomes += allowance.take() or "+"
        except refusals.Refused:
            outcomes += "-"
    assert outcomes == "++-+++-"


def test_a_used_id_needs_its_token_or_a_new_link_and_cannot_take_part_twice(serve):
    url = serve(document(2), id_param="PID").url
    own, other = Client(url, "Anna"), Client(url, "anna")
    place = own.play(2)["place"]
    assert [other.hello(), other.start(), other.send(any_answer(own.step))] == [refused("taken")] * 3
    query, token = yoked.status("online").new_link("anna").split("#token=")
    assert (query, other.start()) == ("?PID=Anna", refused("taken"))
    moved = Client(url, "Anna", token)
    assert moved.start()["place"] == place
    assert [own.answer(), own.start()] == [refused("taken")] * 2
    assert moved.play()["kind"] == moved.hello()["kind"] == moved.start()["kind"] == "end"
    assert other.start() == refused("finished")
    assert len(table(*folders("online"))) == 2
    assert not any(token.encode() in content for content in everything_under("online").values())


def test_the_newest_tab_has_the_session_also_after_a_restart(serve):
    with serve(document(2)) as server:
        old = Client(server.url, "anna")
        answer = any_answer(old.play(1))
        new = Client(server.url, "anna", old.token)
        new.start()
        assert old.send(answer) == refused("elsewhere")
    old.url = new.url = urlsplit(serve(document(2)).url)
    assert old.send(answer) == refused("elsewhere")
    assert new.play()["kind"] == "end"
    assert column(*folders("online"), "repeated") == ["1", "0"]


@pytest.mark.parametrize("arrived", [True, False])
def test_an_answer_that_was_on_its_way_at_a_reload_is_not_asked_again(serve, arrived):
    url = serve(document(2, [CHOICE])).url
    before = Client(url, "anna")
    answer = any_answer(before.play(1), 1)
    if arrived:
        before.send(answer)
    after = Client(url, "anna", before.token)
    assert after.start(unsent=answer)["place"] == "trial 2/0"
    after.play()
    assert [(row["response"], row["repeated"]) for row in table(*folders("online"))] == [("right", "0"), ("left", "0")]


@pytest.mark.slow
def test_a_killed_server_loses_nothing_and_prints_no_id_or_address(tmp_path):
    arguments = saved(tmp_path, with_consent(3)), "--out", "online", "--return-url", "https://sona.example/?code={id}"
    process, url = start_server(*arguments)
    try:
        clients = [Client(url, f"{PID}{turns}") for turns in range(8)]
        for turns, client in enumerate(clients):
            client.request("GET", f"?id={client.id}")
            client.play(turns)
        process.kill()
        printed = process.communicate()[0]
        process, _ = start_server(*arguments, port=urlsplit(url).port)
        assert [one.play()["return_url"] for one in clients] == [f"https://sona.example/?code={c.id}" for c in clients]
    finally:
        process.terminate()
        printed += process.communicate()[0]
    assert [column(folder, "repeated") for folder in folders("online")] == [["0"] * 3] * 8
    assert yoked.verify("online")
    assert PID not in printed + " ".join(map(str, everything_under("online")))
    assert "Traceback" not in printed
    assert not any(b"127.0.0.1" in content for content in everything_under("online").values())
    yoked.export_data("bids", "online", "shared", anonymise=True)
    assert not any(PID.encode() in content for content in everything_under("shared").values())


def test_places_are_dealt_by_arrival_and_refilled_until_the_study_is_full(serve):
    content = with_consent(1, groups=["a", "b", "c"])
    with serve(content, max_sessions=3, seed=50) as server:
        done, leaves, declines = (Client(server.url, id) for id in ("p9", "p5", "p7"))
        done.play(), leaves.play(2), declines.start()
        assert Client(server.url, "early").hello() == Client(server.url, "early").start() == refused("full")
        declines.answer(1)
        Client(server.url, "fourth").play()
    for id in ("p5", "p9"):
        os.utime(folder_of(id) / "journal.jsonl", (0, time.time() - 31 * 60))
    url = serve(content, max_sessions=3, seed=50).url
    Client(url, "fifth").start()
    assert Client(url, "sixth").start() == refused("full")
    assert yoked.status("online").table[["participant", "state", "group"]].values.tolist() == [
        ["p9", "done", "a"], ["p5", "gone", "b"], ["declined", "declined", "c"], ["fourth", "done", "c"],
        ["fifth", "in progress", "b"],
    ]  # fmt: skip
    assert sorted(yoked.Session(folder).info.seed for folder in folders("online")) == [50, 51, 52, 53, 54]
    leaves.url = urlsplit(url)
    assert leaves.play()["kind"] == "end"  # whoever has begun may finish


def test_people_are_yoked_to_a_folders_sessions_in_turn(serve):
    yoked.run_many(document(3), "sim/sdt", sessions=2, seed=1, out="models")
    url = serve(document(3), yoke="models").url
    for id in "abc":
        Client(url, id).play()
    first, second = folders("models")
    assert [column(folder_of(id), "yoked_to")[0] for id in "abc"] == [first.name, second.name, first.name]
    assert yoked.verify(second, folder_of("b"))


def test_nothing_is_taken_before_consent_and_nothing_is_left_of_one_who_declines(serve):
    content = with_consent(fields={"town": {}})
    with serve(content, completion_code="DONE") as server:
        client = Client(server.url, PID)
        assert "Agree?" in str(client.start()["screens"])
        client.post("details", tab=client.tab, display={**DISPLAY, "browser": "Netscape"}, fields={"town": "Ulm"})
    server = serve(content, completion_code="DONE")
    client.url = urlsplit(server.url)
    answer = any_answer(client.step, 1)
    assert [client.send(answer), client.send(answer)] == [{"kind": "declined"}] * 2
    left = b"".join(everything_under("online").values())
    assert [word for word in (PID, "Netscape", "Ulm") if word.encode() in left] == []
    assert Client(server.url, PID).hello() == {"kind": "welcome", "returning": False}


def test_a_required_field_is_asked_until_it_is_valid(serve):
    client = Client(serve(with_consent(1, fields={"age": {"type": "int", "min": 18}})).url, "anna")
    client.start()
    assert client.answer(0)["wrong"] == "age"
    for age, said in (("2O", "cannot be read"), ("230", "The most is 120"), ("2.5", "whole number"), ("23", "")):
        client.step = client.post("details", tab=client.tab, display=DISPLAY, fields={"age": age})
        assert (said in client.step.get("complaint", ""), "wrong" in client.step) == (True, bool(said))
    client.play()
    assert column(*folders("online"), "age") == ["23"]
    assert yoked.verify("online")


@pytest.mark.slow
def test_a_study_cannot_change_under_its_participants_but_its_pilots_can(serve):
    for trials in (2, 3):
        with serve(document(trials), pilot=True) as server:
            assert Client(server.url, "me").play()["kind"] == "end"
    with serve(document(2)) as server:
        assert Client(server.url, "me").play(1)["kind"] == "turn"
        with pytest.raises(yoked.InputError, match="another process is already serving"):
            serve(document(2))
        with pytest.raises(yoked.InputError, match="cannot listen there"):
            serve(document(2), "other", port=urlsplit(server.url).port)
    with pytest.raises(yoked.InputError, match="trials_per_task was 2, and is now 3"):
        serve(document(3))
    (unfinished,) = (folder for folder in folders("online") if "pilot" not in folder.name)
    with pytest.raises(yoked.InputError, match="yoked serve"):
        yoked.resume(unfinished)
    assert Client(serve(unfinished).url, "me").hello() == refused("taken")


@pytest.mark.parametrize(
    "wrong",
    [
        {"return_url": "javascript:alert(1)"}, {"return_url": "app.prolific.com"}, {"id_param": "a b"},
        {"port": -1},
        {"max_sessions": 0}, {"gone_after": 0}, {"completion_code": " "}, {"options": {"font": "x"}},
    ],
)  # fmt: skip
def test_a_wrong_argument_is_named_and_nothing_is_made(serve, wrong):
    with pytest.raises(yoked.InputError, match=f"^{next(iter(wrong))}"):
        serve(document(), **wrong)
    assert not Path("online").exists()


@pytest.mark.slow
def test_status_gives_the_lists_that_prolific_takes(serve):
    content = document(4, [CHOICE, {"points": {"correct": 3, "incorrect": -5}}], level=10)
    with serve(content, pilot=True) as server:
        Client(server.url, "pilot").play()
    url = serve(content, seed=7).url
    right = [
        ("left", "right").index(side) for side in column(yoked.run(content, "sim/sdt", seed=7), "correct_response")
    ]
    good = Client(url, PID)
    good.play(1)
    for side in right:
        good.answer(side)
        good.answer()
    Client(url, "guesser").play()
    Client(url, "slow").play(3)
    assert cli_here("status", "online", "--bonus", "0.04125", "--prolific").stdout == f"{PID},0.50\n"  # of 0.495
    assert yoked.status("online").prolific() == f"{PID}\nguesser"
    lines = [line.split() for line in str(yoked.status("online", bonus=0.1)).splitlines()]
    assert lines[0][:7] == ["participant", "state", "trials", "minutes", "accuracy", "points", "bonus"]
    assert lines[2:4] == [
        [PID, "done", "4/4", "0.0", "100%", "12", "1.20"],
        ["guesser", "done", "4/4", "0.0", "50%", "-4", "0.00"],
    ]
    assert " ".join(lines[-1]) == "1 in progress, 3 done."


def test_status_tells_a_running_model_from_a_killed_one():
    from yoked.core.locks import locked

    session = yoked.run(document(2), "sim/sdt")
    assert yoked.status("sessions").table[["state", "trials"]].values.tolist() == [["done", 2]]
    path = session.path / "session.json"
    path.write_text(path.read_text("utf-8").replace('"complete"', '"running"'), "utf-8")
    with locked(session.path):
        assert yoked.status("sessions").table["state"].item() == "in progress"
    assert yoked.status("sessions").table["state"].item() == "gone"
    with pytest.raises(yoked.InputError, match="have no points"):
        yoked.status("sessions", bonus=1)


@pytest.mark.slow
@pytest.mark.parametrize("damage", [lambda png: b"", lambda png: png[:-50], lambda png: png[:60] + bytes(9) + png[69:]])
def test_an_image_that_a_crash_spoilt_is_written_again_when_the_session_goes_on(serve, damage):
    with serve(document(2)) as server:
        client = Client(server.url, "anna")
        client.play(3)
    (image,) = Path("online").glob("*/stimuli/*.png")
    image.write_bytes(damage(image.read_bytes()))
    assert not yoked.verify("online")
    client.url = urlsplit(serve(document(2)).url)
    client.play()
    assert yoked.verify("online")
