import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from rocket_agent.conditions import Condition
from rocket_agent.errors import InputError
from rocket_agent.game import SERVER_DELAY, ItemStack, Observation, Pose
from rocket_agent.spatial.block_grid import BLOCK_REACH
from rocket_agent.spatial.camera import compute_bearing
from rocket_agent.spatial.raycast import get_cell_on_ray, raycast_blocks

START = Observation(np.zeros((1, 1, 3), np.uint8), (None,) * 36, None, Pose(-9.5, 64, 20.5), 20, False, {})


def make_observation(counters=None, **changes):
    return replace(START, counters=counters or {}, **changes)


def make_pose(feet_offset, target):
    """Return the pose at `feet_offset` that faces `target`. Both are offsets from the initial position."""
    feet = Pose(*np.add(START.pose.position, feet_offset))
    pitch, yaw = compute_bearing(feet, tuple(np.add(START.pose.position, target)))
    return feet._replace(pitch=pitch, yaw=yaw)


class BlockQueryStub:
    def __init__(self, blocks):
        self.blocks = {(x - 10, y + 64, z + 20): name for (x, y, z), name in blocks.items()}

    def query_blocks(self):
        return dict(self.blocks)


def test_has_sums_a_tag_over_slots():
    evaluator = Condition(has={"#logs": 3}).create_evaluator(START)
    assert not evaluator(make_observation(slots=(ItemStack("oak_log", 2), ItemStack("stick", 9))))
    assert evaluator(make_observation(slots=(ItemStack("oak_log", 2), ItemStack("birch_log", 1))))


@pytest.mark.parametrize(
    ("field", "group", "name"),
    [
        ("mined", "mine_block", "stone"),
        ("killed", "kill_entity", "cow"),
        ("used", "use_item", "bucket"),
        ("crafted", "craft_item", "stick"),
        ("stats", "custom", "deaths"),
    ],
)
def test_counters_are_relative_to_evaluator_start(field, group, name):
    evaluator = Condition(**{field: {name: 2}}).create_evaluator(make_observation({group: {name: 5}}))
    assert [evaluator(make_observation({group: {name: total, "other": 99}})) for total in (5, 6, 7)] == [
        False,
        False,
        True,
    ]


def test_region_is_relative_to_origin_at_negative_coordinates():
    evaluator = Condition(at={"x": "-3..-2", "z": 0}).create_evaluator(START)
    assert [evaluator(make_observation(pose=Pose(x, 70, 20.9))) for x in (-10.9, -11.1, -13.0, -13.1)] == [
        False,
        True,
        True,
        False,
    ]


def test_any_of_all_of_and_none_of_combine_conditions():
    cow, sheep = Condition(killed={"cow": 1}), Condition(killed={"sheep": 1})
    ticks = [make_observation({"kill_entity": kills}) for kills in ({}, {"cow": 1}, {"cow": 1, "sheep": 1})]

    def evaluate_ticks(**fields):
        return list(map(Condition(**fields).create_evaluator(START), ticks))

    assert evaluate_ticks(any_of=[cow, sheep]) == [False, True, True]
    assert evaluate_ticks(all_of=[cow, sheep]) == [False, False, True]
    assert evaluate_ticks(all_of=[cow], none_of=[sheep]) == [False, True, False]


CHESTS = BlockQueryStub({(2, 0, 5): "chest", (0, 0, 5): "chest"})
LEFT_CHEST = Condition(stats={"open_chest": 1}, where={"x": 2})


def is_opening_counted(pose, delay_ticks, later_pose=None):
    evaluator = LEFT_CHEST.create_evaluator(START, CHESTS)
    for _ in range(2):  # the click is on the second tick
        evaluator(make_observation(pose=pose))
    for tick in range(1, SERVER_DELAY + 1):
        evaluator(make_observation(pose=later_pose or pose, screen_open=tick == SERVER_DELAY))
    for _ in range(delay_ticks - 1):
        evaluator(make_observation(pose=later_pose or pose, screen_open=not later_pose))
    return evaluator(
        make_observation({"custom": {"open_chest": 1}}, pose=later_pose or pose, screen_open=not later_pose)
    )


@pytest.mark.parametrize("delay_ticks", [1, 2, 3, 7])
def test_opened_chest_is_located_by_pose_at_click(delay_ticks):
    at_left, at_middle = make_pose((1, 0, 3), (2, 0.5, 5)), make_pose((1, 0, 3), (0, 0.5, 5))
    assert is_opening_counted(at_left, delay_ticks, later_pose=at_middle)
    assert not is_opening_counted(at_middle, delay_ticks, later_pose=at_left)


def test_raycast_is_occluded_by_chest_but_not_its_margin():
    assert not is_opening_counted(make_pose((-1.5, -1, 5), (2, 0.5, 5)), delay_ticks=1)
    assert is_opening_counted(
        make_pose((-1, 0, 5), (2, 0.25, 5)), delay_ticks=1
    )  # through the top eighth of the nearer cell


@pytest.mark.parametrize(("broken", "counts"), [((2, 1, 3), True), ((0, 1, 3), False)])
def test_mined_block_is_located_after_removal(broken, counts):
    world = BlockQueryStub({(2, 1, 3): "stone", (0, 1, 3): "stone"})
    evaluator = Condition(mined={"stone": 1}, where={"x": "1..4"}).create_evaluator(START, world)
    del world.blocks[next(iter(BlockQueryStub({broken: ""}).blocks))]
    evaluator(make_observation(pose=make_pose((0, 0, 0), (broken[0], 1.5, 3))))
    other_pose = make_pose((0, 0, 0), (2 - broken[0], 1.5, 3))
    evaluator(make_observation(pose=other_pose))
    assert evaluator(make_observation({"mine_block": {"stone": 1}}, pose=other_pose)) is counts


def test_kill_outside_region_is_not_counted_later():
    evaluator = Condition(killed={"sheep": 1}, where={"x": "-8..-1"}).create_evaluator(START)
    left, right = make_pose((3, 0, 5), (3, 1, 7)), make_pose((-3, 0, 5), (-3, 1, 7))
    ticks = [(left, 0)] * 2 + [(right, 0)] * 3 + [(right, 1)] * 3 + [(right, 2)]
    assert [evaluator(make_observation({"kill_entity": {"sheep": n}}, pose=pose)) for pose, n in ticks] == [
        False
    ] * 8 + [True]


@pytest.mark.parametrize(("door", "touches"), [((1, 0, 4), True), ((0, 1, 4), True), ((1, 0, 3), False)])
def test_touching_requires_shared_face(door, touches):
    condition = Condition(near={"block": "#wooden_doors", "touching": "diamond_block", "within": 4})
    assert (
        condition.create_evaluator(START, BlockQueryStub({(0, 0, 4): "diamond_block", door: "oak_door"}))(
            START
        )
        is touches
    )


def test_block_query_radius_covers_nested_conditions():
    assert Condition(killed={"cow": 1}, where={"x": 1}).block_query_radius == 0
    assert (
        Condition(none_of=[{"near": {"block": "fire", "touching": "#logs", "within": 4}}]).block_query_radius
        == 5
    )
    assert LEFT_CHEST.block_query_radius >= BLOCK_REACH + 1.62
    assert LEFT_CHEST.unconfirmed_assumptions
    assert not Condition(has={"stick": 1}).unconfirmed_assumptions


def test_block_query_condition_requires_world_support():
    with pytest.raises(InputError, match="block queries"):
        LEFT_CHEST.create_evaluator(START, object())


def test_where_is_rejected_for_unlocatable_events():
    with pytest.raises(ValidationError, match="`where` goes with"):
        Condition(used={"bucket": 1}, where={"x": 1})


class SolidBlocks(dict):
    def __contains__(self, cell):
        return True

    def __missing__(self, cell):
        return "stone"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(*[st.floats(-50, 50)] * 3, st.floats(-90, 90), st.floats(-180, 180))
def test_raycast_cells_are_contiguous_up_to_reach(x, y, z, pitch, yaw):
    pose = Pose(x, y, z, pitch, yaw)
    cells = [cell for cell, _ in raycast_blocks(pose, SolidBlocks())]
    assert cells[0] == get_cell_on_ray(pose, 0)
    assert (np.abs(np.diff(cells, axis=0)).sum(axis=1) == 1).all()
    assert math.dist(cells[-1], get_cell_on_ray(pose, BLOCK_REACH)) <= 1


@pytest.mark.parametrize(
    ("condition", "explanation"),
    [
        ({"any_of": [{"has": {"dirt": 1}}, {"has": {"stick": 1}}]}, "has 2 stick"),
        ({"has": {"stick": 1, "dirt": 3}, "killed": {"cow": 1}}, "killed 0 of 1 cow, and has 0 of 3 dirt"),
        ({"at": {"x": "0"}, "none_of": [{"has": {"stick": 2}}, {"has": {"dirt": 1}}]}, "has 2 stick"),
        (
            {"any_of": [{"has": {"stick": 1}, "description": "It holds wood."}, {"at": {"x": "5"}}]},
            "It holds wood",
        ),
    ],
)
def test_explanation_names_only_the_deciding_parts(condition, explanation):
    start = Observation(
        np.zeros((1, 1, 3), np.uint8), (ItemStack("stick", 2),), None, Pose(0, 0, 0), 20, False, {}
    )
    evaluator = Condition.model_validate(condition).create_evaluator(start)
    evaluator(start)
    assert evaluator.explain_result() == explanation


def test_explanation_before_any_tick_has_no_empty_clause():
    start = Observation(
        np.zeros((1, 1, 3), np.uint8), (ItemStack("stick", 2),), None, Pose(0, 0, 0), 20, False, {}
    )
    condition = Condition(all_of=[Condition(has={"stick": 1}), Condition(has={"dirt": 1})])
    assert condition.create_evaluator(start).explain_result() == "has 0 of 1 dirt"
