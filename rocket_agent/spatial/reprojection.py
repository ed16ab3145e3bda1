"""Predicts how a frame changes when the camera rotates."""

import cv2
import numpy as np

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Frame, Pose
from rocket_agent.spatial import camera

# Excludes the hand and the HUD, and is visible before a turn of about 10° down or right.
_COMPARED_REGION = np.s_[70:240, 160:440]


def compute_rotation_homography(source: Pose, target: Pose) -> np.ndarray:
    """Return the matrix that maps a pixel of `source` to the pixel of `target` in the same direction."""
    source_intrinsics, target_intrinsics = (
        np.array([[focal_length, 0, FRAME_WIDTH / 2], [0, focal_length, FRAME_HEIGHT / 2], [0, 0, 1]])
        for focal_length in map(camera.compute_focal_length, (source, target))
    )
    rotation = camera.compute_axes(target) @ camera.compute_axes(source).T
    return target_intrinsics @ rotation @ np.linalg.inv(source_intrinsics)


def compute_warp_error(before: Frame, after: Frame, pose: Pose, pitch: float = 0, yaw: float = 0) -> float:
    """Return the mean pixel difference between `after` and `before`, rotated by `pitch` and `yaw` degrees.

    `pose` is that of `before`.
    """
    rotated = pose._replace(pitch=pose.pitch + pitch, yaw=pose.yaw + yaw)
    rotated = rotated.with_camera(pose.eye_height, pose.field_of_view)
    homography = compute_rotation_homography(pose, rotated)
    expected = cv2.warpPerspective(before, homography, (FRAME_WIDTH, FRAME_HEIGHT))
    return float(cv2.absdiff(expected[_COMPARED_REGION], after[_COMPARED_REGION]).mean())
