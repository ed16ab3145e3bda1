"""Chooses where to walk on the surface: the most expected new view of the target for the route's cost."""

import math
import re
from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Interaction, Pose
from rocket_agent.rules.terrain import CAVE_LEVEL
from rocket_agent.search import Search, Walk
from rocket_agent.spatial import camera
from rocket_agent.spatial.sparse_grid import CELL_SIZE, Window
from rocket_agent.spatial.terrain_map import Cover, SearchRecord
from rocket_agent.steps import Interact

# The likelihood of a target on each cover, by a word of its description. Other covers have `_RARE`.
_HABITATS: Mapping[str, Mapping[Cover, float]] = {
    "log logs tree trees wood leaves": {Cover.TREES: 1},
    "cow sheep pig chicken horse animal": {Cover.GRASS: 1, Cover.TREES: 0.8},
    "flower poppy dandelion tulip cornflower daisy bluet lily allium orchid grass fern": {
        Cover.GRASS: 1,
        Cover.TREES: 1,
    },
    "sand sandstone cactus bush": {Cover.SAND: 1},
    "cane": {Cover.SAND: 1, Cover.WATER: 1},
    "water lake river clay kelp seagrass squid cod salmon": {Cover.WATER: 1},
    "snow ice": {Cover.SNOW: 1},
}
_RARE, _UNKNOWN_LIKELIHOOD = 0.1, 0.6
_STEP_COSTS = {Cover.UNKNOWN: 1.15, Cover.TREES: 1.3, Cover.WATER: 2.8, Cover.LAVA: 30}  # 1 on open land
_OBSTACLE_COST, _CLIFF_COST, _MAX_RISE = 80.0, 3.0, 3  # the rise is in blocks, between adjacent cells
_PLANNING_RADIUS = 176  # blocks around the player
_PRIOR_RADIUS = 80.0  # blocks from the search's origin, at which a target is half as likely
_VIEW_SPREAD = 20.0  # blocks; the standard deviation of the area that a position reveals
_VIEW_UNDER_TREES = 0.6  # relative to open land
_MIN_WALK, _MAX_WALK = 20.0, 44.0  # blocks
_FIXED_COST = 30.0  # blocks; a larger one favors distant, rich frontiers over near scraps
_HEADING_BONUS = 0.15
_NEIGHBORS = ((1, 0), (0, 1), (1, 1), (1, -1))


def get_target_heights(step: Interact) -> tuple[float, ...]:
    """Return likely heights in blocks above the ground of the target of `step`. A landmark can be tall."""
    return (1.5, 5, 10, 18) if step.interaction is Interaction.APPROACH else (1, 2.5)


def plan_frontier_walk(search: Search, radius: float) -> Walk:
    """Return the first leg of the route to the best frontier, preferably within `radius` of the start."""
    pose, memory = search.pose, search.places
    window = Window.from_center((pose.x, pose.z), _PLANNING_RADIUS)
    cover, centers = memory.terrain.cover.read_window(window), window.centers
    step_costs = _compute_step_costs(search, window, cover)
    costs, predecessors = _compute_routes(step_costs, memory.terrain.heights.read_window(window))

    offsets = centers - (pose.x, pose.z)
    scores = _compute_view_gains(search, window, cover, radius) / (costs + _FIXED_COST)
    if memory.last_heading is not None:
        yaws = np.arctan2(-offsets[..., 0], offsets[..., 1])
        scores *= 1 + _HEADING_BONUS * np.cos(yaws - math.radians(memory.last_heading))
    scores[np.linalg.norm(offsets, axis=-1) < _MIN_WALK] = -1

    # Go back along the route until a straight walk is short, and costs no more than the route.
    index = int(scores.argmax())
    while True:
        offset = offsets.reshape(-1, 2)[index]
        line = (pose.x, pose.z) + np.linspace(0, 1, 16)[1:, None] * offset
        length = float(np.hypot(*offset))
        is_direct = length * step_costs[window.get_indices(line)].mean() < 1.15 * costs.flat[index]
        if length < 2 * CELL_SIZE or (length <= _MAX_WALK and is_direct):
            return Walk(*line[-1].tolist())
        index = predecessors[index]


def _blur(values: np.ndarray, spread: float) -> np.ndarray:
    return cv2.GaussianBlur(values.astype(np.float32), (0, 0), spread / CELL_SIZE)


def _look_up_cover(cover: NDArray[np.uint8], values: Mapping[Cover, float], default: float) -> np.ndarray:
    return np.array([values.get(each, default) for each in Cover], float)[cover]


def _compute_habitat(description: str, cover: NDArray[np.uint8]) -> np.ndarray:
    """Return the target's likelihood in each cell. An unknown cell resembles the known ones near it."""
    words = {
        form for word in re.findall("[a-z]+", description.lower()) for form in (word, word.removesuffix("s"))
    }
    habitats = [habitat for nouns, habitat in _HABITATS.items() if words.intersection(nouns.split())]
    maps = [_look_up_cover(cover, habitat, _RARE) for habitat in habitats]
    likelihoods = np.max(maps or [_look_up_cover(cover, {Cover.WATER: 0.5}, 1)], axis=0)
    is_known, prior_weight = cover != Cover.UNKNOWN, 0.05
    sums = _blur(likelihoods * is_known, _VIEW_SPREAD / 2) + prior_weight * (
        _UNKNOWN_LIKELIHOOD if maps else 1
    )
    return sums / (_blur(is_known, _VIEW_SPREAD / 2) + prior_weight)


def _compute_view_gains(
    search: Search, window: Window, cover: NDArray[np.uint8], radius: float
) -> np.ndarray:
    """Return, up to a factor, the probability of seeing the target from each cell."""
    pose, memory, centers = search.pose, search.places, window.centers
    record = memory.terrain.searches.get(search.step.target, SearchRecord(origin=(pose.x, pose.z)))
    visited = np.array([*memory.visited_positions, pose.position])[:, ::2]
    prior = 1 / (1 + (np.linalg.norm(centers - record.origin, axis=-1) / _PRIOR_RADIUS) ** 4)
    prior[np.linalg.norm(centers - visited[0], axis=-1) > radius] *= _RARE
    unseen = 1 - record.coverage.read_window(window) / 255
    gains = _blur(prior * unseen * _compute_habitat(search.step.target, cover), _VIEW_SPREAD)

    # What is still unseen around a visited cell is hidden from there.
    is_unvisited = np.ones(cover.shape, np.uint8)
    is_unvisited[window.get_indices(visited)] = 0
    novelty = cv2.distanceTransform(is_unvisited, cv2.DIST_L2, 3) * CELL_SIZE / _VIEW_SPREAD
    openness = 1 - (1 - _VIEW_UNDER_TREES) * _blur(cover == Cover.TREES, _VIEW_SPREAD / 3)
    return gains * openness * novelty.clip(0.2, 1)


def _compute_step_costs(search: Search, window: Window, cover: NDArray[np.uint8]) -> np.ndarray:
    """Return the cost of one block of walking in each cell."""
    obstacle_counts = np.zeros(cover.shape)
    for (x, y, z), yaw in search.places.obstacles:
        if y >= CAVE_LEVEL:
            obstacle_counts[
                window.get_indices(camera.offset_position(Pose(x, y, z), yaw, 1.5 * CELL_SIZE))
            ] += 1
    # A wall or a cliff extends beyond where it was met.
    return _look_up_cover(cover, _STEP_COSTS, 1) + _OBSTACLE_COST * _blur(obstacle_counts, CELL_SIZE)


def _compute_routes(step_costs: np.ndarray, heights: NDArray[np.uint8]) -> tuple[np.ndarray, np.ndarray]:
    """Return the route cost from the central cell to each cell, and each one's predecessor by flat index."""
    from scipy.sparse import csr_array  # takes 0.2 s, and most episodes never search
    from scipy.sparse.csgraph import dijkstra

    size, edges = len(step_costs), []
    indices = np.arange(size * size, dtype=np.int32).reshape(size, size)
    for dx, dz in _NEIGHBORS:
        sources = indices[: size - dx, max(-dz, 0) : size - max(dz, 0)].ravel()
        targets = sources + dx * size + dz
        first, second = (heights.flat[each].astype(int) for each in (sources, targets))
        is_cliff = (first * second > 0) & (abs(first - second) > _MAX_RISE)
        cost = (step_costs.flat[sources] + step_costs.flat[targets]) / 2 + _CLIFF_COST * is_cliff
        edges.append((cost * CELL_SIZE * math.hypot(dx, dz), sources, targets))
    weights, sources, targets = map(np.concatenate, zip(*edges, strict=True))
    graph = csr_array((weights, (sources, targets)), shape=(indices.size, indices.size))
    costs, predecessors = dijkstra(graph, directed=False, indices=indices.size // 2, return_predecessors=True)
    return costs.reshape(size, size), predecessors
