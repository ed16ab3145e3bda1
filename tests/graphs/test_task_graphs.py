import json
import math
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from support.flat_scene import make_flat_scene

from rocket_agent import Action, Agent, Condition, Context, StepError, Task, TaskState, compile_task
from rocket_agent.cli import main
from rocket_agent.graphs.server import graph as served_graph
from rocket_agent.tasks import load_task
from rocket_agent.tasks.build import call, go_to, group, interact, node, obtain, place, remember
from rocket_agent.worlds.voxel.world import VoxelWorld

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def agent():
    return Agent("oracle")


@pytest.fixture
def run_steps(agent):
    def run_steps(steps, scene=None, **options):
        events = []
        result = agent.run(
            Task(scene=scene or make_flat_scene(), steps=steps), on_event=events.append, **options
        )
        step_events = [event for event in events if event["event"] == "task_step"]
        return result, [(event["step"], event["status"], event["tick"]) for event in step_events]

    return run_steps


def wait_ticks(context, ticks=1):
    context.player.wait(ticks, "test")


def walk_forward(context, ticks=5):
    for _ in range(ticks):
        context.player.act(Action(forward=True), "test")


def raise_step_error(context):
    raise StepError("No luck.")


def test_steps_follow_dependencies_and_stop_at_failure(run_steps):
    result, _ = run_steps(
        {
            "a": call(wait_ticks, after="b"),
            "b": call(wait_ticks, when=Condition(has={"stick": 1})),
            "c": call(lambda context: False, optional=True),
            "d": group({"e": call(raise_step_error)}),
            "f": call(wait_ticks),
        }
    )
    assert list(result.steps.items()) == [
        ("b", "skipped"),
        ("a", "done"),
        ("c", "failed"),
        ("d", "failed"),
        ("d/e", "failed"),
    ]
    assert (result.outcome, result.reason) == ("failure", "d/e: No luck.")


def test_max_ticks_applies_per_attempt_before_fallback(run_steps):
    hunt = interact(
        "hunt", "cow", Condition(killed={"cow": 1}), max_ticks=4, retries=1, fallback=obtain("stick")
    )
    result, step_events = run_steps({"hunt": hunt}, make_flat_scene("/summon cow ~ ~ ~9", oak_planks=2))
    assert step_events[:4] == [
        ("hunt", "running", 0),
        ("hunt", "retrying", 4),
        ("hunt", "failed", 8),
        ("hunt/fallback", "running", 8),
    ]
    assert (result.outcome, result.inventory) == ("success", {"stick": 4})


def test_group_max_ticks_overrides_inner_retries(run_steps):
    inner = call(wait_ticks, {"ticks": 50}, max_ticks=4, retries=9)
    result, _ = run_steps({"outer": group({"inner": inner}, max_ticks=10)})
    assert (result.ticks, result.reason) == (10, "outer: Not done after 10 ticks.")


def test_repeat_and_repeat_until_bound_iterations(run_steps):
    far = Condition(at={"z": "2..9"})
    result, step_events = run_steps(
        {
            "thrice": call(wait_ticks, repeat=3),
            "out": call(walk_forward, repeat_until=far),
            "more": call(wait_ticks, repeat=2, repeat_until=far),
        }
    )
    assert [tick for _, status, tick in step_events if status != "running"] == [3, 13, 15]
    assert result.reason == "more: After 2 rounds this does not hold: at z 2..9."


def test_call_without_condition_is_unverified(run_steps):
    moved = Condition(at={"z": "1..9"})
    assert run_steps({"a": call(walk_forward)})[0].outcome == "unverified"
    assert run_steps({"a": call(walk_forward, success=moved)})[0].outcome == "success"
    assert "this does not hold" in run_steps({"a": call(wait_ticks, success=moved)})[0].reason


def test_go_to_navigates_around_wall(run_steps):
    distances = []

    def record_distance(state, runtime):
        distances.append(math.dist(state["spots"]["far"], runtime.context.player.observation.pose.position))

    def move_waypoint_behind_wall(state):
        x, y, z = state["spots"]["start"]
        return {"spots": state["spots"] | {"far": [x, y, z + 6]}}

    steps = {
        "far": remember("far"),
        "move": node(move_waypoint_behind_wall),
        "go": go_to("far"),
        "look": node(record_distance),
    }
    run_steps(steps, make_flat_scene("/fill ~-2 ~ ~3 ~2 ~2 ~3 stone"))
    assert distances[0] < 1


def test_policy_places_block_on_target(run_steps):
    result, _ = run_steps(
        {"top": place("dirt", "diamond block")}, make_flat_scene("/setblock ~ ~ ~3 diamond_block", dirt=2)
    )
    assert (result.outcome, result.inventory) == ("success", {"dirt": 1})
    assert result.ticks_by_controller["policy"] > 0


def test_approval_is_requested_per_step_and_denial_fails(run_steps):
    questions = []
    steps = {"a": call(wait_ticks, approve=True), "b": group({"c": call(wait_ticks, approve="Sure?")})}
    result, _ = run_steps(steps, approve=lambda question: questions.append(question) or question != "Sure?")
    assert questions == ["Start a (call wait_ticks)?", "Sure?"]
    assert (result.ticks, result.reason) == (1, "b/c: It was not approved.")


def test_run_without_approver_pauses_until_resumed_with_yes(tmp_path, capsys):
    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([*map(str, arguments), "--json"])
        return exit_info.value.code, json.loads(capsys.readouterr().out)

    (tmp_path / "mine.py").write_text("def tally(context, path):\n    open(path, 'a').write('x')\n")
    (tmp_path / "task.yaml").write_text(f"""
        scene: {{inventory: {{oak_planks: 2}}}}
        steps:
          once: {{call: "mine.py:tally", with: {{path: {tmp_path / "calls"}}}}}
          sticks: {{obtain: stick, approve: "Spend the planks?"}}
        success: {{has: {{stick: 4}}}}
    """)
    status, paused = run_command(
        "run", tmp_path / "task.yaml", "--stack", "oracle", "--out", tmp_path / "run"
    )
    assert (status, paused["paused"], paused["steps"]["sticks"]) == (1, "Spend the planks?", "waiting")
    status, result = run_command("resume", tmp_path / "run", "--yes")
    assert (status, result["inventory"], (tmp_path / "calls").read_text()) == (0, {"stick": 4}, "x")


def test_compiled_tasks_stream_and_interrupt_in_parent_graph(agent):
    class State(TaskState):
        report: str

    def request_name(state):
        return {"notes": {"name": interrupt("Call it what?")}}

    def write_report(state, runtime):
        return {"report": f"{state['notes']['name']}: {dict(runtime.context.player.observation.inventory)}"}

    graph = StateGraph(State, context_schema=Context)
    graph.add_node("planks", compile_task(Task(goal="4 oak planks")))
    graph.add_node("sticks", compile_task(Task(steps={"name": node(request_name), "make": obtain("stick")})))
    graph.add_node("report", write_report).add_edge(START, "planks").add_edge("planks", "sticks").add_edge(
        "sticks", "report"
    )
    graph, config = graph.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}

    with agent.episode(Task(scene=make_flat_scene(oak_log=1))) as episode:
        stream = graph.stream({}, config, context=episode.context, stream_mode="custom", subgraphs=True)
        steps = [(event["step"], event["status"]) for _, event in stream if event["event"] == "task_step"]
        state = graph.invoke(Command(resume="kindling"), config, context=episode.context)
    assert steps == [("goal", "running"), ("goal", "done"), ("name", "running")]
    assert state["report"] == f"kindling: {episode.result.inventory}"
    assert (episode.result.outcome, episode.result.inventory) == ("unverified", {"oak_planks": 2, "stick": 4})


def test_served_graph_streams_and_resumes_after_each_approval(tmp_path, monkeypatch):
    assert json.loads((ROOT / "langgraph.json").read_text())["graphs"] == {
        "agent": "rocket_agent.graphs.server:graph"
    }
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROCKET_AGENT_TASK_DIRECTORY", ".")
    Path("task.yaml").write_text(
        "scene: {inventory: {oak_log: 1}}\n"
        "steps: {a: {obtain: oak_planks, approve: First}, b: {obtain: stick, approve: Second}}"
    )
    graph, config = served_graph.builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    events = list(graph.stream({"goal": "task.yaml", "stack": "oracle"}, config, stream_mode="custom"))
    assert [event["event"] for event in events] == ["task_step", "end"]
    assert graph.invoke(Command(resume=True), config)["__interrupt__"][0].value == "Second"
    assert graph.invoke(Command(resume=True), config)["result"]["outcome"] == "success"


def test_served_graph_raises_each_interrupt_once_per_iteration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROCKET_AGENT_TASK_DIRECTORY", ".")
    Path("quiz.py").write_text(
        "from langgraph.types import interrupt\n"
        "def ask(state):\n"
        "    heard = [*state['notes'].get('heard', []), interrupt('A'), interrupt('B'), interrupt('B')]\n"
        "    return {'notes': {'heard': heard}, 'failure': str(heard) if len(heard) == 6 else None}\n"
    )
    Path("task.yaml").write_text("steps: {quiz: {node: 'quiz.py:ask', approve: Ready, repeat: 2}}")
    graph, config = served_graph.builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    state = graph.invoke({"goal": "task.yaml", "stack": "oracle"}, config)
    questions, answers = [], [True, False, False, False, True, False]
    for answer in [True, *answers]:
        questions.append(state["__interrupt__"][0].value)
        state = graph.invoke(Command(resume=answer), config)
    assert questions == ["Ready", *"ABBABB"]
    assert (state["result"]["paused"], state["result"]["reason"]) == (None, str(answers))


def load_example(name, *commands, **inventory):
    """Return the example task `name`, in a flat scene with `commands` and `inventory`."""
    return load_task(ROOT / "examples" / name).model_copy(
        update={"scene": make_flat_scene(*commands, **inventory)}
    )


def test_iron_tools_example_succeeds(agent):
    ore = "/setblock ~ ~1 ~2 iron_ore"
    task = load_example(
        "iron_tools.yaml", ore, oak_log=5, stone_pickaxe=1, iron_ore=8, iron_ingot=8, furnace=1
    )
    result = agent.run(task)
    assert result.outcome == "success"
    assert result.milestones.keys() >= {"iron_pickaxe", "iron_axe", "iron_shovel", "iron_sword"}


def test_trip_food_example_succeeds(agent):
    task = load_example(
        "trip_food.yaml", "/summon cow ~ ~ ~4", iron_sword=1, beef=2, cooked_beef=2, furnace=1, coal=1
    )
    result = agent.run(task)
    assert (result.outcome, result.inventory["cooked_beef"]) == ("success", 3)
    assert (result.steps["sword"], result.steps["food/hunt"], result.steps["home"]) == (
        "skipped",
        "done",
        "done",
    )


def test_fenced_pen_example_builds_closed_enclosure():
    world = VoxelWorld()
    task = load_example(
        "fenced_pen.py",
        "/setblock ~ ~-1 ~1 grass_block",
        "/setblock ~ ~ ~1 grass",
        oak_planks=40,
        stick=10,
        crafting_table=1,
    )
    assert Agent("oracle", world=world).run(task, approve=lambda question: True).outcome == "success"
    x, y, z = map(math.floor, world.pose().position)
    symbols = {"oak_fence": "#", "oak_door": "D", "air": " "}
    layout = [
        "".join(symbols[world.block((x + dx, y, z + dz))] for dx in range(-2, 3)) for dz in range(-2, 3)
    ]
    assert layout == ["#####", "#   #", "#   #", "#   #", "##D##"]


def test_eval_runs_task_with_call_and_approval(tmp_path, capsys):
    (suite := tmp_path / "suite").mkdir()
    (tmp_path / "mine.py").write_text("def craft(context):\n    context.crafter.craft_item('stick')\n")
    step = {"call": "../mine.py:craft", "approve": True, "success": {"has": {"stick": 4}}}
    task = {"scene": {"inventory": {"oak_planks": 2}}, "steps": {"a": step}}
    (suite / "sticks.yaml").write_text(json.dumps(task))
    options = ["--stack", "oracle", "--seeds", "1..1", "--workers", "1", "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit):
        main(["eval", str(suite), *options, "--json"])
    assert json.loads(capsys.readouterr().out)["tasks"]["sticks"]["successes"] == 1
