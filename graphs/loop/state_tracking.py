"""Keeps the spatial memory and step progress of a running node current, also across nested graphs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from langchain_core.runnables import Runnable

from rocket_agent.game import Action, Observation, count_deaths
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import SharedState
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.player import Player
from rocket_agent.runs.events import StationLeftEvent, TraceEvent
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.spatial.sightings import Sighting

State = TypeVar("State", bound=SharedState)


@contextmanager
def track_memory(context: Context, input_state: State) -> Iterator[State]:
    """Yield a copy of `input_state` with its own `spatial_memory`, updated after each tick in the block."""
    memory = (
        input_state["spatial_memory"].create_copy() if "spatial_memory" in input_state else SpatialMemory()
    )
    state = cast(State, {**input_state, "spatial_memory": memory})

    def record_tick(action: Action, previous: Observation, current: Observation) -> None:
        context.overlay.memory = state["spatial_memory"]
        state["spatial_memory"].record_position(current.pose)
        if previous.inventory and current.health <= 0 < previous.health:
            state["spatial_memory"].death_position = current.pose.position
        if count_deaths(current) > count_deaths(previous):
            state["spatial_memory"].descent_start_y = None

    def record_event(event: TraceEvent) -> None:
        if isinstance(event, StationLeftEvent):
            state["spatial_memory"].add_sighting(
                event.item.replace("_", " "), Sighting(event.place[0], event.place[2])
            )

    with context.player.observe_ticks(record_tick), context.events.subscribe_handler(record_event):
        yield state


@contextmanager
def track_progress(player: Player, progress: StepProgress) -> Iterator[None]:
    """Update `progress` in place after each tick in the block."""
    evaluator = progress.step.until.create_evaluator(player.observation) if progress.step.until else None
    if evaluator and progress.condition_state:
        evaluator.restore_snapshot(progress.condition_state)

    def record_tick(action: Action, previous: Observation, current: Observation) -> None:
        progress.record_tick(action, previous, current)
        if evaluator:
            progress.is_satisfied = evaluator(current)

    try:
        with player.observe_ticks(record_tick):
            yield
    finally:
        progress.condition_state = evaluator.create_snapshot() if evaluator else None


def invoke_subgraph(graph: Runnable[Any, Any], inputs: Mapping[str, Any], state: SharedState) -> Any:
    """Invoke `graph` with `inputs` and the memory and waypoints of `state`, and update those in `state`.

    Returns:
        The output of `graph`. The caller raises its `pending_exception`, if it has one.
    """
    output = graph.invoke({**inputs, "spatial_memory": state["spatial_memory"], "spots": state["spots"]})
    state["spots"] = output.get("spots", state["spots"])
    state["spatial_memory"] = output.get("spatial_memory", state["spatial_memory"])
    return output
