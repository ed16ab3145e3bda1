from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.game import BUTTONS, Action
from rocket_agent.policy.actions import MAX_TURN, decode, encode

TURNS = st.floats(allow_nan=False)
KEYS = dict.fromkeys(BUTTONS, st.booleans())
ACTIONS = st.builds(Action, **KEYS, hotbar=st.none() | st.integers(0, 8), pitch=TURNS, yaw=TURNS)


@settings(derandomize=True, deadline=None)
@given(ACTIONS)
def test_quantization_adds_no_input_and_is_idempotent(action):
    nearest = decode(*encode(action))
    assert all(getattr(action, key) for key in BUTTONS if getattr(nearest, key))
    assert nearest.hotbar == (None if action.inventory else action.hotbar)
    for turn, requested in ((nearest.pitch, action.pitch), (nearest.yaw, action.yaw)):
        assert abs(turn) <= MAX_TURN
        assert turn == 0 or (turn > 0) == (requested > 0)
    assert decode(*encode(nearest)) == nearest
