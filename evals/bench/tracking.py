"""The default tracker and SAM 2.1 large, against transformers' streaming session."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import cycle, islice
from statistics import fmean, median

from rocket_agent.errors import InputError, ServiceError, make_unknown_name_error
from rocket_agent.evals.bench.baselines import time_transformers_sam2
from rocket_agent.evals.bench.clips import Clip, generate_voxel_clips, load_footage_clips
from rocket_agent.evals.bench.metrics import BenchOptions, Metric, compare_with_peer, time_calls
from rocket_agent.evals.bench.policies import ROCKET1_CHECKPOINTS
from rocket_agent.game import Frame, Interaction, Mask
from rocket_agent.inference.devices import select_device, select_dtype
from rocket_agent.parts import Cue, Tracker
from rocket_agent.policy.rocket import Rocket1
from rocket_agent.tools.trackers.masks import compute_iou
from rocket_agent.tools.trackers.sam2 import Sam2Tracker

LONG_TRACK_FRAMES = 150
LARGE_TIMED_FRAMES = 32


def measure_tracker(options: BenchOptions) -> Iterator[Metric]:
    """Time and score the default tracker for the clips, and on footage also the voxel world's.

    Raises:
        InputError: The footage or an excluded track is invalid.
    """
    footage = list(load_footage_clips(options.footage)) if options.footage else []
    for name in set(options.excluded_tracks) - {clip.name for clip in footage}:
        raise make_unknown_name_error("track", name, (clip.name for clip in footage))
    if options.footage and all(clip.name in options.excluded_tracks for clip in footage):
        raise InputError(f"{options.footage} has no track to average.")

    voxel_clips = list(generate_voxel_clips())
    voxel_tracker = Sam2Tracker(device=options.device, graphics="voxel")
    trackers = {"": voxel_tracker}
    if footage:
        trackers = {"": Sam2Tracker(device=options.device), ", voxel default": voxel_tracker}
    clips = footage or voxel_clips
    time_peer = cache(partial(time_transformers_sam2, clips[0], options.device))
    for suffix, tracker in trackers.items():
        _track_clip(tracker, voxel_clips[0])  # libraries prepare their kernels on first use
        scores, seconds = _score_clips(tracker, clips)
        yield compare_with_peer(f"Tracker, per frame{suffix}", seconds, time_peer, at_least=200)
        if footage:
            yield from _summarize_scores(scores, footage, options.excluded_tracks, suffix)

    # Our own forward pass at the published settings gives the peer's masks in a fraction of its time.
    default_iou, published_iou = (
        fmean(_score_clips(each, voxel_clips)[0].values())
        for each in (voxel_tracker, Sam2Tracker("tiny", device=options.device))
    )
    detail = f"{default_iou:.3f}, against {published_iou:.3f} for sam2:tiny"
    yield Metric(
        name="IoU lost on voxel ground truth", value=published_iou - default_iou, under=0.05, detail=detail
    )


def measure_large_tracker(options: BenchOptions) -> Iterator[Metric]:
    """Time `sam2:large` against transformers at the same precision, and then with each policy's step."""
    clip, tracker = next(generate_voxel_clips()), Sam2Tracker("large", device=options.device)
    if _track_clip(tracker, clip)[0] is None:  # this also fills the memory bank
        raise ServiceError(f"sam2:large found no {clip.name} in its box, so it has no track to time.")
    frames = list(islice(cycle(clip.frames), LARGE_TIMED_FRAMES))
    seconds = median(time_calls(tracker.track, frames)[1])
    dtype = select_dtype("auto", select_device(options.device))
    yield compare_with_peer(
        "sam2:large, per frame",
        seconds,
        lambda: time_transformers_sam2(clip, options.device, "large", dtype),
        at_least=3,
    )
    for checkpoint in options.checkpoints or ROCKET1_CHECKPOINTS:
        metric = Metric(name=f"With {checkpoint}", unit="ticks/s", at_least=100)
        try:
            policy = Rocket1(checkpoint, device=options.device)
        except ServiceError as error:
            yield metric.model_copy(update={"detail": str(error)})
        else:
            yield metric.model_copy(update={"value": 1 / _time_tick(tracker, policy, frames)})


def _time_tick(tracker: Tracker, policy: Rocket1, frames: Sequence[Frame]) -> float:
    return median(
        time_calls(lambda frame: policy.act(frame, tracker.track(frame), Interaction.MINE), frames)[1]
    )


def _track_clip(tracker: Tracker, clip: Clip) -> list[Mask | None]:
    return [tracker.start(clip.frames[0], Cue(box=clip.box)), *map(tracker.track, clip.frames[1:])]


def _score_clips(tracker: Tracker, clips: Sequence[Clip]) -> tuple[dict[str, float], float]:
    """Return each clip's mean IoU by name, and the mean seconds for a frame."""
    scores, total_seconds = {}, 0.0
    for clip in clips:
        [masks], [seconds] = time_calls(partial(_track_clip, tracker), [clip])
        scores[clip.name] = fmean(map(compute_iou, masks, clip.masks))
        total_seconds += seconds
    return scores, total_seconds / sum(len(clip.frames) for clip in clips)


def _summarize_scores(
    scores: Mapping[str, float], footage: Sequence[Clip], excluded_tracks: Sequence[str], suffix: str
) -> Iterator[Metric]:
    """Yield the mean of `scores` over `footage`, and over its long tracks, with `suffix` after each name."""
    included = [clip for clip in footage if clip.name not in excluded_tracks]
    detail = ", ".join(f"{name} {score:.2f}" for name, score in scores.items())
    if excluded_tracks:
        detail += f"; not in the mean: {', '.join(excluded_tracks)}"
    mean = fmean(scores[clip.name] for clip in included)
    yield Metric(name=f"IoU on the footage{suffix}", value=mean, at_least=0.85, detail=detail)
    if long_scores := [scores[clip.name] for clip in included if len(clip.frames) >= LONG_TRACK_FRAMES]:
        detail = f"{len(long_scores)} tracks of {LONG_TRACK_FRAMES} frames or more"
        yield Metric(
            name=f"IoU on its long tracks{suffix}", value=fmean(long_scores), at_least=0.85, detail=detail
        )
