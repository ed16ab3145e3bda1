"""A voxel world that generates a sequence of random scenes, and can render at a reduced size."""

from collections.abc import Callable
from random import Random

import numpy as np

from rocket_agent.game import (
    FRAME_HEIGHT,
    FRAME_WIDTH,
    HOTBAR_SLOTS,
    Action,
    Cell,
    Frame,
    ItemStack,
    Observation,
)
from rocket_agent.policy.training.randomization import RenderStyle
from rocket_agent.policy.training.scene_generator import SceneGenerator, sample_item_stack
from rocket_agent.scene import DAY_TICKS, FIRST_REPORT_SEED, Scene
from rocket_agent.truth import View
from rocket_agent.worlds.voxel import serialization
from rocket_agent.worlds.voxel.blocks import STATES
from rocket_agent.worlds.voxel.graphics.appearance import Appearance
from rocket_agent.worlds.voxel.graphics.renderer import Renderer
from rocket_agent.worlds.voxel.screens import draw_hud
from rocket_agent.worlds.voxel.world import VoxelWorld

SCENES_PER_WORLD = 25
_UNDERGROUND_FRACTION = 0.24
_DARK_FRACTION = 0.35


class TrainingWorld(VoxelWorld):
    """A world of random scenes.

    Args:
        seed: Determines the terrain and the scenes.
        downscale_factor: Only the pixels that downsampling a full frame by it would read are rendered.
        scenes_per_world: The number of scenes on each terrain.
        has_darkness: Whether some terrains have no night vision, and a random time of day.
    """

    def __init__(
        self,
        seed: int,
        downscale_factor: int = 1,
        scenes_per_world: int = SCENES_PER_WORLD,
        has_darkness: bool = False,
    ) -> None:
        super().__init__()
        self.rng, self._downscale_factor, self._scene_count = Random(seed), downscale_factor, 0
        self._scenes_per_world, self._has_darkness = scenes_per_world, has_darkness
        self._style = RenderStyle(Appearance(self._atlas))
        # The centre of each complete block of pixels, as the renderer samples them.
        self.samples = tuple(
            slice(downscale_factor // 2, size - size % downscale_factor, downscale_factor)
            for size in (FRAME_HEIGHT, FRAME_WIDTH)
        )
        self._full_size_frame = np.zeros((FRAME_HEIGHT, FRAME_WIDTH, 3), dtype=np.uint8)

    def generate_scene(self, underground: float = _UNDERGROUND_FRACTION) -> None:
        """Generate the next scene, which is underground with the probability `underground`."""
        rng = self.rng
        if self._scene_count % self._scenes_per_world == 0:
            self._create_simulation(rng.randrange(FIRST_REPORT_SEED), Scene())
            self._renderer = Renderer(self.simulation, self._downscale_factor)
            self.simulation.environment.has_mob_spawning = False
            self.simulation.environment.has_night_vision = not (
                self._has_darkness and rng.random() < _DARK_FRACTION
            )
        self._scene_count += 1
        simulation = self.simulation
        simulation.environment.difficulty = "peaceful"
        if not simulation.environment.has_night_vision:
            simulation.environment.day_time = rng.randrange(rng.choice([DAY_TICKS // 2, DAY_TICKS]))
        simulation.mobs.clear()
        simulation.drops.clear()
        simulation.containers.clear()  # a new scene may overwrite their blocks
        self.scene_generator = SceneGenerator(simulation, rng, rng.random() < underground)
        self.teleport_to_cell(self.scene_generator.spawn_cell)
        simulation.avatar.health = 20.0
        self.randomize_view()
        fill_fraction = rng.choice([0.0, 0.2, 0.5, 0.9])
        simulation.inventory.slots[:] = [
            sample_item_stack(rng) if rng.random() < fill_fraction else None
            for _ in simulation.inventory.slots
        ]
        simulation.inventory.selected = rng.randrange(HOTBAR_SLOTS)
        self.scene_generator.populate_scene()
        self.scene_generator.add_animals()
        for _ in range(3):
            self.apply_action(Action())

    def set_style(self, style: RenderStyle) -> None:
        """Render later frames in `style`."""
        self._style = style

    def teleport_to_cell(self, cell: Cell) -> None:
        """Teleport the player to a random position near the centre of `cell`."""
        x, y, z = cell
        self.command(f"/tp {x + self.rng.uniform(0.3, 0.7)} {y} {z + self.rng.uniform(0.3, 0.7)}")

    def randomize_view(self) -> None:
        """Sample the player's yaw and pitch. Underground, the yaw is biased toward the heading."""
        rng, avatar = self.rng, self.simulation.avatar
        avatar.yaw = rng.uniform(-180, 180)
        if self.scene_generator.underground and rng.random() < 0.6:  # along a tunnel, rather than at its wall
            avatar.yaw = rng.gauss(self.scene_generator.heading, 6)
        avatar.pitch = rng.uniform(30, 85) if rng.random() < 0.1 else min(max(rng.gauss(10, 17), -50), 80)

    def set_held_item(self, item: str | None) -> None:
        """Put one `item` in the selected slot, or clear the slot if `item` is None."""
        inventory = self.simulation.inventory
        inventory.slots[inventory.selected] = ItemStack(item) if item else None

    def apply_action(self, action: Action) -> None:
        """Apply `action` for one tick without rendering. Any screen that opens is closed."""
        self.simulation.advance_tick(action)
        self.simulation.interactions.show_opened_screen()
        self.simulation.screens.close()

    def create_restore_point(self) -> Callable[[], None]:
        """Return a function that restores the current state. Unlike `restore`, it generates no terrain."""
        simulation = self.simulation
        snapshot, states, edited = (
            serialization.serialize_simulation(simulation),
            simulation.grid.states.copy(),
            set(simulation.grid.edits),
        )

        def restore_state() -> None:
            for cell in simulation.grid.edits.keys() - edited:  # deserialising does not revert these
                simulation.set_block(cell, STATES[states[cell]])
            serialization.restore_simulation(simulation, snapshot)

        return restore_state

    def render_frame(self) -> tuple[Frame, View]:
        """Return the current frame, with the HUD, and its ground-truth view."""
        style = self._style
        self._renderer.appearance = style.appearance
        frame, view = self._renderer.render_frame()
        if style.has_hud:
            sampled_pixels, simulation = self._full_size_frame[self.samples], self.simulation
            sampled_pixels[:] = frame
            render_icon = style.appearance.atlas.source.render_item_icon
            draw_hud(
                self._full_size_frame, simulation.inventory, simulation.avatar.health, render_icon=render_icon
            )
            frame[:] = sampled_pixels
        if style.overlay:
            style.overlay.layer.blend_onto(frame)
        self._store_view(frame, view)
        return frame, view

    def build_observation(self, frame: Frame) -> Observation:
        """Return the current observation, with `frame` as its frame."""
        slots, held, counters = self._build_report()
        return Observation(frame, slots, held, self.pose(), self.simulation.avatar.health, False, counters)
