"""Plays a compiled task through an episode. `run`, `resume` and `fork` all use it."""

from typing import Any

from langgraph.types import Command

from rocket_agent.graphs.guide.session import GuideSession
from rocket_agent.graphs.loop.run_config import build_root_config
from rocket_agent.graphs.loop.serialization import StateSerializer
from rocket_agent.graphs.runtime.checkpoints import CheckpointStore
from rocket_agent.graphs.runtime.episode import EpisodeRuntime
from rocket_agent.graphs.runtime.live_saver import LiveSaver
from rocket_agent.graphs.runtime.run_hooks import RunHooks
from rocket_agent.graphs.runtime.snapshots import SavedEpisode
from rocket_agent.graphs.runtime.verdicts import EpisodeFinished
from rocket_agent.graphs.tasks.executors import CompiledGraph
from rocket_agent.runs.events import UnsavedAnswersEvent
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import Goal

CHECKPOINT_INTERVAL = 100  # ticks, after which the next node that can be checkpointed is


class EpisodeRunner:
    """Invokes the task's graph, answers its interrupts, and is the episode's `CheckpointWriter`.

    Args:
        episode: The episode, which has not started.
        task_graph: The result of `compile_task`.
        store: Where checkpoints are written. None for an episode without a run directory.
        hooks: The caller's callbacks.
    """

    def __init__(
        self,
        episode: EpisodeRuntime,
        task_graph: CompiledGraph,
        store: CheckpointStore | None,
        hooks: RunHooks,
    ) -> None:
        self._episode, self._store, self._hooks = episode, store, hooks
        self._saver = LiveSaver(StateSerializer(episode.parts.graph.builder.state_schema))
        self._graph = task_graph.copy({"checkpointer": self._saver})
        self._unsaved_answers: list[bool] = []  # since the last checkpoint; a resumed run asks again

    def play_episode(self, saved: SavedEpisode | None) -> None:
        """Play from `saved`, or from the start if it is None, and set the episode's outcome."""
        episode = self._episode
        with episode.judge_outcome(steps_are_evidence=episode.task.scored):
            if saved:
                self._restore_episode(saved)
            else:
                episode.start_episode()
                episode.raise_verdict()
            context = episode.context
            self._mark_checkpoint()
            context.checkpoints.writer = self if self._store else None
            if guide := self._hooks.guide:
                context.guide = GuideSession(guide, context)
                guide.join(context)
            if failure := self._invoke_graph(None if saved else {})["failure"]:
                raise EpisodeFinished(
                    "failure", failure.removeprefix("goal: ") if episode.task.goal else failure
                )

    def is_checkpoint_due(self) -> bool:
        """True after `CHECKPOINT_INTERVAL` ticks, and after any model call, which costs money to repeat."""
        episode = self._episode
        has_called_model = episode.metrics.model_call_counts.total() > self._saved_model_call_count
        return has_called_model or episode.tick >= self._saved_tick + CHECKPOINT_INTERVAL

    def write_checkpoint(self, node: str) -> None:
        """Store the episode and the graphs as they are at the start of `node`."""
        assert self._store is not None
        with self._episode.context.profiler.measure_time("checkpoints"):
            self._store.save_episode(
                SavedEpisode(self._episode.create_snapshot(node), self._saver.export_checkpoints())
            )
        self._mark_checkpoint()

    def _mark_checkpoint(self) -> None:
        self._saved_tick, self._unsaved_answers = self._episode.tick, []
        self._saved_model_call_count = self._episode.metrics.model_call_counts.total()

    def _restore_episode(self, saved: SavedEpisode) -> None:
        is_exact = self._episode.restore_snapshot(saved.snapshot)
        is_new_planner = saved.snapshot.part_names["planner"] != self._episode.metadata.parts["planner"]
        for graph_checkpoint in saved.graph_checkpoints:
            if not is_exact:
                graph_checkpoint.update_state({"spatial_memory": SpatialMemory()})
            goals = graph_checkpoint.state.get("pending_goals")
            if goals and (not is_exact or (is_new_planner and isinstance(goals[0], Goal))):
                graph_checkpoint.update_state({"replan_required": True})
        self._saver.import_checkpoints(saved.graph_checkpoints)

    def _invoke_graph(self, graph_input: Any) -> dict[str, Any]:
        """Invoke the graph until it ends without an interrupt, and return its output."""
        context, config = self._episode.context, build_root_config(self._hooks.config)
        while True:
            # A snapshot is paired with the graphs' latest checkpoints, so these must precede each node.
            output = self._graph.invoke(graph_input, config, context=context, durability="sync")
            if not (interrupts := output.get("__interrupt__")):
                return output
            question = str(interrupts[0].value)
            if self._hooks.approve is None or (answer := self._hooks.approve(question)) is None:
                if self._unsaved_answers:
                    context.events.emit_event(UnsavedAnswersEvent(answers=self._unsaved_answers))
                raise EpisodeFinished("failure", f"Paused for approval: {question}", question)
            self._unsaved_answers.append(answer)
            graph_input = Command(resume={interrupts[0].id: answer})
            config.pop("run_id", None)  # it names the first invocation
