"""Suite tables, group means, and the world of each task."""

import csv
from dataclasses import replace

import pytest
from support.stored_evals import make_result

from rocket_agent import Scene, Task
from rocket_agent.errors import InputError
from rocket_agent.evals import EvalStore, Evaluation, compare_evals, load_suite, write_report
from rocket_agent.evals.store import EpisodeKey
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.parts import Situation
from rocket_agent.settings import Settings
from rocket_agent.steps import Goal
from rocket_agent.tasks.world_support import get_scene_resources
from rocket_agent.worlds.voxel.world import VoxelWorld

TABLE = """\
seeds: 2
max_ticks: 500
scene: {biome: forest, inventory: {iron_axe: 1}}
published: {wood: {Rival: 0.75}}
table:
  - {group: Wood, items: [stick, 3 Torches, logs]}
  - group: wool
    max_ticks: 900
    caveats:
    scene: {biome: plains}
    summon: {sheep: 2}
    items: white wool, minecraft:white_bed
"""


@pytest.fixture
def load_table(tmp_path):
    def load(text=TABLE):
        (tmp_path / "mine.yaml").write_text(text)
        return load_suite(tmp_path / "mine.yaml")

    return load


def store_outcomes(directory, suite, **outcomes):
    with EvalStore.open_for_writing(directory, suite, Settings()) as store:
        for name, outcome in outcomes.items():
            store.save_episode(EpisodeKey(name, suite.seeds[0]), make_result(suite.seeds[0], outcome), {})
    return store


def test_rows_expand_to_tasks_with_inherited_defaults(load_table):
    suite = load_table()
    assert [(task.name, task.success.has, task.max_ticks, task.scene.biome) for task in suite.tasks] == [
        ("stick", {"stick": 1}, 500, "forest"),
        ("torch", {"torch": 3}, 500, "forest"),
        ("logs", {"#logs": 1}, 500, "forest"),
        ("white_wool", {"white_wool": 1}, 900, "plains"),
        ("white_bed", {"white_bed": 1}, 900, "plains"),
    ]
    scene = suite.tasks[-1].scene
    assert (scene.inventory, len(suite.seeds)) == ({"iron_axe": 1}, 2)
    assert [command.split()[:2] for command in set(scene.commands)] == [["/summon", "sheep"]] * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stick,", "stik,", r"mine.yaml:6: Unknown item 'stik'.*stick"),
        ("white wool", "2 sticks", r"mine.yaml:12: stick is listed twice"),
        ("sheep: 2", "shep: 2", r"mine.yaml:11: Unknown mob 'shep'"),
        ("sheep: 2", "sheep: 65", r"mine.yaml:11: .*64"),
        ("iron_axe", "iron_ax", r"^\S+mine.yaml:3: Unknown item 'iron_ax'.*$"),
        ("{wood: {", "{wod: {", r"mine.yaml:4: Unknown group 'wod'"),
        ("0.75", "75", r"mine.yaml:4: .*less than or equal to 1"),
        ("    max_ticks", "    max_tick", r"mine.yaml:8: .*max_ticks"),
        ("stick,", "stick," * 2001, r"mine.yaml:5: .*the limit is 2,000"),
    ],
    ids=range(9),
)
def test_invalid_table_error_names_line_and_cause(load_table, old, new, message):
    with pytest.raises(InputError, match=message):
        load_table(TABLE.replace(old, new))


def test_report_has_group_means_beside_published_means(load_table, tmp_path):
    suite = load_table()
    outcomes = {"stick": "success", "torch": "timeout", "logs": "success", "white_bed": "failure"}
    store = store_outcomes(tmp_path / "out", suite, **outcomes)
    write_report(store)
    rows = csv.DictReader((store.directory / "groups.csv").read_text().splitlines())
    assert [
        (row["group"], row["rated_tasks"], float(row["rate"]), row["in Minecraft: Rival"]) for row in rows
    ] == [
        ("wood", "3", pytest.approx(2 / 3), "0.75"),
        ("wool", "1", 0.0, ""),
    ]
    assert "Rival (Minecraft)" in (store.directory / "report.html").read_text()

    partial_groups = write_report(store, suite.only(["stick"])).groups
    assert [(name, group.rate, group.published) for name, group in partial_groups.items()] == [
        ("wood", 1.0, {})
    ]
    assert suite.override_max_ticks(9).groups["wood"].published == {}


def test_each_task_has_its_own_world_whichever_tasks_are_selected(load_table, tmp_path):
    def list_scenes(suite):
        with Evaluation.open(
            tmp_path / "out", replace(suite, seeds=range(1)), Settings(stack="oracle")
        ) as evaluation:
            return [job.task.scene for job in evaluation.pending_jobs]

    suite, world = load_table(), VoxelWorld()
    scenes = list_scenes(suite)
    assert len({scene.get_world_seed(0) for scene in scenes}) == 5
    assert list_scenes(suite.only(["torch"])) == scenes[1:2]
    first_pose, second_pose = (world.reset(0, scene).pose for scene in scenes[:2])
    assert first_pose != second_pose
    pinned_task = Task(goal="stick", scene=Scene(seed_offset=0))
    assert suite.assign_seed_offset(pinned_task) == pinned_task


def test_evals_with_other_world_assignments_are_flagged_and_not_merged(load_table, tmp_path):
    suite = load_table()
    shared_suite = replace(suite, has_separate_worlds=False)
    first = store_outcomes(tmp_path / "first", shared_suite, stick="success")
    second = store_outcomes(tmp_path / "second", suite, stick="success")
    assert "a seed selects other worlds" in compare_evals(first, second).input_differences[0]
    with pytest.raises(InputError, match="a seed selects other worlds"):
        store_outcomes(tmp_path / "first", suite)


@pytest.mark.parametrize(("name", "task_count", "group_count"), [("optimus", 67, 7), ("jarvis", 184, 15)])
def test_every_benchmark_goal_is_planned_for_a_peaceful_voxel_world(name, task_count, group_count):
    suite, planner = load_suite(name), RecipePlanner()
    assert (len(suite.tasks), len(suite.groups)) == (task_count, group_count)
    for task in suite.tasks:
        steps = planner.plan(Situation(Goal.from_text(task.goal), {}, VoxelWorld.spec.resources))
        assert task.name in str(steps[-1])
        assert VoxelWorld().lacks(task.scene) == []


def test_string_comes_from_spiders_only_where_the_scene_has_them():
    def plan_string(scene):
        resources = get_scene_resources(VoxelWorld, scene)
        return str(RecipePlanner().plan(Situation(Goal.from_text("string"), {}, resources))[-1])

    assert plan_string(load_suite("jarvis").only(["loom"]).tasks[0].scene).startswith("hunt spider")
    assert plan_string(Scene()).startswith("mine cobweb with wooden_sword")
