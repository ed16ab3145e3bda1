"""The losses of a chunk: the actions for both small networks, and the goal's object for ROCKET-2's."""

import torch
from torch import Tensor
from torch.nn import functional

from rocket_agent.policy.actions import CAMERA_STILL
from rocket_agent.policy.base_network import PolicyNetwork
from rocket_agent.policy.config import NO_INTERACTION
from rocket_agent.policy.goal_geometry import BEARING_FIELD_COUNT, STRIDE
from rocket_agent.policy.goal_segmenter import GoalSegmenter
from rocket_agent.policy.rocket2_network import Rocket2Network
from rocket_agent.policy.training.loop import Batch

_RENEWAL_PROBABILITY = 0.02  # for each tick; the graph renews a goal when it points again
_LATER_GOAL_FRACTION = 0.12  # of chunks, whose goal frame is any frame of the target
# In play, a confident prediction replaces the expected bearing. A recent mask with noise stands for it.
_RECENT_BEARING_FRACTION, _MAX_RECENT_AGE = 0.6, 4  # of ticks; ticks
_BEARING_NOISE, _LOG_RADIUS_NOISE = 0.6, 0.3  # standard deviations; the first in angular radii


def compute_action_losses(
    network: PolicyNetwork, features: Tensor, batch: Batch, is_counted: Tensor
) -> dict[str, Tensor]:
    """Return the losses of `network`'s heads for `features`, [B, T, width], at the ticks `is_counted`."""
    buttons, camera = network.heads(features.flatten(0, 1))
    button_losses = functional.cross_entropy(buttons, batch["buttons"].flatten(), reduction="none")
    # The camera head is used only when the button class has the camera flag.
    camera_losses = functional.cross_entropy(
        camera, batch["camera"].flatten(), ignore_index=CAMERA_STILL, reduction="none"
    )
    weights = is_counted.flatten()
    return {"buttons": (weights * button_losses).mean(), "camera": 0.5 * (weights * camera_losses).mean()}


def sample_goal_ticks(has_mask: Tensor, label_starts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Choose each tick's goal frame among the ticks of its chunk that have a mask of the same target.

    Args:
        has_mask: bool [B, T].
        label_starts: bool [B, T], True where the target changes.

    Returns:
        The goal frame's tick, the tick at which that goal was set, and whether there is a goal yet.
    """
    ticks = torch.arange(has_mask.shape[1], device=has_mask.device)
    label_ids = label_starts.cumsum(dim=1)
    is_candidate = (label_ids[:, :, None] == label_ids[:, None]) & has_mask[:, None]  # [B, tick, goal tick]
    is_earlier = is_candidate & (ticks[:, None] >= ticks)
    is_first = is_earlier.sum(dim=2) == 1
    is_set = is_first | (torch.rand(has_mask.shape, device=ticks.device) < _RENEWAL_PROBABILITY)
    set_ticks = torch.where(is_earlier & is_set[:, None], ticks, -1).amax(dim=2)
    has_goal = set_ticks >= 0
    set_ticks = torch.where(has_goal, set_ticks, ticks)
    priorities = is_candidate * (1 + torch.rand(len(has_mask), 1, len(ticks), device=ticks.device))
    is_later = torch.rand(len(has_mask), 1, device=ticks.device) < _LATER_GOAL_FRACTION
    return torch.where(is_later & has_goal, priorities.argmax(dim=2), set_ticks), set_ticks, has_goal


def sample_bearing_fields(
    segmenter: GoalSegmenter, masks: Tensor, turns: Tensor, ticks: Tensor, set_ticks: Tensor
) -> Tensor:
    """Return the first values of the goal vectors at `ticks`: [B, Q, `BEARING_FIELD_COUNT`].

    Args:
        segmenter: Measures the masks.
        masks: The target in each tick of a chunk, bool [B, T, H, W].
        turns: The change of pitch and yaw before each tick, [B, T, 2].
        ticks: [B, Q], indices into the chunk.
        set_ticks: [B, Q], the ticks at which the goals of `ticks` were set.
    """
    rows = torch.arange(len(masks), device=masks.device)[:, None]
    has_mask = masks.flatten(2).any(dim=2)
    last_mask_ticks = (torch.arange(masks.shape[1], device=masks.device) * has_mask).cummax(dim=1).values
    recent_ticks = (ticks - torch.randint_like(ticks, 1, _MAX_RECENT_AGE + 1)).clamp(min=0)
    is_recent = torch.rand(ticks.shape, device=masks.device) < _RECENT_BEARING_FRACTION
    source_ticks = (is_recent * last_mask_ticks[rows, recent_ticks]).maximum(set_ticks)
    angles, radii = (
        values.unflatten(0, ticks.shape)
        for values in segmenter.measure_bearings(masks[rows, source_ticks].flatten(0, 1))
    )
    noise = torch.randn(2, *angles.shape, device=masks.device) * (source_ticks > set_ticks)[..., None]
    rotation = turns.cumsum(dim=1)
    angles = angles + rotation[rows, source_ticks] - rotation[rows, ticks]
    fields = [
        angles + _BEARING_NOISE * noise[0] * (radii + 1),
        (ticks - source_ticks)[..., None],
        radii * (_LOG_RADIUS_NOISE * noise[1]).exp(),
    ]
    return torch.cat(fields, dim=2)


def compute_goal_losses(network: Rocket2Network, batch: Batch) -> dict[str, Tensor]:
    """Return the losses of `network`, which has the conv backbone, with goal frames from `batch` itself.

    `batch` has [B, T, ...] "frames", "goal_masks" (a tracker's), "target_masks" (the labels), "interactions",
    "previous_actions", "buttons" and "camera", and the flags "firsts" (of an episode), "fresh" (of a target)
    and "counted".
    """
    frames, goal_masks, previous_actions = batch["frames"], batch["goal_masks"], batch["previous_actions"]
    goal_ticks, set_ticks, has_goal = sample_goal_ticks(goal_masks.flatten(2).any(dim=2), batch["fresh"])

    images = network.convert_frames(frames.flatten(0, 1))
    feature_maps = network.segmenter.extract_features(images)
    interaction_ids = batch["interactions"].masked_fill(~has_goal, NO_INTERACTION).flatten()
    goals = network.describe_goals(feature_maps, goal_masks.flatten(0, 1), interaction_ids)
    rows, ticks = (torch.arange(size, device=frames.device) for size in frames.shape[:2])
    goals = goals.unflatten(0, frames.shape[:2])[rows[:, None], goal_ticks]
    bearings = sample_bearing_fields(
        network.segmenter, goal_masks, previous_actions[..., :2], ticks.expand_as(set_ticks), set_ticks
    )
    goals = torch.cat([bearings, goals[..., BEARING_FIELD_COUNT:]], dim=2)
    features, _, logits, _ = network.decode_views(images, feature_maps, goals, firsts=batch["firsts"])
    # In a chunk that starts within a label, the target is unknown until the first mask.
    is_counted = batch["counted"] & (has_goal | (batch["fresh"].cumsum(dim=1) > 0))
    target_masks = (batch["target_masks"] & has_goal[..., None, None]).flatten(0, 1)
    mask_loss = (is_counted.flatten() * compute_mask_losses(logits.float(), target_masks)).mean()
    return compute_action_losses(network, features, batch, is_counted) | {"mask": mask_loss}


def compute_mask_losses(logits: Tensor, masks: Tensor) -> Tensor:
    """Return the KL divergence of the segmenter's `logits` from the cells of each of `masks`, or "absent"."""
    cells = functional.avg_pool2d(masks[:, None].float(), STRIDE).flatten(1)
    cells = torch.cat([cells, ~cells.any(dim=1, keepdim=True)], dim=1)
    cells = cells / cells.sum(dim=1, keepdim=True)
    log_probs = functional.pad(logits.flatten(1), (0, 1)).log_softmax(dim=1)
    return (cells.xlogy(cells) - cells * log_probs).sum(dim=1)
