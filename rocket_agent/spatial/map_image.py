"""Draws a `SpatialMemory` from above, with north up, for the studio and an episode's page."""

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Pose
from rocket_agent.rules.terrain import CAVE_LEVEL
from rocket_agent.spatial import camera
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.spatial.sparse_grid import CELL_SIZE, Window
from rocket_agent.spatial.terrain_map import Cover

_SIZE, _LEGEND_WIDTH = 512, 208  # pixels
_MARGIN, _MAX_RADIUS = 44, 1024  # blocks around the path; the larger extent of the image
_COVER_COLORS = {
    Cover.UNKNOWN: (22, 25, 31),
    Cover.GRASS: (116, 168, 84),
    Cover.TREES: (46, 104, 58),
    Cover.SAND: (214, 198, 146),
    Cover.SNOW: (226, 234, 240),
    Cover.ROCK: (132, 134, 138),
    Cover.WATER: (62, 112, 200),
    Cover.LAVA: (244, 110, 24),
}
_SEARCHED, _PATH, _MINE, _BLOCKED, _SIGHTING = (
    (70, 78, 94),
    (255, 255, 255),
    (196, 140, 255),
    (255, 84, 84),
    (255, 220, 60),
)
_TEXT = (214, 220, 230)
_LEGEND = {
    **{cover.name.lower(): color for cover, color in _COVER_COLORS.items() if cover},
    "searched": _SEARCHED,
    "path": _PATH,
    "underground": _MINE,
    "blocked": _BLOCKED,
    "sighting": _SIGHTING,
}


def encode_map_png(memory: SpatialMemory, pose: Pose) -> bytes:
    """Return a PNG of `memory`, with the player at `pose`. Terrain is brighter where it was searched."""
    path = np.array([*memory.visited_positions, pose.position])
    low, high = path[:, ::2].min(axis=0), path[:, ::2].max(axis=0)
    radius = (high - low).max() / 2 + _MARGIN
    center = (pose.x, pose.z) if radius > _MAX_RADIUS else tuple((low + high) / 2)
    window = Window.from_center(center, min(radius, _MAX_RADIUS))
    scale = _SIZE / (window.size * CELL_SIZE)
    image = cv2.resize(_shade_terrain(memory, window), (_SIZE, _SIZE), interpolation=cv2.INTER_NEAREST_EXACT)

    def to_pixel(x: float, z: float) -> tuple[int, int]:
        return round((x - window.x * CELL_SIZE) * scale), round((z - window.z * CELL_SIZE) * scale)

    for start, end in zip(path[:-1].tolist(), path[1:].tolist(), strict=True):
        color = _MINE if end[1] < CAVE_LEVEL else _PATH
        cv2.line(image, to_pixel(*start[::2]), to_pixel(*end[::2]), color, 2, cv2.LINE_AA)
    cv2.circle(image, to_pixel(*path[0, ::2].tolist()), 6, _PATH, 2, cv2.LINE_AA)
    for (x, _, z), _ in memory.obstacles:
        cv2.drawMarker(image, to_pixel(x, z), _BLOCKED, cv2.MARKER_TILTED_CROSS, 9, 2, cv2.LINE_AA)
    for description, sightings in list(memory.sightings.items()):  # the episode's thread may add a key
        for sighting in sightings:
            axes = (round(sighting.lateral_error * scale) + 2, round(sighting.range_error * scale) + 2)
            cv2.ellipse(
                image, to_pixel(*sighting.position), axes, sighting.yaw, 0, 360, _SIGHTING, 1, cv2.LINE_AA
            )
        if sightings:
            _draw_text(image, description.split(" or ")[0][:24], to_pixel(*sightings[-1].position), _SIGHTING)
    corners = (camera.offset_position(pose, pose.yaw + turn, 11 / scale) for turn in (0, 145, -145))
    cv2.fillPoly(image, [np.array([to_pixel(*corner) for corner in corners])], _PATH, cv2.LINE_AA)

    legend = np.full((_SIZE, _LEGEND_WIDTH, 3), _COVER_COLORS[Cover.UNKNOWN], np.uint8)
    for index, (label, color) in enumerate(_LEGEND.items()):
        cv2.rectangle(legend, (16, 16 + 35 * index), (36, 36 + 35 * index), color, cv2.FILLED)
        _draw_text(legend, label, (46, 34 + 35 * index), _TEXT)
    _draw_text(legend, f"{window.size * CELL_SIZE} blocks wide", (16, _SIZE - 46), _TEXT)
    _draw_text(legend, "north is up", (16, _SIZE - 16), _TEXT)
    return cv2.imencode(".png", cv2.cvtColor(np.hstack([image, legend]), cv2.COLOR_RGB2BGR))[1].tobytes()


def _shade_terrain(memory: SpatialMemory, window: Window) -> NDArray[np.uint8]:
    """Return the cells of `window` as an image, with the coverage of the latest search."""
    cover = memory.terrain.cover.read_window(window).T
    records = list(memory.terrain.searches.values())
    coverage = records[-1].coverage.read_window(window).T[..., None] / 255 if records else 0.0
    colors = np.array(list(_COVER_COLORS.values()), float)[cover]
    unknown = colors + coverage * (_SEARCHED - colors)
    return np.where(cover[..., None] == Cover.UNKNOWN, unknown, colors * (0.55 + 0.45 * coverage)).astype(
        np.uint8
    )


def _draw_text(image: np.ndarray, text: str, origin: tuple[int, int], color: tuple[int, int, int]) -> None:
    cv2.putText(
        image,
        text.encode("ascii", "replace").decode(),
        origin,
        cv2.FONT_HERSHEY_SIMPLEX,
        0.66,
        color,
        1,
        cv2.LINE_AA,
    )
