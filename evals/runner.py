"""Runs a suite's episodes on a worker pool, and stores each one when it finishes."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Self

from rocket_agent import registry
from rocket_agent.errors import InputError
from rocket_agent.evals.budget import CostBudget
from rocket_agent.evals.input_tracking import LoadedInputs
from rocket_agent.evals.pages import EPISODE_PAGE, render_episode_page
from rocket_agent.evals.scores import Scores, compute_scores
from rocket_agent.evals.store import EpisodeKey, EvalStore
from rocket_agent.evals.suite import Suite
from rocket_agent.evals.videos import list_pending_videos, render_videos, select_sample_failures
from rocket_agent.evals.worker import AgentWorker, EpisodeJob
from rocket_agent.graphs.runtime.target_checks import create_target_check
from rocket_agent.pool import JobContext, JobFailure, Pool
from rocket_agent.runs.recorder import VideoMode
from rocket_agent.runs.result import Result
from rocket_agent.settings import Settings
from rocket_agent.tasks.requirements import find_unmet_requirements


class EpisodeWorker(AgentWorker):
    """Returns each run directory's files as bytes, so that the nodes of a cluster need no shared disk."""

    def __init__(self, settings: Settings, video: VideoMode) -> None:
        super().__init__(settings)
        self._video = video

    def run_job(
        self, job: EpisodeJob, job_context: JobContext
    ) -> tuple[Result, dict[str, bytes], LoadedInputs]:
        """Play the episode of `job`, and return its result, its run files and its tracked inputs."""
        run_directory = job_context.temporary_directory
        result = self.run_episode(job.task, job.seed, job_context, run_directory, self._video, job.max_cost)
        if result.outcome == "error":
            self.replace_agent()
        files = {path.name: path.read_bytes() for path in run_directory.iterdir() if path.is_file()}
        return result, files, self.input_tracker.collect_inputs(run_directory)


class Evaluation:
    """The evaluation of one agent on one suite. Create it with `open`."""

    def __init__(self, store: EvalStore, suite: Suite, settings: Settings) -> None:
        self.store, self._suite, self._settings = store, suite, settings
        # Ordered by seed, so that an interrupted eval covers all tasks evenly.
        episodes = {
            EpisodeKey(task.name, seed): EpisodeJob(task, seed)
            for seed in suite.seeds
            for task in map(suite.assign_seed_offset, suite.tasks)
        }
        self._results = store.load_reusable_results(episodes)
        self.reused_count = len(self._results)
        self.pending_jobs = [episode for key, episode in episodes.items() if key not in self._results]

    @classmethod
    @contextmanager
    def open(cls, folder: Path | str, suite: Suite, settings: Settings) -> Iterator[Self]:
        """Lock the output directory `folder`, and yield the evaluation of `settings` on `suite`.

        Episodes that it already contains are reused.

        Raises:
            InputError: The inputs are invalid or differ from the stored ones. Nothing has been written.
        """
        cls.check_inputs(suite, settings)
        with EvalStore.open_for_writing(Path(folder), suite, settings) as store:
            yield cls(store, suite, settings)

    @staticmethod
    def check_inputs(suite: Suite, settings: Settings) -> None:
        """Raise `InputError` if an option in `settings` is invalid or its parts cannot run `suite`."""
        for kind, options in settings.options.items():
            registry.bind_options(kind, settings.parts[kind], options)
        check_target = create_target_check(settings)
        tasks = map(suite.assign_seed_offset, suite.tasks)
        errors = [
            f"{task.name}: {requirement.message}"
            for task, requirement in find_unmet_requirements(tasks, settings, suite.seeds, check_target)
        ]
        if errors:
            raise InputError("\n".join(["These parts cannot run every task.", *errors]))

    def play(
        self,
        pool: Pool,
        video: bool | None = None,
        on_render: Callable[[int], object] = lambda count: None,
        budget: CostBudget | None = None,
    ) -> Iterator[tuple[EpisodeKey, Result]]:
        """Run the pending episodes on `pool`, and yield each one's key and result once it is stored.

        Args:
            pool: Where the episodes run.
            video: True gives every episode a video, and False none. With None, the voxel world stores replay
                logs, from which a few failures of each task are rendered at the end. Other worlds record.
            on_render: Called with the number of videos to render, before they are rendered.
            budget: Once it is spent, the remaining episodes are not run.

        Raises:
            InputError: A worker rejected the settings, or loaded other inputs than the earlier episodes.
            ServiceError: A worker could not start.
        """
        yield from self._run_episodes(pool, "deferred" if video is None else video, budget)
        if video is False:
            return
        keys = list(self._results) if video else select_sample_failures(self._results)
        if directories := list_pending_videos(map(self.store.get_episode_directory, keys)):
            on_render(len(directories))
            for directory, error in render_videos(directories, pool):
                if error:  # the episode's verdict is unaffected
                    logging.getLogger(__name__).warning("%s has no video. %s", directory, error)

    def _run_episodes(
        self, pool: Pool, video: VideoMode, budget: CostBudget | None
    ) -> Iterator[tuple[EpisodeKey, Result]]:
        episodes, self.pending_jobs = self.pending_jobs, []
        redacted_tasks = {task.name: task for task in self.store.manifest.tasks}
        with closing(
            pool.run_jobs(partial(EpisodeWorker, self._settings, video), episodes, budget)
        ) as finished:
            for episode, value in finished:
                key = EpisodeKey(episode.task.name, episode.seed)
                if isinstance(value, JobFailure):
                    result, files = self._create_error_result(episode, value), {}
                else:
                    result, files, loaded_inputs = value
                    self.store.record_inputs(loaded_inputs)
                result = result.redact_secrets().model_copy(update={"folder": None})
                self.store.save_episode(
                    key,
                    result,
                    files
                    | {
                        EPISODE_PAGE: render_episode_page(self.store, redacted_tasks[key.task], result, files)
                    },
                )
                self._results[key] = result
                yield key, result

    def compute_scores(self) -> Scores:
        """Return the scores of the suite's tasks and seeds, ignoring other stored episodes."""
        return compute_scores(
            self.store.manifest.model_copy(update={"tasks": self._suite.tasks}), self._results
        )

    def _create_error_result(self, episode: EpisodeJob, failure: JobFailure) -> Result:
        return Result(
            goal=episode.task.name,
            seed=episode.seed,
            outcome="error",
            reason=failure.reason,
            ticks=0,
            seconds=0,
            inventory={},
            parts=self._settings.parts,
            assists=list(self._settings.assists),
            privileged=False,
            tracker_frames=0,
        )
