import json

import pytest

from rocket_agent.cli import main


@pytest.fixture
def run_check(tmp_path, capsys):
    def run_command(text, *arguments):
        (tmp_path / "task.yaml").write_text(text)
        with pytest.raises(SystemExit) as exit_info:
            main(["check", str(tmp_path / "task.yaml"), "--json", *arguments])
        report = json.loads(capsys.readouterr().out)
        return (
            exit_info.value.code,
            [problem.removeprefix(f"{tmp_path}/") for problem in report["problems"]],
            report,
        )

    return run_command


def test_valid_task_has_no_problems(run_check):
    status, problems, report = run_check("goal: furnace")
    assert (status, problems, report["steps"], report["unconfirmed"]) == (0, [], ["goal: furnace"], [])


def test_invalid_file_lists_every_error(run_check):
    status, problems, _ = run_check("steps:\n  a: {obtain: stik}\n  b: {obtain: stick, after: c}")
    assert (status, [problem.split()[0] for problem in problems]) == (2, ["task.yaml:2:", "task.yaml:3:"])


def test_unsupported_command_is_reported_once_and_file_is_valid(run_check):
    text = "goal: stick\nvary: {x: 0..9, mob: [cow, ghast]}\nscene:\n  commands:\n"
    text += "    - /summon ${mob} ~${x} ~ ~"
    status, [problem], report = run_check(text)
    assert (status, report["runnable"]) == (0, False)
    assert problem.startswith("task.yaml:5: ")
    assert "no mob 'ghast'" in problem
    assert "peaceful scene cannot summon ghast" in run_check(text, "--world=minestudio")[1][0]
    assert run_check(f"{text}\n  difficulty: easy", "--world=minestudio")[1] == []
    assert "takes no commands" in run_check(text, "--world=minerl")[1][0]


def test_unplannable_unscored_goal_reports_both_problems(run_check):
    status, problems, report = run_check("max_ticks: 50\ngoal: wodden pickaxe")
    assert (status, report["scored"]) == (0, False)
    assert problems[0].startswith("task.yaml:2: ")
    assert "wooden_pickaxe" in problems[0]
    assert "unscored" in problems[1]


def test_block_queries_are_marked_as_unconfirmed(run_check):
    assert "Block queries" in run_check("goal: stick\nfailure: {near: {block: lava}}")[2]["unconfirmed"][0]


def test_draw_does_not_overwrite_task_file(tmp_path):
    (task := tmp_path / "task.yaml").write_text("goal: stick")
    with pytest.raises(SystemExit) as exit_info:
        main(["check", str(task), "--draw", str(task)])
    assert (exit_info.value.code, task.read_text()) == (2, "goal: stick")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("steps: {a: {obtain: steak}}", "Unknown item 'steak'. Did you mean 'cooked_beef'?"),
        ("steps: [{obtain: stick}]", "steps: expected names with values, such as {name: value}"),
        ("scene: {commands: /summon cow}", "scene.commands: expected a list, such as [first, second]"),
    ],
)
def test_common_errors_are_reported_in_yaml_terms(run_check, text, problem):
    assert run_check(text)[:2] == (2, [f"task.yaml:1: {problem}"])
