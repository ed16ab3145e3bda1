"""The server's delay and the player's camera, in the voxel world and in the code that reads them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.flat_scene import make_flat_scene, step_world

from rocket_agent.conditions import Condition
from rocket_agent.errors import InputError
from rocket_agent.game import Action, Pose
from rocket_agent.player import Player
from rocket_agent.policy.data.contractor_format import ContractorEncoder
from rocket_agent.policy.data.events import find_events
from rocket_agent.policy.data.relabel_config import RelabelConfig
from rocket_agent.rules.screens import is_panel_drawn
from rocket_agent.spatial import camera
from rocket_agent.spatial.player_camera import CameraEstimator
from rocket_agent.tools.controllers.digging import Digger
from rocket_agent.tools.crafting import Crafter
from rocket_agent.worlds.voxel.world import VoxelWorld

CHESTS = "/setblock ~ ~1 ~2 chest", "/setblock ~-1 ~1 ~2 chest", "/setblock ~-2 ~1 ~1 chest"


@pytest.fixture(scope="module", params=range(9))
def world(request):
    return VoxelWorld(server_delay=request.param)


@pytest.fixture(scope="module")
def default_world():
    return VoxelWorld()


def play_actions(world, *actions, idle_ticks=12):
    return [world.step(action) for action in (*actions, *[Action()] * idle_ticks)]


def find_first(values):
    return [bool(value) for value in values].index(True)


def test_client_effects_are_immediate_and_server_effects_are_delayed(world):
    delay = world.spec.server_delay
    world.reset(0, make_flat_scene("/tp @s ~ ~ ~ 0 45", stick=1, crafting_table=1))
    placing = play_actions(world, Action(hotbar=1, use=True))
    assert placing[0].inventory == {"stick": 1}
    assert find_first(item.counters["use_item"] for item in placing) == delay

    opening = play_actions(world, Action(use=True))
    assert find_first(item.screen_open for item in opening) == delay
    assert find_first("interact_with_crafting_table" in item.counters["custom"] for item in opening) == delay
    assert is_panel_drawn(opening[delay].frame) == (delay == 0)
    assert is_panel_drawn(opening[delay + 1].frame)

    assert not world.step(Action(inventory=True)).screen_open
    world.command("/summon cow ~ ~ ~1.2 {NoAI:1}")
    attacking = play_actions(world, Action(attack=True))
    assert find_first("damage_dealt" in item.counters["custom"] for item in attacking) == delay


def test_opened_chest_is_credited_while_turning(world):
    start = world.reset(0, make_flat_scene(*CHESTS).model_copy(update={"survey": 7}))
    evaluators = [
        Condition(stats={"open_chest": 1}, where={"x": x}).create_evaluator(start, world) for x in (0, -1, -2)
    ]
    world.step(Action(yaw=-10))
    for tick in range(12):
        observation = world.step(Action(use=tick == 0, yaw=10))
        verdicts = [evaluator(observation) for evaluator in evaluators]
    assert verdicts == [True, False, False]


def test_relabelling_finds_last_frame_of_mined_block(world):
    world.reset(0, make_flat_scene("/setblock ~ ~1 ~2 dirt"))
    observation = step_world(world, 2)  # mining is slower until the player has landed
    encoder, lines = ContractorEncoder(world.spec.report_delay), []
    for _ in range(26):
        lines.append(encoder.encode_line(observation, Action(attack=True), lines[-1] if lines else None))
        observation = world.step(Action(attack=True))
    assert [event.tick for event in find_events(lines, RelabelConfig())] == [14]  # dirt takes 15 ticks


def test_crafts_smelts_and_digs(world):
    materials = {"oak_log": 2, "cobblestone": 11, "beef": 1, "coal": 1}
    player = Player(world, world.reset(0, make_flat_scene("/fill ~-3 ~-8 ~-3 ~3 ~-1 ~3 stone", **materials)))
    crafter = Crafter(player)
    for item, count in (
        ("#planks", 8),
        ("stick", 2),
        ("crafting_table", 1),
        ("stone_pickaxe", 1),
        ("furnace", 1),
    ):
        crafter.craft_item(item, count)
    crafter.smelt_item("cooked_beef", 1, "coal")
    crafter.retrieve_station()
    expected = dict.fromkeys(("stone_pickaxe", "crafting_table", "furnace", "cooked_beef"), 1)
    assert player.observation.inventory == expected | {"oak_planks": 2, "stick": 2}
    assert Digger(player, bool, bool, bool).dig_shaft(107)
    assert player.observation.pose.y == 107


def test_crafting_result_arrives_after_delay(default_world):
    default_world.reset(0, make_flat_scene("/replaceitem entity @s container.13 oak_log"))

    play_actions(default_world, Action(inventory=True), Action(pitch=1.35, attack=True), idle_ticks=1)
    play_actions(default_world, Action(pitch=-66 * 0.15, yaw=18 * 0.15, attack=True), idle_ticks=1)
    menu, results = default_world.simulation.screens.menu, []
    for _ in range(6):
        default_world.step(Action())
        results.append(menu[menu.layout.result_slot])
    assert results == [None] * 4 + [("oak_planks", 4, 0)] * 2


def test_snapshot_keeps_pending_packets_and_its_own_delay(default_world):
    source = VoxelWorld(server_delay=6)
    source.reset(0, make_flat_scene(*CHESTS, dirt=2))
    play_actions(source, Action(drop=True), Action(use=True, sprint=True, forward=True), idle_ticks=1)
    for _ in range(7):
        default_world.restore(json.loads(json.dumps(source.snapshot())))
        assert default_world.spec.server_delay == 6
        expected, actual = source.step(Action()), default_world.step(Action())
        assert (actual, actual.pose.field_of_view) == (expected, expected.pose.field_of_view)
    assert actual.screen_open and actual.counters["drop"] == {"dirt": 1}
    default_world.reset(0, make_flat_scene())
    assert default_world.spec.server_delay == 4


@pytest.mark.parametrize("delay", [-1, 9])
def test_delay_out_of_range_is_rejected(delay):
    with pytest.raises(InputError, match=f"server_delay must be from 0 to 8, not {delay}"):
        VoxelWorld(server_delay=delay)


@pytest.mark.parametrize(
    ("key", "eye_height", "field_of_view"), [("sneak", 1.27, 70), ("sprint", 1.62, 80.5)]
)
def test_geometry_matches_frame_while_sneaking_or_sprinting(default_world, key, eye_height, field_of_view):
    default_world.reset(0, make_flat_scene("/tp @s ~ ~ ~ 0 20"))
    observation = step_world(default_world, 10, forward=True, **{key: True})
    pose, view = observation.pose, default_world.view(observation.frame)
    assert (pose.eye_height, pose.field_of_view) == (eye_height, field_of_view)
    for x, y in (120, 200), (200, 300):
        ray = camera.compute_ray(pose, x + 0.5, y + 0.5)
        east, height, south = pose.eye + view.depth[y, x] * ray
        assert height == pytest.approx(110, abs=0.01)
        assert camera.project_to_ground(pose, (x + 0.5, y + 0.5), 50) == pytest.approx(
            (east, south), abs=0.05
        )


def test_estimated_camera_matches_world(default_world):
    pose = default_world.reset(0, make_flat_scene("/fill ~-2 ~ ~12 ~2 ~3 ~12 stone")).pose
    sprint, estimator, errors = Action(forward=True, sprint=True), CameraEstimator(), []
    actions = [Action(), sprint, *[Action(forward=True)] * 9, *[Action(sneak=True)] * 5, *[sprint] * 9]
    for action in (*actions, *[replace(sprint, jump=True)] * 30):
        pose = default_world.step(action).pose
        estimate = estimator.estimate_pose(Pose(*pose), action, screen_open=False)
        assert estimate.eye_height == pose.eye_height
        errors.append(abs(estimate.field_of_view - pose.field_of_view))
    assert np.count_nonzero(np.array(errors) > 1) <= 3  # the wall ends the sprint one tick apart
    assert (estimate.field_of_view, pose.field_of_view) == (70, 70)
