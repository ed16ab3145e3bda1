"""A flat grass area in the voxel world, and ground-truth masks of the objects on it."""

import numpy as np

from rocket_agent.scene import Scene
from rocket_agent.worlds.voxel.world import VoxelWorld

GRASS_COMMANDS = ("/fill ~-12 ~-1 ~-12 ~12 ~-1 ~12 grass_block", "/fill ~-12 ~ ~-12 ~12 ~12 ~12 air")


def create_grass_world(*commands, inventory=None):
    """Return the world and its first observation."""
    world = VoxelWorld()
    scene = Scene(biome="plains", commands=(*GRASS_COMMANDS, *commands), inventory=inventory or {})
    return world, world.reset(1, scene)


def get_true_mask(world, frame, name):
    view = world.view(frame)
    is_near = view.depth < 12
    return (view.labels[view.surfaces] == world.label_names.index(name)) & is_near


def find_mask_centre(mask):
    """Return the pixel of `mask` that is nearest to its centroid."""
    ys, xs = np.nonzero(mask)
    nearest = np.hypot(xs - xs.mean(), ys - ys.mean()).argmin()
    return int(xs[nearest]), int(ys[nearest])


def compute_iou(mask, other):
    return 0.0 if mask is None else (mask & other).sum() / (mask | other).sum()
