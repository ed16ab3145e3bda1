"""Finds lava near the player by color, and changes actions that would move the player into it."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import product

import numpy as np

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Action, Observation, Pose
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import Column, get_column
from rocket_agent.spatial.colors import is_lava

LAVA_SURVEY_RANGE = 8.0  # blocks
_ROWS, _COLUMNS = np.mgrid[2:306:4, 2:FRAME_WIDTH:4]  # above the hotbar and the status bars
_IS_OUTSIDE_HAND = (_COLUMNS < 430) | (_ROWS < 150)
_ROWS, _COLUMNS = _ROWS[_IS_OUTSIDE_HAND], _COLUMNS[_IS_OUTSIDE_HAND]
_MIN_SAMPLE_COUNT = 3  # in one column
_PLAYER_CORNERS = tuple(product((-0.3, 0.3), repeat=2))
_BRAKING_DISTANCE = 0.3  # blocks
# Blocks ahead, within which lava prevents a jump, a step down and a sprint. A sprinting jump covers four.
_JUMP_RANGE, _SNEAK_RANGE, _SPRINT_RANGE = 1.8, 2.4, 6.0
_PATH_HALF_WIDTH = 1.5  # blocks, to a column's center
_SURFACE_DEPTHS = np.arange(8) + 1 / 9  # of a lava source's surface below the feet
_MIN_CORRELATION = 0.6


def _project_samples(observation: Observation, ground_y: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rays that cross `ground_y` within range, the columns where they do, and their colors."""
    rays, eye = camera.compute_ray(observation.pose, _COLUMNS, _ROWS), np.array(observation.pose.eye)
    offsets = rays[:, ::2] * (eye[1] - ground_y) / np.maximum(-rays[:, 1:2], 1e-6)
    is_near = np.hypot(*offsets.T) < LAVA_SURVEY_RANGE
    columns = np.floor(eye[::2] + offsets[is_near]).astype(int)
    return rays[is_near], columns, observation.frame[_ROWS[is_near], _COLUMNS[is_near]]


def has_lava_color(observation: Observation) -> bool:
    """Return whether the frame of `observation` has the color of lava, outside the hand and the hotbar."""
    return bool(is_lava(observation.frame[_ROWS, _COLUMNS]).sum() >= _MIN_SAMPLE_COUNT)


def find_lava_columns(observation: Observation, ground_y: float, min_fraction: float = 0) -> set[Column]:
    """Return the nearby columns at which the rays to the lava in the frame cross the height `ground_y`.

    For lava in a pit, these are the pit's opening. `min_fraction` of a column's rays must end in lava.
    """
    if not has_lava_color(observation):
        return set()
    _, columns, colors = _project_samples(observation, ground_y)
    keys, indices = np.unique(columns @ (1, 1j), return_inverse=True)
    lava_counts = np.bincount(indices, is_lava(colors))
    is_found = lava_counts >= np.maximum(min_fraction * np.bincount(indices), _MIN_SAMPLE_COUNT)
    return {(int(key.real), int(key.imag)) for key in keys[is_found]}


def is_lava_below_feet(observation: Observation, other: Observation, column: Column) -> bool:
    """Return whether the lava that `observation` shows at `column` is below the player, and can be bridged.

    In one frame it looks the same as lava at foot level. `other` is a view from another eye height, and its
    texture matches only for the true height of the surface.
    """
    pose = observation.pose
    rays, columns, colors = _project_samples(observation, pose.y)
    is_selected = (columns == column).all(axis=1) & is_lava(colors)
    rays, values = rays[is_selected], colors[is_selected, 1]
    for depth in _SURFACE_DEPTHS:
        points = pose.eye + rays * (pose.eye_height + depth) / -rays[:, 1:2]
        x, y = camera.project_positions(other.pose, points).round().astype(int).T
        is_inside = (x >= 0) & (x < FRAME_WIDTH) & (y >= 0) & (y < FRAME_HEIGHT)
        pair = values[is_inside], other.frame[y[is_inside], x[is_inside], 1]
        has_texture = is_inside.sum() > 10 * _MIN_SAMPLE_COUNT and all(map(np.ptp, pair))
        if has_texture and np.corrcoef(*pair)[0, 1] > _MIN_CORRELATION:
            return True
    return False


def avoid_lava(pose: Pose, action: Action, lava_columns: Collection[Column], may_stop: bool = True) -> Action:
    """Return `action`, slowed to a sneak if it moves from `pose` toward one of `lava_columns`.

    Sneaking prevents a fall into a pool, or into a hole that the pool is about to fill. With `may_stop`, the
    movement keys are also released before the player touches the column, whose lava may be at foot level.
    """
    ahead, right = action.forward - action.back, action.right - action.left
    if not (lava_columns and (ahead or right)):
        return action
    yaw = math.radians(pose.yaw + action.yaw) + math.atan2(right, ahead)
    east, south = -math.sin(yaw), math.cos(yaw)
    offsets = np.array(list(lava_columns)) + 0.5 - (pose.x, pose.z)
    along, across = offsets @ (east, south), abs(offsets @ (south, -east))
    distance = along[(along > -0.3) & (across < _PATH_HALF_WIDTH)].min(initial=math.inf)
    if distance > _SPRINT_RANGE:
        return action
    is_sneaking = action.sneak or distance < _SNEAK_RANGE
    may_jump = distance > _JUMP_RANGE and not action.sprint
    action = replace(action, sprint=False, sneak=is_sneaking, jump=action.jump and may_jump)
    entered_columns = set(
        _list_touched_columns(pose.x + _BRAKING_DISTANCE * east, pose.z + _BRAKING_DISTANCE * south)
    )
    entered_columns.difference_update(_list_touched_columns(pose.x, pose.z))
    if may_stop and not entered_columns.isdisjoint(lava_columns):
        return replace(action, forward=False, back=False, left=False, right=False)
    return action


def _list_touched_columns(x: float, z: float) -> Iterable[Column]:
    return (get_column((x + dx, z + dz)) for dx, dz in _PLAYER_CORNERS)
