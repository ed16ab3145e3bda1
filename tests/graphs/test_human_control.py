"""Human control of an episode, with scripted guide commands."""

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Condition, InputError, Interaction, Task, list_checkpoints
from rocket_agent.graphs.guide import HandBack, Hold, Prompt, Turn
from rocket_agent.parts import Cue
from rocket_agent.runs.recorder import read_run
from rocket_agent.tasks.build import interact

LOGS = make_flat_scene(
    "/tp @s ~ ~ ~ 0 0", "/setblock ~ ~1 ~4 oak_log", "/setblock ~3 ~1 ~4 birch_log", dirt=5, stone_axe=1
)
OAK, BIRCH, FLOOR, SKY = (320, 186), (125, 186), (320, 280), (320, 20)


def create_prompt(point, interaction=Interaction.MINE):
    return Prompt(0, Cue((point,)), interaction)


class ScriptedGuide:
    """Takes control at or after tick `at`, and issues `commands`. An exception among them is raised."""

    def __init__(self, *commands, at=0):
        self.commands, self.at, self.interrupt_points = list(commands), at, []

    def join(self, context):
        self.player = context.player

    def at_node(self, node, state):
        self.node = node

    def before_tick(self, interruptible):
        self.interrupt_points.append((getattr(self, "node", None), interruptible))
        return interruptible and self.at is not None and self.player.tick >= self.at

    def next_order(self):
        self.at = None
        if isinstance(command := self.commands.pop(0), BaseException):
            raise command
        return command


@pytest.fixture(scope="module")
def agent():
    with Agent("oracle") as agent:
        yield agent


def test_prompt_on_earlier_frame_is_executed(agent):
    task = Task(
        scene=LOGS, success=Condition(mined={"birch_log": 1}), failure=Condition(mined={"oak_log": 1})
    )
    result = agent.run(task, guide=ScriptedGuide(Hold("stone_axe"), Turn(0, 120), create_prompt(BIRCH)))
    assert (result.outcome, result.parts["guide"]) == ("success", "person")
    assert result.calls == {"person": 3}  # and none to the planner or the localizer


def test_infeasible_command_is_reported_and_use_runs_once(agent):
    events, commands = (
        [],
        (
            create_prompt(SKY),
            Hold("diamond"),
            Hold("dirt"),
            create_prompt(FLOOR, Interaction.USE),
            HandBack(),
        ),
    )
    result = agent.run(Task(scene=LOGS), guide=ScriptedGuide(*commands), on_event=events.append)
    assert (result.outcome, result.inventory["dirt"]) == ("unverified", 4)
    assert [event["report"] for event in events if event["event"] == "report"] == [
        "The tracker finds nothing under those points.",
        "There is no diamond in the inventory to hold.",
        "It was used.",
    ]


def test_guide_progress_counts_toward_current_step(agent):
    step = interact("mine", "oak log", until=Condition(mined={"#logs": 1}), hold="stone_axe")
    guide = ScriptedGuide(create_prompt(BIRCH), HandBack(), at=10)
    result = agent.run(Task(scene=LOGS, steps={"chop": step}), guide=guide)
    assert result.outcome == "success"
    assert guide.player.observation.counters["mine_block"] == {"birch_log": 1}


def test_crafting_is_not_interruptible_and_passive_guide_is_not_recorded(agent):
    guide = ScriptedGuide(at=None)
    result = agent.run(Task(scene=make_flat_scene(oak_log=1), goal="4 oak planks"), guide=guide)
    assert (result.outcome, set(guide.interrupt_points)) == ("success", {("craft", False)})
    assert "guide" not in result.parts


def test_resume_between_commands_matches_uninterrupted_run(agent, tmp_path):
    task, first = Task(scene=LOGS, goal="oak log, birch log"), (Hold("stone_axe"), create_prompt(BIRCH))
    baseline = agent.run(task, guide=ScriptedGuide(*first, HandBack(), at=10))
    guide = ScriptedGuide(*first, KeyboardInterrupt(), at=10)
    with pytest.raises(KeyboardInterrupt):
        agent.run(task, out=tmp_path, video=False, guide=guide)
    assert list_checkpoints(tmp_path)[-1][:2] == (guide.player.tick, "guided")

    resumed = agent.resume(tmp_path)  # without a guide, the agent continues
    compared_fields = {"outcome", "ticks", "inventory", "calls", "parts", "ticks_by_controller"}
    assert resumed.model_dump(include=compared_fields) == baseline.model_dump(include=compared_fields)
    assert (baseline.outcome, baseline.calls["person"]) == ("success", 2)


def test_task_without_steps_requires_guide_to_resume(agent, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        agent.run(
            Task(scene=LOGS), out=tmp_path, video=False, guide=ScriptedGuide(Turn(0, 40), KeyboardInterrupt())
        )
    with pytest.raises(InputError, match="rocket-agent studio"):
        agent.resume(tmp_path)
    assert read_run(tmp_path).result.reason == "interrupted"
    result = agent.resume(tmp_path, guide=ScriptedGuide(Turn(0, 40), HandBack()))
    assert (result.resumed_at, result.ticks, result.calls["person"]) == (4, 8, 2)


def test_new_prompt_interrupts_current_prompt(agent):
    class InterruptingGuide(ScriptedGuide):
        def before_tick(self, interruptible):
            return self.player.tick == 10 and len(self.commands) == 2

    guide = InterruptingGuide(create_prompt(OAK), create_prompt(BIRCH), HandBack())
    agent.run(Task(scene=LOGS), guide=guide)
    assert guide.player.observation.counters["mine_block"] == {"birch_log": 1}


def test_box_prompt_is_accepted_and_invalid_prompts_are_reported(agent):
    events, box = [], Prompt(0, Cue(box=(105, 166, 145, 206)), Interaction.MINE)
    guide = ScriptedGuide(Prompt(9, Cue((OAK,)), Interaction.MINE), create_prompt((640, 0)), box)
    task = Task(scene=LOGS, success=Condition(mined={"birch_log": 1}))
    assert agent.run(task, guide=guide, on_event=events.append).outcome == "success"
    late, outside = (event["report"] for event in events if event["event"] == "report")
    assert "tick 9 is not among" in late and "outside the 640×360 frame" in outside


def test_guide_cannot_interrupt_final_evaluation(agent):
    class AlwaysInterruptingGuide(ScriptedGuide):
        def before_tick(self, interruptible):
            return interruptible

    result = agent.run(
        Task(scene=LOGS, success=Condition(has={"diamond": 1})), guide=AlwaysInterruptingGuide(HandBack())
    )
    assert result.reason.startswith("Play is over, but not the task")
