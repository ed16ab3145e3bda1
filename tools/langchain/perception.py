"""The `locate` and `track` tools."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from langchain_core.tools import BaseTool
from pydantic import Field

from rocket_agent.errors import InputError
from rocket_agent.game import Frame, Interaction
from rocket_agent.parts import Cue, Localizer, Tracker
from rocket_agent.parts.validation import validate_mask, validate_points
from rocket_agent.runs.overlay import draw_mask
from rocket_agent.tools.langchain.base import ToolArguments, ToolOutput, attach_image, create_tool
from rocket_agent.tools.trackers.prompt_validation import check_cue


class LocateArguments(ToolArguments):
    """Find a block or mob in a frame. Gives candidate [x, y] pixels, best first, or none if it is unseen."""

    description: str = Field(min_length=1, max_length=200, description="Such as 'the sheep on the left'.")
    tick: int | None = Field(None, description="The frame's tick. The default is the latest frame.")


class TrackArguments(ToolArguments):
    """Follow the object at a pixel of one frame up to the latest frame, and say where it is now."""

    x: int = Field(description="Pixels from the left.")
    y: int = Field(description="Pixels from the top.")
    tick: int | None = Field(None, description="The frame that x and y are on. The default is the latest.")


def locate_tool(localizer: Localizer, frames_by_tick: Mapping[int, Frame]) -> BaseTool:
    """Return the `locate` tool, which runs `localizer`. Each call reads `frames_by_tick`, so it may grow."""

    def locate_target(description: str, tick: int | None = None) -> str:
        tick = _resolve_tick(tick, frames_by_tick)
        frame = frames_by_tick[tick]
        return json.dumps(
            {"tick": tick, "points": validate_points(localizer.locate(frame, description), frame)}
        )

    return create_tool("locate", LocateArguments, locate_target)


def track_tool(tracker: Tracker, frames_by_tick: Mapping[int, Frame], images: bool = False) -> BaseTool:
    """Return the `track` tool, which runs `tracker` over `frames_by_tick`. Each call restarts `tracker`.

    With `images`, its result includes the latest frame with the mask drawn on it.
    """

    def track_object(x: int, y: int, tick: int | None = None) -> ToolOutput:
        start_tick = _resolve_tick(tick, frames_by_tick)
        cue = Cue(points=((x, y),))
        check_cue(cue, frames_by_tick[start_tick])
        mask = validate_mask(tracker.start(frames_by_tick[start_tick], cue), frames_by_tick[start_tick])
        if mask is None:
            raise InputError(f"There is no object at {x},{y} in the frame of tick {start_tick}.")
        for later_tick in sorted(tick for tick in frames_by_tick if tick > start_tick):
            mask = validate_mask(tracker.track(frames_by_tick[later_tick]), frames_by_tick[later_tick])
        result: dict[str, Any] = {"tick": max(frames_by_tick), "visible": mask is not None}
        if mask is not None:
            ys, xs = np.nonzero(mask)
            result |= {"box": [int(xs.min()), int(ys.min()), int(xs.max()), int(ys.max())], "pixels": len(xs)}
        if not images:
            return json.dumps(result)
        return attach_image(
            json.dumps(result), draw_mask(frames_by_tick[result["tick"]], mask, Interaction.HUNT)
        )

    return create_tool("track", TrackArguments, track_object)


def _resolve_tick(tick: int | None, frames_by_tick: Mapping[int, Frame]) -> int:
    if not frames_by_tick:
        raise InputError("There are no frames to look at.")
    if tick is not None and tick not in frames_by_tick:
        nearest = sorted(sorted(frames_by_tick, key=lambda frame_tick: abs(frame_tick - tick))[:8])
        raise InputError(f"There is no frame of tick {tick}. The nearest ticks with frames are {nearest}.")
    return max(frames_by_tick) if tick is None else tick
