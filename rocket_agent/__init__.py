"""Hierarchical Minecraft agents after ROCKET-1."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Imported on first use, so that `--help` and `plan` do not import torch.
_MODULES_BY_NAME = {
    "Agent": "graphs.agent",
    "Action": "game",
    "Observation": "game",
    "Interaction": "game",
    "Condition": "conditions",
    "Scene": "scene",
    "Task": "tasks",
    "TaskState": "graphs.tasks.state",
    "Context": "graphs.loop.context",
    "compile_task": "graphs.tasks.compiler",
    "create_tools": "graphs.toolkit",
    "list_checkpoints": "graphs.runtime.checkpoints",
    "Result": "runs.result",
    "InputError": "errors",
    "PlanningError": "errors",
    "ServiceError": "errors",
    "StepError": "errors",
}

if TYPE_CHECKING:  # editors and type checkers cannot follow a lazy import
    from rocket_agent.conditions import Condition as Condition
    from rocket_agent.errors import InputError as InputError
    from rocket_agent.errors import PlanningError as PlanningError
    from rocket_agent.errors import ServiceError as ServiceError
    from rocket_agent.errors import StepError as StepError
    from rocket_agent.game import Action as Action
    from rocket_agent.game import Interaction as Interaction
    from rocket_agent.game import Observation as Observation
    from rocket_agent.graphs.agent import Agent as Agent
    from rocket_agent.graphs.loop.context import Context as Context
    from rocket_agent.graphs.runtime.checkpoints import list_checkpoints as list_checkpoints
    from rocket_agent.graphs.tasks.compiler import compile_task as compile_task
    from rocket_agent.graphs.tasks.state import TaskState as TaskState
    from rocket_agent.graphs.toolkit import create_tools as create_tools
    from rocket_agent.runs.result import Result as Result
    from rocket_agent.scene import Scene as Scene
    from rocket_agent.tasks import Task as Task
else:
    __all__ = list(_MODULES_BY_NAME)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES_BY_NAME[name]}"), name)
