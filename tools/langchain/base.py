"""What every tool shares: error messages, the order of calls, and images in results."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeAlias

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import InjectedState
from langgraph.types import Command
from pydantic import BaseModel, ConfigDict, Field

from rocket_agent.errors import InputError, StepError
from rocket_agent.game import Frame
from rocket_agent.inference.chat_client import build_image_part

ToolOutput: TypeAlias = str | list[dict[str, Any]]  # text, or a text block and an image block
_CallId: TypeAlias = tuple[str | None, str | None]  # of the message and the call; servers reuse the latter
Item = Annotated[str, Field(max_length=100, description="An item's id, such as wooden_pickaxe.")]

_START_TIMEOUT = 0.5  # seconds to wait for an earlier call, which may belong to another tool
_MAX_CALL_COUNT = 128  # in one message
_IMAGE_OMITTED = "\nThe image is omitted, because it is sent only for the last call of a message."


class ToolArguments(BaseModel):
    """The base of a tool's arguments. A subclass's docstring is the tool's description."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    agent_state: Annotated[Any, InjectedState] = None  # set by LangGraph's `ToolNode`, and hidden from models


class _CallSequencer:
    """An agent runs one message's tool calls concurrently, but there is one player, and order matters."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._finished_ids: deque[_CallId] = deque(maxlen=_MAX_CALL_COUNT)
        self._finished_count = 0

    @contextmanager
    def serialize_call(self, call_id: _CallId, earlier_ids: Collection[_CallId]) -> Iterator[None]:
        """Run the block alone, after the calls `earlier_ids`, or once none of them has started in time."""
        with self._condition:
            while not all(each in self._finished_ids for each in earlier_ids):
                finished_count = self._finished_count
                self._condition.wait(_START_TIMEOUT * len(earlier_ids))  # longer for each later call
                if self._finished_count == finished_count:
                    break
            try:
                yield
            finally:
                self._finished_ids.append(call_id)
                self._finished_count += 1
                self._condition.notify_all()


_SEQUENCER = _CallSequencer()


class _PlayerTool(StructuredTool):
    def run(self, tool_input: str | dict[str, Any], *arguments: Any, **options: Any) -> Any:
        """Run the call in its turn. In an agent's graph, an image is moved to a message of its own."""
        agent_state = None
        if isinstance(tool_input, dict):
            agent_state = (tool_input := dict(tool_input)).pop("agent_state", None)
        call_id, call_ids = _identify_calls(agent_state, options.get("tool_call_id"))
        with _SEQUENCER.serialize_call(call_id, call_ids[: call_ids.index(call_id)] if call_ids else ()):
            result = super().run(tool_input, *arguments, **options)
        if not call_ids or isinstance(result.content, str):
            return result
        messages = split_image_message(result)
        if call_id == call_ids[-1]:
            return Command(update={"messages": messages})
        return messages[0].model_copy(update={"content": messages[0].text + _IMAGE_OMITTED})


def _identify_calls(agent_state: Any, tool_call_id: str | None) -> tuple[_CallId, list[_CallId]]:
    """Return the id of this call, and those of all calls in its message. Outside a graph there are none."""
    messages = agent_state.get("messages", ()) if isinstance(agent_state, dict) else ()
    message = next((each for each in reversed(messages) if isinstance(each, AIMessage)), AIMessage(""))
    call_id, call_ids = (message.id, tool_call_id), [(message.id, call["id"]) for call in message.tool_calls]
    return call_id, call_ids if call_id in call_ids else []


def create_tool(name: str, arguments: type[ToolArguments], function: Callable[..., ToolOutput]) -> BaseTool:
    """Return the tool `name`, which passes the fields of `arguments` to `function` as keywords."""

    def call_function(agent_state: None = None, **values: Any) -> ToolOutput:
        try:
            return function(**values)
        except (InputError, StepError) as error:
            raise ToolException(str(error)) from error

    return _PlayerTool(
        name=name,
        description=arguments.__doc__ or "",
        args_schema=arguments,
        func=call_function,
        handle_tool_error=True,
        handle_validation_error=format_validation_error,
    )


def format_validation_error(error: Any) -> str:
    """Return pydantic's `error` as a message for a model."""
    errors = (f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors())
    return f"Bad arguments. {'; '.join(errors)}."


def attach_image(text: str, frame: Frame) -> ToolOutput:
    """Return a tool's result with `text` and `frame`."""
    return [{"type": "text", "text": text}, build_image_part(frame)]


def split_image_message(message: ToolMessage) -> list[BaseMessage]:
    """Return `message` without its image, if any, and then a user message with that image.

    OpenAI's chat completions accept an image only in a user message, after the last tool result.
    """
    if isinstance(message.content, str):
        return [message]
    image_blocks = [
        block for block in message.content if isinstance(block, dict) and block.get("type") != "text"
    ]
    caption = {"type": "text", "text": f"The image from `{message.name}`:"}
    text_message = message.model_copy(update={"content": str(message.text)})
    return [text_message, HumanMessage([caption, *image_blocks])] if image_blocks else [text_message]
