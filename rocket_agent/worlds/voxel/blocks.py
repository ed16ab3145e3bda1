"""The blocks of this world, their states and their shapes.

As in Minecraft, the grid holds state ids: a state is a block with a value for each of its properties.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import product
from typing import TypeAlias

import numpy as np

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.truth import Traversability

Cuboid: TypeAlias = tuple[float, float, float, float, float, float]  # low x, y, z, then high x, y, z

WOODS = ("oak", "birch", "spruce", "jungle", "acacia", "dark_oak")
# In the order of Minecraft's dye ids.
COLORS = (
    *("white", "orange", "magenta", "light_blue", "yellow", "lime", "pink", "gray"),
    *("light_gray", "cyan", "purple", "blue", "brown", "green", "red", "black"),
)
MINERALS = ("coal", "iron", "gold", "redstone", "lapis", "diamond", "emerald")
FLOWERS = (
    *("poppy", "dandelion", "cornflower", "oxeye_daisy", "allium", "azure_bluet", "blue_orchid"),
    *("lily_of_the_valley", "pink_tulip", "red_tulip", "orange_tulip", "white_tulip"),
)
SAPLINGS = tuple(f"{wood}_sapling" for wood in WOODS)
ANIMALS = ("cow", "sheep", "pig", "chicken")
# In the order of increasing yaw, each with its unit step in x and z.
FACINGS = {"south": (0, 1), "west": (-1, 0), "north": (0, -1), "east": (1, 0)}
FALLING_LEVEL = 8  # the level of falling fluid; 0 is a source, and 1 to 7 are increasingly shallow


class BlockShape(Enum):
    AIR = auto()
    CUBE = auto()
    PLANT = auto()  # two crossed planes without collision
    FENCE = auto()
    DOOR = auto()
    CHEST = auto()
    RAIL = auto()
    FLUID = auto()
    BED = auto()  # `facing` points from the foot to the head
    WALL_TORCH = auto()  # `facing` points away from the supporting block
    LAYER = auto()  # a thin cover without collision
    COLUMN = auto()  # a cube that is inset at its sides


_NAMES_BY_SHAPE = {
    BlockShape.AIR: ["air"],
    BlockShape.CUBE: [
        *("bedrock", "stone", "cobblestone", "smooth_stone", "stone_bricks", "bricks", "obsidian", "glass"),
        *("dirt", "grass_block", "sand", "sandstone", "gravel", "clay", "crafting_table", "furnace"),
        *("cut_sandstone", "smooth_sandstone", "granite", "diorite", "andesite", "snow_block"),
        *(f"{mineral}_{part}" for mineral in MINERALS for part in ("ore", "block")),
        *(f"{wood}_{part}" for wood in WOODS for part in ("log", "leaves", "planks")),
        *(f"{color}_wool" for color in COLORS),
    ],
    BlockShape.PLANT: [
        *("grass", "fern", "dead_bush", "sugar_cane", "cobweb", "torch", "fire"),
        *FLOWERS,
        *SAPLINGS,
    ],
    BlockShape.FENCE: [f"{wood}_fence" for wood in WOODS],
    BlockShape.DOOR: [f"{wood}_door" for wood in WOODS],
    BlockShape.CHEST: ["chest"],
    BlockShape.RAIL: ["rail"],
    BlockShape.FLUID: ["water", "lava"],
    BlockShape.BED: [f"{color}_bed" for color in COLORS],
    BlockShape.WALL_TORCH: ["wall_torch"],
    BlockShape.LAYER: ["snow"],
    BlockShape.COLUMN: ["cactus"],
}
BLOCK_SHAPES = {name: shape for shape, names in _NAMES_BY_SHAPE.items() for name in names}
# The blocks on which each plant can stand.
SOILS = {
    **dict.fromkeys(("grass", "fern", *FLOWERS, *SAPLINGS), ("grass_block", "dirt")),
    "dead_bush": ("sand", "dirt"),
    "cactus": ("sand", "cactus"),
    "sugar_cane": ("grass_block", "dirt", "sand", "sugar_cane"),
}
_REPLACEABLE_BLOCKS = frozenset(["air", "water", "lava", "grass", "fern", "dead_bush", "snow", "fire"])
_LIGHT_LEVELS = {"torch": 14, "wall_torch": 14, "fire": 15, "lava": 15, "furnace": 13}  # a furnace if lit

_BOOLEAN_VALUES = ("false", "true")
_FACING_VALUES = ("north", "south", "west", "east")


@cache
def get_block_properties(name: str) -> dict[str, tuple[str, ...]]:
    """Return the allowed values of each property of block `name`, with the default first."""
    if name == "furnace":
        return {"facing": _FACING_VALUES, "lit": _BOOLEAN_VALUES}
    properties_by_shape: dict[BlockShape, dict[str, tuple[str, ...]]] = {
        BlockShape.FENCE: dict.fromkeys(FACINGS, _BOOLEAN_VALUES),
        BlockShape.DOOR: {
            "facing": _FACING_VALUES,
            "half": ("lower", "upper"),
            "open": _BOOLEAN_VALUES,
            "hinge": ("left", "right"),
        },
        BlockShape.CHEST: {"facing": _FACING_VALUES},
        BlockShape.BED: {"facing": _FACING_VALUES, "part": ("foot", "head")},
        BlockShape.WALL_TORCH: {"facing": _FACING_VALUES},
        BlockShape.RAIL: {"shape": ("north_south", "east_west")},
        BlockShape.FLUID: {"level": tuple(str(level) for level in range(FALLING_LEVEL + 1))},
    }
    return properties_by_shape.get(BLOCK_SHAPES[name], {})


@dataclass(frozen=True, eq=False)
class State:
    id: int
    name: str
    shape: BlockShape
    properties: dict[str, str]

    def replace_properties(self, **changes: object) -> "State":
        """Return the state of the same block with `changes` applied to its properties."""
        return get_block_state(self.name, **(self.properties | changes))

    def get_flag(self, name: str) -> bool:
        """Return the value of the boolean property `name`."""
        return self.properties[name] == "true"

    @property
    def level(self) -> int:
        return int(self.properties["level"])

    @property
    def is_replaceable(self) -> bool:
        """Whether placing a block overwrites this one."""
        return self.name in _REPLACEABLE_BLOCKS

    def __str__(self) -> str:
        values = ",".join(f"{key}={value}" for key, value in self.properties.items())
        return f"{self.name}[{values}]" if values else self.name


STATES: list[State] = []
for _name, _shape in BLOCK_SHAPES.items():
    _properties = get_block_properties(_name)
    for _values in product(*_properties.values()):
        STATES.append(State(len(STATES), _name, _shape, dict(zip(_properties, _values, strict=True))))
_STATES_BY_VALUES = {(state.name, *state.properties.values()): state for state in STATES}


def get_block_state(name: str, /, **properties: object) -> State:
    """Return the state of block `name` with `properties`. Omitted properties take their defaults.

    Raises:
        InputError: The block, a property or a value is unknown.
    """
    if name not in BLOCK_SHAPES:
        raise make_unknown_name_error("block", name, BLOCK_SHAPES)
    allowed_values = get_block_properties(name)
    selected_values = {key: values[0] for key, values in allowed_values.items()}
    for key, value in properties.items():
        selected_values[key] = str(value).lower()
        if selected_values[key] not in allowed_values.get(key, ()):
            raise InputError(f"The voxel world's {name} has no state {key}={selected_values[key]}.")
    return _STATES_BY_VALUES[name, *selected_values.values()]


AIR = get_block_state("air")
_FULL_CUBE: Cuboid = (0, 0, 0, 1, 1, 1)

# In sixteenths of a block.
_DEFAULT_PLANT_OUTLINE: Cuboid = (5, 0, 5, 11, 10, 11)
_PLANT_OUTLINES: dict[str, Cuboid] = {
    **dict.fromkeys(("grass", "fern", "dead_bush"), (2, 0, 2, 14, 13, 14)),
    "sugar_cane": (2, 0, 2, 14, 16, 14),
    "cobweb": (0, 0, 0, 16, 16, 16),
    "fire": (0, 0, 0, 16, 1, 16),
}


def _convert_sixteenths(x0: float, y0: float, z0: float, x1: float, y1: float, z1: float) -> Cuboid:
    return x0 / 16, y0 / 16, z0 / 16, x1 / 16, y1 / 16, z1 / 16


def build_fence_arm(side: str, half_width: float, bottom: float, top: float) -> Cuboid:
    """Return the cuboid from a fence's post to `side` of its cell. Sizes are in sixteenths of a block."""
    (x0, x1), (z0, z1) = (
        {-1: (0, 6), 0: (8 - half_width, 8 + half_width), 1: (10, 16)}[step] for step in FACINGS[side]
    )
    return _convert_sixteenths(x0, bottom, z0, x1, top, z1)


def _build_fence_shape(fence: State, height: float) -> list[Cuboid]:
    arms = [build_fence_arm(side, 2, 0, height) for side in FACINGS if fence.get_flag(side)]
    return [_convert_sixteenths(6, 0, 6, 10, height, 10), *arms]


def _build_door_shape(door: State) -> Cuboid:
    """A closed door is on the side from which it was placed. An open one is rotated 90° about its hinge."""
    facing_index = list(FACINGS).index(door.properties["facing"])
    if door.get_flag("open"):
        facing_index += 1 if door.properties["hinge"] == "left" else -1
    (x0, x1), (z0, z1) = (
        {1: (0, 3), 0: (0, 16), -1: (13, 16)}[step] for step in list(FACINGS.values())[facing_index % 4]
    )
    return _convert_sixteenths(x0, 0, z0, x1, 16, z1)


def get_outline_shape(block: State) -> list[Cuboid]:
    """Return the cuboids of `block` that the crosshair's ray can hit."""
    match block.shape:
        case BlockShape.CUBE:
            return [_FULL_CUBE]
        case BlockShape.PLANT:
            return [_convert_sixteenths(*_PLANT_OUTLINES.get(block.name, _DEFAULT_PLANT_OUTLINE))]
        case BlockShape.FENCE:
            return _build_fence_shape(block, 16)
        case BlockShape.DOOR:
            return [_build_door_shape(block)]
        case BlockShape.CHEST:
            return [_convert_sixteenths(1, 0, 1, 15, 14, 15)]
        case BlockShape.RAIL | BlockShape.LAYER:
            return [_convert_sixteenths(0, 0, 0, 16, 2, 16)]
        case BlockShape.BED:
            return [_convert_sixteenths(0, 0, 0, 16, 9, 16)]
        case BlockShape.COLUMN:
            return [_convert_sixteenths(1, 0, 1, 15, 16, 15)]
        case BlockShape.WALL_TORCH:
            (x0, x1), (z0, z1) = (
                {1: (0, 5), 0: (5.5, 10.5), -1: (11, 16)}[step]
                for step in FACINGS[block.properties["facing"]]
            )
            return [_convert_sixteenths(x0, 3, z0, x1, 13, z1)]
    return []


def get_collision_shape(block: State) -> list[Cuboid]:
    """Return the cuboids of `block` that bodies collide with."""
    if block.shape is BlockShape.FENCE:
        return _build_fence_shape(block, 24)
    is_passable = block.shape in (BlockShape.PLANT, BlockShape.RAIL, BlockShape.LAYER, BlockShape.WALL_TORCH)
    return [] if is_passable else get_outline_shape(block)


def _classify_traversability(block: State) -> int:
    if block.name in ("lava", "fire"):
        return Traversability.HARMFUL
    if block.name == "water":
        return Traversability.WATER
    if block.shape is BlockShape.FENCE:
        return Traversability.FENCE
    if block.name.endswith("_leaves"):
        return Traversability.LEAVES
    is_passable = not get_collision_shape(block) or (
        block.shape is BlockShape.DOOR and block.get_flag("open")
    )
    return Traversability.OPEN if is_passable else Traversability.SOLID


def _get_light_opacity(block: State) -> int:
    if block.shape is BlockShape.FLUID or block.name.endswith(("_leaves", "cobweb")):
        return 1
    return 15 if OPAQUE[block.id] else 0


def _build_shape_table(shapes: list[list[Cuboid]]) -> np.ndarray:
    """Return `shapes` as an array by state id, for Numba. A cuboid of zero height terminates a row."""
    table = np.zeros((len(shapes), max(map(len, shapes)), 6))
    for row, cuboids in zip(table, shapes, strict=True):
        row[: len(cuboids)] = np.reshape(cuboids, (-1, 6))
    return table


COLLISIONS = _build_shape_table([get_collision_shape(state) for state in STATES])
OUTLINES = _build_shape_table([get_outline_shape(state) for state in STATES])
# A bucket's ray also hits fluid source blocks.
BUCKET_OUTLINES = _build_shape_table(
    [
        [_FULL_CUBE] if state.shape is BlockShape.FLUID and state.level == 0 else get_outline_shape(state)
        for state in STATES
    ]
)
OPAQUE = np.array([state.shape is BlockShape.CUBE and state.name != "glass" for state in STATES])
TRAVERSABILITY = np.array([_classify_traversability(state) for state in STATES], dtype=np.uint8)
# By state id, from 0 to 15: the light level that a block emits, and the levels that it absorbs.
LIGHT_EMISSION = np.array(
    [_LIGHT_LEVELS.get(state.name, 0) * (state.properties.get("lit") != "false") for state in STATES],
    dtype=np.uint8,
)
LIGHT_OPACITY = np.array([_get_light_opacity(state) for state in STATES], dtype=np.uint8)

# The ground-truth labels of pixels. "sky" replaces "air".
LABELS = ("sky", *list(BLOCK_SHAPES)[1:], *ANIMALS, "minecart", "item", "hand", *MONSTERS, "arrow")
LABEL_IDS = {name: index for index, name in enumerate(LABELS)}
