import pytest

from rocket_agent.parts.capabilities import Restorable, SupportsCommands
from rocket_agent.parts.specs import get_world_spec
from rocket_agent.truth import SupportsBlockQueries
from rocket_agent.worlds.minecraft.world import MineRLWorld, MineStudioWorld
from rocket_agent.worlds.voxel.world import VoxelWorld


@pytest.mark.parametrize("world_class", [VoxelWorld, MineStudioWorld, MineRLWorld])
def test_declared_capabilities_match_the_methods(world_class):
    world = world_class()
    spec = get_world_spec(world)
    assert spec == world_class.spec
    assert spec.is_restorable == isinstance(world, Restorable)
    assert spec.accepts_commands == isinstance(world, SupportsCommands)
    assert spec.answers_block_queries == isinstance(world, SupportsBlockQueries)
    spec.validate_geometry()


def test_resources_attribute_of_a_subclass_overrides_the_spec():
    class SandWorld(VoxelWorld):
        resources = frozenset({"sand"})

    assert get_world_spec(SandWorld()).resources == {"sand"}
