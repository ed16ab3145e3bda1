"""Model-server faults and non-standard responses, through the chat planner and the real HTTP client."""

import json
import pickle
import time

import numpy as np
import pytest
from support.chat_server import ChatServer, Reply, extract_images, extract_text

from rocket_agent.errors import HttpStatusError, ServiceError
from rocket_agent.graphs.planners.chat import ChatPlanner
from rocket_agent.inference import chat_http
from rocket_agent.inference.chat_client import create_chat_client, encode_frame_url, translate_service_errors
from rocket_agent.parts import Episode, Situation
from rocket_agent.steps import Goal

FRAMES = {tick: np.full((36, 64, 3), tick, np.uint8) for tick in (0, 100, 200)}
SITUATION = Situation(Goal(text="4 planks", items={"#planks": 4}), {"oak_log": 1}, frames=FRAMES)
PLAN = json.dumps({"steps": [{"kind": "craft", "item": "#planks", "count": 4}]})
EXPECTED_STEPS = ["craft 4 #planks"]


def request_steps(server, **options):
    return [str(step) for step in ChatPlanner(base_url=server.url, **options).plan(SITUATION)]


def capture_status_error(server, **options):
    chat = create_chat_client("model", base_url=server.url, **options)
    with pytest.raises(HttpStatusError) as error_info, translate_service_errors(chat):
        chat.invoke("Hello")
    return error_info.value


@pytest.mark.parametrize(
    "body",
    [
        '[{"error": {"message": "out of crédit", "code": 402}}]',
        '{"error": "out of cr\\u00e9dit"}',
        '{"detail": [{"loc": ["body"], "msg": "out of crédit"}]}',
        '{"error": {"message": "Upstream", "metadata": {"raw": "out of crédit"}}}',
        "<html>\nout of\ncrédit\x1b</html>",
    ],
)
def test_error_body_of_any_format_is_reported(body):
    with ChatServer(Reply(status=402, body=body)) as server:
        error = pickle.loads(pickle.dumps(capture_status_error(server)))
    assert error.status == 402
    assert "out of crédit" in error.body
    assert error.body in str(error)
    assert str(error).isprintable()


@pytest.mark.parametrize(
    ("body", "status", "request_count"),
    [
        ({"error": {"message": "overloaded", "code": 429}}, 429, 3),
        ({"error": {"message": "overloaded", "code": "503"}, "choices": None}, 503, 3),
        ({"choices": [{"error": {"message": "overloaded", "code": 500}}]}, 500, 3),
        ({"error": "overloaded"}, 502, 3),
        ({"error": {"message": "overloaded", "code": 402}}, 402, 1),
    ],
)
def test_error_inside_http_200_is_retried_according_to_its_code(body, status, request_count):
    with ChatServer(Reply(body=json.dumps(body))) as server:
        error = capture_status_error(server)
    assert (error.status, len(server.requests)) == (status, request_count)
    assert "overloaded" in str(error)


def test_transient_error_inside_http_200_is_retried():
    with ChatServer(Reply(body='{"error": {"code": 429}}'), PLAN) as server:
        assert request_steps(server) == EXPECTED_STEPS


@pytest.mark.parametrize("trickle_seconds", [0.9, 30])
def test_timeout_is_a_deadline_for_the_whole_request(trickle_seconds):
    with ChatServer(Reply(trickle_seconds=trickle_seconds)) as server:
        chat = create_chat_client("model", base_url=server.url, timeout=1, retries=0)
        with pytest.raises(ServiceError, match="did not answer in time"), translate_service_errors(chat):
            chat.invoke("Hello")
        assert time.monotonic() - server.last_request_time < 1.8


def test_oversized_response_is_rejected(monkeypatch):
    monkeypatch.setattr(chat_http, "MAX_RESPONSE_BYTES", 1000)
    with ChatServer(" " * 1001) as server, pytest.raises(ServiceError, match="a response of over"):
        request_steps(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "message", "request_count"),
    [
        (Reply(refusal="I will not."), "refused: 'I will not.", 1),
        (Reply(finish_reason="content_filter"), "content filter", 1),
        (Reply(PLAN, finish_reason="abort"), "aborted", 1),
        (Reply("<think>First", finish_reason="length"), "Raise `max_reply_tokens`", 1),
        (Reply(PLAN[:20], finish_reason="length"), "Raise `max_reply_tokens`", 3),
        (Reply(""), "empty", 3),
    ],
)
def test_interrupted_reply_is_a_service_error(reply, message, request_count):
    with ChatServer(reply) as server, pytest.raises(ServiceError, match=message):
        request_steps(server)
    assert len(server.requests) == request_count


@pytest.mark.parametrize(
    "reply",
    [
        f'<think>Not {{"steps": []}}.</think>{PLAN}',
        f"A stray {{ brace\n</think>\n{PLAN}",
        Reply("", message_fields={"reasoning": PLAN}),
        Reply(None, message_fields={"reasoning_content": PLAN}),
    ],
)
def test_plan_is_separated_from_thinking_text(reply):
    with ChatServer(reply) as server:
        assert request_steps(server, repairs=0) == EXPECTED_STEPS


@pytest.mark.parametrize(
    ("field", "status", "message"),
    [
        ("tools", 404, "No endpoint supports tool use"),
        ("tools", 400, "Function calling is unsupported with JSON output"),
        ("max_completion_tokens", 422, "Extra field: max_completion_tokens"),
    ],
)
def test_rejected_field_is_dropped_and_the_token_limit_is_kept(field, status, message):
    with ChatServer(lambda request: Reply(message, status=status) if field in request else PLAN) as server:
        assert request_steps(server) == EXPECTED_STEPS
    _, accepted = server.requests
    assert accepted.get("max_completion_tokens", accepted.get("max_tokens")) == 2000
    assert ("response_format" in accepted) == (field == "tools")


@pytest.mark.parametrize("max_images", [0, 1])
def test_image_limit_is_applied_and_persists_after_restore(max_images):
    def reject_images(request):
        return Reply("Too many images", status=400) if len(extract_images(request)) > max_images else PLAN

    with ChatServer(reject_images) as server:
        planner, restored = ChatPlanner(base_url=server.url), ChatPlanner(base_url=server.url)
        planner.plan(SITUATION)
        restored.restore(planner.snapshot())
        server.requests.clear()
        restored.plan(SITUATION)
    (request,) = server.requests
    assert extract_images(request) == [encode_frame_url(FRAMES[200])] * max_images
    assert extract_text(request).count("(omitted)") == 3 - max_images


def test_snapshot_from_0_1_0_restores_features():
    with ChatServer(PLAN) as server:
        planner = ChatPlanner(base_url=server.url)
        planner.restore({"purposes": [], "tokens": 0, "underestimate": 1.0, "features": ["tools"]})
        planner.plan(SITUATION)
    (request,) = server.requests
    assert ("tools" in request, "response_format" in request, len(extract_images(request))) == (
        True,
        False,
        3,
    )


def test_replay_ends_with_the_recorded_error(tmp_path):
    with ChatServer(Reply("No tools", status=400), Reply("No credit", status=402)) as server:
        planner = ChatPlanner(base_url=server.url)
        planner.begin(Episode(0, tmp_path, lambda *_: None))
        for each in (lambda: planner.plan(SITUATION), lambda: request_steps(server, replay=tmp_path)):
            with pytest.raises(ServiceError, match="No credit"):
                each()
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("call", "expected_result"),
    [
        ({"id": None, "function": {"name": "recipe", "arguments": '{"item": "stick"}'}}, "Craft"),
        ({"function": {"name": "recipe", "arguments": {"item": "stick"}}}, "Craft"),
        ({"function": {"name": "recipe", "arguments": "{item"}}, "not JSON"),
        ({"function": {"name": "fly"}}, "Unknown tool"),
    ],
)
def test_non_standard_tool_call_is_executed_and_preserves_fields(call, expected_result):
    fields = {"tool_calls": [call | {"extra_content": {"signature": "abc"}}], "reasoning_content": "Check."}
    with ChatServer(Reply(message_fields=fields), PLAN) as server:
        assert request_steps(server) == EXPECTED_STEPS
    assistant, result = server.requests[1]["messages"][-2:]
    (sent_call,) = assistant["tool_calls"]
    assert (sent_call["extra_content"], assistant["reasoning_content"]) == ({"signature": "abc"}, "Check.")
    assert result["tool_call_id"] == sent_call["id"]
    assert expected_result in result["content"]


def test_tools_are_omitted_after_max_tool_rounds():
    tool_reply = Reply(tool_calls=[("recipe", {"item": "stick"})])
    with ChatServer(lambda request: tool_reply if "tools" in request else PLAN) as server:
        assert request_steps(server, max_tool_rounds=3) == EXPECTED_STEPS
    assert [message["role"] for message in server.requests[-1]["messages"][-2:]] == ["assistant", "user"]
    assert extract_text(server.requests[-1]).count('The result of recipe({"item": "stick"}): Craft') == 3
    assert len(server.requests) == 4


def test_retries_outlast_a_rate_limit_of_one_minute(monkeypatch):
    delays = []
    monkeypatch.setattr("openai._base_client.time.sleep", delays.append)
    with ChatServer(lambda _: Reply(status=429, retry_after_ms=None) if sum(delays) < 60 else PLAN) as server:
        assert request_steps(server) == EXPECTED_STEPS
    assert len(server.requests) == 3


def test_rejected_system_message_is_merged_into_the_first_user_message():
    def reject_system_role(request):
        is_rejected = request["messages"][0]["role"] == "system"
        return Reply("System role not supported", status=400) if is_rejected else PLAN

    with ChatServer(reject_system_role) as server:
        assert request_steps(server) == EXPECTED_STEPS
    assert extract_text(server.requests[0]) == extract_text(server.requests[1])
