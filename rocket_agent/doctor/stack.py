"""Checks that each part of a stack can be built. Nothing is downloaded, and no model is queried."""

import re
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from huggingface_hub import constants as hub

from rocket_agent.doctor.report import Finding, Verdict
from rocket_agent.errors import InputError, ServiceError
from rocket_agent.game import Interaction
from rocket_agent.graphs.builder import compile_agent_graph
from rocket_agent.parts import World
from rocket_agent.parts.capabilities import Privileged
from rocket_agent.parts.specs import get_policy_spec, get_world_spec
from rocket_agent.settings import PART_KINDS, PartKind, Settings
from rocket_agent.worlds.minecraft.loopback import is_bound_to_all_interfaces
from rocket_agent.worlds.minecraft.world import MinecraftWorld

PROBE_TIMEOUT = 10.0  # seconds


def check_stack(settings: Settings) -> Iterator[Finding]:
    """Build each part that `settings` names, and yield its findings."""
    world = None
    for kind in PART_KINDS:
        name = f"{kind} {settings.parts[kind]}"
        try:
            with force_hub_offline():
                part = settings.build_part(kind, world)
            if world and isinstance(part, Privileged):
                part.attach(world)
            if kind == "world":
                world = part
                yield from check_world(name, part)
            elif kind == "graph":
                nodes = compile_agent_graph(part).builder.nodes
                yield Finding(name, Verdict.OK, f"Compiles, with the nodes {', '.join(nodes)}.")
            elif kind == "policy" and (untrained := set(Interaction) - get_policy_spec(part).interactions):
                yield Finding(name, Verdict.OK, f"Ready, but not trained on {', '.join(sorted(untrained))}.")
            else:
                yield Finding(name, *_check_model(settings, kind, part))
        except (InputError, ServiceError) as error:
            yield Finding(name, Verdict.FAILED, format_build_error(error))
    if world:
        world.close()


def check_world(name: str, world: World) -> list[Finding]:
    """Return the findings, labelled `name`, on the spec and dependencies of `world`, without starting it."""
    try:
        get_world_spec(world).validate_geometry()
    except InputError as error:
        return [Finding(name, Verdict.FAILED, str(error))]
    if not isinstance(world, MinecraftWorld):
        return [Finding(name, Verdict.OK, "Ready.")]
    missing_dependencies = world.simulator.find_missing_dependencies(
        engine=world.port is None, display=world.display
    )
    problems = [str(dependency) for dependency in missing_dependencies]
    if world.port and not _is_listening(world.port):
        problems.append(f"No engine is listening on port {world.port}. Start one, or leave world.port unset.")
    elif world.port and is_bound_to_all_interfaces(world.port):
        problems.append(
            f"The engine on port {world.port} listens on all interfaces, so any peer can control it. "
            "Leave world.port unset, which starts an engine on loopback only."
        )
    failures = [Finding(name, Verdict.FAILED, problem) for problem in problems]
    return failures or [Finding(name, Verdict.OK, f"Installed in {world.simulator.directory}.")]


def _check_model(settings: Settings, kind: PartKind, part: Any) -> tuple[Verdict, str]:
    # The OpenAI client takes seconds to import, and a part that calls a server has already imported it.
    if "rocket_agent.inference.chat_client" not in sys.modules:
        return Verdict.OK, "Ready."

    from rocket_agent.doctor.model_servers import check_model_server

    return check_model_server(settings, kind, part)


def format_build_error(error: Exception) -> str:
    """Return the message of `error`. With the hub offline, a missing model appears as a failed download."""
    if download := re.search(r"`hf download ([^\s`]+)", str(error)):
        return (
            f"{download[1]} is not downloaded. Run `hf download {download[1]}`, or let the first run do it."
        )
    return str(error)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(PROBE_TIMEOUT)
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def force_hub_offline() -> Iterator[None]:
    """Make the Hugging Face Hub client use only its cache within the block."""
    previous, hub.HF_HUB_OFFLINE = hub.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        hub.HF_HUB_OFFLINE = previous
