"""Bending a pose, level by level, until the moving portrait lies on the fixed one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from upright.alignment.elastic import settle, trial_shifts
from upright.alignment.features import Image, blurred
from upright.alignment.fitting import fit_affine
from upright.alignment.portraits import Portrait
from upright.alignment.registration import Grid
from upright.geometry import Affine, Points

_EVIDENCE = 8.0
_POOL = 0.6


@dataclass(frozen=True, eq=False)
class Warp:
    """A map from the fixed slide to the moving one: a displacement in a picture's pixels, then a pose."""

    to_picture: Affine
    pose: Affine
    grid: Grid
    displacement: Points

    def __call__(self, points: Points) -> Points:
        return self.pose(self._displaced(points))

    def between(self, fixed: Portrait, moving: Portrait, cell: int) -> Overlay:
        """The same map between any portraits of the two sections."""
        grid, to_picture = _cells(fixed, cell), fixed.slide_to_picture
        displaced = to_picture(self._displaced(to_picture.inverse()(grid.nodes)))
        return Overlay(fixed, moving, Warp(to_picture, self.pose, grid, displaced - grid.nodes))

    def _displaced(self, points: Points) -> Points:
        in_picture = self.to_picture(points)
        return self.to_picture.inverse()(in_picture + self.grid.sample(self.displacement, in_picture))


@dataclass(frozen=True, eq=False)
class Overlay:
    """The moving portrait laid over the fixed one, by a warp in the fixed portrait's pixels."""

    fixed: Portrait
    moving: Portrait
    warp: Warp

    @classmethod
    def posed(cls, fixed: Portrait, moving: Portrait, pose: Affine, cell: int) -> Overlay:
        grid = _cells(fixed, cell)
        return cls(fixed, moving, Warp(fixed.slide_to_picture, pose, grid, np.zeros_like(grid.nodes)))

    def reposed(self) -> Warp:
        """The same map where the sections overlap, and beyond that the affine fit to it."""
        grid, to_picture = self.warp.grid, self.warp.to_picture
        shared = self.fixed.inside * self.warped.inside
        overlap = cv2.resize(shared, (grid.columns, grid.rows), interpolation=cv2.INTER_AREA)
        nodes = to_picture.inverse()(grid.nodes)
        targets = self.warp(nodes)
        pose = fit_affine(nodes, targets, overlap.ravel())
        rest = to_picture(pose.inverse()(targets)) - grid.nodes
        kept = np.minimum(2 * blurred(overlap, 1.5), 1).reshape(-1, 1)
        return Warp(to_picture, pose, grid, rest * kept)

    def refined(self, radius: int, stiffness: float) -> Overlay:
        """One round, which moves no cell much more than `radius` pixels."""
        evidence = _EVIDENCE * self.agreement(trial_shifts(radius))
        displacement = settle(self.warp.grid, self.warp.displacement, evidence, radius, stiffness)
        return Overlay(self.fixed, self.moving, replace(self.warp, displacement=displacement))

    def agreement(self, shifts: Points) -> Image:
        """Nodes × shifts: how well the features around each node agree after that further shift."""
        radius = int(np.abs(shifts).max())
        rows, columns, cell = self.warp.grid.rows, self.warp.grid.columns, int(self.warp.grid.step)
        fixed, moving = self._padded(self.fixed.features, 0), self._padded(self.warped.features, radius)
        height, width = fixed.shape[:2]
        in_cells, planes = (rows, cell, columns, -1), []
        for x, y in shifts.astype(int) + radius:
            shifted = moving[y : y + height, x : x + width].reshape(in_cells)
            sums = np.einsum("rycx,rycx->rc", fixed.reshape(in_cells), shifted)
            planes.append(blurred(sums, _POOL).ravel())
        return np.stack(planes, axis=1) / np.float32(cell * cell)

    @cached_property
    def warped(self) -> Portrait:
        """The moving portrait in the fixed one's frame."""
        height, width = self.fixed.inside.shape
        cell = self.warp.grid.step
        coarse = self.warp.displacement.reshape(self.warp.grid.rows, self.warp.grid.columns, 2).astype(
            np.float32
        )
        places = np.asarray(cv2.resize(coarse, None, fx=cell, fy=cell), dtype=np.float32)[:height, :width]
        places[..., 0] += np.arange(width, dtype=np.float32)
        places[..., 1] += np.arange(height, dtype=np.float32)[:, None]
        between = (
            self.fixed.slide_to_picture.inverse().then(self.warp.pose).then(self.moving.slide_to_picture)
        )
        sources = cv2.transform(places, between.index_matrix)
        tones, inside, own = (
            np.asarray(cv2.remap(layer, sources, None, cv2.INTER_LINEAR), dtype=np.float32)
            for layer in (self.moving.tones, self.moving.inside, self.moving.own)
        )
        return Portrait(self.fixed.slide_to_picture, tones, inside, own)

    def _padded(self, features: Image, margin: int) -> Image:
        cell = int(self.warp.grid.step)
        below, beside = (
            self.warp.grid.rows * cell - features.shape[0],
            self.warp.grid.columns * cell - features.shape[1],
        )
        return np.pad(features, ((margin, margin + below), (margin, margin + beside), (0, 0)))


def _cells(portrait: Portrait, cell: int) -> Grid:
    """A node at the centre of each square of `cell` pixels."""
    rows, columns = (max(3, -(-length // cell)) for length in portrait.inside.shape)
    return Grid((cell / 2, cell / 2), cell, columns, rows)
