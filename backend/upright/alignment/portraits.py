"""Small pictures of a section and its surroundings, in tones that ignore how strong the stain is."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from upright.alignment.features import Image, describe
from upright.alignment.mapping import REACH, without_holes
from upright.geometry import Affine, View
from upright.slides import Slide

# Coarser pictures are reduced from one in which the section is this many pixels across.
_FIRST_READ_PX = 320
# A neighbour below this share of the area is likely a loose part of the section, and stays in its picture.
LOOSE_SHARE = 0.1
_PALEST_DENSITY = 0.04
# All stains, and haematoxylin: eosin absorbs little red, and DAB's red is about a third of its blue.
_DENSITY_TO_LAYERS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -0.3]], np.float32)


@dataclass(frozen=True, eq=False)
class Portrait:
    slide_to_picture: Affine
    tones: Image
    """Height × width × 2: all stains, and mostly haematoxylin. Glass is 0 and typical tissue 0.5."""
    inside: Image
    """1 within the outline."""
    own: Image
    """1 in and near the section; 0 on its neighbours and off the slide."""

    @cached_property
    def features(self) -> Image:
        return describe(self.tones, self.inside, self.own)

    def reduced(self, factor: float) -> Portrait:
        height, width = self.inside.shape
        size = (max(2, round(width / factor)), max(2, round(height / factor)))
        tones, inside, own = (
            np.asarray(cv2.resize(layer, size, interpolation=cv2.INTER_AREA), dtype=np.float32)
            for layer in (self.tones, self.inside, self.own)
        )
        shrink = Affine.scale(size[0] / width, size[1] / height)
        return Portrait(self.slide_to_picture.then(shrink), tones, inside, own)


class Section:
    """A piece of tissue on its slide, read when a portrait is first asked for."""

    def __init__(self, slide: Slide, geometry: BaseGeometry, on_slide: Sequence[BaseGeometry] = ()) -> None:
        self.slide = slide
        self.outline = without_holes(geometry)
        self.area = self.outline.area
        self.neighbours = [
            other for other in on_slide if other is not geometry and other.area > LOOSE_SHARE * self.area
        ]
        self._scan = shapely.box(0, 0, slide.width, slide.height)
        self._hull = shapely.get_coordinates(geometry.convex_hull)
        _, sides, self._lean = cv2.minAreaRect(self._hull.astype(np.float32))
        # √area, but more for a thin or curled section, whose pictures would otherwise be huge.
        self.size: float = max(math.sqrt(self.area), 0.6 * math.sqrt(sides[0] * sides[1]), max(sides) / 4, 1)

    def portrait(self, downsample: float) -> Portrait:
        first_downsample = self.size / _FIRST_READ_PX
        if downsample < first_downsample / 1.3:
            return self._read(downsample)
        factor = downsample / first_downsample
        return self._reduced(factor) if factor > 1.05 else self._first

    def widened(self, region: BaseGeometry) -> Section:
        """With `region` added, and the neighbours that lie mostly in it: they are pieces of this section."""
        wider = self.outline | (region & self._scan).buffer(0)
        pieces = [other for other in self.neighbours if (other & wider).area > other.area / 2]
        apart = [other for other in self.neighbours if other not in pieces]
        return Section(self.slide, shapely.union_all([wider, *pieces]), apart)

    def contrast_in(self, region: BaseGeometry) -> float:
        """The spread of tones in and just around a region near this section; about 0 on glass and beyond."""
        height, width = self._first.inside.shape
        mask = _drawn(View(self._first.slide_to_picture, width, height), [region])
        _, spreads = cv2.meanStdDev(self._first.tones, mask=cv2.dilate(mask, np.ones((5, 5), np.uint8)))
        return float(spreads.flat[0])

    @cached_property
    def _first(self) -> Portrait:
        return self._read(self.size / _FIRST_READ_PX)

    @cached_property
    def _reduced(self) -> Callable[[float], Portrait]:
        return lru_cache(maxsize=4)(self._first.reduced)

    def _read(self, downsample: float) -> Portrait:
        margin = REACH * self.size
        view = View.upright(self._hull, -self._lean, margin=margin).reduced(downsample)
        scanned = _drawn(view, [self._scan])
        inside = _drawn(view, [self.outline])
        distance = _distance_from(inside)
        own = (distance < margin / downsample) & (scanned > 0)
        if (neighbours := _drawn(view, self.neighbours)).any():
            own &= distance <= _distance_from(neighbours)
        tones = _tones(self.slide.read(view), inside > 0, own)
        return Portrait(view.slide_to_view, tones, inside.astype(np.float32), own.astype(np.float32))


def _drawn(view: View, geometries: Sequence[BaseGeometry]) -> np.ndarray:
    mask = np.zeros((view.height, view.width), np.uint8)
    for ring in shapely.get_exterior_ring(shapely.get_parts(np.array(geometries, dtype=object))):
        corners = view.slide_to_view(shapely.get_coordinates(ring)) - 0.5
        cv2.fillPoly(mask, [corners.round().astype(np.int32)], (1,))
    return mask


def _distance_from(mask: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3))


def _tones(pixels: np.ndarray, inside: np.ndarray, own: np.ndarray) -> Image:
    """Optical density, saturating, so that a dark chromogen does not drown a pale counterstain."""
    density = cv2.LUT(pixels, -np.log(np.arange(1, 257, dtype=np.float32) / 256))
    layers = cv2.transform(density, _DENSITY_TO_LAYERS)
    around, within = (layers[::3, ::3][mask[::3, ::3]] for mask in (own, inside))
    if not len(around) or not len(within):
        return np.zeros_like(layers, dtype=np.float32)
    glass = np.percentile(around, 2, axis=0)
    typical = np.maximum(np.percentile(within, 65, axis=0) - glass, _PALEST_DENSITY)
    relative = np.maximum(cv2.transform(layers, np.column_stack([np.diag(1 / typical), -glass / typical])), 0)
    return np.asarray(relative / (relative + 1), dtype=np.float32)
