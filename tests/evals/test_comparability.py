"""Reports, sweeps and comparisons count only the agent's own episodes, under equal conditions."""

import json

import pytest
from support.stored_evals import make_result, write_eval

from rocket_agent.cli import main
from rocket_agent.evals import compare_evals, write_report
from rocket_agent.evals.store import EpisodeKey
from rocket_agent.evals.sweep import open_sweep
from rocket_agent.settings import Settings
from rocket_agent.tasks import Task, load_task


def run_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(list(map(str, arguments)))
    output = capsys.readouterr()
    return exit_info.value.code, " ".join((output.out + output.err * ("--json" not in arguments)).split())


def write_tasks(directory, *names):
    directory.mkdir()
    for name in names:
        (directory / f"{name}.yaml").write_text("goal: stick")
    return [load_task(path) for path in directory.iterdir()]


def test_report_files_match_terminal_output(tmp_path, capsys):
    tasks = write_tasks(tmp_path / "suite", "easy", "hard")
    output_directory = write_eval(tmp_path / "eval", {"easy": "SSF", "hard": "FFF"}, tasks).directory
    arguments = ["eval", tmp_path / "suite", "--tasks=easy", "--seeds=0..1", "--out", output_directory]
    summary = json.loads(run_command(capsys, *arguments, "--json")[1])
    assert summary["rate"] == json.loads((output_directory / "report.json").read_text())["rate"] == 1
    page = (output_directory / "report.html").read_text()
    assert "<b>1.00</b>" in page and "episodes/hard" not in page and "not reported here: 4" in page


def test_sweep_means_cover_only_shared_episodes(tmp_path, capsys):
    variants = {
        "explorer=none": ({"same": "SFS", "limit": "SS", "extra": "SS"}, 100),
        "explorer=random": ({"same": "SFE", "limit": "FF"}, 5),
        "explorer=frontier": ({"same": "EE"}, 5),
    }
    with open_sweep(tmp_path, Settings(), variants) as paths:
        for label, (episodes, max_ticks) in variants.items():
            task = Task(name="limit", goal="stick", max_ticks=max_ticks)
            write_eval(paths[label], episodes, [task])
    summary = json.loads(run_command(capsys, "report", tmp_path, "--json")[1])
    assert [variant["rate"] for variant in summary["variants"].values()] == [0.5, 0.5, None]
    assert (summary["shared_episodes"], summary["left_out"].keys()) == (2, {"same", "limit", "extra"})
    for text in (run_command(capsys, "report", tmp_path)[1], (tmp_path / "report.html").read_text()):
        assert "max_ticks: 100 vs 5" in text and "missing from explorer=random" in text


def test_sweep_refuses_a_new_variant_with_another_tick_limit(tmp_path, capsys):
    tasks, directory = write_tasks(tmp_path / "suite", "easy"), tmp_path / "sweep"
    with open_sweep(directory, Settings(), ["explorer=none"]):
        write_eval(directory / "explorer=none", {"easy": "S"}, tasks, explorer="none")
    arguments = ["--sweep=explorer=random", "--max-ticks=5", "--out", directory]
    status, text = run_command(capsys, "eval", tmp_path / "suite", *arguments)
    assert status == 2 and "max_ticks: 6000 vs 5" in text
    assert not (directory / "explorer=random").exists()


def test_compare_names_the_privileged_side(tmp_path, capsys):
    first = write_eval(tmp_path / "a", {"task": "F"})
    second = write_eval(
        tmp_path / "b", {"task": [make_result(0, "success").model_copy(update={"privileged": True})]}
    )
    assert compare_evals(first, second).privileged == {"first": False, "second": True}
    text = run_command(capsys, "compare", first.directory, second.directory)[1]
    assert "B is privileged" in text and "A is privileged" not in text


def test_compare_error_names_differences(tmp_path, capsys):
    first = write_eval(tmp_path / "a", {"limit": "S", "seeds": "SS"})
    task = Task(name="limit", goal="stick", max_ticks=9)
    second = write_eval(tmp_path / "b", {"limit": "S", "seeds": [make_result(7, "success")]}, [task])
    status, text = run_command(capsys, "compare", first.directory, second.directory)
    assert status == 2 and "max_ticks: 6000 vs 9" in text and "seeds 0..1 vs 7" in text


def test_episodes_without_verdict_are_excluded_from_rates(tmp_path):
    first, second = write_eval(tmp_path / "a", {"task": "SFEU"}), write_eval(tmp_path / "b", {"task": "SSSS"})
    score = write_report(first).tasks["task"]
    assert (score.rate, score.evaluated_count, score.errors, sum(score.failure_stages.values())) == (
        0.5,
        2,
        1,
        1,
    )
    assert compare_evals(first, second).overall.pairs == 2


@pytest.mark.parametrize("changes", [{"parts": Settings().parts | {"guide": "person"}}, {"resumed_at": 0}])
def test_guided_or_resumed_episode_is_not_counted_and_not_lost(tmp_path, changes):
    guided = make_result(1, "success").model_copy(update=changes)
    store = write_eval(tmp_path, {"task": [make_result(0, "failure"), guided]})
    score = write_report(store).tasks["task"]
    assert (score.rate, score.errors) == (0, 1)
    assert list(store.load_reusable_results(store.list_keys())) == [EpisodeKey("task", 0)]
    store.save_episode(EpisodeKey("task", 1), make_result(1, "failure"), {})
    (kept,) = tmp_path.glob("episodes/task/1-resumed-*/result.json")
    assert json.loads(kept.read_text())["outcome"] == "success" and len(store.load_results()) == 2


def test_url_password_in_a_task_is_neither_stored_nor_a_change(tmp_path):
    for password in ("first-password", "second-password"):
        task = Task(name="task", goal=f"follow http://user:{password}@127.0.0.1/plan")
        write_eval(tmp_path, {"task": "U"}, [task])
        assert password not in (tmp_path / "eval.json").read_text()
