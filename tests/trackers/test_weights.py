"""Sources of SAM-2's weights: the hub's cache, a directory, or one of Meta's `.pt` files."""

import shutil
import sys
from fractions import Fraction

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file, save_file
from support.grass_scene import compute_iou, create_grass_world, find_mask_centre, get_true_mask
from support.meta_checkpoint import convert_to_meta_weights

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.game import Action
from rocket_agent.inference.hub import resolve_model_directory
from rocket_agent.parts import Cue
from rocket_agent.tools.trackers.sam2 import HUB_IDS, Sam2Tracker

SMALL_INPUT_OPTIONS = {"width": 256, "height": 256, "device": "cpu"}


@pytest.fixture(scope="module")
def model_directory():
    return resolve_model_directory(HUB_IDS["tiny"])


def test_cached_weights_need_no_network(model_directory, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: pytest.fail("asked the hub"))
    assert resolve_model_directory(HUB_IDS["tiny"]) == model_directory


def test_offline_error_names_download_command(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ServiceError, match=r"hf download facebook/sam2\.1-hiera-base-plus"):
        Sam2Tracker("Base_Plus")


def test_missing_or_corrupt_weights_raise(model_directory, tmp_path):
    with pytest.raises(InputError, match="Cannot load the model"):
        Sam2Tracker(str(tmp_path))
    shutil.copy(model_directory / "config.json", tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="Cannot load the model"):
        Sam2Tracker(str(tmp_path))
    save_file({"no_object_pointer": torch.zeros(1, 256)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="not SAM-2 for video: it lacks 'vision_encoder"):
        Sam2Tracker(str(tmp_path))


def test_invalid_checkpoint_raises(tmp_path):
    path = tmp_path / "sam2.pt"

    def get_error_message():
        with pytest.raises(InputError) as error:
            Sam2Tracker(str(path))
        return str(error.value)

    assert "no checkpoint at" in get_error_message()
    torch.save({"model": {"weight": torch.zeros(3)}}, path)
    assert "not one of Meta's" in get_error_message()
    path.write_bytes(path.read_bytes()[:200])
    assert "damaged" in get_error_message()
    torch.save({"model": Fraction(1, 2)}, path)
    assert "not a checkpoint of plain tensors" in get_error_message()


def test_missing_meta_package_error_names_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sam2.build_sam", None)
    torch.save(
        {"model": {f"image_encoder.trunk.blocks.{n}.x": torch.zeros(1) for n in range(12)}}, tmp_path / "t.pt"
    )
    with pytest.raises(InputError, match="`sam2` extra"):
        Sam2Tracker(str(tmp_path / "t.pt"))


@pytest.fixture
def write_checkpoint(model_directory, tmp_path):
    """Writes the hub's weights as a `.pt` in the layout of version "sam2" or "sam2.1"."""
    build_sam2 = pytest.importorskip("sam2.build_sam", reason="needs the sam2 extra").build_sam2

    def write_meta_checkpoint(version):
        names = build_sam2(f"configs/{version}/{version}_hiera_t.yaml", device="cpu").state_dict()
        torch.save(
            {"model": convert_to_meta_weights(load_file(model_directory / "model.safetensors"), names)},
            tmp_path / "any.pt",
        )
        return str(tmp_path / "any.pt")

    return write_meta_checkpoint


def track_block(tracker):
    """Return the masks of `tracker` while approaching a block, and the ground-truth masks."""
    world, observation = create_grass_world("/setblock ~ ~ ~5 crafting_table")
    frames = [observation.frame, *(world.step(Action(forward=True, yaw=2)).frame for _ in range(5))]
    true_masks = [get_true_mask(world, frame, "crafting_table") for frame in frames]
    return [
        tracker.start(frames[0], Cue(points=(find_mask_centre(true_masks[0]),))),
        *map(tracker.track, frames[1:]),
    ], true_masks


def test_meta_backend_matches_hub_backend(write_checkpoint):
    options = {**SMALL_INPUT_OPTIONS, "memory": 2, "precision": "float32"}
    meta_masks, _ = track_block(Sam2Tracker(write_checkpoint("sam2.1"), **options))
    hub_masks, _ = track_block(Sam2Tracker("tiny", **options))
    assert min(map(compute_iou, meta_masks, hub_masks)) > 0.99


def test_version_2_0_checkpoint_tracks(write_checkpoint):
    masks, true_masks = track_block(Sam2Tracker(write_checkpoint("sam2"), **SMALL_INPUT_OPTIONS))
    assert min(map(compute_iou, masks, true_masks)) > 0.6
