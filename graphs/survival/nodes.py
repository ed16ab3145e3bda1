"""The nodes that interrupt a step. The loop then continues at `state["next_node"]`, unless they replan."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from langgraph.runtime import Runtime
from langgraph.types import Command

from rocket_agent.conditions import Condition
from rocket_agent.errors import PlanningError, StepError
from rocket_agent.game import Action, Interaction, Vector, count_deaths
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.navigation import create_digger, walk_to_position
from rocket_agent.graphs.loop.point_verification import TURNING
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.loop.state_tracking import invoke_subgraph
from rocket_agent.graphs.survival.combat import Combat
from rocket_agent.graphs.survival.supplies import (
    SWORD_PLANS,
    TORCH_PLANS,
    is_replannable,
    select_food,
    select_gear_steps,
)
from rocket_agent.player import TickLimitError
from rocket_agent.rules import count_matching
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.steps import Build, GoTo, Interact, Obtain, Place, Step
from rocket_agent.tools.controllers.equipment import hold_item
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.item_use import eat_food
from rocket_agent.tools.controllers.movement import enter_cell, walk_to

_RETURN_TICKS = 200
_MEATS, _MEAT_COUNT, _FORAGE_TICKS = "beef|porkchop|mutton", 6, 2400
_GEAR_TICKS = 1500  # for each step that makes a sword or torches
# The pitch and the yaw offset at which to try a torch: the walls behind the player, then the floor.
_TORCH_AIMS = ((0, 150), (0, -150), (60, 180))
_DESPAWN_TICKS = 6000  # of dropped items
_MAX_DROP_DEPTH = 3  # blocks below the player, from which items are reached without digging
_PICKUP_OFFSETS = ((0, 0), (2, 0), (0, 2), (-2, 0), (0, -2))


def defend(state: AgentState, runtime: Runtime[Context]) -> None:
    """Fight or flee the monsters nearby. Return to the same cell if a station or the step depends on it."""
    context, player = runtime.context, runtime.context.player
    start_tick, start_pose = player.tick, player.observation.pose
    with _run_interruption(context, "defend"):
        Combat(context, state).resolve_encounter()
        state["spatial_memory"].cooldown_end_ticks["defend"] = player.tick
        is_positional = context.crafter.stations or any(
            isinstance(step, Place | Build) for step in state["steps"][:1]
        )
        if is_positional and player.tick > start_tick:
            if math.dist(start_pose.position, player.observation.pose.position) > 2:
                walk_to_position(context, state, start_pose.position[::2], _RETURN_TICKS)
            enter_cell(InputController(player, "aligning"), get_cell(start_pose.position))


def eat(state: AgentState, runtime: Runtime[Context]) -> None:
    """Eat until `select_food` finds nothing more, or until an attack."""
    context, start_tick = runtime.context, runtime.context.player.tick
    with _run_interruption(context, "eat"):
        while (item := select_food(context, state)) and not context.should_interrupt(start_tick):
            eat_food(InputController(context.player, "eating"), item)


def forage(state: AgentState, runtime: Runtime[Context]) -> None:
    """Hunt for meat."""
    context = runtime.context
    inventory = context.player.observation.inventory
    until = Condition(has={_MEATS: count_matching(inventory, _MEATS) + _MEAT_COUNT})
    weapon = "#swords" if count_matching(inventory, "#swords") else None
    hunt = Interact(interaction=Interaction.HUNT, target="cow or pig or sheep", until=until, hold=weapon)
    with _run_interruption(context, "forage"):
        _run_step(context, state, hunt, _FORAGE_TICKS)


def arm(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["plan"]] | None:
    """Make a sword from spare materials."""
    context = runtime.context
    with _run_interruption(context, "arm"):
        for step in select_gear_steps(context, state, SWORD_PLANS):
            _run_step(context, state, step, _GEAR_TICKS)
    return _discard_plan(state)


def light(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["plan"]] | None:
    """Place a torch. Without one, first make some from spare materials."""
    context, player = runtime.context, runtime.context.player
    steps = () if player.observation.inventory["torch"] else select_gear_steps(context, state, TORCH_PLANS)
    state["spatial_memory"].last_lit_position = player.observation.pose.position[::2]
    with _run_interruption(context, "light"):
        for step in steps:
            _run_step(context, state, step, _GEAR_TICKS)
        context.crafter.retrieve_station()
        if player.observation.inventory["torch"]:
            _place_torch(InputController(player, "lighting"))
    return _discard_plan(state) if steps else None


def recover(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["plan"]] | None:
    """Return to where the player died, and pick up its items."""
    context, player = runtime.context, runtime.context.player
    player.wait(player.world_spec.sync_ticks, TURNING)
    position, state["spatial_memory"].death_position = state["spatial_memory"].death_position, None
    if position is None or player.observation.inventory:  # the game rule keepInventory is on
        return None
    with _run_interruption(context, "recover"):
        _collect_items_at(context, state, position)
    return _discard_plan(state)


def _collect_items_at(context: Context, state: AgentState, position: Vector) -> None:
    player, (x, y, z) = context.player, position

    def walk_to_column() -> None:
        pose = player.observation.pose
        _run_step(context, state, GoTo(east=round(x - pose.x), south=round(z - pose.z)), _DESPAWN_TICKS)

    walk_to_column()
    if player.observation.pose.y - y > _MAX_DROP_DEPTH:
        _run_step(context, state, Obtain(item="wooden_pickaxe"), _DESPAWN_TICKS)
        walk_to_column()
        state["spatial_memory"].descent_start_y = player.observation.pose.y
        create_digger(context).dig_shaft(round(y))
    for east, south in _PICKUP_OFFSETS:
        walk_to(InputController(player, "recovering"), (x + east, y, z + south), ticks=25)
    player.wait(player.world_spec.sync_ticks, TURNING)


def _place_torch(controls: InputController) -> None:
    pose, initial_count = controls.pose, controls.count_items("torch")
    hold_item(controls, ["torch"])
    for pitch, yaw_offset in _TORCH_AIMS:
        controls.turn_camera(pitch, pose.yaw + yaw_offset)
        controls.tap_buttons(Action(use=True, sneak=True))
        if controls.wait_until(lambda: controls.count_items("torch") < initial_count):
            break
    controls.turn_camera(pose.pitch, pose.yaw)


@contextmanager
def _run_interruption(context: Context, name: str) -> Iterator[None]:
    """Show `name` as the caption. Only a death in the block fails the interrupted step."""
    overlay, death_count = context.overlay, count_deaths(context.player.observation)
    caption, overlay.caption = overlay.caption, name
    try:
        yield
    except (StepError, PlanningError) as error:
        context.log("interruption_failed", {"node": name, "failure": str(error)})
    finally:
        overlay.caption = caption
    if count_deaths(context.player.observation) > death_count:
        raise StepError("The player died, and is back at the spawn.", cause="death")


def _run_step(context: Context, state: AgentState, step: Step, max_ticks: int) -> None:
    """Run `step` in a nested loop. Raise `StepError` if it fails, or after `max_ticks`."""
    player, limit = context.player, TickLimitError(context.player.tick + max_ticks)
    assert context.graph is not None
    player.tick_limits.append(limit)
    try:
        with context.checkpoints.suspend_checkpoints():
            output = invoke_subgraph(context.graph, {"steps": [step]}, state)
    finally:
        player.tick_limits.remove(limit)
    if error := output.get("pending_exception"):
        raise StepError(f"Not done after {max_ticks:,} ticks.") if error is limit else error
    if not any(completed.step == step for completed in output.get("completed_steps", [])):
        raise StepError(f"The step `{step}` failed.")


def _discard_plan(state: AgentState) -> Command[Any] | None:
    """Return a route to `plan` if the steps come from a planner, because they assume another inventory."""
    return Command(goto="plan", update={"steps": []}) if is_replannable(state) else None
