"""Draw an epidermis across some crops, since no labelled skin exists to learn from.

Real nuclei are kept, in a sheet of dense cytoplasm. Above lie keratohyalin granules and keratin, which can be
as dark as any nucleus and hold none.
"""

import math
from dataclasses import fields

import torch
from torch.nn import functional

from upright.nuclei.chromogens import EOSIN, HAEMATOXYLIN
from upright.nuclei.training.chance import Chance
from upright.nuclei.training.crops import ANY_CLASS, BACKGROUND, Crops, touches_another
from upright.nuclei.training.restaining import hue, spread, to_density, to_pixels

_SHARE = 0.25
_BASAL_PX = 30


def add_epidermis(crops: Crops, classes: tuple[str, ...]) -> None:
    """Change the first few crops in place, if they have outlines."""
    chance = Chance(int(_SHARE * len(crops.pixels)), crops.pixels.device)
    if not chance.count:
        return
    few = Crops(*(getattr(crops, field.name)[: chance.count] for field in fields(crops)))
    side = few.pixels.shape[-1]
    along, height = _band_coordinates(side, chance)
    floor = chance.uniform(-220, -40) + 12 * chance.field(side, 48)
    living = ((height - floor) / 4).clamp(0, 1) * few.outlined
    dead = (0.5 + height / chance.uniform(2, 9)).clamp(0, 1) * few.outlined
    nuclei, density = spread(few.nuclei.float(), 3).lerp(few.nuclei.float(), 0.4), to_density(few.pixels)

    blue, pink = (hue(stain, 0.05, chance) for stain in (HAEMATOXYLIN, EOSIN))
    blue, pink = (dye.lerp(dye.mean(1, keepdim=True), chance.uniform(0.1, 0.55)) for dye in (blue, pink))
    cytoplasm = blue * chance.uniform(0.08, 0.52) + pink * chance.uniform(0.08, 0.35)
    texture = 1 + 0.05 * chance.field(side, 2) + 0.06 * chance.field(side, 12)
    granular = (1 + height / chance.uniform(5, 40)).clamp(0, 1)
    flat_cells = (
        0.6 + 0.7 * _streaks(along / chance.uniform(8, 25), height / chance.uniform(4, 9), chance)
    ).clamp(min=0)
    grains = (1 + chance.field(side, 2) * chance.uniform(0.1, 1.0)).clamp(min=0)
    granules = granular * flat_cells * grains * chance.uniform(0, 0.5)
    # The crop's own fine grain is kept, or a smooth look would give the drawing away.
    own_grain = (density - spread(density, 5)) * (1 - spread(nuclei, 5)) * chance.uniform(0, 0.6)
    between = cytoplasm * texture * _cell_borders(few, along, height, chance) + blue * granules + own_grain
    between = (between + density * chance.uniform(0.0, 0.3)) * (1 - _haloes(few, chance))
    chromatin = density * chance.uniform(0.4, 1.0) * chance.factor(0.3).clamp(min=1)
    chromatin = chromatin + blue * chance.uniform(-0.3, 0.6).clamp(min=0.04)
    sheet = between.lerp(cytoplasm * chance.uniform(0.8, 1.15) + chromatin, nuclei)
    keratin = cytoplasm + blue * chance.uniform(-0.1, 0.5) + pink * chance.uniform(-0.05, 0.3)
    keratin = keratin * texture * (1 + chance.field(side, 6) * chance.uniform(0, 0.12))
    density = density.lerp(sheet, living).lerp(keratin * _lamellae(along, height, chance), dead)
    few.pixels.copy_(to_pixels(density))

    if "epithelial" in classes and "inflammatory" in classes:
        # A small dark nucleus is a basal cell near the floor; higher up it may be a lymphocyte.
        lymphocyte = (few.classes == 1 + classes.index("inflammatory")) & (height - floor > _BASAL_PX)
        keratinocyte = torch.where(lymphocyte, ANY_CLASS, 1 + classes.index("epithelial"))
        few.classes.copy_(torch.where(few.nuclei & (living > 0.5), keratinocyte, few.classes))
    for labels, nothing in ((few.shapes, BACKGROUND), (few.classes, 0), (few.vectors, 0), (few.seams, False)):
        labels.masked_fill_(dead > 0.5, nothing)


def _cell_borders(crops: Crops, along: torch.Tensor, height: torch.Tensor, chance: Chance) -> torch.Tensor:
    """Around one: pale bridges or dark membranes between the cells, and fibrils within them."""
    borders = spread(touches_another(crops.owners).float(), 3) * chance.normal(0.15) * chance.happens(0.6)
    fibrils = _streaks(along / chance.uniform(3, 16), height / chance.uniform(1.2, 3), chance)
    shade = (chance.per_nucleus(crops.owners) - 0.5) * chance.uniform(0, 0.25)
    return 1 + borders + fibrils * chance.uniform(0, 0.1) + shade


def _haloes(crops: Crops, chance: Chance) -> torch.Tensor:
    """The clear crescents that nuclei leave as they shrink."""
    crescents = spread(crops.nuclei.float().roll((1, 2), (2, 3)), 3)
    return crescents * (chance.per_nucleus(crops.owners) < chance.uniform(-0.3, 0.7)) * chance.uniform(0.4, 1)


def _band_coordinates(side: int, chance: Chance) -> tuple[torch.Tensor, torch.Tensor]:
    """In pixels: along the surface, and up from the keratin's underside."""
    x = torch.arange(side, device=chance.device) - side / 2
    angle, y = chance.uniform(0, 2 * math.pi), x[:, None]
    along, across = x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
    waves = chance.uniform(0, 14) * (along / chance.uniform(20, 60) + 2 * angle).sin()
    return along, across + waves + 1.2 * chance.field(side, 16) - chance.uniform(-20, 140)


def _lamellae(along: torch.Tensor, height: torch.Tensor, chance: Chance) -> torch.Tensor:
    """How much keratin there is: compact below, a basket weave above, and then none."""
    streaks, gaps = (
        _streaks(along / chance.uniform(6, 40), height / chance.uniform(1.5, 6), chance) for _ in range(2)
    )
    loose = ((height - chance.uniform(2, 22)) / 6).clamp(0, 1)
    woven = 1 - loose * (1.5 * gaps + chance.uniform(-0.5, 1.0)).clamp(0, 1)
    present = ((chance.uniform(12, 90) + 5 * gaps - height) / 2).clamp(0, 1)
    return (1 + streaks * chance.uniform(0.05, 0.3)) * (1 - loose * chance.uniform(0, 0.5)) * woven * present


def _streaks(along: torch.Tensor, height: torch.Tensor, chance: Chance) -> torch.Tensor:
    """Noise whose grain is one unit of each coordinate."""
    noise = torch.randn(chance.count, 1, 64, 64, device=chance.device)
    places = torch.stack([along[:, 0], height[:, 0]], -1) / 32
    return functional.grid_sample(noise, places, padding_mode="reflection", align_corners=False)
