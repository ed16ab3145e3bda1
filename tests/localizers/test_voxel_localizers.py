import cv2
import pytest
from support.grass_scene import create_grass_world, get_true_mask

from rocket_agent import InputError
from rocket_agent.tools.localizers.error_injection import UnreliableLocalizer
from rocket_agent.tools.localizers.oracle import OracleLocalizer
from rocket_agent.tools.localizers.pixels import PixelsLocalizer
from rocket_agent.tools.localizers.vocabulary import check_target


@pytest.fixture(scope="module")
def scene():
    return create_grass_world(
        "/setblock ~3 ~ ~5 chest",
        "/setblock ~-3 ~ ~7 chest",
        "/fill ~ ~ ~8 ~ ~3 ~8 oak_log",
        "/setblock ~1 ~ ~4 iron_ore",
        "/summon cow ~-3 ~ ~4",
    )


@pytest.fixture(params=["pixels", "oracle"])
def localizer(request, scene):
    if request.param == "pixels":
        return PixelsLocalizer()
    oracle = OracleLocalizer()
    oracle.attach(scene[0])
    return oracle


@pytest.mark.parametrize("name", ["chest", "oak_log", "iron_ore", "cow"])
def test_first_point_is_inside_target_mask(scene, localizer, name):
    world, observation = scene
    x, y = localizer.locate(observation.frame, name)[0]
    assert get_true_mask(world, observation.frame, name)[y, x]


def test_pixels_locates_cow_at_30_blocks():
    world, observation = create_grass_world(
        "/fill ~-8 ~-1 ~12 ~8 ~-1 ~40 grass_block", "/fill ~-8 ~ ~12 ~8 ~12 ~40 air", "/summon cow ~3 ~ ~30"
    )
    view = world.view(observation.frame)
    rows, columns = (view.labels[view.surfaces] == world.label_names.index("cow")).nonzero()
    assert PixelsLocalizer().locate(observation.frame, "cow") == [
        pytest.approx((columns.mean(), rows.mean()), abs=6)
    ]


def test_left_right_order_and_fallback_choice(scene, localizer):
    left, right, fallback = (
        localizer.locate(scene[1].frame, text)[0]
        for text in ("left chest", "right chest", "lava, or else the left chest")
    )
    assert left[0] < 320 < right[0]
    assert fallback == left


@pytest.mark.parametrize("name", ["diamond ore", "lava", "furnace"])
def test_absent_target_returns_no_points(scene, localizer, name):
    assert localizer.locate(scene[1].frame, name) == []


def test_pixels_scales_points_to_frame_size(scene):
    world, observation = scene
    x, y = PixelsLocalizer().locate(
        cv2.resize(observation.frame, (1280, 720), interpolation=cv2.INTER_NEAREST), "cow"
    )[0]
    assert get_true_mask(world, observation.frame, "cow")[y // 2, x // 2]


def test_invalid_weights_and_missing_ground_truth_raise(tmp_path):
    (tmp_path / "bad").write_bytes(b"not weights")
    with pytest.raises(InputError, match="Cannot load"):
        PixelsLocalizer(tmp_path / "bad")
    with pytest.raises(InputError, match="only the voxel world"):
        OracleLocalizer().attach(object())


@pytest.mark.parametrize("name", ["pixels", "oracle"])
def test_sheep_is_selected_by_coat_color(name):
    world, observation = create_grass_world(
        *(f"/summon sheep ~{x} ~ ~6 {{Color:{color}}}" for x, color in ((-3, 0), (-1, 8), (1, 15), (3, 7))),
        "/setblock ~ ~ ~9 red_wool",
    )
    localizer = PixelsLocalizer() if name == "pixels" else OracleLocalizer()
    if name == "oracle":
        localizer.attach(world)
    view, coats = world.view(observation.frame), {entity.id: entity.color for entity in world.entities()}
    for color in ("white", "light_gray", "black", "gray"):
        points = localizer.locate(observation.frame, f"{color} sheep")
        assert {coats.get(view.entities[view.surfaces[y, x]]) for x, y in points} == {color}
    assert localizer.locate(observation.frame, "red sheep") == []


def test_check_target_matches_locate(localizer):
    for checked in (localizer, UnreliableLocalizer(localizer, 0.5)):
        checked.check_target("the left chest")
        with pytest.raises(InputError, match="Did you mean 'chest'"):
            checked.check_target("chset")


@pytest.mark.parametrize(
    ("spec", "options"),
    [("pixels", {}), ("oracle", {}), ("unreliable:oracle", {}), ("unreliable", {"rate": 0.5})],
)
def test_unknown_target_raises_without_building_localizer(spec, options):
    check_target(spec, options, "white sheep")
    with pytest.raises(InputError, match="Unknown block or mob"):
        check_target(spec, options, "iron golem")
    check_target("unreliable", {"inner": "molmo"}, "iron golem")
