"""Write the three pages of reference from the code: `python docs/generate`. A test checks that they are current."""

import argparse
from pathlib import Path

import api
import columns
import keys

DOCS = Path(__file__).parents[1]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=DOCS)
parser.add_argument("--surface", type=Path, help="also list each public name in this file")
arguments = parser.parse_args()

pages = {"reference.md": keys.page(), "columns.md": columns.page(), "api.md": api.page()}
for name, page in pages.items():
    (arguments.out / name).write_text(page.text(), encoding="utf-8", newline="\n")
if arguments.surface:
    names = sorted({line for page in pages.values() for line in page.surface})
    arguments.surface.write_text("\n".join(names) + "\n", encoding="utf-8", newline="\n")
