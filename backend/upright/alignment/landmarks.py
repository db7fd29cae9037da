"""Bending a registration, or making one, so that it passes through the user's landmarks."""

import math

import numpy as np
from numpy.typing import ArrayLike
from shapely.geometry.base import BaseGeometry

from upright.alignment.fitting import fit_similarity, misses
from upright.alignment.registration import MAX_STRAIN, Grid, Registration, Values, as_points
from upright.errors import InputError, TooLargeError
from upright.geometry import Affine, Box, Points

MAX_LANDMARKS = 200

# Lengths as shares of the section's diagonal.
_GRID_STEP = 1 / 48
_BEND_REACH = 0.25
_SURE_WITHIN = 0.05
_UNREGISTERED_ERROR = 0.04
_TELLING_SPREAD = 0.03
# Landmarks whose offsets differ by more than this share of their spread contradict the automatic pose.
_CONTRADICTION = 0.35


def pinned(
    registration: Registration | None,
    fixed_geometry: BaseGeometry,
    fixed_points: ArrayLike,
    moving_points: ArrayLike,
) -> Registration:
    """One landmark shifts the whole map; more bend it smoothly; those that contradict it replace it."""
    fixed, moving = as_points(fixed_points), as_points(moving_points)
    _check(fixed, moving)
    box = Box(*fixed_geometry.bounds)
    size = math.hypot(box.width, box.height)
    base = registration or _unregistered(Affine(), box, size)
    offsets = _offsets(base, fixed, moving)
    give_a_pose = _spread(fixed) > _TELLING_SPREAD * size and _spread(moving) > 0
    if give_a_pose and (registration is None or _spread(offsets) > _CONTRADICTION * _spread(fixed)):
        base = _unregistered(_pose(fixed, moving, base.affine.mirrors), box, size)
        offsets = _offsets(base, fixed, moving)
    shift = offsets.mean(axis=0)
    from_landmarks = np.linalg.norm(base.grid.nodes[:, None] - fixed, axis=2) / size
    doubt = np.clip(from_landmarks.min(axis=1) / _SURE_WITHIN, 0.2, 1.0)
    return Registration(
        Affine.shift(*shift.tolist()).then(base.affine),
        base.grid,
        _bent(base, fixed, offsets - shift, from_landmarks / _BEND_REACH),
        base.error * doubt,
        np.hstack([fixed, moving]),
    )


def _check(fixed: Points, moving: Points) -> None:
    if not len(fixed) or len(fixed) != len(moving):
        raise InputError("Landmarks need one point on each slide, and at least one such pair.")
    if len(fixed) > MAX_LANDMARKS:
        raise TooLargeError(f"A section takes at most {MAX_LANDMARKS} landmarks.")
    if not (np.abs([fixed, moving]) < 1e9).all():
        raise InputError("A landmark's coordinates must be pixels of the slide.")


def _unregistered(affine: Affine, box: Box, size: float) -> Registration:
    grid = Grid.over(box, _GRID_STEP * size)
    count = grid.rows * grid.columns
    error = np.full(count, _UNREGISTERED_ERROR * size * affine.zoom)
    return Registration(affine, grid, np.zeros((count, 2)), error)


def _offsets(base: Registration, fixed: Points, moving: Points) -> Points:
    """What the displacement lacks at each landmark."""
    to_fixed = base.affine.inverse()
    return to_fixed(moving) - to_fixed(base.forward(fixed))


def _spread(points: Points) -> float:
    return math.sqrt(points.var(axis=0).sum())


def _pose(fixed: Points, moving: Points, mirrored: bool) -> Affine:
    kept, flipped = (fit_similarity(fixed, moving, mirrored=way) for way in (mirrored, not mirrored))
    # Landmarks near one line fit both ways, so the mirroring changes only on clear evidence.
    slack = 0.05 * _spread(moving)
    clear = 2 * misses(flipped, fixed, moving).mean() + slack < misses(kept, fixed, moving).mean()
    pose = flipped if clear else kept
    if pose.zoom * _spread(fixed) < slack:
        raise InputError("These landmarks contradict each other.")
    return pose


def _bent(base: Registration, fixed: Points, offsets: Points, distances: Values) -> Points:
    """Kriging on the grid itself: exact at the landmarks, unless that would fold the map."""
    bumps = (1 + distances) * np.exp(-distances)
    at_landmarks = base.grid.sample(bumps, fixed)
    for slack in np.geomspace(1e-9, 10, 21):
        weights = np.linalg.solve(at_landmarks + slack * np.eye(len(fixed)), offsets)
        displacement: Points = base.displacement + bumps @ weights
        if base.grid.strain(displacement).max() <= MAX_STRAIN:
            return displacement
    return base.displacement
