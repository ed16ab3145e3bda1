"""Optional request features, which the chat planner drops when a server rejects them."""

import re
from collections.abc import Collection, Sequence
from itertools import chain, groupby
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from rocket_agent.errors import HttpStatusError

# Compatible servers have no standard way to report a missing feature, but the error body names it.
# The first match is dropped, so a request is tried with one image before it is tried with none.
_FEATURE_PATTERNS = {
    "max_completion_tokens": re.compile(r"max_completion_tokens"),
    "json_schema": re.compile(r"response_format|schema|grammar"),
    "tools": re.compile(r"tool|function.?call|signature"),
    "system_message": re.compile(
        r"system.{0,3}(role|message|prompt)|(system|developer) instruction|alternate"
    ),
    "multiple_images": re.compile(r"image|\bvision|multi.?modal"),
    "images": re.compile(r"image|\bvision|multi.?modal"),
}
_REJECTION_STATUSES = {400, 404, 415, 422, 500, 501}
FEATURES = frozenset(_FEATURE_PATTERNS)


def find_rejected_feature(error: HttpStatusError, sent_features: Collection[str]) -> str | None:
    """Return the member of `sent_features` that `error` rejects, or None if it has another cause."""
    if error.status in _REJECTION_STATUSES:
        for feature, pattern in _FEATURE_PATTERNS.items():
            if feature in sent_features and pattern.search(error.body.lower()):
                return feature
    return None


def count_images(messages: Sequence[BaseMessage]) -> int:
    """Return the number of image parts in `messages`."""
    return sum(_is_image(part) for message in messages for part in message.content)


def limit_images(messages: Sequence[BaseMessage], max_images: int) -> list[BaseMessage]:
    """Return `messages` with all but the last `max_images` images replaced by a note to the model."""
    excess_count = count_images(messages) - max_images
    limited = []
    for message in messages:
        if excess_count <= 0 or not count_images([message]):
            limited.append(message)
            continue
        parts = list(message.content)
        for index, part in enumerate(parts):
            if excess_count > 0 and _is_image(part):
                parts[index] = {"type": "text", "text": " (omitted)"}
                excess_count -= 1
        limited.append(message.model_copy(update={"content": parts}))
    return limited


def merge_user_messages(messages: Sequence[BaseMessage], includes_system: bool) -> list[BaseMessage]:
    """Return `messages` with consecutive user messages as one, since chat templates require alternation.

    If `includes_system`, a system message counts as a user message.
    """
    user_types = (HumanMessage, SystemMessage) if includes_system else HumanMessage
    merged: list[BaseMessage] = []
    for is_user, group in groupby(messages, lambda message: isinstance(message, user_types)):
        run = list(group)
        if not is_user:
            merged += run
        elif count_images(run):
            parts = [
                [{"type": "text", "text": m.content}] if isinstance(m.content, str) else m.content
                for m in run
            ]
            merged.append(HumanMessage(list(chain.from_iterable(parts))))
        else:  # a text-only server may accept only a string
            merged.append(HumanMessage("\n".join(message.text for message in run)))
    return merged


def _is_image(part: str | dict[str, Any]) -> bool:
    """Return whether `part` of a message's content is an image, in OpenAI's or LangChain's format."""
    return isinstance(part, dict) and part.get("type") in ("image_url", "image")
