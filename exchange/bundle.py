"""The bundle for a reviewer: plain tables, the protocols, the plan, and the command that gives the results again."""

import platform
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.data import pooled
from yoked.analysis.data.descriptions import EXPORT, PLAN
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import Plan, plan_of_keys
from yoked.analysis.report.parts import library_versions
from yoked.analysis.wording import listed
from yoked.core.errors import printable
from yoked.exchange.contents import Contents, scale_lines
from yoked.exchange.export_description import as_dataset, as_yaml, description
from yoked.exchange.folders import File, Names
from yoked.storage.folder import Info

_README = """\
# Data and analysis

{summary}
Nobody who declined or withdrew their consent is in these files.

## To get the results again

They were made with Python {python} and Yoked {yoked}. Install that release of Yoked, and its libraries in the same
versions with `pip install -r requirements.txt`. Then run this in this folder:

    yoked analyze . --plan {plan} --out report

`report/report.html` then has the findings, `report/findings.csv` each test, and `report/paper/` the tables for the
paper. No key and no network is needed. Participants have other names than in the authors' own report, and there are
no pictures of stimuli. The plan is the authors' in those other names, so the methods give another hash for it.

## Files

| file | holds |
| --- | --- |
| `trials.csv` | a row for each trial, practice and excluded ones too. `analysed` is 1 on those behind the results. |
| `blocks.csv` | a row for each block and task, with any estimates |
| `participants.csv` | a row for each session, with its arm, any covariates, and the rule that excluded it |
| `dictionary.csv` | the meaning and type of each column |
| `{plan}` | the exclusions, contrasts and other choices |
| `protocols/` | each protocol that Yoked ran, with all its defaults. Files and banks of items are not included. |
| `{export}` | what the analysis needs besides: each session's protocol, options, model and software versions |

In the tables, 1 is true and 0 false, and an empty cell has no value. A text that a spreadsheet would run as a formula
has an apostrophe before it.
"""
_TOLERANCE = 1e-6
"""Far above the rounding error of a sum that is taken in another order."""


def files(data: Contents, plan: Plan) -> Iterator[File]:
    versions = library_versions()
    own = {"python": platform.python_version(), "yoked": versions.pop("yoked")}
    readme = _README.format(summary="\n".join(data.summary()), plan=PLAN, export=EXPORT, **own)
    if scales := scale_lines(data.sessions):
        readme += "\n## Confidence scales\n\n" + "".join(f"- {printable(line)}\n" for line in scales)
    yield "README.md", readme.encode()
    yield "requirements.txt", "".join(f"{name}=={version}\n" for name, version in versions.items()).encode()
    yield from _protocols(data)
    yield EXPORT, description(data)
    dataset = as_dataset(data)
    planned = plan_of_keys(plan.model_dump(mode="json", exclude_unset=True), ())
    yield from pooled.files(dataset, organise(dataset, planned)).items()


def _protocols(data: Contents) -> Iterator[File]:
    runs: dict[str, tuple[Mapping[str, Any], dict[str, None]]] = {}
    for session in data.sessions:
        if isinstance(session.about, Info):
            who = " ".join(str(session.row[key]) for key in ("adapter", "condition") if session.row[key])
            runs.setdefault(session.design, (session.about.protocol, {}))[1][who] = None
    names = Names("-")
    for protocol, takers in runs.values():
        name = names.claim(re.sub(r"[^\w-]+", "-", protocol["name"]).strip("-")[:60] or "protocol")
        heading = f"# Taken by {printable(listed(sorted(takers), 30))}.\n"
        yield f"protocols/{name}.yaml", heading.encode() + as_yaml(dict(protocol))


def differing(theirs: Mapping[str, pd.DataFrame], ours: Mapping[str, pd.DataFrame]) -> list[str]:
    """The tables of the sessions' analysis whose numbers the bundle's lacks. Lists of sessions have another order."""

    def numbers(table: pd.DataFrame) -> np.typing.NDArray[np.float64]:
        return table.select_dtypes("number").to_numpy(float, na_value=np.nan)

    found = []
    for name, table in theirs.items():
        if "session" not in table:
            one, two = numbers(table), numbers(ours.get(name, pd.DataFrame()))
            if one.shape != two.shape or not np.allclose(one, two, _TOLERANCE, _TOLERANCE, equal_nan=True):
                found.append(f"{name}.csv")
    return found
