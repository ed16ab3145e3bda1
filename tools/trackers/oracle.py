"""A tracker that reads the world's ground truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rocket_agent.game import Cell, Frame, Mask, Point
from rocket_agent.parts import Cue, World
from rocket_agent.tools.trackers.prompt_validation import check_cue
from rocket_agent.truth import View, require_ground_truth

# The x, y and z radius within which blocks of one kind are one object. Any other block is its own object.
_EXTENTS = {"log": (0, 6, 0), "door": (0, 1, 0), "water": (2, 0, 2), "lava": (2, 0, 2), "rail": (1, 0, 1)}


class TrackedObject(NamedTuple):
    """An entity, or the blocks of one kind around a cell."""

    label: int
    entity: int
    cell: Cell
    extent: Cell

    @classmethod
    def from_point(cls, view: View, point: Point, names: Sequence[str]) -> "TrackedObject | None":
        """Return the object at `point` of `view`, or None for the sky and the hand. `names` are labels."""
        surface = view.surfaces[point[1], point[0]]
        label = int(view.labels[surface])
        if names[label] in ("sky", "hand"):
            return None
        extent = _EXTENTS.get(names[label].rpartition("_")[2], (0, 0, 0))
        return cls(label, int(view.entities[surface]), tuple(view.cells[surface].tolist()), extent)

    def compute_mask(self, view: View) -> Mask | None:
        """Return the object's visible pixels in `view`, or None if there are none."""
        if self.entity:
            surfaces = view.entities == self.entity
        else:
            surfaces = (view.labels == self.label) & (abs(view.cells - self.cell) <= self.extent).all(axis=1)
        if not surfaces.any():
            return None
        mask = np.take(surfaces, view.surfaces)
        return mask if mask.any() else None


class OracleTracker:
    """Masks exactly the visible part of the entity, trunk, pool or block under the cue."""

    model_frames = 0

    def attach(self, world: World) -> None:
        self._truth = require_ground_truth(world, "The oracle tracker")
        self._tracked_object: TrackedObject | None = None

    def start(self, frame: Frame, cue: Cue) -> Mask | None:
        check_cue(cue, frame)
        x0, y0, x1, y1 = cue.box or (0, 0, 0, 0)
        point = cue.points[0] if cue.points else ((x0 + x1) // 2, (y0 + y1) // 2)
        self._tracked_object = TrackedObject.from_point(
            self._truth.view(frame), point, self._truth.label_names
        )
        return self.track(frame)

    def track(self, frame: Frame) -> Mask | None:
        return self._tracked_object.compute_mask(self._truth.view(frame)) if self._tracked_object else None
