import base64
import io
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from langchain.agents import create_agent
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from PIL import Image
from support.chat_server import ChatServer, Reply
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Condition, Task, create_tools
from rocket_agent.inference.chat_client import create_chat_client
from rocket_agent.steps import STEP_TYPES

TASK = Task(
    scene=make_flat_scene("/fill ~ ~ ~4 ~ ~2 ~4 oak_log"), success=Condition(has={"stick": 4}), max_ticks=900
)


@pytest.fixture(scope="module")
def agent():
    return Agent("oracle")


@pytest.fixture
def tools(agent):
    with agent.episode(TASK) as episode:
        yield {tool.name: tool for tool in create_tools(episode.context)}


def decode_image(block):
    return np.asarray(
        Image.open(io.BytesIO(base64.b64decode(block["image_url"]["url"].partition(",")[2]))), int
    )


def test_every_kind_of_step_is_a_tool_with_a_schema(tools):
    assert tools.keys() >= {*STEP_TYPES, "observe", "recipe", "locate", "track", "equip"}
    for tool in tools.values():
        function = convert_to_openai_tool(tool)["function"]
        assert function["description"]
        assert "agent_state" not in function["parameters"]["properties"]


def test_track_draws_the_mask_on_the_observed_frame(tools):
    x, y = json.loads(tools["locate"].invoke({"description": "log"}))["points"][0]
    (_, plain), (text, masked) = tools["observe"].invoke({}), tools["track"].invoke({"x": x, "y": y})
    difference = np.abs(decode_image(masked) - decode_image(plain)).sum(axis=-1)
    assert json.loads(text["text"])["visible"]
    assert difference[y, x] > 30 > difference[y, x - 150]


def test_tools_share_waypoints(tools):
    start = json.loads(tools["observe"].invoke({})[0]["text"])["position"]
    tools["go_to"].invoke({"east": 5})
    tools["remember"].invoke({"name": "camp"})
    assert tools["go_to"].invoke({"waypoint": "start"}).startswith("Done: go to start.")
    observed = json.loads(tools["observe"].invoke({})[0]["text"])
    assert (observed["food"], observed["ticks_left"]) == (20, 900 - observed["tick"])
    assert observed["position"] == pytest.approx(start, abs=1)
    assert observed["waypoints"]["camp"][0] == pytest.approx(start["east"] + 5, abs=1.5)


def test_errors_are_returned_with_their_cause(tools):
    for name, arguments, text in [
        ("interact", {"interaction": "mine", "target": "log"}, "give `until`"),
        ("interact", {"interaction": "hunt", "target": "cow", "until": {"killed": {"kow": 1}}}, "'cow'"),
        ("interact", {"interaction": "approach", "target": "spaceship"}, "Unknown block or mob"),
        ("craft", {"item": "sticks"}, "planks"),
        ("obtain", {"item": "bedrock"}, "Cannot obtain bedrock"),
        ("place", {"item": "dirt"}, "either a `target`"),
    ]:
        message = tools[name].invoke({"type": "tool_call", "id": "1", "name": name, "args": arguments})
        assert (message.status, text in message.content) == ("error", True), message.content


def test_calls_of_one_message_run_in_order_and_images_follow_as_user_messages(agent):
    calls = [
        ("observe", {}),
        ("interact", {"interaction": "mine", "target": "log", "until": {"has": {"logs": 1}}}),
        ("craft", {"item": "planks"}),
        ("observe", {}),
    ]
    replies = Reply(tool_calls=calls), Reply(tool_calls=[("obtain", {"item": "stick", "count": 4})]), "Done."
    with ChatServer(*replies) as server, agent.episode(TASK) as episode:
        model = create_chat_client("scripted", base_url=server.url)
        player = create_agent(model, create_tools(episode.context), checkpointer=InMemorySaver())
        player.invoke({"messages": ["Get sticks."]}, {"configurable": {"thread_id": "1"}})
    *results, image = server.requests[1]["messages"][2:]
    assert [(each["role"], type(each["content"])) for each in results] == [("tool", str)] * 4
    assert json.loads(results[-1]["content"])["inventory"] == {"oak_planks": 4}
    assert (image["role"], image["content"][1]["type"]) == ("user", "image_url")
    assert episode.result.outcome == "success"


def test_langchain_agent_example_gets_a_wooden_pickaxe():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "langchain_agent.py"))
    calls = [
        ("interact", {"interaction": "mine", "target": "tree trunk", "until": {"has": {"#logs": 3}}}),
        ("craft", {"item": "#planks", "count": 12}),
        *(("craft", {"item": item}) for item in ("stick", "crafting_table", "wooden_pickaxe")),
    ]
    with ChatServer(*(Reply(tool_calls=[call]) for call in calls), "Done.") as server:
        result = example["run_episode"](create_chat_client("scripted", base_url=server.url), "oracle")
    assert (result.outcome, result.inventory["wooden_pickaxe"]) == ("success", 1)


def test_build_and_store_tools_fill_a_chest(agent):
    with agent.episode(Task(scene=make_flat_scene(chest=1, coal=3), max_ticks=400)) as episode:
        tools = {tool.name: tool for tool in create_tools(episode.context)}
        assert tools["build"].invoke({"cuboids": [{"block": "Chest", "from": [0, 0, 2]}]}).startswith("Done")
        assert tools["store"].invoke({"item": "coal", "count": 2}).startswith("Done")
    assert episode.result.inventory == {"coal": 1}
