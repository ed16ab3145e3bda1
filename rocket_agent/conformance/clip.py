"""The test frames for localizers, trackers and policies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from rocket_agent.conformance.harness import SEED
from rocket_agent.game import Action, Box, Frame, Mask, Point
from rocket_agent.parts.capabilities import Privileged
from rocket_agent.scene import Scene
from rocket_agent.spatial import camera

# A tree trunk on flat grass, in front of a wall that occludes the terrain.
_SCENE = Scene(
    biome="plains",
    commands=(
        "/fill ~-16 ~-1 ~-2 ~16 ~-1 ~9 grass_block",
        "/fill ~-16 ~ ~-2 ~16 ~12 ~9 air",
        "/fill ~-16 ~ ~9 ~16 ~12 ~9 stone",
        "/fill ~-3 ~ ~5 ~-3 ~2 ~5 oak_log",
    ),
)
_TRUNK_CORNERS = tuple(product((-3, -2), (0, 3), (5, 6)))
_TURN_COUNT = 5


@dataclass(frozen=True)
class Clip:
    """A few consecutive `frames`, and a `target` that is clearly visible in the first."""

    frames: Sequence[Frame]
    target: str  # the description passed to a localizer
    box: Box  # the target's bounding box in the first frame; its centre is on the target

    @property
    def point(self) -> Point:
        x0, y0, x1, y1 = self.box
        return (x0 + x1) // 2, (y0 + y1) // 2

    @property
    def mask(self) -> Mask:
        x0, y0, x1, y1 = self.box
        mask = np.zeros(self.frames[0].shape[:2], bool)
        mask[y0:y1, x0:x1] = True
        return mask


def render_voxel_clip(part: Any) -> Clip:
    """Return a clip that turns toward an oak log. A privileged `part` is attached to its world."""
    from rocket_agent.worlds.voxel.world import VoxelWorld  # Numba is slow to import

    world = VoxelWorld()
    if isinstance(part, Privileged):
        part.attach(world)
    first = world.reset(SEED, _SCENE)
    frames = [first.frame, *(world.step(Action(yaw=2)).frame for _ in range(_TURN_COUNT))]
    corners = np.floor(first.pose.position) + _TRUNK_CORNERS
    xs, ys = np.array([camera.project_position(first.pose, corner) for corner in corners], int).T.tolist()
    return Clip(frames, "oak log", (min(xs), min(ys), max(xs), max(ys)))
