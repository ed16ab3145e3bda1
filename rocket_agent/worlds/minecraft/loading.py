"""Detects from frames when the engine has finished drawing the terrain."""

from collections.abc import Callable

import numpy as np

from rocket_agent.errors import SceneError
from rocket_agent.game import Frame

SAMPLE_TICKS = 20
LOADING_TIMEOUT = 1200  # ticks
_VIEW = np.s_[:300, :420, 1]  # the green channel, without the hotbar and the hand
_MIN_CONTRAST = 3  # between two rows; the gradients of sky and fog are lower
# Fractions of edge pixels. In the engine's lossless frames, terrain below the horizon has at least 0.05.
_MIN_GROUND_DETAIL, _MAX_DETAIL_GROWTH = 0.005, 0.005


def wait_for_terrain(wait_ticks: Callable[[int], Frame]) -> None:
    """Call `wait_ticks` until its frames, of a level view, show ground and stop gaining detail.

    Raises:
        SceneError: That takes more than `LOADING_TIMEOUT` ticks.
    """
    edges = _find_edges(wait_ticks(0))
    for _ in range(LOADING_TIMEOUT // SAMPLE_TICKS):
        previous_edges, edges = edges, _find_edges(wait_ticks(SAMPLE_TICKS))
        has_ground = edges[len(edges) // 2 :].mean() > _MIN_GROUND_DETAIL
        if has_ground and edges.mean() - previous_edges.mean() < _MAX_DETAIL_GROWTH:
            return
    raise SceneError(f"The terrain did not finish loading within {LOADING_TIMEOUT} ticks.")


def _find_edges(frame: Frame) -> np.ndarray:
    return np.abs(np.diff(frame[_VIEW].astype(np.int16), axis=0)) >= _MIN_CONTRAST
