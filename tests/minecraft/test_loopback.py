"""The engine is unreachable from another host: tested with Java 8, in new network namespaces."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import engine_server

from rocket_agent.worlds.minecraft.simulators import ENGINE_JAR, check_java, get_jdk_program

SUPPORT_DIRECTORY = Path(engine_server.__file__).parent
ENGINE_ADDRESS, PEER_ADDRESS = "192.0.2.1", "192.0.2.2"
# Runs in the engine's namespace. The same jar without the agent shows that the peer's probe can succeed.
ENGINE_HOST_SCRIPT = """
import json, os, subprocess, sys
from contextlib import closing
from support.engine_server import EngineServer
from rocket_agent.doctor.stack import check_world
from rocket_agent.scene import Scene
from rocket_agent.worlds.minecraft.world import MineStudioWorld

peer, address, java, jar = sys.argv[1:]

def probe_port(port):
    command = ["ip", "netns", "exec", peer, "bash", "-c", f"exec 3<>/dev/tcp/{address}/{port}"]
    is_reachable = subprocess.run(command, stderr=subprocess.DEVNULL, timeout=30).returncode == 0
    return [is_reachable, check_world("world", MineStudioWorld(port=port))[0].verdict]

with EngineServer() as server, closing(MineStudioWorld(display=":0", warm_up_ticks=0)) as world:
    os.environ["TEST_ENGINE_PORT"] = str(server.port)
    results = {"health": world.reset(1, Scene()).health, "default": probe_port(world._bridge._port)}
    with subprocess.Popen([java, "-jar", jar, "--envPort=9000"], stdout=subprocess.PIPE) as engine:
        engine.stdout.readline()
        results["unconfined"] = probe_port(9000)
        engine.kill()
print(json.dumps(results))
"""


@pytest.fixture
def namespaces():
    """Yield the names of two new network namespaces that are linked only to each other."""
    if os.geteuid() != 0 or not shutil.which("ip"):
        pytest.skip("Network namespaces need root and iproute2.")
    names = engine, peer = [f"rocket-agent-{role}-{os.getpid()}" for role in ("engine", "peer")]
    commands = [f"netns add {name}" for name in names]
    commands.append(f"-n {engine} link add veth0 type veth peer name veth0 netns {peer}")
    for name, address in zip(names, (ENGINE_ADDRESS, PEER_ADDRESS), strict=True):
        commands.append(f"-n {name} address add {address}/24 dev veth0")
        commands += [f"-n {name} link set {device} up" for device in ("veth0", "lo")]
    try:
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


def test_engine_is_reachable_only_through_loopback(namespaces, tmp_path):
    if missing_java := check_java():
        pytest.skip(str(missing_java))
    (jar := tmp_path / "engine" / ENGINE_JAR).parent.mkdir(parents=True)
    for program, *arguments in (
        ("javac", "-d", ".", SUPPORT_DIRECTORY / "TestEngine.java"),
        ("jar", "cfe", jar, "TestEngine", "TestEngine.class"),
    ):
        subprocess.run([get_jdk_program(program), *arguments], cwd=tmp_path, check=True)

    engine, peer = namespaces
    script = [sys.executable, "-c", ENGINE_HOST_SCRIPT, peer, ENGINE_ADDRESS, get_jdk_program("java"), jar]
    output = subprocess.check_output(
        ["ip", "netns", "exec", engine, *script],
        cwd=SUPPORT_DIRECTORY.parent,
        env=os.environ | {"MINESTUDIO_DIR": str(tmp_path)},
        timeout=300,
    )
    assert json.loads(output) == {"health": 20, "default": [False, "ok"], "unconfined": [True, "failed"]}
