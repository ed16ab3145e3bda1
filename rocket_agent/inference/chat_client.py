"""The client for OpenAI-compatible chat servers, shared by the chat planner and the pointing localizers."""

import base64
import io
import json
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from PIL import Image
from pydantic import SecretStr

from rocket_agent.config.redaction import is_secret, redact_secrets
from rocket_agent.errors import HttpStatusError, InputError, ServiceError
from rocket_agent.game import Frame
from rocket_agent.inference.chat_http import (
    EMBEDDED_ERROR,
    MAX_RESPONSE_BYTES,
    ChatHttpClient,
    ResponseTooLargeError,
)
from rocket_agent.inference.chat_replies import REASONING_KEY

OPENAI_URL = "https://api.openai.com/v1"
NO_KEY = "no-key"  # the client requires a key, and would otherwise read OpenAI's from the environment
MAX_DETAIL_LENGTH = 600  # characters of a server's error body that an error message includes
_RAW_MESSAGE_KEY = "raw_message"


class CompatibleChat(ChatOpenAI):
    """`ChatOpenAI` that keeps the non-standard message fields of compatible servers.

    Reasoning text goes into `additional_kwargs`. A message with tool calls is sent back as it was received,
    because servers require their own fields in it, such as a thought signature.
    """

    def _create_chat_result(
        self, response: dict[str, Any] | openai.BaseModel, generation_info: dict[str, Any] | None = None
    ) -> ChatResult:
        body: dict[str, Any]
        body = response.to_dict(warnings=False) if isinstance(response, openai.BaseModel) else response
        if not isinstance(body, dict) or not body.get("choices"):
            raise ValueError(f"expected a chat completion with `choices`, but got {body!r}")
        message = body["choices"][0]["message"]
        message["role"] = "assistant"
        for call in message.get("tool_calls") or ():
            call["id"] = call.get("id") or create_tool_call_id()
            call["type"] = "function"
            if not isinstance(arguments := call["function"].get("arguments") or {}, str):
                call["function"]["arguments"] = json.dumps(arguments)
        result = super()._create_chat_result(body, generation_info)
        fields = result.generations[0].message.additional_kwargs
        if reasoning := message.get("reasoning_content") or message.get("reasoning"):
            fields[REASONING_KEY] = reasoning
        if message.get("tool_calls"):
            fields[_RAW_MESSAGE_KEY] = {key: value for key, value in message.items() if value is not None}
        return result

    def _get_request_payload(self, input_: LanguageModelInput, **options: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **options)
        for serialized, message in zip(
            payload["messages"], self._convert_input(input_).to_messages(), strict=True
        ):
            serialized.update(message.additional_kwargs.get(_RAW_MESSAGE_KEY, {}))
        return payload


def create_tool_call_id() -> str:
    """Return a random id for a tool call that has none."""
    return secrets.token_hex(5)[:9]


def create_chat_client(
    model: str,
    *,
    base_url: str | None = None,
    api_key_env: str | None = None,
    timeout: float = 60.0,
    retries: int = 2,
    **settings: Any,
) -> ChatOpenAI:
    """Return a client for `model`, without calling the server.

    Args:
        model: The model's name on the server.
        base_url: The endpoint. The default is OPENAI_BASE_URL, or else OpenAI's.
        api_key_env: The environment variable that holds the key. If None, OPENAI_API_KEY is sent to the
            default endpoint, and no key to any other.
        timeout: The deadline for one whole attempt, in seconds.
        retries: Further attempts, with backoff, after a timeout, a 429 or a 5xx.
        settings: Passed to `ChatOpenAI`.

    Raises:
        InputError: An argument is invalid, or the key's variable is not set.
    """
    validate_retry_options(timeout, retries)
    default_url = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or OPENAI_URL
    base_url = validate_base_url(default_url if base_url is None else base_url)
    if api_key_env is None and base_url == default_url:
        api_key_env = "OPENAI_API_KEY"
    key = NO_KEY if api_key_env is None else read_api_key(api_key_env, f"{model} at {base_url}")
    return CompatibleChat(
        model=model,
        base_url=base_url,
        api_key=SecretStr(key),
        timeout=timeout,
        max_retries=retries,
        http_client=ChatHttpClient(timeout, os.environ.get("OPENAI_PROXY") or None),
        openai_proxy=None,  # `ChatOpenAI` rejects it together with `http_client`
        disable_streaming=True,  # LangGraph's message streaming would bypass `_create_chat_result`
        use_responses_api=False,  # compatible servers implement only chat completions
        **settings,
    )


def validate_retry_options(timeout: float, retries: int) -> None:
    """Raise `InputError` unless `timeout` is positive and finite, and `retries` is not negative."""
    if not 0 < timeout <= threading.TIMEOUT_MAX or retries < 0:
        raise InputError(
            f"timeout must be finite and above 0 and retries at least 0, not {timeout} and {retries}."
        )


def read_api_key(api_key_env: str, model_label: str) -> str:
    """Return the value of the variable `api_key_env`, or raise an `InputError` that names `model_label`."""
    if key := os.environ.get(api_key_env, "").strip():
        return key
    if is_secret("api_key_env", api_key_env):
        raise InputError("api_key_env takes the name of an environment variable that is set, not a key.")
    raise InputError(f"{model_label} needs a key: set the environment variable {api_key_env}.")


@contextmanager
def translate_service_errors(chat: BaseChatModel) -> Iterator[None]:
    """Turn a failed request to `chat` into a `ServiceError` that names the cause and holds no key.

    An error status raises the subclass `HttpStatusError`.
    """
    server = (
        f"The model server at {chat.openai_api_base}" if isinstance(chat, ChatOpenAI) else "The model server"
    )
    try:
        yield
    # `from None`, because the client's exceptions include the server's reply, which may repeat the key.
    except openai.APITimeoutError:
        raise ServiceError(f"{server} did not answer in time. Raise the `timeout` option.") from None
    except openai.APIConnectionError:
        raise ServiceError(f"{server} cannot be reached. Start it, or set the `base_url` option.") from None
    except ResponseTooLargeError:
        raise ServiceError(f"{server} sent a response of over {MAX_RESPONSE_BYTES:,} bytes.") from None
    except Exception as error:
        if (status := _get_http_status(error)) is None:
            detail = _sanitize_detail(str(error), chat)
            raise ServiceError(f"{server} gave no usable reply ({type(error).__name__}: {detail}).") from None
        response = error.response if isinstance(error, openai.APIStatusError) else None
        body = _sanitize_detail(str(error) if response is None else _format_body(response.text), chat)
        if status == 401:  # the body may quote a part of the key, which redaction would miss
            message, body = "refused the key (HTTP 401). Check the `api_key_env` option.", ""
        elif response is not None and response.extensions.get(EMBEDDED_ERROR):
            message = f"answered HTTP 200 with an error: {body}"
        else:
            message = f"answered HTTP {status}: {body or '(empty body)'}"
        raise HttpStatusError(f"{server} {message}", status, body) from None


def _get_http_status(error: BaseException) -> int | None:
    """Return the HTTP error status in a provider's exception or in its cause, or None."""
    for holder in (error, getattr(error, "response", None), error.__cause__):
        for attribute in ("status_code", "code"):
            if isinstance(status := getattr(holder, attribute, None), int) and 400 <= status <= 599:
                return status
    return None


def encode_frame_url(frame: Frame) -> str:
    """Return `frame` as a JPEG data URL."""
    jpeg = io.BytesIO()
    Image.fromarray(frame).save(jpeg, "JPEG", quality=90)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()


def build_image_part(frame: Frame) -> dict[str, Any]:
    """Return `frame` as an image part of a message's content."""
    return {"type": "image_url", "image_url": {"url": encode_frame_url(frame)}}


def validate_base_url(text: str) -> str:
    """Return the URL `text` without a trailing slash. Raises `InputError` if it is invalid or has a key."""
    try:
        url = urlsplit(text.strip())
        is_valid = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError("base_url must be an http or https address, such as http://localhost:8000/v1.")
    if url.username or url.query:  # options are saved with every run
        raise InputError("base_url must not hold a key. Name its environment variable in `api_key_env`.")
    return url.geturl().rstrip("/")


def _format_body(text: str) -> str:
    """Return an error body of any shape as text, without JSON's escapes and single-element wrappers."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return text
    while isinstance(body, list | dict) and len(body) == 1:
        if isinstance(body, dict) and not body.keys() & {"error", "message", "detail"}:
            break
        (body,) = body.values() if isinstance(body, dict) else body
    return body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)


def _sanitize_detail(text: str, chat: BaseChatModel) -> str:
    """Return `text` as one printable line of at most `MAX_DETAIL_LENGTH` characters, without `chat`'s key."""
    for name, value in vars(chat).items():
        if isinstance(value, SecretStr):
            value = value.get_secret_value()
        elif not (isinstance(value, str) and is_secret(name, value)):
            continue
        text = text.replace(value, "[key]") if value else text
    return "".join(filter(str.isprintable, " ".join(redact_secrets(text).split())[:MAX_DETAIL_LENGTH]))
