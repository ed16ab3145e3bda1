"""Declared specs, `WorldWrapper` and custom graphs, in the conformance checks and in `doctor`."""

import json
from collections import deque
from dataclasses import replace
from itertools import count

import cv2
import pytest
from langgraph.types import Command

from rocket_agent import Action, Interaction, conformance
from rocket_agent.cli import main
from rocket_agent.conformance import ConformanceError
from rocket_agent.graphs import build_graph, insert_node
from rocket_agent.parts.capabilities import Restorable
from rocket_agent.parts.specs import CameraSpec, PolicySpec, WorldSpec, WorldWrapper, get_world_spec
from rocket_agent.worlds.voxel.world import VoxelWorld


class MinimalWorld:
    spec = None  # as on a Gymnasium environment
    resources = frozenset({"stone"})

    def command(self, text):
        return text


class VoxelWrapper(WorldWrapper):
    def __init__(self, **spec_fields):
        super().__init__(VoxelWorld())
        self.spec = replace(self.spec, **spec_fields)


class DelayedWorld(VoxelWrapper):
    def reset(self, seed, scene):
        observation = super().reset(seed, scene)
        self.slot_history = deque([observation.slots], maxlen=7)
        return observation

    def step(self, action):
        observation = super().step(action)
        self.slot_history.append(observation.slots)
        return replace(observation, slots=self.slot_history[0])


class ZoomedWorld(VoxelWrapper):
    def step(self, action):
        observation = super().step(action)
        return replace(observation, frame=cv2.resize(observation.frame[45:315, 80:560], (640, 360)))


class IgnoredCommandWorld(VoxelWrapper):
    def command(self, text): ...


class EmptyQueryWorld(VoxelWrapper):
    def query_blocks(self):
        return {}


class WideCameraWorld(VoxelWrapper):
    def __init__(self):
        super().__init__(camera=CameraSpec(field_of_view=90))


class MiningPolicy:
    spec = PolicySpec(frozenset({Interaction.MINE}))

    def reset(self, seed): ...

    def act(self, frame, mask, interaction):
        assert interaction in (Interaction.MINE, None)
        return Action()


def test_undeclared_spec_is_inferred_from_members():
    expected = WorldSpec(resources=frozenset({"stone"}), accepts_commands=True)
    assert get_world_spec(MinimalWorld()) == expected


def test_wrapper_forwards_spec_and_only_existing_methods():
    wrapper = WorldWrapper(WorldWrapper(MinimalWorld()))
    assert get_world_spec(wrapper) == get_world_spec(MinimalWorld())
    assert wrapper.command("/say") == "/say"
    assert not isinstance(wrapper, Restorable)


def test_accurate_world_spec_passes():
    conformance.check_world(VoxelWrapper())
    conformance.check_world(DelayedWorld(report_delay=7, is_restorable=False), repeatable=False)


@pytest.mark.parametrize(
    ("world_type", "message"),
    [
        (WideCameraWorld, "supports only"),
        (DelayedWorld, r"report_delay=4, but reported a drop after \d ticks"),
        (ZoomedWorld, r"field_of_view=70, but a turn moves its image 1\.[23]"),
        (IgnoredCommandWorld, "accepts_commands=True, but /give"),
        (EmptyQueryWorld, "answers_block_queries=True, but query_blocks"),
    ],
)
def test_inaccurate_world_spec_fails(world_type, message):
    world = world_type()
    world.spec = replace(world.spec, is_restorable=False)
    with pytest.raises(ConformanceError, match=message):
        conformance.check_world(world, repeatable=False)


def test_declared_capability_requires_its_methods():
    world = VoxelWrapper()
    world.restore = None
    with pytest.raises(ConformanceError, match="is_restorable=True, but does not implement"):
        conformance.check_world(world)


def test_policy_is_prompted_only_with_declared_interactions():
    conformance.check_policy(policy := MiningPolicy())
    policy.spec = PolicySpec(frozenset({"mine", "dig"}))
    with pytest.raises(ConformanceError, match="'dig'"):
        conformance.check_policy(policy)


def build_graph_with_node(node):
    graph = build_graph()
    insert_node(graph, "custom", node, after="verify")
    return graph


def build_stateless_graph():
    return build_graph_with_node(lambda state, runtime: {})


def build_graph_with_hidden_state():
    call_counter = count(1)

    def wait_for_call_count(state, runtime):
        runtime.context.player.wait(next(call_counter), "custom")
        return {}

    return build_graph_with_node(wait_for_call_count)


def build_looping_graph():
    def wait_and_repeat(state, runtime):
        runtime.context.player.wait(200, "custom")
        return Command(goto="custom")

    return build_graph_with_node(wait_and_repeat)


def build_invalid_graph():
    return build_graph().add_edge("plan", "absent")


def test_stateless_graph_passes():
    conformance.check_graph(build_stateless_graph)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (build_invalid_graph, "invalid: .*absent"),
        (build_looping_graph, "ended as timeout"),
        (build_graph_with_hidden_state, "differently after a resume"),
    ],
)
def test_faulty_graph_fails(graph, message):
    with pytest.raises(ConformanceError, match=message):
        conformance.check_graph(graph)


@pytest.mark.parametrize(
    ("kind", "name", "verdict", "detail"),
    [
        ("graph", "build_stateless_graph", "ok", "custom"),
        ("graph", "build_invalid_graph", "failed", "absent"),
        ("world", "WideCameraWorld", "failed", "field_of_view=90"),
        ("policy", "MiningPolicy", "ok", "not trained on approach, craft, hunt, switch, use"),
    ],
)
def test_doctor_reports_graph_and_specs(kind, name, verdict, detail, capsys):
    with pytest.raises(SystemExit):
        main(["doctor", "--json", "--stack=oracle", f"--{kind}={__name__}:{name}"])
    findings = json.loads(capsys.readouterr().out)["findings"]
    [finding] = [finding for finding in findings if finding["check"].startswith(kind)]
    assert finding["verdict"] == verdict
    assert detail in finding["detail"]
