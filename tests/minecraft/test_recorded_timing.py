"""The actions of logs from the real MineStudio engine, replayed through its client and the test engine.

The expected values were read from the 11 `rollout_debug` logs of CraftJarvis/OpenHA `606efc69`. Eight of
them open a screen, with the three action sequences below.
"""

import numpy as np
import pytest
from support.minecraft import attach_client

from rocket_agent.game import Action
from rocket_agent.rules.screens import CRAFTING_TABLE, FURNACE, INVENTORY, is_panel_drawn, is_slot_empty
from rocket_agent.scene import Scene

STATIONS = Scene(
    commands=(
        "/fill ~-3 ~ ~-1 ~3 ~2 ~3 air",
        "/setblock ~1 ~ ~2 crafting_table",
        "/setblock ~-1 ~ ~2 furnace",
    )
)
START = [Action(hotbar=0), Action()]
USE = Action(use=True)
# The actions, the step at which the flag rises, and each step's picture by the first letter of its name.
LOGS = {
    "inventory": ([Action(inventory=True)], 0, "iiiiiiiiii"),
    "table": ([*START, Action(pitch=30, yaw=-30), USE, USE], 7, "........cc"),
    "furnace": ([*START, Action(pitch=30, yaw=30), USE, Action(use=True, inventory=True)], 4, "....iiiiff"),
}


def identify_picture(frame):
    if not is_panel_drawn(frame):
        return "."
    [layout] = (
        layout
        for layout in (INVENTORY, CRAFTING_TABLE, FURNACE)
        if all(is_slot_empty(frame, centre) for centre in (*layout.inputs, layout.result))
    )
    return layout.name[0]


@pytest.fixture(scope="module")
def world():
    with attach_client() as (world, _):
        world.reset(1, STATIONS)
        yield world


@pytest.mark.parametrize("name", LOGS)
def test_flags_and_pictures_match_real_engine(world, name):
    actions, flag_step, pictures = LOGS[name]
    observations = [world.step(action) for action in actions + [Action()] * (len(pictures) - len(actions))]
    world.step(Action(inventory=True))
    world.step(Action(pitch=-observations[-1].pose.pitch, yaw=-observations[-1].pose.yaw))
    assert [item.screen_open for item in observations] == [step >= flag_step for step in range(len(pictures))]
    assert "".join(identify_picture(item.frame) for item in observations) == pictures
    assert [item.pose.pitch for item in observations[: len(actions)]] == pytest.approx(
        np.cumsum([action.pitch for action in actions])
    )
    occupied = [
        slot for slot in range(36) if not is_slot_empty(observations[-1].frame, INVENTORY.centres[slot])
    ]
    assert occupied == [13]  # which the cursor covers
