"""Records the modules and files that user code loads in this process, with their digests at load time."""

import os
import sys
import sysconfig
import threading
from collections.abc import Iterable
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from rocket_agent.evals.digests import (
    digest_file,
    digest_package_sources,
    find_module_file,
    get_package_directories,
    is_credential_file,
)

_SYSTEM_DIRECTORIES = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share")
_INSTALLATION_SUFFIXES = ("site-packages", "dist-packages", ".dist-info", ".egg-info")
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR


class LoadedInputs(NamedTuple):
    """What a process has loaded. The values of `sources` and `files` are digests."""

    sources: dict[str, str]  # this package's files
    modules: dict[str, tuple[str, str]]  # path and digest, by module name
    files: dict[str, str]  # by path, as it was opened
    written_paths: set[str]  # absolute


def is_hub_path(path: Path) -> bool:
    """Return whether `path` is inside a model repository of the Hugging Face cache."""
    return any(part.startswith("models--") for part in path.parts)


def is_installed_path(path: Path) -> bool:
    """Return whether `path` belongs to an installed distribution or to distribution metadata."""
    return any(part.endswith(_INSTALLATION_SUFFIXES) for part in path.parts)


class InputTracker:
    """Observes this process through an audit hook, from construction until `close`.

    Args:
        plugin_modules: Modules that parts and steps are named by. Their packages count as user code even
            when they are installed.
    """

    def __init__(self, plugin_modules: Iterable[str]) -> None:
        self._sources = digest_package_sources()
        self._plugin_packages: set[str] = set()
        self._plugin_paths: list[Path] = []
        self._library_directories = [
            *map(Path, (*_SYSTEM_DIRECTORIES, sysconfig.get_path("stdlib"))),
            *get_package_directories().values(),
        ]
        self._user_paths: dict[str, bool] = {}
        self.add_plugin_modules(plugin_modules)
        self._module_digests: dict[str, str] = {}  # by source path
        self._files: dict[str, str] = {}
        self._written_paths: set[str] = set()
        self._thread_state = threading.local()
        self._is_closed = False
        sys.addaudithook(self._handle_event)

    def add_plugin_modules(self, names: Iterable[str]) -> None:
        """Treat the top-level packages of the modules `names` as user code."""
        for package in {name.partition(".")[0] for name in names} - self._plugin_packages - {"rocket_agent"}:
            self._plugin_packages.add(package)
            if path := find_module_file(package):
                self._plugin_paths.append(path.parent if path.stem == "__init__" else path)
                self._user_paths.clear()

    def collect_inputs(self, scratch_directory: Path | None = None) -> LoadedInputs:
        """Return the loaded modules and the files read since the last call, outside `scratch_directory`."""
        modules = {}
        for name, module in list(sys.modules.items()):
            # `vars` does not trigger the `__getattr__` of a lazy module.
            path = vars(module).get("__file__") if hasattr(module, "__dict__") else None
            if name == "__main__" or not isinstance(path, str):
                continue
            if self._is_user_path(path) and path not in self._written_paths:  # libraries generate modules
                if path not in self._module_digests:
                    self._module_digests[path] = digest_file(Path(path))
                modules[name] = path, self._module_digests[path]
        opened_files, self._files = self._files, {}
        files = {
            path: digest
            for path, digest in opened_files.items()
            if str(Path(path).absolute()) not in self._written_paths
            and not (scratch_directory and Path(path).is_relative_to(scratch_directory))
        }
        return LoadedInputs(self._sources, modules, files, set(self._written_paths))

    def close(self) -> None:
        """Stop recording. Python cannot remove an audit hook."""
        self._is_closed = True

    def _handle_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.rename") or self._is_closed or vars(self._thread_state).get("is_busy"):
            return
        target, is_write = (
            (arguments[0], arguments[2] & _WRITE_FLAGS) if event == "open" else (arguments[1], 1)
        )
        if isinstance(target, int):  # a file descriptor
            return
        self._thread_state.is_busy = True  # digesting a file opens it
        try:
            self._record_access(Path(os.fsdecode(target)), bool(is_write), sys._getframe().f_back)
        except (OSError, ValueError):
            pass  # the audited call reports an invalid path itself
        finally:
            self._thread_state.is_busy = False

    def _record_access(self, path: Path, is_write: bool, frame: FrameType | None) -> None:
        if is_hub_path(path):  # blobs are content-addressed, so the revision identifies the weights
            if path.parent.name == "refs" and not is_write and path.is_file():
                self._files[str(path)] = digest_file(path)
        elif frame and frame.f_code.co_filename.startswith("<frozen importlib"):
            source = source_from_cache(str(path)) if path.parent.name == "__pycache__" else str(path)
            if not is_write and self._is_user_path(source):
                self._module_digests[source] = digest_file(Path(source))
        elif "__pycache__" not in path.parts and self._is_user_path(str(path)):
            if is_write:
                self._written_paths.add(str(path.absolute()))
            elif path.is_file() and not is_credential_file(path) and self._is_called_by_user(frame):
                self._files[str(path)] = digest_file(path)

    def _is_called_by_user(self, frame: FrameType | None) -> bool:
        while frame:
            filename = frame.f_code.co_filename
            if filename == "<frozen runpy>" and frame.f_code.co_name == "run_path":  # a step's file
                return True
            if not filename.startswith("<") and self._is_user_path(filename):
                return True
            if frame.f_code.co_name == "<module>":  # a library reads its configuration on import
                return False
            frame = frame.f_back
        return False

    def _is_user_path(self, filename: str) -> bool:
        if filename not in self._user_paths:
            path = Path(filename).absolute()
            self._user_paths[filename] = any(map(path.is_relative_to, self._plugin_paths)) or not (
                is_installed_path(path) or any(map(path.is_relative_to, self._library_directories))
            )
        return self._user_paths[filename]
