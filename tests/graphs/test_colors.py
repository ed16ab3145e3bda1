"""The colour rules, on synthetic frames with colours like those of real Minecraft."""

from dataclasses import replace

import numpy as np
import pytest

from rocket_agent.game import Observation, Pose
from rocket_agent.graphs.exploration.terrain_classifier import is_ceiling, is_enclosed
from rocket_agent.graphs.loop.assists import is_lava_ahead
from rocket_agent.spatial.colors import is_foliage, is_water

SKIES = {
    "cloud": (163, 171, 189),
    "vignette": (108, 134, 194),
    "sunset": (235, 100, 60),
    "dusk": (95, 65, 90),
    "night": (20, 24, 40),
    "midnight": (0, 0, 0),
}
STONE, SAND, DIRT = (125, 125, 125), (219, 207, 163), (134, 96, 67)
VIEW = Observation(np.zeros((1, 1, 3), np.uint8), (None,) * 36, None, Pose(0, 64, 0), 20, False, {})


def render_surface(colour, contrast=0.15, texel_size=8):
    """Return a frame of `colour`, whose square texels vary in brightness by `contrast`."""
    texels = np.random.default_rng(0).uniform(1 - contrast, 1, (360 // texel_size, 640 // texel_size, 1))
    return (texels * colour).repeat(texel_size, 0).repeat(texel_size, 1).astype(np.uint8)


def create_view(sky, ground, skyline_row, pitch=0):
    frame = render_surface(ground)
    frame[:skyline_row] = sky
    return replace(VIEW, frame=frame, pose=VIEW.pose._replace(pitch=pitch))


@pytest.mark.parametrize("name", SKIES)
def test_sky_is_open_and_not_lava(name):
    frame = render_surface(SKIES[name], contrast=0)
    assert not is_ceiling(frame)
    assert not is_lava_ahead(frame)
    assert not is_enclosed([create_view(SKIES[name], SAND, 180)])


@pytest.mark.parametrize("brightness", [1, 0.2])
@pytest.mark.parametrize("colour", [STONE, SAND, DIRT])
@pytest.mark.parametrize("texel_size", [8, 40])
def test_rock_and_soil_enclose_in_any_light(colour, brightness, texel_size):
    frame = render_surface(np.multiply(colour, brightness), texel_size=texel_size)
    assert is_ceiling(frame)
    assert is_enclosed([replace(VIEW, frame=frame)])


def test_desert_with_dunes_is_not_a_pit():
    assert not is_enclosed([create_view(SKIES["cloud"], SAND, skyline_row=70, pitch=15)])


def test_lava_is_detected_unlike_red_sand_and_a_hurt_mob():
    assert is_lava_ahead(render_surface((212, 90, 18)))
    assert not is_lava_ahead(render_surface((190, 102, 36), contrast=0))
    assert not is_lava_ahead(render_surface((150, 25, 20)))


@pytest.mark.parametrize("brightness", [1, 0.25])
def test_foliage_and_water_are_detected_in_any_light(brightness):
    plains, savanna, ocean = (85, 120, 55), (112, 106, 50), (50, 80, 170)
    colours = np.multiply([plains, savanna, ocean, STONE, SAND, DIRT], brightness).astype(np.uint8)
    assert np.flatnonzero(is_foliage(colours)).tolist() == [0, 1]
    assert np.flatnonzero(is_water(colours)).tolist() == [2]
