"""The `sam2` tracker: SAM-2, one frame at a time, in bounded memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from pydantic import PositiveInt

from rocket_agent.errors import InputError
from rocket_agent.game import Frame, Mask
from rocket_agent.parts import Cue
from rocket_agent.parts.specs import Graphics
from rocket_agent.tools.trackers.prompt_validation import check_cue
from rocket_agent.tools.trackers.sam2.config import DISTILLED_MODEL, FAST_CONFIG, FAST_MODEL, TrackerConfig
from rocket_agent.tools.trackers.sam2.distilled.model import (
    SHIPPED_WEIGHTS,
    DistilledModel,
    is_distilled_model,
)
from rocket_agent.tools.trackers.sam2.distilled.track import DistilledTrack
from rocket_agent.tools.trackers.sam2.flow import FlowFrame
from rocket_agent.tools.trackers.sam2.track import Track


class Sam2Tracker:
    """Tracks one object with SAM-2.

    The default `model` is "fast". For voxel `graphics` it is "distilled", which was trained on those. That
    model has one input size, memory length and precision, and runs on the CPU, so setting `width`, `height`,
    `memory`, `close_up`, `precision` or a `device` other than the CPU selects "fast" there too.

    Args:
        model: tiny, small, base-plus, large, a hub id, a transformers directory or one of Meta's `.pt`
            files, each run as published. Or "fast", the published tiny on key frames and crops, or
            "distilled", or a directory from `rocket-agent train tracker`.
        width: The width of the network's input, to which every frame is resized.
        height: The height of the network's input.
        memory: The number of recent key frames in the memory bank, besides the prompted frame.
        every: The key frame interval. Optical flow propagates the mask between key frames. Above 1,
            SAM-2 runs sooner when the flow fails, and does not run while the image is unchanged.
        close_up: The side of a second, cheaper input that is cropped around the object, or 0 for none.
            The whole frame is then used only for a point prompt, a lost object or a low predicted IoU.
        interval: The agent prompts again after this many ticks.
        device: "auto", or a torch device name.
        precision: "auto", "float32", "bfloat16" or "float16".
        graphics: What draws the frames. An agent passes its world's `WorldSpec.graphics`.

    Raises:
        InputError: An option is invalid, or the model cannot be loaded.
        ServiceError: The model cannot be downloaded.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        width: int | None = None,
        height: int | None = None,
        memory: int | None = None,
        every: int | None = None,
        close_up: int | None = None,
        interval: PositiveInt = 30,
        device: str = "auto",
        precision: str = "auto",
        graphics: Graphics = "minecraft",
    ) -> None:
        options = {"width": width, "height": height, "memory": memory, "every": every, "close_up": close_up}
        overrides = {name: value for name, value in options.items() if value is not None}
        published_only = [name for name in overrides if name != "every"]
        if precision.strip().lower() != "auto":
            published_only.append("precision")
        if device.strip().lower() not in ("auto", "cpu"):
            published_only.append("device")
        model = model or (DISTILLED_MODEL if graphics == "voxel" and not published_only else FAST_MODEL)
        name = model.strip().lower()
        model_path = SHIPPED_WEIGHTS if name == DISTILLED_MODEL else Path(model).expanduser()
        is_distilled = name != FAST_MODEL and is_distilled_model(model_path)
        if is_distilled and published_only:
            raise InputError(f"sam2:{model} takes no {' or '.join(published_only)} option. Use sam2:fast.")
        published_model = None if is_distilled or name == FAST_MODEL else model
        self.config = replace(TrackerConfig() if published_model else FAST_CONFIG, **overrides)
        self.model_frames, self.interval = 0, interval
        # On images this small OpenCV's threads gain nothing, and their busy-waiting slows the network's.
        cv2.setNumThreads(1)
        self._track: Track[Any] | None = None
        self._create_track: Callable[[], Track[Any]]
        if is_distilled:
            self._create_track = partial(DistilledTrack, DistilledModel(model_path))
        else:  # these import torch, which takes seconds
            from rocket_agent.tools.trackers.sam2.loading import load_predictors
            from rocket_agent.tools.trackers.sam2.multi_scale_track import MultiScaleTrack

            predictors = load_predictors(published_model or "tiny", self.config, device, precision)
            self._create_track = partial(MultiScaleTrack, predictors, self.config.memory)

    def start(self, frame: Frame, cue: Cue) -> Mask | None:
        """Start a new track from `cue`, and return its mask on `frame`, or None if nothing is there."""
        self._track = None
        check_cue(cue, frame)
        self.model_frames += 1
        track = self._create_track()
        track.start(FlowFrame.from_frame(frame), cue)
        self._track = None if track.mask is None else track
        return track.copy_mask()

    def track(self, frame: Frame) -> Mask | None:
        """Return the object's mask on the next `frame`, or None while it is lost."""
        if (track := self._track) is None:
            return None
        flow_frame, every = FlowFrame.from_frame(frame), self.config.every
        if every == 1 or not track.propagate_with_flow(flow_frame, every):
            self.model_frames += 1
            track.run_key_frame(flow_frame)
        return track.copy_mask()
