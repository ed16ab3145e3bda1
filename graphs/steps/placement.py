"""The scorer of `place` steps: reads the world's blocks to verify where an item was placed."""

from collections.abc import Iterable
from itertools import product

from rocket_agent.blueprint import SURVEY_RADIUS
from rocket_agent.conditions import Nearby
from rocket_agent.config.schema import normalize_id
from rocket_agent.game import Cell
from rocket_agent.parts.specs import get_world_spec
from rocket_agent.rules import BLOCKS, expand_tag
from rocket_agent.rules.placement import REPLACEABLE_BLOCKS
from rocket_agent.scene import Scene
from rocket_agent.spatial.block_grid import BlockReader, offset_cell
from rocket_agent.truth import GroundTruth, SupportsBlockQueries

_ENTITY_SUFFIXES = ("minecart", "_boat", "armor_stand", "item_frame")


def create_block_reader(world: object, scene: Scene) -> BlockReader | None:
    """Return a function that names the blocks in cells near the player, or None if `world` cannot."""
    can_query = get_world_spec(world).answers_block_queries and scene.survey >= SURVEY_RADIUS
    if can_query and isinstance(world, SupportsBlockQueries):

        def read_surveyed_blocks(cells: Iterable[Cell]) -> dict[Cell, str]:
            blocks = world.query_blocks()
            return {cell: blocks.get(cell, "air") for cell in cells}

        return read_surveyed_blocks
    if isinstance(world, GroundTruth):
        return lambda cells: {cell: world.block(cell) for cell in cells}
    return None


def is_off_target(item: str, target: str, feet: Cell, read_blocks: BlockReader) -> bool:
    """Return whether `target` names a block, and no block of `item` near `feet` touches one of that kind."""
    target_block = normalize_id(target).removeprefix("the_").removeprefix("a_").removeprefix("an_")
    if target_block in REPLACEABLE_BLOCKS or not {target_block, *expand_tag(item)} <= BLOCKS.keys():
        return False
    radius = SURVEY_RADIUS
    offsets = range(-radius, radius + 1)
    blocks = read_blocks(offset_cell(feet, offset) for offset in product(offsets, offsets, offsets))
    # A torch, a sign or a banner has another id on a wall.
    block_ids = tuple(block for block in BLOCKS if expand_tag(item) & {block, block.replace("wall_", "")})
    return not Nearby(block=block_ids, touching=(target_block,), within=radius - 1).has_match(feet, blocks)


def is_placed(item: str, block_before: str, block_after: str) -> bool:
    """Return whether a cell's change from `block_before` to `block_after` is a placement of `item`."""
    names = expand_tag(item)
    if all(name.endswith(_ENTITY_SUFFIXES) for name in names):
        return True  # block queries do not list entities
    if block_after in (block_before, "air"):
        return False
    return block_after in names or not names <= BLOCKS.keys()  # seeds and buckets place other ids
