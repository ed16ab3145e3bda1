import json

from rocket_agent.game import ItemStack
from rocket_agent.worlds.voxel.screens import Chest, Furnace, Inventory


def run_furnace(source, fuel, ticks, output=None):
    furnace = Furnace([ItemStack(*source), ItemStack(*fuel), output])
    for _ in range(ticks):
        furnace.advance_tick()
    return furnace


def test_add_stack_slot_priority():
    inventory = Inventory()
    inventory.slots[1] = inventory.slots[4] = ItemStack("dirt", 60)
    inventory.selected = 4
    inventory.add_stack(ItemStack("dirt", 5))
    assert (inventory.slots[1].quantity, inventory.held.quantity) == (61, 64)
    assert inventory.add_stack(ItemStack("dirt", 5)) == 0
    assert inventory.slots[0] == ItemStack("dirt", 2)


def test_add_stack_returns_excess_count():
    assert Inventory().add_stack(ItemStack("egg", 36 * 16 + 3)) == 3


def test_damage_breaks_only_items_with_durability():
    inventory = Inventory()
    inventory.add_stack(ItemStack("wooden_pickaxe"))
    assert [inventory.damage_held(1) for _ in range(59)] == [False] * 58 + [True]
    inventory.add_stack(ItemStack("stick"))
    assert not inventory.damage_held(100)
    assert inventory.held == ItemStack("stick")


def test_smelting_takes_200_ticks():
    assert run_furnace(("beef", 1), ("coal", 1), 199).slots[2] is None
    assert run_furnace(("beef", 1), ("coal", 1), 200).slots == [None, None, ItemStack("cooked_beef")]


def test_two_planks_smelt_exactly_three_items():
    furnace = run_furnace(("iron_ore", 4), ("oak_planks", 2), 900)
    assert furnace.slots == [ItemStack("iron_ore"), None, ItemStack("iron_ingot", 3)]
    assert not furnace.is_lit


def test_blocked_output_prevents_ignition():
    assert not run_furnace(("beef", 1), ("coal", 1), 5, output=ItemStack("glass")).is_lit


def test_lava_fuel_returns_bucket():
    assert run_furnace(("sand", 1), ("lava_bucket", 1), 1).slots[1] == ItemStack("bucket")


def test_container_json_round_trip():
    chest = Chest()
    chest.slots[26] = ItemStack("shears", 1, 9)
    for container in (chest, run_furnace(("sand", 3), ("coal", 2), 250)):
        assert type(container).from_snapshot(json.loads(json.dumps(container.snapshot()))) == container
