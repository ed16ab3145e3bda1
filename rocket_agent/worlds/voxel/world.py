"""The voxel world's implementation of the `World` and `GroundTruth` protocols."""

import math
import re
import weakref
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocket_agent.errors import InputError
from rocket_agent.game import (
    HOTBAR_SLOTS,
    SERVER_DELAY,
    Action,
    Cell,
    Frame,
    ItemStack,
    LazyFrame,
    Observation,
    Pose,
)
from rocket_agent.parts.capabilities import Capabilities
from rocket_agent.parts.specs import WorldSpec
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.scene import Scene
from rocket_agent.spatial.block_grid import get_cell, offset_cell
from rocket_agent.spatial.command_extents import Extent, get_addressed_extents, get_player_extent
from rocket_agent.truth import Entity, RaycastHit, View
from rocket_agent.worlds.voxel import commands, serialization
from rocket_agent.worlds.voxel.blocks import (
    ANIMALS,
    LABELS,
    STATES,
    TRAVERSABILITY,
    get_block_state,
)
from rocket_agent.worlds.voxel.capabilities import compute_capabilities
from rocket_agent.worlds.voxel.entities import Mob
from rocket_agent.worlds.voxel.graphics.atlas import Atlas, get_default_atlas
from rocket_agent.worlds.voxel.graphics.renderer import Renderer
from rocket_agent.worlds.voxel.graphics.resource_pack import ResourcePack
from rocket_agent.worlds.voxel.heightmap import HEIGHT, SEA_LEVEL, WIDTH, Terrain
from rocket_agent.worlds.voxel.mechanics import MAX_SERVER_DELAY, UNVERSIONED_MECHANICS, Mechanics
from rocket_agent.worlds.voxel.screens import capture_screen, draw_hud, draw_screen, render_screen_crop
from rocket_agent.worlds.voxel.screens.stacks import deserialize_slots
from rocket_agent.worlds.voxel.simulation import Simulation
from rocket_agent.worlds.voxel.terrain import BIOMES, NATURAL_BLOCKS, SPAWN_MARGIN, generate_terrain
from rocket_agent.worlds.voxel.terrain_config import TerrainConfig, load_terrain_config

_SNAPSHOT_FORMAT = 3  # format 2 has no `mechanics`, and format 1 no `terrain` either
_SPAWN_BIOMES = tuple(name for name in BIOMES if name != "water")
_WORLD_SIZE = WIDTH, HEIGHT, WIDTH
_SPAWN_EXTENT = (
    (SPAWN_MARGIN, WIDTH - SPAWN_MARGIN),
    (SEA_LEVEL, HEIGHT),
    (SPAWN_MARGIN, WIDTH - SPAWN_MARGIN),
)
_GIVEN_ITEM = re.compile(
    r"\b(?:give|replaceitem\s+(?:entity|block\s+\S+\s+\S+)\s+\S+)\s+\S+\s+(?:minecraft:)?(\w+)"
)
_SUMMONED_MONSTER = re.compile(rf"\bsummon\s+(?:minecraft:)?({'|'.join(MONSTERS)})\b", re.IGNORECASE)
_NATURAL_RESOURCES = NATURAL_BLOCKS.union(ANIMALS)
_STORED_REPORT_DELAY = 3  # the most ticks by which a snapshot of 0.1.0 delays its reports
_Views = dict[int, Callable[[], View]]  # by `id` of the frame
_Report = tuple[tuple[ItemStack | None, ...], ItemStack | None, Mapping[str, Mapping[str, int]]]


def _get_setup_commands(scene: Scene) -> list[str]:
    give_commands = [f"/give @s {item} {count}" for item, count in scene.inventory.items()]
    return [*scene.build_environment_commands(), *give_commands, *scene.commands, *scene.voxel_commands]


def _check_bounds(command: str, player_extent: Extent) -> None:
    for extent in get_addressed_extents(command, player_extent):
        if any(high < 0 or low >= size for (low, high), size in zip(extent, _WORLD_SIZE, strict=True)):
            raise InputError(
                f"The command reaches outside the voxel world of {WIDTH} x {HEIGHT} x {WIDTH} blocks."
            )


def _register_view(views: _Views, frame: Frame, get_view: Callable[[], View]) -> None:
    """Keep `get_view` in `views` until `frame` is garbage-collected."""
    views[id(frame)] = get_view
    weakref.finalize(frame, views.pop, id(frame), None)


class VoxelWorld:
    """A deterministic world: the same seed, scene and actions give the same frames.

    A frame is rendered when `Observation.frame` is first read.

    Args:
        server_delay: Ticks from an action to its server-side effects, from 0 to 8.
        resource_pack: A resource pack's directory or zip, or a client jar, to take textures from.

    Raises:
        InputError: `server_delay` is out of range, or `resource_pack` is missing, damaged or too large.
    """

    simulation: Simulation  # from the first reset on
    _has_simulation = False
    label_names: Sequence[str] = LABELS
    spec = WorldSpec(
        resources=_NATURAL_RESOURCES,
        is_restorable=True,
        accepts_commands=True,
        answers_block_queries=True,
        graphics="voxel",
    )

    def __init__(self, server_delay: int = SERVER_DELAY, resource_pack: Path | None = None) -> None:
        if not 0 <= server_delay <= MAX_SERVER_DELAY:
            raise InputError(f"world.server_delay must be from 0 to {MAX_SERVER_DELAY}, not {server_delay}.")
        self._mechanics = Mechanics(server_delay=server_delay)
        self._set_spec_delays(server_delay)
        self._atlas = Atlas(ResourcePack(Path(resource_pack))) if resource_pack else get_default_atlas()
        self._views: _Views = {}

    def lacks(self, scene: Scene) -> list[str]:
        """Return a message for each biome or command of `scene` that this world does not support."""
        errors = (
            [f"The voxel world has no {scene.biome} biome. Its biomes: {', '.join(_SPAWN_BIOMES)}."]
            if scene.biome not in (None, *_SPAWN_BIOMES)
            else []
        )
        player_extent: Extent = _SPAWN_EXTENT
        for text in _get_setup_commands(scene):
            try:
                commands.parse_command(text)
                _check_bounds(text, player_extent)
                if scene.is_peaceful and _SUMMONED_MONSTER.search(text):
                    raise InputError(
                        "Monsters vanish on peaceful. Set the scene's difficulty to easy, normal or hard."
                    )
                player_extent = get_player_extent(text, player_extent)
            except InputError as error:
                errors.append(f"{text}: {error}")
        return errors

    def get_capabilities(self, scene: Scene) -> Capabilities:
        """Return the blocks, items and statistics that this world supports in `scene`."""
        return compute_capabilities(
            frozenset(_GIVEN_ITEM.findall("\n".join(_get_setup_commands(scene)).lower())), scene.is_peaceful
        )

    def reset(self, seed: int, scene: Scene) -> Observation:
        """Generate the world of `seed`, set up `scene` and return the first observation.

        Raises:
            InputError: `seed` is negative, or `scene` is not supported.
        """
        if errors := self.lacks(scene):
            raise InputError("\n".join(errors))
        self._create_simulation(seed, scene)
        for text in _get_setup_commands(scene):
            self.command(text)
        self.simulation.updates.advance_tick(0)
        self._reports = deque([self._build_report()], maxlen=1)
        self._set_spec_delays(self._mechanics.server_delay)
        return self._build_observation()

    def step(self, action: Action) -> Observation:
        """Simulate one tick of `action` and return the observation.

        Raises:
            InputError: `action.pitch` or `action.yaw` is not finite, or `action.hotbar` is out of range.
        """
        if not (math.isfinite(action.pitch) and math.isfinite(action.yaw)):
            raise InputError(
                f"action.pitch and action.yaw must be finite, not ({action.pitch}, {action.yaw})."
            )
        if action.hotbar is not None and not 0 <= action.hotbar < HOTBAR_SLOTS:
            raise InputError(f"action.hotbar must be from 0 to {HOTBAR_SLOTS - 1}, not {action.hotbar}.")
        self.simulation.advance_tick(action)
        self._reports.append(self._build_report())
        return self._build_observation()

    def command(self, text: str) -> None:
        """Run the slash command `text` at once. Raise `InputError` if it is malformed or unsupported."""
        try:
            commands.parse_command(text)(self.simulation)
        except InputError as error:
            raise InputError(f"{text}: {error}") from None

    def close(self) -> None:
        """Discard the ground truth of the frames that have been rendered."""
        self._views.clear()

    def snapshot(self) -> dict[str, Any]:
        """Return the complete state as JSON-serializable data."""
        origin = {"format": _SNAPSHOT_FORMAT, "seed": self._seed, "scene": self._scene.model_dump()}
        return origin | {
            "terrain": self.simulation.terrain.config.model_dump(mode="json"),
            "mechanics": self.simulation.mechanics._asdict(),
            "reports": list(self._reports),
            "simulation": serialization.serialize_simulation(self.simulation),
        }

    def restore(self, snapshot: dict[str, Any]) -> Observation:
        """Load `snapshot` and return its observation. Raise `InputError` for an unknown format."""
        if snapshot.get("format") not in range(1, _SNAPSHOT_FORMAT + 1):
            raise InputError(
                f"Expected a voxel snapshot of format 1 to {_SNAPSHOT_FORMAT}, "
                f"not {snapshot.get('format')!r}."
            )
        mechanics = UNVERSIONED_MECHANICS._replace(**snapshot.get("mechanics", {}))
        terrain_config = TerrainConfig.model_validate(
            snapshot.get("terrain") or load_terrain_config("terrain-0.1.0.yaml")
        )
        self._create_simulation(snapshot["seed"], Scene(**snapshot["scene"]), terrain_config, mechanics)
        serialization.restore_simulation(self.simulation, snapshot["simulation"])
        reports = [
            (tuple(deserialize_slots(slots)), deserialize_slots([held])[0], counters)
            for slots, held, counters in snapshot["reports"]
        ]
        self._reports = deque(reports, maxlen=len(reports))
        self._set_spec_delays(mechanics.server_delay, _STORED_REPORT_DELAY if len(reports) > 1 else 0)
        return self._build_observation()

    def _set_spec_delays(self, server_delay: int, report_delay: int = 0) -> None:
        self.spec = replace(self.spec, server_delay=server_delay, report_delay=report_delay)

    def _create_simulation(
        self,
        seed: int,
        scene: Scene,
        terrain_config: TerrainConfig | None = None,
        mechanics: Mechanics | None = None,
    ) -> None:
        if seed < 0:
            raise InputError(f"seed must not be negative, but is {seed}.")
        terrain_config = terrain_config or load_terrain_config()
        world_seed = scene.get_world_seed(seed)
        generated = self._release_simulation(world_seed, terrain_config) or generate_terrain(
            world_seed, terrain_config
        )
        self._seed, self._scene = seed, scene
        self.simulation = Simulation(world_seed, scene.biome, generated, mechanics or self._mechanics)
        self._renderer = Renderer(self.simulation, atlas=self._atlas)
        self._has_simulation = True

    def _release_simulation(self, seed: int, terrain_config: TerrainConfig) -> Terrain | None:
        """Free the current simulation. Return its terrain if `seed` and `terrain_config` generated it."""
        if not self._has_simulation:
            return None
        self._has_simulation = False
        del self._renderer
        previous_seed = self.simulation.seed
        terrain = self.simulation.release_terrain()
        return terrain if (seed, terrain_config) == (previous_seed, terrain.config) else None

    def _build_report(self) -> _Report:
        inventory = self.simulation.inventory
        slots = tuple(stack and ItemStack(stack.item, stack.quantity) for stack in inventory.slots)
        return slots, inventory.held, self.simulation.counters

    def _build_observation(self) -> Observation:
        simulation, views, capture = self.simulation, self._views, self._renderer.capture_frame()
        inventory, health = simulation.inventory.copy(), simulation.avatar.health
        food = simulation.vitals.state.hunger.food
        screen = capture_screen(simulation.screens)

        render_icon = self._atlas.source.render_item_icon

        def render_frame() -> Frame:
            frame = capture.render_frame()
            _register_view(views, frame, capture.get_view)
            draw_hud(frame, inventory, health, food, render_icon)
            if screen:
                draw_screen(frame, screen)
            return frame

        frame = LazyFrame(render_frame, partial(render_screen_crop, screen) if screen else None)
        slots, held, counters = self._reports[0]
        return Observation(
            frame,
            slots,
            held,
            self.pose(),
            health,
            screen is not None or simulation.interactions.state.opened_cell is not None,
            counters,
            food,
            tuple(inventory.armor),
        )

    def _store_view(self, frame: Frame, view: View) -> None:
        _register_view(self._views, frame, lambda: view)

    # Ground truth

    def view(self, frame: Frame) -> View:
        if id(frame) not in self._views:
            raise InputError("Ground truth is available only for frames that this world rendered.")
        return self._views[id(frame)]()

    def pose(self) -> Pose:
        return self.simulation.avatar.pose

    def block(self, cell: Cell) -> str:
        return self.simulation.grid[cell].name

    def entities(self) -> list[Entity]:
        return [
            Entity(
                entity.id,
                entity.name,
                entity.position,
                entity.width,
                entity.height,
                isinstance(entity, Mob) and entity.hurt_ticks > 0,
                entity.color if isinstance(entity, Mob) and not entity.shorn else None,
            )
            for entity in self.simulation.entities
        ]

    def crosshair(self) -> RaycastHit | None:
        aim = self.simulation.interactions.find_aim_target()
        if aim and aim.mob:
            return RaycastHit(aim.mob.name, aim.distance, entity=aim.mob.id)
        return RaycastHit(self.block(aim.cell), aim.distance, aim.cell) if aim and aim.cell else None

    def held(self) -> str | None:
        stack = self.simulation.inventory.held
        return stack.item if stack else None

    def hand_busy(self) -> bool:
        previous_action = self.simulation.previous_action
        return (
            self.simulation.interactions.state.swing_ticks > 0
            or previous_action.attack
            or previous_action.use
        )

    def footing(self, low: Cell, high: Cell) -> NDArray[np.uint8]:
        return TRAVERSABILITY[self.simulation.grid.copy_region(low, high, outside=get_block_state("bedrock"))]

    def query_blocks(self) -> dict[Cell, str]:
        radius, centre = self._scene.survey, get_cell(self.pose().position)
        low = offset_cell(centre, (-radius,) * 3)
        region = self.simulation.grid.copy_region(low, offset_cell(centre, (radius + 1,) * 3))
        return dict(_decode_block_names(low, region.shape, region.tobytes()))


@lru_cache(maxsize=1)  # conditions query on every tick, and few ticks change the result
def _decode_block_names(low: Cell, shape: tuple[int, ...], state_ids: bytes) -> dict[Cell, str]:
    """Return the name of each block but air in the region of `shape` that starts at `low`."""
    region = np.frombuffer(state_ids, np.uint16).reshape(shape)
    cells = zip(*(np.argwhere(region) + low).T.tolist(), strict=True)
    return dict(zip(cells, [STATES[state_id].name for state_id in region[region > 0].tolist()], strict=True))
