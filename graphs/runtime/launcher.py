"""Starts, resumes and forks episodes: validates the request, prepares the run directory, and plays."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from operator import index
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocket_agent.config.redaction import redact_secrets, register_secrets
from rocket_agent.errors import InputError
from rocket_agent.graphs.runtime.part_set import LOAD_LOCK, PartSet
from rocket_agent.graphs.runtime.run_hooks import RunHooks
from rocket_agent.graphs.runtime.target_checks import create_target_check
from rocket_agent.graphs.runtime.task_resolution import get_task_title, resolve_task
from rocket_agent.parts.specs import get_world_spec
from rocket_agent.runs.deferred_video import can_defer_video, render_video, switch_to_recording
from rocket_agent.runs.files import write_atomically
from rocket_agent.runs.paths import apply_paths
from rocket_agent.runs.recorder import (
    SETTINGS_FILE,
    VIDEO_FILE,
    Recorder,
    RunMetadata,
    VideoMode,
    copy_records,
    find_eval_directory,
    initialize_run_directory,
    lock_run_directory,
    read_run,
    require_unused_directory,
)
from rocket_agent.runs.result import Result
from rocket_agent.runs.resumption import check_option_changes, require_no_progress
from rocket_agent.settings import Settings
from rocket_agent.tasks import Task
from rocket_agent.tasks.files import validate_task
from rocket_agent.tasks.requirements import check_part_requirements, check_policy_requirements

# LangGraph is slow to import, so the methods import what needs it after their input is validated.
if TYPE_CHECKING:
    from langgraph.checkpoint.serde.base import SerializerProtocol

    from rocket_agent.graphs.runtime.episode import EpisodeRuntime


class EpisodeLauncher:
    """Plays episodes with the parts in `part_set`, which `settings` describes."""

    def __init__(self, settings: Settings, part_set: PartSet) -> None:
        self._settings, self._part_set = settings, part_set

    def run_goal(
        self,
        goal: str | Path | Task,
        seed: int,
        max_ticks: int | None,
        out: str | Path | None,
        video: VideoMode,
        hooks: RunHooks,
    ) -> Result:
        """Implement `Agent.run`."""
        with self._part_set.reserve_parts(hooks.cancellation):
            task, seed = resolve_task(goal, max_ticks), index(seed)
            run_directory = None if out is None else Path(out)
            self._validate_request(task, seed, run_directory)
            return self._play_task(task, self._create_metadata(task, seed, video), run_directory, hooks)

    def resume_run(self, directory: str | Path, task: Task | None, hooks: RunHooks) -> Result:
        """Implement `Agent.resume`."""
        run = read_run(directory)
        if run.result and run.result.final:
            return run.result.model_copy(update={"resumed_at": run.result.ticks})
        if run.eval_directory:
            raise InputError(
                f"{directory} is an episode of the eval {run.eval_directory}. Resuming would rewrite it. "
                "Fork it instead, or repeat the eval."
            )
        metadata = run.setup
        for kind, name in redact_secrets(self._part_set.names).items():
            if name != (recorded := redact_secrets(metadata.parts[kind])):
                raise InputError(f"This run's {kind} is {recorded}, not {name}. To change a part, fork it.")
        if self._settings.assists != metadata.settings.assists:
            recorded = ", ".join(metadata.settings.assists) or "none"
            raise InputError(f"This run's assists are {recorded}. To change them, fork it.")
        task = metadata.resolve_task(task)
        _require_steps_or_guide(task, hooks)
        prices = metadata.settings.prices | self._settings.prices
        new_settings: Settings | None = None
        if check_option_changes(metadata.settings, self._settings) or prices != metadata.settings.prices:
            new_settings = self._settings.model_copy(update={"prices": prices})

        from rocket_agent.graphs.runtime.checkpoints import has_checkpoints

        if not has_checkpoints(run.directory):
            require_no_progress(run)
        with self._part_set.reserve_parts():
            self._part_set.paths |= {
                name: path for name, path in metadata.paths.items() if Path(path).exists()
            }
            self._validate_request(task, metadata.seed, None)
            return self._play_task(
                task, metadata, run.directory, hooks, is_resumed=True, new_settings=new_settings
            )

    def fork_run(
        self,
        directory: str | Path,
        out: Path,
        at: int | None,
        max_ticks: int | None,
        task: Task | None,
        hooks: RunHooks,
    ) -> Result:
        """Implement `Agent.fork`."""
        with self._part_set.reserve_parts():
            source = read_run(directory)
            task = resolve_task(source.setup.resolve_task(task), max_ticks)
            _require_steps_or_guide(task, hooks)
            self._validate_request(task, source.setup.seed, out)

            from rocket_agent.graphs.runtime.checkpoints import copy_checkpoints, list_checkpoints

            ticks = [info.tick for info in list_checkpoints(directory) if at is None or info.tick <= at]
            if not ticks:
                raise InputError(f"{directory} has no checkpoint{'' if at is None else f' up to tick {at}'}.")
            if (tick := ticks[-1]) >= task.max_ticks:
                raise InputError(
                    f"The checkpoint at tick {tick} is past the limit of {task.max_ticks} ticks."
                )
            _validate_policy(task, self._part_set.load_parts().policy)  # before anything is written
            metadata = self._create_metadata(task, source.setup.seed, bool(source.setup.video))
            metadata.forked_from = f"{source.directory.absolute()}@{tick}"
            metadata.history = source.setup.get_history(tick)
            # The parts that are kept were imported from there.
            metadata.working_directory = source.setup.working_directory or metadata.working_directory
            with initialize_run_directory(out, metadata):
                copy_checkpoints(source.directory, out, tick, self._create_serializer(task))
                copy_records(source.directory, out)
                if source.setup.video == "deferred" and source.video is None:
                    render_video(source, out / VIDEO_FILE, tick)
            return self._play_task(task, metadata, out, hooks, is_resumed=True)

    @contextmanager
    def open_episode(
        self, task: Task, seed: int, out: str | Path | None, video: bool
    ) -> Iterator["EpisodeRuntime"]:
        """Implement `Agent.episode`."""
        with self._part_set.reserve_parts():
            seed, run_directory = index(seed), None if out is None else Path(out)
            self._validate_request(task, seed, run_directory)

            from rocket_agent.graphs.runtime.episode import EpisodeRuntime

            parts = self._part_set.load_parts()
            metadata = self._create_metadata(task, seed, video).model_copy(update={"task": None})
            recorder = Recorder.start_run(run_directory, metadata) if run_directory else None
            with EpisodeRuntime(
                parts, task, metadata, recorder, RunHooks(on_event=_write_to_stream)
            ) as episode:
                episode.start_episode()
                with episode.judge_outcome(steps_are_evidence=False):
                    yield episode

    def _play_task(
        self,
        task: Task,
        metadata: RunMetadata,
        run_directory: Path | None,
        hooks: RunHooks,
        is_resumed: bool = False,
        new_settings: Settings | None = None,
    ) -> Result:
        """Play `task` from its start or, if `is_resumed`, from the last checkpoint in `run_directory`."""
        from rocket_agent.graphs.runtime.checkpoints import CheckpointStore
        from rocket_agent.graphs.runtime.episode import EpisodeRuntime
        from rocket_agent.graphs.runtime.runner import EpisodeRunner
        from rocket_agent.graphs.tasks.compiler import compile_task

        with LOAD_LOCK:
            task_graph = compile_task(task)
        parts = self._part_set.load_parts()
        _validate_policy(task, parts.policy)
        store = recorder = saved = resumed_at = None
        if hooks.max_cost is not None:
            metadata = metadata.model_copy(update={"max_cost": hooks.max_cost})
        with ExitStack() as stack:
            if run_directory and not is_resumed:
                recorder = Recorder.start_run(run_directory, metadata)
            if run_directory:
                stack.enter_context(lock_run_directory(run_directory))
                serializer = self._create_serializer(task)
                store = stack.enter_context(CheckpointStore.open_for_writing(run_directory, serializer))
            if run_directory and store and is_resumed:
                saved = store.load_last_episode()
                resumed_at, log_sizes = (saved.snapshot.tick, saved.snapshot.log_sizes) if saved else (0, {})
                if metadata.video == "deferred":
                    metadata = switch_to_recording(read_run(run_directory), metadata, resumed_at)
                if new_settings:
                    metadata = metadata.replace_settings(new_settings, resumed_at)
                if new_settings or hooks.max_cost is not None:
                    write_atomically(run_directory / SETTINGS_FILE, metadata.to_json())
                recorder = Recorder.resume_run(run_directory, resumed_at, log_sizes, bool(metadata.video))
            with EpisodeRuntime(parts, task, metadata, recorder, hooks) as episode:
                episode.resumed_at = resumed_at
                EpisodeRunner(episode, task_graph, store, hooks).play_episode(saved)
        return episode.result

    def _validate_request(self, task: Task, seed: int, run_directory: Path | None) -> None:
        if seed < 0:
            raise InputError(f"seed must not be negative, but is {seed}.")
        if run_directory is not None and (eval_directory := find_eval_directory(run_directory)):
            raise InputError(
                f"{run_directory} would count as an episode of the eval {eval_directory}. "
                "Choose another directory."
            )
        validate_task(task, task.name)
        self._register_secrets(task)
        part_set, world = self._part_set, self._part_set.get_part("world")
        get_world_spec(world).validate_geometry()
        settings = apply_paths(self._settings, part_set.paths)
        check_target = create_target_check(
            settings, part_set.built_parts.get("localizer"), world, policy=part_set.built_parts.get("policy")
        )
        if unmet := check_part_requirements(
            task, world, partial(part_set.get_part, "planner"), [seed], check_target
        ):
            raise InputError("\n".join(requirement.message for requirement in unmet))
        if run_directory is not None:
            require_unused_directory(run_directory)
        part_set.validate_options()

    def _register_secrets(self, task: Task) -> dict[str, str]:
        """Mask the secrets of the settings and of `task` from now on, and return them by label."""
        arguments = {"steps": [step.arguments for _, step in task.walk_steps()]}
        secrets = register_secrets(arguments, keep_plain_keys=True)
        return secrets | register_secrets(self._settings.parts | {"options": self._settings.options})

    def _create_serializer(self, task: Task) -> "SerializerProtocol":
        from rocket_agent.graphs.loop.serialization import StateSerializer
        from rocket_agent.graphs.runtime.secret_masking import SecretMaskingSerializer

        state_schema = self._part_set.get_part("graph").builder.state_schema
        return SecretMaskingSerializer(StateSerializer(state_schema), self._register_secrets(task))

    def _create_metadata(self, task: Task, seed: int, video: VideoMode) -> RunMetadata:
        part_names = self._part_set.names
        if video == "deferred" and not can_defer_video(self._part_set.get_part("world"), part_names["world"]):
            video = True
        return RunMetadata.from_settings(
            self._settings,
            part_names,
            goal=get_task_title(task),
            task=task,
            seed=seed,
            video=video,
            working_directory=str(Path.cwd()),
            paths=self._part_set.paths,
        )


def _write_to_stream(line: dict[str, Any]) -> None:
    """Write a line of the trace to the `custom` stream of the graph that is running, if there is one."""
    from langgraph.config import get_stream_writer

    with suppress(RuntimeError, KeyError):  # outside a runnable, or in one that is not a graph
        get_stream_writer()(line)


def _validate_policy(task: Task, policy: object) -> None:
    if unmet := check_policy_requirements(task, policy):
        raise InputError("\n".join(requirement.message for requirement in unmet))


def _require_steps_or_guide(task: Task, hooks: RunHooks) -> None:
    if not task.graph and hooks.guide is None:
        raise InputError("This run has no steps for the agent. Continue it in `rocket-agent studio`.")
