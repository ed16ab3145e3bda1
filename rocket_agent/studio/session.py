"""The state of one studio: its run store, its catalog and at most one live run."""

from contextlib import suppress
from threading import Lock

from rocket_agent.errors import InputError
from rocket_agent.studio.catalog import Catalog
from rocket_agent.studio.live import LiveRun
from rocket_agent.studio.run_requests import ForkRequest, NewRunRequest, ResumeRequest
from rocket_agent.studio.run_store import RunStore
from rocket_agent.studio.state_publisher import StatePublisher


class Session:
    def __init__(self, run_store: RunStore, catalog: Catalog) -> None:
        self.run_store, self.catalog, self.publisher = run_store, catalog, StatePublisher()
        self._latest_run: LiveRun | None = None
        self._start_lock = Lock()

    def get_live_run(self, run_number: int | None = None) -> LiveRun:
        """Return the live run. Raises `InputError` if there is none, or if its number is not `run_number`."""
        run = self._latest_run
        if run is None or run.has_ended:
            raise InputError("No run is in progress.")
        if run_number not in (None, run.number):
            raise InputError("That run has ended, and another is in progress.")
        return run

    def cancel_run(self, run_number: int) -> None:
        """Stop the run `run_number`, unless it has already ended or been refused."""
        with suppress(InputError):
            self.get_live_run(run_number).commands.stop_run()

    def start_run(self, request: NewRunRequest | ForkRequest | ResumeRequest) -> int:
        """Start the run of `request`, and return its number. It can still be refused while its parts load.

        Raises:
            InputError: Another run is in progress, or `request` is invalid.
        """
        with self._start_lock:
            if self._latest_run:
                if not (self._latest_run.has_ended or self._latest_run.commands.is_stopping):
                    raise InputError("A run is in progress. Stop it first.")
                self._latest_run.thread.join()  # wait for its final state update
            launch, number = (
                request.create_launch(self.run_store, self.catalog),
                self.publisher.latest_update.version,
            )
            name = self.run_store.get_run_name(launch.directory)
            self.publisher.reset(number=number, name=name, status="loading", **launch.describe_run())
            self._latest_run = run = LiveRun(launch, self.publisher, number)
            run.commands.set_pacing(request.paced)
            run.thread.start()
            return number

    def close(self) -> LiveRun | None:
        """Stop the run in progress, if there is one, and return it once it is stored."""
        with self._start_lock:
            if self._latest_run is None or self._latest_run.has_ended:
                return None
            self._latest_run.commands.stop_run()
            self._latest_run.thread.join()
            return self._latest_run
