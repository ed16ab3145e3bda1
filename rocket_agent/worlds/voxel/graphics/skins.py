"""The layout of Minecraft's entity textures, and its mapping to the boxes of this world's models."""

from typing import NamedTuple

import numpy as np

from rocket_agent.worlds.voxel.graphics.atlas import SkinFace, get_texture_index, get_texture_key
from rocket_agent.worlds.voxel.graphics.quads import concatenate_quads, get_geometry_view
from rocket_agent.worlds.voxel.graphics.textures import Texture

SKIN_WIDTH = 64  # of a skin at the default resolution, in which regions are measured
# The paths of each skin below textures/entity, in different game versions.
SKIN_PATHS = {
    "cow": ("cow/cow", "cow/temperate_cow"),
    "pig": ("pig/pig", "pig/temperate_pig"),
    "chicken": ("chicken", "chicken/temperate_chicken"),
    "wool": ("sheep/sheep_fur", "sheep/sheep_wool"),
    "hand": ("steve", "player/wide/steve"),
    "chest": ("chest/normal",),
    **{name: (f"{name}/{name}",) for name in ("sheep", "zombie", "skeleton", "spider", "creeper")},
}


class SkinBox(NamedTuple):
    """An unfolded box in a skin."""

    left: int
    top: int
    width: int
    height: int
    length: int
    pitch: int = 0  # in quarter turns: 1 turns the box's top forward, and -1 backward

    def crop_face(self, skin: Texture, side: int) -> Texture:
        """Return the part of `skin` on the face `side`, an index into `quads.NORMALS`."""
        left, top, width, height, length, pitch = self
        regions = (
            (length, length, width, height),
            (0, length, length, height),
            (2 * length + width, length, width, height),
            (length + width, length, length, height),
            (length, 0, width, length),
            (length + width, 0, width, length),
        )
        source_side, turn_count = _SOURCE_FACES[pitch][side]
        x, y, region_width, region_height = regions[source_side]
        scale = skin.shape[1] // SKIN_WIDTH
        face = skin[(top + y) * scale :, (left + x) * scale :]
        return np.rot90(face[: region_height * scale, : region_width * scale], turn_count)


# By pitch and side: the side of the unrotated box, and its counterclockwise quarter turns.
_SOURCE_FACES = {
    0: [(side, 0) for side in range(6)],
    1: [(4, 0), (1, -1), (5, 0), (3, 1), (2, 2), (0, 0)],
    -1: [(5, 0), (1, 1), (4, 0), (3, -1), (0, 0), (2, 2)],
}
# By skin, and by the size of a model's box. Other boxes keep their built-in textures.
SKIN_BOXES: dict[tuple[str, tuple[float, ...]], SkinBox] = {
    **{(name, (8, 8, 8)): SkinBox(0, 0, 8, 8, 8) for name in ("pig", "zombie", "skeleton", "creeper")},
    **{(name, (4, 12, 4)): SkinBox(0, 16, 4, 12, 4) for name in ("cow", "sheep", "zombie")},
    **{(name, (4, 6, 4)): SkinBox(0, 16, 4, 6, 4) for name in ("pig", "creeper")},
    **{(name, (8, 12, 4)): SkinBox(16, 16, 8, 12, 4) for name in ("zombie", "creeper")},
    ("cow", (8, 8, 6)): SkinBox(0, 0, 8, 8, 6),
    ("cow", (12, 10, 18)): SkinBox(18, 4, 12, 18, 10, 1),
    ("cow", (1, 3, 1)): SkinBox(22, 0, 1, 3, 1),
    ("pig", (10, 8, 16)): SkinBox(28, 8, 10, 16, 8, 1),
    ("pig", (4, 3, 1)): SkinBox(16, 16, 4, 3, 1),
    ("sheep", (6, 6, 8)): SkinBox(0, 0, 6, 6, 8),
    ("sheep", (8, 6, 16)): SkinBox(28, 8, 8, 16, 6, 1),
    ("wool", (7, 7, 6)): SkinBox(0, 0, 6, 6, 6),
    ("wool", (11.5, 9.5, 19)): SkinBox(28, 8, 8, 16, 6, 1),
    ("chicken", (4, 6, 3)): SkinBox(0, 0, 4, 6, 3),
    ("chicken", (6, 6, 8)): SkinBox(0, 9, 6, 8, 6, 1),
    ("chicken", (8, 4, 6)): SkinBox(24, 13, 1, 4, 6),
    ("chicken", (4, 2, 2)): SkinBox(14, 0, 4, 2, 2),
    ("chicken", (2, 2, 2)): SkinBox(14, 4, 2, 2, 2),
    ("zombie", (4, 4, 12)): SkinBox(40, 16, 4, 12, 4, -1),
    ("skeleton", (2, 2, 12)): SkinBox(40, 16, 2, 12, 2, -1),
    ("skeleton", (2, 12, 2)): SkinBox(0, 16, 2, 12, 2),
    ("spider", (8, 8, 8)): SkinBox(32, 4, 8, 8, 8),
    ("spider", (6, 6, 6)): SkinBox(0, 0, 6, 6, 6),
    ("spider", (10, 8, 12)): SkinBox(0, 12, 10, 8, 12),
    ("hand", (4, 4, 14)): SkinBox(40, 16, 4, 12, 4, -1),
}
CHEST_LID, CHEST_BASE = SkinBox(0, 0, 14, 5, 14), SkinBox(0, 19, 14, 10, 14)


def assign_skin(boxes: np.ndarray, entity: str) -> np.ndarray:
    """Return a copy of `boxes`, six quads each, with a texture for each face that `entity`'s skin covers."""
    quads = concatenate_quads([boxes])
    edge_lengths = (16 * np.linalg.norm(get_geometry_view(quads)[:, 1:], axis=2)).astype(float).round(1)
    for index, texture_index in enumerate(quads["texture"].tolist()):
        side, key = index % 6, get_texture_key(texture_index)
        (width, height), (length, _) = edge_lengths[index - side : index - side + 2].tolist()
        face = SkinFace("wool" if key.name.endswith("_wool") else entity, (width, height, length), side)
        if face[:2] in SKIN_BOXES:
            quads["texture"][index] = get_texture_index(key._replace(skin_face=face))
    return quads
