"""A CSV file, saved again as other programs and locales do."""

import csv
import io
from pathlib import Path

FORMS = {
    "semicolons": (";", "utf-8-sig", "\r\n", str),
    "tabs": ("\t", "utf-16", "\r\n", str.upper),
    "no mark": (",", "utf-16-le", "\n", str.lower),
    "bars": ("|", "utf-8", "\r", str.title),
}
"""The separator, the encoding, the line end, and the letter case of the header."""


def saved_again(path, form, has_header=True):
    separator, encoding, end, case = FORMS[form]
    rows = list(csv.reader(io.StringIO(path.read_text(encoding="utf-8-sig"))))
    if has_header:
        rows[0] = list(map(case, rows[0]))
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    Path("again.csv").write_bytes(text.getvalue().replace("\n", end).encode(encoding))
    return Path("again.csv")
