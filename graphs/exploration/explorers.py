"""Strategies for a target that is out of view. They are stateless: `Search` holds the memory."""

import math
import re
from collections.abc import Mapping
from random import Random

from rocket_agent.game import Interaction, Vector
from rocket_agent.graphs.exploration.caves import find_cave_waypoint
from rocket_agent.graphs.exploration.frontiers import plan_frontier_walk
from rocket_agent.rules import BLOCKS, count_matching
from rocket_agent.rules.terrain import (
    CAVE_LEVEL,
    LAVA_LEVEL,
    LAVA_RISK_LEVEL,
    MAX_ORE_LEVELS,
    MINING_LEVELS,
    SEA_LEVEL,
    count_spare_logs,
)
from rocket_agent.search import (
    Climb,
    Descend,
    DigToTarget,
    Fetch,
    LookAround,
    Move,
    Search,
    Stairs,
    Tunnel,
    Walk,
)
from rocket_agent.spatial import camera
from rocket_agent.spatial.memory import MAX_STALL_COUNT, VIEWPOINT_RADIUS
from rocket_agent.spatial.terrain_map import Cover
from rocket_agent.steps import Craft, Interact
from rocket_agent.tools.controllers.digging import select_pickaxe

WALK_DISTANCE = 32  # blocks
# Words that may follow the noun without changing it, as in "lava pool".
_SUFFIX_WORDS = {
    *("ore", "ores", "lazuli", "vein", "deposit", "block", "blocks", "pool", "lake", "source", "patch"),
    *("nearby", "ahead", "underground"),
}
_PREPOSITION = re.compile(r" (?:in|on|at|by|to|near|beside|behind|under|above|below|inside|next|with|that) ")
_UNDERGROUND_VIEW_RADIUS = 5  # blocks visible to either side of a move
_SHAFT_LENGTH, _TUNNEL_LENGTH, _DETOUR_DISTANCE = 9, 40, 5
_RETRY_YAW_OFFSETS = (0, 140, -140)  # from an unreached target: toward it first, then back to either side
_FOREST_RADIUS, _MIN_FOREST_FRACTION = 24, 0.45  # blocks; of the known cells that have trees
_PIT_STALL_COUNT = 4  # consecutive walks that end at one position
_MAX_USEFUL_TARGETS = 2  # each costs a localizer call in every view of a scan
_SPARE_PICKAXES = 4  # crafted per placement of the table


class Frontier:
    """Looks around, returns to a sighting, or else walks to unvisited ground. Digs for underground targets.

    Args:
        radius: The preferred maximum distance from the episode's start position, in blocks.
        depths: Extends or overrides `MINING_LEVELS`, the y level to dig at for each block.
    """

    def __init__(self, *, radius: float = 165, depths: Mapping[str, int] | None = None) -> None:
        self._radius, self._depths = radius, MINING_LEVELS | dict(depths or {})

    def next_move(self, search: Search) -> Move | None:
        """Return the next move for `search`."""
        pose, spatial_memory = search.pose, search.places
        if not search.looked:
            return LookAround(self._list_useful_targets(search))
        depth = self._get_mining_level(search.step)
        can_mine = search.may_dig and select_pickaxe(search.inventory)
        blocked_yaw, is_in_cave = _get_blocked_yaw(search), spatial_memory.has_ceiling or pose.y < CAVE_LEVEL
        if blocked_yaw is not None and search.may_dig and not is_in_cave and spatial_memory.is_enclosed:
            return Stairs(blocked_yaw)
        is_in_pit = len(spatial_memory.stalled_positions) >= _PIT_STALL_COUNT
        if is_in_pit and search.may_dig and not spatial_memory.is_underground:
            return Climb(round(pose.y) + 2)
        if search.snags and search.advice is not None:
            if can_mine and spatial_memory.descent_start_y is not None:
                return DigToTarget(search.advice)
            yaw_offset = _RETRY_YAW_OFFSETS[(search.snags - 1) % len(_RETRY_YAW_OFFSETS)]
            return Walk(*camera.offset_position(pose, search.advice + yaw_offset, _DETOUR_DISTANCE))
        if depth is not None and can_mine and (move := self._plan_digging_move(search, depth)):
            return move
        if spatial_memory.descent_start_y is not None:
            return Climb(min(round(spatial_memory.descent_start_y), SEA_LEVEL + 3))
        if spatial_memory.stall_count % 4 == 3 and search.may_dig and not is_in_cave:  # enclosed
            return Climb(round(pose.y) + 2 + spatial_memory.stall_count // 4)
        if is_in_cave and (move := _plan_cave_exit(search)):
            return move
        if (
            sighting := spatial_memory.find_nearest_sighting(search.step.target, pose)
        ) and not search.hindered:
            return Walk(*sighting)
        if gear := _select_hunting_gear(search):
            return Fetch(gear)
        advice = search.request_advice() if search.advice is None else search.advice
        if advice is None:
            return plan_frontier_walk(search, self._radius)
        return Walk(*camera.offset_position(pose, advice, WALK_DISTANCE))

    def _list_useful_targets(self, search: Search) -> tuple[str, ...]:
        """Return the plan's next targets that may be in view from here, and that have not been seen yet."""
        memory, targets = search.places, list[str]()
        for step in search.later:
            if not isinstance(step, Interact) or step.target in (search.step.target, *targets):
                continue
            noun = self._find_mined_noun(step)
            if memory.is_underground:
                is_possible = MINING_LEVELS["iron"] > MAX_ORE_LEVELS.get(noun or "", 0) >= search.pose.y - 6
            else:
                is_possible = noun is None
            if is_possible and not (memory.sightings.get(step.target) or step.target in memory.viewpoints):
                targets.append(step.target)
        return tuple(targets[:_MAX_USEFUL_TARGETS])

    def _find_mined_noun(self, step: Interact) -> str | None:
        """Return the key of `depths` that an alternative in `step.target` names, or None."""
        for alternative in re.split(r"\bor\b|,", step.target.lower()):
            # A phrase such as "near the lava" only locates the target.
            words = re.findall("[a-z]+", _PREPOSITION.split(alternative)[0])
            while words and words[-1] in _SUFFIX_WORDS and words[-1] not in self._depths:
                if words.pop() in ("block", "blocks") and words and f"{words[-1]}_block" in BLOCKS:
                    words.clear()  # an iron block is crafted
            for noun in (words[-1], words[-1].removesuffix("s")) if words else ():
                if noun in self._depths:
                    return noun
        return None

    def _get_mining_level(self, step: Interact) -> int | None:
        """Return the height to dig at, if an alternative in `step.target` is a natural underground block."""
        return self._depths.get(self._find_mined_noun(step) or "")

    def _plan_digging_move(self, search: Search, depth: int) -> Move | None:
        """Return a move that searches at y level `depth`, or None if digging should not start here."""
        pose, spatial_memory = search.pose, search.places
        # The obstacle that stopped a tunnel may be lava, so no table is placed near it.
        is_near_obstacle = spatial_memory.descent_start_y and any(
            math.dist(position, pose.position) < 3 for position, _ in spatial_memory.obstacles
        )
        # Every ore also occurs below its own level, so search at the deepest level that the plan needs.
        later_levels = {
            step.target: level
            for step in search.later
            if isinstance(step, Interact) and (level := self._get_mining_level(step))
        }
        depth = min([depth, *later_levels.values()])
        if (
            depth < MINING_LEVELS["stone"]
            and not is_near_obstacle
            and (supplies := _select_mining_supplies(search, depth))
        ):
            return Fetch(supplies)
        if spatial_memory.descent_start_y is None and (search.hindered or pose.y <= SEA_LEVEL):
            return None
        if viewpoint := spatial_memory.viewpoints.get(search.step.target):
            return _plan_move_to_viewpoint(viewpoint, search)
        noun = self._find_mined_noun(search.step) or ""
        has_default_level = self._depths[noun] == MINING_LEVELS.get(noun)
        max_level = MAX_ORE_LEVELS.get(noun, depth + 2) if has_default_level else depth + 2
        if frontier := find_cave_waypoint(spatial_memory, pose, depth, max_level):
            if pose.y >= LAVA_RISK_LEVEL:
                return Walk(*frontier[::2])
            if frontier in spatial_memory.cave_frontiers:  # a sneaking player needs a level floor or a bridge
                return _plan_tunnel_toward(frontier, search)
        min_level = LAVA_LEVEL if has_default_level and noun in MAX_ORE_LEVELS else depth
        top_level = max(depth, max_level - 3) if depth == self._depths[noun] else depth  # of a tunnel
        if pose.y > top_level + 0.5 and not search.hindered:
            return Descend(max(depth, round(pose.y) - _SHAFT_LENGTH))
        if pose.y < min_level - 0.5 and not search.hindered:
            return Climb(min_level, to_the_sky=False)
        if spatial_memory.stall_count >= MAX_STALL_COUNT and (rng := Random(search.seed)).random() < 0.6:
            yaw = rng.uniform(0, 360)
            return (
                Tunnel(yaw, 2)
                if rng.random() < 0.7
                else Walk(*camera.offset_position(pose, yaw, 2 * _DETOUR_DISTANCE))
            )
        yaw = self._select_tunnel_yaw(search)
        is_unexplored = (
            spatial_memory.compute_novelty(pose, yaw, 2 * _DETOUR_DISTANCE, _UNDERGROUND_VIEW_RADIUS) > 0.5
        )
        other_targets = tuple(
            target
            for target, level in later_levels.items()
            if level == depth and target != search.step.target
        )
        return Tunnel(
            yaw,
            _TUNNEL_LENGTH
            if is_unexplored and min_level - 1.5 < pose.y < top_level + 1.5
            else _DETOUR_DISTANCE,
            other_targets,
        )

    def _select_tunnel_yaw(self, search: Search) -> float:
        pose, spatial_memory = search.pose, search.places

        def score_yaw(yaw: int) -> float:
            gain = spatial_memory.compute_novelty(pose, yaw, 2 * _DETOUR_DISTANCE, _UNDERGROUND_VIEW_RADIUS)
            penalty = spatial_memory.compute_obstacle_penalty(
                pose, yaw, _UNDERGROUND_VIEW_RADIUS / 2
            ) + self._compute_range_penalty(search, yaw)
            return gain + 0.03 * spatial_memory.compute_heading_alignment(yaw) - penalty

        return max(range(0, 360, 90), key=score_yaw)

    def _compute_range_penalty(self, search: Search, yaw: float) -> float:
        start_position = (
            search.places.visited_positions[0] if search.places.visited_positions else search.pose.position
        )
        return (
            max(
                math.dist(camera.offset_position(search.pose, yaw, WALK_DISTANCE), start_position[::2])
                - self._radius,
                0,
            )
            / 100
        )


def _get_blocked_yaw(search: Search) -> float | None:
    """Return the yaw of the last move if it was a blocked walk on the surface, or else None."""
    spatial_memory = search.places
    return (
        spatial_memory.obstacles[-1][1]
        if search.hindered and spatial_memory.stalled_positions and spatial_memory.descent_start_y is None
        else None
    )


def _plan_cave_exit(search: Search) -> Move | None:
    """Return a move toward the cave's entrance. Walking is preferred: bare hands mine stone slowly."""
    pose, spatial_memory = search.pose, search.places
    entrance = next(
        (
            position
            for position in reversed(spatial_memory.visited_positions)
            if position[1] >= max(SEA_LEVEL, pose.y + 2)
        ),
        None,
    )
    if entrance is None:
        return None
    (_, entrance_yaw), blocked_yaw = camera.compute_bearing(pose, entrance), _get_blocked_yaw(search)
    is_blocked = blocked_yaw is not None and abs(camera.wrap_degrees(blocked_yaw - entrance_yaw)) < 60
    if not is_blocked and math.dist(entrance[::2], (pose.x, pose.z)) > 2:
        return Walk(*entrance[::2])
    return Stairs(entrance_yaw + 90 * (spatial_memory.stall_count // 3)) if search.may_dig else None


def _select_hunting_gear(search: Search) -> dict[str, int]:
    """In a forest, return a pickaxe that the plan needs later, and a sword from the remaining wood.

    Bare hands are slow both to kill and to dig out of a cave.
    """
    spatial_memory, position = search.places, (search.pose.x, search.pose.z)
    tree_fraction = spatial_memory.terrain.compute_cover_fraction(Cover.TREES, position, _FOREST_RADIUS)
    is_in_forest = tree_fraction > _MIN_FOREST_FRACTION and not spatial_memory.is_enclosed
    is_hunting_unarmed = (
        search.step.interaction is Interaction.HUNT and not search.step.hold and search.advice is None
    )
    is_pickaxe_planned = any(
        isinstance(step, Craft) and step.item == "wooden_pickaxe" for step in search.later
    )
    return (
        {"wooden_pickaxe": 1, "wooden_sword": 1}
        if is_in_forest and is_hunting_unarmed and is_pickaxe_planned
        else {}
    )


def _plan_move_to_viewpoint(viewpoint: Vector, search: Search) -> Move:
    """Return a tunnel toward `viewpoint` along one axis, after a shaft or a climb to its height."""
    pose, height = search.pose, round(viewpoint[1])
    if abs(pose.y - height) > 1.5 and not search.hindered:
        return Descend(height) if pose.y > height else Climb(height, to_the_sky=False)
    if (
        math.dist(viewpoint[::2], (pose.x, pose.z)) < VIEWPOINT_RADIUS
        or search.places.stall_count >= MAX_STALL_COUNT
    ):
        return LookAround()  # which finds the target, or invalidates the viewpoint
    return _plan_tunnel_toward(viewpoint, search)


def _plan_tunnel_toward(position: Vector, search: Search) -> Tunnel:
    """Return a tunnel along the longer axis to `position`, or after an obstacle, along the shorter."""
    pose = search.pose
    east, south = (math.floor(position[axis]) - math.floor(pose.position[axis]) for axis in (0, 2))
    axis_moves = [(abs(east), 270 if east > 0 else 90), (abs(south), 0 if south > 0 else 180)]
    length, yaw = (min if search.hindered else max)(axis_moves)
    return Tunnel(yaw, min(max(length, 2 if search.hindered else 1), _TUNNEL_LENGTH))


def _select_mining_supplies(search: Search, depth: int) -> dict[str, int]:
    """Return logs before a descent, and underground, spare pickaxes to save the one the target needs."""
    inventory = search.inventory
    logs = count_matching(inventory, "#logs")
    if search.places.descent_start_y is None:
        spare_count = count_spare_logs(depth)
        has_supplies = 2 * logs >= spare_count or count_matching(inventory, "#pickaxes") > 2 * spare_count - 1
        return {} if has_supplies else {"#logs": spare_count}
    sticks = inventory.get("stick", 0) + 4 * (count_matching(inventory, "#planks") // 2 + 2 * logs)
    sticks -= 0 if inventory.get("crafting_table") else 8
    pickaxes = min(sticks // 2, inventory.get("cobblestone", 0) // 3, _SPARE_PICKAXES)
    has_spare = inventory.get("stone_pickaxe", 0) or search.step.hold == "wooden_pickaxe"
    return {"stone_pickaxe": pickaxes} if pickaxes > 0 and not has_spare else {}


class RandomWalk:
    """A baseline that looks around and then walks in a random direction."""

    def next_move(self, search: Search) -> Move | None:
        yaw = Random(search.seed).uniform(0, 360)
        return (
            Walk(*camera.offset_position(search.pose, yaw, WALK_DISTANCE)) if search.looked else LookAround()
        )


class NoSearch:
    """No exploration, as in the paper: a target that is out of view is not reached."""

    def next_move(self, search: Search) -> Move | None:
        return None
