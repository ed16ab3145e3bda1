"""The shipped policies with ground-truth masks: the mask and the interaction type determine the behaviour."""

import pytest
from support.grass_scene import create_grass_world, get_true_mask

from rocket_agent import Interaction
from rocket_agent.parts import Cue
from rocket_agent.policy.config import MINI_WEIGHTS, ROCKET2_MINI_WEIGHTS
from rocket_agent.policy.rocket import Rocket1Mini
from rocket_agent.policy.rocket2 import Rocket2Mini
from rocket_agent.spatial import camera
from rocket_agent.tools.controllers.waypoint_mask import render_waypoint_mask
from rocket_agent.tools.trackers.oracle import OracleTracker

TREES = "/fill ~3 ~ ~6 ~3 ~3 ~6 oak_log", "/fill ~-3 ~ ~6 ~-3 ~3 ~6 birch_log"


def run_policy(world, observation, offset, interaction, is_done, ticks=160):
    """Prompt on the object at `offset` from the feet (no mask for None), and return the final counters."""
    policy, tracker = Rocket1Mini(), OracleTracker()
    tracker.attach(world)
    if offset:
        position = tuple(
            coordinate + delta for coordinate, delta in zip(observation.pose.position, offset, strict=True)
        )
        tracker.start(
            observation.frame,
            Cue(points=(tuple(map(int, camera.project_position(observation.pose, position))),)),
        )
    for _ in range(ticks):
        observation = world.step(policy.act(observation.frame, tracker.track(observation.frame), interaction))
        if is_done(observation.counters):
            break
    return observation.counters


@pytest.mark.parametrize(
    ("offset", "mined"), [((3, 1.5, 6), {"oak_log": 1}), ((-3, 1.5, 6), {"birch_log": 1}), (None, {})]
)
def test_mask_selects_mined_block(offset, mined):
    counters = run_policy(
        *create_grass_world(*TREES), offset, Interaction.MINE, lambda counters: counters["mine_block"]
    )
    assert counters["mine_block"] == mined


@pytest.mark.parametrize("interaction", [Interaction.MINE, Interaction.USE])
def test_interaction_type_selects_action(interaction):
    def has_acted(counters):
        return counters["mine_block"] or "open_chest" in counters["custom"]

    counters = run_policy(*create_grass_world("/setblock ~1 ~ ~6 chest"), (1, 0.5, 6), interaction, has_acted)
    assert ("chest" in counters["mine_block"], "open_chest" in counters["custom"]) == (
        interaction is Interaction.MINE,
        interaction is Interaction.USE,
    )


def test_hunt_kills_cow():
    world, observation = create_grass_world("/summon cow ~-2 ~ ~5", inventory={"diamond_sword": 1})
    assert run_policy(world, observation, (-2, 1, 5), Interaction.HUNT, lambda n: n["kill_entity"], 300)[
        "kill_entity"
    ] == {"cow": 1}


def test_approach_reaches_waypoint_over_step():
    (world, observation), policy = create_grass_world("/fill ~-12 ~ ~4 ~12 ~ ~12 dirt"), Rocket1Mini()
    x, z = observation.pose.x + 4, observation.pose.z + 9
    distances = []
    for _ in range(70):
        observation = world.step(
            policy.act(observation.frame, render_waypoint_mask(observation.pose, x, z), Interaction.APPROACH)
        )
        distances.append(abs(observation.pose.x - x) + abs(observation.pose.z - z))
    assert min(distances) < 1.5


@pytest.mark.parametrize("mined", ["oak_log", "birch_log"])
def test_goal_frame_selects_mined_block(mined):
    world, observation = create_grass_world(*TREES, inventory={"diamond_axe": 1})
    policy = Rocket2Mini()
    policy.set_goal_frame(observation.frame, get_true_mask(world, observation.frame, mined), Interaction.MINE)
    for _ in range(80):
        if (observation := world.step(policy.act(observation.frame))).counters["mine_block"]:
            break
    assert observation.counters["mine_block"] == {mined: 1}


@pytest.mark.parametrize("directory", [MINI_WEIGHTS, ROCKET2_MINI_WEIGHTS], ids=lambda path: path.name)
def test_weights_are_under_ten_megabytes(directory):
    assert (directory / "model.safetensors").stat().st_size < 10_000_000
