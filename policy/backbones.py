"""Image encoders, from [N, channels, H, W] (RGB in 0..1, then 0-or-1 masks) to [N, width, rows, columns]."""

from itertools import pairwise
from types import MappingProxyType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from rocket_agent.errors import InputError
from rocket_agent.policy.config import NetworkConfig
from rocket_agent.policy.mask_geometry import GEOMETRY_SCALES, compute_geometry_planes


def build_backbone(config: NetworkConfig) -> nn.Module:
    """Return the image encoder that `config.backbone` names.

    Raises:
        InputError: `config.backbone` is unknown.
    """
    if config.backbone == "conv":
        return ConvBackbone(config.input_size, config.channels, config.width)
    if config.backbone in EfficientNetBackbone.RESOLUTIONS:
        return EfficientNetBackbone(config.backbone, config.channels, config.width)
    if config.backbone.startswith("timm/"):
        return TimmBackbone(config.backbone.removeprefix("timm/"), config.channels, config.width)
    raise InputError(f"Unknown backbone {config.backbone!r}. Use conv, efficientnet-b0 to -b4, or timm/NAME.")


class ConvBackbone(nn.Module):
    """Five convolutions with a total stride of 16, small enough to train on a CPU."""

    CHANNELS = (32, 48, 48, 96, 96)
    STRIDES = (2, 1, 2, 1)

    def __init__(self, input_size: tuple[int, int], channels: int, width: int) -> None:
        super().__init__()
        convolutions = [nn.Conv2d(channels, self.CHANNELS[0], 4, stride=4, bias=False)]
        for (in_channels, out_channels), stride in zip(pairwise(self.CHANNELS), self.STRIDES, strict=True):
            convolutions.append(nn.Conv2d(in_channels, out_channels, 3, stride, padding=1, bias=False))
        self.body = nn.Sequential()
        for convolution in convolutions:
            self.body.extend([convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(inplace=True)])
        self.project = nn.Conv2d(self.CHANNELS[-1], width, 1)
        self.geometry = MaskGeometry(input_size, width)

    def forward(self, images: Tensor) -> Tensor:
        return self.project(self.body(images)) + self.geometry(images[:, 3])[..., None, None]


class MaskGeometry(nn.Module):
    """Embeds the position of the mask relative to the crosshair.

    Aiming needs pixel accuracy, which a coarse token grid learns slowly. So the mask's moments are computed
    against coordinate planes, and pass through tanh at several scales, like the camera's mu-law bins.
    """

    planes: Tensor

    def __init__(self, input_size: tuple[int, int], width: int) -> None:
        super().__init__()
        # Not a buffer, so that it stays float32 when the network is cast.
        self.planes = torch.from_numpy(compute_geometry_planes(input_size)).T
        hidden, output = nn.Linear(6 * len(GEOMETRY_SCALES) + 4, width), nn.Linear(width, width)
        for layer in (hidden, output):
            nn.init.kaiming_normal_(layer.weight)
        self.embed = nn.Sequential(hidden, nn.GELU(), output)

    def forward(self, masks: Tensor) -> Tensor:
        self.planes = self.planes.to(masks.device)
        with torch.autocast(masks.device.type, enabled=False):
            sums = masks.flatten(1).float() @ self.planes
        area, moments, squares, weight, weighted, disc_coverage = sums.split([1, 2, 2, 1, 2, 2], dim=1)
        centre = moments / area.clamp(min=1)
        deviation = (squares / area.clamp(min=1) - centre**2).clamp(min=0).sqrt()
        nearest = weighted / weight.clamp(min=1e-12)
        lengths = torch.cat([centre, nearest, deviation], dim=1)
        saturated = [torch.tanh(lengths / scale) for scale in GEOMETRY_SCALES]
        features = torch.cat([*saturated, disc_coverage, area.sign(), area.log1p() / 4], dim=1)
        return self.embed(features.to(masks.dtype))


class EfficientNetBackbone(nn.Module):
    """The original release's encoder: unnormalised pixels, and TensorFlow's padding."""

    RESOLUTIONS = MappingProxyType(
        {f"efficientnet-b{n}": size for n, size in enumerate((224, 240, 260, 300, 380))}
    )

    def __init__(self, version: str, channels: int, width: int) -> None:
        super().__init__()
        self.body = create_timm_model(f"tf_{version.replace('-', '_')}", channels, num_classes=0)
        self.project = nn.Conv2d(self.body.num_features, width, 1)
        self._set_static_padding(self.RESOLUTIONS[version])

    def _set_static_padding(self, size: int) -> None:
        """Use upstream's static padding for an input of `size` pixels: symmetric where a size is odd."""
        for name, layer in list(self.body.named_modules()):
            if isinstance(layer, nn.Conv2d) and layer.stride == (2, 2):
                if size % 2:
                    channels, kernel = layer.in_channels, layer.kernel_size[0]
                    symmetric = nn.Conv2d(
                        channels, channels, kernel, 2, kernel // 2, groups=channels, bias=False
                    )
                    self.body.set_submodule(name, symmetric)
                size = (size + 1) // 2

    def forward(self, images: Tensor) -> Tensor:
        return self.project(functional.gelu(self.body.forward_features(images)))


class TimmBackbone(nn.Module):
    """MineStudio's encoder: the last feature map of a timm model, with that model's input normalisation."""

    def __init__(self, name: str, channels: int, width: int) -> None:
        super().__init__()
        self.body = create_timm_model(name, channels, features_only=True)
        self.project = nn.Conv2d(self.body.feature_info[-1]["num_chs"], width, 1, bias=False)
        pretrained_config, masks = self.body.pretrained_cfg, channels - 3
        self.mean, self.deviation = (
            nn.Buffer(torch.tensor(values, device="cpu")[:, None, None], persistent=False)
            for values in (
                [*pretrained_config["mean"], *[0.0] * masks],
                [*pretrained_config["std"], *[1.0] * masks],
            )
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.project(self.extract_features(images))

    def extract_features(self, images: Tensor) -> Tensor:
        """Return the timm model's last feature map for `images`, before the projection."""
        return self.body((images - self.mean) / self.deviation)[-1]


def create_timm_model(name: str, channels: int, **options: Any) -> Any:
    """Return timm's model `name` with `channels` inputs, untrained. Raises `InputError` if it is unknown."""
    import timm  # the import takes seconds, and the conv backbone does not need it

    # A name outside timm's own list would be looked up on the hub.
    if name not in timm.list_models() + timm.list_pretrained():
        raise InputError(f"timm has no backbone named {name!r}.")
    return timm.create_model(name, pretrained=False, in_chans=channels, **options)
