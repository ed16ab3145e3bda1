"""The voxel world as a Gymnasium environment, with MineRL's action format."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rocket_agent.game import (
    BUTTONS,
    FRAME_HEIGHT,
    FRAME_WIDTH,
    HOTBAR_SLOTS,
    TICKS_PER_SECOND,
    Action,
    Frame,
    Observation,
)
from rocket_agent.scene import Scene
from rocket_agent.worlds.voxel.world import VoxelWorld

_HOTBAR_KEYS = [f"hotbar.{slot + 1}" for slot in range(HOTBAR_SLOTS)]


class VoxelEnv(gymnasium.Env[Frame, dict[str, Any]]):
    """The observation is the frame, and `info` has the other fields. The reward is 0; death terminates."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": TICKS_PER_SECOND}  # noqa: RUF012

    def __init__(self, scene: Scene | None = None, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.observation_space = spaces.Box(0, 255, (FRAME_HEIGHT, FRAME_WIDTH, 3), np.uint8)
        keys: dict[str, spaces.Space[Any]] = {key: spaces.Discrete(2) for key in (*BUTTONS, *_HOTBAR_KEYS)}
        self.action_space = spaces.Dict(keys | {"camera": spaces.Box(-180, 180, (2,), np.float32)})
        self._world, self._scene = VoxelWorld(), scene or Scene()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Frame, dict[str, Any]]:
        super().reset(seed=seed)
        return self._convert_observation(
            self._world.reset(int(self.np_random.integers(2**31)) if seed is None else seed, self._scene)
        )

    def step(self, action: dict[str, Any]) -> tuple[Frame, float, bool, bool, dict[str, Any]]:
        pitch, yaw = action.get("camera", (0, 0))
        hotbar = max((slot for slot, key in enumerate(_HOTBAR_KEYS) if action.get(key)), default=None)
        buttons = {key: bool(action.get(key)) for key in BUTTONS}
        frame, info = self._convert_observation(
            self._world.step(Action(**buttons, hotbar=hotbar, pitch=float(pitch), yaw=float(yaw)))
        )
        return frame, 0.0, info["health"] == 0, False, info

    def render(self) -> Frame | None:
        return self._frame if self.render_mode else None

    def _convert_observation(self, observation: Observation) -> tuple[Frame, dict[str, Any]]:
        self._frame = observation.frame
        counters = {group: dict(table) for group, table in observation.counters.items()}
        info = {
            "inventory": dict(observation.inventory),
            "pose": observation.pose._asdict(),
            "counters": counters,
        }
        return observation.frame, info | {
            "health": observation.health,
            "screen_open": observation.screen_open,
        }


gymnasium.register("RocketVoxel-v0", entry_point=f"{__name__}:VoxelEnv")
