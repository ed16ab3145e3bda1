"""Checks on a chat model's reply that the planner and the pointing localizers share."""

import re

from langchain_core.messages import AIMessage

REASONING_KEY = "reasoning_content"  # in `additional_kwargs`, where LangChain's provider packages put it

_THINKING_START = re.compile(r"<(?:think|thinking|thought)>|\[THINK\]|◁think▷")
_THINKING_END = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]|◁/think▷")
_TRUNCATED_REASONS = {"length", "max_tokens", "model_length"}
_FILTERED_REASON = re.compile(r"filter|refusal|safety|recitation|prohibited|blocklist|guardrail|sensitive")
_ABORTED_REASON = re.compile(r"abort|error|cancel|timeout|insufficient")


def strip_thinking(text: str) -> str:
    """Return the part of `text` after its thinking. A chat template may have consumed the opening tag."""
    return _THINKING_START.split(_THINKING_END.split(text)[-1])[0]


def get_finish_reason(reply: AIMessage) -> str:
    """Return why generation of `reply` stopped, in lower case. Providers use different keys."""
    metadata = reply.response_metadata
    return str(metadata.get("finish_reason") or metadata.get("stop_reason")).lower()


def is_truncated(reply: AIMessage) -> bool:
    """Return whether `reply` reached its token limit."""
    return get_finish_reason(reply) in _TRUNCATED_REASONS


def describe_interruption(reply: AIMessage) -> str | None:
    """Return a clause that says how `reply` was refused, filtered or aborted, or None if it was not."""
    reason = get_finish_reason(reply)
    if refusal := reply.additional_kwargs.get("refusal"):
        return f"refused: {refusal!r:.300}"
    if _FILTERED_REASON.search(reason):
        return f"was stopped by its provider's content filter (finish_reason {reason!r:.60})"
    if _ABORTED_REASON.search(reason):
        return f"was aborted by its server (finish_reason {reason!r:.60})"
    return None
