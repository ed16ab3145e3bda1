"""Streams a track's masks to a file, in memory that does not grow with the video's length."""

import gzip
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np

from rocket_agent.errors import InputError
from rocket_agent.game import Frame, Mask
from rocket_agent.runs.files import translate_write_errors
from rocket_agent.runs.overlay import draw_mask
from rocket_agent.runs.video import FrameTiming, TimedVideoWriter

WriteMask: TypeAlias = Callable[[Frame, Mask | None, FrameTiming], None]


@contextmanager
def open_mask_writer(path: Path) -> Iterator[WriteMask]:
    """Yield a function that writes one frame's mask to `path`: an .npz of masks, or an .mp4 overlay.

    The file is created only if the block exits without an exception.

    Raises:
        InputError: `path` has another suffix or is not writable, or the frame size changes in an .npz.
    """
    open_writer = {".npz": _open_array_writer, ".mp4": _open_overlay_writer}.get(path.suffix.lower())
    if open_writer is None or path.is_dir():
        raise InputError(f"Cannot write {path}: name a .npz or an .mp4 file.")
    with translate_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_directory = tempfile.TemporaryDirectory(dir=path.parent, prefix=".track-")
    with temporary_directory as directory:
        temporary_path = Path(directory, path.name)
        with open_writer(temporary_path) as write_mask:
            yield write_mask
        temporary_path.replace(path)


@contextmanager
def _open_overlay_writer(path: Path) -> Iterator[WriteMask]:
    with closing(TimedVideoWriter(path)) as video:
        yield lambda frame, mask, timing: video.write(draw_mask(frame, mask), timing)


@contextmanager
def _open_array_writer(path: Path) -> Iterator[WriteMask]:
    """Spool the masks to a temporary file, because the .npy header needs the frame count."""
    frame_count, shape = 0, ()

    def write_mask(frame: Frame, mask: Mask | None, timing: FrameTiming) -> None:
        nonlocal frame_count, shape
        if frame_count and frame.shape[:2] != shape:
            raise InputError(
                f"The video changes size after {frame_count} frames, so its masks do not fit one array."
            )
        frame_count, shape = frame_count + 1, frame.shape[:2]
        spool.write((np.zeros(shape, bool) if mask is None else np.asarray(mask, bool)).tobytes())

    spool_path = path.with_suffix(".spool")
    with gzip.open(spool_path, "wb", compresslevel=1) as spool:
        yield write_mask
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("masks.npy", "w", force_zip64=True) as array,
        gzip.open(spool_path) as masks,
    ):
        np.lib.format.write_array_header_1_0(
            array, {"descr": "|b1", "fortran_order": False, "shape": (frame_count, *shape)}
        )
        shutil.copyfileobj(masks, array)
