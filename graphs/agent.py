"""`Agent`: a set of parts that plays episodes."""

import sys
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from rocket_agent.graphs.runtime.launcher import EpisodeLauncher
from rocket_agent.graphs.runtime.part_set import PartSet, find_importable_name
from rocket_agent.graphs.runtime.run_hooks import RunHooks, RunOptions
from rocket_agent.parts import Explorer, Localizer, Planner, Policy, Tracker, World
from rocket_agent.parts.capabilities import Privileged
from rocket_agent.runs.recorder import VideoMode, read_run
from rocket_agent.runs.result import Result
from rocket_agent.settings import PART_KINDS, PartKind, Settings
from rocket_agent.tasks import Task

# LangGraph is slow to import, so the methods import what needs it after their input is validated.
if TYPE_CHECKING:
    from rocket_agent.graphs.builder import AgentGraph
    from rocket_agent.graphs.runtime.episode import EpisodeRuntime
    from rocket_agent.graphs.runtime.streaming import StreamEvent


class Agent:
    """Plays one episode at a time. Starting another meanwhile, from any thread, raises `InputError`.

    Each part is a `name[:argument]` string or an object. Parts are built on first use, and are kept for later
    episodes until `close`.

    Args:
        stack: `local`, `paper` or `oracle`, which supplies the parts that are omitted.
        graph: A function that returns a changed `build_graph()`, its `module:function` name, or the graph.
        assists: `all`, `none`, or the names of the scripted assists to enable.
        options: The constructor arguments of each named part, by kind.
        prices: The dollars per million input and output tokens, by model name or kind of part.

    Raises:
        InputError: A name is unknown, or an object lacks a method of its protocol.
    """

    def __init__(
        self,
        stack: str = "local",
        *,
        world: str | World | None = None,
        planner: str | Planner | None = None,
        localizer: str | Localizer | None = None,
        tracker: str | Tracker | None = None,
        policy: str | Policy | None = None,
        explorer: str | Explorer | None = None,
        graph: "str | Callable[[], AgentGraph] | AgentGraph | None" = None,
        assists: str | Sequence[str] | None = None,
        options: Mapping[str, Mapping[str, Any]] | None = None,
        prices: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        values = world, planner, localizer, tracker, policy, explorer, find_importable_name(graph) or graph
        parts = {kind: part for kind, part in zip(PART_KINDS, values, strict=True) if part is not None}
        names = {str(kind): part for kind, part in parts.items() if isinstance(part, str)}
        self.settings = Settings.from_choices(stack, options, assists, prices, **names)
        self._part_set = PartSet(self.settings, {kind: parts[kind] for kind in parts if kind not in names})
        self._launcher = EpisodeLauncher(self.settings, self._part_set)
        self.parts = self._part_set.names

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Return the agent that `settings` describes."""
        return cls(
            settings.stack,
            assists=settings.assists,
            options=settings.options,
            prices=settings.prices,
            **settings.parts,
        )

    @classmethod
    def from_run(
        cls,
        folder: str | Path,
        options: Mapping[str, Mapping[str, Any]] | None = None,
        assists: str | Sequence[str] | None = None,
        prices: Mapping[str, tuple[float, float]] | None = None,
        **parts: Any,
    ) -> Self:
        """Return the agent that played the run in `folder`, except for what the other arguments give.

        A part that is replaced loses its recorded options.

        Raises:
            InputError: The run needs an object or a secret that is not passed again.
        """
        metadata = read_run(folder).setup
        overrides = {kind: part for kind, part in parts.items() if part is not None}
        if metadata.working_directory and metadata.working_directory not in sys.path:
            sys.path.append(metadata.working_directory)
        agent = cls(
            metadata.settings.stack,
            assists=metadata.settings.assists if assists is None else assists,
            options=metadata.merge_options(overrides, options),
            prices={**metadata.settings.prices, **(prices or {})},
            **metadata.parts | overrides,
        )
        for name, path in metadata.paths.items():
            kind, _, option = name.partition(".")
            if kind not in overrides and option not in (options or {}).get(kind, {}) and Path(path).exists():
                agent._part_set.paths[name] = path
        return agent

    def run(
        self,
        goal: str | Path | Task,
        seed: int = 0,
        max_ticks: int | None = None,
        out: str | Path | None = None,
        video: VideoMode = True,
        **run_options: Unpack[RunOptions],
    ) -> Result:
        """Play one episode, and return its result.

        Args:
            goal: A goal's text, a task, or a task file. Text names a file only if it ends in `.yaml` or
                `.yml`, so a Python file must be a `Path`.
            seed: Seeds the world and the parts.
            max_ticks: Replaces the task's limit.
            out: A new or empty run directory. With None, nothing is written.
            video: Whether to write `video.mp4` in `out`. With `"deferred"`, the voxel world stores a replay
                log instead, for `runs.deferred_video.ensure_video` to render. Other worlds record.
            run_options: `config`, `on_progress`, `on_event`, `approve`, `guide` and `max_cost`.

        Raises:
            InputError: The task cannot be played. This is raised before any model is loaded.
        """
        return self._launcher.run_goal(goal, seed, max_ticks, out, video, RunHooks.from_options(run_options))

    def stream(
        self,
        goal: str | Path | Task,
        seed: int = 0,
        max_ticks: int | None = None,
        out: str | Path | None = None,
        video: VideoMode = True,
        *,
        frames: bool = False,
        **run_options: Unpack[RunOptions],
    ) -> Iterator["StreamEvent"]:
        """Like `run`, but yield each trace event as its model, and last a `ResultEvent`.

        With `frames`, a `FrameEvent` is yielded for each tick. Closing the iterator interrupts the episode,
        which can then be resumed from `out`.
        """
        from rocket_agent.graphs.runtime.streaming import stream_events

        play = partial(self._launcher.run_goal, goal, seed, max_ticks, out, video)
        return stream_events(play, RunHooks.from_options(run_options), frames)

    def astream(
        self,
        goal: str | Path | Task,
        seed: int = 0,
        max_ticks: int | None = None,
        out: str | Path | None = None,
        video: VideoMode = True,
        *,
        frames: bool = False,
        **run_options: Unpack[RunOptions],
    ) -> AsyncIterator["StreamEvent"]:
        """Like `stream`. The world runs in a worker thread, and async nodes on the caller's event loop."""
        from rocket_agent.graphs.runtime.streaming import astream_events

        play = partial(self._launcher.run_goal, goal, seed, max_ticks, out, video)
        return astream_events(play, RunHooks.from_options(run_options), frames)

    async def arun(
        self,
        goal: str | Path | Task,
        seed: int = 0,
        max_ticks: int | None = None,
        out: str | Path | None = None,
        video: VideoMode = True,
        **run_options: Unpack[RunOptions],
    ) -> Result:
        """Like `run`, without blocking the event loop. Cancelling it interrupts the episode."""
        from rocket_agent.graphs.runtime.streaming import ResultEvent

        events = self.astream(goal, seed, max_ticks, out, video, **run_options)
        (result,) = [event.result async for event in events if isinstance(event, ResultEvent)]
        return result

    def resume(
        self, folder: str | Path, task: Task | None = None, **run_options: Unpack[RunOptions]
    ) -> Result:
        """Continue a killed, interrupted or paused run from its last checkpoint. A finished one is unchanged.

        Args:
            folder: The run directory.
            task: The run's task. Needed only if it held code or secrets that were not stored.
            run_options: As for `run`.

        Raises:
            InputError: The run belongs to an eval or has lost its checkpoints, or this agent differs from the
                run's in more than secrets, connection options and prices.
        """
        return self._launcher.resume_run(folder, task, RunHooks.from_options(run_options))

    def fork(
        self,
        folder: str | Path,
        out: str | Path,
        at: int | None = None,
        max_ticks: int | None = None,
        task: Task | None = None,
        **run_options: Unpack[RunOptions],
    ) -> Result:
        """Continue from a run's checkpoint in a new directory, with this agent's parts.

        Args:
            folder: The source run's directory, which is left unchanged.
            out: A new or empty run directory.
            at: The last checkpoint up to this tick is used. By default, the last of all.
            max_ticks: Replaces the task's limit.
            task: As for `resume`.
            run_options: As for `run`.

        Raises:
            InputError: There is no such checkpoint, or the task cannot be played with these parts.
        """
        hooks = RunHooks.from_options(run_options)
        return self._launcher.fork_run(folder, Path(out), at, max_ticks, task, hooks)

    def episode(
        self, task: Task, seed: int = 0, out: str | Path | None = None, video: bool = True
    ) -> AbstractContextManager["EpisodeRuntime"]:
        """Start an episode for the caller's own code or graph to play through its `context`.

        `task` gives the scene, the tick limit and the conditions, any of which ends the block. Afterwards the
        episode has a `result`. The other arguments are as for `run`.
        """
        return self._launcher.open_episode(task, seed, out, video)

    def create_spare_part(self, kind: PartKind) -> Any:
        """Return a second part of `kind`, whose use does not affect an episode."""
        part = self._part_set.build_part(kind)
        if isinstance(part, Privileged):
            part.attach(self._part_set.get_part("world"))
        return part

    def load_parts(self) -> None:
        """Build every part now, instead of when the first episode starts."""
        self._part_set.load_parts()

    def close(self) -> None:
        """Close the world. During an episode, this takes effect when the episode ends."""
        self._part_set.close_world()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
