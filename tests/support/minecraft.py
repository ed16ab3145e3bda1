"""The real simulator clients, attached to the test server.

@pytest.mark.parametrize("client", CLIENTS)
def test_something(client):
    with attach_client(client) as (world, server):
        ...
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import pytest
from support.engine_server import EngineServer, Faults

from rocket_agent.worlds.minecraft.simulators import MINERL
from rocket_agent.worlds.minecraft.world import MinecraftWorld, MineRLWorld, MineStudioWorld

requires_minerl = pytest.mark.skipif(
    not MINERL.has_client, reason="MineRL is not on PyPI: run `rocket-agent setup minerl --client-only`"
)
# MineStudio is never skipped. Without it these tests fail, and say how to install it.
CLIENTS = [MineStudioWorld, pytest.param(MineRLWorld, marks=requires_minerl)]


@contextmanager
def attach_client(
    client: type[MinecraftWorld] = MineStudioWorld, faults: Faults | None = None, **options: object
) -> Iterator[tuple[MinecraftWorld, EngineServer]]:
    options = {"warm_up_ticks": 0, **options}  # test_scene_setup.py tests the default, which is slow
    with EngineServer(faults) as server, closing(client(port=server.port, **options)) as world:
        yield world, server
