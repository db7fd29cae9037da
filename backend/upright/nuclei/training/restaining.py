"""Make H&E crops look like other laboratories' H&E, like skin, and like IHC. Works in optical density."""

import functools
import math

import torch
from torch.nn import functional

from upright.nuclei.chromogens import DAB, EOSIN, FAST_RED, HAEMATOXYLIN
from upright.nuclei.training.chance import Chance

_COUNTERSTAIN = (0.72, 0.62, 0.30)  # Haematoxylin is bluer without eosin.
_UNSTAINED_TISSUE = (0.58, 0.60, 0.55)
_MELANIN = (0.38, 0.58, 0.72)
_IHC_SHARE = 0.33


def restain(pixels: torch.Tensor, chance: Chance) -> torch.Tensor:
    """Other amounts and hues of haematoxylin and eosin."""
    return to_pixels(_other_he(*_unmix(pixels), chance))


def disguise(
    pixels: torch.Tensor, nuclei: torch.Tensor, owners: torch.Tensor, chance: Chance
) -> torch.Tensor:
    """`restain`, and what needs the `nuclei`: pale ones, haloes, decoys, melanin and IHC."""
    haematoxylin, eosin, rest = _unmix(pixels)
    nuclei = spread(nuclei, 3).lerp(nuclei, chance.uniform(0.2, 0.8))
    around = (1 - nuclei) * (4 * (haematoxylin + eosin)).clamp(0, 1)
    halo = (
        (3 * spread(nuclei, 5)).clamp(max=1) * around * (chance.per_nucleus(owners) < chance.uniform(-3, 0.6))
    )
    fading = nuclei * chance.per_nucleus(owners) * chance.happens(0.2)
    remaining = 1 - halo * chance.uniform(0.3, 0.9)
    haematoxylin, eosin = haematoxylin * remaining * (1 - 0.45 * fading), eosin * remaining
    # Collagen cut across, keratin and red cells: bodies of a nucleus' size and shape, but of eosin alone.
    decoys = nuclei.roll(1, 0) * around * chance.happens(0.15) * chance.uniform(0.1, 0.6)
    density = torch.where(
        chance.happens(_IHC_SHARE),
        _ihc(haematoxylin.clamp(min=0), eosin.clamp(min=0), nuclei, owners, chance),
        _other_he(haematoxylin, eosin + decoys, rest, chance),
    )
    return to_pixels(density + _melanin(nuclei, chance) * around * hue(_MELANIN, 0.06, chance))


def _other_he(
    haematoxylin: torch.Tensor, eosin: torch.Tensor, rest: torch.Tensor, chance: Chance
) -> torch.Tensor:
    strength = chance.uniform(0, 1.4)  # So that some crops stay nearly as they are.
    blue = haematoxylin * chance.factor(0.3) ** strength * hue(HAEMATOXYLIN, 0.07 * strength, chance)
    pink = eosin * chance.factor(0.45) ** strength * hue(EOSIN, 0.09 * strength, chance)
    return (blue + pink + rest * chance.factor(0.5) ** strength) * chance.factor(0.2) ** strength


def _ihc(
    haematoxylin: torch.Tensor,
    eosin: torch.Tensor,
    nuclei: torch.Tensor,
    owners: torch.Tensor,
    chance: Chance,
) -> torch.Tensor:
    # A counterstain leaves cytoplasm far paler than H&E does.
    wash = _mean(haematoxylin, 1 - nuclei, 0.1) * chance.uniform(0.2, 0.8)
    chromatin = (haematoxylin - wash).clamp(min=0) * (1 - (1 - spread(nuclei, 7)) * chance.uniform(0, 0.7))
    chromatin = (chromatin / _mean(chromatin, nuclei, 0.4)).clamp(max=2) ** chance.uniform(0.8, 1.5)
    cytoplasm = (eosin / _mean(eosin, 1 - nuclei, 0.2).clamp(min=0.1)).clamp(max=2.5)
    positive = nuclei * (chance.per_nucleus(owners) < chance.uniform(0, 1) ** 2 * 1.1 - 0.05)
    amount = (0.1 + chance.per_nucleus(owners) ** 1.5) * chance.uniform(0.4, 2.6)
    chromogen = positive * amount * chromatin.lerp(torch.ones_like(chromatin), chance.uniform(0, 1))
    speckles = chance.field(nuclei.shape[-1], 2) * chance.per_nucleus(owners) * chance.uniform(0, 0.7)
    chromogen = chromogen * (1 + speckles).clamp(min=0.1)
    # DAB spreads a little around what it marks.
    chromogen = chromogen.lerp(spread(chromogen, 5), chance.uniform(-0.4, 0.6).clamp(min=0))
    patches = (chance.field(nuclei.shape[-1], 32) + chance.normal(0.7)).clamp(0, 1) * chance.happens(0.35)
    chromogen = chromogen + (1 - nuclei) * patches * (cytoplasm + chromatin) * chance.uniform(0.02, 0.4)
    counterstain = chromatin * 0.38 * chance.factor(0.45) * (1 - positive * chance.uniform(0, 0.7))
    counterstain = counterstain * (1 - nuclei * chance.per_nucleus(owners) ** 2 * chance.uniform(0, 0.7))
    colour = torch.where(chance.happens(0.7), hue(DAB, 0.07, chance), hue(FAST_RED, 0.07, chance))
    colour = colour + chromogen.clamp(max=1.5) * chance.uniform(0, 0.35)  # Heavy deposits turn black.
    tissue = cytoplasm * chance.uniform(0, 0.12) * hue(_UNSTAINED_TISSUE, 0.07, chance)
    counterstain = counterstain + cytoplasm * chance.uniform(-0.08, 0.1).clamp(min=0)  # A blue haze.
    return (
        counterstain * hue(_COUNTERSTAIN, 0.06, chance)
        + chromogen * colour
        + tissue
        + chance.uniform(0, 0.05)
    )


def _melanin(nuclei: torch.Tensor, chance: Chance) -> torch.Tensor:
    """Granules, in caps over nuclei and in clumps."""
    side = nuclei.shape[-1]
    caps = spread(nuclei.roll((3, 3), (2, 3)), 3) * (chance.field(side, 48) + 0.5).clamp(0, 1)
    clumps = (2 * (chance.field(side, 10) - chance.uniform(0.8, 2.5))).clamp(0, 1)
    granules = (0.6 + 0.35 * chance.field(side, 2) + 0.2 * chance.field(side, 1)).clamp(min=0)
    return (caps * chance.happens(0.6) + clumps) * granules * chance.uniform(0.2, 1.3) * chance.happens(0.2)


def _unmix(pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The amounts of haematoxylin and eosin, and the density that they leave unexplained."""
    density = to_density(pixels)
    blue, pink = (_vector(stain, pixels.device) for stain in (HAEMATOXYLIN, EOSIN))
    on_blue, on_pink, overlap = (
        (a * b).sum(1, keepdim=True) for a, b in ((density, blue), (density, pink), (blue, pink))
    )
    haematoxylin = (on_blue - overlap * on_pink) / (1 - overlap**2)
    eosin = on_pink - overlap * haematoxylin
    return haematoxylin, eosin, density - haematoxylin * blue - eosin * pink


def to_density(pixels: torch.Tensor) -> torch.Tensor:
    return -pixels.clamp(min=1 / 255).log10()


def to_pixels(density: torch.Tensor) -> torch.Tensor:
    return (density.clamp(min=0) * -math.log(10)).exp()


def hue(stain: tuple[float, ...], jitter: float | torch.Tensor, chance: Chance) -> torch.Tensor:
    return functional.normalize((_vector(stain, chance.device) + jitter * chance.normal(1, 3)).abs())


@functools.cache
def _vector(stain: tuple[float, ...], device: torch.device) -> torch.Tensor:
    return functional.normalize(torch.tensor(stain, device=device).view(1, 3, 1, 1))


def spread(values: torch.Tensor, side: int) -> torch.Tensor:
    along = torch.arange(values.shape[-1], device=values.device)
    weights = ((along - along[:, None]).abs() <= side // 2) / side
    return weights @ values @ weights


def _mean(values: torch.Tensor, where: torch.Tensor, usual: float) -> torch.Tensor:
    """Of each crop; near `usual` if there is little to average."""
    return ((values * where).sum((2, 3), keepdim=True) + 30 * usual) / (where.sum((2, 3), keepdim=True) + 30)
