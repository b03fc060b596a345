"""What an anonymous export keeps of each session's record: only what an analysis needs, under the new names."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from yoked.analysis.data.descriptions import Imported
from yoked.analysis.data.typed import WITHHELD
from yoked.core.columns import Value
from yoked.exchange.bundle import BundledSession
from yoked.exchange.export_description import without_items
from yoked.storage.folder import Info, Participant

_WORD = re.compile(r"[\w.+-]{0,40}")
_PLACES = ("file", "folder", "sheet", "description")


class AnonymousRecords:
    def __init__(
        self, renamings: Mapping[str, Mapping[Value, Value]], shown: set[Value], tells: Callable[[Value], bool]
    ) -> None:
        """`shown` are the texts that the tables hold anyway. `tells` finds a name or a date in a text."""
        self._renamings, self._shown, self._tells = renamings, shown, tells
        self._protocols: dict[str, dict[str, Any]] = {}
        self._absent: dict[str, str] = {}

    def of(self, session: BundledSession, row: Mapping[str, Value]) -> Info | Imported | None:
        """`row` is the session's, as it is exported."""
        about = session.about
        if isinstance(about, Info):
            return self._info(about, session.design, row)
        if about is None:
            return None
        columns = {
            table: tuple(column for column in own if column.name not in session.private)
            for table, own in about.columns.items()
        }
        scales = {self._renamed(task, "task"): scale for task, scale in about.scales.items()}
        return Imported(name=str(row["protocol"]), sources={WITHHELD: ""}, scales=scales, columns=columns)

    def _info(self, info: Info, design: str, row: Mapping[str, Any]) -> Info:
        if design not in self._protocols:
            protocol = self._scrubbed(without_items({**info.protocol, "fields": {}}), "")
            # Protocols that differed only in what is withheld must stay apart.
            number = f"Protocol {len(self._protocols) + 1} of this export."
            self._protocols[design] = {**protocol, "name": row["protocol"], "description": number}
        who = Participant(
            id=row["participant"], kind=info.participant.kind, adapter=row["adapter"], model="",
            options=json.loads(row["options"]),
        )  # fmt: skip
        group = info.design.group and self._renamed(info.design.group, "group")
        seed = self._renamings["seed"].get(info.design.seed, info.design.seed)
        design_of_run = info.design.model_copy(update={"group": group, "seed": seed, "number": 1})  # the id's digits
        return Info(
            session=row["session"], state=info.state, created="", seed=row["seed"], participant=who, visit=info.visit,
            continues=info.continues and self._session(info.continues), condition=row["condition"],
            design=design_of_run, revision=info.revision, totals=info.totals,
            thresholds=info.thresholds, versions=info.versions, protocol=self._protocols[design], columns={},
            model_versions=tuple(row["model_versions"].split(", ")) if row["model_versions"] else (),
            caveats=tuple(text for text in info.caveats if not self._tells(text) and not re.search(r"[/\\]", text)),
            yoke=info.yoke and info.yoke.model_copy(update={"source": row["yoked_to"]}),
        )  # fmt: skip

    def _session(self, id: str) -> str:
        return str(self._renamings["session"].get(id) or self._absent.setdefault(id, f"absent-{len(self._absent) + 1}"))

    def _renamed(self, text: str, *columns: str) -> str:
        return next((str(self._renamings[name][text]) for name in columns if text in self._renamings[name]), text)

    def _scrubbed(self, node: Any, key: str) -> Any:
        """Numbers, switches and single words stay. Sentences and the names of files do not."""
        if isinstance(node, list):
            return [self._scrubbed(child, key) for child in node]
        if isinstance(node, dict):
            return {self._key(own, key, node): self._scrubbed(child, own) for own, child in node.items()}
        if not isinstance(node, str) or not node:
            return node
        text = self._renamed(node, "block_name") if key == "name" else self._renamed(node, "task", "group")
        is_harmless = _WORD.fullmatch(text) and not self._tells(text)
        return text if key not in _PLACES and (text in self._shown or is_harmless) else WITHHELD

    def _key(self, key: str, parent: str, siblings: Mapping[str, Any]) -> str:
        """Yoked's own keys are lower-case words, which stay even if a participant is called Max."""
        if parent in ("tasks", "of"):
            return self._renamed(key, "task", "group")
        if key in self._shown or re.fullmatch(r"[a-z_]+", key) or (_WORD.fullmatch(key) and not self._tells(key)):
            return key
        return f"{WITHHELD} {list(siblings).index(key) + 1}"
