"""Moves items between the inventory and a container. Every failure raises `StepError`.

A world does not report a container's contents. The frame shows which of its slots are occupied, and a stack
is identified by moving it to the inventory.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from rocket_agent.errors import StepError
from rocket_agent.game import Action, Box, Pose
from rocket_agent.player import Player
from rocket_agent.rules import expand_tag
from rocket_agent.rules.screens import CHEST, LARGE_CHEST, PANEL_GREY, is_uniform_colour
from rocket_agent.storage import count_container_openings
from rocket_agent.tools.controllers.equipment import empty_hand
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.movement import ARRIVAL_DISTANCE, wait_until_stationary, walk_to
from rocket_agent.tools.controllers.screen import ScreenController, close_screen, use_screen

# A strip of a large chest's title bar, which is above the panel of a single chest.
_LARGE_PANEL_STRIP: Box = (380, 74, 400, 78)


def reopen_container(player: Player) -> bool:
    """Open the container whose screen was open last, from the poses before that. Return whether it opened."""
    controls, sync_ticks = InputController(player), player.world_spec.sync_ticks
    history = sorted(player.history.items())
    opening_ticks = [tick for (_, old), (tick, new) in pairwise(history) if new.screen_open > old.screen_open]
    if not opening_ticks:
        return False
    # The server opens the screen some ticks after the click, and the view may have turned since.
    ticks = range(opening_ticks[-1], opening_ticks[-1] - sync_ticks, -1)
    poses = dict.fromkeys(player.history[tick].pose for tick in ticks if tick in player.history)
    empty_hand(controls)  # a click that misses must not place a block
    return any(_open_container_from_pose(controls, pose) for pose in poses)


def _open_container_from_pose(controls: InputController, pose: Pose) -> bool:
    if math.dist(controls.pose.position, pose.position) > ARRIVAL_DISTANCE:
        walk_to(controls, pose.position)
        wait_until_stationary(controls)
    controls.turn_camera(pose.pitch, pose.yaw)
    opening_count = count_container_openings(controls.observation)
    controls.tap_buttons(Action(use=True))
    if controls.wait_until(
        lambda: (
            controls.observation.screen_open
            and count_container_openings(controls.observation) > opening_count
        )
    ):
        return True
    close_screen(controls)
    return False


def store_items(player: Player, item_or_tag: str, count: int) -> None:
    """Move `count` of `item_or_tag` from the inventory into the open container, and close it."""
    controls, names = InputController(player), expand_tag(item_or_tag)
    with _use_container(player) as (screen, occupied_slots):
        remaining_count = count
        while remaining_count > 0:
            slots, initial_count = controls.observation.slots, controls.count_items(item_or_tag)
            sizes = {
                slot: stack.quantity for slot, stack in enumerate(slots) if stack and stack.item in names
            }
            if not sizes:
                raise StepError(f"The inventory has no more {item_or_tag} to store.")
            slot = min(sizes, key=lambda index: (sizes[index] > remaining_count, -sizes[index]))
            if sizes[slot] <= remaining_count:
                screen.take_stack(slot)
            elif (free_slot := _find_free_slot(controls)) is not None:
                screen.split_stack(slot, free_slot, remaining_count)
                screen.take_stack(free_slot)  # a shift-click merges it with the container's stacks
            elif empty_slots := [index for index in screen.layout.input_slots if index not in occupied_slots]:
                screen.split_stack(slot, empty_slots[-1], remaining_count)
            controls.wait_ticks(player.world_spec.sync_ticks)
            if (moved_count := initial_count - controls.count_items(item_or_tag)) <= 0:
                raise StepError(
                    f"The container is full after {count - remaining_count} of {count} {item_or_tag}."
                )
            remaining_count -= moved_count


def take_items(player: Player, item_or_tag: str, count: int | None) -> None:
    """Move `count` of `item_or_tag` from the open container, and close it. None takes all, at least one."""
    controls, names, taken_count = InputController(player), expand_tag(item_or_tag), 0
    with _use_container(player) as (screen, occupied_slots):
        for slot in occupied_slots:
            if (free_slot := _find_free_slot(controls)) is None:
                raise StepError(f"The inventory has no free slot after {taken_count} {item_or_tag}.")
            screen.exchange_stacks(slot, free_slot)
            controls.wait_ticks(player.world_spec.sync_ticks)
            if (stack := controls.observation.slots[free_slot]) is None:
                continue
            max_count = count - taken_count if count else stack.quantity
            kept_count = min(stack.quantity, max_count) if stack.item in names else 0
            if not kept_count:
                screen.exchange_stacks(free_slot, slot)
            elif kept_count < stack.quantity:
                screen.split_stack(free_slot, slot, stack.quantity - kept_count)
            controls.wait_ticks(player.world_spec.sync_ticks)
            if (taken_count := taken_count + kept_count) == count:
                return
        if count or not taken_count:
            raise StepError(f"The container holds only {taken_count} of {count or 1} {item_or_tag}.")


def _find_free_slot(controls: InputController) -> int | None:
    """Return the last empty slot of the inventory, which is the least likely to get a pickup."""
    return max((slot for slot, stack in enumerate(controls.observation.slots) if stack is None), default=None)


@contextmanager
def _use_container(player: Player) -> Iterator[tuple[ScreenController, list[int]]]:
    """Yield the controller of the open container's screen, and the slots of it that are occupied."""
    controls = InputController(player)
    controls.wait_ticks(controls.report_delay + 1)  # for the panel and its contents to be drawn
    is_large = is_uniform_colour(controls.observation.frame, _LARGE_PANEL_STRIP, PANEL_GREY)
    with use_screen(controls, LARGE_CHEST if is_large else CHEST) as screen:
        screen.move_cursor_off_slots()
        yield screen, [slot for slot in screen.layout.input_slots if not screen.is_slot_empty(slot)]
    controls.wait_ticks(player.world_spec.sync_ticks)  # until a `stored` condition has counted the visit
