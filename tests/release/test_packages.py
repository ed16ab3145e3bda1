"""Builds and installs the wheel and the example plug-in, offline."""

import ast
import json
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest

import rocket_agent
from rocket_agent.cli import main

ROOT = Path(__file__).parents[2]
CONFIG = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGE_DIRECTORIES = CONFIG["tool"]["setuptools"]["package-dir"]
IGNORED_FILES = shutil.ignore_patterns("__pycache__", "build", "*.egg-info", ".*")


def run_pip(*arguments):
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], check=True)


def test_wheel_contains_every_source_file(tmp_path):
    """A new directory needs a line in `packages`, and a new kind of file one in `package-data`."""
    for directory in PACKAGE_DIRECTORIES.values():
        shutil.copytree(ROOT / directory, tmp_path / directory, ignore=IGNORED_FILES)
    for name in ("pyproject.toml", "README.md", *CONFIG["project"]["license-files"]):
        shutil.copy(ROOT / name, tmp_path)
    sources = {
        f"{package.replace('.', '/')}/{path.relative_to(tmp_path / directory).as_posix()}"
        for package, directory in PACKAGE_DIRECTORIES.items()
        for path in (tmp_path / directory).rglob("*")
        if path.is_file()
    }
    run_pip("wheel", tmp_path, "--wheel-dir", tmp_path)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == sources
    assert {"rocket_agent/py.typed", "rocket_agent/policy/weights/rocket1-mini/model.safetensors"} < sources


def find_imports(path):
    return re.findall(
        r"^\s*(?:from (\w+)[\w.]* import |import (\w+)[\w., ]*$)", path.read_text(), re.MULTILINE
    )


def test_every_import_is_declared():
    project = CONFIG["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "dev"]
    declared = {
        re.match(r"[\w-]+", line)[0] for lines in (project["dependencies"], *extras) for line in lines
    }
    providers = {
        "PIL": "pillow",
        "cv2": "opencv-python-headless",
        "pydantic_core": "pydantic",
        "starlette": "fastapi",
        "yaml": "pyyaml",
    }
    external_modules = {"minerl", "minestudio"}  # installed in separate environments
    imported = {
        "".join(names)
        for directory in PACKAGE_DIRECTORIES.values()
        for path in (ROOT / directory).rglob("*.py")
        for names in find_imports(path)
    }
    third_party = imported - sys.stdlib_module_names - external_modules - {"rocket_agent"}
    assert {"torch", "cv2"} < third_party
    assert {providers.get(name, name.replace("_", "-")) for name in third_party} - declared == set()


def test_type_checking_imports_match_public_names():
    tree = ast.parse(Path(rocket_agent.__file__).read_text())
    declared_names = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert declared_names == {getattr(rocket_agent, name).__name__ for name in rocket_agent.__all__}


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    directory = tmp_path_factory.mktemp("plugin")
    shutil.copytree(ROOT / "examples" / "plugin", directory / "source", ignore=IGNORED_FILES)
    run_pip("install", directory / "source", "--target", directory / "site")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory / "site")
        yield directory / "source"
    sys.modules.pop("woodcutter", None)


def test_example_plugin_runs_by_entry_point_name(plugin, tmp_path, capsys):
    parts = ["--stack", "oracle", "--planner", "cookbook", "--localizer", "bark"]
    with pytest.raises(SystemExit):
        main(
            [
                "run",
                "4 sticks",
                *parts,
                "--seed",
                "1",
                "--max-ticks",
                "600",
                "--no-video",
                "--json",
                "--out",
                str(tmp_path),
            ]
        )
    result = json.loads(capsys.readouterr().out)
    assert (result["outcome"], result["inventory"]["stick"]) == ("success", 4)
    assert (result["parts"]["planner"], result["parts"]["localizer"]) == ("cookbook", "bark")


def test_example_plugin_tests_pass(plugin):
    tests = runpy.run_path(str(plugin / "test_woodcutter.py"))
    tests["test_planner_conformance"]()
    tests["test_localizer_conformance"]()
