"""A custom graph and the assists are part of an eval's identity, and can be swept."""

import csv
import json
import sys

import pytest
from support.eval_parts import FLAGS

from rocket_agent.cli import main
from rocket_agent.errors import InputError
from rocket_agent.evals.variants import expand_sweep
from rocket_agent.runs.recorder import read_run
from rocket_agent.settings import Settings

GRAPH_MODULE = """
from rocket_agent.graphs import build_graph, insert_node


def log_visit(state, runtime):
    runtime.context.log("visit", {})


def build_logging_graph():
    graph = build_graph()
    insert_node(graph, "log_visit", log_visit, after="segment")
    return graph
"""
GRAPH = "logging_graph:build_logging_graph"
TASK = "steps: {walk: {interact: approach, target: stick}}\nsuccess: {has: {stick: 1}}\nmax_ticks: 4\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "logging_graph.py").write_text(GRAPH_MODULE)
    (tmp_path / "fetch.yaml").write_text(TASK)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("logging_graph", None)


def run_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(list(map(str, arguments)))
    return exit_info.value.code, " ".join(capsys.readouterr().out.split())


def test_sweep_expands_graphs_and_assists(project):
    variants = expand_sweep(Settings(assists="pouring"), ["Assists=all,none,pouring+hopping"])
    assert [variant.assists for variant in variants.values()] == [
        Settings().assists,
        (),
        ("hopping", "pouring"),
    ]
    variants = expand_sweep(Settings(assists="none"), [f"graph=default,{GRAPH}"])
    assert [(variant.graph, variant.assists) for variant in variants.values()] == [
        ("default", ()),
        (GRAPH, ()),
    ]
    with pytest.raises(InputError, match="Did you mean 'hopping'"):
        expand_sweep(Settings(), ["assists=all,hoping"])


def test_graph_and_assists_are_run_reported_and_fingerprinted(project, capsys):
    arguments = ["eval", "fetch.yaml", *FLAGS, f"--graph={GRAPH}", "--seeds=0", "--no-video", "--json"]
    sweep_arguments = [*arguments, "--sweep=assists=all,none", "--out=sweep"]
    assert run_command(capsys, *sweep_arguments)[0] == 0
    aided, unaided = project / "sweep/assists=all", project / "sweep/assists=none"
    run = read_run(unaided / "episodes/fetch/0")
    assert (run.result.assists, run.result.parts["graph"]) == ([], GRAPH)
    assert "visit" in {event["event"] for event in run.events()}
    for name, graph_column in (("tasks.csv", "graph"), ("episodes.csv", "parts.graph")):
        (row,) = csv.DictReader((unaided / name).read_text().splitlines())
        assert (row["assists"], row[graph_column]) == ("none", GRAPH)
    assert "assists</span> none" in (unaided / "report.html").read_text()
    assert "assists</span> all or none" in (project / "sweep/report.html").read_text()
    comparison = run_command(capsys, "compare", aided, unaided)[1]
    assert comparison.index("assists all") < comparison.index("assists none")

    assert json.loads(run_command(capsys, *sweep_arguments)[1])["reused"] == 2
    assert "assists was none and is now all" in run_command(capsys, *arguments, f"--out={unaided}")[1]
    (project / "logging_graph.py").write_text(GRAPH_MODULE + "VERSION = 2\n")
    assert "the module logging_graph has changed" in run_command(capsys, *sweep_arguments)[1]


def test_collect_rejects_changed_assists(project, capsys):
    arguments = ["collect", "fetch.yaml", *FLAGS, "--out=data", "--json"]
    assert run_command(capsys, *arguments, "--assists=none")[0] == 0
    assert "assists was none and is now all" in run_command(capsys, *arguments)[1]
