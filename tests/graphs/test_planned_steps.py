"""Plans use the same steps as task graphs."""

import math

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Action, Agent, Condition, Task, list_checkpoints
from rocket_agent.graphs.loop.rollout import DEFAULT_ROLLOUT_TICKS
from rocket_agent.steps import Craft, Explore, GoTo, Interact, Obtain, Place, Remember
from rocket_agent.tasks import build
from rocket_agent.worlds.voxel.world import VoxelWorld

LOGS = "/fill ~ ~ ~4 ~ ~2 ~4 oak_log"


class FixedPlanner:
    """Returns `steps` once, and records each situation."""

    def __init__(self, *steps):
        self.steps, self.situations = steps, []

    def plan(self, situation):
        self.situations.append(situation)
        return [] if situation.completed_steps or situation.step_failures else self.steps


def run_plan(steps, *commands, **inventory):
    """Return the result, the last situation, the world and the initial pose."""
    planner, world = FixedPlanner(*steps), VoxelWorld()
    scene = make_flat_scene(*commands, **inventory)
    start = VoxelWorld().reset(0, scene).pose
    result = Agent("oracle", planner=planner, world=world).run(
        Task(goal="improvise", scene=scene, max_ticks=900)
    )
    return result, planner.situations[-1], world, start


def test_plan_obtains_returns_and_places():
    steps = [
        GoTo(east=4, exact=True),
        Remember(name="camp"),
        Obtain(item="oak_planks", count=5),
        GoTo(waypoint="camp", exact=True),
        Place(item="oak_planks", at=[(2, 0, 0)]),
    ]
    result, situation, world, start = run_plan(steps, LOGS)
    assert (result.calls["planner"], result.inventory["oak_planks"]) == (2, 7)
    assert [each.step for each in situation.completed_steps if each.step in steps] == steps
    assert world.block((math.floor(start.x) + 6, math.floor(start.y), math.floor(start.z))) == "oak_planks"


@pytest.mark.parametrize(
    ("step", "text"),
    [
        (Obtain(item="bedrock"), "obtain 1 bedrock: Cannot obtain bedrock"),
        (GoTo(waypoint="camp"), "go to camp: The step that remembers 'camp' has not run"),
        (Explore(target="spaceship"), "explore for spaceship: approach spaceship: Unknown block or mob"),
    ],
)
def test_failed_step_drops_the_rest_of_the_plan(step, text):
    result, situation, _, _ = run_plan([step, Craft(item="stick")], oak_planks=2)
    assert situation.failures[-1].startswith(text)
    assert "stick" not in result.inventory


@pytest.mark.parametrize(("x", "y", "z"), [(0, 0, 9), (5, 0, -6), (-4, 1, 6)])
def test_approach_ends_on_arrival(x, y, z):
    step = Interact(interaction="approach", target="chest")
    _, situation, world, start = run_plan([step], f"/setblock ~{x} ~{y} ~{z} chest")
    assert situation.done == ["approach chest"]
    assert math.dist(world.pose().position[::2], (start.x + x, start.z + z)) < 2.5


def test_explore_ends_before_walking_to_the_target():
    _, situation, world, start = run_plan([Explore(target="chest")], "/setblock ~ ~ ~-9 chest")
    assert situation.done[-1] == "explore for chest"
    assert math.dist(world.pose().position, start.position) < 1


def test_door_step_ends_with_the_door_open():
    room = [
        "/fill ~-2 ~ ~4 ~2 ~3 ~8 bedrock hollow",
        "/fill ~-1 ~ ~5 ~1 ~ ~7 air",
        "/setblock ~ ~ ~4 oak_door[facing=south,half=lower]",
        "/setblock ~ ~1 ~4 oak_door[facing=south,half=upper]",
    ]
    steps = [Interact(interaction="use", target="door"), GoTo(waypoint="start", south=6)]
    _, situation, world, start = run_plan(steps, *room)
    assert (situation.done, situation.failures) == (["use door", "go to 6 south of start"], [])
    assert world.pose().z > start.z + 5


def test_task_graph_crafts_after_an_approach():
    steps = {
        "walk": build.interact("approach", "log"),
        "planks": build.craft("oak_planks", 4),
        "charcoal": build.smelt("charcoal", fuel="oak_planks"),
    }
    scene = make_flat_scene(LOGS, oak_log=2, furnace=1)
    result = Agent("oracle").run(Task(steps=steps, scene=scene, success=Condition(has={"charcoal": 1})))
    assert (result.outcome, result.steps["walk"]) == ("success", "done")


def test_fork_inside_obtain_continues_the_plan(tmp_path):
    steps = [Obtain(item="oak_log", count=3), Craft(item="oak_planks", count=4)]
    task = Task(goal="improvise", scene=make_flat_scene(LOGS), max_ticks=900)
    agent = Agent("oracle", planner=FixedPlanner(*steps))
    result = agent.run(task, out=tmp_path / "run", video=False)
    tick = next(
        each.tick for each in list_checkpoints(tmp_path / "run") if each.step.startswith("mine") and each.tick
    )
    forked = agent.fork(tmp_path / "run", tmp_path / "fork", at=tick)
    assert (forked.ticks, forked.inventory) == (result.ticks, {"oak_log": 2, "oak_planks": 4})


class LateClickPolicy:
    """Clicks on the last tick of its first rollout."""

    def __init__(self):
        self.tick_count = 0

    def reset(self, seed):
        pass

    def act(self, frame, mask, interaction):
        self.tick_count += 1
        return Action(use=self.tick_count == DEFAULT_ROLLOUT_TICKS)


def test_station_that_opens_after_the_rollout_completes_the_step_and_is_closed():
    planner, world = FixedPlanner(Interact(interaction="use", target="crafting table")), VoxelWorld()
    task = Task(goal="improvise", scene=make_flat_scene("/setblock ~ ~1 ~2 crafting_table"), max_ticks=80)
    policy = LateClickPolicy()
    Agent("oracle", planner=planner, world=world, policy=policy).run(task)
    assert (planner.situations[-1].done, policy.tick_count) == (["use crafting table"], DEFAULT_ROLLOUT_TICKS)
    assert not world.simulation.screens.is_open
