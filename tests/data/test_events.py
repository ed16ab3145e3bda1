import pytest
from support.contractor import make_line, make_mining_lines

from rocket_agent.policy.data.contractor_format import Line, parse_poses
from rocket_agent.policy.data.events import find_events
from rocket_agent.policy.data.relabel_config import RelabelConfig


def detect_events(lines, **config):
    found = find_events(map(Line.model_validate, lines), RelabelConfig(**config))
    return [(event.start, event.tick, event.interaction, event.name) for event in found]


def make_click_lines(button, tick, lag, stats, **fields):
    """Return 30 lines with one click at `tick`, whose statistics appear `lag` lines late."""
    return [
        make_line(buttons=[button] * (index == tick), stats=stats if index > tick + lag else None, **fields)
        for index in range(30)
    ]


@pytest.mark.parametrize("lag", [0, 1, 3, 8])
def test_event_tick_is_click_tick_for_any_lag(lag):
    stats = {"use_item:iron_sword": 1, "custom:damage_dealt": 60, "kill_entity:cow": 1}
    assert detect_events(make_click_lines(0, 15, lag, stats), back=10) == [(6, 15, "hunt", "kill_entity:cow")]


@pytest.mark.parametrize(
    ("button", "statistic", "screen_open", "interaction"),
    [
        (0, "custom:damage_dealt", False, "hunt"),
        (1, "use_item:oak_door", False, "use"),
        (1, "custom:open_chest", False, "use"),
        (1, "custom:interact_with_furnace", False, "use"),
        (0, "craft_item:stick", True, "craft"),
        (0, "use_item:stone_pickaxe", False, None),
        (1, "kill_entity:zombie", False, None),
        (0, "pickup:dirt", False, None),
    ],
)
def test_statistic_is_event_only_with_matching_button(button, statistic, screen_open, interaction):
    found = detect_events(make_click_lines(button, 5, 2, {statistic: 1}, isGuiOpen=screen_open))
    assert found == ([(0, 5, interaction, statistic)] if interaction else [])


def test_first_statistics_and_gaps_are_not_events():
    line_with_stats = make_line(buttons=[0], stats={"mine_block:stone": 7})
    assert detect_events([line_with_stats, line_with_stats, make_line(buttons=[0]), line_with_stats]) == []


def test_mining_event_precedes_block_removal():
    assert detect_events(make_mining_lines(ticks=12)) == [(0, 6, "mine", "mine_block:stone")]


def test_label_does_not_overlap_previous_event():
    assert [event[:2] for event in detect_events(make_mining_lines("stone") + make_mining_lines("dirt"))] == [
        (0, 6),
        (7, 18),
    ]


@pytest.mark.parametrize(
    "incidental",
    [
        make_mining_lines("grass"),
        make_mining_lines("oak_leaves"),
        [make_line(hotbar=3)] * 6 + [make_line()] * 6,
    ],
)
def test_incidental_event_is_dropped_only_before_another_event(incidental):
    assert detect_events(incidental + make_mining_lines("oak_log")) == [(0, 18, "mine", "mine_block:oak_log")]
    assert len(detect_events(incidental + [make_line()] * 40 + make_mining_lines("oak_log"))) == 2


def test_scrolling_is_one_switch_event():
    assert detect_events([make_line(hotbar=slot) for slot in (2, 2, 3, 4, 4, 5, 5)]) == [
        (0, 5, "switch", "hotbar:5")
    ]


def test_approaches_do_not_overlap_other_labels():
    walk = [make_line("w", zpos=0.2 * (tick - 50)) for tick in range(50)]
    found = detect_events(walk + make_mining_lines(), back=20)
    assert [event[:3] for event in found] == [(0, 16, "approach"), (17, 36, "approach"), (37, 56, "mine")]


def test_approach_ends_before_slow_mining():
    walk = [make_line("w", zpos=0.3 * (tick - 20)) for tick in range(20)]
    assert [event[:3] for event in detect_events(walk + make_mining_lines(ticks=60))] == [
        (1, 20, "approach"),
        (55, 74, "mine"),
    ]


@pytest.mark.parametrize(
    "get_position",
    [lambda tick: -0.2 * tick, lambda tick: 0.05 * tick, lambda tick: 200.0 * (tick > 9), lambda tick: None],
    ids=["backward", "slow", "respawn", "stripped"],
)
def test_other_movement_is_not_approach(get_position):
    assert detect_events([make_line(zpos=get_position(tick)) for tick in range(30)]) == []


@pytest.mark.parametrize(
    ("fields", "delay"), [({}, 4), ({"rocketAgent": 1}, 3), ({"rocketAgent": 2, "reportDelay": 7}, 7)]
)
def test_delay_of_statistics_follows_recording(fields, delay):
    [event] = detect_events([line | fields for line in make_mining_lines(ticks=16)])
    assert event[1] == 14 - delay


def test_null_mouse_or_keyboard_is_idle():
    lines = make_mining_lines()
    assert detect_events([lines[0] | {"mouse": None}, lines[1] | {"keyboard": None}, *lines[2:]]) == (
        detect_events(lines)
    )


def test_contractor_camera_follows_previous_keys():
    lines = [make_line("left.shift"), make_line("w left.control"), make_line(zpos=0.7)]
    poses = list(parse_poses(map(Line.model_validate, lines)))
    assert [(pose.eye_height, pose.field_of_view) for pose in poses] == [
        (1.62, 70),
        (1.27, 70),
        (1.62, 75.25),
    ]
