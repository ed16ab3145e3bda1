import json
import sys

import numpy as np
import pytest

from rocket_agent.cli import main
from rocket_agent.errors import InputError
from rocket_agent.evals.bench import baselines
from rocket_agent.evals.bench.clips import load_footage_clips
from rocket_agent.evals.bench.metrics import BenchOptions, Metric, compare_with_peer
from rocket_agent.evals.bench.runner import add_baseline, find_baseline_python, select_rows
from rocket_agent.policy.config import MINI
from rocket_agent.runs.video import VideoWriter


def test_json_report_has_row_and_hardware(capfd):
    with pytest.raises(SystemExit) as exit_info:
        main(["bench", "World", "--json"])
    report = json.loads(capfd.readouterr().out)
    assert exit_info.value.code == 0
    assert report["hardware"]["threads"] >= 1
    speed, reset, unrendered_speed = report["rows"]["world"]
    assert (speed["unit"], speed["at_least"], speed["met"]) == ("ticks/s", 220, speed["value"] >= 220)
    assert reset["value"] > 0
    assert unrendered_speed["value"] > 0


def test_select_rows_omits_optional_rows_by_default():
    assert select_rows([]) == ["tracker", "policy", "world", "loop", "startup"]
    assert select_rows(["memory, Loop", "loop"]) == ["memory", "loop"]
    with pytest.raises(InputError, match="Did you mean 'tracker'"):
        select_rows(["traker"])


@pytest.mark.parametrize(
    ("fields", "met"),
    [
        ({"value": 3, "at_least": 3}, True),
        ({"value": 2.9, "at_least": 3}, False),
        ({"value": 5, "under": 5}, False),
        ({"value": -0.1, "under": 0.05}, True),
        ({"value": 1}, None),
        ({"at_least": 3}, None),
    ],
)
def test_met_requires_value_and_target(fields, met):
    assert Metric(name="any", **fields).met is met


def test_missing_peer_gives_no_ratio(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    metric = compare_with_peer(
        "Step", 0.02, lambda: baselines.time_minestudio_policy(MINI, [], "cpu"), at_least=3
    )
    assert (metric.value, metric.met) == (None, None)
    assert metric.detail == "20.0 ms; no peer: run `rocket-agent setup minestudio --client-only`"
    assert "minestudio.models" not in sys.modules
    assert compare_with_peer("Step", 0.02, lambda: 0.1, at_least=3).value == pytest.approx(5)


@pytest.mark.parametrize(
    ("unit", "value", "baseline", "expected"),
    [("ticks/s", 42, 14, 3), ("s", 4, 8, 2), ("GB", 1, 2, None), ("s", 4, None, None), ("×", None, 68, None)],
)
def test_speedup_depends_on_unit(unit, value, baseline, expected):
    assert Metric(name="any", unit=unit, value=value, baseline=baseline).speedup == expected


def test_baseline_values_come_from_baseline_interpreter(tmp_path):
    report = {"rows": {"world": [{"name": "Voxel world", "value": 100}]}}
    python = tmp_path / ".venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\necho "$@" > "$0.arguments"\necho \'{json.dumps(report)}\'\n')
    python.chmod(0o755)
    measured = [Metric(name="Voxel world", value=250, unit="ticks/s"), Metric(name="New metric", value=1)]
    speed, new_metric = add_baseline(measured, "world", BenchOptions(), find_baseline_python(tmp_path))
    assert (speed.baseline, speed.speedup, new_metric.baseline) == (100, 2.5, None)
    assert "bench world --json --device=cpu" in python.with_suffix(".arguments").read_text()


def test_baseline_without_environment_raises(tmp_path):
    with pytest.raises(InputError, match="has no interpreter"):
        find_baseline_python(tmp_path)


@pytest.fixture
def footage(tmp_path):
    with VideoWriter(tmp_path / "clip.mp4") as video:
        for level in range(0, 250, 50):
            video.write(np.full((48, 64, 3), level, np.uint8))
    index = {"dot": {"clip": "clip.mp4", "start": 2, "box": [1, 2, 9, 8]}}
    (tmp_path / "tracks.json").write_text(json.dumps(index), encoding="utf-8-sig")
    np.savez(tmp_path / "dot.npz", masks=np.ones((2, 48, 64), bool))
    return tmp_path


def test_footage_clip_spans_its_masks(footage):
    (clip,) = load_footage_clips(footage)
    assert [frame.mean() for frame in clip.frames] == pytest.approx([100, 150], abs=4)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda directory: (directory / "tracks.json").unlink(), "Cannot read"),
        (
            lambda directory: (directory / "tracks.json").write_text('{"dot": {"clip": "clip.mp4"}}'),
            "dot: box",
        ),
        (lambda directory: (directory / "dot.npz").write_text("text"), "Cannot read the masks"),
        (
            lambda directory: np.savez(directory / "dot.npz", masks=np.ones((4, 48, 64))),
            "do not match clip.mp4",
        ),
    ],
)
def test_invalid_footage_raises(footage, corrupt, message):
    corrupt(footage)
    with pytest.raises(InputError, match=message):
        list(load_footage_clips(footage))
