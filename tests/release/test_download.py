"""A model's first download and later loads, through the hub's real client and a hub on loopback."""

import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from rocket_agent.errors import ServiceError
from rocket_agent.inference.hub import resolve_model_directory

FILES = {"config.json": b"{}", "model.safetensors": bytes(30_000_000), "model.pkl": b"must not be downloaded"}
COMMIT = "c" * 40


class HubRequestHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.path.partition("?")[0]
        if "/resolve/" in path:
            body = FILES[path.rpartition("/")[2]]
        elif "/tree/" in path:
            listing = [
                {"type": "file", "path": name, "size": len(FILES[name]), "oid": name} for name in FILES
            ]
            body = json.dumps(listing).encode()
        else:
            siblings = [{"rfilename": name} for name in FILES]
            body = json.dumps({"id": "some/model", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(path.encode()).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        """Suppress request logs, so that stderr has only the download progress."""


@pytest.fixture
def hub_port_setter(tmp_path, monkeypatch):
    """Points the hub's client at a port on loopback, with an empty cache."""

    def set_hub_port(port):
        url = f"http://127.0.0.1:{port}"
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)

    return set_hub_port


@pytest.mark.parametrize("timeout", [10, 10**9])  # seconds; users of a mirror may set a very large timeout
def test_download_prints_progress_and_second_load_uses_cache(hub_port_setter, capsys, monkeypatch, timeout):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", timeout)
    with ThreadingHTTPServer(("127.0.0.1", 0), HubRequestHandler) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        hub_port_setter(hub.server_port)
        directory = resolve_model_directory("some/model")
        hub.shutdown()
    assert sorted(path.name for path in directory.iterdir()) == ["config.json", "model.safetensors"]
    assert capsys.readouterr().err.splitlines()[-1] == "Downloading some/model: 30 of 30 MB"
    assert resolve_model_directory("some/model") == directory
    assert capsys.readouterr().err == ""


def test_unresponsive_hub_times_out(hub_port_setter, monkeypatch):
    monkeypatch.setattr("rocket_agent.inference.hub.HF_HUB_ETAG_TIMEOUT", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        hub_port_setter(unresponsive_server.getsockname()[1])
        with pytest.raises(ServiceError, match="Run `hf download some/model` online"):
            resolve_model_directory("some/model")
