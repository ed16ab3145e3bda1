"""Creates a simulator's Python environment and downloads its engine. Completed steps are skipped."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.worlds.minecraft.simulators import MINERL, MINESTUDIO, Simulator, check_java

PYTHON_VERSIONS = ("3.11", "3.10", "3.12")  # those that NumPy 1.26 and both clients share
ENGINE_REPOSITORY = "CraftJarvis/SimulatorEngine"


def install_simulator(
    simulator: Simulator,
    *,
    engine: bool = True,
    source: str | None = None,
    python: str | None = None,
    log: Callable[[str], None] = print,
) -> None:
    """Install the missing components of `simulator`.

    Args:
        engine: Whether to install the engine as well as the client.
        source: A checkout or wheel that replaces the pinned release.
        python: The interpreter for the new environment.
        log: Receives progress messages.

    Raises:
        InputError: No supported Python or Java is available.
        ServiceError: pip or the download failed.
    """
    simulator.directory.mkdir(parents=True, exist_ok=True)
    with (simulator.directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a concurrent installer blocks here, then skips the completed steps
        needs_engine = engine and not simulator.has_engine
        build_engine = needs_engine and simulator is MINERL
        if build_engine and (missing_java := check_java()):
            raise InputError(str(missing_java))
        if build_engine or not simulator.has_client:
            log(f"Installing {simulator.title} in {simulator.environment}")
            _install_client(simulator, source or simulator.source, _find_base_python(python), build_engine)
        if needs_engine and simulator is MINESTUDIO:
            log(f"Downloading the engine from {ENGINE_REPOSITORY}")
            _download_engine()
    if engine and not simulator.has_engine:
        raise ServiceError(f"The installation left no engine in {simulator.engine_directory}.")


def _install_client(simulator: Simulator, source: str, python: str, build_engine: bool) -> None:
    pip = (str(simulator.python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    _run_command(python, "-m", "venv", "--clear", str(simulator.environment))
    _run_command(*pip, "--no-compile", *simulator.packages)
    # MineRL builds its engine with Gradle during `pip install`, unless READTHEDOCS is set.
    _run_command(*pip, "--no-compile", "--no-deps", source, READTHEDOCS="" if build_engine else "1")
    simulator.install_marker.write_text(simulator.requirements)


def _find_base_python(requested: str | None) -> str:
    for candidate in (
        [requested] if requested else [sys.executable, *(f"python{version}" for version in PYTHON_VERSIONS)]
    ):
        if shutil.which(candidate):
            version = subprocess.run([candidate, "--version"], capture_output=True, text=True).stdout
            if version.startswith(tuple(f"Python {supported}." for supported in PYTHON_VERSIONS)):
                return candidate
    raise InputError("The simulators need Python 3.10, 3.11 or 3.12. Name one with --python.")


def _run_command(*command: str, **variables: str) -> None:
    # pip would treat the packages on PYTHONPATH as installed in the new environment.
    environment = os.environ | {"PYTHONPATH": ""} | variables
    if status := subprocess.run(command, stdin=subprocess.DEVNULL, env=environment).returncode:
        raise ServiceError(f"{command[2]} failed with status {status}. Its output is above.")


def _download_engine() -> None:
    import huggingface_hub

    with TemporaryDirectory(dir=MINESTUDIO.directory) as temporary_directory:
        unpacked = Path(temporary_directory) / "unpacked"
        try:
            path = huggingface_hub.hf_hub_download(
                ENGINE_REPOSITORY, "engine.zip", local_dir=temporary_directory
            )
            with ZipFile(path) as archive:
                archive.extractall(unpacked)
        except Exception as error:  # Hub, HTTP and file system errors have no common base class
            raise ServiceError(
                f"Could not download the engine ({type(error).__name__}). Try again with a connection, or "
                f"unpack engine.zip from https://huggingface.co/{ENGINE_REPOSITORY} "
                f"into {MINESTUDIO.download_directory}."
            ) from error
        shutil.rmtree(MINESTUDIO.download_directory, ignore_errors=True)
        unpacked.rename(MINESTUDIO.download_directory)
