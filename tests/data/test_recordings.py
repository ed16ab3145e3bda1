import json
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.contractor import make_line, write_segment

from rocket_agent.errors import InputError
from rocket_agent.game import BUTTONS, Action, Observation, Pose
from rocket_agent.policy.data.contractor_format import ContractorEncoder, Line, parse_actions
from rocket_agent.policy.data.recordings import RecordingWriter, find_segments

TURNS = st.floats(-180, 180)
ACTIONS = st.builds(
    Action,
    hotbar=st.none() | st.integers(0, 8),
    pitch=TURNS,
    yaw=TURNS,
    **dict.fromkeys(BUTTONS, st.booleans()),
)
BLANK = np.zeros((36, 64, 3), np.uint8)


def make_observation(frame=BLANK, screen_open=False, **counters):
    return Observation(frame, (None,) * 36, None, Pose(1, 64, 2), 20, screen_open, counters)


def encode_ticks(ticks):
    encoder, lines = ContractorEncoder(), [None]
    for observation, action in ticks:
        lines.append(encoder.encode_line(observation, action, lines[-1]))
    return [item.model_dump_json(by_alias=True) for item in lines[1:]]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.booleans(), ACTIONS), min_size=1, max_size=5))
def test_actions_round_trip(ticks):
    texts = encode_ticks((make_observation(screen_open=screen_open), action) for screen_open, action in ticks)
    read = [astuple(action) for _, action in parse_actions(map(Line.model_validate_json, texts))]
    assert read == [pytest.approx(astuple(action)) for _, action in ticks]


def test_encoded_lines_parse_as_contractor_lines():
    actions = [Action(attack=True), Action(attack=True, hotbar=3), Action(forward=True)]
    lines = [
        json.loads(text) | {"rocketAgent": None}
        for text in encode_ticks((make_observation(), item) for item in actions)
    ]
    assert [action for _, action in parse_actions(map(Line.model_validate, lines))] == actions


def test_encoder_tracks_cursor_and_slot():
    screen = make_observation(screen_open=True, mine_block={"stone": 2, "dirt": 0})
    ticks = [
        (make_observation(), Action(hotbar=4, yaw=30)),
        (screen, Action(hotbar=1, yaw=3, pitch=-1.5)),
        (screen, Action(yaw=170)),
        (screen, Action(inventory=True)),
        (make_observation(), Action(inventory=True)),
        (screen, Action()),
    ]
    lines = [json.loads(text) for text in encode_ticks(ticks)]
    cursors = [(item["mouse"]["x"], item["mouse"]["y"]) for item in lines if item["isGuiOpen"]]
    assert cursors == [(640, 360), (680, 340), (1280, 340), (640, 360)]
    assert {item["hotbar"] for item in lines} == {4}  # on a screen, the key swaps stacks
    assert lines[1]["stats"] == {"minecraft.mine_block:minecraft.stone": 2}


def test_lossless_frames_round_trip_at_odd_size(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (5, 37, 51, 3), np.uint8)
    with RecordingWriter(tmp_path / "deep" / "v7.0-a", lossless=True) as writer:
        for frame in frames:
            writer.write_tick(make_observation(frame, screen_open=True), Action())
        assert find_segments(tmp_path) == []
    [segment] = find_segments(tmp_path)
    assert np.array_equal(list(segment.frames(start=2)), frames[2:])  # and with no second cursor
    assert not segment.null_ticks().any()


def test_interrupted_segment_leaves_no_files(tmp_path):
    with pytest.raises(KeyboardInterrupt), RecordingWriter(tmp_path / "a") as writer:
        writer.write_tick(make_observation(), Action())
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_keys_buttons_and_mouse_are_parsed(tmp_path):
    pressed = make_line("w a space left.shift left.control q 3 f t", buttons=[1, 2], dx=3.0, dy=-10.0)
    [action] = write_segment(tmp_path / "a", [pressed]).actions()
    keys = dict.fromkeys(("forward", "left", "jump", "sneak", "sprint", "drop", "use"), True)
    assert astuple(action) == pytest.approx(astuple(Action(hotbar=2, pitch=-1.5, yaw=0.45, **keys)))


@pytest.mark.parametrize(
    ("version", "scale"),
    [("5.7", 0.5), ("5.8", 0.5), ("6.7", 2), ("6.8", 2), ("6.9", 2), ("6.10", 1), ("7.0", 1)],
)
def test_screen_motion_is_scaled_by_recorder_version(tmp_path, version, scale):
    lines = [
        make_line(dx=10.0, dy=-20.0, **fields)
        for fields in ({"isGuiOpen": True}, {}, {"isGuiOpen": True, "rocketAgent": 1})
    ]
    motions = [
        (action.yaw, action.pitch) for action in write_segment(tmp_path / version / "a", lines).actions()
    ]
    np.testing.assert_allclose(motions, [(1.5 * scale, -3 * scale), (1.5, -3), (1.5, -3)])


def test_stuck_attack_is_ignored_until_next_click(tmp_path):
    lines = [
        make_line(buttons=[0], new_buttons=[0]),
        make_line(buttons=[0, 1], new_buttons=[1]),
        make_line(buttons=[0], new_buttons=[0]),
    ]
    actions = write_segment(tmp_path / "a", [*lines, make_line(buttons=[0])]).actions()
    assert [action.attack for action in actions] == [False, False, True, True]
    assert actions[1].use


def test_wheel_is_converted_to_hotbar_key(tmp_path):
    segment = write_segment(tmp_path / "a", [make_line(hotbar=slot) for slot in (4, 4, 5, 0, 0)])
    assert [action.hotbar for action in segment.actions()] == [4, None, 5, 0, None]


def test_escape_closes_screen_and_null_ticks_are_flagged(tmp_path):
    segment = write_segment(
        tmp_path / "a",
        [make_line("escape", isGuiOpen=True), make_line("escape"), make_line("t"), make_line(dx=1.0)],
    )
    assert segment.actions()[0] == Action(inventory=True)
    assert segment.null_ticks().tolist() == [False, True, True, False]


def test_cursor_is_drawn_only_on_open_screens(tmp_path):
    cursors = [(200.0, 100.0), (1275.0, 715.0), (-40.0, 9000.0)]
    lines = [make_line(cursor=cursors[0]), *(make_line(cursor=cursor, isGuiOpen=True) for cursor in cursors)]
    closed, visible, clipped, outside = write_segment(tmp_path / "a", lines, size=(640, 360)).frames()
    ys, xs = np.nonzero(visible[..., 0] != 1)
    assert (xs.min(), ys.min(), visible.max()) == (100, 50, 255)
    assert xs.max() < 116 and ys.max() < 66
    assert (np.ptp(closed), np.ptp(clipped) > 0, np.ptp(outside)) == (0, True, 0)


def test_minimal_lines_and_extra_frame_are_accepted(tmp_path):
    stripped = {"mouse": {"dx": 0, "dy": 0, "buttons": [0]}, "keyboard": {"keys": ["key.keyboard.s"]}}
    segment = write_segment(tmp_path / "a", [stripped] * 2, frames=3)
    assert segment.actions() == [Action(back=True, attack=True)] * 2
    assert len(list(segment.frames())) == 2


def test_bom_crlf_blank_lines_and_invalid_utf8_are_ignored(tmp_path):
    segment = write_segment(tmp_path / "a", [make_line("w"), make_line("s")])
    log = segment.get_path(".jsonl")
    typed = log.read_bytes().replace(b'"chars": ""', b'"chars": "\xe9"')
    log.write_bytes(b"\xef\xbb\xbf" + typed.replace(b"\n", b"\r\n\r\n"))
    assert segment.actions() == [Action(forward=True), Action(back=True)]


@pytest.mark.parametrize(
    ("suffix", "corrupt", "cause"),
    [
        (".jsonl", lambda data: data[:-30], r"a\.jsonl is corrupt at line 3: Invalid JSON"),
        (".jsonl", lambda data: data.replace(b'"dx": 0.0', b'"dx": NaN'), "line 1: mouse: dx"),
        (".jsonl", lambda data: data.replace(b'"hotbar": 0', b'"hotbar": 9'), "line 1: hotbar"),
        (".jsonl", lambda data: data.replace(b'"tick": 0', b'"rocketAgent": 3'), "line 1: rocketAgent"),
        (".jsonl", lambda data: b"", "is empty"),
        (".jsonl", lambda data: data * 2, "no frame for line 4"),
        (".mp4", lambda data: data[:20], r"a\.mp4"),
    ],
)
def test_corrupt_segment_error_names_cause(tmp_path, suffix, corrupt, cause):
    segment = write_segment(tmp_path / "a", [make_line()] * 3)
    segment.get_path(suffix).write_bytes(corrupt(segment.get_path(suffix).read_bytes()))
    with pytest.raises(InputError, match=cause):
        list(segment.frames())
