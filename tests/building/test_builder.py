"""The builder in the voxel world. Results are read from the world's grid, not from the builder's map."""

import random

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent.blueprint import SURVEY_RADIUS, Blueprint, Cuboid
from rocket_agent.errors import StepError
from rocket_agent.graphs.steps.placement import create_block_reader
from rocket_agent.player import Player
from rocket_agent.spatial.block_grid import get_cell, offset_cell, subtract_cells
from rocket_agent.tools.building.builder import Builder, BuildProgress, MissingItemsError
from rocket_agent.tools.building.materials import count_scaffold_items, find_missing_materials
from rocket_agent.worlds.voxel.world import VoxelWorld

WORLD = VoxelWorld()
SHED = [
    ("oak_planks", (-1, 0, -1), (2, 2, 2)),
    ("air", (0, 0, 0), (1, 1, 1)),
    ("oak_door", (0, 0, 2)),
    ("red_bed", (1, 0, 0), (1, 0, 1)),
    ("wall_torch", (0, 1, 0)),
]


class Site:
    """A stone platform after `commands`. Cells are relative to the player's initial cell."""

    def __init__(self, *commands, **inventory):
        scene = make_flat_scene(*commands, **inventory).model_copy(update={"survey": SURVEY_RADIUS})
        self.player = Player(WORLD, WORLD.reset(1, scene))
        self._origin = get_cell(self.player.observation.pose.position)
        self._read_blocks = create_block_reader(WORLD, scene)
        self._initial_states = dict(WORLD.simulation.grid.edits)

    def build_cuboids(self, *rows):
        """Build in short segments, each with a new builder that continues from JSON."""
        cuboids = [Cuboid(block=block, start=corners[0], end=corners[-1]) for block, *corners in rows]
        blueprint, progress = Blueprint.from_cuboids(cuboids, self._origin), BuildProgress()
        while not (builder := Builder(self.player, blueprint, self._read_blocks, progress)).is_complete:
            builder.run_operations(300)
            progress = BuildProgress.model_validate_json(builder.save_progress().model_dump_json())
        return Blueprint.from_cuboids(cuboids)

    def get_state(self, *offset):
        return WORLD.simulation.grid[offset_cell(self._origin, offset)]

    def list_changes(self):
        return {
            subtract_cells(cell, self._origin): state.name
            for cell, state in WORLD.simulation.grid.edits.items()
            if state.name != (self._initial_states[cell].name if cell in self._initial_states else "air")
        }


def get_solid_blocks(blueprint):
    return {cell: block for cell, block in blueprint.blocks.items() if block != "air"}


def test_shed_around_player_is_exact_and_finished_from_outside():
    site = Site("/setblock ~2 ~ ~ dirt", oak_planks=38, oak_door=1, red_bed=1, torch=1, dirt=8)
    blueprint = site.build_cuboids(*SHED)
    assert site.list_changes() == get_solid_blocks(blueprint)
    assert site.get_state(0, 0, 2).properties["facing"] == "north"


@pytest.mark.parametrize(
    ("commands", "rows"),
    [
        pytest.param((), [("bricks", (2, 0, 2), (2, 9, 2))], id="pillar above the survey radius"),
        pytest.param((), [("bricks", (0, 5, 2), (1, 5, 2))], id="floating"),
        pytest.param(
            ("/fill ~-12 ~-1 ~1 ~12 ~-1 ~20 air",), [("bricks", (0, -1, 1), (0, -1, 11))], id="bridge"
        ),
        pytest.param(
            ("/setblock ~ ~ ~2 chest",), [("furnace", (0, 1, 2), (0, 2, 2))], id="on interactive blocks"
        ),
    ],
)
def test_only_blueprint_remains_and_player_is_unharmed(commands, rows):
    site = Site(*commands, bricks=11, furnace=2, dirt=16)
    blueprint = site.build_cuboids(*rows)
    assert site.list_changes() == blueprint.blocks
    assert site.player.observation.health == 20


@pytest.mark.parametrize("seed", range(3))
def test_random_blueprint_on_random_terrain_is_exact(seed):
    rng = random.Random(seed)

    def sample_cell():
        return rng.randint(-2, 2), rng.randint(0, 3), rng.randint(1, 4)

    commands = [
        f"/fill ~{x} ~ ~{z} ~{x} ~{y // 2} ~{z} dirt" for x, y, z in (sample_cell() for _ in range(6))
    ]
    site = Site(*commands, bricks=64, dirt=32)
    corners = [sample_cell() for _ in range(4)]
    blueprint = site.build_cuboids(*(("bricks", cell, offset_cell(cell, (1, 0, 0))) for cell in corners))
    assert {cell: block for cell, block in site.list_changes().items() if block != "air"} == blueprint.blocks


def test_player_swims_to_site():
    site = Site("/fill ~-3 ~-4 ~-3 ~3 ~-1 ~3 stone", "/fill ~-2 ~-3 ~-2 ~2 ~-1 ~2 water", bricks=1)
    site.build_cuboids(("bricks", (0, 0, 6)))
    assert site.list_changes() == {(0, 0, 6): "bricks"}


def test_door_over_hole_gets_foundation():
    site = Site("/setblock ~ ~-1 ~2 air", oak_door=1, dirt=1)
    site.build_cuboids(("oak_door", (0, 0, 2)))
    assert site.list_changes() == {(0, -1, 2): "dirt", (0, 0, 2): "oak_door", (0, 1, 2): "oak_door"}


def test_existing_room_is_entered_through_its_door():
    site = Site(
        "/fill ~-1 ~ ~2 ~1 ~2 ~6 bricks",
        "/fill ~ ~ ~2 ~ ~1 ~5 air",
        "/setblock ~ ~ ~2 oak_door[facing=south]",
        "/setblock ~ ~1 ~2 oak_door[facing=south,half=upper]",
        chest=1,
    )
    site.build_cuboids(("chest", (0, 0, 5)))
    assert site.list_changes() == {(0, 0, 5): "chest"}


def test_unbreakable_cell_fails_with_matching_fraction():
    site = Site("/setblock ~1 ~ ~2 bedrock", bricks=4)
    with pytest.raises(StepError, match=r"75% of the blueprint matching.*holds bedrock, not bricks"):
        site.build_cuboids(("bricks", (-2, 0, 2), (1, 0, 2)))


def test_missing_scaffolds_are_requested():
    with pytest.raises(MissingItemsError) as error:
        Site(bricks=3).build_cuboids(("bricks", (0, 0, 2), (0, 2, 2)))
    assert error.value.scaffold_count == 1


def test_tag_and_its_member_do_not_share_items():
    required, inventory = {"#planks": 4, "oak_planks": 3, "torch": 1}, {"oak_planks": 5, "cobblestone": 9}
    assert list(find_missing_materials(required, inventory).items()) == [("torch", 1), ("#planks", 7)]
    assert count_scaffold_items(required, inventory) == {}  # cobblestone needs a pickaxe to be recovered
    assert count_scaffold_items(required, {"oak_planks": 5, "birch_planks": 4}) == {"oak_planks": 2}
