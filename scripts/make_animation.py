"""Turn a run's video into the README's animation.

rocket-agent run "wooden pickaxe" --seed 7 --out runs/pickaxe
python scripts/make_animation.py runs/pickaxe docs/wooden-pickaxe.webp
"""

import argparse
from io import BytesIO
from itertools import islice
from pathlib import Path

from PIL import Image

from rocket_agent.game import TICKS_PER_SECOND
from rocket_agent.runs.video import read_frames

MAX_BYTES = 1_500_000
QUALITIES = 50, 35, 20  # tried in order
LAST_FRAME_MS = 1500  # a pause before it loops


def encode_animation(video: Path, every: int, speed: float, width: int) -> bytes:
    """Encode one in `every` frames of `video` as a WebP, at `speed` and at most `width` pixels wide."""
    frames = [Image.fromarray(frame) for frame in islice(read_frames(video), 0, None, every)]
    for frame in frames:
        frame.thumbnail((width, width), Image.Resampling.LANCZOS)
    durations = [round(1000 * every / TICKS_PER_SECOND / speed)] * (len(frames) - 1) + [LAST_FRAME_MS]
    for quality in QUALITIES:
        file = BytesIO()
        frames[0].save(file, "webp", append_images=frames[1:], duration=durations, loop=0, quality=quality)
        if file.tell() <= MAX_BYTES:
            return file.getvalue()
    raise SystemExit(f"{file.tell():,} bytes exceed {MAX_BYTES:,}. Raise --every or lower --width.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path, help="a run directory")
    parser.add_argument("out", type=Path, help="the .webp file to write")
    parser.add_argument("--every", type=int, default=4, help="keep one tick in this many")
    parser.add_argument("--speed", type=float, default=2, help="playback speed, relative to real time")
    parser.add_argument("--width", type=int, default=512, help="in pixels")
    arguments = parser.parse_args()
    size = arguments.out.write_bytes(
        encode_animation(arguments.run / "video.mp4", arguments.every, arguments.speed, arguments.width)
    )
    print(f"Wrote {arguments.out}: {size:,} bytes.")


if __name__ == "__main__":
    main()
