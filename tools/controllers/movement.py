"""Stopping, walking and swimming, with only the pose as feedback."""

import math
from dataclasses import replace

from rocket_agent.errors import StepError
from rocket_agent.game import Action, Cell, Pose, Vector
from rocket_agent.rules.terrain import LAVA_RISK_LEVEL
from rocket_agent.spatial.block_grid import Column, get_cell
from rocket_agent.spatial.camera import compute_bearing, wrap_degrees
from rocket_agent.spatial.lava import avoid_lava, find_lava_columns
from rocket_agent.tools.controllers.input import InputController

JUMP = Action(jump=True)
# The first tick of a jump rises 0.42 in the open, 0.2 under a ceiling and 0.04 in water.
DRY_RISE, WET_RISE = 0.4, 0.1
STILL = 0.01  # blocks per tick; sinking in water is faster
ARRIVAL_DISTANCE = 0.2  # blocks
SLIDE_TICKS = 1.2  # after the keys are released, the player slides this multiple of its speed
WADING_DEPTH = 1.2  # blocks; if the player floats higher than this, standing submerges its eyes
SWIM_TIMEOUT = 200
WALKING_PITCH = 68.0  # the frame then spans from 2.5 blocks ahead to just behind the feet
_SWIMMING_PITCH = 35.0
_MAX_BLIND_TURN = 30.0  # degrees; after a larger turn, the ground ahead was not in the last frame


def step_and_measure(controls: InputController, action: Action) -> tuple[float, float]:
    """Send `action` for one tick, and return the horizontal distance and vertical change in blocks."""
    before = controls.pose
    controls.send_action(action)
    after = controls.pose
    return math.hypot(after.x - before.x, after.z - before.z), after.y - before.y


class LavaGuard:
    """Plays the steps of one short scripted walk, looking down at `pitch`, and keeps them out of lava."""

    def __init__(self, controls: InputController, pitch: float = WALKING_PITCH) -> None:
        self._controls, self._pitch = controls, pitch
        self._ground_y = controls.pose.y
        self.lava_columns: set[Column] = set()

    def inspect_view(self) -> None:
        """Add the lava in the current frame to `lava_columns`."""
        ground_y = min(self._ground_y, self._controls.pose.y)
        self.lava_columns |= find_lava_columns(self._controls.observation, ground_y)

    def take_step(self, action: Action) -> tuple[float, float]:
        """Like `step_and_measure`, but only turn until the ground ahead is in view, and stop before lava."""
        pose = self._controls.pose
        action = replace(action, pitch=self._pitch - pose.pitch)
        if abs(action.pitch) > 1 or abs(action.yaw) > _MAX_BLIND_TURN:
            action = Action(pitch=action.pitch, yaw=action.yaw, sneak=True)
        else:
            self.inspect_view()
        speed, rise = step_and_measure(self._controls, avoid_lava(pose, action, self.lava_columns))
        if rise == 0:
            self._ground_y = self._controls.pose.y
        return speed, rise


def wait_until_stationary(controls: InputController, ticks: int = 45) -> bool:
    """Wait up to `ticks` to stop, and return whether the player is on the ground. It may still be pushed."""
    level_ticks = 0  # two are required, because a jump is level for one tick at its apex
    for _ in range(ticks):
        horizontal, vertical = step_and_measure(controls, Action())
        level_ticks = level_ticks + 1 if vertical == 0 else 0
        if level_ticks >= 2 and horizontal < STILL:
            break
    return level_ticks >= 2


def compute_turn_action(pose: Pose, position: Vector) -> Action:
    """Return the turn from `pose` that aims at `position`. The yaw is kept if that is straight down."""
    pitch, yaw = compute_bearing(pose, position)
    return Action(pitch=pitch - pose.pitch, yaw=wrap_degrees(yaw - pose.yaw) if pitch < 89 else 0.0)


def look_at(controls: InputController, position: Vector) -> None:
    """Turn the camera to aim at `position`."""
    pose = controls.pose
    turn = compute_turn_action(pose, position)
    controls.turn_camera(pose.pitch + turn.pitch, pose.yaw + turn.yaw)


def walk_to(controls: InputController, position: Vector, ticks: int = 45, may_descend: bool = False) -> None:
    """Walk toward the nearby `position` for up to `ticks`, jump when blocked, and stop before lava.

    Below `LAVA_RISK_LEVEL` the player also sneaks to avoid falling off edges, unless `may_descend`.
    """
    guard, speed, blocked_ticks = LavaGuard(controls), 0.0, 0
    for _ in range(ticks):
        pose = controls.pose
        distance = math.hypot(position[0] - pose.x, position[2] - pose.z)
        if distance < ARRIVAL_DISTANCE:
            return
        forward = distance > SLIDE_TICKS * speed + ARRIVAL_DISTANCE / 2
        should_sneak = pose.y < LAVA_RISK_LEVEL and not may_descend
        should_jump = blocked_ticks > 1 and not should_sneak
        turn = compute_turn_action(pose, position).yaw
        speed, _ = guard.take_step(Action(forward=forward, sneak=should_sneak, jump=should_jump, yaw=turn))
        blocked_ticks = blocked_ticks + 1 if forward and speed < 3 * STILL else 0


def enter_cell(controls: InputController, cell: Cell, attempt_count: int = 3) -> bool:
    """Stop in the column of the adjacent `cell`. Return False if `attempt_count` walks miss it."""
    wait_until_stationary(controls)
    for _ in range(attempt_count):
        if get_cell(controls.pose.position)[::2] == cell[::2]:
            break
        walk_to(controls, (cell[0] + 0.5, cell[1], cell[2] + 0.5))
        wait_until_stationary(controls)
    return get_cell(controls.pose.position)[::2] == cell[::2]


def move_to_dry_ground(controls: InputController) -> None:
    """Stand with the head above water, swimming if needed. Raises `StepError` if no shore is reached."""
    if not (wait_until_stationary(controls) and _is_head_above_water(controls)):
        _swim_to_shore(controls)
        wait_until_stationary(controls)


def _is_head_above_water(controls: InputController) -> bool:
    floor_y = controls.pose.y
    if step_and_measure(controls, JUMP)[1] < WET_RISE and controls.wait_until(
        lambda: controls.pose.y > floor_y + WADING_DEPTH, 20, action=JUMP
    ):
        return False
    return wait_until_stationary(controls)


def _swim_to_shore(controls: InputController) -> None:
    """Swim opposite to the current yaw, and turn at banks that are too high to climb."""
    controls.turn_camera(_SWIMMING_PITCH, controls.pose.yaw + 180)
    guard, stuck_ticks = LavaGuard(controls, _SWIMMING_PITCH), 0
    for _ in range(SWIM_TIMEOUT):
        horizontal, vertical = guard.take_step(
            Action(forward=True, jump=True, yaw=100.0 if stuck_ticks == 20 else 0.0)
        )
        if vertical > DRY_RISE:
            return
        stuck_ticks = stuck_ticks % 20 + 1 if horizontal < 3 * STILL else 0
    raise StepError(f"The player is in deep water, and reached no shore in {SWIM_TIMEOUT} ticks.")
