"""Train the section finder on drawn slides."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from upright.runtime.model_files import Progress
from upright.sections.finder import MAPS
from upright.sections.samples import draw_samples
from upright.unet import Recipe
from upright.unet.augment import flipped, recoloured
from upright.unet.lessons import Task
from upright.unet.loop import fit
from upright.unet.network import MapNetwork


def train(recipe: Recipe, out: Path, progress: Progress) -> None:
    torch.manual_seed(recipe.seed)
    fit(MapNetwork(MAPS, fine=True), Task(draw_samples, _show, _losses), recipe, out, progress)


def _show(samples: Tensor, _numbers: Tensor) -> tuple[Tensor, Tensor]:
    samples, _ = flipped(samples)
    return recoloured(samples[:, :3]), functional.avg_pool2d(samples[:, 3:], 2)


def _losses(maps: Tensor, truth: Tensor) -> dict[str, Tensor]:
    errors = functional.binary_cross_entropy_with_logits(maps, truth, reduction="none")
    tissue, seams, fragments = truth.unbind(dim=1)
    found = maps[:, 1].sigmoid()
    overlap = (2 * (found * seams).sum() + 1) / (found.sum() + seams.sum() + 1)
    return {
        "tissue": 4 * (errors[:, 0] * (1 + 2 * seams + fragments)).mean(),
        "seams": 4 * (errors[:, 1] * (1 + 3 * seams)).mean() + 0.5 * (1 - overlap),
        "fragments": (errors[:, 2] * (tissue + 4 * fragments)).mean(),
    }
