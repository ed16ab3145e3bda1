"""Moves the player to an exact position, with only the pose as feedback."""

import math

from rocket_agent.game import Action, Vector
from rocket_agent.spatial.camera import wrap_degrees
from rocket_agent.tools.controllers.input import TURN_SPEED, InputController
from rocket_agent.tools.controllers.movement import SLIDE_TICKS

# Distances are in blocks.
_TOLERANCE, _DROP_TOLERANCE, _SWIMMING_TOLERANCE = 0.07, 0.12, 0.2
_STEP_LENGTH = 0.22  # of one tick of walking, including the slide; sneaking makes it 0.07
_MIN_TURNING_DISTANCE = 0.5  # nearer than this, the player strafes
_MAX_JUMP_DISTANCE = 1.2
_AIRBORNE_SLIDE_TICKS = 3.5
_MAX_RESTING_SPEED = 0.02  # blocks per tick
_BASE_TIMEOUT, _TIMEOUT_PER_BLOCK = 30, 12  # ticks


def steer_to_position(
    controls: InputController, position: Vector, is_sneaking: bool = False, is_swimming: bool = False
) -> bool:
    """Stop at `position`, which is in a straight line and at most one block up. Return False on a timeout.

    With `is_sneaking` the player does not fall off an edge. `is_swimming` is for a `position` in deep water.
    """
    x, y, z = position
    previous = controls.pose
    for _ in range(_BASE_TIMEOUT + round(_TIMEOUT_PER_BLOCK * math.dist(position, previous.position))):
        pose = controls.pose
        distance, is_above = math.hypot(x - pose.x, z - pose.z), pose.y > y + 0.01
        speed = math.dist(pose.position, previous.position)
        if distance < _TOLERANCE and speed < _MAX_RESTING_SPEED and abs(pose.y - y) < 0.01:
            return True
        if is_swimming and distance < _SWIMMING_TOLERANCE and y < pose.y < y + 1:
            return True
        slide_ticks = _AIRBORNE_SLIDE_TICKS if is_above else SLIDE_TICKS
        east = x - pose.x - slide_ticks * (pose.x - previous.x)
        south = z - pose.z - slide_ticks * (pose.z - previous.z)
        gap, turn = math.hypot(east, south), 0.0
        if distance > _MIN_TURNING_DISTANCE:
            bearing = math.degrees(math.atan2(pose.x - x, z - pose.z))
            turn = min(max(wrap_degrees(bearing - pose.yaw), -TURN_SPEED), TURN_SPEED)
        # The direction of the gap relative to the view, rounded to one of eight key combinations.
        angle = math.atan2(-east, south) - math.radians(pose.yaw + turn)
        is_moving = gap > (_DROP_TOLERANCE if is_above else 0.7 * _TOLERANCE)
        ahead, right = (
            is_moving * part / math.sin(math.pi / 8) for part in (math.cos(angle), math.sin(angle))
        )
        previous = pose
        controls.send_action(
            Action(
                forward=ahead > 1,
                back=ahead < -1,
                right=right > 1,
                left=right < -1,
                jump=pose.y < y + 0.8 if is_swimming else pose.y < y - 0.01 and distance < _MAX_JUMP_DISTANCE,
                sneak=is_sneaking or (gap < _STEP_LENGTH and pose.y == y),
                yaw=turn,
            )
        )
    return False
