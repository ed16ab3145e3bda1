"""A real studio on a free loopback port, with the oracle stack, and a client that acts as its page."""

import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from rocket_agent.settings import Settings

pytest.importorskip("fastapi")

from rocket_agent.studio.catalog import Catalog
from rocket_agent.studio.run_store import RunStore
from rocket_agent.studio.server import Server
from rocket_agent.studio.session import Session

# A log ahead and another to the left, on a level floor in the air.
TWO_LOGS = """
scene:
  commands:
    - /tp @s ~ 110 ~ 0 0
    - /fill ~-9 ~-1 ~-9 ~9 ~-1 ~9 stone
    - /setblock ~ ~1 ~4 oak_log
    - /setblock ~3 ~1 ~4 birch_log
max_ticks: 600
"""
TWO_QUESTIONS = "steps: {a: {remember: one, approve: 'First?'}, b: {remember: two, approve: 'Second?'}}"
OAK, BIRCH, FLOOR, SKY = (320, 186), (125, 186), (320, 280), (320, 20)


class KeyedLocalizer:
    def __init__(self, token):
        assert token

    def locate(self, frame, description):
        return []


class SlowLocalizer:
    """Creates the file `block_file` when it starts to load, and finishes once that is deleted."""

    def __init__(self, block_file: Path):
        block_file.touch()
        deadline = time.monotonic() + 120
        while block_file.exists() and time.monotonic() < deadline:
            time.sleep(0.02)

    def locate(self, frame, description):
        return []


def wait_for_file(path):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Studio:
    def __init__(self, session, token_url):
        self.session, self.token_url, self.runs = session, token_url, session.run_store.root
        self.url, self.token = token_url.split("/?token=")
        self.websocket_url = f"ws{self.url[4:]}/api/live?token={self.token}"
        self.http = httpx.Client(base_url=self.url, headers={"Origin": self.url}, trust_env=False, timeout=60)

    def get(self, route, **query):
        return self.http.get(f"/api/{route}", params={"token": self.token, **query})

    def post(self, action, **form):
        return self.http.post(f"/api/live/{action}", params={"token": self.token}, json=form)

    def post_action(self, action, **form):
        response = self.post(action, **form)
        assert response.is_success, response.text

    def wait_for_state(self, **expected):
        """Return the live run's published state once it includes `expected`."""
        update = self.session.publisher.latest_update
        while not expected.items() <= update.state.items():
            assert update.state["status"] not in ("ended", "refused"), update.state
            previous, update = update, self.session.publisher.wait_for_update(update.version, timeout=120)
            assert update is not previous, update.state
        return update.state


@contextmanager
def serve_studio(runs, settings=None, port=0):
    session = Session(RunStore(runs), Catalog(settings or Settings.from_choices("oracle")))
    server = Server(session, port)
    thread = threading.Thread(target=server.run, args=(server.sockets,))
    thread.start()
    studio = Studio(session, server.url)
    try:
        yield studio
    finally:
        studio.http.close()
        server.should_exit = True
        thread.join()
        session.close()
