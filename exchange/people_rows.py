"""Joins a table with a row for each participant to the trials of an import."""

from yoked.analysis.wording import counted, quoted
from yoked.core.errors import InputError
from yoked.exchange.cells import Reader
from yoked.exchange.filling import Draft, rows_by_key
from yoked.exchange.maps import Kept, PeopleMap


def join_people(spec: PeopleMap, reader: Reader, trials: Draft, notes: list[str]) -> None:
    """Without `keep`, every other column is kept."""
    keys = {name: source for name in ("participant", "visit") if (source := getattr(spec, name))}
    mend = "Delete one of them or, under `participants`, map the `visit` that tells them apart."
    index = rows_by_key(trials, keys, reader, notes, mend)
    ours = list(zip(*(map(str, trials.cells[name]) for name in keys), strict=True))
    if index.keys().isdisjoint(ours):
        raise InputError(
            f"{reader.place(None, 0)}: no row of this file fits a participant. This one has "
            f"{quoted(next(iter(index)))}; the first trial has {quoted(ours[0])}. Make them agree with `values`."
        )
    if absent := [key[0] for key in dict.fromkeys(ours) if key not in index]:
        notes.append(f"{spec.file} has no row for {counted(len(absent), 'participant')}: {quoted(absent)}.")
    if spare := [key[0] for key in sorted(index.keys() - set(ours))]:
        notes.append(f"Left out: {counted(len(spare), 'row')} of {spec.file} with no trials: {quoted(spare)}.")
    [sheet] = reader.sheets
    others = (name for name in sheet.columns if name not in sheet.found.values())
    for kept in spec.keep or map(Kept.model_validate, others):
        kind, values = reader.kept(kept)
        trials.keep(kept, kind, [values[index[key]] if key in index else None for key in ours], notes)
