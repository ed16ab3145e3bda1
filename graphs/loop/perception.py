"""Calls to the localizer and the tracker: timed, validated and traced."""

from collections.abc import Callable

from rocket_agent.errors import InputError
from rocket_agent.game import Frame, Mask, Point
from rocket_agent.graphs.loop.event_bus import EventBus
from rocket_agent.graphs.loop.profiler import Profiler
from rocket_agent.parts import Cue, Localizer, Tracker
from rocket_agent.parts.validation import validate_mask, validate_points
from rocket_agent.runs.events import LocateEvent


class Perception:
    """Implements `Localizer`, so that a planner's calls are counted and traced too."""

    def __init__(
        self,
        localizer: Localizer,
        tracker: Tracker,
        profiler: Profiler,
        events: EventBus,
        is_target_absent: Callable[[Frame, str], bool],
    ) -> None:
        self._localizer, self._tracker = localizer, tracker
        self._profiler, self._events = profiler, events
        self._is_target_absent = is_target_absent
        # The tracker's latest output. Like the tracker's own memory, it is not needed across a checkpoint.
        self.mask: Mask | None = None

    def locate(self, frame: Frame, description: str) -> list[Point]:
        """Return the localizer's points for `description` in `frame`, best first.

        Raises:
            InputError: The localizer does not know `description`.
        """
        if self._is_target_absent(frame, description):
            return []
        with self._profiler.measure_call("localizer"):
            points = validate_points(self._localizer.locate(frame, description), frame)
        self._events.emit_event(LocateEvent(target=description, points=points))
        return points

    def try_locate(self, frame: Frame, description: str) -> list[Point]:
        """Like `locate`, but return no points if the localizer does not know `description`."""
        try:
            return self.locate(frame, description)
        except InputError:
            return []

    def start_track(self, frame: Frame, cue: Cue) -> Mask | None:
        """Prompt the tracker with `cue` on `frame`, and return the new `mask`."""
        with self._profiler.measure_time("tracker"):
            self.mask = validate_mask(self._tracker.start(frame, cue), frame)
        return self.mask

    def update_track(self, frame: Frame) -> Mask | None:
        """Track the object into `frame`, and return the new `mask`. None while the object is lost."""
        with self._profiler.measure_time("tracker"):
            self.mask = validate_mask(self._tracker.track(frame), frame)
        return self.mask
