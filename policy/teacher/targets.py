"""Resolving a mask to the block, mob or position that it selects, and to an aim point on it."""

import math
from typing import NamedTuple

import numpy as np

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Cell, Interaction, Mask, Vector
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import UP, offset_cell
from rocket_agent.tools.controllers.waypoint_mask import MAX_WAYPOINT_DISTANCE
from rocket_agent.truth import GroundTruth, Traversability, View

_SAMPLING_WIDTH = 128  # masks are subsampled to about this width
_SHORE_RADIUS = 3  # blocks from lava within which to search for a cell to pour water on


class Target(NamedTuple):
    aim: Vector
    name: str | None = None  # None for a position that is no block or entity
    cell: Cell | None = None
    entity: int | None = None

    @property
    def is_door(self) -> bool:
        return self.name is not None and self.name.endswith("_door")


def resolve_mask_target(
    truth: GroundTruth, view: View, mask: Mask, interaction: Interaction
) -> Target | None:
    """Return the target that `mask` selects in `view` for `interaction`, or None.

    Among the objects with the mask's most frequent label, it is the one under the crosshair, or else the
    nearest. For `approach`, a mask that covers no object selects a position on the ground.
    """
    step = max(mask.shape[1] // _SAMPLING_WIDTH, 1)
    samples = np.s_[step // 2 :: step, step // 2 :: step]
    if not len(indices := np.flatnonzero(mask[samples])):
        samples, indices = np.s_[:, :], np.flatnonzero(mask)
    surfaces = view.surfaces[samples]
    rows, columns = np.divmod(indices, mask[samples].shape[1])
    if not len(rows):
        return None
    xs, ys = (
        (columns + 0.5) * FRAME_WIDTH / surfaces.shape[1],
        (rows + 0.5) * FRAME_HEIGHT / surfaces.shape[0],
    )
    masked = surfaces[rows, columns]
    label = int(np.bincount(view.labels[masked]).argmax())
    name = truth.label_names[label]
    if name in ("sky", "hand"):
        return (
            _create_position_target(view, xs.mean(), ys.mean())
            if interaction is Interaction.APPROACH
            else None
        )

    off_centre = np.hypot(xs - FRAME_WIDTH / 2, ys - FRAME_HEIGHT / 2) / camera.compute_focal_length(
        view.pose
    )
    depths = view.depth[samples][rows, columns]
    cost = depths * np.hypot(1, off_centre) * (1 + off_centre) + 1e3 * (view.labels[masked] != label)
    surface = masked[cost.argmin()]
    entity, cell = int(view.entities[surface]), tuple(view.cells[surface].tolist())
    hit = truth.crosshair()
    if hit and hit.name == name and hit.cell and off_centre.min() < 0.03:
        cell = hit.cell
    if entity:
        is_target_surface = view.entities == entity
    else:
        is_target_surface = view.labels == label
        for coordinates, coordinate in zip(view.cells.T, cell, strict=True):  # faster than `all(axis=1)`
            is_target_surface &= coordinates == coordinate
    is_on_target = is_target_surface[masked]
    if interaction is Interaction.APPROACH and is_on_target.sum() < 0.7 * np.count_nonzero(
        is_target_surface.take(surfaces)
    ):
        # A waypoint mask overlaps objects without covering them.
        return _create_position_target(view, xs.mean(), ys.mean())
    if not is_on_target.any():
        return None

    # The pixel nearest to the centroid is on the target, even if the centroid is occluded.
    xs, ys, depths = xs[is_on_target], ys[is_on_target], depths[is_on_target]
    central_index = np.hypot(xs - xs.mean(), ys - ys.mean()).argmin()
    x, y, z = (
        view.pose.eye
        + camera.compute_ray(view.pose, xs[central_index], ys[central_index]) * (depths[central_index] + 0.05)
    ).tolist()
    return Target((x, y, z), name, None if entity else cell, entity or None)


def _create_position_target(view: View, x: float, y: float) -> Target:
    east, south = camera.project_to_ground(view.pose, (x, y), MAX_WAYPOINT_DISTANCE)
    return Target((east, view.pose.y, south))


def update_target(truth: GroundTruth, target: Target) -> Target | None:
    """Return `target` at its current position in `truth`, or None if it no longer exists."""
    if target.entity:
        for entity in truth.entities():
            if entity.id == target.entity:
                x, y, z = entity.position
                return target._replace(aim=(x, y + 0.6 * entity.height, z))
        return None
    return None if target.cell and truth.block(target.cell) != target.name else target


def resolve_use_target(truth: GroundTruth, target: Target) -> Target:
    """Return where to aim in order to use `target`: `target` itself, except for lava and doors."""
    if target.cell and target.name == "lava" and truth.held() == "water_bucket":
        return _find_shore_target(truth, target.cell) or target
    if target.cell and target.is_door:
        above = offset_cell(target.cell, UP)
        x, y, z = upper = above if truth.block(above) == target.name else target.cell
        closed_door = Target((x + 0.5, y + 0.4, z + 0.5), target.name, upper)
        return _find_doorway_target(truth, upper, target.aim) or closed_door
    return target


def _find_shore_target(truth: GroundTruth, lava: Cell) -> Target | None:
    """Return a shore block near `lava`. Water must be poured there to flow over the lava's surface."""
    low = np.subtract(lava, (_SHORE_RADIUS, 0, _SHORE_RADIUS))
    cells = truth.footing(
        tuple(low.tolist()), (lava[0] + _SHORE_RADIUS + 1, lava[1] + 3, lava[2] + _SHORE_RADIUS + 1)
    )
    shore_cells = (
        np.argwhere((cells[:, :-1] == Traversability.SOLID) & (cells[:, 1:] == Traversability.OPEN)) + low
    )
    if not len(shore_cells):
        return None
    tops = shore_cells + np.array([0.5, 0.98, 0.5])
    distances = np.linalg.norm(tops - truth.pose().position, axis=1) + 1.5 * np.linalg.norm(
        shore_cells - lava, axis=1
    )
    cell = tuple(shore_cells[distances.argmin()].tolist())
    return Target(tuple(tops[distances.argmin()].tolist()), truth.block(cell), cell)


def _find_doorway_target(truth: GroundTruth, door: Cell, panel: Vector) -> Target | None:
    """Return a position behind the open `door`, offset from its `panel`, or None if the door is closed."""
    x, y, z = door
    neighbourhood = truth.footing((x - 1, y, z), (x + 2, y + 1, z + 2))[:, 0]
    (west, _), (doorway, south), (east, _) = neighbourhood
    if doorway != Traversability.OPEN:
        return None
    pose = truth.pose()
    forward_x, _, forward_z = camera.compute_ray(pose).tolist()
    if south == Traversability.OPEN and Traversability.OPEN not in (west, east):
        step_x, step_z, lateral_offset = 0.0, math.copysign(1, forward_z), abs(pose.x - x - 0.5)
    else:
        step_x, step_z, lateral_offset = math.copysign(1, forward_x), 0.0, abs(pose.z - z - 0.5)
    forward_offset = 2.0 if lateral_offset < 0.3 else 0.0  # align with the doorway first
    mid_x, mid_z = (
        coordinate + 0.5 + 0.2 * (coordinate + 0.5 - panel_coordinate)
        for coordinate, panel_coordinate in ((x, panel[0]), (z, panel[2]))
    )
    return Target((mid_x + forward_offset * step_x, y + 0.4, mid_z + forward_offset * step_z))
