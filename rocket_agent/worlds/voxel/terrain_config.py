"""The terrain generator's parameters. A seed and a `TerrainConfig` determine every block.

Snapshots store the config, so `terrain.yaml` can change without changing a stored world.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from rocket_agent.config.schema import IntRange, StrictModel
from rocket_agent.config.yaml_loader import read_yaml
from rocket_agent.worlds.voxel.blocks import get_block_state

# The biomes that the land's shape determines. They come first in `TerrainConfig.biomes`.
BASE_BIOMES = ("plains", "forest", "hills", "beach", "water")

_MAX_PLANT_HEIGHT = 16


def _validate_height_range(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] < 1 or bounds[1] > _MAX_PLANT_HEIGHT:
        raise ValueError(f"heights must be from 1 to {_MAX_PLANT_HEIGHT}, not {bounds[0]}..{bounds[1]}")
    return bounds


HeightRange: TypeAlias = Annotated[IntRange, AfterValidator(_validate_height_range)]
BlockName: TypeAlias = Annotated[str, AfterValidator(lambda name: get_block_state(name).name)]
Probability: TypeAlias = Annotated[float, Field(ge=0, le=1)]
# Written as a mapping and stored as pairs, because the order affects sampling.
Weights: TypeAlias = Annotated[
    tuple[tuple[str, PositiveFloat], ...],
    BeforeValidator(lambda value: list(value.items()) if isinstance(value, Mapping) else value),
]


class Vein(StrictModel):
    """`attempts` clusters of `block` in each chunk, written over `replaces`."""

    block: BlockName
    size: int = Field(ge=1, le=64)
    attempts: int = Field(ge=1, le=64)
    max_height: int = Field(ge=2, le=128)
    distribution: Literal["uniform", "triangular"] = "uniform"  # of the height
    replaces: BlockName = "stone"
    sphere_count: int | None = Field(None, ge=1, le=64)  # by default `size`; fewer generate faster


class Tree(StrictModel):
    log: BlockName
    leaves: BlockName
    trunk_height: HeightRange
    # Of each layer, down from above the trunk.
    leaf_radii: tuple[Annotated[int, Field(ge=0, le=4)], ...] = Field(min_length=1, max_length=16)
    corner_probability: Probability = 0.5  # that a layer below the top one has a corner's leaves
    lean: int = Field(0, ge=0, le=4)  # the horizontal offset of the trunk's top, in blocks


class Plant(StrictModel):
    """Stacks of `block`, on suitable soil."""

    block: BlockName
    probability: Probability  # for each eligible column
    height: HeightRange = (1, 1)
    site: Literal["anywhere", "patches", "shore"] = "anywhere"


class Biome(StrictModel):
    name: str
    soil: BlockName | None = None  # replaces the grass and the dirt below it
    bedding: BlockName | None = None  # the two layers below `soil`
    cover: BlockName | None = None  # on the remaining bare ground
    trees_per_chunk: float = Field(0, ge=0, le=64)
    trees: Weights = ()  # keys of `TerrainConfig.trees`
    grass_probability: Probability = 0.04
    flowers: Weights = ()
    flower_threshold: float = 1.5  # flowers grow where noise of unit variance exceeds this
    plants: tuple[Plant, ...] = ()


class TerrainConfig(StrictModel):
    """Each biome after `BASE_BIOMES` replaces the plains and forest of one region around the map's centre."""

    veins: tuple[Vein, ...]  # generated before the caves
    late_veins: tuple[Vein, ...] = ()  # generated last, so that they displace no ore
    trees: dict[str, Tree]
    biomes: tuple[Biome, ...]
    region_distance: float = 108  # from the map's centre to a region's centre, in blocks
    region_radius: float = 40

    @model_validator(mode="after")
    def _validate_references(self) -> Self:
        if self.biome_names[: len(BASE_BIOMES)] != BASE_BIOMES:
            raise ValueError(f"biomes must start with {', '.join(BASE_BIOMES)}")
        for biome in self.biomes:
            if unknown_trees := dict(biome.trees).keys() - self.trees.keys():
                raise ValueError(f"the biome {biome.name} has the unknown tree {min(unknown_trees)!r}")
        return self

    @property
    def biome_names(self) -> tuple[str, ...]:
        return tuple(biome.name for biome in self.biomes)

    def list_blocks(self) -> frozenset[str]:
        """Return the blocks that the veins, trees and biomes generate."""
        names: list[str | None] = [vein.block for vein in (*self.veins, *self.late_veins)]
        names += [block for tree in self.trees.values() for block in (tree.log, tree.leaves)]
        for biome in self.biomes:
            names += [biome.soil, biome.bedding, biome.cover, *dict(biome.flowers)]
            names += [plant.block for plant in biome.plants]
        return frozenset(filter(None, names))


@cache
def load_terrain_config(file_name: str = "terrain.yaml") -> TerrainConfig:
    """Return the config in `file_name`, which is in this module's directory."""
    return read_yaml(Path(__file__).with_name(file_name)).validate_model(TerrainConfig)
