"""The selection of the distilled model, its inputs, and its training data."""

import shutil
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

from rocket_agent import Agent
from rocket_agent.errors import InputError
from rocket_agent.parts import Cue
from rocket_agent.policy.training.tracker.samples import generate_samples
from rocket_agent.settings import Settings
from rocket_agent.tools.trackers.sam2 import Sam2Tracker, loading
from rocket_agent.tools.trackers.sam2.crop import Window
from rocket_agent.tools.trackers.sam2.distilled import inputs
from rocket_agent.tools.trackers.sam2.distilled.model import SHIPPED_WEIGHTS, DistilledModel


def test_voxel_default_imports_neither_torch_nor_hub_client():
    program = (
        "import sys; from rocket_agent.tools.trackers.sam2 import Sam2Tracker;"
        "Sam2Tracker(every=2, graphics='voxel');"
        "print(sorted({'torch', 'huggingface_hub'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", program], text=True).strip() == "[]"


def test_warm_default_models_do_not_import_onnx():
    program = (
        "import sys; from rocket_agent.registry import build_part; build_part('localizer', 'pixels');"
        "build_part('policy', 'rocket1-mini'); print(sorted({'torch', 'onnx'} & sys.modules.keys()))"
    )
    _, warm = (subprocess.check_output([sys.executable, "-P", "-c", program], text=True) for _ in range(2))
    assert warm.strip() == "[]"


@pytest.fixture
def loaded_models(monkeypatch):
    """The names of the models that trackers load, in order. The published weights are not read."""
    names, load_distilled = [], DistilledModel.__init__
    monkeypatch.setattr(loading, "load_predictors", lambda model, *_: names.append(model))
    monkeypatch.setattr(
        DistilledModel, "__init__", lambda *arguments: names.append("distilled") or load_distilled(*arguments)
    )
    return names


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({}, "distilled"),
        ({"options": {"tracker": {"every": 2, "device": "cpu"}}}, "distilled"),
        ({"options": {"tracker": {"close_up": 0}}}, "tiny"),
        ({"tracker": "sam2:fast"}, "tiny"),
        ({"world": "minestudio"}, "tiny"),
        ({"world": "minestudio", "tracker": "sam2:Distilled"}, "distilled"),
    ],
)
def test_agent_selects_model_by_world_graphics(loaded_models, choices, expected):
    Agent(**choices).create_spare_part("tracker")
    assert loaded_models == [expected]


def test_default_without_world_is_published_model(loaded_models):
    Sam2Tracker()
    Settings().build_unprivileged_part("tracker")
    assert loaded_models == ["tiny", "tiny"]


def test_distilled_directory_rejects_options_of_published_network():
    with pytest.raises(InputError, match="takes no close_up or precision option"):
        Sam2Tracker(str(SHIPPED_WEIGHTS), close_up=256, precision="float32")


def test_incomplete_model_directory_raises(tmp_path):
    shutil.copy(SHIPPED_WEIGHTS / "image_encoder.onnx", tmp_path)
    with pytest.raises(InputError, match=r"Cannot load .*memory_attention\.onnx"):
        Sam2Tracker(str(tmp_path))


@pytest.mark.parametrize("seed", range(20))
def test_window_contains_box_and_stays_inside_frame(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(8, 900, 2).tolist()
    (x0, x1), (y0, y1) = (sorted(rng.choice(size + 1, 2, replace=False).tolist()) for size in (columns, rows))
    x, y, width, height = inputs.select_window((x0, y0, x1, y1), np.empty((rows, columns, 3), np.uint8))
    assert 0 <= x <= x0 < x1 <= x + width <= columns
    assert 0 <= y <= y0 < y1 <= y + height <= rows


def test_prompt_with_too_many_points_keeps_box_and_both_labels():
    positives = tuple((100 + index, 60) for index in range(20))
    cue = Cue(positives, negatives=((150, 70), (5, 5)), box=(100, 50, 200, 100))
    points, labels = inputs.encode_prompt(cue, Window(100, 50, 200, 100))
    assert labels.tolist() == [inputs.TOP_LEFT, inputs.BOTTOM_RIGHT, *[inputs.POSITIVE] * 5, inputs.NEGATIVE]
    assert points[:2].tolist() == [[0, 0], [0.5, 0.5]]
    assert points[-1] == pytest.approx((50.5 / 200, 20.5 / 100))


def test_training_samples_have_prompts_on_masks():
    point_count = 0
    for sample in islice(generate_samples(np.random.default_rng(0)), 8):
        for mask, points, labels in zip(sample["masks"], sample["points"], sample["labels"], strict=True):
            xs, ys = (points[labels == inputs.POSITIVE] * inputs.INPUT_SIZE).astype(int).T
            assert mask[ys, xs].all()
            point_count += len(xs)
    assert point_count > 0
