import json

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from support.chat_server import ChatServer, Reply
from support.grass_scene import create_grass_world, find_mask_centre, get_true_mask

from rocket_agent.errors import ServiceError
from rocket_agent.game import Action
from rocket_agent.player import Player
from rocket_agent.tools.crafting import Crafter
from rocket_agent.tools.langchain import (
    craft_tool,
    equip_tool,
    locate_tool,
    recipe_tool,
    smelt_tool,
    track_tool,
)
from rocket_agent.tools.localizers.oracle import OracleLocalizer
from rocket_agent.tools.localizers.pointing import MolmoLocalizer
from rocket_agent.tools.trackers.oracle import OracleTracker


def call_tool(tool, **arguments):
    """Invoke `tool` with a tool call message, as a model does."""
    return tool.invoke({"type": "tool_call", "id": "1", "name": tool.name, "args": arguments})


@pytest.fixture(scope="module")
def perception_tools():
    """A world, its frames as the view turns away from a log, and the `locate` and `track` tools."""
    world, observation = create_grass_world("/setblock ~ ~1 ~4 oak_log")
    frames = {0: observation.frame}
    localizer, tracker = OracleLocalizer(), OracleTracker()
    localizer.attach(world)
    tracker.attach(world)
    tools = locate_tool(localizer, frames), track_tool(tracker, frames)
    frames.update({tick: world.step(Action(yaw=10)).frame for tick in (1, 2)})
    return world, frames, *tools


@pytest.mark.parametrize(
    ("item", "line"),
    [
        ("Wooden Pickaxe", "Craft 1 wooden_pickaxe at a crafting table from 3 #planks, 2 stick."),
        ("iron_ingot", "Smelt iron_ore in a furnace."),
        ("diamond", "Mine diamond_ore with iron_pickaxe or better."),
        ("logs", "Mine oak_log."),
        ("water bucket", "Use bucket on water."),
        (
            "obsidian",
            "Mine obsidian with diamond_pickaxe or better. To make obsidian, use water_bucket on lava.",
        ),
        ("beef", "Hunt cow."),
        ("bedrock", "No recipe makes bedrock, and no block or mob drops it."),
    ],
)
def test_recipe_tool_lists_item_sources(item, line):
    assert line in call_tool(recipe_tool(), item=item).content.splitlines()


def test_locate_on_earlier_frame_then_track_to_latest(perception_tools):
    world, frames, locate, track = perception_tools
    x, y = json.loads(call_tool(locate, description="oak log", tick=0).content)["points"][0]
    assert get_true_mask(world, frames[0], "oak_log")[y, x]
    tracked = json.loads(call_tool(track, x=x, y=y, tick=0).content)
    x0, y0, x1, y1 = tracked["box"]
    true_x, true_y = find_mask_centre(get_true_mask(world, frames[2], "oak_log"))
    assert (tracked["tick"], tracked["visible"]) == (2, True)
    assert x0 < true_x < x1 < x
    assert y0 < true_y < y1
    assert json.loads(call_tool(locate, description="diamond ore").content) == {"tick": 2, "points": []}


def test_craft_smelt_and_equip_tools():
    player = Player(*create_grass_world(inventory={"oak_log": 1, "furnace": 1, "beef": 1}))
    crafter = Crafter(player)
    call_tool(craft_tool(crafter), item="planks", count=4)
    call_tool(smelt_tool(crafter), item="steak", fuel="oak_planks")
    assert call_tool(equip_tool(crafter), item="cooked_beef").status == "success"
    assert player.observation.held.item == "cooked_beef"
    assert call_tool(craft_tool(crafter), item="diamond_sword").status == "error"


def test_invalid_arguments_return_error_messages(perception_tools):
    _, _, locate, track = perception_tools
    for message, text in [
        (call_tool(recipe_tool(), item="wooden_pikaxe"), "Did you mean 'wooden_pickaxe'"),
        (call_tool(recipe_tool(), name="stick"), "item: Field required"),
        (call_tool(locate, description="oak log", tick=9), "[0, 1, 2]"),
        (call_tool(track, x=900, y=5), "outside the 640×360 frame"),
        (call_tool(track, x="left", y=5), "x: Input should be a valid integer"),
    ]:
        assert message.status == "error"
        assert text in message.content


def test_service_error_propagates(perception_tools):
    with ChatServer(Reply(status=400)) as server, pytest.raises(ServiceError):
        call_tool(locate_tool(MolmoLocalizer(base_url=server.url), perception_tools[1]), description="cow")


def test_every_tool_argument_has_description(perception_tools):
    crafter = Crafter(Player(*create_grass_world()))
    for tool in (
        recipe_tool(),
        *perception_tools[2:],
        craft_tool(crafter),
        smelt_tool(crafter),
        equip_tool(crafter),
    ):
        function = convert_to_openai_tool(tool)["function"]
        assert function["description"]
        assert all(field["description"] for field in function["parameters"]["properties"].values())
