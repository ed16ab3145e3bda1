"""The pointing localizers, through the real HTTP client against a loopback server."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image
from support.chat_server import ChatServer, Reply, extract_images, extract_text
from support.grass_scene import GRASS_COMMANDS

from rocket_agent import Agent
from rocket_agent.errors import InputError, ServiceError
from rocket_agent.parts import Episode
from rocket_agent.scene import Scene
from rocket_agent.tasks import Task
from rocket_agent.tools.localizers.oracle import OracleLocalizer
from rocket_agent.tools.localizers.pointing import GeminiLocalizer, MolmoLocalizer, QwenLocalizer
from rocket_agent.worlds.voxel.world import VoxelWorld

FRAME = np.full((360, 640, 3), (200, 40, 10), np.uint8)
THREE_POINT_REPLY = (
    '<points x1="10.0" y1="50.0" x2="55.0" y2="50.0" x3="100.0" y3="100.0" alt="sheep">sheep</points>'
)
LEFT, MIDDLE, RIGHT = (64, 180), (352, 180), (639, 359)


def decode_request_image(request):
    (url,) = extract_images(request)
    return Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/jpeg;base64,"))))


def test_molmo_request_matches_rocket1_and_is_logged():
    events = []
    with ChatServer(THREE_POINT_REPLY) as server:
        localizer = MolmoLocalizer("allenai/Molmo-72B-0924", base_url=server.url)
        localizer.begin(Episode(0, None, lambda *event: events.append(event)))
        localizer.locate(FRAME, " the\nsheep. ")
    (request,) = server.requests
    assert [part["type"] for part in request["messages"][0]["content"]] == ["text", "image_url"]
    assert (request["model"], extract_text(request)) == (
        "allenai/Molmo-72B-0924",
        "Point to the sheep in this Minecraft screenshot. If there is none, say so.",
    )
    assert np.abs(np.asarray(decode_request_image(request), int) - FRAME).max() < 4
    ((name, record),) = events
    assert (name, record["part"], record["reply"]) == ("model_call", "localizer", THREE_POINT_REPLY)
    assert (record["input_tokens"], record["output_tokens"]) == (100, 20)


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("sheep", [MIDDLE, LEFT, RIGHT]),
        ("the Left sheep", [LEFT, MIDDLE, RIGHT]),
        ("the sheep in the right pen", [RIGHT, MIDDLE, LEFT]),
        ("the sheep right in front of you", [MIDDLE, LEFT, RIGHT]),
        ("the sheep on the right behind the fence", [RIGHT, MIDDLE, LEFT]),
        ("the sheep left of the bright tree", [MIDDLE, LEFT, RIGHT]),
    ],
)
def test_molmo_points_are_ranked_by_description(description, expected):
    with ChatServer(THREE_POINT_REPLY) as server:
        assert MolmoLocalizer(base_url=server.url).locate(FRAME, description) == expected


@pytest.mark.parametrize(
    ("localizer_class", "model", "reply", "sent_size"),
    [
        (MolmoLocalizer, "allenai/Molmo2-8B", '<points coords="1 1 750 250">cow</points>', (640, 360)),
        (QwenLocalizer, None, '[{"point_2d": [750, 250]}]', (640, 360)),
        (QwenLocalizer, "Qwen/Qwen2.5-VL-7B-Instruct", '[{"point_2d": [483, 91]}]', (644, 364)),
        (GeminiLocalizer, None, '[{"point": [250, 750]}]', (640, 360)),
    ],
)
def test_coordinate_scales_map_to_same_pixel(localizer_class, model, reply, sent_size):
    with ChatServer(reply) as server:
        assert localizer_class(model, base_url=server.url).locate(FRAME, "cow") == [(480, 90)]
    assert decode_request_image(server.requests[0]).size == sent_size


@pytest.mark.parametrize(
    "reply",
    [
        "There are none.",
        "This isn't in the image.",
        "I'm sorry, but I don't see any cow here.",
        "The image shows a forest. No cow is visible.",
        "The screenshot does not contain a cow.",
        "```json\n[]\n```",
        '[{"point_2d": null, "label": "cow"}]',
        'Perhaps {"point_2d": [10, 20]}, but that is a horse.</think>[]',
    ],
)
def test_absence_reply_returns_no_points(reply):
    with ChatServer(reply) as server:
        assert QwenLocalizer(base_url=server.url).locate(FRAME, "cow") == []


POINT_REPLY = '[{"point_2d": [750, 250]}]'


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(refusal="Not allowed."), "refused: 'Not allowed."),
        (Reply(finish_reason="content_filter"), "content filter"),
        (Reply(POINT_REPLY, finish_reason="abort"), "aborted"),
        (Reply("There are none on the left, but", finish_reason="length"), "cut off"),
        (Reply('Perhaps {"point_2d": [10, 20]}, or', finish_reason="length"), "cut off"),
        (Reply("", usage=None), "empty reply"),
        (Reply(f"<think>{POINT_REPLY}"), "only thinking"),
        (Reply("", message_fields={"reasoning": POINT_REPLY}), "reasoning field"),
        (Reply("I'm sorry, I can't help with that."), "unreadable.*can't help"),
        (Reply("I cannot see any image."), "unreadable"),
        (Reply("The cow is beside the tree."), "unreadable"),
        (Reply("It is at 750, 250, and its legs are not visible."), "unreadable"),
        (Reply('[{"point_2d": [1500, 250]}]'), "no point inside the image"),
        (Reply("!!!!!!!!"), "unreadable"),
    ],
)
def test_unusable_reply_raises_and_logs_service_error(reply, message):
    records = []
    with ChatServer(reply) as server:
        localizer = QwenLocalizer(base_url=server.url)
        localizer.begin(Episode(0, None, lambda _, record: records.append(record)))
        with pytest.raises(ServiceError, match=message) as caught:
            localizer.locate(FRAME, "cow")
    (record,) = records
    assert record["error"] in str(caught.value)
    assert record["points"] == []


@pytest.mark.parametrize(
    "reply",
    [
        f'<think>Not {{"point_2d": [10, 20]}}.</think>{POINT_REPLY}',
        f'The sky is "bbox_2d": [0, 0, 1000, 300].\n</think>\n{POINT_REPLY}',
        Reply(POINT_REPLY, finish_reason="length"),
    ],
)
def test_points_in_thinking_text_are_ignored(reply):
    with ChatServer(reply) as server:
        assert QwenLocalizer(base_url=server.url).locate(FRAME, "cow") == [(480, 90)]


@pytest.mark.parametrize(
    ("model", "scale", "expected"),
    [
        ("/cache/Qwen2___5-VL-3B", "auto", (480, 90)),
        ("tuned", "pixels", (480, 90)),
        ("tuned", "thousandths", (309, 32)),
    ],
)
def test_qwen_scale_comes_from_the_option_or_the_model_name(model, scale, expected):
    with ChatServer('[{"point_2d": [483, 91]}]') as server:
        assert QwenLocalizer(model, base_url=server.url, scale=scale).locate(FRAME, "cow") == [expected]


def test_http_429_and_503_are_retried():
    with ChatServer(Reply(status=429), Reply(status=503), THREE_POINT_REPLY) as server:
        assert len(MolmoLocalizer(base_url=server.url).locate(FRAME, "sheep")) == 3


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(hang=True), "did not answer in time"),
        (Reply(status=429), "HTTP 429"),
        (Reply("Wrong key secret-key", status=401), "refused the key"),
        (Reply("No such model for secret-key", status=404), "HTTP 404.*No such model"),
        (Reply(body="<html>secret-key</html>"), "no usable reply"),
        (Reply("", finish_reason="length"), "max_tokens"),
    ],
)
def test_persistent_failure_raises_service_error_without_key(reply, message, monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret-key")
    with ChatServer(reply) as server, pytest.raises(ServiceError, match=message) as caught:
        timeout = 0.2 if reply.hang else 60
        MolmoLocalizer(base_url=server.url, api_key_env="MY_KEY", timeout=timeout, retries=0).locate(
            FRAME, "cow"
        )
    assert server.authorizations in ([], ["Bearer secret-key"])
    assert "secret-key" not in str(caught.value)


def test_connection_error_includes_server_url():
    with ChatServer(THREE_POINT_REPLY) as server:
        localizer = MolmoLocalizer(base_url=server.url, retries=0)
    with pytest.raises(ServiceError, match=f"{server.url} cannot be reached"):
        localizer.locate(FRAME, "cow")


@pytest.mark.parametrize("localizer_class", [MolmoLocalizer, QwenLocalizer, GeminiLocalizer])
def test_default_keys_are_not_sent_to_custom_base_url(localizer_class, monkeypatch):
    for variable in ("OPENAI_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(variable, "secret-key")
    with ChatServer("[]") as server:
        localizer = localizer_class(base_url=server.url)
        assert not server.requests
        localizer.locate(FRAME, "cow")
    assert server.authorizations == ["Bearer no-key"]


@pytest.mark.parametrize(
    ("localizer_class", "options", "message"),
    [
        (GeminiLocalizer, {}, "GEMINI_API_KEY"),
        (GeminiLocalizer, {"in_process": True}, "only on Google's servers"),
        (MolmoLocalizer, {"in_process": True}, "vllm serve allenai/Molmo-7B-D-0924"),
        (MolmoLocalizer, {"base_url": "localhost:8000"}, "http or https"),
        (MolmoLocalizer, {"base_url": "http://me:secret@localhost/v1"}, "must not hold a key"),
        (QwenLocalizer, {"model": "tuned"}, "Set localizer.scale"),
        (MolmoLocalizer, {"scale": "pixels"}, "Only the qwen"),
        (QwenLocalizer, {"max_tokens": 0}, "at least 1"),
        (QwenLocalizer, {"timeout": 0}, "above 0"),
    ],
)
def test_invalid_options_raise_at_construction(localizer_class, options, message, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)
    with pytest.raises(InputError, match=message):
        localizer_class(**options)


class FrameRecordingWorld(VoxelWorld):
    """Keeps its frames, so that the server can match a request's JPEG to one."""

    def reset(self, seed, scene):
        observation = super().reset(seed, scene)
        self.frames = [observation.frame]
        return observation

    def step(self, action):
        observation = super().step(action)
        self.frames = [*self.frames[-40:], observation.frame]
        return observation


def test_agent_reaches_goal_with_molmo_localizer(tmp_path):
    world, oracle = FrameRecordingWorld(), OracleLocalizer()
    oracle.attach(world)

    def create_ground_truth_reply(request):
        sent = np.asarray(decode_request_image(request), int)[::8, ::8]
        frame = min(reversed(world.frames), key=lambda frame: np.abs(frame[::8, ::8] - sent).sum())
        points = sorted(
            oracle.locate(frame, extract_text(request).removeprefix("Point to ").partition(" in this")[0])
        )
        pairs = " ".join(f'x{n}="{x / 6.4:.1f}" y{n}="{y / 3.6:.1f}"' for n, (x, y) in enumerate(points, 1))
        return (
            f'Counting <points {pairs} alt="it">it</points> gives {len(points)}.'
            if points
            else "There are none."
        )

    scene = Scene(biome="plains", commands=(*GRASS_COMMANDS, "/fill ~1 ~ ~4 ~1 ~2 ~4 oak_log"))
    with ChatServer(create_ground_truth_reply) as server:
        options = {"localizer": {"base_url": server.url}}
        with Agent("oracle", world=world, localizer="molmo", options=options) as agent:
            result = agent.run(
                Task(scene=scene, goal="crafting table", max_ticks=600), out=tmp_path / "run", video=False
            )
    assert (result.outcome, result.tokens["localizer"]) == ("success", 120 * len(server.requests))
    trace = map(json.loads, (tmp_path / "run" / "trace.jsonl").read_text().splitlines())
    assert sum(line["event"] == "model_call" for line in trace) == len(server.requests)


@pytest.mark.parametrize(
    ("localizer_type", "first_part"),
    [(MolmoLocalizer, "text"), (QwenLocalizer, "image_url"), (GeminiLocalizer, "image_url")],
)
@pytest.mark.parametrize(
    ("target", "phrase"),
    [
        ("oak log or birch log or spruce log", "tree trunk"),
        ("minecraft:birch_log", "birch tree trunk"),
        ("the left cow", "the left cow"),
    ],
)
def test_prompt_uses_natural_words_in_the_documented_order(localizer_type, first_part, target, phrase):
    with ChatServer("[]") as server:
        localizer_type(base_url=server.url).locate(np.zeros((36, 64, 3), np.uint8), target)
    assert server.requests[0]["messages"][0]["content"][0]["type"] == first_part
    assert extract_text(server.requests[0]).startswith(f"Point to {phrase} in this Minecraft screenshot.")
