"""Computes the texels, light and tint of each visible quad once, before its pixels are shaded."""

from typing import NamedTuple

import numpy as np
from numba import njit

from rocket_agent.worlds.voxel.graphics.atlas import AtlasBuffers
from rocket_agent.worlds.voxel.graphics.biome_colors import PLAINS_PIXEL
from rocket_agent.worlds.voxel.graphics.raster import Projection, RenderTarget, get_frame_offset

_MIN_MIP_DISTANCE = 4.0  # blocks; nearer quads use the largest mip level


class Illumination(NamedTuple):
    levels: np.ndarray  # `LightMap.levels`, or an empty array for uniform full light
    colors: np.ndarray  # the RGB factor of each level
    climate_map: np.ndarray  # the color map row and column at each x and z


class Materials(NamedTuple):
    """Arrays by quad index."""

    mip_levels: np.ndarray  # the offset of the mip level's first texel, and its size
    corner_lights: np.ndarray  # in the order of `QUAD`'s light fields
    colors: np.ndarray  # the RGB factors of untinted and of tinted texels


@njit(cache=True)
def _get_light_level(levels: np.ndarray, x: float, y: float, z: float) -> int:
    width, height, length = levels.shape
    return levels[
        min(max(int(x), 0), width - 1), min(max(int(y), 0), height - 1), min(max(int(z), 0), length - 1)
    ]


@njit(cache=True, fastmath=True, error_model="numpy")
def _apply_light(quad: np.record, illumination: Illumination, corners: np.ndarray, color: np.ndarray) -> None:
    """Scale `corners` by the light in front of each corner of `quad`, and `color` by its mean hue."""
    nx, ny, nz = (
        quad.by * quad.az - quad.bz * quad.ay,
        quad.bz * quad.ax - quad.bx * quad.az,
        quad.bx * quad.ay - quad.by * quad.ax,
    )
    scale = 0.02 / np.sqrt(nx * nx + ny * ny + nz * nz)
    x, y, z = quad.x + nx * scale, quad.y + ny * scale, quad.z + nz * scale
    centre_level = _get_light_level(
        illumination.levels,
        x + (quad.ax + quad.bx) / 2,
        y + (quad.ay + quad.by) / 2,
        z + (quad.az + quad.bz) / 2,
    )
    red, green, blue = 0.0, 0.0, 0.0
    for corner in range(4):
        corner_red = 0.0
        for sample in range(4):  # the cells around the corner. An opaque one has the level 0
            u, v = (corner & 1) + 0.5 * (sample & 1) - 0.25, (corner >> 1) + 0.5 * (sample >> 1) - 0.25
            level = _get_light_level(
                illumination.levels,
                x + u * quad.ax + v * quad.bx,
                y + u * quad.ay + v * quad.by,
                z + u * quad.az + v * quad.bz,
            )
            level = level if level else centre_level
            corner_red += illumination.colors[level, 0]
            green, blue = green + illumination.colors[level, 1], blue + illumination.colors[level, 2]
        corners[corner] *= corner_red / 4
        red += corner_red
    color[1] *= green / red
    color[2] *= blue / red


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def compute_materials(
    projection: Projection, target: RenderTarget, atlas: AtlasBuffers, illumination: Illumination, stride: int
) -> Materials:
    """Return the materials of the quads in `target`. Mip levels are those of a frame without `stride`."""
    count = target.used_count[0]
    mip_levels, corner_lights = np.empty((count, 2), np.int32), np.empty((count, 4), np.float32)
    colors = np.empty((count, 2, 3), np.float32)
    for index in range(1, count):
        quad, plane = target.quads[index], target.planes[index]
        entry = atlas.entries[quad.texture]
        x, y, z = quad.x - projection.eye[0], quad.y - projection.eye[1], quad.z - projection.eye[2]
        offset = get_frame_offset(entry, atlas.tick)
        size, distance = np.int64(entry.size), np.sqrt(x * x + y * y + z * z)
        if distance > _MIN_MIP_DISTANCE:
            u_rate, v_rate = np.sqrt(plane.ux**2 + plane.uy**2), np.sqrt(plane.vx**2 + plane.vy**2)
            widths_per_pixel = max(u_rate * quad.du, v_rate * quad.dv) * distance / (16 * stride)
            while size > 1 and size * widths_per_pixel >= 2:
                offset, size = offset + size * size, size // 2
        mip_levels[index, 0], mip_levels[index, 1] = offset, size

        corner_lights[index, 0], corner_lights[index, 1] = quad.light00, quad.light10
        corner_lights[index, 2], corner_lights[index, 3] = quad.light01, quad.light11
        colors[index, 0, 0], colors[index, 0, 1], colors[index, 0, 2] = 1, 1 - quad.hurt, 1 - quad.hurt
        if illumination.levels.size:
            _apply_light(quad, illumination, corner_lights[index], colors[index, 0])
        for channel in range(3):
            tint = 1.0
            if entry.color_map >= 0 and quad.cell_y:  # an item has no cell
                row = illumination.climate_map[quad.cell_x, quad.cell_z, 0]
                column = illumination.climate_map[quad.cell_x, quad.cell_z, 1]
                plains_value = atlas.color_maps[entry.color_map, PLAINS_PIXEL[0], PLAINS_PIXEL[1], channel]
                tint = atlas.color_maps[entry.color_map, row, column, channel] / max(plains_value, 1)
            colors[index, 1, channel] = colors[index, 0, channel] * tint
    return Materials(mip_levels, corner_lights, colors)
