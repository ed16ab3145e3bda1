"""The assists that decide when the loop runs each node of `survival.nodes`."""

import math
from collections.abc import Collection

from rocket_agent.graphs.loop.assists import Assist, WalkProgress
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.navigators import get_navigator
from rocket_agent.graphs.loop.state import AgentState, SharedState
from rocket_agent.graphs.survival.supplies import SWORD_PLANS, is_hungry, select_food, select_gear_steps
from rocket_agent.graphs.survival.threats import (
    ALERT_DISTANCE,
    IGNORE,
    WATCH,
    WATCHED_MONSTERS,
    find_threat,
    was_attacked,
)
from rocket_agent.parts.specs import WorldSpec
from rocket_agent.rules import count_matching
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.scene import Scene
from rocket_agent.settings import AssistName
from rocket_agent.steps import GoTo

TORCH_SPACING = 10  # blocks; the floor between two torches keeps a light level of 8


def _select_node_with_cooldown(
    context: Context, state: AgentState, node: str, cooldown_ticks: int
) -> str | None:
    """Return `node` and start its cooldown, or None during that. A node may fail to meet its need."""
    cooldowns, tick = state["spatial_memory"].cooldown_end_ticks, context.player.tick
    if tick < cooldowns.get(node, 0):
        return None
    cooldowns[node] = tick + cooldown_ticks
    return node


class Defending(Assist):
    """Selects `defend` after an attack, and when a monster is in view."""

    _WATCH_INTERVAL, _WALK_WATCH_INTERVAL = 25, 12  # ticks between two localizer calls

    def should_interrupt(self, context: Context, start_tick: int) -> bool:
        return was_attacked(context.player, start_tick)

    def should_interrupt_walk(self, context: Context, state: SharedState, walk: WalkProgress) -> bool:
        cooldowns = state["spatial_memory"].cooldown_end_ticks
        if len(walk.positions) % self._WALK_WATCH_INTERVAL or context.player.tick < cooldowns.get(IGNORE, 0):
            return False
        get_navigator(context).level_camera(context)
        threat = find_threat(context, WATCHED_MONSTERS)
        context.perception.mask = None
        if threat is None or threat.distance > ALERT_DISTANCE:
            return False
        cooldowns[WATCH] = 0
        return True

    def select_interruption(self, context: Context, state: AgentState, next_node: str) -> str | None:
        player, progress, cooldowns = (
            context.player,
            state["progress"],
            state["spatial_memory"].cooldown_end_ticks,
        )
        if was_attacked(player, cooldowns.get("defend", 0)):
            return _select_node_with_cooldown(context, state, "defend", 0)
        is_busy = progress and (
            progress.attack_ticks or any(name in progress.step.target for name in MONSTERS)
        )
        if is_busy or player.observation.screen_open or player.tick < cooldowns.get(IGNORE, 0):
            return None
        is_due = _select_node_with_cooldown(context, state, WATCH, self._WATCH_INTERVAL)
        return "defend" if is_due and context.perception.try_locate(context.frame, WATCHED_MONSTERS) else None


class Recovering(Assist):
    """Selects `recover` after a death."""

    def select_interruption(self, context: Context, state: AgentState, next_node: str) -> str | None:
        return (
            _select_node_with_cooldown(context, state, "recover", 20)
            if state["spatial_memory"].death_position
            else None
        )


class Eating(Assist):
    """Selects `eat` when the inventory has food that the player needs."""

    def select_interruption(self, context: Context, state: AgentState, next_node: str) -> str | None:
        is_busy = next_node == "execute" or context.player.observation.screen_open
        if is_busy or any(step.kind == "eat" for step in state["steps"][:1]):
            return None
        return _select_node_with_cooldown(context, state, "eat", 60) if select_food(context, state) else None


class Foraging(Assist):
    """Selects `forage` when the player is hungry and has no food."""

    def select_interruption(self, context: Context, state: AgentState, next_node: str) -> str | None:
        is_needed = is_hungry(context.player.observation, state["spatial_memory"].is_underground)
        # Other steps, such as `place`, depend on where the player stands.
        may_leave = next_node in ("equip", "explore") or any(
            isinstance(step, GoTo) and step.waypoint for step in state["steps"][:1]
        )
        if may_leave and is_needed and not select_food(context, state):
            return _select_node_with_cooldown(context, state, "forage", 3600)
        return None


class Arming(Assist):
    """Selects `arm` before an interaction, when the player has no sword but has the materials for one."""

    def select_interruption(self, context: Context, state: AgentState, next_node: str) -> str | None:
        if next_node != "equip" or count_matching(context.player.observation.inventory, "#swords"):
            return None
        return (
            _select_node_with_cooldown(context, state, "arm", 600)
            if select_gear_steps(context, state, SWORD_PLANS)
            else None
        )


class Lighting(Assist):
    """Selects `light` every `TORCH_SPACING` blocks underground. The sky lights the shaft itself."""

    def limit_tunnel_length(self, context: Context, length: int) -> int:
        return min(length, TORCH_SPACING)

    def should_avoid_caves(self, context: Context) -> bool:
        return True  # they are dark

    def select_interruption(self, context: Context, state: AgentState, next_node: str) -> str | None:
        memory, pose = state["spatial_memory"], context.player.observation.pose
        if not memory.is_underground or memory.last_lit_position is None:
            memory.last_lit_position = pose.x, pose.z
        is_dark = math.dist(memory.last_lit_position, (pose.x, pose.z)) > TORCH_SPACING - 2
        return (
            _select_node_with_cooldown(context, state, "light", 20)
            if is_dark and next_node == "explore"
            else None
        )


# In order of priority.
SURVIVAL_ASSISTS: dict[AssistName, Assist] = {
    "defending": Defending(),
    "recovering": Recovering(),
    "eating": Eating(),
    "foraging": Foraging(),
    "arming": Arming(),
    "lighting": Lighting(),
}


def select_survival_assists(names: Collection[str], scene: Scene, spec: WorldSpec) -> list[Assist]:
    """Return those of the assists `names` that `scene` needs, in a world with `spec`."""
    is_scene_applied = spec.protocol == "standard"  # otherwise the world has its own difficulty and time
    is_safe, is_lit = is_scene_applied and scene.is_peaceful, is_scene_applied and scene.has_night_vision
    return [
        assist
        for name, assist in SURVIVAL_ASSISTS.items()
        if name in names and not (is_lit if name == "lighting" else is_safe)
    ]
