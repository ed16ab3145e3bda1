"""Sends the chat planner's model calls, enforces their limits, and records or replays them."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_openai.chat_models.base import BaseChatOpenAI

from rocket_agent.errors import HttpStatusError, PlanningError, ServiceError
from rocket_agent.graphs.planners.chat.features import (
    FEATURES,
    count_images,
    find_rejected_feature,
    limit_images,
    merge_user_messages,
)
from rocket_agent.graphs.planners.chat.records import CallRecord
from rocket_agent.graphs.planners.chat.tool_calls import has_tool_calls, inline_tool_calls
from rocket_agent.inference.chat_client import create_tool_call_id, translate_service_errors
from rocket_agent.inference.chat_replies import (
    REASONING_KEY,
    describe_interruption,
    is_truncated,
    strip_thinking,
)
from rocket_agent.parts import Episode

_IMAGE_TOKENS = 425  # GPT-4o's token count for a 640×360 image


class ModelCallError(ServiceError):
    """A call failed, or its reply was refused, filtered, aborted or truncated before the answer began."""


class Request(NamedTuple):
    """One model call. `purpose` is "plan" or "search", and `schema` is the JSON schema of the reply."""

    purpose: str
    messages: Sequence[BaseMessage]
    schema: Mapping[str, Any]
    tools: Sequence[BaseTool] = ()

    def format_transcript(self) -> list[str]:
        """Return the role and text of each message, without images."""
        return [f"{message.type}: {message.text}" for message in self.messages]


class CallLimits(NamedTuple):
    """`calls` and `tokens` limit an episode's planning, and `search_calls` its search advice."""

    calls: int
    tokens: int
    reply_tokens: int
    search_calls: int
    images: int | None  # in one request


class PlannerClient:
    """The model calls of one episode. `backend` is a chat model, or the records of a run to replay."""

    def __init__(
        self,
        backend: BaseChatModel | Sequence[CallRecord],
        limits: CallLimits,
        json_schema: bool,
        episode: Episode,
    ) -> None:
        self._backend = backend if isinstance(backend, BaseChatModel) else list(backend)
        self._limits = limits
        self._dropped_features = (
            set() if json_schema else {"json_schema"}
        )  # disabled, or rejected by the server
        self._episode = episode
        self._purposes: list[str] = []  # of the calls so far
        self._tokens = 0  # of the planning calls
        self._last_record: CallRecord | None = None
        self._token_ratio = 1.0  # the largest ratio of actual to estimated input tokens

    def send_request(self, request: Request) -> AIMessage:
        """Return the model's reply to `request`, without its thinking text.

        Raises:
            PlanningError: The call would exceed a limit.
            ModelCallError: The call gave no answer.
        """
        estimated_tokens = count_tokens_approximately(request.messages, tokens_per_image=_IMAGE_TOKENS)
        while True:
            self._check_limits(request, estimated_tokens)
            rejected_feature = None
            if isinstance(self._backend, BaseChatModel):
                record, rejected_feature = self._invoke_model(self._backend, request, estimated_tokens)
                is_retried = rejected_feature is not None
            else:
                record = self._pop_record(self._backend, request.purpose)
                # The recorded run continued after this error only if it made another call.
                is_retried = self._is_request_repeated(self._backend, record)
            self._record_call(record, request, estimated_tokens)
            if record.reply is not None:
                return _extract_answer(record.reply)
            if not is_retried:
                raise ModelCallError(record.error)
            if rejected_feature:
                self._dropped_features.add(rejected_feature)
                self._episode.log("feature_dropped", {"part": "planner", "feature": rejected_feature})

    def is_repair_recorded(self) -> bool:
        """Return whether this is a replay, and the recorded run requested a repair of the last reply."""
        if isinstance(self._backend, BaseChatModel) or not (last := self._last_record):
            return False
        following = next((record.request for record in self._backend if record.purpose == last.purpose), [])
        return len(following) > len(last.request) and following[: len(last.request)] == last.request

    def _is_request_repeated(self, records: Sequence[CallRecord], failed: CallRecord) -> bool:
        following = next((record for record in records if record.purpose == failed.purpose), None)
        return following is not None and (failed.purpose == "plan" or following.request == failed.request)

    def snapshot(self) -> dict[str, Any]:
        """Return the call and token counts and the dropped features as JSON values."""
        return {
            "purposes": list(self._purposes),
            "tokens": self._tokens,
            "underestimate": self._token_ratio,
            "dropped_features": sorted(self._dropped_features),
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Restore the state in `snapshot`. A replay skips the records that were already consumed."""
        self._purposes, self._tokens = list(snapshot["purposes"]), snapshot["tokens"]
        self._token_ratio = snapshot["underestimate"]
        if "features" in snapshot:  # 0.1.0 stored the features that remained
            self._dropped_features |= {"json_schema", "tools"} - set(snapshot["features"])
        else:
            self._dropped_features |= set(snapshot["dropped_features"])
        if not isinstance(self._backend, BaseChatModel):
            for purpose in self._purposes:
                self._pop_record(self._backend, purpose)

    def _check_limits(self, request: Request, estimated_tokens: int) -> None:
        call_count = self._purposes.count(request.purpose)
        if request.purpose == "search":
            if call_count >= self._limits.search_calls or self._count_sent_images(request) < count_images(
                request.messages
            ):
                raise PlanningError("`max_search_calls` is spent, or the model cannot see every view.")
            return
        if call_count >= self._limits.calls:
            raise PlanningError(f"The planner has made its {self._limits.calls} calls. Raise `max_calls`.")
        required_tokens = round(estimated_tokens * self._token_ratio) + self._limits.reply_tokens
        if self._tokens + required_tokens > self._limits.tokens:
            raise PlanningError(
                f"The planner has used {self._tokens:,} of its {self._limits.tokens:,} tokens, "
                f"and the next call could take {required_tokens:,}. Raise `max_tokens`."
            )

    def _invoke_model(
        self, chat: BaseChatModel, request: Request, estimated_tokens: int
    ) -> tuple[CallRecord, str | None]:
        """Send `request`, and return its record and the feature that the server rejected, if any."""
        record = CallRecord(purpose=request.purpose, request=request.format_transcript())
        features, rejected_feature = self._select_features(chat, request), None
        messages = limit_images(request.messages, self._count_sent_images(request))
        if "tools" not in features:
            messages = inline_tool_calls(messages)
        messages = merge_user_messages(messages, includes_system="system_message" not in features)
        start_time = time.monotonic()
        try:
            with translate_service_errors(chat):
                record.reply = reply = self._bind_features(chat, request, features).invoke(messages)
        except ServiceError as error:
            record.error = str(error)
            if isinstance(error, HttpStatusError):
                rejected_feature = find_rejected_feature(error, features)
        else:
            usage = reply.usage_metadata
            record.estimated = usage is None
            record.model = reply.response_metadata.get("model_name") or reply.response_metadata.get("model")
            if usage:
                record.cached_input_tokens = usage.get("input_token_details", {}).get("cache_read") or 0
            record.input_tokens = usage["input_tokens"] if usage else estimated_tokens
            record.output_tokens = usage["output_tokens"] if usage else count_tokens_approximately([reply])
        record.seconds = round(time.monotonic() - start_time, 3)
        return record, rejected_feature

    def _count_sent_images(self, request: Request) -> int:
        """Return how many of the images in `request` the limit and the server allow."""
        limits = [count_images(request.messages), self._limits.images]
        limits += [1] * ("multiple_images" in self._dropped_features) + [0] * (
            "images" in self._dropped_features
        )
        return min(limit for limit in limits if limit is not None)

    def _select_features(self, chat: BaseChatModel, request: Request) -> set[str]:
        """Return the optional features that `request` to `chat` will use."""
        image_count = self._count_sent_images(request)
        supports_tools = type(chat).bind_tools is not BaseChatModel.bind_tools
        has_tools = bool(request.tools) and supports_tools and "tools" not in self._dropped_features
        is_applicable = {
            "max_completion_tokens": isinstance(chat, BaseChatOpenAI) and chat.max_tokens is not None,
            # With both, vLLM constrains the reply to the schema, so that it cannot be a tool call.
            "json_schema": isinstance(chat, BaseChatOpenAI) and not has_tools,
            "tools": has_tools,
            "system_message": request.messages[0].type == "system",
            "multiple_images": image_count > 1,
            "images": image_count > 0,
        }
        return {feature for feature in FEATURES - self._dropped_features if is_applicable[feature]}

    def _bind_features(
        self, chat: BaseChatModel, request: Request, features: set[str]
    ) -> Runnable[Any, AIMessage]:
        if isinstance(chat, BaseChatOpenAI):
            extra_body, max_tokens = dict(chat.extra_body or {}), chat.max_tokens
            if "json_schema" in features:
                # Passed as an argument, it would make the client raise on a truncated reply.
                schema = {"name": request.purpose, "strict": True, "schema": request.schema}
                extra_body["response_format"] = {"type": "json_schema", "json_schema": schema}
            if max_tokens is not None and "max_completion_tokens" not in features:
                extra_body["max_tokens"], max_tokens = max_tokens, None
            chat = chat.model_copy(update={"extra_body": extra_body or None, "max_tokens": max_tokens})
        return chat.bind_tools(request.tools) if "tools" in features else chat

    def _pop_record(self, records: list[CallRecord], purpose: str) -> CallRecord:
        for index, record in enumerate(records):
            if record.purpose == purpose:
                return records.pop(index)
        raise PlanningError(f"The replayed run has no more replies of the kind {purpose!r}.")

    def _record_call(self, record: CallRecord, request: Request, estimated_tokens: int) -> None:
        # Replayed calls count against the limits, so that a replay ends as the recorded run did.
        self._purposes.append(request.purpose)
        self._last_record = record
        if request.purpose == "plan":
            self._tokens += record.input_tokens + record.output_tokens
            self._token_ratio = max(self._token_ratio, record.input_tokens / estimated_tokens)
        event = record.model_dump(exclude={"format", "request", "reply"}, exclude_none=True)
        if not isinstance(self._backend, BaseChatModel):
            diverged = record.request != request.format_transcript()
            event |= dict.fromkeys(("input_tokens", "cached_input_tokens", "output_tokens"), 0)
            event |= {"replayed": True, "diverged": diverged}
        if self._episode.folder:
            record.append_to_directory(self._episode.folder)
        self._episode.log("model_call", {"part": "planner", **event})  # last, since it raises at a cost limit


def _extract_answer(reply: AIMessage) -> AIMessage:
    """Return a copy of `reply` that has only the answer as its text, or an id on each tool call."""
    if interruption := describe_interruption(reply):
        raise ModelCallError(f"The planner's model {interruption}.")
    reply = reply.model_copy(deep=True)
    if has_tool_calls(reply):
        for call in reply.tool_calls:
            call["id"] = call["id"] or create_tool_call_id()
        for invalid_call in reply.invalid_tool_calls:
            invalid_call["id"] = invalid_call["id"] or create_tool_call_id()
        return reply
    text = strip_thinking(reply.text).strip()
    if not text and is_truncated(reply):
        raise ModelCallError(
            "The planner's model reached its token limit before it answered. Raise `max_reply_tokens`."
        )
    # A server's reasoning parser puts the whole answer there if the model wrote no closing tag.
    reply.content = text or strip_thinking(str(reply.additional_kwargs.get(REASONING_KEY, "")))
    return reply
