"""Reads checkpoints of format 1, which release 0.1.0 wrote.

That format has a table `snapshots` beside LangGraph's. Each row names the innermost graph's checkpoint, and
holds the step progress and the spatial memory, which are now graph state.
"""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

from rocket_agent.errors import InputError
from rocket_agent.game import Interaction
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.graphs.runtime.snapshots import EpisodeSnapshot, GraphCheckpoint, SavedEpisode
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import CompletedStep, Craft, Goal, Interact, Smelt, Step, StepFailure

# Each table maps the keys of format 1 to the current ones.
_STATE_KEYS = {
    "agenda": "pending_goals",
    "done": "completed_steps",
    "setbacks": "recent_failure_ticks",
    "planned_at": "step_start_tick",
    "marks": "candidates",
    "burst_end": "stop_reason",
    "looked": "view_exhausted",
    "hindered": "last_move_blocked",
    "advice": "suggested_yaw",
    "began": "step_baseline",
    "tried": "try_baseline",
    "rounds": "completed_round_count",
    "failed_tries": "failed_try_count",
}
_MEMORY_KEYS = {
    "trail": "visited_positions",
    "barriers": "obstacles",
    "vantages": "viewpoints",
    "shunned": "excluded_targets",
    "hunch": "last_target_estimate",
    "course": "last_heading",
    "walled_in": "is_enclosed",
    "roofed": "has_ceiling",
    "stalls": "stall_count",
    "pen": "stalled_positions",
    "surface": "descent_start_y",
}
_PROGRESS_KEYS = {
    "satisfied": "is_satisfied",
    "_watch": "condition_state",
    "glimpse": "last_seen_mark",
    "unseen": "ticks_since_mask",
    "followed": "is_tracked",
    "doubted": "needs_confirmation",
    "snags": "retry_count",
    "swinging": "attack_ticks",
    "used_from": "last_use_position",
    "harvested": "is_harvested",
    "blunders": "wrong_target_count",
    "pickups_before": "initial_pickup_count",
    "_idleness": "stall_fraction",
    "_anchor": "stall_origin",
    "_fruitless": "ticks_without_effect",
}
_METRICS_KEYS = {
    "privileged": "is_privileged",
    "tracker_frames": "tracker_frame_count",
    "tokens": "token_counts",
    "calls": "model_call_counts",
    "steps": "step_statuses",
}
# Format 1 stored completed and failed steps only as their display text.
_CRAFT_TEXT = re.compile(
    r"(?:craft|smelt) (?P<count>\d+) (?P<item>[\w#]+)(?: with (?P<fuel>[\w#]+))?(?:$|: )"
)
_INTERACT_TEXT = re.compile(
    rf"(?P<interaction>{'|'.join(Interaction)}) (?P<target>.*?)(?: with (?P<hold>[\w#]+))?(?:$| until |: )",
    re.DOTALL,
)


def list_format_1_checkpoints(saver: SqliteSaver) -> Iterator[tuple[int, str, str]]:
    """Yield the tick, node and caption of each checkpoint of format 1 in the database of `saver`."""
    if saver.conn.execute("SELECT 1 FROM sqlite_master WHERE name = 'snapshots'").fetchone():
        yield from saver.conn.execute("SELECT tick, node, step FROM snapshots")


def load_format_1_checkpoint(saver: SqliteSaver, tick: int) -> SavedEpisode:
    """Return the checkpoint of format 1 at `tick`, converted to the current format."""
    query = "SELECT format, node, checkpoint_id, snapshot FROM snapshots WHERE tick = ?"
    version, node, checkpoint_id, compressed = saver.conn.execute(query, (tick,)).fetchone()
    if version != 1:
        raise InputError(f"The checkpoint at tick {tick} has the unknown format {version}.")
    stored = saver.serde.loads_typed(("msgpack", zlib.decompress(compressed)))
    graph_checkpoints = _load_graph_checkpoints(saver, checkpoint_id)
    if node == "go_to":  # its own graph is dropped, so the step restarts from the current position
        graph_checkpoints.pop()
    for graph_checkpoint in graph_checkpoints:
        _migrate_state(graph_checkpoint, stored)
    return SavedEpisode(_migrate_snapshot(stored, node), graph_checkpoints)


def _load_graph_checkpoints(saver: SqliteSaver, checkpoint_id: str) -> list[GraphCheckpoint]:
    """Return the checkpoint `checkpoint_id`, whose namespace is not stored, after those of its parents."""
    thread = {"thread_id": "episode"}
    (innermost,) = saver.list({"configurable": {**thread, "checkpoint_id": checkpoint_id}})
    parents = [
        saver.get_tuple({"configurable": {**thread, "checkpoint_ns": namespace, "checkpoint_id": parent_id}})
        for namespace, parent_id in sorted(innermost.metadata["parents"].items())
    ]
    return [
        GraphCheckpoint(each.config["configurable"]["checkpoint_ns"], each.checkpoint, each.metadata)
        for each in (*filter(None, parents), innermost)
    ]


def _migrate_state(graph_checkpoint: GraphCheckpoint, stored: Mapping[str, Any]) -> None:
    checkpoint, context = graph_checkpoint.checkpoint, stored["context"]
    checkpoint["channel_values"] = _rename_keys(checkpoint["channel_values"], _STATE_KEYS)
    checkpoint["channel_versions"] = _parse_versions(checkpoint["channel_versions"])
    checkpoint["versions_seen"] = {
        node: _parse_versions(seen) for node, seen in checkpoint["versions_seen"].items()
    }
    memory = SpatialMemory.model_validate(_rename_keys(json.loads(context["places"]), _MEMORY_KEYS))
    graph_checkpoint.update_state({"spatial_memory": memory})
    if not (state := graph_checkpoint.state).get("pending_goals"):
        return
    attempt, (*supply_goals, goal) = context["attempt"], state["pending_goals"]
    # Format 1 dropped a goal's verb, so that "cook 2 porkchops" was met by raw ones.
    if isinstance(goal, Goal) and (parsed_goal := Goal.from_text(goal.text)).event_counts:
        graph_checkpoint.update_state({"pending_goals": [*supply_goals, parsed_goal]})
    graph_checkpoint.update_state(
        {
            "progress": attempt and StepProgress.model_validate(_rename_keys(attempt, _PROGRESS_KEYS)),
            "completed_steps": list(map(parse_completed_step, state.get("completed_steps", []))),
            "failures": list(map(parse_failure, state.get("failures", []))),
            "is_open_ended": isinstance(goal, Interact),
            "replan_required": stored["plan_is_stale"],
        }
    )


def _migrate_snapshot(stored: Mapping[str, Any], node: str) -> EpisodeSnapshot:
    world, crafter = stored["world"], stored["context"]["crafter"]
    return EpisodeSnapshot.model_validate(
        {
            **{key: stored[key] for key in ("tick", "caption", "pose", "inventory", "log_sizes")},
            "node": node,
            "part_names": stored["names"],
            "part_states": stored["parts"],
            "action_log": world and _rename_keys(world, {"tick": "start_tick", "world": "world_snapshot"}),
            "crafter": {
                "station": (station := crafter["station"])
                and [station[key] for key in ("item", "stand", "aim")],
                "finish_tick": crafter["finished_at"],
                "pending_smelt": crafter["vigil"],
            },
            "condition_states": stored["watches"],
            "metrics": _rename_keys(json.loads(stored["tally"]), _METRICS_KEYS),
            "ticks_by_controller": stored["controllers"],
            "seconds_by_stage": stored["meter"]["seconds"],
            "call_counts": stored["meter"]["calls"],
        }
    )


def _rename_keys(values: Mapping[str, Any], new_keys: Mapping[str, str]) -> dict[str, Any]:
    return {new_keys.get(key, key): value for key, value in values.items()}


def _parse_versions(versions: Mapping[str, Any]) -> dict[str, Any]:
    """`SqliteSaver` numbers versions as `COUNTER.RANDOM`, and `LiveSaver` as integers."""
    return {
        key: int(version.partition(".")[0]) for key, version in _rename_keys(versions, _STATE_KEYS).items()
    }


def _parse_step(text: str) -> Step | None:
    if match := _CRAFT_TEXT.match(text):
        item, count = match["item"], int(match["count"])
        return (
            Smelt(item=item, count=count, fuel=match["fuel"])
            if match["fuel"]
            else Craft(item=item, count=count)
        )
    return Interact.model_validate(match.groupdict()) if (match := _INTERACT_TEXT.match(text)) else None


def parse_completed_step(text: str) -> CompletedStep:
    """Return the completed step that format 1 stored as `text`. Its `until` is only in the description."""
    return CompletedStep.model_validate({"step": _parse_step(text), "description": text})


def parse_failure(text: str) -> StepFailure:
    """Return the failure that format 1 stored as `text`."""
    is_search_timeout = text.endswith("the target is out of view")
    return StepFailure(
        step=_parse_step(text), cause="target_not_found" if is_search_timeout else "error", description=text
    )
