"""Set times, gaps, overruns, markers and events: whole sessions in the window's adapter, on a simulated display."""

import json
import math
import os
import shutil
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import yoked
from support import CHOICE, CONFIDENCE, document, folders, need_modules, wait_until
from support.built_ins import on_loopback
from support.lab import Lab, Terminal
from yoked.adapters.window.buttons import Buttons, SerialBox
from yoked.adapters.window.ports import ParallelPort, SerialPort, address_of
from yoked.adapters.window.signals import Markers, Signals
from yoked.adapters.window.view import TYPED, Press
from yoked.engine.protocol.warnings import warnings

REFRESH = 1000 / 60
CROSS = {"fixation": {"ms": 100}}
BRIEF = {"choice": {**CHOICE["choice"], "ms": 100, "outline_ms": 0}}
MARKED = [
    {"fixation": {"ms": 100, "marker": 1}},
    {
        "choice": {
            **BRIEF["choice"],
            "marker": {"left": 11, "right": 12},
            "response_marker": {"correct": 21, "incorrect": 22},
        }
    },
    {"feedback": {"ms": 100, "marker": {"correct": 31, "incorrect": 32}}},
]


def study(trials=4, steps=(CROSS, BRIEF), clock=None, **block):
    return document(trials, steps, level=10, block={"clock": clock, **block})


def starts(session):
    """Of each trial, from its zero."""
    first = session.events.query("event == 'screen'").dropna(subset="trial").groupby("trial").head(1)
    return (first["onset_ms"] - first["zero_ms"]).to_numpy()


@pytest.fixture
def terminal():
    need_modules("serial")
    terminal = Terminal()
    yield terminal
    terminal.close()


@pytest.mark.parametrize(("hz", "within_ms"), [(59.94, REFRESH / 2 + 0.1), (None, 0.2)])
def test_no_drift_builds_up_though_the_refresh_rate_was_measured_wrongly(monkeypatch, hz, within_ms):
    clock = {"every_ms": {"min": 700, "max": 900}, "first_ms": 500, "after_ms": 300}
    session = Lab(monkeypatch, hz).run(study(40, clock=clock))
    trials = session.trials
    assert starts(session) == pytest.approx(trials["scheduled_ms"].to_numpy(), abs=within_ms)
    gaps = trials["scheduled_ms"].diff().dropna()
    assert (trials["scheduled_ms"][0], gaps.between(700, 900).all(), gaps.nunique()) == (500, True, 39)
    assert (trials["late_ms"].max(), trials["overrun_ms"].max(), trials["zero_ms"].nunique()) == (0, 0, 1)
    assert session.events.iloc[-1][["step", "screen", "asked_ms"]].tolist() == ["wait", "fixation", 300]
    model = yoked.run(session, "sim/sdt", yoke=session, out="models")
    assert model.trials["scheduled_ms"].tolist() == trials["scheduled_ms"].tolist()
    assert yoked.verify(session, model).differences == ()


def test_a_late_trial_is_flagged_and_the_next_is_on_time_again(monkeypatch):
    lab = Lab(monkeypatch, person=lambda turn: [(1.2 if turn.place == "trial 2/0" else 0.3, "f")])
    session = lab.run(study(clock={"onsets_s": [0, 1, 2, 3.5]}))
    late = session.trials["late_ms"].tolist()
    assert late == [0, 0, pytest.approx(350, abs=2 * REFRESH), 0]
    assert starts(session) == pytest.approx([0, 1000, 2000 + late[2], 3500], abs=0.1)
    assert f"1 trial began late, by up to {late[2]:.0f} ms" in session.summary()


def test_a_missed_deadline_brings_no_screen_that_would_make_the_next_trial_late(monkeypatch):
    choice = {"choice": {**BRIEF["choice"], "deadline_ms": 500}}
    trials = Lab(monkeypatch, person=lambda turn: []).run(study(2, [choice], {"every_ms": 600})).trials
    assert (trials["status"].tolist(), trials["late_ms"].max()) == (["timeout"] * 2, 0)


def test_a_list_of_intervals_is_used_evenly_and_onsets_and_markers_can_be_columns(monkeypatch, terminal):
    simulated = yoked.run(study(7, clock={"every_ms": [1000, 2000, 4000]}), "sim/sdt", out="models")
    assert sorted(simulated.trials["scheduled_ms"].diff().dropna()) == [1000, 1000, 2000, 2000, 4000, 4000]
    Path("rows.csv").write_text("word,onset,code\nsun,0.5,7\nsnu,2,8\nsea,2.75,9\n", encoding="utf-8")
    steps = [{"choice": {"question": "{word}", "options": ["word", "nonword"], "marker": "{code}"}}]
    tasks = {"words": {"conditions": {"file": "rows.csv", "order": "as-written"}, "steps": steps}}
    timeline = [{"block": {"tasks": "words", "clock": {"onsets_s": "{onset}"}}}]
    session = Lab(monkeypatch).run(
        {"name": "w", "tasks": tasks, "timeline": timeline}, markers=terminal.address, marker_ms=0
    )
    assert (session.trials["onset_ms"] - session.trials["zero_ms"]).tolist() == pytest.approx(
        [500, 2000, 2750], abs=0.1
    )
    assert terminal.received() == [7, 8, 9]


@pytest.mark.parametrize("hz", [60, None])
@pytest.mark.parametrize(
    "steps",
    [
        [CROSS, BRIEF],
        [CROSS, CHOICE, {"feedback": {"ms": 200}}],
        [CHOICE, CONFIDENCE],
        [{"show": {"parts": ["image"], "ms": 100}}],
    ],
)
def test_the_work_between_trials_leaves_no_blank_and_lengthens_no_screen(monkeypatch, hz, steps):
    lab = Lab(monkeypatch, hz, person=lambda turn: [(0.4, "f"), (0.41, "3")])
    session = lab.run(study(steps=steps))
    in_block = [frame for _, frame in lab.flips][2:-2]  # after the instructions' blank, and before the last one
    assert all(in_block)
    timed = session.events.dropna(subset=["asked_ms", "trial"])
    assert timed["duration_ms"].tolist() == pytest.approx(timed["asked_ms"].tolist(), abs=0.2)
    assert session.events["duration_ms"].notna().all()
    assert session.trials[["late_ms", "overrun_ms", "dropped_frames"]].max().fillna(0).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("steps", "column"), [([CROSS, BRIEF], "overrun_ms"), ([{"show": {"parts": ["image"], "ms": 100}}], "late_ms")]
)
def test_work_that_outlasts_the_screen_before_it_is_seen(monkeypatch, steps, column):
    session = Lab(monkeypatch, work_s=lambda turn: 0.39 if turn.place == "trial 3/0" else 0.01).run(study(steps=steps))
    assert session.trials[column].tolist() == pytest.approx([0, 0, 300, 0], abs=0.1)
    assert session.events.query("overrun_ms > 0")["duration_ms"].tolist() == pytest.approx([400], abs=0.1)


@pytest.mark.parametrize("hz", [60, None])
def test_one_frame_of_a_clip_that_stays_too_long_marks_its_trial(monkeypatch, hz):
    def stall(turn):
        if turn.place == "trial 2/0":
            lab.stalls[len(lab.flips) + (18 if hz else 3)] = 0.5
        return 0

    lab = Lab(monkeypatch, hz, lambda turn: [(1.5, "f")], stall)
    clips = document(3, [CHOICE], level=0.5)
    clips["tasks"]["dots"]["stimulus"] = {"kind": "moving-dots", "size_px": 64, "frames": 8, "frame_ms": 100}
    session = lab.run(clips)
    first, second, third = session.trials["overrun_ms"]
    assert (first, 400 <= second <= 500, third) == (0, True, 0)
    assert f"on 1 trial a screen or a frame stayed too long, by up to {second:.0f} ms" in session.summary()


@pytest.mark.parametrize(("press_s", "flagged_ms"), [(None, 900), (1.2, 900), (0.2, 0), (1.4, 0)])
def test_a_stall_marks_its_trial_if_the_answer_or_the_deadline_came_in_it(monkeypatch, press_s, flagged_ms):
    def take(since, until=math.inf):
        if 0.3 <= lab.time - since < 0.31 and until < math.inf:
            lab.time += 0.9
        return Lab.take(lab, since, until)

    lab = Lab(monkeypatch, person=lambda turn: [(press_s, "f")] if press_s else [])
    lab.take = take
    choice = {"choice": {**BRIEF["choice"], "deadline_ms": 2000 if press_s else 1000}}
    assert lab.run(study(1, [choice])).trials["overrun_ms"][0] == pytest.approx(flagged_ms, abs=2)


def scanning(lab, start_s):
    for pulse in range(40):
        lab.press(start_s + 0.25 * pulse, "5")


def test_a_pulse_gives_the_zero_and_later_ones_answer_nothing(monkeypatch):
    lab = Lab(monkeypatch, person=lambda turn: [(0.4, "f")] if turn.start else [(0.6, "7"), (0.9, "return")])
    scanning(lab, 3.01)
    slider = {"confidence": {"question": "How sure?", "min": 0, "max": 100}}
    session = lab.run(study(3, [BRIEF, slider], {"every_ms": 2000, "first_ms": 1000, "start_key": 5}))
    assert session.trials[["zero_ms", "confidence", "response"]].to_numpy().tolist() == [[3010, 7, "left"]] * 3
    assert starts(session) == pytest.approx([1000, 3000, 5000], abs=REFRESH / 2)


def test_a_resume_waits_for_a_new_zero_and_every_marker_that_went_out_is_an_event(monkeypatch, terminal):
    def person(turn):
        if turn.place == "trial 3/0" and not stops:
            stops.append(True)
            return [(0.15, "escape"), (0.5, "backspace")]
        return [(0.3, "f")]

    stops = []
    lab = Lab(monkeypatch, person=person)
    scanning(lab, 1)
    clock = {"every_ms": 1000, "first_ms": 500, "start_key": 5, "marker": 100}
    with pytest.raises(KeyboardInterrupt):
        lab.run(study(5, MARKED, clock), markers=terminal.address, marker_ms=0)
    lab.time, lab.presses, lab.escaped = 100.0, [], False
    later = mock.Mock(wraps=datetime, **{"now.return_value": datetime.now() + timedelta(seconds=100)})
    monkeypatch.setattr("yoked.runner.session.opening.datetime", later)
    lab.press(100.5, "space")
    scanning(lab, 102)
    (session,) = yoked.resume(*folders("sessions"))
    trials, events = session.trials, session.events
    assert (trials["zero_ms"].nunique(), trials["scheduled_ms"].tolist()) == (2, [500, 1500, 2500, 3500, 4500])
    assert starts(session) == pytest.approx([500, 1500, 500, 1500, 2500], abs=REFRESH / 2)
    assert (trials["repeated"].tolist(), trials["late_ms"].max()) == ([False, False, True, False, False], 0)
    assert events["marker"].dropna().astype(int).tolist() == terminal.received()
    assert events.query("event == 'marker'")["marker"].tolist() in (["1", "11"], ["1", "12"])
    assert yoked.verify(session).differences == ()

    out = yoked.export_data("bids", "sessions", "bids").path
    files = {
        path.name.partition("small")[2]: pd.read_csv(path, sep="\t") for path in out.glob("sub-*/*/beh/*events.tsv")
    }
    assert files.keys() == {"_acq-noclock_events.tsv", "_run-1_events.tsv", "_run-2_events.tsv"}
    assert sum(map(len, files.values())) == len(events)
    choices = files["_run-2_events.tsv"].query("trial_type == 'choice'")
    assert choices["onset"].tolist() == pytest.approx([0.6, 1.6, 2.6], abs=0.009)
    assert choices[["duration", "response_time"]].to_numpy().tolist() == [[0.1, 0.3]] * 3
    assert choices["correct"].tolist() == trials["correct"][2:].tolist()


@pytest.mark.parametrize("error", [yoked.YokedError("the port is gone"), KeyboardInterrupt()])
def test_a_failure_keeps_the_zero_and_the_markers_of_the_trial_that_it_broke_off(monkeypatch, terminal, error):
    def write(port, code, age_s):
        if code in (21, 22) and len(written) > 5:
            raise error
        written.append(code)

    written = []
    monkeypatch.setattr(SerialPort, "write", write)
    clock = {"every_ms": 1000, "first_ms": 500, "marker": 100}
    with pytest.raises((yoked.YokedError, KeyboardInterrupt)):
        Lab(monkeypatch).run(study(1, MARKED, clock, repeats=2), markers=terminal.address, marker_ms=0)
    marked = yoked.Session(*folders("sessions")).events.dropna(subset="marker")
    assert marked["marker"].astype(int).tolist() == written
    assert marked["event"].tolist()[-3:] == ["zero", "marker", "marker"]
    assert (marked["onset_ms"] - marked["zero_ms"]).tolist()[-3:] == pytest.approx([0, 500, 600], abs=0.1)


@pytest.mark.parametrize(
    ("keys", "options", "stopped_s"),
    [(["f", "j"], {}, 1), (["b", "y"], {}, 3), (["z", "m"], {}, 3), (["f", "j"], {"buttons": "y:f"}, 3)],
)
def test_no_key_of_the_participant_stops_a_paused_session(monkeypatch, keys, options, stopped_s):
    presses = [(0.15, "escape"), (1, "y"), (1.5, "z"), (2, "n"), (3, "backspace")]
    lab = Lab(monkeypatch, person=lambda turn: presses)
    with pytest.raises(KeyboardInterrupt):
        lab.run(study(1, [{"choice": {**BRIEF["choice"], "keys": keys}}]), **options)
    assert lab.time == pytest.approx(stopped_s, abs=0.4)


@pytest.mark.parametrize("hz", [60, None])
def test_escape_pauses_at_once_in_the_wait_after_the_last_trial(monkeypatch, hz):
    def poll():
        if lab.time > 2 and not escapes:
            escapes.append(lab.time)
            lab.escaped = True

    escapes = []
    lab = Lab(monkeypatch, hz)  # its person goes on from the pause after 0.1 s
    lab.poll = poll
    session = lab.run(study(1, clock={"every_ms": 1000, "after_ms": 3000}))
    wait = session.events.iloc[-1]
    assert (wait["step"], wait["onset_ms"]) == ("wait", pytest.approx(2100, abs=100))
    assert (wait["duration_ms"], session.trials["repeated"].tolist()) == (pytest.approx(3000, abs=1), [False])


def test_a_pause_hears_no_serial_box():
    buttons = Buttons(box=mock.Mock(take=lambda: [(0, ord("y"))]))
    assert buttons.of_box()[0].key == "y"
    buttons.is_paused = True
    assert buttons.of_box() == []


def from_table(step, clock, **block):
    rows = [["word", "onset", "trial_type"], ["dog", 0.5, "animal"], ["saw", 1.5, "tool"]]
    tasks = {"words": {"conditions": {"rows": rows, "order": "as-written"}, "steps": [CROSS, step]}}
    return {"name": "w", "tasks": tasks, "timeline": [{"block": {"tasks": "words", "clock": clock, **block}}]}


def test_a_column_of_onsets_is_no_factor_of_the_analysis():
    checked = yoked.check(from_table({"show": {"text": "{word}", "ms": 200}}, {"onsets_s": "{onset}"}))
    assert "Factors of the analysis: trial_type." in str(checked)


def test_a_stimulus_that_is_only_watched_has_its_onset_and_its_own_trial_type_in_bids(monkeypatch):
    session = Lab(monkeypatch).run(from_table({"show": {"text": "{word}", "ms": 200}}, {"onsets_s": "{onset}"}))
    assert session.trials["duration_ms"].tolist() == [200, 200]
    (path,) = yoked.export_data("bids", "sessions", "bids").path.glob("sub-*/*/beh/*run-1_events.tsv")
    events = pd.read_csv(path, sep="\t").dropna(subset="trial")
    assert events["trial_type"].tolist() == ["fixation", "animal", "fixation", "tool"]
    assert events["onset"].tolist() == pytest.approx([0.5, 0.6, 1.5, 1.6])


@pytest.mark.parametrize(
    ("keys", "clock", "block", "message"),
    [
        ({}, {"every_ms": 2}, {}, "can take 900 ms or more, but the next is due after 2 ms"),
        ({"deadline_ms": 1500}, {"onsets_s": "{onset}"}, {}, "due after 1000 ms"),
        ({}, {"onsets_s": [1000, 3000]}, {}, "Onsets are in seconds"),
        ({}, {"onsets_s": "{onset}"}, {"rounds": 2}, "found 2 onsets for 4 trials"),
        ({"size_deg": 3}, None, {}, "does nothing to a plain text"),
        ({"marker": {"code": None}}, None, {}, 'put quotes around it: "{code}"'),
    ],
)
def test_check_names_a_newcomers_slips(keys, clock, block, message):
    step = {"choice": {"question": "?", "text": "{word}", "options": ["a", "b"], "deadline_ms": 900, **keys}}
    Path("w.yaml").write_text(json.dumps(from_table(step, clock, **block)), encoding="utf-8")
    try:
        said = [text for _, text in warnings(yoked.load("w.yaml"))]
    except yoked.InputError as error:
        said = [str(error)]
    assert [message in text for text in said] == [True]


def test_markers_go_out_on_the_flip_and_at_the_key_and_the_patch_changes_with_them(monkeypatch, terminal):
    lab = Lab(monkeypatch, None, person=lambda turn: [(0.03, "f")])  # while the stimulus is still held
    session = lab.run(study(6, MARKED), markers=terminal.address, marker_ms=0, photodiode="bottom-right")
    right = session.trials["correct_response"]
    expected = [code for side in right for code in ([1, 11, 21, 31] if side == "left" else [1, 12, 22, 32])]
    marked = session.events.dropna(subset="marker")
    assert terminal.received() == marked["marker"].astype(int).tolist() == expected
    assert marked.groupby("event")["marker_delay_ms"].max().to_dict() == {
        "screen": 0,
        "response": pytest.approx(1, abs=1),
    }
    assert {frame[-1].box for _, frame in lab.flips} == {(984, 728, 40, 40)}
    white = [frame[-1].image.getpixel((0, 0)) == 255 for _, frame in lab.flips]
    edges = [round(1000 * lab.flips[flip + 1][0], 2) for flip in np.flatnonzero(np.diff(white))]
    assert set(marked.query("event == 'screen'")["onset_ms"]) <= set(edges)


def test_a_form_makes_room_for_the_photodiodes_patch(monkeypatch):
    plan = study(1, MARKED)
    item = {"name": "glasses", "question": "Wide words " * 40, "options": ["no", "yes"]}
    plan["timeline"].insert(0, {"form": {"name": "first", "items": [item]}})
    lab = Lab(monkeypatch)
    lab.press(5, "1")
    lab.press(6, "return")
    assert lab.run(plan, markers="none", photodiode="top-left", photodiode_px=100).state == "complete"
    page = next(sprite.image for _, frame in lab.flips for sprite in frame if sprite.slot == "form")
    left, _, right, _ = page.getbbox()  # of all that is not black
    assert 100 <= left < right <= 924


def test_no_marker_reaches_a_model(server):
    for out, steps in (("marked", MARKED), ("plain", [CROSS, BRIEF, {"feedback": {"ms": 100}}])):
        on_loopback(server, study(2, steps), seed=1, out=out)
    first, second = (yoked.Session(*folders(out)).events for out in ("marked", "plain"))
    bodies = [request.body for request in server.requests]
    assert bodies[:2] == bodies[2:]
    assert (first.equals(second), len(first), first["onset_ms"].count()) == (True, 7, 0)


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({"steps": MARKED}, {}, "This protocol has markers. Say where they go"),
        ({"steps": MARKED}, {"markers": "serial:./absent"}, 'The serial port "./absent" cannot be opened'),
        ({"steps": MARKED}, {"markers": "COM3"}, "expected serial:PORT"),
        ({"steps": MARKED}, {"markers": "none", "photodiode": "top-left", "photodiode_px": 400}, "would cover"),
        ({}, {"markers": "serial:./absent"}, "nothing would be sent"),
        ({"steps": [{"fixation": {"marker": "go"}}, CHOICE]}, {"markers": "serial:./absent"}, '"go" is a text'),
        ({"steps": [CHOICE, CONFIDENCE], "clock": {"every_ms": 900, "start_key": 5}}, {}, 'to answer "How sure'),
        ({"steps": [{"fixation": {"marker": 256}}, CHOICE]}, {}, "a whole number from 1 to 255"),
        ({"steps": [{"fixation": {"response_marker": 2}}, CHOICE]}, {}, "takes no answer"),
        ({"steps": [{"fixation": {"marker": {"correct": 2}}}, CHOICE]}, {}, 'no case "correct"'),
        ({"steps": [{"choice": {"question": "?", "response_marker": {"lfet": 2}}}]}, {}, 'Did you mean "left"'),
        ({"clock": {"onsets_s": [1, 2]}}, {}, "found 2 onsets for 4 trials"),
        ({"clock": {"onsets_s": [1, 2, 2, 3]}}, {}, "onsets must rise"),
        ({"clock": {"onsets_s": "{onset}"}}, {}, 'no column of conditions "onset"'),
        ({"clock": {"first_ms": 100}}, {}, "either `every_ms` or `onsets_s`"),
    ],
)  # fmt: skip
def test_what_would_spoil_a_recording_is_refused_and_leaves_no_folder(monkeypatch, keys, options, message):
    need_modules("serial")
    with pytest.raises(yoked.InputError, match=message):
        Lab(monkeypatch).run(study(**keys), **options)
    assert folders("sessions") == []


def test_a_person_who_is_run_without_markers_has_that_on_record(monkeypatch):
    session = Lab(monkeypatch).run(study(1, MARKED), markers="none")
    assert (session.events["marker"].count(), "No marker was sent" in " ".join(session.info.caveats)) == (0, True)


def test_each_pulse_is_reset_and_a_marker_that_meets_one_waits_its_turn(terminal):
    port = SerialPort(address_of(terminal.address + "@9600"))
    markers = Markers(port, 50, time.monotonic)
    signals = Signals(Lab, markers)
    for code in (13, 13, 255):
        signals.send(code, "response", time.monotonic())
    sent = signals.sent(0)
    markers.close()
    port.close()
    assert terminal.received() == [13, 0, 13, 0, 255, 0]
    assert np.diff([marker.sent_ms for marker in sent]).min() > 74.9


def test_a_parallel_port_is_cleared_and_set_through_psychopy(monkeypatch):
    """No machine here has such a port, so pyparallel's class has a stand-in, under PsychoPy's own."""
    need_modules("psychopy", "parallel")
    if sys.platform != "linux":
        pytest.skip("pyparallel serves Linux")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    calls = []
    monkeypatch.setattr("parallel.Parallel", type("Port", (), {"__init__": calls.append, "setData": calls.append}))
    markers = Markers(ParallelPort(address_of("parallel:./parport0")), 1, time.monotonic)
    Signals(Lab, markers).send(40, "response", 0)
    markers.close()
    assert calls == ["./parport0", 0, 40, 0]


def test_a_box_answers_by_its_bytes_or_its_keys_and_its_pulses_never_do(terminal):
    port = SerialPort(address_of(terminal.address))
    box = SerialBox(port, time.monotonic)
    buttons, presses = Buttons({"1": "f", "0x04": "space"}, {"t"}, box), []
    before = time.monotonic()
    os.write(terminal.end, b"1\r\n\x04T3")
    wait_until(lambda: presses.extend(buttons.of_box()) or len(presses) == 7, "four presses")
    box.close()
    port.close()
    assert [press.text or press.key for press in presses] == ["f", "f", "space", " ", "pulse t", "3", "3"]
    assert before < presses[0].time < time.monotonic()
    from_keys = [Press(0, "1"), Press(0, TYPED, text="1"), Press(0, "t"), Press(0, TYPED, text="t"), Press(0, "j")]
    assert [one.text or one.key for press in from_keys for one in buttons.of_keyboard(press)] == [
        "f",
        "f",
        "pulse t",
        "j",
    ]


OVER_LSL = """
import time, pylsl
from yoked.adapters.window.ports import Outlet, address_of

outlet = Outlet(address_of("lsl:Ours"))
assert not outlet.is_heard()
(stream,) = pylsl.resolve_byprop("name", "Ours", timeout=30)
inlet = pylsl.StreamInlet(stream)
inlet.open_stream(30)
while not outlet.is_heard():
    time.sleep(0.01)
before = pylsl.local_clock()
outlet.write(11)
outlet.write("cue/left", age_s=100)
after = pylsl.local_clock()
(first, stamp), (second, earlier) = inlet.pull_sample(30), inlet.pull_sample(30)
print(stream.type(), *first, *second, before <= stamp <= earlier + 100 <= after)
"""
ON_LOOPBACK = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
"""


@pytest.mark.slow
def test_markers_reach_an_lsl_recorder_with_the_time_of_their_event():
    """LSL looks for peers on the network, so this runs where there is only a loopback of its own."""
    need_modules("pylsl")
    alone = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*alone, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be had here, so LSL is not tested")
    Path("lsl_api.cfg").write_text(ON_LOOPBACK, encoding="utf-8")
    env = {**os.environ, "LSLAPICFG": str(Path("lsl_api.cfg").absolute())}
    result = subprocess.run(
        [*alone, sys.executable, "-c", OVER_LSL], env=env, capture_output=True, text=True, timeout=120
    )
    assert result.stdout == "Markers 11 cue/left True\n", result.stderr
