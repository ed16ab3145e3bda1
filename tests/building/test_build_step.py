"""The `build` step and the `built` condition, in task files and in whole episodes."""

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Action, Agent, Condition, InputError, Task
from rocket_agent.blueprint import Cuboid
from rocket_agent.tasks import load_task
from rocket_agent.tasks.build import build, call, remember, store
from rocket_agent.worlds.voxel.world import VoxelWorld

WALL = [Cuboid(block="oak_planks", start=(-1, 0, 2), end=(2, 0, 2))]


def load_text(tmp_path, text):
    (path := tmp_path / "task.yaml").write_text(text)
    return load_task(path)


def walk_forward(context):
    context.player.repeat_action(Action(forward=True), 70, "test")


def test_build_crafts_materials_and_returns_to_origin():
    steps = {"camp": remember("camp"), "leave": call(walk_forward), "wall": build(WALL, origin="camp")}
    task = Task(scene=make_flat_scene(oak_log=1), steps=steps, success=Condition(built=WALL), max_ticks=600)
    result = Agent("oracle").run(task, seed=1)
    assert (result.outcome, result.ticks_by_controller.keys() >= {"policy", "building"}) == ("success", True)


def test_interrupted_build_reports_fraction_as_progress():
    pillar = [Cuboid(block="bricks", start=(0, 0, 2), end=(0, 7, 2))]
    scene = make_flat_scene(bricks=8, dirt=12)
    task = Task(scene=scene, steps={"pillar": build(pillar)}, success=Condition(built=pillar), max_ticks=100)
    result = Agent("oracle").run(task, seed=1)
    assert result.outcome == "timeout"
    assert 0 < result.progress == 1 - result.inventory["bricks"] / 8


def test_built_reports_fraction_and_remembers_distant_cells():
    world, condition = VoxelWorld(), Condition(built={"cuboids": WALL, "fraction": 0.75})
    scene = make_flat_scene("/fill ~-1 ~ ~2 ~ ~ ~2 oak_planks", "/setblock ~2 ~ ~2 stone")
    start = world.reset(1, scene.model_copy(update={"survey": condition.block_query_radius}))
    evaluator = condition.create_evaluator(start, world)
    assert (evaluator(start), evaluator.built_fraction) == (False, 0.5)
    world.command("/setblock ~1 ~ ~2 oak_planks")
    assert evaluator(world.step(Action()))
    world.command("/tp @s ~ ~ ~30")
    restored = condition.create_evaluator(distant := world.step(Action()), world)
    assert not restored(distant)
    restored.restore_snapshot(evaluator.create_snapshot())
    assert (restored(distant), restored.built_fraction) == (True, 0.75)


def test_yaml_and_python_give_equal_tasks_that_survive_storage(tmp_path):
    text = "steps:\n  a: {build: {block: Oak Planks, from: [-1, 0, 2], to: [2, 0, 2]}}\n"
    task = load_text(tmp_path, text + "  b: {store: coal, count: all}")
    assert task == Task(steps={"a": build(WALL), "b": store("coal", "all")})
    assert task.scored and Task.model_validate_json(task.model_dump_json()) == task


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("build: [{block: oak_plnks, from: [0, 0, 1]}]", "Did you mean 'oak_planks'"),
        ("build: [{block: stick, from: [0, 0, 1]}]", "stick is not a block"),
        ("build: [{block: stone, form: [0, 0, 1]}]", "Did you mean 'from'"),
        ("build: [{block: stone, from: [0, 0, 33]}]", "within 32 blocks"),
        ("build: [{block: stone, from: [0, 0, 0], to: [20, 20, 20]}]", "at most 2,048 cells"),
        ("build: [{block: red_bed, from: [0, 0, 1]}]", "a bed fills two cells"),
        (
            "build: [{block: oak_door, from: [0, 0, 1]}, {block: stone, from: [0, 1, 1]}]",
            "half of the oak_door",
        ),
        ("build: [{block: stone, from: [0, 0, 1]}], origin: camp", "No earlier step remembers it"),
        ("obtain: stone, origin: start", "`origin` goes with `build`"),
        ("obtain: stone, count: all", "`count: all` goes with `store`"),
        ("eat: stone", "stone is not a food"),
        ("take: cobblstone", "Did you mean 'cobblestone'"),
        ("drop: coal, success: {stored: {coal: 1}}", "`stored` requires every tick"),
    ],
)
def test_invalid_step_is_refused_with_cause(tmp_path, step, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, f"steps:\n  a: {{{step}}}")
