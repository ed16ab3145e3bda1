"""`train tracker` end to end, at the smallest size."""

import json

import numpy as np
import pytest

from rocket_agent.cli import main
from rocket_agent.tools.trackers.sam2.distilled.model import DistilledModel


def test_train_tracker_exports_loadable_model(tmp_path, capsys):
    with pytest.raises(SystemExit) as exit_info:
        main(
            [
                "train",
                "tracker",
                "--steps",
                "1",
                "--batch",
                "2",
                "--cpu",
                "--workers=0",
                "--json",
                "--out",
                str(tmp_path),
            ]
        )
    assert exit_info.value.code == 0
    assert json.loads(capsys.readouterr().out)["tracker"] == f"sam2:{tmp_path / 'model'}"
    model = DistilledModel(tmp_path / "model")
    dark, bright = (model.encode_image(np.full((160, 160, 3), level, np.uint8)).coarse for level in (0, 255))
    assert np.isfinite(dark).all() and not np.allclose(dark, bright)
