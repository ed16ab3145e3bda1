"""The directories that the package writes to outside a run."""

import os
from pathlib import Path


def get_cache_directory() -> Path:
    """Return the absolute path of `rocket-agent` under $XDG_CACHE_HOME or ~/.cache. It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "rocket-agent"
