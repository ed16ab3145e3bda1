"""Usage, progress, dollar caps, sweeps over planners, and metric logging."""

import json

import pytest
from support.chat_server import ChatServer, Reply
from support.flat_scene import make_flat_scene
from support.stored_evals import make_result, write_eval

from rocket_agent import Agent, Condition, Task
from rocket_agent.cli import main
from rocket_agent.errors import InputError
from rocket_agent.evals import load_results
from rocket_agent.evals.sweep import open_sweep
from rocket_agent.evals.variants import expand_sweep
from rocket_agent.graphs.runtime.pricing import compute_call_usage
from rocket_agent.runs.events import ModelCallEvent
from rocket_agent.runs.metric_logging import open_metric_logger
from rocket_agent.runs.recorder import read_run
from rocket_agent.settings import Price, Settings
from rocket_agent.tasks.build import call, craft, group, obtain

PLAN = Reply(json.dumps({"steps": [{"kind": "craft", "item": "stick", "count": 4}]}), usage=(1000, 100))
STICKS = Task(goal="4 sticks", scene=make_flat_scene(oak_planks=2))


@pytest.fixture(scope="module")
def server():
    with ChatServer(*[PLAN] * 50) as server:
        yield server


def create_agent(server, model, **arguments):
    return Agent(
        "oracle", planner=f"openai:{model}", options={"planner": {"base_url": server.url}}, **arguments
    )


@pytest.mark.parametrize(
    ("model", "prices", "cost"),
    [
        ("gpt-4o", {}, 0.0035),
        ("mine", {}, None),
        ("mine", {"mine": (1, 2)}, 0.0012),
        ("gpt-4o", {"planner": (0, 0)}, 0),
    ],
)
def test_usage_is_priced_by_the_library_or_the_user(server, model, prices, cost):
    usage = create_agent(server, model, prices=prices).run(STICKS).usage["planner"]
    assert dict(usage) == {
        "calls": 1,
        "input_tokens": 1000,
        "output_tokens": 100,
        "cost_usd": pytest.approx(cost),
    }


def test_cap_ends_a_run_and_holds_until_it_is_raised(server, tmp_path):
    agent = create_agent(server, "gpt-4o")
    result = agent.run(STICKS, out=tmp_path, video=False, max_cost=0.001)
    assert (result.outcome, result.reason) == (
        "error",
        "The models have cost $0.0035, which is over max_cost, $0.0010.",
    )
    assert agent.resume(tmp_path).outcome == "error"
    assert agent.resume(tmp_path, max_cost=1).outcome == "success"


def test_capped_run_resumes_with_the_missing_price(server, tmp_path):
    result = create_agent(server, "mine").run(STICKS, out=tmp_path, video=False, max_cost=1)
    assert "price of the planner's model is unknown" in result.reason
    with pytest.raises(SystemExit) as exit_info:
        main(["resume", str(tmp_path), "--price=mine=1,2"])
    assert not exit_info.value.code
    assert read_run(tmp_path).result.cost_usd == pytest.approx(0.0012)


@pytest.mark.parametrize(("price", "cost"), [(Price(1, 2), None), (Price(0, 0), 0)])
def test_call_without_token_counts_has_a_cost_only_if_it_is_free(price, cost):
    assert compute_call_usage(ModelCallEvent(part="localizer"), "", {"localizer": price}).cost_usd == cost


def test_eval_accepts_a_new_price_that_no_stored_episode_used(tmp_path):
    result = make_result(0, "success", tokens={"planner": 9})
    result.parts["planner"] = "openai:gpt-4o"

    def add_prices(*names):
        settings = {"prices": dict.fromkeys(names, (1, 2))}
        with open_sweep(tmp_path, Settings(**settings), ["a"]) as paths:
            return write_eval(paths["a"], {"wood": [result]}, **settings)

    add_prices()
    assert list(add_prices("mine").manifest.settings.prices) == ["mine"]
    for name in ("planner", "gpt-4o", "gpt-4o-2024-08-06"):
        with pytest.raises(InputError, match=f"prices.{name} was unset"):
            add_prices("mine", name)


def test_progress_does_not_ignore_the_other_clauses_of_success():
    def measure_progress(**clauses):
        task = Task(scene=make_flat_scene(oak_planks=2), success=Condition(has={"stick": 4}, **clauses))
        with agent.episode(task) as episode:
            episode.context.crafter.craft_item("stick", 4)
        return episode.result.progress

    agent = Agent("oracle")
    assert (measure_progress(), measure_progress(at={"x": "50"})) == (1, 0.5)


def test_progress_follows_the_steps_and_the_recipe_tree():
    agent, scene = Agent("oracle"), make_flat_scene("/fill ~ ~ ~3 ~ ~2 ~3 oak_log", oak_planks=2)
    steps = {"skip": obtain("dirt", when=Condition(has={"dirt": 1})), "a": craft("stick")}
    steps["b"] = group({"c": call(lambda context: False), "d": obtain("bowl"), "e": obtain("bowl")})
    assert agent.run(Task(steps=steps, scene=scene)).progress == 0.25
    results = [
        agent.run(Task(goal="wooden pickaxe", scene=scene), max_ticks=ticks) for ticks in (1, 120, 230, 900)
    ]
    first, second, third, last = (result.progress for result in results)
    assert 0 == first < second < third < last == 1


def test_sweep_gives_each_variant_the_options_that_it_takes(tmp_path):
    base = Settings(
        stack="oracle", explorer="none", options={"planner": {"base_url": "http://localhost:1/v1"}}
    )
    variants = expand_sweep(base, ["planner=recipes,openai:gpt-4o"])
    assert [variant.options for variant in variants.values()] == [{}, base.options]
    (tmp_path / "rules.yaml").write_text("stack: local")
    (tmp_path / "llm.yaml").write_text(
        "planner: openai:mine\noptions: {planner: {repairs: 0}}\nprices: {mine: [1, 2]}"
    )
    variants = expand_sweep(base, [f"config={tmp_path}/rules.yaml,{tmp_path}/llm.yaml"])
    rules, llm = variants["config=rules"], variants["config=llm"]
    assert (rules.localizer, rules.explorer, rules.options) == ("pixels", "none", {})
    assert (llm.localizer, set(llm.options["planner"]), llm.prices) == (
        "oracle",
        {"base_url", "repairs"},
        {"mine": (1, 2)},
    )
    with pytest.raises(InputError, match=r"missing\.yaml"):
        expand_sweep(base, ["config=missing.yaml"])


def test_eval_stops_at_its_cap_and_logs_to_tensorboard(server, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    (tmp_path / "sticks.yaml").write_text("goal: 4 sticks\nscene: {inventory: {oak_planks: 2}}")
    arguments = [
        "eval",
        str(tmp_path / "sticks.yaml"),
        "--stack=oracle",
        "--planner=openai:mine",
        "--no-video",
    ]
    arguments += [
        f"--set=planner.base_url={server.url}",
        "--price=mine=1000,0",
        "--max-cost=2",
        "--workers=1",
    ]
    for _ in range(2):
        with pytest.raises(SystemExit, match="3"):
            main([*arguments, "--log=tensorboard", f"--out={tmp_path}/out"])
        assert list(load_results(tmp_path / "out").cost_usd) == [1, 1]
    events = EventAccumulator(str(tmp_path / "out" / "tensorboard")).Reload()
    assert [event.step for event in events.Tensors("episode/cost_usd")] == [1, 2]


def test_wandb_logs_offline_without_secrets(tmp_path, monkeypatch):
    for name, value in {"MODE": "offline", "ERROR_REPORTING": "false", "CACHE_DIR": str(tmp_path)}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    with open_metric_logger(["wandb"], tmp_path, {"api_key": "hunter2hunter2"}) as log_metrics:
        log_metrics({"training/loss": 0.4375}, 7)
    (run_file,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    content = run_file.read_bytes()
    assert (b"training/loss" in content, b"0.4375" in content, b"hunter2" in content) == (True, True, False)


def test_sweep_does_not_send_one_key_to_two_providers():
    base = Settings(options={"localizer": {"api_key_env": "MY_KEY"}})
    assert len(expand_sweep(base, ["localizer=pixels,gemini:a,gemini:b"])) == 3
    with pytest.raises(InputError, match="one key to gemini and qwen"):
        expand_sweep(base, ["localizer=gemini,qwen"])
