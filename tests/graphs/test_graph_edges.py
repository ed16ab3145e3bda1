"""Graphs that a user changes with LangGraph's `add_edge` and `add_conditional_edges`."""

import operator
from typing import Annotated

import pytest
from langgraph.graph import START
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, InputError, StepError, Task
from rocket_agent.graphs import AgentState, build_graph

PLANKS = Task(scene=make_flat_scene(oak_log=1), goal="4 planks")


class VisitState(AgentState, total=False):
    visits: Annotated[list[str], operator.add]


def test_edges_replace_route_of_source_node():
    observed_states = []

    async def select_route(state, runtime):
        observed_states.append((state["visits"], state["next_node"]))
        return "continue"

    graph = build_graph(VisitState).add_edge("verify", "reflect").add_edge(START, "begin")
    graph.add_node("begin", lambda state: {"visits": ["begin"]}).add_edge("begin", "plan")
    graph.add_node("reflect", lambda state: {"visits": ["reflect"]})
    graph.add_conditional_edges("reflect", select_route, {"continue": "plan"})
    assert Agent("oracle", graph=graph).run(PLANKS).outcome == "success"
    assert observed_states == [(["begin", "reflect"], "plan")]
    edges = {(edge.source, edge.target) for edge in graph.compile().get_graph().edges}
    assert {("verify", "reflect"), ("reflect", "route_reflect"), ("route_reflect", "plan")} <= edges


def test_failed_node_goes_to_plan_instead_of_its_edge():
    choices = []

    def fail_once(state):
        if not state["failures"]:
            raise StepError("rejected")

    graph = build_graph().add_node(fail_once).add_edge("plan", "fail_once")
    graph.add_conditional_edges("fail_once", lambda state: choices.append(state["next_node"]) or choices[-1])
    assert Agent("oracle", graph=graph).run(PLANKS).outcome == "success"
    assert choices == ["craft", "__end__"]


def test_parallel_and_unknown_edges_are_refused():
    with pytest.raises(InputError, match="parallel"):
        build_graph().add_edge("verify", "plan").add_edge("verify", "locate")
    for edge in [("verfy", "plan"), ("verify", "verfy")]:
        with pytest.raises(InputError, match="verfy"):
            Agent("oracle", graph=build_graph().add_edge(*edge)).run(PLANKS)
