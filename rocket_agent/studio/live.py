"""The live run: an episode in its own thread, guided by the page."""

import logging
import shutil
import traceback
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from threading import Lock, Thread
from typing import Any

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError, ServiceError
from rocket_agent.game import Frame, Interaction
from rocket_agent.graphs.guide import GuideCommand, HandBack, Prompt
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import GUIDED_NODE, AgentState
from rocket_agent.graphs.runtime.checkpoints import list_checkpoints
from rocket_agent.parts import Cue, Tracker
from rocket_agent.parts.validation import validate_mask
from rocket_agent.runs.events import (
    PersonEvent,
    ReportEvent,
    SegmentEvent,
    StepFailedEvent,
    TaskStepEvent,
    parse_event,
)
from rocket_agent.runs.recorder import read_run
from rocket_agent.spatial.map_image import encode_map_png
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.studio.command_queue import CommandQueue
from rocket_agent.studio.graph_diagram import describe_graph
from rocket_agent.studio.run_requests import Launch
from rocket_agent.studio.state_publisher import AnnotatedFrame, StatePublisher
from rocket_agent.tools.trackers.prompt_validation import check_cue

_MAX_COMPLETED_STEPS = 5  # the number listed above the current step


class LiveRun:
    """Runs `launch` in `thread` as its `Guide`, and publishes its state. `number` identifies the run."""

    def __init__(self, launch: Launch, publisher: StatePublisher, number: int) -> None:
        self.number = number
        self.directory, self._launch, self._publisher = launch.directory, launch, publisher
        self.commands = CommandQueue(publisher)
        self.has_ended = False
        self._context: Context | None = None  # set while the episode is open
        self._visits: Counter[str] = Counter()
        self._task_steps: dict[str, str] = {}
        # Previews use a separate tracker, so that the agent's tracker keeps its state.
        self._preview_tracker: Tracker | None = None
        self._preview_lock = Lock()
        self.thread = Thread(target=self._run_episode, daemon=True)

    # Called by request threads

    def preview_mask(self, tick: int, cue: Cue, interaction: Interaction) -> AnnotatedFrame:
        """Return the frame of `tick`, with the mask for `cue` in the colour of `interaction`.

        Raises:
            InputError: The frame is not in the history, or `cue` is invalid or selects nothing.
        """
        frame = self._get_history_frame(tick)
        if not cue.points:
            return AnnotatedFrame(frame)
        check_cue(cue, frame)
        with self._preview_lock:
            self._preview_tracker = self._preview_tracker or self._launch.agent.create_spare_part("tracker")
            mask = validate_mask(self._preview_tracker.start(frame, cue), frame)
        if mask is None:
            raise InputError("The tracker finds nothing under those points.")
        return AnnotatedFrame(frame, mask, interaction)

    def encode_map(self) -> bytes:
        """Return the agent's map as a PNG. Raises `InputError` while the episode is not open."""
        if (context := self._context) is None:
            raise InputError("The run has no map yet.")
        return encode_map_png(context.overlay.memory or SpatialMemory(), context.player.observation.pose)

    def submit_command(self, command: GuideCommand) -> None:
        """Validate and queue `command`. Raises `InputError` if the run cannot execute it now."""
        if isinstance(command, Prompt):
            self.commands.submit_command(
                command, validate=lambda: check_cue(command.cue, self._get_history_frame(command.frame))
            )
        elif (
            isinstance(command, HandBack)
            and self._launch.task.graph
            and self._publisher.latest_update.state.get("node") != GUIDED_NODE
        ):
            raise InputError("Nobody has taken over, so there is nothing to hand back.")
        else:
            self.commands.submit_command(command)

    def _get_history_frame(self, tick: int) -> Frame:
        context = self._context  # the episode's thread clears it at the end
        if context is None or (observation := context.player.history.get(tick)) is None:
            raise InputError(f"The frame of tick {tick} is not in the frame history.")
        return observation.frame

    # The `Guide` protocol, called by the episode's thread

    def join(self, context: Context) -> None:
        """Store `context`, process the run's existing events, and publish its graph and frame."""
        self._raise_if_stopping()
        self._context = context
        for event in read_run(self.directory).events():  # of the run that is resumed or forked
            self._handle_event(event)
        assert context.graph is not None, "an Agent always has a graph"
        self._publish_frame(status="playing", graph=describe_graph(context.graph.get_graph()))

    def at_node(self, node: str, state: AgentState) -> None:
        """Publish `node`, the visit counts, and the plan in `state`."""
        self._visits[node] += 1
        plan = {
            "done": [step.description for step in state.get("completed_steps", [])[-_MAX_COMPLETED_STEPS:]],
            "steps": list(map(str, state.get("steps", []))),
        }
        self._publisher.publish_state(node=node, visits=dict(self._visits), plan=plan)

    def before_tick(self, interruptible: bool) -> bool:
        """Publish the frame, and return the result of `CommandQueue.wait_before_tick(interruptible)`."""
        self._publish_frame()
        return self.commands.wait_before_tick(interruptible)

    def next_order(self) -> GuideCommand:
        """Publish the frame, and return the next command from the queue."""
        self._publish_frame()
        return self.commands.get_next_command()

    def _raise_if_stopping(self) -> None:
        if self.commands.is_stopping:
            raise KeyboardInterrupt

    def _request_approval(self, question: str) -> bool | None:
        self._publish_frame(node="approve")
        return self.commands.request_approval(question)

    def _handle_event(self, line: Mapping[str, Any]) -> None:
        match parse_event(line):
            case TaskStepEvent(step=step, status=status):
                self.commands.reset_adjustments()  # a step can reach its tick limit during a turn
                self._task_steps[step] = status
                self._publisher.publish_state(task_steps=dict(self._task_steps))
                if status == "running":  # the previous step's plan no longer applies
                    self._publisher.publish_state(plan=None)
            case ReportEvent(report=note) | StepFailedEvent(failure=note):
                self._publisher.publish_state(note=note)
            case PersonEvent() | SegmentEvent():
                self._publisher.publish_state(note=None)

    def _publish_frame(self, **state: Any) -> None:
        if (context := self._context) is None:
            return
        observation, overlay = context.player.observation, context.overlay
        current_state = {
            "tick": context.player.tick,
            "oldest": min(context.player.history),
            "node": context.profiler.stage,
            "caption": overlay.caption,
            "interaction": overlay.interaction,
            "inventory": dict(observation.inventory),
            "held": observation.held and observation.held.item,
        }
        self._publisher.publish_state(
            AnnotatedFrame(observation.frame, overlay.mask, overlay.interaction, overlay.point),
            **current_state | state,
        )

    def _describe_resumption(self) -> str:
        with suppress(InputError, IndexError):
            tick = list_checkpoints(self.directory)[-1].tick
            return f"Resume goes back to its last checkpoint, at tick {tick:,}."
        return "Resume starts again from tick 0."

    def _run_episode(self) -> None:
        is_new_directory = not self.directory.exists()
        try:
            with self._launch.agent:
                if not is_new_directory:  # resuming rewinds the records, so a cancel must take effect first
                    self._launch.agent.load_parts()
                self._raise_if_stopping()
                result = self._launch.play(
                    guide=self, on_event=self._handle_event, approve=self._request_approval
                ).redact_secrets()
            final_state: dict[str, Any] = {"outcome": result.outcome, "reason": result.reason}
        except KeyboardInterrupt:
            final_state = {"outcome": "stopped", "reason": self._describe_resumption()}
            if self._context is None:
                final_state["reason"] = "It was cancelled while loading."
                if is_new_directory:
                    shutil.rmtree(self.directory, ignore_errors=True)
        except (InputError, ServiceError, OSError) as error:
            final_state = {"outcome": "error", "reason": redact_secrets(str(error))}
        except (Exception, SystemExit) as error:  # a part crashed
            logging.getLogger(__name__).error(redact_secrets(traceback.format_exc()))
            final_state = {"outcome": "error", "reason": redact_secrets(f"{type(error).__name__}: {error}")}
        self._publish_frame()
        status = "ended" if self._context else "refused"
        self._context = self._preview_tracker = None
        self.has_ended = True
        self._publisher.publish_state(
            status=status, takes_orders=False, adjusting=False, takeover_pending=False, **final_state
        )
