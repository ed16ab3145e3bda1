"""`track` and the video reader on generated files: orientation, pixel aspect, timing and truncation."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest

from rocket_agent.cli import main
from rocket_agent.errors import InputError
from rocket_agent.runs.video import read_frames

IMAGE = np.zeros((32, 48, 3), np.uint8)
IMAGE[:16, :16] = 255
TIME_BASE = Fraction(1, 60_000)


class EmptyTracker:
    model_frames = 0
    interval = 30

    def start(self, frame, cue):
        return None

    def track(self, frame):
        return None


def write_video(path, timestamps=(0, 1000), rotation=0, hflip=False, pixel_aspect=1, noise=False):
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    random = np.random.default_rng(0)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", 60, {"preset": "ultrafast", "bf": "2"})
        codec = stream.codec_context
        codec.height, codec.width, codec.time_base = *IMAGE.shape[:2], TIME_BASE
        codec.sample_aspect_ratio = Fraction(pixel_aspect)
        if rotation or hflip:
            stream.set_display_rotation(rotation, hflip=hflip)
        for timestamp in timestamps:
            pixels = random.integers(0, 256, IMAGE.shape, np.uint8) if noise else IMAGE
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = timestamp, TIME_BASE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def read_frame_times(path):
    with av.open(str(path)) as container:
        return [frame.time for frame in container.decode(video=0)]


@pytest.fixture
def run_track(capsys):
    def run_track(video, output_path, *arguments):
        options = ["--point", "1,1", "--tracker", f"{__name__}:EmptyTracker", "--json"]
        with pytest.raises(SystemExit) as stopped:
            main(["track", str(video), "--out", str(output_path), *options, *map(str, arguments)])
        return stopped.value.code, json.loads(capsys.readouterr().out)

    return run_track


@pytest.mark.parametrize("hflip", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_frames_are_scaled_then_rotated_then_mirrored(tmp_path, rotation, hflip):
    video = write_video(tmp_path / "a.mp4", rotation=rotation, hflip=hflip, pixel_aspect=2)
    expected = np.rot90(IMAGE.repeat(2, axis=1), rotation // 90)
    frames = list(read_frames(video))
    assert len(frames) == 2
    for frame in frames:
        np.testing.assert_array_equal(frame > 127, (np.fliplr(expected) if hflip else expected) > 127)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize(
    "timestamps", [range(0, 8000, 1000), range(0, 16_016, 2002), [0, 2000, 4000, 60_000, 62_000, 150_000]]
)
def test_overlay_keeps_the_source_timing(run_track, tmp_path, timestamps, suffix):
    video = write_video(tmp_path / f"source{suffix}", timestamps)
    assert run_track(video, tmp_path / "overlay.mp4", "--start", 1)[0] == 0
    expected_times = [(timestamp - timestamps[1]) / 60_000 for timestamp in timestamps[1:]]
    assert read_frame_times(tmp_path / "overlay.mp4") == pytest.approx(expected_times, abs=0.001)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_truncated_video_is_reported_and_its_start_can_be_tracked(run_track, tmp_path, suffix):
    video = write_video(tmp_path / f"a{suffix}", range(0, 40_000, 1000), noise=True)
    assert len(list(read_frames(video))) == 40
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    with pytest.raises(InputError, match=r"past frame \d+: the file is truncated"):
        list(read_frames(video))
    status, report = run_track(video, tmp_path / "a.npz")
    assert (status, "truncated" in report["error"], (tmp_path / "a.npz").exists()) == (2, True, False)
    assert run_track(video, tmp_path / "a.npz", "--frames", 2)[1]["frames"] == 2


def test_data_appended_to_an_mp4_is_not_truncation(tmp_path):
    video = write_video(tmp_path / "a.mp4")
    video.write_bytes(video.read_bytes() + b"a camera's own trailer")
    assert len(list(read_frames(video))) == 2


@pytest.mark.parametrize("name", ["masks.npz", "overlay.mp4"])
def test_existing_output_is_replaced_only_with_overwrite(run_track, tmp_path, name):
    video, output_path = write_video(tmp_path / "a.mp4"), tmp_path / name
    output_path.write_bytes(b"earlier result")
    status, report = run_track(video, output_path)
    assert (status, output_path.read_bytes()) == (2, b"earlier result")
    assert "--overwrite" in report["error"]
    assert run_track(video, output_path, "--overwrite")[0] == 0
    assert output_path.read_bytes() != b"earlier result"
    assert run_track(video, video, "--overwrite")[0] == 2
