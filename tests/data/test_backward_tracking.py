import weakref
from itertools import starmap

import numpy as np
import pytest
from support.contractor import GreyLevelTracker
from support.grass_scene import compute_iou, create_grass_world, get_true_mask

from rocket_agent.game import Action, Interaction
from rocket_agent.parts import Cue
from rocket_agent.policy.data.backward_tracking import read_posed_frames, track_backward
from rocket_agent.policy.data.crosshair import create_whole_object_cue, remove_crosshair
from rocket_agent.policy.data.events import Event, find_events
from rocket_agent.policy.data.labels import decode_mask
from rocket_agent.policy.data.outlines import PosedFrame, find_outlined_block
from rocket_agent.policy.data.recordings import RecordingWriter
from rocket_agent.policy.data.relabel_config import RelabelConfig
from rocket_agent.tools.trackers.masks import get_bounding_box
from rocket_agent.tools.trackers.oracle import OracleTracker
from rocket_agent.tools.trackers.sam2 import Sam2Tracker

WALL = "/fill ~-5 ~ ~4 ~5 ~4 ~4 cobblestone"
CROSSHAIR = Cue(points=((320, 180),))


def record_actions(directory, world, observation, actions):
    """Return the recorded segment, the uncompressed frames, and an attached oracle tracker."""
    frames = []
    with RecordingWriter(directory / "play") as writer:
        for action in actions:
            writer.write_tick(observation, action)
            frames.append(observation.frame)
            observation = world.step(action)
    oracle = OracleTracker()
    oracle.attach(world)
    return writer.segment, frames, oracle


def test_masks_align_with_ticks_in_bounded_memory():
    live_frames, peak_count = weakref.WeakValueDictionary(), 0

    def generate_frames():
        nonlocal peak_count
        for tick in range(100):
            live_frames[tick] = frame = np.full((12, 12, 3), tick, np.uint8)
            peak_count = max(peak_count, len(live_frames))
            yield PosedFrame(frame, None)

    events = list(starmap(Event, [(2, 9, Interaction.HUNT, "a"), (60, 67, Interaction.USE, "b")]))
    labels = track_backward(
        generate_frames(), events, GreyLevelTracker(first_visible_frame=5), RelabelConfig(back=8)
    )
    assert [(label.start, [runs[1] - 1 for runs in label.masks]) for label in labels] == [
        (5, list(range(5, 10))),
        (60, list(range(60, 68))),
    ]
    assert peak_count <= 2 * 8 + 1


@pytest.mark.parametrize(("pitch", "yaw"), [(0, 8), (35, 0), (50, 130)])
def test_outlined_block_is_found_in_compressed_wall(tmp_path, pitch, yaw):
    world, observation = create_grass_world(WALL)
    segment, frames, oracle = record_actions(
        tmp_path, world, observation, [Action(pitch=pitch, yaw=yaw), Action()]
    )
    _, posed_frame = read_posed_frames(segment)
    block = find_outlined_block([posed_frame], "")
    assert {face.cell for face in block.exposed} == {world.crosshair().cell}
    assert compute_iou(block.project_faces(*posed_frame).exposed, oracle.start(frames[1], CROSSHAIR)) > 0.85


@pytest.mark.parametrize("scene", [(), ("/summon cow ~ ~ ~2 {NoAI:1}",)], ids=["out of reach", "a mob"])
def test_no_block_is_found_without_outline(tmp_path, scene):
    world, observation = create_grass_world(*scene)
    segment, *_ = record_actions(tmp_path, world, observation, [Action(pitch=15), Action()])
    assert find_outlined_block(list(read_posed_frames(segment))[1:], "") is None


@pytest.mark.parametrize(
    ("scene", "is_trunk"),
    [("/fill ~ ~ ~3 ~ ~4 ~3 oak_log", True), (WALL, False), ("/setblock ~ ~1 ~3 oak_log", False)],
    ids=["a trunk", "a wall", "one block"],
)
def test_unnamed_block_is_classified_as_trunk_by_neighbours(tmp_path, scene, is_trunk):
    segment, *_ = record_actions(tmp_path, *create_grass_world(scene), [Action()])
    assert find_outlined_block(list(read_posed_frames(segment)), "").in_trunk is is_trunk


def test_refine_mask_restores_corners_and_keeps_occlusion(tmp_path):
    segment, *_ = record_actions(tmp_path, *create_grass_world(WALL), [Action()])
    [posed_frame] = read_posed_frames(segment)
    shape = find_outlined_block([posed_frame], "").project_faces(*posed_frame)
    left, top, right, _ = get_bounding_box(shape.exposed)
    shifted = np.roll(shape.exposed, 5, axis=1)
    assert (shape.refine_mask(shifted) == shape.exposed).all()
    shifted[: top + 30] = False
    assert not shape.refine_mask(shifted)[: top + 15, left:right].any()


def test_region_growing_restores_legs_of_mob():
    world, _ = create_grass_world("/summon cow ~ ~ ~2.5 {NoAI:1}")
    frame = world.step(Action(pitch=15)).frame
    cow = get_true_mask(world, frame, "cow")
    bottom = get_bounding_box(cow)[3]

    class CroppingTracker:
        def start(self, frame, cue):
            return cow & (np.arange(len(cow)) < bottom - 20)[:, None]

    assert create_whole_object_cue(frame, CroppingTracker()).box == pytest.approx(
        get_bounding_box(cow), abs=4
    )
    [label] = track_backward(
        [PosedFrame(frame, None)], [Event(0, 0, Interaction.HUNT, "a")], CroppingTracker(), RelabelConfig()
    )
    legs = np.s_[bottom - 20 :]
    assert compute_iou(decode_mask(label.masks[0], cow.shape)[legs], cow[legs]) > 0.7


def test_crosshair_is_inpainted():
    _, observation = create_grass_world("/fill ~-2 ~ ~2 ~2 ~3 ~2 black_wool")
    centre = np.s_[170:190, 310:330]
    assert observation.frame[centre].max() > 200
    assert remove_crosshair(observation.frame)[centre].max() < 80


def test_sam2_labels_mined_block_in_wall(tmp_path):
    world, observation = create_grass_world(WALL, inventory={"diamond_pickaxe": 1})
    actions = [
        Action(yaw=-12),
        *[Action(yaw=2, forward=True)] * 5,
        *[Action()] * 2,
        *[Action(attack=True)] * 13,
    ]
    segment, frames, oracle = record_actions(tmp_path, world, observation, actions)
    [event] = find_events(segment.read_lines(), RelabelConfig())
    [label] = track_backward(read_posed_frames(segment), [event], Sam2Tracker("distilled"), RelabelConfig())
    assert (label.start, label.interaction, label.event) == (0, "mine", "mine_block:cobblestone")
    oracle.start(frames[8], CROSSHAIR)
    ious = [
        compute_iou(decode_mask(runs, (360, 640)), oracle.track(frames[n]))
        for n, runs in enumerate(label.masks)
    ]
    assert np.mean(ious) > 0.7
