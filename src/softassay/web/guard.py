"""A FastAPI application that is safe by default. The live service and the workbench both start from it."""

import re
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, cookie_parser
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from softassay.errors import InputError
from softassay.messages import Language, say, speaking
from softassay.web import assets
from softassay.web.access import Access
from softassay.web.faults import Refusal, Refused, answer, handle_fault
from softassay.web.limits import Allowances, Limits, check_nesting, check_size

_SIGN_IN = "/sign-in"
_SESSION_SECONDS = 400 * 86_400  # The longest that browsers allow: a control room's screen stays signed in.
_READING = ("GET", "HEAD", "OPTIONS")
_HEADERS = {
    # Plotly styles its charts inline. Scripts come from this server's files alone.
    b"content-security-policy": b"default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    b"img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; form-action 'self'; "
    b"frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}


def guarded_app(
    title: str,
    access: Access,
    limits: Limits | None = None,
    public: tuple[str, ...] = (),
    uploads: tuple[str, ...] = (),
    **settings: Any,
) -> FastAPI:
    """`public` paths need no token. Paths that start with one of `uploads` stream bodies of the larger size.

    `settings` are FastAPI's, such as `lifespan`.
    """
    app = FastAPI(
        title=title,
        version=version("softassay"),
        # FastAPI's own pages of documentation load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": Refused, "description": "Refused. `error.text` says why."}},
        exception_handlers=dict.fromkeys((InputError, RequestValidationError, HTTPException), handle_fault),
        **settings,
    )
    app.add_middleware(_Guard, access, limits or Limits(), (*public, _SIGN_IN), uploads)
    assets.add_shared(app)

    @app.post(_SIGN_IN, status_code=204, include_in_schema=False)
    async def sign_in(token: Annotated[str, Body(embed=True)], request: Request, response: Response) -> None:
        if not access.is_token(token):
            raise _unauthorised()
        secure = request.url.scheme == "https"
        # A strict cookie would be withheld when a link on the plant's intranet leads here.
        response.set_cookie(*access.cookie, _SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")

    return app


class _Guard:
    """Plain ASGI, because it runs for every reading that is posted."""

    def __init__(
        self, app: ASGIApp, access: Access, limits: Limits, public: tuple[str, ...], uploads: tuple[str, ...]
    ) -> None:
        self.app, self.access, self.limits, self.public, self.uploads = app, access, limits, public, uploads
        self.allowances = Allowances(limits)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        cookies = cookie_parser(headers["cookie"]) if "cookie" in headers else {}
        started = False

        async def send_guarded(event: Event) -> None:
            nonlocal started
            if event["type"] == "http.response.start":
                started, own = True, list(event.get("headers", ()))
                named = {name for name, _ in own}
                event["headers"] = own + [pair for pair in _HEADERS.items() if pair[0] not in named]
            await send(event)

        with speaking(_language(scope, headers, cookies)), suppress(ClientDisconnect):
            try:
                self._admit(scope, headers, cookies)
                await self.app(scope, await self._limited(scope, headers, receive), send_guarded)
            except Refusal as refusal:
                is_page = scope["method"] == "GET" and "text/html" in headers.get("accept", "")
                shown = assets.sign_in_page() if is_page and refusal.status == 401 else answer(refusal)
                await shown(scope, receive, send_guarded)
            except ClientDisconnect:
                raise
            except Exception:
                if not started:
                    failure = Refusal(500, say("web.own_fault"), {"Connection": "close"})
                    await answer(failure)(scope, receive, send_guarded)
                raise
        return None

    def _admit(self, scope: Scope, headers: dict[str, str], cookies: dict[str, str]) -> None:
        if not self.access.answers_to(headers.get("host", "")):
            raise Refusal(403, say("web.wrong_host", host=headers.get("host", "")[:100]))
        if scope["method"] not in _READING and _from_another_site(headers):
            raise Refusal(403, say("web.another_site"))
        self.allowances.spend((scope.get("client") or ("",))[0])
        is_public = scope["path"] in self.public or scope["path"].startswith(assets.SHARED)
        if not is_public and not self.access.admits(headers.get("authorization", ""), cookies):
            raise _unauthorised()

    async def _limited(self, scope: Scope, headers: dict[str, str], receive: Receive) -> Receive:
        """Bytes are counted as they arrive, because a chunked body states no length."""
        is_upload = scope["path"].startswith(self.uploads)
        most, size = self.limits.upload_bytes if is_upload else self.limits.body_bytes, 0
        check_size(int(headers.get("content-length", 0)), most)

        async def counted() -> Event:
            nonlocal size
            event = await receive()
            size += len(event.get("body", b""))
            check_size(size, most)
            return event

        if is_upload or "json" not in headers.get("content-type", "").lower():
            return counted
        body = await Request(scope, counted).body()
        check_nesting(body, self.limits.nesting)
        unread: list[Event] = [{"type": "http.request", "body": body}]

        async def again() -> Event:
            return unread.pop() if unread else await receive()

        return again


def _unauthorised() -> Refusal:
    return Refusal(401, say("web.unauthorised"), {"WWW-Authenticate": "Bearer"})


def _from_another_site(headers: dict[str, str]) -> bool:
    """Browsers say where a request comes from. Programs send neither header."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _language(scope: Scope, headers: dict[str, str], cookies: dict[str, str]) -> Language:
    """That of `?lang=`, or the one chosen in a page, or the browser's first of the two."""
    asked = re.findall(r"(?:^|&)lang=([\w-]+)", scope["query_string"].decode("latin-1"))
    wishes = ",".join([*asked, cookies.get("softassay-language", ""), headers.get("accept-language", "")])
    found = re.search(r"(?:^|,) ?(en|zh)", wishes.lower())
    return "zh" if found and found[1] == "zh" else "en"
