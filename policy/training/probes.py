"""Probes of single skills that task scores do not isolate, on random scenes outside the training set."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, cast

import numpy as np

from rocket_agent.errors import InputError
from rocket_agent.game import HOTBAR_SLOTS, Action, Frame, Interaction, Mask, Point, Pose, Vector
from rocket_agent.parts import Localizer, Policy
from rocket_agent.parts.capabilities import SupportsGoalFrame
from rocket_agent.parts.specs import get_policy_spec
from rocket_agent.parts.validation import is_supported_target, validate_points
from rocket_agent.policy.hotbar import render_slot_mask
from rocket_agent.policy.teacher.targets import resolve_mask_target
from rocket_agent.policy.training.prompt_sampler import sample_prompt
from rocket_agent.policy.training.scene_generator import sample_item_stack
from rocket_agent.policy.training.training_world import TrainingWorld
from rocket_agent.spatial import camera
from rocket_agent.truth import View
from rocket_agent.worlds.voxel.blocks import LABELS

_SEED = 2**40  # outside the range of training seeds
_TICKS = 20  # of a trial
_START_DISTANCE_RANGE, _ARRIVAL_RADIUS = (4.0, 6.0), 2.5  # blocks from the target
_MIN_BEARING_OFFSET = 15  # degrees, so that walking straight ahead fails
_MIN_VISIBLE_AREA = 160  # pixels
_POINT_TOLERANCE = 4  # pixels by which a point may miss
ABSENT = "no point when it is absent"


class HitRate(NamedTuple):
    hits: int
    tries: int


def _prompt_policy(policy: Policy, frame: Frame, mask: Mask, interaction: Interaction) -> Action:
    """Return the action of `policy` for `mask` in `frame`. Raises `InputError` if it takes no mask."""
    spec = get_policy_spec(policy)
    if not spec.uses_pointing:
        raise InputError(f"The probes give a mask, but the policy's conditioning is {spec.conditioning!r}.")
    if spec.conditioning == "mask":
        return policy.act(frame, mask, interaction)
    cast(SupportsGoalFrame, policy).set_goal_frame(frame, mask, interaction)
    return policy.act(frame, None, interaction)


def probe_memory(policy: Policy, trials: int) -> dict[str, HitRate]:
    """Return how often `policy` reaches a target after a single mask, with and without its memory.

    Each condition has `trials` trials.
    """

    def run_trial(
        world: TrainingWorld, frame: Frame, mask: Mask, position: Vector, should_clear_memory: bool
    ) -> bool:
        world.apply_action(_prompt_policy(policy, frame, mask, Interaction.MINE))
        if should_clear_memory:
            policy.reset(0)
        for _ in range(_TICKS):
            world.apply_action(policy.act(world.render_frame()[0], None, Interaction.MINE))
            if math.dist(world.pose().position[::2], position[::2]) < _ARRIVAL_RADIUS:
                return True
        return False

    world, hits = TrainingWorld(_SEED), Counter[str]()
    for frame, mask, position in islice(_generate_off_centre_targets(world), trials):
        restore_state = world.create_restore_point()
        for name, should_clear_memory in (("with its memory", False), ("with its memory cleared", True)):
            restore_state()
            policy.reset(0)
            hits[name] += run_trial(world, frame, mask, position, should_clear_memory)
    return {name: HitRate(count, trials) for name, count in hits.items()}


def _generate_off_centre_targets(world: TrainingWorld) -> Iterator[tuple[Frame, Mask, Vector]]:
    while True:
        world.generate_scene(underground=0)
        for _ in range(4):
            prompt, (frame, view) = sample_prompt(world, Interaction.MINE), world.render_frame()
            mask = prompt and prompt.compute_mask(view)
            target = None if mask is None else resolve_mask_target(world, view, mask, Interaction.MINE)
            if mask is not None and target and _is_eligible_target(view.pose, target.aim):
                yield frame, mask, target.aim
            world.randomize_view()


def _is_eligible_target(pose: Pose, position: Vector) -> bool:
    off_centre = abs(camera.wrap_degrees(camera.compute_bearing(pose, position)[1] - pose.yaw))
    is_in_range = (
        _START_DISTANCE_RANGE[0] < math.dist(pose.position[::2], position[::2]) < _START_DISTANCE_RANGE[1]
    )
    return is_in_range and abs(position[1] - pose.y - 1) < 1.5 and off_centre > _MIN_BEARING_OFFSET


def probe_switching(policy: Policy, trials: int) -> dict[str, HitRate]:
    """Return how often, in `trials` scenes, `policy`'s first action selects the masked hotbar slot."""
    world, hits = TrainingWorld(_SEED), 0
    for trial in range(trials):
        world.generate_scene()
        world.simulation.inventory.slots[slot := trial % HOTBAR_SLOTS] = sample_item_stack(world.rng)
        policy.reset(trial)
        frame, _ = world.render_frame()
        hits += _prompt_policy(policy, frame, render_slot_mask(slot), Interaction.SWITCH).hotbar == slot
    return {"the masked slot is chosen": HitRate(hits, trials)}


def _generate_pointing_frames() -> Iterator[tuple[Frame, View]]:
    """Yield three frames of each scene: at its start, after walking or mining, and in a random direction."""
    world = TrainingWorld(_SEED)
    while True:
        world.generate_scene()
        if not world.scene_generator.underground and world.rng.random() < 0.5:
            world.scene_generator.add_props(16)  # there are over 100 labels to cover
        yield world.render_frame()
        walk_action = Action(forward=True, attack=world.rng.random() < 0.5)
        for _ in range(world.rng.randint(5, 30)):
            world.apply_action(walk_action)
        yield world.render_frame()
        world.randomize_view()
        yield world.render_frame()


def probe_pointing(localizer: Localizer, frames: int) -> dict[str, HitRate]:
    """Return, by label, how often `localizer`'s first point hits a clearly visible instance.

    It uses `frames` frames. The key `ABSENT` has the rate of empty replies for absent labels. Labels
    outside the localizer's vocabulary are skipped.
    """
    hits, tries, rng = Counter[str](), Counter[str](), np.random.default_rng(0)
    names = [name for name in LABELS if name not in ("sky", "hand") and is_supported_target(localizer, name)]

    def locate_label(frame: Frame, name: str) -> list[Point]:
        return validate_points(localizer.locate(frame, name.replace("_", " ")), frame)

    for frame, view in islice(_generate_pointing_frames(), frames):
        labels = view.labels[view.surfaces]
        areas = dict(zip(LABELS, np.bincount(labels.ravel(), minlength=len(LABELS)), strict=True))
        for name in (name for name in names if areas[name] >= _MIN_VISIBLE_AREA):
            tries[name] += 1
            for x, y in locate_label(frame, name)[:1]:
                neighbourhood = labels[
                    max(y - _POINT_TOLERANCE, 0) : y + _POINT_TOLERANCE + 1,
                    max(x - _POINT_TOLERANCE, 0) : x + _POINT_TOLERANCE + 1,
                ]
                hits[name] += LABELS.index(name) in neighbourhood
        for name in rng.choice([name for name in names if not areas[name]], 4).tolist():
            tries[ABSENT] += 1
            hits[ABSENT] += not locate_label(frame, name)
    return {name: HitRate(hits[name], tries[name]) for name in sorted(tries)}


PROBES: dict[str, Callable[[Any, int], Mapping[str, tuple[int, int]]]] = {
    "memory": probe_memory,
    "switching": probe_switching,
    "pointing": probe_pointing,
}
