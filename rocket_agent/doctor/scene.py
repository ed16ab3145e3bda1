"""Live checks in a room that commands build: its start, block queries, the moving camera and a respawn."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import cv2
import numpy as np

from rocket_agent.doctor.measurements import CONTROLLER, create_finding, measure_ticks_until
from rocket_agent.doctor.report import Finding, Verdict
from rocket_agent.errors import SceneError
from rocket_agent.game import Action, Cell, Frame, count_deaths
from rocket_agent.parts import World
from rocket_agent.parts.capabilities import SupportsCommands
from rocket_agent.parts.specs import get_world_spec
from rocket_agent.player import Player
from rocket_agent.scene import Scene
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.tasks.upstream import PAPER_SEED
from rocket_agent.tools.controllers.input import get_confirmation_timeout
from rocket_agent.truth import SupportsBlockQueries

QUERY_RADIUS = 3
MARKER_DISTANCE, MARKER_WIDTH = 12, 3  # blocks; a bright square on the dark far wall, from the floor up
ROOM = Scene(
    biome="plains",
    # A negative x shows how queries round. It is a teleport to one of the benchmark's positions.
    minecraft_seed=PAPER_SEED,
    minecraft_position=(-373, 64, 830),
    inventory={"dirt": 1},
    commands=(
        f"/fill ~-3 ~-1 ~-2 ~3 ~3 ~{MARKER_DISTANCE} obsidian hollow",
        f"/fill ~-1 ~ ~{MARKER_DISTANCE} ~1 ~2 ~{MARKER_DISTANCE} iron_block",
        "/fill ~-2 ~-1 ~1 ~2 ~-1 ~4 iron_block",
        *["/kill @e[type=item]"] * 2,  # the second fails, with an error message
        "/effect give @s minecraft:night_vision 1000000 0 true",
        "/gamerule keepInventory true",
        "/give @s cobblestone",  # an advancement
    ),
    survey=QUERY_RADIUS,
)
# Two opposite corners of the query volume, and offsets that change if axes are flipped or swapped.
SOLID_BLOCKS: dict[Cell, str] = {
    (QUERY_RADIUS, QUERY_RADIUS, QUERY_RADIUS): "stone",
    (-QUERY_RADIUS, -QUERY_RADIUS, -QUERY_RADIUS): "coal_block",
    (1, 2, -3): "diamond_block",
    (-2, -1, 3): "air",
}
NONSOLID_BLOCKS: dict[Cell, str] = {(2, -1, -1): "water", (-2, -1, -1): "lava", (2, 0, 2): "fire"}

# The lowest chat line is in rows 311 to 320, and darkens columns 0 to 324 by half.
_CHAT_REGION, _REFERENCE_REGION = np.s_[312:319, 150:228], np.s_[312:319, 335:413]
_MIN_BRIGHTNESS_RATIO = 0.75
_MAX_ROW_ERROR, _MAX_WIDTH_ERROR = (
    3.0,
    0.08,
)  # pixels, and a fraction; a frame may be one tick behind its pose
_TRANSITION_TICKS = 8  # for the eye height or the field of view to settle


class _Marker(NamedTuple):
    centre_row: float
    width: float


def check_scene(world: World, seed: int) -> Iterator[Finding]:
    """Build `ROOM` in `world`, and yield a finding for each property that it tests."""
    spec = get_world_spec(world)
    if not (spec.accepts_commands and spec.answers_block_queries):
        yield Finding("scene", Verdict.UNCHECKED, "This world has no commands or block queries.")
        return
    if not (isinstance(world, SupportsBlockQueries) and isinstance(world, SupportsCommands)):
        yield Finding("scene", Verdict.FAILED, "The spec declares methods that the world lacks.")
        return
    try:
        player = Player(world, world.reset(seed, ROOM))
    except SceneError as error:
        hint = "If block queries may be the cause, repeat with --set world.confirm_scene=false."
        yield Finding("scene", Verdict.FAILED, f"{error} {hint}")
        return
    start_cell = get_cell(player.observation.pose.position)
    start_brightness = player.observation.frame.mean()
    yield create_finding(player, "scene", [], "The terrain loaded, and the room was built.")
    yield _check_chat(player)
    yield from _check_moving_camera(player, start_cell)

    world.command("/kill @s")
    measure_ticks_until(player, lambda: count_deaths(player.observation) > 0, 40)
    player.wait(2 * get_confirmation_timeout(spec), CONTROLLER)
    x, y, z = start_cell
    if get_cell(player.observation.pose.position) == start_cell and count_deaths(player.observation):
        ratio = player.turn_camera(0, 0, CONTROLLER).frame.mean() / start_brightness
        detail = f"After a death, the closed room is {ratio:.0%} as bright as before."
        yield create_finding(player, "respawn", [detail] if ratio < _MIN_BRIGHTNESS_RATIO else [], detail)
    elif spec.protocol == "standard":
        yield create_finding(player, "respawn", [f"/kill did not return the player to {x} {y} {z}."], "")

    for (dx, dy, dz), block in (SOLID_BLOCKS | NONSOLID_BLOCKS).items():
        world.command(f"/setblock ~{dx} ~{dy} ~{dz} minecraft:{block}")
    player.wait(spec.sync_ticks + 2, CONTROLLER)
    for check, expected_blocks in ("block queries", SOLID_BLOCKS), ("fluids and fire", NONSOLID_BLOCKS):
        yield _check_blocks(player, check, expected_blocks, world.query_blocks())


def measure_chat_brightness(frame: Frame) -> float:
    """Return the brightness behind the lowest chat line, relative to the same rows beside it."""
    return float((np.median(frame[_CHAT_REGION]) + 1) / (np.median(frame[_REFERENCE_REGION]) + 1))


def _check_chat(player: Player) -> Finding:
    """In the first frame, the bright floor is behind the chat's position."""
    is_covered = measure_chat_brightness(player.observation.frame) < _MIN_BRIGHTNESS_RATIO
    problems = ["Chat lines cover part of the first frame."] if is_covered else []
    return create_finding(player, "chat", problems, "No chat line covers the first frame.")


def _check_blocks(
    player: Player, check: str, expected_blocks: Mapping[Cell, str], blocks: Mapping[Cell, str]
) -> Finding:
    x, y, z = get_cell(player.observation.pose.position)
    problems = [
        f"{block} was set at ~{dx} ~{dy} ~{dz}, but the query finds {found} there."
        for (dx, dy, dz), block in expected_blocks.items()
        if (found := blocks.get((x + dx, y + dy, z + dz), "air")) != block
    ]
    return create_finding(player, check, problems, "They are reported where commands set them.")


def _check_moving_camera(player: Player, start_cell: Cell) -> Iterator[Finding]:
    """Compare the marker in the frame with its projection from the pose, which has the assumed camera."""
    x, y, z = start_cell
    for check, action in ("sneaking", Action(sneak=True)), ("sprinting", Action(forward=True, sprint=True)):
        observation = player.repeat_action(action, _TRANSITION_TICKS, CONTROLLER)
        corners = (
            (x + 2, y, z + MARKER_DISTANCE),
            (x + 2 - MARKER_WIDTH, y + MARKER_WIDTH, z + MARKER_DISTANCE),
        )
        (left, bottom), (right, top) = (
            camera.project_position(observation.pose, c) or (0, 0) for c in corners
        )
        expected, actual = _Marker((top + bottom) / 2, right - left), _find_marker(observation.frame)
        detail = (
            f"With the eyes at {observation.pose.eye_height:g} and a view of "
            f"{observation.pose.field_of_view:.1f}°, a square should be {expected.width:.0f} pixels wide at "
            f"row {expected.centre_row:.0f}. It is {actual.width:.0f} wide at row {actual.centre_row:.0f}."
        )
        is_wrong = abs(actual.width - expected.width) > _MAX_WIDTH_ERROR * expected.width or (
            action.sneak
            and abs(actual.centre_row - expected.centre_row) > _MAX_ROW_ERROR  # running bobs the view
        )
        yield create_finding(player, check, [detail] if is_wrong else [], detail)


def _find_marker(frame: Frame) -> _Marker:
    """Return the bright region in the middle of `frame`."""
    left, top, right, bottom = 220, 100, 420, 236
    green = np.ascontiguousarray(frame[top:bottom, left:right, 1])
    _, mask = cv2.threshold(green, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    _, row, width, height = cv2.boundingRect(
        cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    )
    return _Marker(top + row + height / 2, width)
