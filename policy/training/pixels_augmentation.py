"""Turns stored frames into the `pixels` network's inputs and targets, on the training device."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH
from rocket_agent.policy.training.color_augmentation import augment_colors
from rocket_agent.policy.training.pixels_examples import LABELS, MAP_STRIDE
from rocket_agent.tools.localizers.pixels import INPUT_SIZE
from rocket_agent.tools.localizers.pixels_session import OUTPUT_STRIDE

_MAX_STEP = FRAME_WIDTH / INPUT_SIZE[0]  # pixels of the frame for each pixel of the input
_MIN_STEP = 0.7
_UNCHANGED_FRACTION = 0.75  # of frames with the default appearance


def augment_examples(examples: Mapping[str, Tensor], size: tuple[int, int] = INPUT_SIZE) -> dict[str, Tensor]:
    """Return a random crop of each of `examples`, the fields of `EXAMPLE` records, under random light.

    The result has uint8 `frames` of `size` (width and height), and `is_present` for each label. Each
    output cell has `labels`, `coats`, `log_distances`, and the `coverage` of the cell by its label.
    """
    frames = examples["frames"]
    count, device = len(frames), frames.device
    draws = torch.rand(6, count, 1, device=device)
    is_unchanged = examples["is_default"][:, None] & (draws[0] < _UNCHANGED_FRACTION)
    # An exact crop has the frame's own pixels, as in the localizer's two passes. Others are interpolated.
    is_exact = is_unchanged | (draws[1] < 0.45)
    steps = torch.where(
        is_exact,
        1 + (_MAX_STEP - 1) * (draws[2] < 0.55),
        _MIN_STEP + (_MAX_STEP - _MIN_STEP) * draws[2].sqrt(),
    )
    anchor_indices = (draws[3, :, 0] * examples["anchors"].shape[1]).long()
    batch_indices = torch.arange(count, device=device)
    anchors = examples["anchors"][batch_indices, anchor_indices]
    xs, ys = (
        _sample_coordinates(anchors[:, axis, None], steps, is_exact, size[axis], frame_size)
        for axis, frame_size in enumerate((FRAME_WIDTH, FRAME_HEIGHT))
    )
    xs = torch.where(~is_unchanged & (draws[4] < 0.35), xs.flip(1), xs)
    grid = torch.broadcast_tensors(
        xs[:, None, :] * (2 / (FRAME_WIDTH - 1)) - 1, ys[:, :, None] * (2 / (FRAME_HEIGHT - 1)) - 1
    )
    images = functional.grid_sample(
        frames.permute(0, 3, 1, 2).float(), torch.stack(grid, -1), padding_mode="border", align_corners=True
    )
    is_relit = ~is_unchanged & (draws[5] < 0.2 + 0.45 * examples["is_underground"][:, None])
    images = torch.where(is_relit[..., None, None], _apply_lighting(images), images)
    crops = images.permute(0, 2, 3, 1).add(0.5).clamp_(0, 255).to(torch.uint8).contiguous()

    def sample_map(name: str, stride: int) -> Tensor:
        rows, columns = ((values[:, stride // 2 :: stride] / MAP_STRIDE).long() for values in (ys, xs))
        return examples[name][batch_indices[:, None, None], rows[:, :, None], columns[:, None, :]]

    labels = sample_map("labels", OUTPUT_STRIDE)
    quadrant_labels = sample_map("labels", OUTPUT_STRIDE // 2).unflatten(2, (-1, 2)).unflatten(1, (-1, 2))
    visible_labels = torch.cat([labels.flatten(1), quadrant_labels.flatten(1)], 1).long()
    is_present = torch.zeros(count, len(LABELS), device=device).scatter_(1, visible_labels, 1.0) > 0
    return {
        "frames": torch.where(is_unchanged[..., None, None], crops, augment_colors(crops)),
        "labels": labels,
        "coverage": (quadrant_labels == labels[:, :, None, :, None]).sum((2, 4)) / 4,
        "coats": sample_map("coats", OUTPUT_STRIDE),
        # Magnification reduces the apparent distance.
        "log_distances": sample_map("log_distances", OUTPUT_STRIDE) + (steps / _MAX_STEP).log()[..., None],
        "is_present": is_present,
    }


def _sample_coordinates(
    anchors: Tensor, steps: Tensor, is_exact: Tensor, size: int, frame_size: int
) -> Tensor:
    """Return, for one axis, `size` frame coordinates that are `steps` apart and span each of `anchors`."""
    extents = steps * (size - 1)
    starts = torch.minimum(
        (anchors - extents * (0.04 + 0.92 * torch.rand_like(steps))).clamp(min=0), frame_size - 1 - extents
    )
    starts = torch.where(is_exact, torch.maximum(starts.floor(), steps - 1), starts)
    return starts + steps * torch.arange(size, device=steps.device)


def _apply_lighting(images: Tensor) -> Tensor:
    """Return float `images` of shape [N, 3, H, W] with shadows, and torchlight or a blue or cyan cast."""
    count, device = len(images), images.device
    kind, strength, hue, haze = torch.rand(4, count, 1, 1, 1, device=device)
    shade, variation = torch.randn(2, count, 1, 4, 6, device=device)
    warmth = (kind < 0.5) * strength * (1.1 + 0.4 * variation).clamp(min=0)
    coolness = (kind > 0.75) * strength
    log_gains = 0.25 * shade + torch.cat(
        [
            0.1 * warmth - (0.15 + hue**3) * coolness,
            -0.17 * warmth - 0.3 * (1 - hue) * coolness,
            -0.55 * warmth + 0.3 * coolness,
        ],
        dim=1,
    )
    gains = functional.interpolate(log_gains.exp(), images.shape[2:], mode="bilinear")
    fog = coolness * haze**2
    return torch.addcmul(torch.cat([15 * fog, 15 * fog, 60 * fog], dim=1), images, gains * (1 - 0.3 * fog))
