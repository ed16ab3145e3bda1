"""The distilled model and the published SAM 2.1 tiny, on frames of the voxel world."""

import gc
from functools import cache

import cv2
import numpy as np
import pytest
import torch
from support.devices import parametrize_devices
from support.grass_scene import compute_iou, create_grass_world, find_mask_centre, get_true_mask
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

from rocket_agent.errors import InputError
from rocket_agent.game import Action
from rocket_agent.inference.hub import resolve_model_directory
from rocket_agent.parts import Cue
from rocket_agent.tools.trackers.masks import get_bounding_box
from rocket_agent.tools.trackers.sam2 import HUB_IDS, Sam2Tracker
from rocket_agent.tools.trackers.sam2.predictor import IMAGENET_MEAN, IMAGENET_STD

TREE = ("/fill ~-2 ~3 ~{z0} ~2 ~5 ~{z1} oak_leaves", "/fill ~ ~ ~{z} ~ ~3 ~{z} oak_log")


def make_tree_commands(distance):
    return [command.format(z=distance, z0=distance - 2, z1=distance + 2) for command in TREE]


@pytest.fixture(scope="module", params=[{"model": "distilled"}, {}], ids=["distilled", "published"])
def tracker(request):
    return Sam2Tracker(**request.param)


@cache
def record_tree_clip(*actions):
    """Return the frames of a tree during `actions`, and the ground-truth masks of its trunk."""
    world, first = create_grass_world(*make_tree_commands(5))
    frames = [first.frame, *(world.step(action).frame for action in actions)]
    return frames, [get_true_mask(world, frame, "oak_log") for frame in frames]


def track_clip(tracker, frames, cue):
    return [tracker.start(frames[0], cue), *map(tracker.track, frames[1:])]


FAST_TURNS = (*[Action(yaw=10)] * 3, *[Action(yaw=-10, forward=True)] * 5)


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        pytest.param("oak_log", make_tree_commands(10), id="far trunk"),
        pytest.param("oak_log", make_tree_commands(4), id="near trunk"),
        pytest.param("oak_log", make_tree_commands(1), id="point-blank trunk"),
        pytest.param("crafting_table", ["/setblock ~ ~ ~4 crafting_table"], id="block"),
        pytest.param("iron_ore", ["/fill ~-3 ~ ~4 ~3 ~3 ~4 stone", "/setblock ~ ~1 ~4 iron_ore"], id="ore"),
        pytest.param("cow", ["/summon cow ~ ~ ~4"], id="cow"),
    ],
)
def test_single_point_selects_whole_object(tracker, name, commands):
    world, observation = create_grass_world(*commands)
    expected = get_true_mask(world, observation.frame, name)
    assert (
        compute_iou(tracker.start(observation.frame, Cue(points=(find_mask_centre(expected),))), expected)
        > 0.6
    )


def test_fast_turn_is_tracked_with_key_frames_only(tracker):
    frames, true_masks = record_tree_clip(*FAST_TURNS)
    initial_count = tracker.model_frames
    masks = track_clip(tracker, frames, Cue(points=(find_mask_centre(true_masks[0]),)))
    assert min(map(compute_iou, masks, true_masks)) > 0.7
    assert 3 <= tracker.model_frames - initial_count <= 5


def test_unchanged_frames_skip_the_model(tracker):
    frames, true_masks = record_tree_clip(*FAST_TURNS)
    initial_count = tracker.model_frames
    masks = track_clip(tracker, frames[:1] * 12, Cue(points=(find_mask_centre(true_masks[0]),)))
    assert tracker.model_frames - initial_count == 1
    assert np.array_equal(masks[0], masks[-1])
    tracker.track(frames[1])
    assert tracker.model_frames - initial_count == 2


def test_object_is_lost_out_of_view_and_reacquired(tracker):
    frames, true_masks = record_tree_clip(*[Action(yaw=10)] * 10, *[Action(yaw=-10)] * 10)
    masks = track_clip(tracker, frames, Cue(points=(find_mask_centre(true_masks[0]),)))
    assert not true_masks[10].any()
    assert all(mask is None for mask in masks[8:13])
    assert compute_iou(masks[-1], true_masks[-1]) > 0.7


def test_masks_are_independent_of_previous_tracks(tracker):
    frames, true_masks = record_tree_clip(*FAST_TURNS)
    cue = Cue(points=(find_mask_centre(true_masks[0]),))
    first = track_clip(tracker, frames[:6], cue)
    track_clip(tracker, frames[:2], Cue(box=(0, 0, 100, 100)))
    assert all(map(np.array_equal, first, track_clip(tracker, frames[:6], cue)))


@pytest.mark.parametrize("size", [(333, 211), (201, 355), (1280, 720)])
def test_frames_may_have_any_size(tracker, size):
    frames, true_masks = record_tree_clip(*FAST_TURNS)
    frames = [cv2.resize(frame, size) for frame in frames[:2]]
    true_masks = [cv2.resize(expected.astype(np.uint8), size) > 0 for expected in true_masks[:2]]
    assert (
        min(
            map(
                compute_iou,
                track_clip(tracker, frames, Cue(points=(find_mask_centre(true_masks[0]),))),
                true_masks,
            )
        )
        > 0.6
    )


def test_tensor_count_is_bounded():
    def count_live_tensors():
        gc.collect()
        return sum(type(instance) is torch.Tensor for instance in gc.get_objects())

    tracker, (frames, _) = Sam2Tracker("tiny", width=192, height=128), record_tree_clip(*FAST_TURNS)
    assert track_clip(tracker, frames * 2, Cue(box=(280, 60, 360, 280)))[0] is not None
    initial_count = count_live_tensors()
    for frame in frames:
        tracker.track(frame)
    assert count_live_tensors() == initial_count


@parametrize_devices
def test_masks_match_transformers_session(device):
    input_size, box = 192, (84, 44, 108, 144)
    frames = [cv2.resize(frame, (input_size, input_size)) for frame in record_tree_clip(*FAST_TURNS)[0]]
    model_directory = resolve_model_directory(HUB_IDS["tiny"])
    config = Sam2VideoConfig.from_pretrained(model_directory)
    config.image_size = config.prompt_encoder_config.image_size = input_size
    config.vision_config.backbone_feature_sizes = [[input_size // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [input_size // 16] * 2
    reference_model = Sam2VideoModel.from_pretrained(model_directory, config=config)
    session = Sam2VideoInferenceSession(video_height=input_size, video_width=input_size, dtype=torch.float32)
    corners = {
        "point_coords": torch.tensor(box).view(1, 1, 2, 2).float(),
        "point_labels": torch.tensor([[[2, 3]]]),
    }
    session.add_point_inputs(session.obj_id_to_idx(1), 0, corners)
    session.obj_with_new_inputs = [1]

    tracker = Sam2Tracker(
        str(model_directory), width=input_size, height=input_size, device=device, precision="float32"
    )
    for frame, mask in zip(frames, track_clip(tracker, frames, Cue(box=box)), strict=True):
        pixels = ((torch.from_numpy(frame) / 255 - IMAGENET_MEAN) / IMAGENET_STD).permute(2, 0, 1)
        logits = reference_model(session, frame=pixels).pred_masks[0, 0].numpy()
        assert compute_iou(mask, cv2.resize(logits, (input_size, input_size)) > 0) > 0.99


def test_small_distant_object_is_tracked(tracker):
    world, observation = create_grass_world("/setblock ~2 ~ ~11 crafting_table")
    frames = [observation.frame, *(world.step(Action(yaw=-4)).frame for _ in range(5))]
    true_masks = [get_true_mask(world, frame, "crafting_table") for frame in frames]
    assert (
        min(
            map(
                compute_iou, track_clip(tracker, frames, Cue(box=get_bounding_box(true_masks[0]))), true_masks
            )
        )
        > 0.8
    )


def test_ore_is_tracked_on_repeating_texture_in_fast_turn(tracker):
    world, observation = create_grass_world("/fill ~-6 ~ ~6 ~1 ~3 ~7 stone", "/setblock ~-3 ~1 ~6 iron_ore")
    frames = [observation.frame, *(world.step(Action(yaw=10)).frame for _ in range(3))]
    true_masks = [get_true_mask(world, frame, "iron_ore") for frame in frames]
    assert (
        min(
            map(
                compute_iou, track_clip(tracker, frames, Cue(box=get_bounding_box(true_masks[0]))), true_masks
            )
        )
        > 0.5
    )


def test_caller_may_mutate_frames_and_masks(tracker):
    frames, true_masks = record_tree_clip(*FAST_TURNS)
    cue, buffer = Cue(box=get_bounding_box(true_masks[0])), frames[0].copy()
    expected = track_clip(tracker, frames[:3], cue)
    tracker.start(buffer, cue)[:] = False
    for frame, mask in zip(frames[1:3], expected[1:], strict=True):
        buffer[:] = frame
        assert np.array_equal(tracker.track(buffer), mask)


@pytest.mark.parametrize(
    ("cue", "message"),
    [
        (Cue(), "needs a point"),
        (Cue(points=((640, 0),)), "640,0 is outside the 640×360 frame"),
        (Cue(points=((5, 5),), negatives=((5, -1),)), "5,-1 is outside"),
        (Cue(box=(50, 50, 20, 80)), "top left to its bottom right"),
    ],
)
def test_invalid_cue_raises_and_clears_track(tracker, cue, message):
    frame = record_tree_clip(*FAST_TURNS)[0][0]
    with pytest.raises(InputError, match=message):
        tracker.start(frame, cue)
    assert tracker.track(frame) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "larg"}, "Did you mean 'large'"),
        ({"model": "./no/such/folder"}, "neither a directory nor"),
        ({"width": 100}, "multiples of 32"),
        ({"close_up": 100}, "close_up must be"),
        ({"memory": 7}, "0 to 6"),
        ({"every": 0}, "at least 1"),
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
        ({"precision": "bfloat61"}, "Did you mean 'bfloat16'"),
    ],
)
def test_invalid_option_raises(options, message):
    with pytest.raises(InputError, match=message):
        Sam2Tracker(**options)
