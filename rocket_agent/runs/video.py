"""Writing and reading video, one frame at a time."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple, Self

import av
import cv2
import numpy as np
from av.bitstream import BitStreamFilterContext

from rocket_agent.errors import InputError
from rocket_agent.game import TICKS_PER_SECOND, Frame
from rocket_agent.runs.containers import count_missing_bytes

# Each second is flushed as a separate fragment, so the file stays playable if the process is killed.
# Closing converts the file to a regular, seekable MP4.
_CONTAINER_OPTIONS = {"movflags": "hybrid_fragmented", "frag_duration": "1000000", "flush_packets": "1"}
_FRAME_TIME = Fraction(1, TICKS_PER_SECOND)
_ENCODER_OPTIONS = {
    "preset": "ultrafast",  # less than half the CPU time of `superfast`, for files about 40% larger
    "tune": "zerolatency",
    "crf": "27",
    "threads": "1",
    "colorspace": "smpte170m",  # the output of OpenCV's RGB-to-YUV conversion
}
# Version 0.1.0 wrote the High profile. Appended frames must use the same parameter sets as the earlier ones.
_HIGH_PROFILE_OPTIONS = _ENCODER_OPTIONS | {"preset": "superfast"}
_LOSSLESS_OPTIONS = {"preset": "ultrafast", "qp": "0", "threads": "1"}
MAX_PIXEL_ASPECT = 10  # the largest ratio of a pixel's sides that is accepted


class FrameTiming(NamedTuple):
    """When a frame is shown and for how long, in units of `time_base` seconds."""

    timestamp: int
    duration: int
    time_base: Fraction


class VideoWriter:
    """Writes an H.264 MP4 to `path` at the game's tick rate. The first frame sets its size.

    Browsers can play it unless it is `lossless`, which preserves every RGB value for training data.
    """

    def __init__(self, path: Path | str, lossless: bool = False) -> None:
        path = Path(path).absolute()  # FFmpeg would read a relative name with a colon as a protocol
        try:
            path.touch()
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
        self._container = av.open(str(path), "w", format="mp4", options=dict(_CONTAINER_OPTIONS))
        self._stream: av.VideoStream | None = None
        self._lossless = lossless
        self._options = _LOSSLESS_OPTIONS if lossless else _ENCODER_OPTIONS
        self.frames = 0
        # A worker thread encodes each frame while the next tick runs.
        self._encoder = ThreadPoolExecutor(1)
        self._encoding: Future[None] | None = None

    @classmethod
    def open_for_append(cls, path: Path, frames: int) -> Self:
        """Return a writer that continues `path` after its first `frames` frames, or after all that it has."""
        temporary_path, writer = path.with_name(f".{path.name}.partial"), None
        # There are no B-frames, so the stream can be truncated at any frame without re-encoding.
        for packet, height, width, profile in islice(_read_packets(path), frames):
            if writer is None:
                writer = cls(temporary_path)
                writer._options = _HIGH_PROFILE_OPTIONS if profile == "High" else _ENCODER_OPTIONS
            packet.stream = writer._get_or_create_stream(height, width)
            packet.time_base, packet.duration = _FRAME_TIME, 1
            packet.pts = packet.dts = writer.frames
            writer._container.mux(packet)
            writer.frames += 1
        if writer is None:
            return cls(path)
        temporary_path.replace(path)
        return writer

    def write(self, frame: Frame) -> None:
        """Wait for the previous frame's encoding, then submit `frame` to the encoder thread."""
        image = (
            av.VideoFrame.from_ndarray(frame, format="rgb24") if self._lossless else _convert_to_yuv420(frame)
        )
        image.pts, image.time_base = self.frames, _FRAME_TIME
        stream = self._get_or_create_stream(image.height, image.width)
        self._wait_for_encoder()
        self._encoding = self._encoder.submit(lambda: self._container.mux(stream.encode(image)))
        self.frames += 1

    def _wait_for_encoder(self) -> None:
        """Wait until the previous frame is encoded, and re-raise any error from it."""
        encoding, self._encoding = self._encoding, None
        if encoding:
            encoding.result()

    def _get_or_create_stream(self, height: int, width: int) -> av.VideoStream:
        if self._stream is None:
            codec, pixel_format = ("libx264rgb", "rgb24") if self._lossless else ("libx264", "yuv420p")
            stream = self._container.add_stream(codec, TICKS_PER_SECOND, dict(self._options))
            assert isinstance(stream, av.VideoStream)
            context = stream.codec_context
            context.height, context.width, context.pix_fmt = height, width, pixel_format
            self._stream = stream
        return self._stream

    def close(self) -> None:
        """Finalize the file. This method is idempotent."""
        stream, self._stream = self._stream, None
        with self._container, self._encoder:
            self._wait_for_encoder()
            if stream:
                self._container.mux(stream.encode(None))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class TimedVideoWriter:
    """An H.264 mp4 in which each frame has its own timestamp. The first frame sets its size and time 0."""

    def __init__(self, path: Path) -> None:
        self._container = av.open(str(path.absolute()), "w", format="mp4")
        self._first_timestamp = 0

    def write(self, frame: Frame, timing: FrameTiming) -> None:
        """Append `frame`. Each `timing` has the same time base as the previous one, and a later timestamp."""
        image = _convert_to_yuv420(frame)
        if not self._container.streams.video:
            frame_rate = (1 / (timing.duration * timing.time_base)).limit_denominator(1001)
            stream = self._container.add_stream("libx264", frame_rate, dict(_ENCODER_OPTIONS))
            codec = stream.codec_context
            codec.height, codec.width, codec.pix_fmt = image.height, image.width, "yuv420p"
            stream.time_base = codec.time_base = timing.time_base
            self._first_timestamp = timing.timestamp
        image.pts, image.time_base = timing.timestamp - self._first_timestamp, timing.time_base
        # With `tune=zerolatency` the encoder buffers nothing, so the packet is this frame's.
        for packet in self._container.streams.video[0].encode(image):
            packet.duration = timing.duration
            self._container.mux(packet)

    def close(self) -> None:
        """Finalize the file."""
        self._container.close()


def _convert_to_yuv420(frame: Frame) -> av.VideoFrame:
    # 4:2:0 chroma subsampling requires an even width and height.
    bottom, right = frame.shape[0] % 2, frame.shape[1] % 2
    padded = (
        cv2.copyMakeBorder(frame, 0, bottom, 0, right, cv2.BORDER_REPLICATE) if bottom or right else frame
    )
    planes = np.asarray(cv2.cvtColor(padded, cv2.COLOR_RGB2YUV_I420), np.uint8)
    return av.VideoFrame.from_ndarray(planes, format="yuv420p")


def _read_packets(path: Path) -> Iterator[tuple[av.Packet, int, int, str | None]]:
    """Yield each Annex B packet with the stream's height, width and profile, up to the first corrupt one."""
    with suppress(av.FFmpegError, IndexError), av.open(str(path.absolute())) as container:
        stream = container.streams.video[0]
        context, annexb_filter = stream.codec_context, BitStreamFilterContext("h264_mp4toannexb", stream)
        packets = container.demux(stream)
        for stored in takewhile(lambda packet: packet.size and not packet.is_corrupt, packets):
            for packet in annexb_filter.filter(stored):
                yield packet, context.height, context.width, context.profile


def read_frames(path: Path | str, start: int = 0) -> Iterator[Frame]:
    """Yield the frames of `read_timed_frames`, without their timing."""
    return (frame for frame, _ in read_timed_frames(path, start))


def read_timed_frames(path: Path | str, start: int = 0) -> Iterator[tuple[Frame, FrameTiming]]:
    """Yield RGB frames from index `start` on, oriented and scaled as a player displays them.

    Raises:
        InputError: The file is unreadable, damaged or truncated. The readable frames are yielded first.
    """
    absolute_path, frame_count, cause = Path(path).absolute(), 0, None
    try:
        with av.open(str(absolute_path)) as container:
            if not container.streams.video:
                raise InputError(f"{path} has no video in it.")
            stream = container.streams.video[0]
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
            if not 1 / MAX_PIXEL_ASPECT <= pixel_aspect <= MAX_PIXEL_ASPECT:
                raise InputError(
                    f"{path} has pixel aspect ratio {pixel_aspect:g}: the limit is {MAX_PIXEL_ASPECT} to 1."
                )
            matrix, timing = None, None
            for frame in container.decode(stream):
                matrix = matrix or _read_display_matrix(frame)
                timing = _get_timing(frame, stream, timing)
                if frame_count >= start:
                    yield _convert_for_display(frame, pixel_aspect, matrix), timing
                frame_count += 1
    except av.FFmpegError as error:
        cause = error.strerror
    if absolute_path.is_file() and (missing_bytes := count_missing_bytes(absolute_path)):
        cause = f"the file is truncated, and at least {missing_bytes:,} bytes are missing"
    if cause:
        position = f" past frame {frame_count}" if frame_count else ""
        raise InputError(f"Cannot read the video {path}{position}: {cause}.")


def _get_timing(frame: av.VideoFrame, stream: av.VideoStream, previous: FrameTiming | None) -> FrameTiming:
    """Return the timing of `frame`. A missing or non-increasing timestamp continues from `previous`."""
    time_base = Fraction(stream.time_base.numerator, stream.time_base.denominator)
    frame_rate = float(stream.guessed_rate or TICKS_PER_SECOND)
    duration = frame.duration if frame.duration > 0 else max(1, round(1 / (frame_rate * time_base)))
    if previous and (frame.pts is None or frame.pts <= previous.timestamp):
        return FrameTiming(previous.timestamp + previous.duration, duration, time_base)
    return FrameTiming(frame.pts or 0, duration, time_base)


def _read_display_matrix(frame: av.VideoFrame) -> tuple[int, ...]:
    """Return (a, b, c, d), such that the stored pixel (x, y) is displayed at (ax + cy, bx + dy)."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return 1, 0, 0, 1
    return tuple(np.frombuffer(bytes(side_data), np.int32)[[0, 1, 3, 4]].tolist())


def _convert_for_display(frame: av.VideoFrame, pixel_aspect: float, matrix: tuple[int, ...]) -> Frame:
    """Scale `frame` to square pixels, then apply `matrix`, rounded to quarter turns and reflections."""
    pixels = frame.to_ndarray(width=max(1, round(frame.width * pixel_aspect)), format="rgb24")
    x_sign, b, c, y_sign = matrix
    if abs(b) + abs(c) > abs(x_sign) + abs(y_sign):
        pixels, x_sign, y_sign = pixels.swapaxes(0, 1), c, b
    return np.ascontiguousarray(pixels[:: -1 if y_sign < 0 else 1, :: -1 if x_sign < 0 else 1], np.uint8)
