"""The player's camera: projection between world coordinates and pixels."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Pose, Vector

_Pixels: TypeAlias = float | NDArray[np.intp]


def wrap_degrees(angle: float) -> float:
    """Return `angle` wrapped to the range [−180, 180)."""
    return (angle + 180.0) % 360.0 - 180.0


def compute_focal_length(pose: Pose) -> float:
    """Return the focal length of the camera of `pose`, in pixels of a full-size frame."""
    return FRAME_HEIGHT / 2 / math.tan(math.radians(pose.field_of_view / 2))


def step_field_of_view(current: float, target: float) -> float:
    """Return the field of view one tick after `current`. Minecraft halves the difference to `target`."""
    return target if abs(target - current) < 0.1 else (current + target) / 2


def compute_axes(pose: Pose) -> NDArray[np.float64]:
    """Return the right, down and forward unit vectors of `pose`, as rows."""
    pitch, yaw = math.radians(pose.pitch), math.radians(pose.yaw)
    sin_pitch, cos_pitch, sin_yaw, cos_yaw = math.sin(pitch), math.cos(pitch), math.sin(yaw), math.cos(yaw)
    return np.array(
        [
            [-cos_yaw, 0.0, -sin_yaw],
            [sin_yaw * sin_pitch, -cos_pitch, -cos_yaw * sin_pitch],
            [-sin_yaw * cos_pitch, -sin_pitch, cos_yaw * cos_pitch],
        ]
    )


def compute_ray(
    pose: Pose, x: _Pixels = FRAME_WIDTH / 2, y: _Pixels = FRAME_HEIGHT / 2
) -> NDArray[np.float64]:
    """Return the direction at depth 1 through pixel (`x`, `y`). Arrays give one row for each pixel."""
    focal_length = compute_focal_length(pose)
    right, down = (x - FRAME_WIDTH / 2) / focal_length, (y - FRAME_HEIGHT / 2) / focal_length
    return np.array([right, down, np.ones_like(right)]).T @ compute_axes(pose)


def project_position(pose: Pose, position: Vector) -> tuple[float, float] | None:
    """Return the pixel of `position`, which may be outside the frame, or None if it is behind `pose`."""
    right, down, depth = compute_axes(pose) @ np.subtract(position, pose.eye)
    if depth <= 0:
        return None
    focal_length = compute_focal_length(pose)
    return FRAME_WIDTH / 2 + focal_length * right / depth, FRAME_HEIGHT / 2 + focal_length * down / depth


def project_positions(pose: Pose, positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the x and y pixel of each of `positions`. Those behind `pose` are far outside the frame."""
    local = (positions - pose.eye) @ compute_axes(pose).T
    pixels = compute_focal_length(pose) * local[..., :2] / np.maximum(local[..., 2:], 1e-3)
    return np.where(local[..., 2:] > 0, np.add(pixels, (FRAME_WIDTH / 2, FRAME_HEIGHT / 2)), -FRAME_WIDTH)


def get_compass_direction(yaw: float) -> str:
    """Return the one of north, east, south and west that is nearest to `yaw`."""
    return ("south", "west", "north", "east")[round(yaw / 90) % 4]


def compute_bearing(pose: Pose, position: Vector) -> tuple[float, float]:
    """Return the pitch and yaw that aim the crosshair from `pose` at `position`."""
    x, y, z = (target - eye for target, eye in zip(position, pose.eye, strict=True))
    return math.degrees(math.atan2(-y, math.hypot(x, z))), math.degrees(math.atan2(-x, z))


def offset_position(pose: Pose, yaw: float, distance: float) -> tuple[float, float]:
    """Return the x and z that are `distance` blocks from `pose` in the direction `yaw`."""
    return pose.x - distance * math.sin(math.radians(yaw)), pose.z + distance * math.cos(math.radians(yaw))


def project_to_ground(pose: Pose, point: tuple[float, float], max_distance: float) -> tuple[float, float]:
    """Return the x and z where the ray through `point` reaches foot level, at most `max_distance` away."""
    east, up, south = compute_ray(pose, *point).tolist()
    depth = min(pose.eye_height / max(-up, 1e-6), max_distance / max(math.hypot(east, south), 1e-6))
    return pose.x + east * depth, pose.z + south * depth
