import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.game import Action
from rocket_agent.policy.actions import BUTTON_CLASSES, CAMERA_CLASSES, CAMERA_STILL, decode, encode


@pytest.mark.parametrize(
    ("indices", "keys", "turn"),
    [
        ((1, 54), {}, (-0.6154, 10)),
        ((4, 17), {"attack": True}, (0, 0)),
        ((323, 71), {"forward": True, "sprint": True, "jump": True}, (0.6154, 0)),
        ((2608, 60), {"hotbar": 2, "use": True}, (0, 0)),
        ((8640, 0), {"inventory": True}, (-10, -10)),
    ],
)
def test_indices_decode_as_in_vpt(indices, keys, turn):
    action = decode(*indices)
    assert action == Action(**keys, pitch=action.pitch, yaw=action.yaw)
    assert (action.pitch, action.yaw) == pytest.approx(turn, abs=1e-4)


def test_class_indices_round_trip():
    assert (BUTTON_CLASSES, CAMERA_CLASSES) == (8641, 121)
    for buttons in range(BUTTON_CLASSES):
        camera = 7 if buttons % 2 else CAMERA_STILL
        assert encode(decode(buttons, camera)) == (buttons, camera)
    assert [encode(decode(1, camera))[1] for camera in range(121)] == list(range(121))


@pytest.mark.parametrize(
    ("pressed", "expected"),
    [
        (Action(forward=True, back=True, left=True, right=True), Action()),
        (Action(sprint=True, sneak=True), Action(sneak=True)),
        (Action(inventory=True, attack=True, yaw=5), Action(inventory=True)),
        (Action(pitch=-180, yaw=0.2), Action(pitch=-10)),
    ],
)
def test_conflicting_keys_resolve_as_in_vpt(pressed, expected):
    assert decode(*encode(pressed)) == expected


@given(st.floats(-180, 180))
@settings(derandomize=True, deadline=None)
def test_camera_bins_match_published_edges(yaw):
    steps = encode(Action(yaw=yaw))[1] - CAMERA_STILL
    edges = [0, 0.271, 1.053, 2.317, 4.358, 7.655, 180]
    assert steps * yaw >= 0
    assert edges[abs(steps)] - 1e-3 <= abs(yaw) <= edges[abs(steps) + 1] + 1e-3


@pytest.mark.parametrize("indices", [(8641, 60), (-1, 60), (0, 121)])
def test_out_of_range_indices_are_rejected(indices):
    with pytest.raises(ValueError, match="No action"):
        decode(*indices)
