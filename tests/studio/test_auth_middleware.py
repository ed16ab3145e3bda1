"""The server rejects other origins, invalid tokens, and paths outside the runs directory."""

import shutil
from urllib.parse import quote

import httpx
import pytest
from support.studio import serve_studio
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from rocket_agent import Agent, Task

OTHER_ORIGINS = ["http://other.test", "null", "http://127.0.0.1:1", "http://127.0.0.1.other.test", None]


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with serve_studio(tmp_path_factory.mktemp("studio") / "runs") as studio:
        with Agent("oracle") as agent:
            agent.run(Task(goal="stick", max_ticks=2), out=studio.runs / "whole")
        shutil.copytree(studio.runs / "whole", studio.runs.parent / "outside")
        yield studio


def request_start(studio, headers, content='{"goal": "stick"}', token=None):
    headers = {"Origin": studio.url, "Content-Type": "application/json"} | headers
    present_headers = {name: value for name, value in headers.items() if value}
    query = {"token": studio.token if token is None else token}
    status = httpx.post(
        f"{studio.url}/api/live/start",
        params=query,
        content=content,
        headers=present_headers,
        trust_env=False,
    ).status_code
    assert studio.session.publisher.latest_update.state == {"status": "idle"}
    return status


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "127.0.0.1.other.test:80"])
def test_foreign_host_header_is_rejected(studio, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert request_start(studio, headers) == 403
    paths = "/", f"/api/runs?token={studio.token}"
    assert {studio.http.get(path, headers=headers).status_code for path in paths} == {403}


@pytest.mark.parametrize("origin", OTHER_ORIGINS)
def test_foreign_origin_is_rejected_for_post_and_websocket(studio, origin):
    assert request_start(studio, {"Origin": origin}) == 403
    with pytest.raises(InvalidStatus, match="403"):
        connect(studio.websocket_url, origin=origin, proxy=None)


@pytest.mark.parametrize("token", ["", "guess", "gü€ss"])
def test_invalid_token_is_rejected_on_every_api_route(studio, token):
    assert request_start(studio, {}, token=token) == 403
    routes = "catalog", "runs", "run", "video"
    assert {studio.get(route, name="whole", token=token).status_code for route in routes} == {403}
    with pytest.raises(InvalidStatus, match="403"):
        connect(studio.websocket_url.replace(studio.token, quote(token)), origin=studio.url, proxy=None)


@pytest.mark.parametrize("kind", ["text/plain", "text/plain; application/json", "multipart/form-data", None])
def test_non_json_content_type_is_rejected(studio, kind):
    assert request_start(studio, {"Content-Type": kind}) == 415


def test_missing_or_excessive_content_length_is_rejected(studio):
    assert request_start(studio, {}, iter([b'{"goal": "stick"}'])) == 413
    assert request_start(studio, {}, '{"goal": "stick"}'.ljust(1024 * 1024 + 1)) == 413


def test_page_is_served_on_forwarded_port_with_strict_csp(studio):
    response = studio.http.get("/", headers={"Host": "localhost:9000", "Origin": "http://localhost:9000"})
    policy = response.headers["Content-Security-Policy"]
    assert response.is_success and "default-src 'none'" in policy and "unsafe" not in policy


def test_path_traversal_and_external_symlinks_are_rejected(studio):
    runs, outside = studio.runs, studio.runs.parent / "outside"
    (runs / "linked").symlink_to(outside)
    (runs / "loop").symlink_to(runs / "loop")
    files = ["video.mp4", "trace.jsonl", "settings.json", "checkpoints.sqlite"]
    for name in files:
        shutil.copytree(runs / "whole", runs / name)
        (runs / name / name).unlink()
        (runs / name / name).symlink_to(outside / name)

    assert studio.get("video", name="whole").is_success
    for name in ["../outside", str(outside), "whole/../../outside", "linked", "loop", "a\0b", *files]:
        responses = (
            studio.get("run", name=name),
            studio.get("video", name=name),
            studio.post("fork", run=name, at=0),
        )
        assert [response.status_code for response in responses] == [400] * 3, name
    listed = {run["name"]: run["outcome"] for run in studio.get("runs").json()["runs"]}
    assert listed == {"whole": "timeout", **dict.fromkeys(files, "damaged")}
    assert studio.http.get("/%2e%2e/app.py").status_code == 404
    assert "Unknown task" in studio.post("start", task="crafting/../crafting/wood_axe.yaml").json()["error"]
