import json
import textwrap

import pytest

from rocket_agent.conditions import Condition
from rocket_agent.errors import InputError
from rocket_agent.game import Interaction
from rocket_agent.steps import Goal, Interact
from rocket_agent.tasks import Task, load_task

COOKING = """\
scene:
  inventory: {stone_sword: 1}
  commands: ["/summon minecraft:cow ~3 ~ ~6"]
steps:
  cook: {obtain: cooked_beef, count: 2, after: [meat]}
  meat: {interact: hunt, target: the cow, until: {has: {beef: 1}}}
  wood: {obtain: "#logs"}
success: {has: {cooked_beef: 1}}
max_ticks: 5000
"""


@pytest.fixture
def load_text(tmp_path):
    def write_and_load(text, name="task.yaml"):
        (tmp_path / name).write_bytes(textwrap.dedent(text).encode())
        return load_task(tmp_path / name)

    return write_and_load


def test_steps_are_sorted_by_dependencies_then_definition_order(load_text):
    task = load_text(COOKING, "cooking.yaml")
    assert task.list_loop_entries() == [
        Interact(interaction=Interaction.HUNT, target="the cow", until=Condition(has={"beef": 1})),
        Goal(text="2 cooked_beef", items={"cooked_beef": 2}),
        Goal(text="1 #logs", items={"#logs": 1}),
    ]
    assert (task.name, task.max_ticks, task.scored) == ("cooking", 5000, True)
    assert Task.model_validate_json(task.model_dump_json()) == task


def test_case_whitespace_and_bom_are_normalized(load_text):
    unnormalized = (
        COOKING.replace("hunt", "Hunt").replace("[meat]", "meat").replace("{beef", "{minecraft:Beef")
    )
    unnormalized = unnormalized.replace("stone_sword", "Stone Sword") + "failure:\n"
    plain = load_text(COOKING.replace("scene:", "scene:\n  biome: plains"))
    saved = load_text(
        "\ufeff" + unnormalized.replace("scene:", "scene:\n  biome: Plains").replace("\n", "  \r\n")
    )
    assert (saved.list_loop_entries(), saved.build_scene(0), saved.failure) == (
        plain.list_loop_entries(),
        plain.build_scene(0),
        None,
    )


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("stone_sword", "stone_sord", 2, "Did you mean 'stone_sword'"),
        ("stone_sword: 1", "stone_sword: 37", 2, "need 37 slots"),
        ("~3", "~${far}", 3, "'far' is not listed"),
        ("~3", "~${2 ** 9}", 3, "whole numbers"),
        ("~3", "~${open('x')}", 3, "whole numbers"),
        ("~3", "~${far", 3, "never closed"),
        ("[meat]", "[meet]", 5, "Did you mean 'meat'"),
        ("hunt,", "hunt, after: cook,", 5, "cook -> meat -> cook"),
        ("hunt", "stab", 6, "'hunt'"),
        ("target: the cow, ", "", 6, "needs a `target`"),
        (", until: {has: {beef: 1}}", "", 6, "needs an `until`"),
        ("has: {beef: 1}", "near: {block: water}", 6, "may query blocks"),
        ("#logs", "#log", 7, "Unknown tag"),
        ("{has: {cooked_beef: 1}}", "{}", 8, "is empty"),
        (
            "{has: {cooked_beef: 1}}",
            "\n  any_of:\n    - killed: {cow: 1}\n    - killed: {kow: 1}",
            11,
            "Unknown mob",
        ),
        ("{has: {cooked_beef: 1}}", "{at: {x: 5..2}}", 8, "smaller number first"),
        ("cooked_beef: 1", "cooked_beef: 0", 8, "greater than 0"),
        ("max_ticks", "max_tick", 9, "Did you mean 'max_ticks'"),
        ("inventory", "INVENTORY", 2, "Did you mean 'inventory'"),
        ("{has: {beef", "{hass: {beef", 6, "Did you mean 'has'"),
        ('{obtain: "#logs"}', "\n    obtain: stick\n    hold: #axes", 9, "Put it in quotes"),
        ("{has: {cooked_beef: 1}}", "{at: {}}", 8, "names no axis"),
        ("5000", "5:00", 9, "valid integer"),
        ("max_ticks: 5000", "name: ../escape", 9, "name"),
        ("max_ticks: 5000", "vary: {far: 0..99999999999}", 9, "at most 1000"),
        ("max_ticks: 5000", "goal: stick", 4, "not both"),
    ],
)
def test_validation_error_reports_line_number(load_text, old, new, line, cause):
    assert old in COOKING
    with pytest.raises(InputError, match=rf"task\.yaml:{line}: ") as error_info:
        load_text(COOKING.replace(old, new))
    assert cause in str(error_info.value)


def test_step_names_may_be_numbers(load_text):
    task = load_text("steps: {2: {obtain: bowl, after: 1}, 1: {obtain: stick, count: 010}}")
    assert [goal.items for goal in task.list_loop_entries()] == [{"stick": 10}, {"bowl": 1}]


@pytest.mark.parametrize("stem", ["x" * 200, "9 m² ", "-a&b", "Küche"])
def test_any_file_name_yields_valid_task_name(load_text, stem):
    task = load_text("goal: stick", f"{stem}.yaml")
    assert Task.model_validate_json(task.model_dump_json()) == task


@pytest.mark.parametrize("argument", [["${x}"] * 40, "${x}" * 40], ids=["list", "text"])
def test_exponential_parameter_growth_is_rejected(load_text, argument):
    steps = [{"use": f"g{level + 1}", "with": {"x": argument}} for level in range(6)] + [{"goal": "${x}"}]
    graphs = {f"g{n}": {"parameters": {"x": 1}, "steps": {"a": step}} for n, step in enumerate(steps)}
    with pytest.raises(InputError, match="past the limit"):
        load_text(json.dumps({"graphs": graphs, "steps": {"a": {"use": "g0"}}}))


def test_system_exit_in_python_task_raises_input_error(load_text):
    with pytest.raises(InputError, match=r"script\.py:1: SystemExit"):
        load_text("raise SystemExit(0)", "script.py")


@pytest.mark.parametrize("text", ["", "- goal: stick", "stick"])
def test_non_mapping_documents_are_rejected(load_text, text):
    with pytest.raises(InputError, match="Expected a task"):
        load_text(text)


def test_item_goal_is_scored_and_free_text_is_not(load_text):
    assert load_text("goal: 3 Sticks").list_loop_entries() == [Goal(text="3 Sticks", items={"stick": 3})]
    assert load_text("goal: 3 Sticks").scored
    assert not load_text("goal: build something nice").scored
    assert not load_text("steps: {a: {interact: approach, target: water}}").scored


def test_scene_variables_are_deterministic_by_seed(load_text):
    task = load_text("""
        goal: stick
        vary: {far: 3..4, side: [-1, 1], wool: [red, blue]}
        scene:
          voxel_commands: ["/setblock ~${side * (far + 1)} ~ ~ ${wool}_wool"]
        minecraft_spawns: [{seed: 1, position: [0, 64, 0]}, {seed: 2, position: [9, 70, 9]}]
    """)
    scenes = [task.build_scene(seed) for seed in range(60)]
    assert {scene.voxel_commands[0] for scene in scenes} == {
        f"/setblock ~{x} ~ ~ {wool}_wool" for x in (-5, -4, 4, 5) for wool in ("red", "blue")
    }
    assert [scene.minecraft_seed for scene in scenes[:3]] == [1, 2, 1]
    assert scenes[7] == task.build_scene(7)


def test_python_file_must_define_valid_task(load_text):
    source = (
        "from rocket_agent import Condition, Task\ntask = Task(goal='stick', success=Condition(has={%r: 4}))"
    )
    assert load_text(source % "stick", "sticks.py") == load_text(
        "goal: stick\nsuccess: {has: {stick: 4}}", "sticks.yaml"
    )
    with pytest.raises(InputError, match=r"success\.has\.stik: Unknown item"):
        load_text(source % "stik", "sticks.py")
    with pytest.raises(InputError, match=r"broken\.py:2: ZeroDivisionError"):
        load_text("one = 1\ntask = one / 0", "broken.py")
    with pytest.raises(InputError, match="must set `task`"):
        load_text("job = 1", "other.py")


def test_loads_rocket1_format_with_defaults(load_text):
    load_text("seed: 19961103\ntime_limit: 300\nclose_ended: True", "base.yaml")
    task = load_text("""
        defaults: [base, _self_]
        task_conf:
          only: {text: "pinpoint the pig|Interact", reward_conf: {kill_entity: {}}}
        candidate_preferred_spawn_biome: [plains]
        init_inventory: {10: {type: saddle, quantity: 1}, 39: {type: iron_helmet, quantity: 1}}
        summon_mobs: [{mob_name: pig, range_x: [2, 2], range_z: [-5, -5], number: 2}]
        random_fill_inventory: {slot_range: [0, 8]}
    """)
    scene = task.build_scene(0)
    assert task.list_loop_entries() == [Interact(interaction=Interaction.USE, target="the pig")]
    assert scene.commands == (
        "/replaceitem entity @s inventory.1 minecraft:saddle 1",
        "/replaceitem entity @s armor.head minecraft:iron_helmet 1",
        *["/summon minecraft:pig ~2 ~ ~-5"] * 2,
    )
    assert (scene.biome, scene.minecraft_position) == ("plains", (-373, 64, 830))
    assert (task.max_ticks, task.scored) == (300, False)
    assert [caveat.split("`")[1] for caveat in task.caveats] == ["random_fill_inventory", "reward_conf"]


def test_loads_rocket2_format(load_text):
    task = load_text("""
        spawn_positions: [{seed: 5, position: [1, 70, 2]}]
        init_inventory: [{slot: 0, type: dirt, quantity: 64}]
        masked_actions: {jump: 0}
    """)
    assert task.build_scene(0).commands == ("/replaceitem entity @s hotbar.0 minecraft:dirt 64",)
    assert (task.build_scene(0).minecraft_seed, task.list_loop_entries(), task.scored) == (5, [], False)
    assert [caveat.split("`")[1] for caveat in task.caveats] == ["masked_actions", "spawn_positions"]


def test_loads_minestudio_format_with_missing_base(load_text):
    task = load_text(
        "defaults: [base, _self_]\ncustom_init_commands: [/give @s bow]\ntext: 'Fire an arrow. '"
    )
    assert (task.goal, task.scene.commands, task.scored) == ("Fire an arrow.", ("/give @s bow",), False)


def test_upstream_error_reports_line_number(load_text):
    with pytest.raises(InputError, match=r"task\.yaml:3: summon_mobs\.0\.range_z"):
        load_text("text: hunt\nsummon_mobs:\n  - {mob_name: pig, range_x: [1, 2]}")
