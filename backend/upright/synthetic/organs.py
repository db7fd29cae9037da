"""Tissue that is not skin: solid organs, glands and lung. It is a section too, but it has no top."""

import cv2
import numpy as np
from numpy.random import Generator

from upright.synthetic.noise import (
    Field,
    Mask,
    Shape,
    blur,
    cell_walls,
    clouds,
    distance_to,
    noise,
    ramp,
    sometimes,
    spread,
    swirled,
)
from upright.synthetic.staining import Palette, clefts
from upright.synthetic.textures import Textures


def blob(rng: Generator, shape: Shape) -> Mask:
    """One rounded, boxy or ragged piece that nearly fills the shape."""
    y, x = (np.abs(np.linspace(-1.3, 1.3, side, dtype=np.float32)) for side in shape[:2])
    power = spread(rng, 1.4, 6)
    reach = (y[:, None] ** power + x**power) ** (1 / power)
    lumps = clouds if rng.random() < 0.55 else noise
    reach += lumps(rng, shape, max(shape) * rng.uniform(0.2, 0.6)) * spread(rng, 0.015, 0.22)
    rings, _ = cv2.findContours((reach < 1).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = np.zeros(shape[:2], np.uint8)
    cv2.fillPoly(filled, [max(rings, key=cv2.contourArea)], 1)
    return filled > 0


def stain_organ(rng: Generator, mask: Mask, palette: Palette, textures: Textures) -> Field:
    shape = mask.shape
    inside = distance_to(~mask)
    dyes = _parenchyma(rng, shape, palette, textures)
    for _ in range(rng.integers(0, 4)):
        size = spread(rng, 12, 200)
        zones = clouds(rng, shape, size, spread(rng, 0.5, 2))
        if rng.random() < 0.4:
            zones = 0.3 * zones + 3 * inside / inside.max() - 1.5
        edge = rng.uniform(-0.5, 1.2)
        weight = ramp(zones, edge, edge + spread(rng, 0.03, 0.8))[..., None]
        dyes += weight * (_parenchyma(rng, shape, palette, textures) - dyes)

    if rng.random() < 0.5:
        # Ducts and vessels: holes with a dark lining.
        holes = clouds(rng, shape, spread(rng, 6, 90), spread(rng, 0.4, 2.5)) - rng.uniform(1, 2.2)
        dyes *= (holes < 0)[..., None]
        dyes[..., 2 if palette.ihc else 0] += (np.abs(holes + 0.08) < 0.08) * np.float32(rng.uniform(0, 0.8))
    if rng.random() < 0.3:
        # Fat clings to one side, as it does to a lymph node or a kidney.
        firm = (inside > 0) & (noise(rng, shape, max(shape) / 2) + 2 * inside / inside.max() > 0.7)
        walls = cell_walls(rng, shape, spread(rng, 4, 12)) * spread(rng, 0.05, 0.4)
        dyes[~firm] = walls[~firm, None] * (0.25, 1, 0)
        inside = distance_to(~firm) + max(shape) * ~firm
    # A capsule, a cautery burn or a curled edge, none of which is epidermis.
    rim = ramp(inside, spread(rng, 1.5, 7), 0) * ramp(noise(rng, shape, 90), -1, 1)
    dyes *= ((1 + rim * sometimes(rng, 0.55, 0.3, 2.0)) * mask)[..., None]
    return palette.absorbance(dyes[..., 0], dyes[..., 1], dyes[..., 2])


def _parenchyma(rng: Generator, shape: Shape, palette: Palette, textures: Textures) -> Field:
    if textures and rng.random() < 0.6:
        blue, pink = np.moveaxis(textures.sample(rng, shape), 2, 0)
    else:
        blue, pink = (
            np.exp(clouds(rng, shape, spread(rng, 1.5, 12)) * rng.uniform(0.1, 0.6)) for _ in range(2)
        )
    solid: Field = np.ones(shape, np.float32)
    if (kind := rng.random()) < 0.3:
        size = spread(rng, 4, 22)
        walls = blur(cell_walls(rng, shape, size), rng.uniform(0.4, 1.0))
        solid = swirled(rng, walls, size, 0.3) * np.exp(0.4 * clouds(rng, shape, 3 * size))
    elif kind < 0.7:
        solid -= clefts(rng, shape, spread(rng, 1.6, 6))
    marked = ramp(clouds(rng, shape, spread(rng, 2, 20)), (edge := rng.uniform(-1, 2)), edge + 1)
    amounts = spread(rng, 0.05, 0.9), spread(rng, 0.2, 1.2), sometimes(rng, 0.6 * palette.ihc, 0.2, 1.5)
    return np.stack(
        [dye * solid * amount for dye, amount in zip((blue, pink, marked), amounts, strict=True)], 2
    )
