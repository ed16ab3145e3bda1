"""Each node's transitions. A node is called directly, in the voxel world, with stub parts."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from langgraph.runtime import Runtime
from support.flat_scene import make_flat_scene

from rocket_agent import Action, Condition, Context, PlanningError, StepError
from rocket_agent.graphs import AgentState
from rocket_agent.graphs.exploration.node import explore
from rocket_agent.graphs.guide import HandBack, Turn
from rocket_agent.graphs.guide.nodes import guided
from rocket_agent.graphs.guide.session import GuideSession
from rocket_agent.graphs.loop import nodes
from rocket_agent.graphs.loop.hooks import CheckpointScheduler
from rocket_agent.graphs.loop.state_tracking import track_progress
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.player import Player
from rocket_agent.search import Fetch, LookAround, Walk
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import Craft, Goal, Interact, Mark, Smelt
from rocket_agent.worlds.voxel.world import VoxelWorld

CHOP = Interact(interaction="mine", target="log", until=Condition(has={"birch_log": 1}))
LOG_GOAL = Goal(text="birch log", items={"birch_log": 1})
CENTRE = (320, 180)
MARK = Mark(tick=0, point=CENTRE)
MASK = np.zeros((360, 640), bool)
MASK[150:210, 290:350] = True


@dataclass
class StubParts:
    """Implements every part, and a guide, with fixed results."""

    steps: list = field(default_factory=list)
    points: list = field(default_factory=list)
    mask: np.ndarray | None = None
    move: object = None
    order: object = None
    action: Action = field(default_factory=Action)
    interval: int = 3
    model_frames: int = 0

    def plan(self, situation):
        return self.steps

    def locate(self, frame, description):
        return self.points

    def start(self, frame, cue):
        return self.mask

    def track(self, frame):
        return self.mask

    def reset(self, seed): ...

    def act(self, frame, mask, interaction):
        return self.action

    def next_move(self, search):
        return self.move

    def before_tick(self, interruptible):
        return False

    def next_order(self):
        return self.order


@pytest.fixture(scope="module")
def world():
    return VoxelWorld()


@pytest.fixture
def parts():
    return StubParts()


@pytest.fixture
def context(world, parts):
    scene = make_flat_scene("/setblock ~ ~1 ~2 dirt", oak_log=2, furnace=1, coal=1, iron_shovel=1)
    return Context(Player(world, world.reset(0, scene), history_length=128), *[parts] * 5)


def make_state(context, goal=LOG_GOAL, step=CHOP, progress=None, **values):
    """Return a state in the middle of `step`. `progress` holds the fields that differ from its start."""
    step_progress = StepProgress.from_step(step, context.player.observation).model_copy(update=progress)
    defaults = {
        "completed_steps": [],
        "active_steps": [],
        "spots": {},
        "failures": [],
        "step_start_tick": 0,
        "steps": [step],
    }
    return AgentState(
        spatial_memory=SpatialMemory(), pending_goals=[goal], progress=step_progress, **defaults | values
    )


def run_node(node, context, state):
    with track_progress(context.player, state["progress"] or make_state(context)["progress"]):
        return node(state, Runtime(context=context))


@pytest.mark.parametrize(("step", "expected"), [(CHOP, "equip"), (Craft(item="stick"), "craft")])
def test_plan_routes_by_kind_of_first_step(context, parts, step, expected):
    parts.steps = [step, CHOP]
    command = run_node(nodes.plan, context, make_state(context, steps=[]))
    assert (command.goto, command.update["steps"], command.update["progress"]) == (
        expected,
        parts.steps,
        None,
    )


def test_plan_ends_without_planner_call_when_goal_is_met(context):
    state = make_state(context, Goal(text="log", items={"oak_log": 2}), steps=[])
    command = run_node(nodes.plan, context, state)
    assert (command.goto, command.update["pending_goals"], context.profiler.call_counts) == (
        "__end__",
        [],
        {},
    )


def test_plan_raises_when_planner_has_no_steps_for_unmet_goal(context):
    with pytest.raises(PlanningError, match="no more steps"):
        run_node(nodes.plan, context, make_state(context, steps=[]))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "locate"),
        ({"mark": MARK}, "segment"),
        ({"mark": Mark(tick=999, point=CENTRE)}, "locate"),
        ({"until": Condition(has={"oak_log": 1})}, "verify"),
    ],
)
def test_equip_holds_tool_and_routes_by_step(context, changes, expected):
    step = CHOP.model_copy(update={"hold": "iron_shovel", **changes})
    command = run_node(nodes.equip, context, make_state(context, step=step))
    assert (command.goto, context.player.observation.held.item) == (expected, "iron_shovel")


def test_equip_raises_when_tool_is_missing(context):
    with pytest.raises(StepError, match="iron_axe"):
        run_node(nodes.equip, context, make_state(context, step=CHOP.model_copy(update={"hold": "iron_axe"})))


@pytest.mark.parametrize(("points", "expected"), [([CENTRE], "segment"), ([], "explore")])
def test_locate_routes_new_target_by_visibility(context, parts, points, expected):
    parts.points = points
    command = run_node(nodes.locate, context, make_state(context))
    assert (command.goto, [mark.point for mark in command.update["candidates"]]) == (expected, points)


def test_locate_keeps_track_until_second_mismatch(context, parts):
    parts.points, parts.mask = [CENTRE], MASK
    context.perception.mask, state = MASK, make_state(context, progress={"last_seen_mark": MARK})
    assert run_node(nodes.locate, context, state).goto == "execute"
    parts.points = [(20, 20)]
    assert [run_node(nodes.locate, context, state).goto for _ in range(2)] == ["execute", "segment"]


@pytest.mark.parametrize(("mask", "expected"), [(MASK, "execute"), (None, "explore")])
def test_segment_routes_by_mask(context, parts, mask, expected):
    parts.mask = mask
    assert run_node(nodes.segment, context, make_state(context, candidates=[MARK])).goto == expected


@pytest.mark.parametrize(
    ("progress", "mask", "expected", "tick_count"),
    [
        ({}, MASK, "stale", 3),
        ({"is_tracked": True, "ticks_since_mask": 16}, None, "lost", 1),
        ({"stall_fraction": 0.999}, MASK, "stuck", 1),
    ],
)
def test_execute_reports_stop_reason(context, parts, progress, mask, expected, tick_count):
    parts.mask = mask
    command = run_node(nodes.execute, context, make_state(context, progress=progress))
    assert (command.goto, command.update["stop_reason"], context.player.tick) == (
        "verify",
        expected,
        tick_count,
    )


@pytest.mark.parametrize(
    ("until", "expected"),
    [
        ({"mined": {"dirt": 1}}, "done"),
        ({"mined": {"dirt": 2}}, "harvested"),
        ({"mined": {"stone": 1}}, "wrong"),
    ],
)
def test_execute_stops_when_block_is_mined(context, parts, until, expected):
    parts.mask, parts.action, parts.interval = MASK, Action(attack=True), 30
    state = make_state(context, step=CHOP.model_copy(update={"until": Condition(**until)}))
    assert run_node(nodes.execute, context, state).update["stop_reason"] == expected


@pytest.mark.parametrize(
    ("stop_reason", "progress", "expected"),
    [
        ("done", {"is_satisfied": True}, "plan"),
        ("harvested", {}, "collect"),
        ("stuck", {}, "explore"),
        ("lost", {}, "locate"),
        ("wrong", {}, "locate"),
        ("stale", {}, "locate"),
        ("stale", {"is_tracked": True, "attack_ticks": 10}, "execute"),
        ("stale", {"is_tracked": True, "attack_ticks": 65}, "locate"),
    ],
)
def test_verify_routes_by_stop_reason(context, stop_reason, progress, expected):
    state = make_state(context, progress=progress, stop_reason=stop_reason)
    assert run_node(nodes.verify, context, state).goto == expected


@pytest.mark.parametrize(("goal", "remaining_goals"), [(LOG_GOAL, [LOG_GOAL]), (CHOP, [])])
def test_verify_records_completed_step(context, goal, remaining_goals):
    update = run_node(
        nodes.verify, context, make_state(context, goal, progress={"is_satisfied": True})
    ).update
    assert [completed.step for completed in update["completed_steps"]] == [CHOP]
    assert (update["pending_goals"], update["steps"], update["progress"]) == (remaining_goals, [], None)


def test_verify_excludes_unreached_target_after_three_retries(context):
    state = make_state(context, progress={"last_seen_mark": MARK}, stop_reason="stuck")
    yaws = [run_node(nodes.verify, context, state).update["suggested_yaw"] for _ in range(4)]
    assert yaws == [0, 0, 0, None]
    assert state["spatial_memory"].is_excluded(context.player.observation.pose, CENTRE, 0)


def test_collect_resets_target_and_returns_to_verify(context):
    step = CHOP.model_copy(update={"until": Condition(mined={"birch_log": 2})})
    state = make_state(context, step=step, progress={"is_harvested": True, "last_seen_mark": MARK})
    assert run_node(nodes.collect, context, state).goto == "verify"
    assert (state["progress"].is_harvested, state["progress"].last_seen_mark) == (False, None)


def test_craft_goes_to_verify_with_product(context):
    command = run_node(nodes.craft, context, make_state(context, steps=[Craft(item="oak_planks")]))
    assert (command.goto, context.player.observation.inventory["oak_planks"]) == ("verify", 4)


def test_craft_pauses_smelting_when_checkpoint_is_due(context):
    class Writer:
        def is_checkpoint_due(self):
            return context.player.tick == 100

    context.checkpoints = CheckpointScheduler(Writer())
    state = make_state(context, steps=[Smelt(item="charcoal", fuel="coal")])
    assert (run_node(nodes.craft, context, state).goto, context.player.tick) == ("craft", 100)
    context.checkpoints = CheckpointScheduler()
    assert run_node(nodes.craft, context, state).goto == "verify"
    assert context.player.observation.inventory["charcoal"] == 1


@pytest.mark.parametrize(("points", "expected"), [([CENTRE], "segment"), ([], "explore")])
def test_explore_routes_by_visibility(context, parts, points, expected):
    parts.move, parts.points = LookAround(), points
    assert run_node(explore, context, make_state(context)).goto == expected


def test_explore_goes_to_verify_when_move_satisfies_step(context, parts):
    pose = context.player.observation.pose
    parts.move, parts.action = Walk(pose.x + 8, pose.z), Action(forward=True)
    step = Interact(interaction="approach", target="tower", until=Condition(at={"x": "1..9"}))
    assert run_node(explore, context, make_state(context, step=step)).goto == "verify"


def test_explore_prepends_fetched_supplies(context, parts):
    parts.move = Fetch({"stick": 2})
    command = run_node(explore, context, make_state(context))
    assert (command.goto, [goal.items for goal in command.update["pending_goals"]]) == (
        "plan",
        [{"stick": 2}, LOG_GOAL.items],
    )
    assert LOG_GOAL.text in command.update["pending_goals"][0].purpose


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, "target_not_found"),
        ({"track_count": 2}, "target_not_reached"),
        ({"track_count": 2, "harvest_count": 1}, "target_exhausted"),
        ({"step": Interact(interaction="use", target="cow"), "last_use_position": (0, 0, 0)}, "no_effect"),
    ],
)
def test_explore_reports_the_cause_of_a_timeout(context, changes, cause):
    state = make_state(context, step_start_tick=-1201)
    with pytest.raises(StepError, match="not done after 1201 ticks") as error_info:
        run_node(explore, context, state | {"progress": state["progress"].model_copy(update=changes)})
    assert error_info.value.cause == cause


def test_explore_raises_when_explorer_has_no_move(context):
    with pytest.raises(PlanningError, match="no move"):
        run_node(explore, context, make_state(context))


@pytest.mark.parametrize(
    ("order", "goal", "expected"),
    [(Turn(0, 20), LOG_GOAL, "guided"), (HandBack(), LOG_GOAL, "plan"), (HandBack(), CHOP, "verify")],
)
def test_guided_routes_by_command(context, parts, order, goal, expected):
    parts.order, context.guide = order, GuideSession(parts, context)
    assert run_node(guided, context, make_state(context, goal)).goto == expected


def test_cutting_leaves_with_shears_is_not_a_shearing():
    world = VoxelWorld()
    previous = world.reset(0, make_flat_scene("/setblock ~ ~1 ~2 oak_leaves", shears=1))
    step = Interact(interaction="use", target="sheep", hold="shears", until=Condition(has={"white_wool": 1}))
    progress, action = StepProgress.from_step(step, previous), Action(attack=True)
    for _ in range(12):
        progress.record_tick(action, previous, previous := world.step(action))
    assert previous.counters["use_item"] == {"shears": 1}
    assert (progress.harvest_count, progress.wrong_target_count) == (0, 0)
