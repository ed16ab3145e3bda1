from dataclasses import replace
from random import Random

import numpy as np
import pytest

from rocket_agent.errors import StepError
from rocket_agent.game import BUTTONS, Action, ItemStack
from rocket_agent.player import Player
from rocket_agent.rules.screens import DEGREES_PER_PIXEL, RECIPE_BOOK_SHIFT
from rocket_agent.scene import Scene
from rocket_agent.tools.crafting import Crafter
from rocket_agent.worlds.voxel.world import VoxelWorld

PICKAXE_MATERIALS = {"oak_planks": 3, "stick": 2, "crafting_table": 1}
FLAT_GROUND = ["/fill ~-6 ~-4 ~-6 ~6 ~-1 ~6 dirt", "/fill ~-6 ~ ~-6 ~6 ~5 ~6 air"]
CANOPY = "/fill ~-3 ~2 ~-3 ~3 ~2 ~3 oak_leaves"
ROCK = "/fill ~-3 ~-1 ~-3 ~3 ~3 ~3 stone"
TERRAINS = {
    "low canopy": [CANOPY],
    "tall grass under a canopy": [CANOPY, "/fill ~-2 ~ ~-2 ~2 ~ ~2 grass", "/tp @s ~-0.2 ~ ~-0.2"],
    "on a flower": ["/setblock ~ ~ ~ poppy"],
    "slope under a canopy": [CANOPY, "/fill ~-3 ~ ~1 ~3 ~ ~3 dirt", "/fill ~-3 ~-1 ~-3 ~3 ~-1 ~-1 air"],
    "ledge": ["/fill ~-3 ~-2 ~1 ~3 ~-1 ~3 air", "/tp @s ~ ~ ~0.7"],
    "shallow water": ["/fill ~-5 ~-1 ~-5 ~5 ~-1 ~5 water"],
    "deep water": ["/fill ~-3 ~-3 ~-3 ~3 ~-1 ~3 water", "/tp @s ~ ~-3 ~"],
    "end of a tunnel": [ROCK, "/fill ~ ~ ~-3 ~ ~1 ~ air"],
    "pit": [ROCK, "/fill ~ ~ ~ ~ ~3 ~ air"],
    "walled in": ["/fill ~-2 ~ ~-2 ~2 ~2 ~2 dirt", "/fill ~ ~ ~ ~ ~1 ~ air"],
    "among cows": [CANOPY, *(f"/summon cow {position}" for position in ("~ ~ ~1", "~1 ~ ~", "~-1 ~ ~"))],
    "on a chest": ["/setblock ~ ~-1 ~ chest"],
}


def create_crafter(inventory, commands=(), seed=1, world=None):
    world = world or VoxelWorld()
    player = Player(world, world.reset(seed, Scene(inventory=inventory, commands=tuple(commands))))
    return world, player, Crafter(player)


def craft_pickaxe(crafter):
    for item, count in (("#planks", 12), ("stick", 2), ("crafting_table", 1), ("wooden_pickaxe", 1)):
        crafter.craft_item(item, count)


def send_random_actions(player, rng, ticks):
    for _ in range(ticks):
        keys = {key: rng.random() < 0.3 for key in BUTTONS if key not in ("drop", "inventory", "use")}
        turn = {"pitch": rng.uniform(-10, 10), "yaw": rng.uniform(-10, 10)}
        player.act(Action(**keys, **turn, hotbar=rng.choice([None, rng.randrange(9)])), "policy")


@pytest.mark.parametrize("seed", range(2))
def test_crafts_pickaxe_from_mixed_logs_after_random_actions(seed):
    _, player, crafter = create_crafter({"oak_log": 2, "birch_log": 1}, seed=seed)
    send_random_actions(player, Random(seed), 30)
    craft_pickaxe(crafter)
    assert player.observation.inventory["wooden_pickaxe"] == 1
    assert player.ticks_by_controller["crafter"] < 300
    assert not player.observation.screen_open


@pytest.mark.parametrize("terrain", TERRAINS)
def test_table_is_placed_and_collected_on_difficult_terrain(terrain):
    _, player, crafter = create_crafter(PICKAXE_MATERIALS, FLAT_GROUND + TERRAINS[terrain])
    crafter.craft_item("wooden_pickaxe", 1)
    assert crafter.stations == {"crafting_table": 1}
    crafter.retrieve_station()
    assert not crafter.stations
    assert (
        player.observation.inventory["wooden_pickaxe"] == player.observation.inventory["crafting_table"] == 1
    )


def test_enclosed_deep_water_raises_step_error():
    _, _, crafter = create_crafter(PICKAXE_MATERIALS, [ROCK, "/fill ~-1 ~ ~-1 ~1 ~2 ~1 water"])
    with pytest.raises(StepError, match="deep water"):
        crafter.craft_item("wooden_pickaxe", 1)


def test_table_is_reused_after_player_is_displaced():
    world, player, crafter = create_crafter({"oak_planks": 9, "stick": 4, "crafting_table": 2}, FLAT_GROUND)
    crafter.craft_item("wooden_pickaxe", 1)
    world.command("/tp @s ~2 ~-1 ~")
    player.wait(2, "policy")
    crafter.craft_item("wooden_axe", 1)
    assert player.observation.counters["use_item"] == {"crafting_table": 1}
    assert player.observation.inventory["wooden_axe"] == 1


def test_displacement_while_mining_table_breaks_no_other_block():
    world, player, crafter = create_crafter(PICKAXE_MATERIALS, FLAT_GROUND)
    crafter.craft_item("wooden_pickaxe", 1)
    push_tick = player.tick + 30
    with player.observe_ticks(lambda *_: player.tick == push_tick and world.command("/tp @s ~1.2 ~ ~")):
        crafter.retrieve_station()
    assert player.observation.counters["mine_block"] == {"crafting_table": 1}
    assert player.observation.inventory["crafting_table"] == 1


def test_open_screen_with_filled_grid_loses_no_items():
    world, player, crafter = create_crafter({"oak_log": 4})
    player.act(Action(inventory=True), "policy")
    screens = world.simulation.screens
    screens.menu.carried, screens.menu.grid[3] = ItemStack("dirt", 7), ItemStack("stick", 2)
    player.act(Action(pitch=-11.3, yaw=4.1, attack=True), "policy")
    crafter.craft_item("oak_planks", 5)
    assert player.observation.inventory == {"oak_log": 2, "oak_planks": 8, "dirt": 7, "stick": 2}


def test_crafting_is_independent_of_double_click_interval(monkeypatch):
    monkeypatch.setattr("rocket_agent.worlds.voxel.screens.screens.DOUBLE_CLICK_TICKS", 10_000)
    _, player, crafter = create_crafter({"oak_log": 70})
    crafter.craft_item("oak_planks", 66 * 4)
    crafter.craft_item("stick", 8)
    assert player.observation.inventory == {"oak_log": 4, "oak_planks": 260, "stick": 8}


class RecipeBookWorld(VoxelWorld):
    """Shifts every screen right, as Minecraft's recipe book does, but not the cursor's start."""

    def step(self, action):
        was_open = self.simulation.screens.is_open
        observation = super().step(action)
        if observation.screen_open and not was_open:
            self.simulation.screens.step(Action(yaw=-RECIPE_BOOK_SHIFT * DEGREES_PER_PIXEL), Action(), 0)
        return (
            replace(observation, frame=np.roll(observation.frame, RECIPE_BOOK_SHIFT, axis=1))
            if observation.screen_open
            else observation
        )


def test_recipe_book_offset_is_detected():
    _, player, crafter = create_crafter({"oak_log": 1}, world=RecipeBookWorld())
    crafter.craft_item("oak_planks", 4)
    assert player.observation.inventory == {"oak_planks": 4}


def test_smelts_with_mixed_fuel_and_alternates_stations():
    initial_items = {"iron_ore": 2, "oak_planks": 1, "birch_planks": 1, "cobblestone": 8, "crafting_table": 1}
    _, player, crafter = create_crafter(initial_items | {"stone_pickaxe": 1}, FLAT_GROUND)
    crafter.craft_item("furnace", 1)
    crafter.smelt_item("iron_ingot", 2, "#planks")
    assert crafter.stations == {"furnace": 1}
    crafter.craft_item("shears", 1)
    crafter.retrieve_station()
    assert player.observation.inventory == {
        "shears": 1,
        "furnace": 1,
        "crafting_table": 1,
        "stone_pickaxe": 1,
    }


def test_furnace_is_abandoned_without_pickaxe():
    _, player, crafter = create_crafter({"oak_log": 3, "furnace": 1}, FLAT_GROUND)
    crafter.smelt_item("charcoal", 1, "#logs")
    tick = player.tick
    crafter.retrieve_station()
    assert player.observation.inventory == {"oak_log": 1, "charcoal": 1}
    assert not crafter.stations
    assert player.tick - tick < 5


def test_equip_selects_best_tool_and_repeat_takes_one_tick():
    initial_items = {"wooden_pickaxe": 1, "dirt": 64 * 9, "iron_pickaxe": 1}
    _, player, crafter = create_crafter(initial_items)
    crafter.equip_item("#pickaxes")
    assert player.observation.held.item == "iron_pickaxe"
    tick = player.tick
    crafter.equip_item("#pickaxes")
    crafter.retrieve_station()
    assert player.tick == tick + 1
    crafter.equip_item(None)
    assert player.observation.held is None
    assert player.observation.inventory == initial_items


def test_equip_ignores_stale_held_item_report():
    world, player, crafter = create_crafter({"shears": 1})
    player.act(Action(hotbar=5), "policy")
    crafter.equip_item("shears")
    assert world.simulation.inventory.held.item == "shears"


@pytest.mark.parametrize(
    ("initial_items", "call", "cause"),
    [
        ({"oak_planks": 3}, ("craft_item", "wooden_pickaxe", 1), "needs 2 more stick"),
        ({"oak_planks": 3, "stick": 2}, ("craft_item", "wooden_pickaxe", 1), "needs a crafting_table"),
        ({"oak_log": 2, "dirt": 64 * 35}, ("craft_item", "oak_planks", 4), "no room for 4 oak_planks"),
        ({"beef": 1, "coal": 1}, ("smelt_item", "cooked_beef", 1, "coal"), "needs a furnace"),
        ({"dirt": 1}, ("equip_item", "#axes"), "no #axes"),
    ],
)
def test_failure_reports_cause_and_preserves_inventory(initial_items, call, cause):
    _, player, crafter = create_crafter(initial_items)
    with pytest.raises(StepError, match=cause):
        getattr(crafter, call[0])(*call[1:])
    assert player.observation.inventory == initial_items
    assert not player.observation.screen_open
