"""Infers the eye height and the field of view from a player's input, since Minecraft reports neither."""

import math

from rocket_agent.game import (
    EYE_HEIGHT,
    FIELD_OF_VIEW,
    SNEAKING_EYE_HEIGHT,
    SPRINTING_FIELD_OF_VIEW,
    Action,
    Pose,
)
from rocket_agent.spatial.camera import step_field_of_view

# Blocks per tick. A wall or water ends a sprint, and shows as a low speed that does not rise.
_MIN_SPRINT_SPEED, _MIN_SPRINT_ACCELERATION = 0.11, 0.01


class CameraEstimator:
    """Follows one episode's actions and reported poses, tick by tick."""

    def __init__(self) -> None:
        self._previous_pose: Pose | None = None
        self._is_sprinting, self._speed = False, 0.0

    def estimate_pose(self, pose: Pose, action: Action, screen_open: bool) -> Pose:
        """Return the reported `pose` with the eye height and field of view that follow from `action`.

        `action` led to `pose`. With `screen_open`, its keys went to the screen instead of the player.
        """
        previous, action = self._previous_pose or pose, Action() if screen_open else action
        previous_speed, self._speed = self._speed, math.hypot(pose.x - previous.x, pose.z - previous.z)
        self._is_sprinting = (
            (self._is_sprinting or action.sprint)
            and action.forward
            and not (action.back or action.sneak)
            and self._speed > min(_MIN_SPRINT_SPEED, previous_speed + _MIN_SPRINT_ACCELERATION)
        )
        target = SPRINTING_FIELD_OF_VIEW if self._is_sprinting else FIELD_OF_VIEW
        self._previous_pose = pose.with_camera(
            SNEAKING_EYE_HEIGHT if action.sneak else EYE_HEIGHT,
            step_field_of_view(previous.field_of_view, target),
        )
        return self._previous_pose
