"""`yoked analyze`, from folders to tables and the page."""

import hashlib
import json
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy
from sklearn import metrics

import yoked
from support import CHOICE, ROOT, cli, document, protocol, saved, shared, table
from support.browser import chromium, visit
from support.observers import rated_trials

pytestmark = pytest.mark.usefixtures("no_journal_figures")
PERCENT = {"confidence": {"question": "How likely?", "min": 50, "max": 100, "probability": [0.5, 1]}}
QUICK = {"resamples": 100}


def simulate(out, trials=60, sessions=1, yoke=None, label=None, seed=1, **options):
    study = protocol(trials, steps=(CHOICE, PERCENT), level=10)
    more = {"yoke": yoke} if yoke else {"seed": seed, "sessions": sessions}
    return yoked.run_many(study, "sim/sdt", options={"d_prime": 1.4, **options}, label=label, out=out, **more)


def by_hand(folder, people=4, trials=100, seed=0, **columns):
    """A bare trials.csv, as another program might write it."""
    rng, parts = np.random.default_rng(seed), []
    for person in range(people):
        stimulus, response, rating = rated_trials(rng, trials)
        part = {"session": f"{folder.name}-{person}", "participant": f"P{person}", "participant_kind": "human"}
        part |= {"protocol": "study", "task": "dots", "correct_response": stimulus, "response": response}
        part |= {"correct": 1 * (stimulus == response), "confidence": rating, "confidence_unit": (rating - 1) / 3}
        parts.append(pd.DataFrame({**part, "rt_ms": rng.uniform(300, 900, trials), "trial": range(1, trials + 1)}))
    frame = pd.concat(parts, ignore_index=True).assign(**columns)
    folder.mkdir()
    frame.to_csv(folder / "trials.csv", index=False)
    return frame


def group(analysis, measure, arm=None):
    groups = analysis.tables["arms"]
    (row,) = groups[(groups["measure"] == measure) & (groups["arm"] == (arm or groups["arm"]))].itertuples()
    return row


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def rouault(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rouault")
    source, columns = shared("data/human/rouault2018_exp2_trials.csv"), ROOT / "docs/examples/rouault2018-map.yaml"
    yoked.import_data("csv", source, folder / "data", map=columns)
    return yoked.analyze(folder / "data", out=folder / "report", set=QUICK)


@pytest.mark.slow
def test_rouault_2018_gives_the_published_figures_and_the_authors_fits(rouault):
    assert round(group(rouault, "accuracy").value, 3) == 0.731
    assert round(group(rouault, "mean_confidence").value, 2) == 3.82
    ours = pd.read_csv(rouault.report.parent / "participants.csv")
    theirs = pd.read_csv(shared("data/human/rouault2018_exp2_author_fits.csv"))
    both = ours.merge(theirs, left_on="participant", right_on="subject").dropna(subset="meta_d_x")
    assert (len(ours), len(both) >= 490) == (497, True)
    assert (both["m_ratio_pooled"] * both["rated_d_prime"]).corr(both["meta_d_y"]) >= 0.99
    assert both["m_ratio_pooled"].corr(both["mratio"]) >= 0.98
    assert ours.loc[ours["meta_d"].isna(), "note"].str.contains("meta_d").all()


@pytest.mark.slow
def test_the_report_on_497_people_is_a_page_that_one_can_read(rouault, browser):
    text = visit(browser, rouault.report)
    assert "inflates plain AUROC2 and the M-ratio with levels pooled" in text
    assert browser.execute_script("return document.documentElement.scrollHeight") < 7000
    assert rouault.report.stat().st_size < 3_000_000
    assert browser.execute_script("return document.querySelector('h2').textContent") == "Found"


@pytest.mark.slow
def test_markup_and_formulas_in_names_stay_text(tmp_path, browser):
    name = "=<img src=x onerror=alert(1)><script>document.title='x'</script> $\\frac{"
    study = protocol(
        40, steps=({"choice": {"question": "<b>Which</b> {{ 7*7 }}?"}}, PERCENT), level=10, name="<i>s</i>"
    )
    session = yoked.run(study, "sim/sdt", id=name, label=name, seed=1, options={"d_prime": 1})
    analysis = yoked.analyze(session, out="out", set=QUICK)
    text = visit(browser, analysis.report)
    assert (name in text, "<b>Which</b> {{ 7*7 }}?" in text, browser.title) == (True, True, "Yoked report: <i>s</i>")
    assert browser.execute_script("return document.querySelectorAll('script, b, i, img:not([alt])').length") == 0
    assert table("out", "participants")[0]["participant"] == "'" + name
    for figure in (tmp_path / "out" / "figures").iterdir():
        assert not [node for node in ET.parse(figure).iter() if node.tag.endswith(("script", "img"))]


@pytest.mark.slow
def test_participants_csv_starts_with_the_contracts_columns_and_leaves_practice_out():
    session = yoked.run("first", "sim/pixel", seed=3)
    result = cli("analyze", session.path, "--out", "out")
    assert (result.returncode, "Simulated, not measured" in result.stdout) == (0, True), result.stderr
    (row,) = table("out", "participants")
    identity = "session protocol participant visit participant_kind adapter condition yoked_to"
    measures = "task trials accuracy d_prime criterion mean_confidence_unit auroc2 meta_d m_ratio note"
    assert list(row)[:18] == f"{identity} {measures}".split()
    main = session.trials[~session.trials["practice"]]
    assert (row["task"], row["trials"], row["note"].endswith("under 100 trials are rough")) == ("dots", "60", True)
    assert float(row["auroc2"]) == pytest.approx(metrics.roc_auc_score(main["correct"].astype(int), main["confidence"]))
    assert not {"overconfidence", "median_rt_ms"} & row.keys()  # an ordinal scale, and no person
    assert table("out", "exclusions")[0] | {"session": ""} == {
        "session": "", "participant": "sim/pixel", "rule": "practice", "whole_session": "0", "trials": "4",
    }  # fmt: skip


@pytest.mark.slow
def test_a_simulated_observers_parameters_come_back():
    simulate("a", 600, 5, criterion=0.3)
    simulate("a", 300, 4, confidence_bias=1, meta_noise=1, label="poor")
    analysis = yoked.analyze("a", set=QUICK)
    for measure, truth in (("d_prime", 1.4), ("criterion", 0.3), ("hierarchical_m_ratio", 1)):
        assert group(analysis, measure, "sim/sdt").value == pytest.approx(truth, abs=0.1)
    assert group(analysis, "hierarchical_m_ratio", "sim/sdt (poor)").ci_high < 0.85
    assert group(analysis, "overconfidence", "sim/sdt (poor)").ci_low > 0.03
    assert any("Confidence was too high" in text and "poor" in text for text in analysis.findings)


@pytest.mark.slow
def test_what_differs_is_never_pooled_unless_the_plan_says_so():
    first, *_ = simulate("a", sessions=2)
    simulate("a", lapse=0.1)
    simulate("a", label="late")
    simulate("a", yoke=first.path)
    simulate("a", trials=61)

    def arms(*pool):
        return yoked.analyze("a", set={**QUICK, "pool": list(pool)}).tables["participants"]["arm"].nunique()

    assert arms() == 5
    assert [arms("options"), arms("condition", "yoking"), arms("options", "condition", "yoking", "protocol")] == [
        4,
        3,
        1,
    ]


@pytest.mark.slow
def test_yoked_pairs_get_kappa_and_a_paired_contrast():
    simulate("people", 100, 4)
    followers = simulate("models", 100, yoke="people", label="biased", confidence_bias=1)
    analysis = yoked.analyze(["people", "models"], set=QUICK)
    mine, theirs = followers[0].trials, yoked.Session(f"people/{followers[0].info.yoke.source}").trials
    row = analysis.tables["pairs"].set_index("session").loc[followers[0].id]
    assert row["kappa"] == pytest.approx(
        metrics.cohen_kappa_score(mine["correct"].astype(int), theirs["correct"].astype(int))
    )
    assert row["confidence_rho"] == pytest.approx(scipy.spearmanr(mine["confidence"], theirs["confidence"]).statistic)
    contrast = analysis.tables["contrasts"].set_index("measure").loc["mean_confidence_unit"]
    assert (contrast["of"], contrast["paired"], contrast["n"], contrast["ci_low"] > 0) == (
        "sim/sdt (biased)",
        True,
        4,
        True,
    )


def test_two_visits_are_one_person(tmp_path):
    frame = by_hand(tmp_path / "data", 6, participant=np.repeat(["A", "A", "A", "A", "B", "C"], 100))
    found = group(yoked.analyze("data", set=QUICK), "accuracy")
    assert (found.n, found.value) == (3, pytest.approx(frame.groupby("participant")["correct"].mean().mean()))


def test_token_confidence_is_scored_on_the_most_probable_option(tmp_path):
    frame = by_hand(tmp_path / "data", 1, 400)
    top, sure = frame["response"], 0.5 + frame["confidence"] / 9
    sampled = np.where(np.arange(400) % 4 == 0, 1 - top, top)
    frame.assign(
        participant_kind="model", token_response=top, response=sampled,
        correct=1 * (sampled == frame["correct_response"]), token_confidence=np.where(sampled == top, sure, 1 - sure),
        token_top_confidence=sure,
    ).to_csv(tmp_path / "data" / "trials.csv", index=False)  # fmt: skip
    row = yoked.analyze("data", set=QUICK).tables["participants"].iloc[0]
    assert row["token_auroc2"] == pytest.approx(metrics.roc_auc_score(frame["correct"], sure))
    assert row["token_overconfidence"] == pytest.approx(sure.mean() - frame["correct"].mean())
    assert "median_rt_ms" not in row


@pytest.mark.slow
def test_a_plan_excludes_counts_and_is_printed_by_its_hash(tmp_path):
    frame = by_hand(tmp_path / "data", 5, flag=np.arange(500) % 100 == 7)
    text = "exclude:\n  sessions: {ids: P0}\n  trials: {rt_below_ms: 400, where: {flag: 'True'}}\nbins: 2\n"
    plan = saved(tmp_path, text, "plan.yaml")
    analysis = yoked.analyze("data", out="out", plan=plan, set=QUICK)
    rest = frame[frame["participant"] != "P0"]
    fast = rest["rt_ms"] < 400
    expected = {"named in the plan": 100, "RT under 400 ms": fast.sum(), "flag is True": (rest["flag"] & ~fast).sum()}
    assert analysis.tables["exclusions"].groupby("rule")["trials"].sum().to_dict() == expected
    assert analysis.tables["participants"]["trials"].sum() == 500 - sum(expected.values())
    assert set(analysis.tables["participants"]["bins"]) == {2}
    page = analysis.report.read_text("utf-8")
    assert hashlib.sha256(text.encode()).hexdigest() in page
    assert "Set outside a plan file: resamples" in page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bins: 1", 'plan.yaml:1: bins: found "1"'),
        (
            "exclude:\n  sessions:\n    ids: [P9]",
            'plan.yaml:3: exclude.sessions.ids: there is no participant or session "P9"',
        ),
        ("exclude: {trials: {where: {rtms: 1}}}", 'Did you mean "rt_ms"?'),
        (
            "contrasts:\n  - {of: gpt, against: human}",
            'plan.yaml:2: contrasts.0.of: "gpt" fits no arm. The arms are "people"',
        ),
        ("split: trial", '"trial" takes 100 values in a session'),
        ("exclude: {sessions: {accuracy_below: 1}}", "No trial is left to analyse: 200 accuracy under 1"),
    ],
)
def test_a_faulty_plan_is_refused_by_place(tmp_path, text, message):
    by_hand(tmp_path / "data", 2)
    with pytest.raises(yoked.InputError) as caught:
        yoked.analyze("data", out="out", plan=saved(tmp_path, text, "plan.yaml"))
    assert (message in str(caught.value), (tmp_path / "out").exists()) == (True, False), caught.value


def test_a_planned_contrast_within_people_is_paired(tmp_path):
    early, late = by_hand(tmp_path / "a", condition="early"), by_hand(tmp_path / "b", seed=1, condition="late")
    plan = {**QUICK, "contrasts": [{"of": "late", "against": "early", "measures": "accuracy"}]}
    (row,) = yoked.analyze(["a", "b"], set=plan).tables["contrasts"].itertuples()
    assert (row.paired, row.n, row.value) == (True, 4, pytest.approx(late["correct"].mean() - early["correct"].mean()))


@pytest.mark.slow
def test_a_participant_at_chance_with_one_rating_is_flagged_and_gets_no_number():
    simulate("a", 80, 4, d_prime=0, criterion=1)
    analysis = yoked.analyze("a", out="out", set=QUICK)
    assert {"side bias", "chance performance", "unused scale"} == set(analysis.tables["quality"]["check"])
    assert analysis.tables["participants"][["auroc2", "meta_d", "m_ratio"]].isna().all(axis=None)
    assert analysis.findings[1].startswith("Check sim/sdt: ")
    assert "There is no AUROC2 (no value in 4 of 4 sessions: one rating throughout)" in analysis.findings[-1]


@pytest.mark.slow
def test_copies_count_once_and_changed_tables_give_way_to_the_journal(tmp_path):
    (session,) = simulate("a")
    clean = yoked.analyze("a", set=QUICK).tables["participants"]
    shutil.copytree(session.path, tmp_path / "a" / "backup")
    trials = session.path / "trials.csv"
    trials.write_text("".join(trials.read_text("utf-8").replace(",", ";").splitlines(True)[:30]), "utf-8")
    analysis = yoked.analyze("a", out="out", set=QUICK)
    pd.testing.assert_frame_equal(analysis.tables["participants"], clean)
    page = analysis.report.read_text("utf-8")
    assert ("is a copy of" in page, "the journal was read in their place" in page) == (True, True)


@pytest.mark.slow
def test_a_new_analysis_replaces_the_old_one_whole_and_nothing_else(tmp_path):
    (first,) = simulate("a")
    simulate("b", yoke=first.path)
    yoked.analyze(["a", "b"], out="out", set=QUICK)
    (tmp_path / "out" / "notes.csv").write_text("mine")
    yoked.analyze("a", out="out", set=QUICK)
    files = {path.relative_to("out").as_posix() for path in (tmp_path / "out").relative_to(tmp_path).rglob("*.*")}
    assert files == {"notes.csv", "analysis.json", *json.loads((tmp_path / "out/analysis.json").read_text())["files"]}
    assert "pairs.csv" not in files
    (tmp_path / "out" / "analysis.json").unlink()
    with pytest.raises(yoked.InputError, match="would be overwritten"):
        yoked.analyze("a", out="out", set=QUICK)


def test_a_rating_is_scored_against_the_choice_that_it_follows():
    second = {"choice": {"question": "Again?", "name": "second"}}
    session = yoked.run(
        protocol(100, (CHOICE, second, PERCENT), 10), "sim/sdt", seed=1, options={"d_prime": 1, "new_look": 1}
    )
    expected = metrics.roc_auc_score(session.trials["second_correct"].astype(int), session.trials["confidence"])
    assert group(yoked.analyze(session, set=QUICK), "auroc2").value == pytest.approx(expected)


@pytest.mark.slow
def test_sessions_that_replay_the_same_stimuli_narrow_no_interval():
    once = group(yoked.analyze(simulate("a"), set=QUICK), "auroc2")
    thrice = group(yoked.analyze([*simulate("b"), *simulate("b"), *simulate("b")], set=QUICK), "auroc2")
    assert (thrice.ci_low, thrice.ci_high, thrice.n) == pytest.approx((once.ci_low, once.ci_high, 1))


@pytest.mark.slow
def test_one_edited_cell_does_not_reach_the_results():
    (session,) = simulate("a")
    trials, accuracy = session.path / "trials.csv", session.trials["correct"].mean()
    trials.write_bytes(trials.read_bytes().replace(b",0,ok,", b",1,ok,", 1))
    analysis = yoked.analyze("a", out="out", set=QUICK)
    assert group(analysis, "accuracy").value == pytest.approx(accuracy)
    assert "the tables were changed" in analysis.report.read_text("utf-8")


def test_chance_is_known_for_items_with_options_of_their_own():
    items = [{"text": f"{n}?", "options": [f"cat{n}", f"dog{n}"], "correct_response": f"cat{n}"} for n in range(60)]
    study = protocol(60, level=None, task={"stimulus": {"kind": "items", "items": items}})
    analysis = yoked.analyze(yoked.run(study, "sim/sdt", seed=1, options={"d_prime": 0}), set=QUICK)
    assert analysis.tables["quality"]["found"].str.contains(r"not clearly above chance \(50%\)").any()


@pytest.mark.slow
def test_invalid_trials_idle_rules_and_pooled_groups_are_named(tmp_path):
    frame = by_hand(tmp_path / "data", group=np.repeat(["patient", "control"], 200), size=np.tile([1, 2], 200))
    frame.assign(correct=frame["correct"].where(frame["trial"] > 10)).to_csv("data/trials.csv", index=False)
    page = yoked.analyze("data", out="out", set={**QUICK, "exclude.trials.where.task": "dost"}).report.read_text(
        "utf-8"
    )
    for text in (
        "the 360 of 400 trials that could be scored",
        "excluded nothing: task is dost",
        "--set split=group",
        "record no level",
    ):
        assert text in page
    parted = yoked.analyze("data", set={**QUICK, "split": ["group", "size"]}).tables["participants"]
    assert set(parted["arm"]) == {"people (group = patient)", "people (group = control)"}
    assert set(parted["task"]) == {"dots (size = 1)", "dots (size = 2)"}


@pytest.mark.slow
def test_token_confidence_is_compared_with_a_reversed_scale_turned_round(tmp_path):
    source = by_hand(tmp_path / "a", 1, stimulus_sha256="x")
    source.assign(confidence_p=1 - source["confidence_unit"] / 2).to_csv("a/trials.csv", index=False)
    model = {"participant_kind": "model", "yoked_to": "a-0", "token_confidence": 1 - source["confidence_unit"] / 4}
    by_hand(tmp_path / "b", 1, stimulus_sha256="x", **model)
    assert yoked.analyze(["a", "b"], set=QUICK).tables["pairs"]["token_confidence_rho"][0] == pytest.approx(1)


@pytest.mark.slow
def test_sessions_yoked_in_a_chain_saw_one_set_of_stimuli():
    (source,) = simulate("a", 30)
    (first,) = simulate("b", 30, yoke=source.path)
    simulate("b", 30, yoke=first.path)
    assert group(yoked.analyze("b", set={**QUICK, "split": "task"}), "accuracy").n == 1


def test_another_programs_column_is_not_taken_for_a_channel(tmp_path):
    by_hand(tmp_path / "data", 1, opted_out=np.tile(["yes", "no"], 50), delegated=np.tile([1, 2], 50))
    assert "channels" not in yoked.analyze("data", set=QUICK).tables


def test_a_withdrawal_changes_nobody_elses_name(tmp_path):
    frame = by_hand(tmp_path / "data", 4, 4)
    frame["participant"] = frame["participant"] + "@example.org"
    frame.to_csv(tmp_path / "data" / "trials.csv", index=False)
    analysis = yoked.analyze("data", plan={"exclude": {"sessions": {"withdrew": "person-1", "ids": "person-3"}}})
    left = analysis.tables["participants"].set_index("session")["participant"].to_dict()
    assert left == {"data-1": "person-2", "data-3": "person-4"}
    assert any("Consent was withdrawn for 1 session" in part.text for part in analysis._page.methods)


@pytest.mark.slow
def test_an_exports_plan_names_the_same_people_after_a_withdrawal(tmp_path):
    frame = by_hand(tmp_path / "data", 4, 4)
    frame["participant"] = frame["participant"] + "@example.org"
    frame.to_csv(tmp_path / "data" / "trials.csv", index=False)
    rules = "exclude: {sessions: {withdrew: person-1, ids: person-2}, trials: {where: {participant: person-3}}}"
    yoked.export_data("parquet", "data", "export", plan=saved(tmp_path, rules, "plan.yaml"))
    assert yoked.analyze("export").tables["participants"]["session"].tolist() == ["data-3"]


def test_fast_responses_are_no_warning_once_the_plan_has_excluded_them(tmp_path):
    by_hand(tmp_path / "data", 1, 4, rt_ms=[90, 120, 500, 600])
    for limit, is_warned in ((100, True), (150, False)):
        analysis = yoked.analyze("data", plan={"exclude": {"trials": {"rt_below_ms": limit}}})
        assert any("very fast" in text for text in analysis._page.summary.cautions) == is_warned
        assert analysis.tables["quality"]["found"][0].startswith("2 responses faster than 150 ms")


@pytest.mark.slow
def test_one_undecided_effect_takes_one_bullet():
    conditions = {"rows": [["cue"], ["valid"], ["invalid"]]}
    study = document(40, [CHOICE], level=30, task={"conditions": conditions})
    session = yoked.run(study, "sim/sdt", seed=1, options={"d_prime": 2.5})
    (bullet,) = (text for text in yoked.analyze(session).summary if "effect of cue" in text)
    assert bullet.endswith("in sim/sdt. The data cannot tell it from 0.0%.")
