"""The compact network: HoVer-NeXt's three outputs from one small U-Net that works at half resolution."""

from itertools import pairwise
from typing import cast

import torch
from torch import nn
from torch.nn import functional

from upright.nuclei.networks import FIRST_CLASS


def unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = unit(width, width)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return functional.relu(features + self.body(features))


class Decoder(nn.Module):
    """From features at halving resolutions, finest first, to features at the finest."""

    def __init__(self, widths: tuple[int, ...], depth: int = 1) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(unit(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.blocks = nn.ModuleList(nn.Sequential(*(Residual(w) for _ in range(depth))) for w in widths[:-1])

    def forward(self, levels: list[torch.Tensor]) -> torch.Tensor:
        features = levels[-1]
        for level in reversed(range(len(self.blocks))):
            coarse = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.blocks[level](functional.relu(levels[level] + coarse))
        return features


class CompactNetwork(nn.Module):
    """Takes RGB in 0..1 whose sides are multiples of 16."""

    def __init__(
        self,
        classes: int,
        widths: tuple[int, ...] = (32, 64, 96, 128),
        depths: tuple[int, ...] = (1, 1, 1, 3),
    ) -> None:
        super().__init__()
        self.classes = classes
        self.stages = nn.ModuleList(
            nn.Sequential(
                unit(inputs, width, 4 if inputs == 3 else 3, 2),
                nn.ReLU(),
                *(Residual(width) for _ in range(depth)),
            )
            for inputs, width, depth in zip((3, *widths), widths, depths, strict=False)
        )
        self.decoder = Decoder(widths)
        self.head = nn.Conv2d(widths[0], 4 * (FIRST_CLASS + 1 + classes), 1)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return functional.pixel_shuffle(self.cells(pixels), 2)

    def cells(self, pixels: torch.Tensor) -> torch.Tensor:
        """The outputs of each cell of 2 × 2 pixels."""
        features, levels = 1 - pixels, []  # So that the padding looks like glass.
        for stage in self.stages:
            features = stage(features)
            levels.append(features)
        return cast(torch.Tensor, self.head(self.decoder(levels)))
