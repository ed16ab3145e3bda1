"""Locates events by ray casting, since Minecraft's counters do not identify the block or mob."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rocket_agent.game import EYE_HEIGHT, Cell, Observation, Pose, Vector
from rocket_agent.spatial.block_grid import BLOCK_REACH, get_cell
from rocket_agent.spatial.camera import compute_ray
from rocket_agent.timing import Timing

_EXTRA_HISTORY_TICKS = 8  # beyond the declared delay, which a busy Minecraft server exceeds
_CHEST_INSET = 1 / 16  # the ray can cross a chest's cell, miss the chest, and hit the block behind it

# The statistics that count the opening of a block's screen.
SCREEN_BLOCKS = {
    "open_chest": "chest",
    "interact_with_crafting_table": "crafting_table",
    "interact_with_furnace": "furnace",
}


def get_cell_on_ray(pose: Pose, distance: float) -> Cell:
    """Return the cell that is `distance` blocks along the crosshair ray of `pose`."""
    return get_cell((pose.eye + distance * compute_ray(pose)).tolist())


def raycast_blocks(pose: Pose, blocks: Mapping[Cell, str]) -> list[tuple[Cell, str]]:
    """Return the `blocks` within reach that the crosshair ray of `pose` crosses, nearest first."""
    direction = compute_ray(pose).tolist()
    return [
        (cell, blocks[cell])
        for cell, _ in traverse_cells(pose.eye, direction)
        if cell in blocks and (blocks[cell] != "chest" or _is_chest_hit(pose, direction, cell))
    ]


def traverse_cells(eye: Vector, direction: list[float]) -> Iterator[tuple[Cell, float]]:
    """Yield each cell within reach from `eye` along the unit `direction`, and the ray's exit distance."""
    cell = list(get_cell(eye))
    while True:
        distance, axis = min(
            ((cell[axis] + (component > 0) - eye[axis]) / component, axis)
            for axis, component in enumerate(direction)
            if component
        )
        yield (cell[0], cell[1], cell[2]), distance
        if distance > BLOCK_REACH:
            return
        cell[axis] += 1 if direction[axis] > 0 else -1


def _is_chest_hit(pose: Pose, direction: list[float], cell: Cell) -> bool:
    bounds = (_CHEST_INSET, 1 - _CHEST_INSET), (0, 1 - 2 * _CHEST_INSET), (_CHEST_INSET, 1 - _CHEST_INSET)
    spans = [
        sorted((corner + face - eye) / (component or 1e-9) for face in faces)
        for corner, faces, eye, component in zip(cell, bounds, pose.eye, direction, strict=True)
    ]
    return max(entry for entry, _ in spans) <= min(exit_distance for _, exit_distance in spans)


class _AimSample(NamedTuple):
    pose: Pose  # of a standing player with the same eye position
    opened_screen: bool
    blocks: list[tuple[Cell, str]]


class AimHistory:
    """The crosshair rays of recent ticks, used to locate an event after its counter's delay."""

    def __init__(self, start: Observation, blocks: Mapping[Cell, str], timing: Timing) -> None:
        self._server_delay, self._report_delay = timing.server_delay, timing.report_delay
        self._samples: deque[_AimSample] = deque(maxlen=timing.report_delay + _EXTRA_HISTORY_TICKS)
        self._screen_open, self._pose = start.screen_open, start.pose
        self._blocks = blocks
        self.record_tick(start, blocks)

    def record_tick(self, observation: Observation, blocks: Mapping[Cell, str]) -> None:
        """Record the ray of a click on the tick of `observation`, and store `blocks`."""
        # A click follows the tick's turn, and precedes its movement and its block changes.
        x, y, z = self._pose.eye
        pose = Pose(x, y - EYE_HEIGHT, z, observation.pose.pitch, observation.pose.yaw)
        hits = raycast_blocks(pose, self._blocks) if self._blocks else []
        self._samples.append(_AimSample(pose, observation.screen_open and not self._screen_open, hits))
        self._screen_open, self._pose, self._blocks = observation.screen_open, observation.pose, blocks

    def create_snapshot(self) -> list[Any]:
        """Return the samples in JSON-serializable form."""
        return [[list(pose), opened, blocks] for pose, opened, blocks in self._samples]

    def restore_snapshot(self, snapshot: list[Any]) -> None:
        """Replace the samples with `snapshot`, a result of `create_snapshot`."""
        self._samples.clear()
        for pose, opened, blocks in snapshot:
            hits = [(get_cell(cell), name) for cell, name in blocks]
            self._samples.append(_AimSample(Pose(*pose), opened, hits))

    def locate_mob_hit(self) -> Cell:
        """Return the cell of a mob hit. Its distance is unknown, but is rarely less than one block."""
        return get_cell_on_ray(self._get_sample((self._server_delay + self._report_delay + 1) // 2).pose, 1.0)

    def locate_mined_block(self, block: str) -> Cell | None:
        """Return the cell of the removed `block` that was on the ray one delay ago or near then, or None."""
        ages = range(len(self._samples))
        for age in (*ages[self._server_delay :], *reversed(ages[: self._server_delay])):
            for cell, name in self._get_sample(age).blocks:
                if name == block and self._blocks.get(cell) != block:
                    return cell
        return None

    def locate_opened_block(self, block: str) -> Cell | None:
        """Return the cell of the nearest `block` on the ray of the click that opened its screen, or None."""
        # The counter may trail the screen. With no new screen, it came first or a screen was already open.
        screen_age = next(
            (age for age in range(len(self._samples)) if self._get_sample(age).opened_screen), 0
        )
        self._samples[-1 - screen_age] = self._get_sample(screen_age)._replace(opened_screen=False)
        sample = self._get_sample(screen_age + self._server_delay)
        return next((cell for cell, name in sample.blocks if name == block), None)

    def _get_sample(self, age: int) -> _AimSample:
        """Return the sample from `age` ticks ago, or the oldest one."""
        return self._samples[max(len(self._samples) - 1 - age, 0)]
