"""Ground truth. Only oracle parts, the teacher, training labels and scorers may import this."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from rocket_agent.errors import InputError
from rocket_agent.game import FRAME_WIDTH, Cell, Frame, Pose, Vector
from rocket_agent.spatial.camera import compute_focal_length


@runtime_checkable
class SupportsBlockQueries(Protocol):
    """A world that answers block queries, as MineStudio does."""

    def query_blocks(self) -> Mapping[Cell, str]:
        """Return every non-air block within `Scene.survey` cells of the player on each axis, at the last
        tick.
        """


class Entity(NamedTuple):
    id: int
    name: str  # "cow", "minecart", or "item" for a drop
    position: Vector  # the centre of its base
    width: float
    height: float
    hurt: bool  # it is tinted red and is temporarily invulnerable
    color: str | None = None  # a sheep's wool colour; None once it is shorn


class View(NamedTuple):
    """The per-pixel ground truth of one frame. It ignores the HUD, open screens and flowing water."""

    pose: Pose
    depth: NDArray[np.float32]  # along the view's axis; the view distance for the sky
    surfaces: NDArray[np.int32]  # for each pixel, its row in the three tables below
    labels: NDArray[np.int32]  # an index into `GroundTruth.label_names`
    cells: NDArray[np.int32]  # a block's x, y and z
    entities: NDArray[np.int32]  # an entity's id, or 0 for a block or the sky

    def distance(self, samples: tuple[slice, slice]) -> NDArray[np.float64]:
        """Return the Euclidean distance from the eye to the pixels that `samples` (rows, columns) selects."""
        height, width = self.depth.shape
        row_offsets, column_offsets = (
            np.arange(size)[sample] + 0.5 - size / 2
            for size, sample in zip((height, width), samples, strict=True)
        )
        focal_length = compute_focal_length(self.pose) * width / FRAME_WIDTH
        return self.depth[samples] * np.sqrt(
            1 + (row_offsets[:, None] ** 2 + column_offsets**2) / focal_length**2
        )


class RaycastHit(NamedTuple):
    """The block or entity under the crosshair and within reach."""

    name: str
    distance: float
    cell: Cell | None = None
    entity: int | None = None


@runtime_checkable
class GroundTruth(Protocol):
    label_names: Sequence[str]  # "sky" first, then every block and entity

    def view(self, frame: Frame) -> View:
        """Return the ground truth of `frame`, which this world rendered at any earlier tick."""

    def pose(self) -> Pose:
        """Return the player's current pose."""

    def block(self, cell: Cell) -> str:
        """Return the name of the block in `cell`."""

    def entities(self) -> Sequence[Entity]:
        """Return the mobs and item drops in the world."""

    def crosshair(self) -> RaycastHit | None:
        """Return the block or mob under the crosshair, or None if none is within reach."""

    def held(self) -> str | None:
        """Return the id of the held item, or None if the hand is empty."""

    def hand_busy(self) -> bool:
        """Return whether the arm is swinging or a mouse button is down, which makes a click ineffective."""

    def footing(self, low: Cell, high: Cell) -> NDArray[np.uint8]:
        """Return the `Traversability` codes of the cells from `low` to `high` (exclusive), by x, y, z."""


class Traversability:
    """Codes for how a cell affects walking."""

    OPEN, SOLID, LEAVES, FENCE, WATER, HARMFUL = range(6)


def require_ground_truth(world: object, part: str) -> GroundTruth:
    """Return `world` if it implements `GroundTruth`. Otherwise raise an `InputError` that names `part`."""
    if not isinstance(world, GroundTruth):
        raise InputError(f"{part} reads ground truth, which only the voxel world has.")
    return world
