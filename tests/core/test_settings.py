import json

import pytest

from rocket_agent.cli.options import read_settings
from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError
from rocket_agent.settings import Settings


def test_stack_supplies_default_parts():
    settings = Settings.from_choices("Paper", world="voxel", tracker=None)
    assert list(settings.parts.values()) == [
        "voxel",
        "openai:gpt-4o",
        "molmo",
        "sam2:large",
        "rocket1",
        "frontier",
        "default",
    ]
    assert Settings.model_validate_json(settings.model_dump_json()) == settings


def test_precedence_is_flags_then_file_then_stack(tmp_path):
    config = tmp_path / "agent.yaml"
    config.write_text(
        "stack: paper\nworld: minerl\ntracker: sam2:small\noptions:\n  tracker: {a: 1, b: 2}\n  world:\n"
    )
    settings = read_settings(config, ["Tracker.b = x=y", "policy.top-k=3"], stack="oracle", world="voxel")
    assert list(settings.parts.values()) == [
        "voxel",
        "recipes",
        "oracle",
        "sam2:small",
        "teacher",
        "frontier",
        "default",
    ]
    assert settings.options == {"tracker": {"a": 1, "b": "x=y"}, "policy": {"top_k": "3"}}


@pytest.mark.parametrize(
    ("text", "assignment", "message"),
    [
        (
            "stack: local\ntraker: sam2",
            "policy.a=1",
            ":2: traker: Unknown key 'traker'. Did you mean 'tracker'",
        ),
        ("world: voxel\nstack: papr", "policy.a=1", ":2: .*Did you mean 'paper'"),
        ("options:\n  policy: {}\n  traker: {}", "policy.a=1", ":3: .*Did you mean 'tracker'"),
        ("options:\n  policy: 3", "policy.a=1", ":2: options.policy"),
        ("- local", "policy.a=1", "expected settings"),
        ("", "polcy.a=1", "Did you mean 'policy'"),
        ("", "nucleus=1", "Expected PART.OPTION=VALUE"),
    ],
)
def test_invalid_config_error_names_cause(tmp_path, text, assignment, message):
    (tmp_path / "agent.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path / "agent.yaml", [assignment])


def test_redacted_settings_contain_no_secret():
    class Client:
        def __repr__(self):
            return "Client(key=hunter2)"

    options = {
        "api_key": "hunter2",
        "hf_token": "hunter2",
        "headers": {"Authorization": "Bearer hunter2", "X-Api-Key": "hunter2"},
        "base_url": "https://me:hunter2@x@models.example/v1?api-key=hunter2&version=3",
        "client": Client(),
    }
    settings = Settings(localizer="molmo:http://me:hunter2@localhost", options={"planner": options})
    serialized = json.dumps(settings.to_redacted_dict())
    assert "hunter2" not in serialized
    assert "https://***@models.example/v1?api-key=***&version=3" in serialized


def test_non_secret_values_are_not_redacted():
    values = {
        "max_tokens": 9,
        "key_frames": 4,
        "donkey": 1,
        "url": "http://localhost:8000/@a",
        "say": "tp @p",
    }
    assert redact_secrets(values) == values
