import numpy as np
import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Condition, InputError, ServiceError, Task
from rocket_agent.runs.recorder import read_run
from rocket_agent.tasks.build import interact, obtain

STICKS = Task(scene=make_flat_scene(oak_planks=2), goal="4 sticks")


class EmptyLocalizer:
    def __init__(self, error=None):
        self.error, self.requests = error, []

    def locate(self, frame, description):
        self.requests.append((frame.shape, description))
        if self.error:
            raise self.error
        return []


def test_part_object_is_used_and_named_in_result():
    localizer = EmptyLocalizer()
    result = Agent("oracle", localizer=localizer, explorer="none").run("oak log")
    assert localizer.requests == [((360, 640, 3), "oak log")]
    assert result.parts["localizer"].endswith(":EmptyLocalizer")
    assert (result.outcome, result.stage, result.calls["localizer"]) == ("failure", "explore", 1)
    assert result.reason.startswith("The target 'oak log' is out of view")


def test_invalid_part_object_is_rejected():
    with pytest.raises(InputError, match="EmptyLocalizer is not a planner: it has no plan"):
        Agent(planner=EmptyLocalizer())
    with pytest.raises(InputError, match=r"is a class.*EmptyLocalizer\(\)"):
        Agent(localizer=EmptyLocalizer)
    with pytest.raises(InputError, match="cannot be given options"):
        Agent(localizer=EmptyLocalizer(), options={"localizer": {"error": None}})


def test_run_accepts_yaml_path_string_and_numpy_integers(tmp_path):
    (tmp_path / "wood.yaml").write_text("goal: oak log")
    path, directory = str(tmp_path / "wood.yaml"), tmp_path / "run"
    result = Agent("oracle").run(path, np.int64(3), np.int64(2), directory, video=False)
    assert (result.goal, result.seed, result.ticks) == ("oak log", 3, 2)
    assert read_run(directory).setup.task.max_ticks == 2


@pytest.mark.parametrize(
    ("changes", "outcome", "reason"),
    [
        ({}, "success", ""),
        ({"max_ticks": 3}, "timeout", "after 3 ticks"),
        ({"success": Condition(has={"stick": 5})}, "failure", "The steps are done, but not the task"),
        (
            {"success": Condition(has={"stick": 4}), "failure": Condition(has={"stick": 1})},
            "failure",
            "holds",
        ),
    ],
)
def test_world_state_determines_outcome(changes, outcome, reason):
    result = Agent("oracle").run(STICKS.model_copy(update=changes))
    assert (result.outcome, result.privileged) == (outcome, True)
    assert reason in result.reason
    assert sum(result.ticks_by_controller.values()) == result.ticks > 0


def test_goal_met_at_tick_limit_is_success():
    with Agent("oracle") as agent:
        baseline = agent.run(STICKS)
        goal_tick = baseline.milestones["stick"]
        outcomes = [agent.run(STICKS, max_ticks=limit).outcome for limit in (goal_tick - 1, goal_tick)]
    assert goal_tick < baseline.ticks
    assert outcomes == ["timeout", "success"]


def test_service_error_is_an_outcome_and_other_exceptions_propagate(tmp_path):
    unavailable = Agent("oracle", localizer=EmptyLocalizer(ServiceError("It is down."))).run("oak log")
    assert (unavailable.outcome, unavailable.reason, unavailable.stage) == ("error", "It is down.", "locate")
    with pytest.raises(ZeroDivisionError):
        Agent("oracle", localizer=EmptyLocalizer(ZeroDivisionError("oops"))).run("oak log", out=tmp_path)
    assert read_run(tmp_path).result.reason == "ZeroDivisionError: oops"


def test_same_seed_is_deterministic_and_callbacks_match_trace(tmp_path):
    ticks, events = [], []
    with Agent("oracle") as agent:
        first = agent.run(STICKS, 3, on_progress=lambda tick, *_: ticks.append(tick), on_event=events.append)
        agent.run(STICKS, 3, out=tmp_path, video=False)
    assert ticks == list(range(1, first.ticks + 1))
    assert events == list(read_run(tmp_path).events())


@pytest.mark.parametrize(
    ("goal", "options", "cause"),
    [
        ("woden pickaxe", {}, "wooden_pickaxe"),
        (" ", {}, "empty"),
        ("stick\udcff", {}, "not UTF-8"),
        ("x" * 1001, {}, "^The goal is too long"),
        ("stick", {"maxticks": 5}, "Did you mean 'max_ticks'"),
        ("blaze rod", {}, "This world has no blaze"),
        ("stick", {"seed": -1}, "negative"),
        ("stick", {"max_ticks": 0}, "max_ticks"),
        (Task(goal="stick", scene=make_flat_scene("/summon zombie")), {}, "zombie"),
        (Task(steps={"a": obtain("stick", after="b"), "b": obtain("stick", after="a")}), {}, "each other"),
        (Task(steps={"a": interact("mine", "log", hold="stik")}), {}, "Did you mean 'stick'"),
    ],
)
def test_invalid_input_is_rejected_before_loading_or_writing(goal, options, cause, tmp_path):
    agent = Agent("oracle", policy="rocket1:no/such/directory")
    with pytest.raises(InputError, match=cause):
        agent.run(goal, out=tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())
