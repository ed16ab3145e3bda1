"""Serves the studio on the loopback address."""

import os
import secrets
import socket

import uvicorn

from rocket_agent.errors import InputError
from rocket_agent.studio.app import build_app
from rocket_agent.studio.session import Session

HOST = "127.0.0.1"


class Server(uvicorn.Server):
    """Listens on `port` from construction, and serves `session` during `run`. Port 0 selects a free one."""

    def __init__(self, session: Session, port: int) -> None:
        try:
            self.sockets = [socket.create_server((HOST, port))]
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise InputError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from None
        token = secrets.token_urlsafe(24)
        self.url = f"http://{HOST}:{self.sockets[0].getsockname()[1]}/?token={token}"
        config = uvicorn.Config(
            build_app(session, token),
            log_level="warning",  # a lower level would log URLs, which contain the token
            lifespan="off",
            ws_max_size=1024,
            ws_per_message_deflate=False,  # the frames are JPEG already
            timeout_graceful_shutdown=2,  # a browser keeps a video's download open
        )
        super().__init__(config)
