"""How the graph routes for each `PolicySpec.conditioning`, with scripted policies in the voxel world."""

import numpy as np
import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Action, Agent, Condition, InputError, Interaction, Task, list_checkpoints
from rocket_agent.conformance import check_policy
from rocket_agent.conformance.clip import Clip
from rocket_agent.graphs.guide import HandBack, Prompt
from rocket_agent.graphs.loop.conditioning import format_instruction
from rocket_agent.parts import Cue
from rocket_agent.parts.capabilities import TargetPrediction
from rocket_agent.parts.specs import PolicySpec
from rocket_agent.search import Walk
from rocket_agent.steps import Interact
from rocket_agent.tasks.build import interact
from rocket_agent.tools.trackers.oracle import OracleTracker
from rocket_agent.worlds.voxel.world import VoxelWorld

SCENE = make_flat_scene("/fill ~ ~1 ~2 ~ ~1 ~3 oak_log", diamond_axe=1)
MINE_TASK = Task(
    scene=SCENE, steps={"chop": interact("mine", "log", Condition(mined={"oak_log": 2}), hold="diamond_axe")}
)
CENTRE = TargetPrediction(0.9, (0.5, 0.5), (0.4, 0.4, 0.6, 0.6))


class UnconditionedPolicy:
    spec = PolicySpec(conditioning="none")

    def __init__(self, **keys):
        self.action, self.goals, self.reset_count = Action(**keys), [], 0

    def reset(self, seed):
        self.reset_count += 1

    def act(self, frame, mask, interaction):
        assert mask is None
        return self.action


class TextPolicy(UnconditionedPolicy):
    spec = PolicySpec(conditioning="text")

    def set_instruction(self, instruction):
        self.goals.append(instruction)


class GoalFramePolicy(UnconditionedPolicy):
    spec = PolicySpec(conditioning="goal_frame")

    def set_goal_frame(self, frame, mask, interaction):
        self.goals.append((frame, mask, interaction))


class PredictingPolicy(GoalFramePolicy):
    """Predicts `CENTRE` for 3 ticks, and then `later_prediction`."""

    def __init__(self, later_prediction):
        super().__init__()
        self.later_prediction, self.target_prediction, self.played_actions = later_prediction, None, []

    def act(self, frame, mask, interaction):
        self.target_prediction = CENTRE if len(self.played_actions) < 3 else self.later_prediction
        return super().act(frame, mask, interaction)

    def record_action(self, action):
        self.played_actions.append(action)


class PromptOnlyTracker(OracleTracker):
    def start(self, frame, cue):
        tracker = OracleTracker()
        tracker.attach(self.world)
        return tracker.start(frame, cue)

    def attach(self, world):
        self.world = world

    def track(self, frame):
        pytest.fail("The graph tracked a frame.")


class ShortWalkExplorer:
    def next_move(self, search):
        return Walk(search.pose.x + 2, search.pose.z)


class PromptingGuide:
    def __init__(self):
        self.commands = [Prompt(0, Cue(((320, 186),)), Interaction.MINE), HandBack()]

    def join(self, context):
        pass

    def at_node(self, node, state):
        pass

    def before_tick(self, interruptible):
        return interruptible and len(self.commands) == 2

    def next_order(self):
        return self.commands.pop(0)


@pytest.fixture(scope="module")
def world():
    return VoxelWorld()


@pytest.fixture
def create_agent(world):
    return lambda policy, **parts: Agent(
        "oracle", world=world, policy=policy, tracker=PromptOnlyTracker(), **parts
    )


def run_task(agent, task, max_ticks, **arguments):
    events = []
    result = agent.run(task, seed=0, max_ticks=max_ticks, video=False, on_event=events.append, **arguments)
    return result, lambda name: [event for event in events if event["event"] == name]


@pytest.mark.parametrize(("policy_class", "goals"), [(TextPolicy, ["mine log"]), (UnconditionedPolicy, [])])
def test_step_without_pointing_calls_no_localizer_and_keeps_memory(create_agent, policy_class, goals):
    policy = policy_class(attack=True)
    result, get_events = run_task(create_agent(policy), MINE_TASK, 80)
    assert (result.outcome, policy.goals, policy.reset_count) == ("success", goals, 1)
    assert get_events("locate") == get_events("segment") == []


def test_goal_frame_is_segmented_but_not_tracked(create_agent):
    policy = GoalFramePolicy(attack=True)
    result, _ = run_task(create_agent(policy), MINE_TASK, 120)
    frame, mask, interaction = policy.goals[0]
    assert (result.outcome, frame.shape, interaction) == ("success", (360, 640, 3), Interaction.MINE)
    assert mask[180, 320]
    assert not mask[0, 0]


@pytest.mark.parametrize(
    ("later_prediction", "expected_ticks"),
    [
        (CENTRE, 30),
        (TargetPrediction(0.1, CENTRE.point, CENTRE.box), 20),
        (TargetPrediction(0.9, (1.3, 0.5), (0.9, 0.4, 1.4, 0.6)), 20),
    ],
    ids=["visible", "invisible", "on another object"],
)
def test_prediction_decides_when_to_point_again(create_agent, later_prediction, expected_ticks):
    _, get_events = run_task(create_agent(PredictingPolicy(later_prediction)), MINE_TASK, 40)
    assert get_events("verify")[0]["tick"] - get_events("segment")[0]["tick"] == expected_ticks


def test_spec_shortens_the_pointing_interval(create_agent):
    policy = PredictingPolicy(CENTRE)
    policy.spec = PolicySpec(conditioning="goal_frame", pointing_interval=5)
    _, get_events = run_task(create_agent(policy), MINE_TASK, 12)
    assert get_events("verify")[0]["tick"] - get_events("segment")[0]["tick"] == 5


def test_prediction_is_drawn_on_frames(create_agent):
    events = create_agent(PredictingPolicy(CENTRE)).stream(MINE_TASK, seed=0, max_ticks=8, frames=True)
    *_, event = (event for event in events if getattr(event, "mask", None) is not None)
    rows, columns = np.nonzero(event.mask)
    assert event.point == (320, 180)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (256, 144, 383, 215)


@pytest.mark.parametrize("policy_class", [TextPolicy, GoalFramePolicy])
def test_approach_ends_on_arrival(create_agent, policy_class):
    scene = make_flat_scene("/fill ~-1 ~ ~4 ~1 ~2 ~4 oak_log")
    task = Task(scene=scene, steps={"go": interact("approach", "log")})
    result, _ = run_task(create_agent(policy_class(forward=True)), task, 70)
    assert result.outcome in ("success", "unverified")
    assert result.ticks < 70


@pytest.mark.parametrize("explorer", [ShortWalkExplorer(), "none"])
def test_stuck_text_policy_plays_again_after_search(create_agent, explorer):
    policy, max_ticks = TextPolicy(), 80 if explorer == "none" else 105
    result, get_events = run_task(create_agent(policy, explorer=explorer), MINE_TASK, max_ticks)
    assert (result.ticks, policy.goals) == (max_ticks, ["mine log"] * 2)
    assert (len(get_events("explore")), get_events("locate")) == (explorer != "none", [])


def test_resumed_text_policy_gets_its_instruction(create_agent, tmp_path):
    def interrupt_run(tick, *_):
        if tick == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_task(
            create_agent(TextPolicy(attack=True)), MINE_TASK, 80, out=tmp_path, on_progress=interrupt_run
        )
    assert list_checkpoints(tmp_path)
    policy = TextPolicy(attack=True)
    assert (create_agent(policy).resume(tmp_path).outcome, policy.goals) == ("success", ["mine log"])


@pytest.mark.parametrize("policy_class", [TextPolicy, GoalFramePolicy])
def test_fight_gives_policy_the_monster_as_goal(create_agent, policy_class):
    scene = make_flat_scene("/summon zombie ~ ~ ~4", iron_sword=1)
    scene = scene.model_copy(update={"difficulty": "normal", "time": "night"})
    policy = policy_class()
    _, get_events = run_task(create_agent(policy), Task(scene=scene, goal="1 oak log"), 20)
    assert get_events("fight")
    goal = policy.goals[-1]
    assert goal.startswith("kill zombie") if policy_class is TextPolicy else goal[2] is Interaction.HUNT


@pytest.mark.parametrize(
    ("policy_class", "report"), [(TextPolicy, "takes no mask"), (GoalFramePolicy, "was mined")]
)
def test_guide_prompt_follows_conditioning(create_agent, policy_class, report):
    task = Task(scene=make_flat_scene("/setblock ~ ~1 ~2 dirt"))
    _, get_events = run_task(create_agent(policy_class(attack=True)), task, 60, guide=PromptingGuide())
    assert report in get_events("report")[0]["report"]


def test_camera_returns_to_an_earlier_goal_frame(create_agent):
    class LateGuide(PromptingGuide):
        def join(self, context):
            context.player.act(Action(yaw=90), "person")

    task = Task(scene=make_flat_scene("/setblock ~ ~1 ~2 dirt"))
    _, get_events = run_task(create_agent(GoalFramePolicy(attack=True)), task, 60, guide=LateGuide())
    assert "was mined" in get_events("report")[0]["report"]


@pytest.mark.parametrize(
    ("template", "interaction", "hold", "expected"),
    [
        ("{verb} {target}", "hunt", None, "kill big {sheep}"),
        ("{verb} {target}", "use", "water_bucket", "use water bucket on big {sheep}"),
        ("{interaction} with {item}", "mine", None, "mine with hand"),
    ],
)
def test_instruction_follows_template(template, interaction, hold, expected):
    step = Interact(interaction=interaction, target="big_{sheep}", hold=hold)
    assert format_instruction(template, step) == expected


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"conditioning": "txet"}, "Did you mean 'text'"),
        ({"conditioning": "text", "navigation": "disc"}, "needs conditioning=mask"),
        ({"instruction_template": "{noun}"}, "fields, in braces, are: verb"),
        ({"instruction_template": "{verb"}, "is not valid"),
    ],
)
def test_invalid_spec_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        PolicySpec(**fields)


def test_policy_without_its_goal_method_is_refused():
    policy = UnconditionedPolicy()
    policy.spec = TextPolicy.spec
    with pytest.raises(InputError, match="it has no set_instruction"):
        Agent("oracle", policy=policy)


def test_conformance_check_sets_each_goal():
    policy = PredictingPolicy(CENTRE)
    check_policy(policy, Clip([np.zeros((360, 640, 3), np.uint8)], "log", (10, 10, 90, 90)))
    assert {interaction for _, _, interaction in policy.goals} == set(Interaction)
