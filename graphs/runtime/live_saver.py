"""The LangGraph checkpointer of a running episode."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from rocket_agent.graphs.runtime.snapshots import GraphCheckpoint

_NAMESPACE_SEPARATOR = "|"


@dataclass
class _Entry:
    checkpoint_id: str
    serialized: tuple[str, bytes]
    metadata: CheckpointMetadata
    writes: dict[tuple[str, int], tuple[str, tuple[str, bytes]]] = field(default_factory=dict)


class LiveSaver(BaseCheckpointSaver[int]):
    """Keeps in memory the latest checkpoint of the root graph and of each subgraph that is running.

    An older one could not be resumed, because the world has advanced. `CheckpointStore` stores the current
    ones together with a snapshot of the world.
    """

    def __init__(self, serde: SerializerProtocol) -> None:
        super().__init__(serde=serde)
        self._entries: dict[str, _Entry] = {}  # by namespace

    def export_checkpoints(self) -> list[GraphCheckpoint]:
        """Return the current checkpoints, the root graph's first."""
        return [
            GraphCheckpoint(namespace, self.serde.loads_typed(entry.serialized), entry.metadata)
            for namespace, entry in sorted(self._entries.items())
        ]

    def import_checkpoints(self, checkpoints: Iterable[GraphCheckpoint]) -> None:
        """Replace the current checkpoints with `checkpoints`."""
        self._entries = {
            namespace: _Entry(checkpoint["id"], self.serde.dumps_typed(checkpoint), metadata)
            for namespace, checkpoint, metadata in checkpoints
        }

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if (entry := self._entries.get(_get_namespace(config))) is None:
            return None
        writes = [
            (task_id, channel, self.serde.loads_typed(value))
            for (task_id, _), (channel, value) in entry.writes.items()
        ]
        checkpoint = self.serde.loads_typed(entry.serialized)
        return CheckpointTuple(_build_config(config, entry), checkpoint, entry.metadata, None, writes)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        namespace = _get_namespace(config)
        prefix = namespace and namespace + _NAMESPACE_SEPARATOR
        entry = _Entry(checkpoint["id"], self.serde.dumps_typed(checkpoint), metadata)
        # The subgraphs of this graph's previous superstep have finished.
        outer_entries = {key: value for key, value in self._entries.items() if not key.startswith(prefix)}
        self._entries = outer_entries | {namespace: entry}
        return _build_config(config, entry)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        entry = self._entries.get(_get_namespace(config))
        if entry and entry.checkpoint_id == config["configurable"]["checkpoint_id"]:
            for index, (channel, value) in enumerate(writes):
                key = task_id, WRITES_IDX_MAP.get(channel, index)
                entry.writes[key] = channel, self.serde.dumps_typed(value)

    # A user's subgraph with async nodes is invoked through these.

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def aput(self, *arguments: Any) -> RunnableConfig:
        return self.put(*arguments)

    async def aput_writes(self, *arguments: Any) -> None:
        self.put_writes(*arguments)


def _get_namespace(config: RunnableConfig) -> str:
    return str(config["configurable"].get("checkpoint_ns", ""))


def _build_config(config: RunnableConfig, entry: _Entry) -> RunnableConfig:
    return {
        "configurable": {
            "thread_id": config["configurable"]["thread_id"],
            "checkpoint_ns": _get_namespace(config),
            "checkpoint_id": entry.checkpoint_id,
        }
    }
