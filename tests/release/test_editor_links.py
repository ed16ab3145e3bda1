"""`make links` lets a tool that only searches `sys.path`, as editors do, resolve every package."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
SETUPTOOLS_CONFIG = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def find_package_file(package, search_path):
    candidates = (Path(entry, *package.split("."), "__init__.py") for entry in search_path)
    return next((path.resolve() for path in candidates if path.is_file()), None)


def test_links_expose_live_sources_only_inside_package(tmp_path):
    checkout = tmp_path.resolve() / "my checkout"
    directories = SETUPTOOLS_CONFIG["package-dir"]
    for directory in directories.values():
        (checkout / directory).mkdir(parents=True)
    shutil.copy(ROOT / "Makefile", checkout)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", checkout / ".venv"], check=True)
    for _ in range(2):  # the target is idempotent
        subprocess.run(["make", "links"], cwd=checkout, check=True)
    script = "import json, sys; print(json.dumps(sys.path))"
    search_path = json.loads(subprocess.check_output([checkout / ".venv/bin/python", "-I", "-c", script]))

    for package, directory in directories.items():
        (source := checkout / directory / "__init__.py").touch()  # created after the links
        assert find_package_file(package, search_path) == source  # from a script elsewhere
        assert find_package_file(package, [checkout]) == source  # from a file in the checkout
    assert find_package_file("tools", search_path) is None
