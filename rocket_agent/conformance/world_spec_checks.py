"""Compares the `WorldSpec` that a world declares with its methods and its behaviour."""

from rocket_agent.conformance.harness import SEED, PartHarness
from rocket_agent.game import Action, Observation
from rocket_agent.parts.capabilities import Restorable, SupportsCommands
from rocket_agent.parts.specs import WorldSpec
from rocket_agent.scene import Scene
from rocket_agent.spatial.block_grid import get_cell, offset_cell
from rocket_agent.spatial.reprojection import compute_warp_error
from rocket_agent.truth import SupportsBlockQueries

_QUERY_RADIUS = 3
_BLOCK_OFFSET = 1, 2, -3  # changes if axes are flipped or swapped
_EXTRA_DELAY_TICKS = 20  # how long to wait for a report after `report_delay`
_TURN_DEGREES = 10.0
_WARP_ERROR_MARGIN = 1.5  # grey levels by which another angle must fit better, so a featureless view passes


def check_declared_methods(harness: PartHarness, spec: WorldSpec) -> None:
    """Check that the agent supports the geometry of `spec`, and that each capability has its methods."""
    with harness.translate_errors():
        spec.validate_geometry()
    for field, is_declared, protocol, methods in (
        ("is_restorable", spec.is_restorable, Restorable, "snapshot() and restore()"),
        ("accepts_commands", spec.accepts_commands, SupportsCommands, "command()"),
        ("answers_block_queries", spec.answers_block_queries, SupportsBlockQueries, "query_blocks()"),
    ):
        harness.assert_condition(
            not is_declared or isinstance(harness.part, protocol),
            f"declares {field}=True, but does not implement {methods}.",
        )


def check_declared_behaviour(harness: PartHarness, spec: WorldSpec) -> None:
    """Check the field of view, report delay, commands and block queries of the world against `spec`."""
    radius = _QUERY_RADIUS if spec.answers_block_queries else 0
    harness.part.reset(SEED, Scene(inventory={"stick": 3}, biome="plains", survey=radius))
    _check_field_of_view(harness, spec)
    _check_report_delay(harness, spec)
    if spec.accepts_commands:
        harness.part.command("/give @p minecraft:flint 1")
        harness.assert_condition(
            _step_and_sync(harness, spec, Action()).inventory["flint"] == 1,
            "declares accepts_commands=True, but /give added no item to the inventory.",
        )
    if spec.accepts_commands and spec.answers_block_queries:
        harness.part.command("/setblock ~{} ~{} ~{} minecraft:diamond_block".format(*_BLOCK_OFFSET))
        cell = offset_cell(get_cell(_step_and_sync(harness, spec, Action()).pose.position), _BLOCK_OFFSET)
        harness.assert_condition(
            harness.part.query_blocks().get(cell) == "diamond_block",
            f"declares answers_block_queries=True, but query_blocks() omits the block set at {cell}.",
        )


def _check_field_of_view(harness: PartHarness, spec: WorldSpec) -> None:
    """With another field of view, a turn moves the image as a smaller or larger turn would."""
    before = _step_and_sync(harness, spec, Action(pitch=2 * _TURN_DEGREES))  # the ground has more texture
    after = _step_and_sync(harness, spec, Action(yaw=_TURN_DEGREES))
    errors = {
        scale: compute_warp_error(before.frame, after.frame, before.pose, yaw=scale * _TURN_DEGREES)
        for scale in (percent / 100 for percent in range(50, 201, 5))
    }
    best_scale = min(errors, key=errors.__getitem__)
    harness.assert_condition(
        errors[1] <= errors[best_scale] + _WARP_ERROR_MARGIN,
        f"declares field_of_view={spec.camera.field_of_view:g}, but a turn moves its image "
        f"{best_scale:g} times as far as that implies. field_of_view is vertical, in degrees.",
    )


def _check_report_delay(harness: PartHarness, spec: WorldSpec) -> None:
    """Drop an item, and count the ticks until the inventory changes. A world without `drop` passes."""
    inventory = _step_and_sync(harness, spec, Action()).inventory
    for delay in range(spec.report_delay + _EXTRA_DELAY_TICKS):
        if harness.part.step(Action(drop=delay == 0)).inventory != inventory:
            harness.assert_condition(
                delay <= spec.report_delay,
                f"declares report_delay={spec.report_delay}, but reported a drop after {delay} ticks.",
            )
            return


def _step_and_sync(harness: PartHarness, spec: WorldSpec, action: Action) -> Observation:
    observation = harness.part.step(action)
    for _ in range(spec.sync_ticks):
        observation = harness.part.step(Action())
    return observation
