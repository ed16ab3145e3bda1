"""Short clips of randomised voxel scenes, with ground-truth masks of several objects in each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Action, Cell, Frame, Pose
from rocket_agent.policy.training.randomization import RenderStyle
from rocket_agent.policy.training.tracker.creatures import Creature, Species
from rocket_agent.policy.training.tracker.effects import ImageEffects
from rocket_agent.policy.training.tracker.textures import RandomTextureSource, get_extra_texture_index
from rocket_agent.policy.training.training_world import TrainingWorld
from rocket_agent.spatial import camera
from rocket_agent.tools.trackers.oracle import TrackedObject
from rocket_agent.truth import View
from rocket_agent.worlds.voxel.blocks import AIR, BLOCK_SHAPES, LABEL_IDS, LABELS, BlockShape, get_block_state
from rocket_agent.worlds.voxel.graphics.appearance import Appearance
from rocket_agent.worlds.voxel.graphics.atlas import Atlas, get_default_atlas
from rocket_agent.worlds.voxel.graphics.quads import (
    build_plane,
    build_rotation_matrix,
    concatenate_quads,
    transform_quads,
)
from rocket_agent.worlds.voxel.graphics.renderer import Renderer
from rocket_agent.worlds.voxel.simulation import Simulation

CLIP_LENGTH = 5
UNMODIFIED_PROBABILITY = 0.3  # that a scene looks exactly as the voxel world does in play
NEW_ATLAS_PROBABILITY = 0.12  # for each scene, since loading one takes as long as a clip
MIN_TARGET_AREA = 40  # pixels on the first frame
_FIRST_CREATURE_ID = 1_000_000
_TUFT_TEXTURE, _SHADOW_TEXTURE, _PARTICLE_TEXTURE = map(
    get_extra_texture_index, ("tuft", "shadow", "particle")
)
_BUILDING_BLOCKS = [
    name
    for name, shape in BLOCK_SHAPES.items()
    if shape is BlockShape.CUBE and name not in ("sand", "gravel")
]
_TERRAIN_LABELS = ("grass_block", "dirt", "sand", "gravel", "leaves", "water", "grass", "bedrock")
_LABEL_WEIGHTS = np.array(
    [6.0 if name.endswith("_log") else 0.2 if name.endswith(_TERRAIN_LABELS) else 1.5 for name in LABELS]
)
_LABEL_WEIGHTS[[LABEL_IDS["sky"], LABEL_IDS["hand"]]] = 0
_IS_TREE = np.array([name.endswith(("_log", "_leaves")) for name in LABELS])


class Target(NamedTuple):
    select_surfaces: Callable[[View], NDArray[np.bool_]]  # which of a view's surfaces belong to it
    accepts_point: bool  # False for a group of blocks, which only a box can mean
    get_position: Callable[[], NDArray[np.float64]]

    def render_mask(self, view: View) -> NDArray[np.uint8]:
        """Return its visible pixels as 255, and the rest as 0."""
        return np.take(self.select_surfaces(view) * np.uint8(255), view.surfaces)


class Clip(NamedTuple):
    frames: list[Frame]
    views: list[View]
    targets: list[Target]  # all visible on the first frame


class _StaticQuads(NamedTuple):
    quads: np.ndarray

    def build_quads(self) -> np.ndarray:
        return self.quads


class _ExtendedRenderer(Renderer):
    """Also draws `extra_quads`."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self.simulation, self.extra_quads = simulation, list[np.ndarray]()

    def _capture_entities(self, pose: Pose) -> list[Any]:
        return [*super()._capture_entities(pose), _StaticQuads(concatenate_quads(self.extra_quads))]


class ClipGenerator(TrainingWorld):
    """Generates clips in which the player approaches, circles or looks away from one target."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._generator = np.random.default_rng(seed)
        self._random_atlas: Atlas | None = None
        self._extended_renderer: _ExtendedRenderer | None = None

    def generate_clip(self, target_count: int) -> Clip:
        """Return CLIP_LENGTH frames of a new scene, with up to `target_count` targets."""
        rng = self._generator
        self._is_modified = is_modified = rng.random() > UNMODIFIED_PROBABILITY
        self.generate_scene(underground=0.08 if is_modified else 0.3)
        if self._extended_renderer is None or self._extended_renderer.simulation is not self.simulation:
            self._renderer = self._extended_renderer = _ExtendedRenderer(self.simulation)
        self._creatures: list[Creature] = []
        self._structure: list[Cell] = []
        self._vegetation = concatenate_quads([])
        self._particle_count = 0
        if is_modified and not self.scene_generator.underground:
            self._populate_scene()
        if self._random_atlas is None or rng.random() < NEW_ATLAS_PROBABILITY:
            self._random_atlas = Atlas(
                RandomTextureSource(int(rng.integers(2**31)), rng.choice([0.3, 0.7, 1.0]))
            )
        self.set_style(RenderStyle(Appearance(self._random_atlas if is_modified else get_default_atlas())))
        return self._record_clip(target_count, ImageEffects(rng) if is_modified else None)

    def _populate_scene(self) -> None:
        rng, pose = self._generator, self.simulation.avatar.pose
        x, z = camera.offset_position(pose, pose.yaw + rng.normal(0, 15), 2 + 14 * rng.random() ** 3)
        home = np.array([x, self._find_ground_height(x, z), z])
        if rng.random() < 0.7:
            for index in range(rng.choice([1, 2, 3, 3, 4, 4])):
                if index == 0 or rng.random() < 0.2:
                    species = Species(rng)
                self._creatures.append(Creature(rng, species, _FIRST_CREATURE_ID + index, home))
        else:
            self._build_structure(home)
        if rng.random() < 0.6:
            tuft = concatenate_quads(
                [
                    build_plane((-0.45, 1, z), (0.9, 0, -2 * z), (0, -1, 0), _TUFT_TEXTURE)
                    for z in (-0.45, 0.45)
                ]
            )
            tufts = [
                transform_quads(
                    tuft,
                    np.diag([1, rng.choice([0.5, 0.8, 0.8, 1.6]), 1]),
                    (x, self._find_ground_height(x, z), z),
                )
                for x, z in rng.normal(home[::2], 5, (rng.integers(10, 90), 2))
            ]
            self._vegetation = concatenate_quads(tufts)
        self._particle_count = rng.choice([0, 0, 6, 25])

    def _build_structure(self, origin: NDArray[np.float64]) -> None:
        """Build a few touching cuboids: a block, a pillar, a wall, an arch or a house."""
        rng, world = self._generator, self.simulation
        corner, block = origin.astype(int), get_block_state(rng.choice(_BUILDING_BLOCKS))
        for _ in range(rng.choice([1, 1, 2, 3, 4])):
            size = rng.choice([1, 1, 1, 2, 3, 4], 3)
            cells = [(int(x), int(y), int(z)) for x, y, z in corner + np.array(list(np.ndindex(*size)))]
            for cell in cells:
                if self._is_clear_of_player(cell):
                    world.set_block(cell, block)
                    self._structure.append(cell)
            corner = np.array(cells[rng.integers(len(cells))]) - rng.integers(2, size=3) * (1, 0, 1)
            if rng.random() < 0.25:
                block = get_block_state(rng.choice(_BUILDING_BLOCKS))

    def _find_ground_height(self, x: float, z: float) -> int:
        """Return the lowest height near the player's at which a cell has no cube in it."""
        grid, start = self.simulation.grid, int(self.simulation.avatar.y) - 3
        heights = range(start, start + 7)
        return next((y for y in heights if grid[int(x), y, int(z)].shape is not BlockShape.CUBE), start + 3)

    def _record_clip(self, target_count: int, effects: ImageEffects | None) -> Clip:
        rng = self._generator
        focus = next(iter(self._list_added_targets()), None) or self._sample_distinct_target(
            self._render_with_effects(None)[1]
        )
        if focus is None:
            return Clip([], [], [])
        self._stop_distance = rng.choice([0.5, 1.5, 2.5, 4, 8, 50])
        self._is_attacking, self._jitter = rng.random() < 0.4, rng.choice([2, 6, 15])
        self._move_toward_target(focus, int(rng.integers(3, 45)))
        frame, view = self._render_with_effects(effects, focus)
        added_targets = self._list_added_targets()
        candidates = [*(added_targets or [focus]), self._sample_distinct_target(view)]
        if self._structure:  # each sample has its own windows and prompts
            candidates.append(focus)
        targets = [
            target
            for target in candidates
            if target and cv2.countNonZero(target.render_mask(view)) >= MIN_TARGET_AREA
        ]
        clip = Clip([frame], [view], targets[:target_count])
        for index in range(1, CLIP_LENGTH if targets else 0):
            self._move_toward_target(
                focus, int(rng.integers(1, 30 if index == 1 and rng.random() < 0.7 else 5))
            )
            self._edit_blocks()
            frame, view = self._render_with_effects(effects, focus)
            clip.frames.append(frame)
            clip.views.append(view)
        return clip

    def _edit_blocks(self) -> None:
        """Sometimes break the block under the crosshair, or extend the structure."""
        rng, world = self._generator, self.simulation
        if (
            self._is_attacking
            and rng.random() < 0.12
            and (aim := world.interactions.find_aim_target())
            and aim.cell
        ):
            world.set_block(aim.cell, AIR)
        elif self._structure and rng.random() < 0.3:
            cell = self._structure[rng.integers(len(self._structure))]
            x, y, z = (cell + rng.choice([-1, 1]) * np.eye(3, dtype=int)[rng.integers(3)]).tolist()
            if world.grid[x, y, z] is AIR and self._is_clear_of_player((x, y, z)):
                world.set_block((x, y, z), world.grid[cell])
                self._structure.append((x, y, z))

    def _is_clear_of_player(self, cell: Cell) -> bool:
        avatar = self.simulation.avatar
        return bool(np.hypot(cell[0] + 0.5 - avatar.x, cell[2] + 0.5 - avatar.z) > 1.3)

    def _move_toward_target(self, target: Target, tick_count: int) -> None:
        rng, avatar = self._generator, self.simulation.avatar
        offset = rng.normal(0, 45 if rng.random() < 0.12 else self._jitter, 2) * (0.6, 1)
        strafe, is_jumping = rng.integers(6), rng.random() < 0.25
        for _ in range(tick_count):
            x, y, z = position = target.get_position()
            pitch, yaw = camera.compute_bearing(avatar.pose, (x, y, z)) + offset
            turn = np.clip(
                [0.5 * (pitch - avatar.pitch), 0.5 * camera.wrap_degrees(yaw - avatar.yaw)], -14, 14
            )
            is_far = bool(np.hypot(*(position[::2] - (avatar.x, avatar.z))) > self._stop_distance)
            self.apply_action(
                Action(
                    forward=is_far,
                    left=strafe == 0,
                    right=strafe == 1,
                    back=strafe == 2 and not is_far,
                    jump=is_jumping,
                    attack=self._is_attacking and not is_far,
                    pitch=turn[0],
                    yaw=turn[1],
                )
            )
            for creature in self._creatures:
                creature.advance_tick(self._find_ground_height(*creature.position[::2]))

    def _render_with_effects(
        self, effects: ImageEffects | None, focus: Target | None = None
    ) -> tuple[Frame, View]:
        assert self._extended_renderer is not None
        rng, pose = self._generator, self.simulation.avatar.pose
        creatures = [creature for creature in self._creatures if creature.is_visible]
        quads = [self._vegetation, *(creature.make_quads() for creature in creatures)]
        for x, _, z in (creature.position for creature in creatures):
            corner = x - 0.7, self._find_ground_height(x, z) + 0.02, z - 0.7
            quads.append(build_plane(corner, (1.4, 0, 0), (0, 0, 1.4), _SHADOW_TEXTURE, light=0.65))
        if focus and self._particle_count and rng.random() < 0.6:
            particle = build_plane((0, 0, 0), (1, 0, 0), (0, -1, 0), _PARTICLE_TEXTURE)
            matrix = (
                rng.uniform(0.08, 0.3)
                * build_rotation_matrix(0, pose.pitch)
                @ build_rotation_matrix(1, pose.yaw)
            )
            positions = rng.normal(focus.get_position(), 0.7, (self._particle_count, 3))
            quads += [transform_quads(particle, matrix, position) for position in positions]
        self._extended_renderer.extra_quads = quads
        frame, view = self.render_frame()
        if effects:
            hurt_ids = [creature.entity_id for creature in creatures if creature.hurt_ticks]
            frame = effects.apply_effects(frame, view, hurt_ids)
        return frame, view

    def _list_added_targets(self) -> list[Target]:
        if self._structure:
            cells, centre = self._structure, np.mean(self._structure, axis=0) + 0.5
            key = np.array([1, 2**10, 2**20])
            return [
                Target(
                    lambda view: np.isin(view.cells @ key, cells @ key) & (view.entities == 0),
                    accepts_point=len(cells) == 1,
                    get_position=lambda: centre,
                )
            ]
        return [_make_creature_target(creature) for creature in self._creatures]

    def _sample_distinct_target(self, view: View) -> Target | None:
        """Return a world target, most often one whose surroundings have other labels than its own."""
        surfaces = view.surfaces[::4, ::4]
        labels = view.labels[surfaces]
        for _ in range(4):
            if not (target := self._sample_world_target(view)):
                break
            mask = target.select_surfaces(view)[surfaces]
            border = cv2.dilate(mask.view(np.uint8), np.ones((5, 5), np.uint8)) > mask
            is_distinct = np.isin(labels[border], labels[mask]).sum() < 0.3 * border.sum()
            if is_distinct or (not self._is_modified and self._generator.random() < 0.15):
                return target
        return None

    def _sample_world_target(self, view: View) -> Target | None:
        """Return the oracle tracker's object at a random pixel, a whole tree, or the held item."""
        rng = self._generator
        xs, ys = rng.integers(FRAME_WIDTH, size=1500), rng.integers(FRAME_HEIGHT, size=1500)
        surfaces = view.surfaces[ys, xs]
        labels = view.labels[surfaces]
        weights = _LABEL_WEIGHTS[labels] / np.bincount(labels)[labels] ** 0.8 / (3 + view.depth[ys, xs])
        weights[(view.entities[surfaces] > 0) & (labels > 0)] *= 3
        if not weights.any():
            return None
        index = rng.choice(len(weights), p=weights / weights.sum())
        point = int(xs[index]), int(ys[index])
        tracked_object = TrackedObject.from_point(view, point, LABELS)
        assert tracked_object is not None
        direction = camera.compute_ray(view.pose, *point)
        position = view.pose.eye + direction * view.depth[point[::-1]] / (
            direction @ camera.compute_axes(view.pose)[2]
        )
        if rng.random() < 0.015:
            return Target(lambda view: view.labels == LABEL_IDS["hand"], False, lambda: position)
        if tracked_object.entity:
            return Target(lambda view: view.entities == tracked_object.entity, True, lambda: position)
        is_whole_tree = _IS_TREE[tracked_object.label] and view.depth[point[::-1]] > 7 and rng.random() < 0.2

        def select_surfaces(view: View) -> NDArray[np.bool_]:
            has_label = _IS_TREE[view.labels] if is_whole_tree else view.labels == tracked_object.label
            offsets = abs(view.cells - tracked_object.cell)
            return has_label & (offsets <= ((2, 8, 2) if is_whole_tree else tracked_object.extent)).all(
                axis=1
            )

        return Target(select_surfaces, not is_whole_tree, lambda: position)


def _make_creature_target(creature: Creature) -> Target:
    return Target(lambda view: view.entities == creature.entity_id, True, lambda: creature.centre)
