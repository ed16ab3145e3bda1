"""The map's dimensions, its arrays, and the noise that the generator's stages sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocket_agent.worlds.voxel.blocks import STATES
from rocket_agent.worlds.voxel.terrain_config import TerrainConfig

WIDTH, HEIGHT = 320, 128
SEA_LEVEL = 63  # the first cell above the water


class Terrain(NamedTuple):
    states: NDArray[np.uint16]  # by x, y, z
    heights: NDArray[np.int64]  # by x, z: the first cell above the soil
    biomes: NDArray[np.int64]  # by x, z: an index into `config.biomes`
    config: TerrainConfig

    def get_surface_states(self, offset: int = 0) -> NDArray[np.uint16]:
        """Return the id at `offset` above each column's top soil block, which is air at a cave's opening."""
        return np.take_along_axis(self.states, self.heights[:, None, :] - 1 + offset, axis=1)[:, 0]


def sample_noise(rng: np.random.Generator, *wavelengths: int) -> NDArray[np.float64]:
    """Return smooth noise of unit variance over the map. Each of `wavelengths` is also its amplitude."""
    total = np.zeros((WIDTH, WIDTH))
    for wavelength in wavelengths:
        knots = np.arange(-2, WIDTH // wavelength + 3) + rng.random()
        weights = np.exp(-2 * (np.arange(WIDTH)[:, None] / wavelength - knots) ** 2)
        total += wavelength * weights @ rng.standard_normal((len(knots), len(knots))) @ weights.T
    return (total - total.mean()) / total.std()


def build_state_mask(*names: str) -> NDArray[np.bool_]:
    """Return, by state id, whether the state's block is one of `names`."""
    return np.array([state.name in names for state in STATES])
