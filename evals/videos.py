"""Selects stored episodes whose videos were deferred, and renders those videos on a worker pool."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.evals.store import EpisodeKey, EvalStore, Results
from rocket_agent.pool import JobContext, JobFailure, Pool
from rocket_agent.runs.deferred_video import ensure_video, has_pending_video
from rocket_agent.runs.recorder import read_run

FAILURE_VIDEOS_PER_TASK = 2
_FAILURE_OUTCOMES = ("failure", "timeout")


def select_sample_failures(results: Results) -> list[EpisodeKey]:
    """Return the `FAILURE_VIDEOS_PER_TASK` shortest failures or timeouts of each task in `results`."""
    keys_by_task = defaultdict(list)
    for key in sorted(results, key=lambda key: (results[key].ticks, key)):
        if results[key].outcome in _FAILURE_OUTCOMES:
            keys_by_task[key.task].append(key)
    return [key for keys in keys_by_task.values() for key in keys[:FAILURE_VIDEOS_PER_TASK]]


def select_episode_directories(stores: Sequence[EvalStore], selectors: Iterable[str]) -> list[Path]:
    """Return the directories of the episodes in `stores` that match any of `selectors`.

    A selector is `TASK/SEED`, `TASK`, `failures` (which includes timeouts) or `all`, in any case.

    Raises:
        InputError: A selector is none of these, or names an episode that is not stored.
    """
    groups: dict[str, list[Path]] = {"all": [], "failures": []}
    task_groups = defaultdict(list)
    for store in stores:
        for key, result in store.load_results().items():
            directory, task = store.get_episode_directory(key), key.task.lower()
            groups["all"].append(directory)
            if result.outcome in _FAILURE_OUTCOMES:
                groups["failures"].append(directory)
            for name in (task, f"{task}/{key.seed}"):
                task_groups[name].append(directory)
    groups |= task_groups
    directories = []
    for selector in selectors:
        if (name := selector.strip().strip("/").lower()) not in groups:
            raise make_unknown_name_error("episode", selector, groups)
        directories += groups[name]
    return list(dict.fromkeys(directories))


def list_pending_videos(directories: Iterable[Path]) -> list[Path]:
    """Return those of the run `directories` whose videos are deferred and not rendered yet."""
    pending_directories = []
    for directory in directories:
        with suppress(InputError):  # the episode of a crashed worker has only a result
            if has_pending_video(read_run(directory)):
                pending_directories.append(directory)
    return pending_directories


def render_videos(directories: Sequence[Path], pool: Pool) -> Iterator[tuple[Path, str | None]]:
    """Render the video of each of the run `directories`. Yield each with None or the reason that it failed.

    The workers of a Ray `pool` need not share this machine's disk, so local ones are used instead.
    """
    local_pool = Pool(patience=pool.patience) if pool.ray else pool
    with closing(local_pool.run_jobs(_VideoWorker, directories)) as outcomes:
        for directory, outcome in outcomes:
            yield directory, outcome.reason if isinstance(outcome, JobFailure) else outcome


class _VideoWorker:
    def run_job(self, job: Path, job_context: JobContext) -> str | None:
        try:
            ensure_video(job, job_context.send_heartbeat)
        except InputError as error:  # it concerns only this episode, and raising it would stop the pool
            return str(error)
        return None

    def close(self) -> None:
        pass
