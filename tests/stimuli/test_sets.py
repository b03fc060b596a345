import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import yoked
from support import CHOICE, YOKED, cli, column, need_modules, protocol, saved, shared, table, wait_until
from support.cues import area_under_curve, both_sides
from support.server import pixel_hash
from yoked.stimuli.kinds.cloud.kind import DotCloud
from yoked.stimuli.sets.audit import auc

SMALL = {"repeats": 24, "stimulus.size_px": [400, 200], "smaller": {"min": 8, "max": 16}}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    changes = {**SMALL, "splits": {"train": 2, "test": 1}}
    return yoked.make_set("matched-set", tmp_path_factory.mktemp("small"), set=changes, cores=1), changes


@pytest.mark.slow
def test_the_reference_set_runs_as_it_is_and_its_manifest_and_audit_are_true(tmp_path):
    result = cli("stimuli", shared("protocols/matched-set.yaml"), "--out", "set")
    assert result.returncode == 0, result.stderr
    manifest, audit = pd.read_csv("set/manifest.csv"), pd.read_csv("set/audit.csv")
    assert list(manifest)[:6] == ["file", "condition", "level", "stimulus_seed", "stimulus_sha256", "correct_response"]
    assert list(manifest.groupby(["condition", "level", "correct_response"]).size()) == [30] * 18
    asked = {"matched": (1, 1), "congruent": (1.5, 1.25), "incongruent": (0.67, 0.8)}
    for row in manifest[::7].itertuples():
        assert pixel_hash(Image.open(f"set/{row.file}")) == row.stimulus_sha256
        left, right = both_sides(f"set/{row.file}")
        assert (left["area"], right["hull"]) == (row.stim_area_left, row.stim_hull_right)
        larger, smaller = (left, right) if row.correct_response == "left" else (right, left)
        assert abs(larger["n"] - smaller["n"] * row.level) <= 0.5 + 1e-9
        assert [larger[cue] / smaller[cue] for cue in ("area", "hull")] == pytest.approx(asked[row.condition], rel=0.01)
    for row in audit.itertuples():
        rows = manifest[
            ((manifest["condition"] == row.condition) | (row.condition == "all"))
            & (row.level == "all" or manifest["level"] == float(row.level))
        ]
        left, right = rows[f"stim_{row.cue}_left"], rows[f"stim_{row.cue}_right"]
        values = left if row.seen == "one" else (left - right) / (left + right)
        assert row.auc == pytest.approx(area_under_curve(values, rows["correct_response"] == "left"), abs=1e-4)
    assert len(audit) == 4 * 4 * 8 * 2
    left_over, at_chance = result.stdout.split("matched:\n")[1].splitlines()[:2]
    assert all(cue in left_over for cue in ("predict the answer", "dot_size", "perimeter", "density"))
    assert all(cue in at_chance for cue in ("at chance", "area", "hull"))
    assert Image.open("set/contact-sheet.png").size[0] > 1500


@pytest.mark.slow
def test_a_row_can_be_drawn_again_from_its_seed(small):
    row = small[0].manifest.iloc[5]
    kind = DotCloud(size_px=(400, 200), base=SMALL["smaller"], level_is="ratio", cues={"area": 1, "hull": 1})
    assert kind.render(row["level"], int(row["stimulus_seed"])).sha256 == row["stimulus_sha256"]


@pytest.mark.parametrize("shift", [0, 1, 2.5])
def test_the_audits_interval_covers_the_true_auc(shift):
    from scipy.stats import norm

    generator, truth = np.random.default_rng(1), norm.cdf(shift / np.sqrt(2))
    found = [auc(generator.normal(shift, 1, 30), generator.normal(0, 1, 30)) for _ in range(1000)]
    assert 0.93 <= np.mean([one.ci_low <= truth <= one.ci_high for one in found]) <= 0.99


def test_splits_share_no_image_and_each_is_balanced(small, tmp_path):
    manifest = small[0].manifest
    assert manifest["stimulus_sha256"].is_unique
    sizes = manifest.groupby(["split", "condition", "level", "correct_response"]).size()
    assert (set(sizes["train"]), set(sizes["test"])) == ({8}, {4})
    few = {
        "name": "few",
        "stimulus": {"kind": "dot-grid", "grid": 2, "base": 1},
        "levels": 1,
        "repeats": 200,
        "splits": {"a": 1, "b": 1},
    }
    with pytest.raises(yoked.YokedError, match="in common"):
        yoked.make_set(saved(tmp_path, few), "few")


@pytest.mark.slow
def test_one_core_all_cores_and_a_cluster_give_the_same_bytes(small, cluster, tmp_path):
    made, changes = small
    assert contents(yoked.make_set("matched-set", "all", set=changes).path) == contents(made.path)
    assert contents(yoked.make_set("matched-set", "far", set=changes, cluster=cluster[0]).path) == contents(made.path)


@pytest.mark.slow
def test_an_interrupted_set_is_never_taken_for_a_whole_one(tmp_path):
    process = subprocess.Popen(
        [*YOKED, "stimuli", "matched-set", "--out", "set", "--set", "repeats=5000", "--cores", "1"]
    )
    wait_until(lambda: len(list(tmp_path.glob("set/images/*"))) > 60, "some images")
    process.kill()
    process.wait()
    assert not (tmp_path / "set/manifest.csv").exists()
    with pytest.raises(ValueError, match="never finished"):
        protocol(level=None, task={"stimulus": {"kind": "stimulus-set", "folder": "set"}})
    assert (
        len(yoked.make_set("matched-set", "set", set={"repeats": 2}).manifest)
        == len(list(tmp_path.glob("set/images/*")))
        == 18
    )
    with pytest.raises(yoked.InputError, match="never written over"):
        yoked.make_set("matched-set", "set")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"conditions.matched.cues.dot_size": 1}, "conditions.matched: .*area 1 and dot_size 1 cannot hold together"),
        ({"conditions.matched.cues.aera": 1}, 'conditions.matched.cues.aera: .*Did you mean "area"'),
        ({"stimulus.size_px": [128, 64]}, r"matched-set:\d+: conditions.matched: .*Use a larger size_px"),
        ({"pairs": [[10, 20]]}, "found ratios and pairs"),
        ({"stimulus": {"kind": "gabor"}}, "Give gabor its `levels`"),
        ({"repeats": 10**6}, "the limits are 500 cells and 1,000,000 images"),
    ],
)
def test_a_set_that_cannot_be_drawn_says_what_to_change_and_writes_nothing(tmp_path, changes, message):
    with pytest.raises(yoked.InputError, match=message):
        yoked.make_set("matched-set", "set", set=changes)
    assert list(tmp_path.iterdir()) == []


def test_pairs_give_their_own_counts(tmp_path):
    spec = {
        "name": "pairs",
        "stimulus": {"kind": "dot-cloud", "layout": "intermixed"},
        "pairs": [[10, 20], [30, 27]],
        "repeats": 4,
    }
    manifest = yoked.make_set(saved(tmp_path, spec), "set").manifest
    counts = np.sort(manifest[["stim_n_blue", "stim_n_yellow"]].to_numpy(int))
    assert counts.tolist() == [[10, 20]] * 4 + [[27, 30]] * 4


@pytest.mark.slow
def test_a_set_is_a_protocols_stimulus_with_balanced_sides_and_no_repeat(small, tmp_path):
    shutil.copytree(small[0].path, "set")
    manifest = small[0].manifest.set_index("stimulus_sha256")
    stimulus = {"kind": "stimulus-set", "folder": "set", "where": {"condition": "matched", "split": "train"}}
    study = protocol(20, [CHOICE], [1.1, 2], task={"stimulus": stimulus})
    session = yoked.run(study, "sim/pixel", options={"noise": 0})
    trials = session.trials.set_index("stimulus_sha256")
    names = ["level", "correct_response", "stim_n_left", "stim_area_right", "stim_hull_left"]
    assert trials[names].equals(manifest.loc[trials.index, names])
    assert (trials.index.is_unique, set(trials["stim_split"]), trials["correct"].all()) == (True, {"train"}, True)
    assert list(trials.groupby(["level", "correct_response"]).size()) == [5] * 4

    resaved = pd.read_csv("set/manifest.csv").rename(columns=str.upper)
    resaved.to_csv("set/manifest.csv", sep=";", decimal=",", encoding="utf-8-sig")
    assert (
        yoked.run(protocol(20, [CHOICE], [1.1, 2], task={"stimulus": stimulus}), "sim/sdt", yoke=session).state
        == "complete"
    )
    Image.new("L", (400, 200)).save(tmp_path / "set" / manifest["file"].iloc[0])
    with pytest.raises(ValueError, match=r"manifest.csv, row 2: .* no longer has the pixels"):
        protocol(level=None, task={"stimulus": stimulus})
    shutil.rmtree("set")
    assert yoked.verify(session)


def test_a_set_of_memory_displays_keeps_both_images(tmp_path):
    spec = {"name": "memory", "stimulus": {"kind": "shape-memory"}, "levels": [2, 4], "repeats": 4}
    made = yoked.make_set(saved(tmp_path, spec), "set")
    steps = [{"show": {"parts": ["study"], "ms": 1000}}, CHOICE]
    session = yoked.run(
        protocol(8, steps, None, task={"stimulus": {"kind": "stimulus-set", "folder": "set"}}), "sim/sdt"
    )
    assert sorted(column(session, "stimulus_sha256")) == sorted(made.manifest["stimulus_sha256"])
    assert all((made.path / name).is_file() for name in made.manifest["file_study"])


@pytest.mark.slow
def test_psychopy_reads_the_manifest_as_a_conditions_file(small, tmp_path, monkeypatch):
    need_modules("psychopy")
    monkeypatch.setenv("HOME", str(tmp_path))
    code = (
        "from psychopy import data; rows = data.importConditions('manifest.csv'); print(len(rows), *rows[3].values())"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=small[0].path, capture_output=True, text=True)
    count, *cells = result.stdout.strip().splitlines()[-1].split()
    assert (count, cells[:6]) == ("216", list(table(small[0], "manifest")[3].values())[:6]), result.stderr


@pytest.mark.slow
def test_the_audit_names_each_level_of_a_cue_whose_effect_turns_round():
    spec = {"name": "s", "stimulus": {"kind": "dot-cloud"}, "smaller": 20, "ratios": [1.1, 1.5, 2], "repeats": 40}
    made = yoked.make_set({**spec, "conditions": dict.fromkeys("ab", {"cues": {"hull": 1.25}})}, "set")  # noqa: RUF024
    # Density is number over hull: 1.1 / 1.25 is below 1, and the other two ratios are above.
    found = re.findall(r"density at ([\d.]+) (\d.\d\d)", str(made))
    assert found == [("1.1", "0.00"), ("1.5", "1.00"), ("2", "1.00")] * 3  # in each condition, and in both together


@pytest.mark.slow
def test_a_simulated_observer_finds_a_set_as_hard_as_the_kind_that_drew_it(small):
    from_set = {"kind": "stimulus-set", "folder": str(small[0].path)}
    session = yoked.run(protocol(60, level=None, task={"stimulus": from_set}), "sim/sdt", seed=1)
    assert session.trials["correct"].mean() > 0.8
