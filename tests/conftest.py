import contextlib
import gc
import os
import random
import subprocess
import sys

import pytest
from hypothesis import settings

from support import missing, need_modules, wait_until
from support.server import Server

# Tests run side by side, and on small matrices more threads only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ.setdefault("OMP_NUM_THREADS", "1")
# With torch and three SDKs loaded, a full collection walks millions of objects.
gc.set_threshold(50_000, 20, 20)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")

VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
TEXT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Each test works in its own folder, with no real key or address in reach, and gets the same fresh seeds."""
    monkeypatch.setattr("secrets.randbelow", random.Random(0).randrange)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")  # for the pipes only: files keep the encoding of the locale
    monkeypatch.setenv("YOKED_CACHE", str(tmp_path / ".cache"))
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AZURE_", "AWS_", "VERTEX_")):
            monkeypatch.delenv(name)


@pytest.fixture
def own_topics(monkeypatch):
    """The topics that a test defines are gone after it."""
    monkeypatch.setattr("yoked.analysis.inference.topic._OWN", {})


@pytest.fixture
def no_journal_figures(monkeypatch):
    """For files that save many reports. These PDFs and PNGs take seconds each time, and test_paper.py has them."""
    monkeypatch.setattr("yoked.analysis.report.drawing.COLUMNS_MM", {})


@pytest.fixture
def server():
    server = Server()
    yield server
    server.stop()
    assert not server.errors


@pytest.fixture
def second_server():
    server = Server()
    yield server
    server.stop()
    assert not server.errors


@pytest.fixture
def serve():
    """`yoked.serve`, on a free port, until the test ends."""
    import yoked

    need_modules("starlette", "uvicorn")
    with contextlib.ExitStack() as stack:
        yield lambda protocol, out="online", **more: stack.enter_context(
            yoked.serve(protocol, out, **{"port": 0, **more})
        )


@pytest.fixture(scope="session")
def _caches(tmp_path_factory):
    """For the compiled shaders and the lists of fonts, which each window would otherwise make anew."""
    return tmp_path_factory.mktemp("caches")


@pytest.fixture
def desktop(tmp_path_factory, _caches):
    from support.desktop import Desktop

    desktop = Desktop(tmp_path_factory.mktemp("home"))
    desktop.env["XDG_CACHE_HOME"] = str(_caches)
    yield desktop
    desktop.stop()


def _downloaded(name):
    need_modules("torch", "transformers")
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "model.safetensors")
    except Exception as error:
        missing(f"{name} could not be downloaded: {error}")
    return name


@pytest.fixture(scope="session")
def vision_model():
    return _downloaded(VISION_MODEL)


@pytest.fixture(scope="session")
def text_model():
    return _downloaded(TEXT_MODEL)


@pytest.fixture(scope="session")
def tiny_model(vision_model, tmp_path_factory):
    """SmolVLM's architecture and processor, with a few small random layers."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("tiny-model")
    config = transformers.AutoConfig.from_pretrained(vision_model)
    config.vision_config.update(
        {"num_hidden_layers": 1, "hidden_size": 24, "intermediate_size": 24, "num_attention_heads": 2}
    )
    text = {
        "num_hidden_layers": 2,
        "hidden_size": 64,
        "intermediate_size": 64,
        "head_dim": 32,
        "initializer_range": 0.1,
    }
    config.text_config.update({**text, "num_attention_heads": 2, "num_key_value_heads": 2})
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.float32).save_pretrained(folder)
    transformers.AutoProcessor.from_pretrained(vision_model).save_pretrained(folder)
    return folder


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two worker processes on loopback."""
    need_modules("distributed")
    import distributed

    home = tmp_path_factory.mktemp("workers")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, "--no-nanny"]
        command += ["--nthreads", "2", "--host", "127.0.0.1", "--no-dashboard"]
        workers = [subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            wait_until(lambda: len(local.scheduler.workers) == 2, "two workers")
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
