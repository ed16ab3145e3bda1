import numpy as np
from support.flat_scene import make_flat_scene

from rocket_agent.tools.localizers.coat_color import match_coat_color
from rocket_agent.worlds.voxel.world import VoxelWorld


def test_coat_color_is_matched_in_moonlight():
    sheep = (f"/summon sheep ~{x} ~ ~6 {{Color:{color}}}" for x, color in ((-3, 0), (-1, 8), (1, 14), (3, 7)))
    world = VoxelWorld()
    frame = world.reset(0, make_flat_scene(*sheep).model_copy(update={"time": "night"})).frame
    view, coats = world.view(frame), {entity.id: entity.color for entity in world.entities()}
    entity_ids = view.entities[view.surfaces][2::4, 2::4]
    for color in ("white", "light_gray", "red", "gray"):
        cells = match_coat_color(frame, entity_ids > 0, [color]) & (entity_ids > 0)
        assert {coats[entity_id] for entity_id in np.unique(entity_ids[cells])} == {color}
