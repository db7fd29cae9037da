"""Train the compact network: where the surface is, which way it faces, and which way is up."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from upright.orientation.compact.picture import CELL_PX
from upright.orientation.compact.samples import draw_samples
from upright.orientation.compact.votes import FACING, HAS_TOP, MAPS, SURFACE, TISSUE_VOTE, UP
from upright.runtime.model_files import Progress
from upright.unet import Recipe
from upright.unet.augment import flipped, recoloured
from upright.unet.lessons import Task
from upright.unet.loop import fit
from upright.unet.network import MapNetwork
from upright.unet.supply import SampleMaker


def train(recipe: Recipe, out: Path, progress: Progress, make: SampleMaker = draw_samples) -> None:
    torch.manual_seed(recipe.seed)
    fit(MapNetwork(MAPS, fine=False), Task(make, _show, _losses), recipe, out, progress)


def _show(samples: Tensor, numbers: Tensor) -> tuple[Tensor, Tensor]:
    """The truth is the samples' three masks, then each of their numbers as a level map."""
    samples, signs = flipped(samples)
    up = numbers[:, :2] * signs
    masks = functional.avg_pool2d(samples[:, 3:], CELL_PX)
    levels = torch.cat([up, numbers[:, 2:]], dim=1)[..., None, None].expand(-1, -1, *masks.shape[2:])
    return recoloured(samples[:, :3]), torch.cat([masks, levels], dim=1)


def _losses(maps: Tensor, truth: Tensor) -> dict[str, Tensor]:
    given, body, surface, _, _, has_top, traced = truth.unbind(dim=1)
    up = truth[:, 3:5, 0, 0]
    marked = functional.binary_cross_entropy_with_logits(maps[:, SURFACE], surface, reduction="none")
    topped = functional.binary_cross_entropy_with_logits(maps[:, HAS_TOP], has_top, reduction="none")
    weights = maps[:, SURFACE].detach().sigmoid() + TISSUE_VOTE * given
    vote = (maps[:, UP] * weights[:, None]).sum(dim=(2, 3)) / weights.sum(dim=(1, 2))[:, None]
    # A piece with no top still gives a best guess, which counts for less.
    trust = up.norm(dim=1) * (0.1 + 0.9 * has_top[:, 0, 0])
    up_error = (maps[:, UP] - up[..., None, None]).norm(dim=1)
    return {
        "surface": 30 * (marked * traced).mean(),
        "facing": _weighted((maps[:, FACING] - _facing(body)).norm(dim=1), surface).mean(),
        "up": (trust * (_weighted(up_error, weights) + 0.2 * _weighted(up_error, given))).mean(),
        "vote": (trust * (functional.normalize(vote, dim=1, eps=0.7) - up).norm(dim=1)).mean(),
        "top": 0.5 * (_weighted(topped, weights) + _weighted(topped, given)).mean(),
    }


def _facing(body: Tensor) -> Tensor:
    """Unit vectors out of the tissue."""
    down, across = torch.gradient(functional.avg_pool2d(body, 3, 1, 1), dim=(1, 2))
    return functional.normalize(-torch.stack([across, down], dim=1), dim=1, eps=0.02)


def _weighted(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum(dim=(1, 2)) / (weights.sum(dim=(1, 2)) + 1e-3)
