"""A stored voxel world keeps its blocks when terrain.yaml changes."""

import json
import zlib

import numpy as np
import pytest

from rocket_agent import Scene
from rocket_agent.worlds.voxel.blocks import STATES
from rocket_agent.worlds.voxel.world import VoxelWorld


def compute_checksum(world):
    state_checksums = np.array([zlib.crc32(str(state).encode()) for state in STATES], "<u4")
    return zlib.crc32(state_checksums[world.simulation.grid.states].tobytes())


# The checksums were computed with release 0.1.0.
@pytest.mark.parametrize(("seed", "expected_checksum"), [(0, 1075770648), (7, 2957295260)])
def test_snapshot_of_format_1_restores_the_blocks_of_release_0_1_0(seed, expected_checksum):
    world = VoxelWorld()
    world.reset(seed, Scene())
    snapshot = world.snapshot() | {"format": 1}
    del snapshot["terrain"]
    observation = world.restore(snapshot)
    assert compute_checksum(world) == expected_checksum

    new_snapshot = json.loads(json.dumps(world.snapshot(), sort_keys=True))
    world.reset(seed, Scene())
    assert compute_checksum(world) != expected_checksum
    lazy_frame = observation.frame  # its renderer is gone, so the terrain is generated again
    assert np.array_equal(world.restore(new_snapshot).frame, lazy_frame)
    assert compute_checksum(world) == expected_checksum
