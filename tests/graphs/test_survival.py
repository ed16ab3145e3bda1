import pytest
from support.flat_scene import FLOOR_COMMANDS, make_flat_scene

from rocket_agent import Action, Agent, Scene, Task
from rocket_agent.graphs import build_graph, replace_node
from rocket_agent.graphs.exploration.terrain_classifier import is_ceiling
from rocket_agent.graphs.survival.assists import SURVIVAL_ASSISTS, select_survival_assists
from rocket_agent.parts.specs import WorldSpec
from rocket_agent.player import Player
from rocket_agent.settings import ASSIST_NAMES
from rocket_agent.tools.controllers.digging import Digger
from rocket_agent.worlds.voxel.world import VoxelWorld

LOG = "/setblock ~ ~1 ~5 oak_log"


def run_task(*commands, inventory=None, agent=None, difficulty="normal", time="night", **fields):
    """Run a task on the flat floor. Return its result, the nodes that interrupted it and its events."""
    commands = (*FLOOR_COMMANDS, "/gamerule doMobSpawning false", "/setworldspawn", *commands)
    scene = Scene(difficulty=difficulty, time=time, inventory=inventory or {}, commands=commands)
    events, agent = [], agent or Agent("oracle")
    result = agent.run(Task(scene=scene, max_ticks=700, **fields), seed=0, on_event=events.append)
    return result, [event["node"] for event in events if event["event"] == "interruption"], events


def test_agent_kills_attacker_and_finishes_its_step():
    result, interruptions, _ = run_task(
        LOG,
        "/summon zombie ~ ~ ~-2",
        inventory={"dirt": 1, "iron_sword": 1},
        goal="1 oak log",
        success={"has": {"oak_log": 1}, "killed": {"zombie": 1}},
        failure={"stats": {"deaths": 1}},
    )
    assert (result.outcome, interruptions[0]) == ("success", "defend")


def test_agent_without_defending_is_killed():
    agent = Agent("oracle", assists=[name for name in ASSIST_NAMES if name != "defending"])
    result, interruptions, _ = run_task(
        "/summon zombie ~ ~ ~-2",
        agent=agent,
        inventory={"furnace": 1, "iron_ore": 2, "coal": 1, "iron_sword": 1},
        goal="2 iron ingots",
        failure={"stats": {"deaths": 1}},
    )
    assert (result.outcome, interruptions) == ("failure", [])


def test_fight_at_furnace_loses_no_items():
    result, interruptions, events = run_task(
        "/summon zombie ~ ~ ~-9",
        inventory={"furnace": 1, "iron_ore": 2, "coal": 1, "iron_sword": 1},
        goal="2 iron ingots",
    )
    assert (result.outcome, interruptions[0]) == ("success", "defend")
    assert not [event for event in events if event["event"] == "step_failed"]


def test_agent_flees_from_creeper():
    result, _, events = run_task(
        "/tp @s ~ ~ ~20",
        "/summon creeper ~ ~ ~7",
        steps={"leave": {"go_to": "start", "south": -19}},
        failure={"stats": {"damage_taken": 1}},
    )
    assert (result.steps, any(event["event"] == "flee" for event in events)) == ({"leave": "done"}, True)


def test_agent_eats_only_food_that_task_does_not_count():
    result, interruptions, _ = run_task(
        LOG,
        "/effect give @s hunger 2 255",
        inventory={"cooked_beef": 2, "bread": 3},
        steps={"sticks": {"obtain": "stick", "count": 2}},
        success={"has": {"stick": 2, "cooked_beef": 2}},
    )
    assert "eat" in interruptions
    assert result.inventory["bread"] < 3
    assert result.inventory["cooked_beef"] == 2


def test_hungry_agent_leaves_its_route_to_hunt_and_eat():
    cows = [f"/summon cow ~{x} ~ ~17 {{NoAI:1}}" for x in (-3, -1, 1, 3)]
    result, interruptions, _ = run_task(
        *cows,
        "/effect give @s hunger 3 255",
        inventory={"diamond_sword": 1},
        steps={"first": {"go_to": "start", "south": 14}, "second": {"go_to": "start", "south": 12}},
    )
    assert (set(result.steps.values()), interruptions) == ({"done"}, ["forage", "eat"])


def test_agent_makes_sword_and_lights_its_tunnel():
    result, interruptions, _ = run_task(
        "/fill ~-12 ~-6 ~-12 ~12 ~-1 ~20 stone",
        inventory={
            "diamond_pickaxe": 1,
            "torch": 2,
            "crafting_table": 1,
            "cobblestone": 2,
            "stick": 1,
            "oak_log": 4,
        },
        agent=Agent("oracle", options={"explorer": {"depths": {"emerald": 107}}}),
        goal="1 emerald",
        success={"used": {"torch": 1}, "has": {"stone_sword": 1}},
    )
    assert (result.outcome, interruptions) == ("success", ["arm", "light"])


def test_agent_returns_for_its_items_after_death():
    result, interruptions, _ = run_task(
        "/fill ~-5 ~-25 ~-5 ~5 ~-25 ~12 stone",
        "/setworldspawn ~ ~-24 ~9",
        "/fill ~-2 ~-1 ~-2 ~2 ~-1 ~2 air",
        inventory={"diamond": 3, "oak_log": 4},
        steps={"craft": {"obtain": "wooden_pickaxe"}},
    )
    assert (result.outcome, interruptions, result.inventory["diamond"]) == ("success", ["recover"], 3)


def test_replaced_node_runs_and_step_continues():
    next_nodes = []

    def build_pacifist_graph():
        graph = build_graph()
        replace_node(graph, "defend", lambda state: next_nodes.append(state["next_node"]))
        return graph

    agent, zombie = Agent("oracle", graph=build_pacifist_graph), "/summon zombie ~2 ~ ~5 {NoAI:1}"
    result, *_ = run_task(LOG, zombie, agent=agent, inventory={"diamond_axe": 1}, goal="1 oak log")
    assert (result.outcome, next_nodes[0]) == ("success", "equip")


@pytest.mark.parametrize(
    ("scene", "protocol", "expected_names"),
    [
        (Scene(), "standard", []),
        (Scene(time=" Night"), "standard", ["lighting"]),
        (Scene(difficulty="Easy"), "standard", list(SURVIVAL_ASSISTS)),
        (Scene(commands=("/difficulty hard",)), "standard", list(SURVIVAL_ASSISTS)[:-1]),
        (Scene(), "hard-survival", list(SURVIVAL_ASSISTS)),
    ],
)
def test_assists_are_installed_only_where_needed(scene, protocol, expected_names):
    assists = select_survival_assists(ASSIST_NAMES, scene, WorldSpec(protocol=protocol))
    assert assists == [SURVIVAL_ASSISTS[name] for name in expected_names]


@pytest.mark.parametrize("time", ["dusk", 24_000, -1, True, 1.5])
def test_invalid_time_is_rejected(time):
    with pytest.raises(ValueError, match="day, cycle, night or a tick from 0 to 23999"):
        Scene(time=time)


def test_climb_breaks_torch_in_its_column():
    world = VoxelWorld()
    walls = "/fill ~-1 ~ ~-1 ~1 ~3 ~1 stone", "/fill ~ ~ ~ ~ ~3 ~ air"
    player = Player(world, world.reset(0, make_flat_scene(*walls, torch=1, dirt=9, stone_pickaxe=1)))
    player.act(Action(use=True), "test")
    assert player.wait(6, "test").counters["use_item"] == {"torch": 1}
    assert Digger(player, *[lambda: False] * 3).climb_to_level(113, until_surface=False)


def test_night_sky_is_not_classified_as_ceiling():
    observation = VoxelWorld().reset(0, Scene(time="night", commands=("/tp @s ~ 110 ~ 0 -90",)))
    assert not is_ceiling(observation.frame)
