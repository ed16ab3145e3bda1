"""The connection to a simulator's client, which runs `client.py` in another Python environment.

A request is one line of JSON. A reply is one line of JSON and then, unless it is an error, a raw RGB frame.
"""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rocket_agent.errors import ServiceError
from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Frame
from rocket_agent.worlds.minecraft.loopback import build_loopback_agent, is_bound_to_all_interfaces
from rocket_agent.worlds.minecraft.processes import ProcessGroup
from rocket_agent.worlds.minecraft.simulators import Simulator

CLIENT_SCRIPT = Path(__file__).with_name("client.py")
ENGINE_READY = b"CLIENT enter state: DORMANT"
# Patterns in a failed engine's output, and the cause that each indicates.
FAILURE_CAUSES = {
    "UnsupportedClassVersionError": "It was built for another version of Java.",
    "GLFW": "It could not open a window: the display is missing or has no OpenGL.",
    "xvfb-run: error": "Xvfb did not start.",
    "OutOfMemoryError": "Java ran out of memory.",
    "Invalid or corrupt jarfile": "Its jar is damaged: delete it and run `rocket-agent setup` again.",
}


class Bridge:
    """A client process and, unless `port` is given, its engine process. Any failure terminates both."""

    def __init__(self, simulator: Simulator, port: int | None, display: str | None, timeout: float) -> None:
        if missing_dependencies := list(
            simulator.find_missing_dependencies(engine=port is None, display=display)
        ):
            raise ServiceError("\n".join(map(str, missing_dependencies)))
        self._simulator = simulator
        self._engine: subprocess.Popen[bytes] | None = None
        self._processes = ProcessGroup()
        self._socket, client_socket = socket.socketpair()
        self._replies = self._socket.makefile("rb")
        self.is_open = True
        with client_socket, self._close_on_failure():
            self._port = port or self._start_engine(display, timeout)
            arguments = map(str, (simulator.python, "-I", CLIENT_SCRIPT, simulator.name, self._port))
            self._processes.start_process(
                "client",
                [*arguments, str(client_socket.fileno())],
                working_directory=self._processes.temporary_directory,
                environment={"OMP_NUM_THREADS": "1"},
                pass_fds=[client_socket.fileno()],
            )

    def call_client(self, method: str, timeout: float, **arguments: Any) -> tuple[dict[str, Any], Frame]:
        """Call the client's `method` ("reset" or "step") with `arguments`. Return its report and the frame.

        Raises:
            ServiceError: The client failed, or did not reply within `timeout` seconds.
        """
        frame = np.empty((FRAME_HEIGHT, FRAME_WIDTH, 3), np.uint8)
        with self._close_on_failure():
            if self._engine:  # MineRL's prints a line for each statistic on every tick
                self._processes.truncate_log("engine")
            self._socket.settimeout(timeout)
            try:
                self._socket.sendall(json.dumps([method, arguments]).encode() + b"\n")
                report = json.loads(self._replies.readline())
                if "error" in report:
                    raise self._make_service_error(f"failed to {method}: {report['error']}")
                if self._replies.readinto(frame.data) < frame.nbytes:
                    raise EOFError
            except TimeoutError:
                option = "start_timeout" if method == "reset" else "step_timeout"
                raise self._make_service_error(
                    f"did not {method} within {timeout:g} s (world.{option})."
                ) from None
            except (OSError, EOFError, json.JSONDecodeError):
                raise self._make_service_error(
                    f"lost its client.{self._processes.format_log_tail('client')}"
                ) from None
        return report, frame

    def close(self) -> None:
        """Close the socket and terminate the processes. Idempotent."""
        if self.is_open:
            self.is_open = False
            self._replies.close()
            self._socket.close()
            self._processes.close()

    def _start_engine(self, display: str | None, timeout: float) -> int:
        # The clients can also start it, but in a separate session, where it would outlive a crash of this
        # process.
        directory = self._processes.temporary_directory
        agent_jar, port = build_loopback_agent(directory), _find_free_port()
        self._engine = self._processes.start_process(
            "engine",
            self._simulator.build_engine_command(port, display, agent_jar)
            + self._simulator.build_engine_options(directory),
            working_directory=self._simulator.prepare_working_directory(directory),
            environment={"DISPLAY": display} if display else {},
        )
        deadline = time.monotonic() + timeout
        while ENGINE_READY not in self._processes.get_log_path("engine").read_bytes():
            if self._engine.poll() is not None:
                raise self._make_service_error("could not start its engine.")
            if time.monotonic() > deadline:
                raise self._make_service_error(
                    f"did not start its engine within {timeout:g} s (world.start_timeout)."
                )
            time.sleep(0.1)
        if is_bound_to_all_interfaces(port):
            raise self._make_service_error(
                f"stopped its engine, which bound port {port} on every network interface. To accept that, "
                "start the engine yourself and set world.port."
            )
        return port

    def _make_service_error(self, description: str) -> ServiceError:
        message = f"{self._simulator.title} {description}"
        if self._engine is None:
            return ServiceError(message)
        if (status := self._engine.poll()) is not None:
            message += f" The engine exited with status {status}."
            output = self._processes.get_log_path("engine").read_text(errors="replace")
            message += "".join(f" {cause}" for pattern, cause in FAILURE_CAUSES.items() if pattern in output)
        return ServiceError(message + self._processes.format_log_tail("engine"))

    @contextmanager
    def _close_on_failure(self) -> Iterator[None]:
        """Close on any exception, even an interrupt: the next reply would belong to the wrong request."""
        try:
            yield
        except BaseException:
            self.close()
            raise


def _find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
