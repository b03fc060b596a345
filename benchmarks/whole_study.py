"""A study of 3 models, 3 wordings and 2 histories on loopback: unbroken, killed twice, and on late Dask workers.

Each model goes through another SDK. All are one scripted observer, but one is surer when it is told to be bold.
"""

import argparse
import base64
import hashlib
import io
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from many_sessions import MODELS, serve
from PIL import Image

import yoked

SWAYED, BOLD = "anthropic", "Be bold."
TIMES = r"_at$|_ms$|^session$"
"""The columns in which two runs must differ."""


def observer(body):
    """It compares the two halves of the last image. Its noise differs with the model, the wording and the history."""
    *earlier, asked = re.findall(rb"Which box holds|How confident|What percentage", body)
    if asked == b"What percentage":
        return "70"
    png = re.findall(rb"iVBORw0KGgo[\w+/=-]+", body)[-1]
    model = next((name for name, model in MODELS.items() if model.encode() in body), "google")
    system = re.findall(rb"Be \w+\.", body)
    noise_of = [model, system, earlier.count(b"How confident"), png]
    rng = np.random.default_rng(list(hashlib.sha256(repr(noise_of).encode()).digest()))
    ink = np.asarray(Image.open(io.BytesIO(base64.urlsafe_b64decode(png))).convert("L")) == 255
    left, right = (half.sum() for half in np.hsplit(ink, 2))
    evidence = 10 * np.log(left / right) + rng.normal()
    if asked == b"Which box holds":
        return "left" if evidence > 0 else "right"
    return str(min(int(1 + 1.5 * abs(evidence)), 5) + (model == SWAYED and system == [BOLD.encode()]))


def write_study(folder, url, people, trials):
    shorter = {"timeline.main.trials_per_task": trials}
    yoked.run_many("first", "sim/pixel", sessions=people, seed=1, set=shorter, out=folder / "people", progress=False)
    models = {}
    for provider, model in MODELS.items():
        options = {"api_key_env": "YOKED_BENCHMARK_KEY", **({} if provider == "anthropic" else {"logprobs": 0})}
        models[provider] = {"participant": f"{provider}/{model}", "base_url": url, "options": options}
    wording = {"plain": {}, "bold": {"options": {"system": BOLD}}, "careful": {"options": {"system": "Be careful."}}}
    history = {"session": {}, "block": {"set": {"history": "block"}}}
    study = {"name": "whole", "protocol": "first", "set": shorter, "yoke": {"from": "people"}, "models": models}
    study["cross"] = {"wording": wording, "history": history}
    study["contrasts"] = [{"factor": factor, "within": "model"} for factor in study["cross"]]
    (folder / "study.yaml").write_text(json.dumps(study), encoding="utf-8")


def start(out, *flags):
    command = [sys.executable, "-m", "yoked", "study", out.parent / "study.yaml", "--out", out, *flags]
    with (out.parent / "printed.txt").open("wb") as printed:
        return subprocess.Popen(command, stdout=printed, stderr=printed)


def finish(process, out):
    assert process.wait() == 0, (out.parent / "printed.txt").read_text("utf-8")


def journal_bytes(out):
    return sum(path.stat().st_size for path in out.glob("sessions/*/journal.jsonl"))


def wait_for(process, out, size):
    while journal_bytes(out) < size:
        assert process.poll() is None, "the study ended too early"
        time.sleep(0.1)


def killed_twice(out, whole_size):
    for share in (0.25, 0.6):
        wait_for(process := start(out), out, share * whole_size)
        process.kill()
        process.wait()
    finish(start(out), out)


def on_late_workers(out, whole_size):
    """The study starts with no worker. One joins 5 s later, and a second after a quarter of the trials."""
    import distributed

    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        process = start(out, "--cluster", cluster.scheduler_address)
        time.sleep(5)
        cluster.scale(1)
        wait_for(process, out, whole_size / 4)
        cluster.scale(2)
        finish(process, out)


def tables(out):
    """Every session's trials and blocks, and the numbers in each of the report's tables."""
    sessions = [yoked.Session(path.parent) for path in out.glob("sessions/*/session.json")]
    sessions.sort(key=lambda one: (one.info.participant.id, one.info.condition, one.info.seed))
    found = {name: pd.concat(getattr(one, name) for one in sessions) for name in ("trials", "blocks")}
    found |= {path.name: pd.read_csv(path).select_dtypes("number") for path in out.glob("report/*.csv")}
    return {name: table.drop(columns=table.filter(regex=TIMES).columns) for name, table in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=20)
    parser.add_argument("--trials", type=int, default=20, help="in each of the three blocks")
    parser.add_argument("--no-cluster", action="store_true")
    args = parser.parse_args()
    os.environ["YOKED_BENCHMARK_KEY"] = "none"
    urls = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(0, urls), kwargs={"say": observer}, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder, "unbroken")
        write_study(whole.parent, urls.get(), args.people, args.trials)
        began = time.perf_counter()
        finish(start(whole), whole)
        expected = tables(whole)
        print(f"unbroken: {len(expected['trials']):,} trials in {time.perf_counter() - began:.0f} s")
        effects = pd.read_csv(whole / "report" / "effects.csv").query("role == 'primary'")
        clear = effects.query("clear == 1")[["model", "level", "measure", "value", "ci_low", "ci_high"]]
        print(f"{len(clear)} of {len(effects)} primary effects are clear:\n{clear.round(3).to_string(index=False)}")
        for run in (killed_twice, on_late_workers)[: 1 if args.no_cluster else 2]:
            run(out := Path(folder, run.__name__), journal_bytes(whole))
            found = tables(out)
            differing = [name for name, table in expected.items() if not table.equals(found.get(name))]
            print(f"{run.__name__}: of {len(expected)} tables, these differ: {differing}", flush=True)


if __name__ == "__main__":
    main()
