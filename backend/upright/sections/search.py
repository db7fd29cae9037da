"""Where, and at what scale, a slide is searched for tissue, and how the pieces are ranked."""

import math
from collections.abc import Callable

import cv2
import numpy as np
import shapely
from shapely import Polygon

from upright.geometry import Affine, Box, Pixels, View
from upright.runtime.engine import Floats, side_by_side
from upright.sections import Tissue
from upright.sections.background import glass_colour, whitened
from upright.sections.pieces import Piece, trace_pieces
from upright.slides import Slide
from upright.unet import SIDE_STEP, centred_view, flat_angle, probability

Network = Callable[[Pixels], Floats]

_OVERVIEW_PIXELS, _CLOSE_PIXELS = 640_000, 450_000
_OVERVIEW_MPP, _FINEST_MPP = 16.0, 8.0
# Only a single high-power field is seen finer than this; gaps there lie between cells, not sections.
_FIELD_MPP = 4.0
_LEAST_SIDE_PX, _LONGEST_SIDE_PX = 256, 4096
# In the close look, small and large sections cover at most squares of these sides, as in training.
_SMALL_SIDE_PX, _LARGE_SIDE_PX = 170, 250
# A piece is a fragment if it looks loose enough for its size, as a share of the largest piece's.
_FRAGMENT_SHARES, _FRAGMENT_LOOSENESS = (0.01, 0.15, 0.5), (0.0, 0.1, 1.0)
_STAINED_BELOW = 247
_MIRRORS = ((), (0,), (1,), (0, 1))


def find_tissue(slide: Slide, network: Network) -> list[Tissue]:
    """An overview finds the tissue. A close look, placed by the tissue and not by the slide, outlines it."""
    downsample = max(_fitting(slide.bounds, _OVERVIEW_PIXELS), _OVERVIEW_MPP / (slide.mpp or _OVERVIEW_MPP))
    downsample = min(downsample, max(slide.width, slide.height) / _LEAST_SIDE_PX)
    overview = View.of_box(slide.bounds, downsample)
    pixels = slide.read(overview)
    glass = glass_colour(pixels)
    rough = _pieces(slide, overview, whitened(pixels, glass), network, _MIRRORS[:1])
    if not rough:
        return []

    close = _close_view(slide, [piece.outline for piece in rough], downsample)
    pieces = _pieces(slide, close, whitened(slide.read(close), glass), network, _MIRRORS)
    if close.slide_to_view.zoom * downsample < 0.7:
        # A wider view holds large sections together, but loses sight of crumbs.
        pieces += [one for one in rough if not any(one.outline.intersects(p.outline) for p in pieces)]
    return _ranked(pieces)


def in_reading_order(outlines: list[Polygon]) -> list[Polygon]:
    """Rows from the top, each from the left. A row holds the pieces that are level with its highest."""
    remaining = sorted(outlines, key=lambda outline: outline.centroid.y)
    ordered: list[Polygon] = []
    while remaining:
        count = sum(outline.centroid.y <= remaining[0].bounds[3] for outline in remaining)
        ordered += sorted(remaining[:count], key=lambda outline: outline.centroid.x)
        del remaining[:count]
    return ordered


def _fitting(box: Box, pixels: int) -> float:
    """The least downsample within a budget."""
    return max(math.sqrt(box.width * box.height / pixels), max(box.width, box.height) / _LONGEST_SIDE_PX)


def _close_view(slide: Slide, outlines: list[Polygon], overview_downsample: float) -> View:
    points = shapely.get_coordinates(outlines)
    sides = np.sqrt(shapely.area(outlines))
    turn = Affine.turn(flat_angle(points))
    downsample = max(
        float(sides[sides > 0.15 * sides.max()].min()) / _SMALL_SIDE_PX,
        float(sides.max()) / _LARGE_SIDE_PX,
        _fitting(Box.around(turn(points)), _CLOSE_PIXELS),
        min(overview_downsample, _FINEST_MPP / (slide.mpp or _FINEST_MPP)),
    )
    return centred_view(points, turn.then(Affine.scale(1 / downsample)), margin_px=SIDE_STEP / 4)


def _pieces(
    slide: Slide, view: View, pixels: Pixels, network: Network, mirrors: tuple[tuple[int, ...], ...]
) -> list[Piece]:
    halves = side_by_side(
        lambda axes: np.flip(network(np.flip(pixels, axes)), tuple(axis + 1 for axis in axes)), mirrors
    )
    tissue, seams, loose = (
        np.asarray(cv2.resize(half, None, fx=2, fy=2)[: view.height, : view.width], np.float32)
        for half in probability(np.array(halves)).mean(axis=0)
    )
    if slide.mpp and slide.mpp / view.slide_to_view.zoom < _FIELD_MPP:
        seams[:] = 0
    frame, to_slide, pieces = shapely.box(0, 0, slide.width, slide.height), view.slide_to_view.inverse(), []
    for piece in trace_pieces(tissue, seams, loose, stained=pixels.min(axis=2) < _STAINED_BELOW):
        parts = shapely.get_parts(shapely.transform(piece.outline, to_slide) & frame)
        if isinstance(outline := max(parts, key=lambda part: part.area), Polygon) and outline.area:
            pieces.append(Piece(outline, piece.looseness))
    return pieces


def _ranked(pieces: list[Piece]) -> list[Tissue]:
    largest = max((piece.outline.area for piece in pieces), default=0)
    groups: dict[bool, list[Polygon]] = {False: [], True: []}
    for piece in pieces:
        limit = np.interp(piece.outline.area / largest, _FRAGMENT_SHARES, _FRAGMENT_LOOSENESS, right=math.inf)
        groups[bool(piece.looseness >= limit)].append(piece.outline)
    return [Tissue(outline, loose) for loose, group in groups.items() for outline in in_reading_order(group)]
