import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from rocket_agent import InputError, registry
from rocket_agent.game import Action
from rocket_agent.scene import Scene
from rocket_agent.worlds.voxel.graphics import pack_files
from rocket_agent.worlds.voxel.graphics.atlas import TextureKey
from rocket_agent.worlds.voxel.graphics.resource_pack import MAX_TEXTURE_SIZE, ResourcePack
from rocket_agent.worlds.voxel.graphics.textures import get_texture

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
ROOT = "assets/minecraft/textures/"


def encode_png(*colors, width=16, height=None):
    """Return a PNG with one horizontal band, square by default, for each of `colors`."""
    pixels = np.repeat(np.array(colors, np.uint8)[:, None], height or width, axis=0).repeat(width, axis=1)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def write_archive(path, files, root=ROOT):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(root + name, data)
    return path


def get_channels(world, frame, label):
    """Return the channels that are lit in the median pixel of `label`, as 0 or 255."""
    view = world.view(frame)
    pixels = frame[view.labels[view.surfaces] == world.label_names.index(label)]
    return tuple(255 * (np.median(pixels, axis=0) > 20))


def test_pack_replaces_blocks_mobs_and_items_and_animates_strips(tmp_path):
    files = {
        "block/stone.png": encode_png(RED, width=48),
        "block/sand.png": encode_png(GREEN, BLUE),
        "block/sand.png.mcmeta": b'\xef\xbb\xbf{"animation": {"frametime": 2, "frames": [{"index": 1}, 0]}}',
        "block/grass_block_top.png": encode_png(WHITE),
        "colormap/grass.png": encode_png(BLUE, width=256),
        "entity/cow/cow.png": encode_png(GREEN, width=128, height=64),
        "item/stick.png": encode_png(RED),
    }
    world = registry.build_part("world", "voxel", {"resource_pack": write_archive(tmp_path / "a.jar", files)})
    commands = ["/setblock ~2 ~ ~4 stone", "/setblock ~ ~ ~4 sand", "/summon cow ~-1 ~1 ~4"]
    frame = world.reset(0, Scene(biome="plains", commands=commands, inventory={"stick": 1})).frame
    expected = {"stone": RED, "cow": GREEN, "hand": RED, "grass_block": BLUE}
    assert {label: get_channels(world, frame, label) for label in expected} == expected
    assert tuple(frame[349, 240]) == RED  # the hotbar's first icon
    sand_colors = [get_channels(world, world.step(Action()).frame, "sand") for _ in range(4)]
    assert sand_colors == [BLUE, GREEN, GREEN, BLUE]


@pytest.mark.parametrize("root", [ROOT, f"My Pack/{ROOT}", ROOT.title()])
@pytest.mark.parametrize("is_directory", [False, True])
def test_directory_and_zip_load_with_fallback(tmp_path, root, is_directory):
    path = write_archive(tmp_path / "pack.zip", {"block/Stone.PNG": encode_png(RED, width=512)}, root)
    if is_directory:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(path := tmp_path / "pack")
    pack = ResourcePack(path)
    [stone], [dirt] = (pack.load_animation(TextureKey(name)).frames for name in ("stone", "dirt"))
    assert stone.shape == (MAX_TEXTURE_SIZE, MAX_TEXTURE_SIZE, 4) and (stone == (*RED, 255)).all()
    assert np.array_equal(dirt, get_texture("dirt"))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"block/stone.png": b"text"}, "block/stone.png .* not a PNG"),
        ({"item/stick.png": encode_png(RED)[:50]}, "item/stick.png .* truncated"),
        ({"block/stone.png": encode_png(RED), "block/stone.png.mcmeta": b"[]"}, "mcmeta .* `animation`"),
        ({"block/stone.png": bytes(pack_files.MAX_FILE_BYTES + 1)}, "larger than 32 MiB"),
        ({"block/unknown.png": encode_png(RED)}, "no known textures"),
    ],
    ids=["text", "truncated", "metadata", "oversized", "unrelated"],
)
def test_invalid_file_is_rejected(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        ResourcePack(write_archive(tmp_path / "pack.zip", files))


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_BYTES", "MAX_IMAGE_PIXELS", "MAX_TOTAL_PIXELS"])
def test_oversized_pack_is_rejected(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(pack_files, limit, 100)
    with pytest.raises(InputError, match=r"larger than|over 100 pixels"):
        ResourcePack(write_archive(tmp_path / "pack.zip", {"block/stone.png": encode_png(RED)}))


def test_missing_or_truncated_archive_is_rejected(tmp_path):
    path = tmp_path / "pack.zip"
    with pytest.raises(InputError, match="No such file"):
        ResourcePack(path)
    path.write_bytes(write_archive(path, {"block/stone.png": encode_png(RED)}).read_bytes()[:-30])
    with pytest.raises(InputError, match="not a zip file"):
        ResourcePack(path)
