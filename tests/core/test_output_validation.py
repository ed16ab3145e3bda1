"""Validation of parts' output: NumPy values, floats, None and wrong types."""

import numpy as np
import pytest

from rocket_agent import Action, Agent, ServiceError
from rocket_agent.parts.validation import validate_action, validate_mask, validate_points, validate_steps
from rocket_agent.steps import Craft

FRAME = np.zeros((4, 6, 3), np.uint8)


@pytest.mark.parametrize(
    ("output", "points"),
    [
        (None, []),
        (np.empty((0, 2)), []),
        (np.array([[5.9, 3.2]], np.float32), [(5, 3)]),
        (iter([[1, 2], [6, 2], [-1, 0], [float("nan"), 1]]), [(1, 2)]),
    ],
)
def test_points_are_truncated_to_integers_and_filtered_to_frame(output, points):
    assert repr(validate_points(output, FRAME)) == repr(points)


@pytest.mark.parametrize("kind", [bool, np.uint8, np.float32])
def test_mask_is_converted_to_bool_and_empty_mask_to_none(kind):
    mask = validate_mask(np.eye(4, 6, dtype=kind), FRAME)
    assert (mask.dtype, mask.sum()) == (bool, 4)
    assert validate_mask(np.zeros((4, 6), kind), FRAME) is None


def test_steps_are_accepted_from_iterator():
    assert validate_steps(iter([Craft(item="stick")])) == [Craft(item="stick")]


@pytest.mark.parametrize(
    ("validate", "arguments", "message"),
    [
        (validate_points, [(3, 2), FRAME], r"localizer must return a list of .*returned \(3, 2\)"),
        (validate_mask, [np.ones((2, 3)), FRAME], r"shape \(4, 6\), but returned an array of shape \(2, 3\)"),
        (validate_action, [{"forward": 1}], "policy must return a rocket_agent.Action"),
        (validate_steps, [None], "planner must return .*returned None"),
        (validate_steps, [["mine log"]], "planner must return .*mine log"),
    ],
)
def test_invalid_output_error_names_expected_type(validate, arguments, message):
    with pytest.raises(ServiceError, match=message):
        validate(*arguments)


class NumpyPolicy:
    def reset(self, seed): ...

    def act(self, frame, mask, interaction):
        return Action(forward=np.True_, back=np.False_, hotbar=np.int64(2), yaw=np.float32(1.5))


def test_action_accepts_numpy_scalars():
    result = Agent("oracle", policy=NumpyPolicy()).run("log", max_ticks=40)
    assert result.outcome == "timeout"
    assert result.ticks_by_controller["policy"] > 30


class ConstantOutputPart:
    """Implements every kind of part, and always returns `output`."""

    model_frames = 0

    def __init__(self, output):
        self.locate = self.start = self.track = self.act = self.plan = self.reset = lambda *_: output


@pytest.mark.parametrize(
    ("kind", "output"),
    [("localizer", (3, 2)), ("tracker", np.ones((2, 3))), ("policy", None), ("planner", ["mine log"])],
)
def test_invalid_output_ends_run_with_error_naming_part(kind, output):
    result = Agent("oracle", **{kind: ConstantOutputPart(output)}).run("log", max_ticks=40)
    assert result.outcome == "error"
    assert result.reason.startswith(f"The {kind} must return")
