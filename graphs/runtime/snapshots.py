"""The stored form of a checkpoint: LangGraph's state, and a snapshot of everything outside it."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from langgraph.checkpoint.base import Checkpoint, CheckpointMetadata
from pydantic import BaseModel

from rocket_agent.game import Pose
from rocket_agent.graphs.runtime.action_log import LogSegment
from rocket_agent.graphs.runtime.metrics import EpisodeMetrics
from rocket_agent.tools.crafting.crafter import CrafterSnapshot

SNAPSHOT_FORMAT = 2


class EpisodeSnapshot(BaseModel):
    """Field names are stored. A change that is not a new field with a default needs a migration."""

    format: Literal[2] = 2
    tick: int
    node: str  # that runs next
    caption: str
    part_names: dict[str, str]
    part_states: dict[str, str]  # the JSON of each `Restorable` part other than the world
    action_log: LogSegment | None  # None if the world is not restorable
    crafter: CrafterSnapshot
    condition_states: list[dict[str, Any] | None]  # of the task's `success` and `failure`
    pose: Pose
    inventory: dict[str, int]  # including any station that the crafter has placed
    counters: dict[str, dict[str, int]] = {}
    counter_offsets: dict[str, dict[str, int]] = {}  # the counters from before the world was last restarted
    metrics: EpisodeMetrics
    ticks_by_controller: dict[str, int]
    seconds_by_stage: dict[str, float]
    call_counts: dict[str, int]
    log_sizes: dict[str, int]  # in bytes, by file name


class GraphCheckpoint(NamedTuple):
    """LangGraph's checkpoint of the root graph, or of the subgraph that runs in `namespace`."""

    namespace: str
    checkpoint: Checkpoint
    metadata: CheckpointMetadata

    @property
    def state(self) -> Mapping[str, Any]:
        return self.checkpoint["channel_values"]

    def update_state(self, values: Mapping[str, Any]) -> None:
        """Set the state keys in `values`, in place. This schedules no node."""
        self.checkpoint["channel_values"].update(values)
        for key in values:  # LangGraph stores only the channels that have a version
            self.checkpoint["channel_versions"].setdefault(key, 1)


class SavedEpisode(NamedTuple):
    snapshot: EpisodeSnapshot
    graph_checkpoints: list[GraphCheckpoint]  # the root graph's first
