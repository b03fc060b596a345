"""People's and models' sessions for tests that only read them."""

import csv
import json

from support import table


def recast(session, kind, adapter):
    """Turn a simulated session's record into that of another kind of participant, which needs no window or server."""
    path = session.path / "session.json"
    info = json.loads(path.read_text(encoding="utf-8"))
    info["participant"].update(kind=kind, adapter=adapter, id=info["participant"]["id"].replace("sim/sdt", adapter))
    path.write_text(json.dumps(info), encoding="utf-8")
    for name in ("trials", "blocks"):
        if not (rows := table(session.path, name)):  # as of one who declined
            continue
        for number, row in enumerate(rows):
            row.update(
                participant_kind=kind, adapter=adapter, participant=row["participant"].replace("sim/sdt", adapter)
            )
            row.update({"rt_ms": 400.5 + number} if name == "trials" else {})
        with (session.path / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    journal = session.path / "journal.jsonl"
    entries = [json.loads(line) for line in journal.read_bytes().splitlines()]
    for row in (row for entry in entries if entry["type"] == "trials" for row in entry["rows"]):
        row["rt_ms"] = 399.5 + row["trial"]
    journal.write_text("".join(json.dumps(entry) + "\n" for entry in entries), encoding="utf-8")
