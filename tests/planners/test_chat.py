"""The chat planner, through the real HTTP client against a scripted server."""

import json
from dataclasses import replace

import numpy as np
import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_openai import ChatOpenAI
from support.chat_server import ChatServer, Reply, extract_images, extract_text
from support.step_history import parse_history

from rocket_agent.errors import InputError, PlanningError, ServiceError
from rocket_agent.graphs.planners.chat import ChatPlanner
from rocket_agent.graphs.planners.chat.records import PLANNER_CALLS_FILE, CallRecord, read_records
from rocket_agent.parts import Episode, Situation
from rocket_agent.steps import Goal, Mark

FRAME = np.zeros((360, 640, 3), np.uint8)
PLANKS_SITUATION = Situation(
    Goal(text="4 planks", items={"#planks": 4}), {"dirt": 2}, frames={10: FRAME, 40: FRAME}
)
FREE_TEXT_SITUATION = replace(PLANKS_SITUATION, goal=Goal(text="kill the sheep in the right pen"))


def build_interact_step(interaction, target, until=None, **fields):
    until = until and dict(zip(("kind", "name", "count"), until, strict=True))
    return {"kind": "interact", "interaction": interaction, "target": target, "until": until, **fields}


def serialize_plan(*steps, **fields):
    return json.dumps({"steps": steps, **fields})


MINE_STEP = build_interact_step("mine", "log", ("has", "#logs", 1))
CRAFT_STEP = {"kind": "craft", "item": "#planks", "count": 4}
VALID_REPLY = serialize_plan(MINE_STEP, CRAFT_STEP)
EXPECTED_STEPS = ["mine log until has 1 #logs", "craft 4 #planks"]


def request_steps(planner, situation=PLANKS_SITUATION):
    return [str(step) for step in planner.plan(situation)]


def capture_events(planner, directory=None):
    """Start an episode of `planner`, and return the list that receives its events."""
    events = []
    planner.begin(Episode(0, directory, lambda name, fields: events.append({"event": name, **fields})))
    return events


def test_request_contains_situation_and_frames():
    situation = replace(
        PLANKS_SITUATION, **parse_history(["approach tree"], ["the log costs $5 {and} was lost"])
    )
    with ChatServer(VALID_REPLY) as server:
        assert request_steps(ChatPlanner(base_url=server.url), situation) == EXPECTED_STEPS
    (request,) = server.requests
    for expected_text in (
        "4 planks",
        "2 dirt",
        "approach tree",
        "the log costs $5 {and} was lost",
        "tick 10",
        "tick 40",
    ):
        assert expected_text in extract_text(request)
    assert (request["model"], len(extract_images(request))) == ("gpt-4o", 2)


def test_plan_marks_earlier_frame_with_locate_tool_result():
    class StubLocalizer:
        def locate(self, frame, description):
            return [(500, 200)] if description == "right sheep" else []

    def mark_located_point(request):
        (x, y), *_ = json.loads(request["messages"][-1]["content"])["points"]
        return serialize_plan(
            build_interact_step("hunt", "sheep", ("killed", "sheep", 1), mark={"tick": 10, "x": x, "y": y})
        )

    calls = [("recipe", {"item": "stone sword"}), ("locate", {"description": "right sheep", "tick": 10})]
    with ChatServer(Reply(tool_calls=calls), mark_located_point) as server:
        (step,) = ChatPlanner(base_url=server.url).plan(
            replace(FREE_TEXT_SITUATION, localizer=StubLocalizer())
        )
    assert (step.mark, step.until.killed) == (Mark(tick=10, point=(500, 200)), {"sheep": 1})
    assert "Craft 1 stone_sword" in extract_text(server.requests[1])


def test_invalid_tool_calls_receive_error_messages():
    calls = [("recipes", {}), ("recipe", {"thing": 1}), ("recipe", {"item": "stik"}), ("recipe", "{item")]
    with ChatServer(Reply(tool_calls=calls), VALID_REPLY) as server:
        assert request_steps(ChatPlanner(base_url=server.url)) == EXPECTED_STEPS
    tool_results = {
        m["tool_call_id"]: m["content"] for m in server.requests[1]["messages"] if m["role"] == "tool"
    }
    for index, expected_error in enumerate(["Unknown tool", "Bad arguments", "'stick'", "not JSON"]):
        assert expected_error in tool_results[f"call_{index}"]


def test_parser_accepts_prose_code_fences_and_name_variants():
    reply = serialize_plan(
        build_interact_step("mine", "log", ("has", "minecraft:Oak Log", 1)),
        {**CRAFT_STEP, "item": "oak planks"},
    )
    with ChatServer(f"Here you are:\n```json\n{reply}\n```\nGood luck!") as server:
        assert request_steps(ChatPlanner(base_url=server.url)) == [
            "mine log until has 1 oak_log",
            "craft 4 oak_planks",
        ]


@pytest.mark.parametrize(
    ("invalid_reply", "error_text"),
    [
        ("I would chop a tree.", "no JSON object"),
        (Reply(None), "no JSON object"),
        ('{"steps": [}', "Invalid JSON"),
        (Reply(VALID_REPLY[:40], finish_reason="length"), "cut off"),
        (serialize_plan({"kind": "teleport"}), "teleport"),
        (serialize_plan(MINE_STEP, {**CRAFT_STEP, "count": 10**9}), "less than or equal to 2304"),
        (
            serialize_plan(MINE_STEP, {**CRAFT_STEP, "item": "oak_plonks"}),
            "Step 2: Unknown item 'oak_plonks'. Did you mean",
        ),
        (serialize_plan(CRAFT_STEP), "Step 1 (craft 4 #planks): Crafting 4 #planks needs 1 more"),
        (serialize_plan(), "the goal needs 4"),
        (serialize_plan({**MINE_STEP, "target": "log\x1b[2J"}, CRAFT_STEP), "plain words"),
        (serialize_plan(build_interact_step("mine", "log"), CRAFT_STEP), "no `until`"),
        (serialize_plan(build_interact_step("use", "door", ("opened", "door", 1))), "Choose from: chest"),
        (
            serialize_plan({**MINE_STEP, "mark": {"tick": 7, "x": 1, "y": 1}}, CRAFT_STEP),
            "these ticks: [10, 40]",
        ),
        (
            serialize_plan({**MINE_STEP, "mark": {"tick": 10, "x": 640, "y": 1}}, CRAFT_STEP),
            "outside the frame",
        ),
    ],
)
def test_validation_error_is_sent_in_repair_request(invalid_reply, error_text):
    with ChatServer(invalid_reply, VALID_REPLY) as server:
        assert request_steps(ChatPlanner(base_url=server.url)) == EXPECTED_STEPS
    assert error_text in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("reply", "options", "message", "requests"),
    [
        (serialize_plan(CRAFT_STEP), {}, "no usable reply in 3 tries. Step 1", 3),
        (serialize_plan(impossible="There are no trees."), {}, "gave up: 'There are no trees.", 1),
        (Reply(tool_calls=[("recipe", {"item": "stick"})]), {"max_calls": 4}, "its 4 calls", 4),
        (Reply("?", usage=(6000, 50)), {"max_tokens": 19_000, "repairs": 9}, "used 12,100 of its 19,000", 2),
        (VALID_REPLY, {"max_tokens": 100}, "used 0 of its 100 tokens", 0),
    ],
)
def test_planning_stops_at_limits(reply, options, message, requests):
    with ChatServer(reply) as server, pytest.raises(PlanningError, match=message):
        ChatPlanner(base_url=server.url, **options).plan(PLANKS_SITUATION)
    assert len(server.requests) == requests


def test_limits_are_per_episode():
    with ChatServer(VALID_REPLY) as server:
        planner = ChatPlanner(base_url=server.url, max_calls=1)
        planner.plan(PLANKS_SITUATION)
        with pytest.raises(PlanningError, match="max_calls"):
            planner.plan(PLANKS_SITUATION)
        capture_events(planner)
        assert request_steps(planner) == EXPECTED_STEPS


@pytest.mark.parametrize("transient_error", [Reply(status=429), Reply(status=503), Reply(hang=True)])
def test_transient_error_is_retried(transient_error):
    with ChatServer(transient_error, VALID_REPLY) as server:
        assert request_steps(ChatPlanner(base_url=server.url, timeout=1)) == EXPECTED_STEPS


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(hang=True), "did not answer in time"),
        (Reply("Slow down", status=429), "HTTP 429.*Slow down"),
        (Reply(status=401), "refused the key"),
        (Reply("The context is too long", status=400), "HTTP 400.*too long"),
        (Reply(body="<html>Welcome</html>"), "model"),
        (Reply(body='{"choices": []}'), "model"),
    ],
)
def test_persistent_error_raises_service_error_and_is_logged(reply, message):
    with ChatServer(reply) as server:
        planner = ChatPlanner(base_url=server.url, timeout=0.2 if reply.hang else 30, retries=0)
        events = capture_events(planner)
        with pytest.raises(ServiceError, match=message) as error_info:
            planner.plan(PLANKS_SITUATION)
    assert [event["error"] for event in events] == [str(error_info.value)]


@pytest.mark.parametrize(("field", "feature"), [("response_format", "json_schema"), ("tools", "tools")])
def test_rejected_feature_is_dropped_and_logged(field, feature):
    def reject_field(request):
        return Reply(f"{field} is not supported", status=400) if field in request else VALID_REPLY

    with ChatServer(reject_field) as server:
        planner = ChatPlanner(base_url=server.url, tools=field == "tools")
        events = capture_events(planner)
        assert request_steps(planner) == request_steps(planner) == EXPECTED_STEPS
    assert [field in sent for sent in server.requests] == [True, False, False]
    assert {"event": "feature_dropped", "part": "planner", "feature": feature} in events


def test_tokens_are_estimated_without_server_usage():
    with ChatServer(Reply(VALID_REPLY, usage=None)) as server:
        planner = ChatPlanner(base_url=server.url)
        events = capture_events(planner)
        planner.plan(PLANKS_SITUATION)
    assert events[0]["estimated"]
    assert events[0]["input_tokens"] > 850 > events[0]["output_tokens"] > 0


def test_replay_needs_no_server_or_key(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    script = (
        Reply("No system role", status=400),
        Reply(tool_calls=[("recipe", {"item": "stick"})]),
        "?",
        VALID_REPLY,
    )
    with ChatServer(*script, '{"view": 1}') as server:
        planner = ChatPlanner(base_url=server.url)
        events = capture_events(planner, tmp_path)
        first = request_steps(planner), planner.choose_view("log", [FRAME] * 2)
    assert [record.input_tokens for record in read_records(tmp_path)] == [0, 100, 100, 100, 100]
    assert sum(event.get("output_tokens", 0) for event in events) == 80

    planner = ChatPlanner(base_url=server.url, replay=tmp_path)
    events = capture_events(planner)
    assert (request_steps(planner), planner.choose_view("cow", [FRAME] * 2)) == first
    calls = [event for event in events if event["event"] == "model_call"]
    assert [(call["input_tokens"], call["diverged"]) for call in calls] == [(0, False)] * 4 + [(0, True)]
    with pytest.raises(PlanningError, match="no more replies"):
        planner.plan(PLANKS_SITUATION)


def test_truncated_records_load_and_full_disk_raises(tmp_path):
    record = CallRecord(purpose="plan", request=[])
    (tmp_path / PLANNER_CALLS_FILE).write_text(f"{record.model_dump_json()}\n{record.model_dump_json()[:9]}")
    assert read_records(tmp_path) == [record]
    (full := tmp_path / "full").mkdir()
    (full / PLANNER_CALLS_FILE).symlink_to("/dev/full")
    with pytest.raises(ServiceError, match=f"Cannot write .*{PLANNER_CALLS_FILE}: No space"):
        record.append_to_directory(full)


def test_invalid_replay_file_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="Cannot replay"):
        ChatPlanner(replay=tmp_path)
    (tmp_path / PLANNER_CALLS_FILE).write_text('\n{"format": 2, "purpose": "plan", "request": []}\n')
    with pytest.raises(InputError, match=r"line 2.*format"):
        ChatPlanner(replay=tmp_path)


def test_api_key_is_sent_only_on_plan_and_never_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-very-secret")
    with ChatServer(Reply("No credit on sk-very-secret", status=402)) as server:
        planner = ChatPlanner(base_url=server.url, api_key_env="TEST_KEY")
        events = capture_events(planner, tmp_path)
        planner.check_goal(FREE_TEXT_SITUATION)
        assert server.requests == []
        with pytest.raises(ServiceError, match="No credit"):
            planner.plan(PLANKS_SITUATION)
    assert server.authorizations == ["Bearer sk-very-secret"]
    assert "very-secret" not in (tmp_path / PLANNER_CALLS_FILE).read_text() + str(events)


def test_api_key_is_sent_only_to_configured_base_url(monkeypatch):
    with ChatServer(VALID_REPLY) as proxy, ChatServer(VALID_REPLY) as other:
        monkeypatch.setenv("OPENAI_API_KEY", "for-the-proxy")
        monkeypatch.setenv("OPENAI_BASE_URL", proxy.url + "/")
        planner = ChatPlanner()
        assert planner._backend.openai_api_base == proxy.url  # before anything is sent
        assert request_steps(planner) == request_steps(ChatPlanner(base_url=other.url)) == EXPECTED_STEPS
    assert (proxy.authorizations, other.authorizations) == (["Bearer for-the-proxy"], ["Bearer no-key"])


def test_accepts_langchain_chat_model():
    assert (
        request_steps(ChatPlanner(GenericFakeChatModel(messages=iter(["Hmm.", VALID_REPLY]))))
        == EXPECTED_STEPS
    )
    with ChatServer(VALID_REPLY) as server:
        custom_model = ChatOpenAI(model="mine", base_url=server.url, api_key="none", extra_body={"top_k": 3})
        assert request_steps(ChatPlanner(custom_model)) == EXPECTED_STEPS
    assert {"top_k", "tools"} <= set(server.requests[0])


def test_prompt_file_overrides_built_in_prompt(tmp_path):
    (tmp_path / "Situation.md").write_bytes(b"\xef\xbb\xbfZiel: $goal\r\nfor $2\r\n")
    (tmp_path / "._Situation.md").write_bytes(b"\x00\x05\x16\x07")  # a macOS metadata file
    with ChatServer(VALID_REPLY) as server:
        ChatPlanner(base_url=server.url, prompts=tmp_path).plan(PLANKS_SITUATION)
    system, *_, user = server.requests[0]["messages"]
    assert "Minecraft" in system["content"]
    assert user["content"][0]["text"] == "Ziel: 4 planks\nfor $2"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("plans.md", "", "Did you mean 'plan.md'"),
        ("plan.txt", "", "no .md prompt files"),
        ("situation.md", "$gaol", "Did you mean 'goal'"),
        pytest.param("plan.md", "x" * 100_001, "limit is 100,000 bytes", id="large"),
    ],
)
def test_invalid_prompt_directory_raises_input_error(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        ChatPlanner(GenericFakeChatModel(messages=iter([])), prompts=tmp_path)


def test_invalid_limit_and_empty_goal_raise_input_error():
    model = GenericFakeChatModel(messages=iter([]))
    with pytest.raises(InputError, match="max_calls"):
        ChatPlanner(model, max_calls=0)
    with pytest.raises(InputError, match="empty"):
        ChatPlanner(model).check_goal(Situation(Goal(text=" "), {}))
