"""Spatial memory built from the player's own observations. All positions but its own are estimates."""

import math
from collections.abc import Callable, Iterable
from copy import copy
from typing import Self, TypeAlias

import numpy as np
from pydantic import BaseModel

from rocket_agent.game import Point, Pose, Vector
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import Column
from rocket_agent.spatial.sightings import Sighting
from rocket_agent.spatial.terrain_map import TerrainMap

PositionXZ: TypeAlias = tuple[float, float]  # x, z

VIEWPOINT_RADIUS = 1.5  # blocks
MAX_STALL_COUNT = 5
_VISIT_SPACING = 4.0  # blocks
_STALL_RADIUS = 2.0  # blocks
_EXCLUSION_TICKS = 900
_LAVA_TICKS = 300  # lava is recognized by color, so a record may be of a sheep or a fire
# An excluded target is modelled as a sphere with this radius, at this distance along its ray.
_EXCLUSION_RADIUS, _EXCLUSION_DEPTH = 1.3, 3.0
_SIGHTING_MERGE_RADIUS = 8.0
_MAX_SIGHTINGS = 32  # for each description


def _compute_unit_ray(pose: Pose, point: Point) -> np.ndarray:
    ray = camera.compute_ray(pose, *point)
    return ray / np.linalg.norm(ray)


class SpatialMemory(BaseModel):
    """Part of the graph's state. This class's path and its field names are stored in checkpoints."""

    terrain: TerrainMap = TerrainMap()
    visited_positions: list[Vector] = []  # oldest first
    obstacles: list[tuple[Vector, float]] = []  # where a move was blocked, and toward which yaw
    sightings: dict[str, list[Sighting]] = {}  # by description, oldest first
    viewpoints: dict[str, Vector] = {}  # underground: the last position from which a description was visible
    cave_frontiers: list[Vector] = []  # open positions that were seen underground, and not yet approached
    tried_cave_frontiers: list[Vector] = []
    backtrack_count: int = 0  # consecutive walks back along the path, toward one of `cave_frontiers`
    excluded_targets: list[tuple[int, Vector]] = []  # wrong or unreachable targets, each until a tick
    last_target_estimate: Sighting | None = None  # where the current target was last pointed at
    last_heading: float | None = None  # the yaw of the last move that was completed
    is_enclosed: bool = False  # the last scan showed little but soil and rock
    has_ceiling: bool = False  # so did the view overhead
    stall_count: int = 0  # blocked moves since the last one that covered some distance
    stalled_positions: list[Vector] = []  # where the latest walks ended, while those are all close together
    descent_start_y: float | None = None  # the height at which the player went underground
    last_lit_position: PositionXZ | None = None  # of the last torch, or of the descent
    lava_columns: list[tuple[int, Column]] = []  # near the player's path, each until a tick
    death_position: Vector | None = None  # where the player dropped items that it has not returned for
    cooldown_end_ticks: dict[str, int] = {}  # by interruption: the tick until which it does not run again

    @property
    def is_underground(self) -> bool:
        return self.descent_start_y is not None

    @property
    def has_searched(self) -> bool:
        """Whether the player has mapped any terrain or is in a mine."""
        return bool(self.terrain.searches) or self.is_underground

    def create_copy(self) -> Self:
        """Return a copy that can be changed independently. The containers' tuples are shared."""
        sightings = {description: [*positions] for description, positions in self.sightings.items()}
        return self.model_copy(update={name: copy(value) for name, value in self} | {"sightings": sightings})

    def record_position(self, pose: Pose) -> None:
        """Record `pose` as visited, unless it is within `_VISIT_SPACING` of the last record."""
        if (
            not self.visited_positions
            or math.dist(self.visited_positions[-1], pose.position) >= _VISIT_SPACING
        ):
            self.visited_positions.append((round(pose.x, 1), round(pose.y, 1), round(pose.z, 1)))

    def record_walk_end(self, pose: Pose) -> None:
        """Append `pose` to `stalled_positions`, which restarts beyond `_STALL_RADIUS` of its first entry."""
        is_same_position = (
            self.stalled_positions and math.dist(self.stalled_positions[0], pose.position) < _STALL_RADIUS
        )
        self.stalled_positions = [*(self.stalled_positions if is_same_position else ()), pose.position]

    def record_obstacle(self, pose: Pose, yaw: float) -> None:
        """Record that direction `yaw` is blocked at `pose`, and clear `last_heading`."""
        self.obstacles.append((pose.position, yaw))
        self.last_heading = None

    def update_lava_columns(self, seen_columns: Iterable[Column], tick: int) -> list[Column]:
        """Record `seen_columns` as lava at `tick`, and return all columns whose record has not expired."""
        expiry_ticks = {
            column: expiry_tick for expiry_tick, column in self.lava_columns if expiry_tick > tick
        }
        expiry_ticks |= dict.fromkeys(seen_columns, tick + _LAVA_TICKS)
        self.lava_columns = [(expiry_tick, column) for column, expiry_tick in expiry_ticks.items()]
        return list(expiry_ticks)

    def compute_novelty(self, pose: Pose, yaw: float, length: float, view_distance: float) -> float:
        """Return the path's mean distance from visited positions, over `view_distance` and capped at 1."""
        samples = [camera.offset_position(pose, yaw, length * fraction) for fraction in (1 / 3, 2 / 3, 1)]
        path = np.array([(x, pose.y, z) for x, z in samples])
        distances = np.linalg.norm(
            path[:, None] - np.array([*self.visited_positions, pose.position]), axis=2
        ).min(axis=1)
        return float(np.minimum(distances / view_distance, 1).mean())

    def compute_heading_alignment(self, yaw: float) -> float:
        """Return the cosine between `yaw` and `last_heading`, or 0. Straight paths reveal more terrain."""
        return 0 if self.last_heading is None else math.cos(math.radians(yaw - self.last_heading))

    def compute_obstacle_penalty(self, pose: Pose, yaw: float, radius: float) -> float:
        """Return the number of obstacles within `radius` of `pose`, weighted by alignment with `yaw`."""
        nearby_yaws = (
            obstacle_yaw
            for position, obstacle_yaw in self.obstacles
            if math.dist(position, pose.position) < radius
        )
        return sum(max(math.cos(math.radians(yaw - obstacle_yaw)), 0) for obstacle_yaw in nearby_yaws)

    def record_sighting(self, description: str, pose: Pose, point: Point) -> None:
        """Add a sighting of `description` at the pixel `point` from `pose`."""
        self.add_sighting(description, Sighting.from_point(pose, point))

    def set_target_estimate(self, pose: Pose, point: Point) -> None:
        """Update `last_target_estimate` with the pixel `point` from `pose`."""
        sighting, earlier = Sighting.from_point(pose, point), self.last_target_estimate
        self.last_target_estimate = sighting.fuse_with(earlier) if earlier else sighting

    def pop_target_yaw(self, description: str, pose: Pose) -> float | None:
        """Clear `last_target_estimate`, and return the yaw from `pose` toward it, or None if it is unset.

        A distant estimate becomes a sighting of `description`.
        """
        estimate, self.last_target_estimate = self.last_target_estimate, None
        if estimate is None:
            return None
        if math.dist(estimate.position, (pose.x, pose.z)) > 2 * _SIGHTING_MERGE_RADIUS:
            self.add_sighting(description, estimate)
        return camera.compute_bearing(pose, (estimate.x, pose.y, estimate.z))[1]

    def add_sighting(self, description: str, sighting: Sighting) -> None:
        """Add `sighting` in place of those of `description` near it, and keep the latest `_MAX_SIGHTINGS`."""
        self.remove_sightings(description, sighting.position)
        self.sightings[description] = [*self.sightings[description], sighting][-_MAX_SIGHTINGS:]

    def remove_sightings(self, description: str, position: PositionXZ) -> None:
        """Remove the sightings of `description` near `position`."""
        sightings = self.sightings.get(description, [])
        self.sightings[description] = [
            sighting
            for sighting in sightings
            if math.dist(sighting.position, position) > _SIGHTING_MERGE_RADIUS
        ]

    def close_cave_frontiers(self, is_tried: Callable[[Vector], bool]) -> None:
        """Move each frontier for which `is_tried` is true to `tried_cave_frontiers`, so it is tried once."""
        self.tried_cave_frontiers += filter(is_tried, self.cave_frontiers)
        self.cave_frontiers = [position for position in self.cave_frontiers if not is_tried(position)]

    def start_walk(self, description: str, destination: PositionXZ) -> None:
        """Remove the sightings of `description` at `destination`. One of uncertain range moves farther on."""
        followed = [each for each in self.sightings.get(description, []) if each.position == destination]
        self.close_cave_frontiers(lambda position: position[::2] == destination)
        self.remove_sightings(description, destination)
        self.sightings[description] += filter(None, map(Sighting.skip_near_half, followed))

    def invalidate_sightings(self, description: str, pose: Pose) -> None:
        """Remove the sightings of `description` near `pose`, and its viewpoint if reached or unreachable."""
        self.remove_sightings(description, (pose.x, pose.z))
        viewpoint = self.viewpoints.get(description)
        if viewpoint and (
            math.dist(viewpoint[::2], (pose.x, pose.z)) < VIEWPOINT_RADIUS
            or self.stall_count >= MAX_STALL_COUNT
        ):
            del self.viewpoints[description]

    def find_nearest_sighting(self, description: str, pose: Pose) -> PositionXZ | None:
        """Return the position of the sighting of `description` nearest to `pose`, or None."""
        positions = (sighting.position for sighting in self.sightings.get(description, []))
        return min(positions, key=lambda position: math.dist(position, (pose.x, pose.z)), default=None)

    def exclude_target(self, pose: Pose, point: Point, tick: int) -> None:
        """Exclude the target at the pixel `point` for a limited time after `tick`."""
        x, y, z = (pose.eye + _EXCLUSION_DEPTH * _compute_unit_ray(pose, point)).tolist()
        self.excluded_targets = [
            *(entry for entry in self.excluded_targets if entry[0] > tick),
            (tick + _EXCLUSION_TICKS, (x, y, z)),
        ]

    def is_excluded(self, pose: Pose, point: Point, tick: int) -> bool:
        """Return whether the ray through the pixel `point` hits a target that is excluded at `tick`."""
        ray = _compute_unit_ray(pose, point)
        offsets = (
            np.subtract(position, pose.eye)
            for expiry_tick, position in self.excluded_targets
            if expiry_tick > tick
        )
        return any(
            offset @ ray > 0 and np.linalg.norm(np.cross(offset, ray)) < _EXCLUSION_RADIUS
            for offset in offsets
        )
