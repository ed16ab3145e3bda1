"""Renders the video of a run that stored a replay log, by replaying its actions in a new world."""

from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path

from filelock import FileLock

from rocket_agent import registry
from rocket_agent.errors import InputError
from rocket_agent.parts import World
from rocket_agent.parts.specs import get_world_spec
from rocket_agent.runs.files import translate_write_errors, write_atomically
from rocket_agent.runs.overlay import annotate_frame
from rocket_agent.runs.paths import apply_paths
from rocket_agent.runs.recorder import SETTINGS_FILE, VIDEO_FILE, Run, RunMetadata, read_run
from rocket_agent.runs.replay_log import REPLAY_LOG_FILE, compute_checksum, read_replay_log
from rocket_agent.runs.video import VideoWriter

_LOCK_FILE = ".video.lock"


def can_defer_video(world: World, name: str) -> bool:
    """Return whether `world`, which a run records as `name`, can be rebuilt later for an exact replay."""
    return get_world_spec(world).is_restorable and _is_built_in_world(name)


def _is_built_in_world(name: str) -> bool:
    # A plug-in may have changed since the run, and opening a run must not import the code that it names.
    return name.partition(":")[0].strip().lower() in registry.BUILT_IN["world"]


def has_pending_video(run: Run) -> bool:
    """Return whether `run` has ended with a deferred video that is not rendered yet."""
    is_deferred = run.setup.video == "deferred" and (run.directory / REPLAY_LOG_FILE).exists()
    return is_deferred and run.result is not None and run.video is None


def ensure_video(run_directory: Path | str, on_frame: Callable[[], object] = lambda: None) -> Path | None:
    """Return the video of the run in `run_directory`, or None if it has none. A pending one is rendered.

    Concurrent calls for one run render it once. `on_frame` is called after each rendered frame.

    Raises:
        InputError: The run or its replay log is damaged, or the replay diverges from the recorded episode.
    """
    if has_pending_video(run := read_run(run_directory)):
        with translate_write_errors(run.directory), FileLock(run.directory / _LOCK_FILE):
            if has_pending_video(run := read_run(run_directory)) and run.result:
                render_video(run, run.directory / VIDEO_FILE, run.result.ticks + 1, on_frame)
    return read_run(run_directory).video


def switch_to_recording(run: Run, metadata: RunMetadata, tick: int) -> RunMetadata:
    """Prepare the deferred `run` to be resumed at `tick` with a recorded video. Return its new `metadata`."""
    if run.video is None:
        render_video(run, run.directory / VIDEO_FILE, tick)
    metadata = metadata.model_copy(update={"video": True})
    write_atomically(run.directory / SETTINGS_FILE, metadata.to_json())
    (run.directory / REPLAY_LOG_FILE).unlink(missing_ok=True)
    return metadata


def render_video(
    run: Run, path: Path, frame_count: int, on_frame: Callable[[], object] = lambda: None
) -> None:
    """Write the first `frame_count` frames of the deferred video of `run` to `path`, atomically.

    The log of an interrupted run may have fewer frames. `on_frame` and the errors are as for `ensure_video`.
    """
    if not frame_count:
        return
    settings = apply_paths(run.setup.settings, run.setup.paths)
    if not _is_built_in_world(settings.world):
        raise InputError(f"Cannot render the video of {run.directory}: {settings.world} is not built in.")
    log_path, temporary_path = run.directory / REPLAY_LOG_FILE, path.with_name(f".{path.name}.rendering")
    header, frames = read_replay_log(log_path)
    try:
        with closing(settings.build_part("world")) as world, VideoWriter(temporary_path) as video:
            observation, action = world.restore(header.world_snapshot), None
            for tick, frame in enumerate(islice(frames, frame_count)):
                if frame.tick != tick:  # an interrupt came between the world's step and its record
                    break
                observation = world.step(action) if action else observation
                if compute_checksum(observation) != frame.checksum:
                    raise InputError(
                        f"Replaying {log_path} diverged from the episode at tick {tick}. Another version of "
                        "the world recorded it, or code changed the world other than through actions."
                    )
                video.write(
                    annotate_frame(
                        observation.frame,
                        mask=frame.decode_mask(),
                        interaction=frame.interaction,
                        point=frame.point,
                        caption=frame.caption,
                    )
                )
                action = frame.action
                on_frame()
        if run.result and run.result.final and video.frames < frame_count:
            raise InputError(f"{log_path} is truncated: it has {video.frames} of {frame_count} frames.")
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
