"""`rocket-agent studio` in a terminal."""

import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from support.studio import TWO_LOGS
from websockets.sync.client import connect

from rocket_agent import Agent
from rocket_agent.cli import main
from rocket_agent.runs.recorder import read_run


def get_error_output(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(["studio", *map(str, arguments)])
    assert exit_info.value.code == 2
    return capsys.readouterr().err


def test_missing_dependency_error_names_the_extra(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'needs uvicorn. Run: pip install "rocket-agent[studio]"' in get_error_output(capsys)


def test_used_port_and_missing_directory_errors(capsys, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"port {port}: Address already in use" in get_error_output(
            capsys, "--port", port, "--runs", tmp_path
        )
    assert "no directory of tasks" in get_error_output(
        capsys, "--tasks", tmp_path / "absent", "--runs", tmp_path
    )


def test_sigint_leaves_a_resumable_run(tmp_path):
    command = [sys.executable, "-m", "rocket_agent.cli", "studio", "--stack", "oracle", "--port", "0"]
    with subprocess.Popen(
        command, cwd=tmp_path, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            url, token = re.search(
                r"(http://127\.0\.0\.1:\d+)/\?token=(\S+)", process.stdout.readline()
            ).groups()
            form = {"yaml": TWO_LOGS + "goal: oak log"}
            httpx.post(
                f"{url}/api/live/start?token={token}", json=form, headers={"Origin": url}, trust_env=False
            ).raise_for_status()
            with connect(f"ws{url[4:]}/api/live?token={token}", origin=url, proxy=None) as websocket:
                websocket.send("next")
                while isinstance(websocket.recv(timeout=120), str):  # until the first frame
                    websocket.send("next")
                process.send_signal(signal.SIGINT)
                _, error_output = process.communicate(timeout=120)
        finally:
            process.kill()
    (directory,) = (tmp_path / "runs").iterdir()
    assert (process.returncode, error_output) == (
        130,
        f"The run in {directory} is stopped, and can be resumed.\n",
    )
    assert read_run(directory).result.reason == "interrupted"
    assert not any(token.encode() in path.read_bytes() for path in directory.iterdir())
    with Agent.from_run(directory) as agent:
        assert agent.resume(directory).outcome == "success"
