import json

import numpy as np
import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, InputError, Task, registry
from rocket_agent.parts import Episode
from rocket_agent.parts.capabilities import Privileged
from rocket_agent.tools.localizers.error_injection import UnreliableLocalizer

FRAME, TRUE_POINTS = np.zeros((360, 640, 3), np.uint8), [(10, 10), (500, 200)]


class ConstantLocalizer:
    def locate(self, frame, description):
        return TRUE_POINTS


def start_localizer(seed):
    localizer = UnreliableLocalizer(ConstantLocalizer(), rate=0.2)
    localizer.begin(Episode(seed, None, lambda event, fields: None))
    return localizer


def collect_results(localizer, count):
    return [localizer.locate(FRAME, "cow") for _ in range(count)]


def test_errors_are_half_misses_and_half_wrong_points():
    results = collect_results(start_localizer(0), 2000)
    wrong_results = [points for points in results if points and points[0] != TRUE_POINTS[0]]
    assert (results.count([]), len(wrong_results)) == pytest.approx((200, 200), abs=40)
    assert results.count(TRUE_POINTS) == 2000 - results.count([]) - len(wrong_results)


def test_errors_are_seeded_and_restored_from_snapshot():
    first, resumed = start_localizer(1), start_localizer(1)
    initial_results = collect_results(first, 50)
    resumed.restore(json.loads(json.dumps(first.snapshot())))
    assert collect_results(resumed, 50) == collect_results(first, 50)
    assert (
        collect_results(start_localizer(1), 50) == initial_results != collect_results(start_localizer(2), 50)
    )


def test_privileged_only_if_inner_localizer_is_privileged():
    assert not isinstance(registry.build_part("localizer", "unreliable"), Privileged)
    assert isinstance(registry.build_part("localizer", "unreliable:oracle"), Privileged)
    task = Task(goal="clay ball", scene=make_flat_scene("/setblock ~ ~1 ~3 clay"))
    assert Agent("oracle", localizer="unreliable:oracle").run(task, max_ticks=150).outcome == "success"


def test_rate_above_one_is_rejected():
    with pytest.raises(InputError, match="rate is not valid"):
        registry.build_part("localizer", "unreliable:oracle", {"rate": "20"})
