"""`compare` on any number of evals, and `load_results`."""

import csv
import hashlib
import io
import json
import re
import shutil
import subprocess

import pytest
from support.stored_evals import make_result, write_eval

from rocket_agent.cli import main
from rocket_agent.evals import load_results
from rocket_agent.evals.analysis.formats import build_table
from rocket_agent.evals.analysis.summaries import summarize_evals
from rocket_agent.evals.sweep import list_variant_directories, open_sweep
from rocket_agent.evals.tables import Group
from rocket_agent.runs.usage import Usage
from rocket_agent.settings import Settings

HOSTILE = r"=a_b|\input{x} 50% $<b>~^[é雪"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    directory = tmp_path_factory.mktemp("analysis") / "sweep"
    usage = {"planner": Usage(calls=1, input_tokens=100, output_tokens=20, cost_usd=0.25)}
    priced = [
        make_result(seed, "success", usage=usage, progress=1, milestones={"oak_log": 40, "stick": 90})
        for seed in range(8)
    ]
    variants = {
        "planner=a": {"wood": "SFFFFFFF"},
        "planner=b": {"wood": priced},
        HOSTILE: {"wood": "SSFFFFFE"},
    }
    with open_sweep(directory, Settings(), variants) as paths:
        for label, episodes in variants.items():
            write_eval(paths[label], episodes, options={"planner": {"repairs": 1}})
    return directory


@pytest.fixture
def run_compare(capsys, tmp_path, monkeypatch):
    def run_compare(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(["compare", *map(str, arguments)])
        assert not exit_info.value.code
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return run_compare


def test_load_results_has_one_row_per_episode(sweep):
    episodes = load_results(sweep)
    rates = episodes.groupby("variant").success.mean().to_dict()
    assert rates == {"planner=a": 1 / 8, "planner=b": 1, HOSTILE: pytest.approx(2 / 7)}
    assert (len(episodes), episodes.cost_usd.sum(), episodes["usage.planner.input_tokens"].sum()) == (
        24,
        2,
        800,
    )
    assert set(episodes["options.planner.repairs"]) == {1}
    assert set(load_results(sweep / "planner=b").variant) == {"planner=b"}


def test_compare_writes_tables_and_figures_of_the_shared_episodes(sweep, run_compare, tmp_path):
    rows = list(csv.DictReader(io.StringIO(run_compare(sweep, "--format", "CSV", "--out", "out"))))
    assert [(row["eval"], row["successes"], row["episodes"]) for row in rows if row["level"] == "all"] == [
        ("planner=a", "1", "7"),
        ("planner=b", "7", "7"),
        (f"'{HOSTILE}", "2", "7"),
    ]
    assert (float(rows[1]["p_value"]), float(rows[1]["difference_low"]) > 0) == (2 / 2**6, True)
    page = (tmp_path / "out" / "comparison.html").read_text()
    assert "<b>" not in page
    for name in ("success-ticks", "milestones", "success-cost"):
        assert f'src="{name}.svg"' in page
        assert (tmp_path / "out" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    header, _, wood, *_ = (tmp_path / "out" / "table.md").read_text().splitlines()
    assert wood == "| wood | 0.14 (1/7) | 1.00 (7/7) | 0.29 (2/7) |"
    assert len(re.findall(r"(?<!\\)\|", header)) == 5


def test_table_distinguishes_groups_and_states_unequal_weights(tmp_path):
    stores = {name: write_eval(tmp_path / name, {"wood": "SF", "stick": "S"}) for name in "ab"}
    stores["a"].manifest.groups = {"wood": Group(tasks=["wood", "stick"])}
    _, (task_rows, group_rows, _), caption = build_table(summarize_evals(stores))
    assert [row[0] for row in task_rows + group_rows] == ["wood", "stick", "wood (group)"]
    assert "differences weight episodes equally" in caption


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_table_compiles(sweep, run_compare, tmp_path):
    document = (
        rf"\documentclass{{article}}\begin{{document}}{run_compare(sweep, '--format=latex')}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(document)
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"], check=True)


def test_variant_directories_are_readable_and_distinct(tmp_path):
    paths = list_variant_directories(tmp_path, ["planner=openai:GPT-4o", "planner=openai:gpt-4o", "x=../y"])
    assert [path.name for path in paths.values()] == [
        "planner=openai-gpt-4o",
        "planner=openai-gpt-4o-2",
        "x=..-y",
    ]


def test_sweep_of_format_1_opens(tmp_path):
    label = "planner=openai:gpt-4o"
    write_eval(
        tmp_path / f"planner=openai-gpt-4o-{hashlib.sha256(label.encode()).hexdigest()[:6]}", {"wood": "S"}
    )
    (tmp_path / "sweep.json").write_text(json.dumps({"format": 1, "base": {}, "variants": [label]}))
    assert list(load_results(tmp_path).variant) == [label]
