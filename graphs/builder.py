"""Builds the agent's loop as a LangGraph `StateGraph`, and changes its nodes."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, Self, TypedDict, get_type_hints, is_typeddict

from langchain_core.runnables import Runnable
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Command

from rocket_agent.errors import InputError, TaskError, make_unknown_name_error
from rocket_agent.graphs.exploration.node import explore
from rocket_agent.graphs.guide.nodes import guided
from rocket_agent.graphs.loop import nodes
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.node_wrapper import NodeAction, Route, call_node, convert_to_function, wrap_node
from rocket_agent.graphs.loop.state import GUIDED_NODE, PERFORM_NODE, AgentState
from rocket_agent.graphs.steps.node import perform
from rocket_agent.graphs.survival.nodes import arm, defend, eat, forage, light, recover

# Each node's function, and the node that follows a replacement which returns no `goto`. The names are stored
# in checkpoints and results.
_BUILT_IN_NODES: dict[str, tuple[NodeAction, str | None]] = {
    "plan": (nodes.plan, None),
    "equip": (nodes.equip, "locate"),
    "locate": (nodes.locate, "segment"),
    "segment": (nodes.segment, "execute"),
    "execute": (nodes.execute, "verify"),
    "verify": (nodes.verify, None),
    "collect": (nodes.collect, "verify"),
    "craft": (nodes.craft, "verify"),
    PERFORM_NODE: (perform, "verify"),
    "explore": (explore, "locate"),
    GUIDED_NODE: (guided, None),
}
# An assist selects each of these, and the loop then continues at `state["next_node"]`.
_INTERRUPTION_NODES = (defend, recover, eat, forage, arm, light)


class AgentGraph(StateGraph[Any, Context, Any, Any]):
    """A `StateGraph` that passes each of its nodes through `wrap_node`.

    There is one player, so nodes never run in parallel. An edge therefore replaces the choice of its source
    node, which is left in `state["next_node"]`, where LangGraph would follow both.
    """

    def __init__(self, state_schema: type[Any] = AgentState) -> None:
        super().__init__(_merge_schemas(AgentState, state_schema), context_schema=Context)
        self.routes: dict[str, Route] = {}

    def add_node(self, node: Any, action: Any = None, **options: Any) -> Self:
        """Add a node as `StateGraph.add_node` does. The keys of its state annotation join the state."""
        if not isinstance(node, str):
            node, action = node.get_name() if isinstance(node, Runnable) else node.__name__, node
        function = convert_to_function(action)
        if schema := options.pop("input_schema", None) or _get_state_annotation(function):
            self.state_schema = _merge_schemas(self.state_schema, schema)
            self.input_schema = self.output_schema = self.state_schema
        wrapped = wrap_node(node, function, self._get_route(node))
        return super().add_node(node, wrapped, input_schema=self.state_schema, **options)

    def add_edge(self, start_key: str | list[str], end_key: str) -> Self:
        """Run `end_key` after `start_key`, unless that fails. An edge from `START` replaces the entry point.

        Raises:
            InputError: `start_key` is a list, or already has an edge.
        """
        if start_key == START:
            self.edges.clear()
            return super().add_edge(START, end_key)
        if not isinstance(start_key, str) or self._get_route(start_key).edge_target:
            raise InputError(f"The edge from {start_key!r} to {end_key!r} needs nodes to run in parallel.")
        self.routes[start_key].edge_target = end_key
        return self

    def add_conditional_edges(
        self, source: str, path: Any, path_map: Mapping[Hashable, str] | Sequence[str] | None = None
    ) -> Self:
        """Add the node `route_<source>` after `source`. It goes to the result of `path`, via `path_map`."""
        function, name = convert_to_function(path), f"route_{source}"

        @wraps(function, assigned=())
        def select_node(state: Any, **injected: Any) -> Command[Any]:
            choice = call_node(get_runtime(Context).context, function, state, **injected)
            if not isinstance(path_map, Mapping):
                return Command(goto=choice)
            if not isinstance(choice, Hashable) or choice not in path_map:
                raise TaskError(f"The edge from {source!r} returned {choice!r}, which is not in path_map.")
            return Command(goto=path_map[choice])

        targets = path_map.values() if isinstance(path_map, Mapping) else path_map or ()
        return self.add_edge(source, name).add_node(name, select_node, destinations=tuple(targets))

    def validate(self, interrupt: Sequence[str] | None = None) -> Self:
        """Validate as `StateGraph.validate` does, with each edge as the destination of its source."""
        for name, route in self.routes.items():
            _require_node(self, name)
            if route.edge_target:
                while inserted_node := self.routes[name].inserted_node:
                    name = inserted_node
                self.nodes[name].ends = (route.edge_target,)
        return super().validate(interrupt)

    def _get_route(self, name: str) -> Route:
        return self.routes.setdefault(name, Route(self.nodes.keys(), self.channels.keys()))


def build_graph(state_schema: type[Any] = AgentState) -> AgentGraph:
    """Return the agent's loop, not compiled.

    Args:
        state_schema: A `TypedDict` whose keys are added to those of `AgentState`.

    Raises:
        InputError: `state_schema` gives a key of `AgentState` another type.
    """
    built_in_keys, keys = (get_type_hints(each, include_extras=True) for each in (AgentState, state_schema))
    for key in sorted(keys.keys() & built_in_keys.keys()):
        if keys[key] != built_in_keys[key]:
            raise InputError(f"{state_schema.__name__} redefines the key {key!r} of AgentState. Rename it.")
    graph = AgentGraph(state_schema)
    for name, (action, default_node) in _BUILT_IN_NODES.items():
        graph.add_node(name, action)
        graph.routes[name].default_node = default_node
    for node in _INTERRUPTION_NODES:
        graph.add_node(node).routes[node.__name__].is_inserted = True
    return graph.add_edge(START, "plan")


def insert_node(graph: AgentGraph, name: str, action: NodeAction, *, after: str) -> None:
    """Run `action` each time that the node `after` finishes, and then the node that `after` chose.

    Args:
        graph: The result of `build_graph`.
        name: The new node's name.
        action: A node function, sync or async, or a runnable. `state["next_node"]` is the chosen node, and a
            returned `Command(goto=...)` overrides it.
        after: An existing node. Nodes that are inserted after the same one run in the order of insertion.

    Raises:
        InputError: `name` is in use, or `after` is not a node.
    """
    _require_node(graph, after)
    if name in graph.nodes:
        raise InputError(f"The graph already has a node {name!r}. Use replace_node to change it.")
    while inserted_node := graph.routes[after].inserted_node:
        after = inserted_node
    graph.add_node(name, action, destinations=graph.nodes[after].ends)
    graph.routes[name].is_inserted = True
    graph.routes[after].inserted_node = name
    graph.nodes[after].ends = (name,)


def replace_node(graph: AgentGraph, name: str, action: NodeAction) -> None:
    """Run `action` in place of the node `name`. Nodes that were inserted after it stay.

    Args:
        graph: The result of `build_graph`.
        name: An existing node.
        action: A node function, sync or async, or a runnable.

    Raises:
        InputError: `name` is not a node.
    """
    _require_node(graph, name)
    destinations = graph.nodes.pop(name).ends
    graph.add_node(name, action)
    if graph.routes[name].inserted_node or not graph.nodes[name].ends:
        graph.nodes[name].ends = destinations


def compile_agent_graph(graph: object) -> CompiledStateGraph[Any, Context, Any, Any]:
    """Return `graph` compiled, unless it already is.

    Raises:
        InputError: `graph` does not come from `build_graph`, or names a node that it does not have.
    """
    if isinstance(graph, CompiledStateGraph) and isinstance(graph.builder, AgentGraph):
        return graph
    if not isinstance(graph, AgentGraph):
        raise InputError(f"The graph function must return the result of build_graph(), not {graph!r:.80}.")
    try:
        return graph.compile(name="agent")
    except ValueError as error:
        raise InputError(f"The graph is invalid: {error}") from None


def _require_node(graph: AgentGraph, name: str) -> None:
    if not isinstance(graph, AgentGraph):
        raise InputError(f"Expected the uncompiled result of build_graph(), not a {type(graph).__name__}.")
    if name not in graph.nodes:
        raise make_unknown_name_error("node", name, graph.nodes)


def _get_state_annotation(function: Callable[..., Any]) -> type[Any] | None:
    with suppress(NameError, TypeError, StopIteration):  # LangGraph ignores such annotations too
        annotation = get_type_hints(function).get(next(iter(inspect.signature(function).parameters)))
        return annotation if is_typeddict(annotation) else None
    return None


def _merge_schemas(base: type[Any], extension: type[Any]) -> type[Any]:
    base_keys, keys = (get_type_hints(schema, include_extras=True) for schema in (base, extension))
    if keys.keys() <= base_keys.keys():
        return base
    return TypedDict(extension.__name__, keys | base_keys, total=False)  # type: ignore[operator]
