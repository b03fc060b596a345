"""The public API as an editor and a notebook show it."""

import doctest
import inspect
import json
import shutil
import subprocess
import sys

import pytest
from numpydoc.docscrape import NumpyDocString

import yoked
from support import ROOT, cli_here, need_modules

pytestmark = pytest.mark.slow

PUBLIC = {name: getattr(yoked, name) for name in yoked.__all__ if name != "stats"}
PUBLIC |= {f"stats.{name}": getattr(yoked.stats, name) for name in yoked.stats.__all__}


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_function_explains_each_parameter_and_what_it_returns(name):
    doc = NumpyDocString(inspect.getdoc(PUBLIC[name]))
    explained = [one.strip(" *") for entry in doc["Parameters"] if entry.desc for one in entry.name.split(",")]
    assert explained == list(inspect.signature(PUBLIC[name]).parameters)
    assert doc["Returns"]


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")])
def test_the_example_in_a_docstring_gives_what_it_says(name):
    if name == "serve":
        need_modules("starlette", "uvicorn")
    names = {"yoked": yoked, "stats": yoked.stats, name.rpartition(".")[2]: PUBLIC[name]}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize(
    ("arguments", "flags", "in_python", "as_flag"),
    [
        ({"max_cost": -1}, "--max-cost -1", "max_cost: found", "--max-cost: found"),
        ({"fields": {"age": 3}}, "--field age=3", "fields: there is no", "--field: there is no"),
        ({"options": {"lapse": 2}}, "--option lapse=2", "options for sim/sdt", "--option for sim/sdt"),
        ({"yoke": ["nowhere"]}, "--yoke nowhere", 'yoke="nowhere": there is', "--yoke nowhere: there is"),
        ({"set": {"history": "x"}}, "--set history=x", 'first, set["history"]: ', "first, --set history: "),
    ],
)
def test_an_error_names_the_argument_in_python_and_the_flag_in_a_command(arguments, flags, in_python, as_flag):
    with pytest.raises(yoked.InputError) as raised:
        yoked.run_many("first", "sim/sdt", **arguments)
    assert str(raised.value).startswith(in_python)
    assert cli_here("run", "first", "--participant", "sim/sdt", *flags.split()).stderr.startswith(as_flag)


def test_after_an_editable_install_pyright_knows_the_public_names_and_no_others(tmp_path):
    need_modules("pyright")
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "tests", "docs", "__pycache__"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    python = tmp_path / "venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--prefix", "venv", "--ignore-installed"]
    subprocess.run([sys.executable, "-m", "pip", *install, "--editable", clone], check=True)
    (tmp_path / "script.py").write_text("import yoked\nreveal_type(yoked.run)\nyoked.runn\n", encoding="utf-8")
    command = [sys.executable, "-I", "-m", "pyright", "--outputjson", "--pythonpath", python, "script.py"]
    found = json.loads(subprocess.run(command, capture_output=True).stdout)["generalDiagnostics"]
    assert "participant" in found[0]["message"]
    assert [one["message"] for one in found if one["severity"] == "error"] == [
        '"runn" is not a known attribute of module "yoked"'
    ]
