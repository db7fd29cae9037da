"""Turned sections with what the compact network learns from them."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from upright.geometry import Affine, Pixels, View
from upright.orientation.compact.picture import SIDE_PX, isolated
from upright.synthetic.drawing import Drawing, draw_organ, draw_skin, trimmed, without_top
from upright.synthetic.glass import add_clutter, scan
from upright.synthetic.noise import Mask, blur, clouds, distance_to, spread
from upright.synthetic.staining import Palette
from upright.synthetic.textures import Textures
from upright.unet import Sample

_WIDTH, _HEIGHT = 448, 320
_SURFACE_REACH_PX = 6


def draw_samples(rng: Generator, textures: Textures) -> list[Sample]:
    samples = []
    for _ in range(4):
        palette, side = Palette.random(rng), rng.uniform(220, 400)
        if rng.random() < 0.12:
            samples.append(_sample(rng, draw_organ(rng, palette, textures, side)))
            continue
        drawing = draw_skin(rng, palette, textures, side)
        samples.append(_sample(rng, drawing))
        if drawing.has_top and rng.random() < 0.5 and (narrower := trimmed(rng, drawing)):
            drawing = narrower
            samples.append(_sample(rng, drawing))
        if rng.random() < 0.18 and (topless := without_top(rng, drawing)):
            samples.append(_sample(rng, topless))
    return samples


def mix_samples(sections: tuple[Path, ...], rng: Generator, textures: Textures) -> list[Sample]:
    """Drawings, and as many of the upright real sections that the files hold."""
    samples = draw_samples(rng, textures)
    for index in rng.integers(len(sections), size=len(samples)):
        with np.load(sections[index]) as stored:
            absorbance, mask = -np.log((stored["pixels"] + np.float32(1)) / 256), stored["mask"]
        samples.append(
            _sample(rng, Drawing(absorbance, mask, np.zeros_like(mask), has_top=True), traced=False)
        )
    return samples


def _sample(rng: Generator, drawing: Drawing, *, traced: bool = True) -> Sample:
    """Channels: RGB, the mask given, the true mask, the surface. Numbers: up (x, y), has a top, is traced."""
    angle, view = _pose(rng, drawing)
    seen = drawing.seen_in(view)
    absorbance = seen.absorbance
    if rng.random() < 0.2:
        _add_neighbour(rng, seen)
    if rng.random() < 0.2:
        add_clutter(rng, absorbance, pens=rng.random() < 0.3)
    given = _poor_mask(rng, seen)
    band = (distance_to(seen.surface) < _SURFACE_REACH_PX) & (distance_to(given) < _SURFACE_REACH_PX)
    masks: Pixels = np.stack([given, seen.mask, band], axis=2) * np.uint8(255)
    up = Affine.turn(angle)([0, -1]) * drawing.is_skin
    numbers = np.array([*up, drawing.has_top, traced], np.float32)
    return np.concatenate([isolated(scan(rng, absorbance), given), masks], axis=2), numbers


def _pose(rng: Generator, drawing: Drawing) -> tuple[float, View]:
    """Of a few random turns, the first that fits the canvas best."""
    points, stretch = drawing.points, Affine.scale(spread(rng, 0.87, 1.15), 1)
    enlargement = rng.uniform(1, 1.6)
    room = np.array([_WIDTH, _HEIGHT]) - 20

    def zoom_at(angle: float) -> float:
        size = np.ptp(stretch.then(Affine.turn(angle))(points), axis=0) + 1
        return min(SIDE_PX / drawing.side_px, float((room / size).min()), enlargement)

    angle = max(rng.uniform(0, 360, 4).tolist(), key=zoom_at)
    zoom = zoom_at(angle) * (spread(rng, 0.55, 1) if rng.random() < 0.2 else 1)
    turn = stretch.then(Affine.turn(angle)).then(Affine.scale(zoom))
    turned = turn(points)
    corner = 10 + rng.random(2) * (room - np.ptp(turned, axis=0)) - turned.min(axis=0)
    return angle, View(turn.then(Affine.shift(*corner)), _WIDTH, _HEIGHT)


def _add_neighbour(rng: Generator, seen: Drawing) -> None:
    """The next level of the same piece, just touching, of which a sliver will show."""
    direction = Affine.turn(rng.uniform(0, 360))([0, 1])
    points = seen.points
    for distance in range(20, _WIDTH, 5):
        x, y = np.clip(points + direction * distance, 0, (_WIDTH - 1, _HEIGHT - 1)).astype(int).T
        if not seen.mask[y, x].any():
            shift = Affine.shift(*direction * (distance + rng.uniform(-4, 4)))
            seen.absorbance[:] += (
                seen.seen_in(View(shift, _WIDTH, _HEIGHT)).absorbance * ~seen.mask[..., None]
            )
            return


def _poor_mask(rng: Generator, seen: Drawing) -> Mask:
    """What a finder, or a hand, might have outlined."""
    mask = seen.mask
    if (fault := rng.random()) < 0.15:
        mask = mask & (blur(seen.absorbance.mean(axis=2), 3) > spread(rng, 0.02, 0.1))
    elif fault < 0.2:
        hull = np.zeros(mask.shape, np.uint8)
        cv2.fillPoly(hull, [cv2.convexHull(seen.points.astype(np.int32))], 1)
        mask = hull > 0
    outside = distance_to(mask) - distance_to(~mask)
    slack = rng.normal(0.5, 1.5) + clouds(rng, mask.shape, 50) * spread(rng, 0.3, 3)
    poor = outside < slack + (spread(rng, 3, 25) if rng.random() < 0.08 else 0)
    return np.asarray(poor if poor.sum() > 0.3 * seen.mask.sum() else seen.mask)
