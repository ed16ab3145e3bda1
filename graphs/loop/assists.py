"""Scripted help for the policy. Each assist has a name, and `--assists` selects which ones run."""

import math
import re
from dataclasses import dataclass, field, replace

import numpy as np

from rocket_agent.game import CROSSHAIR, Action, Frame, Interaction, Point
from rocket_agent.graphs.loop.color_screening import lacks_target_color
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import AgentState, SharedState, is_planner_step
from rocket_agent.graphs.loop.step_progress import StepProgress, get_counted_names
from rocket_agent.rules import BLOCKS, ITEMS, expand_tag, mining_ticks
from rocket_agent.rules.placement import is_interactive
from rocket_agent.rules.terrain import LAVA_RISK_LEVEL
from rocket_agent.settings import AssistName
from rocket_agent.spatial.colors import is_lava
from rocket_agent.spatial.lava import avoid_lava, find_lava_columns
from rocket_agent.steps import Interact
from rocket_agent.tools.controllers.digging import FILLER_BLOCKS
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.pouring import empty_bucket_below, refill_bucket


@dataclass
class WalkProgress:
    """One walk of the policy toward a position."""

    positions: list[tuple[float, float]] = field(default_factory=list)  # x and z before each policy tick
    remaining_distance: float = math.inf

    def measure_displacement(self, tick_count: int) -> float:
        """Return the distance between the first and the last of the latest `tick_count` positions."""
        return math.dist(self.positions[-1], self.positions[-tick_count])


class Assist:
    """The points at which the loop calls its assists. Each default does nothing."""

    def prepare_inventory(self, context: Context, step: Interact) -> None:
        """Called when `step` starts, and before each search move for it."""

    def adjust_rollout_action(
        self, context: Context, state: AgentState, progress: StepProgress, action: Action
    ) -> Action:
        """Return the action to play in place of the policy's `action`."""
        return action

    def follow_rollout_action(
        self, context: Context, state: AgentState, progress: StepProgress, policy_action: Action
    ) -> None:
        """Called after each policy tick of a rollout. May play more ticks."""

    def adjust_walk_action(
        self, context: Context, state: SharedState, walk: WalkProgress, action: Action
    ) -> Action:
        """Return the action to play in place of the policy's `action`."""
        return action

    def follow_walk_action(self, context: Context, walk: WalkProgress, played_action: Action) -> None:
        """Called after each policy tick of a walk. May play more ticks."""

    def is_path_unsafe(self, context: Context, state: SharedState) -> bool:
        """Return True to stop a search's walk."""
        return False

    def is_target_absent(self, frame: Frame, description: str) -> bool:
        """Return True to skip the localizer call for `description` in `frame`."""
        return False

    def limit_tunnel_length(self, context: Context, length: int) -> int:
        """Return how many of a tunnel's `length` blocks to dig in one search move."""
        return length

    def should_avoid_caves(self, context: Context) -> bool:
        """Return True to make a search tunnel through a cave instead of following it."""
        return False

    def should_interrupt(self, context: Context, start_tick: int) -> bool:
        """Return True to end the rollout, walk, dig or furnace wait that began at `start_tick`."""
        return False

    def should_interrupt_walk(self, context: Context, state: SharedState, walk: WalkProgress) -> bool:
        """Return True to end `walk`. Called before each of its ticks. Clear the mask after tracking."""
        return False

    def select_interruption(self, context: Context, state: AgentState, next_node: str) -> str | None:
        """Return a node to run before `next_node`, or None. May update `state["spatial_memory"]`."""
        return None

    def finish_step(self, context: Context, progress: StepProgress) -> bool:
        """Called when a step's condition holds. Return True if this call has replaced the step's `wait`."""
        return False


class Sprinting(Assist):
    """Holds sprint and jump on long walks, which is 25% faster than sprinting alone."""

    _MIN_SPEED = 0.2  # blocks per tick
    _MIN_REMAINING_DISTANCE = 6.0

    def adjust_walk_action(
        self, context: Context, state: SharedState, walk: WalkProgress, action: Action
    ) -> Action:
        is_running = len(walk.positions) > 1 and walk.measure_displacement(2) > self._MIN_SPEED
        is_far = walk.remaining_distance > self._MIN_REMAINING_DISTANCE
        if is_running and is_far and not state["spatial_memory"].is_underground:
            return replace(action, sprint=True, jump=True)
        return action


class Hopping(Assist):
    """Jumps when a walk is blocked. A ledge at the player's feet is below the frame."""

    _INTERVAL, _MIN_DISTANCE = 8, 0.6  # ticks, and blocks in that time

    def follow_walk_action(self, context: Context, walk: WalkProgress, played_action: Action) -> None:
        is_check_due = len(walk.positions) % self._INTERVAL == 0
        is_blocked = is_check_due and walk.measure_displacement(self._INTERVAL) < self._MIN_DISTANCE
        if is_blocked and played_action.forward and not (played_action.sneak or played_action.attack):
            context.player.act(Action(forward=True, jump=True), "hopping")


class LavaSafety(Assist):
    """Holds sneak toward lava and in a mine near lava level, and stops an overland search at lava."""

    _SURVEY_INTERVAL = 3  # ticks

    def adjust_rollout_action(
        self, context: Context, state: AgentState, progress: StepProgress, action: Action
    ) -> Action:
        return self._force_sneak(context, state, action)

    def adjust_walk_action(
        self, context: Context, state: SharedState, walk: WalkProgress, action: Action
    ) -> Action:
        return self._force_sneak(context, state, action)

    def is_path_unsafe(self, context: Context, state: SharedState) -> bool:
        return not state["spatial_memory"].is_underground and is_lava_ahead(context.frame)

    def _force_sneak(self, context: Context, state: SharedState, action: Action) -> Action:
        if is_near_lava_level(context, state):
            return replace(action, sneak=True, sprint=False, jump=False)
        observation, tick = context.player.observation, context.player.tick
        is_survey_due = tick % self._SURVEY_INTERVAL == 0
        columns = (
            find_lava_columns(observation, observation.pose.y, min_fraction=0.3) if is_survey_due else ()
        )
        # The policy may have to reach something that only has lava's color, so it is not stopped.
        lava_columns = state["spatial_memory"].update_lava_columns(columns, tick)
        return avoid_lava(observation.pose, action, lava_columns, may_stop=False)


class Pouring(Assist):
    """For a `take_back` step, empties the bucket below the player when the policy uses it, and refills it."""

    def adjust_rollout_action(
        self, context: Context, state: AgentState, progress: StepProgress, action: Action
    ) -> Action:
        return replace(action, use=False) if progress.step.take_back else action

    def follow_rollout_action(
        self, context: Context, state: AgentState, progress: StepProgress, policy_action: Action
    ) -> None:
        if progress.step.take_back and policy_action.use:
            empty_bucket_below(context.player)

    def finish_step(self, context: Context, progress: StepProgress) -> bool:
        if not (progress.step.take_back and progress.last_use_position):
            return False
        refill_bucket(context.player, progress.last_use_position, progress.step.wait)
        return True


class Steadying(Assist):
    """Holds the aim and the attack on a slow block such as obsidian, whose progress one turn would reset.

    It acts only in the planner's steps: a task's own `interact` step measures the policy.
    """

    _MIN_MINING_TICKS = 100
    _MIN_ATTACK_TICKS = 5  # that the policy has played itself
    _PITCH_RANGE = 38.0, 80.0  # degrees; near enough to pick up the drop, and not standing on the block

    def follow_rollout_action(
        self, context: Context, state: AgentState, progress: StepProgress, policy_action: Action
    ) -> None:
        player, mask = context.player, context.perception.mask
        is_mining = progress.attack_ticks >= self._MIN_ATTACK_TICKS and _contains_point(mask, CROSSHAIR)
        if not (is_mining and self._PITCH_RANGE[0] < player.observation.pose.pitch < self._PITCH_RANGE[1]):
            return
        tick_count, wrong_target_count = _get_mining_ticks(progress.step), progress.wrong_target_count
        if tick_count > self._MIN_MINING_TICKS and is_planner_step(state):
            InputController(player, "steadying").wait_until(
                lambda: progress.is_harvested or progress.wrong_target_count > wrong_target_count,
                tick_count + 2 * player.world_spec.report_delay,
                action=Action(attack=True, sneak=True),
            )


class Sneaking(Assist):
    """Holds sneak while placing on a block such as a chest, which a plain click would open."""

    _MIN_MASK_AREA = (
        2000  # pixels of a block just out of reach; the server must see the sneak before the click
    )
    _NOUNS = frozenset(block.rpartition("_")[2] for block in filter(is_interactive, BLOCKS)) - {"block"}

    def adjust_rollout_action(
        self, context: Context, state: AgentState, progress: StepProgress, action: Action
    ) -> Action:
        step, mask = progress.step, context.perception.mask
        is_placing = (
            step.interaction is Interaction.USE and step.hold and expand_tag(step.hold) <= BLOCKS.keys()
        )
        if not is_placing or (step.until and not step.until.used):
            return action
        if self._NOUNS.isdisjoint(re.findall("[a-z]+", step.target.lower())):
            return action
        is_near = action.use or (mask is not None and mask.sum() > self._MIN_MASK_AREA)
        return replace(action, sneak=True, sprint=False) if is_near else action


class Discarding(Assist):
    """With no free slot, drops a stack of the most plentiful filler block that the step does not count."""

    def prepare_inventory(self, context: Context, step: Interact) -> None:
        observation = context.player.observation
        if not all(observation.slots):
            return
        inventory, counted_names = observation.inventory, get_counted_names(step)
        expendable = (item for item in (*FILLER_BLOCKS, "gravel") if item not in counted_names)
        if inventory[item := max(expendable, key=inventory.__getitem__, default="")]:
            context.crafter.discard_stack(item)


class Screening(Assist):
    """Skips the localizer call for an ore or lava whose color is not in the frame."""

    def is_target_absent(self, frame: Frame, description: str) -> bool:
        return lacks_target_color(frame, description)


# In the order in which they are applied: `lava_safety` overrides `sprinting`.
ASSISTS: dict[AssistName, Assist] = {
    "sprinting": Sprinting(),
    "hopping": Hopping(),
    "lava_safety": LavaSafety(),
    "pouring": Pouring(),
    "steadying": Steadying(),
    "sneaking": Sneaking(),
    "discarding": Discarding(),
    "screening": Screening(),
}

_GROUND_AHEAD = np.s_[180:330:4, 200:440:4]  # during a walk, the ground from a few blocks away
_MIN_LAVA_FRACTION = 0.03


def is_lava_ahead(frame: Frame) -> bool:
    """Return whether the ground ahead has the colour of lava. A localizer is too slow for every tick."""
    return bool(is_lava(frame[_GROUND_AHEAD]).mean() > _MIN_LAVA_FRACTION)


def is_near_lava_level(context: Context, state: SharedState) -> bool:
    """Return whether the player has dug to a height at which any fall may end in lava."""
    return state["spatial_memory"].is_underground and context.player.observation.pose.y < LAVA_RISK_LEVEL


def _contains_point(mask: np.ndarray | None, point: Point) -> bool:
    return mask is not None and bool(mask[point[1], point[0]])


def _get_mining_ticks(step: Interact) -> int:
    """Return the ticks to mine the target of `step`, or 0 if it is not a single kind of block."""
    block = step.target.replace(" ", "_")
    if step.interaction is not Interaction.MINE or block not in BLOCKS or step.hold not in ITEMS:
        return 0
    return mining_ticks(block, step.hold)
