"""How alike two sections are once one lies on the other."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from upright.alignment.features import Image, blurred
from upright.alignment.refining import Overlay

_INTERIOR_WEIGHT = 0.3
_RIVAL_DISCOUNT = 0.5
_FINE_WEIGHT = 1.5
# Two fits differ when they put the tissue this many pixels apart on average.
_DISTINCT = 8
# Pixels of the rim that do not count as interior, because the outline shows in them.
_RIM = 2
# Chance correlation grows as 1 / √pixels. A whole section has about this many, and is not marked down.
_BROAD_PIXELS, _FINE_PIXELS = 4000, 16000
_CHANCE = 4.0


def broad_likeness(overlay: Overlay, rivals: Sequence[Overlay]) -> float:
    """From 0 to 1: a geometric mean of the agreement overall and that of the interior alone.

    Neighbouring slices share an outline and broad zones, and unrelated tissue may share an outline.
    Neither does well on both counts. What `rivals`, the fits from other poses, achieve too is not evidence.
    """
    commonplace = max([0, *(overall_agreement(rival) for rival in rivals if _differ(overlay, rival))])
    overall = max(overall_agreement(overlay) - _RIVAL_DISCOUNT * commonplace, 0)
    interior = max(_interior_agreement(overlay, _BROAD_PIXELS), 0)
    blend = overall ** (1 - _INTERIOR_WEIGHT) * interior**_INTERIOR_WEIGHT
    return float(min(blend, 2 * interior) * _completeness(overlay))


def fine_likeness(overlay: Overlay) -> float:
    """Of the interiors alone: only cuts that lie close together in the block share fine structure."""
    agreement = max(_interior_agreement(overlay, _FINE_PIXELS), 0) * _completeness(overlay)
    return float(1 - (1 - min(agreement, 1)) ** _FINE_WEIGHT)


def distinct(overlays: Sequence[Overlay]) -> list[Overlay]:
    """Without those that came to the same fit as an earlier one."""
    return [fit for at, fit in enumerate(overlays) if all(_differ(fit, earlier) for earlier in overlays[:at])]


def overall_agreement(overlay: Overlay) -> float:
    """The correlation of all features, outline included, wherever both sections could be seen."""
    seen = (overlay.fixed.own > 0.5) & (overlay.warped.own > 0.5)
    return _correlation(overlay.fixed.features[seen], overlay.warped.features[seen])


def _differ(first: Overlay, second: Overlay) -> bool:
    to_picture = first.fixed.slide_to_picture
    points = to_picture.inverse()(first.warp.grid.nodes)
    apart = np.linalg.norm(first.warp(points) - second.warp(points), axis=1).mean()
    return bool(apart * first.moving.slide_to_picture.zoom > _DISTINCT)


def _completeness(overlay: Overlay) -> float:
    """A partial overlap had more places to try, and is marked down."""
    zooms = (
        overlay.moving.slide_to_picture.zoom * overlay.warp.pose.zoom / overlay.fixed.slide_to_picture.zoom
    )
    both = float(overlay.fixed.inside.sum() + overlay.moving.inside.sum() / zooms**2)
    overlap = float((overlay.fixed.inside * overlay.warped.inside).sum())
    return float((overlap / max(both - overlap, overlap, 1)) ** 0.25)


def _interior_agreement(overlay: Overlay, whole_pixels: int) -> float:
    shared = (overlay.fixed.inside > 0.5) & (overlay.warped.inside > 0.5)
    interior, deep = (_eroded(shared, rim) for rim in (_RIM, _RIM + 2))
    if not interior.any():
        return 0.0
    portraits = overlay.fixed, overlay.warped
    shades = _correlation(*(_interior_shades(portrait.tones, interior) for portrait in portraits))
    # A stain that darkens what the other leaves pale reverses the shades, but not the edges.
    edges = _correlation(*(portrait.features[deep][:, 2:] for portrait in portraits))
    coarsest = max(1.0, overlay.fixed.slide_to_picture.zoom, overlay.moving.slide_to_picture.zoom)
    pixels = min(interior.sum() / coarsest**2, whole_pixels)
    return max(shades, edges) - _CHANCE * (1 / math.sqrt(pixels) - 1 / math.sqrt(whole_pixels))


def _interior_shades(tones: Image, interior: np.ndarray) -> Image:
    """Local contrast from the interior's pixels only, with outliers such as folds and ink tamed."""
    weight = interior.astype(np.float32)
    fine, broad = (
        blurred(tones * weight[..., None], sigma)[interior] / blurred(weight, sigma)[interior, None]
        for sigma in (0.7, 3.0)
    )
    contrast = fine - broad
    return np.asarray(np.tanh(contrast / (contrast.std(axis=0) + 1e-3)))


def _eroded(mask: np.ndarray, rim: int) -> np.ndarray:
    return cv2.erode(mask.astype(np.uint8), np.ones((2 * rim + 1, 2 * rim + 1), np.uint8)) > 0


def _correlation(first: Image, second: Image) -> float:
    energy = math.sqrt(float(np.square(first).sum()) * float(np.square(second).sum()))
    return float((first * second).sum()) / (energy + 1e-6)
