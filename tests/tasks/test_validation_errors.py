"""Mutating any one value of a task file yields an `InputError` or a valid task."""

import copy
from random import Random

import pytest
import yaml

from rocket_agent.errors import InputError
from rocket_agent.tasks import Task, load_task
from rocket_agent.tasks.requirements import check_part_requirements
from rocket_agent.tasks.visualization import render_mermaid
from rocket_agent.worlds.voxel.world import VoxelWorld

NATIVE = """
name: pen
vary: {far: 4..8, wood: [oak, birch]}
scene: {inventory: {stick: 2}, biome: plains, commands: ["/setblock ~ ~ ~${far} ${wood}_log"]}
minecraft_spawns: [{seed: 1, position: [0, 64, 0]}]
graphs:
  get: {parameters: {item: stick}, steps: {it: {obtain: "${item}", count: 2}}}
steps:
  a: {use: get, with: {item: bowl}, retries: 1, fallback: {goal: 3 sticks}}
  b: {place: dirt, at: [[0, 0, 2]], after: [a], when: {has: {dirt: 1}}, approve: true}
  c: {interact: hunt, target: cow, hold: "#swords", until: {killed: {cow: 1}, where: {x: [1, 2]}}}
  d: {call: "json:dumps", with: {indent: 1}}
success: {any_of: [{near: {block: water, within: 3}}, {at: {z: 5..9}}]}
published: {paper: 0.5}
"""
UPSTREAM = """
defaults: [base]
init_inventory: {0: {type: bucket, quantity: 1}}
candidate_weather: [clear]
candidate_preferred_spawn_biome: [plains]
custom_init_commands: [/summon cow]
summon_mobs: [{mob_name: cow, range_x: [1, 2], range_z: [3, 4], number: 1}]
task_conf: {hunt: {text: pinpoint the cow|Hunt}}
"""
INVALID_VALUES = [
    None,
    True,
    -1,
    0,
    1.5,
    float("inf"),
    10**400,
    "",
    " ",
    "#",
    "a\nb",
    "${",
    "\ud83d",
    "x" * 2000,
]
INVALID_VALUES += [[], [None], [[1]], [10**400] * 2, {}, {"a": None}, {1: 2}, {"": {}}]


def walk_key_paths(value, keys=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, inner in children:
        yield (*keys, key)
        yield from walk_key_paths(inner, (*keys, key))


def replace_value(data, keys, value):
    parent = data = copy.deepcopy(data)
    for key in keys[:-1]:
        parent = parent[key]
    parent[keys[-1]] = value
    return data


@pytest.mark.parametrize("text", [NATIVE, UPSTREAM], ids=["native", "upstream"])
def test_mutated_value_is_rejected_or_yields_valid_task(tmp_path, text):
    data, file, world = yaml.safe_load(text), tmp_path / "task.yaml", VoxelWorld()
    mutations = [(keys, value) for keys in walk_key_paths(data) for value in INVALID_VALUES]
    errors = []
    for keys, value in Random(0).sample(mutations, 60):
        file.write_text(yaml.safe_dump(replace_value(data, keys, value)))
        try:
            task = load_task(file)
        except InputError as error:
            errors.append(str(error))
            continue
        assert (
            Task.model_validate_json(task.model_dump_json()).serialize_definition()
            == task.serialize_definition()
        )
        check_part_requirements(task, world, lambda: None, range(4))
        render_mermaid(task.graph)
    assert 0 < len(errors) < 60
    assert all(message.startswith(f"{file}:") for message in errors)
