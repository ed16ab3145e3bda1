"""An outcome follows from what happened in the world, at the first tick, the last tick and in between."""

import asyncio
import json
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from support.eval_parts import CentreTargetStub, CorridorWorld, RandomForwardPolicy
from support.flat_scene import make_flat_scene

from rocket_agent import Action, Agent, Condition, InputError, Task
from rocket_agent.cli import main
from rocket_agent.spatial.block_grid import get_cell, offset_cell
from rocket_agent.steps import Interact
from rocket_agent.tasks.build import call, go_to, goal, group, interact, node, obtain, place, remember
from rocket_agent.worlds.voxel.world import VoxelWorld

HAS_STICK = Condition(has={"stick": 1})
AT_START = Condition(at={"z": 0})


@pytest.fixture(scope="module")
def world():
    return VoxelWorld()


@pytest.fixture(scope="module")
def voxel_agent(world):
    return Agent("oracle", world=world)


def create_agent(**parts):
    """An agent that advances one block a tick, and has a stick from tick 10."""
    defaults = {
        "world": CorridorWorld(),
        "localizer": CentreTargetStub(),
        "tracker": CentreTargetStub(),
        "policy": RandomForwardPolicy(1),
    }
    return Agent(**defaults | parts)


def run_steps(steps, **fields):
    return create_agent().run(Task(steps=steps, **fields))


def walk_forward(context, tick_count=10):
    context.player.repeat_action(Action(forward=True), tick_count, "test")


def create_approach(**options):
    return interact("approach", "stick", HAS_STICK, **options)


FAILING = create_approach(max_ticks=2, optional=True)
SKIPPED = create_approach(when=HAS_STICK)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ({"a": FAILING}, "failure"),
        ({"a": SKIPPED}, "failure"),
        ({"a": remember("camp"), "b": group({"c": SKIPPED}), "d": go_to("camp")}, "failure"),
        ({"a": create_approach(max_ticks=2, fallback=FAILING)}, "failure"),
        ({"a": create_approach(max_ticks=2, fallback=SKIPPED), "b": create_approach()}, "failure"),
        ({"a": FAILING, "b": create_approach(optional=True)}, "failure"),
        ({"a": remember("camp"), "b": go_to("camp")}, "unverified"),
        ({"a": create_approach(optional=True)}, "success"),
        ({"a": FAILING, "b": SKIPPED, "c": create_approach()}, "success"),
        ({"a": create_approach(max_ticks=2, fallback=create_approach())}, "success"),
        ({"a": group({"b": create_approach(when=AT_START)}, repeat=2)}, "success"),
    ],
)
def test_only_completed_steps_are_evidence_of_success(steps, expected):
    assert run_steps(steps).outcome == expected


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"failure": AT_START}, "failure"),
        ({"success": AT_START}, "success"),
        ({"success": AT_START, "failure": AT_START}, "failure"),
    ],
)
def test_conditions_are_evaluated_at_tick_zero(conditions, expected):
    result = run_steps({"a": create_approach()}, **conditions)
    assert (result.outcome, result.ticks) == (expected, 0)
    for tick_count in (0, 3):
        with create_agent().episode(Task(**conditions)) as episode:
            walk_forward(episode.context, tick_count)
        assert (episode.result.outcome, episode.result.ticks) == (expected, 0)


@pytest.mark.parametrize(
    "step",
    [
        create_approach(),
        interact("approach", "stick", success=HAS_STICK),
        call(walk_forward, success=HAS_STICK),
        call(walk_forward, {"tick_count": 50}, success=HAS_STICK),
        call(walk_forward, {"tick_count": 4}, repeat_until=HAS_STICK),
        group({"a": create_approach(), "b": remember("camp"), "c": obtain("stick")}),
    ],
)
def test_step_that_is_met_on_the_last_tick_is_done(step):
    met_at = run_steps({"a": step}, max_ticks=20).milestones["stick"]
    assert run_steps({"a": step}, max_ticks=met_at).outcome == "success"
    assert run_steps({"a": step}, max_ticks=met_at - 1).outcome == "timeout"
    for max_ticks, expected in ((met_at, "success"), (met_at - 1, "failure")):
        assert run_steps({"outer": group({"a": step}, max_ticks=max_ticks)}).outcome == expected


def test_outcome_is_unchanged_if_user_code_catches_exceptions():
    def walk_ignoring_errors(context):
        with suppress(Exception):
            walk_forward(context)

    steps = {"a": call(walk_ignoring_errors, success=HAS_STICK)}
    assert run_steps(steps, failure=HAS_STICK).outcome == "failure"


def test_step_after_the_last_tick_times_out():
    steps = {"a": call(walk_forward, success=HAS_STICK, max_ticks=10), "b": call(walk_forward)}
    result = run_steps(steps, max_ticks=10)
    assert (result.outcome, result.ticks, result.steps) == ("timeout", 10, {"a": "done", "b": "running"})


def test_items_crafted_on_the_last_tick_complete_a_step(voxel_agent):
    task = Task(scene=make_flat_scene(oak_log=1), steps={"a": obtain("oak_planks", 4)})
    met_at = voxel_agent.run(task).milestones["oak_planks"]
    assert voxel_agent.run(task, max_ticks=met_at).outcome == "success"


async def fail_in_coroutine(context):
    await asyncio.sleep(0)
    walk_forward(context, 1)
    return False


def fail_in_generator(context):
    yield
    walk_forward(context, 1)
    return False


async def fail_in_async_generator(context):
    yield
    walk_forward(context, 1)
    yield False


def fail_with_numpy(context):
    walk_forward(context, 1)
    return np.False_


@pytest.mark.parametrize(
    "function", [fail_in_coroutine, fail_in_generator, fail_in_async_generator, fail_with_numpy]
)
def test_every_kind_of_function_runs_and_can_fail_its_step(function):
    async def run_in_event_loop():
        return run_steps({"a": call(function)})

    for result in (run_steps({"a": call(function)}), asyncio.run(run_in_event_loop())):
        assert (result.ticks, result.reason) == (1, "a: The function returned False.")


def test_function_that_returns_a_function_is_an_error():
    result = run_steps({"a": call(lambda context: walk_forward)})
    assert (result.outcome, "never called" in result.reason) == ("error", True)


def test_numpy_scalars_in_notes_become_python_scalars():
    received = []
    notes = {"score": np.float32(0.5), np.str_("cells"): [(np.int64(3), np.True_)]}
    result = run_steps(
        {"a": node(lambda state: {"notes": notes}), "b": node(lambda state: received.append(state["notes"]))}
    )
    assert (result.outcome, json.dumps(received)) == ("unverified", '[{"score": 0.5, "cells": [[3, true]]}]')


def test_zero_tick_loop_terminates_with_cause():
    inner = remember("camp", repeat_until=HAS_STICK, optional=True)
    result = run_steps({"a": group({"b": inner}, repeat_until=HAS_STICK)})
    assert (result.outcome, result.reason.startswith("a: A round took no ticks")) == ("failure", True)
    result = run_steps({"a": group({"b": group({"c": remember("camp")}, repeat=1000)}, repeat=1000)})
    assert (result.outcome, "a/b/c ran 101 times at tick 0" in result.reason) == ("error", True)


def test_planner_with_zero_tick_steps_is_stopped():
    class IdlePlanner:
        def plan(self, situation):
            return [Interact(interaction="approach", target="stick", until=AT_START)]

    result = create_agent(planner=IdlePlanner()).run(Task(steps={"a": goal("wander about")}))
    assert (result.outcome, "at tick 0 without acting" in result.reason) == ("failure", True)


def test_target_rejected_during_episode_is_an_error():
    class RejectingLocalizer:
        def locate(self, frame, description):
            raise InputError("Unknown target.")

    result = create_agent(localizer=RejectingLocalizer()).run(Task(steps={"a": FAILING}))
    assert (result.outcome, result.reason.endswith("Unknown target.")) == ("error", True)


@pytest.mark.parametrize("tick_count", [3, 6, 9])
def test_placements_before_and_after_go_to_share_origin(voxel_agent, world, tick_count):
    origins = []
    steps = {
        "origin": node(lambda state: origins.append(get_cell(state["spots"]["start"]))),
        "low": place("oak_planks", at=[(-2, 0, 0)]),
        "turn": call(lambda context: context.player.turn_camera(0, 0, "test")),
        "trip": call(walk_forward, {"tick_count": tick_count}),
        "home": go_to("start"),
        "high": place("dirt", at=[(-2, 1, 0)]),
    }
    result = voxel_agent.run(Task(scene=make_flat_scene(oak_planks=1, dirt=1), steps=steps))
    assert (result.steps["high"], world.block(offset_cell(origins[0], (-2, 1, 0)))) == ("done", "dirt")


@pytest.mark.parametrize(
    ("commands", "cell"),
    [
        (("/setblock ~2 ~ ~ dirt",), (2, 0, 0)),
        (("/setblock ~2 ~-1 ~ air", "/setblock ~3 ~-1 ~ dirt"), (2, 0, 0)),
    ],
)
def test_block_in_the_wrong_cell_fails_the_step(voxel_agent, commands, cell):
    result = voxel_agent.run(
        Task(scene=make_flat_scene(*commands, dirt=1), steps={"a": place("dirt", at=[cell])})
    )
    assert (result.outcome, "outside the cell" in result.reason) == ("failure", True)


def test_block_that_misses_its_target_fails_the_step(world):
    class PlaceAheadPolicy(RandomForwardPolicy):
        def act(self, frame, mask, interaction):
            return Action(pitch=max(45 - world.pose().pitch, 0), use=True)

    agent = create_agent(world=world, policy=PlaceAheadPolicy())
    for x, expected in ((0, "success"), (3, "failure")):
        scene = make_flat_scene(f"/setblock ~{x} ~-1 ~2 gold_block", dirt=1)
        assert agent.run(Task(scene=scene, steps={"a": place("dirt", "the gold block")})).outcome == expected


class CountingCorridor(CorridorWorld):
    """A world that has no snapshots, and counts one mined stone for every 50 ticks since its reset."""

    def step(self, action):
        return replace(super().step(action), counters={"mine_block": {"stone": self._ticks // 50}})


@pytest.mark.parametrize("field", ["until", "success"])
def test_step_counters_persist_across_resume_without_world_snapshots(tmp_path, field):
    def interrupt_run(tick, *_):
        if tick == 290:
            raise KeyboardInterrupt

    condition = Condition(mined={"stone": 6})
    step = interact("approach", "stick", condition)
    if field == "success":
        step = group({"b": call(walk_forward, {"tick_count": 100}, repeat=3)}, success=condition)
    task = Task(steps={"a": step}, max_ticks=400)
    with pytest.raises(KeyboardInterrupt):
        create_agent(world=CountingCorridor()).run(task, out=tmp_path, video=False, on_progress=interrupt_run)
    result = create_agent(world=CountingCorridor()).resume(tmp_path, task)
    assert result.resumed_at >= 100
    assert (result.outcome, result.ticks) == ("success", 300)


class ExitingPlanner:
    def plan(self, situation):
        sys.exit(0)


@pytest.mark.parametrize("command", ["run", "plan"])
def test_sys_exit_in_a_part_exits_with_status_3(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    options = ["--stack=oracle", "--no-video"] if command == "run" else []
    with pytest.raises(SystemExit) as exit_info:
        main([command, "stick", f"--planner={__name__}:ExitingPlanner", "--json", *options])
    assert (exit_info.value.code, "SystemExit: 0" in capsys.readouterr().out) == (3, True)
