"""Random exposure, color cast, haze and noise, computed on the training device."""

import torch
from torch import Tensor

_AUGMENTED_FRACTION = 0.65


def augment_colors(frames: Tensor) -> Tensor:
    """Return uint8 RGB `frames` of shape [batch, ..., 3], with one random transform for each batch entry."""
    shape = len(frames), *[1] * (frames.ndim - 2)

    def sample_normal(deviation: float, channel_count: int = 1) -> Tensor:
        return deviation * torch.randn(*shape, channel_count, device=frames.device)

    def sample_flag(probability: float) -> Tensor:
        return torch.rand(*shape, 1, device=frames.device) < probability

    colors = frames / 255
    colors = torch.lerp(colors.mean(-1, keepdim=True), colors, sample_normal(0.15).exp())
    colors = colors.clamp_(min=0).pow_(sample_normal(0.15).exp())
    cast = sample_normal(0.04, 3) + sample_flag(0.15) * sample_normal(0.18, 3)
    gain = (sample_normal(0.15) - sample_flag(0.3) * sample_normal(0.8).abs().clamp(max=1.6) + cast).exp()
    haze = sample_flag(0.12) * sample_normal(0.2).abs().clamp(max=0.45)
    haze_color = torch.rand(*shape, 3, device=frames.device)
    colors = torch.addcmul(255 * gain * haze * haze_color + 0.5, colors, 255 * gain * (1 - haze))
    colors.addcmul_(torch.randn_like(colors), sample_flag(0.2) * sample_normal(3))
    return torch.where(sample_flag(_AUGMENTED_FRACTION), colors.clamp_(0, 255).to(torch.uint8), frames)
