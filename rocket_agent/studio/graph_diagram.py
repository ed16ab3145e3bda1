"""The nodes and edges of an agent's graph, as the page draws them."""

from typing import Any

from langchain_core.runnables.graph import Graph
from langgraph.graph import END, START


def describe_graph(graph: Graph) -> dict[str, Any]:
    """Return the `nodes` and `edges` of `graph`, without its start and end.

    The nodes are in the order of their definition, except that an inserted node follows its predecessor.
    """
    nodes = [name for name in graph.nodes if name not in (START, END)]
    edges = [(edge.source, edge.target) for edge in graph.edges if {edge.source, edge.target} <= set(nodes)]
    for name in list(nodes):
        sources = {edge.source for edge in graph.edges if edge.target == name}
        if len(sources) == 1 and (source := sources.pop()) in nodes and source != name:
            is_only_successor = all(edge.target == name for edge in graph.edges if edge.source == source)
            if is_only_successor:
                nodes.remove(name)
                nodes.insert(nodes.index(source) + 1, name)
    return {"nodes": nodes, "edges": edges}
