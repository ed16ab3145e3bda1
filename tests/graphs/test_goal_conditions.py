"""The agent's loop counts a goal's events from its start, across replanning and resuming."""

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Task
from rocket_agent.game import Pose
from rocket_agent.graphs.exploration.explorers import Frontier
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.search import Descend, Search
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import Interact
from rocket_agent.tasks import TaskStep

COWS = ("/summon cow ~ ~ ~3 {NoAI:1}", "/summon cow ~3 ~ ~6 {NoAI:1}", "/summon cow ~-3 ~ ~9 {NoAI:1}")


class SingleKillPlanner:
    """Plans one kill at a time, and records the goals that it receives."""

    def __init__(self):
        self.remaining_counts = []

    def plan(self, situation):
        self.remaining_counts.append(situation.goal.killed["cow"])
        (step,) = RecipePlanner().plan(situation)
        return [step.model_copy(update={"until": step.until.model_copy(update={"killed": {"cow": 1}})})]


class InterruptionError(BaseException):
    pass


@pytest.mark.parametrize(
    ("goal", "inventory", "item", "expected_count"),
    [
        ("craft 4 sticks", {"stick": 4, "oak_planks": 2}, "stick", 8),
        ("cook a beef", {"cooked_beef": 1, "beef": 1, "furnace": 1, "coal": 1}, "cooked_beef", 2),
    ],
)
def test_held_product_does_not_meet_the_goal(tmp_path, goal, inventory, item, expected_count):
    result = Agent("oracle").run(
        Task(goal=goal, scene=make_flat_scene(**inventory)), out=tmp_path, video=False
    )
    assert (result.outcome, result.inventory[item]) == ("success", expected_count)


def test_replanning_receives_the_remaining_count(tmp_path):
    planner = SingleKillPlanner()
    steps = {"first": TaskStep(goal="kill a cow"), "second": TaskStep(goal="kill 2 cows")}
    task = Task(steps=steps, scene=make_flat_scene(*COWS, diamond_sword=1), max_ticks=900)
    assert task.scored
    assert Agent("oracle", planner=planner).run(task, out=tmp_path, video=False).outcome == "success"
    assert planner.remaining_counts == [1, 2, 1]


def test_resumed_run_keeps_the_progress(tmp_path):
    task = Task(
        goal="craft 4 sticks and cook a beef", scene=make_flat_scene(oak_planks=4, beef=2, furnace=1, coal=2)
    )

    def interrupt_run(tick, *_):
        if tick == 200:
            raise InterruptionError

    with pytest.raises(InterruptionError):
        Agent("oracle").run(task, out=tmp_path, video=False, on_progress=interrupt_run)
    result = Agent("oracle").resume(tmp_path)
    assert result.resumed_at > 0
    assert (result.outcome, result.inventory["stick"], result.inventory["cooked_beef"]) == ("success", 4, 1)


@pytest.mark.parametrize(
    ("target", "should_dig"),
    [
        ("stone", True),
        ("the lava pool", True),
        ("cow or lapis lazuli ore", True),
        ("diamonds", True),
        ("the stone house", False),
        ("iron golem", False),
        ("the gold block", False),
        ("the chest near the lava", False),
    ],
)
def test_frontier_digs_only_for_underground_blocks(target, should_dig):
    step, inventory = Interact(interaction="approach", target=target), {"stone_pickaxe": 2, "oak_log": 4}
    search = Search(step, Pose(0, 70, 0, 0, 0), inventory, SpatialMemory(), True, False, 0, may_dig=True)
    assert isinstance(Frontier().next_move(search), Descend) == should_dig
