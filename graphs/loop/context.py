"""The dependencies of the graph's nodes. The agent's memory is in the graph's state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from langgraph.graph.state import CompiledStateGraph

from rocket_agent.game import Frame, Interaction, Mask, Point
from rocket_agent.graphs.loop.coroutines import CoroutineRunner
from rocket_agent.graphs.loop.event_bus import EventBus
from rocket_agent.graphs.loop.hooks import CheckpointScheduler, ZeroTickCounter
from rocket_agent.graphs.loop.perception import Perception
from rocket_agent.graphs.loop.profiler import Profiler
from rocket_agent.parts import Explorer, Localizer, Planner, Policy, Tracker
from rocket_agent.parts.specs import PolicySpec, get_policy_spec
from rocket_agent.player import Player
from rocket_agent.runs.events import StationLeftEvent, parse_event
from rocket_agent.spatial.block_grid import BlockReader
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.tools.crafting import Crafter
from rocket_agent.tools.crafting.stations import Station

if TYPE_CHECKING:
    from rocket_agent.graphs.guide.session import GuideSession
    from rocket_agent.graphs.loop.assists import Assist
    from rocket_agent.graphs.loop.navigators import Navigator


@dataclass
class Overlay:
    """What the video and the studio draw over the current frame."""

    caption: str = ""
    mask: Mask | None = None
    interaction: Interaction | None = None
    point: Point | None = None
    memory: SpatialMemory | None = None  # of the running node, which is drawn as the map


@dataclass
class Context:
    """LangGraph's runtime context for one episode. It also has `crafter`, `perception` and `events`."""

    player: Player
    planner: Planner
    localizer: Localizer
    tracker: Tracker
    policy: Policy
    explorer: Explorer
    seed: int = 0
    graph: CompiledStateGraph[Any, Any, Any, Any] | None = None  # the loop that task steps invoke
    assists: Sequence["Assist"] = ()
    reserved_items: frozenset[str] = frozenset()  # the task needs them, so assists do not use them up
    navigator: "Navigator | None" = None  # replaces the one that the policy's spec names
    read_blocks: BlockReader | None = None  # only for `build` steps, and for scoring `place` steps
    guide: "GuideSession | None" = None
    checkpoints: CheckpointScheduler = field(default_factory=CheckpointScheduler)
    coroutines: CoroutineRunner = field(default_factory=CoroutineRunner)
    events: EventBus = field(default_factory=EventBus)
    profiler: Profiler = field(default_factory=Profiler)
    overlay: Overlay = field(default_factory=Overlay)

    def __post_init__(self) -> None:
        self.crafter = Crafter(self.player, self._emit_station_left)
        self.perception = Perception(
            self.localizer, self.tracker, self.profiler, self.events, self._is_target_absent
        )
        self.zero_tick_runs = ZeroTickCounter(self.player)

    @property
    def frame(self) -> Frame:
        """The frame of the current tick."""
        with self.profiler.measure_time("world"):  # a world may draw a frame only when it is read
            return self.player.observation.frame

    @property
    def policy_spec(self) -> PolicySpec:
        """The spec of `policy`."""
        return get_policy_spec(self.policy)

    def log(self, event: str, fields: Mapping[str, Any]) -> None:
        """Add an event named `event` to the trace, with `fields` as its other keys."""
        self.events.emit_event(parse_event({**fields, "event": event}))

    def should_interrupt(self, start_tick: int) -> bool:
        """Return whether an assist ends the activity that began at `start_tick`, as after an attack."""
        return any(assist.should_interrupt(self, start_tick) for assist in self.assists)

    def derive_seed(self) -> int:
        """Return a seed for the current tick, so that no random state has to be checkpointed."""
        return self.seed * 1_000_003 + self.player.tick

    def _is_target_absent(self, frame: Frame, description: str) -> bool:
        return any(assist.is_target_absent(frame, description) for assist in self.assists)

    def _emit_station_left(self, station: Station) -> None:
        self.events.emit_event(StationLeftEvent(item=station.item, place=station.aim))
