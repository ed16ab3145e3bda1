"""The scripted controllers in a world whose reports lag more than Minecraft's."""

from collections import deque
from dataclasses import replace

import pytest
from support.grass_scene import GRASS_COMMANDS

from rocket_agent.conformance import ConformanceError, check_world
from rocket_agent.errors import StepError
from rocket_agent.parts.specs import WorldWrapper
from rocket_agent.player import Player
from rocket_agent.scene import Scene
from rocket_agent.tools.controllers.digging import Digger
from rocket_agent.tools.crafting import Crafter
from rocket_agent.worlds.voxel.world import VoxelWorld

MATERIALS = {"oak_log": 3, "cobblestone": 8, "iron_ore": 2, "coal": 1}


class DelayedReportWorld(WorldWrapper):
    """Delays the inventory and the counters by `extra_delay` more ticks."""

    def __init__(self, extra_delay, is_declared=True):
        super().__init__(VoxelWorld())
        report_delay = self.spec.report_delay + (extra_delay if is_declared else 0)
        self.spec = replace(self.spec, report_delay=report_delay, is_restorable=False)
        self._history = deque(maxlen=extra_delay + 1)
        del self.snapshot, self.restore  # they omit `_history`

    def reset(self, seed, scene):
        self._history.clear()
        return self._delay_report(super().reset(seed, scene))

    def step(self, action):
        return self._delay_report(super().step(action))

    def _delay_report(self, observation):
        self._history.append(observation)
        oldest = self._history[0]
        return replace(observation, slots=oldest.slots, held=oldest.held, counters=oldest.counters)


def create_player(world, inventory, *commands):
    return Player(world, world.reset(1, Scene(inventory=inventory, commands=(*GRASS_COMMANDS, *commands))))


def craft_shears(player):
    crafter = Crafter(player)
    for item, count in ("#planks", 12), ("stick", 2), ("crafting_table", 1), ("wooden_pickaxe", 1):
        crafter.craft_item(item, count)
    crafter.craft_item("furnace")
    crafter.smelt_item("iron_ingot", 2, "coal")
    crafter.craft_item("shears")
    crafter.retrieve_station()


@pytest.mark.parametrize("extra_delay", [5, 15])
def test_crafts_and_smelts_with_declared_delay(extra_delay):
    player = create_player(DelayedReportWorld(extra_delay), MATERIALS)
    craft_shears(player)
    expected = dict.fromkeys(("wooden_pickaxe", "crafting_table", "furnace", "shears"), 1)
    assert player.observation.inventory == expected | {"oak_planks": 3, "stick": 2}


def test_crafting_fails_with_undeclared_delay():
    with pytest.raises(StepError, match="no crafting_table in the inventory"):
        craft_shears(create_player(DelayedReportWorld(9, is_declared=False), MATERIALS))


def test_digs_shaft_with_declared_delay():
    player = create_player(DelayedReportWorld(5), {"stone_pickaxe": 1}, "/fill ~-3 ~-8 ~-3 ~3 ~-1 ~3 stone")
    target_y = round(player.observation.pose.y) - 4
    assert Digger(player, lambda: False, lambda: False, lambda: False).dig_shaft(target_y)
    assert player.observation.pose.y == target_y


def test_check_world_waits_for_declared_delay():
    check_world(DelayedReportWorld(5))
    with pytest.raises(ConformanceError, match="reported a drop after 5 ticks"):
        check_world(DelayedReportWorld(5, is_declared=False))
