"""The HTTP client for model servers: total deadlines, errors inside HTTP 200, and rate-limit delays.

All act below the OpenAI SDK, so its retry policy applies to them.
"""

import json
import threading
import time
from concurrent.futures import Future
from http import HTTPStatus
from typing import Any

import httpx2
import openai

MAX_RESPONSE_BYTES = 16_000_000
EMBEDDED_ERROR = "embedded_error"  # response extension: True if the status was taken from an HTTP 200 body
# Seconds before the first and each later retry of a 429 that gives no delay. Most limits are per minute, and
# the SDK's own backoff would spend two retries in 1.5 s.
RATE_LIMIT_DELAYS = (2, 60)


class ResponseTooLargeError(openai.OpenAIError):
    """The response body exceeds `MAX_RESPONSE_BYTES`. The SDK does not retry an `OpenAIError`."""


class ChatHttpClient(openai.DefaultHttpxClient):
    """Buffers each response within `timeout` seconds in total. httpx's own timeout restarts on each byte."""

    def __init__(self, timeout: float, proxy: str | None = None) -> None:
        super().__init__(timeout=timeout, proxy=proxy)
        self._total_timeout = timeout

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """Return the buffered response to `request`, or raise `httpx2.ReadTimeout` at the deadline."""
        deadline = time.monotonic() + self._total_timeout
        result: Future[httpx2.Response] = Future()

        def resolve_result() -> None:
            try:
                result.set_result(self._fetch_response(request, deadline, options))
            except Exception as error:
                result.set_exception(error)

        # A blocking socket read cannot be cancelled, so a daemon thread does it.
        threading.Thread(target=resolve_result, daemon=True).start()
        try:
            return result.result(self._total_timeout)
        except TimeoutError:
            raise httpx2.ReadTimeout("The request deadline passed.", request=request) from None

    def _fetch_response(
        self, request: httpx2.Request, deadline: float, options: dict[str, Any]
    ) -> httpx2.Response:
        options["stream"] = True
        response = super().send(request, **options)
        body = bytearray()
        try:
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(body) > MAX_RESPONSE_BYTES:
                    raise ResponseTooLargeError
        finally:
            response.close()
        headers = response.headers.copy()
        for name in ("content-encoding", "content-length", "transfer-encoding"):  # `body` is decoded
            headers.pop(name, None)
        status, content = response.status_code, bytes(body)
        error = _find_embedded_error(content) if response.is_success else None
        if error:
            status, content = _get_error_status(error), json.dumps({"error": error}).encode()
        if status == HTTPStatus.TOO_MANY_REQUESTS and not headers.keys() & {"retry-after", "retry-after-ms"}:
            is_retry = request.headers.get("x-stainless-retry-count", "0") != "0"
            headers["retry-after"] = str(RATE_LIMIT_DELAYS[is_retry])
        extensions = {EMBEDDED_ERROR: bool(error)}
        return httpx2.Response(
            status, headers=headers, content=content, request=request, extensions=extensions
        )


def _find_embedded_error(content: bytes) -> object:
    """Return the error object in a response body, at the top level or in the first choice, or None."""
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        return None
    match body:
        case {"error": error} if error:
            return error
        case [{"error": error}, *_] | {"choices": [{"error": error}, *_]}:
            return error
        case {"object": "error"}:
            return body
    return None


def _get_error_status(error: object) -> int:
    """Return the HTTP status that `error` declares, or else 502, which is retried."""
    for key in ("code", "status", "status_code"):
        value = str(error.get(key)) if isinstance(error, dict) else ""
        if len(value) == 3 and value.isdecimal() and 400 <= int(value) <= 599:
            return int(value)
    return HTTPStatus.BAD_GATEWAY.value
