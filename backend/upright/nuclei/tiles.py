"""The network's tiles. Their grid is half a tile off the chunks', which gives each chunk its halo."""

import cv2
import numpy as np

from upright.geometry import Affine, Pixels, View
from upright.nuclei.grid import TILES_PER_CHUNK, Grid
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
    contrasts = (np.median(plane[::8, ::8]) - cv2.minMaxLoc(plane)[0] for plane in cv2.split(spots))
    return all(contrast < _LEAST_CONTRAST for contrast in contrasts)


def white_balanced(pixels: Pixels) -> Pixels:
    """Scanners give glass a tint, which would read as stain. A tile's brightest parts stand for its glass."""
    sample = pixels[::12, ::12].reshape(-1, 3)
    scanned = sample[sample.min(axis=1) < 255]
    if not len(scanned):
        return pixels
    white = np.sort(scanned, axis=0, kind="stable")[int(0.95 * len(scanned))].clip(_DARKEST_GLASS)
    return np.asarray(cv2.transform(pixels, np.diag(255 / white)))
