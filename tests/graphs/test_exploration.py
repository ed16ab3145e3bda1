"""Searching, digging and recovering, with oracle perception and the teacher."""

import numpy as np
import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Condition, Scene, Task
from rocket_agent.game import Pose
from rocket_agent.graphs.exploration.explorers import Frontier
from rocket_agent.graphs.exploration.terrain_classifier import is_ceiling
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state_tracking import track_memory
from rocket_agent.player import Player
from rocket_agent.rules import mining_ticks
from rocket_agent.runs.recorder import read_run
from rocket_agent.search import Climb, Fetch, Search, Stairs, Walk
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.spatial.sparse_grid import SparseGrid, Window
from rocket_agent.spatial.terrain_map import Cover, TerrainMap
from rocket_agent.steps import Craft, Interact, Mark
from rocket_agent.tasks.build import node, obtain
from rocket_agent.tools.controllers.digging import Digger
from rocket_agent.worlds.voxel.world import VoxelWorld

ROCK = "/tp @s ~ 110 ~", "/fill ~-9 ~-12 ~-9 ~9 ~-1 ~9 stone"


def run_goal(item, scene, ticks, out=None, **parts):
    return Agent("oracle", **parts).run(Task(goal=item, scene=scene), max_ticks=ticks, out=out, video=False)


def test_target_behind_player_requires_explorer():
    scene = make_flat_scene(
        "/setblock ~ ~ ~-5 poppy", "/fill ~-12 ~ ~3 ~12 ~4 ~3 stone", "/setblock ~ ~-1 ~-5 dirt"
    )
    assert run_goal("poppy", scene, 200).outcome == "success"
    result = run_goal("poppy", scene, 200, explorer="none")
    assert (result.outcome, result.stage) == ("failure", "explore")


def test_explorer_walks_to_occluded_target(tmp_path):
    corridor = make_flat_scene(
        "/fill ~-2 ~ ~-2 ~10 ~3 ~22 bricks",
        "/fill ~-1 ~ ~-1 ~1 ~3 ~21 air",
        "/fill ~1 ~ ~18 ~9 ~3 ~21 air",  # a corner at the end of the corridor
        "/setblock ~9 ~1 ~19 clay",
    )
    task = Task(
        steps={"dig": {"interact": "mine", "target": "clay", "until": {"mined": {"clay": 1}}}}, scene=corridor
    )
    assert Agent("oracle").run(task, max_ticks=1500, out=tmp_path, video=False).outcome == "success"
    moves = {event["move"] for event in read_run(tmp_path).events() if event["event"] == "explore"}
    assert moves == {"LookAround", "Walk"}


def test_explorer_digs_for_stone_under_dirt():
    scene = Scene(
        inventory={"stone_pickaxe": 1},
        commands=(
            *ROCK,
            "/fill ~-9 ~-3 ~-9 ~9 ~-1 ~9 dirt",
            "/fill ~-9 ~ ~-9 ~9 ~6 ~9 bricks outline",
            "/fill ~-8 ~ ~-8 ~8 ~ ~8 air",
        ),
    )
    result = run_goal("2 cobblestone", scene, 700)
    assert result.outcome == "success"
    assert result.ticks_by_controller["digging"] > 0


def test_mark_on_earlier_frame_locates_target_out_of_view():
    class MarkingPlanner:
        def plan(self, situation):
            if situation.done:
                return [
                    Interact(
                        interaction="mine",
                        target="clay",
                        until=Condition(mined={"clay": 1}),
                        mark=Mark(tick=0, point=(320, 230)),
                    )
                ]
            return [Interact(interaction="use", target="chest", until=Condition(stats={"open_chest": 1}))]

    scene = make_flat_scene("/setblock ~ ~ ~6 clay", "/setblock ~5 ~ ~5 chest")
    task = Task(goal="open the chest, then dig the clay", scene=scene, success=Condition(mined={"clay": 1}))
    result = Agent("oracle", planner=MarkingPlanner()).run(task, max_ticks=150)
    assert result.outcome == "success"
    assert result.calls["localizer"] == 2  # one to locate the chest, and one to verify the point


def test_broken_tool_is_recrafted():
    scene = make_flat_scene(
        "/give @s wooden_pickaxe{Damage:58}", "/give @s oak_log 3", "/fill ~-1 ~1 ~2 ~1 ~1 ~2 stone"
    )
    result = run_goal("2 cobblestone", scene, 900)
    assert result.outcome == "success"
    assert "crafting_table" in result.milestones


def test_full_inventory_discards_a_stack():
    result = run_goal("clay ball", make_flat_scene("/give @s dirt 2304", "/setblock ~ ~1 ~3 clay"), 300)
    assert result.outcome == "success"
    assert result.inventory["dirt"] == 35 * 64


def test_death_triggers_replanning_with_empty_inventory(tmp_path):
    lava_scene = make_flat_scene("/give @s diamond_axe", "/fill ~-3 ~ ~-3 ~3 ~1 ~3 lava")
    run_goal("oak log", lava_scene, 120, tmp_path)
    events = list(read_run(tmp_path).events())
    assert any("died" in event.get("failure", "") for event in events)
    assert [event["inventory"] for event in events if event["event"] == "plan"] == [{"diamond_axe": 1}, {}]


def create_digger(*commands, **inventory):
    world = VoxelWorld()
    player = Player(
        world, world.reset(0, Scene(inventory={"iron_pickaxe": 1, **inventory}, commands=(*ROCK, *commands)))
    )

    def is_lava_visible():
        view = world.view(player.observation.frame)
        return bool((view.labels[view.surfaces] == world.label_names.index("lava")).any())

    return player, Digger(player, lambda: False, lambda: False, is_lava_visible)


def test_digger_descends_tunnels_and_climbs_back():
    player, digger = create_digger()
    start = player.observation.pose
    assert digger.dig_shaft(106)
    assert digger.dig_tunnel(0, 3)
    assert player.observation.pose.y == 106
    assert player.observation.pose.z - start.z == pytest.approx(3, abs=1)
    assert digger.climb_to_level(110, until_surface=True)
    assert player.observation.pose.y == 110


@pytest.mark.parametrize(
    ("hazard", "dig"),
    [
        (
            ("/fill ~-4 ~-9 ~-4 ~4 ~-4 ~4 air", "/fill ~-4 ~-9 ~-4 ~4 ~-8 ~4 lava"),
            lambda digger: digger.dig_shaft(100),
        ),
        (
            ("/fill ~-4 ~ ~1 ~4 ~3 ~8 stone", "/fill ~-1 ~ ~4 ~1 ~1 ~6 lava"),
            lambda digger: digger.dig_tunnel(0, 6),
        ),
    ],
)
def test_digging_stops_before_lava(hazard, dig):
    player, digger = create_digger(*hazard)
    assert not dig(digger)
    assert player.wait(100, "idle").health == 20
    assert sum(player.observation.counters["mine_block"].values()) >= 4


def test_tunnel_bridges_lava():
    player, digger = create_digger("/fill ~-4 ~ ~1 ~4 ~2 ~3 stone", "/fill ~-4 ~-1 ~4 ~4 ~-1 ~6 lava")
    start = player.observation.pose
    assert digger.dig_tunnel(0, 8)
    observation = player.wait(30, "idle")
    assert (observation.health, observation.pose.y, observation.counters["use_item"]["cobblestone"]) == (
        20,
        110,
        3,
    )
    assert observation.pose.z - start.z > 7.5


def test_tunnel_tick_overhead_is_below_ten_percent():
    player, digger = create_digger("/fill ~-1 ~-1 ~1 ~1 ~2 ~24 stone")
    assert digger.dig_tunnel(0, 20)
    assert player.observation.counters["mine_block"] == {"stone": 40}
    assert player.tick < 1.1 * 40 * (mining_ticks("stone", "iron_pickaxe") + 5)


def test_explorer_returns_to_ore_sighted_during_earlier_step(tmp_path):
    class IronThenGoldPlanner:
        def plan(self, situation):
            return [
                Interact(interaction="mine", target=f"{ore} ore", until=Condition(mined={f"{ore}_ore": 1}))
                for ore in ("iron", "gold")
                if not situation.done
            ]

    scene = Scene(
        inventory={"iron_pickaxe": 1, "stone_pickaxe": 1, "oak_log": 4},
        commands=(
            "/tp @s ~ 110 ~ 0 0",
            "/fill ~-6 ~-4 ~-6 ~6 ~-1 ~20 stone",
            "/setblock ~1 ~-2 ~3 gold_ore",
            "/setblock ~ ~-3 ~14 iron_ore",
        ),
    )
    task = Task(goal="iron, then gold", scene=scene, success=Condition(mined={"gold_ore": 1}))
    agent = Agent(
        "oracle", planner=IronThenGoldPlanner(), options={"explorer": {"depths": {"iron": 107, "gold": 107}}}
    )
    assert agent.run(task, max_ticks=900, out=tmp_path, video=False).outcome == "success"
    tunnels = [event for event in read_run(tmp_path).events() if event.get("move") == "Tunnel"]
    assert [(event["yaw"], event["also"]) for event in (tunnels[0], tunnels[-1])] == [
        (0, ["gold ore"]),
        (180, []),
    ]


def create_gold_task(scene):
    def set_underground(state):
        state["spatial_memory"].descent_start_y = 120

    steps = {"prepare": node(set_underground), "mine": obtain("gold_ore")}
    return Task(scene=scene, steps=steps, success=Condition(has={"gold_ore": 1}))


def test_ore_in_a_high_roof_is_reached_by_climbing(tmp_path):
    cave = "/fill ~-4 ~-12 ~-4 ~4 ~-1 ~9 stone", "/fill ~-3 ~-11 ~-3 ~3 ~-4 ~8 air", "/tp @s ~ ~-11 ~"
    scene = Scene(
        inventory={"iron_pickaxe": 1, "stone_pickaxe": 1, "dirt": 16},
        commands=(ROCK[0], *cave, "/setblock ~1 ~8 ~5 gold_ore"),
    )

    task = create_gold_task(scene)
    assert Agent("oracle").run(task, max_ticks=600, out=tmp_path, video=False).outcome == "success"
    assert "DigToTarget" in {event.get("move") for event in read_run(tmp_path).events()}


def test_cave_is_followed_around_a_bend():
    cave = (
        "/fill ~-3 ~-1 ~-3 ~20 ~4 ~16 stone",
        "/fill ~-1 ~ ~-1 ~1 ~2 ~14 air",
        "/fill ~-1 ~ ~12 ~18 ~2 ~14 air",
        "/fill ~16 ~ ~6 ~18 ~2 ~14 air",
        "/setblock ~17 ~1 ~5 gold_ore",
    )
    scene = Scene(inventory={"iron_pickaxe": 1, "stone_pickaxe": 1}, commands=(ROCK[0], *cave))

    task = create_gold_task(scene)
    result = Agent("oracle", options={"explorer": {"depths": {"gold": 110}}}).run(
        task, max_ticks=500, video=False
    )
    assert (result.outcome, result.ticks_by_controller.get("digging")) == ("success", None)


def test_drop_is_collected_from_hole():
    scene = make_flat_scene(
        "/fill ~-3 ~-2 ~-3 ~3 ~-2 ~5 stone", "/setblock ~ ~-1 ~3 coal_ore", stone_pickaxe=1
    )
    assert [Agent("oracle").run(Task(goal="coal", scene=scene), seed, 90).outcome for seed in range(2)] == [
        "success"
    ] * 2


def test_unretrievable_furnace_is_stored_as_sighting_only():
    world = VoxelWorld()
    player = Player(world, world.reset(0, make_flat_scene(furnace=1, beef=1, coal=1)))
    context = Context(player, *[None] * 5)
    context.crafter.smelt_item("cooked_beef", 1, "coal")
    with track_memory(context, {}) as state:
        context.crafter.retrieve_station()
    pose = player.observation.pose
    assert not context.crafter.stations
    assert state["spatial_memory"].find_nearest_sighting("furnace", pose) == pytest.approx(
        (pose.x, pose.z), abs=1.5
    )


def test_digger_climbs_out_of_pit_without_blocks():
    player, digger = create_digger("/fill ~ ~-3 ~ ~ ~-1 ~ air")
    assert digger.climb_to_level(110, until_surface=True)
    assert player.observation.pose.y == 110


def test_climb_through_ceiling_ends_on_surface():
    player, digger = create_digger("/fill ~-2 ~ ~-2 ~2 ~3 ~2 dirt", "/fill ~ ~ ~ ~ ~1 ~ air", dirt=8)
    assert digger.climb_to_level(111, until_surface=True)
    assert player.observation.pose.y == 114


def test_climb_without_tool_does_not_mine_air():
    player, digger = create_digger("/clear", "/give @s dirt 8", "/fill ~ ~-3 ~ ~ ~-1 ~ air")
    assert digger.climb_to_level(110, until_surface=True)
    assert player.observation.pose.y == 110
    assert player.tick < mining_ticks("stone", None)


@pytest.mark.parametrize("overhang", [0, 2])
def test_stairs_exit_trench_without_tools(overhang):
    soil = "/clear", "/fill ~-9 ~-4 ~-9 ~9 ~-1 ~9 dirt", "/fill ~-6 ~-4 ~-1 ~6 ~-1 ~1 air"
    player, digger = create_digger(*soil, f"/fill ~-6 ~-4 ~-1 ~6 ~-3 ~{1 + overhang} air", "/tp @s ~ ~-4 ~")
    assert digger.dig_stairs(180 * (not overhang) + 20)
    assert player.observation.pose.y == 110


def test_stairs_fail_at_unbreakable_wall():
    player, digger = create_digger("/fill ~-3 ~ ~2 ~3 ~5 ~2 bedrock")
    assert not digger.dig_stairs(0)
    assert player.tick < 200


def test_explorer_exits_pit_without_tools(tmp_path):
    pit = "/fill ~-9 ~-4 ~-9 ~9 ~-1 ~9 dirt", "/fill ~-2 ~-4 ~-2 ~2 ~-1 ~2 air", "/tp @s ~ ~-4 ~"
    flowers = "/fill ~-8 ~4 ~-8 ~8 ~4 ~8 poppy", "/fill ~-6 ~4 ~-6 ~6 ~4 ~6 air"
    assert run_goal("poppy", Scene(commands=(*ROCK, *pit, *flowers)), 700, tmp_path).outcome == "success"
    assert "Stairs" in {event.get("move") for event in read_run(tmp_path).events()}


def test_stairs_require_enclosure_and_may_dig():
    def select_move_at_obstacle(is_enclosed, may_dig):
        pose, step = Pose(0, 66, 0), Interact(interaction="hunt", target="cow")
        spatial_memory = SpatialMemory(is_enclosed=is_enclosed)
        spatial_memory.record_obstacle(pose, 90)
        spatial_memory.record_walk_end(pose)
        return Frontier().next_move(Search(step, pose, {}, spatial_memory, True, True, 0, may_dig))

    assert select_move_at_obstacle(True, True) == Stairs(90)
    assert isinstance(select_move_at_obstacle(False, True), Walk) and isinstance(
        select_move_at_obstacle(True, False), Walk
    )


@pytest.mark.parametrize(("overhead", "expected"), [("air", False), ("oak_leaves", False), ("stone", True)])
def test_stone_is_a_ceiling_unlike_sky_and_leaves(overhead, expected):
    player, _ = create_digger(f"/fill ~-9 ~3 ~-9 ~9 ~5 ~9 {overhead}")
    assert is_ceiling(player.turn_camera(-90, 0, "turning").frame) is expected


def test_walk_stops_before_lava():
    class ForwardExplorer:
        def next_move(self, search):
            return None if search.hindered else Walk(search.pose.x, search.pose.z + 30)

    pool = make_flat_scene("/fill ~-9 ~-2 ~9 ~9 ~-2 ~16 stone", "/fill ~-8 ~-1 ~10 ~8 ~-1 ~15 lava")
    result = run_goal("poppy", pool, 300, explorer=ForwardExplorer())
    assert "explorer has no move" in result.reason and result.ticks < 45


def test_hunt_in_forest_fetches_planned_pickaxe_and_sword():
    def select_move(cover, later):
        grid = SparseGrid().write_window(Window(-8, -8, 16), np.full((16, 16), cover, np.uint8))
        spatial_memory = SpatialMemory(terrain=TerrainMap(cover=grid))
        step = Interact(interaction="hunt", target="cow")
        return Frontier().next_move(
            Search(step, Pose(0, 66, 0), {}, spatial_memory, True, False, 0, later=later)
        )

    plan = [Craft(item="stick"), Craft(item="wooden_pickaxe")]
    assert select_move(Cover.TREES, plan) == Fetch({"wooden_pickaxe": 1, "wooden_sword": 1})
    assert isinstance(select_move(Cover.GRASS, plan), Walk) and isinstance(
        select_move(Cover.TREES, plan[:1]), Walk
    )


def test_repeated_stalls_trigger_climb():
    def select_move_after_walks(ends):
        spatial_memory, step = SpatialMemory(), Interact(interaction="hunt", target="cow")
        for x in ends:
            spatial_memory.record_walk_end(pose := Pose(x, 70, 0))
        return Frontier().next_move(Search(step, pose, {}, spatial_memory, True, False, 0))

    assert select_move_after_walks([0, 1, 0, 1]) == Climb(72)
    assert isinstance(select_move_after_walks([0, 1, 9, 1]), Walk)


def test_obsidian_is_mined_and_water_bucket_is_refilled():
    pool = "/fill ~-3 ~-2 ~2 ~3 ~-2 ~7 stone", "/fill ~-1 ~-1 ~4 ~1 ~-1 ~5 lava"
    result = run_goal("obsidian", make_flat_scene(*pool, water_bucket=1, diamond_pickaxe=1), 500)
    assert result.outcome == "success"
    assert result.inventory["water_bucket"] == 1
    assert result.ticks_by_controller["steadying"] > 150


@pytest.mark.parametrize(("bottom", "entered"), [("stone", True), ("lava", False)])
def test_enter_hole_checks_for_lava_and_returns_to_rim(bottom, entered):
    mine = "/fill ~-2 7 ~-2 ~2 13 ~4 stone", "/fill ~ 11 ~ ~ 12 ~3 air", "/setblock ~ 10 ~2 air"
    player, digger = create_digger(*mine, f"/setblock ~ 9 ~2 {bottom}", "/tp @s ~ 11 ~")
    start, heights = player.observation.pose, []
    with player.observe_ticks(lambda action, previous, current: heights.append(current.pose.y)):
        assert digger.enter_hole(start.x, start.z + 2, digger._is_lava_visible) == entered
    assert (min(heights) < 10.5) == entered
    observation = player.wait(20, "idle")
    assert (observation.pose.y, observation.health) == (11, 20)


@pytest.mark.parametrize(("floor", "has_ceiling"), [(56, False), (61, True)])
def test_cave_path_is_retraced_until_obstacle_requires_stairs(floor, has_ceiling):
    spatial_memory, pose = (
        SpatialMemory(visited_positions=[(0, 66, 0), (4, 64, 0), (8, 61, 0)], has_ceiling=has_ceiling),
        Pose(12, floor, 0),
    )

    def select_move_after_obstacle(yaw):
        spatial_memory.record_obstacle(pose, yaw)
        spatial_memory.record_walk_end(pose)
        step = Interact(interaction="hunt", target="cow")
        return Frontier().next_move(Search(step, pose, {}, spatial_memory, True, True, 0))

    assert select_move_after_obstacle(270) == Walk(4, 0)
    assert select_move_after_obstacle(90) == Stairs(90)


def test_spatial_memory_stores_sightings_and_excluded_targets():
    spatial_memory, pose = SpatialMemory(), Pose(0, 64, 0)
    spatial_memory.record_sighting("cow", pose, (320, 220))
    assert spatial_memory.find_nearest_sighting("cow", pose) == pytest.approx((0, 10.4), abs=0.1)
    assert spatial_memory.find_nearest_sighting("pig", pose) is None
    spatial_memory.exclude_target(pose, (320, 180), tick=0)
    assert [
        spatial_memory.is_excluded(pose, (x, 180), tick) for x, tick in ((330, 5), (600, 5), (330, 5000))
    ] == [
        True,
        False,
        False,
    ]
