"""Reads the images of a resource pack's directory or zip, or of a client jar, within size limits."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import Image

from rocket_agent.errors import InputError
from rocket_agent.worlds.voxel.graphics.textures import Texture

MAX_ARCHIVE_BYTES = 2**30
MAX_FILE_BYTES = 2**25
MAX_IMAGE_PIXELS = 2**25
MAX_TOTAL_PIXELS = 2**29

# A pack may be inside one enclosing directory. Before 1.13, the directories were "blocks" and "items".
_TEXTURE_PATH = re.compile(r"(?:[^/]+/)?assets/minecraft/textures/(\w+?)s?(/.+)")
_READ_ERRORS = (
    *(OSError, EOFError, ValueError, SyntaxError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, Image.DecompressionBombError),
)
_FileOpener: TypeAlias = Callable[[], IO[bytes]]


class PackFiles:
    """The files below assets/minecraft/textures of the pack at `path`. `openers` has all, by their paths."""

    def __init__(self, path: Path, openers: dict[str, _FileOpener]) -> None:
        self._path, self._pixel_count = path, 0
        self._openers = {
            "".join(match.groups()): opener
            for name, opener in openers.items()
            if (match := _TEXTURE_PATH.fullmatch(name.replace("\\", "/").lower()))
        }

    def read_image(self, name: str) -> Texture | None:
        """Return the RGBA image `name`, such as "block/stone", or None if the pack has none.

        Raises:
            InputError: The image is damaged or too large.
        """
        if (file_name := f"{name}.png") not in self._openers:
            return None
        with _translate_errors(self._path, file_name):
            image = Image.open(io.BytesIO(self._read_bytes(file_name)), formats=["PNG"])
            self._pixel_count += image.width * image.height
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise ValueError(f"{image.width}x{image.height} is over {MAX_IMAGE_PIXELS:,} pixels")
            if self._pixel_count > MAX_TOTAL_PIXELS:
                raise ValueError(f"the pack's textures have over {MAX_TOTAL_PIXELS:,} pixels in total")
            return np.array(image.convert("RGBA"))

    def read_frame_order(self, name: str, frame_count: int) -> tuple[list[int], int]:
        """Return the frame indices and the ticks per frame of the strip `name`, of `frame_count` frames.

        Raises:
            InputError: The strip's .mcmeta file is malformed.
        """
        file_name = f"{name}.png.mcmeta"
        with _translate_errors(self._path, file_name):
            metadata: Any = json.loads(self._read_bytes(file_name)) if file_name in self._openers else {}
            try:
                animation = metadata.get("animation", {})
                frames = animation.get("frames", [])
                indices = [int(frame["index"] if isinstance(frame, dict) else frame) for frame in frames]
                frame_ticks = min(max(int(animation.get("frametime", 1)), 1), 2**20)
            except (AttributeError, KeyError, TypeError, OverflowError):
                raise ValueError("expected an `animation` object with `frames` and `frametime`") from None
        return [index for index in indices if 0 <= index < frame_count] or [*range(frame_count)], frame_ticks

    def _read_bytes(self, file_name: str) -> bytes:
        with self._openers[file_name]() as file:
            if len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
                raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
        return data


@contextmanager
def _translate_errors(path: Path, file_name: str | None = None) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _READ_ERRORS as error:
        cause = "it is not a PNG image" if isinstance(error, Image.UnidentifiedImageError) else error
        location = f"{file_name} in " if file_name else ""
        raise InputError(f"Cannot read {location}the resource pack {path}: {cause}.") from None


@contextmanager
def open_pack_files(path: Path) -> Iterator[PackFiles]:
    """Open the directory, zip or jar at `path`. Nothing is extracted.

    Raises:
        InputError: `path` is missing, damaged or larger than `MAX_ARCHIVE_BYTES`.
    """
    if path.is_dir():
        directories = [*path.glob("[Aa]ssets"), *path.glob("*/[Aa]ssets")]
        files = [file for directory in directories for file in directory.rglob("*")]
        yield PackFiles(path, {file.relative_to(path).as_posix(): partial(io.FileIO, file) for file in files})
        return
    with _translate_errors(path):
        if path.stat().st_size > MAX_ARCHIVE_BYTES:
            raise ValueError(f"it is larger than {MAX_ARCHIVE_BYTES >> 20} MiB")
        archive = zipfile.ZipFile(path)
    with archive:
        yield PackFiles(path, {name: partial(archive.open, name) for name in archive.namelist()})
