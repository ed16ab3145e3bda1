"""Every reply yields steps or a validation error, and no valid plan creates items without inputs."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.game import Interaction
from rocket_agent.graphs.planners.chat.plans import PlanBuilder
from rocket_agent.graphs.planners.chat.replies import PlanReply, parse_reply
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.graphs.planners.validation import PlanValidationError, validate_plan
from rocket_agent.parts import Situation
from rocket_agent.steps import Goal

property_settings = settings(derandomize=True, database=None, deadline=None, max_examples=60)
SOURCES = SourceIndex()
PLAN_BUILDER = PlanBuilder(SOURCES, RecipePlanner(), withheld_kinds=(), is_replay=False)
INVENTORY = {
    "oak_log": 5,
    "bucket": 2,
    "shears": 1,
    "furnace": 1,
    "crafting_table": 1,
    "coal": 2,
    "iron_ore": 3,
}
SITUATION = Situation(Goal(text="anything"), INVENTORY, frames={0: np.zeros((36, 64, 3), np.uint8)})

VALID_NAMES = [
    *INVENTORY,
    "#planks",
    "#logs",
    "Sticks",
    "iron_ingot",
    "charcoal",
    "water",
    "cow",
    "sheep",
    "chest",
]
NAMES = st.sampled_from([*VALID_NAMES, *VALID_NAMES, "", "#", "#nothing", "air", "bedrock", "a or b", "a\nb"])
COUNTS = st.sampled_from([1, 1, 2, 9, 2304, 0])


def create_step_strategy(kind, **fields):
    return st.fixed_dictionaries({"kind": kind, **fields})


UNTIL = create_step_strategy(
    st.sampled_from(["has", "mined", "killed", "used", "opened"]), name=NAMES, count=COUNTS
)
MARKS = st.fixed_dictionaries(dict.fromkeys(["tick", "x", "y"], st.sampled_from([0, 0, -1, 64])))
INTERACT = {"interaction": st.sampled_from(Interaction), "target": NAMES, "hold": st.none() | NAMES}
STEPS = st.lists(
    create_step_strategy(st.just("craft"), item=NAMES, count=COUNTS)
    | create_step_strategy(st.just("smelt"), item=NAMES, count=COUNTS, fuel=NAMES)
    | create_step_strategy(st.just("interact"), **INTERACT, until=UNTIL, mark=st.none() | MARKS),
    min_size=1,
    max_size=2,
)
PROSE = st.text(st.characters(exclude_characters="{}"), max_size=20)


VALID_STEPS = st.lists(
    create_step_strategy(st.just("craft"), item=st.just("oak_planks"), count=st.sampled_from([4, 8]))
    | create_step_strategy(
        st.just("smelt"), item=st.just("iron_ingot"), count=st.just(1), fuel=st.just("coal")
    )
    | create_step_strategy(
        st.just("interact"),
        interaction=st.just("mine"),
        target=st.just("oak log"),
        until=create_step_strategy(st.just("mined"), name=st.just("oak_log"), count=st.integers(1, 9)),
        mark=st.none() | st.just({"tick": 0, "x": 0, "y": 0}),
    ),
    min_size=1,
    max_size=2,
)


def read_steps(reply):
    return PLAN_BUILDER.build_plan(parse_reply(reply, PlanReply), SITUATION)


def assert_steps_match(steps, raw_steps):
    assert [each.kind for each in steps] == [each["kind"] for each in raw_steps]
    for actual, expected in zip(steps, raw_steps, strict=True):
        if actual.kind == "interact":
            assert (actual.mark and actual.mark.point) == (expected["mark"] and (0, 0))
        else:
            assert actual.count == expected["count"]


@property_settings
@given(VALID_STEPS, PROSE, PROSE)
def test_valid_plan_with_surrounding_prose_is_accepted(raw_steps, before, after):
    assert_steps_match(read_steps(before + json.dumps({"steps": raw_steps}) + after), raw_steps)


def test_plan_is_parsed_completely_or_rejected():
    outcomes = set()

    @property_settings
    @given(STEPS | VALID_STEPS, PROSE, PROSE)
    def check_plan(raw_steps, before, after):
        try:
            steps = read_steps(before + json.dumps({"steps": raw_steps}) + after)
        except PlanValidationError:
            outcomes.add("rejected")
        else:
            outcomes.add("accepted")
            assert_steps_match(steps, raw_steps)

    check_plan()
    assert outcomes == {"accepted", "rejected"}


def test_truncated_reply_is_rejected():
    steps = [{"kind": "craft", "item": "#planks", "count": 12}, {"kind": "craft", "item": "stick"}]
    reply = json.dumps({"reasoning": "Planks {first}.", "steps": steps})
    assert len(read_steps(reply)) == 2
    for length in range(len(reply)):
        with pytest.raises(PlanValidationError):
            parse_reply(reply[:length], PlanReply)


@pytest.mark.parametrize("goal", ["stone pickaxe", "bucket", "cooked beef", "9 torches"])
def test_plan_missing_any_step_is_rejected(goal):
    situation = Situation(Goal.from_text(goal), {})
    steps = RecipePlanner().plan(situation)
    assert not validate_plan(steps, situation, SOURCES)
    for index, omitted_step in enumerate(steps):
        assert validate_plan(steps[:index] + steps[index + 1 :], situation, SOURCES), omitted_step
