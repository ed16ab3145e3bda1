"""The shipped general network, and the choice between it and the network for the built-in textures."""

import numpy as np
import pytest
from support.grass_scene import create_grass_world

from rocket_agent.policy.training.builtin_palette import generate_builtin_frames
from rocket_agent.policy.training.random_textures import RandomTextures
from rocket_agent.tools.localizers.palette import BUILTIN_PALETTE, Palette, write_palette
from rocket_agent.tools.localizers.pixels import PixelsLocalizer
from rocket_agent.tools.localizers.vocabulary import BUILTIN_WEIGHTS, WEIGHTS
from rocket_agent.worlds.voxel.graphics.atlas import Atlas
from rocket_agent.worlds.voxel.graphics.renderer import Renderer


@pytest.fixture(scope="module")
def world():
    return create_grass_world(
        "/fill ~3 ~ ~6 ~3 ~3 ~6 oak_log",
        "/fill ~-1 ~ ~5 ~1 ~2 ~5 stone",
        "/setblock ~ ~1 ~5 diamond_ore",
        "/setblock ~-2 ~ ~4 orange_tulip",
    )[0]


@pytest.fixture(scope="module")
def localizer():
    return PixelsLocalizer()


def render_frame(world, atlas=None):
    return Renderer(world.simulation, **({"atlas": atlas} if atlas else {})).render_frame()


def get_label(world, view, point):
    return world.label_names[view.labels[view.surfaces[point[::-1]]]]


@pytest.mark.parametrize("seed", [100_000, 100_001])
def test_general_network_locates_blocks_with_unseen_textures(world, localizer, seed):
    frame, view = render_frame(world, Atlas(RandomTextures(seed)))
    for description, label in (("log", "oak_log"), ("diamond ore", "diamond_ore")):
        points = localizer.locate(frame, description)
        assert get_label(world, view, points[0]) == label
        assert points == PixelsLocalizer(WEIGHTS).locate(frame, description)
    assert localizer.locate(frame, "redstone ore") == []


def test_builtin_frame_uses_general_network_only_for_labels_that_builtin_network_lacks(world, localizer):
    frame, view = render_frame(world)
    assert localizer.locate(frame, "stone") == PixelsLocalizer(BUILTIN_WEIGHTS).locate(frame, "stone") != []
    assert get_label(world, view, localizer.locate(frame, "orange tulip")[0]) == "orange_tulip"


def test_shipped_palette_matches_current_textures():
    """If this fails, run `python -m rocket_agent.policy.training.builtin_palette`."""
    palette = Palette(BUILTIN_PALETTE)
    assert all(map(palette.matches_frame, generate_builtin_frames(1, 3)))


def test_match_fraction_counts_distinct_colors(tmp_path):
    frame = np.full((64, 64, 3), (1, 2, 3), np.uint8)
    write_palette([frame], path := tmp_path / "palette")
    frame[:8] = 3, 2, 1
    assert Palette(path).compute_match_fraction(frame) == 0.5
