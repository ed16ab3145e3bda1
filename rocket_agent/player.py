"""`Player`: the single point through which controllers send actions to a world."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeAlias

from rocket_agent.game import Action, Observation
from rocket_agent.parts import World
from rocket_agent.parts.specs import get_world_spec
from rocket_agent.spatial.camera import wrap_degrees

HISTORY_TICKS = 128  # how far back an episode's targets can be marked; the released policy remembers as many

TickObserver: TypeAlias = Callable[[Action, Observation, Observation], None]  # action, previous, current


class TickLimitError(Exception):
    """The tick `end_tick` was reached. Not a `StepError`, which the agent would report to the planner."""

    def __init__(self, end_tick: int, message: str = "") -> None:
        super().__init__(message)
        self.end_tick = end_tick


class TickHooks(Protocol):
    """The episode's side of each tick. Either method may raise, to stop whichever controller is running."""

    def prepare_tick(self, controller: str) -> None:
        """Called before the world steps with an action that `controller` chose."""

    def finish_tick(self, action: Action, previous: Observation, current: Observation) -> None:
        """Called after `action` changed the observation from `previous` to `current`."""


class Player:
    """Every tick of an episode passes through `act`, whichever controller chose its action.

    Args:
        world: The world, which has been reset.
        observation: Its current observation.
        hooks: Called before each tick, and after the tick's observers.
        history_length: How many of the latest observations `history` keeps, by tick.
    """

    def __init__(
        self, world: World, observation: Observation, hooks: TickHooks | None = None, history_length: int = 1
    ) -> None:
        self._world, self._hooks, self._history_length = world, hooks, history_length
        self.world_spec = get_world_spec(world)
        self.observation = observation
        self.tick = 0
        self.history = {0: observation}
        self.ticks_by_controller: Counter[str] = Counter()
        self.tick_limits: list[TickLimitError] = []  # outermost first; each is raised at its `end_tick`
        self._observers: list[TickObserver] = []
        self._limits_are_deferred = False

    def act(self, action: Action, controller: str) -> Observation:
        """Play `action` for one tick, count the tick for `controller`, and return the new observation."""
        self.check_tick_limits()
        if self._hooks:
            self._hooks.prepare_tick(controller)
        previous, self.observation = self.observation, self._world.step(action)
        self.tick += 1
        self.ticks_by_controller[controller] += 1
        self.history[self.tick] = self.observation
        self.history.pop(self.tick - self._history_length, None)
        for observer in self._observers:
            observer(action, previous, self.observation)
        if self._hooks:
            self._hooks.finish_tick(action, previous, self.observation)
        if not self._limits_are_deferred:
            self.check_tick_limits()
        return self.observation

    @contextmanager
    def observe_ticks(self, observer: TickObserver) -> Iterator[None]:
        """Call `observer` after each tick in the block. Observers must not raise or depend on each other."""
        self._observers.append(observer)
        try:
            yield
        finally:
            self._observers.remove(observer)

    def check_tick_limits(self) -> None:
        """Raise the outermost of `tick_limits` that has been reached."""
        for limit in self.tick_limits:
            if self.tick >= limit.end_tick:
                raise limit

    @contextmanager
    def defer_tick_limits(self, deferred: bool = True) -> Iterator[None]:
        """If `deferred`, raise a limit only before a tick past it, so that code can finish on the last."""
        previous, self._limits_are_deferred = self._limits_are_deferred, deferred
        try:
            yield
        finally:
            self._limits_are_deferred = previous

    def repeat_action(self, action: Action, ticks: int, controller: str) -> Observation:
        """Play `action` for `ticks` ticks as `controller`, and return the last observation."""
        for _ in range(ticks):
            self.act(action, controller)
        return self.observation

    def wait(self, ticks: int, controller: str) -> Observation:
        """Play the empty action for `ticks` ticks as `controller`, and return the last observation."""
        return self.repeat_action(Action(), ticks, controller)

    def turn_camera(self, pitch: float, yaw: float, controller: str, speed: float = 30.0) -> Observation:
        """Rotate to `pitch` and `yaw` in equal steps of at most `speed` degrees. Return the observation."""
        pose = self.observation.pose
        down, right = pitch - pose.pitch, wrap_degrees(yaw - pose.yaw)
        ticks = int(-(-max(abs(down), abs(right)) // speed))
        for _ in range(ticks):
            self.act(Action(pitch=down / ticks, yaw=right / ticks), controller)
        return self.observation
