"""The agent's LangGraph loop, and the functions that change it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Imported on first use, so that `plan` and `check` do not wait for LangGraph.
_MODULES_BY_NAME = {
    "AgentGraph": "builder",
    "build_graph": "builder",
    "insert_node": "builder",
    "replace_node": "builder",
    "AgentState": "loop.state",
    "MoveExecutor": "exploration.moves",
    "FrameEvent": "runtime.run_hooks",
    "ResultEvent": "runtime.streaming",
}

if TYPE_CHECKING:  # editors and type checkers cannot follow a lazy import
    from rocket_agent.graphs.builder import AgentGraph as AgentGraph
    from rocket_agent.graphs.builder import build_graph as build_graph
    from rocket_agent.graphs.builder import insert_node as insert_node
    from rocket_agent.graphs.builder import replace_node as replace_node
    from rocket_agent.graphs.exploration.moves import MoveExecutor as MoveExecutor
    from rocket_agent.graphs.loop.state import AgentState as AgentState
    from rocket_agent.graphs.runtime.run_hooks import FrameEvent as FrameEvent
    from rocket_agent.graphs.runtime.streaming import ResultEvent as ResultEvent
else:
    __all__ = list(_MODULES_BY_NAME)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES_BY_NAME[name]}"), name)
