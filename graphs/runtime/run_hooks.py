"""What the caller of an episode passes in to observe and control it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypedDict

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.game import Frame, Interaction, Mask, Point

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from threading import Event

    from langchain_core.runnables import RunnableConfig

    from rocket_agent.graphs.guide import Guide

# Called after each tick with the tick, its limit, the current step's caption and the inventory.
ProgressCallback: TypeAlias = Callable[[int, int, str, Mapping[str, int]], None]
EventCallback: TypeAlias = Callable[[dict[str, Any]], None]  # called with each line of the trace
ApprovalCallback: TypeAlias = Callable[[str], bool | None]  # answers a question; None pauses the run


@dataclass(frozen=True)
class FrameEvent:
    """The frame of `tick`, with the prompt from which the action at that tick was chosen."""

    tick: int
    frame: Frame
    mask: Mask | None
    interaction: Interaction | None
    point: Point | None
    caption: str
    event: Literal["frame"] = "frame"


class RunOptions(TypedDict, total=False):
    """The keyword arguments that `Agent.run`, `resume`, `fork` and the streams share."""

    config: "RunnableConfig | None"  # LangChain's callbacks, tags, metadata and `configurable` values
    on_progress: ProgressCallback | None
    on_event: EventCallback | None
    approve: ApprovalCallback | None  # without one, a run pauses at its first question
    guide: "Guide | None"
    max_cost: float | None  # dollars; the episode ends as an `error` once its models have cost more


@dataclass(frozen=True)
class RunHooks:
    """`RunOptions`, and the hooks that a stream adds."""

    config: "RunnableConfig | None" = None
    on_progress: ProgressCallback | None = None
    on_event: EventCallback | None = None
    approve: ApprovalCallback | None = None
    guide: "Guide | None" = None
    max_cost: float | None = None
    on_frame: Callable[[FrameEvent], None] | None = None
    cancellation: "Event | None" = None  # once it is set, the next tick raises `KeyboardInterrupt`
    event_loop: "AbstractEventLoop | None" = None  # for async nodes

    @classmethod
    def from_options(cls, run_options: RunOptions) -> Self:
        """Return the hooks of `run_options`. Raises `InputError` for an unknown name or a negative cap."""
        for name in run_options.keys() - RunOptions.__optional_keys__:
            raise make_unknown_name_error(
                "argument", name, ["seed", "max_ticks", *RunOptions.__optional_keys__]
            )
        if (max_cost := run_options.get("max_cost")) is not None and not max_cost >= 0:
            raise InputError(f"max_cost must not be negative, but is {max_cost}.")
        return cls(**run_options)
