"""Decides when an `approach` or `use` step without `until` is complete. Minecraft counts neither."""

import math
import re

import numpy as np

from rocket_agent.game import CROSSHAIR, Action, Interaction, Mask, Observation, Pose
from rocket_agent.player import Player
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import BLOCK_REACH
from rocket_agent.spatial.raycast import SCREEN_BLOCKS
from rocket_agent.steps import MAX_ARRIVAL_DISTANCE, Interact

_TOGGLED_BLOCK = re.compile(r"(door|gate|lever|button)s?\b", re.IGNORECASE)
_REST_TICKS, _REST_DISTANCE = 10, 0.1  # a player that moves less than this in that time has stopped
_NEAR_DISTANCE = 2.5  # blocks; a mask is near if it is as large as a block's face at this distance


def has_arrived(step: Interact, player: Player, mask: Mask | None) -> bool:
    """Return whether `step` is an approach, and the player is within its `within` of the target `mask`.

    A target above foot level appears too far, so it also counts if it is large and the policy has stopped.
    """
    if step.interaction is not Interaction.APPROACH or mask is None:
        return False
    pose, past = player.observation.pose, player.history.get(player.tick - _REST_TICKS)
    has_stopped = past is not None and math.dist(past.pose.position, pose.position) < _REST_DISTANCE
    return _estimate_distance(pose, mask) <= step.within or (has_stopped and _is_mask_near(pose, mask))


def has_used_target(
    step: Interact, mask: Mask | None, action: Action, previous: Observation, current: Observation
) -> bool:
    """Return whether `step` is a use, and an item was used, a screen opened or a door or switch clicked.

    `action` was chosen for the target `mask` at `previous`, and `current` is one or more ticks later.
    """
    if step.interaction is not Interaction.USE:
        return False
    # A placed block leaves the inventory at once. By its count, a held button has placed another.
    if _count_uses(current) > _count_uses(previous) or (
        action.use and previous.inventory - current.inventory
    ):
        return True
    if not (action.use and mask is not None and mask[CROSSHAIR[::-1]] and _TOGGLED_BLOCK.search(step.target)):
        return False
    return _estimate_distance(previous.pose, mask) < BLOCK_REACH or _is_mask_near(previous.pose, mask)


def _is_mask_near(pose: Pose, mask: Mask) -> bool:
    return bool(mask.sum() > (camera.compute_focal_length(pose) / _NEAR_DISTANCE) ** 2)


def _count_uses(observation: Observation) -> int:
    counters = observation.counters
    opened_count = sum(counters.get("custom", {}).get(stat, 0) for stat in SCREEN_BLOCKS)
    return opened_count + sum(counters.get("use_item", {}).values())


def _estimate_distance(pose: Pose, mask: Mask) -> float:
    """Return the horizontal distance to the lowest row of `mask`, assuming that it is at foot level."""
    y = int(np.flatnonzero(mask.any(axis=1))[-1])
    position = camera.project_to_ground(pose, (np.flatnonzero(mask[y]).mean(), y), MAX_ARRIVAL_DISTANCE)
    return min(math.dist(position, (pose.x, pose.z)), MAX_ARRIVAL_DISTANCE)
