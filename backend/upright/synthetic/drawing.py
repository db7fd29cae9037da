"""Random sections at low power, upright, with their truth."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from upright.geometry import Points, View
from upright.synthetic.anatomy import lay_out, traced
from upright.synthetic.noise import (
    Field,
    Mask,
    blur,
    clouds,
    distance_to,
    noise,
    ramp,
    sometimes,
    spread,
    wave,
)
from upright.synthetic.organs import blob, stain_organ
from upright.synthetic.outline import random_outline
from upright.synthetic.parts import Anatomy, Part
from upright.synthetic.plan import Plan
from upright.synthetic.staining import Palette, stain
from upright.synthetic.textures import Textures

# Absorbance of black, blue, green, orange, brown, yellow and red margin inks.
_INKS = np.array(
    [
        (1, 1, 1),
        (1, 0.7, 0.35),
        (1, 0.45, 0.6),
        (0.12, 0.5, 1),
        (0.45, 0.85, 1),
        (0.05, 0.2, 1),
        (0.15, 1, 0.9),
    ],
    np.float32,
)


@dataclass(frozen=True)
class Drawing:
    absorbance: Field  # red, green and blue; 0 on glass
    mask: Mask  # holes and pale fat included
    surface: Mask  # a line along the skin's natural surface
    has_top: bool
    is_skin: bool = True  # drawn upright, even if its top is missing

    @property
    def side_px(self) -> float:
        """The side of a square of the same area."""
        return math.sqrt(np.count_nonzero(self.mask))

    @property
    def points(self) -> Points:
        """An even sample of the mask."""
        step = max(1, round(self.side_px / 30))
        return np.argwhere(self.mask[::step, ::step])[:, ::-1].astype(np.float64) * step + 0.5

    def seen_in(self, view: View) -> Drawing:
        size, matrix = (view.width, view.height), view.slide_to_view.index_matrix
        zoom = view.slide_to_view.zoom
        source = blur(self.absorbance, 0.4 / zoom) if zoom < 0.7 else self.absorbance
        absorbance = np.asarray(cv2.warpAffine(source, matrix, size), np.float32)
        mask = cv2.warpAffine(self.mask.view(np.uint8), matrix, size, flags=cv2.INTER_NEAREST) > 0
        surface = cv2.warpAffine(self.surface.view(np.uint8) * np.uint8(255), matrix, size) > 0
        return Drawing(absorbance, mask, surface, self.has_top, self.is_skin)


def draw_skin(rng: Generator, palette: Palette, textures: Textures, side_px: float) -> Drawing:
    """A section that covers about `side_px` squared."""
    outline = random_outline(rng)
    longest = float(np.ptp(outline.ring, axis=0).max())
    mpp = max(math.sqrt(outline.area) / side_px, longest / (2.2 * side_px), 5.0)
    anatomy = lay_out(rng, outline, Plan.random(rng), mpp)
    absorbance = stain(rng, anatomy, palette, textures)
    mask = anatomy.body | (anatomy.parts == Part.KERATIN)
    _damage(rng, absorbance, mask)
    if rng.random() < 0.35:
        _scorch(rng, absorbance, anatomy, palette)
    if rng.random() < 0.35:
        _ink(rng, absorbance, anatomy)
    return Drawing(absorbance, mask, traced(anatomy.surface, mask.shape), outline.has_top)


def draw_organ(rng: Generator, palette: Palette, textures: Textures, side_px: float) -> Drawing:
    aspect = spread(rng, 1, 1.7)
    mask = blob(rng, (round(1.3 * side_px / aspect), round(1.3 * side_px * aspect)))
    absorbance = stain_organ(rng, mask, palette, textures)
    _damage(rng, absorbance, mask)
    return Drawing(absorbance, mask, np.zeros_like(mask), has_top=False, is_skin=False)


def without_top(rng: Generator, drawing: Drawing) -> Drawing | None:
    """The section with its epidermis cropped or torn off, if anything is left."""
    rows = np.arange(drawing.mask.shape[0])[:, None]
    allowance = np.full(drawing.mask.shape, rng.uniform(24, 55), np.float32)
    if rng.random() < 0.6:
        allowance += sometimes(rng, 0.4, 1, 6) * clouds(rng, drawing.mask.shape, 30)
        kept = drawing.mask & (rows > np.nonzero(drawing.surface)[0].max() + allowance - 8)
    else:
        kept = drawing.mask & (
            distance_to(drawing.surface) > allowance + 10 + 4 * clouds(rng, drawing.mask.shape, 30)
        )
    if kept.sum() < 0.2 * drawing.mask.sum():
        return None
    return Drawing(drawing.absorbance * kept[..., None], kept, np.zeros_like(kept), has_top=False)


def trimmed(rng: Generator, drawing: Drawing) -> Drawing | None:
    """A narrower piece, cut straight as by a knife or a picture's edge, and levelled again.

    Without these, a straight edge would mean that the top had been cut off.
    """
    height, width = drawing.mask.shape
    x, y = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    x = (
        x
        + y * np.float32(rng.normal(0, 0.1))
        + sometimes(rng, 0.4, 0.5, 4) * clouds(rng, (height, width), 25)
    )
    middle, reach = width * rng.uniform(0.3, 0.7), max(width * spread(rng, 0.1, 0.5), 40)
    kept = np.abs(x - middle) < reach
    if rng.random() < 0.4:
        kept &= y < height * rng.uniform(0.55, 1)
    rows, columns = np.nonzero(drawing.surface & kept)
    if len(rows) < 50 or not 0.12 * drawing.mask.sum() < (drawing.mask & kept).sum():
        return None
    slope = np.polyfit(columns, rows, 1)[0]
    if abs(slope) > 0.6 or np.ptp(rows) > np.ptp(columns):
        return None
    absorbance = drawing.absorbance * kept[..., None]
    if rng.random() < 0.3:
        _line_with_follicle(rng, absorbance, drawing, reach - (x - middle) * rng.choice([-1, 1]))
    piece = Drawing(absorbance, drawing.mask & kept, drawing.surface & kept, has_top=True)
    return piece.seen_in(View.upright(piece.points, -math.degrees(math.atan(slope)), margin=20))


def fragment_of(rng: Generator, drawing: Drawing) -> Drawing:
    """A loose crumb of the section's own tissue."""
    rows, columns = np.nonzero(drawing.mask)
    spot = rng.integers(len(rows))
    height, width = (round(spread(rng, 0.15, 0.75) * math.sqrt(len(rows))) + 6 for _ in range(2))
    top, left = max(0, rows[spot] - height // 2), max(0, columns[spot] - width // 2)
    window = np.s_[top : top + height, left : left + width]
    mask = drawing.mask[window] & blob(rng, drawing.mask[window].shape)
    kept = mask & (clouds(rng, mask.shape, spread(rng, 2, 12)) > rng.uniform(-2.5, 0.3))
    absorbance = drawing.absorbance[window] * kept[..., None]
    return Drawing(absorbance, mask, np.zeros_like(mask), has_top=False, is_skin=False)


def _line_with_follicle(rng: Generator, absorbance: Field, drawing: Drawing, from_cut: Field) -> None:
    """A follicle that the knife has split lengthwise gives a side the very colour of epidermis."""
    depth = distance_to(drawing.surface)
    colour = np.median(drawing.absorbance[drawing.mask & (depth < 3)], axis=0)
    thickness = spread(rng, 3, 14) * np.exp(0.3 * noise(rng, depth.shape, 40))
    middle = np.abs(from_cut - thickness * rng.uniform(0.2, 0.9))
    sheath = drawing.mask & (middle < thickness / 2) & (from_cut > 0)
    weight = blur(sheath & (depth < rng.uniform(0.3, 1) * len(depth)), 0.7)[..., None] * rng.uniform(0.6, 1)
    absorbance += weight * (colour * np.exp(0.1 * noise(rng, depth.shape, 1.5))[..., None] - absorbance)


def _scorch(rng: Generator, absorbance: Field, anatomy: Anatomy, palette: Palette) -> None:
    """A cut edge that is crushed, burnt or soaked in stain looks much like epidermis, and is not."""
    shape, mpp = anatomy.parts.shape, anatomy.mpp
    rim = ramp(anatomy.margin_um, max(spread(rng, 30, 250), 2 * mpp), 0) * anatomy.body
    rim *= ramp(clouds(rng, shape, 1500 / mpp), rng.uniform(-2, 0.5), 1)
    absorbance *= (1 + rim * spread(rng, 0.2, 1.5))[..., None]
    absorbance += (
        rim[..., None] * palette.colours[rng.integers(3 if palette.ihc else 2)] * rng.uniform(0, 0.4)
    )


def _ink(rng: Generator, absorbance: Field, anatomy: Anatomy) -> None:
    shape, mpp = anatomy.parts.shape, anatomy.mpp
    width_um = max(spread(rng, 8, 70), 0.8 * mpp)
    reach = width_um * np.exp(0.7 * clouds(rng, shape, 400 / mpp))
    coat = (anatomy.margin_um < reach) & (anatomy.body | (anatomy.margin_um < 0.5 * width_um))
    coat &= noise(rng, shape, 2500 / mpp) > rng.uniform(-2, 0.5)
    amount = (coat * ramp(noise(rng, shape, 30 / mpp), rng.uniform(-2, 0), 1))[..., None] * spread(
        rng, 0.6, 3
    )
    first, second = _INKS[rng.integers(len(_INKS), size=2)]
    split = round(shape[1] * rng.uniform(0.3, 1.4))
    absorbance[:, :split] += amount[:, :split] * first
    absorbance[:, split:] += amount[:, split:] * second


def _damage(rng: Generator, absorbance: Field, mask: Mask) -> None:
    """Folds, which are dark, and tears and holes, which are empty."""
    rows, columns = np.nonzero(mask)
    size = math.sqrt(len(rows))
    gain = np.full(mask.shape, 64, np.uint8)
    for _ in range(rng.poisson(1.6)):
        spot, heading = rng.integers(len(rows)), rng.uniform(0, 2 * np.pi)
        torn = rng.random() < 0.55
        headings = heading + wave(rng, 16, 3) * (0.6 if torn else 0.1)
        steps = np.stack([np.cos(headings), np.sin(headings)], 1) * size * spread(rng, 0.006, 0.04)
        line = (np.array([columns[spot], rows[spot]]) + steps.cumsum(axis=0)).astype(int).tolist()
        widths = np.sin(np.linspace(0.3, 2.8, 15)) * spread(rng, 1, 12 if torn else 7) + 1
        shade = 0 if torn else int(rng.integers(120, 220))
        for start, end, width in zip(line, line[1:], widths, strict=False):
            cv2.line(gain, start, end, shade, int(width))
    if rng.random() < 0.25:
        gain[clouds(rng, mask.shape, spread(rng, 12, 70), spread(rng, 1, 2.5)) > rng.uniform(1.3, 2.3)] = 0
    absorbance *= blur(gain, 0.6)[..., None] / 64
