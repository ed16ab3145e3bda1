"""`doctor` reports missing dependencies, and contacts only the servers that the user specifies."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants as hub

from rocket_agent.cli import main

MOLMO = "allenai/Molmo-7B-D-0924"


def run_doctor(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(["doctor", "--json", *arguments])
    output = capsys.readouterr()
    assert "sk-secret" not in output.out + output.err
    findings = {}
    for finding in json.loads(output.out)["findings"]:
        findings.setdefault(finding["check"].split()[0], f"{finding['verdict']}: {finding['detail']}")
    return exit_info.value.code, findings


@pytest.fixture
def resolved_hosts(tmp_path, monkeypatch):
    """No simulator, weights or key. Returns the hosts that were looked up, none of which is reached."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(hub, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    hosts = []

    def record_host_lookup(host, *_, **__):
        hosts.append(host)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", record_host_lookup)
    return hosts


def test_paper_stack_reports_missing_dependencies(resolved_hosts, capsys):
    status, findings = run_doctor(capsys, "--stack", "paper")
    assert status == 1
    assert "`rocket-agent setup minestudio`" in findings["world"]
    assert findings["planner"].startswith("failed") and "OPENAI_API_KEY" in findings["planner"]
    assert findings["localizer"].startswith("unchecked") and f"vllm serve {MOLMO}" in findings["localizer"]
    assert "`hf download facebook/sam2.1-hiera-large`" in findings["tracker"]
    assert "`hf download phython96/ROCKET-1`" in findings["policy"]
    assert resolved_hosts == []


def test_api_key_is_not_sent_without_base_url(resolved_hosts, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    status, findings = run_doctor(capsys, "--stack", "oracle", "--planner", "openai")
    assert (status, resolved_hosts) == (0, [])
    assert findings["planner"].startswith("unchecked")


def test_incompatible_parts_are_reported(resolved_hosts, capsys):
    status, findings = run_doctor(
        capsys, "--stack", "oracle", "--world", "minerl", "--set", "planner.colour=red"
    )
    assert status == 1
    assert "ground truth" in findings["policy"]
    assert "colour" in findings["planner"]


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (200, {"data": [{"id": MOLMO}]}, "ok:"),
        (200, {"data": [{"id": "other"}]}, "Name one that it does: other"),
        (200, "<html>", "unchecked:"),
        (404, {}, "end in /v1"),
        (401, {"error": "sk-secret is wrong"}, "refused the key"),
    ],
)
def test_endpoint_receives_only_model_list_request(status, body, expected, monkeypatch, capsys):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    monkeypatch.setenv("MOLMO_KEY", "sk-secret")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"--set=localizer.base_url=http://127.0.0.1:{server.server_port}/v1"
        _, findings = run_doctor(
            capsys, "--stack=oracle", "--localizer=molmo", url, "--set=localizer.api_key_env=MOLMO_KEY"
        )
    assert expected in findings["localizer"]
    assert requests == [("/v1/models", "Bearer sk-secret")]
