"""The built-in suites, and their success and failure conditions on scripted episodes."""

import pytest
from support.minecraft import attach_client
from support.scripted_play import CORRECT_SCRIPTS, INCORRECT_SCRIPTS, run_script
from support.stored_evals import make_result

from rocket_agent.errors import InputError
from rocket_agent.evals import compute_scores, load_suite
from rocket_agent.evals.store import EpisodeKey, Manifest
from rocket_agent.settings import Settings
from rocket_agent.steps import Goal
from rocket_agent.tasks.requirements import find_unmet_requirements
from rocket_agent.worlds.voxel.world import VoxelWorld

INTERACTION = {task.name: task for task in load_suite("interaction").tasks}


@pytest.mark.parametrize(
    ("name", "size"), [("interaction", 12), ("interaction-hard", 12), ("long-horizon", 7), ("crafting", 22)]
)
def test_tasks_are_scored_and_supported_in_both_worlds(name, size):
    suite = load_suite(name)
    assert (len(suite.tasks), suite.seeds[0]) == (size, 100_000)
    assert all(task.scored for task in suite.tasks)
    for world in ("voxel", "minestudio"):
        assert list(find_unmet_requirements(suite.tasks, Settings(world=world), suite.seeds)) == []


def test_published_rates_average_to_paper_means():
    manifest = Manifest(suite="", settings=Settings(), versions={}, tasks=list(INTERACTION.values()))
    published = compute_scores(
        manifest, {EpisodeKey(name, 0): make_result(0, "success") for name in INTERACTION}
    ).published
    assert list(published.values()) == [0.82, 0.95]


@pytest.mark.parametrize(
    ("world", "protocol", "has_notice"),
    [("minestudio", "standard", True), ("minestudio", "upstream", False), ("voxel", "standard", False)],
)
def test_published_rates_beside_another_protocol_are_labelled(world, protocol, has_notice):
    manifest = Manifest(
        suite="", settings=Settings(world=world), versions={}, tasks=[INTERACTION["tool_lava"]]
    )
    result = make_result(0, "success").model_copy(update={"protocol": protocol})
    assert bool(compute_scores(manifest, {EpisodeKey("tool_lava", 0): result}).protocol_notice) == has_notice


@pytest.mark.parametrize("name", INTERACTION)
def test_voxel_layouts_vary_and_minecraft_seed_is_fixed(name):
    scenes = [INTERACTION[name].build_scene(seed) for seed in range(32)]
    assert len({scene.voxel_commands for scene in scenes}) >= 28
    assert {scene.minecraft_seed for scene in scenes} == {19961103}


def test_duplicate_task_names_are_rejected(tmp_path):
    for name in ("stick.yaml", "Stick.yml"):
        (tmp_path / name).write_text("goal: stick")
    with pytest.raises(InputError, match="named 'stick'"):
        load_suite(tmp_path)


@pytest.mark.parametrize("name", INTERACTION)
def test_only_correct_script_succeeds(name):
    """Each script starts with no-op actions, which must produce no verdict."""
    task, world = INTERACTION[name], VoxelWorld()
    assert run_script(task, 1, task.build_scene(1), CORRECT_SCRIPTS[name], world, world) == "success"
    if name in INCORRECT_SCRIPTS:
        expected = "failure" if task.failure else "none"
        assert run_script(task, 1, task.build_scene(1), INCORRECT_SCRIPTS[name], world, world) == expected


@pytest.fixture(scope="module")
def bridge():
    with attach_client() as pair:
        yield pair


@pytest.mark.parametrize("name", ["interact_chest", "place_door"])  # a line of sight, and a block query
def test_verdicts_match_through_minestudio_adapter(bridge, name):
    (world, server), task = bridge, INTERACTION[name]
    scene = task.build_scene(1)
    verdicts = [
        run_script(task, 1, scene, scripts[name], world, server.world)
        for scripts in (CORRECT_SCRIPTS, INCORRECT_SCRIPTS)
    ]
    assert (verdicts, server.mission.rejected_commands) == (["success", "failure"], [])


def test_instructions_are_free_language_and_judged_by_the_world():
    suite = load_suite("instructions")
    assert [len(suite.only([pattern]).tasks) for pattern in ("dev_*", "FRESH_*", "*")] == [12, 12, 24]
    for task in suite.tasks:
        assert task.success and Goal.from_text(task.goal).build_condition() is None, task.name
