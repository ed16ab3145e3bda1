"""The teacher policy: aim at the target, walk up to it, and click."""

import math
from collections import deque
from dataclasses import replace

from rocket_agent.game import Action, Cell, Frame, Interaction, Mask, Pose, Vector
from rocket_agent.parts import World
from rocket_agent.parts.specs import Navigation, PolicySpec
from rocket_agent.policy.actions import MAX_TURN
from rocket_agent.policy.hotbar import find_masked_slot
from rocket_agent.policy.teacher.combat import keep_distance
from rocket_agent.policy.teacher.routes import Waypoint, find_next_waypoint
from rocket_agent.policy.teacher.targets import Target, resolve_mask_target, resolve_use_target, update_target
from rocket_agent.rules import BLOCKS
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.truth import RaycastHit, require_ground_truth

# In blocks. Mining stops next to the block, so that the drop lands within pickup range.
_STOP_DISTANCES = {
    Interaction.MINE: 1.15,
    Interaction.HUNT: 1.6,
    Interaction.USE: 2.4,
    Interaction.APPROACH: 1.0,
}
_GAIN = 0.55  # the fraction of the aiming error that is corrected per tick
_RELIABLE_REACH = 3.6  # blocks from the eye
_DOOR_CLICK_DISTANCE = 1.9  # blocks from a door, within which it is clicked
_ARRIVAL_RADIUS = 0.8  # blocks; a position target without a mask counts as reached within it
# A block that is no harder than this breaks at once, so it is approached first, to get its drop in range.
_FRAGILE_HARDNESS, _FRAGILE_REACH = 0.2, 2.0
_STALL_TICKS, _STALL_DISTANCE = 6, 0.15  # a player that approaches less in that time is blocked
_FLUIDS = ("water", "lava")


class Teacher:
    """A scripted policy with a student's limits: its camera speed, and only targets that a mask has shown."""

    spec = PolicySpec(interactions=frozenset(Interaction) - {Interaction.CRAFT}, navigation="disc")

    def __init__(self, *, navigation: Navigation = "disc") -> None:
        self.spec = replace(self.spec, navigation=navigation)

    def attach(self, world: World) -> None:
        self._truth = require_ground_truth(world, "The teacher")
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.target: Target | None = None
        self._distances: deque[float] = deque(maxlen=_STALL_TICKS)

    def act(self, frame: Frame, mask: Mask | None, interaction: Interaction | None) -> Action:
        if interaction is None or interaction is Interaction.CRAFT:
            return Action()
        if interaction is Interaction.SWITCH:
            return Action(hotbar=None if mask is None else find_masked_slot(mask))
        if mask is not None:
            self.target = (
                resolve_mask_target(self._truth, self._truth.view(frame), mask, interaction) or self.target
            )
        self.target = self.target and update_target(self._truth, self.target)
        if self.target and interaction is Interaction.USE:
            self.target = resolve_use_target(self._truth, self.target)
        if mask is None and self.target and self._has_reached(self.target):
            self.target = None
        return self._compute_action(self.target, interaction, frame) if self.target else Action()

    def _has_reached(self, target: Target) -> bool:
        """Return whether the player is at `target`, a position, which unlike a block never disappears."""
        return (
            not target.name
            and math.dist(target.aim[::2], self._truth.pose().position[::2]) <= _ARRIVAL_RADIUS
        )

    def _compute_action(self, target: Target, interaction: Interaction, frame: Frame) -> Action:
        pose, hit = self._truth.pose(), self._truth.crosshair()
        is_on_target = self._is_on_target(target, hit, frame)
        goal = _get_cell_centre(target.cell) if target.cell else target.aim
        stop_distance = _STOP_DISTANCES[interaction] if target.name not in (None, "item") else 0.2
        horizontal_distance = math.hypot(goal[0] - pose.x, goal[2] - pose.z)
        distance = math.dist(pose.eye, target.aim)
        # An open and a closed door look alike from the side, but not from directly in front.
        if interaction is Interaction.USE and target.is_door:
            stop_distance, is_on_target = 1.0, is_on_target and horizontal_distance < _DOOR_CLICK_DISTANCE
        # Lava or a fence may keep the player farther away, which suffices if the target is in reach.
        has_arrived = horizontal_distance <= stop_distance and (is_on_target or distance < 2.8)
        waypoint = None if has_arrived else find_next_waypoint(self._truth, goal, stop_distance)

        aim = (
            _get_cell_centre(waypoint.leaves_cell)
            if waypoint and waypoint.leaves_cell and not is_on_target
            else target.aim
        )
        action, error = _compute_camera_action(
            pose, aim, should_hold_aim=is_on_target and interaction is not Interaction.APPROACH
        )
        if waypoint and abs(camera.wrap_degrees(camera.compute_bearing(pose, aim)[1] - pose.yaw)) < 40:
            action = _add_movement_keys(
                action, pose, waypoint, may_jump=not (is_on_target and distance < 2.5)
            )
        if (
            interaction is Interaction.MINE and horizontal_distance < 0.85 and goal[1] < pose.y
        ):  # stay off the mined block
            action = replace(action, back=True, sneak=True, forward=False, sprint=False)
        if self._truth.block(get_cell((pose.x, pose.y + 1, pose.z))) == "water":
            action = replace(action, jump=True)

        hurt = bool(target.entity) and any(
            entity.hurt for entity in self._truth.entities() if entity.id == target.entity
        )
        if interaction is Interaction.HUNT:
            action = keep_distance(action, target.name, horizontal_distance, hurt)
        if is_on_target and interaction is Interaction.MINE:
            return replace(action, attack=not self._should_approach_first(target, horizontal_distance))
        if is_on_target and not self._truth.hand_busy():
            return replace(
                action,
                attack=interaction is Interaction.HUNT and not hurt,
                use=interaction is Interaction.USE,
            )
        if is_on_target or not hit or hit.cell == target.cell:
            return action
        return replace(action, attack=_is_obstructing(hit, interaction, distance, error))

    def _should_approach_first(self, target: Target, distance: float) -> bool:
        """Return whether `target`, at the crosshair and `distance` away, is fragile and can be approached."""
        self._distances.append(distance)
        is_blocked = len(self._distances) == _STALL_TICKS and self._distances[0] - distance < _STALL_DISTANCE
        block = BLOCKS.get(target.name or "")
        is_fragile = block is not None and block.hardness is not None and block.hardness <= _FRAGILE_HARDNESS
        return is_fragile and distance > _FRAGILE_REACH and not is_blocked

    def _is_on_target(self, target: Target, hit: RaycastHit | None, frame: Frame) -> bool:
        if target.name in _FLUIDS:  # the crosshair passes through these
            view = self._truth.view(frame)
            centre = view.depth.shape[0] // 2, view.depth.shape[1] // 2
            name = self._truth.label_names[view.labels[view.surfaces[centre]]]
            return name == target.name and view.depth[centre] < _RELIABLE_REACH
        if not hit or not target.name or hit.distance > _RELIABLE_REACH:
            return False
        return (hit.cell, hit.entity) == (target.cell, target.entity)


def _get_cell_centre(cell: Cell) -> Vector:
    return cell[0] + 0.5, cell[1] + 0.5, cell[2] + 0.5


def _is_obstructing(hit: RaycastHit, interaction: Interaction, distance: float, error: float) -> bool:
    """Return whether to break the block `hit`, which is `error` degrees from a target at `distance`."""
    if not hit.cell or error >= 20 or hit.distance >= distance + 0.5:
        return False
    is_foliage = hit.name.endswith("_leaves") and hit.distance < 2.5
    is_plant = BLOCKS[hit.name].hardness == 0 and interaction is not Interaction.APPROACH and distance < 4
    # The visible part of the target may be too thin to aim at until its neighbour is broken.
    is_occluder = interaction is Interaction.MINE and error < 2 and distance < _RELIABLE_REACH
    return is_foliage or is_plant or is_occluder


def _compute_camera_action(pose: Pose, position: Vector, should_hold_aim: bool) -> tuple[Action, float]:
    """Return a camera action toward `position`, and the aiming error in degrees.

    `should_hold_aim` sets the tolerance by the target's angular size.
    """
    pitch, yaw = camera.compute_bearing(pose, position)
    pitch_error, yaw_error = min(max(pitch, -85), 85) - pose.pitch, camera.wrap_degrees(yaw - pose.yaw)
    tolerance = (
        math.degrees(math.atan(0.16 / max(math.dist(pose.eye, position), 0.6))) if should_hold_aim else 1.0
    )
    turns = [
        0.0 if abs(error) < tolerance else min(max(_GAIN * error, -MAX_TURN), MAX_TURN)
        for error in (pitch_error, yaw_error)
    ]
    return Action(pitch=turns[0], yaw=turns[1]), math.hypot(pitch_error, yaw_error)


def _add_movement_keys(action: Action, pose: Pose, waypoint: Waypoint, may_jump: bool) -> Action:
    """Return `action` with the keys that move toward `waypoint` from `pose`, at any view direction."""
    angle = camera.wrap_degrees(camera.compute_bearing(pose, (waypoint.x, pose.y, waypoint.z))[1] - pose.yaw)
    forward, sideways = abs(angle) < 67.5, 22.5 < abs(angle) < 157.5
    return replace(
        action,
        forward=forward,
        back=abs(angle) > 112.5,
        left=sideways and angle < 0,
        right=sideways and angle > 0,
        jump=waypoint.jump and may_jump,
        sprint=forward and not waypoint.is_near_hazard,
        sneak=waypoint.should_sneak,
    )
