"""A scripted OpenAI-compatible server on loopback, for testing through the real HTTP client.

with ChatServer("Hello", Reply(status=429), lambda request: request["model"]) as server:
    create_chat_client("any-model", base_url=server.url).invoke("Hi")
    assert server.requests[0]["messages"][0]["content"] == "Hi"

Each request takes the next entry of the script, and the last entry repeats.
"""

import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self, TypeAlias

Request: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    text: str | None = None  # with an error status, the error's message
    tool_calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()  # names, and arguments or their raw text
    refusal: str | None = None
    finish_reason: str = "stop"  # "length" for a reply that was cut off
    usage: tuple[int, int] | None = (100, 20)  # tokens in and out
    status: int = 200
    body: str | None = None  # sent verbatim, instead of a completion
    hang: bool = False  # never respond
    trickle_seconds: float = 0  # send a space every 20 ms for this long, and then stall
    retry_after_ms: int | None = 1  # so that the client's retries do not slow the tests
    message_fields: Mapping[str, Any] | None = None  # added to the completion's message

    def render_body(self) -> str:
        if self.body is not None:
            return self.body
        if self.status != 200:
            return json.dumps({"error": {"message": self.text or "Scripted failure"}})
        message: dict[str, Any] = {"role": "assistant", "content": self.text, "refusal": self.refusal}
        for index, (name, arguments) in enumerate(self.tool_calls):
            call = {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            }
            message.setdefault("tool_calls", []).append(
                {"id": f"call_{index}", "type": "function", "function": call}
            )
        message |= self.message_fields or {}
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason}
        completion = {"id": "scripted", "object": "chat.completion", "model": "scripted", "choices": [choice]}
        if self.usage:
            tokens = {"prompt_tokens": self.usage[0], "completion_tokens": self.usage[1]}
            return json.dumps({**completion, "usage": {**tokens, "total_tokens": sum(self.usage)}})
        return json.dumps(completion)


class ChatServer:
    def __init__(self, *script: str | Reply | Callable[[Request], str | Reply]) -> None:
        self.requests: list[Request] = []  # each request's JSON body
        self.authorizations: list[str | None] = []  # and its Authorization header
        self.last_request_time = 0.0  # by `time.monotonic`
        self._script = script
        self._closing = threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(ConnectionError):  # the client may have disconnected
                    server._handle_request(self)

            def log_message(self, *_: Any) -> None:
                """Disable request logging."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _handle_request(self, handler: BaseHTTPRequestHandler) -> None:
        request = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        entry = self._script[min(len(self.requests), len(self._script) - 1)]
        self.requests.append(request)
        self.last_request_time = time.monotonic()
        self.authorizations.append(handler.headers["Authorization"])
        response = entry(request) if callable(entry) else entry
        reply = Reply(response) if isinstance(response, str) else response
        if reply.hang:
            self._closing.wait()
            return
        if reply.trickle_seconds:
            handler.send_response(200)
            handler.end_headers()
            deadline = time.monotonic() + reply.trickle_seconds
            while time.monotonic() < deadline and not self._closing.wait(0.02):
                handler.wfile.write(b" ")
            self._closing.wait()
            return
        body = reply.render_body().encode()
        handler.send_response(reply.status)
        handler.send_header("Content-Type", "application/json")
        handler.send_header("Content-Length", str(len(body)))
        if reply.retry_after_ms:
            handler.send_header("retry-after-ms", str(reply.retry_after_ms))
        handler.end_headers()
        handler.wfile.write(body)


def extract_text(request: Request) -> str:
    """Return all text in the messages of `request`."""
    return "\n".join(part["text"] for part in _get_content_parts(request) if part["type"] == "text")


def extract_images(request: Request) -> list[str]:
    """Return the data URLs of the images in `request`, in order."""
    return [part["image_url"]["url"] for part in _get_content_parts(request) if part["type"] == "image_url"]


def _get_content_parts(request: Request) -> list[dict[str, Any]]:
    contents = [message.get("content") or "" for message in request["messages"]]
    return [part for c in contents for part in ([{"type": "text", "text": c}] if isinstance(c, str) else c)]
