"""Runs a reply's tool calls, and converts them to text for requests that offer no tools."""

import json
from collections.abc import Sequence
from itertools import chain

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from pydantic import ValidationError

from rocket_agent.errors import make_unknown_name_error
from rocket_agent.tools.langchain.base import format_validation_error, split_image_message

MAX_CALLS_PER_ROUND = 16


def has_tool_calls(message: BaseMessage) -> bool:
    """Return whether `message` is a reply with a tool call, valid or not."""
    return isinstance(message, AIMessage) and bool(message.tool_calls or message.invalid_tool_calls)


def run_tool_calls(reply: AIMessage, tools: Sequence[BaseTool]) -> list[BaseMessage]:
    """Return a message for each tool call in `reply`, and then one for each result that has an image.

    The model's errors are returned to it as results. Any other exception of a tool propagates.
    """
    results = [
        _run_tool_call(call, tools)
        if index < MAX_CALLS_PER_ROUND
        else _create_error(call["id"], f"One reply may make at most {MAX_CALLS_PER_ROUND} calls.")
        for index, call in enumerate(reply.tool_calls)
    ]
    results += [_create_error(call["id"], "The arguments are not JSON.") for call in reply.invalid_tool_calls]
    messages = chain.from_iterable(map(split_image_message, results))
    return sorted(messages, key=lambda message: message.type != "tool")  # results must follow their calls


def _run_tool_call(call: ToolCall, tools: Sequence[BaseTool]) -> ToolMessage:
    tools_by_name = {tool.name: tool for tool in tools}
    if call["name"] not in tools_by_name:
        return _create_error(call["id"], str(make_unknown_name_error("tool", call["name"], tools_by_name)))
    try:
        return tools_by_name[call["name"]].invoke(call)
    except ValidationError as error:
        return _create_error(call["id"], format_validation_error(error))
    except ToolException as error:
        return _create_error(call["id"], str(error))


def _create_error(call_id: str | None, message: str) -> ToolMessage:
    return ToolMessage(message, tool_call_id=call_id, status="error")


def inline_tool_calls(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Return `messages` with each tool call and its result as user text.

    Several providers reject tool messages in a request that defines no tools.
    """
    inlined: list[BaseMessage] = []
    signatures: dict[str | None, str] = {}  # by call id
    for message in messages:
        if isinstance(message, AIMessage) and has_tool_calls(message):
            signatures = {
                call["id"]: f"{call['name']}({json.dumps(call['args'])})" for call in message.tool_calls
            }
        elif isinstance(message, ToolMessage):
            signature = signatures.get(message.tool_call_id, "a tool call")
            inlined.append(HumanMessage(f"\nThe result of {signature}: {message.text}"))
        else:
            inlined.append(message)
    return inlined
