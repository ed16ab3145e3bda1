"""Runs workers on a Ray cluster. Each actor supervises one worker process, as the local pool does."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.pool.process import JobFailure, WorkerProcess, WorkerSpec

_REAL_HOME_VARIABLE = "ROCKET_AGENT_REAL_HOME"


def create_local_cluster_environment(home_directory: Path) -> dict[str, str]:
    """Return environment variables that confine a new cluster to loopback, with `home_directory` as HOME."""
    # Ray queries cloud metadata services unless this file exists, even with usage statistics disabled.
    (home_directory / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home_directory),
        _REAL_HOME_VARIABLE: str(Path.home()),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this binds it to loopback
    }


@contextmanager
def connect_to_cluster(address: str, gpus: float) -> Iterator[int]:
    """Connect to the cluster at `address`, or start a private one for `local`, and yield its CPU count.

    Raises:
        InputError: Ray is not installed, or the cluster has fewer than `gpus` GPUs.
        ServiceError: The cluster is unreachable.
    """
    with ExitStack() as stack:
        options = {}
        if address == "local":
            home_directory = stack.enter_context(tempfile.TemporaryDirectory())
            stack.enter_context(_override_environment(create_local_cluster_environment(Path(home_directory))))
            options = {"include_dashboard": False}
        try:
            import ray
        except ImportError:
            raise InputError("Ray is not installed. Install this project with its `ray` extra.") from None
        try:
            ray.init(address, logging_level="ERROR", **options)
        except (ConnectionError, ValueError) as error:
            raise ServiceError(f"Cannot reach the Ray cluster at {address}: {error}") from error
        stack.callback(ray.shutdown)
        resources = ray.cluster_resources()
        if gpus > resources.get("GPU", 0):
            raise InputError(f"--gpus {gpus:g} for each worker exceeds the cluster's GPU count.")
        yield max(1, int(resources.get("CPU", 0)))


@contextmanager
def _override_environment(variables: dict[str, str]) -> Iterator[None]:
    original = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(original)


class _Supervisor(WorkerProcess):
    def __init__(self, spec: WorkerSpec, heartbeat_timeout: float) -> None:
        if home_directory := os.environ.get(_REAL_HOME_VARIABLE):  # models are cached there
            os.environ["HOME"] = home_directory
        super().__init__(spec, heartbeat_timeout)


class RayWorker:
    """A `WorkerProcess` in a Ray actor, on any node with a free CPU and `gpus` free GPUs."""

    def __init__(self, spec: WorkerSpec, heartbeat_timeout: float, gpus: float) -> None:
        import ray

        self._actor = ray.remote(num_cpus=1, num_gpus=gpus)(_Supervisor).remote(spec, heartbeat_timeout)
        self._is_alive = True

    def start(self) -> JobFailure | None:
        return self._wait_for_reply(self._actor.start.remote())

    def run_job(self, job: Any) -> Any:
        """Run `job` on the actor, and wait for its reply."""
        return self._wait_for_reply(self._actor.run_job.remote(job))

    def close(self) -> None:
        """Close the actor's worker, then kill the actor."""
        self._wait_for_reply(self._actor.close.remote())
        self.kill()

    def kill(self) -> None:
        """Kill the actor without closing its worker. Idempotent."""
        import ray

        if self._is_alive:
            self._is_alive = False
            ray.kill(self._actor)

    def _wait_for_reply(self, reply: Any) -> Any:
        import ray

        try:
            value = ray.get(reply)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            value = JobFailure(f"Ray lost its worker ({type(error).__name__}).", is_retryable=True)
        if isinstance(value, JobFailure):
            self.kill()  # frees its core for the replacement
        return value
