"""Per-pixel shading after rasterization: texture, light, water, fog, sky and vignette."""

from typing import NamedTuple

import numpy as np
from numba import njit

from rocket_agent.game import Cell
from rocket_agent.worlds.voxel.graphics.atlas import TINTED_ALPHA
from rocket_agent.worlds.voxel.graphics.materials import Materials
from rocket_agent.worlds.voxel.graphics.raster import VIEW_DISTANCE, Projection, RenderTarget

f32, u64 = np.float32, np.uint64
Rgb = tuple[np.float32, np.float32, np.float32]

_WHITE, _UNDERWATER_COLOR = (f32(255), f32(255), f32(252)), (f32(28), f32(62), f32(148))
_CLOUD_HEIGHT, _CLOUD_SIZE = 150.0, 20.0
_CORNER_VIGNETTE = 0.8  # the darkening of the frame's corners at full strength

_rng = np.random.default_rng(0)
_cloud_noise = _rng.random((64, 64))
_CLOUDS = np.sum([np.roll(_cloud_noise, (x, z), (0, 1)) for x in range(3) for z in range(3)], axis=0) > 5.05
# The mining progress at which each texel cracks: the centre first, then outward along a few lines.
_rows, _columns = np.indices((16, 16)) - 7.5
_crack_lines = np.sin(5 * np.arctan2(_rows, _columns) + _rng.normal(0, 0.8, (16, 16))) > 0.2
_CRACKS = np.where(_crack_lines, np.hypot(_rows, _columns) / 11, 1.0)


class BlockHighlight(NamedTuple):
    """The block under the crosshair, which is drawn with an outline and with cracks for `progress`."""

    cell: Cell
    progress: float


class Atmosphere(NamedTuple):
    sky_colors: np.ndarray  # of the horizon, the zenith and the clouds
    sun: tuple[float, float]  # the east and up components of the direction to the sun, or to the moon
    fog_start: float
    vignette: float  # from 0 to 1
    is_underwater: bool


@njit(cache=True, inline="always")
def _blend_colors(a: Rgb, b: Rgb, fraction: float) -> Rgb:
    t = min(max(f32(fraction), f32(0)), f32(1))
    return a[0] + (b[0] - a[0]) * t, a[1] + (b[1] - a[1]) * t, a[2] + (b[2] - a[2]) * t


@njit(cache=True, inline="always")
def _get_color(colors: np.ndarray, index: int) -> Rgb:
    return colors[0, index], colors[1, index], colors[2, index]


@njit(cache=True, fastmath=True, error_model="numpy")
def _shade_row(
    target: RenderTarget,
    materials: Materials,
    texels: np.ndarray,
    highlight: BlockHighlight,
    layer: int,
    y: int,
    colors: np.ndarray,
) -> None:
    """Write the surface colors of row `y` of `layer` to `colors`, in runs of pixels that show one quad."""
    quad_indices, inverse_depth = target.quad_indices[layer, y], target.inverse_depth[layer, y]
    mip_levels, lights, factors = materials
    stop, width = u64(0), u64(len(quad_indices))
    row_texels, row_lights = np.empty(width, np.uint32), np.empty(width, f32)
    while stop < width:
        start, index = stop, u64(quad_indices[stop])
        while stop < width and u64(quad_indices[stop]) == index:
            stop += u64(1)
        if not index:
            continue
        quad, planes = target.quads[index], target.planes[index]
        u_step, u_start = planes.ux, planes.uy * f32(y) + planes.uc
        v_step, v_start = planes.vx, planes.vy * f32(y) + planes.vc
        offset, size = mip_levels[index, 0], mip_levels[index, 1]
        scale, last = f32(size) * f32(1 / 16), f32(size) - f32(1)
        left, top, extent_u, extent_v = quad.u * scale, quad.v * scale, quad.du * scale, quad.dv * scale
        light00, light01 = lights[index, 0], lights[index, 2]
        upper_slope, lower_slope = lights[index, 1] - light00, lights[index, 3] - light01
        for x in range(start, stop):  # the loops are separate so that all but the lookup are vectorized
            depth, position = f32(1) / inverse_depth[x], f32(np.int32(x))
            u, v = (u_step * position + u_start) * depth, (v_step * position + v_start) * depth
            column = np.int32(min(max(left + extent_u * u, f32(0)), last))
            row = np.int32(min(max(top + extent_v * v, f32(0)), last))
            row_texels[x] = offset + row * size + column
            upper = light00 + upper_slope * u
            row_lights[x] = upper + (light01 + lower_slope * u - upper) * v
        for x in range(start, stop):
            row_texels[x] = texels[row_texels[x]]
        if (quad.cell_x, quad.cell_y, quad.cell_z) == highlight.cell:
            for x in range(start, stop):
                depth = f32(1) / inverse_depth[x]
                u, v = (u_step * f32(x) + u_start) * depth, (v_step * f32(x) + v_start) * depth
                is_on_border = quad.side >= 0 and max(abs(u - 0.5), abs(v - 0.5)) > 0.5 - 0.004 * depth
                if is_on_border or _CRACKS[int(v * 16) & 15, int(u * 16) & 15] < highlight.progress:
                    row_lights[x] *= f32(0.4)
        red, green, blue = factors[index, 0, 0], factors[index, 0, 1], factors[index, 0, 2]
        tint_red, tint_green, tint_blue = factors[index, 1, 0], factors[index, 1, 1], factors[index, 1, 2]
        for x in range(start, stop):
            texel, light = row_texels[x], row_lights[x]
            is_tinted = texel >> 24 == TINTED_ALPHA
            colors[0, x] = f32(np.int32(texel & 255)) * light * (tint_red if is_tinted else red)
            colors[1, x] = f32(np.int32(texel >> 8 & 255)) * light * (tint_green if is_tinted else green)
            colors[2, x] = f32(np.int32(texel >> 16 & 255)) * light * (tint_blue if is_tinted else blue)


@njit(cache=True, fastmath=True, error_model="numpy")
def _shade_sky_row(
    projection: Projection, atmosphere: Atmosphere, ray_xs: np.ndarray, ray_y: float, colors: np.ndarray
) -> None:
    """Write the sky's colors in the directions (`ray_xs`, `ray_y`, 1) of the view to `colors`."""
    sky_colors = atmosphere.sky_colors.T
    horizon, zenith, cloud = _get_color(sky_colors, 0), _get_color(sky_colors, 1), _get_color(sky_colors, 2)
    x0 = f32(projection.forward[0] + ray_y * projection.down[0])
    y = f32(projection.forward[1] + ray_y * projection.down[1])
    z0 = f32(projection.forward[2] + ray_y * projection.down[2])
    x_step, z_step = f32(projection.right[0]), f32(projection.right[2])
    sun_x, sun_y = f32(atmosphere.sun[0]), f32(atmosphere.sun[1])
    cloud_distance = f32((_CLOUD_HEIGHT - projection.eye[1]) / _CLOUD_SIZE / max(y, f32(1e-3)))
    cloud_x, cloud_z = (
        f32(projection.eye[0] / _CLOUD_SIZE + 4096),
        f32(projection.eye[2] / _CLOUD_SIZE + 4096),
    )
    for index in range(u64(len(ray_xs))):
        x, z = x0 + ray_xs[index] * x_step, z0 + ray_xs[index] * z_step
        elevation = max(y / np.sqrt(x * x + y * y + z * z) - f32(0.08), f32(0))
        color = _blend_colors(horizon, zenith, elevation * f32(2.6))
        sun_offset = max(abs(z), abs(x * sun_y - y * sun_x)) / max(x * sun_x + y * sun_y, f32(1e-3))
        glow = f32(1) if sun_offset < f32(0.07) else f32(0.6) - f32(3) * sun_offset
        color = _blend_colors(color, _WHITE, glow)
        is_cloud = _CLOUDS[
            u64(np.int32(cloud_x + x * cloud_distance) & 63), u64(np.int32(cloud_z + z * cloud_distance) & 63)
        ]
        color = _blend_colors(color, cloud, min(elevation * f32(5), f32(0.8)) * f32(is_cloud))
        colors[0, index], colors[1, index], colors[2, index] = color


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def shade_pixels(
    projection: Projection,
    target: RenderTarget,
    materials: Materials,
    texels: np.ndarray,
    highlight: BlockHighlight,
    atmosphere: Atmosphere,
) -> np.ndarray:
    """Return the RGB image. Layer 0 of `target` is updated to the ground truth, including still water."""
    _, height, width = target.inverse_depth.shape
    image = np.empty((height, width * 3), np.uint8)
    colors, backdrop = np.zeros((3, width), f32), np.zeros((3, width), f32)
    ray_xs, distances, fog = np.empty(width, f32), np.empty(width, f32), np.empty(width, f32)
    for x in range(width):
        ray_xs[x] = (x - projection.centre_x) / projection.focal_length
    fog_start = f32(-8 if atmosphere.is_underwater else atmosphere.fog_start)
    fog_rate = f32(0.03 if atmosphere.is_underwater else 1 / (VIEW_DISTANCE - 0.01 - fog_start))
    for y in range(height):
        quad_indices, inverse_depth = target.quad_indices[0, y], target.inverse_depth[0, y]
        water_indices, water_inverse_depth = target.quad_indices[1, y], target.inverse_depth[1, y]
        _shade_row(target, materials, texels, highlight, np.int64(0), y, colors)
        water_count = np.int32(0)
        for x in range(u64(width)):
            distances[x] = f32(1) / inverse_depth[x]
            water_count += np.int32(water_inverse_depth[x] > inverse_depth[x])
        if water_count and not atmosphere.is_underwater:
            _shade_row(target, materials, texels, highlight, np.int64(1), y, backdrop)
            for x in range(u64(width)):
                if water_inverse_depth[x] > inverse_depth[x]:
                    depth = f32(1) / water_inverse_depth[x]
                    opacity = min(f32(0.55) + (distances[x] - depth) * f32(0.04), f32(0.92))
                    colors[0, x], colors[1, x], colors[2, x] = _blend_colors(
                        _get_color(colors, x), _get_color(backdrop, x), opacity if quad_indices[x] else f32(1)
                    )
                    distances[x] = depth
                    if target.quads[water_indices[x]].label:
                        quad_indices[x], inverse_depth[x] = water_indices[x], water_inverse_depth[x]

        ray_y, fog_count = f32((y - projection.centre_y) / projection.focal_length), np.int32(0)
        for x in range(u64(width)):
            distance = distances[x] * np.sqrt(f32(1) + ray_xs[x] * ray_xs[x] + ray_y * ray_y)
            fog[x] = min(max((distance - fog_start) * fog_rate, f32(0)), f32(1))
            fog_count += np.int32(fog[x] > 0)
        if atmosphere.is_underwater:
            for x in range(u64(width)):
                backdrop[0, x], backdrop[1, x], backdrop[2, x] = _UNDERWATER_COLOR
        elif fog_count:
            _shade_sky_row(projection, atmosphere, ray_xs, ray_y, backdrop)
            for x in range(u64(width)):
                quad_indices[x] = quad_indices[x] if fog[x] < 1 else 0

        row, vertical_term = image[y], f32(((2 * y + 1) / height - 1) ** 2)
        strength, x_scale = f32(atmosphere.vignette * _CORNER_VIGNETTE / 2), f32(2 / width)
        for x in range(u64(width)):
            horizontal_offset = (f32(np.int32(x)) + f32(0.5)) * x_scale - f32(1)
            factor = f32(1) - strength * (horizontal_offset * horizontal_offset + vertical_term)
            red, green, blue = _blend_colors(_get_color(colors, x), _get_color(backdrop, x), fog[x])
            row[u64(3) * x] = np.int32(min(red * factor, f32(255)))
            row[u64(3) * x + u64(1)] = np.int32(min(green * factor, f32(255)))
            row[u64(3) * x + u64(2)] = np.int32(min(blue * factor, f32(255)))
    return image.reshape(height, width, 3)
