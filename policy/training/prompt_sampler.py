"""Sampling a demonstration's prompt: an interaction, a visible target, and a suitable held item."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from rocket_agent.game import HOTBAR_SLOTS, Action, Interaction, Mask
from rocket_agent.policy.hotbar import render_slot_mask
from rocket_agent.policy.training.scene_generator import MATERIALS, TOOLS, sample_item_stack
from rocket_agent.policy.training.training_world import TrainingWorld
from rocket_agent.rules import get_mining_speed
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.spatial import camera
from rocket_agent.spatial.memory import PositionXZ
from rocket_agent.tools.controllers.waypoint_mask import render_waypoint_mask
from rocket_agent.tools.trackers.oracle import TrackedObject
from rocket_agent.truth import View
from rocket_agent.worlds.voxel.blocks import ANIMALS, FLOWERS, LABELS

MaskFunction: TypeAlias = Callable[[View], Mask | None]

WAYPOINT = "place"  # the target of an approach to a drawn disc
_INTERACTION_WEIGHTS = {
    Interaction.MINE: 30,
    Interaction.APPROACH: 18,
    Interaction.USE: 24,
    Interaction.HUNT: 18,
    Interaction.SWITCH: 40,  # these episodes last only three ticks
}
_MOBS = (*ANIMALS, *MONSTERS)
_EXCLUDED_LABELS = ("arrow", "sky", "hand", "fire", "grass", "bedrock", "minecart")
# The held items for `use`, by kind of target. On any other target, a block or a door is placed.
_ITEMS_BY_TARGET: dict[str, list[str | None]] = {
    **{name: ["bucket"] for name in ("water", "cow")},
    **{name: [None, None, "iron_pickaxe"] for name in ("chest", "table", "furnace", "door")},
    "lava": ["bucket", "water_bucket", "water_bucket"],
    "sheep": ["shears", "pink_dye"],
    "rail": ["minecart"],
    "log": ["flint_and_steel"],
}
_PLACEABLE_ITEMS: list[str | None] = ["oak_door", "oak_door", "cobblestone", "crafting_table", "oak_planks"]
_IS_FOLIAGE = np.array([name.endswith(("_log", "_leaves")) for name in LABELS])


class EpisodePrompt(NamedTuple):
    interaction: Interaction
    target: str  # a label, `WAYPOINT`, "slot" or "nothing"
    compute_mask: MaskFunction
    compute_tracker_mask: MaskFunction | None = None  # set where a tracker would segment more than the target
    destination: PositionXZ | None = None
    max_ticks: int = 100  # ticks


def sample_prompt(world: TrainingWorld, interaction: Interaction | None = None) -> EpisodePrompt | None:
    """Return a prompt in `world` for `interaction` (by default random), or None if no target is visible."""
    rng = world.rng
    world.simulation.environment.difficulty = "peaceful"  # removes the monsters of an earlier prompt
    world.apply_action(Action())
    interaction = (
        interaction or rng.choices(list(_INTERACTION_WEIGHTS), list(_INTERACTION_WEIGHTS.values()))[0]
    )
    if rng.random() < 0.025:
        return EpisodePrompt(interaction, "nothing", lambda view: None)
    if interaction is Interaction.SWITCH:
        return _sample_switch_prompt(world)
    if interaction is Interaction.APPROACH and rng.random() < 0.55:
        return _sample_waypoint_prompt(world)

    _add_targets(world, interaction)
    _, view = world.render_frame()
    max_distance = rng.choice([7, 10, 16, 44 if interaction is Interaction.APPROACH else 26])
    labels = np.where(view.depth < max_distance, view.labels[view.surfaces], 0)
    weights = {label: _get_target_weight(LABELS[label], interaction) for label in np.unique(labels).tolist()}
    if sum(weights.values()) <= rng.random() * 2:
        return None
    [label] = rng.choices(list(weights), list(weights.values()))
    row, column = rng.choice(np.argwhere(labels == label)).tolist()
    target = TrackedObject.from_point(view, (column, row), LABELS)
    assert target is not None
    return create_target_prompt(world, target, interaction)


def sample_door_prompt(world: TrainingWorld) -> EpisodePrompt | None:
    """Move the player outside an unused door of `world` and return a prompt on it, or else None."""
    rng, avatar = world.rng, world.simulation.avatar
    if not (entrance := world.scene_generator.pop_entrance()):
        return None
    outside, door = entrance
    world.teleport_to_cell(outside)
    avatar.pitch, avatar.yaw = (
        rng.gauss(5, 8),
        camera.compute_bearing(world.pose(), door)[1] + rng.gauss(0, 18),
    )
    target = TrackedObject(LABELS.index(world.block(door)), 0, door, (0, 1, 0))
    return (
        None
        if target.compute_mask(world.render_frame()[1]) is None
        else create_target_prompt(world, target, Interaction.USE)
    )


def create_target_prompt(
    world: TrainingWorld, target: TrackedObject, interaction: Interaction
) -> EpisodePrompt:
    """Return a prompt for `interaction` on `target`, and set a suitable held item in `world`."""
    rng, name = world.rng, LABELS[target.label]
    kind = name.rpartition("_")[2]
    if interaction is Interaction.USE:
        world.set_held_item(rng.choice(_ITEMS_BY_TARGET.get(kind, _PLACEABLE_ITEMS)))
    elif interaction is not Interaction.APPROACH and rng.random() < 0.75:
        world.set_held_item(
            f"{rng.choice(MATERIALS)}_{_select_tool_kind(name)}" if rng.random() < 0.7 else None
        )
    if kind != "door":  # trackers often segment part of a trunk, or neighbouring blocks of the same kind
        target = target._replace(extent=rng.choice([target.extent] * 6 + [(0, 0, 0), (1, 1, 1), (3, 3, 3)]))
    includes_leaves = kind == "log" and rng.random() < 0.25
    return EpisodePrompt(
        interaction,
        name,
        target.compute_mask,
        (lambda view: _compute_tree_mask(target, view)) if includes_leaves else None,
    )


def _select_tool_kind(name: str) -> str:
    if name in _MOBS:
        return "sword"
    return max(TOOLS, key=lambda tool: get_mining_speed(name, f"iron_{tool}"))


def _sample_switch_prompt(world: TrainingWorld) -> EpisodePrompt:
    slot = world.rng.randrange(HOTBAR_SLOTS)
    world.simulation.inventory.slots[slot] = sample_item_stack(world.rng)
    return EpisodePrompt(
        Interaction.SWITCH, "slot", lambda view: render_slot_mask(slot)[world.samples], max_ticks=3
    )


def _add_targets(world: TrainingWorld, interaction: Interaction) -> None:
    """Add targets for `interaction` that are too rare in generated terrain."""
    scene_generator, random_value = world.scene_generator, world.rng.random()
    if interaction is Interaction.HUNT and world.rng.random() < 0.4:
        scene_generator.add_monsters(world.rng.choice([1, 1, 2]), max_distance=10)
    elif not scene_generator.underground and random_value < (
        0.8 if interaction is Interaction.HUNT else 0.08
    ):
        scene_generator.add_herd()
    elif interaction is Interaction.USE and random_value < 0.3:
        scene_generator.add_pool()
    elif interaction is Interaction.USE and random_value < 0.75:
        scene_generator.add_props(1, ("chest", "chest", "chest", "rail", "crafting_table", "furnace"))
    elif interaction is Interaction.MINE and random_value < 0.2:
        scene_generator.add_props(1, ("obsidian", *FLOWERS))


def _sample_waypoint_prompt(world: TrainingWorld) -> EpisodePrompt:
    """Return an approach to a waypoint: near, as for collecting a drop, or far, as in exploration."""
    rng, pose = world.rng, world.pose()
    distance = (
        rng.uniform(1, 5) if world.scene_generator.underground or rng.random() < 0.5 else rng.uniform(8, 18)
    )
    position = camera.offset_position(pose, pose.yaw + rng.gauss(0, 25), distance)
    return EpisodePrompt(
        Interaction.APPROACH,
        WAYPOINT,
        lambda view: render_waypoint_mask(view.pose, *position)[world.samples],
        None,
        position,
    )


def _compute_tree_mask(trunk: TrackedObject, view: View) -> Mask | None:
    """Return a mask of `trunk` that includes its leaves at a distance, as SAM-2's does."""
    x, y, z = trunk.cell
    if math.hypot(x - view.pose.x, z - view.pose.z) < 6:
        return trunk.compute_mask(view)
    is_near = (abs(view.cells - (x, y + 2, z)) <= (2, 5, 2)).all(axis=1)
    return np.take(is_near & _IS_FOLIAGE[view.labels], view.surfaces)


def _get_target_weight(name: str, interaction: Interaction) -> float:
    """Return the sampling weight of the visible label `name` as a target of `interaction`."""
    kind, is_mob, is_fluid = name.rpartition("_")[2], name in _MOBS, name in ("water", "lava")
    if name in _EXCLUDED_LABELS or (name == "item" and interaction is not Interaction.APPROACH):
        return 0
    if interaction is Interaction.HUNT:
        return 10 if name in MONSTERS else 2 * is_mob
    if interaction is Interaction.MINE:
        kind_weights = {"log": 4, "ore": 3, "obsidian": 5}
        if name in FLOWERS:
            return 1.5
        if is_mob or is_fluid or kind in kind_weights:
            return kind_weights.get(kind, 0)
    if interaction is Interaction.USE:
        default_weight = 4 if kind in _ITEMS_BY_TARGET else 0.1 if _is_common(name) else 0.7
        return {"log": 0.8, "door": 0}.get(kind, default_weight)  # doors have a separate sampler
    if interaction is Interaction.APPROACH and name in ("water", "item"):
        return 2
    return 0.15 if _is_common(name) or is_mob or name == "lava" else 1


def _is_common(name: str) -> bool:
    return name in ("grass_block", "dirt") or name.endswith(("_leaves", "_fence"))
