"""The small U-Net behind both the section finder and the orientation model, and how it learns."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from upright.geometry import Affine, Box, Pixels, Points, View

# The network halves its input six times, so that sides must be multiples of this.
SIDE_STEP = 64

# A picture with its truth in further channels, and numbers that hold for the whole of it.
Sample = tuple[Pixels, NDArray[np.float32]]


@dataclass(frozen=True)
class Recipe:
    """Training ends after `steps` or `minutes`, whichever comes first."""

    steps: int = 10_000
    minutes: float | None = None
    batch: int = 24
    rate: float = 1.5e-3
    workers: int = 1
    seed: int = 0
    textures: tuple[Path, ...] = ()
    encoder: Path | None = None
    start_from: Path | None = None


def probability(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def flat_angle(points: Points) -> float:
    """A turn that lays the points' smallest rectangle on its long side."""
    import cv2

    _, (width, height), angle = cv2.minAreaRect(points.astype(np.float32))
    return -angle if width >= height else 90 - angle


def centred_view(points: Points, pose: Affine, margin_px: float) -> View:
    """The posed points in the middle of a picture that needs no padding, and so can be mirrored."""
    box = Box.around(pose(points)).grown(margin_px)
    width, height = (math.ceil(side / SIDE_STEP) * SIDE_STEP for side in (box.width, box.height))
    shift = Affine.shift((width - box.left - box.right) / 2, (height - box.top - box.bottom) / 2)
    return View(pose.then(shift), width, height)
