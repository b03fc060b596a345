"""An online study, checked once, from which each arrival's session is made at little cost."""

import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from urllib.parse import quote as quote_url
from urllib.parse import urlsplit

from yoked.adapters.browser.adapter import BROWSER, BrowserOptions, check_needs_no_lab
from yoked.adapters.browser.incoming import ID_PATTERN
from yoked.adapters.browser.needs import needs_of
from yoked.adapters.browser.outgoing import Json, check_pattern, encoded
from yoked.adapters.controls import (
    DOUBLE_CLICK_MS,
    DOUBLE_CLICK_PX,
    MOST_CHARACTERS,
    RATING_OUTLINE_MS,
    UNSEEN_MS,
    NumberRules,
)
from yoked.core.arguments import argument, check_count
from yoked.core.errors import InputError, no_such
from yoked.engine.play.timeline import Timeline
from yoked.engine.rules import Rules
from yoked.engine.screens import Enter, Screen
from yoked.engine.words import for_people
from yoked.runner.messages import log, not_allowed
from yoked.runner.online.length import Length
from yoked.runner.online.places import Places
from yoked.runner.participants import participants
from yoked.runner.plan.protocol_input import ProtocolLike
from yoked.runner.plan.sessions import MAX_SESSIONS, PlannedSession, Request, plan_sessions
from yoked.stimuli.kinds.items.bank import StoredBank
from yoked.storage.folder import Totals
from yoked.storage.materials import unpack_images

ENDINGS = ("finished", "screened-out", "declined", "unsuitable")
_DISTANCE_CM = Enter(question="", min=20, max=200, step=0.1)


@dataclass(frozen=True)
class Terms:
    """How people come and go. Each is the argument of `serve` of the same name."""

    id_param: str = "id"
    return_url: str | None = None
    completion_code: str | None = None
    endings: Mapping[str, str] = field(default_factory=dict)
    max_sessions: int | None = None
    gone_after: float = 30

    def __post_init__(self) -> None:
        check_count("max_sessions", self.max_sessions, 1, MAX_SESSIONS)
        if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", self.id_param, re.ASCII):
            allowed = "a name of up to 40 letters, digits, _ and -, such as PROLIFIC_PID"
            raise not_allowed("id_param", self.id_param, allowed)
        if self.return_url is not None and not _is_web_address(self.return_url):
            raise not_allowed("return_url", self.return_url, "a whole address that starts with https:// or http://")
        if self.completion_code is not None and not _is_code(self.completion_code):
            raise not_allowed("completion_code", self.completion_code, "one line of 1 to 100 characters")
        for name, text in self.endings.items():
            if name not in ENDINGS:
                raise InputError(f"{argument('endings')}: {no_such('ending', name, ENDINGS)}")
            if not (_is_web_address(text) or (_is_code(text) and not re.search(r"/|\?\w+=", text))):
                raise not_allowed("endings", text, "a code, or a whole address that starts with https:// or http://")
        if "finished" in self.endings and (self.return_url or self.completion_code):
            given = argument("return_url" if self.return_url else "completion_code")
            raise InputError(f"{argument('endings')}: {given} already says how those who finish go back; give one")
        if not 0 < self.gone_after <= 10**6:
            raise not_allowed("gone_after", self.gone_after, "a number of minutes above 0")

    def way_back(self, ending: str) -> Json:
        """Whoever is screened out gets what those who finish get, unless they have an ending of their own."""
        if text := self.endings.get(ending):
            return {"code": None, "return_url": text} if _is_web_address(text) else {"code": text, "return_url": None}
        if ending == "screened-out":
            return self.way_back("finished")
        code, url = (self.completion_code, self.return_url) if ending == "finished" else (None, None)
        return {"code": code, "return_url": url}


def _is_code(text: str) -> bool:
    return bool(text.strip()) and text.isprintable() and len(text) <= 100


def _is_web_address(text: str) -> bool:
    try:
        return bool(re.fullmatch(r"https?://\S+", text) and text.isprintable() and urlsplit(text).hostname)
    except ValueError:
        return False


class Plan:
    def __init__(self, source: ProtocolLike, request: Request, terms: Terms) -> None:
        self.terms, self.is_pilot, self._first_seed = terms, request.pilot, request.seed
        (self._who,) = participants([BROWSER], request.options, None, None)
        # What a session shows does not depend on who answers, and a person's number and fields are not known yet.
        self._templates = plan_sessions(source, ["sim/sdt"], replace(request, options={}))
        self.protocol = self._templates[0].protocol
        check_needs_no_lab(self.protocol, BrowserOptions.model_validate(self._who.options))
        self.stored_protocol = self._templates[0].info.protocol
        for bank in self.protocol.find_all(StoredBank) if request.yoke is None else ():
            raise InputError(bank.lack())  # each person would get other items
        self._length = Length()
        self.needs = needs_of(self._screens())
        self.minutes = self.protocol.minutes or self._length.minutes
        self.title = self.protocol.title or self.protocol.words["web_title"]
        cells = len(self._templates) if request.yoke is not None else len(self.protocol.groups) or 1
        self.places = Places(cells, terms.max_sessions, recruiter_counts=terms.id_param.upper() == "PROLIFIC_PID")
        if not request.pilot and not any(form.asks_consent for form in self.protocol.forms()):
            log.warning("This protocol asks for no consent. To do so, start its timeline with a `form` that has one.")

    def _screens(self) -> Iterator[Screen]:
        first = replace(self._templates[0].rehearsal, rules=Rules(participant="human"))
        unpack_images([first])
        for turn in first.whole():
            self._length.wait_for(turn.start)
            self._length.add(turn.screens)
            yield from turn.screens
        yield from first.item_screens()
        for group in self.protocol.groups:
            if group != first.design.group:
                other = replace(first, design=first.design.model_copy(update={"group": group}))
                yield from (screen for turn in other.sample() for screen in turn.screens)

    def for_page(self) -> Json:
        """All that anyone with the address may know."""
        return {
            "id_param": self.terms.id_param,
            "id_pattern": ID_PATTERN,
            "title": self.title,
            "minutes": self.minutes,
            "devices": self.protocol.devices,
            "endings": {name: self.terms.way_back(name) for name in ("declined", "unsuitable")},
            "controls": {
                "most_characters": MOST_CHARACTERS,
                "double_click_ms": DOUBLE_CLICK_MS,
                "double_click_px": DOUBLE_CLICK_PX,
                "unseen_ms": UNSEEN_MS,
                "rating_outline_ms": RATING_OUTLINE_MS,
            },
            "distance_rules": asdict(NumberRules.of(_DISTANCE_CM, self.protocol.words)),
            "words": for_people(self.protocol.words),
            "background": self.protocol.background,
            "options": self._who.options,
            "shapes": [asdict(shape) for shape in self.needs.shapes],
            "keys": self.needs.keys,
            "pattern": encoded(check_pattern()),
        }

    def session(self, id: str, number: int, arrival: int) -> PlannedSession:
        """`number` is the place that it takes, and `arrival` counts all who came before, from 0."""
        template = self._templates[(number - 1) % len(self._templates)]
        info, groups = template.info, self.protocol.groups
        who = self._who.model_copy(update={"id": id, "fields": dict.fromkeys(self.protocol.fields)})
        changes = {"participant": who, "created": datetime.now().astimezone().isoformat(timespec="milliseconds")}
        if not info.yoke:
            seed = secrets.randbelow(10**9) if self._first_seed is None else self._first_seed + arrival
            group = groups[(number - 1) % len(groups)] if groups else None
            design = info.design.model_copy(update={"seed": seed, "number": number, "group": group})
            totals = Totals(planned_trials=Timeline(self.protocol, design).total)
            changes |= {"seed": seed, "design": design, "totals": totals}
        return replace(template, info=info.model_copy(update=changes))

    def ending(self, id: str, *, screened_out: bool) -> Json:
        way = self.terms.way_back("screened-out" if screened_out else "finished")
        url = way["return_url"] and str(way["return_url"]).replace("{id}", quote_url(id, safe=""))
        return {"kind": "end", "screened_out": screened_out, "code": way["code"], "return_url": url}
