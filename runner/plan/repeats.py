"""What a run does about sessions like its own that its folder already holds."""

from collections.abc import Sequence
from pathlib import Path

from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError, quote
from yoked.runner.messages import command, log
from yoked.runner.plan.inventory import Inventory, inventory
from yoked.runner.plan.session_key import identity_of
from yoked.runner.plan.sessions import PlannedSession, Request, is_one_session
from yoked.runner.session.reading import has_trials, neighbours
from yoked.storage.folder import Info

_MOST_NOTES = 10


def is_repeatable(request: Request) -> bool:
    """Whether it asks for particular sessions. With neither a seed nor a source, any run is a new one."""
    return request.seed is not None or request.yoke is not None


def left_to_do(planned: Sequence[PlannedSession], request: Request) -> Inventory:
    """So that a run that is repeated, after a stop or after each new person, pays only for what is left."""
    everything = Inventory(missing=list(planned))
    if not is_repeatable(request):
        return everything
    found = inventory(planned, Path(request.out))
    if found.missing and found.unlike:
        _check_address(planned, found, Path(request.out))
    follows_people = request.yoke is not None and not is_one_session(request.yoke)
    if found.unfinished() or follows_people or not all(_is_the_users_code(one.info) for one in planned):
        return found
    return everything


def _check_address(planned: Sequence[PlannedSession], found: Inventory, out: Path) -> None:
    """Only the user knows whether a new address leads to the same model."""
    for _, session in inventory(planned, out, any_server=True).held:
        if session.path in found.unlike and session.state != "complete":
            raise InputError(
                f"{session.path} is this same session, unfinished, at another address.\n"
                f"If the model is the same: {command('yoked', 'resume', out, '--base-url', 'NEW_ADDRESS')}\n"
                f"If it is another, give this run a {argument('label')}."
            )


def _is_the_users_code(info: Info) -> bool:
    """Such a run, once finished, is done again when it is repeated: what it depends on may have been edited."""
    return info.participant.kind == "simulated" or info.participant.adapter.startswith("python/")


def tell_of(found: Inventory, out: Path) -> None:
    for path, reason in list(found.unlike.items())[:_MOST_NOTES]:
        log.warning("A new session is run beside %s: %s.", path, reason)
    if not found.unfinished():
        more = f"For more, give a new {argument('seed')} or {argument('label')}."
        log.warning("%s already holds all of these sessions, so nothing is run. %s", out, more)
    elif held := len(found.held) + len(found.outgrown):
        log.warning("%s already holds %d of these sessions. Only what is missing from them is run.", out, held)


def check_repeated_id(info: Info, request: Request) -> None:
    """Refuse a person's second session under one id."""
    if info.design.pilot or not (request.id or request.continue_from is not None):
        return
    for other in neighbours(Path(request.out)):
        try:
            if identity_of(other.info) != identity_of(info) or not has_trials(other):
                continue
        except YokedError:
            continue
        message = f"{quote(info.participant.id)} already has a session of this protocol, in {other.path}."
        if other.state == "complete":
            way = f"For a later visit, add {argument('continue_from', other.path)}"
        else:
            way = f"To finish it: {command('yoked', 'resume', other.path)}"
        raise InputError(
            f"{argument('id')}: {message}\n{way}\nOtherwise give another {argument('id')} or {argument('label')}."
        )
