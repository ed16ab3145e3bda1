"""Quad models of block states, mobs and items."""

from functools import cache

import numpy as np

from rocket_agent.worlds.voxel.blocks import (
    BLOCK_SHAPES,
    FACINGS,
    FALLING_LEVEL,
    LABEL_IDS,
    BlockShape,
    State,
    build_fence_arm,
    get_block_state,
    get_outline_shape,
)
from rocket_agent.worlds.voxel.graphics.atlas import TextureKey, get_texture_index
from rocket_agent.worlds.voxel.graphics.quads import (
    CUTOUT,
    LEAVES,
    WATER,
    build_box,
    build_plane,
    build_rotation_matrix,
    concatenate_quads,
    transform_quads,
)
from rocket_agent.worlds.voxel.graphics.skins import assign_skin
from rocket_agent.worlds.voxel.graphics.textures import get_face_texture_names

WALK_PHASE_COUNT = 8
_SOUTH = 0  # the index of a box's front face

# Boxes in sixteenths of a block, facing +z: width, height, length, the base's centre, and a texture.
# Parts with the texture "wool" are omitted from a shorn sheep.
_Part = tuple[float, float, float, float, float, float, str]
_TORSOS: dict[str, list[_Part]] = {
    "cow": [(12, 10, 18, 0, 12, -1, "cow"), (1, 3, 1, 4.5, 22, 11, "horn"), (1, 3, 1, -4.5, 22, 11, "horn")],
    "sheep": [
        (8, 6, 16, 0, 12, 0, "sheep"),
        (11.5, 9.5, 19, 0, 10, 0, "wool"),
        (7, 7, 6, 0, 15.5, 9, "wool"),
    ],
    "pig": [(10, 8, 16, 0, 6, 0, "pig"), (4, 3, 1, 0, 9, 14.5, "snout")],
    "chicken": [
        *((6, 6, 8, 0, 5, 0, "chicken"), (8, 4, 6, 0, 7, 0, "chicken")),
        *((4, 2, 2, 0, 11, 7, "beak"), (2, 2, 2, 0, 9, 6, "wattle")),
    ],
    "minecart": [
        (14, 2, 18, 0, 1, 0, "cart"),
        *((2, 8, 18, x, 3, 0, "cart") for x in (-6, 6)),
        *((10, 8, 2, 0, 3, z, "cart") for z in (-8, 8)),
    ],
    "zombie": [(8, 12, 4, 0, 12, 0, "zombie_shirt"), *((4, 4, 12, x, 20, 4, "zombie") for x in (-6, 6))],
    "skeleton": [
        (2, 12, 2, 0, 12, -1, "skeleton"),
        *((8, 1.5, 4, 0, y, 0, "skeleton") for y in (12, 16.5, 19.5, 22.5)),
        *((2, 2, 12, x, 21, 5, "skeleton") for x in (-5, 5)),
        (1, 16, 1, -5, 14, 11.5, "oak_log"),
    ],
    "spider": [
        *((10, 8, 12, 0, 5, -9, "spider"), (6, 6, 6, 0, 6, 0, "spider")),
        *((28, 1.5, 1.5, 0, 8, z, "spider") for z in (-4.5, -1.5, 1.5, 4.5)),
    ],
    "creeper": [(8, 12, 4, 0, 6, 0, "creeper")],
    "arrow": [(0.6, 0.6, 10, 0, 0, 0, "oak_planks"), (2, 2, 2, 0, -0.7, -5, "chicken")],
}
_HEADS: dict[str, _Part] = {
    "cow": (8, 8, 6, 0, 16, 11, "cow"),
    "sheep": (6, 6, 8, 0, 16, 10, "sheep"),
    "pig": (8, 8, 8, 0, 8, 10, "pig"),
    "chicken": (4, 6, 3, 0, 9, 4.5, "chicken"),
    "zombie": (8, 8, 8, 0, 24, 0, "zombie"),
    "skeleton": (8, 8, 8, 0, 24, 0, "skeleton"),
    "spider": (8, 8, 8, 0, 5, 7, "spider"),
    "creeper": (8, 8, 8, 0, 18, 0, "creeper"),
}
_LEGS: dict[
    str, tuple[int, int, str, list[tuple[float, float]]]
] = {  # thickness, height, texture, and each hip's x and z
    "cow": (4, 12, "cow", [(4, 6), (-4, 6), (-4, -7), (4, -7)]),
    "sheep": (4, 12, "sheep", [(3, 5), (-3, 5), (-3, -6), (3, -6)]),
    "pig": (4, 6, "pig", [(3, 5), (-3, 5), (-3, -6), (3, -6)]),
    "chicken": (1, 5, "beak", [(1.5, 0), (-1.5, 0)]),
    "zombie": (4, 12, "zombie_trousers", [(2, 0), (-2, 0)]),
    "skeleton": (2, 12, "skeleton", [(2, 0), (-2, 0)]),
    "spider": (1, 9, "spider", [(x, z) for x in (-13.5, 13.5) for z in (-4.5, -1.5, 1.5, 4.5)]),
    "creeper": (4, 6, "creeper", [(2, 4), (-2, 4), (-2, -4), (2, -4)]),
}


def _set_label(quads: np.ndarray, label: str) -> np.ndarray:
    quads["label"] = LABEL_IDS[label]
    return quads


def _get_cube_textures(block: State) -> list[str]:
    top, side, front, bottom = get_face_texture_names(block.name)
    if block.name == "furnace" and block.get_flag("lit"):
        front = "furnace_lit"
    return [*(front if facing == block.properties.get("facing") else side for facing in FACINGS), top, bottom]


def _centre_quads(quads: np.ndarray) -> np.ndarray:
    return transform_quads(quads, np.eye(3), (-0.5, 0, -0.5))


def _rotate_to_facing(quads: np.ndarray, block: State) -> np.ndarray:
    """Return `quads`, which are centred on the y axis and face south, in the cell and facing of `block`."""
    yaw = 90 * list(FACINGS).index(block.properties["facing"])
    rotated = transform_quads(quads, build_rotation_matrix(1, yaw), (0.5, 0, 0.5))
    rotated["side"] = -1
    return rotated


def _build_bed_quads(bed: State) -> np.ndarray:
    blanket, is_head = bed.name.replace("_bed", "_wool"), bed.properties["part"] == "head"
    parts: list[_Part] = [
        (16, 2, 16, 0, 3, 0, "oak_planks"),
        (16, 4, 8, 0, 5, -4, blanket),
        (16, 4, 8, 0, 5, 4, "pillow" if is_head else blanket),
        *((3, 3, 3, x, 0, 6.5 if is_head else -6.5, "oak_planks") for x in (-6.5, 6.5)),
    ]
    return _rotate_to_facing(concatenate_quads([_build_part(part) for part in parts]), bed)


def _build_block_quads(block: State) -> np.ndarray:
    match block.shape:
        case BlockShape.PLANT:
            texture_index = get_texture_index(TextureKey(block.name))
            return concatenate_quads(
                [
                    build_plane((0.1, 1, z), (0.8, 0, dz), (0, -1, 0), texture_index, 0.95)
                    for z, dz in ((0.1, 0.8), (0.9, -0.8))
                ]
            )
        case BlockShape.RAIL:
            along_z = block.properties["shape"] == "north_south"
            corner, right, down = (
                ((0, 0), (1, 0, 0), (0, 0, 1)) if along_z else ((1, 0), (0, 0, 1), (-1, 0, 0))
            )
            return build_plane(
                (corner[0], 1 / 16, corner[1]), right, down, get_texture_index(TextureKey("rail"))
            )
        case BlockShape.FENCE:
            bars = [
                build_fence_arm(side, 1, y, y + 3)
                for side in FACINGS
                if block.get_flag(side)
                for y in (6, 12)
            ]
            return concatenate_quads(
                [
                    build_box(part, [block.name.replace("fence", "planks")] * 6)
                    for part in (get_outline_shape(block)[0], *bars)
                ]
            )
        case BlockShape.DOOR:
            quads = build_box(
                get_outline_shape(block)[0],
                [block.name + "_upper" * (block.properties["half"] == "upper")] * 6,
            )
            quads["mode"][quads["du"] * quads["dv"] == 16 * 16] = CUTOUT  # a resource pack's door has windows
            return quads
        case BlockShape.BED:
            return _build_bed_quads(block)
        case BlockShape.WALL_TORCH:
            torch = _build_block_quads(get_block_state("torch"))
            tilted = transform_quads(_centre_quads(torch), build_rotation_matrix(0, 22), (0, 0.2, -0.47))
            return _rotate_to_facing(tilted, block)
        case BlockShape.FLUID:
            height = 1 if block.level == FALLING_LEVEL else (8 - block.level) / 9
            quads = build_box((0, 0, 0, 1, height, 1), [block.name] * 6)
            if block.name == "water":
                quads["mode"] = WATER
            return quads
    quads = build_box(get_outline_shape(block)[0], _get_cube_textures(block))
    if block.name == "glass":
        quads["mode"] = CUTOUT
    elif block.name.endswith("_leaves"):
        quads["mode"] = LEAVES
    return quads


def build_block_model(block: State) -> np.ndarray:
    """Return the quads of `block` in the cell at the origin."""
    if block.shape is BlockShape.AIR:
        return concatenate_quads([])
    # Flowing water has no label: it is transparent, and cannot fill a bucket.
    return (
        _build_block_quads(block)
        if block.name == "water" and block.level
        else _set_label(_build_block_quads(block), block.name)
    )


def _build_part(part: _Part, face: str | None = None) -> np.ndarray:
    width, height, length, x, y, z = (size / 16 for size in part[:6])
    textures = [face if face and side == _SOUTH else part[6] for side in range(6)]
    return build_box(
        (x - width / 2, y, z - length / 2, x + width / 2, y + height, z + length / 2), textures, stretch=True
    )


@cache
def get_mob_model(mob_name: str, wool_color: str | None, walk_phase: int) -> np.ndarray:
    """Return the quads of `mob_name` at the origin, in `walk_phase` of `WALK_PHASE_COUNT`."""
    wool = f"{wool_color}_wool"
    parts = [
        _build_part((*part[:6], wool) if part[6] == "wool" else part)
        for part in _TORSOS[mob_name]
        if wool_color or part[6] != "wool"
    ]
    if mob_name in _HEADS:
        parts.append(_build_part(_HEADS[mob_name], f"{mob_name}_face"))
        thickness, height, texture_name, hips = _LEGS[mob_name]
        leg = _build_part((thickness, height, thickness, 0, -height, 0, texture_name))
        swing_angle = 32 * np.sin(2 * np.pi * walk_phase / WALK_PHASE_COUNT)
        for index, (x, z) in enumerate(hips):
            parts.append(
                transform_quads(
                    leg, build_rotation_matrix(0, swing_angle * (-1) ** index), (x / 16, height / 16, z / 16)
                )
            )
    return _set_label(assign_skin(concatenate_quads(parts), mob_name), mob_name)


def is_block_item(item: str) -> bool:
    """Return whether `item` is rendered as a small block and not as a flat sprite."""
    return BLOCK_SHAPES.get(item) in (BlockShape.CUBE, BlockShape.CHEST)


@cache
def get_item_model(item: str, label: str) -> np.ndarray:
    """Return the quads of `item`, one block wide and centred on the origin, with the ground-truth `label`."""
    if is_block_item(item):
        return _set_label(
            transform_quads(build_block_model(get_block_state(item)), np.eye(3), (-0.5, -0.5, -0.5)), label
        )
    return _set_label(
        build_plane((0.5, 0.5, 0), (-1, 0, 0), (0, -1, 0), get_texture_index(TextureKey(item, is_item=True))),
        label,
    )


@cache
def get_hand_model(item: str | None) -> np.ndarray:
    """Return the quads of the held `item`, or of the arm for None, for a camera at the origin facing +z."""
    if item is None:
        arm = _set_label(assign_skin(_build_part((4, 4, 14, 0, 0, 0, "skin")), "hand"), "hand")
        return transform_quads(
            arm,
            build_rotation_matrix(2, 20) @ build_rotation_matrix(0, -32) @ build_rotation_matrix(1, -14),
            (-0.66, -0.78, 0.72),
        )
    if is_block_item(item):
        return transform_quads(
            get_item_model(item, "hand"), 0.38 * build_rotation_matrix(1, 40), (-0.62, -0.54, 0.76)
        )
    return transform_quads(
        get_item_model(item, "hand"),
        0.62 * build_rotation_matrix(2, -12) @ build_rotation_matrix(1, -112),
        (-0.62, -0.3, 0.72),
    )
