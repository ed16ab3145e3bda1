"""The delay between Minecraft's client and its server, which holds each packet for some ticks."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec

_Arguments = ParamSpec("_Arguments")


class Packet(NamedTuple):
    """A call that the server has yet to run. `kind` and the order of `arguments` are stored in snapshots."""

    due_tick: int
    kind: str
    arguments: list[Any]  # JSON scalars


class PacketQueue:
    """Runs server-side effects in order, `delay` ticks after the client caused them."""

    def __init__(self, delay: int, get_tick: Callable[[], int]) -> None:
        self.delay, self._get_tick = delay, get_tick
        self.pending: deque[Packet] = deque()
        self._handlers: dict[str, Callable[..., None]] = {}
        self._is_handling = False

    def register_handler(self, kind: str, handler: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
        """Return a function that sends its positional arguments to `handler`, as a packet of `kind`.

        `handler` runs at once if `delay` is 0, or if the caller is a handler and so already on the server.
        """
        self._handlers[kind] = handler

        def send_packet(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> None:
            assert not keywords
            if self.delay and not self._is_handling:
                self.pending.append(Packet(self._get_tick() + self.delay, kind, list(arguments)))
            else:
                self._handlers[kind](*arguments)

        return send_packet

    def handle_due_packets(self) -> None:
        """Run the packets that are due on the current tick."""
        self._is_handling = True
        while self.pending and self.pending[0].due_tick <= self._get_tick():
            _, kind, arguments = self.pending.popleft()
            self._handlers[kind](*arguments)
        self._is_handling = False
