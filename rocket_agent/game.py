"""The action and observation types that a player and a world exchange."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

TICKS_PER_SECOND = 20
FRAME_WIDTH, FRAME_HEIGHT = 640, 360
CROSSHAIR = FRAME_WIDTH // 2, FRAME_HEIGHT // 2
HOTBAR_SLOTS, INVENTORY_SLOTS = 9, 36
EYE_HEIGHT, SNEAKING_EYE_HEIGHT = 1.62, 1.27  # blocks above the feet
FIELD_OF_VIEW, SPRINTING_FIELD_OF_VIEW = 70.0, 80.5  # vertical, in degrees
SERVER_DELAY = 4  # ticks from an action to its server-side effects, measured on MineStudio's engine
MAX_HEALTH, MAX_FOOD = 20.0, 20
NO_ARMOR = (None,) * 4

Frame: TypeAlias = NDArray[np.uint8]  # height × width × RGB
Mask: TypeAlias = NDArray[np.bool_]  # height × width
Point: TypeAlias = tuple[int, int]  # x, y in pixels from the top left
Box: TypeAlias = tuple[int, int, int, int]  # x0, y0, x1, y1
Vector: TypeAlias = tuple[float, float, float]  # x east, y up, z south, in blocks
Cell: TypeAlias = tuple[int, int, int]  # a block's position


class Interaction(StrEnum):
    """The operation that the policy performs on the masked target. Placing a block is `use`."""

    HUNT = "hunt"
    MINE = "mine"
    USE = "use"
    CRAFT = "craft"
    SWITCH = "switch"
    APPROACH = "approach"


@dataclass(frozen=True, slots=True)
class Action:
    """One tick of MineRL 1.0's keyboard and mouse.

    `pitch` and `yaw` turn the view down and right in degrees, or move the cursor while a screen is open.
    """

    forward: bool = False
    back: bool = False
    left: bool = False
    right: bool = False
    jump: bool = False
    sneak: bool = False
    sprint: bool = False
    attack: bool = False
    use: bool = False
    drop: bool = False
    inventory: bool = False
    hotbar: int | None = None  # the slot whose key is down, 0 to 8
    pitch: float = 0.0
    yaw: float = 0.0

    def __post_init__(self) -> None:
        # Convert NumPy values: their arithmetic differs from Python's, and checkpoints cannot store them.
        for name in (*BUTTONS, "hotbar", "pitch", "yaw"):
            if isinstance(value := getattr(self, name), np.generic | np.ndarray):
                object.__setattr__(self, name, value.item())


BUTTONS = (
    "forward",
    "back",
    "left",
    "right",
    "jump",
    "sneak",
    "sprint",
    "attack",
    "use",
    "drop",
    "inventory",
)


class ItemStack(NamedTuple):
    item: str  # an id without a namespace, such as "oak_log"
    quantity: int = 1
    damage: int = 0  # durability consumed; observations report it for the held item only


class _PoseFields(NamedTuple):
    x: float
    y: float
    z: float
    pitch: float = 0.0
    yaw: float = 0.0


class Pose(_PoseFields):
    """The position of the feet and the view angles. Yaw 0 faces +z, 90 faces −x; pitch 90 faces down.

    The tuple has the five values that Minecraft reports. `eye_height` and `field_of_view` describe the
    camera of one frame. They are attributes only, which comparison, `_replace` and storage ignore.
    """

    eye_height = EYE_HEIGHT
    field_of_view = FIELD_OF_VIEW

    def with_camera(self, eye_height: float, field_of_view: float) -> "Pose":
        """Return a copy with `eye_height` in blocks and the vertical `field_of_view` in degrees."""
        pose = Pose(*self)
        pose.eye_height, pose.field_of_view = eye_height, field_of_view
        return pose

    @property
    def position(self) -> Vector:
        return self.x, self.y, self.z

    @property
    def eye(self) -> Vector:
        return self.x, self.y + self.eye_height, self.z


class LazyFrame:
    """A frame, or a function `source` that renders it on the first read. Any thread may read it.

    `render_crop(box)` returns the pixels of `box` if that is cheaper than the whole frame, and else None.
    Comparing, copying or pickling a `LazyFrame` reads it.
    """

    __slots__ = ("_lock", "_render_crop", "_source")

    def __init__(
        self, source: Frame | Callable[[], Frame], render_crop: Callable[[Box], Frame | None] | None = None
    ) -> None:
        self._source, self._render_crop, self._lock = source, render_crop, threading.Lock()

    def read(self) -> Frame:
        """Return the frame, which is the same array on every call."""
        with self._lock:
            if callable(self._source):
                self._source = self._source()
            return self._source

    def read_crop(self, box: Box) -> Frame:
        """Return the pixels of `box`, without rendering the whole frame if `render_crop` can."""
        if callable(self._source) and self._render_crop and (crop := self._render_crop(box)) is not None:
            return crop
        left, top, right, bottom = box
        return self.read()[top:bottom, left:right]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LazyFrame) and (self is other or np.array_equal(self.read(), other.read()))

    def __reduce__(self) -> tuple[type["LazyFrame"], tuple[Frame]]:
        return LazyFrame, (self.read(),)

    def __repr__(self) -> str:
        return "LazyFrame(...)"


_REQUIRED: Any = object()


@dataclass(frozen=True, slots=True, init=False)
class Observation:
    """The player's state as MineStudio reports it. Server-side changes lag: see `WorldSpec`.

    `frame` is given as an array or as a `LazyFrame`, and is always read as an array. It is a property and
    not a field, so that `dataclasses.replace` of another field does not render it.
    """

    lazy_frame: LazyFrame
    slots: tuple[ItemStack | None, ...]  # 36 of them; 0 to 8 are the hotbar
    held: ItemStack | None
    pose: Pose
    health: float
    screen_open: bool
    # Minecraft's statistics, cumulative, by group and then name. The groups are mine_block, kill_entity,
    # use_item, craft_item, pickup, break_item, drop and custom.
    counters: Mapping[str, Mapping[str, int]]
    food: int
    armor: tuple[ItemStack | None, ...]  # head, chest, legs and feet; these are not in `slots`

    def __init__(
        self,
        frame: Frame | LazyFrame = _REQUIRED,
        slots: tuple[ItemStack | None, ...] = _REQUIRED,
        held: ItemStack | None = _REQUIRED,
        pose: Pose = _REQUIRED,
        health: float = _REQUIRED,
        screen_open: bool = _REQUIRED,
        counters: Mapping[str, Mapping[str, int]] = _REQUIRED,
        food: int = MAX_FOOD,
        armor: tuple[ItemStack | None, ...] = NO_ARMOR,
        *,
        lazy_frame: LazyFrame = _REQUIRED,  # passed by `dataclasses.replace`; `frame` overrides it
    ) -> None:
        if frame is not _REQUIRED:
            lazy_frame = frame if isinstance(frame, LazyFrame) else LazyFrame(frame)
        values = lazy_frame, slots, held, pose, health, screen_open, counters, food, armor
        for name, value in zip(Observation.__dataclass_fields__, values, strict=True):
            if value is _REQUIRED:
                raise TypeError(f"Observation() is missing the argument {name.removeprefix('lazy_')!r}.")
            object.__setattr__(self, name, value)

    @property
    def frame(self) -> Frame:
        """The RGB image of this observation's tick."""
        return self.lazy_frame.read()

    def crop_frame(self, box: Box) -> Frame:
        """Return the pixels of `frame` in `box`. A world may produce them without rendering the rest."""
        return self.lazy_frame.read_crop(box)

    @property
    def inventory(self) -> Counter[str]:
        """The total count of each item in `slots`."""
        totals: Counter[str] = Counter()
        for stack in filter(None, self.slots):
            totals[stack.item] += stack.quantity
        return totals


def count_deaths(observation: Observation) -> int:
    """Return how often the player has died up to `observation`."""
    return observation.counters.get("custom", {}).get("deaths", 0)
