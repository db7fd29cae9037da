"""A section as the compact network sees it, in training and in use alike."""

import cv2
import numpy as np

from upright.geometry import Pixels
from upright.synthetic.noise import Mask

# Every section is brought to about this area, so that a wrong or missing pixel size does no harm.
SIDE_PX = 260
# Kept round the mask, which may have shaved the epidermis.
RIM_PX = 7
CELL_PX = 8
_STRONG_STAIN = 0.55


def isolated(pixels: Pixels, mask: Mask) -> Pixels:
    """The section alone on pure white, with faint stains strengthened."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * RIM_PX + 1, 2 * RIM_PX + 1))
    kept = cv2.dilate(mask.view(np.uint8), disc) > 0
    colours = pixels.reshape(-1, 3)
    rim, inside = colours[np.flatnonzero(kept & ~mask)], colours[np.flatnonzero(mask)[::4]]
    if not len(rim) or not len(inside):
        return np.full_like(pixels, 255)
    # The tissue's own gaps tell the glass's colour where the rim falls on a border or on other tissue.
    around, within = np.percentile(rim, 60, axis=0), np.percentile(inside, 98, axis=0)
    glass = (within if within.min() > around.min() + 12 else around).clip(160)
    absorbance = np.maximum(np.log(glass / np.arange(1, 257)[:, None]), 0)
    strong = np.percentile(absorbance[inside, np.arange(3)].mean(axis=1), 92)
    gain = np.clip(_STRONG_STAIN / max(strong, 0.01), 0.6, 4)
    table = (255 * np.exp(-absorbance * gain)).round().astype(np.uint8)
    picture = cv2.copyTo(cv2.LUT(pixels, table[:, None]), kept.view(np.uint8), np.full_like(pixels, 255))
    return np.asarray(picture, np.uint8)
