"""A custom graph: it adds a reflection node, and replaces `explore` with a spiral search.

python examples/reflective_graph.py
rocket-agent run "2 logs" --graph examples.reflective_graph:build_reflective_graph
"""

import operator
from typing import Annotated, Literal

from langgraph.runtime import Runtime
from langgraph.types import Command

from rocket_agent import Agent, Context
from rocket_agent.graphs import AgentGraph, AgentState, MoveExecutor, build_graph, insert_node, replace_node
from rocket_agent.search import LookAround, Walk
from rocket_agent.spatial.camera import offset_position


class ReflectiveState(AgentState, total=False):
    reflections: Annotated[list[str], operator.add]
    leg_count: int


def reflect(state: ReflectiveState, runtime: Runtime[Context]) -> ReflectiveState:
    """Summarize each completed step. A call to a chat model would go here."""
    if state["progress"] is not None:  # the step continues, or has failed
        return {}
    tick_count = runtime.context.player.tick - state["step_start_tick"]
    text = f"{state['completed_steps'][-1].description} took {tick_count} ticks"
    runtime.context.log("reflection", {"text": text})
    return {"reflections": [text]}


def explore_in_spiral(
    state: ReflectiveState, runtime: Runtime[Context]
) -> Command[Literal["segment", "explore"]]:
    """Look around, and then walk the next leg of a square spiral."""
    executor, leg_count = MoveExecutor(runtime.context, state), state.get("leg_count", 0)
    executor.execute_move(LookAround())
    if not executor.candidates:
        pose = runtime.context.player.observation.pose
        executor.execute_move(Walk(*offset_position(pose, 90 * leg_count, 12 * (leg_count // 2 + 1))))
    update = {"candidates": executor.candidates, "leg_count": leg_count + 1}
    return Command(goto="segment" if executor.candidates else "explore", update=update)


def build_reflective_graph() -> AgentGraph:
    """Return the default graph with `reflect` after `verify`, and with a spiral `explore`."""
    graph = build_graph(ReflectiveState)
    insert_node(graph, "reflect", reflect, after="verify")
    replace_node(graph, "explore", explore_in_spiral)
    return graph


if __name__ == "__main__":
    for event in Agent("oracle", graph=build_reflective_graph).stream("3 sticks", seed=7):
        if event.event in ("reflection", "end"):
            print(event)
