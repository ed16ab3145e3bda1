import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.game import Action, ItemStack
from rocket_agent.rules import find_recipes, get_stack_size
from rocket_agent.rules.screens import CHEST, CRAFTING_TABLE, FURNACE, INVENTORY
from rocket_agent.worlds.voxel.screens import Chest, Furnace, Inventory, Screens

LOG, PLANKS = "oak_log", "oak_planks"
OUTSIDE = (20, 20)


class ScreenDriver:
    """Sends mouse and key input to a screen. A target is a slot index or a pixel position."""

    def __init__(self, layout=INVENTORY, stacks=()):
        self.inventory, self.crafted, self.thrown = Inventory(), Counter(), []
        for slot, stack in dict(stacks).items():
            self.inventory.slots[slot] = ItemStack(*stack)
        self.screens = Screens(self.inventory, self.record_crafting, self.thrown.append)
        self.layout, self.previous, self.tick = layout, Action(), 0
        self.container = {FURNACE: Furnace(), CHEST: Chest()}.get(layout)
        if self.container:
            self.screens.open_container(self.container)
        else:
            self.screens.open_inventory() if layout is INVENTORY else self.screens.open_table()
        self.menu = self.screens.menu

    def record_crafting(self, group, name, amount):
        assert group == "craft_item"
        self.crafted[name] += amount

    def send_action(self, target=None, **keys):
        mouse = self.screens.mouse
        x, y = self.layout.centres[target] if isinstance(target, int) else target or (mouse.x, mouse.y)
        action = Action(yaw=0.15 * (x - mouse.x), pitch=0.15 * (y - mouse.y), **keys)
        self.screens.step(action, self.previous, self.tick)
        self.previous, self.tick = action, self.tick + 1

    def click_target(self, target, button="attack", sneak=False, idle_ticks=5):
        self.send_action(target, sneak=sneak, **{button: True})
        for _ in range(idle_ticks):
            self.send_action(sneak=sneak)

    def get_stacks(self):
        inputs = self.container.slots if self.container else self.menu.grid
        return [stack for stack in (*self.inventory.slots, *inputs, self.menu.carried) if stack]

    def count_items(self):
        return sum((Counter({s.item: s.quantity}) for s in (*self.get_stacks(), *self.thrown)), Counter())


@pytest.mark.parametrize(
    ("layout", "point", "slot"),
    [
        (INVENTORY, (392, 247), 8),
        (INVENTORY, (248, 189), 9),
        (INVENTORY, (356, 141), 39),
        (INVENTORY, (394, 133), 40),
        (CRAFTING_TABLE, (306, 158), 44),
        (CRAFTING_TABLE, (364, 140), 45),
        (FURNACE, (296, 158), 37),
        (FURNACE, (356, 140), 38),
        (CHEST, (392, 158), 62),
    ],
)
def test_slot_positions_match_minecraft(layout, point, slot):
    x, y = point
    assert layout.find_slot(x - 9, y - 9) == layout.find_slot(x + 8.9, y + 8.9) == slot
    assert layout.find_slot(x + 9, y) != slot


def test_right_click_takes_half_and_places_one():
    driver = ScreenDriver(stacks={0: (LOG, 5)})
    driver.click_target(0, "use")
    driver.click_target(9, "use")
    assert [driver.menu[0], driver.menu[9], driver.menu.carried] == [(LOG, 2, 0), (LOG, 1, 0), (LOG, 2, 0)]


def test_left_click_merges_equal_items_and_swaps_others():
    driver = ScreenDriver(stacks={0: (LOG, 10), 1: (LOG, 60), 2: ("stick", 3)})
    for slot in range(3):
        driver.click_target(slot)
    assert driver.inventory.slots[:3] == [None, (LOG, 64, 0), (LOG, 6, 0)]
    assert driver.menu.carried == ("stick", 3, 0)


@pytest.mark.parametrize(("idle_ticks", "carried"), [(3, (LOG, 9, 0)), (4, None)])
def test_double_click_within_five_ticks_collects_items(idle_ticks, carried):
    driver = ScreenDriver(stacks={0: (LOG, 2), 20: (LOG, 7)})
    driver.click_target(0, idle_ticks=idle_ticks)
    driver.click_target(0)
    assert driver.menu.carried == carried


@pytest.mark.parametrize(("button", "count_per_slot"), [("attack", 3), ("use", 1)])
def test_drag_distributes_stack(button, count_per_slot):
    driver = ScreenDriver(stacks={0: (LOG, 10)})
    driver.click_target(0)
    for target in (9, (250, 190), 10, 11):
        driver.send_action(target, **{button: True})
    driver.send_action()
    assert driver.inventory.slots[9:12] == [(LOG, count_per_slot, 0)] * 3
    assert driver.menu.carried.quantity == 10 - 3 * count_per_slot


def test_only_click_outside_panel_drops_items():
    driver = ScreenDriver(stacks={0: (LOG, 5)})
    driver.click_target(0)
    driver.click_target((235, 100))
    driver.click_target(OUTSIDE, "use")
    driver.click_target(OUTSIDE)
    assert driver.thrown == [(LOG, 1, 0), (LOG, 4, 0)]


def test_keys_are_handled_before_cursor_motion():
    driver = ScreenDriver(stacks={9: (LOG, 5), 3: ("stick", 2)})
    driver.send_action(9)
    driver.send_action(3, hotbar=3)
    driver.send_action(drop=True)
    assert [driver.menu[3], driver.menu[9], *driver.thrown] == [(LOG, 4, 0), ("stick", 2, 0), (LOG, 1, 0)]


def test_click_crafts_once_and_shift_click_crafts_all():
    driver = ScreenDriver(stacks={0: (LOG, 5)})
    for slot in (0, 36, 40, 40):
        driver.click_target(slot)
    assert driver.menu.carried == (PLANKS, 8, 0)
    driver.click_target(40, sneak=True)
    assert driver.menu[8] == (PLANKS, 12, 0)
    assert driver.crafted == {PLANKS: 20}


def test_cake_recipe_returns_buckets():
    driver = ScreenDriver(CRAFTING_TABLE)
    driver.menu.grid = [
        ItemStack(item) for item in ["milk_bucket"] * 3 + ["sugar", "egg", "sugar"] + ["wheat"] * 3
    ]
    driver.click_target(45)
    assert driver.count_items() == {"cake": 1, "bucket": 3}


def test_shift_click_routes_ore_and_fuel_to_furnace_slots():
    driver = ScreenDriver(FURNACE, {0: ("coal", 2), 1: ("iron_ore", 3), 2: ("dirt", 1)})
    for slot in range(3):
        driver.click_target(slot, sneak=True)
    assert driver.container.slots == [("iron_ore", 3, 0), ("coal", 2, 0), None]
    assert driver.menu[9] == ("dirt", 1, 0)


def test_close_returns_grid_and_carried_items():
    driver = ScreenDriver(stacks={5: (LOG, 5)})
    driver.click_target(5)
    driver.click_target(36, "use")
    driver.send_action(inventory=True)
    assert not driver.screens.is_open
    assert driver.inventory.slots[0] == (LOG, 5, 0)


def build_input_strategy(layout):
    container_slots = range(36, len(layout.centres))
    targets = st.sampled_from(
        [
            0,
            1,
            2,
            3,
            8,
            9,
            *container_slots[:5],
            container_slots[-1],
            container_slots[-1],
            OUTSIDE,
            (235, 100),
            None,
        ]
    )
    keys = st.sampled_from(
        [{}] * 4
        + [{"attack": True}, {"use": True}] * 3
        + [{"attack": True, "sneak": True}, {"attack": True, "use": True}, {"sneak": True}]
        + [{"drop": True}, {"hotbar": 0}, {"hotbar": 8}]
    )
    return st.tuples(st.just(layout), st.lists(st.tuples(targets, keys), min_size=40, max_size=120))


INPUT_SEQUENCES = st.sampled_from([INVENTORY, CRAFTING_TABLE, FURNACE, CHEST]).flatmap(build_input_strategy)
INITIAL_STACKS = {0: (LOG, 40), 1: (LOG, 64), 2: ("egg", 16), 3: ("iron_axe", 1, 7), 9: (PLANKS, 63)}


@settings(max_examples=100, derandomize=True, deadline=None)
@given(INPUT_SEQUENCES, st.booleans())
def test_random_input_conserves_items(input_sequence, full):
    layout, inputs = input_sequence
    driver = ScreenDriver(layout, (dict.fromkeys(range(36), ("dirt", 64)) if full else {}) | INITIAL_STACKS)
    driver.menu[36] = ItemStack(LOG, 3)
    expected = driver.count_items()
    for target, keys in inputs:
        driver.send_action(target, **keys)
        assert all(0 < stack.quantity <= get_stack_size(stack.item) for stack in driver.get_stacks())
    driver.screens.close()

    expected.update(driver.crafted)
    for item, crafted_count in driver.crafted.items():
        recipe = next(r for r in find_recipes(item) if r.ingredients[0] & {LOG, PLANKS})
        (ingredient,) = recipe.ingredients[0] & {LOG, PLANKS}
        expected[ingredient] -= crafted_count * len(recipe.ingredients) / recipe.result.quantity
    assert driver.count_items() == expected
    assert ("iron_axe", 1, 7) in driver.get_stacks() + driver.thrown


@settings(max_examples=30, derandomize=True, deadline=None)
@given(INPUT_SEQUENCES)
def test_snapshot_round_trip_at_every_tick(input_sequence):
    layout, inputs = input_sequence
    reference, restored = ScreenDriver(layout, INITIAL_STACKS), ScreenDriver(layout, INITIAL_STACKS)
    for target, keys in inputs:
        reference.send_action(target, **keys)
        restored.send_action(target, **keys)
        serialized = json.dumps(restored.screens.snapshot())
        restored.screens = Screens(restored.inventory, restored.record_crafting, restored.thrown.append)
        restored.screens.restore(json.loads(serialized), restored.container)
    restored.menu = restored.screens.menu
    assert (restored.get_stacks(), restored.thrown) == (reference.get_stacks(), reference.thrown)
