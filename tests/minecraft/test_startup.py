"""Engine start-up and shutdown, with a shell script as `java`."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from subprocess import PIPE

import pytest
from support import engine_server
from support.minecraft import requires_minerl

from rocket_agent.errors import ServiceError
from rocket_agent.scene import Scene
from rocket_agent.worlds.minecraft.processes import MAX_LOG_BYTES, TAIL_BYTES, ProcessGroup
from rocket_agent.worlds.minecraft.simulators import ENGINE_JAR, MINERL, MINESTUDIO
from rocket_agent.worlds.minecraft.world import MineRLWorld, MineStudioWorld

PARENT_SCRIPT = """
from rocket_agent.scene import Scene
from rocket_agent.worlds.minecraft.world import MineStudioWorld

world = MineStudioWorld(warm_up_ticks=0)
print(world.reset(0, Scene()).health, flush=True)
input()
"""


def write_script(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def install_fake_java(tmp_path, monkeypatch):
    """Create an engine jar and `xvfb-run`, and return a function that writes the `java` script."""
    (jar := tmp_path / "engine" / ENGINE_JAR).parent.mkdir(parents=True)
    jar.touch()
    write_script(tmp_path / "bin/javac", "")
    write_script(tmp_path / "bin/xvfb-run", 'shift; "$@"')
    monkeypatch.setenv("MINESTUDIO_DIR", str(tmp_path))
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    def write_java_script(script: str, version: str = "1.8.0_412") -> None:
        version_check = f"""[ "$1" = -version ] && echo 'openjdk version "{version}"' >&2 && exit"""
        write_script(tmp_path / "bin/java", f"{version_check}\n{script}")

    return write_java_script


@pytest.mark.parametrize(
    ("script", "version", "message"),
    [
        ("", "17.0.15", r"needs Java 8.* is version 17\.0\.15"),
        ("echo 'GLFW error 65544'; exit 7", "1.8.0_412", r"(?s)status 7.*could not open a window.*65544"),
        ("read answer; echo asked", "1.8.0_412", r"(?s)could not start its engine.*asked"),
        ("echo loading; sleep 600", "1.8.0_412", r"(?s)within 1 s \(world.start_timeout\).*loading"),
    ],
    ids=["wrong Java", "no OpenGL", "waits for input", "never ready"],
)
def test_start_failure_reports_cause(install_fake_java, script, version, message):
    install_fake_java(script, version)
    with pytest.raises(ServiceError, match=message):
        MineStudioWorld(start_timeout=1 if "sleep" in script else 60).reset(0, Scene())


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS needs no X display")
def test_missing_dependencies_are_reported_with_fixes(tmp_path, monkeypatch):
    for name in ("XDG_CACHE_HOME", "JAVA_HOME", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(ServiceError, match=r"(?s)rocket-agent setup minestudio.*JDK 8.*install xvfb"):
        MineStudioWorld().reset(0, Scene())


def test_missing_engine_is_reported(install_fake_java, tmp_path, monkeypatch):
    install_fake_java("")
    (tmp_path / "engine" / ENGINE_JAR).unlink()
    monkeypatch.setattr(type(MINESTUDIO), "download_directory", tmp_path)
    with pytest.raises(ServiceError, match=r"engine is missing.*rocket-agent setup minestudio"):
        MineStudioWorld().reset(0, Scene())


@requires_minerl
def test_minerl_engine_saves_worlds_in_temporary_directory(install_fake_java, tmp_path, monkeypatch):
    install_fake_java('echo "$@"')
    monkeypatch.setattr(type(MINERL), "engine_directory", tmp_path / "engine")
    with pytest.raises(ServiceError, match=r"--gameDir=\S+/rocket-agent-minecraft-"):
        MineRLWorld().reset(0, Scene())


def test_log_is_truncated_to_its_tail(tmp_path):
    with closing(ProcessGroup()) as processes:
        script = f"yes statistic | head -c {2 * MAX_LOG_BYTES}; echo last line"
        processes.start_process(
            "engine", ["sh", "-c", script], working_directory=tmp_path, environment={}
        ).wait()
        processes.truncate_log("engine")
        assert processes.get_log_path("engine").stat().st_size == TAIL_BYTES
        assert processes.format_log_tail("engine").endswith("last line")


def list_live_processes(group: str) -> list[str]:
    table = subprocess.check_output(["ps", "-Ao", "pgid=,stat=,args="], text=True).splitlines()
    return [row for row in table if row.split()[0] == group and not row.split()[1].startswith("Z")]


def test_child_processes_exit_when_parent_is_killed(install_fake_java, tmp_path, monkeypatch):
    install_fake_java(
        f"ps -o pgid= -p $$ > '{tmp_path}/group'; (trap '' TERM; sleep 600) &\n"
        f"exec '{sys.executable}' '{engine_server.__file__}' \"$5\""
    )
    (temporary_directory := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    monkeypatch.setenv("COLUMNS", "1000")
    with subprocess.Popen([sys.executable, "-c", PARENT_SCRIPT], stdin=PIPE, stdout=PIPE) as parent:
        assert parent.stdout.readline() == b"20.0\n"
        group = (tmp_path / "group").read_text().strip()
        assert all(
            name in str(list_live_processes(group))
            for name in ("xvfb-run", "engine_server", "sleep", "client.py")
        )
        parent.kill()
    for _ in range(600):
        if not list_live_processes(group):
            break
        time.sleep(0.05)
    assert not list_live_processes(group)
    assert not list(temporary_directory.iterdir())
