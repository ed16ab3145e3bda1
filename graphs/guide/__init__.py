"""A guide: a person or a script that watches an episode, and may take over from the localizer."""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

from rocket_agent.game import Interaction
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.parts import Cue
from rocket_agent.steps import BaseStep

PERSON = "person"  # a guide's name in a result's `parts` and `calls`


@dataclass(frozen=True)
class Prompt:
    """Run the policy on the object that `cue` selects in the frame of the tick `frame`."""

    frame: int
    cue: Cue
    interaction: Interaction


@dataclass(frozen=True)
class Turn:
    """Turn the camera, in degrees."""

    down: float
    right: float


@dataclass(frozen=True)
class Hold:
    """Equip `item`."""

    item: str


@dataclass(frozen=True)
class Perform:
    """Run `step`, such as `Craft`, through the agent's graph."""

    step: BaseStep


@dataclass(frozen=True)
class HandBack:
    """Return control to the agent. In a task with no steps, this ends the episode."""


GuideCommand: TypeAlias = Prompt | Turn | Hold | Perform | HandBack


class Guide(Protocol):
    """The methods are called from the episode's thread, and the world is paused until they return."""

    def join(self, context: Context) -> None:
        """Called once the world has started."""

    def at_node(self, node: str, state: AgentState) -> None:
        """Called before each node of the agent's loop."""

    def before_tick(self, interruptible: bool) -> bool:
        """Called before each tick. Return True, only if `interruptible`, to take control."""

    def next_order(self) -> GuideCommand:
        """Return the next command. Called repeatedly while the guide has control."""
