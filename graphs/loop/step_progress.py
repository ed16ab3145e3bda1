"""The progress of one interaction step, computed from the player's own observations."""

import math
import re
from collections import Counter
from typing import Any, Self

from pydantic import BaseModel

from rocket_agent.game import Action, Observation, Pose, Vector
from rocket_agent.rules import BLOCKS, MOBS, compute_expected_drops, expand_tag
from rocket_agent.steps import Interact, Mark

_MIN_DISPLACEMENT = 1.5  # blocks; less does not reset `stall_fraction`
_STALL_TIMEOUT = 70  # ticks
_ATTACK_STALL_TIMEOUT = 260  # ticks; obsidian takes 188 with the best tool
_NO_EFFECT_TIMEOUT = 500  # ticks, however far the player moves
_MAX_WRONG_TARGET_COUNT = 4  # the first few may be the stone in front of an ore
_TRACK_LOST_TICKS = 16  # the policy continues from memory for this long


class StepProgress(BaseModel):
    """Field names are stored in checkpoints."""

    step: Interact
    is_satisfied: bool = False  # `step.until` holds
    is_self_terminating: bool = False  # a rollout sets `is_satisfied`, on arrival or at the first use
    condition_state: dict[str, Any] | None = None  # the snapshot of the evaluator of `step.until`

    last_seen_mark: Mark | None = None  # where the target last had a mask; None without a target
    ticks_since_mask: int = 0
    is_tracked: bool = False  # the tracker has returned a mask since its prompt
    needs_confirmation: bool = False  # the last localizer result, or a wrong target, contradicted the track
    retry_count: int = 0  # consecutive failures to reach a visible target
    track_count: int = 0  # targets that the tracker was prompted on
    harvest_count: int = 0  # targets mined or killed

    attack_ticks: int = 0  # consecutive ticks of attacking without moving
    last_use_position: Vector | None = None
    is_harvested: bool = False  # the target was mined or killed
    wrong_target_count: int = 0  # blocks mined and mobs killed that cannot satisfy the step
    initial_pickup_count: int = 0  # before the target was harvested

    stall_fraction: float = 0.0  # of the stall timeout that has elapsed near `stall_origin`
    stall_origin: Pose
    ticks_without_effect: int = 0

    @classmethod
    def from_step(cls, step: Interact, observation: Observation, previous_try: Self | None = None) -> Self:
        """Return the progress of `step` at `observation`, keeping the event counts of `previous_try`."""
        progress = cls(step=step, stall_origin=observation.pose)
        progress.reset_target(observation)
        progress.record_tick(Action(), observation, observation)
        if step.until:
            evaluator = step.until.create_evaluator(observation)
            if previous_try and previous_try.condition_state:
                evaluator.restore_snapshot(previous_try.condition_state)
            progress.is_satisfied = evaluator(observation)
            progress.condition_state = evaluator.create_snapshot()
        return progress

    @property
    def is_stuck(self) -> bool:
        return (
            self.stall_fraction > 1
            or self.ticks_without_effect > _NO_EFFECT_TIMEOUT
            or self.wrong_target_count > _MAX_WRONG_TARGET_COUNT
        )

    @property
    def is_track_lost(self) -> bool:
        """False for a tracker that segments only the prompted frame, since it has no track to lose."""
        return self.is_tracked and self.ticks_since_mask > _TRACK_LOST_TICKS

    def start_track(self, mark: Mark) -> None:
        """Record that the tracker was prompted at `mark`."""
        self.last_seen_mark = mark
        self.track_count += 1
        self.ticks_since_mask, self.is_tracked, self.needs_confirmation = 0, False, False

    def reset_target(self, observation: Observation) -> None:
        """Clear the target and restart the timeouts at `observation`."""
        self.last_seen_mark = None
        self.is_harvested, self.wrong_target_count = False, 0
        self.initial_pickup_count = count_pickups(observation)
        self.stall_fraction, self.stall_origin, self.ticks_without_effect = 0.0, observation.pose, 0

    def record_tick(self, action: Action, previous: Observation, current: Observation) -> None:
        """Update all fields but the condition's for the tick from `previous` to `current`."""
        pose = current.pose
        if action.use:
            self.last_use_position = pose.position
        is_stationary = math.dist(previous.pose.position, pose.position) < 0.1
        self.attack_ticks = self.attack_ticks + 1 if action.attack and is_stationary else 0
        self.stall_fraction += 1 / (_ATTACK_STALL_TIMEOUT if action.attack else _STALL_TIMEOUT)
        self.ticks_without_effect += 1
        if math.hypot(pose.x - self.stall_origin.x, pose.z - self.stall_origin.z) > _MIN_DISPLACEMENT:
            self.stall_fraction, self.stall_origin = 0.0, pose

        new_harvests = _count_harvests(current) - _count_harvests(previous)
        if not BLOCKS.keys().isdisjoint(new_harvests):
            del new_harvests["shears"]  # breaking a block also counts as a use of the held tool
        harvests = [name for name in new_harvests if not _is_incidental_foliage(self.step, name)]
        if harvests or _get_damage_dealt(current) > _get_damage_dealt(previous):
            self.stall_fraction, self.ticks_without_effect = 0.0, 0
        if any(_can_satisfy_step(self.step, name) for name in harvests):
            self.is_harvested, self.initial_pickup_count, self.retry_count = True, count_pickups(previous), 0
            self.harvest_count += 1
        elif harvests:
            self.wrong_target_count += 1
            self.needs_confirmation = True


def count_pickups(observation: Observation) -> int:
    """Return the number of items that the player has picked up in the episode."""
    return sum(observation.counters.get("pickup", {}).values())


def get_counted_names(step: Interact) -> set[str]:
    """Return the items, blocks and mobs that `step.until` counts."""
    conditions = [condition for _, condition in step.until.walk_conditions()] if step.until else []
    return {
        name
        for condition in conditions
        for name_or_tag in (*condition.has, *condition.mined, *condition.killed)
        for name in expand_tag(name_or_tag)
    }


def _count_harvests(observation: Observation) -> Counter[str]:
    """Return the blocks mined, the mobs killed and the uses of shears."""
    counters = observation.counters
    harvests = Counter({**counters.get("mine_block", {}), **counters.get("kill_entity", {})})
    harvests["shears"] = counters.get("use_item", {}).get("shears", 0)
    return harvests


def _get_damage_dealt(observation: Observation) -> int:
    return observation.counters.get("custom", {}).get("damage_dealt", 0)


def _is_named_in_target(step: Interact, name: str) -> bool:
    return re.search(rf"\b{name}s?\b".replace("_", " "), step.target.lower().replace("_", " ")) is not None


def _is_incidental_foliage(step: Interact, block: str) -> bool:
    suffix = block.rpartition("_")[2]
    return suffix in ("leaves", "fern", "grass") and not _is_named_in_target(step, suffix)


def _can_satisfy_step(step: Interact, name: str) -> bool:
    """Return whether mining or killing `name` can advance `step`. True if its condition counts nothing."""
    counted_names = get_counted_names(step)
    loot = (*BLOCKS[name].drops, *BLOCKS[name].sheared) if name in BLOCKS else MOBS.get(name)
    if not counted_names or loot is None or _is_named_in_target(step, name):
        return True
    return not counted_names.isdisjoint([name, *compute_expected_drops(loot)])
