"""Stores a restorable world as an earlier snapshot and the actions since.

Replaying those actions renders the recent frames again, so that a checkpoint needs to hold none.
"""

import json
from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple, Self

from pydantic import BaseModel

from rocket_agent.game import BUTTONS, Action, Observation
from rocket_agent.player import HISTORY_TICKS


class LoggedAction(NamedTuple):
    buttons: list[str]  # those that are down
    hotbar: int | None
    pitch: float
    yaw: float


class LogSegment(BaseModel):
    start_tick: int
    world_snapshot: str  # at `start_tick`, as JSON
    actions: list[LoggedAction] = []


class ActionLog:
    """From `tick` on, keeps a snapshot of `world` that is up to 255 ticks old, and the actions since."""

    def __init__(self, world: Any, tick: int) -> None:
        self._world = world
        self._segments = deque([self._start_segment(tick)], maxlen=2)

    def record_action(self, action: Action) -> None:
        """Append `action`, which the world has just played."""
        segment = self._segments[-1]
        buttons = [button for button in BUTTONS if getattr(action, button)]
        hotbar = None if action.hotbar is None else int(action.hotbar)
        segment.actions.append(LoggedAction(buttons, hotbar, float(action.pitch), float(action.yaw)))
        if len(segment.actions) == HISTORY_TICKS:
            self._segments.append(self._start_segment(segment.start_tick + HISTORY_TICKS))

    def create_snapshot(self) -> LogSegment:
        """Return the whole log as one segment."""
        actions = [action for segment in self._segments for action in segment.actions]
        return self._segments[0].model_copy(update={"actions": actions})

    @classmethod
    def replay_segment(cls, world: Any, segment: LogSegment) -> tuple[Self, dict[int, Observation]]:
        """Restore `world` and play the actions of `segment`.

        Returns:
            The log, and the latest observations by tick.
        """
        history = {segment.start_tick: world.restore(json.loads(segment.world_snapshot))}
        log = cls(world, segment.start_tick)
        for tick, (buttons, hotbar, pitch, yaw) in enumerate(segment.actions, segment.start_tick + 1):
            action = replace(Action(hotbar=hotbar, pitch=pitch, yaw=yaw), **dict.fromkeys(buttons, True))
            history[tick] = world.step(action)
            history.pop(tick - HISTORY_TICKS, None)
            log.record_action(action)
        return log, history

    def _start_segment(self, tick: int) -> LogSegment:
        return LogSegment(start_tick=tick, world_snapshot=json.dumps(self._world.snapshot()))
