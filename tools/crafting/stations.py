"""Places, opens and collects a crafting table or furnace.

The terrain is unknown here, so positions are tried in turn until the item leaves the inventory.
A placed block fills the last cell that the view ray crossed, so the same ray hits it afterwards.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rocket_agent.errors import StepError
from rocket_agent.game import Action, Cell, Vector
from rocket_agent.tools.controllers.equipment import empty_hand, has_harvest_tool, hold_best_tool, hold_item
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.movement import (
    JUMP,
    compute_turn_action,
    look_at,
    move_to_dry_ground,
    wait_until_stationary,
    walk_to,
)
from rocket_agent.tools.controllers.screen import close_screen

USE = Action(use=True)
ADJACENT_OFFSETS = ((1, 0), (0, 1), (-1, 0), (0, -1))
HALF_WIDTH = 0.3  # of the player
WATER_MINING_SLOWDOWN = 5  # mining takes this many times longer when afloat
PICKUP_DELAY = 10  # ticks before a dropped block can be collected
MAX_OCCLUDING_PLANTS = 3


class Station(NamedTuple):
    """A placed crafting table or furnace."""

    item: str
    stand: Vector  # the player's position when it was placed
    aim: Vector  # from `stand`, aiming at this point puts the crosshair on it


def place_station(controls: InputController, item: str) -> Station:
    """Place `item` near the player. Raises `StepError` if there is no free cell."""
    move_to_dry_ground(controls)
    hold_item(controls, [item])
    if (
        aim := _place_below_player(controls, item)
        or _place_beside_player(controls, item)
        or _place_in_wall(controls, item)
    ):
        return Station(item, controls.pose.position, aim)
    raise StepError(f"There is no room here to place the {item}.")


def place_block_in_cell(controls: InputController, item: str, cell: Cell) -> None:
    """Place the held `item` in `cell`, on the block below it. Raises `StepError` if that fails."""
    x, y, z = cell
    look_at(controls, (x + 0.5, y + 0.02, z + 0.5))
    for _ in range(MAX_OCCLUDING_PLANTS):  # the click would hit a plant, and replace it with the block
        controls.tap_buttons(Action(attack=True))
    if not _try_place_block(controls, item):
        raise StepError(f"The {item} could not be placed at {x} {y} {z}.")


def open_station(controls: InputController, station: Station) -> None:
    """Open the screen of `station`. Raises `StepError` on a timeout."""
    empty_hand(controls)  # a click that misses must not place a block
    for _ in range(5):  # a mob may occlude the station temporarily
        _aim_at_station(controls, station)
        controls.tap_buttons(USE)
        if controls.wait_until(lambda: controls.observation.screen_open):
            return
    raise StepError(f"The {station.item} that was placed did not open.")


def collect_station(controls: InputController, station: Station) -> bool:
    """Mine `station` and pick it up. Return False, without acting, if no tool in the inventory harvests it.

    Raises:
        StepError: It could not be mined or picked up.
    """
    item = station.item
    if not has_harvest_tool(controls, item):
        return False
    initial_count = controls.count_items(item)
    ticks = hold_best_tool(controls, item)
    _aim_at_station(controls, station)
    # The second attempt allows for an occluding plant. More would only mine the ground.
    if not any(item in _mine_toward(controls, station.aim, ticks * WATER_MINING_SLOWDOWN) for _ in range(2)):
        raise StepError(f"The {item} that was placed could not be mined.")
    x, y, z = (math.floor(part) + 0.5 for part in station.aim)
    east, south = station.aim[0] - station.stand[0], station.aim[2] - station.stand[2]
    length = math.hypot(east, south)
    # A drop can move into the next cell, and a ray that found no floor at `aim` placed the block beyond it.
    far_offsets = [
        (round(blocks * east / length), round(blocks * south / length)) for blocks in (1.5, 2.5) if length
    ]
    for dx, dz in ((0, 0), *ADJACENT_OFFSETS, *far_offsets):
        walk_to(controls, (x + dx, y, z + dz))
        if controls.wait_until(
            lambda: controls.count_items(item) > initial_count, PICKUP_DELAY + controls.report_delay
        ):
            return True
    raise StepError(f"The {item} was mined but could not be collected.")


def _aim_at_station(controls: InputController, station: Station) -> None:
    if math.dist(controls.pose.position, station.stand) > HALF_WIDTH:
        walk_to(controls, station.stand, ticks=60)
        wait_until_stationary(controls)
    look_at(controls, station.aim)


def _mine_toward(controls: InputController, aim: Vector, ticks: int) -> Counter[str]:
    """Mine toward `aim` for up to `ticks`, re-aiming on each tick. Return the first block that broke."""
    before = Counter(controls.observation.counters.get("mine_block", {}))
    for _ in range(ticks + controls.report_delay):
        controls.send_action(replace(compute_turn_action(controls.pose, aim), attack=True))
        if broken := Counter(controls.observation.counters.get("mine_block", {})) - before:
            return broken
    return Counter()


def _try_place_block(controls: InputController, item: str) -> bool:
    initial_count = controls.count_items(item)
    controls.tap_buttons(USE)
    is_placed = controls.wait_until(
        lambda: controls.count_items(item) < initial_count, controls.report_delay + 1
    )
    close_screen(controls)  # the click may have opened a chest or another station
    return is_placed


def _place_below_player(controls: InputController, item: str) -> Vector | None:
    """Jump and place `item` below, where no mob can occlude it and its drop lands at the player's feet."""
    controls.turn_camera(90, controls.pose.yaw)
    floor = controls.pose.y
    controls.send_action(JUMP)
    is_placed = controls.wait_until(lambda: controls.pose.y > floor + 1.1, 5) and _try_place_block(
        controls, item
    )
    wait_until_stationary(controls)
    x, y, z = controls.pose.position
    return (x, y - 0.5, z) if is_placed else None


def _place_beside_player(controls: InputController, item: str) -> Vector | None:
    for y_offset in (0, 1):
        for aim in _iterate_adjacent_floor_points(controls, y_offset):
            look_at(controls, aim)
            if _try_place_block(controls, item):
                return aim
    return None


def _place_in_wall(controls: InputController, item: str) -> Vector | None:
    """Mine a cell at head height and place `item` in it, for a player that is enclosed on every side."""
    for aim in _iterate_adjacent_floor_points(controls, y_offset=1):
        ticks = hold_best_tool(controls, "stone")
        look_at(controls, aim)
        # Ores, and soil under a pickaxe, take longer than stone.
        if _mine_toward(controls, aim, 2 * ticks + 20):
            hold_item(controls, [item])
            if _try_place_block(controls, item):
                return aim
    return None


def _iterate_adjacent_floor_points(controls: InputController, y_offset: int) -> Iterator[Vector]:
    """Yield a point on the floor of each adjacent cell that the player does not overlap, front first."""
    pose = controls.pose
    x, y, z = math.floor(pose.x) + 0.5, math.ceil(pose.y - 0.25) + y_offset + 0.02, math.floor(pose.z) + 0.5
    sin, cos = math.sin(math.radians(pose.yaw)), math.cos(math.radians(pose.yaw))
    # Aim far to see over grass at the feet. On a step aim near, so that a miss does not land far away.
    reach = 0.65 if y_offset else 1.4
    for dx, dz in sorted(ADJACENT_OFFSETS, key=lambda side: side[0] * sin - side[1] * cos):
        if max(abs(x + dx - pose.x), abs(z + dz - pose.z)) >= 0.5 + HALF_WIDTH - 1e-6:
            yield x + reach * dx, y, z + reach * dz
