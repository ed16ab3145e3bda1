"""Estimates of a target's horizontal position, as Gaussians. One view gives a bearing and a rough range."""

import math
from typing import NamedTuple

import numpy as np

from rocket_agent.game import Point, Pose
from rocket_agent.spatial import camera

_MAX_ESTIMATE_DISTANCE = 32.0  # blocks; assumed for a point near or above the horizon
_RELATIVE_RANGE_ERROR, _RELATIVE_LATERAL_ERROR = 0.55, 0.03
_MIN_ERROR = 1.0  # blocks; about a target's size
_MAX_MAHALANOBIS_DISTANCE = 3.0
_MIN_FOLLOWED_ERROR = 6.0  # blocks; a scan covers a smaller one


class Sighting(NamedTuple):
    """A mean position with standard deviations in blocks. The path and field order are stored."""

    x: float
    z: float
    range_error: float = _MIN_ERROR  # along `yaw`
    lateral_error: float = _MIN_ERROR
    yaw: float = 0.0  # away from the observer

    @classmethod
    def from_point(cls, pose: Pose, point: Point) -> "Sighting":
        """Return the estimate for the pixel `point` from `pose`, assuming roughly level ground."""
        x, z = camera.project_to_ground(pose, point, _MAX_ESTIMATE_DISTANCE)
        distance, yaw = math.hypot(x - pose.x, z - pose.z), camera.compute_bearing(pose, (x, pose.y, z))[1]
        errors = (
            max(each * distance, _MIN_ERROR) for each in (_RELATIVE_RANGE_ERROR, _RELATIVE_LATERAL_ERROR)
        )
        return cls(x, z, next(errors), next(errors), yaw)

    @property
    def position(self) -> tuple[float, float]:
        return self.x, self.z

    def _compute_axis(self) -> np.ndarray:
        return np.array([-math.sin(math.radians(self.yaw)), math.cos(math.radians(self.yaw))])

    def _compute_covariance(self) -> np.ndarray:
        along = np.outer(self._compute_axis(), self._compute_axis())
        return self.range_error**2 * along + self.lateral_error**2 * (np.eye(2) - along)

    def fuse_with(self, earlier: "Sighting") -> "Sighting":
        """Triangulate with `earlier`. Return this estimate alone if they conflict or have one bearing."""
        covariance, other = self._compute_covariance(), earlier._compute_covariance()
        offset, inverse = np.subtract(earlier.position, self.position), np.linalg.inv(covariance + other)
        # Range errors along one bearing are not independent, so averaging them would add false confidence.
        is_parallel = abs(camera.wrap_degrees(self.yaw - earlier.yaw)) < 5
        if is_parallel or offset @ inverse @ offset > _MAX_MAHALANOBIS_DISTANCE**2:
            return self
        gain = covariance @ inverse
        variances, axes = np.linalg.eigh(covariance - gain @ covariance)
        lateral_error, range_error = np.sqrt(variances.clip(_MIN_ERROR**2)).tolist()
        east, south = axes[:, 1] * math.copysign(1, axes[:, 1] @ self._compute_axis())
        x, z = (self.position + gain @ offset).tolist()
        return Sighting(x, z, range_error, lateral_error, math.degrees(math.atan2(-east, south)))

    def skip_near_half(self) -> "Sighting | None":
        """Return the estimate that remains once the way to the mean is searched, or None if it is small."""
        if self.range_error < _MIN_FOLLOWED_ERROR:
            return None
        x, z = (self.position + 1.2 * self.range_error * self._compute_axis()).tolist()
        return self._replace(x=x, z=z, range_error=self.range_error / 2)
