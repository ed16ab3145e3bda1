"""Estimates depth from two frames with known poses, by optical flow. No world reports depth."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Observation, Point, Pose, Vector
from rocket_agent.spatial import camera
from rocket_agent.spatial.reprojection import compute_rotation_homography

MAX_DEPTH = 64.0  # blocks; beyond it, the parallax of a crouch is about one pixel
SAMPLE_STRIDE = 8  # pixels between samples
_SAMPLES = np.s_[SAMPLE_STRIDE // 2 :: SAMPLE_STRIDE, SAMPLE_STRIDE // 2 :: SAMPLE_STRIDE]
_ROWS, _COLUMNS = (indices[_SAMPLES] for indices in np.mgrid[:FRAME_HEIGHT, :FRAME_WIDTH])
# The hotbar, the status bars, the held item and the crosshair do not move with the scene.
IS_OVERLAY = (_ROWS > 306) | ((_COLUMNS > 400) & (_ROWS > 200)) | ((_COLUMNS > 432) & (_ROWS > 148))
IS_OVERLAY |= np.hypot(_COLUMNS - FRAME_WIDTH / 2, _ROWS - FRAME_HEIGHT / 2) < SAMPLE_STRIDE
_MIN_BASELINE = 0.12  # blocks, perpendicular to a sample's ray
_MAX_EPIPOLAR_ERROR, _MAX_RELATIVE_EPIPOLAR_ERROR = 0.5, 0.1  # pixels, plus a fraction of the flow
_MIN_CORRELATION = 0.6  # of the texture in the two frames, after warping by the flow
_NOISE_VARIANCE = 3.0  # of a gradient; a blank surface does not correlate
_MIN_VALID_FRACTION = 0.6  # of a sample's 3 × 3 neighbourhood


class DepthView(NamedTuple):
    """The samples of a frame, which are `SAMPLE_STRIDE` pixels apart."""

    colors: NDArray[np.uint8]  # by row and column
    pose: Pose
    directions: NDArray[np.float64]  # unit vectors
    distances: NDArray[np.float64]  # from the eye, in blocks; NaN where the frames do not match

    @property
    def positions(self) -> NDArray[np.float64]:
        return self.pose.eye + self.directions * self.distances[..., None]

    def locate_point(self, point: Point, default_distance: float, max_distance: float) -> Vector:
        """Return a position just inside the surface at the pixel `point`, at most `max_distance` away.

        `default_distance` applies if the frames do not match there.
        """
        column, row = (value // SAMPLE_STRIDE for value in point)
        nearby = self.distances[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3]
        distance = default_distance if np.isnan(nearby).all() else min(np.nanmedian(nearby), max_distance)
        ray = camera.compute_ray(self.pose, *point)
        x, y, z = (self.pose.eye + ray / np.linalg.norm(ray) * (distance + 0.3)).tolist()
        return x, y, z


def estimate_depth(observation: Observation, other: Observation) -> DepthView:
    """Triangulate the frame of `observation` with that of `other`, which is a fraction of a block away.

    The sky, surfaces within about one block and most moving objects get no distance.
    """
    pose, focal_length = observation.pose, camera.compute_focal_length(observation.pose)
    image, other_image = (cv2.cvtColor(each.frame, cv2.COLOR_RGB2GRAY) for each in (observation, other))
    homography = compute_rotation_homography(other.pose, pose)
    other_image = cv2.warpPerspective(other_image, homography, (FRAME_WIDTH, FRAME_HEIGHT))
    image, other_image = cv2.pyrDown(image), cv2.pyrDown(other_image)
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    matcher.setFinestScale(0)
    half_size_flow = matcher.calc(image, other_image, None)  # type: ignore[call-overload]
    step = SAMPLE_STRIDE // 2
    flow = 2 * half_size_flow[step // 2 :: step, step // 2 :: step]

    # Without rotation, the flow is the inverse depth times a vector along the epipolar line.
    translation = camera.compute_axes(pose) @ np.subtract(pose.eye, other.pose.eye)
    pixel_offsets = np.dstack([_COLUMNS - FRAME_WIDTH / 2, _ROWS - FRAME_HEIGHT / 2])
    epipolar = focal_length * translation[:2] - (pixel_offsets + flow) * translation[2]
    parallax = np.linalg.norm(epipolar, axis=-1)
    inverse_depths = (flow * epipolar).sum(axis=-1) / np.maximum(parallax, 1e-6) ** 2
    errors = np.linalg.norm(flow - inverse_depths[..., None] * epipolar, axis=-1)
    is_valid = (
        (errors < _MAX_EPIPOLAR_ERROR + _MAX_RELATIVE_EPIPOLAR_ERROR * np.linalg.norm(flow, axis=-1))
        & (parallax > _MIN_BASELINE * focal_length)
        & (inverse_depths > -1 / MAX_DEPTH)
        & (_compute_correlation(image, other_image, half_size_flow) > _MIN_CORRELATION)
        & ~IS_OVERLAY
    )
    is_valid &= cv2.blur(is_valid.astype(np.float32), (3, 3)) > _MIN_VALID_FRACTION

    rays = camera.compute_ray(pose, _COLUMNS.ravel(), _ROWS.ravel()).reshape(*_ROWS.shape, 3)
    lengths = np.linalg.norm(rays, axis=-1)
    distances = np.minimum(lengths / np.maximum(inverse_depths, 1e-6), MAX_DEPTH)
    return DepthView(
        observation.frame[_SAMPLES], pose, rays / lengths[..., None], np.where(is_valid, distances, np.nan)
    )


def _compute_correlation(image: np.ndarray, other_image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Return the normalized cross-correlation of the images' vertical gradients around each sample.

    A crouch moves the camera along vertical edges, which therefore match at any depth.
    """
    warped = cv2.remap(other_image, flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
    first, second = (cv2.Sobel(each, cv2.CV_32F, 0, 1, ksize=1) for each in (image, warped))
    covariance, first_variance, second_variance = (
        cv2.blur(cv2.resize(product, _ROWS.shape[::-1], interpolation=cv2.INTER_AREA), (3, 3))
        for product in (first * second, first * first, second * second)
    )
    return covariance / (np.sqrt(np.abs(first_variance * second_variance)) + _NOISE_VARIANCE)
