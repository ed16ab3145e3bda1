"""Blueprints: the block that each cell of a structure must hold, written as cuboids."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Annotated, Any, Self, TypeAlias

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from rocket_agent.config.schema import StrictModel, normalize_id
from rocket_agent.game import Cell
from rocket_agent.rules import BLOCKS, ITEMS, expand_tag, parse_item_id
from rocket_agent.rules.placement import get_family
from rocket_agent.spatial.block_grid import UP, offset_cell, subtract_cells

MAX_CUBOIDS = 256
MAX_CELLS = 2048
MAX_CELL_OFFSET = 32  # on each axis
SURVEY_RADIUS = 8  # of block queries: the player's reach, plus movement during the counter delay, plus one

# Other ids that a placed block takes: a torch on a wall, and dirt that grass has spread to.
_PLACED_VARIANTS = {"torch": "wall_torch", "dirt": "grass_block"}


@cache
def get_matching_blocks(block: str) -> frozenset[str]:
    """Return the ids that satisfy a cell whose blueprint entry is the id or tag `block`."""
    names = expand_tag(block)
    return names | {_PLACED_VARIANTS[name] for name in names & _PLACED_VARIANTS.keys()}


def get_material(block: str) -> str:
    """Return the item or tag that places the blueprint entry `block`."""
    return "torch" if block == "wall_torch" else block


@cache
def get_example_block(block: str) -> str:
    """Return one id of the id or tag `block`. The members of a tag have the same shape."""
    return min(expand_tag(block))


class Cuboid(StrictModel):
    """`block` in each cell between two corners, which are [east, up, south] from the origin."""

    model_config = ConfigDict(str_strip_whitespace=True)
    extra_keys = ("from", "to")

    block: str = Field(description="An id, a tag such as #planks, or air.")
    start: Cell = Field(validation_alias=AliasChoices("from", "start"))
    end: Cell | None = Field(None, validation_alias=AliasChoices("to", "end"))  # None for a single cell

    @field_validator("block")
    @classmethod
    def _parse_block(cls, name: str) -> str:
        if (block := normalize_id(name)) in ("air", "wall_torch"):
            return block
        if block in BLOCKS and block not in ITEMS:
            raise ValueError(f"no item has the id {block}, so it cannot be part of a blueprint")
        block = parse_item_id(name)
        if not expand_tag(block) <= BLOCKS.keys():
            raise ValueError(f"{block} is not a block, so it cannot be part of a blueprint")
        return block

    @model_validator(mode="after")
    def _validate_size(self) -> Self:
        if max(map(abs, (*self.start, *(self.end or ())))) > MAX_CELL_OFFSET:
            raise ValueError(f"`from` and `to` must be within {MAX_CELL_OFFSET} blocks of the origin")
        width, height, length = map(len, self._get_ranges())
        if (cell_count := math.prod((width, height, length))) > MAX_CELLS:
            raise ValueError(
                f"a blueprint has at most {MAX_CELLS:,} cells, and this cuboid has {cell_count:,}"
            )
        if self.family == "bed" and (cell_count, height) != (2, 1):
            raise ValueError("a bed fills two cells, so `from` and `to` must be adjacent and at one height")
        if self.family == "door" and height > 2:
            raise ValueError(f"a door is 2 blocks high, and this cuboid is {height}")
        return self

    @property
    def family(self) -> str:
        return get_family(get_example_block(self.block))

    def iterate_placements(self) -> Iterator[tuple[Cell, ...]]:
        """Yield the cells that each item fills: two for a door or a bed, and otherwise one."""
        xs, ys, zs = self._get_ranges()
        if self.family == "bed":
            yield tuple(product(xs, ys, zs))
        elif self.family == "door":
            yield from ((cell, offset_cell(cell, UP)) for cell in product(xs, ys[:1], zs))
        else:
            yield from ((cell,) for cell in product(xs, ys, zs))

    def _get_ranges(self) -> list[range]:
        return [
            range(min(pair), max(pair) + 1) for pair in zip(self.start, self.end or self.start, strict=True)
        ]


@dataclass(frozen=True)
class Blueprint:
    """The expanded form of a list of cuboids."""

    blocks: Mapping[Cell, str]  # ids or tags, and "air" for a cell that must be empty
    placements: Sequence[tuple[Cell, ...]]  # the cells of each item; air has none

    @classmethod
    def from_cuboids(cls, cuboids: Iterable[Cuboid], origin: Cell = (0, 0, 0)) -> Self:
        """Expand `cuboids` at `origin`. A later cuboid overrides an earlier one.

        Raises:
            ValueError: There are more than `MAX_CELLS` cells, or half of a door or bed is overridden.
        """
        blocks: dict[Cell, str] = {}
        placement_by_cell: dict[Cell, tuple[Cell, ...]] = {}
        for cuboid in cuboids:
            for offsets in cuboid.iterate_placements():
                cells = tuple(offset_cell(origin, offset) for offset in offsets)
                for cell in cells:
                    blocks[cell], placement_by_cell[cell] = cuboid.block, cells
            if len(blocks) > MAX_CELLS:
                raise ValueError(f"a blueprint has at most {MAX_CELLS:,} cells, and this one has more")
        for cell, cells in placement_by_cell.items():
            if any(placement_by_cell[other] != cells for other in cells):
                raise ValueError(f"a later cuboid overrides half of the {blocks[cell]} at {list(cell)}")
        placements = dict.fromkeys(
            cells for cell, cells in placement_by_cell.items() if blocks[cell] != "air"
        )
        return cls(blocks, list(placements))

    @cached_property
    def bounds(self) -> tuple[Cell, Cell]:
        """The lowest and the highest coordinate on each axis."""
        xs, ys, zs = zip(*self.blocks, strict=True)
        return (min(xs), min(ys), min(zs)), (max(xs), max(ys), max(zs))

    def measure_gaps(self, cell: Cell) -> list[int]:
        """Return the distance from `cell` to `bounds` on each axis."""
        return [
            max(low - value, value - high, 0) for value, low, high in zip(cell, *self.bounds, strict=True)
        ]

    def matches_block(self, cell: Cell, block: str) -> bool:
        """Return whether `cell` is part of the blueprint, and the id `block` satisfies it."""
        return cell in self.blocks and block in get_matching_blocks(self.blocks[cell])

    def count_materials(self, placements: Iterable[tuple[Cell, ...]] | None = None) -> Counter[str]:
        """Return the items and tags that `placements` consume, by default all of the blueprint's."""
        placements = self.placements if placements is None else placements
        return Counter(get_material(self.blocks[cells[0]]) for cells in placements)


class BlueprintMatcher:
    """Compares `blueprint` with block queries. A cell beyond their radius keeps its last result."""

    def __init__(self, blueprint: Blueprint, matching_cells: Iterable[Cell] = ()) -> None:
        self._blueprint, self.matching_cells = blueprint, set(matching_cells)

    @property
    def matching_fraction(self) -> float:
        return len(self.matching_cells) / len(self._blueprint.blocks)

    def record_query(self, feet: Cell, query_blocks: Callable[[], Mapping[Cell, str]]) -> None:
        """Compare the cells within `SURVEY_RADIUS` of `feet`. `query_blocks` returns the non-air ones."""
        if max(self._blueprint.measure_gaps(feet)) > SURVEY_RADIUS:
            return
        blocks = query_blocks()
        for cell in self._blueprint.blocks:
            if max(map(abs, subtract_cells(cell, feet))) <= SURVEY_RADIUS:
                is_match = self._blueprint.matches_block(cell, blocks.get(cell, "air"))
                (self.matching_cells.add if is_match else self.matching_cells.discard)(cell)


def _wrap_single_cuboid(value: Any) -> Any:
    return [value] if isinstance(value, Mapping | Cuboid) else value


def _validate_cuboids(cuboids: tuple[Cuboid, ...]) -> tuple[Cuboid, ...]:
    if len(cuboids) > MAX_CUBOIDS:
        raise ValueError(f"a blueprint has at most {MAX_CUBOIDS} cuboids, and this one has {len(cuboids)}")
    Blueprint.from_cuboids(cuboids)
    return cuboids


Cuboids: TypeAlias = Annotated[
    tuple[Cuboid, ...], BeforeValidator(_wrap_single_cuboid), AfterValidator(_validate_cuboids)
]
