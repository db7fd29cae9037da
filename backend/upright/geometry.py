"""Boxes, angles and affine transforms.

Coordinates are level-0 pixels of the unrotated slide, y down; pixel (i, j) covers [i, i + 1) × [j, j + 1).
An angle is degrees clockwise in [0, 360).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from upright.errors import InputError

Points = NDArray[np.float64]
Pixels = NDArray[np.uint8]


def wrap_angle(angle: float) -> float:
    # Twice, because a tiny negative number modulo 360 rounds to 360.
    return angle % 360.0 % 360.0


def angle_between(first: float, second: float) -> float:
    """The size of the shorter turn from one angle to the other, in [0, 180]."""
    return abs((first - second + 180.0) % 360.0 - 180.0)


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, points: ArrayLike) -> Box:
        rows = np.asarray(points, dtype=np.float64)
        return cls(*rows.min(axis=0).tolist(), *rows.max(axis=0).tolist())

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def corners(self) -> Points:
        left, top, right, bottom = self.left, self.top, self.right, self.bottom
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], dtype=np.float64)

    def grown(self, margin: float) -> Box:
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)


@dataclass(frozen=True)
class Affine:
    """(x, y) → (a·x + b·y + c, d·x + e·y + f)."""

    a: float = 1.0
    b: float = 0.0
    c: float = 0.0
    d: float = 0.0
    e: float = 1.0
    f: float = 0.0

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Affine:
        return cls(*np.asarray(matrix, dtype=np.float64)[:2].ravel().tolist())

    @classmethod
    def shift(cls, x: float, y: float) -> Affine:
        return cls(c=x, f=y)

    @classmethod
    def scale(cls, x: float, y: float | None = None) -> Affine:
        return cls(a=x, e=x if y is None else y)

    @classmethod
    def turn(cls, angle: float) -> Affine:
        """Clockwise on screen, about the origin."""
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        return cls(cos, -sin, 0.0, sin, cos, 0.0)

    @classmethod
    def mirror(cls) -> Affine:
        """Left to right, about x = 0."""
        return cls(a=-1.0)

    @property
    def matrix(self) -> Points:
        return np.array([(self.a, self.b, self.c), (self.d, self.e, self.f)], dtype=np.float64)

    @property
    def index_matrix(self) -> Points:
        """The same transform for OpenCV, where whole numbers are pixel centres."""
        return Affine.shift(0.5, 0.5).then(self).then(Affine.shift(-0.5, -0.5)).matrix

    @property
    def determinant(self) -> float:
        return self.a * self.e - self.b * self.d

    @property
    def zoom(self) -> float:
        return math.sqrt(abs(self.determinant))

    @property
    def mirrors(self) -> bool:
        return self.determinant < 0

    def then(self, other: Affine) -> Affine:
        return Affine(
            other.a * self.a + other.b * self.d,
            other.a * self.b + other.b * self.e,
            other.a * self.c + other.b * self.f + other.c,
            other.d * self.a + other.e * self.d,
            other.d * self.b + other.e * self.e,
            other.d * self.c + other.e * self.f + other.f,
        )

    def inverse(self) -> Affine:
        det = self.determinant
        linear = Affine(self.e / det, -self.b / det, 0.0, -self.d / det, self.a / det, 0.0)
        return Affine.shift(-self.c, -self.f).then(linear)

    def __call__(self, points: ArrayLike) -> Points:
        matrix = self.matrix
        return np.asarray(points, dtype=np.float64) @ matrix[:, :2].T + matrix[:, 2]


@dataclass(frozen=True)
class View:
    """A picture of part of a slide: its size, and where slide pixels land in it."""

    slide_to_view: Affine
    width: int
    height: int

    @classmethod
    def of_box(cls, box: Box, downsample: float = 1.0) -> View:
        if box.width < 0 or box.height < 0:
            raise InputError(f"{box} is inside out: a box is given by its four edges, not by its size")
        transform = Affine.shift(-box.left, -box.top).then(Affine.scale(1 / downsample))
        return cls(transform, _whole_pixels(box.width / downsample), _whole_pixels(box.height / downsample))

    @classmethod
    def upright(
        cls, outline: ArrayLike, angle: float, *, mirrored: bool = False, margin: float = 0.0
    ) -> View:
        """The outline's surroundings at full resolution: mirrored first if asked, then turned by `angle`."""
        turn = (Affine.mirror() if mirrored else Affine()).then(Affine.turn(angle))
        frame = cls.of_box(Box.around(turn(outline)).grown(margin))
        return cls(turn.then(frame.slide_to_view), frame.width, frame.height)

    def cropped(self, box: Box, downsample: float = 1.0) -> View:
        """The part of this view that `box` covers, in this view's pixels."""
        part = View.of_box(box, downsample)
        return View(self.slide_to_view.then(part.slide_to_view), part.width, part.height)

    def reduced(self, downsample: float) -> View:
        return self.cropped(Box(0, 0, self.width, self.height), downsample)

    def fitted(self, longest_side: int) -> View:
        """Reduced, never enlarged, to fit a square."""
        return self.reduced(max(1.0, max(self.width, self.height) / longest_side))


def _whole_pixels(length: float) -> int:
    # The slack keeps 256.0000001 from becoming 257.
    return max(1, math.ceil(length - 1e-6))
