"""`Agent.stream`, `astream` and `arun`, and LangChain's `config`."""

import asyncio
import json
from itertools import islice
from typing import TypedDict

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.graph import START, StateGraph
from support.chat_server import ChatServer
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, InputError, Task
from rocket_agent.graphs import FrameEvent, build_graph, insert_node
from rocket_agent.runs.events import EVENT_TYPES, StepEvent
from rocket_agent.runs.recorder import read_run

CHOP = Task(scene=make_flat_scene("/setblock ~ ~1 ~-3 oak_log", iron_axe=1), goal="4 planks", max_ticks=300)
PLANKS = Task(scene=make_flat_scene(oak_log=1), goal="4 planks")
PLAN_REPLY = json.dumps({"steps": [{"kind": "craft", "item": "oak_planks", "count": 4}]})


class RecordingHandler(BaseCallbackHandler):
    def __init__(self):
        self.chain_names, self.model_tags = [], []

    def on_chain_start(self, serialized, inputs, *, name=None, **details):
        self.chain_names.append(name)

    def on_chat_model_start(self, serialized, messages, *, tags=None, **details):
        self.model_tags.append(tags)


def test_stream_yields_each_trace_line_as_its_model(tmp_path):
    *events, last = Agent("oracle").stream(CHOP, out=tmp_path, video=False)
    lines = list(read_run(tmp_path).events())
    assert [event.model_dump(mode="json", exclude_unset=True) for event in events] == lines
    assert [type(event) for event in events] == [EVENT_TYPES[line["event"]] for line in lines]
    assert {"plan", "locate", "explore", "segment", "verify", "inventory"} <= {
        line["event"] for line in lines
    }
    assert [event.step.kind for event in events if isinstance(event, StepEvent)] == ["interact", "craft"]
    assert (last.event, last.result.outcome) == ("result", "success")


def test_stream_yields_one_frame_per_tick_on_request():
    *events, last = Agent("oracle").stream(CHOP, frames=True)
    frames = [event for event in events if isinstance(event, FrameEvent)]
    assert [frame.tick for frame in frames] == list(range(last.result.ticks + 1))
    assert any(frame.mask is not None and frame.mask.shape == frame.frame.shape[:2] for frame in frames)


def test_closing_stream_leaves_resumable_run(tmp_path):
    agent = Agent("oracle")
    stream = agent.stream(CHOP, out=tmp_path, video=False, frames=True)
    assert len(list(islice(stream, 12))) == 12
    stream.close()
    assert read_run(tmp_path).result.reason == "interrupted"
    assert agent.resume(tmp_path).outcome == "success"


def test_stream_raises_input_error():
    with pytest.raises(InputError, match="negative"):
        next(Agent("oracle").stream(PLANKS, seed=-1))


def test_astream_runs_async_nodes_on_callers_event_loop():
    event_loops = []

    async def log_many_events(state, runtime):
        event_loops.append(asyncio.get_running_loop())
        for index in range(30):  # more than the stream buffers
            runtime.context.log("note", {"index": index})

    async def collect_events():
        graph = build_graph()
        insert_node(graph, "log", log_many_events, after="verify")
        events = [event async for event in Agent("oracle", graph=graph).astream(PLANKS)]
        assert event_loops == [asyncio.get_running_loop()]
        return events

    events = asyncio.run(collect_events())
    assert [event.index for event in events if event.event == "note"] == list(range(30))
    assert events[-1].result.outcome == "success"


def test_cancelling_arun_interrupts_episode(tmp_path):
    async def cancel_at_tick_5():
        event_loop = asyncio.get_running_loop()

        def on_progress(tick, *_):
            if tick == 5:
                event_loop.call_soon_threadsafe(run.cancel)

        task = Task(scene=make_flat_scene(), goal="diamond")
        run = asyncio.create_task(
            Agent("oracle").arun(task, out=tmp_path, video=False, on_progress=on_progress)
        )
        with pytest.raises(asyncio.CancelledError):
            await run

    asyncio.run(cancel_at_tick_5())
    assert read_run(tmp_path).result.reason == "interrupted"


def call_with_config(agent, config):
    return agent.run(PLANKS, config=config)


def await_with_config(agent, config):
    return asyncio.run(agent.arun(PLANKS, config=config))


def call_from_outer_graph(agent, config):
    class OuterState(TypedDict, total=False):
        result: object

    graph = StateGraph(OuterState).add_node("play", lambda state: {"result": agent.run(PLANKS)})
    return graph.add_edge(START, "play").compile().invoke({}, config)["result"]


@pytest.mark.parametrize("play", [call_with_config, await_with_config, call_from_outer_graph])
def test_config_reaches_every_node_and_model_call(play):
    handler, values, graph = RecordingHandler(), [], build_graph()
    insert_node(
        graph, "read", lambda state, config: values.append(config["configurable"]["user"]), after="verify"
    )
    with ChatServer(PLAN_REPLY) as server:
        agent = Agent("oracle", planner="openai", graph=graph, options={"planner": {"base_url": server.url}})
        result = play(agent, {"callbacks": [handler], "tags": ["experiment"], "configurable": {"user": 7}})
    assert (result.outcome, values) == ("success", [7])
    loop_nodes = [name for name in handler.chain_names if name in graph.nodes]
    assert loop_nodes == ["plan", "craft", "verify", "read", "plan"]
    assert ["experiment" in tags for tags in handler.model_tags] == [True]


def test_result_renders_as_escaped_html():
    result = Agent("oracle").run(PLANKS).model_copy(update={"goal": "<script>"})
    assert "&lt;script&gt;" in result._repr_html_()
    assert "4 oak_planks" in result._repr_html_()


def test_episode_can_start_right_after_break_from_astream(tmp_path):
    async def run_after_stream_break():
        agent = Agent("oracle")
        async for _ in agent.astream(CHOP, out=tmp_path, video=False, frames=True):
            break
        return agent.run(PLANKS)

    assert asyncio.run(run_after_stream_break()).outcome == "success"
    assert read_run(tmp_path).result.reason == "interrupted"
