"""Starts a world for an episode: from the task's scene, or from a snapshot."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from rocket_agent.blueprint import SURVEY_RADIUS
from rocket_agent.errors import InputError
from rocket_agent.game import Action, Observation
from rocket_agent.graphs.loop.profiler import Profiler
from rocket_agent.graphs.runtime.action_log import ActionLog
from rocket_agent.graphs.runtime.snapshots import EpisodeSnapshot
from rocket_agent.parts import World
from rocket_agent.parts.specs import WorldWrapper, get_world_spec
from rocket_agent.scene import Scene
from rocket_agent.tasks import Task
from rocket_agent.tasks.task import COMMAND_FIELDS, GIVE_COMMAND_PATTERN
from rocket_agent.tasks.world_support import get_scene_resources


class EpisodeWorld(WorldWrapper):
    """Times and logs each step of `world`, and keeps its counters from decreasing when it is restarted."""

    def __init__(self, world: World, profiler: Profiler, scene: Scene) -> None:
        super().__init__(world)
        self.spec = replace(self.spec, resources=get_scene_resources(world, scene))
        self._profiler = profiler
        self.action_log: ActionLog | None = None
        self.counter_offsets: Mapping[str, Mapping[str, int]] = {}

    def start_action_log(self, tick: int) -> None:
        """Log the actions from `tick` on, if the world is restorable and they are not logged yet."""
        if self.spec.is_restorable and self.action_log is None:
            self.action_log = ActionLog(self.world, tick)

    def step(self, action: Action) -> Observation:
        with self._profiler.measure_time("world"):
            observation = self.world.step(action)
        if self.action_log:
            with self._profiler.measure_time("checkpoints"):
                self.action_log.record_action(action)
        return self._add_offsets(observation)

    def replay_snapshot(self, snapshot: EpisodeSnapshot) -> dict[int, Observation]:
        """Restore the world exactly, and return its latest observations by tick.

        Raises:
            InputError: The replay ends at another pose than `snapshot.pose`.
        """
        assert snapshot.action_log is not None
        self.action_log, history = ActionLog.replay_segment(self.world, snapshot.action_log)
        self.spec = get_world_spec(self.world)  # a stored world has its own delays
        if history[snapshot.tick].pose != snapshot.pose:
            raise InputError("Replaying the checkpoint gave another pose. Is the run from another version?")
        self.counter_offsets = snapshot.counter_offsets
        return {tick: self._add_offsets(observation) for tick, observation in history.items()}

    def restart_from_snapshot(self, seed: int, scene: Scene, snapshot: EpisodeSnapshot) -> Observation:
        """Reset the world to `scene`, with the inventory and the counters of `snapshot`."""
        commands = {
            name: tuple(text for text in getattr(scene, name) if not GIVE_COMMAND_PATTERN.match(text))
            for name in COMMAND_FIELDS
        }
        self.counter_offsets = snapshot.counters
        scene = scene.model_copy(update={"inventory": snapshot.inventory, **commands})
        return self._add_offsets(self.world.reset(seed, scene))

    def _add_offsets(self, observation: Observation) -> Observation:
        totals = {
            group: dict(Counter(offsets) + Counter(observation.counters.get(group, {})))
            for group, offsets in self.counter_offsets.items()
        }
        return replace(observation, counters={**observation.counters, **totals}) if totals else observation


def build_episode_scene(task: Task, seed: int, world: World) -> Scene:
    """Return the scene of `task` for `seed`, with the block queries that `place` and `build` steps need."""
    scene = task.build_scene(seed)
    if get_world_spec(world).answers_block_queries and any(
        step.place or step.build for _, step in task.walk_steps()
    ):
        return scene.model_copy(update={"survey": max(scene.survey, SURVEY_RADIUS)})
    return scene
