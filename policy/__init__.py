"""The policies: ROCKET-1, ROCKET-2, STEVE-1 and VPT."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rocket_agent.policy.rocket import load_policy

__all__ = ["load_policy"]


def __getattr__(name: str) -> Any:
    # Imported lazily, so that the action codec and the teacher do not import torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rocket_agent.policy import rocket

    return getattr(rocket, name)
