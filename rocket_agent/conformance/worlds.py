"""The check for worlds."""

from copy import deepcopy

import numpy as np

from rocket_agent.conformance.harness import SEED, PartHarness, is_deep_equal
from rocket_agent.conformance.world_spec_checks import check_declared_behaviour, check_declared_methods
from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, INVENTORY_SLOTS, Action, Observation
from rocket_agent.parts import World
from rocket_agent.parts.specs import get_world_spec, has_world_spec
from rocket_agent.scene import Scene
from rocket_agent.spatial import camera

_SCENE = Scene(inventory={"stick": 3, "oak_log": 2}, biome="plains")
_FRAME_SHAPE = FRAME_HEIGHT, FRAME_WIDTH, 3
_TURN_DEGREES = 10.0
_WALK_ACTIONS = [Action(forward=True, jump=True)] * 6


def check_world(world: World, *, repeatable: bool = True) -> None:
    """Check that `world` follows Minecraft's conventions, is deterministic and restores exactly.

    If it declares a `WorldSpec`, that is compared with its methods and its behaviour.

    Args:
        world: The part to check. It is closed afterwards.
        repeatable: Whether the same seed and actions must give the same observations.

    Raises:
        ConformanceError: A check failed.
    """
    harness, spec = PartHarness("world", world), get_world_spec(world)
    try:
        check_declared_methods(harness, spec)
        world.close()  # an agent that rejects its task closes a world that was never reset
        _check_controls(harness, _reset_world(harness, SEED), spec.sync_ticks)
        if repeatable:
            first, second = (
                [_reset_world(harness, SEED), *_run_actions(harness, _WALK_ACTIONS)] for _ in range(2)
            )
            harness.assert_condition(
                is_deep_equal(first, second),
                "behaved differently with the same seed, scene and actions. reset() must clear and seed "
                "everything. If it cannot be repeated, as Minecraft cannot, pass repeatable=False.",
            )
        if spec.is_restorable:
            _check_restore(harness)
        if has_world_spec(world):
            check_declared_behaviour(harness, spec)
    finally:
        world.close()
    try:
        world.close()
    except Exception as error:
        harness.assert_condition(
            False, f"raised {error!r} when closed twice. The second time must do nothing."
        )


def _check_controls(harness: PartHarness, start: Observation, sync_ticks: int) -> None:
    def step_and_sync(action: Action) -> Observation:
        return _run_actions(harness, [action, *[Action()] * sync_ticks])[-1]

    start_copy, observation = deepcopy(start), step_and_sync(Action())
    initial_stacks = [
        stack and (stack.item, stack.quantity) for stack in observation.slots[: len(_SCENE.inventory)]
    ]
    harness.assert_condition(
        initial_stacks == list(_SCENE.inventory.items()),
        f"began with {initial_stacks} in its first slots, where the scene gives {_SCENE.inventory}.",
    )
    held = step_and_sync(Action(hotbar=1)).held
    harness.assert_condition(
        held and held.item == "oak_log",
        f"holds {held} after hotbar=1. Slots count from 0, so that is the oak_log.",
    )
    turned = step_and_sync(Action(pitch=_TURN_DEGREES, yaw=_TURN_DEGREES))
    down, right = (
        turned.pose.pitch - observation.pose.pitch,
        camera.wrap_degrees(turned.pose.yaw - observation.pose.yaw),
    )
    harness.assert_condition(
        np.allclose([down, right], _TURN_DEGREES, atol=0.5),
        f"turned by ({down:g}, {right:g}) for pitch={_TURN_DEGREES:g}, yaw={_TURN_DEGREES:g}. "
        "Each adds degrees to the pose.",
    )
    harness.assert_condition(
        not is_deep_equal(turned.frame, start_copy.frame),
        "shows the same frame after turning. Render every tick.",
    )
    harness.assert_condition(
        [observation.screen_open, *(step_and_sync(Action(inventory=True)).screen_open for _ in range(2))]
        == [False, True, False],
        "does not open and then close its screen at two presses of `inventory`, according to screen_open.",
    )
    harness.assert_condition(
        any(_is_walking_forward(harness) for _ in range(4)),  # an obstacle may block some directions
        "does not walk the way it faces. Yaw 0 faces +z, and yaw 90 faces −x.",
    )
    harness.assert_condition(
        is_deep_equal(start, start_copy),
        "changed an observation that it had returned. The agent keeps them, so make new ones.",
    )


def _is_walking_forward(harness: PartHarness) -> bool:
    before, *_, after = (
        observation.pose for observation in _run_actions(harness, [Action(yaw=90), *_WALK_ACTIONS])
    )
    _, heading = camera.compute_bearing(before, after.position)
    distance = np.hypot(after.x - before.x, after.z - before.z)
    return distance > 0.3 and abs(camera.wrap_degrees(heading - before.yaw)) < 20


def _check_restore(harness: PartHarness) -> None:
    snapshot_observation = _run_actions(harness, _WALK_ACTIONS)[-1]
    snapshot, expected = harness.create_snapshot(), _run_actions(harness, _WALK_ACTIONS)
    _reset_world(harness, SEED + 1)
    harness.assert_condition(
        is_deep_equal(harness.part.restore(snapshot), snapshot_observation),
        "did not return the observation of the snapshot's tick from restore().",
    )
    harness.assert_condition(
        is_deep_equal(_run_actions(harness, _WALK_ACTIONS), expected),
        "behaved differently after restore(). snapshot() must include all state, random state too.",
    )


def _reset_world(harness: PartHarness, seed: int) -> Observation:
    return _validate_observation(harness, harness.call_method("reset", seed, _SCENE))


def _run_actions(harness: PartHarness, actions: list[Action]) -> list[Observation]:
    return [_validate_observation(harness, harness.call_method("step", action)) for action in actions]


def _validate_observation(harness: PartHarness, observation: Observation) -> Observation:
    harness.assert_condition(
        isinstance(observation, Observation), f"returned a {type(observation).__name__}, not an Observation."
    )
    frame = np.asarray(observation.frame)
    harness.assert_condition(
        frame.shape == _FRAME_SHAPE and frame.dtype == np.uint8,
        f"rendered a {frame.shape} frame of {frame.dtype}. Frames must be RGB, {_FRAME_SHAPE} and uint8.",
    )
    harness.assert_condition(
        len(observation.slots) == INVENTORY_SLOTS,
        f"reported {len(observation.slots)} slots. There are {INVENTORY_SLOTS}, with None for an empty one.",
    )
    return observation
