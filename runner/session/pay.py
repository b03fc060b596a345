"""Who online is owed what. Each session notes the list of bonuses that it was put on, so that no later one has it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from yoked.adapters.browser.adapter import BROWSER
from yoked.core.errors import YokedError
from yoked.core.records import Record, read_record
from yoked.core.safe_writes import replace_file
from yoked.core.spec import FORMAT
from yoked.runner.session.standing import Stage, Standing, failed_screening, has_all_trials
from yoked.runner.session.tickets import read_ticket

_LISTED = "bonus-list.json"
_ENDED = (Stage.DONE, Stage.ENDED_EARLY, Stage.SCREENED_OUT)


class _Listed(Record):
    format: int = FORMAT
    wave: int


class Earner:
    """One session that is to be paid, with any copies of its folder."""

    def __init__(self, copies: list[Standing]) -> None:
        self._folders = [one.folder for one in copies]
        self.standing = max(copies, key=lambda one: (one.stage in _ENDED, one.trials))
        self.id = self.standing.info.participant.id

    @property
    def is_payable(self) -> bool:
        """Whoever did every trial is, though they may have left on the last screens."""
        stage = self.standing.stage
        return stage in _ENDED or (stage is not Stage.DECLINED and has_all_trials(self.standing.info))

    @property
    def needs_approval(self) -> bool:
        """The recruiter itself pays whoever came back with its code for being screened out."""
        if self.standing.stage not in (Stage.ENDED_EARLY, Stage.SCREENED_OUT):
            return True
        ticket = read_ticket(self.standing.folder)
        return not (ticket and ticket.has_screen_out_code and failed_screening(self.standing.info))

    @cached_property
    def wave(self) -> int | None:
        notes = (folder / _LISTED for folder in self._folders)
        return next((read_record(path, _Listed).wave for path in notes if path.exists()), None)

    def put_on_list(self, wave: int) -> None:
        note = _Listed(wave=wave).model_dump_json().encode() + b"\n"
        for folder in self._folders:
            try:
                replace_file(folder / _LISTED, note)
            except OSError as error:
                raise YokedError(f"{folder}: cannot note that its bonus was listed: {error.strerror}") from error


def earners(standings: Iterable[Standing]) -> list[Earner]:
    """Pilots aside."""
    copies = defaultdict(list)
    for one in standings:
        if one.info.participant.adapter == BROWSER and not one.info.design.pilot:
            copies[one.info.session].append(one)
    return [earner for earner in map(Earner, copies.values()) if earner.is_payable]
