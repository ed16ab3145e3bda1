"""Runs short scenes in a world to verify that it behaves as the agent assumes."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from rocket_agent.doctor.measurements import CONTROLLER, create_finding, measure_ticks_until
from rocket_agent.doctor.navigation import check_navigation
from rocket_agent.doctor.report import Finding, Verdict
from rocket_agent.doctor.scene import check_scene
from rocket_agent.errors import ServiceError, StepError
from rocket_agent.game import Action, Point
from rocket_agent.parts import World
from rocket_agent.player import Player
from rocket_agent.rules import ITEMS
from rocket_agent.rules.screens import CURSOR_START, DEGREES_PER_PIXEL, INVENTORY, is_panel_drawn
from rocket_agent.scene import Scene
from rocket_agent.settings import Settings
from rocket_agent.spatial import camera
from rocket_agent.spatial.reprojection import compute_warp_error
from rocket_agent.tools.controllers.input import get_confirmation_timeout
from rocket_agent.tools.crafting import Crafter

MAX_SERVER_DELAY = 20  # ticks
TURN_DEGREES = 10.0
# A different item in each slot, so that the inventory totals identify the clicked slot.
MARKER_ITEMS = (
    *(item for item in ITEMS if item.endswith(("_dye", "_wool"))),
    "stick",
    "coal",
    "flint",
    "feather",
)
CRAFTING_INVENTORY = {"chest": 1, "oak_planks": 4, "cobblestone": 11, "stick": 2, "iron_ore": 1, "coal": 1}
EXPECTED_COUNTERS = {
    "craft_item": ("crafting_table", "stone_pickaxe", "furnace", "iron_ingot"),
    "use_item": ("crafting_table", "furnace"),
    "custom": ("interact_with_crafting_table", "interact_with_furnace"),
    "mine_block": ("crafting_table", "furnace"),
    "pickup": ("crafting_table", "furnace"),
}


def check_live(world: World, seed: int, settings: Settings) -> Iterator[Finding]:
    """Yield the findings of every check of `world`, whose navigation check uses the policy of `settings`.

    A `ServiceError` is a failed finding, and ends the checks.
    """
    checks = (check_controls, check_stations, check_scene, partial(check_navigation, settings=settings))
    try:
        for check in checks:
            yield from check(world, seed)
    except ServiceError as error:
        yield Finding("simulator", Verdict.FAILED, str(error))


def check_controls(world: World, seed: int) -> Iterator[Finding]:
    """Yield findings on the camera, the 36 slots and the report delay of `world`."""
    player = Player(world, world.reset(seed, Scene(inventory=dict.fromkeys(MARKER_ITEMS, 1), biome="plains")))
    yield _check_camera(player)
    yield from _check_slots(player)


def check_stations(world: World, seed: int) -> Iterator[Finding]:
    """Yield findings on the server delay, every crafting and furnace slot, and the related counters."""
    player = Player(world, world.reset(seed, Scene(inventory=CRAFTING_INVENTORY, biome="plains")))
    yield (delay_finding := _check_server_delay(player))
    if delay_finding.verdict is Verdict.FAILED:
        yield Finding("crafting", Verdict.UNCHECKED, "It depends on the server delay, whose check failed.")
        return
    crafter = Crafter(player)
    try:
        for item in ("crafting_table", "stone_pickaxe", "furnace"):
            crafter.craft_item(item)
        crafter.smelt_item("iron_ingot", 1, "coal")
        crafter.retrieve_station()
    except StepError as error:
        yield create_finding(player, "crafting", [str(error)], "")
        yield Finding("counters", Verdict.UNCHECKED, "They are read after the crafting, which failed.")
        return
    yield create_finding(player, "crafting", [], "Made a table, a pickaxe, a furnace and an ingot.")
    counters = player.wait(get_confirmation_timeout(player.world_spec), CONTROLLER).counters
    missing_counters = [
        f"{group}.{name} was not incremented."
        for group, names in EXPECTED_COUNTERS.items()
        for name in names
        if not counters.get(group, {}).get(name)
    ]
    yield create_finding(
        player, "counters", missing_counters, f"All were incremented: {', '.join(EXPECTED_COUNTERS)}."
    )


def _check_server_delay(player: Player) -> Finding:
    """Place the held chest and open it. Unlike a click on a slot, that needs a reply from the server."""
    start = player.observation.pose
    player.turn_camera(50, start.yaw, CONTROLLER)
    player.act(Action(use=True), CONTROLLER)
    player.wait(MAX_SERVER_DELAY, CONTROLLER)
    player.act(Action(use=True), CONTROLLER)
    delay = measure_ticks_until(player, lambda: player.observation.screen_open, MAX_SERVER_DELAY)
    if delay is None:
        return create_finding(player, "server delay", ["A chest that was just placed did not open."], "")
    frame_delay = measure_ticks_until(player, lambda: is_panel_drawn(player.observation.frame))
    declared_delay = player.world_spec.server_delay
    problems = []
    if delay != declared_delay:
        problems.append(
            f"A chest opened {delay} ticks after the click, but the world declares {declared_delay}. "
            f"Use --set world.server_delay={delay}."
        )
    if frame_delay is None:
        problems.append("The chest is reported as open, but its screen is not drawn.")
    detail = f"A chest opened {delay} ticks after the click, and was drawn {frame_delay} later."
    finding = create_finding(player, "server delay", problems, detail)
    player.act(Action(inventory=True), CONTROLLER)
    player.wait(player.world_spec.sync_ticks, CONTROLLER)
    player.turn_camera(0, start.yaw + 180, CONTROLLER)  # away from the chest
    return finding


def _check_camera(player: Player) -> Finding:
    player.act(Action(pitch=2 * TURN_DEGREES), CONTROLLER)  # the ground has more detail than the sky
    problems = []
    for axis, direction in (("pitch", "down"), ("yaw", "right")):
        before = player.wait(player.world_spec.report_delay, CONTROLLER)
        player.act(Action(pitch=TURN_DEGREES) if axis == "pitch" else Action(yaw=TURN_DEGREES), CONTROLLER)
        after = player.wait(player.world_spec.report_delay, CONTROLLER)
        turned = camera.wrap_degrees(getattr(after.pose, axis) - getattr(before.pose, axis))
        if abs(turned - TURN_DEGREES) > 0.5:
            problems.append(f"A {axis} of {TURN_DEGREES:+g}° changed the reported {axis} by {turned:+.1f}°.")
        warp_errors = {
            angle: compute_warp_error(before.frame, after.frame, before.pose, **{axis: angle})
            for angle in (-TURN_DEGREES, 0, TURN_DEGREES)
        }
        if (observed_angle := min(warp_errors, key=warp_errors.__getitem__)) != TURN_DEGREES:
            problems.append(
                f"A {axis} of {TURN_DEGREES:+g}° should look {direction}, "
                f"but the image turned {observed_angle:+g}°."
            )
    return create_finding(
        player, "camera", problems, "Pitch looks down and yaw right, in the pose and the image."
    )


def _check_slots(player: Player) -> Iterator[Finding]:
    player.act(Action(inventory=True), CONTROLLER)
    delays: list[int] = []
    if measure_ticks_until(player, lambda: player.observation.screen_open) is None:
        problem: str | None = "The inventory key opened no screen."
    else:
        problem = _rotate_markers(player, delays)
    yield create_finding(
        player, "slot positions", [problem] if problem else [], "All 36 are in place and in order."
    )
    if delays:
        measured = (
            f"The inventory lags a click by up to {max(delays)} ticks, "
            f"and the world declares report_delay={player.world_spec.report_delay}."
        )
        yield create_finding(
            player, "lag", [measured] if max(delays) > player.world_spec.report_delay else [], measured
        )
    else:
        yield Finding("lag", Verdict.UNCHECKED, "No click changed the inventory.")


def _rotate_markers(player: Player, delays: list[int]) -> str | None:
    """Click each slot in order, which shifts the markers by one. Return an error message or None."""
    cursor_positions = [CURSOR_START, *INVENTORY.centres[: len(MARKER_ITEMS)]]
    for slot, (start, end) in enumerate(pairwise(cursor_positions)):
        before = player.observation.inventory
        if (delay := _click_at(player, start, end)) is not None:
            delays.append(delay)
        if (picked_items := list(before - player.observation.inventory)) != [MARKER_ITEMS[slot]]:
            reached = (
                f"slot {MARKER_ITEMS.index(picked_items[0])}"
                if picked_items and picked_items[0] in MARKER_ITEMS
                else "nothing"
            )
            return f"A click at {end} should reach slot {slot}, but reached {reached}."
    _click_at(player, cursor_positions[-1], cursor_positions[1])
    reported = [stack and stack.item for stack in player.observation.slots]
    if reported != [MARKER_ITEMS[-1], *MARKER_ITEMS[:-1]]:
        return f"Every marker moved one slot on, but the slots are reported as {reported}."
    return None


def _click_at(player: Player, start: Point, end: Point) -> int | None:
    """Move the cursor from `start` to `end` and click. Return the ticks until the inventory changes."""
    before = player.observation.inventory
    right, down = (np.subtract(end, start) * DEGREES_PER_PIXEL).tolist()
    player.act(Action(pitch=down, yaw=right, attack=True), CONTROLLER)
    player.act(Action(), CONTROLLER)
    return measure_ticks_until(player, lambda: player.observation.inventory != before)
