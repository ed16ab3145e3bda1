import json
import shutil
import signal
import subprocess
import sys

import av
import numpy as np
import pytest

from rocket_agent.errors import InputError
from rocket_agent.game import Action, Interaction
from rocket_agent.runs.overlay import INTERACTION_COLOURS, annotate_frame
from rocket_agent.runs.recorder import (
    Recorder,
    RunMetadata,
    initialize_run_directory,
    read_run,
    serialize_trace_event,
)
from rocket_agent.runs.result import Result
from rocket_agent.runs.video import _ENCODER_OPTIONS, VideoWriter, read_frames
from rocket_agent.settings import Settings

GREY = np.full((360, 640, 3), 100, np.uint8)
MASK = np.pad(np.ones((100, 100), bool), ((200, 60), (400, 140)))


def start_recorder(directory, **options):
    settings = Settings(options={"planner": {"api_key": "hunter2"}})
    return Recorder.start_run(
        directory, RunMetadata.from_settings(settings, settings.parts, goal="stick", seed=3, **options)
    )


def make_result(**fields):
    counts = {"ticks": 3, "seconds": 0.1, "tracker_frames": 0}
    return Result(goal="stick", seed=3, inventory={}, parts={}, privileged=False, **counts, **fields)


def test_complete_run_round_trip(tmp_path):
    with start_recorder(tmp_path / "new" / "run") as recorder:
        recorder.write_event(
            serialize_trace_event(
                0, "point", {"at": np.array([1, 2]), "score": np.float32(0.5), "action": Action(jump=True)}
            )
        )
        for _ in range(3):
            recorder.write_frame(
                GREY, mask=MASK, interaction=Interaction.HUNT, point=(450, 250), caption="hunt cow"
            )
        recorder.write_result(make_result(outcome="success"))

    run = read_run(tmp_path / "new" / "run")
    assert (run.setup.goal, run.setup.seed, run.setup.settings.world) == ("stick", 3, "voxel")
    assert run.setup.versions["numpy"] == np.__version__
    assert run.result == make_result(outcome="success")
    [event] = run.events()
    assert (event["event"], event["at"], event["score"], event["action"]["jump"]) == (
        "point",
        [1, 2],
        0.5,
        True,
    )
    with av.open(str(run.video)) as container:
        stream = container.streams.video[0]
        image = stream.codec_context
        assert (image.name, image.format.name, stream.frames) == ("h264", "yuv420p", 3)
        assert stream.base_rate == 20
    red, green, _ = next(read_frames(run.video))[220, 420]
    assert red > green + 40


def test_run_files_contain_no_secret(tmp_path):
    with start_recorder(tmp_path, video=False) as recorder:
        recorder.write_event(
            serialize_trace_event(
                0, "model_call", {"url": "http://me:hunter2@localhost/v1", "input_tokens": 5}
            )
        )
        recorder.write_result(make_result(outcome="error", reason="http://me:hunter2@localhost/v1 refused"))
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"result.json", "settings.json", "trace.jsonl"}
    assert not any("hunter2" in path.read_text() for path in tmp_path.iterdir())
    assert next(read_run(tmp_path).events())["input_tokens"] == 5


KILLED_RUN_SCRIPT = """
import os, signal, sys, numpy
from pathlib import Path
from rocket_agent.runs.recorder import Recorder, RunMetadata
from rocket_agent.settings import Settings

metadata = RunMetadata.from_settings(Settings(), {}, goal="stick", seed=0)
recorder = Recorder.start_run(Path(sys.argv[1]), metadata)
for tick in range(70):
    recorder.write_frame(numpy.full((36, 64, 3), tick, numpy.uint8))
    recorder.write_event({"tick": tick, "event": "tick"})
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(scope="module")
def killed_run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("killed")
    assert subprocess.run([sys.executable, "-c", KILLED_RUN_SCRIPT, directory]).returncode == -signal.SIGKILL
    return directory


def test_killed_run_keeps_trace_and_flushed_video(killed_run_directory):
    with (killed_run_directory / "trace.jsonl").open("a") as trace:
        trace.write('{"tick": 70, "ev')
    run = read_run(killed_run_directory)
    assert run.result is None
    assert [event["tick"] for event in run.events()] == list(range(70))
    assert len(list(read_frames(run.video))) >= 50


def test_used_or_unwritable_directory_is_rejected_unchanged(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    for directory, message in [(tmp_path, "in use"), (notes, "in use"), (notes / "run", "Cannot write")]:
        with pytest.raises(InputError, match=message):
            start_recorder(directory)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_partially_initialized_directory_is_reused(tmp_path):
    initializing_directory, killed_run_directory = tmp_path / "starting", tmp_path / "killed"
    with initialize_run_directory(
        initializing_directory, RunMetadata.from_settings(Settings(), {}, goal="fork", seed=0)
    ):
        for name in ("trace.jsonl", "video.mp4", "checkpoints.sqlite", "checkpoints.sqlite-wal"):
            (initializing_directory / name).write_text("half a copy")
        with pytest.raises(InputError, match="another process"):
            start_recorder(initializing_directory)
        shutil.copytree(initializing_directory, killed_run_directory)  # as a kill would leave it
    with pytest.raises(InputError, match="never began"):
        read_run(killed_run_directory)
    (killed_run_directory / "notes.txt").write_text("mine")
    (initializing_directory / "settings.json").unlink()
    for directory in (
        killed_run_directory,
        initializing_directory,
    ):  # neither holds only what a start has left
        with pytest.raises(InputError, match="in use"):
            start_recorder(directory)

    (killed_run_directory / "notes.txt").unlink()
    start_recorder(killed_run_directory, video=False).close()
    assert {path.name for path in killed_run_directory.glob("[!.]*")} == {"settings.json", "trace.jsonl"}
    assert (read_run(killed_run_directory).setup.goal, list(read_run(killed_run_directory).events())) == (
        "stick",
        [],
    )


def test_read_run_rejects_invalid_directory(tmp_path):
    with pytest.raises(InputError, match="not a run directory"):
        read_run(tmp_path)
    start_recorder(tmp_path).close()
    assert read_run(tmp_path).video is None
    (tmp_path / "result.json").write_text(
        json.dumps(make_result(outcome="success").model_dump() | {"format": 2})
    )
    with pytest.raises(InputError, match="another version: format"):
        read_run(tmp_path)


def test_odd_sized_video_preserves_order_and_colour(tmp_path):
    colours = [(200, 30, 30), (30, 200, 30), (30, 30, 200)]
    with VideoWriter(tmp_path / "odd.mp4") as writer:
        for colour in colours:
            writer.write(np.full((33, 51, 3), colour, np.uint8)[::-1])
    frames = list(read_frames(tmp_path / "odd.mp4", start=1))
    assert frames[0].shape == (34, 52, 3)
    np.testing.assert_allclose([frame[10, 10] for frame in frames], colours[1:], atol=8)


def test_invalid_video_error_names_path(tmp_path):
    (tmp_path / "text.mp4").write_text("hello")
    for name in ("text.mp4", "absent.mp4"):
        with pytest.raises(InputError, match=f"Cannot read the video .*{name}"):
            list(read_frames(tmp_path / name))


@pytest.mark.parametrize("interaction", Interaction)
def test_overlay_changes_only_mask_point_and_caption_pixels(interaction):
    annotated = annotate_frame(GREY, mask=MASK, interaction=interaction, point=(100, 200), caption="mine log")
    colour = INTERACTION_COLOURS[interaction]
    assert tuple(annotated[200, 100]) == tuple(annotated[200, 450]) == colour
    np.testing.assert_allclose(annotated[250, 450], 65 + 0.35 * np.array(colour), atol=1)
    assert annotated[8:30, 30:90].max() > 240
    assert (annotated[40:190] == 100).all()
    assert (GREY == 100).all()


def test_overlay_is_clipped_to_frame():
    annotated = annotate_frame(GREY[:20, :30], point=(900, -5), caption="a long\ncaption " * 50)
    assert annotated.shape == (20, 30, 3)
    assert annotated[15, 27].max() < 100


@pytest.mark.parametrize("fraction", [0, 0.02, 0.6, 1])
def test_append_continues_truncated_video(killed_run_directory, tmp_path, fraction):
    stored, video = (killed_run_directory / "video.mp4").read_bytes(), tmp_path / "video.mp4"
    video.write_bytes(stored[: round(fraction * len(stored))])
    with VideoWriter.open_for_append(video, 45) as writer:
        assert (writer.frames > 0) == (fraction > 0.5)
        for tick in range(writer.frames, 60):
            writer.write(np.full((36, 64, 3), tick, np.uint8))
    np.testing.assert_allclose([frame.mean() for frame in read_frames(video)], range(60), atol=3)


def test_resume_truncates_only_run_logs(tmp_path):
    for name in ("trace.jsonl", "planner_calls.jsonl", "my_notes.jsonl"):
        (tmp_path / name).write_text("{}\n{}\n")
    Recorder.resume_run(tmp_path, 0, {"trace.jsonl": 3}, video=False).close()
    kept = {path.name: path.read_text().count("{}") for path in tmp_path.iterdir()}
    assert kept == {"trace.jsonl": 1, "planner_calls.jsonl": 0, "my_notes.jsonl": 2}


@pytest.mark.parametrize("preset", ["superfast", "ultrafast"], ids=["0.1.0", "current"])
def test_append_matches_encoding_of_existing_video(preset, tmp_path, monkeypatch):
    path, frames = tmp_path / "video.mp4", [np.roll(MASK, 9 * tick, axis=1) for tick in range(8)]
    frames = [np.where(mask[..., None], np.uint8(220), GREY) for mask in frames]
    with monkeypatch.context() as patch:
        patch.setitem(_ENCODER_OPTIONS, "preset", preset)
        with VideoWriter(path) as writer:
            for frame in frames[:5]:
                writer.write(frame)
    with VideoWriter.open_for_append(path, 4) as writer:
        for frame in frames[4:]:
            writer.write(frame)
    errors = [np.abs(a.astype(int) - b).mean() for a, b in zip(read_frames(path), frames, strict=True)]
    assert max(errors) < 3
