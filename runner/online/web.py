"""The study over HTTP: the page's files, and six kinds of POST. Every address is relative, so any subpath works."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import PurePath
from typing import TypeVar

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from yoked.adapters.browser.incoming import Answered, Calibration, Details, Hello, Message, Presence, Start
from yoked.adapters.browser.outgoing import Json
from yoked.adapters.viewing import Viewing
from yoked.runner.online.plan import Plan
from yoked.runner.online.refusals import MAX_BODY_BYTES, MAX_BODY_S, Reason, Refused
from yoked.runner.online.roster import Roster

M = TypeVar("M", bound=Message)
Endpoint = Callable[[Request], Awaitable[Response]]

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "referrer-policy": "no-referrer",  # the address holds the recruiter's id
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
    # With these two, a browser gives its clock at full precision.
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-embedder-policy": "require-corp",
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATUS = {
    Reason.MALFORMED: 400,
    Reason.TAKEN: 403,
    Reason.FINISHED: 403,
    Reason.DAMAGED: 403,
    Reason.FULL: 403,
    Reason.ELSEWHERE: 409,
    Reason.TOO_LARGE: 413,
    Reason.TOO_FAST: 429,
    Reason.FAILED: 500,
    Reason.BUSY: 503,
}
_SWEEP_S = 30


def _as_json(content: Json, status: int = 200) -> Response:
    return Response(json.dumps(content, separators=(",", ":")), status, _HEADERS, "application/json")


def _fixed(path: str, response: Response) -> Route:
    async def endpoint(request: Request) -> Response:
        return response

    return Route(path, endpoint)


def _page_routes() -> list[Route]:
    """Each file is read now and has a route of its own, so no request ever names a path on disk."""
    return [
        _fixed("/" if file.name == "index.html" else f"/{file.name}", Response(file.read_bytes(), 200, _HEADERS, kind))
        for file in files("yoked.adapters.browser").joinpath("page").iterdir()
        if (kind := _TYPES.get(PurePath(file.name).suffix))
    ]


async def _read(request: Request, model: type[M]) -> M:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise Refused(Reason.TOO_LARGE)
    body = bytearray()
    try:
        async with asyncio.timeout(MAX_BODY_S):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise Refused(Reason.TOO_LARGE)
        return model.model_validate_json(body)
    except ValidationError:
        raise Refused(Reason.MALFORMED) from None
    except (TimeoutError, ClientDisconnect):
        raise Refused(Reason.BUSY) from None  # the page tries again


async def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, Refused)
    return _as_json({"kind": "refused", "reason": error.reason}, _STATUS[error.reason])


def application(roster: Roster, plan: Plan) -> Starlette:
    # Opening a session may replay it. That has threads of its own, so that it holds up nobody who is answering.
    answering, opening = ThreadPoolExecutor(8), ThreadPoolExecutor(2)

    async def in_thread(threads: ThreadPoolExecutor, work: Callable[[], Json]) -> Response:
        return await asyncio.wrap_future(threads.submit(lambda: _as_json(work())))

    async def hello(request: Request) -> Response:
        return _as_json(roster.hello(await _read(request, Hello)))

    async def sizes(request: Request) -> Response:
        return _as_json(plan.needs.sizes(Viewing(**dict(await _read(request, Calibration)))))

    async def presence(request: Request) -> Response:
        return _as_json(roster.note_presence(await _read(request, Presence)))

    async def start(request: Request) -> Response:
        message = await _read(request, Start)
        roster.allow(message)
        return await in_thread(opening, lambda: roster.start(message))

    def from_tab(model: type[Answered] | type[Details]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            message = await _read(request, model)
            session = roster.session_of(message)
            return await in_thread(answering if session.is_open else opening, lambda: roster.go_on(session, message))

        return endpoint

    async def sweep() -> None:
        while True:
            await asyncio.sleep(_SWEEP_S)
            await asyncio.wrap_future(opening.submit(roster.put_aside_idle))

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        with answering, opening:
            sweeping = asyncio.create_task(sweep())
            yield
            sweeping.cancel()

    posts = {"answer": from_tab(Answered), "details": from_tab(Details), "hello": hello, "start": start}
    posts |= {"sizes": sizes, "presence": presence}
    routes = [Route(f"/{name}", endpoint, methods=["POST"]) for name, endpoint in posts.items()]
    routes += [_fixed("/study", _as_json(plan.for_page())), *_page_routes()]
    app = Starlette(routes=routes, exception_handlers={Refused: _refusal}, lifespan=lifespan)
    app.router.redirect_slashes = False  # it would lose a proxy's subpath
    return app
