"""The image encoder: the Hiera backbone and its feature pyramid."""

from functools import cache

from pydantic import BaseModel, NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn import functional

from rocket_agent.inference.kernels import compute_attention
from rocket_agent.tools.trackers.sam2.backend import Features
from rocket_agent.tools.trackers.sam2.model.weights import Weights

_PerStage = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]


class HieraConfig(BaseModel):
    """The hyperparameters that differ between model sizes and cannot be inferred from the tensors."""

    blocks_per_stage: _PerStage
    num_attention_heads_per_stage: _PerStage
    window_size_per_stage: _PerStage
    global_attention_blocks: frozenset[NonNegativeInt]


class ImageEncoder:
    def __init__(self, weights: Weights, config: HieraConfig) -> None:
        hiera = weights / "vision_encoder.backbone"
        self._embed = hiera.make_convolution("patch_embed.projection", stride=4)
        self._stages: list[list[_Block]] = []
        index = 0
        for stage, depth in enumerate(config.blocks_per_stage):
            blocks, heads = [], config.num_attention_heads_per_stage[stage]
            for position in range(depth):
                pools = stage > 0 and position == 0  # it uses the previous stage's window size
                window = config.window_size_per_stage[stage - pools]
                is_global = index in config.global_attention_blocks
                blocks.append(_Block(hiera / "blocks" / index, heads, None if is_global else window, pools))
                index += 1
            self._stages.append(blocks)
        neck = "vision_encoder.neck.convs"
        self._laterals = (
            weights.make_fused_linear(f"{neck}.3", "mask_decoder.conv_s0"),
            weights.make_fused_linear(f"{neck}.2", "mask_decoder.conv_s1"),
            weights.make_linear(f"{neck}.1"),
            weights.make_linear(f"{neck}.0"),
        )
        background, tile = hiera.get_float32("pos_embed"), hiera.get_float32("pos_embed_window")

        @cache
        def get_position_encoding(rows: int, columns: int) -> Tensor:
            resized = functional.interpolate(background, (rows, columns), mode="bicubic")
            tiled = tile.tile(rows // tile.shape[2], columns // tile.shape[3])
            return weights.cast_tensor((resized + tiled)[0].permute(1, 2, 0))

        self._get_position_encoding = get_position_encoding

    def __call__(self, pixels: Tensor) -> Features:
        x = self._embed(pixels)
        x = x + self._get_position_encoding(*x.shape[-3:-1])
        levels = []
        for blocks, lateral in zip(self._stages, self._laterals, strict=True):
            for block in blocks:
                x = block(x)
            levels.append(lateral(x))
        fine, middle, coarse, coarsest = levels
        return Features(
            fine, middle, (_split_tiles(coarse, 2) + coarsest[..., None, :, None, :]).view_as(coarse)
        )


class _Block:
    def __init__(self, weights: Weights, heads: int, window: int | None, pools: bool) -> None:
        self._heads, self._window = heads, window
        self._norm, self._mlp_norm = (
            weights.make_layer_norm("layer_norm1", 1e-6),
            weights.make_layer_norm("layer_norm2", 1e-6),
        )
        self._qkv, self._output = weights.make_linear("attn.qkv"), weights.make_linear("attn.proj")
        self._mlp = weights.make_mlp("mlp", "gelu")
        self._shortcut = weights.make_linear("proj") if pools else None

    def __call__(self, x: Tensor) -> Tensor:
        normed = self._norm(x)
        if self._shortcut:
            x = _max_pool(self._shortcut(normed))
        if self._window:
            attended = self._attend_in_windows(normed, self._window)[..., : x.shape[-3], : x.shape[-2], :]
        else:
            attended = self._apply_attention(normed)
        x = self._output(attended).add_(x)
        return self._mlp(self._mlp_norm(x)).add_(x)

    def _attend_in_windows(self, x: Tensor, window_size: int) -> Tensor:
        pad_rows, pad_columns = (-length % window_size for length in x.shape[-3:-1])
        if pad_rows or pad_columns:
            x = functional.pad(x, (0, 0, 0, pad_columns, 0, pad_rows))
        windows = _split_tiles(x, window_size).transpose(-4, -3)
        return self._apply_attention(windows).transpose(-4, -3).flatten(-5, -4).flatten(-3, -2)

    def _apply_attention(self, windows: Tensor) -> Tensor:
        query, key, value = self._qkv(windows.reshape(-1, *windows.shape[-3:])).chunk(3, dim=-1)
        if self._shortcut:
            query = _max_pool(query)
        attended = compute_attention(query.flatten(1, 2), key.flatten(1, 2), value.flatten(1, 2), self._heads)
        return attended.view(*windows.shape[:-3], *query.shape[1:])


def _split_tiles(x: Tensor, window_size: int) -> Tensor:
    """Return a view of `x` as rows of tiles × side × columns of tiles × side × channels."""
    return x.unflatten(-2, (-1, window_size)).unflatten(-4, (-1, window_size))


def _max_pool(x: Tensor) -> Tensor:
    """Apply 2×2 max pooling."""
    x = x[..., ::2, :, :].maximum(x[..., 1::2, :, :])
    return x[..., ::2, :].maximum(x[..., 1::2, :])
