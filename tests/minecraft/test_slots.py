"""Slot inference from MineRL's reports, compared with the voxel world's true slots."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.game import INVENTORY_SLOTS, Action, ItemStack
from rocket_agent.player import Player
from rocket_agent.scene import Scene
from rocket_agent.tools.crafting import Crafter
from rocket_agent.worlds.minecraft.slots import SlotTracker
from rocket_agent.worlds.voxel.world import VoxelWorld


class InferredSlotsWorld(VoxelWorld):
    """Reports the slots that a `SlotTracker` infers from the information that MineRL sends."""

    def reset(self, seed, scene):
        self.truth = super().reset(seed, scene)
        self.tracker = SlotTracker(list(filter(None, self.truth.slots)))
        return self.truth

    def step(self, action):
        self.tracker.record_action(action, self.truth.screen_open)
        truth = self.truth = super().step(action)
        screen = truth.frame if truth.screen_open else None
        slots = self.tracker.update_slots(
            list(filter(None, truth.slots)), truth.held and truth.held.item, screen
        )
        return replace(truth, slots=slots)


def create_player(inventory, seed=0):
    world = InferredSlotsWorld()
    return world, Player(world, world.reset(seed, Scene(inventory=inventory, biome="plains")))


@pytest.mark.parametrize("seed", [0, 5])
def test_crafter_handles_identical_stacks(seed):
    world, player = create_player({"oak_log": 2, "dirt": 64 * 9, "cobblestone": 128, "coal": 1}, seed)
    crafter = Crafter(player)
    for item, count in [("oak_planks", 8), ("stick", 4), ("crafting_table", 1), ("stone_pickaxe", 2)]:
        crafter.craft_item(item, count)
        assert player.observation.slots == world.truth.slots
    for item in ("coal", "stone_pickaxe", "cobblestone"):
        crafter.equip_item(item)
        assert player.wait(4, "test").slots == world.truth.slots


def test_order_preserving_swap_is_tracked():
    world, player = create_player({"dirt": 1})
    world.command("/replaceitem entity @s container.20 coal")
    player.act(Action(inventory=True), "test")
    player.wait(4, "test")
    assert player.observation.slots[20] == ItemStack("coal")  # which only the screen could show
    Crafter(player).equip_item("coal")
    assert player.wait(4, "test").slots[:2] == (ItemStack("dirt"), ItemStack("coal"))


def test_held_item_corrects_assignment():
    world, player = create_player({"dirt": 1})
    world.command("/replaceitem entity @s hotbar.6 coal")
    assert player.wait(4, "test").slots[1] == ItemStack("coal")  # where a pickup would be
    player.act(Action(hotbar=6), "test")
    assert player.wait(4, "test").slots == world.truth.slots


stacks = st.builds(ItemStack, st.sampled_from(["dirt", "coal", "stick"]), st.integers(1, 3))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.lists(stacks, max_size=INVENTORY_SLOTS), max_size=4))
def test_assignment_preserves_stacks_and_order(reports):
    tracker = SlotTracker([])
    for report in reports:
        tracker.record_action(Action(), screen_open=False)
        slots = tracker.update_slots(report, None, None)
        assert len(slots) == INVENTORY_SLOTS
        assert list(filter(None, slots)) == report


def test_hovered_slot_is_not_assumed_occupied_after_opening_station():
    world, player = create_player({})
    world.command("/setblock ~ ~1 ~1 crafting_table")
    for slot, item in (19, "flint"), (30, "feather"):
        world.command(f"/replaceitem entity @s container.{slot} {item}")
    player.repeat_action(Action(use=True), 2, "test")
    assert player.wait(8, "test").slots == world.truth.slots
