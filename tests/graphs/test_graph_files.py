"""Task graph files, and the output of `check` for them."""

import json
import pickle
import textwrap

import pytest

from rocket_agent import Condition, InputError, Task
from rocket_agent.cli import main
from rocket_agent.tasks import build, load_task
from rocket_agent.tasks.callables import load_callables

MEALS = """\
graphs:
  meal:
    parameters: {meat: null, count: 2}
    steps:
      raw: {interact: hunt, target: cow, until: {has: {"${meat}": "${count + 1}"}}}
      cook: {obtain: "cooked_${meat}", count: "${count}", after: raw}
steps:
  camp: {remember: camp}
  lunch: {use: meal, with: {meat: beef}, retries: 1, fallback: {goal: 2 apples}}
  home: {go_to: camp, after: lunch}
  mark: {place: dirt, at: [[0, 0, 2]], when: {has: {dirt: 1}}}
"""


@pytest.fixture
def write_file(tmp_path):
    def write_file(text, name="task.yaml"):
        (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path / name

    return write_file


def run_check(capsys, *arguments):
    with pytest.raises(SystemExit):
        main(["check", *map(str, arguments)])
    return capsys.readouterr().out


def test_yaml_and_builder_produce_equal_tasks(write_file):
    def build_meal(meat, count=2, **options):
        raw = build.interact("hunt", "cow", Condition(has={meat: count + 1}))
        return build.group(
            {"raw": raw, "cook": build.obtain(f"cooked_{meat}", count, after="raw")}, **options
        )

    steps = {
        "camp": build.remember("camp"),
        "lunch": build_meal("beef", retries=1, fallback=build.goal("2 apples")),
        "home": build.go_to("camp", after="lunch"),
        "mark": build.place("dirt", at=[(0, 0, 2)], when=Condition(has={"dirt": 1})),
    }
    task = load_task(write_file(MEALS))
    assert task == Task(steps=steps) == Task.model_validate_json(task.model_dump_json())


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("use: meal", "use: meel", 9, "Did you mean 'meal'"),
        ("{meat: beef}", "{}", 9, "needs a value for 'meat'"),
        ("{meat: beef}", "{meat: beef, cuont: 1}", 9, "Did you mean 'count'"),
        ("meat: beef", "meat: apple", 6, "Unknown item 'cooked_apple'"),
        ("cooked_${meat}", "cooked_${meet}", 6, "'meet' is not listed"),
        ("after: raw}", "after: raw, fallback: {use: meal}}", 6, "meal -> meal"),
        ("target: cow,", "target: cow, after: cook,", 5, "raw -> cook -> raw"),
        ("retries", "retrys", 9, "Did you mean 'retries'"),
        ("{remember: camp}", "{remember: camp, after: home}", 10, "No earlier step remembers it"),
        ("{remember: camp}", "{remember: camp, count: 2}", 8, "`count` goes with `obtain` or "),
        ("{remember: camp}", "{remember: camp, obtain: stick}", 8, "exactly one of"),
        ("{remember: camp}", "{call: greet}", 8, "helpers.py:greet"),
        ("[0, 0, 2]", "[0, 0, 9]", 11, "out of the player's reach"),
        ("when: {has: {dirt: 1}}", "when: {killed: {cow: 1}, where: {x: 1}}", 11, "one moment"),
    ],
)
def test_subgraph_error_reports_source_line(write_file, old, new, line, cause):
    assert old in MEALS
    with pytest.raises(InputError, match=rf"task\.yaml:{line}: ") as error_info:
        load_task(write_file(MEALS.replace(old, new)))
    assert cause in str(error_info.value)


def test_subgraph_expansion_above_step_limit_is_rejected(write_file):
    graphs = {
        f"g{level}": {"steps": {n: {"use": f"g{level + 1}"} for n in "abcdefghij"}} for level in range(6)
    }
    graphs["g6"] = {"steps": {"a": {"obtain": "stick"}}}
    with pytest.raises(InputError, match="may have 2,000 steps"):
        load_task(write_file(json.dumps({"graphs": graphs, "steps": {"a": {"use": "g0"}}})))


def test_check_reports_unreachable_goals_and_missing_code_without_executing(write_file, capsys):
    write_file("def trade(context): ...\nraise SystemError", "helpers.py")
    task = write_file("""\
        steps:
          rod: {obtain: blaze_rod}
          trade: {call: "helpers.py:trade", success: {has: {ender_pearl: 1, blaze_powder: 1}}}
          eye: {obtain: ender_eye}
          lost: {call: "absent.py:f"}
    """)
    output = run_check(capsys, task, "--json", "--world=minestudio")  # the voxel world lacks the traded items
    rod, missing_file, unscored = json.loads(output)["problems"]
    assert rod.startswith(f"{task}:2: ") and "This world has no blaze" in rod
    assert missing_file.startswith(f"{task}:5: There is no file")
    assert "unscored" in unscored


def test_check_renders_tree_and_mermaid(write_file, capsys, tmp_path):
    task = write_file(MEALS.replace("target: cow", "target: 'the \"[red]<b>\" cow'"))
    tree = run_check(capsys, task, "--draw", tmp_path / "graph.mmd")
    assert "│   ├── cook  obtain 2 cooked_beef  (after raw)" in tree
    assert "[red]<b>" in tree
    chart = [line.strip() for line in (tmp_path / "graph.mmd").read_text().splitlines()]
    assert {"s_1_0 --> s_1_1", "s_0 -.-> s_1", "s_1 --> s_2", "s_1 -. fails .-> s_1_f"} <= set(chart)
    assert not any("<b>" in line or line.count('"') > 2 for line in chart)


def test_python_task_functions_are_pickled_by_reference(write_file):
    source = """
        from rocket_agent import Task
        from rocket_agent.tasks.build import call, group

        def get_answer(context):
            return 42

        task = Task(steps={"a": group({"b": call(%s)})})
    """
    task = pickle.loads(pickle.dumps(load_task(write_file(source % "get_answer", "mine.py"))))
    (function,) = load_callables([task.steps["a"].steps["b"].call]).values()
    assert function(None) == 42
    with pytest.raises(InputError, match="a name at the top level"):
        load_task(write_file(source % "lambda context: 42", "mine.py"))
