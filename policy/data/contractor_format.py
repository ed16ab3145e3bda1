"""One line of a contractor's jsonl file, and conversion between lines and actions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from rocket_agent.game import (
    EYE_HEIGHT,
    FIELD_OF_VIEW,
    FRAME_HEIGHT,
    HOTBAR_SLOTS,
    SERVER_DELAY,
    Action,
    Observation,
    Pose,
)
from rocket_agent.rules.screens import CURSOR_START, DEGREES_PER_PIXEL, compute_cursor_position
from rocket_agent.spatial.player_camera import CameraEstimator

MAX_REPORT_DELAY = 200  # ticks
WINDOW_HEIGHT = 720  # the contractors' game window, in whose pixels the cursor is given
_KEYS = {
    f"key.keyboard.{key}": button
    for key, button in {
        "w": "forward",
        "s": "back",
        "a": "left",
        "d": "right",
        "space": "jump",
        "left.shift": "sneak",
        "left.control": "sprint",
        "e": "inventory",
        "q": "drop",
    }.items()
}
_SLOT_KEYS = [f"key.keyboard.{slot + 1}" for slot in range(HOTBAR_SLOTS)]
_ESCAPE = "key.keyboard.escape"
_ATTACK, _USE = 0, 1
_IDLE_MOUSE = {"dx": 0.0, "dy": 0.0, "buttons": []}  # the recorder writes null for a device on some lines
_VERSION_1_REPORT_DELAY = 3
# By recorder version: the factor that converts its mouse motion on screens to that of the other versions.
_SCREEN_MOTION_SCALES = dict.fromkeys(("5.7", "5.8"), 0.5) | dict.fromkeys(("6.7", "6.8", "6.9"), 2.0)


class _CamelCaseModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, allow_inf_nan=False)


class Mouse(_CamelCaseModel):
    x: float = 0.0
    y: float = 0.0
    dx: float
    dy: float
    buttons: list[int]
    new_buttons: list[int] = Field(default_factory=list)


class Keyboard(_CamelCaseModel):
    keys: list[str]
    new_keys: list[str] = Field(default_factory=list)


class Stack(_CamelCaseModel):
    type: str
    quantity: int


class Line(_CamelCaseModel):
    """One frame's state and input. BASALT's recordings omit most of the fields that have defaults."""

    rocket_agent: Literal[1, 2] | None = None  # the format's version, in our own recordings only
    report_delay: Annotated[int, Field(ge=0, le=MAX_REPORT_DELAY)] | None = (
        None  # the world's, from version 2
    )
    eye_height: Annotated[float, Field(gt=0, le=2)] = EYE_HEIGHT  # likewise
    field_of_view: Annotated[float, Field(gt=0, lt=180)] = FIELD_OF_VIEW
    mouse: Annotated[Mouse, BeforeValidator(lambda value: _IDLE_MOUSE if value is None else value)]
    keyboard: Annotated[Keyboard, BeforeValidator(lambda value: {"keys": []} if value is None else value)]
    is_gui_open: bool = False
    hotbar: Annotated[int, Field(ge=0, lt=HOTBAR_SLOTS)] | None = None
    yaw: float = 0.0
    pitch: float = 0.0
    xpos: float | None = None
    ypos: float | None = None
    zpos: float | None = None
    tick: int = 0
    inventory: list[Stack] = Field(default_factory=list)
    stats: dict[str, int] | None = None

    @property
    def is_by_contractor(self) -> bool:
        return self.rocket_agent is None

    @property
    def statistics_delay(self) -> int:
        """The most ticks by which the recorded world's statistics follow an action."""
        if self.report_delay is not None:
            return self.report_delay
        return SERVER_DELAY if self.is_by_contractor else _VERSION_1_REPORT_DELAY

    @property
    def pose(self) -> Pose | None:
        if self.xpos is None or self.ypos is None or self.zpos is None:
            return None
        return Pose(self.xpos, self.ypos, self.zpos, self.pitch, self.yaw).with_camera(
            self.eye_height, self.field_of_view
        )


def parse_poses(lines: Iterable[Line]) -> Iterator[Pose | None]:
    """Yield the pose of each of `lines`. A contractor's eye height and field of view follow from the keys."""
    estimator, previous_action = CameraEstimator(), Action()
    for line, action in parse_actions(lines):
        pose = line.pose
        if pose and line.is_by_contractor:
            pose = estimator.estimate_pose(pose, previous_action, line.is_gui_open)
        yield pose
        previous_action = action


def parse_actions(lines: Iterable[Line], recorder_version: str = "") -> Iterator[tuple[Line, Action]]:
    """Yield each of `lines` with its action, corrected for the known bugs of the contractors' recorder.

    `recorder_version`, such as "6.8", selects the scale of mouse motion on screens.
    """
    scale = _SCREEN_MOTION_SCALES.get(recorder_version, 1.0)
    is_attack_stuck, slot = False, 0
    for tick, line in enumerate(lines):
        action = _parse_raw_action(line)
        if line.is_by_contractor:
            # A recording that starts with a click reports attack as pressed until the next click.
            pressed = line.mouse.new_buttons
            is_attack_stuck = is_attack_stuck and _ATTACK not in pressed if tick else pressed == [_ATTACK]
            if is_attack_stuck:
                action = replace(action, attack=False)
            if line.is_gui_open:
                action = replace(action, pitch=scale * action.pitch, yaw=scale * action.yaw)
            if line.hotbar not in (None, slot):  # the wheel changes slots without a key
                action = replace(action, hotbar=line.hotbar)
            slot = slot if line.hotbar is None else line.hotbar
        yield line, action


def _parse_raw_action(line: Line) -> Action:
    keys, mouse = line.keyboard.keys, line.mouse
    pressed_keys = {_KEYS[key]: True for key in keys if key in _KEYS}
    if line.is_gui_open and _ESCAPE in keys:  # the policy closes screens with the inventory key
        pressed_keys["inventory"] = True
    return Action(
        attack=_ATTACK in mouse.buttons,
        use=_USE in mouse.buttons,
        hotbar=next((_SLOT_KEYS.index(key) for key in keys if key in _SLOT_KEYS), None),
        pitch=mouse.dy * DEGREES_PER_PIXEL,
        yaw=mouse.dx * DEGREES_PER_PIXEL,
        **pressed_keys,
    )


class ContractorEncoder:
    """Encodes one episode as lines. It tracks the cursor and the selected slot, which no world reports.

    `report_delay` is that of the world's `WorldSpec`. Relabelling reads it from the lines.
    """

    def __init__(self, report_delay: int = SERVER_DELAY) -> None:
        self._report_delay = report_delay
        self._cursor: tuple[float, float] = CURSOR_START
        self._slot = 0

    def encode_line(self, observation: Observation, action: Action, previous: Line | None) -> Line:
        """Return the line for `observation` and `action`. `previous` is None at the start of a segment."""
        keys = [key for key, button in _KEYS.items() if getattr(action, button)]
        if action.hotbar is not None:
            keys.append(_SLOT_KEYS[action.hotbar])
            self._slot = self._slot if observation.screen_open else action.hotbar
        buttons = [button for button, pressed in ((_ATTACK, action.attack), (_USE, action.use)) if pressed]
        # A first line has no new buttons, or VPT's loader would treat a click there as a stuck button.
        previous_keys, previous_buttons = (
            (previous.keyboard.keys, previous.mouse.buttons) if previous else (keys, buttons)
        )
        dx, dy = action.yaw / DEGREES_PER_PIXEL, action.pitch / DEGREES_PER_PIXEL
        x, y = self._cursor
        self._cursor = compute_cursor_position(x, y, action) if observation.screen_open else CURSOR_START
        scale, pose = WINDOW_HEIGHT / FRAME_HEIGHT, observation.pose
        return Line(
            rocket_agent=2,
            report_delay=self._report_delay,
            eye_height=pose.eye_height,
            field_of_view=pose.field_of_view,
            mouse=Mouse(
                x=x * scale,
                y=y * scale,
                dx=dx,
                dy=dy,
                buttons=buttons,
                new_buttons=[button for button in buttons if button not in previous_buttons],
            ),
            keyboard=Keyboard(keys=keys, new_keys=[key for key in keys if key not in previous_keys]),
            is_gui_open=observation.screen_open,
            hotbar=self._slot,
            yaw=pose.yaw,
            pitch=pose.pitch,
            xpos=pose.x,
            ypos=pose.y,
            zpos=pose.z,
            tick=previous.tick + 1 if previous else 0,
            inventory=[
                Stack(type=stack.item, quantity=stack.quantity) for stack in observation.slots if stack
            ],
            stats={
                f"minecraft.{group}:minecraft.{name}": count
                for group, counts in observation.counters.items()
                for name, count in counts.items()
                if count
            },
        )
