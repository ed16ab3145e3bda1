"""The parts, options and tick limit in a request to the served graph."""

import pytest

from rocket_agent import InputError
from rocket_agent.graphs.server import graph
from rocket_agent.runs.recorder import read_run


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights.pt").touch()


def test_request_chooses_parts_options_assists_and_tick_limit():
    request = {
        "goal": "diamond",
        "stack": "oracle",
        "max_ticks": 3,
        "parts": {"localizer": "unreliable:oracle"},
        "options": {"explorer": {"radius": 40, "depths": {"iron": 30}}},
        "assists": "hopping",
    }
    result = graph.invoke(request)["result"]
    assert (result["outcome"], result["ticks"], result["assists"]) == ("timeout", 3, ["hopping"])
    assert result["parts"]["localizer"] == "unreliable:oracle"
    assert read_run(result["folder"]).setup.settings.options == request["options"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"parts": {"explorer": "collections:Counter"}}, "installed explorer"),
        ({"parts": {"graph": "collections:Counter"}}, "installed graph"),
        ({"parts": {"localizer": "unreliable:collections:Counter"}}, "plain word"),
        ({"parts": {"tracker": "sam2:weights.pt"}}, "plain word"),
        ({"parts": {"options": "none"}}, "kind of part"),
        ({"options": {"planner": {"know_how": "../notes.yaml"}}}, "plain word"),
        ({"options": {"planner": {"api_key_env": "OTHER_KEY"}}}, "address or a key"),
    ],
)
def test_request_cannot_name_code_files_or_keys(fields, message):
    with pytest.raises(InputError, match=message):
        graph.invoke({"goal": "stick", "stack": "oracle", "max_ticks": 1, **fields})
