"""The inner loop: policy, world and tracker, tick by tick."""

import numpy as np

from rocket_agent.game import Action, Interaction, Mask, Observation
from rocket_agent.graphs.loop.completion import has_arrived, has_used_target
from rocket_agent.graphs.loop.conditioning import get_predicted_target, has_target_prediction
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.point_verification import compute_reprojection_error
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.graphs.loop.world_stations import register_open_station
from rocket_agent.parts.capabilities import HasInterval, SupportsActionRecord
from rocket_agent.parts.validation import validate_action
from rocket_agent.runs.events import StopReason
from rocket_agent.steps import Mark

DEFAULT_ROLLOUT_TICKS = 30  # the paper's pointing interval
_UNCONFIRMED_ROLLOUT_TICKS = 10  # while `StepProgress.needs_confirmation`
_MAX_PREDICTION_JUMP = 25.0  # degrees; a predicted point that moves further is on another object


def run_rollout(context: Context, state: AgentState, progress: StepProgress) -> StopReason:
    """Play policy ticks on the current track until an event occurs or the tracker's interval elapses.

    Args:
        context: The episode's dependencies.
        state: The running node's state, which assists read.
        progress: The progress of the step, which must be updated by `track_progress` during the call.

    Returns:
        Why the rollout stopped.
    """
    tracker, player = context.tracker, context.player
    max_ticks = tracker.interval if isinstance(tracker, HasInterval) else DEFAULT_ROLLOUT_TICKS
    max_ticks = min(max_ticks, context.policy_spec.pointing_interval or max_ticks)
    if progress.needs_confirmation:
        max_ticks = min(max_ticks, _UNCONFIRMED_ROLLOUT_TICKS)
    initial_wrong_target_count = progress.wrong_target_count
    conditioning = context.policy_spec.conditioning
    if conditioning != "mask":  # the tracker's mask is of the goal frame, or of another node's object
        context.perception.mask, progress.ticks_since_mask = None, 0
        progress.is_tracked = has_target_prediction(context)
    last_seen: tuple[int, Mask] | None = None
    predicted_mark: Mark | None = None
    stop_reason: StopReason | None = None
    start_tick = player.tick
    reply_tick = player.tick  # at which the server has answered the last `use`
    for _ in range(max_ticks):
        action_tick = player.tick + 1
        if _play_rollout_tick(context, state, progress).use:
            reply_tick = action_tick + player.world_spec.server_delay
        progress.ticks_since_mask += 1
        if conditioning != "mask":
            predicted_mark = _follow_prediction(context, progress, action_tick - 1, predicted_mark)
        elif (mask := context.perception.update_track(context.frame)) is not None:
            progress.ticks_since_mask, progress.is_tracked, last_seen = 0, True, (player.tick, mask)
        if progress.is_self_terminating and has_arrived(progress.step, player, context.perception.mask):
            progress.is_satisfied = True
        if stop_reason := _find_stop_reason(progress, initial_wrong_target_count):
            break
        if context.should_interrupt(start_tick):
            break
    while player.tick < reply_tick:  # a screen must not open under the next controller
        previous = player.observation
        player.wait(1, "idle")
        _close_opened_screen(context, previous)
        progress.is_satisfied |= progress.is_self_terminating and has_used_target(
            progress.step, None, Action(), previous, player.observation
        )
    if last_seen:
        y, x = np.argwhere(last_seen[1]).mean(axis=0)
        progress.last_seen_mark = Mark(tick=last_seen[0], point=(int(x), int(y)))
    return "done" if progress.is_satisfied else stop_reason or "stale"


def query_policy(context: Context, mask: Mask | None, interaction: Interaction) -> Action:
    """Return the policy's action for the current frame, and set the overlay to its prompt or prediction."""
    overlay = context.overlay
    prompt = mask if context.policy_spec.conditioning == "mask" else None
    overlay.mask, overlay.interaction = prompt, interaction
    with context.profiler.measure_time("policy"):
        action = validate_action(context.policy.act(context.frame, prompt, interaction))
    if target := get_predicted_target(context):
        overlay.point, overlay.mask = target
    return action


def play_policy_action(context: Context, action: Action) -> None:
    """Play `action` as a tick of the controller `policy`, then clear the overlay's prompt."""
    if isinstance(context.policy, SupportsActionRecord):
        context.policy.record_action(action)
    context.player.act(action, "policy")
    context.overlay.mask = context.overlay.point = None


def reset_policy(context: Context) -> None:
    """Clear the policy's memory of earlier prompts."""
    context.policy.reset(context.derive_seed())


def _play_rollout_tick(context: Context, state: AgentState, progress: StepProgress) -> Action:
    player, mask, previous = context.player, context.perception.mask, context.player.observation
    action = policy_action = query_policy(context, mask, progress.step.interaction)
    for assist in context.assists:
        action = assist.adjust_rollout_action(context, state, progress, action)
    play_policy_action(context, action)
    _close_opened_screen(context, previous)
    for assist in context.assists:
        assist.follow_rollout_action(context, state, progress, policy_action)
    if progress.is_self_terminating and has_used_target(
        progress.step, mask, action, previous, player.observation
    ):
        progress.is_satisfied = True
    return action


def _follow_prediction(
    context: Context, progress: StepProgress, tick: int, last_mark: Mark | None
) -> Mark | None:
    """Use the policy's prediction for the frame of `tick` as the track, unless it jumps from `last_mark`.

    Returns:
        The latest accepted point of this rollout.
    """
    history, target = context.player.history, get_predicted_target(context)
    context.perception.mask = None
    if target is None or tick not in history:
        return last_mark
    if last_mark and last_mark.tick in history:
        past_pose, pose = history[last_mark.tick].pose, history[tick].pose
        if compute_reprojection_error(past_pose, last_mark.point, pose, target.point) > _MAX_PREDICTION_JUMP:
            return last_mark
    context.perception.mask, progress.ticks_since_mask = target.mask, 0
    progress.last_seen_mark = Mark(tick=tick, point=target.point)
    return progress.last_seen_mark


def _close_opened_screen(context: Context, previous: Observation) -> None:
    """Close a screen that opened on the tick after `previous`, and offer its station to the crafter."""
    player = context.player
    if player.observation.screen_open:
        click_pose = player.history.get(player.tick - player.world_spec.server_delay, previous).pose
        player.wait(player.world_spec.report_delay + 1, "crafter")  # until a counter reports what was opened
        register_open_station(context, previous, click_pose)
        context.crafter.close_screen()


def _find_stop_reason(progress: StepProgress, initial_wrong_target_count: int) -> StopReason | None:
    if progress.is_satisfied:
        return "done"
    if progress.is_harvested:
        return "harvested"
    if progress.is_stuck:
        return "stuck"
    if progress.wrong_target_count > initial_wrong_target_count:
        return "wrong"
    return "lost" if progress.is_track_lost and not progress.attack_ticks else None
