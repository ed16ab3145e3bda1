"""A map of the surface, built from depth views: its cover, its height and where a target was not seen."""

from collections.abc import Sequence
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from rocket_agent.game import FRAME_WIDTH
from rocket_agent.rules.terrain import SEA_LEVEL
from rocket_agent.spatial import camera, colors
from rocket_agent.spatial.sparse_grid import SparseGrid, Window
from rocket_agent.spatial.stereo import IS_OVERLAY, MAX_DEPTH, SAMPLE_STRIDE, DepthView

_MAX_COVER_DISTANCE = 48.0  # blocks; fog changes the colors beyond it
_MAX_HEIGHT_DISTANCE = 32.0
_MIN_CELL_SAMPLES = 2
_CLEAR_DISTANCE, _MAX_VIEW_DISTANCE = 32.0, 72.0  # a detection becomes less likely between the two
_MAX_COVERAGE = 0.97  # a localizer can miss, and a mob can move
_UNMATCHED_DISTANCE = 6.0  # frames fail to match mostly on near surfaces
_MAX_COLOR_STEP = 40
_MAX_SEARCH_COUNT = 4


class Cover(IntEnum):
    """What covers a cell. No world reports a biome, so this stands for it. The values are stored."""

    UNKNOWN = 0
    GRASS = 1
    TREES = 2
    SAND = 3
    SNOW = 4
    ROCK = 5
    WATER = 6
    LAVA = 7


class SearchRecord(BaseModel):
    """The search for one description."""

    model_config = ConfigDict(frozen=True)

    origin: tuple[float, float]  # the x and z at which it started
    coverage: SparseGrid = SparseGrid()  # 255 times the probability that a target there would have been seen


class TerrainMap(BaseModel):
    """Immutable, so that copies of the state share it. Its path and field names are stored in checkpoints."""

    model_config = ConfigDict(frozen=True)

    cover: SparseGrid = SparseGrid()  # values of `Cover`
    heights: SparseGrid = SparseGrid()  # the y of the ground, or 0 if it is unknown
    searches: dict[str, SearchRecord] = {}  # by description, the most recent last

    def add_view(self, view: DepthView, description: str, target_heights: Sequence[float]) -> "TerrainMap":
        """Return the map with the terrain of `view`, in which the localizer did not find `description`.

        `target_heights` are equally likely heights of such a target above the ground, in blocks.
        """
        view, position = _fill_level_ground(view), (view.pose.x, view.pose.z)
        window = Window.from_center(position, _MAX_VIEW_DISTANCE)
        cover, heights = self.cover.read_window(window), self.heights.read_window(window)
        _update_surface(view, window, cover, heights)
        searches = dict(self.searches)
        record = searches.pop(description, SearchRecord(origin=position))
        ground = np.where(heights > 0, heights, view.pose.y)
        visibility = 255 * _compute_visibility(view, window, ground, target_heights)
        # Occlusion is correlated between views, so probabilities do not accumulate.
        coverage = np.maximum(record.coverage.read_window(window), visibility.astype(np.uint8))
        searches[description] = SearchRecord(
            origin=record.origin, coverage=record.coverage.write_window(window, coverage)
        )
        return TerrainMap(
            cover=self.cover.write_window(window, cover),
            heights=self.heights.write_window(window, heights),
            searches=dict(list(searches.items())[-_MAX_SEARCH_COUNT:]),
        )

    def compute_cover_fraction(self, cover: Cover, position: tuple[float, float], radius: float) -> float:
        """Return the fraction of the known cells within `radius` blocks of `position` that have `cover`."""
        values = self.cover.read_window(Window.from_center(position, radius))
        return float((values == cover).sum() / max(np.count_nonzero(values), 1))


def _fill_level_ground(view: DepthView) -> DepthView:
    """Give distances to water and to ground at a grazing angle, which have too little texture to match.

    Water is assumed to be at sea level, and ground to continue from a matched sample of its color below it.
    """
    is_unmatched, rows = np.isnan(view.distances), np.arange(len(view.distances))[:, None]
    rows_below = np.minimum.accumulate(np.where(is_unmatched, rows[-1], rows)[::-1])[::-1]
    distances_below = np.take_along_axis(view.distances, rows_below, axis=0)
    drops = np.take_along_axis(view.distances * -view.directions[..., 1], rows_below, axis=0)
    differences = abs(
        view.colors.astype(int) - np.take_along_axis(view.colors, rows_below[..., None], axis=0)
    )
    is_same_ground = (distances_below > _UNMATCHED_DISTANCE - 1) & (
        differences.max(axis=-1) < _MAX_COLOR_STEP
    )
    drops = np.where(is_same_ground, drops, np.nan)
    drops = np.where(colors.is_water(view.colors), view.pose.eye[1] - SEA_LEVEL, drops)
    is_level = is_unmatched & ~IS_OVERLAY & (view.directions[..., 1] < 0) & (drops > 1)
    distances = np.minimum(drops / np.maximum(-view.directions[..., 1], 1e-6), MAX_DEPTH)
    return view._replace(distances=np.where(is_level, distances, view.distances))


def _classify_samples(view: DepthView) -> NDArray[np.intp]:
    """Return the `Cover` of each sample. Bark, soil and whatever was built are `UNKNOWN`."""
    values, rises = view.colors, view.positions[..., 1] - view.pose.y
    is_foliage, is_below_eye = colors.is_foliage(values), view.directions[..., 1] < 0
    rules = {
        Cover.LAVA: colors.is_lava(values) & is_below_eye,
        Cover.WATER: colors.is_water(values) & is_below_eye,
        Cover.TREES: is_foliage & (values[..., 1] < 100) & (rises > 1.5),  # leaves are darker than grass
        Cover.GRASS: is_foliage,
        Cover.SAND: colors.is_sand(values),
        Cover.SNOW: (values.min(axis=-1) > 190) & (rises < 8),
        Cover.ROCK: (np.ptp(values, axis=-1) < 8) & (values[..., 0] > 60),
    }
    return np.select(list(rules.values()), list(rules), Cover.UNKNOWN)


def _update_surface(
    view: DepthView, window: Window, cover: NDArray[np.uint8], heights: NDArray[np.uint8]
) -> None:
    """Write each cell's most frequent cover into `cover`, and its ground's mean y into `heights`."""
    is_usable = view.distances < _MAX_COVER_DISTANCE
    positions, classes = view.positions[is_usable], _classify_samples(view)[is_usable]
    cells = np.ravel_multi_index(window.get_indices(positions[:, ::2]), cover.shape)
    counts = np.bincount(cells * len(Cover) + classes, minlength=cover.size * len(Cover)).reshape(
        *cover.shape, -1
    )
    counts[..., Cover.UNKNOWN] = 0
    is_observed = counts.max(axis=-1) >= _MIN_CELL_SAMPLES
    is_under_trees = (cover == Cover.TREES) & (counts.argmax(axis=-1) == Cover.GRASS)
    np.copyto(cover, counts.argmax(axis=-1), "unsafe", is_observed & ~is_under_trees)

    is_ground = (classes != Cover.UNKNOWN) & (classes != Cover.TREES)
    is_ground &= view.distances[is_usable] < _MAX_HEIGHT_DISTANCE
    sample_counts, sums = (
        np.bincount(cells[is_ground], weights, heights.size).reshape(heights.shape)
        for weights in (None, positions[is_ground, 1])
    )
    means = (sums / np.maximum(sample_counts, 1)).round().clip(1, 255)
    np.copyto(heights, means, "unsafe", sample_counts >= _MIN_CELL_SAMPLES)


def _compute_visibility(
    view: DepthView, window: Window, ground: np.ndarray, target_heights: Sequence[float]
) -> NDArray[np.float64]:
    """Return the probability that a target in each cell shows in `view`, by a depth test at each height."""
    is_sky = colors.is_daylight_sky(view.colors) & (view.directions[..., 1] > 0)
    distances = np.where(is_sky & ~(view.distances < _CLEAR_DISTANCE), MAX_DEPTH, view.distances)
    is_known = ~np.isnan(distances)
    weights, sums = (
        cv2.blur(each, (5, 3)) for each in (1.0 * is_known, np.where(is_known, 1 / distances, 0))
    )
    filled = np.where(weights > 0.2, weights / np.maximum(sums, 1e-6), _UNMATCHED_DISTANCE)
    distances = np.where(is_known, distances, filled)

    x, z = np.moveaxis(window.centers, -1, 0)
    ranges = np.hypot(x - view.pose.x, z - view.pose.z)
    points = np.stack(np.broadcast_arrays(x, ground + np.reshape(target_heights, (-1, 1, 1)), z), axis=-1)
    columns, rows = np.moveaxis(camera.project_positions(view.pose, points) // SAMPLE_STRIDE, -1, 0).astype(
        int
    )
    is_in_frame = (columns >= 0) & (columns < FRAME_WIDTH // SAMPLE_STRIDE)
    # A tall target that extends beyond the frame is tested at the frame's edge.
    sampled = distances[rows.clip(0, len(distances) - 1), columns * is_in_frame]
    is_unoccluded = is_in_frame & (sampled > 0.85 * ranges - 2)
    return is_unoccluded.mean(axis=0) * np.interp(
        ranges, (_CLEAR_DISTANCE, _MAX_VIEW_DISTANCE), (_MAX_COVERAGE, 0)
    )
