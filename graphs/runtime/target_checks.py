"""Checks a task's target descriptions against the localizer before an episode starts."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from rocket_agent import registry
from rocket_agent.errors import InputError
from rocket_agent.parts.capabilities import Privileged, SupportsTargetCheck
from rocket_agent.parts.specs import get_policy_spec
from rocket_agent.settings import Settings


def create_target_check(
    settings: Settings, localizer: Any = None, world: Any = None, policy: Any = None
) -> Callable[[str], None]:
    """Return a function that raises `InputError` for a description that the localizer does not support.

    `localizer` is the part, if it is already built. Otherwise the localizer of `settings` is built only if it
    is a plug-in with `check_target`. A privileged localizer is first attached to `world`.
    Any description is accepted if `policy`, by default that of `settings`, uses no pointing.
    """
    build_localizer = cache(partial(settings.build_part, "localizer"))

    def check_target(description: str) -> None:
        try:
            check_vocabulary(description)
        except InputError:  # only then is the policy imported, which may take seconds
            if get_policy_spec(policy or registry.load_factory("policy", settings.policy)).uses_pointing:
                raise

    def check_vocabulary(description: str) -> None:
        from rocket_agent.tools.localizers import vocabulary

        name = settings.localizer
        is_built_in = localizer is None and registry.resolve_part_spec("localizer", name).module[0] == "."
        if is_built_in:
            vocabulary.check_target(name, settings.options.get("localizer", {}), description)
        elif localizer is not None or isinstance(
            registry.load_factory("localizer", name), SupportsTargetCheck
        ):
            _check_with_part(build_localizer() if localizer is None else localizer, world, description)

    return check_target


def _check_with_part(localizer: Any, world: Any, description: str) -> None:
    if not isinstance(localizer, SupportsTargetCheck):
        return
    if isinstance(localizer, Privileged):
        if world is None:
            return  # its vocabulary depends on the world, so the agent checks it later
        localizer.attach(world)
    localizer.check_target(description)
