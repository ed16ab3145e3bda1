"""A mask that marks a position instead of an object, to prompt the policy to cross open ground."""

import math

import cv2
import numpy as np

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Mask, Point, Pose
from rocket_agent.spatial import camera

MAX_WAYPOINT_DISTANCE = 12.0  # blocks; a farther waypoint is drawn at this distance
_RADIUS = 12  # pixels


def project_waypoint(pose: Pose, x: float, z: float) -> Point:
    """Return the pixel of `x`, `z` at the height of the feet, seen from `pose` and clamped to the frame."""
    fraction = min(1.0, MAX_WAYPOINT_DISTANCE / max(math.hypot(x - pose.x, z - pose.z), 1e-6))
    offset = ((x - pose.x) * fraction, pose.y - pose.eye[1], (z - pose.z) * fraction)
    right, down, depth = camera.compute_axes(pose) @ offset
    scale = camera.compute_focal_length(pose) / max(depth, 1e-3)
    column = np.clip(FRAME_WIDTH / 2 + right * scale, _RADIUS, FRAME_WIDTH - _RADIUS)
    row = np.clip(FRAME_HEIGHT / 2 + down * scale, _RADIUS, FRAME_HEIGHT - _RADIUS)
    return int(column), int(row)


def render_waypoint_mask(pose: Pose, x: float, z: float) -> Mask:
    """Return a disc at `project_waypoint(pose, x, z)`."""
    mask = np.zeros((FRAME_HEIGHT, FRAME_WIDTH), dtype=np.uint8)
    cv2.circle(mask, project_waypoint(pose, x, z), _RADIUS, (1,), thickness=cv2.FILLED)
    return mask.view(np.bool_)
