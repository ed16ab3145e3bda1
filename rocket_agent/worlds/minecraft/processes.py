"""Child processes that cannot outlive this one."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

# The watchdog is the process group's leader. It waits for EOF on stdin, which occurs however this process
# exits, SIGKILL included. The delay after SIGTERM lets Xvfb remove its lock file.
WATCHDOG_SCRIPT = 'trap "" TERM HUP; read -r _; kill -TERM 0; sleep 0.2; rm -rf -- "$0"; kill -KILL 0'
TAIL_BYTES, TAIL_LINES = 2000, 12
MAX_LOG_BYTES = 2**20


class ProcessGroup:
    """Processes, their descendants and a temporary directory, all removed on `close` or when this process
    exits.
    """

    def __init__(self) -> None:
        self.temporary_directory = Path(tempfile.mkdtemp(prefix="rocket-agent-minecraft-"))
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", WATCHDOG_SCRIPT, self.temporary_directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._processes: list[subprocess.Popen[bytes]] = []

    def start_process(
        self,
        name: str,
        command: Sequence[str],
        *,
        working_directory: Path,
        environment: Mapping[str, str],
        pass_fds: Sequence[int] = (),
    ) -> subprocess.Popen[bytes]:
        """Start `command` with an empty stdin, and with its output redirected to `get_log_path(name)`."""
        with self.get_log_path(name).open("ab") as log:  # appending permits `truncate_log`
            process = subprocess.Popen(
                command,
                cwd=working_directory,
                env={**os.environ, "TMPDIR": str(self.temporary_directory), **environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=pass_fds,
                process_group=self._watchdog.pid,
            )
        self._processes.append(process)
        return process

    def get_log_path(self, name: str) -> Path:
        """Return the path of the log file of the process `name`."""
        return self.temporary_directory / f"{name}.log"

    def truncate_log(self, name: str) -> None:
        """Discard all but the tail of the log of process `name`, if it exceeds `MAX_LOG_BYTES`."""
        if (path := self.get_log_path(name)).stat().st_size > MAX_LOG_BYTES:
            path.write_bytes(self._read_log_tail(name))

    def format_log_tail(self, name: str) -> str:
        """Return the last output lines of process `name`, formatted as a suffix for an error message."""
        lines = self._read_log_tail(name).decode(errors="replace").strip().splitlines()[-TAIL_LINES:]
        return "\n  ".join([f"\nThe {name}'s last output:", *lines]) if lines else ""

    def close(self) -> None:
        """Wait for the watchdog to exit, then kill and reap each process."""
        self._watchdog.communicate()
        for process in self._processes:
            process.kill()
            process.wait()

    def _read_log_tail(self, name: str) -> bytes:
        with self.get_log_path(name).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
            return log.read()
