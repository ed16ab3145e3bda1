"""What a world or a policy declares about itself in its `spec` attribute."""

import inspect
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, TypeAlias, get_args, runtime_checkable

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.game import (
    EYE_HEIGHT,
    FIELD_OF_VIEW,
    FRAME_HEIGHT,
    FRAME_WIDTH,
    Action,
    Interaction,
    Observation,
)
from rocket_agent.parts import World
from rocket_agent.parts.capabilities import HasResources, Restorable, SupportsCommands
from rocket_agent.rules.screens import DEGREES_PER_PIXEL
from rocket_agent.scene import Scene
from rocket_agent.timing import Timing


@dataclass(frozen=True)
class CameraSpec:
    width: int = FRAME_WIDTH  # pixels
    height: int = FRAME_HEIGHT
    field_of_view: float = FIELD_OF_VIEW  # vertical, in degrees
    eye_height: float = EYE_HEIGHT  # blocks


@dataclass(frozen=True)
class ScreenSpec:
    gui_scale: int = 1
    degrees_per_pixel: float = DEGREES_PER_PIXEL  # of `Action.pitch` and `yaw`, when they move the cursor


Graphics: TypeAlias = Literal["minecraft", "voxel"]


@dataclass(frozen=True)
class WorldSpec(Timing):
    """How a world differs from others. The defaults are Minecraft's overworld, and no optional method."""

    resources: frozenset[str] | None = None  # the blocks and mobs that occur; None for all of the overworld's
    protocol: str = "standard"  # or a name for conditions that the world cannot set, shown in results
    camera: CameraSpec = CameraSpec()
    screen: ScreenSpec = ScreenSpec()
    is_restorable: bool = False  # `snapshot` and `restore`, after which the same actions replay exactly
    accepts_commands: bool = False  # `command`
    answers_block_queries: bool = False  # `query_blocks`
    graphics: Graphics = "minecraft"  # what draws its frames; the tracker selects its model by this

    def validate_geometry(self) -> None:
        """Raise `InputError` unless `camera` and `screen` are those that the agent's controllers support."""
        for declared, supported in (self.camera, CameraSpec()), (self.screen, ScreenSpec()):
            if declared != supported:
                raise InputError(f"The world declares {declared}, but the agent supports only {supported}.")


Navigation: TypeAlias = Literal["script", "mask", "disc"]
Conditioning: TypeAlias = Literal["mask", "goal_frame", "text", "none"]
INSTRUCTION_FIELDS = ("verb", "target", "item", "interaction")
_GOAL_METHODS = {"goal_frame": "set_goal_frame", "text": "set_instruction"}


@dataclass(frozen=True)
class PolicySpec:
    interactions: frozenset[Interaction] = frozenset(Interaction)  # those that it was trained on
    # How the agent walks to a position: without the policy, or by prompting it with a tracker's mask of the
    # ground there, or with a drawn disc. Only a policy that was trained on discs follows one.
    navigation: Navigation = "script"
    # Its goal: a mask in each `act`, the arguments of `set_goal_frame` or `set_instruction`, or nothing.
    conditioning: Conditioning = "mask"
    instruction_template: str = "{verb} {target}"  # for `text`; a format string over `INSTRUCTION_FIELDS`
    pointing_interval: int | None = None  # ticks; the agent points at least this often, whatever the tracker

    def __post_init__(self) -> None:
        if self.navigation not in get_args(Navigation):
            raise make_unknown_name_error("navigation", str(self.navigation), get_args(Navigation))
        if self.conditioning not in get_args(Conditioning):
            raise make_unknown_name_error("conditioning", str(self.conditioning), get_args(Conditioning))
        if self.navigation != "script" and self.conditioning != "mask":
            raise InputError(
                f"navigation={self.navigation} needs conditioning=mask, not {self.conditioning}."
            )
        if self.pointing_interval is not None and self.pointing_interval < 1:
            raise InputError(f"pointing_interval must be at least 1, not {self.pointing_interval}.")
        try:
            self.instruction_template.format(**dict.fromkeys(INSTRUCTION_FIELDS, "text"))
        except (LookupError, ValueError, AttributeError, TypeError) as error:
            raise InputError(
                f"The instruction template {self.instruction_template!r} is not valid ({error}). "
                f"Its fields, in braces, are: {', '.join(INSTRUCTION_FIELDS)}."
            ) from None

    @property
    def uses_pointing(self) -> bool:
        """Whether the policy's goal comes from the localizer and a mask."""
        return self.conditioning in ("mask", "goal_frame")

    @property
    def required_methods(self) -> tuple[str, ...]:
        """The methods that `conditioning` requires in addition to those of `Policy`."""
        return (_GOAL_METHODS[self.conditioning],) if self.conditioning in _GOAL_METHODS else ()


@runtime_checkable
class _HasSpec(Protocol):
    spec: Any


@runtime_checkable
class _HasBlockQueries(Protocol):
    query_blocks: Any


def has_world_spec(world: object) -> bool:
    """Return whether `world` declares a `WorldSpec`. The `spec` of a Gymnasium environment is not one."""
    return isinstance(world, _HasSpec) and isinstance(world.spec, WorldSpec)


def get_world_spec(world: object) -> WorldSpec:
    """Return `world.spec`. For a world without one, the capabilities follow from the methods that it has."""
    if isinstance(world, _HasSpec) and isinstance(world.spec, WorldSpec):
        spec = world.spec
    else:
        spec = WorldSpec(
            is_restorable=isinstance(world, Restorable),
            accepts_commands=isinstance(world, SupportsCommands),
            answers_block_queries=isinstance(world, _HasBlockQueries),
        )
    return replace(spec, resources=world.resources) if isinstance(world, HasResources) else spec


def get_policy_spec(policy: object) -> PolicySpec:
    """Return `policy.spec`, or the default for a policy without one."""
    return (
        policy.spec if isinstance(policy, _HasSpec) and isinstance(policy.spec, PolicySpec) else PolicySpec()
    )


class WorldWrapper:
    """Forwards the `spec` of `world`, and each of its public attributes that a subclass does not override."""

    def __init__(self, world: World) -> None:
        self.world, self.spec = world, get_world_spec(world)
        # Runtime protocols ignore `__getattr__`, so methods and class constants are copied.
        for name, member in inspect.getmembers_static(world):
            is_constant = name not in getattr(world, "__dict__", ()) and not hasattr(member, "__get__")
            is_overridden = name in vars(self) or hasattr(type(self), name)
            if (inspect.isroutine(member) or is_constant) and not name.startswith("_") and not is_overridden:
                setattr(self, name, getattr(world, name))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "world":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.world, name)

    def reset(self, seed: int, scene: Scene) -> Observation:
        return self.world.reset(seed, scene)

    def step(self, action: Action) -> Observation:
        return self.world.step(action)

    def close(self) -> None:
        """Close the wrapped world."""
        self.world.close()
