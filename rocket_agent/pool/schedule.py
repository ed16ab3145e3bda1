"""Dispatches jobs to workers, and replaces the workers that fail."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.pool.process import JobFailure, Worker, WorkerProcess, WorkerSpec

Job = TypeVar("Job")
MAX_ATTEMPTS = 3  # for a job whose worker is killed by an external signal
_MAX_DEFAULT_WORKERS = 4  # each loads its own models, so memory runs out before cores do


class JobGate(Generic[Job]):
    """Decides about each job when a worker is free for it. Its methods run in the supervising threads."""

    def admit_job(self, job: Job) -> Job | None:
        """Return the job to run in place of `job`, or None to skip it."""
        return job

    def record_value(self, value: Any) -> None:
        """Called with a job's value or `JobFailure`, before its worker takes another."""


@dataclass(frozen=True)
class Pool:
    """Where jobs run. No setting here changes a job's value.

    Attributes:
        workers: The number of processes. The default is one per core: at most four locally, or all of the
            cluster's.
        ray: A Ray cluster's address, or `local` for a private cluster on this machine.
        gpus: The number of GPUs that Ray reserves for each worker.
        patience: The heartbeat timeout of a job, in seconds.
    """

    workers: int | None = None
    ray: str | None = None
    gpus: float = 0.0
    patience: float = 600.0

    def __post_init__(self) -> None:
        if self.gpus and not self.ray:
            raise InputError("--gpus requires --ray. Local workers share this machine's GPUs.")

    def run_jobs(
        self, factory: Callable[[], Worker], jobs: Sequence[Job], gate: JobGate[Job] | None = None
    ) -> Generator[tuple[Job, Any], None, None]:
        """Yield each of `jobs` with its value or a `JobFailure`, in order of completion.

        `factory` builds the worker of each process. It, the jobs and their values are pickled. A job that
        `gate` refuses is not yielded.

        Raises:
            InputError: A worker raised it.
            ServiceError: A worker could not start.
        """
        if not jobs:
            return
        spec = WorkerSpec.from_factory(factory)
        with ExitStack() as stack:
            create_worker: Callable[[], _SupervisedWorker]
            if self.ray:
                from rocket_agent.pool.cluster import RayWorker, connect_to_cluster

                core_count = stack.enter_context(connect_to_cluster(self.ray, self.gpus))
                create_worker = partial(RayWorker, spec, self.patience, self.gpus)
            else:
                core_count = min(os.cpu_count() or 1, _MAX_DEFAULT_WORKERS)
                create_worker = partial(WorkerProcess, spec, self.patience)
            yield from _Dispatcher(create_worker, jobs, gate or JobGate()).dispatch_jobs(
                min(self.workers or core_count, len(jobs))
            )


class _SupervisedWorker(Protocol):
    def start(self) -> JobFailure | None: ...

    def run_job(self, job: Any) -> Any: ...

    def close(self) -> None: ...

    def kill(self) -> None: ...


class _Dispatcher(Generic[Job]):
    """Distributes jobs, with one supervising thread for each worker."""

    def __init__(
        self, create_worker: Callable[[], _SupervisedWorker], jobs: Sequence[Job], gate: JobGate[Job]
    ) -> None:
        self._create_worker, self._gate = create_worker, gate
        self._pending_jobs = deque(jobs)
        self._results: queue.SimpleQueue[tuple[Job, Any] | Exception | None] = queue.SimpleQueue()
        self._workers: set[_SupervisedWorker] = set()
        self._starting_workers: set[_SupervisedWorker] = set()
        self._is_stopped = False
        self._lock = threading.Lock()

    def dispatch_jobs(self, worker_count: int) -> Iterator[tuple[Job, Any]]:
        job_count = len(self._pending_jobs)
        threads = [threading.Thread(target=self._supervise_worker, daemon=True) for _ in range(worker_count)]
        for thread in threads:
            thread.start()
        workers_to_kill = self._workers
        try:
            for _ in range(job_count):
                if isinstance(result := self._results.get(), Exception):
                    raise result
                if result:
                    yield result
            workers_to_kill = self._starting_workers  # the others shut down normally
        finally:
            with self._lock:
                self._is_stopped = True
                for worker in workers_to_kill:
                    worker.kill()
            for thread in threads:
                thread.join()

    def _supervise_worker(self) -> None:
        try:
            worker = None
            while self._pending_jobs:
                # Start the worker first, so that no job waits for one that Ray cannot schedule.
                worker = worker or self._start_worker()
                with self._lock:
                    if not self._pending_jobs:
                        break
                    job = self._gate.admit_job(self._pending_jobs.popleft())
                if job is None:
                    self._results.put(None)
                    continue
                value = worker.run_job(job)
                for _ in range(MAX_ATTEMPTS - 1):
                    if isinstance(value, JobFailure) and value.is_retryable:
                        worker = self._start_worker()
                        value = worker.run_job(job)
                self._gate.record_value(value)
                self._results.put((job, value))
                if isinstance(value, JobFailure):
                    worker = None
            if worker:
                worker.close()
        except Exception as error:
            self._results.put(error)

    def _start_worker(self) -> _SupervisedWorker:
        for _ in range(MAX_ATTEMPTS):
            with self._lock:
                if self._is_stopped:
                    raise ServiceError("The pool has stopped.")
                worker = self._create_worker()
                self._workers.add(worker)
                self._starting_workers.add(worker)
            failure = worker.start()
            with self._lock:
                self._starting_workers.remove(worker)
            if not failure:
                return worker
            if not failure.is_retryable:
                break
        raise ServiceError(f"A worker could not start. {failure and failure.reason}")
