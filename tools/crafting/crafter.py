"""The scripted controller for crafting, smelting and equipping."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import NamedTuple

from pydantic import BaseModel

from rocket_agent.errors import StepError
from rocket_agent.game import Cell, ItemStack, Vector
from rocket_agent.player import Player
from rocket_agent.rules import SMELTING, SMELTING_TICKS, expand_tag
from rocket_agent.rules.screens import (
    CRAFTING_TABLE,
    FIRST_INPUT,
    FURNACE,
    FURNACE_FUEL,
    FURNACE_INPUT,
    INVENTORY,
    Layout,
)
from rocket_agent.tools.controllers.equipment import empty_hand, hold_item
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.movement import wait_until_stationary
from rocket_agent.tools.controllers.screen import (
    IDLE_CURSOR_POSITION,
    ScreenController,
    close_unknown_screen,
    open_inventory,
    use_screen,
)
from rocket_agent.tools.crafting.batches import Batch, FurnaceLoad, plan_batches, plan_furnace_load
from rocket_agent.tools.crafting.stations import (
    Station,
    collect_station,
    open_station,
    place_block_in_cell,
    place_station,
)


class PendingSmelt(NamedTuple):
    """The state of a wait at a fully fuelled furnace. The wait may be long, so it can be checkpointed."""

    product: str
    quantity: int
    initial_count: int
    deadline: int
    remaining_count: int


class CrafterSnapshot(BaseModel):
    """Field names, and the order of the two tuples' fields, are stored in checkpoints."""

    station: Station | None
    finish_tick: int | None
    pending_smelt: PendingSmelt | None
    borrowed_station: Station | None = None


class _SmeltPaused(Exception):
    """Unwinds `Crafter.smelt_item` without closing the furnace's screen."""


class Crafter:
    """Crafts, smelts and equips with `player`, from observations alone. Every failure raises `StepError`.

    A table or furnace is placed from the inventory when it is needed. It stays until the other is needed or
    until `retrieve_station`, which must be called before moving away. `on_left` is called with each
    station that is abandoned.
    """

    def __init__(self, player: Player, on_left: Callable[[Station], None] = lambda station: None) -> None:
        self._controls, self._on_left = InputController(player), on_left
        self._station: Station | None = None
        self._finish_tick: int | None = None  # the tick at which the last operation completed
        self.pending_smelt: PendingSmelt | None = None
        self.borrowed_station: Station | None = None  # stands in the world; used until `retrieve_station`

    def create_snapshot(self) -> CrafterSnapshot:
        """Return the crafter's state, for a checkpoint."""
        return CrafterSnapshot(
            station=self._station,
            finish_tick=self._finish_tick,
            pending_smelt=self.pending_smelt,
            borrowed_station=self.borrowed_station,
        )

    def restore_snapshot(self, snapshot: CrafterSnapshot) -> None:
        """Continue from `snapshot`. If it has a `pending_smelt`, the next `smelt_item` continues that."""
        self._station, self._finish_tick = snapshot.station, snapshot.finish_tick
        self.pending_smelt, self.borrowed_station = snapshot.pending_smelt, snapshot.borrowed_station

    def reset_after_death(self) -> None:
        """Abandon any station and furnace load, because the player has respawned elsewhere."""
        self.abandon_station()
        self._finish_tick = self.pending_smelt = self.borrowed_station = None

    @property
    def stations(self) -> Counter[str]:
        """The stations that the crafter has placed and not yet collected or abandoned."""
        return Counter([self._station.item] if self._station else [])

    def equip_item(self, item_or_tag: str | None) -> None:
        """Hold `item_or_tag`, or if it is None, nothing that a click would place or damage."""
        controls = self._controls
        self.close_screen()
        if item_or_tag is None:
            empty_hand(controls)
            return
        if not controls.count_items(item_or_tag) and expand_tag(item_or_tag) & set(self.stations):
            self.retrieve_station()
        if not controls.wait_until(lambda: controls.count_items(item_or_tag) > 0, controls.report_delay):
            raise StepError(f"There is no {item_or_tag} in the inventory to hold.")
        hold_item(controls, expand_tag(item_or_tag))

    def craft_item(self, item_or_tag: str, count: int = 1) -> None:
        """Craft at least `count` more of `item_or_tag`, from ingredients in the inventory."""
        with self._acquire_control():
            for batch in plan_batches(
                self._controls.observation.inventory + self.stations, item_or_tag, count
            ):
                self._craft_batch(batch)

    def smelt_item(
        self, item_or_tag: str, count: int, fuel: str, should_pause: Callable[[], bool] = lambda: False
    ) -> None:
        """Make `count` more of `item_or_tag` in a furnace, and take back any `fuel` that did not burn.

        If `should_pause` returns True during the wait, this returns with the screen open and `pending_smelt`
        set. The next call then continues the same load.
        """
        controls = self._controls
        with suppress(_SmeltPaused):
            if pending := self.pending_smelt:
                self.pending_smelt = None
                is_open = controls.observation.screen_open  # a fight closes it
                with (
                    use_screen(controls, FURNACE, IDLE_CURSOR_POSITION)
                    if is_open
                    else self._open_screen(FURNACE) as screen
                ):
                    self._finish_smelt(screen, pending, should_pause)
                self._wait_for_product(ItemStack(pending.product, pending.quantity), pending.initial_count)
                count, self._finish_tick = pending.remaining_count, controls.tick
            with self._acquire_control():
                while count > 0:
                    load = plan_furnace_load(controls.observation.inventory, item_or_tag, count, fuel)
                    count -= load.source.quantity
                    self._smelt_load(load, count, should_pause)

    def wait_until_stationary(self) -> Vector:
        """Wait for the player to stop, and return its position."""
        wait_until_stationary(self._controls)
        return self._controls.pose.position

    def place_blocks(self, item: str, cells: Iterable[Cell]) -> None:
        """Place `item` in each of `cells`, in order, without moving."""
        for cell in cells:
            if not (held := self._controls.observation.held) or held.item not in expand_tag(item):
                self.equip_item(item)
            place_block_in_cell(self._controls, item, cell)

    def discard_stack(self, item: str) -> None:
        """Drop the largest stack of `item` behind the player, so that it is not picked up again."""
        controls = self._controls
        with self._acquire_control():
            pose = controls.pose
            controls.turn_camera(0, pose.yaw + 180)
            with self._open_screen(INVENTORY) as screen:
                screen.throw_stack(item)
            controls.turn_camera(pose.pitch, pose.yaw)

    def close_screen(self) -> None:
        """Close any open screen, keeping what was on the cursor and in the grid."""
        if self._controls.observation.screen_open:
            close_unknown_screen(self._controls)

    def retrieve_station(self) -> None:
        """Close any screen and collect the placed station. With neither, this takes no ticks."""
        self.close_screen()
        self.borrowed_station = None
        if self._station:
            with self._acquire_control():
                self._collect_station()
                self._controls.turn_camera(0, self._controls.pose.yaw)

    def abandon_station(self) -> None:
        """Forget the placed station, if there is one, so that no plan depends on it."""
        station, self._station = self._station, None
        if station:
            self._on_left(station)

    @contextmanager
    def _acquire_control(self) -> Iterator[None]:
        """Release the previous controller's keys, wait for its delayed reports, and close any screen."""
        controls = self._controls
        if controls.tick != self._finish_tick and not controls.observation.screen_open:
            controls.wait_ticks(controls.report_delay)
        self.close_screen()
        yield
        self._finish_tick = controls.tick

    def _craft_batch(self, batch: Batch) -> None:
        layout = CRAFTING_TABLE if batch.recipe.needs_table else INVENTORY
        cells = [FIRST_INPUT + row * layout.grid + column for row, column in batch.recipe.layout]
        with self._open_for_product(batch.product, layout) as screen:
            for item in dict.fromkeys(batch.items):
                targets = [cell for cell, used in zip(cells, batch.items, strict=True) if used == item]
                screen.distribute_items(item, targets, batch.craft_count)
            _require_capacity(screen, batch.product)
            # The server fills the result slot, and rejects a click before that.
            self._controls.wait_ticks(self._controls.report_delay)
            screen.take_stack(layout.result_slot)

    def _smelt_load(self, load: FurnaceLoad, remaining_count: int, should_pause: Callable[[], bool]) -> None:
        controls, source, fuels = self._controls, load.source, list(load.fuels)
        product = ItemStack(SMELTING[source.item], source.quantity)
        # The fuel can be the product, as with charcoal.
        burnt_count = sum(fuel.quantity for fuel in fuels if fuel.item == product.item)
        gain = product._replace(quantity=product.quantity - burnt_count)
        with self._open_for_product(gain, FURNACE) as screen:
            initial_count = controls.count_items(product.item)
            screen.distribute_items(source.item, [FURNACE_INPUT], source.quantity)
            if screen.get_free_capacity(product.item) < product.quantity:
                screen.take_stack(FURNACE_INPUT)
            _require_capacity(screen, product)
            screen.move_cursor_off_slots()
            deadline = controls.tick + source.quantity * SMELTING_TICKS + 2 * controls.confirmation_timeout
            while fuels and controls.tick < deadline and not screen.is_slot_empty(FURNACE_INPUT):
                if screen.is_slot_empty(FURNACE_FUEL):
                    fuel = fuels.pop(0)
                    screen.distribute_items(fuel.item, [FURNACE_FUEL], fuel.quantity)
                screen.move_cursor_off_slots()
            self._finish_smelt(
                screen,
                PendingSmelt(gain.item, gain.quantity, initial_count, deadline, remaining_count),
                should_pause,
            )

    def _finish_smelt(
        self, screen: ScreenController, pending_smelt: PendingSmelt, should_pause: Callable[[], bool]
    ) -> None:
        self.pending_smelt = None
        while self._controls.tick < pending_smelt.deadline and not screen.is_slot_empty(FURNACE_INPUT):
            if should_pause():
                self.pending_smelt = pending_smelt
                raise _SmeltPaused
            screen.move_cursor_off_slots()
        for slot in (FURNACE.result_slot, FURNACE_INPUT, FURNACE_FUEL):
            screen.take_stack(slot)
        self._controls.wait_ticks(self._controls.report_delay)

    @contextmanager
    def _open_for_product(self, product: ItemStack, layout: Layout) -> Iterator[ScreenController]:
        """Open the screen with `layout`, and after it closes, check that `product` is in the inventory."""
        controls = self._controls

        def count_crafted() -> int:
            return controls.observation.counters.get("craft_item", {}).get(product.item, 0)

        with self._open_screen(layout) as screen:
            initial_count, expected_total = (
                controls.count_items(product.item),
                count_crafted() + product.quantity,
            )
            yield screen
        self._wait_for_product(product, initial_count)
        # The slots change at once, but the statistic that judges a goal comes from the server.
        controls.wait_until(lambda: count_crafted() >= expected_total, controls.report_delay)

    def _wait_for_product(self, product: ItemStack, initial_count: int) -> None:
        controls = self._controls
        if not controls.wait_until(
            lambda: controls.count_items(product.item) >= initial_count + product.quantity
        ):
            received_count = controls.count_items(product.item) - initial_count
            raise StepError(
                f"Only {received_count} of {product.quantity} {product.item} reached the inventory."
            )

    def _open_screen(self, layout: Layout) -> AbstractContextManager[ScreenController]:
        if layout is INVENTORY:
            open_inventory(self._controls)
        elif self.borrowed_station and _is_at_station(self._controls, self.borrowed_station, layout):
            open_station(self._controls, self.borrowed_station)
        else:
            self._station = self._ensure_station(layout.name)
            try:
                open_station(self._controls, self._station)
            except StepError:
                self.abandon_station()
                raise
        return use_screen(self._controls, layout)

    def _ensure_station(self, item: str) -> Station:
        if self._station and self._station.item == item:
            return self._station
        if not self._controls.count_items(item):
            raise StepError(f"This needs a {item}, and there is none in the inventory.")
        self._collect_station()
        self.borrowed_station = None  # the player may move, or stand on the new one
        return place_station(self._controls, item)

    def _collect_station(self) -> None:
        try:
            if self._station and collect_station(self._controls, self._station):
                self._station = None
        finally:
            self.abandon_station()


def _is_at_station(controls: InputController, station: Station, layout: Layout) -> bool:
    return station.item == layout.name and math.dist(controls.pose.position, station.stand) < 2


def _require_capacity(screen: ScreenController, product: ItemStack) -> None:
    if screen.get_free_capacity(product.item) < product.quantity:
        raise StepError(f"The inventory has no room for {product.quantity} {product.item}.")
