"""Digs shafts, tunnels and stairs by keyboard and mouse, without a map or a depth buffer."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from rocket_agent.game import CROSSHAIR, EYE_HEIGHT, FIELD_OF_VIEW, Action, Cell, ItemStack, Pose
from rocket_agent.player import Player
from rocket_agent.rules import get_durability, mining_ticks
from rocket_agent.rules.terrain import LAVA_LEVEL
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import get_cell, get_column, subtract_cells
from rocket_agent.spatial.colors import find_sky, is_lava
from rocket_agent.spatial.lava import find_lava_columns, has_lava_color, is_lava_below_feet
from rocket_agent.tools.controllers.equipment import hold_item
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.movement import (
    DRY_RISE,
    JUMP,
    STILL,
    WALKING_PITCH,
    LavaGuard,
    step_and_measure,
    wait_until_stationary,
    walk_to,
)
from rocket_agent.tools.crafting.stations import PICKUP_DELAY

CONTROLLER = "digging"
_VALUABLE_PICKAXES = ("iron_pickaxe", "diamond_pickaxe", "netherite_pickaxe")
# In order of use: stone is cheap to replace, and iron is needed for the ores.
PICKAXES = ("stone_pickaxe", "wooden_pickaxe", "golden_pickaxe", *_VALUABLE_PICKAXES)
_DURABILITY_RESERVE = 25  # uses of a valuable pickaxe that are kept for the ore
_MINING_COOLDOWN_TICKS = 6  # between two blocks
FILLER_BLOCKS = ("dirt", "cobblestone", "andesite", "diorite", "granite")  # least valuable first
_SHAFT_PITCH = 73.0  # aims at the centre of the next cell's floor, from the boundary between two cells
_TUNNEL_PITCH = 45.0  # next to a wall, one ray hits the upper block and then the lower
_WALL_CONTACT_OFFSET = 0.7  # of the player's centre within its cell, when it touches the next cell
_CUT_DISTANCE = 1.3  # blocks from the tunnel face, so that all newly exposed walls are in the frame
_MAX_CUT_DISTANCE = 3.4  # blocks; beyond this, the lower block is out of reach
_BRIDGE_PITCH = 82.0  # from over an edge, aims at the side of the block below the player
_STAIR_PITCH = -30.0  # next to a wall, one ray hits the block at eye level and then the one above
_WALL_TORCH_PITCH = 72.0  # from a cell's centre, aims at a torch on its wall
_CAVE_ENTRY_LENGTH = 4  # blocks; a tunnel that starts in a cave stops for another look after these
_MAX_STAIR_JUMPS = 40
_STAIR_WALK_TICKS, _JUMP_TICKS = 12, 9
_SEAL_PITCH = -60.0  # from a cell's centre, aims at the wall of the cell above the head
_RETREAT_TICKS = 60  # of sneaking; lava flows three blocks
_LAVA_CHECK_PITCH = 55.0  # the frame then spans from the feet to 4.5 blocks ahead
_MIN_FREE_DISTANCE = 3.0  # blocks travelled without an obstacle, before checking for the sky
_CROSSHAIR_REGION = np.s_[CROSSHAIR[1] - 20 : CROSSHAIR[1] + 20, CROSSHAIR[0] - 20 : CROSSHAIR[0] + 20]
_SNEAK_TICKS_PER_BLOCK = 12  # of the distance to a hole's centre, to reach its edge
_ABOVE_HORIZON_PITCH = -FIELD_OF_VIEW / 2


def select_pickaxe(inventory: Mapping[str, int]) -> str | None:
    """Return the first of `PICKAXES` that `inventory` holds, or None."""
    return next((pickaxe for pickaxe in PICKAXES if inventory.get(pickaxe)), None)


def _get_axis_coordinate(pose: Pose, yaw: float) -> float:
    """Return the signed coordinate of `pose` on the horizontal axis that `yaw` faces."""
    return pose.z * round(math.cos(math.radians(yaw))) - pose.x * round(math.sin(math.radians(yaw)))


def _create_attack_action(pose: Pose, pitch: float, yaw: float) -> Action:
    """Return an attack that also turns toward `pitch` and `yaw`, by at most 90 degrees of yaw."""
    turn = min(max(camera.wrap_degrees(yaw - pose.yaw), -90), 90)
    return Action(attack=True, pitch=pitch - pose.pitch, yaw=turn)


def _is_at_durability_reserve(held: ItemStack | None) -> bool:
    return (
        held is not None
        and held.item in _VALUABLE_PICKAXES
        and get_durability(held.item) - held.damage <= _DURABILITY_RESERVE
    )


class Digger:
    """Digs with `player`. Each method returns False if it was blocked, and True if it finished or stopped.

    Args:
        player: Receives the actions.
        should_stop: Called often, so it must be cheap.
        is_target_visible: Checks the current frame. Called when new blocks are exposed.
        is_lava_visible: Checks the current frame, likewise.
        stops_in_caves: Whether a shaft or a tunnel ends when it breaks through into open space.
    """

    def __init__(
        self,
        player: Player,
        should_stop: Callable[[], bool],
        is_target_visible: Callable[[], bool],
        is_lava_visible: Callable[[], bool],
        stops_in_caves: bool = False,
    ) -> None:
        self._controls = InputController(player, CONTROLLER)
        self._is_stop_requested = should_stop
        self._is_target_visible = is_target_visible
        self._is_lava_visible = is_lava_visible
        self._stops_in_caves = stops_in_caves
        valuable_pickaxe = self._select_valuable_pickaxe()
        self._pickaxe = valuable_pickaxe or select_pickaxe(self._controls.observation.inventory)
        self._keeps_reserve = bool(valuable_pickaxe)
        self.has_entered_cave = False  # a shaft or a tunnel has stopped for that reason

    def dig_shaft(self, y: int) -> bool:
        """Dig down to `y`. The player stands on two cells, and inspects one while the other supports it."""
        controls = self._controls
        if not wait_until_stationary(controls):
            return False
        yaw = self._align_with_axis(controls.pose.yaw)
        if not any(self._straddle_cell_boundary(yaw := yaw + 90) for _ in range(4)):
            return False
        stall_count = 0
        while controls.pose.y > y + 0.5 and not self._should_stop():
            height = controls.pose.y
            self._mine_block(_SHAFT_PITCH, yaw)
            if self._is_lava_visible():
                return False
            if self._is_target_visible():
                return True
            if controls.pose.y == height:
                self._mine_block(_SHAFT_PITCH, yaw := yaw + 180)
            # The mining cooldown elapses only while attacking.
            has_landed = self._wait_for_landing(Action(attack=True))
            stall_count = stall_count + 1 if controls.pose.y == height else 0
            if not has_landed or stall_count == 2:
                return False
            self.has_entered_cave = self._stops_in_caves and controls.pose.y < height - 1.5
        return True

    def dig_tunnel(self, yaw: float, length: int) -> bool:
        """Tunnel `length` blocks along `yaw`. Rock is mined from a distance, other terrain on contact."""
        yaw = self._align_with_axis(yaw)
        was_in_rock = False
        first_face, is_in_rock = math.floor(_get_axis_coordinate(self._controls.pose, yaw)) + 1, False
        for face in range(first_face, first_face + length):
            if self._should_stop():
                return True
            is_in_rock = is_in_rock and not has_lava_color(self._controls.observation)
            if is_in_rock and self._mine_tunnel_face(yaw, face):
                if self._is_target_visible():
                    return True
                continue
            mined_count, placed_count = self._count_mined_blocks(), self._count_placed_blocks()
            if self._check_face_for_lava(yaw, face) or not self._advance_to_coordinate(
                yaw, face + _WALL_CONTACT_OFFSET - 0.01
            ):
                self._is_target_visible()  # the obstacle may be the target
                return False
            is_in_rock = self._count_mined_blocks() - mined_count >= 2
            is_open = self._count_mined_blocks() == mined_count or self._count_placed_blocks() > placed_count
            if is_open and (was_in_rock or face - first_face >= min(_CAVE_ENTRY_LENGTH, length) - 1):
                self.has_entered_cave = self._stops_in_caves
            was_in_rock |= is_in_rock
            if (is_in_rock or face % 2) and self._scan_sides_for_target(yaw):
                return True
        return self._advance_to_coordinate(yaw, first_face + length - 1 + _WALL_CONTACT_OFFSET - 0.01)

    def climb_to_level(self, y: int, until_surface: bool) -> bool:
        """Climb to `y`, or beyond it `until_surface`: mine upward, jump, and place a filler block below."""
        controls = self._controls
        wait_until_stationary(controls)
        yaw = self._align_with_axis(controls.pose.yaw)
        if not any(map(controls.count_items, FILLER_BLOCKS)):  # mine some from the wall
            self._advance_to_coordinate(
                yaw, math.floor(_get_axis_coordinate(controls.pose, yaw)) + 2 + _WALL_CONTACT_OFFSET - 0.01
            )
            controls.wait_ticks(PICKUP_DELAY + controls.report_delay + 1)
        for axis in (yaw, yaw + 90):
            self._sneak_to_coordinate(axis, math.floor(_get_axis_coordinate(controls.pose, axis)) + 0.5)
        stall_count, has_ceiling = 0, True
        while stall_count < 4 and (controls.pose.y < y - 0.5 or until_surface):
            height = controls.pose.y
            # Attacking air wastes ticks, so in an open shaft, mine only after a jump hits a ceiling.
            has_ceiling = (
                has_ceiling or stall_count > 0 or height >= y - 0.5
            ) and self._mine_block_unless_sky(-90, yaw)
            if has_ceiling and self._seal_lava_overhead(yaw):
                return False
            if has_ceiling and until_surface:  # if that was the last block, its top is the surface
                y = max(y, round(height) + 3)
            if height >= y - 0.5 and not has_ceiling:
                return True
            filler_block = self._hold_filler_block()
            controls.turn_camera(90, yaw)
            if controls.wait_until(lambda: controls.pose.y > height + 1, 20, action=JUMP) and filler_block:  # noqa: B023
                controls.send_action(Action(use=True))
            wait_until_stationary(controls, ticks=10)
            stall_count = stall_count + 1 if controls.pose.y < height + 0.5 else 0
            if stall_count == 1 and "torch" in controls.observation.counters.get("use_item", {}):
                self._break_torch_at_feet(yaw)
        return stall_count < 4

    def dig_stairs(self, yaw: float) -> bool:
        """Walk along `yaw`, jump up steps, and mine one when blocked. Stop before lava.

        It needs no filler, which bare hands may not get.
        """
        controls = self._controls
        wait_until_stationary(controls)
        yaw, free_distance, miss_count = self._align_with_axis(yaw), 0.0, 0
        for _ in range(_MAX_STAIR_JUMPS):
            start, guard = controls.pose, LavaGuard(controls)
            controls.turn_camera(WALKING_PITCH, yaw)
            is_walking = all(
                guard.take_step(Action(forward=True))[0] > STILL for _ in range(_STAIR_WALK_TICKS)
            )
            if guard.lava_columns:
                controls.repeat_action(Action(sneak=True), 3)
                return False
            has_headroom = is_walking or self._jump_forward(guard)
            distance = _get_axis_coordinate(controls.pose, yaw) - _get_axis_coordinate(start, yaw)
            if is_walking or controls.pose.y > start.y + 0.5:
                free_distance, miss_count = free_distance + distance, 0
                if self._is_stop_requested() or (
                    free_distance > _MIN_FREE_DISTANCE and self._check_sky_at_angle(-90, yaw)
                ):
                    return True
                continue
            is_mined = self._mine_block_unless_sky(_STAIR_PITCH if has_headroom else -90, yaw)
            if self._is_lava_at_crosshair():
                self._retreat_from_lava(yaw)
                return False
            free_distance, miss_count = 0, 0 if is_mined else miss_count + 1
            if miss_count == 2:
                return False
        return False

    def dig_to_block(self, cell: Cell) -> bool:
        """Tunnel to the column beside `cell`, then climb or descend until it is at head or foot level."""
        x, _, z = subtract_cells(cell, get_cell(self._controls.pose.position))
        minor, major = sorted([(abs(x), 270 if x > 0 else 90), (abs(z), 0 if z > 0 else 180)])
        for length, yaw in minor, (major[0] - 1, major[1]):
            if length > 0 and not self.dig_tunnel(yaw, length):
                return False
        if self._should_stop():
            return True
        if cell[1] > self._controls.pose.y + 1.5:
            return self.climb_to_level(cell[1] - 1, until_surface=False)
        return (
            self.dig_shaft(level) if (level := max(cell[1] + 1, LAVA_LEVEL)) < self._controls.pose.y else True
        )

    def enter_hole(self, x: float, z: float, contains_lava: Callable[[], bool]) -> bool:
        """Drop into the hole at `x`, `z`, unless `contains_lava()` or lava is next to it and will flow in."""
        controls, rim = self._controls, self._controls.pose.position
        centre = math.floor(x) + 0.5, rim[1], math.floor(z) + 0.5  # only the centre fits the player
        if is_at_lava_level := rim[1] < LAVA_LEVEL + 0.5:  # the bottom is visible only from the edge
            walk_to(controls, centre, ticks=round(_SNEAK_TICKS_PER_BLOCK * math.dist(rim, centre)))
            controls.turn_camera(_BRIDGE_PITCH, controls.pose.yaw)
        lava_columns = find_lava_columns(controls.observation, rim[1])
        if any(math.dist(column, get_column((x, z))) <= 1 for column in lava_columns) or contains_lava():
            walk_to(controls, rim)
            return False
        walk_to(controls, centre, ticks=16, may_descend=True)
        if is_at_lava_level:  # lava may be flowing into the hole
            controls.wait_until(lambda: controls.pose.y < rim[1] - 0.9, 6)
            walk_to(controls, rim, ticks=24, may_descend=True)
        return True

    def _seal_lava_overhead(self, yaw: float) -> bool:
        """If the block just mined overhead has uncovered lava, place one under it, and return True."""
        controls = self._controls
        if not self._is_lava_at_crosshair():
            return False
        if self._hold_filler_block():
            controls.turn_camera(_SEAL_PITCH, yaw)
            controls.tap_buttons(Action(use=True))
        return True

    def _break_torch_at_feet(self, yaw: float) -> None:
        """Hit the floor and each wall of the player's cell, because no block can replace a torch."""
        for pitch, yaw_offset in ((90, 0), *((_WALL_TORCH_PITCH, offset) for offset in range(0, 360, 90))):
            self._controls.turn_camera(pitch, yaw + yaw_offset)
            self._controls.repeat_action(Action(attack=True), _MINING_COOLDOWN_TICKS)

    def _should_stop(self) -> bool:
        """Return True on request, in a cave, or once the pickaxe is exhausted and another is needed."""
        observation = self._controls.observation
        is_pickaxe_exhausted = self._pickaxe not in (None, *observation.inventory) or (
            self._keeps_reserve and _is_at_durability_reserve(observation.held)
        )
        return self._is_stop_requested() or is_pickaxe_exhausted or self.has_entered_cave

    def _align_with_axis(self, yaw: float) -> float:
        """Return the axis yaw nearest to `yaw`, after centring the player in its cell across that axis."""
        yaw = 90.0 * round(yaw / 90)
        self._sneak_to_coordinate(
            yaw + 90, math.floor(_get_axis_coordinate(self._controls.pose, yaw + 90)) + 0.5
        )
        return yaw

    def _straddle_cell_boundary(self, yaw: float) -> bool:
        self._align_with_axis(yaw)
        boundary = round(_get_axis_coordinate(self._controls.pose, yaw) + 0.19)
        if not self._sneak_to_coordinate(yaw, boundary):
            self._advance_to_coordinate(yaw, boundary)
        return self._sneak_to_coordinate(yaw, boundary)

    def _sneak_to_coordinate(self, yaw: float, coordinate: float) -> bool:
        """Sneak to `coordinate` on the axis of `yaw`, facing any axis. Return whether it was reached."""
        controls = self._controls
        controls.turn_camera(controls.pose.pitch, 90.0 * round(controls.pose.yaw / 90))
        keys = ("forward", "right", "back", "left")
        for _ in range(16):
            gap = coordinate - _get_axis_coordinate(controls.pose, yaw)
            if abs(gap) < 0.1:
                return True
            key = keys[round(camera.wrap_degrees(yaw + 180 * (gap < 0) - controls.pose.yaw) / 90) % 4]
            controls.send_action(Action(sneak=True, **{key: True}))
        return False

    def _advance_to_coordinate(self, yaw: float, coordinate: float) -> bool:
        """Walk along `yaw` to `coordinate`, mining walls and bridging gaps. Return whether it was reached."""
        controls = self._controls
        controls.turn_camera(_TUNNEL_PITCH, yaw)
        timeout_ticks, height = self._hold_pickaxe(), controls.pose.y
        stationary_ticks, mined_count, ticks_since_wall = 0, self._count_mined_blocks(), math.inf
        for _ in range(12 * timeout_ticks):
            before = _get_axis_coordinate(controls.pose, yaw)
            if before >= coordinate or controls.pose.y < height - 0.5:  # unsupported gravel can collapse
                return before >= coordinate
            is_at_wall = abs(before % 1 - _WALL_CONTACT_OFFSET) < 0.01 and stationary_ticks > 0
            ticks_since_wall = 0 if is_at_wall else ticks_since_wall + 1
            # The player overhangs its cell by up to 0.3, so it can fall only in this part of a cell.
            may_fall = before % 1 < 0.32
            controls.send_action(Action(forward=True, sneak=may_fall, attack=ticks_since_wall < 6))
            stationary_ticks = (
                stationary_ticks + 1 if _get_axis_coordinate(controls.pose, yaw) - before < 0.01 else 0
            )
            if self._count_mined_blocks() > mined_count:
                stationary_ticks, mined_count, timeout_ticks = (
                    min(stationary_ticks, 1),
                    self._count_mined_blocks(),
                    self._hold_pickaxe(),
                )
                if has_lava_color(controls.observation):  # the block may have held it back
                    if self._check_face_for_lava(yaw, math.floor(before) + 2):
                        return False
                    controls.turn_camera(_TUNNEL_PITCH, yaw)
            if is_at_wall and stationary_ticks > timeout_ticks:
                return False
            if not is_at_wall and stationary_ticks > 2:
                if not self._place_bridge_block(yaw):
                    return False
                stationary_ticks = 0
        return False

    def _mine_tunnel_face(self, yaw: float, face: int) -> bool:
        """Mine the two blocks at coordinate `face`. Return False if either is missing or does not break."""
        controls = self._controls
        # Aim at the lower block's top, so that the ray misses the floor if that block is absent.
        for inset, height in ((0.0, EYE_HEIGHT), (0.8, 0.95)):
            timeout_ticks, mined_count = self._hold_pickaxe(), self._count_mined_blocks()
            while self._count_mined_blocks() == mined_count:
                pose, timeout_ticks = controls.pose, timeout_ticks - 1
                gap = face - _get_axis_coordinate(pose, yaw)
                if timeout_ticks < 0 or gap > _MAX_CUT_DISTANCE:
                    return False
                pitch = math.degrees(math.atan2(pose.eye_height - height, gap + inset))
                controls.send_action(
                    replace(_create_attack_action(pose, pitch, yaw), sneak=True, forward=gap > _CUT_DISTANCE)
                )
        return True

    def _place_bridge_block(self, yaw: float) -> bool:
        """From over an edge, extend the floor along `yaw`. Return whether a block was placed."""
        controls = self._controls
        if not self._hold_filler_block():
            return False
        initial_count = self._count_placed_blocks()
        controls.turn_camera(_BRIDGE_PITCH, yaw + 180)
        controls.send_action(Action(sneak=True, use=True))
        controls.turn_camera(_TUNNEL_PITCH, yaw)
        is_placed = controls.wait_until(
            lambda: self._count_placed_blocks() > initial_count, controls.report_delay
        )
        self._hold_pickaxe()
        return is_placed

    def _check_face_for_lava(self, yaw: float, face: int) -> bool:
        """Retreat and return True if lava up to coordinate `face` is above the floor that a bridge has."""
        controls = self._controls
        controls.turn_camera(_ABOVE_HORIZON_PITCH if controls.pose.y >= LAVA_LEVEL else 30, yaw)
        if is_blocked := self._is_lava_visible() or self._is_lava_at_feet(yaw, face):
            self._retreat_from_lava(yaw)
        return is_blocked

    def _is_lava_at_feet(self, yaw: float, face: int) -> bool:
        controls = self._controls
        controls.turn_camera(_LAVA_CHECK_PITCH, yaw)
        view, cell_count = controls.observation, face - math.floor(_get_axis_coordinate(controls.pose, yaw))
        path = {get_column(camera.offset_position(view.pose, yaw, 1 + index)) for index in range(cell_count)}
        if not (columns := path & find_lava_columns(view, view.pose.y, min_fraction=0.1)):
            return False
        controls.repeat_action(Action(sneak=True), 2)
        return not all(is_lava_below_feet(view, controls.observation, column) for column in columns)

    def _retreat_from_lava(self, yaw: float) -> None:
        """Walk back from lava that was uncovered toward `yaw`, beyond where it will flow."""
        self._controls.turn_camera(WALKING_PITCH, yaw + 180)
        guard = LavaGuard(self._controls)
        for _ in range(_RETREAT_TICKS):
            guard.take_step(Action(forward=True, sneak=True))

    def _scan_sides_for_target(self, yaw: float) -> bool:
        """Return whether the target is visible to either side. A cave exposes more rock than a tunnel."""
        for yaw_offset in (-70, 70):
            self._controls.turn_camera(15, yaw + yaw_offset)
            if self._is_target_visible():
                return True
        return False

    def _jump_forward(self, guard: LavaGuard) -> bool:
        """Jump at a wall, without walking on from its top. Return whether there was headroom."""
        has_headroom = guard.take_step(Action(forward=True, jump=True))[1] > DRY_RISE
        for _ in range(_JUMP_TICKS):
            guard.take_step(Action(forward=True, sneak=True))
        self._wait_for_landing(Action(sneak=True))
        return has_headroom

    def _is_lava_at_crosshair(self) -> bool:
        colors = self._controls.observation.frame[_CROSSHAIR_REGION]
        brightened = 2 * np.minimum(colors, 127)  # the underside of lava is drawn at half brightness
        return bool((is_lava(colors) | is_lava(brightened)).mean() > 0.3)

    def _check_sky_at_angle(self, pitch: float, yaw: float) -> bool:
        self._controls.turn_camera(pitch, yaw)
        return bool(find_sky(self._controls.observation.frame[_CROSSHAIR_REGION]).mean() > 0.5)

    def _mine_block_unless_sky(self, pitch: float, yaw: float) -> bool:
        """Call `_mine_block` unless the sky is there, which bare hands would attack for 160 ticks."""
        return not self._check_sky_at_angle(pitch, yaw) and self._mine_block(pitch, yaw)

    def _mine_block(self, pitch: float, yaw: float) -> bool:
        """Mine one block at `pitch` and `yaw`, and return whether one broke."""
        controls = self._controls
        timeout_ticks, mined_count = self._hold_pickaxe(), self._count_mined_blocks()
        for _ in range(timeout_ticks + 2):  # 2 ticks for the turn
            controls.send_action(_create_attack_action(controls.pose, pitch, yaw))
            if self._count_mined_blocks() > mined_count:
                return True
        return False

    def _wait_for_landing(self, action: Action) -> bool:
        controls, level_ticks = self._controls, 0
        for _ in range(45):
            level_ticks = level_ticks + 1 if step_and_measure(controls, action)[1] == 0 else 0
            if level_ticks == 2:
                return True
        return False

    def _hold_filler_block(self) -> str | None:
        if filler_block := next(filter(self._controls.count_items, FILLER_BLOCKS), None):
            hold_item(self._controls, [filler_block])
        return filler_block

    def _hold_pickaxe(self) -> int:
        """Hold the pickaxe, and return the timeout in ticks for mining a common block with it."""
        controls = self._controls
        pickaxe = (
            self._pickaxe
            if self._pickaxe in controls.observation.inventory
            else select_pickaxe(controls.observation.inventory)
        )
        if pickaxe and not ((held := controls.observation.held) and held.item == pickaxe):
            hold_item(controls, [pickaxe])
        common_blocks = ("stone", "gravel", "coal_ore" if pickaxe else "dirt")
        return (
            max(mining_ticks(block, pickaxe) for block in common_blocks)
            + _MINING_COOLDOWN_TICKS
            + controls.report_delay
        )

    def _select_valuable_pickaxe(self) -> str | None:
        """Return a valuable pickaxe above its reserve, or None. Damage is reported only for a held item."""
        controls = self._controls
        for pickaxe in filter(controls.count_items, _VALUABLE_PICKAXES):
            hold_item(controls, [pickaxe])
            if not _is_at_durability_reserve(controls.observation.held):
                return pickaxe
        return None

    def _count_placed_blocks(self) -> int:
        """The inventory would miss a placement while a mined block is picked up."""
        use_counts = self._controls.observation.counters.get("use_item", {})
        return sum(use_counts.get(block, 0) for block in FILLER_BLOCKS)

    def _count_mined_blocks(self) -> int:
        return sum(self._controls.observation.counters.get("mine_block", {}).values())
