"""VPT's action space: one index for the buttons, and one for the camera."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import HOTBAR_SLOTS, Action

LogProbs: TypeAlias = NDArray[np.float32]  # of one head's classes

# The button index is a mixed-radix number: the hotbar, then these groups, then a flag for camera motion.
# A group's digit is 0 when none of its keys is pressed.
_KEY_GROUPS = (
    ("forward", "back"),
    ("left", "right"),
    ("sprint", "sneak"),
    ("use",),
    ("drop",),
    ("attack",),
    ("jump",),
)
_OPPOSING_GROUPS = _KEY_GROUPS[:2]
INVENTORY_BUTTON = (HOTBAR_SLOTS + 1) * math.prod(len(keys) + 1 for keys in _KEY_GROUPS) * 2
BUTTON_CLASSES = INVENTORY_BUTTON + 1

MAX_TURN = 10.0  # degrees per tick
CAMERA_BINS = 11  # for each axis, spaced by the mu-law
CAMERA_CLASSES = CAMERA_BINS**2
CAMERA_STILL = CAMERA_CLASSES // 2
_CENTRE_BIN = CAMERA_BINS // 2

# The keys of ROCKET-2's previous action, by upstream's names. `drop` is not among them.
_NAMED_KEYS = ("forward", "back", "left", "right", "inventory", "sprint", "sneak", "jump", "attack", "use")
PREVIOUS_ACTION_KEYS = (*_NAMED_KEYS, *(f"hotbar_{slot + 1}" for slot in range(HOTBAR_SLOTS)))


def encode(action: Action) -> tuple[int, int]:
    """Return the button and camera indices nearest to `action`. The inventory key overrides all others."""
    if action.inventory:
        return INVENTORY_BUTTON, CAMERA_STILL
    camera = CAMERA_BINS * _convert_degrees_to_bin(action.pitch) + _convert_degrees_to_bin(action.yaw)
    buttons = 0 if action.hotbar is None else action.hotbar + 1
    for keys in _KEY_GROUPS:
        pressed = [digit for digit, key in enumerate(keys, 1) if getattr(action, key)]
        is_cancelled = len(pressed) == 2 and keys in _OPPOSING_GROUPS
        buttons = buttons * (len(keys) + 1) + (0 if is_cancelled else max(pressed, default=0))
    return buttons * 2 + (camera != CAMERA_STILL), camera


def decode(buttons: int, camera: int) -> Action:
    """Return the action for the indices `buttons` and `camera`.

    `camera` applies only if `buttons` has the camera flag or is the inventory key.

    Raises:
        ValueError: An index is out of range.
    """
    if not (0 <= buttons < BUTTON_CLASSES and 0 <= camera < CAMERA_CLASSES):
        raise ValueError(f"No action has the indices buttons={buttons}, camera={camera}.")
    pitch, yaw = map(_convert_bin_to_degrees, divmod(camera, CAMERA_BINS))
    if buttons == INVENTORY_BUTTON:
        return Action(inventory=True, pitch=pitch, yaw=yaw)
    remainder, has_camera_motion = divmod(buttons, 2)
    pressed = {}
    for keys in reversed(_KEY_GROUPS):
        remainder, digit = divmod(remainder, len(keys) + 1)
        if digit:
            pressed[keys[digit - 1]] = True
    if not has_camera_motion:
        pitch = yaw = 0.0
    return Action(hotbar=remainder - 1 if remainder else None, pitch=pitch, yaw=yaw, **pressed)


def vectorize_action(action: Action) -> NDArray[np.float32]:
    """Return the pitch and yaw of `action` in degrees, and then 0 or 1 for each of `PREVIOUS_ACTION_KEYS`."""
    keys = [getattr(action, key) for key in _NAMED_KEYS]
    hotbar = [action.hotbar == slot for slot in range(HOTBAR_SLOTS)]
    return np.array([action.pitch, action.yaw, *keys, *hotbar], np.float32)


def _convert_degrees_to_bin(degrees: float) -> int:
    level = math.log1p(min(abs(degrees), MAX_TURN)) / math.log1p(MAX_TURN)
    return round(_CENTRE_BIN * (1 + math.copysign(level, degrees)))


def _convert_bin_to_degrees(index: int) -> float:
    level = index / _CENTRE_BIN - 1
    return math.copysign((1 + MAX_TURN) ** abs(level) - 1, level)
