"""Each natural resource is found by the oracle localizer, mined by the teacher and collected."""

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Task
from rocket_agent.worlds.voxel.blocks import FLOWERS


@pytest.fixture(scope="module")
def agent():
    with Agent(stack="oracle") as agent:
        yield agent


@pytest.mark.parametrize(
    ("item", "soil", "block", "tool"),
    [
        *((flower, "dirt", flower, "stick") for flower in FLOWERS),
        *((rock, "stone", rock, "iron_pickaxe") for rock in ("granite", "diorite", "andesite")),
        *((log, "dirt", log, "iron_axe") for log in ("acacia_log", "jungle_log")),
        ("sugar_cane", "sand", "sugar_cane", "stick"),
        ("cactus", "sand", "cactus", "stick"),
        ("string", "stone", "cobweb", "wooden_sword"),
        ("snowball", "stone", "snow", "wooden_shovel"),
    ],
)
def test_oracle_stack_obtains_resource(agent, item, soil, block, tool):
    scene = make_flat_scene(
        "/setblock ~ ~-2 ~3 stone",
        f"/setblock ~ ~-1 ~3 {soil}",
        *(["/setblock ~1 ~-2 ~3 stone", "/setblock ~1 ~-1 ~3 water"] * (block == "sugar_cane")),
        f"/setblock ~ ~ ~3 {block}",
        **{tool: 1},
    )
    result = agent.run(Task(goal=item, scene=scene, max_ticks=150), seed=0)
    assert (result.outcome, result.inventory[item]) == ("success", 1)


@pytest.mark.parametrize(
    ("block", "item", "count"), [("gravel", "flint", 100), ("oak_leaves", "apple", 2000)]
)
def test_rare_drop_occurs_at_its_probability(game, block, item, count):
    for _ in range(count):
        game.run_commands(f"/setblock ~ ~ ~3 {block}", "/setblock ~ ~ ~3 air destroy")
    assert 3 <= sum(drop.item == item for drop in game.drops) <= 20  # 10 are expected


def test_sugar_cane_breaks_as_a_whole_without_its_soil(game):
    game.run_commands(
        "/fill ~ ~-2 ~3 ~1 ~-2 ~3 stone", "/setblock ~ ~-1 ~3 dirt", "/setblock ~1 ~-1 ~3 water"
    )
    game.run_commands("/fill ~ ~ ~3 ~ ~2 ~3 sugar_cane").run_ticks(1)
    assert game.get_block(0, 2, 3).name == "sugar_cane"
    game.run_commands("/setblock ~ ~-1 ~3 stone").run_ticks(1)
    assert [drop.item for drop in game.drops] == ["sugar_cane"] * 3
