"""From the network's maps to one direction, and whether to trust it."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass

import numpy as np

from upright.geometry import angle_between, wrap_angle
from upright.orientation import Orientation
from upright.runtime.engine import Floats
from upright.unet import probability

# The maps: is this the skin's surface; which way it faces here; which way is up; has the piece a top at all.
SURFACE, FACING, UP, HAS_TOP = 0, slice(1, 3), slice(3, 5), 5
MAPS = 6
# Tissue away from the surface votes too, faintly, so that there is always a guess.
TISSUE_VOTE = 0.003

_LEAST_HAS_TOP, _LEAST_UNANIMITY, _LEAST_OPENNESS = 0.6, 0.9, 0.3
_MOST_DISAGREEMENT_DEG = 18
# Chosen so that at least nine errors in ten lie within the spread.
_LEAST_SPREAD_DEG, _DOUBT_DEG = 2, 30


@dataclass(frozen=True)
class Vote:
    """Directions are x + iy, y down; each is of unit length when all of its voters agree."""

    up: complex
    facing: complex
    has_top: float

    @classmethod
    def count(cls, maps: Floats, tissue: Floats) -> Vote:
        """`tissue` is the share of each cell of the maps that the section covers."""
        surface = probability(maps[SURFACE])
        weights = surface + TISSUE_VOTE * tissue
        return cls(
            up=complex(*_mean(maps[UP], weights)),
            facing=complex(*_mean(maps[FACING], surface)),
            has_top=float(_mean(probability(maps[HAS_TOP]), weights)),
        )

    def turned(self) -> Vote:
        """A quarter turn clockwise."""
        return Vote(self.up * 1j, self.facing * 1j, self.has_top)

    def mirrored(self) -> Vote:
        return Vote(-self.up.conjugate(), -self.facing.conjugate(), self.has_top)


def turn_for(up: complex) -> float:
    """The clockwise turn that points a direction at the top of the screen."""
    return wrap_angle(-math.degrees(cmath.phase(up * 1j)))


def verdict(votes: list[Vote], shown_at: float) -> Orientation:
    """From votes on a section that was shown turned by `shown_at`.

    Confidence needs a surface that faces one way, and agreement among all the readings of it.
    """
    up = sum(vote.up for vote in votes) / len(votes)
    openness = abs(sum(vote.facing for vote in votes)) / len(votes)
    has_top = sum(vote.has_top for vote in votes) / len(votes)
    turn = turn_for(up)
    disagreement = max(angle_between(turn_for(way), turn) for vote in votes for way in (vote.up, vote.facing))
    confident = (
        has_top > _LEAST_HAS_TOP
        and abs(up) > _LEAST_UNANIMITY
        and openness > _LEAST_OPENNESS
        and disagreement < _MOST_DISAGREEMENT_DEG
    )
    doubt = max(0.0, 1 - abs(up)) + 1 - has_top
    spread = min(180.0, _LEAST_SPREAD_DEG + disagreement + _DOUBT_DEG * doubt)
    return Orientation(wrap_angle(shown_at + turn), confident, spread)


def _mean(values: Floats, weights: Floats) -> Floats:
    return np.asarray((values * weights).sum(axis=(-2, -1)) / (weights.sum() + 1e-6))
