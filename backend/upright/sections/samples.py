"""Drawn slides with the three maps that the finder learns: tissue, seams between pieces, and fragments."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from upright.sections.background import glass_colour, whitened
from upright.synthetic.drawing import Drawing, draw_organ, draw_skin, trimmed, without_top
from upright.synthetic.noise import blur, distance_to
from upright.synthetic.scenes import Scene, compose
from upright.synthetic.staining import Palette
from upright.synthetic.textures import Textures
from upright.unet import Sample

SCENE_PX = 320
_LEAST_STAIN, _BRIDGE_PX = 0.03, 25
_SEAM_REACH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))


def draw_samples(rng: Generator, textures: Textures) -> list[Sample]:
    palette = Palette.random(rng)
    drawings = [_draw_piece(rng, palette, textures) for _ in range(3)]
    # A slide holds either levels of one piece or several pieces, and much bare glass.
    groups = [drawings[:1], drawings[1:2], drawings[1:], drawings, []]
    return [_sample(compose(rng, group, SCENE_PX)) for group in groups[: rng.choice([4, 4, 5])]]


def _draw_piece(rng: Generator, palette: Palette, textures: Textures) -> Drawing:
    if rng.random() < 0.16:
        return draw_organ(rng, palette, textures, 280)
    drawing = draw_skin(rng, palette, textures, 240)
    drawing = (rng.random() < 0.08 and trimmed(rng, drawing)) or drawing
    return _visible((rng.random() < 0.07 and without_top(rng, drawing)) or drawing)


def _visible(drawing: Drawing) -> Drawing:
    """Fat that leaves no trace, and that nothing encloses, is glass: else the finder learns to imagine it."""
    stained = (blur(drawing.absorbance.max(axis=2), 1.5) > _LEAST_STAIN) & drawing.mask
    closed = distance_to(distance_to(stained) > _BRIDGE_PX) >= _BRIDGE_PX - 1
    rings, _ = cv2.findContours(
        (closed & drawing.mask).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    mask = np.zeros(drawing.mask.shape, np.uint8)
    cv2.fillPoly(mask, sorted(rings, key=cv2.contourArea)[-1:], 1)
    return replace(
        drawing, mask=mask > 0, absorbance=drawing.absorbance * blur(mask, 1.5).clip(0, 0.3)[..., None] / 0.3
    )


def _sample(scene: Scene) -> Sample:
    highest = cv2.dilate(scene.pieces, _SEAM_REACH)
    lowest = cv2.erode(np.where(scene.pieces > 0, scene.pieces, np.uint8(255)), _SEAM_REACH)
    truth = np.stack([scene.pieces > 0, highest > lowest, scene.fragments], axis=2) * np.uint8(255)
    return np.concatenate([whitened(scene.pixels, glass_colour(scene.pixels)), truth], axis=2), np.zeros(
        0, np.float32
    )
