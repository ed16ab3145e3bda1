"""The trainable network of the `pixels` localizer. `PixelsSession` runs its weights without torch."""

import json
from pathlib import Path
from typing import cast

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from rocket_agent.tools.localizers.pixels_session import LOG_MEAN, LOG_OFFSET
from rocket_agent.tools.localizers.vocabulary import WEIGHTS_FORMAT, read_labels

_GEMM_ALIGNMENT = 8


class _RangeRecordingRelu(nn.Module):
    """A ReLU that, in evaluation mode, records each channel's maximum for quantization."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.maxima = nn.Buffer(torch.zeros(channels))

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            self.maxima.clamp_(min=values.detach().amax(dim=(0, 2, 3)))
        return values.relu_()


def _build_conv_block(in_channels: int, out_channels: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(in_channels, out_channels, size, stride, padding=(size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), _RangeRecordingRelu(out_channels))


def _build_context_stage(width: int, inner_width: int) -> nn.Sequential:
    return nn.Sequential(
        _build_conv_block(width, inner_width, 2),
        _build_conv_block(inner_width, inner_width),
        _build_conv_block(inner_width, width, size=1),
    )


class PixelsNetwork(nn.Module):
    """Segments frames into `labels`, estimates depth, and classifies a sheep's wool into `coats`."""

    def __init__(
        self,
        labels: tuple[str, ...],
        coats: tuple[str, ...],
        stem_channels: int = 48,
        middle_channels: int = 80,
        coarse_channels: int = 160,
        hidden_channels: int = 96,
    ) -> None:
        super().__init__()
        self.labels, self.coats = labels, coats
        self.fine = nn.Sequential(
            _build_conv_block(3, stem_channels, 4, size=6), _build_conv_block(stem_channels, 32)
        )
        width = middle_channels
        self.middle = nn.Sequential(
            _build_conv_block(32, width, 2), _build_conv_block(width, width), _build_conv_block(width, width)
        )
        self.coarse = _build_context_stage(width, coarse_channels)
        self.widest = _build_context_stage(width, 192)
        self.merge = nn.Sequential(_build_conv_block(width, width))
        self.head = nn.Sequential(
            nn.Linear(32 + width, hidden_channels), nn.ReLU(), nn.Linear(hidden_channels, len(labels) + 1)
        )
        self.coat_head = nn.Linear(hidden_channels, len(coats))
        # The detection threshold of each label's probability. A rare block that resembles others scores low.
        self.thresholds = nn.Buffer(torch.ones(len(labels)))

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return label logits, log distances in blocks and coat logits, by frame, cell row and cell column.

        `frames` is uint8, of shape [N, H, W, 3].
        """
        fine = self.fine((frames.permute(0, 3, 1, 2).float() + LOG_OFFSET).log() - LOG_MEAN)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        context = coarse + functional.interpolate(self.widest(coarse), coarse.shape[2:])
        context = middle + functional.interpolate(context, middle.shape[2:])
        context = context + self.merge(context)
        features = torch.cat([fine, functional.interpolate(context, fine.shape[2:])], dim=1)
        hidden = self.head[:2](features.permute(0, 2, 3, 1))
        # One matrix product, whose width is padded to the alignment that tensor cores need.
        layers = cast(nn.Linear, self.head[2]), self.coat_head
        sizes = [1, len(self.labels), len(self.coats)]
        padding = -sum(sizes) % _GEMM_ALIGNMENT
        log_distances, logits, coat_logits, _ = functional.linear(
            hidden,
            functional.pad(torch.cat([layer.weight for layer in layers]), (0, 0, 0, padding)),
            functional.pad(torch.cat([layer.bias for layer in layers]), (0, padding)),
        ).split([*sizes, padding], dim=-1)
        return logits.float(), log_distances[..., 0].float(), coat_logits.float()

    def to_bytes(self) -> bytes:
        """Return the weights and class names in safetensors format."""
        tensors = {name: tensor.contiguous() for name, tensor in self.state_dict().items()}
        names = {"labels": json.dumps(self.labels), "coats": json.dumps(self.coats)}
        return save(tensors, metadata={"format": WEIGHTS_FORMAT, **names})


def load_for_fine_tuning(path: Path, labels: tuple[str, ...], coats: tuple[str, ...]) -> PixelsNetwork:
    """Return a network for `labels` and `coats` that starts from the weights at `path`, of any format.

    Labels are matched by name. New labels and layers start with almost no effect.
    """
    stored_labels, stored = read_labels(path), load_file(path)
    widths = (
        len(stored[name])
        for name in ("fine.0.0.weight", "middle.0.0.weight", "coarse.0.0.weight", "head.0.bias")
    )
    network = PixelsNetwork(labels, coats, *widths)
    state = network.state_dict()
    state["widest.2.1.weight"].fill_(0.01)
    state["merge.0.1.weight"].fill_(0.01)
    state["head.2.weight"].zero_()
    state["head.2.bias"].fill_(-10)
    shared = [label for label in labels if label in stored_labels]
    rows, stored_rows = (
        [0, *(names.index(label) + 1 for label in shared)] for names in (labels, stored_labels)
    )
    for name in ("head.2.weight", "head.2.bias"):
        state[name][rows] = stored.pop(name)[stored_rows]
    calibration = {name: state[name] for name in state if name.endswith(("thresholds", "maxima"))}
    network.load_state_dict(state | stored | calibration)
    return network
