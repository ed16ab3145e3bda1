"""Passes commands from the page to the episode's thread, which blocks here while the run is paused."""

import secrets
import time
from collections import deque
from collections.abc import Callable
from threading import Condition
from typing import Any, Literal, TypeAlias

from rocket_agent.errors import InputError
from rocket_agent.game import TICKS_PER_SECOND
from rocket_agent.graphs.guide import GuideCommand, HandBack, Hold, Turn
from rocket_agent.studio.state_publisher import StatePublisher

# `paused`: inside a node. `pointing`: between a person's commands. `asking`: awaiting an approval.
Status: TypeAlias = Literal["playing", "paused", "pointing", "asking"]

_MAX_CATCH_UP_SECONDS = 0.25  # the delay from a slow tick that later ticks may recover


class CommandQueue:
    """Synchronizes the request threads with the episode's thread, and publishes the run's status."""

    def __init__(self, publisher: StatePublisher) -> None:
        self._publisher, self._condition = publisher, Condition()
        self._accepts_commands = self._is_stopping = False
        self._pause_mode: Literal["immediately", "when_interruptible"] | None = None
        self._command: GuideCommand | None = None
        # A turn or an item change takes a few ticks, during which more of them can be queued.
        self._is_adjusting = False
        self._adjustments: deque[Turn | Hold] = deque()
        self._answer: bool | None = None
        self._question_id: str | None = None  # of the question that is unanswered
        self._is_paced, self._next_tick_time = True, 0.0

    # Called by request threads

    def set_pacing(self, paced: bool) -> None:
        """Limit the run to the game's tick rate if `paced`, or else remove the limit."""
        self._is_paced = paced
        self._publisher.publish_state(paced=paced)

    def pause_run(self, until_interruptible: bool) -> None:
        """Pause before the next tick or, with `until_interruptible`, the next that allows a takeover."""
        with self._condition:
            self._pause_mode = "when_interruptible" if until_interruptible else "immediately"
            self._publisher.publish_state(takeover_pending=until_interruptible and not self._accepts_commands)
            self._condition.notify_all()

    def resume(self) -> None:
        """Clear the pause mode, and notify the waiting threads."""
        with self._condition:
            self._pause_mode = None
            self._publisher.publish_state(takeover_pending=False)
            self._condition.notify_all()

    def submit_command(self, command: GuideCommand, validate: Callable[[], object] = lambda: None) -> None:
        """Queue `command`, after calling `validate` while the episode is blocked.

        Raises:
            InputError: The run does not accept commands at this point.
        """
        with self._condition:
            if self._accepts_commands or isinstance(command, HandBack):
                validate()
                self._command, self._pause_mode, self._accepts_commands = command, None, False
                self.reset_adjustments(adjusting=isinstance(command, Turn | Hold))
                self._condition.notify_all()
            elif self._is_adjusting and isinstance(command, Turn | Hold):
                self._adjustments.append(command)
            else:
                raise InputError("The run accepts no commands at this point. Take over first.")

    def answer_question(self, approved: bool, question_id: str) -> None:
        """Answer the question `question_id`. Raises `InputError` unless it is the one that is waiting."""
        with self._condition:
            if question_id != self._question_id:
                raise InputError("That question is no longer waiting for an answer.")
            self._answer, self._question_id = approved, None
            self._condition.notify_all()

    def stop_run(self) -> None:
        """Set `is_stopping`, and notify the waiting threads."""
        with self._condition:
            self._is_stopping = True
            self._condition.notify_all()

    @property
    def is_stopping(self) -> bool:
        return self._is_stopping

    # Called by the episode's thread

    def wait_before_tick(self, interruptible: bool) -> bool:
        """Apply pacing and any pause. Return whether the tick is `interruptible` and a command is queued."""

        def can_continue() -> bool:
            return self._pause_mode is None or (
                self._pause_mode == "when_interruptible" and not interruptible
            )

        with self._condition:
            if self._is_paced:
                self._next_tick_time = max(
                    self._next_tick_time + 1 / TICKS_PER_SECOND, time.monotonic() - _MAX_CATCH_UP_SECONDS
                )
                self._condition.wait_for(lambda: self._is_stopping, self._next_tick_time - time.monotonic())
            if self._is_stopping or not can_continue():
                self._wait_until("paused", can_continue, takes_orders=interruptible)
            return interruptible and self._command is not None

    def get_next_command(self) -> GuideCommand:
        """Block until a command is queued, and return it."""
        with self._condition:
            if self._command is None and self._adjustments:
                return self._adjustments.popleft()
            while (command := self._command) is None:
                self._wait_until("pointing", lambda: self._command is not None, takes_orders=True)
            self._command = None
            return command

    def reset_adjustments(self, adjusting: bool = False) -> None:
        """Drop the queued turns and item changes. `adjusting` is whether more may be queued."""
        with self._condition:
            self._adjustments.clear()
            self._is_adjusting = adjusting
            self._publisher.publish_state(adjusting=adjusting)

    def request_approval(self, question: str) -> bool | None:
        """Publish `question`, block until it is answered, and return the answer."""
        with self._condition:
            self._answer, self._question_id = None, secrets.token_hex(8)
            self._wait_until(
                "asking", lambda: self._answer is not None, question=question, question_id=self._question_id
            )
            return self._answer

    def _wait_until(
        self, status: Status, predicate: Callable[[], bool], takes_orders: bool = False, **state: Any
    ) -> None:
        self._publish_status(status, takes_orders, **state)
        self._condition.wait_for(lambda: self._is_stopping or predicate())
        self._publish_status("playing", False)
        if self._is_stopping:
            raise KeyboardInterrupt  # the episode is stored as interrupted, and can be resumed
        self._next_tick_time = time.monotonic()

    def _publish_status(self, status: Status, takes_orders: bool, **state: Any) -> None:
        self._accepts_commands = takes_orders
        if takes_orders:
            state["takeover_pending"] = False
        self._publisher.publish_state(status=status, takes_orders=takes_orders, **state)
