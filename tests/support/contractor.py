"""Builds recordings in the contractors' format, independently of the project's own writer."""

import json

import numpy as np

from rocket_agent.policy.data.recordings import Segment
from rocket_agent.runs.video import VideoWriter


def make_line(
    keys="", buttons=(), new_buttons=(), dx=0.0, dy=0.0, cursor=(640.0, 360.0), stats=None, **fields
):
    """`stats` has short keys, such as `mine_block:stone`. Other fields replace the defaults."""
    mouse = {
        "x": cursor[0],
        "y": cursor[1],
        "dx": dx,
        "dy": dy,
        "scaledX": 0.0,
        "scaledY": 0.0,
        "dwheel": 0.0,
    }
    return {
        "mouse": mouse | {"buttons": list(buttons), "newButtons": list(new_buttons)},
        "keyboard": {"keys": [f"key.keyboard.{key}" for key in keys.split()], "newKeys": [], "chars": ""},
        "isGuiOpen": False,
        "isGuiInventory": False,
        "hotbar": 0,
        "yaw": 0.0,
        "pitch": 0.0,
        "xpos": 0.5,
        "ypos": 64.0,
        "zpos": 0.5,
        "tick": 0,
        "milli": 1650000000000,
        "inventory": [{"type": "stone_pickaxe", "quantity": 1}],
        "serverTick": 6001,
        "serverTickDurationMs": 40.5,
        "stats": {"minecraft." + key.replace(":", ":minecraft."): n for key, n in (stats or {}).items()},
    } | fields


def write_segment(stem, lines, frames=None, size=(64, 36)):
    """Write and return a segment in which frame n has the uniform grey level n."""
    segment = Segment(stem)
    stem.parent.mkdir(parents=True, exist_ok=True)
    segment.get_path(".jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    with VideoWriter(segment.get_path(".mp4"), lossless=True) as video:
        for index in range(len(lines) if frames is None else frames):
            video.write(np.full((size[1], size[0], 3), index, np.uint8))
    return segment


def make_mining_lines(block="stone", ticks=12):
    """Attack is held from the second tick, and the block is reported on the last."""
    held = [make_line(buttons=[0]) for _ in range(ticks - 2)]
    return [make_line(), *held, make_line(stats={f"mine_block:{block}": 1})]


class GreyLevelTracker:
    """A tracker whose mask has as many pixels as the frame's grey level, plus one."""

    model_frames = 0

    def __init__(self, first_visible_frame: int = 0) -> None:
        self._first_visible_frame = first_visible_frame

    def start(self, frame, cue):
        return self.track(frame)

    def track(self, frame):
        level = int(frame[0, 0, 0])
        mask = np.arange(frame[..., 0].size).reshape(frame.shape[:2]) <= level
        return mask if level >= self._first_visible_frame else None
