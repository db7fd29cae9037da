"""From the overlays of a finished refinement to the stored map, with its error estimate."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import shapely

from upright.alignment.features import blurred
from upright.alignment.fitting import fit_affine
from upright.alignment.mapping import REACH
from upright.alignment.portraits import Section
from upright.alignment.refining import Overlay
from upright.alignment.registration import MAX_STRAIN, Grid, Registration, Values
from upright.geometry import Box, Points

_NODES_ACROSS = 32
# Below the limit, which leaves room for rounding and for the user's landmarks.
_STRAIN = 0.8 * MAX_STRAIN
# By how much features must agree better in place than after any slip, to confirm the map to so many pixels.
_CONFIRMATIONS = ((0.12, 4.0), (0.3, 1.5))
_SLIPS = ((4, 0), (0, 4), (3, 3), (3, -3))
_WINDOW_CELLS = 1.0
_ERROR_PER_DISTANCE = 0.06
_GREATEST_ERROR_SHARE = 0.08


def finish(section: Section, overlays: Sequence[Overlay]) -> Registration:
    """`overlays` run from coarse to fine."""
    box = Box(*section.outline.bounds).grown(REACH * section.size)
    grid = Grid.over(box, section.size / _NODES_ACROSS)
    nodes, targets = grid.nodes, overlays[-1].warp(grid.nodes)
    affine = fit_affine(nodes, targets, shapely.contains_xy(section.outline, nodes))
    displacement = unfolded(grid, affine.inverse()(targets) - nodes)
    error = np.full(len(nodes), _GREATEST_ERROR_SHARE * section.size)
    for overlay in overlays:
        error = np.min([error, *_errors(overlay, nodes)], axis=0)
    return Registration(affine, grid, displacement, error * affine.zoom)


def unfolded(grid: Grid, displacement: Points) -> Points:
    """Smoothed wherever it stretches too much to be inverted."""
    field = displacement.reshape(grid.rows, grid.columns, 2)
    while (strained := grid.strain(field) > _STRAIN).any():
        near = cv2.dilate(np.pad(strained, (0, 1)).astype(np.uint8), np.ones((5, 5), np.uint8))
        smoother = cv2.blur(field, (3, 3), borderType=cv2.BORDER_REPLICATE)
        # Shrinking a little each round guarantees an end.
        field = 0.998 * np.where(near[..., None], smoother, field)
    return field.reshape(-1, 2)


def _errors(overlay: Overlay, points: Points) -> Iterator[Values]:
    """In fixed pixels: small where the features confirm the map, and growing away from there."""
    grid, to_picture = overlay.warp.grid, overlay.fixed.slide_to_picture
    agreement = overlay.agreement(np.vstack([(0, 0), _SLIPS])).reshape(grid.rows, grid.columns, -1)
    agreement = blurred(agreement, _WINDOW_CELLS)
    # A straight edge agrees as well after a slip along it, and confirms nothing.
    peak = agreement[..., 0] - agreement[..., 1:].max(axis=2)
    for least_peak, error_px in _CONFIRMATIONS:
        doubtful = (peak < least_peak).astype(np.uint8)
        if not doubtful.all():
            distance = np.asarray(cv2.distanceTransform(doubtful, cv2.DIST_L2, 3), dtype=np.float64)
            from_confirmed = grid.step * grid.sample(distance.ravel(), to_picture(points))
            yield (error_px + _ERROR_PER_DISTANCE * from_confirmed) / to_picture.zoom
