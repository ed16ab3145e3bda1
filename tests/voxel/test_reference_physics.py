"""The player's movement against PrismarineJS's prismarine-physics 1.11.1, for Minecraft 1.16.5.

The expected positions come from its `simulatePlayer`, with the same blocks and keys. The player starts at
(0.5, y, 0.5) above a stone floor whose top is at y = 0, and faces +z.
"""

import numpy as np
import pytest

from rocket_agent.game import Action
from rocket_agent.worlds.voxel.blocks import get_block_state
from rocket_agent.worlds.voxel.entities import Avatar
from rocket_agent.worlds.voxel.grid import Grid

ORIGIN = 8
# The filled cuboids, the initial y, the keys with their ticks, and the offsets halfway and at the end.
CASES = {
    "walk": ([], 0, [(20, "forward"), (10, "")], [(0, 0, 2.978), (0, 0, 4.313)]),
    "sprint": ([], 0, [(20, "forward sprint")], [(0, 0, 2.469), (0, 0, 5.275)]),
    "sneak": ([], 0, [(20, "forward sneak")], [(0, 0, 0.57), (0, 0, 1.217)]),
    "diagonal": ([], 0, [(20, "forward left")], [(1.371, 0, 1.371), (2.928, 0, 2.928)]),
    "back": ([], 0, [(20, "back")], [(0, 0, -1.9), (0, 0, -4.058)]),
    "jump": ([], 0, [(30, "jump")], [(0, 1.001, 0), (0, 1.252, 0)]),
    "walk_jump": ([], 0, [(30, "forward jump")], [(0, 1.001, 2.013), (0, 1.252, 4.792)]),
    "sprint_jump": ([], 0, [(30, "forward sprint jump")], [(0, 1.001, 4.088), (0, 1.252, 9.194)]),
    "sneak_edge": (
        [("air", -3, -3, 2, 3, -1, 9)],
        0,
        [(40, "forward sneak")],
        [(0, 0, 1.217), (0, 0, 1.794)],
    ),
    "ledge": ([("air", -3, -3, 2, 3, -1, 9)], 0, [(25, "forward")], [(0, -0.234, 2.252), (0, -3, 4.77)]),
    "block": (
        [("stone", -3, 0, 2, 3, 0, 12)],
        0,
        [(10, "forward"), (1, "forward jump"), (14, "forward")],
        [(0, 0.753, 1.2), (0, 1, 2.908)],
    ),
    "ceiling": (
        [("stone", -3, 2, -3, 3, 2, 12)],
        0,
        [(25, "forward sprint jump")],
        [(0, 0.122, 3.562), (0, 0, 7.839)],
    ),
    "bed": ([("red_bed", 0, 0, 2, 0, 0, 2)], 0, [(20, "forward")], [(0, 0.562, 1.9), (0, 0, 3.863)]),
    "wade": ([("water", -3, 0, -3, 3, 0, 12)], 0, [(30, "forward")], [(0, 0, 1.092), (0, 0, 2.548)]),
    "swim_up": (
        [("water", -3, 0, -3, 3, 7, 12)],
        0,
        [(30, "forward jump")],
        [(0, 1.781, 1.092), (0, 4.376, 2.548)],
    ),
    "sink": ([("water", -3, 0, -3, 3, 7, 12)], 6, [(30, "")], [(0, 5.746, 0), (0, 5.375, 0)]),
    "lava": (
        [("lava", -3, 0, -3, 3, 7, 12)],
        0,
        [(20, "forward jump")],
        [(0, 0.325, 0.353), (0, 0.725, 0.745)],
    ),
    "fall": ([], 10, [(14, "")], [(0, 8.407, 0), (0, 3.406, 0)]),
}


@pytest.mark.parametrize("name", CASES)
def test_trajectory_matches_reference(name):
    cuboids, y, inputs, expected = CASES[name]
    states = np.zeros((32, 32, 32), np.uint16)
    states[:, :ORIGIN] = get_block_state("stone").id
    for block, *corners in cuboids:
        low, high = np.reshape(corners, (2, 3)) + ORIGIN
        states[tuple(map(slice, low, high + 1))] = get_block_state(block).id
    grid, start, offsets = Grid(states), (ORIGIN + 0.5, ORIGIN, ORIGIN + 0.5), []
    avatar = Avatar(x=start[0], y=float(ORIGIN + y), z=start[2], on_ground=not y, vy=0.0 if y else -0.08)
    for ticks, keys in inputs:
        for _ in range(ticks):
            avatar.advance_tick(grid, Action(**dict.fromkeys(keys.split(), True)), float, is_eating=False)
            offsets.append(np.subtract(avatar.position, start))
    tolerance = 0.006 if name == "lava" else 0.001
    np.testing.assert_allclose([offsets[len(offsets) // 2 - 1], offsets[-1]], expected, atol=tolerance)
