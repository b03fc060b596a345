"""What an anonymous export keeps of each session's record: only what an analysis needs, under the new names."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from yoked.analysis.data.descriptions import Imported
from yoked.analysis.data.table_files import TABLES
from yoked.analysis.data.typed import WITHHELD
from yoked.analysis.topics.likeness import norms
from yoked.core.columns import Value
from yoked.core.spec import find_all
from yoked.exchange.contents import Contents, SessionContents
from yoked.exchange.export_description import without_items
from yoked.exchange.traces import Traces
from yoked.storage.folder import Info, Participant, Yoke
from yoked.storage.study_record import StudyRecord

_WORD = re.compile(r"[\w.+-]{0,40}")
_SHORT_WORD = re.compile("[a-z0-9]{1,10}")
_PLACES = ("file", "folder", "sheet", "read_from")
_ACCOUNTS = ("base_url", "headers", "project", "api_key_env")
"""The options that tell whose account or server was used."""


class AnonymousRecords:
    def __init__(
        self,
        data: Contents,
        renamings: Mapping[str, Mapping[Value, Value]],
        traces: Traces,
        stripped: set[str],
        with_words: bool,
    ) -> None:
        """`data` has the tables as they are exported. `with_words` keeps sentences and prompts, less any traces."""
        self._renamings, self._traces, self._stripped, self._with_words = renamings, traces, stripped, with_words
        texts = (data.tables[table][c.name] for table in TABLES for c in data.columns[table] if c.type == "text")
        self._public = set[Value]().union(*texts)
        # Norms hold only for a built-in's very words.
        self._public.update(text for name in norms.stored() for text in find_all(norms.built_in(name), str))
        self._protocols: dict[str, dict[str, Any]] = {}
        self._absent: dict[str, str] = {}
        self._withheld: dict[str, int] = {}

    def of(self, session: SessionContents, participant: str) -> SessionContents:
        row = {key: self._renamings.get(key, {}).get(value, value) for key, value in session.row.items()}
        row["participant"] = participant
        del row["created"]
        about = session.about
        if isinstance(about, Info):
            about = self._info(about, session.design, row)
            row["options"] = json.dumps(about.participant.options)
            row["model_versions"] = ", ".join(about.model_versions) or None
        elif about:
            about = self._imported(about, str(row["protocol"]))
        return replace(
            session,
            row=row,
            about=about,
            scales={self._renamed(task, "task"): scale for task, scale in session.scales.items()},
            rated={self._renamed(task, "task"): prefix for task, prefix in session.rated.items()},
        )

    def study(self, study: StudyRecord, sessions: Sequence[SessionContents], people: Mapping[str, str]) -> StudyRecord:
        """`sessions` are as they were, and `people` has the new `participant` of each."""
        named = {session.row["participant"]: people[str(session.row["session"])] for session in sessions}
        models = {model: named.get(model) or self._label(model) for model in study.models}
        cells = []
        for cell in study.cells:
            levels = {factor: self._label(level) for factor, level in cell.levels.items()}
            label = self._label(self._renamed(cell.label, "condition"))
            cells.append(cell.model_copy(update={"model": models[cell.model], "label": label, "levels": levels}))
        contrasts = (
            one.model_copy(update={"against": one.against and (models.get(one.against) or self._label(one.against))})
            for one in study.contrasts
        )
        return StudyRecord(
            name="study" if self._traces.tell(study.name) else study.name,
            seed=0,
            models=tuple(models.values()),
            factors={factor: tuple(map(self._label, levels)) for factor, levels in study.factors.items()},
            cells=tuple(cells),
            people=study.people and tuple(sorted(map(self._session, study.people))),  # not as they joined
            sample=study.sample,
            contrasts=tuple(contrasts),
        )

    def _imported(self, about: Imported, name: str) -> Imported:
        columns = {table: tuple(c for c in own if c.name not in self._stripped) for table, own in about.columns.items()}
        scales = {self._renamed(task, "task"): scale for task, scale in about.scales.items()}
        return Imported(name=name, sources={WITHHELD: ""}, scales=scales, columns=columns)

    def _info(self, info: Info, design: str, row: Mapping[str, Any]) -> Info:
        if design not in self._protocols:
            self._protocols[design] = self._protocol(info.protocol, row["protocol"])
        was = info.participant
        settings = {} if was.kind == "human" else self._options(was.settings)  # a person's tell of their device
        settings |= {key: value for key, value in was.settings.items() if key.endswith("changed_options")}
        who = Participant(
            id=row["participant"], kind=was.kind, adapter=row["adapter"], model="", options=self._options(was.options),
            settings=settings,
        )  # fmt: skip
        group = info.design.group and self._renamed(info.design.group, "group")
        seed = self._renamings["seed"].get(info.design.seed, info.design.seed)
        design_of_run = info.design.model_copy(update={"group": group, "seed": seed, "number": 1})  # the id's digits
        return Info(
            session=row["session"], state=info.state, screened_out=info.screened_out, created="", seed=row["seed"],
            participant=who, visit=info.visit, continues=info.continues and self._session(info.continues),
            condition=row["condition"], design=design_of_run, revision=info.revision, totals=info.totals,
            thresholds=info.thresholds, versions=info.versions, protocol=self._protocols[design], columns={},
            model_versions=tuple(map(self._label, info.model_versions)),
            caveats=tuple(text for text in info.caveats if not self._traces.tell(text)),
            yoke=info.yoke and self._yoke(info.yoke, row["yoked_to"]),
        )  # fmt: skip

    def _protocol(self, stored: Mapping[str, Any], name: str) -> dict[str, Any]:
        fields = stored.get("fields") or {}
        fields = {key: own for key, own in fields.items() if self._with_words or key not in self._stripped}
        protocol = {**self._scrubbed(without_items({**stored, "fields": fields}), ""), "name": name}
        if not self._with_words or protocol in self._protocols.values():
            # Protocols that differed only in what is withheld must stay apart.
            protocol["description"] = f"Protocol {len(self._protocols) + 1} of this export."
        return protocol

    def _yoke(self, yoke: Yoke, source: str) -> Yoke:
        script, given = yoke.script, yoke.script.given
        if given:
            given = given.model_copy(update={"names": {k: v for k, v in given.names.items() if k in self._public}})
        chosen = {block: self._renamed(task, "task") for block, task in script.chosen.items()}
        return Yoke(source=source, script=script.model_copy(update={"chosen": chosen, "given": given}))

    def _options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value if self._is_plain(key, value) else self._stand_in(value) for key, value in options.items()}

    def _is_plain(self, option: str, value: object) -> bool:
        """What is not a number, a switch or one short word may be a path, an address or a prompt."""
        if not value or not isinstance(value, str | list | dict):
            return True
        if option.endswith(_ACCOUNTS) or any(map(self._traces.are_in, find_all(value, str))):
            return False
        return self._with_words or bool(_SHORT_WORD.fullmatch(str(value)))

    def _stand_in(self, value: object) -> str:
        """It still tells two different values apart."""
        return f"withheld-{self._withheld.setdefault(json.dumps(value), len(self._withheld) + 1)}"

    def _label(self, text: str) -> str:
        return self._stand_in(text) if self._traces.are_in(text) else text

    def _session(self, id: str) -> str:
        return str(self._renamings["session"].get(id) or self._absent.setdefault(id, f"absent-{len(self._absent) + 1}"))

    def _renamed(self, text: str, *columns: str) -> str:
        return next((str(self._renamings[name][text]) for name in columns if text in self._renamings[name]), text)

    def _scrubbed(self, node: Any, key: str) -> Any:
        """Numbers, switches and single words stay. The names of files do not."""
        if isinstance(node, list):
            return [self._scrubbed(child, key) for child in node]
        if isinstance(node, dict):
            return {self._key(own, key, node): self._scrubbed(child, own) for own, child in node.items()}
        if not isinstance(node, str) or not node:
            return node
        text = self._renamed(node, "block_name") if key == "name" else self._renamed(node, "task", "group")
        if key in _PLACES:
            return WITHHELD
        if text in self._public or self._is_harmless(text):
            return text
        return self._traces.removed(text) if self._with_words else WITHHELD

    def _is_harmless(self, text: str) -> bool:
        return bool(_WORD.fullmatch(text)) and not self._traces.tell(text)

    def _key(self, key: str, parent: str, siblings: Mapping[str, Any]) -> str:
        """Yoked's own keys are lower-case words, which stay even if a participant is called Max."""
        if parent in ("tasks", "of"):
            return self._renamed(key, "task", "group")
        is_kept = key in self._public or re.fullmatch(r"[a-z_]+", key) or self._is_harmless(key)
        if is_kept or (self._with_words and not self._traces.tell(key)):
            return key
        return f"{WITHHELD} {list(siblings).index(key) + 1}"
