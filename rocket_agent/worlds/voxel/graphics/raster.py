"""Depth-buffer rasterization of quads.

Under perspective projection, a quad's 1/depth and its texture coordinates over depth are linear in the
pixel's x and y. Its four edges are then half-planes, so each row is one span and no clipping is needed.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rocket_agent.worlds.voxel.graphics.atlas import AtlasBuffers
from rocket_agent.worlds.voxel.graphics.mesher import SECTION, BlockTable, Meshes, build_section_mesh
from rocket_agent.worlds.voxel.graphics.quads import CUTOUT, INNER_LEAVES, LEAVES, QUAD, WATER

VIEW_DISTANCE = 72.0
MAX_QUADS = 60_000
_LEAF_DETAIL_DISTANCE = 12.0  # blocks; farther leaves are opaque, since their gaps are about a pixel wide
_EDGE_OVERLAP = 1e-4  # relative to a quad's size, so that rounding leaves no gaps between quads
_SECTION_RADIUS = SECTION * 3**0.5 / 2

# The three linear functions of a drawn quad: u/depth, v/depth and 1/depth, each as x·dx + y·dy + c.
PLANES = np.dtype([(f"{function}{term}", "f4") for function in "uvw" for term in ("x", "y", "c")])

_span = np.arange(-int(VIEW_DISTANCE // SECTION) - 1, int(VIEW_DISTANCE // SECTION) + 2)
_offsets = np.stack(np.meshgrid(_span, _span, _span), axis=-1).reshape(-1, 3)
NEAR_TO_FAR = _offsets[np.argsort((_offsets**2).sum(axis=1), kind="stable")]


class Projection(NamedTuple):
    eye: tuple[float, float, float]
    right: tuple[float, float, float]
    down: tuple[float, float, float]
    forward: tuple[float, float, float]
    focal_length: float  # in pixels of the rendered image, like centre_x and centre_y
    centre_x: float
    centre_y: float


class RenderTarget(NamedTuple):
    """Depth and quad-index buffers. Layer 0 holds solid surfaces, and layer 1 the nearest water."""

    inverse_depth: np.ndarray  # by layer, row and column
    quad_indices: np.ndarray  # the nearest quad at each pixel; 0 for none
    quads: np.ndarray
    planes: np.ndarray
    used_count: np.ndarray  # one element: the number of quads in use

    @classmethod
    def allocate_buffers(cls, width: int, height: int) -> "RenderTarget":
        """Return buffers for a frame of `width` by `height` pixels."""
        layers = (2, height, width)
        quads, planes = np.zeros(MAX_QUADS, QUAD), np.zeros(MAX_QUADS, PLANES)
        return cls(
            np.empty(layers, np.float32), np.empty(layers, np.int32), quads, planes, np.ones(1, np.int64)
        )


@njit(cache=True, inline="always")
def _transform_to_view(projection: Projection, x: float, y: float, z: float) -> tuple[float, float, float]:
    r, d, f = projection.right, projection.down, projection.forward
    return x * r[0] + y * r[1] + z * r[2], x * d[0] + y * d[1] + z * d[2], x * f[0] + y * f[1] + z * f[2]


@njit(cache=True, inline="always")
def _compute_plane_coefficients(
    projection: Projection, p: tuple, q: tuple, scale: float
) -> tuple[float, float, float]:
    """Return a pixel's ray dotted with `scale` · (`p` × `q`), as coefficients of x, y and 1."""
    x = (p[1] * q[2] - p[2] * q[1]) * scale / projection.focal_length
    y = (p[2] * q[0] - p[0] * q[2]) * scale / projection.focal_length
    return x, y, (p[0] * q[1] - p[1] * q[0]) * scale - x * projection.centre_x - y * projection.centre_y


@njit(cache=True, inline="always")
def _compute_edge_line(f: tuple, sign: float, w: tuple, fraction: float) -> tuple[bool, float, float]:
    """For `sign`·`f` + `fraction`·`w` ≥ 0, return whether it is a left edge, its slope and its offset."""
    x = sign * f[0] + fraction * w[0]
    x = x if abs(x) > 1e-14 else 1e-14
    return x > 0, -(sign * f[1] + fraction * w[1]) / x, -(sign * f[2] + fraction * w[2]) / x


@njit(cache=True, inline="always")
def _compute_pixel_range(
    projection: Projection, p: tuple, a: tuple, b: tuple, axis: int, centre: float, size: int
) -> tuple[float, float]:
    """Return the first and last pixel on `axis` of the quad with the corner `p` and the edges `a` and `b`."""
    c0, c1 = p[axis] / p[2], (p[axis] + a[axis]) / (p[2] + a[2])
    c2, c3 = (p[axis] + b[axis]) / (p[2] + b[2]), (p[axis] + a[axis] + b[axis]) / (p[2] + a[2] + b[2])
    first = np.ceil(min(c0, c1, c2, c3) * projection.focal_length + centre - 0.01)
    last = np.floor(max(c0, c1, c2, c3) * projection.focal_length + centre + 0.01)
    return max(first, 0.0), min(last, size - 1.0)


@njit(cache=True, inline="always")
def get_frame_offset(entry: np.record, tick: int) -> int:
    """Return the offset of the first texel at `tick` of the texture with the atlas `entry`."""
    return entry.offset + tick // entry.frame_ticks % entry.frame_count * (
        (4 * entry.size * entry.size - 1) // 3
    )


@njit(cache=True, fastmath=True, error_model="numpy")
def rasterize_quads(
    projection: Projection,
    target: RenderTarget,
    atlas: AtlasBuffers,
    quads: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Rasterize `quads[start:stop]` into `target`."""
    inverse_depth, quad_indices, drawn_quads, drawn_planes = (
        target.inverse_depth,
        target.quad_indices,
        target.quads,
        target.planes,
    )
    _, height, width = inverse_depth.shape
    index, texels, entries = target.used_count[0], atlas.texels, atlas.entries
    row_texels = np.empty(width, np.uint32)
    for offset in range(stop - start):  # a mesh is sorted by x, so this order is roughly front to back
        quad = quads[start + offset if projection.forward[0] > 0 else stop - 1 - offset]
        ox, oy, oz = quad.x - projection.eye[0], quad.y - projection.eye[1], quad.z - projection.eye[2]
        is_near = ox * ox + oy * oy + oz * oz < _LEAF_DETAIL_DISTANCE**2
        if quad.mode == INNER_LEAVES and not is_near:
            continue
        facing = (
            ox * (quad.ay * quad.bz - quad.az * quad.by)
            + oy * (quad.az * quad.bx - quad.ax * quad.bz)
            + oz * (quad.ax * quad.by - quad.ay * quad.bx)
        )
        if (abs(facing) if quad.mode >= CUTOUT else facing) < 1e-12 or index == MAX_QUADS:
            continue
        p, a, b = (
            _transform_to_view(projection, ox, oy, oz),
            _transform_to_view(projection, quad.ax, quad.ay, quad.az),
            _transform_to_view(projection, quad.bx, quad.by, quad.bz),
        )
        if p[2] + max(a[2], 0) + max(b[2], 0) <= 0:
            continue
        top, bottom, min_x, max_x = 0.0, height - 1.0, 0.0, width - 1.0
        if p[2] + min(a[2], 0) + min(b[2], 0) > 1e-3:
            top, bottom = _compute_pixel_range(projection, p, a, b, 1, projection.centre_y, height)
            min_x, max_x = _compute_pixel_range(projection, p, a, b, 0, projection.centre_x, width)
        if top > bottom or min_x > max_x:
            continue
        u, v, w = (
            _compute_plane_coefficients(projection, b, p, 1 / facing),
            _compute_plane_coefficients(projection, p, a, 1 / facing),
            _compute_plane_coefficients(projection, a, b, 1 / facing),
        )
        edges = (
            _compute_edge_line(u, 1, w, _EDGE_OVERLAP),
            _compute_edge_line(u, -1, w, 1 + _EDGE_OVERLAP),
            _compute_edge_line(v, 1, w, _EDGE_OVERLAP),
            _compute_edge_line(v, -1, w, 1 + _EDGE_OVERLAP),
        )
        layer, is_visible, step = np.uint64(quad.mode == WATER), np.int32(0), np.float32(w[0])
        is_cutout = quad.mode == CUTOUT or (quad.mode == LEAVES and is_near)
        entry = entries[quad.texture]
        texel_offset, size = np.int32(get_frame_offset(entry, atlas.tick) if is_cutout else 0), entry.size
        u_scale, v_scale = quad.du * size / 16, quad.dv * size / 16  # a cutout starts at its texture's corner
        for y in range(np.uint64(top), np.uint64(bottom) + np.uint64(1)):
            left, right = 0.0, width - 1.0
            for is_left_edge, slope, intercept in edges:
                left = max(left, slope * y + intercept if is_left_edge else 0.0)
                right = min(right, right if is_left_edge else slope * y + intercept)
            if left > right:
                continue
            first, last, base = (
                np.uint64(np.ceil(left)),
                np.uint64(right) + np.uint64(1),
                np.float32(w[1] * y + w[2]),
            )
            # The loops are branchless and separate, so that all but the texel lookup are vectorized.
            if is_cutout:
                nearer_count = np.int32(0)
                for x in range(first, last):
                    is_nearer = base + step * np.float32(np.int32(x)) > inverse_depth[0, y, x]
                    nearer_count = np.int32(nearer_count + np.int32(is_nearer))
                if not nearer_count:
                    continue
                u_step, u_base = np.float32(u_scale * u[0]), np.float32(u_scale * (u[1] * y + u[2]))
                v_step, v_base = np.float32(v_scale * v[0]), np.float32(v_scale * (v[1] * y + v[2]))
                for x in range(first, last):
                    position, zero, limit = np.float32(np.int32(x)), np.float32(0), np.float32(size - 1)
                    depth = np.float32(1) / (base + step * position)
                    column = np.int32(min(max((u_base + u_step * position) * depth, zero), limit))
                    row = np.int32(min(max((v_base + v_step * position) * depth, zero), limit))
                    row_texels[x] = texel_offset + row * size + column
                for x in range(first, last):
                    row_texels[x] = texels[row_texels[x]]
            for x in range(first, last):
                pixel_inverse_depth = base + step * np.float32(np.int32(x))
                if is_cutout:
                    pixel_inverse_depth *= np.float32(np.int32(row_texels[x] >> 31))
                nearer_bits = np.int32(-np.int32(pixel_inverse_depth > inverse_depth[layer, y, x]))
                inverse_depth[layer, y, x] = max(pixel_inverse_depth, inverse_depth[layer, y, x])
                quad_indices[layer, y, x] = max(quad_indices[layer, y, x], np.int32(index & nearer_bits))
                is_visible = np.int32(is_visible | nearer_bits)
        if is_visible:
            drawn_quads[index] = quad
            planes = drawn_planes[index]
            planes.ux, planes.uy, planes.uc = u
            planes.vx, planes.vy, planes.vc = v
            planes.wx, planes.wy, planes.wc = w
            index += 1
    target.used_count[0] = index


@njit(cache=True, fastmath=True, error_model="numpy")
def _is_section_occluded(
    projection: Projection, inverse_depth: np.ndarray, x: float, y: float, z: float
) -> bool:
    """Return whether nearer pixels cover the section whose low corner is (`x`, `y`, `z`) from the camera."""
    _, height, width = inverse_depth.shape
    left, top, right, bottom, min_depth = 1e9, 1e9, -1e9, -1e9, 1e9
    for corner in range(8):
        p = _transform_to_view(
            projection,
            x + SECTION * (corner & 1),
            y + SECTION * (corner >> 1 & 1),
            z + SECTION * (corner >> 2),
        )
        if p[2] < 0.1:
            return False
        px, py = (
            p[0] / p[2] * projection.focal_length + projection.centre_x,
            p[1] / p[2] * projection.focal_length + projection.centre_y,
        )
        left, top, right, bottom, min_depth = (
            min(left, px),
            min(top, py),
            max(right, px),
            max(bottom, py),
            min(min_depth, p[2]),
        )
    first, last = np.uint64(max(left, 0)), np.uint64(max(min(right + 1, width), 0))
    limit = np.float32(1 / min_depth)
    for row in range(np.uint64(max(top, 0)), np.uint64(max(min(bottom + 1, height), 0))):
        has_gap = np.int32(0)
        for column in range(first, last):
            has_gap |= np.int32(inverse_depth[0, row, column] < limit)
        if has_gap:
            return False
    return True


@njit(cache=True, nogil=True)
def rasterize_scene(
    projection: Projection,
    target: RenderTarget,
    atlas: AtlasBuffers,
    entity_quads: np.ndarray,
    states: np.ndarray,
    block_table: BlockTable,
    meshes: Meshes,
) -> None:
    """Rasterize `entity_quads`, then the terrain front to back so that occluded sections are skipped."""
    inverse_depth, spans = target.inverse_depth, meshes.spans
    inverse_depth[:] = 1 / VIEW_DISTANCE
    target.quad_indices[:] = 0
    target.used_count[0] = 1
    rasterize_quads(projection, target, atlas, entity_quads, np.int64(0), len(entity_quads))
    tan_half_width, tan_half_height = (
        (projection.centre_x + 1) / projection.focal_length,
        (projection.centre_y + 1) / projection.focal_length,
    )
    margin_x, margin_y = (
        _SECTION_RADIUS * np.hypot(1, tan_half_width),
        _SECTION_RADIUS * np.hypot(1, tan_half_height),
    )
    camera_section = (
        int(projection.eye[0] // SECTION),
        int(projection.eye[1] // SECTION),
        int(projection.eye[2] // SECTION),
    )
    for offset_index in range(len(NEAR_TO_FAR)):
        sx, sy, sz = (
            camera_section[0] + NEAR_TO_FAR[offset_index, 0],
            camera_section[1] + NEAR_TO_FAR[offset_index, 1],
            camera_section[2] + NEAR_TO_FAR[offset_index, 2],
        )
        if not (0 <= sx < spans.shape[0] and 0 <= sy < spans.shape[1] and 0 <= sz < spans.shape[2]):
            continue
        x, y, z = (
            sx * SECTION - projection.eye[0],
            sy * SECTION - projection.eye[1],
            sz * SECTION - projection.eye[2],
        )
        mx, my, mz = _transform_to_view(projection, x + SECTION / 2, y + SECTION / 2, z + SECTION / 2)
        is_too_far = mx * mx + my * my + mz * mz > (VIEW_DISTANCE + _SECTION_RADIUS) ** 2
        if (
            is_too_far
            or abs(mx) > mz * tan_half_width + margin_x
            or abs(my) > mz * tan_half_height + margin_y
        ):
            continue
        is_empty = spans[sx, sy, sz, 0] == spans[sx, sy, sz, 1] >= 0
        if is_empty or _is_section_occluded(projection, inverse_depth, x, y, z):
            continue
        if spans[sx, sy, sz, 0] < 0:
            build_section_mesh(states, block_table, meshes, sx, sy, sz)
        rasterize_quads(
            projection,
            target,
            atlas,
            meshes.pool,
            np.int64(spans[sx, sy, sz, 0]),
            np.int64(spans[sx, sy, sz, 1]),
        )
