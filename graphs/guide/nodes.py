"""The `guided` node: a guide points in place of the localizer, as in the paper's human-prompt setting."""

from dataclasses import asdict
from typing import Any, Literal

from langgraph.graph import END
from langgraph.runtime import Runtime
from langgraph.types import Command

from rocket_agent.errors import InputError, StepError
from rocket_agent.game import Interaction, Point
from rocket_agent.graphs.guide import PERSON, HandBack, Hold, Perform, Prompt, Turn
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.hooks import TakeoverRequested
from rocket_agent.graphs.loop.point_verification import TURNING
from rocket_agent.graphs.loop.rollout import run_rollout
from rocket_agent.graphs.loop.single_step import run_single_step
from rocket_agent.graphs.loop.state import GUIDED_NODE, AgentState, SharedState, is_planner_step
from rocket_agent.graphs.loop.state_tracking import track_progress
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.graphs.loop.target_tracking import prompt_policy
from rocket_agent.runs.events import PersonEvent, ReportEvent, StopReason
from rocket_agent.steps import BaseStep, Interact, Mark
from rocket_agent.tools.crafting.stations import PICKUP_DELAY
from rocket_agent.tools.trackers.prompt_validation import check_cue

_REPORTS: dict[StopReason, str] = {
    "done": "It was used.",
    "harvested": "Something was mined or killed.",
    "lost": "The tracker has lost the target.",
    "stuck": "The policy makes no more progress.",
}
_TURN_SPEED = 10  # degrees per tick


def guided(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["guided", "verify", "plan"]]:
    """Play one command of the guide. Its ticks count toward the current step."""
    context, progress = runtime.context, state["progress"]
    if not state["pending_goals"]:  # a step that the guide ordered; its caller takes the next command
        return Command[Any](goto=END)
    if progress:
        progress.reset_target(context.player.observation)  # the tracker will follow another object
    if play_next_command(context, state):
        return Command(goto="guided", update={"spots": state["spots"]})
    context.perception.mask = None
    # The guide may have gathered or spent any item, so a goal needs a new plan.
    if progress is None or (is_planner_step(state) and not progress.is_satisfied):
        return Command(goto="plan", update={"steps": []})
    context.overlay.caption, context.overlay.interaction = str(progress.step), progress.step.interaction
    return Command(goto="verify", update={"stop_reason": "lost"})


def play_next_command(context: Context, state: SharedState) -> bool:
    """Wait for the guide's next command, and play it.

    Returns:
        False if the guide handed back control, or if there is none, as in a guided run that is resumed.
    """
    if context.guide is None:
        return False
    context.profiler.stage, overlay = GUIDED_NODE, context.overlay
    overlay.caption, overlay.mask, overlay.point, overlay.interaction = "a person points", None, None, None
    context.checkpoints.request_checkpoint(GUIDED_NODE, required=True)
    command = context.guide.wait_for_command()
    context.events.emit_event(PersonEvent(order=type(command).__name__, **asdict(command)))
    if isinstance(command, HandBack):
        return False
    context.profiler.call_counts[PERSON] += 1
    try:
        with context.guide.allow_takeover():
            report = _execute_command(context, state, command)
    except StepError as error:
        report = str(error)
    except TakeoverRequested:  # by the next command
        return True
    if report:
        context.events.emit_event(ReportEvent(report=report))
    return True


def _execute_command(
    context: Context, state: SharedState, command: Prompt | Turn | Hold | Perform
) -> str | None:
    player = context.player
    match command:
        case Prompt():
            return _execute_prompt(context, state, command)
        case Perform(step):
            return _execute_step(context, state, step)
        case Turn(down, right):
            pose = player.observation.pose
            player.turn_camera(min(max(pose.pitch + down, -90), 90), pose.yaw + right, TURNING, _TURN_SPEED)
        case Hold(item):
            context.crafter.equip_item(item)
            player.wait(player.world_spec.report_delay, TURNING)
    return None


def _execute_step(context: Context, state: SharedState, step: BaseStep) -> str:
    step_state: dict[str, Any] = {"spatial_memory": state["spatial_memory"], "spots": state["spots"]}
    try:
        run_single_step(context, step_state, step)
        context.crafter.retrieve_station()  # so that the inventory shows it
    finally:
        state["spatial_memory"], state["spots"] = step_state["spatial_memory"], step_state["spots"]
    return f"Done: {step}."


def _execute_prompt(context: Context, state: SharedState, prompt: Prompt) -> str:
    """Run rollouts on `prompt`, with no localizer, and return how they ended."""
    if not context.policy_spec.uses_pointing:
        return "The policy takes no mask, so it cannot follow a point. Give it a step instead."
    player, mark = context.player, Mark(tick=prompt.frame, point=_get_prompt_point(context, prompt))
    if context.perception.start_track(player.history[prompt.frame].frame, prompt.cue) is None:
        return "The tracker finds nothing under those points."
    context.overlay.caption = f"{prompt.interaction} where a person pointed"
    step = Interact(interaction=prompt.interaction, target=PERSON)
    prompt_policy(context, step, mark)
    progress = StepProgress.from_step(step, player.observation)
    progress.start_track(mark)
    progress.is_self_terminating = step.interaction is Interaction.USE
    prompt_state = AgentState(spatial_memory=state["spatial_memory"], pending_goals=[step], progress=progress)
    with track_progress(player, progress):
        while (stop_reason := run_rollout(context, prompt_state, progress)) == "stale":
            pass
    if stop_reason == "harvested":
        player.wait(PICKUP_DELAY + player.world_spec.report_delay, TURNING)
    return _REPORTS[stop_reason]


def _get_prompt_point(context: Context, prompt: Prompt) -> Point:
    """Return the first point of `prompt`, or the centre of its box. Raises `StepError` if it is invalid."""
    if prompt.frame not in context.player.history:
        raise StepError(f"The frame of tick {prompt.frame} is not among those that are kept.")
    try:
        check_cue(prompt.cue, context.player.history[prompt.frame].frame)
    except InputError as error:
        raise StepError(str(error)) from None
    if prompt.cue.box and not prompt.cue.points:
        x0, y0, x1, y1 = prompt.cue.box
        return (x0 + x1) // 2, (y0 + y1) // 2
    return prompt.cue.points[0]
