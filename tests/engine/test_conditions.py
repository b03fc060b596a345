"""Tables of conditions, names in keys, draws, limits on runs, and blocks that end early."""

import collections
import itertools
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import yoked
from support import CHOICE, SMALL_DOTS, column, document, saved, shared, tables
from support.built_ins import on_loopback
from support.playing import play, rightly
from yoked.core.registry import as_recorded
from yoked.core.streams import Stream
from yoked.engine.play.ordering import Card, constrained_order
from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Timeline
from yoked.engine.screens import Choose, Show
from yoked.stimuli.image_files import read_picture

ROWS = [
    ["prime", "word", "answer", "soa", "related"],
    ["cat", "dog", "word", 100, "yes"],
    ["sun", "null", "word", 200, "no"],
    ["cat", "dag", "nonword", 100, "no"],
    ["", "{soa}", "nonword", 200, "yes"],
]
PRIME = {"show": {"text": "{prime}", "ms": "{soa}"}}
UNBOUNDED = {"kind": "up-down", "start": 50, "step_sizes": 5}
DECIDE = {"choice": {"question": "{word}", "options": ["word", "nonword"], "target": "answer"}}


def lexical(conditions=ROWS, steps=(PRIME, DECIDE), block=None, task=None, **top):
    tasks = {"lexical": {"conditions": conditions, "steps": list(steps), **(task or {})}}
    return {"name": "lexical", "tasks": tasks, "timeline": [{"block": {"tasks": "lexical", **(block or {})}}], **top}


def trials_of(data, answer=rightly, seed=1):
    return play(yoked.load(data), answer, seed)[0]["trials"]


def longest_run(values):
    return max(len(list(run)) for _, run in itertools.groupby(values))


def test_columns_fill_texts_and_durations_and_are_logged():
    rows, screens = play(yoked.load(lexical({"rows": ROWS, "order": "as-written"})))
    assert [(screen.parts, screen.ms) for screen in screens[::2]] == [
        *[(("cat",), 100), (("sun",), 200), (("cat",), 100), ((), 200)]
    ]
    assert [screen.question for screen in screens[1::2]] == ["dog", "null", "dag", "{soa}"]
    logged = [[row[name] for name in ("prime", "soa", "correct_response", "correct")] for row in rows["trials"]]
    assert logged[1::2] == [["sun", 200, "word", True], [None, 200, "nonword", True]]
    assert len({row["stimulus_sha256"] for row in rows["trials"]}) == 4


def deciding(cell="dog", related="no", **keys):
    choice = {"question": "", "text": "{word}", "options": ["word", "nonword"], "target": "answer", **keys}
    return lexical([*ROWS[:2], ["sun", cell, "word", 200, related]], [{"choice": choice}])


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (deciding(text="$word"), 'text: found "$word". To use that column, write "{word}".'),
        (deciding(target="$answer"), 'write "{answer}"'),
        (deciding(text={"word": None}), "needs quotes around it"),
        (deciding("#NAME?"), 'error, "#NAME?", in row 2'),
        (deciding(colour=[1, 1, 1]), "Colours go from 0 to 255"),
        (lexical({"rows": ROWS, "order": "random"}), 'is "shuffled-rounds" here'),
        (lexical(block={"nReps": 2}), 'Did you mean "rounds"'),
        (lexical([{"word": "dog", "answer": "j"}], [DECIDE]), "list each option's under `keys`"),
    ],
)
def test_habits_from_builder_and_spreadsheets_are_refused_with_the_way_to_write_them(data, fault):
    with pytest.raises(yoked.InputError, match=re.escape(fault)):
        yoked.run(data, "sim/sdt")


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        (deciding(text="word"), 'every trial shows the word "word"'),
        (deciding(target=None), "give it `target: answer`"),
        (deciding(""), "Such a trial has no text in its choice"),
        (deciding(related="Yes"), "They count as two conditions"),
        (deciding(colour="black"), "cannot be seen"),
    ],
)
def test_likely_slips_in_a_table_or_its_use_get_a_warning(data, warning):
    (found,) = yoked.check(data).warnings
    assert warning in found


def test_a_table_may_name_the_one_default_key_of_go_trials():
    step = {"question": "", "options": ["go", "stop"], "no_response": "stop", "deadline_ms": 500, "target": "key"}
    table = {"rows": [{"key": "space"}, {"key": "None"}], "order": "as-written"}
    assert [row["correct_response"] for row in trials_of(lexical(table, [{"choice": step}]))] == ["go", "stop"]


def test_the_factors_of_the_analysis_are_the_columns_that_are_neither_shown_nor_the_answer():
    assert "Factors of the analysis: soa, related." in str(yoked.check(lexical()))
    assert "Factors of the analysis: prime." in str(yoked.check(lexical({"rows": ROWS, "factors": "prime"})))


def test_a_column_with_numbers_in_one_task_and_words_in_another_is_text():
    data = lexical([{"word": 6, "answer": "word"}], [DECIDE], {"tasks": ["lexical", "other"]})
    data["tasks"]["other"] = {"like": "lexical", "conditions": [{"word": "six", "answer": "word"}]}
    assert sorted(row["word"] for row in trials_of(data)) == ["6", "six"]


def test_weights_and_orders():
    rows = [["word", "answer", "n"], *([word, "word", n] for word, n in zip("abcd", (2, 0, 1, 1), strict=True))]

    def words(order, seed=1, **block):
        data = lexical({"rows": rows, "weight": "n", "order": order}, [DECIDE], block)
        return "".join(row["word"] for row in trials_of(data, seed=seed))

    assert words("as-written", trials_per_task=3, repeats=3) == "aacdaacda"  # it goes on from block to block
    assert collections.Counter(words("shuffled", rounds=10)) == {"a": 20, "c": 10, "d": 10}
    assert words("shuffled", rounds=10) != words("shuffled", 2, rounds=10)
    rounds = [words("shuffled-rounds", rounds=10)[start : start + 4] for start in range(0, 40, 4)]
    assert {"".join(sorted(one)) for one in rounds} == {"aacd"}
    assert len(set(rounds)) > 3


def test_rows_are_crossed_with_factors_and_levels_which_fill_keys_too():
    step = {"show": {"text": "{level} {side} {jitter}", "ms": "{level}"}}
    factors = {"side": {"values": {"l": "left", "r": "right"}}, "jitter": {"range": {"min": 1, "max": 9, "step": 1}}}
    rows, screens = play(yoked.load(lexical(steps=(step, DECIDE), task={"level": [50, 80], "factors": factors})))
    assert len({(row["word"], row["side"], row["level"]) for row in rows["trials"]}) == len(rows["trials"]) == 16
    sides = {"l": "left", "r": "right"}
    assert [(screen.parts[0], screen.ms) for screen in screens[::2]] == [
        (f"{row['level']:g} {sides[row['side']]} {row['jitter']:g}", row["level"]) for row in rows["trials"]
    ]


def test_a_column_can_give_the_level_and_keys_of_the_stimulus():
    task = {"conditions": [["more", "n"], [4, 10], [8, 20]], "stimulus": {**SMALL_DOTS, "base": "{n}"}}
    data = document(2, [CHOICE], "{more}", task=task)
    for protocol in (yoked.load(data), yoked.load(yoked.load(data).model_dump(mode="json"))):
        counts = [sorted((row["stim_n_left"], row["stim_n_right"])) for row in play(protocol)[0]["trials"]]
        assert sorted(counts) == [[10, 14], [20, 28]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lexical(steps=[{"show": {"text": "{prim}"}}, DECIDE]), r'steps.0.show.text: .* "prime"\? .* write {{prim}}'),
        (lexical(steps=[{"show": {"text": "{level}"}}, DECIDE]), 'there is no column, factor or placeholder "level"'),
        ({**lexical(), "timeline": [{"say": "{word}"}, {"block": {"tasks": "lexical"}}]}, 'outside a trial "word"'),
        (lexical([*ROWS, ["a", "b", "word", "soon", "no"]]), 'ms: row 5 of the conditions: found "soon"'),
        (lexical([ROWS[0], ["a", "b", "word", "NaN", "no"]]), 'ms: row 1 of the conditions: found "NaN"'),
        (lexical([*ROWS, ["a", "b", "wrd", 1, "no"]]), 'row 5 of the conditions: "answer" holds "wrd"'),
        (lexical([{"word": "a", "answer": "word", "condition": 1}], [DECIDE]), "rename: {condition: my_condition}"),
        (lexical({"rows": ROWS, "weight": "word"}), 'row 1 of the conditions: found "dog"; a weight is'),
        (lexical({"rows": ROWS, "where": {"soa": 300}}), "no row of the table has these values"),
        (lexical(task={"factors": {"soa": {"values": [1, 2]}}}), '"soa" is listed twice'),
        (lexical(task={"factors": {"side": {"values": [1, 2]}}}), "side: this changes nothing"),
        (lexical(block={"max_run": {"relatd": 2}}), 'Did you mean "related"'),
        (lexical({"rows": ROWS, "order": "as-written"}, block={"max_run": {"soa": 2}}), "would change the order"),
        (lexical(block={"max_run": {"task": 3}}), "has no order of its 4 trials that keeps to `max_run`"),
        (lexical(steps=[{"show": {"text": "да", "colour": "red"}}, DECIDE]), "For others, use image files"),
        (lexical(steps=[{"show": {"text": "a", "x_px": 90, "canvas_px": [99, 99]}}, DECIDE]), "needs a picture of 2"),
        (lexical(task={"draws": {"x": {"from": "a b", "count": "soa"}}}), "count: row 1 .* from 0 to 2"),
        (lexical(block={"until": {"errors": 2, "max_repeats": 3}}), "need a criterion"),
        (
            lexical(steps=[{"show": {"ms": "{level}"}}, DECIDE], task={"level": "m"}, staircases={"m": UNBOUNDED}),
            "`min`",
        ),
        (document(block={"trials_per_task": None}), "required, unless each task has `conditions`"),
    ],
)
def test_faults_are_named_before_any_trial(data, message):
    with pytest.raises(yoked.InputError, match=message):
        yoked.check(data)


def test_a_file_is_read_as_people_save_it_and_doubtful_cells_are_named(tmp_path):
    def checked(*lines):
        saved(tmp_path, "\n".join(["Priming, version 2,,", "PRIME,Word,Ans wer,SOA", *lines]), "rows.csv")
        return yoked.check(saved(tmp_path, lexical("rows.csv")))

    clean = checked("a,b,word,850", "c,d,word,900")
    assert (clean.warnings, clean.protocol.tasks["lexical"].conditions.columns) == ((), ROWS[0][:4])
    seconds, empty = checked("a,b,word,850", "c,d,word,0.2", "Total,,,850.2").warnings
    assert "0.2 ms is less than a frame" in seconds
    assert '"answer" is empty in row 5 of rows.csv. Such a trial has no right answer.' in empty
    with pytest.raises(yoked.InputError, match="may group thousands"):
        checked("a,b,word,850", "c,d,word,1.250")


@pytest.mark.slow
def test_a_model_can_be_yoked_to_an_import_by_its_conditions(tmp_path):
    data = lexical(steps=[DECIDE])
    saved(tmp_path, "who,word,prime,said\na,dag,cat,word\na,dog,cat,word\na,dag,cat,nonword\n", "people.csv")
    columns = {"participant": "who", "response": "said", "keep": ["word"]}
    yoked.import_data("csv", tmp_path / "people.csv", "imported", map=saved(tmp_path, columns, "map.yaml"))
    (session,) = yoked.run_many(data, "sim/sdt", yoke="imported")
    assert list(session.trials["word"]) == ["dag", "dog", "dag"]


def test_a_key_is_taken_for_the_answer_only_where_it_cannot_be_an_option():
    def data(keys):
        choice = {"choice": {"question": "?", "options": [1, 2], "keys": keys, "target": "{key}"}}
        return lexical([{"key": keys[0]}, {"key": keys[1]}], [choice])

    assert {row["key"]: row["correct_response"] for row in trials_of(data(["f", "j"]))} == {"f": "1", "j": "2"}
    with pytest.raises(yoked.InputError, match='there is no option "3"'):
        yoked.load(data(["2", "3"]))


def test_double_braces_show_one_pair_and_a_stored_protocol_keeps_its_names_as_typed():
    step = {"choice": {"question": "{{word}} {{accuracy}} {1}", "options": ["{{a}}", "b"]}}
    (screen, *_) = play(yoked.load(lexical(steps=[step])))[1]
    assert (screen.question, screen.options) == ("{word} {accuracy} {1}", ("{a}", "b"))
    factors = {"ms": {"set": "steps.choice.ms", "values": [100]}}
    with as_recorded(()):
        old = yoked.Protocol(**document(1, [{"choice": {"question": "{level} {ms} {x}"}}], task={"factors": factors}))
    assert play(old)[1][-1].question == "{level} {ms} {x}"


@pytest.mark.parametrize("cell", ["a b c", "a|b|c", "['a', 'b', 'c']", ["a", "b", "c"]])
def test_a_list_in_a_cell_is_shown_item_by_item(cell):
    step = {"show": {"each": "{items}", "ms": 80, "gap_ms": 20, "opens_response": True}}
    screens = play(yoked.load(lexical([{"items": cell, "word": "?", "answer": "word"}], [step, DECIDE])))[1]
    assert screens[:-1] == [
        *[Show(("a",), 80, opens_response=True), Show((), 20), Show(("b",), 80), Show((), 20)],
        *[Show(("c",), 80), Show((), 20)],
    ]


def ink(picture, background=0):
    """The middle of what is drawn, from the picture's middle, and its commonest colour."""
    pixels = np.atleast_3d(picture.pixels)
    rows, columns = np.nonzero((pixels != background).any(axis=2))
    middle = (
        (columns.min() + columns.max() + 1 - picture.size[0]) / 2,
        (picture.size[1] - rows.min() - rows.max() - 1) / 2,
    )
    return middle, collections.Counter(map(tuple, pixels[rows, columns].tolist())).most_common(1)[0][0]


def test_a_word_in_a_colour_or_at_a_place_is_a_picture_with_fixed_pixels():
    def picture(background=0, **keys):
        return play(yoked.load(lexical(steps=[{"show": keys}, DECIDE], background=background)))[1][0].parts[0]

    assert ink(picture(text="HOH", colour="red", x_px=-300, y_px=50)) == ((-300, 50), (255, 0, 0))
    assert ink(picture(255, text="HOH", x_px=20), 255) == ((20, 0), (0,))
    every_letter = "abcdefghijklmnopqrstuvwxyzßø Øàéîõüåçš <>=*#%_?.,:!'/()"
    assert picture(text=every_letter, colour="pink").sha256[:16] == "4ea7a462897f650e"


def test_draws_differ_by_seed_and_match_just_where_their_column_says():
    sternberg = play(yoked.load("sternberg"))[0]["trials"]
    for row in sternberg:
        digits = row["digits"].split()
        assert (len(set(digits)), row["probe"] in digits) == (row["set_size"], row["in_set"] == "yes")
    assert longest_run(row["correct_response"] for row in sternberg if row["block"] == 2) <= 4
    n_back, sequences = yoked.load("n-back"), set()
    for seed in range(2):
        for _, block in itertools.groupby(play(n_back, seed=seed)[0]["trials"], lambda row: row["block"]):
            rows = list(block)
            letters, back = [row["letter"] for row in rows], int(rows[0]["load"])
            matches = [place >= back and letters[place - back] == one for place, one in enumerate(letters)]
            assert matches == [row["correct_response"] == "match" for row in rows]
            assert 3 * sum(matches) == len(rows)
            sequences.add("".join(letters))
    assert len(sequences) == 14


def test_the_second_target_of_a_stream_comes_at_its_lag():
    rows, screens = play(yoked.load("attentional-blink", set={"timeline.main.repeats": 1}))
    items = (screen.parts[0] if getattr(screen, "ms", 0) == 100 else " " for screen in screens)
    for row, stream in zip(rows["trials"], "".join(items).split(), strict=True):
        assert stream.index(row["t2"]) - stream.index(row["t1"]) == row["lag"]
        assert (row["first_response"], row["response"]) == (row["t1"], row["t2"])


def test_a_staircase_can_set_the_length_of_a_list():
    steps = [{"show": {"each": "{digits}", "ms": 500}}, {"text": {"question": "Type them", "target": "digits"}}]
    task = {"level": "span", "draws": {"digits": {"from": list("123456789"), "count": "level"}}, "steps": steps}
    span = {"kind": "up-down", "start": 3, "step_sizes": 1, "min": 2, "max": 9, "down": 1, "easier": "lower"}
    block = {"tasks": "span", "trials_per_task": 4}
    data = {"name": "span", "staircases": {"span": span}, "tasks": {"span": task}, "timeline": [{"block": block}]}
    assert [len(row["digits"].split()) for row in trials_of(data)] == [3, 4, 5, 6]


@pytest.mark.parametrize("balance", ["session", "none"])
def test_max_run_limits_the_right_side_of_a_stimulus(balance):
    def sides(**block):
        return [row["correct_response"] for row in trials_of(document(80, [CHOICE], 10, block, balance=balance))]

    assert longest_run(sides()) > 3 == longest_run(sides(max_run={"correct_response": 3}))


def test_an_order_is_found_even_at_the_limit_and_favours_no_place():
    def order(values, limits, seed):
        cards = [Card(tuple(value), "task", 0) for value in values]
        found = constrained_order(cards, limits, Stream(seed, "test"))
        return found and [values[place] for place in found]

    assert "".join(order("a" * 300 + "b" * 99, [3], 0)) == "aaab" * 99 + "aaa"
    assert order("a" * 301 + "b" * 99, [3], 0) is None
    crossed = order(["ax", "ay", "bx", "by"] * 50, [2, 2], 0)
    assert [longest_run(values) for values in zip(*crossed, strict=True)] == [2, 2]
    shares = np.mean([[one == "a" for one in order("ab" * 8, [3], seed)] for seed in range(400)], axis=0)
    assert abs(shares - 0.5).max() < 0.09


def answering(pattern):
    rights = itertools.cycle(pattern)
    return lambda question, truth: question.example_answer(truth.correct_response, rightly=next(rights) == "1")


@pytest.mark.parametrize(
    ("until", "pattern", "lengths", "passed"),
    [
        ({"correct": 3, "last": 3}, "110111", [6, 2], True),
        ({"correct": 3}, "110111", [4, 2], True),
        ({"correct": 3, "last": 3, "max_repeats": 2}, "110", [9, 9, 2], False),
        ({"correct": 3, "last": 3, "otherwise": "stop"}, "110", [9], False),
        ({"errors": 2, "last": 2}, "10100", [5, 2], None),
        ({"reversals": 2}, "110", [5, 2], None),
    ],
)
def test_until_ends_the_block_and_the_session_goes_on(until, pattern, lengths, passed):
    data = document(9, [CHOICE], block={"until": until})
    data["timeline"].append({"block": {"tasks": "dots", "trials_per_task": 2}})
    blocks = play(yoked.load(data), answering(pattern))[0]["blocks"]
    assert ([row["trials"] for row in blocks], blocks[0].get("passed")) == (lengths, passed)


@pytest.mark.slow
def test_a_yoked_model_ends_its_blocks_where_its_source_did(server):
    data = lexical(block={"rounds": 10, "repeats": 2, "until": {"errors": 2}}, history="trial")
    source = yoked.run(data, "sim/sdt", seed=1, options={"lapse": 0.5})
    model = on_loopback(server, source, yoke=source)
    assert column(model.path, "trials", "blocks") == column(source.path, "trials", "blocks") != ["40", "40"]
    assert yoked.verify(source, model)
    assert len(server.requests) == len(source.trials)


def test_progress_counts_only_the_trials_that_are_still_to_come():
    data = document(9, [CHOICE], block={"until": {"correct": 2}, "after": ["rest"]})
    data["timeline"].append({"block": {"tasks": "dots", "trials_per_task": 2}})
    assert [screen.progress for screen in play(yoked.load(data))[1] if getattr(screen, "progress", None)] == [0.5]
    assert Timeline(yoked.load(data), Design(seed=1)).total == 11


def test_what_shapes_draw_at_random_is_logged():
    disc = {"shape": "disc", "colour": ["red", "blue"], "x_px": [-50, 50], "size_px": 20}
    stimulus = {"kind": "shapes", "size_px": [140, 40], "shapes": disc}
    choice = {"choice": {"question": "?", "options": ["red", "blue"], "target": "stim_shape1_colour"}}
    rows, screens = play(yoked.load(document(8, [choice], None, task={"stimulus": stimulus})))
    colours = {"red": (255, 0, 0), "blue": (0, 60, 255)}
    shown = [ink(screen.parts[0]) for screen in screens if isinstance(screen, Choose)]
    assert shown == [((row["stim_shape1_x_px"], 0), colours[row["response"]]) for row in rows["trials"]]
    assert len(set(shown)) > 2
    search = play(yoked.load("visual-search", set={"timeline.main.trials_per_task": 1}))[0]["trials"][0]
    letters = [entry[2] for entry in json.loads(search["stim_array"])["image"]]
    assert (len(letters), "T" in letters) == (search["set_size"], search["stim_present"])


@pytest.mark.slow
def test_a_session_needs_neither_the_table_nor_its_images_again(tmp_path, server):
    own = tmp_path / "own"
    own.mkdir()
    for name, grey in (("a", 90), ("b", 200), ("c", 250)):
        Image.new("L", (20, 20), grey).save(own / f"{name}.png")
    saved(own, "A title\n\nfile;Condition;corrAns;ms\na;1;f;16,7\nB;2;j;33,3\n", "rows.csv")
    steps = [
        {"show": {"image": "a.png", "ms": "{ms}"}},
        {
            "choice": {
                "question": "?",
                "image": "{file}.png",
                "options": ["x", "y"],
                "keys": ["f", "j"],
                "target": "corrAns",
            }
        },
    ]
    task = {"factors": {"mask": {"set": "steps.show.image", "values": ["a.png", "c.png"]}}}
    data = lexical({"file": "rows.csv", "rename": {"Condition": "kind"}}, steps, {"rounds": 2}, task, history="trial")
    source = yoked.run(saved(own, data), "sim/sdt", seed=1)
    whole = tables(source.path)
    assert {(row["file"], row["kind"], row["ms"], row["correct_response"]) for row in whole[0]} == {
        *[("a", "1", "16.7", "x"), ("B", "2", "33.3", "y")]
    }
    shutil.rmtree(own)

    journal, info = Path(source.path, "journal.jsonl"), Path(source.path, "session.json")
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:6]))
    info.write_text(json.dumps({**json.loads(info.read_bytes()), "state": "interrupted"}), encoding="utf-8")
    yoked.resume(source.path)
    assert tables(source.path) == whole
    assert yoked.verify(source, on_loopback(server, source.path, yoke=source.path))
    assert len(server.requests) == 8
    changed = yoked.load(source.path, set={"tasks.lexical.steps.show.ms": 50})
    assert {screen.ms for screen in play(changed)[1] if isinstance(screen, Show)} == {50}


def psychopy(name):
    return str(shared(f"data/files/psychopy/{name}"))


def test_psychopys_stroop_table_drives_its_task():
    choice = {"question": "", "text": "{text}", "colour": "{letterColor}", "target": "corrAns"}
    choice |= {"options": ["red", "green", "blue"], "keys": ["left", "down", "right"]}
    protocol = yoked.load(lexical(psychopy("stroop/trialTypes.csv"), [{"choice": choice}], {"rounds": 5}))
    rows, screens = play(protocol)
    assert (len(screens), protocol.tasks["lexical"].conditions.factors) == (30, ("congruent",))
    for row, screen in zip(rows["trials"], screens, strict=True):
        assert row["response"] == row["letterColor"] == ("red", "green", "blue")[np.argmax(ink(screen.parts[0])[1])]
        assert row["congruent"] == (row["text"] == row["letterColor"])


def test_psychopys_sternberg_table_drives_its_task():
    choice = {"question": "{target}", "options": ["no", "yes"], "keys": ["left", "right"], "target": "corrAns"}
    steps = [{"show": {"each": "{numberSet}", "ms": 1000}}, {"choice": choice}]
    rows, screens = play(yoked.load(lexical(psychopy("sternberg/pracTrials.xlsx"), steps)))
    assert len(rows["trials"]) == 12
    screens = iter(screens)
    for row in rows["trials"]:
        digits = [next(screens).parts[0] for _ in range(int(row["setSize"]))]
        assert (next(screens).question in digits) == (row["correct_response"] == "yes") == (row["present"] == "y")


@pytest.mark.slow
def test_psychopys_navon_table_puts_its_images_at_their_places():
    choice = {"question": "", "image": psychopy("navon") + "/{stimFile}", "x_px": "{xPos}", "y_px": "{yPos}"}
    choice |= {"options": ["s", "h"], "keys": ["s", "h"], "target": "corrAns"}
    protocol = yoked.load(lexical(psychopy("navon/trialTypes.xlsx"), [{"choice": choice}]))
    rows, screens = play(protocol)
    assert (len(screens), protocol.tasks["lexical"].conditions.factors) == (16, ("congruence", "location"))
    for row, screen in zip(rows["trials"], screens, strict=True):
        own = read_picture(Path(psychopy("navon"), row["stimFile"]))
        assert ink(screen.parts[0])[0] == pytest.approx(np.add(ink(own)[0], (row["xPos"], row["yPos"])), abs=0.5)
