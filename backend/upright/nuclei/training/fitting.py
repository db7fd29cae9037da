"""The optimisation loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from upright.errors import ModelError
from upright.nuclei.networks.compact import CompactNetwork
from upright.nuclei.training.chance import Chance
from upright.nuclei.training.crops import Crops, CropSource
from upright.nuclei.training.epidermis import add_epidermis
from upright.nuclei.training.losses import Balance, foreground, label_loss, teacher_loss
from upright.nuclei.training.muon import Muon
from upright.nuclei.training.rescanning import rescan
from upright.nuclei.training.restaining import disguise, restain
from upright.runtime.descent import Descent
from upright.runtime.engine import lower_precision

_WARM_UP = 0.04
_CHECKPOINT_SECONDS = 600


@dataclass(frozen=True)
class Recipe:
    """Training ends after `steps` or `seconds`, whichever comes first."""

    steps: int
    seconds: float
    crop_px: int
    learning_rate: float
    steady_share: float  # Of the run, before the rate falls along a cosine.
    weight_decay: float
    balance: Balance
    seed_radius_px: float
    with_epidermis: bool
    disguised: bool  # Also learn pigment, decoys and IHC.


def fit(
    network: nn.Module,
    source: CropSource,
    chance: Chance,
    recipe: Recipe,
    label: str,
    teacher: nn.Module | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> int:
    """Train in place, and return the number of steps taken."""
    mixed = chance.device.type == "cuda" or lower_precision() == "bf16"
    network.to(chance.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimisers = _optimisers(network, recipe, torch.bfloat16 if mixed else torch.float32)

    def run(module: nn.Module, pixels: torch.Tensor) -> torch.Tensor:
        with torch.autocast(chance.device.type, torch.bfloat16, enabled=mixed):
            outputs: torch.Tensor = module(pixels.contiguous(memory_format=torch.channels_last))
        return outputs.float().contiguous()

    def batch_loss() -> torch.Tensor:
        crops, pixels, taught = lesson(
            source, chance, recipe, None if teacher is None else partial(run, teacher)
        )
        outputs = run(network, pixels)
        loss = label_loss(outputs, crops, source.class_weights, recipe.balance)
        return loss if taught is None else loss + teacher_loss(outputs, taught)

    descent = Descent(network, optimisers, batch_loss, greatest_norm=1.0)
    start, step, share = time.monotonic(), 0, 0.0
    saved = start
    with tqdm(total=100, desc=label, bar_format="{l_bar}{bar}| {elapsed}{postfix}", mininterval=10) as bar:
        while share < 1:
            fallen = max(0.0, share - recipe.steady_share) / (1 - recipe.steady_share)
            loss = descent.step(min(1.0, 0.01 + share / _WARM_UP) * (1 + math.cos(math.pi * fallen)) / 2)
            step += 1
            if step == 1:  # Its seconds of tuning kernels would use up the warm-up.
                start = time.monotonic()
            share = max(step / recipe.steps, (time.monotonic() - start) / recipe.seconds)
            if step % 50 == 0 or share >= 1:  # Reading the loss waits for the GPU.
                if not loss.isfinite():
                    raise ModelError(f"training diverged at step {step}; try a lower --learning-rate")
                bar.set_postfix(step=step, loss=f"{loss.item():.3f}", refresh=False)
                bar.update(min(100, int(100 * share)) - bar.n)
                if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                    checkpoint()
                    saved = time.monotonic()
    network.eval()
    return step


@torch.no_grad()
def lesson(
    source: CropSource,
    chance: Chance,
    recipe: Recipe,
    teach: Callable[[torch.Tensor], torch.Tensor] | None = None,
) -> tuple[Crops, torch.Tensor, torch.Tensor | None]:
    """A batch of crops, their pixels as the network is shown them, and the teacher's outputs."""
    crops = source.draw(recipe.crop_px, recipe.seed_radius_px)
    if recipe.with_epidermis:
        add_epidermis(crops, source.classes)
    # The teacher sees the true colours, so it knows what the disguise hides.
    taught = None if teach is None else teach(crops.pixels)
    pixels = _recoloured(crops, taught, chance) if recipe.disguised else restain(crops.pixels, chance)
    return crops, rescan(pixels, chance), taught


def _recoloured(crops: Crops, taught: torch.Tensor | None, chance: Chance) -> torch.Tensor:
    """A disguise needs outlines: the labels' own, or else the teacher's."""
    if taught is not None:
        nuclei = torch.where(crops.outlined, crops.nuclei.float(), (3 * foreground(taught) - 1).clamp(0, 1))
        return disguise(crops.pixels, nuclei, crops.owners, chance)
    disguised = disguise(crops.pixels, crops.nuclei.float(), crops.owners, chance)
    return torch.where(crops.outlined, disguised, restain(crops.pixels, chance))


def _optimisers(network: nn.Module, recipe: Recipe, working_type: torch.dtype) -> list[torch.optim.Optimizer]:
    """The compact network's inner kernels learn by Muon, which needs fewer steps. All else takes AdamW."""
    kernels = {name: p for name, p in network.named_parameters() if p.ndim > 1}
    inner = isinstance(network, CompactNetwork) and [
        name for name in kernels if not name.startswith(("head", "stages.0.0"))
    ]
    settings = {"peak": recipe.learning_rate, "weight_decay": recipe.weight_decay}
    muon = [Muon([kernels.pop(name) for name in inner], settings, working_type)] if inner else []
    groups: list[dict[str, Any]] = [
        settings | {"params": list(kernels.values())},
        settings | {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return [
        torch.optim.AdamW(groups, betas=(0.9, 0.99), capturable=next(network.parameters()).is_cuda),
        *muon,
    ]
