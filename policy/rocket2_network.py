"""The network of ROCKET-2 and ROCKET-3, whose goal is a masked object in another frame."""

from typing import Any

import torch
from torch import Tensor, nn

from rocket_agent.policy.actions import PREVIOUS_ACTION_KEYS
from rocket_agent.policy.backbones import TimmBackbone, build_backbone, create_timm_model
from rocket_agent.policy.base_network import PolicyNetwork
from rocket_agent.policy.config import Rocket2Config
from rocket_agent.policy.goal_segmenter import GoalSegmenter, convert_logits_to_masks
from rocket_agent.policy.network import AttentionPooling
from rocket_agent.policy.temporal import Memory

_INTERACTION_ROWS = 10
_TARGET_OUTPUTS = 7  # a visibility logit, the point as (y, x), and the box as (x0, y0, x1, y1)


class Rocket2Network(PolicyNetwork):
    """Each tick is several tokens: views of both frames, the interaction type and the previous action.

    With the conv backbone, a `GoalSegmenter` relates the two frames, and the other layers are those of the
    small `RocketNetwork`, under the same names.
    """

    policy_name = "rocket2"
    config: Rocket2Config
    backbone: Any

    def __init__(self, config: Rocket2Config) -> None:
        super().__init__(config)
        width = config.width
        if config.is_small:
            self.segmenter, mask_policy = GoalSegmenter(config.input_size), config.mask_policy
            self.backbone, self.pooling = build_backbone(mask_policy), AttentionPooling(mask_policy)
            self._add_decoder(mask_policy)
            return
        self._add_resampler()
        self.interactions = nn.Embedding(_INTERACTION_ROWS, width)
        if config.uses_previous_action:
            self.action_embedding = ActionEmbedding(width)
        self._add_decoder()
        self.target = nn.Linear(width, _TARGET_OUTPUTS)

    def _add_resampler(self) -> None:
        config, width = self.config, self.config.width
        self.backbone = TimmBackbone(config.backbone.removeprefix("timm/"), 3, width)
        self.mask_backbone = create_timm_model(
            config.mask_backbone.removeprefix("timm/"), 1, features_only=True
        )
        goal_channels = self.backbone.project.in_channels + self.mask_backbone.feature_info[-1]["num_chs"]
        self.goal_projection = nn.Conv2d(goal_channels, width, 1, bias=False)
        self.view_queries = nn.Parameter(nn.init.normal_(torch.empty(1, config.view_tokens, width), std=1e-3))
        self.resampler = nn.Sequential()
        for _ in range(config.temporal_blocks):
            self.resampler.append(
                nn.TransformerEncoderLayer(width, config.temporal_heads, 2 * width, batch_first=True)
            )

    def encode_goals(self, frames: Tensor, masks: Tensor, interaction_ids: Tensor) -> Tensor:
        """Return [B, patches + 1, width]: the tokens of each masked frame, then that of its interaction.

        `frames` is uint8 [B, H, W, 3], `masks` bool [B, H, W] and `interaction_ids` [B]. With the conv
        backbone, the result is that of `describe_goals`.
        """
        if self.config.is_small:
            feature_maps = self.segmenter.extract_features(self.convert_frames(frames))
            return self.describe_goals(feature_maps, masks, interaction_ids)
        frame_features = self.backbone.extract_features(self.convert_frames(frames))
        mask_features = self.mask_backbone(masks[:, None].to(self.dtype))[-1]
        tokens = self.goal_projection(torch.cat([frame_features, mask_features], dim=1)).flatten(2).mT
        return torch.cat([tokens, self.interactions(interaction_ids + 1)[:, None]], dim=1)

    def forward(
        self, frames: Tensor, goals: Tensor, previous_actions: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, Tensor, Tensor, Memory]:
        """Return the button and camera logits, the target prediction [B, T, 7] and the next memory.

        Args:
            frames: uint8 [B, T, H, W, 3]. With a batch size of 1, all goals share them.
            goals: [B, T, ...], from `encode_goals`.
            previous_actions: [B, T, 21], from `vectorize_action`. The batch size may also be 1.
            memory: The previous call's memory, or None for an empty one.
        """
        config, goals = self.config, goals.to(self.dtype)
        if config.is_small:
            images = self.convert_frames(frames.expand(len(goals), -1, -1, -1, -1).flatten(0, 1))
            features, targets, _, memory = self.decode_views(
                images, self.segmenter.extract_features(images), goals, memory
            )
            return *self.heads(features), targets, memory
        batch_shape = (*goals.shape[:2], -1, -1)
        patches = self.backbone(self.convert_frames(frames.flatten(0, 1))).flatten(2).mT
        patches = patches.unflatten(0, frames.shape[:2]).expand(batch_shape)
        views = torch.cat([self.view_queries.expand(batch_shape), patches, goals[:, :, :-1]], dim=2)
        views = self.resampler(views.flatten(0, 1))[:, : config.view_tokens].unflatten(0, goals.shape[:2])
        tokens = [views, goals[:, :, -1:]]
        if config.uses_previous_action:
            action_tokens = self.action_embedding(previous_actions.to(self.dtype))
            tokens.append(action_tokens[:, :, None].expand(batch_shape))
        features, memory = self.temporal(torch.cat(tokens, dim=2).flatten(1, 2), None, memory)
        features = self.neck(features).unflatten(1, (-1, config.tokens_per_tick))
        return *self.heads(features[:, :, -1]), self.target(features[:, :, config.view_tokens - 1]), memory

    def describe_goals(
        self, feature_maps: tuple[Tensor, Tensor], masks: Tensor, interaction_ids: Tensor
    ) -> Tensor:
        """Return the goal vectors of `masks` in `feature_maps`, each followed by its `interaction_ids`."""
        objects = self.segmenter.describe_objects(feature_maps, masks)
        return torch.cat([objects, interaction_ids[:, None]], dim=1)

    def decode_views(
        self,
        images: Tensor,
        feature_maps: tuple[Tensor, Tensor],
        goals: Tensor,
        memory: Memory | None = None,
        firsts: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Memory]:
        """Run the conv network from the segmenter's `feature_maps` of `images`, [B × T, 3, H, W].

        `firsts`, bool [B, T], is True at the first tick of an episode. See `forward` for the other arguments.

        Returns:
            The input of the action heads, the target prediction, the segmenter's logits and the next memory.
        """
        logits = self.segmenter(feature_maps, goals[..., :-1].flatten(0, 1))
        masks, mask_targets = convert_logits_to_masks(logits.detach())  # the logits have their own loss
        images = torch.cat([images.permute(0, 2, 3, 1), masks[:, 0, ..., None].to(images.dtype)], dim=3)
        views = self.pooling(self.backbone(images.permute(0, 3, 1, 2)).flatten(2).mT)
        tokens = views.unflatten(0, goals.shape[:2])
        features, memory = self.temporal(tokens, goals[..., -1].long(), memory, firsts)
        return self.neck(features), mask_targets.unflatten(0, goals.shape[:2]), logits, memory

    def convert_frames(self, frames: Tensor) -> Tensor:
        """Return uint8 `frames`, [N, H, W, 3], as [N, 3, H, W] in 0..1."""
        return frames.permute(0, 3, 1, 2).to(self.dtype) / 255


class ActionEmbedding(nn.Module):
    """A linear map of the camera motion, plus one of two learned vectors for each key."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.camera = nn.Linear(2, width)
        self.key_tables = nn.ModuleDict(
            {f"act_{key}": nn.Embedding(2, width) for key in PREVIOUS_ACTION_KEYS}
        )

    def forward(self, actions: Tensor) -> Tensor:
        """Each key of `actions` is 0 or 1, so the lookups are one affine map."""
        released, pressed = torch.stack([*self.key_tables.parameters()]).unbind(dim=1)
        return self.camera(actions[..., :2]) + actions[..., 2:] @ (pressed - released) + released.sum(dim=0)
