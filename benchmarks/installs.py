"""Installs Yoked outside the checkout, in several ways, and takes a tour of the commands in each.

| target | Python | libraries | installed from |
| --- | --- | --- | --- |
| oldest | 3.11 | the lowest that pyproject.toml allows | a wheel, built from the sdist |
| newest | 3.15, from conda-forge | the newest | a git URL |
| wine-oldest, wine-newest | 3.11 for Windows, under Wine | as above, for Windows | the wheel |

Each target verifies the sessions that the others made, or alone its own. With `--short` the targets share the protocols
out, so each either plays a protocol or verifies it. It needs git and uv. All but `oldest` need micromamba, and the
last two Debian's wine, wine64 and binutils-mingw-w64-x86-64.
"""

import argparse
import contextlib
import io
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import tomllib
import warnings
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGETS = ("oldest", "newest", "wine-oldest", "wine-newest")
FLOOR, NEWEST = "3.11", "3.15"
TOUR = "Zoë's tour (1)"
WINDOWS = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", FLOOR]


def call(*words, **more):
    words = [str(word) for word in words]
    result = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, **more)
    output = (result.stdout + result.stderr).decode("utf-8", "replace")
    if result.returncode:
        sys.exit(f"{shlex.join(words)} exited with {result.returncode}:\n{output}")
    return output


def yoked(*words):
    """Run a command in this process, which saves importing the libraries a hundred times."""
    sys.argv, output = ["yoked", *map(str, words)], io.StringIO()
    with contextlib.redirect_stdout(output):
        try:
            runpy.run_module("yoked", run_name="__main__")
        except SystemExit as end:
            if end.code:
                sys.exit(f"{shlex.join(sys.argv)} exited with {end.code}:\n{output.getvalue()}")
    return output.getvalue()


def tour(share=None, shares=None):
    """In an installation: the demo, and every built-in protocol and set, or short forms of one share of them."""
    import numpy as np
    import pandas as pd

    import yoked as package

    assert Path(sysconfig.get_path("purelib")) in Path(package.__file__).parents, package.__file__
    for category in (DeprecationWarning, FutureWarning, EncodingWarning):
        warnings.filterwarnings("error", category=category, module="yoked")
    listed = yoked("list")
    protocols, sets = (
        [path.stem for path in sorted(ROOT.glob(f"protocols/builtin/{at}*.yaml"))] for at in ("", "sets/")
    )
    assert protocols and sets and all(f" {name} " in listed for name in protocols + sets), listed
    assert "Stimuli are equal" in yoked("demo")
    assert Path("yoked-demo/report.html").stat().st_size
    pilot, fewer = [], []
    if shares:
        protocols, pilot, fewer = protocols[share::shares], ["--pilot"], ["--set", "repeats=2", "--cores", 1]
    for name in protocols:
        yoked("check", name)
        yoked("preview", name, "--out", f"{name}.png")
        who = ["--participant", "sim/sdt", "--id", "Łucja 1"]
        yoked("run", name, *who, "--seed", 1, "--out", Path("sessions", name), *pilot)
    for name in sets:
        yoked("stimuli", name, "--out", Path("sets", name), *fewer)
    assert "python" in yoked("doctor")
    print(
        f"Python {sys.version.split()[0]} on {sys.platform}, NumPy {np.__version__}, pandas {pd.__version__}: "
        f"the demo, {len(protocols)} protocols and {len(sets)} set(s) work"
    )


def verify(folder):
    sessions = sorted(file.parent for file in Path(folder).glob("sessions/*/*/session.json"))
    assert sessions, folder
    for session in sessions:
        assert "tables and images agree" in yoked("verify", session)
    print(f"{len(sessions)} sessions of {Path(folder).parent.name} verify")


def snapshot(work):
    """A repository of the files as they stand, committed or not, and a wheel of it."""
    for name in ("repository.git", "source", "dist"):
        shutil.rmtree(work / name, ignore_errors=True)
    call("git", "init", "--bare", repository := work / "repository.git")
    git = ["git", "--git-dir", repository, "--work-tree", ROOT, "-c", "user.name=-", "-c", "user.email=none@invalid"]
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "commit", "--message", "Snapshot", cwd=ROOT)
    call("git", "clone", "--config", "core.autocrlf=true", repository, work / "source")  # as on Windows
    call("uv", "build", "--out-dir", work / "dist", work / "source")
    return f"git+{repository.as_uri()}", *(work / "dist").glob("*.whl")


def conda_python(folder, *more):
    if not folder.exists():
        call("micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", *more)


def wine_python(home):
    """Python for Windows, on Microsoft's own C runtime, which it brings along."""
    os.environ.update(WINEPREFIX=str(home / "prefix"), WINEDEBUG="-all")
    os.environ["WINEDLLOVERRIDES"] = "ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe="
    if not (folder := home / "python").exists():
        conda_python(folder, "--platform", "win-64", f"python={FLOOR}")
        shutil.rmtree(folder / "lib", ignore_errors=True)  # pip, laid out for Linux, which Wine would take for Lib
        # Wheels built with Rust ask for random bytes under a name that Wine 8 lacks.
        (home / "alias.def").write_bytes(b"LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n")
        call("x86_64-w64-mingw32-as", "-o", "empty.o", os.devnull, cwd=home)
        linked = ["-o", folder / "bcryptprimitives.dll", "empty.o", "alias.def"]
        call("x86_64-w64-mingw32-ld", "--shared", "--entry", "0", *linked, cwd=home)
        call("wine", "reg", "add", r"HKCU\Software\Wine", "/v", "Version", "/d", "win10", "/f")
    return folder


def install(target, home, url, wheel, extras):
    """The command that starts the target's Python."""
    home.mkdir(exist_ok=True)
    if target.startswith("wine"):
        folder = wine_python(home)
        python, where = ["wine", folder / "python.exe"], [*WINDOWS, "--target", folder / "Lib" / "site-packages"]
    else:
        if target == "newest":
            conda_python(home / "python", f"python={NEWEST}")
        base = home / "python" / "bin" / "python" if target == "newest" else FLOOR
        call("uv", "venv", "--allow-existing", "--python", base, home / "venv")
        python = [home / "venv" / "bin" / "python"]
        where = ["--python", *python]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [*project["dependencies"], *(line for name in extras for line in project["optional-dependencies"][name])]
    # Pinned, since --resolution lowest-direct would quietly pass over a bound that cannot be met.
    pins = [line.replace(">=", "==") for line in wanted] if target.endswith("oldest") else wanted
    source = url if target == "newest" else wheel
    call(
        "uv", "pip", "install", *where, "--reinstall-package", "yoked", source, *pins, "pytest", "hypothesis", cwd=home
    )
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="+", choices=TARGETS)
    parser.add_argument("--keep", type=Path, help="a folder outside the checkout that keeps the installations")
    parser.add_argument("--pytest", help='arguments for pytest in each installation, such as "tests/stimuli"')
    parser.add_argument("--extra", action="append", default=[], help="also install this extra, such as test")
    parser.add_argument("--short", action="store_true", help="deal the protocols among the targets, and run pilots")
    parser.add_argument("--no-tour", action="store_true")
    given = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(given.keep or temporary).resolve()
        work.mkdir(parents=True, exist_ok=True)
        url, wheel = snapshot(work)
        pythons, failed = {}, False
        for number, target in enumerate(given.targets):
            start, home = time.perf_counter(), work / target
            pythons[target] = python = install(target, home, url, wheel, given.extra)
            if not given.no_tour:
                shutil.rmtree(home / TOUR, ignore_errors=True)
                (home / TOUR).mkdir()
                if not target.startswith("wine"):
                    call(python[0].with_name("yoked"), "list", cwd=home)
                share = [number, len(given.targets)] if given.short else []
                said = call(*python, "-X", "warn_default_encoding", __file__, "tour", *share, cwd=home / TOUR)
                line = next(line for line in said.splitlines() if line.startswith("Python "))
                print(f"{target}: {line} ({time.perf_counter() - start:.0f} s)", flush=True)
            if given.pytest:
                words = [*python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *shlex.split(given.pytest)]
                # Through a pipe, since Wine's Python cannot start on a redirected file.
                with subprocess.Popen(
                    words, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
                ) as tests:
                    for line in tests.stdout:
                        print(f"{target}: {line.decode('utf-8', 'replace').rstrip()}", flush=True)
                failed |= tests.returncode != 0
        for target, python in {} if given.no_tour else pythons.items():
            for other in [name for name in pythons if name != target] or [target]:
                print(f"{target}: {call(*python, __file__, 'verify', Path(other, TOUR), cwd=work).strip()}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    if sys.argv[1:2] == ["tour"]:
        tour(*map(int, sys.argv[2:]))
    elif sys.argv[1:2] == ["verify"]:
        verify(sys.argv[2])
    else:
        main()
