"""Beds and torches are placed and broken as in Minecraft."""

import pytest
from support.flat_scene import make_flat_scene, step_world

from rocket_agent.game import Action
from rocket_agent.spatial.block_grid import get_cell, offset_cell
from rocket_agent.spatial.camera import compute_bearing
from rocket_agent.worlds.voxel.world import VoxelWorld

WORLD = VoxelWorld()


def use_item(item, aim_offset, *commands):
    """Click the point at `aim_offset` from the corner of the player's cell. Return a block reader."""
    pose = WORLD.reset(1, make_flat_scene(*commands, **{item: 1})).pose
    origin = get_cell(pose.position)
    pitch, yaw = compute_bearing(pose, offset_cell(origin, aim_offset))
    WORLD.step(Action(pitch=pitch, yaw=yaw, use=True))
    return lambda *offset: str(WORLD.simulation.grid[offset_cell(origin, offset)])


def test_bed_extends_away_from_player_and_breaks_as_one_item():
    read_block = use_item("red_bed", (2.5, 0, 0.5))
    assert read_block(2, 0, 0) == "red_bed[facing=east,part=foot]"
    assert read_block(3, 0, 0) == "red_bed[facing=east,part=head]"
    assert "red_bed" in {WORLD.label_names[label] for label in WORLD.view(step_world(WORLD, 1).frame).labels}
    step_world(WORLD, 8, attack=True)
    assert (read_block(2, 0, 0), read_block(3, 0, 0)) == ("air", "air")
    step_world(WORLD, WORLD.spec.server_delay)
    assert [(drop.item, drop.quantity) for drop in WORLD.simulation.drops] == [("red_bed", 1)]


def test_bed_is_refused_if_head_cell_is_occupied():
    assert use_item("red_bed", (2.5, 0, 0.5), "/setblock ~3 ~ ~ stone")(2, 0, 0) == "air"


@pytest.mark.parametrize(
    ("aim_offset", "cell", "expected"),
    [
        ((0.5, 0.5, 3), (0, 0, 2), "wall_torch[facing=north]"),
        ((0.5, 0, 2.5), (0, 0, 2), "torch"),
        ((0.5, 3, 2.5), (0, 2, 2), "wall_torch[facing=north]"),
        ((0.5, 3, 1.5), (0, 2, 1), "air"),
    ],
)
def test_torch_state_follows_clicked_face(aim_offset, cell, expected):
    read_block = use_item("torch", aim_offset, "/fill ~ ~ ~3 ~ ~3 ~3 stone", "/fill ~ ~3 ~1 ~ ~3 ~2 stone")
    assert read_block(*cell) == expected


def test_wall_torch_drops_when_its_wall_is_removed():
    read_block = use_item("torch", (0.5, 0.5, 3), "/setblock ~ ~ ~3 stone")
    WORLD.command("/setblock ~ ~ ~3 air")
    step_world(WORLD, 1)
    assert read_block(0, 0, 2) == "air"
    assert [drop.item for drop in WORLD.simulation.drops] == ["torch"]
