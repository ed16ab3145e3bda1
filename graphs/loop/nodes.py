"""The nodes of the agent's loop. Each return type lists the nodes that can follow."""

from typing import Any, Literal, cast

from langgraph.runtime import Runtime
from langgraph.types import Command

from rocket_agent.errors import PlanningError
from rocket_agent.game import Interaction
from rocket_agent.graphs.loop.conditioning import set_policy_goal
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.drop_collection import DropCollector
from rocket_agent.graphs.loop.goal_check import GoalCheck
from rocket_agent.graphs.loop.point_verification import TURNING, locate_candidates, locate_verified_targets
from rocket_agent.graphs.loop.rollout import reset_policy, run_rollout
from rocket_agent.graphs.loop.situation import build_situation, is_goal_met
from rocket_agent.graphs.loop.state import ActiveStep, AgentState, get_progress, is_planner_step, update_goals
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.graphs.loop.target_tracking import (
    associate_points,
    check_arrival,
    prompt_policy,
    segment_mark,
)
from rocket_agent.parts import Plan
from rocket_agent.parts.capabilities import ReplansFreely
from rocket_agent.parts.validation import validate_steps
from rocket_agent.rules import BLOCKS, expand_tag
from rocket_agent.runs.events import GoalCheckEvent, PlanEvent, StepEvent, VerifyEvent
from rocket_agent.spatial import camera
from rocket_agent.steps import CompletedStep, Craft, Goal, Interact, Smelt, Step

# While the policy has attacked for fewer ticks than this, the localizer is not queried: at point-blank range
# it may not recognize the target. Mining a log by hand takes 60.
_MAX_UNCHECKED_ATTACK_TICKS = 65
_MAX_RESTING_PITCH = 60  # degrees; with the floor at the crosshair, the policy would dig straight down
_MAX_RETRIES, _MAX_RETRIES_UNDERGROUND = 3, 4  # for a target that is visible but was not reached
_MAX_SEGMENTED_CANDIDATES = 3


def plan(
    state: AgentState, runtime: Runtime[Context]
) -> Command[Literal["equip", "craft", "perform", "__end__"]]:
    """Start the next step. If there is none, continue the active step, or plan for the next unmet goal.

    Raises:
        PlanningError: The planner has no steps for a goal that is not met.
    """
    context, goals, steps = runtime.context, state["pending_goals"], state["steps"]
    active_steps = state["active_steps"]
    state["spatial_memory"].last_target_estimate = None
    if active_steps and not steps:
        _set_step_overlay(context, step := active_steps[-1].step)
        return Command(goto="perform", update={"steps": [step], "progress": None})
    while goals and not steps:
        goals = update_goals(goals, context.player.observation)
        steps = _request_plan(context, state, goals[0]) if isinstance(goals[0], Goal) else [goals[0]]
        goals = goals if steps else goals[1:]
    if not steps:
        return Command(goto="__end__", update={"pending_goals": [], "steps": [], "progress": None})

    step, *later_steps = steps
    context.events.emit_event(StepEvent(step=step))
    _set_step_overlay(context, step)
    update = {
        "pending_goals": goals,
        "steps": steps,
        # A task's own step keeps its event counts when it is tried again. A new plan has new counts.
        "progress": state["progress"] if goals and isinstance(goals[0], Interact) else None,
        "candidates": [],
        "step_start_tick": context.player.tick,
        "last_move_blocked": False,
    }
    if isinstance(step, Interact | Craft | Smelt):
        return Command(goto="equip" if isinstance(step, Interact) else "craft", update=update)
    active = ActiveStep(step=step, later_steps=later_steps, failure_count=len(state["failures"]))
    return Command(
        goto="perform", update={**update, "steps": [step], "active_steps": [*active_steps, active]}
    )


def _set_step_overlay(context: Context, step: Step) -> None:
    interaction = Interaction.CRAFT if isinstance(step, Craft | Smelt) else None
    context.overlay.caption = str(step)
    context.overlay.interaction = step.interaction if isinstance(step, Interact) else interaction


def _request_plan(context: Context, state: AgentState, goal: Goal) -> list[Step]:
    if is_goal_met(context, goal):
        return []
    situation = build_situation(context, state, goal)
    with context.profiler.measure_call("planner"):
        steps = validate_steps(output := context.planner.plan(situation))
    context.events.emit_event(
        PlanEvent(goal=goal.text, inventory=dict(situation.inventory), steps=list(map(str, steps)))
    )
    if goal.build_condition() and not steps:
        raise PlanningError(f"The planner has no more steps, but the goal {goal.text!r} is not met.")
    if situation.accepts_success:
        success = output.success if isinstance(output, Plan) else None
        state["goal_check"] = GoalCheck.from_condition(success, context.player.observation)
    if not steps and (check := state.get("goal_check")):
        state["goal_check"] = None
        _require_goal_check(context, goal, check)
    return steps


def _require_goal_check(context: Context, goal: Goal, check: GoalCheck) -> None:
    if check.condition is None:
        return
    context.events.emit_event(
        GoalCheckEvent(goal=goal.text, condition=str(check.condition), is_met=check.is_met)
    )
    if not check.is_met:
        raise PlanningError(
            f"The planner has no more steps, but its own condition is false: {check.condition}."
        )


def equip(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["locate", "segment", "verify"]]:
    """Prepare for an `Interact` step: retrieve any station, hold the step's tool and start `progress`."""
    context, step = runtime.context, cast(Interact, state["steps"][0])
    context.crafter.retrieve_station()
    for assist in context.assists:
        assist.prepare_inventory(context, step)
    _equip_tool(context, step)
    context.perception.mask = None
    progress = StepProgress.from_step(step, context.player.observation, previous_try=state["progress"])
    progress.is_self_terminating = step.is_self_terminating and not state.get("is_open_ended")
    if progress.is_satisfied:
        return Command(goto="verify", update={"progress": progress, "stop_reason": "done"})
    if not context.policy_spec.uses_pointing:
        return Command(goto="segment", update={"progress": progress})
    if step.mark and step.mark.tick in context.player.history:
        return Command(goto="segment", update={"progress": progress, "candidates": [step.mark]})
    return Command(goto="locate", update={"progress": progress})


def _equip_tool(context: Context, step: Interact) -> None:
    """Hold `step.hold`. Without one, put away any block before mining: a localizer may point at it."""
    held_item = stack.item if (stack := context.player.observation.held) else None
    if step.hold:
        if held_item not in expand_tag(step.hold):
            context.crafter.equip_item(step.hold)
    elif step.interaction is Interaction.MINE and held_item in BLOCKS:
        context.crafter.equip_item(None)


def locate(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["segment", "execute", "explore"]]:
    """Query the localizer. Keep the current track if the result matches it, or else verify a new target."""
    context, memory, progress = runtime.context, state["spatial_memory"], get_progress(state)
    if not context.policy_spec.uses_pointing:
        return Command(goto="segment")
    points = locate_candidates(context, memory, progress.step.target)
    if associate_points(context, memory, progress, points):
        return Command(goto="execute")  # `segment` would clear the policy's memory
    candidates = locate_verified_targets(context, memory, progress.step.target, points)
    update = {"candidates": candidates, "view_exhausted": False}
    return Command(goto="segment" if candidates else "explore", update=update)


def segment(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["execute", "explore"]]:
    """Prompt the tracker and the policy with the best candidate that gives a mask.

    A policy that uses no pointing is reset, and given the step's text if it takes any.
    """
    context, progress = runtime.context, get_progress(state)
    if not context.policy_spec.uses_pointing:
        reset_policy(context)
        set_policy_goal(context, progress.step, context.frame, None)
        _equip_tool(context, progress.step)
        return Command(goto="execute")
    for mark in state["candidates"][:_MAX_SEGMENTED_CANDIDATES]:
        if segment_mark(context, state["spatial_memory"], progress.step, mark) is not None:
            prompt_policy(context, progress.step, mark)
            _equip_tool(context, progress.step)  # a search may have dug with another tool
            progress.start_track(mark)
            return Command(goto="execute")
    return Command(goto="explore", update={"view_exhausted": True, "last_move_blocked": False})


def execute(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["verify"]]:
    """Run one rollout of the policy on the current track."""
    context, progress = runtime.context, get_progress(state)
    stop_reason = run_rollout(context, state, progress)
    is_untracked = context.policy_spec.conditioning != "mask" and not progress.is_tracked
    if is_untracked and progress.is_self_terminating and check_arrival(context, progress.step):
        progress.is_satisfied, stop_reason = True, "done"
    return Command(goto="verify", update={"stop_reason": stop_reason})


def verify(
    state: AgentState, runtime: Runtime[Context]
) -> Command[Literal["plan", "locate", "execute", "collect", "explore"]]:
    """Evaluate the current step from the inventory, the counters and the pose."""
    context, progress, stop_reason = runtime.context, state["progress"], state.get("stop_reason", "stale")
    context.events.emit_event(VerifyEvent(ending=stop_reason, pose=context.player.observation.pose))
    if progress is None or progress.is_satisfied:  # `craft` and `perform` raise if they fail
        if progress and not any(assist.finish_step(context, progress) for assist in context.assists):
            context.player.wait(progress.step.wait, TURNING)
        return Command(goto="plan", update=_complete_step(context, state))
    if not context.policy_spec.uses_pointing and stop_reason in ("stale", "wrong", "harvested"):
        if stop_reason == "harvested":  # the policy keeps its memory, and collects its own drops
            progress.reset_target(context.player.observation)
            _equip_tool(context, progress.step)
        goals = update_goals(state["pending_goals"], context.player.observation)
        return Command(goto="execute", update={"pending_goals": goals})
    if stop_reason == "harvested":
        context.perception.mask = None
        return Command(goto="collect")
    if stop_reason == "stuck":
        state["spatial_memory"].last_target_estimate = None
        suggested_yaw = _retry_or_exclude_target(context, state)
        update = {"view_exhausted": True, "last_move_blocked": False, "suggested_yaw": suggested_yaw}
        return Command(goto="explore", update=update)
    is_attacking = progress.is_tracked and 0 < progress.attack_ticks < _MAX_UNCHECKED_ATTACK_TICKS
    return Command(goto="execute" if stop_reason == "stale" and is_attacking else "locate")


def _retry_or_exclude_target(context: Context, state: AgentState) -> float | None:
    """Return the yaw of a target that was not reached, if it has retries left. Otherwise exclude it."""
    memory, progress, player = state["spatial_memory"], get_progress(state), context.player
    pose, last_seen = player.observation.pose, progress.last_seen_mark
    if last_seen is None or last_seen.tick not in player.history:
        return None
    past_pose = player.history[last_seen.tick].pose
    if memory.is_underground:
        max_retries = _MAX_RETRIES_UNDERGROUND
    elif is_planner_step(state) and memory.find_nearest_sighting(progress.step.target, pose):
        max_retries = 0  # any instance satisfies a goal, and another one is known
    else:
        max_retries = _MAX_RETRIES
    progress.retry_count = progress.retry_count + 1 if progress.retry_count < max_retries else 0
    if progress.retry_count:
        x, z = camera.project_to_ground(past_pose, last_seen.point, max_distance=16)
        return camera.compute_bearing(pose, (x, pose.y, z))[1]
    if progress.step.interaction is not Interaction.HUNT:
        memory.exclude_target(past_pose, last_seen.point, player.tick)
    return None


def _complete_step(context: Context, state: AgentState) -> dict[str, Any]:
    step, *steps = state["steps"]
    goals, planner = update_goals(state["pending_goals"], context.player.observation), context.planner
    if active_steps := state["active_steps"]:
        parent = active_steps[-1].model_copy(update={"failure_count": len(state["failures"])})
        active_steps = [*active_steps[:-1], parent]
    elif not is_planner_step(state):
        goals = goals[1:]
    elif (
        goals and isinstance(step, Interact) and isinstance(planner, ReplansFreely) and planner.replans_freely
    ):
        steps = []
    return {
        "active_steps": active_steps,
        "pending_goals": goals,
        "steps": steps,
        "progress": None,
        "completed_steps": [*state["completed_steps"], CompletedStep.from_step(step, bool(active_steps))],
        "recent_failure_ticks": [],
    }


def collect(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["verify"]]:
    """Pick up the drops if the step counts items, and replace the tool if it broke."""
    context, memory, progress = runtime.context, state["spatial_memory"], get_progress(state)
    player, step = context.player, progress.step
    if step.until is None or step.until.has:
        DropCollector(context, state).collect_drops()
    progress.reset_target(player.observation)
    memory.last_target_estimate, memory.stalled_positions = None, []
    if not progress.is_satisfied:
        _equip_tool(context, step)
        pose = player.observation.pose
        player.turn_camera(min(pose.pitch, _MAX_RESTING_PITCH), pose.yaw, TURNING)
    goals = update_goals(state["pending_goals"], player.observation)
    return Command(goto="verify", update={"stop_reason": "lost", "pending_goals": goals})


def craft(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["verify", "craft"]]:
    """Craft or smelt. A furnace load takes up to 12,800 ticks, so the wait pauses for checkpoints."""
    context, start_tick = runtime.context, runtime.context.player.tick

    def should_pause() -> bool:
        is_checkpoint_due = (
            context.player.world_spec.is_restorable and context.checkpoints.is_checkpoint_due()
        )
        return is_checkpoint_due or context.should_interrupt(start_tick)

    match state["steps"][0]:
        case Craft(item=item, count=count):
            context.crafter.craft_item(item, count)
        case Smelt(item=item, count=count, fuel=fuel):
            context.crafter.smelt_item(item, count, fuel, should_pause)
    if context.crafter.pending_smelt:
        return Command(goto="craft")
    return Command(goto="verify", update={"stop_reason": "done"})
