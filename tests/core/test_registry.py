import sys
from pathlib import Path

import pytest

from rocket_agent import registry
from rocket_agent.errors import InputError

PLUGIN = """
from __future__ import annotations
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from decimal import Decimal

class Plain:
    def locate(self, frame, description):
        return [(320, 180)]

class Configurable(Plain):
    def __init__(
        self, model: str = "", *, size: Literal[256, 512] = 256, fast: bool = True, limit: int | None = 5,
        directory: Path | None = None, names: tuple[str, ...] = (), untyped=0.5,
        hidden: Decimal | None = None,
    ):
        self.arguments = locals()

class RequiresUrl(Plain):
    def __init__(self, *, url: str): ...

class Empty: ...
"""


@pytest.fixture(autouse=True)
def plugin(tmp_path, monkeypatch):
    (tmp_path / "my_parts.py").write_text(PLUGIN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("my_parts", None)


def test_class_in_working_directory_is_built_with_argument():
    assert registry.build_part("localizer", "my_parts:Configurable:llava:7b").arguments["model"] == "llava:7b"


@pytest.mark.parametrize(
    ("option", "text", "value"),
    [
        ("size", "512", 512),
        ("fast", "false", False),
        ("limit", "7", 7),
        ("limit", "null", None),
        ("directory", "null", None),
        ("model", "null", "null"),
        ("model", "007", "007"),
        ("directory", "a/b", Path("a/b")),
        ("names", '["a", "b"]', ("a", "b")),
        ("untyped", "2.5", 2.5),
        ("hidden", "kept", "kept"),
    ],
)
def test_options_are_coerced_to_annotated_types(option, text, value):
    assert (
        registry.build_part("localizer", "my_parts:Configurable", {option: text}).arguments[option] == value
    )


def test_entry_point_registers_part_name(tmp_path, monkeypatch):
    metadata = tmp_path / "my_parts-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: my-parts\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[rocket_agent.localizer]\nmine = my_parts:Configurable\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert registry.build_part("localizer", " Mine : big").arguments["model"] == "big"


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("pixel", {}, "Unknown localizer 'pixel'. Did you mean 'pixels'"),
        ("molmoo:large", {}, "Did you mean 'molmo'.*no module"),
        ("", {}, "Choose from: gemini"),
        ("my_parts:Configureable", {}, "Did you mean 'Configurable'"),
        ("my_parts.deeper:Plain", {}, "Cannot import"),
        ("my_parts:Configurable", {"sise": "512"}, "option 'sise'. Did you mean 'size'"),
        ("my_parts:Configurable", {"size": "300"}, "localizer.size is not valid: .*256 or 512"),
        ("my_parts:Configurable:a", {"model": "b"}, "multiple values for argument 'model'"),
        ("my_parts:Plain", {"size": "1"}, "takes no options"),
        ("my_parts:Plain:big", {}, "'my_parts:Plain' takes no argument"),
        ("my_parts:RequiresUrl", {}, "missing a required.* argument: 'url'"),
        ("my_parts:Empty", {}, "Empty is not a localizer: it has no locate"),
    ],
)
def test_invalid_spec_or_option_error_names_cause(spec, options, message):
    with pytest.raises(InputError, match=message):
        registry.build_part("localizer", spec, options)


@pytest.mark.parametrize("kind", registry.BUILT_IN)
def test_every_built_in_name_can_be_loaded(kind):
    assert all(callable(registry.load_factory(kind, name)) for name in registry.BUILT_IN[kind])
