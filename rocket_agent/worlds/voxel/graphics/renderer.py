"""First-person rendering, split into a cheap capture at each tick and rasterization on demand."""

import math
import threading
import weakref
from typing import NamedTuple

import numpy as np

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Frame, Pose, Vector
from rocket_agent.spatial import camera
from rocket_agent.truth import View
from rocket_agent.worlds.voxel import terrain
from rocket_agent.worlds.voxel.daylight import compute_sky_darkening, compute_sun_angle
from rocket_agent.worlds.voxel.entities import Drop, Mob
from rocket_agent.worlds.voxel.graphics.appearance import (
    Appearance,
    compute_light_intensity,
    get_light_colors,
)
from rocket_agent.worlds.voxel.graphics.atlas import Atlas, get_default_atlas
from rocket_agent.worlds.voxel.graphics.biome_colors import compute_climate_map
from rocket_agent.worlds.voxel.graphics.materials import Illumination, compute_materials
from rocket_agent.worlds.voxel.graphics.mesher import Meshes, get_block_table
from rocket_agent.worlds.voxel.graphics.models import (
    WALK_PHASE_COUNT,
    get_hand_model,
    get_item_model,
    get_mob_model,
    is_block_item,
)
from rocket_agent.worlds.voxel.graphics.quads import (
    build_rotation_matrix,
    concatenate_quads,
    transform_quads,
)
from rocket_agent.worlds.voxel.graphics.raster import VIEW_DISTANCE, Projection, RenderTarget, rasterize_scene
from rocket_agent.worlds.voxel.graphics.shading import Atmosphere, BlockHighlight, shade_pixels
from rocket_agent.worlds.voxel.grid import ChangeLog
from rocket_agent.worlds.voxel.interactions import SWING_TICKS
from rocket_agent.worlds.voxel.light import SKY_SHIFT, LightMap
from rocket_agent.worlds.voxel.simulation import Simulation

_HAND_SCALE = 0.12  # at this size and distance the hand never intersects a wall
_FULL_LIGHT: np.ndarray = np.empty((0, 0, 0), np.uint8)


class _MobState(NamedTuple):
    id: int
    name: str
    wool_color: str | None
    walk_phase: int
    yaw: float
    position: Vector
    is_hurt: bool

    def build_quads(self) -> np.ndarray:
        quads = transform_quads(
            get_mob_model(self.name, self.wool_color, self.walk_phase),
            build_rotation_matrix(1, self.yaw),
            self.position,
        )
        quads["entity"] = self.id
        if self.is_hurt:
            quads["hurt"] = 0.5
        return quads


class _DropState(NamedTuple):
    id: int
    item: str
    age: int
    yaw: float
    position: Vector

    def build_quads(self) -> np.ndarray:
        size = 0.25 if is_block_item(self.item) else 0.45
        hover_height = size / 2 + 0.12 + 0.08 * math.sin(self.age / 10)
        x, y, z = self.position
        matrix = size * build_rotation_matrix(1, self.yaw + 3 * self.age)
        quads = transform_quads(get_item_model(self.item, "item"), matrix, (x, y + hover_height, z))
        quads["entity"] = self.id
        return quads


class _RenderState(NamedTuple):
    """Everything that determines the 3D image of one tick."""

    grid_version: int
    pose: Pose
    held_item: str | None
    swing_ticks: int
    entities: list[_MobState | _DropState]
    highlight: BlockHighlight
    is_underwater: bool
    appearance: Appearance
    tick: int
    day_time: int
    has_night_vision: bool


class _Rasterizer:
    """Renders any version of a grid from a private copy, so the simulation can run on another thread."""

    def __init__(self, source: terrain.Terrain, change_log: ChangeLog, version: int, stride: int) -> None:
        self._states, self._change_log = source.states.copy(), change_log
        self._version, self._stride = version, stride
        self._climate_map = compute_climate_map(source.biomes, source.config.biome_names)
        self._light_map: LightMap | None = None  # until a frame without night vision needs it
        self._meshes = Meshes.allocate_buffers(source.states.shape)
        self._target = RenderTarget.allocate_buffers(FRAME_WIDTH // stride, FRAME_HEIGHT // stride)
        self._rendered_state: _RenderState | None = None  # the state that `_target` holds
        self._lock = threading.RLock()

    def render_frame(self, state: _RenderState) -> Frame:
        with self._lock:
            self._rendered_state = None
            if state.grid_version != self._version:
                cells = self._change_log.apply_changes(self._states, self._version, state.grid_version)
                self._version = state.grid_version
                self._meshes.invalidate_cells(cells)
                if self._light_map:
                    self._light_map.update_cells(cells)
            projection, target = _build_projection(state, self._stride), self._target
            block_table = get_block_table()
            quads = concatenate_quads(
                [_build_hand_quads(state), *(entity.build_quads() for entity in state.entities)]
            )
            texture_indices = np.concatenate([block_table.texture_indices, quads["texture"]])
            atlas = state.appearance.atlas.load_textures(texture_indices, state.tick)
            rasterize_scene(projection, target, atlas, quads, self._states, block_table, self._meshes)
            illumination = self._get_illumination(state)
            materials = compute_materials(projection, target, atlas, illumination, self._stride)
            atmosphere = _build_atmosphere(state, illumination.levels)
            frame = shade_pixels(projection, target, materials, atlas.texels, state.highlight, atmosphere)
            self._rendered_state = state
            return frame

    def _get_illumination(self, state: _RenderState) -> Illumination:
        levels = _FULL_LIGHT
        if not state.has_night_vision:
            self._light_map = self._light_map or LightMap(self._states)
            levels = self._light_map.levels
        return Illumination(
            levels, get_light_colors(state.day_time, state.appearance.gamma), self._climate_map
        )

    def compute_view(self, state: _RenderState) -> View:
        with self._lock:
            if self._rendered_state is not state:
                self.render_frame(state)
            target = self._target
            quads = target.quads[: target.used_count[0]]
            cells = np.stack([quads["cell_x"], quads["cell_y"], quads["cell_z"]], axis=1)
            depth, surfaces = 1 / target.inverse_depth[0], target.quad_indices[0].copy()
            return View(state.pose, depth, surfaces, quads["label"].copy(), cells, quads["entity"].copy())


class _RasterizerReference:
    """A weak reference to a `Renderer`'s rasterizer, so that a stored frame does not retain its buffers."""

    def __init__(self, rasterizer: _Rasterizer, simulation: Simulation, stride: int) -> None:
        self._reference = weakref.ref(rasterizer)
        self._seed, self._terrain_config = simulation.seed, simulation.terrain.config
        self._change_log, self._stride = simulation.grid.change_log, stride

    def get_rasterizer(self) -> _Rasterizer:
        """Return the rasterizer, rebuilt from the seed and the change log if its `Renderer` is gone."""
        if (rasterizer := self._reference()) is None:
            _REBUILT_RASTERIZERS.clear()
            rasterizer = _Rasterizer(
                terrain.generate_terrain(self._seed, self._terrain_config),
                self._change_log,
                0,
                self._stride,
            )
            self._reference, _REBUILT_RASTERIZERS[self] = weakref.ref(rasterizer), rasterizer
        return rasterizer


# Holds only the most recently rebuilt rasterizer, until the last capture that refers to it is collected.
_REBUILT_RASTERIZERS: weakref.WeakKeyDictionary[_RasterizerReference, _Rasterizer] = (
    weakref.WeakKeyDictionary()
)


class FrameCapture:
    """One tick's 3D scene, which can be rendered at any later time and on any thread."""

    def __init__(self, reference: _RasterizerReference, state: _RenderState) -> None:
        self._reference, self._state = reference, state
        self._view: View | None = None

    def render_frame(self) -> Frame:
        """Return a new RGB image of the scene, without the HUD."""
        return self._reference.get_rasterizer().render_frame(self._state)

    def get_view(self) -> View:
        """Return the per-pixel ground truth, which is computed on the first call."""
        if self._view is None:
            self._view = self._reference.get_rasterizer().compute_view(self._state)
        return self._view


class Renderer:
    """Renders `simulation` with the textures of `atlas`, by default the built-in ones.

    With `stride` > 1, it renders the centre pixel of each `stride`-wide square. A change of `appearance`
    applies to later captures.
    """

    def __init__(self, simulation: Simulation, stride: int = 1, atlas: Atlas | None = None) -> None:
        self._simulation, self.appearance = simulation, Appearance(atlas or get_default_atlas())
        change_log = simulation.grid.change_log
        self._rasterizer = _Rasterizer(simulation.terrain, change_log, change_log.version, stride)
        self._reference = _RasterizerReference(self._rasterizer, simulation, stride)

    def capture_frame(self) -> FrameCapture:
        """Record the current tick without rendering it."""
        simulation = self._simulation
        avatar, held, interactions = simulation.avatar, simulation.inventory.held, simulation.interactions
        aim = interactions.find_aim_target()
        state = _RenderState(
            grid_version=simulation.grid.change_log.version,
            pose=avatar.pose,
            held_item=held.item if held else None,
            swing_ticks=interactions.state.swing_ticks,
            entities=self._capture_entities(avatar.pose),
            highlight=BlockHighlight(
                aim.cell if aim and aim.cell else (-1, -1, -1), interactions.state.progress
            ),
            is_underwater=avatar.is_underwater(simulation.grid),
            appearance=self.appearance,
            tick=simulation.time,
            day_time=simulation.environment.day_time,
            has_night_vision=simulation.environment.has_night_vision,
        )
        return FrameCapture(self._reference, state)

    def render_frame(self) -> tuple[Frame, View]:
        """Return the current tick's RGB image, without the HUD, and its ground truth."""
        capture = self.capture_frame()
        return capture.render_frame(), capture.get_view()

    def _capture_entities(self, pose: Pose) -> list[_MobState | _DropState]:
        """Copy the entities that are within `VIEW_DISTANCE` and near the view cone."""
        forward_x, forward_y, forward_z = camera.compute_axes(pose)[2].tolist()
        origin_x, origin_y, origin_z = pose.position
        states = []
        for entity in self._simulation.entities:
            if not -VIEW_DISTANCE < (x := entity.x - origin_x) < VIEW_DISTANCE:
                continue
            y, z = entity.y - origin_y, entity.z - origin_z
            distance = math.hypot(x, y, z)
            if (
                distance < VIEW_DISTANCE
                and x * forward_x + y * forward_y + z * forward_z > 0.55 * distance - 4
            ):
                states.append(_capture_entity(entity))
        return states


def _capture_entity(entity: Mob | Drop) -> _MobState | _DropState:
    if isinstance(entity, Drop):
        return _DropState(entity.id, entity.item, entity.age, entity.yaw, entity.position)
    walk_phase = (
        int(entity.walk_distance * 4) % WALK_PHASE_COUNT if abs(entity.vx) + abs(entity.vz) > 0.005 else 0
    )
    wool_color = None if entity.shorn else entity.color
    return _MobState(
        entity.id, entity.name, wool_color, walk_phase, entity.yaw, entity.position, entity.hurt_ticks > 0
    )


def _build_projection(state: _RenderState, stride: int) -> Projection:
    pose = state.pose
    right, down, forward = map(tuple, camera.compute_axes(pose).tolist())
    centre = ((size / 2 - 0.5 - stride // 2) / stride for size in (FRAME_WIDTH, FRAME_HEIGHT))
    focal_length = camera.compute_focal_length(pose) * state.appearance.zoom / stride
    return Projection(pose.eye, right, down, forward, focal_length, *centre)


def _build_atmosphere(state: _RenderState, light_levels: np.ndarray) -> Atmosphere:
    appearance, vignette = state.appearance, state.appearance.min_vignette
    if light_levels.size:
        cell = np.clip(state.pose.eye, 0, np.subtract(light_levels.shape, 1)).astype(int)
        sky_light, block_light = divmod(light_levels.item(*cell), 1 << SKY_SHIFT)
        level = max(sky_light - compute_sky_darkening(state.day_time), block_light)
        vignette = max(1 - compute_light_intensity(level), vignette)
    angle = (compute_sun_angle(state.day_time) + math.pi / 2) % math.pi - math.pi / 2  # the moon's, at night
    sky_colors, sun = appearance.compute_sky_colors(state.day_time), (-math.sin(angle), math.cos(angle))
    return Atmosphere(sky_colors, sun, appearance.fog_start, vignette, state.is_underwater)


def _build_hand_quads(state: _RenderState) -> np.ndarray:
    pose, swing = state.pose, math.sin(math.pi * state.swing_ticks / SWING_TICKS)
    matrix = _HAND_SCALE * build_rotation_matrix(0, pose.pitch) @ build_rotation_matrix(1, pose.yaw)
    offset = (np.array([0.22, 0.1, 0.14]) * swing + state.appearance.hand_offset) @ matrix
    return transform_quads(get_hand_model(state.held_item), matrix, offset + pose.eye)
