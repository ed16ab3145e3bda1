"""Runs a generator of training examples on worker processes."""

import multiprocessing
import os
import queue
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from multiprocessing.queues import Queue
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np

from rocket_agent.errors import ServiceError

ChunkGenerator: TypeAlias = Callable[[int], Iterator[np.ndarray]]  # from a seed to arrays of examples
# Returns the next chunk. If its argument, `should_wait`, is False and no chunk is ready, it returns None.
ChunkReader: TypeAlias = Callable[[bool], np.ndarray | None]

_QUEUED_CHUNKS_PER_WORKER = 16
_MAX_CONSECUTIVE_FAILURES = 10


def _derive_seed(*entropy: int) -> int:
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


def _run_worker(generate_chunks: ChunkGenerator, seed: int, directory: Path, paths: "Queue[Path]") -> None:
    """Pass chunks through files, so that the learner needs no reader thread, which would hold the GIL."""
    cv2.setNumThreads(1)
    file_indices, parent = count(), multiprocessing.parent_process()
    restarts, failure_count = count(), 0
    while failure_count < _MAX_CONSECUTIVE_FAILURES:
        try:
            for chunk in generate_chunks(_derive_seed(seed, next(restarts))):
                failure_count = 0
                np.save(path := directory / f"{os.getpid()}-{next(file_indices)}.npy", chunk)
                while paths.full() and parent and parent.is_alive():
                    parent.join(0.05)
                if parent and not parent.is_alive():
                    return
                paths.put(path)
        except KeyboardInterrupt:
            return
        except Exception:  # an error in one random scene must not end a long run
            traceback.print_exc()
        failure_count += 1


@contextmanager
def open_sample_stream(
    generate_chunks: ChunkGenerator, seed: tuple[int, ...], worker_count: int
) -> Iterator[ChunkReader]:
    """Start `worker_count` processes that run `generate_chunks`, with seeds derived from `seed`.

    With no workers, the reader runs the generator itself, and the sequence is deterministic. The reader
    raises `ServiceError` if a worker has exited.
    """
    if not worker_count:
        chunks = generate_chunks(_derive_seed(*seed))
        yield lambda should_wait: next(chunks)
        return
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # inherited by the workers, which have a core each
    context = multiprocessing.get_context("spawn")
    paths: Queue[Path] = context.Queue(_QUEUED_CHUNKS_PER_WORKER * worker_count)

    def read_chunk(should_wait: bool) -> np.ndarray | None:
        while all(worker.is_alive() for worker in workers):
            with suppress(queue.Empty):
                chunk = np.load(path := paths.get(should_wait, timeout=1))
                path.unlink()
                return chunk
            if not should_wait:
                return None
        raise ServiceError("A process that generates training examples has exited.")

    with tempfile.TemporaryDirectory() as directory:
        arguments = [
            (generate_chunks, _derive_seed(*seed, index), Path(directory), paths)
            for index in range(worker_count)
        ]
        workers = [context.Process(target=_run_worker, args=values, daemon=True) for values in arguments]
        for worker in workers:
            worker.start()
        try:
            yield read_chunk
        finally:
            for worker in workers:
                worker.terminate()
                worker.join()
