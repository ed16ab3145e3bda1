"""Loads a published SAM-2 checkpoint into torch, and creates its predictors."""

from dataclasses import replace
from pathlib import Path

import torch

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.inference.devices import select_device, select_dtype
from rocket_agent.inference.hub import resolve_model_directory
from rocket_agent.tools.trackers.sam2.backend import Backend
from rocket_agent.tools.trackers.sam2.config import DISTILLED_MODEL, FAST_MODEL, HUB_IDS, TrackerConfig
from rocket_agent.tools.trackers.sam2.meta_backend import MetaBackend
from rocket_agent.tools.trackers.sam2.model.network import load_hub_backend
from rocket_agent.tools.trackers.sam2.multi_scale_track import Predictors
from rocket_agent.tools.trackers.sam2.predictor import ScalePredictor


def load_predictors(model: str, config: TrackerConfig, device_name: str, precision: str) -> Predictors:
    """Load `model`, and return its predictors for the input sizes in `config`. See `Sam2Tracker`."""
    device = select_device(device_name)
    backend = _load_backend(model, config, device, select_dtype(precision, device))
    full_frame = ScalePredictor(
        backend, device, (config.width, config.height), crops=False, uses_flow_prior=config.every > 1
    )
    if not config.close_up:
        return Predictors(full_frame, full_frame, full_frame)
    crop = replace(full_frame, size=(config.close_up, config.close_up), crops=True)
    return Predictors(
        crop, full_frame, replace(full_frame, size=(max(full_frame.size), max(full_frame.size)))
    )


def _load_backend(model: str, config: TrackerConfig, device: torch.device, dtype: torch.dtype) -> Backend:
    if Path(model).suffix.lower() in (".pt", ".pth"):
        input_sizes = {config.width, config.height, config.close_up or config.width}
        if len(input_sizes) > 1:
            raise InputError(
                f"Meta's SAM-2 package takes square inputs only, of one size, not {sorted(input_sizes)}."
            )
        return MetaBackend(Path(model).expanduser(), config.width, device, dtype)
    name = HUB_IDS.get(model.strip().lower().replace("_", "-"), model)
    if "/" not in name and not Path(name).is_dir():
        raise make_unknown_name_error("SAM-2 size", name, [*HUB_IDS, FAST_MODEL, DISTILLED_MODEL])
    return load_hub_backend(resolve_model_directory(name), device, dtype)
