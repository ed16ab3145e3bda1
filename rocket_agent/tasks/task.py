"""A task: the initial scene, the goal or steps, and the conditions that score an episode."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PositiveInt

from rocket_agent.conditions import DEFINITION_CONTEXT, Condition
from rocket_agent.config.schema import normalize_id
from rocket_agent.game import Vector
from rocket_agent.scene import Scene
from rocket_agent.steps import Goal, Step
from rocket_agent.tasks.callables import Code
from rocket_agent.tasks.randomization import Choices, Variable, sample_variables, substitute_variables
from rocket_agent.tasks.step import MAX_TICKS, Keys, TaskModel, TaskStep, walk_steps

COMMAND_FIELDS = ("commands", "minecraft_commands", "voxel_commands")
# A command that puts an item in the inventory.
GIVE_COMMAND_PATTERN = re.compile(
    r"\s*/?(?:give\s+\S+|replaceitem\s+entity\s+\S+\s+\S+)\s+(?:minecraft:)?(?P<item>\w+)\S*\s*(?P<count>\d{1,6})?"
)
_MAX_NAME_LENGTH = 60  # fits a 255-byte file name at four bytes per character


def sanitize_name(text: str) -> str:
    """Return `text` as a valid task name, which is also a directory name in an eval's output."""
    return re.sub(r"^\W|[^\w .+()-]", "_", text[:_MAX_NAME_LENGTH].strip()) or "_"


def _validate_name(name: str) -> str:
    if name != sanitize_name(name):
        raise ValueError(
            f"it names a directory, so use only letters, digits and ` .+()-`: {sanitize_name(name)!r}"
        )
    return name


class Spawn(TaskModel):
    """A world seed and a spawn position in Minecraft."""

    seed: int
    position: Vector


class Task(TaskModel):
    """The definition of an episode. It has either a `goal` or `steps`."""

    extra_keys = ("graphs",)

    name: Annotated[str, Field(max_length=_MAX_NAME_LENGTH), AfterValidator(_validate_name)] = "task"
    description: str = ""
    scene: Scene = Scene()
    vary: dict[Variable, Choices] = Field(default={})
    minecraft_spawns: tuple[Spawn, ...] = ()  # indexed by the episode seed, modulo the length
    goal: str | None = None
    steps: dict[str, TaskStep] = Field(default={})
    success: Condition | None = None
    failure: Condition | None = None  # takes precedence if both hold on one tick
    max_ticks: Annotated[PositiveInt, Field(le=MAX_TICKS)] = 6000
    default_max_ticks: int | None = None  # set by `override_max_ticks`
    # Success rates measured in Minecraft.
    published: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(default={})
    caveats: tuple[str, ...] = ()  # shown by `check` and beside the task's scores

    def override_max_ticks(self, max_ticks: int) -> "Task":
        """Return the task with the limit `max_ticks`. If its own differs, `default_max_ticks` keeps it."""
        default = self.default_max_ticks or self.max_ticks
        return self.model_copy(
            update={"max_ticks": max_ticks, "default_max_ticks": None if max_ticks == default else default}
        )

    def build_scene(self, seed: int) -> Scene:
        """Return the scene for `seed`, with its variables substituted."""
        seed = self.scene.get_world_seed(seed)
        values = sample_variables(self.vary, seed)
        changes: dict[str, Any] = {
            field: tuple(substitute_variables(command, values) for command in getattr(self.scene, field))
            for field in COMMAND_FIELDS
        }
        changes["inventory"] = {normalize_id(item): count for item, count in self.scene.inventory.items()}
        changes["biome"] = self.scene.biome and normalize_id(self.scene.biome)
        changes["survey"] = max(self.scene.survey, self.block_query_radius)
        if self.minecraft_spawns:
            spawn = self.minecraft_spawns[seed % len(self.minecraft_spawns)]
            changes |= {"minecraft_seed": spawn.seed, "minecraft_position": spawn.position}
        return self.scene.model_copy(update=changes)

    @property
    def graph(self) -> dict[str, TaskStep]:
        """Its steps. A `goal` is a graph with one step."""
        return {"goal": TaskStep(goal=self.goal)} if self.goal else self.steps

    def walk_steps(self) -> Iterator[tuple[Keys, TaskStep]]:
        """Yield the key path and value of every step in execution order, with children and fallbacks."""
        return walk_steps(self.graph)

    def map_code(self, convert: Callable[[Code], Code]) -> Self:
        """Return a copy in which the function or node of each step is replaced by `convert(code)`."""

        def convert_step(step: TaskStep) -> TaskStep:
            changes: dict[str, Any] = {
                "steps": {name: convert_step(inner) for name, inner in step.steps.items()},
                "fallback": step.fallback and convert_step(step.fallback),
            }
            if step.code:
                changes[step.kind] = convert(step.code)
            return step.model_copy(update=changes)

        return self.model_copy(
            update={"steps": {name: convert_step(step) for name, step in self.steps.items()}}
        )

    def list_loop_entries(self) -> list[Goal | Step]:
        """Return the goals and steps that its steps may pass to the agent loop, in order."""
        return [entry for _, step in self.walk_steps() if (entry := step.get_loop_entry())]

    def serialize_definition(self) -> str:
        """Return the JSON of all fields that can affect a result."""
        return self.model_dump_json(
            exclude={"description", "published", "caveats", "default_max_ticks"}, context=DEFINITION_CONTEXT
        )

    @property
    def block_query_radius(self) -> int:
        """The radius of the block queries that its conditions require, in cells; 0 if they require none."""
        return self._combined_condition.block_query_radius

    @property
    def unconfirmed_assumptions(self) -> list[str]:
        """The assumptions of its conditions that have not been verified in Minecraft."""
        return self._combined_condition.unconfirmed_assumptions

    @property
    def _combined_condition(self) -> Condition:
        conditions = self.success, self.failure, *(step.until for _, step in self.walk_steps())
        return Condition(any_of=tuple(filter(None, conditions)))

    @property
    def scored(self) -> bool:
        """Whether the world state decides its success, through `success` or through every step."""
        return self.success is not None or (
            all(step.is_verifiable for step in self.graph.values())
            and any(step.has_own_condition for _, step in self.walk_steps())
        )
