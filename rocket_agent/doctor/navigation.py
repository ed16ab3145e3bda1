"""The live check of navigation: by script, and as the stack's policy is set to walk."""

import math
from collections.abc import Iterator
from typing import Any

from rocket_agent.doctor.measurements import create_finding
from rocket_agent.doctor.report import Finding, Verdict
from rocket_agent.doctor.stack import force_hub_offline, format_build_error
from rocket_agent.errors import InputError, ServiceError
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.navigation import walk_to_position
from rocket_agent.graphs.loop.navigators import NAVIGATORS
from rocket_agent.parts import World
from rocket_agent.parts.capabilities import Privileged
from rocket_agent.parts.specs import Navigation, get_policy_spec, get_world_spec
from rocket_agent.player import Player
from rocket_agent.scene import Scene
from rocket_agent.settings import PartKind, Settings
from rocket_agent.spatial.memory import SpatialMemory

_FIELD_COMMANDS = ("/fill ~-4 ~-1 ~-3 ~7 ~-1 ~10 grass_block", "/fill ~-4 ~ ~-3 ~7 ~3 ~10 air")
_OFFSET = 3, 7  # of the outward walk, in blocks east and south
_MAX_TICKS, _TOLERANCE = 150, 1.5


def check_navigation(world: World, seed: int, settings: Settings) -> Iterator[Finding]:
    """Walk a few blocks in `world` by script, and back with the navigation of the policy of `settings`."""
    commands = _FIELD_COMMANDS if get_world_spec(world).accepts_commands else ()
    player = Player(world, world.reset(seed, Scene(biome="plains", commands=commands)))
    parts: dict[str, Any] = dict.fromkeys(("planner", "localizer", "tracker", "policy", "explorer"))
    yield _check_walk(player, parts, "script", 1)

    try:
        parts["policy"] = _build_part(settings, "policy", world)
        if (navigation := get_policy_spec(parts["policy"]).navigation) == "mask":
            parts["tracker"] = _build_part(settings, "tracker", world)
    except (InputError, ServiceError) as error:
        yield Finding("navigation by the policy", Verdict.UNCHECKED, format_build_error(error))
        return
    if navigation != "script":
        yield _check_walk(player, parts, navigation, -1)


def _build_part(settings: Settings, kind: PartKind, world: World) -> Any:
    with force_hub_offline():
        part = settings.build_part(kind, world)
    if isinstance(part, Privileged):
        part.attach(world)
    return part


def _check_walk(player: Player, parts: dict[str, Any], navigation: Navigation, direction: int) -> Finding:
    x, _, z = player.observation.pose.position
    position = x + direction * _OFFSET[0], z + direction * _OFFSET[1]
    context, start_tick = Context(player, **parts, navigator=NAVIGATORS[navigation]), player.tick
    walk_to_position(context, {"spatial_memory": SpatialMemory()}, position, _MAX_TICKS, tolerance=_TOLERANCE)
    distance = math.dist(player.observation.pose.position[::2], position)
    detail = (
        f"The walk ended {distance:.1f} blocks from its destination, after {player.tick - start_tick} ticks."
    )
    advice = "Try another --seed." if navigation == "script" else "Use --set policy.navigation=script."
    problems = [f"{detail} {advice}"] if distance > _TOLERANCE + 0.5 else []
    return create_finding(player, f"navigation by {navigation}", problems, detail)
