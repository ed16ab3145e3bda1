"""Each simulator's installation directory, system dependencies and start command."""

import os
import re
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocket_agent.config.directories import get_cache_directory

ENGINE_JAR = Path("build/libs/mcprec-6.13.jar")
INSTALL_JAVA = (
    "Install JDK 8 (`sudo apt install openjdk-8-jdk`, or `conda install -c conda-forge openjdk=8`) "
    "and point JAVA_HOME at it."
)
# The dependencies of both clients, pinned because they use names that NumPy 2 and later gyms removed.
COMMON_PACKAGES = (
    "coloredlogs",
    "daemoniker",
    "gym==0.23.1",
    "jinja2",
    "lxml",
    "numpy==1.26.4",
    "opencv-python-headless==4.8.0.76",
    "psutil",
    "Pyro4",
    "setuptools<80",
    "xmltodict",
)


class MissingDependency(NamedTuple):
    """A dependency of a simulator that is not installed, and how to install it."""

    problem: str
    fix: str

    def __str__(self) -> str:
        return f"{self.problem} {self.fix}"


class Simulator(ABC):
    """A Python client, which has its own virtual environment, and a Java engine."""

    name: str
    title: str
    source: str  # the pip requirement, installed without its declared dependencies
    packages: tuple[str, ...] = COMMON_PACKAGES  # the dependencies that are installed instead
    heap_size: str

    @property
    @abstractmethod
    def engine_directory(self) -> Path: ...

    @abstractmethod
    def prepare_working_directory(self, temporary_directory: Path) -> Path:
        """Return the engine's working directory, where it reads its options and assets."""

    def build_engine_options(self, temporary_directory: Path) -> list[str]:
        """Return the options that make the engine save its worlds in `temporary_directory`."""
        return []

    @property
    def directory(self) -> Path:
        return get_cache_directory() / self.name

    @property
    def environment(self) -> Path:
        return self.directory / "venv"

    @property
    def python(self) -> Path:
        return self.environment / "bin" / "python"

    @property
    def install_marker(self) -> Path:
        """Written last, so that an interrupted or outdated installation counts as none."""
        return self.environment / "installed.txt"

    @property
    def requirements(self) -> str:
        return "\n".join((self.source, *self.packages))

    @property
    def has_client(self) -> bool:
        return (
            self.python.exists()
            and self.install_marker.exists()
            and self.install_marker.read_text() == self.requirements
        )

    @property
    def has_engine(self) -> bool:
        return (self.engine_directory / ENGINE_JAR).exists()

    def find_missing_dependencies(
        self, *, engine: bool, display: str | None = None
    ) -> Iterator[MissingDependency]:
        """Yield the missing dependencies of the client and, with `engine`, of the engine on `display`."""
        setup = f"Run `rocket-agent setup {self.name}{'' if engine else ' --client-only'}`."
        if not self.has_client:
            yield MissingDependency(f"{self.title} is not installed.", setup)
        elif engine and not self.has_engine:
            yield MissingDependency(f"{self.title}'s engine is missing from {self.engine_directory}.", setup)
        if engine:
            yield from filter(None, (check_java(), _check_display(display)))

    def build_engine_command(self, port: int, display: str | None, agent_jar: Path) -> list[str]:
        """Return the equivalent of the client's launch script, for `port` and `display`, with `agent_jar`."""
        is_macos = sys.platform == "darwin"
        return [
            *(["xvfb-run", "-a"] if display is None and not is_macos and shutil.which("xvfb-run") else []),
            get_jdk_program("java"),
            f"-javaagent:{agent_jar}",
            f"-Xmx{self.heap_size}",
            *(["-XstartOnFirstThread"] if is_macos else []),
            *("-jar", str(self.engine_directory / ENGINE_JAR), f"--envPort={port}"),
        ]


class MineStudio(Simulator):
    name, title, heap_size = "minestudio", "MineStudio", "2G"
    source = "minestudio==1.1.6"
    packages = (
        *COMMON_PACKAGES,
        *("absl-py", "attrs", "av==13.1.0", "diskcache", "gymnasium", "minecraft-data==3.20.0"),
        *("pyyaml", "rich"),
    )

    @property
    def download_directory(self) -> Path:
        return self.directory / "download"

    @property
    def engine_directory(self) -> Path:
        """The engine in `MINESTUDIO_DIR` if there is one, and otherwise the one that `setup` downloads."""
        minestudio_directory = os.environ.get("MINESTUDIO_DIR")
        if minestudio_directory and (Path(minestudio_directory) / "engine" / ENGINE_JAR).exists():
            return Path(minestudio_directory).absolute() / "engine"
        return self.download_directory / "engine"

    def prepare_working_directory(self, temporary_directory: Path) -> Path:
        if (runtime := self.engine_directory.parent / "runtime").exists():
            shutil.copytree(runtime, temporary_directory, dirs_exist_ok=True)
        return temporary_directory


class MineRL(Simulator):
    name, title, heap_size = "minerl", "MineRL", "4G"
    source = "git+https://github.com/minerllabs/minerl@8268ee99329ab45793859050d95352d35274532b"

    @property
    def engine_directory(self) -> Path:
        """Installing the package builds the engine inside it."""
        return next(self.environment.glob("lib/*/site-packages/minerl"), self.environment) / "MCP-Reborn"

    def prepare_working_directory(self, temporary_directory: Path) -> Path:
        return self.engine_directory

    def build_engine_options(self, temporary_directory: Path) -> list[str]:
        """The engine never deletes a world, and by default saves each one inside its installation."""
        return [f"--gameDir={temporary_directory}", f"--assetsDir={self.engine_directory / 'assets'}"]


MINESTUDIO, MINERL = MineStudio(), MineRL()
SIMULATORS: dict[str, Simulator] = {simulator.name: simulator for simulator in (MINESTUDIO, MINERL)}


def check_java() -> MissingDependency | None:
    """Return a `MissingDependency` unless Java 8 runs and has a compiler."""
    java = get_jdk_program("java")
    try:
        process = subprocess.run(
            [java, "-version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return MissingDependency(f"The engine needs Java 8, and `{java}` does not run.", INSTALL_JAVA)
    match = re.search(r'version "([^"]+)"', process.stderr.decode(errors="replace"))
    version = match[1] if match else "unknown"
    if not version.startswith("1.8."):
        return MissingDependency(f"The engine needs Java 8, and `{java}` is version {version}.", INSTALL_JAVA)
    if not shutil.which(compiler := get_jdk_program("javac")):
        return MissingDependency(f"The engine needs a JDK, and there is no `{compiler}`.", INSTALL_JAVA)
    return None


def get_jdk_program(name: str) -> str:
    """Return the path of the program `name` in `JAVA_HOME` or, if that is unset, `name`."""
    home = os.environ.get("JAVA_HOME")
    return str(Path(home).absolute() / "bin" / name) if home else name


def _check_display(display: str | None) -> MissingDependency | None:
    if display or os.environ.get("DISPLAY") or shutil.which("xvfb-run") or sys.platform == "darwin":
        return None
    return MissingDependency(
        "The engine needs a display, and there is neither DISPLAY nor xvfb-run.",
        "Run `sudo apt install xvfb xauth libgl1-mesa-dri libglx-mesa0`.",
    )
