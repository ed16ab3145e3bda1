"""The parts of one agent: built on first use, reused between episodes, and reserved during one."""

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FunctionType
from typing import TYPE_CHECKING, Any

from rocket_agent import registry
from rocket_agent.errors import InputError
from rocket_agent.parts.capabilities import Privileged
from rocket_agent.runs.paths import apply_paths, resolve_paths
from rocket_agent.settings import PART_KINDS, PartKind, Settings

if TYPE_CHECKING:
    from rocket_agent.graphs.runtime.episode import Parts

LOAD_LOCK = threading.RLock()  # loading a model or a code file changes process-wide state
_RESERVATION_LOCK = threading.Condition()
# By the id of each part set and stateful part that is playing an episode: that episode's cancellation.
_reservations: dict[int, threading.Event] = {}
_CANCELLATION_TIMEOUT = 60  # seconds for a cancelled episode to reach its next tick and end
_STATEFUL_KINDS: tuple[PartKind, ...] = ("world", "tracker", "policy")


class PartSet:
    """The parts that `settings` names, except for the kinds in `objects`, which the caller has built."""

    def __init__(self, settings: Settings, objects: Mapping[PartKind, Any]) -> None:
        self._settings = settings
        self.names = settings.parts  # as results report them
        self.paths: dict[str, str] = {}  # the absolute form of each relative path that has been resolved
        self.built_parts: dict[PartKind, Any] = {}
        self._graph_object = objects.get("graph")
        self._is_close_requested = False
        for kind, part in objects.items():
            if isinstance(part, type):
                raise InputError(f"The {kind} is a class. Pass an instance: {part.__name__}().")
            if settings.options.get(kind):
                raise InputError(f"The {kind} is already built, so it cannot be given options.")
            self.names[kind] = _format_reference(
                part if kind == "graph" and _is_function(part) else type(part)
            )
            if kind != "graph":
                self.built_parts[kind] = registry.validate_part(kind, part)

    def get_part(self, kind: PartKind) -> Any:
        """Return the part of `kind`, building it if necessary."""
        if kind not in self.built_parts:
            self.built_parts[kind] = self._compile_graph() if kind == "graph" else self.build_part(kind)
        return self.built_parts[kind]

    def build_part(self, kind: PartKind) -> Any:
        """Return a new part of `kind`."""
        world = self.get_part("world") if kind == "tracker" else None
        with LOAD_LOCK:
            return self._resolve_settings(kind).build_part(kind, world)

    def load_parts(self) -> "Parts":
        """Return every part, with the privileged ones attached to the world."""
        from rocket_agent.graphs.runtime.episode import Parts

        parts = Parts(*map(self.get_part, PART_KINDS))
        for part in parts:
            if isinstance(part, Privileged):
                part.attach(parts.world)
        return parts

    def validate_options(self) -> None:
        """Raise `InputError` for an invalid graph, or an invalid option of a part that is not built yet."""
        for kind in PART_KINDS:
            if kind not in self.built_parts:
                settings = self._resolve_settings(kind)
                registry.bind_options(kind, settings.parts[kind], settings.options.get(kind))
        self.get_part("graph")

    @contextmanager
    def reserve_parts(self, cancellation: threading.Event | None = None) -> Iterator[None]:
        """Reserve the parts for an episode, which ends once `cancellation` is set.

        Raises:
            InputError: Another episode is running. Only a cancelled one is awaited, because waiting would
                deadlock an episode that is started from inside another.
        """
        stateful_parts = (self.built_parts[kind] for kind in _STATEFUL_KINDS if kind in self.built_parts)
        ids = {id(self), *map(id, stateful_parts)}
        with _RESERVATION_LOCK:
            if all(_reservations[each].is_set() for each in ids & _reservations.keys()):
                _RESERVATION_LOCK.wait_for(lambda: ids.isdisjoint(_reservations), _CANCELLATION_TIMEOUT)
            if ids & _reservations.keys():
                raise InputError(
                    "This Agent, or its world, tracker or policy, is already playing an episode. "
                    "Create a separate Agent, with separate parts, for each concurrent or nested episode."
                )
            _reservations.update(dict.fromkeys(ids, cancellation or threading.Event()))
        try:
            yield
        finally:
            with _RESERVATION_LOCK:
                for each in ids:
                    del _reservations[each]
                _RESERVATION_LOCK.notify_all()
                if self._is_close_requested:
                    self.close_world()

    def close_world(self) -> None:
        """Close the world now, or at the end of the running episode."""
        with _RESERVATION_LOCK:
            self._is_close_requested = id(self) in _reservations
            world = self.built_parts.get("world")
            if world is not None and id(world) not in _reservations and not self._is_close_requested:
                world.close()

    def _resolve_settings(self, kind: PartKind) -> Settings:
        self.paths = resolve_paths(self._settings, kind) | self.paths
        return apply_paths(self._settings, self.paths)

    def _compile_graph(self) -> Any:
        from rocket_agent.graphs.builder import compile_agent_graph

        if (graph := self._graph_object) is None:
            return compile_agent_graph(self.build_part("graph"))
        return compile_agent_graph(graph() if callable(graph) else graph)


def find_importable_name(function: object) -> str | None:
    """Return `module:name` if another process could import `function` by that name, or else None."""
    if not _is_function(function):
        return None
    module, _, name = (reference := _format_reference(function)).partition(":")
    is_importable = module != "__main__" and vars(sys.modules.get(module, sys)).get(name) is function
    return reference if is_importable else None


def _is_function(value: object) -> bool:
    return isinstance(value, FunctionType)


def _format_reference(definition: Any) -> str:
    return f"{definition.__module__}:{definition.__qualname__}"
