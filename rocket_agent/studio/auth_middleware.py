"""Rejects requests from other sites and users, because starting a run executes code and uses API keys."""

import re
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

MAX_BODY_BYTES = 1024 * 1024
# Other host names allow DNS rebinding. Any port is accepted, since a tunnel may change it.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"  # prevents text from being parsed as markup
)
_SECURITY_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class AuthMiddleware:
    """Requires `token` in the query string. A cookie would also be sent to the host's other ports."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (rejection := _check_request(scope, self._token)):
            status, reason = rejection
            app = (
                WebSocketClose() if scope["type"] == "websocket" else JSONResponse({"error": reason}, status)
            )
        await app(scope, receive, send_with_headers)


def _check_request(scope: Scope, token: str) -> tuple[int, str] | None:
    """Return the HTTP status and the reason for rejecting the request `scope`, or None to accept it."""
    headers = Headers(scope=scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    is_read_only = scope.get("method") in ("GET", "HEAD")
    if not _LOOPBACK.fullmatch(host):
        return 403, "The studio answers only as 127.0.0.1 or localhost."
    # Browsers send `Origin` with every WebSocket, and with every request other than GET and HEAD.
    if origin != f"http://{host}" and not (origin is None and is_read_only):
        return 403, "The studio answers only its own page."
    if is_read_only and not scope["path"].startswith("/api/"):  # static files, which contain no data
        return None
    if not compare_digest(QueryParams(scope["query_string"]).get("token", "").encode(), token.encode()):
        return 403, "Open the address that `rocket-agent studio` printed. Its token is new at each start."
    if is_read_only or scope["type"] == "websocket":
        return None
    # This content type requires a CORS preflight, which is never granted.
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return 415, "The studio accepts only application/json."
    length = headers.get("content-length", "")
    if "transfer-encoding" in headers or not length.isdecimal() or int(length) > MAX_BODY_BYTES:
        return 413, f"A request needs a Content-Length of at most {MAX_BODY_BYTES // 1024:,} KB."
    return None
