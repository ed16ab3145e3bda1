"""Selection of the torch device and dtype."""

import torch

from rocket_agent.errors import InputError, make_unknown_name_error

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def select_device(name: str = "auto") -> torch.device:
    """Return the device called `name`, such as "cpu" or "cuda:1", or raise `InputError`.

    "auto" prefers CUDA, then MPS, then the CPU.
    """
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    name = name.strip().lower()
    requested = {"auto": available[0], "cuda": "cuda:0"}.get(name, name)
    if requested not in available:
        raise InputError(f"This machine has no device {name!r}. Choose from: auto, {', '.join(available)}.")
    return torch.device(requested)


def select_dtype(name: str, device: torch.device) -> torch.dtype:
    """Return the dtype called `name`, or raise `InputError`.

    "auto" is bfloat16 if `device` supports it natively, and otherwise float32.
    """
    name = name.strip().lower()
    if name == "auto":
        return torch.bfloat16 if _has_native_bfloat16(device) else torch.float32
    if name not in PRECISIONS:
        raise make_unknown_name_error("precision", name, ["auto", *PRECISIONS])
    return PRECISIONS[name]


def _has_native_bfloat16(device: torch.device) -> bool:
    """PyTorch emulates bfloat16 almost anywhere, but emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
