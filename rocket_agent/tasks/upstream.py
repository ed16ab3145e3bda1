"""Loads unmodified scene files of ROCKET-1, ROCKET-2 and MineStudio.

None has a success condition, and ROCKET-1's rewards are mostly placeholders, so their tasks are unscored.
"""

import re
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator

from rocket_agent.config.schema import IntRange, ResourceName
from rocket_agent.config.yaml_loader import YamlFile, read_yaml
from rocket_agent.errors import InputError
from rocket_agent.game import HOTBAR_SLOTS, INVENTORY_SLOTS, Interaction, Vector
from rocket_agent.scene import Scene
from rocket_agent.tasks.randomization import MAX_CHOICES
from rocket_agent.tasks.task import MAX_TICKS, Spawn, Task, TaskStep

PAPER_SEED = 19961103
# The positions of ROCKET-1's spawn labels in that world. The first three labels are also biomes.
_SPAWN_POSITIONS: dict[str, list[Vector]] = {
    "plains": [(-373, 64, 830), (-232, 67, 887), (-160, 65, 900)],
    "forest": [(-79, 64, -512), (-145, 67, -495), (-312, 69, -509)],
    "ocean": [(-1874, 67, 353)],
    "fire": [(-145, 67, -495)],
    "emerald_place": [(634, 15, 380)],
    "coal_place": [(-923.5, 78, 766.5)],
    "to_village": [(-129, 72, -1490)],
    "in_front_of_chest_house": [(201, 66, -856)],
}
_INTERACTIONS = {interaction.value: interaction for interaction in Interaction} | {
    "interact": Interaction.USE
}
_EQUIPMENT_SLOTS = ("armor.feet", "armor.legs", "armor.chest", "armor.head", "weapon.offhand")
# These configure the upstream loaders, or settings that are constant here.
_IGNORED_KEYS = {
    *("defaults", "close_ended", "random_tp_range", "fast_reset", "slow_reset_interval", "enable_tasks"),
    *("origin_resolution", "resize_resolution", "reference_video"),
}


class _Item(BaseModel):
    slot: int = Field(ge=0, lt=INVENTORY_SLOTS + len(_EQUIPMENT_SLOTS))
    type: ResourceName
    quantity: PositiveInt = 1

    def build_command(self) -> str:
        if self.slot < HOTBAR_SLOTS:
            slot = f"hotbar.{self.slot}"
        elif self.slot < INVENTORY_SLOTS:
            slot = f"inventory.{self.slot - HOTBAR_SLOTS}"
        else:
            slot = _EQUIPMENT_SLOTS[self.slot - INVENTORY_SLOTS]
        return f"/replaceitem entity @s {slot} minecraft:{self.type} {self.quantity}"


class _Mobs(BaseModel):
    mob_name: ResourceName
    range_x: IntRange
    range_z: IntRange
    number: int = Field(1, ge=0, le=100)

    @field_validator("range_x", "range_z")
    @classmethod
    def _validate_range(cls, span: IntRange) -> IntRange:
        if span[1] - span[0] >= MAX_CHOICES:
            raise ValueError(f"a range may hold at most {MAX_CHOICES} values")
        return span


class _Prompt(BaseModel):
    text: str = ""
    reward_conf: dict[str, Any] | None = None


class _SceneFile(BaseModel):
    model_config = ConfigDict(extra="allow")

    text: str = ""  # MineStudio
    task_conf: dict[str, _Prompt] = {}  # ROCKET-1
    candidate_preferred_spawn_biome: list[str] = []
    candidate_weather: list[str] = []
    seed: int = PAPER_SEED
    start_time: int | None = None
    time_limit: int = Field(Task().max_ticks, ge=1, le=MAX_TICKS)
    spawn_positions: list[Spawn] = []  # ROCKET-2
    init_inventory: list[_Item] = []
    custom_init_commands: list[str] = []
    summon_mobs: list[_Mobs] = Field([], max_length=100)
    masked_actions: dict[str, Any] = {}

    @field_validator("init_inventory", mode="before")
    @classmethod
    def _normalize_inventory(cls, value: Any) -> Any:
        """Convert ROCKET-1's mapping from slot to item into ROCKET-2's list."""
        if isinstance(value, dict) and all(isinstance(item, dict) for item in value.values()):
            return [{"slot": slot, **item} for slot, item in value.items()]
        return value


def is_upstream(data: dict[str, Any]) -> bool:
    """Return whether `data` has an upstream key and no `Task` key."""
    keys = set(data)
    return bool(keys & {*_SceneFile.model_fields, "defaults"}) and not keys & set(Task.model_fields)


def read_upstream(file: YamlFile) -> Task:
    """Return the task in the upstream `file`. Each setting that is not applied becomes a caveat.

    Raises:
        InputError: A value is invalid.
    """
    source = _merge_defaults(file)
    commands = [item.build_command() for item in source.init_inventory]
    vary: dict[str, Any] = {}
    if source.start_time is not None:
        commands.append(f"/time set {source.start_time}")
    if source.candidate_weather:
        vary["weather"] = source.candidate_weather
        commands.append("/weather ${weather}")
    commands += source.custom_init_commands
    for index, mob in enumerate(group for group in source.summon_mobs for _ in range(group.number)):
        for axis, (first, last) in {"x": mob.range_x, "z": mob.range_z}.items():
            vary[f"{axis}{index}"] = f"{first}..{last}"
        commands.append(f"/summon minecraft:{mob.mob_name} ~${{x{index}}} ~ ~${{z{index}}}")

    biome, spawns = _resolve_spawns(source)
    scene = Scene(commands=tuple(commands), biome=biome)
    if scene.list_hostile_summons():  # upstream's engine always plays on hard
        scene = scene.model_copy(update={"difficulty": "hard"})
    fields = {
        "scene": scene,
        "vary": vary,
        "minecraft_spawns": spawns,
        "max_ticks": source.time_limit,
        "caveats": _list_caveats(source, biome),
    }
    return replace(file, data=fields | _parse_prompt(source, file)).validate_model(Task)


def _merge_defaults(file: YamlFile) -> _SceneFile:
    """Merge `file` over the sibling files in Hydra's `defaults`. MineStudio lists one that does not exist."""
    defaults = file.data.get("defaults")
    names = [name for name in defaults if isinstance(name, str)] if isinstance(defaults, list) else []
    paths = [file.path.parent / f"{name}.yaml" for name in names if re.fullmatch(r"[\w-]{1,60}", name)]
    merged: dict[str, Any] = {}
    for layer in [*(read_yaml(path) for path in paths if path.is_file()), file]:
        merged |= layer.validate_model(_SceneFile).model_dump(exclude_unset=True)
    return _SceneFile.model_validate(merged)


def _resolve_spawns(source: _SceneFile) -> tuple[str | None, list[Spawn]]:
    """Return the spawn label and its positions. The label is used as the biome, which worlds can check."""
    spawns_by_label = {
        label: [Spawn(seed=PAPER_SEED, position=position) for position in positions]
        for label, positions in _SPAWN_POSITIONS.items()
    }
    if spawns := source.spawn_positions:
        labels = (
            label for label in spawns_by_label if all(spawn in spawns_by_label[label] for spawn in spawns)
        )
        return next(labels, None), spawns
    label = next(iter(source.candidate_preferred_spawn_biome), None)
    return label, spawns_by_label.get(label, []) if label and source.seed == PAPER_SEED else []


def _parse_prompt(source: _SceneFile, file: YamlFile) -> dict[str, Any]:
    """Return the `steps` for ROCKET-1's `pinpoint the cow|Hunt`, or a `goal` for any other text."""
    text = next((prompt.text for prompt in source.task_conf.values()), source.text)
    prompt, separator, kind = text.rpartition("|")
    if not separator:
        return {"goal": text.strip() or None}
    target = prompt.strip().removeprefix("pinpoint ")
    if not target or not (interaction := _INTERACTIONS.get(kind.strip().lower())):
        expected = f"Expected a target, a bar and one of {', '.join(_INTERACTIONS)}, but got {text!r}."
        raise InputError(file.format_error(["task_conf", *source.task_conf, "text"], expected))
    return {"steps": {"prompt": TaskStep(interact=interaction, target=target)}}


def _list_caveats(source: _SceneFile, biome: str | None) -> list[str]:
    caveats = [f"`{key}` is not applied." for key in source.model_extra or () if key not in _IGNORED_KEYS]
    if source.masked_actions:
        caveats.append(f"`masked_actions` is not applied: {', '.join(source.masked_actions)} stay usable.")
    if any(prompt.reward_conf for prompt in source.task_conf.values()):
        caveats.append("`reward_conf` is a training reward, and is not used as a success rule.")
    if len(source.task_conf) > 1 or len(source.candidate_preferred_spawn_biome) > 1:
        caveats.append("Only the first of `task_conf` and of `candidate_preferred_spawn_biome` is used.")
    if source.spawn_positions and not biome:
        caveats.append("`spawn_positions` are Minecraft coordinates. The voxel world does not use them.")
    return caveats
