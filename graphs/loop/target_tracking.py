"""Starts a track from a point, and associates later localizer results with the current track."""

from rocket_agent.game import Interaction, Mask, Point, Pose
from rocket_agent.graphs.loop.completion import has_arrived
from rocket_agent.graphs.loop.conditioning import has_target_prediction, set_policy_goal
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.point_verification import TURNING, compute_reprojection_error
from rocket_agent.graphs.loop.rollout import reset_policy
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.parts import Cue
from rocket_agent.runs.events import SegmentEvent
from rocket_agent.spatial import camera
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import Interact, Mark

_KEY_FRAME_INTERVAL = 4  # ticks; a tracker runs its model at least this often
_MASK_MARGIN = 24  # pixels
_MAX_STATIC_ERROR, _MAX_MOB_ERROR = 12.0, 25.0  # degrees from the expected bearing of a target with no mask


def segment_mark(context: Context, memory: SpatialMemory, step: Interact, mark: Mark) -> Mask | None:
    """Prompt the tracker at `mark`, and return the mask in that frame. The policy's memory is kept."""
    observation = context.player.history[mark.tick]
    cue = Cue(points=(mark.point,), fixed=step.interaction is Interaction.MINE)
    mask = context.perception.start_track(observation.frame, cue)
    context.events.emit_event(SegmentEvent(mark=mark, area=0 if mask is None else int(mask.sum())))
    memory.set_target_estimate(observation.pose, mark.point)
    context.overlay.point = mark.point if mask is not None and mark.tick == context.player.tick else None
    return mask


def prompt_policy(context: Context, step: Interact, mark: Mark) -> None:
    """Reset the policy, and start it on `step` and the track that starts at `mark`.

    A goal-frame policy gets that one frame, and the camera turns back to its direction. A mask policy and
    the tracker run on each frame since `mark.tick`, and the camera turns back if the target is then lost.
    """
    history, perception, interaction = context.player.history, context.perception, step.interaction
    reset_policy(context)
    if context.policy_spec.conditioning != "mask":
        goal = history[mark.tick]
        context.player.turn_camera(goal.pose.pitch, goal.pose.yaw, TURNING)
        set_policy_goal(context, step, goal.frame, perception.mask)
        return
    for tick in range(mark.tick, context.player.tick):
        context.policy.act(history[tick].frame, perception.mask, interaction)
        perception.update_track(history[tick + 1].frame)
    if perception.mask is None:
        _face_lost_target(context, history[mark.tick].pose, mark.point)


def associate_points(
    context: Context, memory: SpatialMemory, progress: StepProgress, points: list[Point]
) -> bool:
    """Compare the localizer's new `points` with the current track, and prompt the tracker at a match.

    Returns:
        Whether to keep the current target. Two consecutive results without a match abandon it.
    """
    player, mask, last_seen = context.player, context.perception.mask, progress.last_seen_mark
    if last_seen is None or last_seen.tick not in player.history:
        return False
    if mask is not None and points and progress.attack_ticks and not progress.needs_confirmation:
        return True  # a new mask could move the crosshair, which resets the block's mining progress
    past_pose = player.history[last_seen.tick].pose
    if mask is None:
        max_error = _MAX_MOB_ERROR if progress.step.interaction is Interaction.HUNT else _MAX_STATIC_ERROR
        pose = player.observation.pose
        errors = {
            point: compute_reprojection_error(past_pose, last_seen.point, pose, point) for point in points
        }
        matches = sorted((point for point in points if errors[point] < max_error), key=errors.__getitem__)
    else:
        # A point next to the mask is on another object, unless repeated results show that the mask drifted.
        # A policy's predicted box is only approximate.
        is_approximate = progress.needs_confirmation or has_target_prediction(context)
        margins = (0, _MASK_MARGIN) if is_approximate else (0,)
        matches = [point for margin in margins for point in points if _is_near_mask(mask, point, margin)]
    if matches:
        mark = Mark(tick=player.tick, point=matches[0])
        mask = segment_mark(context, memory, progress.step, mark)
        set_policy_goal(context, progress.step, context.frame, mask)
        progress.start_track(mark)
        return mask is not None
    # With "A, or else B" as the target, other points may mean that A has come into view.
    if progress.needs_confirmation or (points and "or else" in progress.step.target):
        return False
    progress.needs_confirmation = True
    if progress.is_track_lost:
        _face_lost_target(context, past_pose, last_seen.point)
    return True


def check_arrival(context: Context, step: Interact) -> bool:
    """Return whether the approach `step` is complete, from a new mask. For a rollout that has no track."""
    if step.interaction is not Interaction.APPROACH:
        return False
    perception = context.perception
    points = perception.try_locate(context.frame, step.target)
    mask = perception.start_track(context.frame, Cue(points=(points[0],))) if points else None
    perception.mask = None
    return has_arrived(step, context.player, mask)


def _is_near_mask(mask: Mask, point: Point, margin: int) -> bool:
    x, y = point
    return bool(mask[max(y - margin, 0) : y + margin + 1, max(x - margin, 0) : x + margin + 1].any())


def _face_lost_target(context: Context, past_pose: Pose, point: Point) -> None:
    """Turn toward `point` as seen from `past_pose`, and track the turn's frames for a mask policy."""
    player = context.player
    x, z = camera.project_to_ground(past_pose, point, max_distance=16)
    pitch, yaw = camera.compute_bearing(player.observation.pose, (x, past_pose.y, z))
    start_tick = player.tick
    player.turn_camera(pitch, yaw, TURNING)
    if context.policy_spec.conditioning != "mask":
        return
    player.wait(_KEY_FRAME_INTERVAL, TURNING)
    for tick in range(start_tick, player.tick):
        context.perception.update_track(player.history[tick + 1].frame)
