import json

import numpy as np
import pytest
from support.grass_scene import compute_iou, create_grass_world, find_mask_centre, get_true_mask

from rocket_agent.cli import main
from rocket_agent.game import Action
from rocket_agent.runs.video import VideoWriter, read_frames


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A video of a turn past a block, and the block's true masks."""
    path = tmp_path_factory.mktemp("clips") / "block.mp4"
    world, _ = create_grass_world("/setblock ~ ~ ~4 crafting_table")
    true_masks = []
    with VideoWriter(path) as video:
        for _ in range(8):
            frame = world.step(Action(yaw=3)).frame
            video.write(frame)
            true_masks.append(get_true_mask(world, frame, "crafting_table"))
    return path, true_masks


@pytest.fixture
def run_track_command(capsys):
    def run_track_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(["track", "--tracker=sam2:distilled", *map(str, arguments), "--json"])
        return exit_info.value.code, json.loads(capsys.readouterr().out)

    return run_track_command


def test_masks_are_saved_from_start_frame(run_track_command, clip, tmp_path):
    video, true_masks = clip
    x, y = find_mask_centre(true_masks[2])
    status, report = run_track_command(
        video, "--point", f"{x}, {y}", "--start", 2, "--frames", 5, "--out", tmp_path / "a.NPZ"
    )
    masks = np.load(tmp_path / "a.NPZ")["masks"]
    assert (status, report["frames"], masks.dtype, masks.shape) == (0, 5, bool, (5, 360, 640))
    assert report["seconds"] > 0
    assert min(map(compute_iou, masks, true_masks[2:])) > 0.7


def test_overlay_tints_object_until_last_frame(run_track_command, clip, tmp_path):
    video, true_masks = clip
    ys, xs = np.nonzero(true_masks[0])
    box = f"{xs.min()},{ys.min()},{xs.max()},{ys.max()}"
    status, report = run_track_command(
        video, "--box", box, "--frames", 99, "--out", tmp_path / "new" / "a.mp4"
    )
    *_, last_frame = frames = list(read_frames(tmp_path / "new" / "a.mp4"))
    change = np.abs(last_frame.astype(int) - next(read_frames(video, 7))).mean(axis=2)
    assert (status, report["frames"], len(frames)) == (0, 8, 8)
    assert change[true_masks[-1]].mean() > 5 * change[~true_masks[-1]].mean()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either --point"),
        (["--point", "1,1", "--box", "1,1,5,5"], "either --point"),
        (["--point", "12"], "takes X,Y"),
        (["--point", "nan,inf"], "takes X,Y"),
        (["--point", "700,20"], "outside the 640×360 frame"),
        (["--box", "90,10,20,50"], "top left"),
        (["--point", "1,1", "--start", "8"], "has no frame 8"),
        (["--point", "1,1", "--tracker", "oracle"], "ground truth"),
        (["--point", "1,1", "--out", "masks.png"], ".npz or an .mp4"),
    ],
)
def test_invalid_input_exits_with_code_2_and_writes_nothing(
    run_track_command, clip, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    status, report = run_track_command(clip[0], "--out", "a.npz", *arguments)
    assert status == 2
    assert message in report["error"]
    assert not list(tmp_path.iterdir())


def test_unreadable_video_and_overwriting_input_are_rejected(run_track_command, clip, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(clip[0].read_bytes()[:1500])
    (tmp_path / "text.mp4").write_text("not a video")
    for name in ("cut.mp4", "text.mp4", "absent.mp4"):
        status, report = run_track_command(tmp_path / name, "--point", "1,1", "--out", tmp_path / "a.npz")
        assert status == 2
        assert name in report["error"]
    assert "overwrite" in run_track_command(clip[0], "--point", "1,1", "--out", clip[0])[1]["error"]
