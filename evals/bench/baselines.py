"""Upstream implementations, unmodified. A peer that is not installed raises `ImportError`."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from importlib import import_module
from itertools import cycle, islice
from statistics import median
from types import ModuleType
from typing import Any, TypeAlias
from unittest.mock import MagicMock, patch

import numpy as np
import torch

from rocket_agent.evals.bench.clips import Clip
from rocket_agent.evals.bench.metrics import time_calls
from rocket_agent.game import Frame, Interaction, Mask
from rocket_agent.inference.devices import select_device
from rocket_agent.inference.hub import load_pretrained_model, resolve_model_directory
from rocket_agent.policy.actions import PREVIOUS_ACTION_KEYS
from rocket_agent.policy.config import INTERACTION_IDS, NetworkConfig, Rocket2Config, Steve1Config, VptConfig
from rocket_agent.tools.trackers.sam2 import HUB_IDS
from rocket_agent.tools.trackers.sam2.config import MAX_MEMORY
from rocket_agent.worlds.minecraft.simulators import MINESTUDIO

CPU_TIMED_FRAMES, GPU_TIMED_FRAMES = 3, 32
_MINE_ID = INTERACTION_IDS[Interaction.MINE]

Ticks: TypeAlias = Sequence[tuple[Frame, Mask | None]]


@torch.inference_mode()
def time_transformers_sam2(
    clip: Clip, device_name: str, model_size: str = "tiny", dtype: torch.dtype = torch.float32
) -> float:
    """Return the seconds for one frame in transformers' streaming session, once its memory has filled."""
    from transformers import Sam2VideoModel, Sam2VideoProcessor

    model_directory, device = resolve_model_directory(HUB_IDS[model_size]), select_device(device_name)
    model = load_pretrained_model(Sam2VideoModel, model_directory, dtype=dtype).to(device)
    processor = Sam2VideoProcessor.from_pretrained(model_directory)
    session = processor.init_video_session(inference_device=device, dtype=dtype)
    size = clip.frames[0].shape[:2]
    processor.add_inputs_to_inference_session(
        session, 0, 1, input_boxes=[[list(clip.box)]], original_size=size
    )

    def track_frame(frame: Frame) -> Any:
        pixels = processor(images=frame, device=device, return_tensors="pt").pixel_values[0].to(dtype)
        return processor.post_process_masks([model(session, frame=pixels).pred_masks], [size])[0].cpu()

    frame_count = CPU_TIMED_FRAMES if device.type == "cpu" else GPU_TIMED_FRAMES
    _, seconds = time_calls(track_frame, islice(cycle(clip.frames), 1 + MAX_MEMORY + frame_count))
    return median(seconds[-frame_count:])


def time_minestudio_policy(config: NetworkConfig, ticks: Ticks, device: str) -> float:
    """Return the seconds for one `RocketPolicy.get_action` with `config`'s sizes and random weights."""
    backbone = config.backbone.removeprefix("timm/").replace("-", "_")
    with _disable_pretrained_backbones():
        policy = _import_minestudio_module("minestudio.models.rocket_one").RocketPolicy(
            backbone, config.width, config.temporal_heads, config.temporal_blocks, mem_len=config.memory
        )

    def build_observation(frame: Frame, mask: Mask | None) -> dict[str, Any]:
        segment = {"obj_mask": config.resize_mask(mask).astype(np.uint8), "obj_id": _MINE_ID}
        return {"image": config.resize_frame(frame), "segment": segment}

    return _time_get_action(policy.to(select_device(device)).eval(), build_observation, ticks)


def time_upstream_rocket2(config: Rocket2Config, guidance: float, ticks: Ticks, device_name: str) -> float:
    """Return the seconds for one `get_action` of `CrossViewRocket` with `config`'s sizes and `guidance`."""
    _import_minestudio_module("minestudio.models.base_policy")
    try:
        wrapper_module, model_module = import_module("cfg_wrapper"), import_module("model")
    except ImportError as error:
        raise ImportError(f"{error}; add a checkout of CraftJarvis/ROCKET-2 to PYTHONPATH") from None
    with _disable_pretrained_backbones(), redirect_stdout(sys.stderr):
        policy = model_module.CrossViewRocket(
            config.backbone,
            config.mask_backbone,
            config.width,
            config.temporal_heads,
            config.temporal_blocks,
            mem_len=config.memory,
            use_prev_action=config.uses_previous_action,
            num_view_tokens=config.view_tokens,
        )
    goal_frame, goal_mask = config.resize_frame(ticks[0][0]), config.resize_mask(ticks[0][1]).astype(np.uint8)
    previous_action = {key.replace("_", "."): np.array(0) for key in PREVIOUS_ACTION_KEYS}

    def build_observation(frame: Frame, mask: Mask | None) -> dict[str, Any]:
        goal = {
            "cross_view_image": goal_frame,
            "cross_view_obj_mask": torch.tensor(goal_mask),
            "cross_view_obj_id": torch.tensor(_MINE_ID),
        }
        action = previous_action | {"camera": np.zeros(2)}
        return {"image": config.resize_frame(frame), "cross_view": goal, "env_prev_action": action}

    policy = policy.to(select_device(device_name)).eval()
    return _time_get_action(wrapper_module.CFGWrapper(policy, guidance), build_observation, ticks)


def time_minestudio_vpt(config: VptConfig, guidance: float, ticks: Ticks, device_name: str) -> float:
    """Return the seconds for one `get_action` of `VPTPolicy`, or of `SteveOnePolicy` with `guidance`."""
    device = select_device(device_name)
    goal: dict[str, Any] = {}
    sizes = {
        "recurrence_type": "transformer",
        "img_shape": [*config.input_size[::-1], 3],
        "impala_chans": config.stack_channels,
        "impala_kwargs": {"post_pool_groups": 1},
        "init_norm_kwargs": {"group_norm_groups": 1},
        "hidsize": config.width,
        "n_recurrence_layers": config.temporal_blocks,
        "attention_heads": config.temporal_heads,
        "pointwise_ratio": config.temporal_ratio,
        "timesteps": config.memory,
        "attention_memory_size": 2 * config.memory,
        "use_pre_lstm_ln": False,
    }
    if isinstance(config, Steve1Config):
        # MineCLIP takes no part in a step once the goal is embedded.
        sys.modules["minestudio.utils.mineclip_lib.mineclip"] = MagicMock()
        policy = _import_minestudio_module("minestudio.models.steve_one.body").SteveOnePolicy(
            policy_kwargs=sizes | {"mineclip_embed_dim": config.embedding_width}
        )
        embedding = torch.randn(1, config.embedding_width, device=device)
        goal["condition"] = {"cond_scale": guidance, "mineclip_embeds": embedding}
    else:
        policy = _import_minestudio_module("minestudio.models.vpt.body").VPTPolicy(sizes)

    def build_observation(frame: Frame, mask: Mask | None) -> dict[str, Any]:
        return {"image": torch.as_tensor(config.resize_frame(frame), device=device)[None, None], **goal}

    return _time_get_action(policy.to(device).eval(), build_observation, ticks, input_shape="BT*")


def _time_get_action(
    policy: Any, build_observation: Callable[[Frame, Mask | None], Any], ticks: Ticks, input_shape: str = "*"
) -> float:
    memory = None

    def step(tick: tuple[Frame, Mask | None]) -> list[int]:
        nonlocal memory
        action, memory = policy.get_action(build_observation(*tick), memory, input_shape=input_shape)
        return [int(index) for index in action.values()]

    return median(time_calls(step, ticks)[1])


def _disable_pretrained_backbones() -> AbstractContextManager[Any]:
    import timm

    create_model = timm.create_model
    return patch(
        "timm.create_model",
        lambda name, **options: create_model(name.removeprefix("timm/"), **options | {"pretrained": False}),
    )


def _import_minestudio_module(name: str) -> Any:
    """Import the module `name` from the simulator's environment, with this environment's torch and timm."""
    if not (package := next(MINESTUDIO.environment.glob("lib/*/site-packages/minestudio"), None)):
        raise ImportError("run `rocket-agent setup minestudio --client-only`")
    sys.path.append(str(package.parent))
    # The package's own `__init__` imports every other model. gym3, which imports OpenGL, and the online
    # trainer are unused.
    models = ModuleType("minestudio.models")
    models.__path__ = [str(package / "models")]
    unused_modules = ("gym3", "gym3.types", "minestudio.online", "minestudio.online.utils")
    sys.modules.update({"minestudio.models": models, **dict.fromkeys(unused_modules, MagicMock())})
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f"{error}; install this project's `bench` extra") from None
