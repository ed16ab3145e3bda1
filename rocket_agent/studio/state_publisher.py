"""Publishes the live run's state. Clients pull updates, so a slow client cannot block the run."""

from collections import deque
from threading import Condition
from typing import Any, NamedTuple

import cv2

from rocket_agent.game import Frame, Interaction, Mask, Point
from rocket_agent.runs.overlay import annotate_frame

# 4:4:4 chroma sampling keeps block edges sharp.
_JPEG_PARAMETERS = (
    cv2.IMWRITE_JPEG_QUALITY,
    90,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
)
# The tracker's model runs on every fourth frame, so ticks arrive in bursts.
# A client may lag by this many frames, to display all of them at an even rate.
MAX_BUFFERED_FRAMES = 6


class AnnotatedFrame(NamedTuple):
    """A frame and its overlay. It is rendered only when a client requests it."""

    frame: Frame
    mask: Mask | None = None
    interaction: Interaction | None = None
    point: Point | None = None

    def encode_jpeg(self) -> bytes:
        """Return the frame as a JPEG, with `mask` and `point` drawn on it."""
        image = annotate_frame(self.frame, mask=self.mask, interaction=self.interaction, point=self.point)
        return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), _JPEG_PARAMETERS)[1].tobytes()


class StateUpdate(NamedTuple):
    version: int
    state: dict[str, Any]  # JSON values
    frame: AnnotatedFrame | None


class StatePublisher:
    def __init__(self) -> None:
        self._condition = Condition()
        self.latest_update = StateUpdate(0, {"status": "idle"}, None)
        self._buffered_updates: deque[StateUpdate] = deque(maxlen=MAX_BUFFERED_FRAMES)  # one for each frame

    def reset(self, **state: Any) -> None:
        """Replace the published state with `state`, and drop all frames."""
        with self._condition:
            self.latest_update = StateUpdate(self.latest_update.version, {}, None)
            self._buffered_updates.clear()
            self.publish_state(**state)

    def publish_state(self, frame: AnnotatedFrame | None = None, **state: Any) -> None:
        """Merge `state` into the published state, and replace the frame if `frame` is given."""
        with self._condition:
            version, previous_state, previous_frame = self.latest_update
            if frame and previous_frame:
                self._buffered_updates.append(self.latest_update)
            self.latest_update = StateUpdate(version + 1, previous_state | state, frame or previous_frame)
            self._condition.notify_all()

    def wait_for_update(self, version: int | None, timeout: float) -> StateUpdate:
        """Return the latest update once its version differs from `version`, or after `timeout` seconds."""
        with self._condition:
            self._condition.wait_for(lambda: self.latest_update.version != version, timeout)
            return self.latest_update

    def wait_for_next_update(self, last_update: StateUpdate, timeout: float) -> StateUpdate:
        """Like `wait_for_update`, but during play return the oldest buffered frame after `last_update`."""
        with self._condition:
            latest = self.wait_for_update(last_update.version, timeout)
            missed_updates = (
                update
                for update in self._buffered_updates
                if update.version > last_update.version and update.frame is not last_update.frame
            )
            return next(missed_updates, latest) if latest.state["status"] == "playing" else latest
