import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from rocket_agent.cli import build_app


class BrightestPixelLocalizer:
    """Points at the brightest pixel, unless the image is black."""

    def locate(self, frame, description):
        row, column = np.unravel_index(frame[..., 0].argmax(), frame.shape[:2])
        return [(int(column), int(row))] if frame.any() else []


def run_probe(path):
    arguments = [
        "probe",
        "pointing",
        "--dataset",
        str(path),
        "--out",
        str(path.parent / "mistakes"),
        "--json",
    ]
    localizer = f"{__name__}:BrightestPixelLocalizer"
    return json.loads(CliRunner().invoke(build_app(["probe"]), [*arguments, "--localizer", localizer]).stdout)


@pytest.fixture
def coco(tmp_path):
    """Four images with a log. The point is 4 pixels from its box, 5 from it, missing, or at a tiny box."""
    for index, column in enumerate((34, 35, None, 12)):
        pixels = np.zeros((64, 64, 3), np.uint8)
        if column:
            pixels[12, column] = 255
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
    return {
        "categories": [{"id": 1, "name": "oak_log"}, {"id": 2, "name": "cow"}],
        "images": [{"id": index, "file_name": f"{index}.png"} for index in range(4)],
        "annotations": [
            *({"image_id": index, "category_id": 1, "bbox": [10, 10, 20, 20]} for index in range(3)),
            *({"image_id": 3, "category_id": category, "bbox": [10, 10, 5, 5]} for category in (1, 2)),
        ],
    }


def test_hits_false_positives_and_drawn_mistakes(tmp_path, coco):
    (path := tmp_path / "coco.json").write_text(json.dumps(coco), encoding="utf-8-sig")
    assert run_probe(path)["shares"] == {
        "oak log": {"hits": 1, "tries": 3},
        "no point when it is absent": {"hits": 1, "tries": 3},
    }
    assert sorted(file.name for file in (tmp_path / "mistakes").iterdir()) == [
        "false-positive-cow-0-0.jpg",
        "false-positive-cow-1-1.jpg",
        "not-found-oak_log-2-2.jpg",
        "wrong-point-oak_log-1-1.jpg",
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"images": [{"id": 0, "file_name": "0.png"}]}, "unknown image_id"),
        ({"images": [{"id": index, "file_name": "other.png"} for index in range(4)]}, "other.png"),
        ({"annotations": [{"image_id": 0, "category_id": 1, "bbox": [1, 2]}]}, "bbox"),
    ],
)
def test_invalid_dataset_is_rejected(tmp_path, coco, changes, cause):
    (path := tmp_path / "coco.json").write_text(json.dumps(coco | changes))
    assert cause in run_probe(path)["error"]
