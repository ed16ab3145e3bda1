"""A Minecraft resource pack as a source of textures. What it lacks falls back to the built-in ones."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rocket_agent.errors import InputError
from rocket_agent.rules import ITEMS
from rocket_agent.worlds.voxel.graphics import biome_colors, skins
from rocket_agent.worlds.voxel.graphics.atlas import Animation, TextureKey, TextureSource, get_texture_key
from rocket_agent.worlds.voxel.graphics.mesher import get_block_table
from rocket_agent.worlds.voxel.graphics.pack_files import PackFiles, open_pack_files
from rocket_agent.worlds.voxel.graphics.sprites import SIZE, RgbaImage, render_cube_icon
from rocket_agent.worlds.voxel.graphics.textures import (
    DYES,
    Texture,
    get_face_texture_names,
    get_flat_icon,
    get_icon_faces,
)

MAX_TEXTURE_SIZE = 128  # texels; a 640×360 frame does not resolve more
_MAX_FRAME_COUNT = 64
# The pack's names for the built-in textures whose names differ, in different game versions.
_BLOCK_FILE_NAMES = {
    "grass": ("short_grass", "grass"),
    "grass_top": ("grass_block_top",),
    "grass_side": ("grass_block_side",),
    "water": ("water_still",),
    "lava": ("lava_still",),
    "fire": ("fire_0",),
    "cactus": ("cactus_side",),
    "smooth_sandstone": ("sandstone_top",),
    "crafting_table": ("crafting_table_front",),
    "furnace": ("furnace_side",),
    "furnace_lit": ("furnace_front_on",),
}
# Grayscale textures whose color is independent of the biome.
_FIXED_TINTS = {"water": (63, 118, 228), "birch_leaves": (128, 167, 85), "spruce_leaves": (97, 153, 97)}


class ResourcePack(TextureSource):
    """The block, item and entity textures and the color maps of the directory, zip or client jar at `path`.

    Raises:
        InputError: The pack is missing, damaged or too large, or has none of this world's textures.
    """

    def __init__(self, path: Path) -> None:
        self._animations: dict[TextureKey, Animation] = {}
        self._skins: dict[str, Texture] = {}
        self._color_maps = biome_colors.get_default_color_maps().copy()
        with open_pack_files(path.expanduser()) as files:
            has_color_map = self._read_color_maps(files)
            self._read_skins(files)
            for index in get_block_table().texture_indices.tolist():
                self._read_block_texture(files, get_texture_key(index).name)
            for item in ITEMS:
                if animation := _read_animation(files, [f"item/{item}"]):
                    self._animations[TextureKey(item, is_item=True)] = animation
        if not (self._animations or self._skins or has_color_map):
            raise InputError(f"The resource pack {path} has no known textures in assets/minecraft/textures.")

    def get_color_maps(self) -> NDArray[np.uint8]:
        return self._color_maps

    def load_animation(self, key: TextureKey) -> Animation:
        if key in self._animations:
            return self._animations[key]
        if key.is_item and get_flat_icon(key.name) is not None:
            return self.load_animation(TextureKey(key.name))
        if not (face := key.skin_face):
            return super().load_animation(key)
        if face.entity in self._skins:
            image = skins.SKIN_BOXES[face[:2]].crop_face(self._skins[face.entity], face.side)
            if image[..., 3].any():
                tint = DYES[key.name.removesuffix("_wool")] if face.entity == "wool" else 255
                return Animation([_multiply_color(_resize_to_square(image), tint)])
        return super().load_animation(key)

    def render_item_icon(self, item: str) -> RgbaImage:
        def load_icon(key: TextureKey) -> RgbaImage:
            return _resize_image(self.load_animation(key).frames[0], SIZE, SIZE)

        if get_icon_faces(item) is not None:
            return render_cube_icon(
                *(load_icon(TextureKey(name)) for name in get_face_texture_names(item)[:3])
            )
        return load_icon(TextureKey(item, is_item=True))

    def _read_color_maps(self, files: PackFiles) -> bool:
        images = [files.read_image(f"colormap/{name}") for name in biome_colors.COLOR_MAP_NAMES]
        for color_map, image in zip(self._color_maps, images, strict=True):
            if image is not None:
                color_map[:] = _resize_image(image, *color_map.shape[:2])[..., :3]
        return any(image is not None for image in images)

    def _read_skins(self, files: PackFiles) -> None:
        for entity, paths in skins.SKIN_PATHS.items():
            for path in paths:
                if (image := files.read_image(f"entity/{path}")) is not None:
                    height, width = image.shape[:2]
                    size = skins.SKIN_WIDTH * min(max(width // skins.SKIN_WIDTH, 1), MAX_TEXTURE_SIZE // SIZE)
                    self._skins[entity] = _resize_image(image, size, size if height >= width else size // 2)
        if (chest := self._skins.get("chest")) is not None and len(chest) == chest.shape[1]:
            for name, image in _compose_chest_faces(chest).items():
                self._animations[TextureKey(name)] = Animation([image])

    def _read_block_texture(self, files: PackFiles, name: str) -> None:
        file_name = f"{name}_bottom" if name.endswith("_door") else name.replace("_door_upper", "_door_top")
        paths = [f"block/{candidate}" for candidate in _BLOCK_FILE_NAMES.get(name, (file_name,))]
        if not (animation := _read_animation(files, paths)):
            return
        tint: ArrayLike = _FIXED_TINTS.get(name, 255)
        if name in biome_colors.COLOR_MAP_INDICES:
            tint = self._color_maps[biome_colors.COLOR_MAP_INDICES[name]][biome_colors.PLAINS_PIXEL]
        if name != "grass_side":
            animation = animation._replace(
                frames=[_multiply_color(frame, tint) for frame in animation.frames]
            )
        elif overlay := _read_animation(files, ["block/grass_block_side_overlay"]):
            size = len(animation.frames[0])
            grass = _multiply_color(_resize_image(overlay.frames[0], size, size), tint)
            animation = Animation([np.where(grass[..., 3:] >= 128, grass, animation.frames[0])])
        self._animations[TextureKey(name)] = animation


def _read_animation(files: PackFiles, names: Sequence[str]) -> Animation | None:
    """Return the first of `names` in `files`. An image that is taller than wide is a strip of frames."""
    for name in names:
        if (image := files.read_image(name)) is not None:
            height, width = image.shape[:2]
            indices, frame_ticks = files.read_frame_order(name, max(height // width, 1))
            frames = [image[index * width : (index + 1) * width] for index in indices[:_MAX_FRAME_COUNT]]
            return Animation([*map(_resize_to_square, frames)], frame_ticks)
    return None


def _compose_chest_faces(skin: Texture) -> dict[str, Texture]:
    """Return block textures from a chest's `skin`, which is stored upside down since version 1.15."""
    scale = skin.shape[1] // skins.SKIN_WIDTH
    lid, base = (np.rot90(box.crop_face(skin, 2), 2) for box in (skins.CHEST_LID, skins.CHEST_BASE))
    side = np.pad(np.vstack([lid, base[scale:]]), ((2 * scale, 0), (scale, scale), (0, 0)), "edge")
    front = side.copy()
    front[5 * scale : 9 * scale, 7 * scale : 9 * scale] = skin[
        scale : 5 * scale, scale : 3 * scale
    ]  # the latch
    top = np.pad(skins.CHEST_LID.crop_face(skin, 5), ((scale, scale), (scale, scale), (0, 0)), "edge")
    faces = {"chest": side, "chest_front": front, "chest_top": top}
    return {name: _resize_to_square(image) for name, image in faces.items()}


def _multiply_color(image: Texture, color: ArrayLike) -> Texture:
    return (image * np.append(np.broadcast_to(color, 3) / 255, 1)).astype(np.uint8)


def _resize_image(image: Texture, width: int, height: int) -> Texture:
    is_reduction = width < image.shape[1] or height < image.shape[0]
    interpolation = cv2.INTER_AREA if is_reduction else cv2.INTER_NEAREST_EXACT
    return np.asarray(cv2.resize(image, (width, height), interpolation=interpolation), np.uint8)


def _resize_to_square(image: Texture) -> Texture:
    size = min(max(1 << (max(image.shape[:2]) - 1).bit_length(), SIZE), MAX_TEXTURE_SIZE)
    return _resize_image(image, size, size)
