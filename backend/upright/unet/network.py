"""A small U-Net whose first two stages are those of ResNet-18."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.models.resnet import BasicBlock
from torch import Tensor, nn
from torch.nn import functional

from upright.errors import ModelError

ENCODER_STAGES = ("conv1", "bn1", "layer1", "layer2")
_WIDTH = 128


class MapNetwork(nn.Module):
    """RGB in 0..1 to `maps` maps: at an eighth of the input's size or, if `fine`, at half."""

    def __init__(self, maps: int, *, fine: bool) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(BasicBlock(64, 64), BasicBlock(64, 64))
        self.layer2 = nn.Sequential(_halving(64), BasicBlock(_WIDTH, _WIDTH))
        self.adapt = _convolution(_WIDTH, _WIDTH, 1)
        self.down = nn.ModuleList(_halving(_WIDTH) for _ in range(3))
        self.up = nn.ModuleList(_convolution(_WIDTH, _WIDTH, 3) for _ in range(3))
        self.narrow = _convolution(_WIDTH, 64, 1) if fine else None
        self.head = (
            nn.Sequential(_convolution(64, 32, 3), nn.Conv2d(32, 4 * maps, 1), nn.PixelShuffle(2))
            if fine
            else nn.Sequential(_convolution(_WIDTH, _WIDTH, 1), nn.Conv2d(_WIDTH, maps, 1))
        )

    def forward(self, pictures: Tensor) -> Tensor:
        return self.decode(*self.encode(pictures))

    def encode(self, pictures: Tensor) -> list[Tensor]:
        """Features at an eighth of the size and, if `fine`, at a quarter."""
        # The root spreads out the near-whites, where fat differs from glass.
        features = 2.5 - 5 * torch.sqrt(1.02 - pictures)
        quarter = self.layer1(functional.max_pool2d(self.bn1(self.conv1(features)), 3, 2, 1).relu())
        return [self.layer2(quarter)] if self.narrow is None else [self.layer2(quarter), quarter]

    def decode(self, eighth: Tensor, quarter: Tensor | None = None) -> Tensor:
        features, skips = self.adapt(eighth), []
        for stage in self.down:
            skips.append(features)
            features = stage(features)
        for stage in self.up:
            features = stage(_doubled(features) + skips.pop())
        if self.narrow is not None and quarter is not None:
            features = _doubled(self.narrow(features)) + quarter
        maps: Tensor = self.head(features)
        return maps

    def load_encoder(self, path: Path) -> None:
        """Start the first stages from a ResNet-18 in a safetensors file."""
        try:
            stored = load_file(path)
            wanted = {name: stored[name] for name in self.state_dict() if name.startswith(ENCODER_STAGES)}
            self.load_state_dict(wanted, strict=False)
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise ModelError(f"{path}: not the weights of a ResNet-18 in safetensors format") from error


def _halving(inputs: int) -> BasicBlock:
    shortcut = nn.Sequential(nn.Conv2d(inputs, _WIDTH, 1, 2, bias=False), nn.BatchNorm2d(_WIDTH))
    return BasicBlock(inputs, _WIDTH, 2, shortcut)


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)
