"""Fights or flees the monsters near the player. The policy does the fighting and the walking."""

import math
from itertools import chain

from rocket_agent.conditions import Condition
from rocket_agent.game import Interaction
from rocket_agent.graphs.loop.conditioning import set_policy_goal
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.navigation import SCAN_PITCH, scan_surroundings, walk_to_position
from rocket_agent.graphs.loop.point_verification import TURNING
from rocket_agent.graphs.loop.rollout import reset_policy, run_rollout
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.loop.state_tracking import track_progress
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.graphs.survival.threats import (
    ALERT_DISTANCE,
    ALL_MONSTERS,
    IGNORE,
    WATCH,
    WATCHED_MONSTERS,
    Threat,
    find_threat,
    was_attacked,
)
from rocket_agent.rules import count_matching, get_attack_damage, get_attack_speed
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.spatial import camera
from rocket_agent.steps import Interact
from rocket_agent.tools.controllers.input import TURN_SPEED

_ATTACKER_DISTANCE = 20.0  # blocks; a skeleton shoots from 15
_MAX_COMBAT_TICKS = 600
_IGNORE_TICKS = 300  # for which a monster that is out of reach is not watched
_TICKS_PER_BLOCK = 4  # of a monster's approach
_FLEE_HEALTH = 6
_FLEE_DISTANCE, _FLEE_TICKS = 22.0, 120
_MAX_ATTACK_RATE = 2.0  # per second, because a mob is invulnerable for 10 ticks after a hit
_KNOCKBACK_TICKS = 2
_FIGHT_STEP = Interact(
    interaction=Interaction.HUNT, target=ALL_MONSTERS, until=Condition(killed={"|".join(MONSTERS): 1})
)


class Combat:
    """One encounter, which lasts until no monster is near."""

    def __init__(self, context: Context, state: AgentState) -> None:
        self._context, self._state, self._player = context, state, context.player
        self._progress: StepProgress | None = None  # of the fight with the current monster
        self._can_flee = not state["spatial_memory"].is_underground
        self._is_provoked = False  # the player was attacked

    def resolve_encounter(self) -> None:
        """Play until no monster is near, or until the nearest one turns out to be unreachable."""
        player, start_tick = self._player, self._player.tick
        handled_tick = 0
        while player.tick - start_tick < _MAX_COMBAT_TICKS:
            if was_attacked(player, handled_tick):
                self._is_provoked, handled_tick = True, player.tick
                self._face_attacker()
            if (threat := self._find_near_threat(may_turn=player.tick > start_tick)) is None:
                return
            if self._should_flee(threat):
                self._flee_from_threat(threat)
            elif not self._fight_threat():
                break
        self._start_cooldown(IGNORE, _IGNORE_TICKS)

    def _start_cooldown(self, key: str, ticks: float) -> None:
        self._state["spatial_memory"].cooldown_end_ticks[key] = self._player.tick + round(ticks)

    def _should_flee(self, threat: Threat) -> bool:
        observation = self._player.observation
        is_outmatched = threat.is_creeper and not count_matching(observation.inventory, "#swords")
        return self._can_flee and (is_outmatched or observation.health <= _FLEE_HEALTH)

    def _face_attacker(self) -> None:
        """Turn against the knockback."""
        player = self._player
        self._context.crafter.close_screen()
        previous_position = player.observation.pose.position
        pose = player.wait(_KNOCKBACK_TICKS, TURNING).pose
        is_pushed = math.dist(previous_position[::2], (pose.x, pose.z)) > 0.1
        yaw = camera.compute_bearing(pose, previous_position)[1] if is_pushed else pose.yaw
        player.turn_camera(SCAN_PITCH, yaw, TURNING, TURN_SPEED)

    def _find_near_threat(self, may_turn: bool) -> Threat | None:
        """Check the current view, and if `may_turn`, four directions."""
        description = ALL_MONSTERS if self._is_provoked else WATCHED_MONSTERS
        max_distance = _ATTACKER_DISTANCE if self._is_provoked else ALERT_DISTANCE
        for _ in chain([None], scan_surroundings(self._context) if may_turn else ()):
            threat = find_threat(self._context, description)
            if threat and threat.distance <= max_distance:
                return threat
            if threat:  # each check costs the current step its track
                self._start_cooldown(WATCH, min(_TICKS_PER_BLOCK * threat.distance, _IGNORE_TICKS))
        return None

    def _flee_from_threat(self, threat: Threat) -> None:
        context, player = self._context, self._player
        context.log("flee", {"yaw": round(threat.yaw), "distance": round(threat.distance, 1)})
        destination = camera.offset_position(player.observation.pose, threat.yaw + 180, _FLEE_DISTANCE)
        self._can_flee = walk_to_position(context, self._state, destination, _FLEE_TICKS, tolerance=4)
        self._progress = None

    def _fight_threat(self) -> bool:
        """Run one rollout against the tracked monster. Return False if the policy is stuck."""
        context, player = self._context, self._player
        goal_frame = context.frame  # of the tracker's mask; taking a weapon plays ticks
        if self._progress is None or self._progress.is_harvested:
            context.log("fight", {"health": player.observation.health})
            self._equip_weapon()
            reset_policy(context)
            self._progress = StepProgress.from_step(_FIGHT_STEP, player.observation)
        set_policy_goal(context, _FIGHT_STEP, goal_frame, context.perception.mask)
        with track_progress(player, self._progress):
            return run_rollout(context, self._state, self._progress) != "stuck"

    def _equip_weapon(self) -> None:
        def compute_damage_rate(item: str | None) -> float:
            return get_attack_damage(item) * min(get_attack_speed(item), _MAX_ATTACK_RATE)

        observation = self._player.observation
        if weapon := max([None, *observation.inventory], key=compute_damage_rate):
            self._context.crafter.equip_item(weapon)
