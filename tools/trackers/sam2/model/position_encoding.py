"""Sine, Fourier and rotary position encodings, in float32. A grid's are cells × channels, row by row."""

import math

import torch
from torch import Tensor

_MAX_PERIOD = 10_000


def make_grid_coordinates(rows: int, columns: int) -> Tensor:
    """Return the (x, y) of each cell of a grid."""
    return torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1).float()


def make_sine_encoding(rows: int, columns: int, channels: int) -> Tensor:
    """Return the two-dimensional sine encoding of a `rows` × `columns` grid."""
    fractions = (make_grid_coordinates(rows, columns).flip(1) + 1) / torch.tensor([rows, columns])
    angles = _compute_angles(2 * math.pi * fractions, channels // 4)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def make_temporal_encoding(ages: Tensor, channels: int) -> Tensor:
    """Return the one-dimensional sine encoding of each of `ages`."""
    angles = _compute_angles(ages, channels // 4).repeat_interleave(2, dim=-1)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def make_rotary_encoding(rows: int, columns: int, channels: int) -> Tensor:
    """Return each cell's rotary encoding: `channels` cosines, then `channels` signed sines."""
    angles = _compute_angles(make_grid_coordinates(rows, columns), channels // 4).flatten(1)
    return torch.cat([angles.cos(), angles.cos(), -angles.sin(), angles.sin()], dim=-1)


def make_fourier_encoding(points: Tensor, frequencies: Tensor) -> Tensor:
    """Encode `points`, given as fractions of the input's width and height."""
    angles = 2 * math.pi * (2 * points - 1) @ frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def _compute_angles(positions: Tensor, count: int) -> Tensor:
    return positions[..., None] / _MAX_PERIOD ** (torch.arange(count) / count)
