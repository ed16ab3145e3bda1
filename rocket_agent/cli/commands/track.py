"""`rocket-agent track`: track one object through a video."""

import time
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from rocket_agent.cli.options import JsonFlag, add_settings_flags
from rocket_agent.cli.output import console, print_json, stderr
from rocket_agent.cli.overwrite import OverwriteFlag, check_overwrite
from rocket_agent.errors import InputError
from rocket_agent.settings import Settings


@add_settings_flags("tracker")
def track(
    video: Annotated[Path, typer.Argument(help="A video file.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .npz for the masks, or an .mp4 for an overlay.")
    ],
    settings: Settings,
    point: Annotated[str | None, typer.Option(metavar="X,Y", help="A pixel on the object.")] = None,
    box: Annotated[str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="A box around the object.")] = None,
    start: Annotated[int, typer.Option(min=0, help="The 0-based index of the prompted frame.")] = 0,
    frames: Annotated[int | None, typer.Option(min=1, max=2**31, help="Stop after this many frames.")] = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Track an object through a video, from a point or a box on one frame."""
    from rich.progress import track as iterate_with_progress

    from rocket_agent.parts import Cue
    from rocket_agent.parts.validation import validate_mask
    from rocket_agent.runs.containers import count_missing_bytes
    from rocket_agent.runs.video import read_timed_frames
    from rocket_agent.tools.trackers.mask_writer import open_mask_writer
    from rocket_agent.tools.trackers.prompt_validation import check_cue

    if point is not None and box is None:
        x, y = _parse_coordinates("--point", point, "X,Y")
        cue = Cue(points=((x, y),))
    elif box is not None and point is None:
        x0, y0, x1, y1 = _parse_coordinates("--box", box, "X0,Y0,X1,Y1")
        cue = Cue(box=(x0, y0, x1, y1))
    else:
        raise InputError("Give either --point X,Y or --box X0,Y0,X1,Y1.")
    if out.exists() and video.exists() and out.samefile(video):
        raise InputError("--out would overwrite the video. Choose another file.")
    check_overwrite(out, overwrite)

    images = islice(read_timed_frames(video, start), frames)
    if (first := next(images, None)) is None:
        raise InputError(f"{video} has no frame {start}.")
    check_cue(cue, first[0])
    if video.is_file() and count_missing_bytes(video):
        # Decoding alone raises the truncation error, if the range reaches it, before minutes of tracking.
        for _ in islice(read_timed_frames(video, start), frames):
            pass

    frame_count, visible_count, seconds = 0, 0, 0.0
    with open_mask_writer(out) as write_mask:
        tracker = settings.build_unprivileged_part("tracker")
        quiet = not stderr.is_terminal
        for frame, timing in iterate_with_progress(
            chain([first], images), "Tracking", frames, console=stderr, transient=True, disable=quiet
        ):
            start_time = time.perf_counter()
            mask = validate_mask(tracker.track(frame) if frame_count else tracker.start(frame, cue), frame)
            seconds += time.perf_counter() - start_time
            write_mask(frame, mask, timing)
            frame_count, visible_count = frame_count + 1, visible_count + (mask is not None)

    if as_json:
        print_json(
            {
                "frames": frame_count,
                "seconds": seconds,
                "visible_frames": visible_count,
                "tracker_frames": int(tracker.model_frames),
            }
        )
    else:
        console.print(
            f"Tracked {frame_count} frames in {seconds:.2f} s, and saw the object in {visible_count}. "
            f"Wrote {out}."
        )


def _parse_coordinates(flag: str, text: str, expected_format: str) -> list[int]:
    try:
        numbers = [round(float(word)) for word in text.strip("()[] ").replace(",", " ").split()]
    except (ValueError, OverflowError):
        numbers = []
    if len(numbers) != len(expected_format.split(",")):
        raise InputError(f"{flag} takes {expected_format} in pixels, not {text!r}.")
    return numbers
