"""The network's tiles. Their grid is half a tile off the chunks', which gives each chunk its halo."""

import cv2
import numpy as np

from upright.geometry import Affine, Pixels, Points, View
from upright.nuclei.grid import TILES_PER_CHUNK, Grid
from upright.nuclei.instances import Whole
from upright.nuclei.kernels import kernel
from upright.nuclei.model import NucleiModel
from upright.nuclei.records import Chunk
from upright.slides import Slide

Tile = tuple[int, int]  # column, row

_DARKEST_GLASS = 205
_LEAST_CONTRAST = 12  # Grey levels by which a spot of 8 × 8 pixels is darker than its tile.


def tiles_of(chunk: Chunk) -> list[Tile]:
    along = range(TILES_PER_CHUNK + 1)
    return [(TILES_PER_CHUNK * chunk[0] + x, TILES_PER_CHUNK * chunk[1] + y) for y in along for x in along]


def core_corner(tile: Tile, model: NucleiModel) -> tuple[int, int]:
    """In the model's pixels from the slide's corner."""
    return tile[0] * model.core_px - model.core_px // 2, tile[1] * model.core_px - model.core_px // 2


def read_tile(slide: Slide, grid: Grid, model: NucleiModel, tile: Tile) -> Pixels | None:
    """The network's input, or None if there is only glass."""
    left, top = core_corner(tile, model)
    if left >= grid.width_px or top >= grid.height_px:
        return None
    placement = Affine.scale(1 / grid.downsample).then(
        Affine.shift(model.margin_px - left, model.margin_px - top)
    )
    pixels = slide.read(View(placement, model.tile_px, model.tile_px))
    return None if is_glass(pixels) else pixels


def is_glass(pixels: Pixels) -> bool:
    """Judged by contrast, not brightness, so that pale tissue is kept and tinted glass is not."""
    halved = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    spots = cv2.blur(halved, (4, 4))  # Dilutes dust, which is smaller than any nucleus.
    return _greatest_contrast(np.asarray(spots, np.uint8)) < _LEAST_CONTRAST


def white_balanced(pixels: Pixels) -> Pixels:
    """Scanners give glass a tint, which would read as stain. A tile's brightest parts stand for its glass."""
    return np.asarray(cv2.transform(pixels, _whitening(pixels)))


@kernel
def _greatest_contrast(spots: Pixels) -> float:
    """How far the darkest spot lies below the median, in the colour where that is furthest."""
    counts, contrast = np.zeros((3, 256), np.int64), 0.0
    for channel in range(3):
        darkest = 255
        for y in range(spots.shape[0]):
            for x in range(spots.shape[1]):
                darkest = min(darkest, spots[y, x, channel])
        for level in spots[::8, ::8, channel].flat:
            counts[channel, level] += 1
        total = counts[channel].sum()
        median = (_ranked(counts[channel], (total - 1) // 2) + _ranked(counts[channel], total // 2)) / 2
        contrast = max(contrast, median - darkest)
    return contrast


@kernel
def _whitening(pixels: Pixels) -> Points:
    counts, matrix = np.zeros((3, 256), np.int64), np.zeros((3, 3))
    for y in range(0, pixels.shape[0], 12):
        for x in range(0, pixels.shape[1], 12):
            scanned = min(pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]) < 255
            for channel in range(3):
                counts[channel, pixels[y, x, channel]] += scanned
    for channel in range(3):
        white = _ranked(counts[channel], int(0.95 * counts[channel].sum()))
        matrix[channel, channel] = 255 / max(white, _DARKEST_GLASS)
    return matrix


@kernel
def _ranked(counts: Whole, rank: int) -> int:
    """The level with that rank among those counted, or 255 if there are none."""
    for level in range(255):
        rank -= counts[level]
        if rank < 0:
            return level
    return 255
