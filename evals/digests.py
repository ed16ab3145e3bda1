"""Content digests of the files, modules and environment variables that decide a result."""

import codecs
import hashlib
import os
import re
import sys
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path

from rocket_agent.config.redaction import redact_secrets

_DIGEST_LENGTH = 16
_MAX_TEXT_BYTES = 1_000_000
_SUBPACKAGES = ("evals", "graphs", "policy", "tools")  # siblings of the package in a checkout
_SOURCE_SUFFIXES = {".py", ".json", ".yaml", ".md", ".txt", ".safetensors", ".onnx"}
# No episode runs these. Task files are compared by their definitions.
_EXCLUDED_SOURCES = ("cli/", "studio/", "doctor/", "conformance/", "evals/bench/", "evals/suites/")
_CREDENTIAL_NAME = re.compile(
    r"(?:^|[\W_])(?:(?:api)?key|token|secrets?|password|credentials?|netrc)(?:[\W_]?(?:file|path))?$", re.I
)


def digest_bytes(content: bytes) -> str:
    """Return the truncated SHA-256 digest of `content`."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def digest_file(path: Path) -> str:
    """Return the digest of the file at `path`. A missing or unreadable file counts as empty.

    Text is digested without its BOM and carriage returns, and a `.env` file without its credentials.
    """
    try:
        status = path.stat()
        if status.st_size > _MAX_TEXT_BYTES:
            return _digest_large_file(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        content = path.read_bytes() if path.is_file() else b""
    except OSError:
        content = b""
    if b"\0" not in content:
        content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if path.name.endswith(".env"):
        lines = content.decode(errors="replace").splitlines()
        public_lines = [line for line in lines if not is_credential_name(line.partition("=")[0].strip())]
        content = "\n".join(redact_secrets(public_lines)).encode()
    return digest_bytes(content)


@lru_cache(maxsize=256)
def _digest_large_file(path: Path, *cache_key: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]


def list_input_files(directory: Path) -> list[Path]:
    """Return the files directly in `directory`, except hidden files and credentials."""
    return sorted(path for path in directory.glob("[!.]*") if path.is_file() and not is_credential_file(path))


def digest_directory(directory: Path) -> str:
    """Return the digest of the file names in `directory`."""
    return digest_bytes(b"\0".join(os.fsencode(path.name) for path in list_input_files(directory)))


def digest_variable(name: str) -> str:
    """Return the digest of the environment variable `name`, without the credentials of a URL in it."""
    return digest_bytes(os.fsencode(redact_secrets(os.environ.get(name, "").strip().rstrip("/"))))


def is_credential_name(name: str) -> bool:
    """Return whether the option, variable or file stem `name` denotes a credential."""
    return _CREDENTIAL_NAME.search(name) is not None


def is_credential_file(path: Path) -> bool:
    """Return whether the name of `path` denotes a credential, which is never digested."""
    return path.suffix == ".pem" or (path.suffix != ".py" and is_credential_name(path.stem))


@cache
def get_package_directories() -> dict[str, Path]:
    """Return this package's source directories, by their path prefix inside the installed package."""
    modules = {"": "rocket_agent"} | {f"{name}/": f"rocket_agent.{name}" for name in _SUBPACKAGES}
    return {prefix: path.parent for prefix, name in modules.items() if (path := find_module_file(name))}


def digest_package_sources() -> dict[str, str]:
    """Return the digest of each source, data and weights file of this package that an episode can use."""
    paths = {
        prefix + path.relative_to(directory).as_posix(): path
        for prefix, directory in get_package_directories().items()
        for path in directory.rglob("[!.]*")
        if path.suffix in _SOURCE_SUFFIXES
    }
    return {
        f"rocket_agent/{name}": digest_file(path)
        for name, path in sorted(paths.items())
        if not name.startswith(_EXCLUDED_SOURCES)
    }


def find_module_file(name: str) -> Path | None:
    """Return the file that importing the module `name` would load, or None. No user code is imported."""
    if name in sys.modules:
        filename = getattr(sys.modules[name], "__file__", None)
        return Path(filename) if filename else None
    package, *submodules = name.split(".")
    if package == "rocket_agent":
        spec = find_spec(name)
    else:
        spec = find_spec(package)
        for submodule in submodules:
            search_path = spec.submodule_search_locations if spec else None
            spec = PathFinder.find_spec(submodule, list(search_path)) if search_path else None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def get_library_version(package: str) -> str:
    """Return the versions of the distributions that provide the top-level `package`."""
    return ", ".join(sorted({version(name) for name in _get_distributions().get(package, ())}))


_get_distributions = cache(packages_distributions)
