"""Movement and collision with Minecraft's constants, and ray casting against blocks."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from rocket_agent.game import Vector
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.worlds.voxel.blocks import COLLISIONS, BlockShape, Cuboid
from rocket_agent.worlds.voxel.grid import Grid

GRAVITY, JUMP_SPEED = 0.08, 0.42
_AIR_DRAG, _FALL_DRAG, _GROUND_DRAG = 0.91, 0.98, 0.91 * 0.6
_FLUIDS = {"water": (0.8, GRAVITY / 16), "lava": (0.5, GRAVITY / 4)}  # drag, gravity
_CONTACT_EPSILON = 1e-7


@njit(cache=True)
def _clip_movement(
    states: np.ndarray, shapes: np.ndarray, box: np.ndarray, axis: int, displacement: float
) -> float:
    """Return `displacement` along `axis`, shortened by collisions of `box`. The map's sides are solid."""
    if axis != 1:
        displacement = min(max(displacement, -box[axis]), states.shape[axis] - box[axis + 3])
    low, high = box[:3].copy(), box[3:].copy()
    low[axis] += min(displacement, 0.0)
    high[axis] += max(displacement, 0.0)
    low[1] -= 0.5  # a fence's collision shape extends above its cell
    for x in range(max(int(low[0]), 0), min(int(high[0]) + 1, states.shape[0])):
        for y in range(max(int(low[1]), 0), min(int(high[1]) + 1, states.shape[1])):
            for z in range(max(int(low[2]), 0), min(int(high[2]) + 1, states.shape[2])):
                cell = (x, y, z)
                for shape in shapes[states[x, y, z]]:
                    if shape[4] == 0:
                        break
                    overlaps_other_axes = True
                    for other in ((axis + 1) % 3, (axis + 2) % 3):
                        overlaps_other_axes &= box[other] + _CONTACT_EPSILON < cell[other] + shape[other + 3]
                        overlaps_other_axes &= box[other + 3] - _CONTACT_EPSILON > cell[other] + shape[other]
                    gap_ahead = cell[axis] + shape[axis] - box[axis + 3]
                    gap_behind = cell[axis] + shape[axis + 3] - box[axis]
                    if overlaps_other_axes and displacement > 0 and gap_ahead > -_CONTACT_EPSILON:
                        displacement = min(displacement, max(gap_ahead, 0.0))
                    elif overlaps_other_axes and displacement < 0 and gap_behind < _CONTACT_EPSILON:
                        displacement = max(displacement, min(gap_behind, 0.0))
    return displacement


@njit(cache=True)
def _resolve_collisions(
    states: np.ndarray, shapes: np.ndarray, cuboid: Cuboid, displacement: Vector
) -> Vector:
    """Move vertically, then along the faster and the slower horizontal axis."""
    box, clipped = np.array(cuboid), np.zeros(3)
    for axis in (1, 2, 0) if abs(displacement[0]) < abs(displacement[2]) else (1, 0, 2):
        if displacement[axis]:
            clipped[axis] = _clip_movement(states, shapes, box, axis, displacement[axis])
            box[axis] += clipped[axis]
            box[axis + 3] += clipped[axis]
    return clipped[0], clipped[1], clipped[2]


@njit(cache=True)
def intersect_cuboid(start: Vector, direction: Vector, cuboid: Cuboid) -> tuple[float, int]:
    """Return the distance at which a ray enters `cuboid` (infinite for a miss), and the hit face's axis."""
    entry_distance, exit_distance, face_axis = 0.0, math.inf, 1
    for axis in range(3):
        component = direction[axis] if direction[axis] else 1e-12
        a, b = (cuboid[axis] - start[axis]) / component, (cuboid[axis + 3] - start[axis]) / component
        if min(a, b) > entry_distance:
            entry_distance, face_axis = min(a, b), axis
        exit_distance = min(exit_distance, max(a, b))
    return (entry_distance if entry_distance <= exit_distance else math.inf), face_axis


@njit(cache=True)
def cast_ray(
    states: np.ndarray, shapes: np.ndarray, start: Vector, direction: Vector, max_distance: float
) -> tuple[float, int, int, int, int]:
    """Return the distance, cell x, y, z and face axis of the first of `shapes` that a ray hits.

    The ray runs from `start` along the unit vector `direction`. The distance is infinite if there is no hit
    within `max_distance`.
    """
    x, y, z = math.floor(start[0]), math.floor(start[1]), math.floor(start[2])
    while True:
        local_start = (start[0] - x, start[1] - y, start[2] - z)
        nearest, face_axis = math.inf, 1
        if 0 <= x < states.shape[0] and 0 <= y < states.shape[1] and 0 <= z < states.shape[2]:
            for cuboid in shapes[states[x, y, z]]:
                entry, axis = intersect_cuboid(
                    local_start, direction, (cuboid[0], cuboid[1], cuboid[2], cuboid[3], cuboid[4], cuboid[5])
                )
                if cuboid[4] > 0 and entry < nearest:
                    nearest, face_axis = entry, axis
        if nearest <= max_distance:
            return nearest, x, y, z, face_axis
        exit_distance, exit_axis = math.inf, 0
        for axis in range(3):
            if direction[axis]:
                distance = ((direction[axis] > 0) - local_start[axis]) / direction[axis]
                if distance < exit_distance:
                    exit_distance, exit_axis = distance, axis
        if exit_distance > max_distance:
            return math.inf, x, y, z, face_axis
        step = 1 if direction[exit_axis] > 0 else -1
        x, y, z = x + step * (exit_axis == 0), y + step * (exit_axis == 1), z + step * (exit_axis == 2)


def has_line_of_sight(grid: Grid, start: Vector, end: Vector) -> bool:
    """Return whether no collision shape in `grid` lies between `start` and `end`."""
    distance = math.dist(start, end)
    x, y, z = ((b - a) / (distance or 1) for a, b in zip(start, end, strict=True))
    return cast_ray(grid.states, COLLISIONS, start, (x, y, z), distance)[0] > distance


def are_cuboids_overlapping(a: Cuboid, b: Cuboid) -> bool:
    """Return whether `a` and `b` overlap by more than `_CONTACT_EPSILON` on every axis."""
    return all(
        a[axis] + _CONTACT_EPSILON < b[axis + 3] and b[axis] + _CONTACT_EPSILON < a[axis + 3]
        for axis in range(3)
    )


@dataclass(kw_only=True)
class Body:
    """An axis-aligned bounding box with a velocity in blocks per tick."""

    x: float
    y: float
    z: float
    width: float
    height: float
    yaw: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    vz: float = 0.0
    on_ground: bool = False
    is_blocked: bool = False  # it collided horizontally on its last move
    fall_distance: float = 0.0

    @property
    def position(self) -> Vector:
        return self.x, self.y, self.z

    @property
    def step_height(self) -> float:
        """The height of the tallest obstacle that the body walks onto."""
        return 0.0

    def get_bounding_box(self, margin: float = 0.0, y_offset: float = 0.0) -> Cuboid:
        """Return the bounding box, widened horizontally by `margin` and raised by `y_offset`."""
        half = self.width / 2 + margin
        return (
            self.x - half,
            self.y + y_offset,
            self.z - half,
            self.x + half,
            self.y + y_offset + self.height,
            self.z + half,
        )

    def get_fluid(self, grid: Grid) -> str | None:
        """Return the fluid at the body's feet, or None. A full cell's surface is 1/9 below its top."""
        block = grid[get_cell((self.x, self.y + 0.11, self.z))]
        return block.name if block.shape is BlockShape.FLUID else None

    def add_velocity(self, forward: float, left: float) -> None:
        """Add `forward` and `left`, which are relative to the yaw, to the horizontal velocity."""
        sin, cos = math.sin(math.radians(self.yaw)), math.cos(math.radians(self.yaw))
        self.vx += left * cos - forward * sin
        self.vz += forward * cos + left * sin

    def simulate_movement(
        self, grid: Grid, forward: float, left: float, speed: float, jump: bool, avoid_edges: bool = False
    ) -> float:
        """Simulate one tick, and return the height of a fall that ended in it, or 0.

        `forward` and `left` are inputs from −1 to 1. With `avoid_edges`, the body does not walk off an edge.
        """
        fluid, was_on_ground = self.get_fluid(grid), self.on_ground
        is_wading = (
            was_on_ground and grid[get_cell((self.x, self.y + 1, self.z))].shape is not BlockShape.FLUID
        )
        is_shallow = fluid and is_wading and 4 <= grid[get_cell(self.position)].level <= 7
        if jump and fluid and not is_shallow:
            self.vy += 0.04
        elif jump and was_on_ground:
            self.vy = JUMP_SPEED
        acceleration = (speed if was_on_ground and not fluid else 0.02 if fluid else speed / 5) / max(
            math.hypot(forward, left), 1
        )
        self.add_velocity(forward * acceleration, left * acceleration)
        if avoid_edges and was_on_ground:
            self._stop_at_edges(grid)
        fall_height = self.apply_velocity(grid)

        if fluid:
            drag, gravity = _FLUIDS[fluid]
            self.vx, self.vy, self.vz = self.vx * drag, self.vy * drag - gravity, self.vz * drag
            self.fall_distance = 0.0
            # Swimming into a block at the surface boosts the body out of the fluid.
            if (
                self.is_blocked
                and grid[get_cell((self.x, self.y + 0.6, self.z))].shape is not BlockShape.FLUID
            ):
                self.vy = 0.3
            return 0.0
        drag = _GROUND_DRAG if was_on_ground else _AIR_DRAG
        self.vx, self.vy, self.vz = self.vx * drag, (self.vy - GRAVITY) * _FALL_DRAG, self.vz * drag
        return fall_height

    def apply_velocity(self, grid: Grid) -> float:
        """Move by the velocity, with collisions. Return the height of a fall that ended, or 0."""
        displacement = vx, vy, vz = tuple(
            speed if abs(speed) >= 0.003 else 0.0 for speed in (self.vx, self.vy, self.vz)
        )
        dx, dy, dz = _resolve_collisions(grid.states, COLLISIONS, self.get_bounding_box(), displacement)
        if self.step_height and (self.on_ground or vy < dy) and (dx, dz) != (vx, vz):
            step = self._compute_step(grid, (vx, vy, vz))
            if math.hypot(step[0], step[2]) > math.hypot(dx, dz) + _CONTACT_EPSILON:
                dx, dy, dz = step
        # Rounding keeps a body that rests on a block exactly on it.
        self.x, self.y, self.z = self.x + dx, round(self.y + dy, 9), self.z + dz
        self.on_ground, self.is_blocked = vy < dy, (dx, dz) != (vx, vz)
        self.vx, self.vy, self.vz = vx * (dx == vx), vy * (dy == vy), vz * (dz == vz)
        fall_height = self.fall_distance - min(dy, 0.0)
        self.fall_distance = 0.0 if self.on_ground else fall_height
        return fall_height if self.on_ground else 0.0

    def _compute_step(self, grid: Grid, displacement: Vector) -> Vector:
        """Return the result of `displacement` if the body first rises by `step_height`, and then descends."""
        (vx, vy, vz), box = displacement, np.array(self.get_bounding_box())

        def move_box(movement: Vector) -> Vector:
            clipped = _resolve_collisions(grid.states, COLLISIONS, tuple(box.tolist()), movement)
            box[:] += np.tile(clipped, 2)
            return clipped

        rise = move_box((0.0, self.step_height, 0.0))[1]
        dx, _, dz = move_box((vx, 0.0, vz))
        return dx, rise + move_box((0.0, vy - rise, 0.0))[1], dz

    def _stop_at_edges(self, grid: Grid) -> None:
        def is_unsupported(dx: float, dz: float) -> bool:
            x0, y0, z0, x1, y1, z1 = self.get_bounding_box()
            moved_box = (x0 + dx, y0, z0 + dz, x1 + dx, y1, z1 + dz)
            return _resolve_collisions(grid.states, COLLISIONS, moved_box, (0.0, -0.6, 0.0))[1] == -0.6

        if is_unsupported(self.vx, 0.0):
            self.vx = 0.0
        if is_unsupported(self.vx, self.vz):
            self.vz = 0.0
