"""The steps `store`, `take`, `equip`, `eat` and `drop`, and the `stored` condition, in the voxel world."""

from collections import Counter

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Action, Agent, Condition, Task
from rocket_agent.tasks.build import call, drop, eat, equip, store, take
from rocket_agent.worlds.voxel.world import VoxelWorld

WORLD = VoxelWorld()


@pytest.fixture(scope="module")
def agent():
    return Agent("oracle", world=WORLD)


def run_steps(agent, scene, *steps, **fields):
    steps = {str(index): step for index, step in enumerate(steps)}
    return agent.run(Task(scene=scene, steps=steps, max_ticks=900, **fields), seed=1)


def get_chest():
    [chest] = WORLD.simulation.containers.values()
    return chest


def count_chest_items():
    return sum((Counter({stack.item: stack.quantity}) for stack in get_chest().slots if stack), Counter())


def make_chest_scene(*stacks, **inventory):
    commands = [f"/replaceitem block ~ ~ ~3 container.{slot} {stack}" for slot, stack in enumerate(stacks)]
    return make_flat_scene("/setblock ~ ~ ~3 chest", *commands, **inventory)


def test_store_and_take_move_exact_counts(agent):
    scene = make_chest_scene(cobblestone=80, oak_log=2, birch_log=3, stick=4)
    result = run_steps(agent, scene, store("#logs", "all"), store("cobblestone", 70), take("cobblestone", 61))
    assert result.outcome == "success", result.reason
    assert count_chest_items() == {"oak_log": 2, "birch_log": 3, "cobblestone": 9}
    assert result.inventory == {"cobblestone": 71, "stick": 4}


def test_store_splits_stack_with_full_inventory(agent):
    result = run_steps(agent, make_chest_scene(coal=36 * 64), store("coal", 3))
    assert (result.outcome, count_chest_items()) == ("success", {"coal": 3})


@pytest.mark.parametrize(
    ("step", "reason", "expected_coal_count"),
    [
        (store("coal", 9), "has only 8 of 9 coal", 8),
        (store("coal", 8), "full after 4 of 8 coal", 4),
        (take("coal", 61), "holds only 60 of 61 coal", 68),
    ],
)
def test_impossible_transfer_fails_without_losing_items(agent, step, reason, expected_coal_count):
    stacks = ["coal 60", *["dirt 64"] * (26 if step.store else 1)]
    result = run_steps(agent, make_chest_scene(*stacks, coal=8), step)
    assert result.outcome == "failure" and reason in result.reason
    assert result.inventory == {"coal": expected_coal_count}
    assert count_chest_items()["coal"] == 68 - expected_coal_count


@pytest.mark.parametrize(("count", "outcome"), [(5, "success"), (6, "failure")])
def test_stored_counts_net_transfers_only(agent, count, outcome):
    """The cursor carries all 20, 2 are taken first, and 3 are dropped."""
    steps = take("coal", 2), store("coal", 7), drop("coal", 3)
    scene = make_chest_scene("coal 10", coal=20)
    assert run_steps(agent, scene, *steps, success=Condition(stored={"coal": count})).outcome == outcome


def test_equip_exchanges_armor_and_holds_other_items(agent):
    scene = make_flat_scene(leather_helmet=1, iron_helmet=1, dirt=9 * 64, iron_sword=1)
    result = run_steps(agent, scene, equip("leather_helmet"), equip("iron_helmet"), equip("#swords"))
    assert result.outcome == "success", result.reason
    assert (WORLD.simulation.inventory.armor[0].item, WORLD.held()) == ("iron_helmet", "iron_sword")
    assert result.inventory == {"leather_helmet": 1, "dirt": 9 * 64, "iron_sword": 1}


def test_drop_throws_exact_count(agent):
    result = run_steps(agent, make_flat_scene(dirt=80, coal=3), drop("dirt", 70), drop("coal", "all"))
    assert (result.outcome, result.inventory) == ("success", {"dirt": 10})


def test_eat_consumes_one_item_and_fails_when_not_hungry(agent):
    def set_food_level(context):
        WORLD.simulation.vitals.state.hunger.food = 14
        context.player.wait(1, "test")

    scene = make_flat_scene("/setblock ~ ~1 ~1 chest", cooked_beef=3).model_copy(
        update={"difficulty": "easy"}
    )
    result = run_steps(agent, scene, call(set_food_level), eat("cooked_beef"), eat("cooked_beef"))
    assert result.inventory == {"cooked_beef": 2}
    assert result.outcome == "failure" and "food level is full" in result.reason


def test_stored_ignores_block_placed_right_after_screen_closes():
    start = WORLD.reset(1, make_chest_scene(dirt=5))
    evaluator = Condition(stored={"dirt": 1}).create_evaluator(start, WORLD)
    actions = [
        Action(pitch=22, use=True),
        *[Action()] * 8,
        Action(inventory=True),
        Action(pitch=20, use=True),
    ]
    observations = [WORLD.step(action) for action in (*actions, *[Action()] * 12)]
    assert any(each.screen_open for each in observations) and observations[-1].inventory == {"dirt": 4}
    assert not any(map(evaluator, observations))
