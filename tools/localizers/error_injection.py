"""The `unreliable` localizer: injects the errors of a real pointing model into another localizer."""

from random import Random
from typing import Annotated, Any, cast

from pydantic import Field

from rocket_agent import registry
from rocket_agent.game import Frame, Point
from rocket_agent.parts import Episode, Localizer, World
from rocket_agent.parts.capabilities import Privileged, Restorable, SupportsEpisodeStart, SupportsTargetCheck
from rocket_agent.parts.validation import validate_points


class UnreliableLocalizer:
    """Replaces a fraction `rate` of the results of `inner` with errors.

    Half of the errors are misses. The others are one wrong point: a lower-ranked candidate or a random pixel.
    """

    def __init__(self, inner: Localizer, rate: float) -> None:
        self._inner, self._rate = inner, rate
        self._seed = self._call_count = 0  # together they seed each call's random generator

    def check_target(self, description: str) -> None:
        """Raise `InputError` if the inner localizer has a `check_target` that rejects `description`."""
        if isinstance(self._inner, SupportsTargetCheck):
            self._inner.check_target(description)

    def locate(self, frame: Frame, description: str) -> list[Point]:
        """Return the inner localizer's points for `description` in `frame`, or an injected error."""
        points = validate_points(self._inner.locate(frame, description), frame)
        self._call_count += 1
        rng = Random(f"{self._seed}:{self._call_count}")
        if rng.random() >= self._rate:
            return points
        random_point = rng.randrange(frame.shape[1]), rng.randrange(frame.shape[0])
        return [] if rng.random() < 0.5 else [rng.choice([*points[1:], random_point])]

    def begin(self, episode: Episode) -> None:
        self._seed, self._call_count = episode.seed, 0
        if isinstance(self._inner, SupportsEpisodeStart):
            self._inner.begin(episode)

    def snapshot(self) -> list[Any]:
        return [self._call_count, self._inner.snapshot() if isinstance(self._inner, Restorable) else None]

    def restore(self, snapshot: list[Any]) -> None:
        self._call_count, inner_snapshot = snapshot
        if isinstance(self._inner, Restorable):
            self._inner.restore(inner_snapshot)


class _PrivilegedUnreliableLocalizer(UnreliableLocalizer):
    """A separate class, because any part with `attach` marks its run as privileged."""

    def attach(self, world: World) -> None:
        cast(Privileged, self._inner).attach(world)


def create_unreliable_localizer(
    inner: str = "pixels", *, rate: Annotated[float, Field(ge=0, le=1)] = 0.2, **options: Any
) -> UnreliableLocalizer:
    """Build the localizer `inner` with `options`, and inject errors into a fraction `rate` of its calls."""
    localizer = registry.build_part("localizer", inner, options)
    return (_PrivilegedUnreliableLocalizer if isinstance(localizer, Privileged) else UnreliableLocalizer)(
        localizer, rate
    )
