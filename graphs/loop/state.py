"""The state of the agent's loop. Values are small and serializable; frames are referenced by tick."""

from typing import Annotated, Any, TypedDict

from langgraph.channels import UntrackedValue
from pydantic import BaseModel

from rocket_agent.game import Observation
from rocket_agent.graphs.loop.goal_check import GoalCheck
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.runs.events import StopReason
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import CompletedStep, Goal, Mark, Obtain, Step, StepFailure

GUIDED_NODE = "guided"  # plays a guide's commands
PERFORM_NODE = "perform"  # calls the executor of an `ActiveStep`


class ActiveStep(BaseModel):
    """A step that has an executor, and has started. Field names are stored in checkpoints."""

    step: Step
    later_steps: list[Step]  # the rest of the plan that contains it
    failure_count: int  # the length of `failures` when it started, or when a sub-step was last completed
    data: dict[str, Any] = {}  # the executor's own progress


class SharedState(TypedDict, total=False):
    """The keys that pass between a task graph and the graphs nested in it."""

    spatial_memory: SpatialMemory
    spots: dict[str, list[float]]  # the position of each waypoint, by name
    # The exception that ended a nested graph. Its caller keeps the output's memory, and then raises this.
    pending_exception: Annotated[Exception | None, UntrackedValue]


class AgentState(SharedState, total=False):
    """The input is `pending_goals`, or else `steps`, a plan whose first failure ends the loop.

    A node receives its own copies of `spatial_memory`, `progress` and `goal_check`. They are updated on
    each tick that it plays, and are written to the state when it returns.
    """

    pending_goals: list[Goal | Step]  # the current one first
    steps: list[Step]  # the plan for the current goal or active step, the current step first
    active_steps: list[ActiveStep]  # outermost first; each is a sub-step of the one before
    is_open_ended: bool  # only the task's `success` ends an `Interact` without `until`
    completed_steps: list[CompletedStep]
    failures: list[StepFailure]
    recent_failure_ticks: list[int]  # since the last completed step
    step_start_tick: int
    progress: StepProgress | None  # of the current step, if it is an `Interact`
    goal_check: GoalCheck | None  # of the current free-language goal, from its first plan
    candidates: list[Mark]  # for the current target, best first
    stop_reason: StopReason  # of the last rollout
    view_exhausted: bool  # `Search.looked`
    last_move_blocked: bool  # `Search.hindered`
    suggested_yaw: float | None  # `Search.advice`
    scan_ticks: list[int]  # of the level views of the last `LookAround` that did not find its target
    replan_required: bool  # the run was forked with another planner, or its world was restarted
    next_node: str  # after an insertion or an edge: the node that the previous one chose


def is_planner_step(state: AgentState) -> bool:
    """Return whether the current step comes from a plan, and not from a task's own step."""
    goals, active_steps = state["pending_goals"], state.get("active_steps", [])
    return (
        not goals or isinstance(goals[0], Goal) or any(isinstance(each.step, Obtain) for each in active_steps)
    )


def get_progress(state: AgentState) -> StepProgress:
    """Return `state["progress"]`.

    Raises:
        RuntimeError: The `equip` node has not run for the current step.
    """
    if (progress := state.get("progress")) is None:
        raise RuntimeError("state['progress'] is None: route each Interact step through the `equip` node.")
    return progress


def update_goals(goals: list[Goal | Step], observation: Observation) -> list[Goal | Step]:
    """Return `goals` with the events in `observation` subtracted from the first and from all started ones."""
    return [
        goal.subtract_progress(observation.counters)
        if isinstance(goal, Goal) and (index == 0 or goal.baseline)
        else goal
        for index, goal in enumerate(goals)
    ]
