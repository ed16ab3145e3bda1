"""Runs one worker in a child process, which isolates its crashes and hangs.

The supervisor and the child exchange pickles over the child's standard streams, which no other process can
write to.
"""

import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from rocket_agent.errors import InputError, ServiceError

STARTUP_TIMEOUT_SECONDS = 1800  # a first start may download models
_CLOSE_TIMEOUT_SECONDS = 20
_HEARTBEAT_INTERVAL_SECONDS = 0.25
_EXTERNAL_SIGNALS = (9, 15)  # SIGKILL and SIGTERM
# One thread makes floating-point sums reproducible, and keeps workers from competing for cores.
_SINGLE_THREAD_ENVIRONMENT = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA", "OPENCV_FOR")
}


@dataclass(frozen=True)
class JobContext:
    """The resources that the pool provides to one job."""

    temporary_directory: Path  # empty at first, and removed when the job ends
    send_heartbeat: Callable[[], None]  # a job that stops calling it times out


class Worker(Protocol):
    """Built once in each process, so that models stay loaded between jobs."""

    def run_job(self, job: Any, job_context: JobContext) -> Any:
        """Run `job` and return its result. `job_context` sends the heartbeats."""

    def close(self) -> None:
        """Release the worker's resources."""


@dataclass(frozen=True)
class JobFailure:
    """Replaces the value of a job that raised an exception, timed out or lost its process."""

    reason: str
    is_retryable: bool = False  # an external signal killed the process


class WorkerSpec(NamedTuple):
    """What a new interpreter needs to build a worker with this process's module path and directory."""

    pickled_factory: bytes
    module_paths: list[str]
    working_directory: str

    @classmethod
    def from_factory(cls, factory: Callable[[], Worker]) -> "WorkerSpec":
        """Return a spec with the pickled `factory`, `sys.path` and the working directory."""
        return cls(pickle.dumps(factory), [str(Path(path).absolute()) for path in sys.path], str(Path.cwd()))


class WorkerProcess:
    """Supervises a worker process. After a `JobFailure` the process is dead and cannot be reused."""

    def __init__(self, spec: WorkerSpec, heartbeat_timeout: float) -> None:
        self._spec, self._heartbeat_timeout = spec, heartbeat_timeout
        self._temporary_directory = tempfile.mkdtemp(prefix="rocket-agent-")
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-c",
                f"from {__name__} import serve_requests; serve_requests()",
                self._temporary_directory,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _SINGLE_THREAD_ENVIRONMENT,
            start_new_session=True,  # only the supervisor gets SIGINT, and it can kill the whole group
        )
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._read_replies, daemon=True).start()

    def start(self) -> JobFailure | None:
        """Wait until the worker is built. Return None, or the `JobFailure` that prevented it."""
        return self._send_and_wait(self._spec, STARTUP_TIMEOUT_SECONDS)

    def run_job(self, job: Any) -> Any:
        """Run `job`, and return its value or a `JobFailure`.

        Raises:
            InputError: The worker raised it. It would recur for every job.
        """
        return self._send_and_wait((job,), self._heartbeat_timeout)

    def close(self) -> None:
        """Let the worker release its resources, then terminate the process."""
        self._send_message(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_CLOSE_TIMEOUT_SECONDS)
        self.kill()

    def kill(self) -> None:
        """Kill the process group, and remove its temporary directory."""
        if self._stdin.closed:  # already killed, and its PID may have been reused
            return
        _kill_process_group(self._process.pid)
        self._process.wait()
        with suppress(OSError):
            self._stdin.close()
        shutil.rmtree(self._temporary_directory, ignore_errors=True)

    @property
    def _stdin(self) -> IO[bytes]:
        assert self._process.stdin
        return self._process.stdin

    def _send_and_wait(self, request: Any, heartbeat_timeout: float) -> Any:
        self._send_message(request)
        kind, value = "heartbeat", None
        while kind == "heartbeat":
            try:
                kind, value = self._replies.get(timeout=heartbeat_timeout)
            except queue.Empty:
                kind, value = (
                    "failure",
                    JobFailure(f"The worker timed out: no heartbeat for {heartbeat_timeout:g} seconds."),
                )
        if kind != "value":
            self.kill()
        if kind == "input_error":
            raise InputError(value)
        return value

    def _send_message(self, message: Any) -> None:
        with suppress(ValueError):  # closed by `kill` from another thread
            # Pickled twice: a job's modules are importable only after the spec has set `sys.path`.
            _write_message(self._stdin, pickle.dumps(message))

    def _read_replies(self) -> None:
        assert self._process.stdout
        with self._process.stdout as replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(replies))
        status = self._process.wait()
        cause = (
            f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
        )
        self._replies.put(
            ("failure", JobFailure(f"The worker process {cause}.", is_retryable=-status in _EXTERNAL_SIGNALS))
        )


def serve_requests() -> None:
    """Run the child process: build the worker, then execute the jobs read from standard input."""
    temporary_directory = Path(sys.argv[1])
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # keeps printed output out of the replies
    request_queue: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(
        target=_read_requests, args=(requests, request_queue, temporary_directory), daemon=True
    ).start()
    last_heartbeat_time = 0.0

    def send_heartbeat() -> None:
        nonlocal last_heartbeat_time
        if time.monotonic() - last_heartbeat_time > _HEARTBEAT_INTERVAL_SECONDS:
            last_heartbeat_time = time.monotonic()
            _write_message(replies, ("heartbeat", None))

    try:
        worker = _build_worker(pickle.loads(request_queue.get()))
        _write_message(replies, ("value", None))
        while request := pickle.loads(request_queue.get()):
            with tempfile.TemporaryDirectory(dir=temporary_directory) as directory:
                _write_message(
                    replies,
                    ("value", worker.run_job(request[0], JobContext(Path(directory), send_heartbeat))),
                )
        worker.close()
    except InputError as error:
        _write_message(replies, ("input_error", str(error)))
    except ServiceError as error:
        _write_message(replies, ("failure", JobFailure(str(error))))
    except (Exception, SystemExit) as error:
        last_frame = traceback.extract_tb(error.__traceback__)[-1]
        reason = f"{type(error).__name__}: {error} ({Path(last_frame.filename).name}:{last_frame.lineno})"
        _write_message(replies, ("failure", JobFailure(reason)))


def _build_worker(spec: WorkerSpec) -> Worker:
    sys.path += [path for path in spec.module_paths if path not in sys.path]
    with suppress(OSError):  # it may not exist on another node
        os.chdir(spec.working_directory)
    return pickle.loads(spec.pickled_factory)()


def _read_requests(
    requests: IO[bytes], request_queue: queue.SimpleQueue[Any], temporary_directory: Path
) -> None:
    """Put `requests` on `request_queue`. When the supervisor exits, kill this process, even during a job."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            request_queue.put(pickle.load(requests))
    shutil.rmtree(temporary_directory, ignore_errors=True)
    _kill_process_group(os.getpid())


def _write_message(stream: IO[bytes], message: Any) -> None:
    with suppress(BrokenPipeError):  # the reading thread detects a closed peer
        pickle.dump(message, stream)
        stream.flush()


def _kill_process_group(leader_pid: int) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader_pid, signal.SIGTERM)
        else:
            os.killpg(leader_pid, signal.SIGKILL)
