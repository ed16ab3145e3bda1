"""The lifecycle of one episode: its start or restoration, the hooks of each tick, and its result."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple, Self, cast

from rocket_agent.config.redaction import redact_strings
from rocket_agent.errors import PlanningError, ServiceError, StepError, TaskError, is_keyboard_interrupt
from rocket_agent.game import Action, Observation, count_deaths
from rocket_agent.graphs.guide import PERSON
from rocket_agent.graphs.loop.assists import ASSISTS
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.coroutines import CoroutineRunner
from rocket_agent.graphs.loop.event_bus import EventBus
from rocket_agent.graphs.loop.profiler import Profiler
from rocket_agent.graphs.runtime.metrics import EpisodeMetrics
from rocket_agent.graphs.runtime.pricing import check_cost_limit, compute_call_usage
from rocket_agent.graphs.runtime.progress import compute_progress
from rocket_agent.graphs.runtime.run_hooks import FrameEvent, RunHooks
from rocket_agent.graphs.runtime.snapshots import EpisodeSnapshot
from rocket_agent.graphs.runtime.verdicts import EpisodeFinished, EpisodeJudge
from rocket_agent.graphs.runtime.world_setup import EpisodeWorld, build_episode_scene
from rocket_agent.graphs.steps.placement import create_block_reader
from rocket_agent.graphs.survival.assists import select_survival_assists
from rocket_agent.graphs.survival.supplies import list_reserved_items
from rocket_agent.graphs.tasks.executors import CompiledGraph
from rocket_agent.parts import Episode, Explorer, Localizer, Planner, Policy, Tracker, World
from rocket_agent.parts.capabilities import Privileged, Restorable, SupportsEpisodeStart
from rocket_agent.player import HISTORY_TICKS, Player, TickLimitError
from rocket_agent.runs.events import (
    EndEvent,
    InventoryEvent,
    ModelCallEvent,
    ResumeEvent,
    TraceEvent,
    parse_event,
)
from rocket_agent.runs.files import translate_write_errors
from rocket_agent.runs.recorder import Recorder, RunMetadata, serialize_trace_event
from rocket_agent.runs.result import INTERRUPTED, Result
from rocket_agent.runs.usage import Usage
from rocket_agent.spatial.map_image import encode_map_png
from rocket_agent.tasks import Task
from rocket_agent.tools.building.builder import CONTROLLER as BUILDING_CONTROLLER

_RECOVERY_MESSAGE = (
    "This world cannot be restored, so it was restarted and the current step was planned again. "
    "Recovered: the inventory (tools as new), the task's progress, the tick count and the records. "
    "Lost: the position, every change to blocks and mobs, and the spatial memory."
)


class Parts(NamedTuple):
    world: World
    planner: Planner
    localizer: Localizer
    tracker: Tracker
    policy: Policy
    explorer: Explorer
    graph: CompiledGraph


class EpisodeRuntime:
    """A context manager. It has a `context` once the episode has started, and a `result` after its block."""

    context: Context
    result: Result

    def __init__(
        self, parts: Parts, task: Task, metadata: RunMetadata, recorder: Recorder | None, hooks: RunHooks
    ) -> None:
        self.task, self.metrics = task, EpisodeMetrics()
        self.resumed_at: int | None = None
        self.parts, self.metadata, self._recorder, self._hooks = parts, metadata, recorder, hooks
        self._profiler, self._events = Profiler(), EventBus(self._record_event)
        self._scene = build_episode_scene(task, metadata.seed, parts.world)
        self._world = EpisodeWorld(parts.world, self._profiler, self._scene)
        self._player: Player | None = None  # until the world has started
        self._verdict = EpisodeFinished("error", "The episode was not played to its end.")
        self._is_closed = False
        self._last_tick_time = 0.0
        self._tracker_frame_count = int(parts.tracker.model_frames)

    @property
    def tick(self) -> int:
        return self._player.tick if self._player else 0

    def start_episode(self) -> None:
        """Reset the world to the task's scene."""
        self._start_parts()
        self._create_context({0: self._world.reset(self.metadata.seed, self._scene)})
        self.metrics.initial_inventory = self.context.player.observation.inventory
        if self._recorder and self.metadata.video == "deferred":
            self._recorder.start_replay_log(cast(Restorable, self.parts.world).snapshot())
        self._judge.evaluate_start()

    def restore_snapshot(self, snapshot: EpisodeSnapshot) -> bool:
        """Start from `snapshot`, and return whether the world was restored exactly."""
        part_names = self.metadata.parts
        unchanged_kinds = {kind for kind, name in part_names.items() if snapshot.part_names.get(kind) == name}
        self.metrics = snapshot.metrics
        self._profiler.seconds_by_stage = snapshot.seconds_by_stage
        self._profiler.call_counts = Counter(snapshot.call_counts)
        self._start_parts()
        for kind, part in self._get_restorable_parts().items():
            if kind in unchanged_kinds and kind in snapshot.part_states:
                part.restore(json.loads(snapshot.part_states[kind]))

        is_exact = "world" in unchanged_kinds and snapshot.action_log is not None
        if is_exact:
            player = self._create_context(self._world.replay_snapshot(snapshot))
            self.context.crafter.restore_snapshot(snapshot.crafter)
        else:
            observation = self._world.restart_from_snapshot(self.metadata.seed, self._scene, snapshot)
            player = self._create_context({snapshot.tick: observation})
            self.metrics.recovery = _RECOVERY_MESSAGE
        player.ticks_by_controller.update(snapshot.ticks_by_controller)
        self.context.overlay.caption = snapshot.caption
        self._judge.restore_snapshot(snapshot.condition_states)
        if self._recorder:
            for tick in self._recorder.get_missing_frame_ticks(self.tick):  # a kill loses the last second
                frame = player.history.get(tick, player.observation).frame
                self._recorder.write_frame(frame, caption=snapshot.caption)
        self._events.emit_event(ResumeEvent(parts=part_names, exact=is_exact))
        return is_exact

    def create_snapshot(self, node: str) -> EpisodeSnapshot:
        """Return everything that is not graph state, at the start of `node`."""
        player, crafter, action_log = self.context.player, self.context.crafter, self._world.action_log
        self._update_part_metrics()
        return EpisodeSnapshot(
            tick=self.tick,
            node=node,
            caption=redact_strings(self.context.overlay.caption),
            part_names=self.metadata.parts,
            part_states={
                kind: json.dumps(part.snapshot()) for kind, part in self._get_restorable_parts().items()
            },
            action_log=action_log and action_log.create_snapshot(),
            crafter=crafter.create_snapshot(),
            condition_states=self._judge.create_snapshot(),
            pose=player.observation.pose,
            inventory=player.observation.inventory + crafter.stations,
            counters=_copy_counters(player.observation.counters),
            counter_offsets=_copy_counters(self._world.counter_offsets),
            metrics=self.metrics,
            ticks_by_controller=player.ticks_by_controller,
            seconds_by_stage=self._profiler.seconds_by_stage,
            call_counts=self._profiler.call_counts,
            log_sizes=self._recorder.log_sizes if self._recorder else {},
        )

    def raise_verdict(self) -> None:
        """Raise `EpisodeFinished` if the task's `success` or `failure` has held."""
        self._judge.raise_verdict()

    def prepare_tick(self, controller: str) -> None:
        """The player's hook before each tick."""
        self._judge.raise_verdict()
        if self._is_closed or (self._hooks.cancellation and self._hooks.cancellation.is_set()):
            raise KeyboardInterrupt  # recorded like Ctrl-C, so the run can be resumed
        if self.context.guide:
            self.context.guide.offer_takeover(controller)

    def finish_tick(self, action: Action, previous: Observation, current: Observation) -> None:
        """The player's hook after each tick: record it, judge it, and fail the current step at a death."""
        self._record_frame(self.tick - 1, previous, action)
        if (inventory := current.inventory) != previous.inventory:
            self._events.emit_event(InventoryEvent(inventory=inventory))
            self.metrics.peak_inventory |= previous.inventory | inventory
        for item in inventory:
            self.metrics.milestones.setdefault(item, self.tick)
        if self._hooks.on_progress:
            self._hooks.on_progress(self.tick, self.task.max_ticks, self.context.overlay.caption, inventory)
        previous_time, self._last_tick_time = self._last_tick_time, time.perf_counter()
        self.metrics.seconds += self._last_tick_time - previous_time

        self._judge.evaluate_tick(current)
        self._judge.raise_verdict()
        if count_deaths(current) > count_deaths(previous):
            self.context.crafter.reset_after_death()
            raise StepError("The player died, and is back at the spawn.", cause="death")

    @contextmanager
    def judge_outcome(self, steps_are_evidence: bool) -> Iterator[None]:
        """Set the episode's outcome from how the block ends.

        Args:
            steps_are_evidence: Whether a task without `success` is judged by the statuses of its steps.
        """
        try:
            yield
            self._judge.raise_verdict()
            if self.task.success:
                self.context.player.wait(self._world.spec.sync_ticks, "idle")
                prefix = "The steps are done" if self.task.graph else "Play is over"
                raise EpisodeFinished(
                    "failure", f"{prefix}, but not the task: {self._judge.explain_success()}."
                )
            if steps_are_evidence:
                raise self._judge.judge_steps(self.metrics)
            if conditions := "; ".join(self.metrics.met_conditions):
                raise EpisodeFinished("unverified", f"The planner's own condition holds: {conditions}.")
            raise EpisodeFinished("unverified", "No condition can judge this goal.")
        except EpisodeFinished as verdict:
            self._verdict = verdict
        except TickLimitError:
            self._verdict = self._judge.judge_timeout(
                self.context.player.observation, self.context.overlay.caption
            )
        except (PlanningError, StepError) as error:
            self._verdict = EpisodeFinished("failure", str(error))
        except (ServiceError, TaskError) as error:
            self._verdict = EpisodeFinished("error", str(error))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        self._is_closed = True
        if error:
            reason = INTERRUPTED if is_keyboard_interrupt(error) else f"{type(error).__name__}: {error}"
            self._verdict = EpisodeFinished("error", reason)
        with self._recorder or nullcontext():
            if self._player:
                self._record_frame(self.tick, self._player.observation)
                if self._recorder and (memory := self.context.overlay.memory) and memory.has_searched:
                    self._recorder.write_map(encode_map_png(memory, self._player.observation.pose))
            self._events.emit_event(EndEvent(outcome=self._verdict.outcome, reason=self._verdict.reason))
            self.result = self._build_result()
            if self._recorder:
                self._recorder.write_result(self.result)
        if self._player:  # the frames are large, and would wait for the cycle collector
            self._player.history = {self.tick: self._player.observation}

    def _start_parts(self) -> None:
        def log_event(event: str, fields: Mapping[str, Any]) -> None:
            self._events.emit_event(parse_event({**fields, "event": event}))

        episode = Episode(self.metadata.seed, self._recorder.directory if self._recorder else None, log_event)
        for part in self.parts:
            if isinstance(part, SupportsEpisodeStart):
                part.begin(episode)

    def _get_restorable_parts(self) -> dict[str, Restorable]:
        parts = self.parts._asdict().items()
        return {kind: part for kind, part in parts if kind != "world" and isinstance(part, Restorable)}

    def _create_context(self, history: dict[int, Observation]) -> Player:
        """Create the player and `context` at the last tick of `history`."""
        parts, tick = self.parts, max(history)
        self._judge = EpisodeJudge(self.task, parts.world, history[tick])
        self._player = player = Player(self._world, history[tick], hooks=self, history_length=HISTORY_TICKS)
        player.tick, player.history = tick, history
        player.tick_limits.append(TickLimitError(self.task.max_ticks))
        if self._recorder:
            self._world.start_action_log(tick)
        assist_names = self.metadata.settings.assists
        self.context = Context(
            player,
            parts.planner,
            parts.localizer,
            parts.tracker,
            parts.policy,
            parts.explorer,
            seed=self.metadata.seed,
            graph=parts.graph,
            assists=[
                *(assist for name, assist in ASSISTS.items() if name in assist_names),
                *select_survival_assists(assist_names, self._scene, self._world.spec),
            ],
            reserved_items=list_reserved_items(self.task.list_loop_entries(), self.task.success),
            read_blocks=create_block_reader(parts.world, self._scene),
            coroutines=CoroutineRunner(self._hooks.event_loop),
            events=self._events,
            profiler=self._profiler,
        )
        self._last_tick_time = time.perf_counter()
        return player

    def _record_event(self, event: TraceEvent) -> None:
        self.metrics.record_event(event)
        line = serialize_trace_event(self.tick, event.event, event.get_payload())
        if self._recorder:
            self._recorder.write_event(line)
        if self._hooks.on_event:
            self._hooks.on_event(line)
        if isinstance(event, ModelCallEvent):
            self._record_model_usage(event)

    def _record_model_usage(self, call: ModelCallEvent) -> None:
        """Add `call` to the usage. Raises `ServiceError` if the episode's cost is then not within its cap."""
        usage, max_cost = self.metrics.usage, self.metadata.max_cost
        usage[call.part] = usage.get(call.part, Usage()) + compute_call_usage(
            call, self.metadata.parts.get(call.part, ""), self.metadata.settings.prices
        )
        if max_cost is not None:
            check_cost_limit(usage, max_cost)

    def _record_frame(self, tick: int, observation: Observation, action: Action | None = None) -> None:
        """Record the frame of `tick` with the overlay from which its `action` was chosen."""
        overlay = self.context.overlay
        if self._recorder and (replay_log := self._recorder.replay_log):
            with self._profiler.measure_time("video"), translate_write_errors(self._recorder.directory):
                replay_log.write_frame(
                    tick,
                    observation,
                    action,
                    mask=overlay.mask,
                    interaction=overlay.interaction,
                    point=overlay.point,
                    caption=overlay.caption,
                )
        elif self._recorder and self.metadata.video is True:
            with self._profiler.measure_time("video"):
                self._recorder.write_frame(
                    observation.frame,
                    mask=overlay.mask,
                    interaction=overlay.interaction,
                    point=overlay.point,
                    caption=overlay.caption,
                )
        if self._hooks.on_frame:
            prompt = overlay.mask, overlay.interaction, overlay.point
            self._hooks.on_frame(FrameEvent(tick, observation.frame, *prompt, overlay.caption))

    def _update_part_metrics(self) -> None:
        previous_count, self._tracker_frame_count = (
            self._tracker_frame_count,
            int(self.parts.tracker.model_frames),
        )
        self.metrics.tracker_frame_count += self._tracker_frame_count - previous_count
        self.metrics.is_privileged |= any(isinstance(part, Privileged) for part in self.parts)
        if self._player and self._player.ticks_by_controller[BUILDING_CONTROLLER]:  # it reads block queries
            self.metrics.is_privileged = True

    def _compute_progress(self) -> float:
        if self._verdict.outcome == "success":
            return 1.0
        if self._player is None:
            return 0.0
        return compute_progress(self.task, self.metrics, self._player, self._judge.built_fraction)

    def _build_result(self) -> Result:
        self._update_part_metrics()
        player, verdict, metrics, profiler = self._player, self._verdict, self.metrics, self._profiler
        return Result(
            goal=self.metadata.goal,
            seed=self.metadata.seed,
            outcome=verdict.outcome,
            reason=verdict.reason,
            stage=None if verdict.outcome in ("success", "unverified") else profiler.stage,
            ticks=self.tick,
            seconds=round(metrics.seconds, 3),
            inventory=player.observation.inventory if player else {},
            parts=self.metadata.parts | ({"guide": PERSON} if profiler.call_counts[PERSON] else {}),
            assists=list(self.metadata.settings.assists),
            privileged=metrics.is_privileged,
            protocol=self._world.spec.protocol,
            tracker_frames=metrics.tracker_frame_count,
            ticks_by_controller=player.ticks_by_controller if player else {},
            seconds_by_stage={
                stage: round(seconds, 3) for stage, seconds in profiler.seconds_by_stage.items()
            },
            calls={**profiler.call_counts, **metrics.model_call_counts},
            tokens=metrics.token_counts,
            usage={part: Usage(calls=count) for part, count in profiler.call_counts.items()} | metrics.usage,
            progress=self._compute_progress(),
            milestones=metrics.milestones,
            steps=metrics.step_statuses,
            paused=verdict.pending_question,
            resumed_at=self.resumed_at,
            recovery=metrics.recovery,
            folder=str(self._recorder.directory) if self._recorder else None,
        )


def _copy_counters(counters: Mapping[str, Mapping[str, int]]) -> dict[str, dict[str, int]]:
    return {group: dict(counts) for group, counts in counters.items()}
