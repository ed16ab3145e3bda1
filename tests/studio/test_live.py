"""Starting, steering and reviewing runs through the server."""

import json
import shutil

import numpy as np
import pytest
from support.chat_server import ChatServer, Reply
from support.stored_evals import write_eval
from support.studio import BIRCH, FLOOR, SKY, TWO_LOGS, TWO_QUESTIONS, serve_studio, wait_for_file
from websockets.sync.client import connect

from rocket_agent import Agent
from rocket_agent.runs.recorder import read_run
from rocket_agent.settings import Settings
from rocket_agent.studio.state_publisher import MAX_BUFFERED_FRAMES, AnnotatedFrame


@pytest.fixture
def studio(tmp_path):
    with serve_studio(tmp_path / "runs") as studio:
        yield studio


def test_preview_and_stalled_client_do_not_change_the_trace(studio, tmp_path):
    with connect(studio.websocket_url, origin=studio.url, proxy=None, close_timeout=0) as websocket:
        websocket.send("next")
        studio.post_action("start", yaml=TWO_LOGS + "goal: oak log")
        studio.wait_for_state(node="execute")
        studio.post_action("take-over")
        tick = studio.wait_for_state(status="paused", takes_orders=True)["tick"]
        images = [studio.post("preview", tick=0, points=at, interaction="mine") for at in ([], [BIRCH])]
        assert images[0].content[:2] == b"\xff\xd8" and images[0].content != images[1].content
        for action, form, cause in [
            ("preview", {"tick": 0, "points": [SKY]}, "finds nothing"),
            ("prompt", {"tick": 0, "points": [FLOOR], "negatives": [(640, 0)]}, "outside the 640×360 frame"),
            ("prompt", {"tick": 0}, "needs a point"),
            ("prompt", {"tick": tick + 1, "points": [FLOOR]}, "not in the frame history"),
        ]:
            assert cause in studio.post(action, interaction="mine", **form).json()["error"]
        assert "in progress" in studio.post("start", goal="stick").json()["error"]
        assert "Nobody has taken over" in studio.post("hand-back").json()["error"]
        studio.post_action("flat-out")
        studio.post_action("play")
        studio_run = read_run(studio.runs / studio.wait_for_state(status="ended", outcome="success")["name"])

    with Agent("oracle") as agent:
        agent.run(studio_run.setup.task, out=tmp_path / "alone", video=False)
    assert list(studio_run.events()) == list(read_run(tmp_path / "alone").events())


def test_client_lag_is_bounded_and_ends_on_pause(studio):
    def publish_ticks(ticks):
        for tick in ticks:
            studio.session.publisher.publish_state(
                AnnotatedFrame(np.zeros((8, 8, 3), np.uint8)), tick=tick, status="playing"
            )
            studio.session.publisher.publish_state(node="execute")

    def receive_tick():
        websocket.send("next")
        assert isinstance(websocket.recv(), bytes)
        return json.loads(websocket.recv())["tick"]

    with connect(studio.websocket_url, origin=studio.url, proxy=None, close_timeout=0) as websocket:
        publish_ticks(range(4))
        assert [receive_tick() for _ in range(4)] == [0, 1, 2, 3]
        publish_ticks(range(4, 101))
        assert receive_tick() == 100 - MAX_BUFFERED_FRAMES
        studio.session.publisher.publish_state(status="paused")
        assert receive_tick() == 100


def test_stopped_run_resumes_at_approval_and_refusal_fails_step(studio):
    studio.post_action("start", yaml=TWO_LOGS + "steps: {wood: {obtain: oak_log, approve: 'Fell it?'}}")
    name = studio.wait_for_state(status="asking", question="Fell it?")["name"]
    assert "no commands" in studio.post("turn", right=40).json()["error"]
    studio.post_action("stop")
    studio.wait_for_state(outcome="stopped")
    studio.post_action("resume", run=name)
    state = studio.wait_for_state(status="asking", task_steps={"wood": "waiting"})
    studio.post_action("refuse", question_id=state["question_id"])
    studio.wait_for_state(outcome="failure", reason="wood: It was not approved.", name=name)
    assert "Fork it instead" in studio.post("resume", run=name).json()["error"]


def test_answer_applies_only_to_its_question_and_action_only_to_its_run(studio):
    studio.post_action("start", yaml=TWO_LOGS + TWO_QUESTIONS)
    first = studio.wait_for_state(status="asking", question="First?")
    studio.post_action("approve", question_id=first["question_id"])
    second = studio.wait_for_state(status="asking", question="Second?")
    assert "no longer waiting" in studio.post("approve", question_id=first["question_id"]).json()["error"]
    assert "question_id" in studio.post("approve").json()["error"]
    query = {"token": studio.token, "run_number": first["number"] + 1}
    assert "That run has ended" in studio.http.post("/api/live/stop", params=query, json={}).json()["error"]
    studio.post_action("refuse", question_id=second["question_id"])
    assert studio.wait_for_state(status="ended")["reason"] == "b: It was not approved."


def test_resume_stopped_while_loading_leaves_the_run_unchanged(studio, tmp_path):
    block_file, parts = tmp_path / "loading", {"localizer": "support.studio:SlowLocalizer"}
    studio.post_action(
        "start", yaml=TWO_LOGS + TWO_QUESTIONS, parts=parts, options=[f"localizer.block_file={block_file}"]
    )
    wait_for_file(block_file)
    block_file.unlink()
    name = studio.wait_for_state(status="asking")["name"]
    studio.post_action("stop")
    studio.wait_for_state(status="ended")
    paths = [studio.runs / name / file for file in ("result.json", "trace.jsonl", "settings.json")]
    expected = [path.read_bytes() for path in paths]
    studio.post_action("resume", run=name)
    wait_for_file(block_file)
    studio.post_action("stop")
    block_file.unlink()
    assert "cancelled" in studio.wait_for_state(status="refused")["reason"]
    assert [path.read_bytes() for path in paths] == expected


def test_eval_episode_can_be_forked_but_not_resumed(studio):
    studio.post_action("start", yaml=TWO_LOGS + TWO_QUESTIONS)
    source = studio.runs / studio.wait_for_state(status="asking")["name"]
    studio.post_action("stop")
    studio.wait_for_state(status="ended")
    write_eval(studio.runs / "eval", {"task": ""})
    name = "eval/episodes/task/0"
    expected = (shutil.copytree(source, studio.runs / name) / "result.json").read_bytes()
    assert studio.get("run", name=source.name).json()["resumable"]
    assert not studio.get("run", name=name).json()["resumable"]
    assert "Fork it instead" in studio.post("resume", run=name).json()["error"]
    studio.post_action("fork", run=name, at=0)
    assert studio.wait_for_state(status="asking")["name"] != name
    assert (studio.runs / name / "result.json").read_bytes() == expected


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"goal": " "}, "empty"),
        ({"goal": "woden pikaxe"}, "Did you mean 'wooden_pickaxe'"),
        ({"goal": "examples/trip_food.yaml"}, "The planner cannot take the goal"),
        ({"yaml": "goal: stick\nmax_tiks: 5"}, "Line 2: max_tiks"),
        ({"yaml": "#" * 300_000}, "The YAML is larger than the limit"),
        ({"goal": "stick", "task": "crafting/wood_axe.yaml"}, "Give one of"),
        ({"goal": "stick", "parts": {"tracker": "sam3"}}, "Unknown tracker 'sam3'"),
        ({"goal": "stick", "options": ["explorer.radios=3"]}, "Did you mean 'radius'"),
        ({"goal": "stick", "seed": "-1"}, "seed: Input should be greater"),
    ],
)
def test_invalid_start_request_reports_cause_and_writes_nothing(studio, form, cause):
    response = studio.post("start", **form)
    assert cause in (
        studio.wait_for_state(status="refused")["reason"] if response.is_success else response.json()["error"]
    )
    assert not any(studio.runs.iterdir())


def test_command_line_options_apply_and_secrets_are_redacted(tmp_path):
    with ChatServer(Reply(refusal="No.")) as model:
        options = {"planner": {"base_url": model.url}, "localizer": {"token": "hunter2"}}
        parts = {"planner": "openai:gpt-4o", "localizer": "support.studio:KeyedLocalizer"}
        with serve_studio(tmp_path, Settings.from_choices("oracle", options, **parts)) as studio:
            studio.post_action("start", goal="stick")
            state = studio.wait_for_state(status="ended")
            responses = (
                json.dumps(state),
                studio.get("catalog").text,
                studio.get("run", name=state["name"]).text,
            )
            assert model.requests and not any("hunter2" in text for text in responses)
            studio.post_action("start", goal="stick", max_ticks=1, parts={"planner": "recipes"})
            assert "1 ticks, at: mine" in studio.wait_for_state(outcome="timeout")["reason"]


def test_corrupt_runs_return_readable_data_and_errors(studio):
    studio.post_action("start", task="interaction/mine_coal.yaml", max_ticks=3)
    run_directory = studio.runs / studio.wait_for_state(status="ended")["name"]
    episodes = studio.runs / "evals" / "mine" / "episodes" / "coal"
    for name in ("settings.json", "trace.jsonl", "checkpoints.sqlite"):
        shutil.copytree(run_directory, episodes / name)
        (episodes / name / name).write_text('{"tick": 0, "event": "step"}\n[1]\n' * 50)

    listing = studio.get("runs", query="EVALS coal").json()
    assert sorted(run["outcome"] for run in listing["runs"]) == ["damaged", "timeout", "timeout"]
    settings, trace, checkpoints = (
        studio.get("run", name=f"evals/mine/episodes/coal/{name}").json()
        for name in ("settings.json", "trace.jsonl", "checkpoints.sqlite")
    )
    assert "settings.json is damaged" in settings["error"]
    assert len(trace["events"]) == 1 and "trace.jsonl:2" in trace["problems"][0] and trace["checkpoints"]
    assert "not a database" in checkpoints["problems"][0] and checkpoints["events"][-1]["event"] == "end"
