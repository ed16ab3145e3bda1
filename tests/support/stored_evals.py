"""Eval directories with given results, written through `EvalStore`."""

from pathlib import Path

from rocket_agent.evals import EvalStore, Suite
from rocket_agent.evals.store import EpisodeKey
from rocket_agent.runs.result import Result
from rocket_agent.settings import Settings
from rocket_agent.tasks import Task

OUTCOMES = {"S": "success", "F": "failure", "T": "timeout", "E": "error", "U": "unverified"}


def make_result(seed: int, outcome: str, **fields) -> Result:
    defaults = {"goal": "stick", "ticks": 100, "seconds": 1.0, "inventory": {}, "tracker_frames": 0}
    return Result(seed=seed, outcome=outcome, parts=Settings().parts, privileged=False, **defaults | fields)


def write_eval(directory: Path, episodes: dict[str, str | list[Result]], tasks=(), **settings) -> EvalStore:
    """Write an eval. `episodes` maps a task to results, or to one letter of `OUTCOMES` per seed from 0."""
    tasks_by_name = {name: Task(name=name, goal="stick") for name in episodes} | {
        task.name: task for task in tasks
    }
    with EvalStore.open_for_writing(
        directory, Suite("made up", tuple(tasks_by_name.values())), Settings(**settings)
    ) as store:
        for name, results in episodes.items():
            for seed, result in enumerate(results):
                result = make_result(seed, OUTCOMES[result]) if isinstance(result, str) else result
                store.save_episode(EpisodeKey(name, result.seed), result, {})
    return store
