"""Write the three pages of reference from the code: `python docs/generate`. A test checks that they are current."""

import argparse
from pathlib import Path

import api
import columns
import keys

DOCS = Path(__file__).parents[1]
FIXTURES = DOCS.parent / "tests/fixtures"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=DOCS)
parser.add_argument(
    "--surface", type=Path, help="list every public name here, and not just the new ones in the fixtures"
)
arguments = parser.parse_args()

pages = {"reference.md": keys.page(), "columns.md": columns.page(), "api.md": api.page()}
for name, page in pages.items():
    (arguments.out / name).write_text(page.text(), encoding="utf-8", newline="\n")
names = {name for page in pages.values() for name in page.surface}
if not arguments.surface:
    for promised in FIXTURES.glob("*/public.txt"):
        if promised.parent.name != "unreleased":
            lines = set(promised.read_text(encoding="utf-8").splitlines())
            names = {name for name in names if not lines.issuperset(name.splitlines())}  # a word may have several
listing = arguments.surface or FIXTURES / "unreleased/public.txt"
listing.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8", newline="\n")
