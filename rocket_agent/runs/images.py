"""Reads users' image files."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from rocket_agent.errors import InputError
from rocket_agent.game import Frame

MAX_PIXELS = 50_000_000


def read_image(path: Path) -> Frame:
    """Return the image at `path` as 8-bit RGB, with its EXIF orientation applied.

    Raises:
        InputError: The file is unreadable, or has more than `MAX_PIXELS` pixels.
    """
    try:
        with Image.open(path) as header:
            if header.width * header.height > MAX_PIXELS:
                raise Image.DecompressionBombError
        frame = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    except Image.DecompressionBombError:
        raise InputError(f"{path} is too large: the limit is {MAX_PIXELS:,} pixels.") from None
    except OSError as error:
        raise InputError(
            f"Cannot read the image {path}: {error.strerror or 'its format is unknown'}."
        ) from None
    if frame is None:
        raise InputError(f"Cannot read the image {path}: it is corrupt, or its format is unsupported.")
    return np.asarray(frame, np.uint8)
