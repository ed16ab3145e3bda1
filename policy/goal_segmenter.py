"""Segments the goal's object in the current frame, for ROCKET-2 with the conv backbone.

Attention between two frames needs a pretrained ViT. This network learns from scratch, because it compares
features directly, and is told where the camera's rotation since the goal frame should have moved the object.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rocket_agent.policy import goal_geometry
from rocket_agent.policy.goal_geometry import COARSE_CHANNELS, FINE_CHANNELS, STRIDE

_PRIOR_CHANNELS = 5
_INITIAL_LOGIT = -5.0


def _create_unit(
    in_channels: int, out_channels: int, size: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    padding = dilation if size == 3 else 0
    convolution = nn.Conv2d(in_channels, out_channels, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


class GoalSegmenter(nn.Module):
    """Works on a grid with one cell for each `STRIDE` × `STRIDE` pixels of `input_size` (width, height)."""

    def __init__(self, input_size: tuple[int, int]) -> None:
        super().__init__()
        fine, coarse = FINE_CHANNELS, COARSE_CHANNELS
        self.fine = nn.Sequential(_create_unit(3, 48, STRIDE, STRIDE), _create_unit(48, fine))
        self.coarse = nn.Sequential(_create_unit(fine, coarse, stride=2), _create_unit(coarse, coarse))
        self.compare_fine = _create_unit(2 * fine + _PRIOR_CHANNELS, fine, 1)
        self.compare_coarse = _create_unit(2 * coarse + fine, coarse, 1)
        self.goal_bias = nn.Linear(fine + coarse, coarse)
        self.context = nn.Sequential(
            _create_unit(coarse, coarse),
            _create_unit(coarse, coarse, dilation=2),
            _create_unit(coarse, fine, 1),
        )
        self.refine = _create_unit(fine, fine)
        self.output = nn.Conv2d(fine, 1, 1)
        nn.init.constant_(self.output.get_parameter("bias"), _INITIAL_LOGIT)
        angles = goal_geometry.compute_cell_angles(input_size)
        self.cell_angles = nn.Buffer(torch.from_numpy(angles), persistent=False)
        self.half_extents = nn.Buffer(torch.from_numpy(goal_geometry.HALF_EXTENTS), persistent=False)

    def extract_features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the fine and the coarse feature maps of `images`, [N, 3, H, W] in 0..1."""
        fine = self.fine(images)
        return fine, self.coarse(fine)

    def describe_objects(self, features: tuple[Tensor, Tensor], masks: Tensor) -> Tensor:
        """Return the goal vectors of `masks`, bool [N, H, W], in `features`. See `GOAL_FIELD_SIZES`."""
        coverage, descriptors = masks[:, None].float(), []
        for feature_map in features:
            weights = functional.avg_pool2d(coverage, masks.shape[1] // feature_map.shape[2]).flatten(2)
            weights = weights / weights.sum(dim=2, keepdim=True).clamp(min=1e-6)
            descriptors.append((weights.to(feature_map.dtype) @ feature_map.flatten(2).mT)[:, 0].float())
        angles, radii = self.measure_bearings(masks)
        return torch.cat([angles, torch.zeros_like(angles[:, :1]), radii, *descriptors], dim=1)

    def measure_bearings(self, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Return the pitch and yaw of `masks`, bool [N, H, W], from the crosshair, and their radii."""
        centre, deviation = compute_mask_moments(masks[:, None].float())
        angles = torch.atan((2 * centre - 1) * self.half_extents)
        return angles.rad2deg(), (2 * deviation * self.half_extents).rad2deg()

    def forward(self, features: tuple[Tensor, Tensor], goals: Tensor) -> Tensor:
        """Return logits [N, 1, rows, columns] for the cells of `goals`' objects, against 0 for "absent"."""
        fine, coarse = features
        angles, ages, radii, *descriptors = goals[..., None, None].split(goal_geometry.GOAL_FIELD_SIZES, 1)
        fine_goals, coarse_goals = (descriptor.to(fine.dtype) for descriptor in descriptors)
        priors = self._compute_priors(angles, ages, radii).to(fine.dtype, memory_format=torch.channels_last)
        fine = self.compare_fine(torch.cat([fine, (fine - fine_goals).abs(), priors], dim=1))
        inputs = coarse, (coarse - coarse_goals).abs(), functional.avg_pool2d(fine, 2)
        bias = self.goal_bias(torch.cat([fine_goals, coarse_goals], dim=1).flatten(1))[..., None, None]
        context = self.context(self.compare_coarse(torch.cat(inputs, dim=1)) + bias)
        context = functional.interpolate(context, scale_factor=2).to(fine.dtype)
        return self.output(self.refine(fine + context))

    def _compute_priors(self, angles: Tensor, ages: Tensor, radii: Tensor) -> Tensor:
        """Return planes that place each cell relative to the expected bearing.

        None marks the crosshair: the teacher aims at the target, so the network would learn to predict it.
        """
        ages = ages.clamp(max=goal_geometry.MAX_GOAL_AGE)
        scales = 1.5 * radii + goal_geometry.MIN_PRIOR_RADIUS + goal_geometry.PRIOR_GROWTH * ages
        offsets = (self.cell_angles - angles) / scales
        distances = offsets.square().sum(dim=1, keepdim=True)
        planes = [
            (-distances).exp(),
            (-distances / 9).exp(),
            offsets.tanh(),
            (ages / goal_geometry.MAX_GOAL_AGE).expand_as(distances),
        ]
        return torch.cat(planes, dim=1)


def convert_logits_to_masks(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Return soft masks [N, 1, H, W] for the segmenter's `logits`, and the targets [N, 7] that they imply.

    A target is a visibility logit, the centre as (y, x), and a box of the same variance as the mask.
    """
    logits = logits.float()
    visibility = logits.logsumexp(dim=(2, 3), keepdim=True)
    coverage = (logits - logits.amax(dim=(2, 3), keepdim=True)).exp()
    masks = (4 * functional.interpolate(coverage, scale_factor=STRIDE, mode="bilinear") - 1).clamp(0, 1)
    centre, deviation = compute_mask_moments(masks)
    corners = [(centre + sign * 3**0.5 * deviation).flip(1) for sign in (-1, 1)]
    return masks * (visibility > 0), torch.cat([visibility.flatten(1), centre, *corners], dim=1)


def compute_mask_moments(masks: Tensor) -> tuple[Tensor, Tensor]:
    """Return the centre and standard deviation of `masks`, [N, 1, H, W], as (y, x) fractions of the frame."""
    centres, deviations = [], []
    for profile in masks.sum(dim=(1, 3)), masks.sum(dim=(1, 2)):
        positions = (torch.arange(profile.shape[1], device=masks.device) + 0.5) / profile.shape[1]
        weights = profile / profile.sum(dim=1, keepdim=True).clamp(min=1e-6)
        centres.append(centre := (weights * positions).sum(dim=1, keepdim=True))
        deviations.append((weights * (positions - centre).square()).sum(dim=1, keepdim=True).sqrt())
    return torch.cat(centres, dim=1), torch.cat(deviations, dim=1)
