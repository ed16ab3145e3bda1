"""The controllers that walk to a position. `PolicySpec.navigation` selects one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Action, Interaction, Mask
from rocket_agent.graphs.loop.assists import WalkProgress
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.point_verification import TURNING
from rocket_agent.graphs.loop.rollout import play_policy_action, query_policy, reset_policy
from rocket_agent.graphs.loop.state import SharedState
from rocket_agent.parts import Cue
from rocket_agent.parts.specs import Navigation, get_policy_spec
from rocket_agent.spatial import camera
from rocket_agent.spatial.memory import PositionXZ
from rocket_agent.tools.controllers.input import TURN_SPEED, InputController
from rocket_agent.tools.controllers.walking import Walker
from rocket_agent.tools.controllers.waypoint_mask import project_waypoint, render_waypoint_mask

WALKING = "walking"  # the controller name of scripted walks
SCAN_PITCH = 8.0
_STALL_TICKS, _STALL_DISTANCE = 22, 1.0


@dataclass(frozen=True)
class WalkRequest:
    """The arguments of `navigation.walk_to_position`."""

    position: PositionXZ
    max_ticks: int
    should_stop: Callable[[], bool]
    tolerance: float


class Navigator(Protocol):
    def execute_walk(self, context: Context, state: SharedState, request: WalkRequest) -> bool:
        """Play ticks until `request` is met or stopped. Return False if the player is blocked."""

    def level_camera(self, context: Context) -> None:
        """Called during a walk, before a localizer query. Afterwards the frame must show what is ahead."""


class ScriptedNavigator:
    """Walks with a `Walker`, and so depends on neither the policy nor the tracker."""

    def execute_walk(self, context: Context, state: SharedState, request: WalkRequest) -> bool:
        should_stop = partial(_should_end_walk, context, state, request, WalkProgress())
        return self._create_walker(context).walk_to_position(
            request.position, request.max_ticks, should_stop, request.tolerance
        )

    def level_camera(self, context: Context) -> None:
        self._create_walker(context).stop()
        context.player.act(Action(pitch=SCAN_PITCH - context.player.observation.pose.pitch), TURNING)

    def _create_walker(self, context: Context) -> Walker:
        return Walker(InputController(context.player, WALKING))


class PolicyNavigator(ABC):
    """Prompts the policy to approach a mask, with the walk assists."""

    @abstractmethod
    def generate_masks(self, context: Context, position: PositionXZ) -> Iterator[Mask | None]:
        """Yield the prompt for `position` in the current frame, once before each policy tick."""

    def execute_walk(self, context: Context, state: SharedState, request: WalkRequest) -> bool:
        _face_position(context, request.position)
        reset_policy(context)
        walk, masks = WalkProgress(), self.generate_masks(context, request.position)
        for _ in range(request.max_ticks):
            if _should_end_walk(context, state, request, walk):
                return True
            if (
                len(walk.positions) > _STALL_TICKS
                and walk.measure_displacement(_STALL_TICKS) < _STALL_DISTANCE
            ):
                return False
            action = query_policy(context, next(masks), Interaction.APPROACH)
            for assist in context.assists:
                action = assist.adjust_walk_action(context, state, walk, action)
            play_policy_action(context, action)
            for assist in context.assists:
                assist.follow_walk_action(context, walk, action)
            context.crafter.close_screen()
        return True

    def level_camera(self, context: Context) -> None:  # noqa: B027
        """Do nothing: the policy looks at its mask, which is ahead."""


class DiscNavigator(PolicyNavigator):
    """Draws a disc at the position. It needs no tracker, but a policy that was trained on discs."""

    def generate_masks(self, context: Context, position: PositionXZ) -> Iterator[Mask | None]:
        while True:
            yield render_waypoint_mask(context.player.observation.pose, *position)


class MaskNavigator(PolicyNavigator):
    """Tracks the ground or landmark in the position's direction, as the released policy's labels did.

    The policy stops short of a masked object, so the tracker is prompted again at a point farther on.
    """

    _PROMPT_TICKS = 15
    _MIN_PROMPT_DISTANCE = 5.0  # blocks
    _BOX_HALF_SIZE = 40, 20  # pixels; without a box, the mask would be all of the visible ground
    _MAX_HEADING_ERROR = 30.0  # degrees

    def generate_masks(self, context: Context, position: PositionXZ) -> Iterator[Mask | None]:
        while True:
            yield self._prompt_tracker(context, position)
            for _ in range(self._PROMPT_TICKS - 1):
                # An assist that has used the tracker clears the mask.
                if (
                    context.perception.mask is None
                    or (mask := context.perception.update_track(context.frame)) is None
                ):
                    break
                yield mask

    def execute_walk(self, context: Context, state: SharedState, request: WalkRequest) -> bool:
        try:
            return super().execute_walk(context, state, request)
        finally:
            context.perception.mask = None  # it is not the mask of the step's target

    def _prompt_tracker(self, context: Context, position: PositionXZ) -> Mask | None:
        pose = context.player.observation.pose
        yaw = camera.compute_bearing(pose, (position[0], pose.y, position[1]))[1]
        distance = max(math.dist((pose.x, pose.z), position), self._MIN_PROMPT_DISTANCE)
        waypoint = camera.offset_position(pose, yaw, distance)
        if abs(camera.wrap_degrees(yaw - pose.yaw)) > self._MAX_HEADING_ERROR or pose.pitch > 40:
            _face_position(context, waypoint)
        x, y = project_waypoint(context.player.observation.pose, *waypoint)
        width, height = self._BOX_HALF_SIZE
        right, bottom = min(x + width, FRAME_WIDTH - 1), min(y + height, FRAME_HEIGHT - 1)
        box = max(x - width, 0), max(y - height, 0), right, bottom
        return context.perception.start_track(context.frame, Cue(points=((x, y),), box=box, fixed=True))


NAVIGATORS: dict[Navigation, Navigator] = {
    "script": ScriptedNavigator(),
    "mask": MaskNavigator(),
    "disc": DiscNavigator(),
}


def get_navigator(context: Context) -> Navigator:
    """Return `context.navigator` or, if that is None, the one that the policy's spec names."""
    return context.navigator or NAVIGATORS[get_policy_spec(context.policy).navigation]


def _should_end_walk(context: Context, state: SharedState, request: WalkRequest, walk: WalkProgress) -> bool:
    """Record the player's position in `walk`, and return whether it has arrived or must stop."""
    pose = context.player.observation.pose
    walk.positions.append((pose.x, pose.z))
    walk.remaining_distance = math.dist((pose.x, pose.z), request.position)
    return (
        walk.remaining_distance < request.tolerance
        or request.should_stop()
        or any(assist.should_interrupt_walk(context, state, walk) for assist in context.assists)
    )


def _face_position(context: Context, position: PositionXZ) -> None:
    pose = context.player.observation.pose
    pitch, yaw = camera.compute_bearing(pose, (position[0], pose.y, position[1]))
    context.player.turn_camera(min(pitch, 45), yaw, TURNING, TURN_SPEED)
