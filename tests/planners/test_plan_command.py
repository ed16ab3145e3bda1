"""`rocket-agent plan`."""

import json

import pytest
from support.chat_server import ChatServer

from rocket_agent.cli import main
from rocket_agent.settings import Settings


@pytest.fixture
def run_plan(capsys):
    """Runs the command, and returns its status, stdout and stderr."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(["plan", *arguments])
        return exit_info.value.code, *capsys.readouterr()

    return run_command


def test_steps_are_numbered(run_plan):
    status, out, _ = run_plan("a Crafting Table", "--have", "1 birch log")
    assert (status, out) == (0, " 1. craft 4 #planks\n 2. craft 1 crafting_table\n")


def test_json_output_contains_typed_steps(run_plan):
    status, out, _ = run_plan("beef", "--json")
    (step,) = json.loads(out)["steps"]
    assert (status, step["interaction"], step["target"], step["until"]) == (
        0,
        "hunt",
        "cow",
        {"has": {"beef": 1}},
    )


def test_met_goal_has_empty_plan(run_plan):
    assert "already met" in run_plan("stick", "--have", "2 sticks")[1]


def test_world_resources_determine_obtainable_items(run_plan):
    status, _, err = run_plan("pumpkin")
    assert (status, "no pumpkin" in err) == (2, True)
    status, out, _ = run_plan("pumpkin", "--world", "minestudio")
    assert (status, "mine pumpkin" in out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wooden pikaxe"], "wooden_pickaxe"),
        ([""], "empty"),
        (["0 sticks"], "Bad count"),
        (["stick", "--have", "3 logs"], "exact items, such as oak_log"),
        (["stick", "--planner", "recipe"], "'recipes'"),
    ],
)
def test_invalid_input_exits_2_with_cause(run_plan, arguments, message):
    status, out, err = run_plan(*arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_chat_planner_plans_free_text_goal(run_plan):
    step = {"kind": "interact", "interaction": "approach", "target": "the [red]barn"}
    with ChatServer(json.dumps({"steps": [step]})) as server:
        status, out, _ = run_plan(
            "go home", "--planner", "openai:small", "--set", f"planner.base_url={server.url}"
        )
    assert (status, out, server.requests[0]["model"]) == (0, " 1. approach the [red]barn\n", "small")


def test_key_passed_as_api_key_env_is_redacted(capsys):
    with pytest.raises(SystemExit) as exit_info:
        main(["plan", "stick", "--planner", "openai", "--set", "planner.api_key_env=sk-hunter2"])
    error_output = capsys.readouterr().err
    assert exit_info.value.code == 2
    assert "not a key" in error_output
    assert "hunter2" not in error_output
    options = {"planner": {"api_key_env": "sk-hunter2"}, "localizer": {"api_key_env": "MY_KEY"}}
    stored = Settings(options=options).to_redacted_dict()["options"]
    assert stored == options | {"planner": {"api_key_env": "***"}}
