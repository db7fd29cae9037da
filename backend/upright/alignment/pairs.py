"""Two sections that may be one piece of tissue, looked at only as closely as the question needs."""

from __future__ import annotations

import math
from functools import cached_property

import shapely

from upright.alignment.assignment import MIN_SHARING_LIKENESS
from upright.alignment.finishing import finish
from upright.alignment.likeness import broad_likeness, distinct, fine_likeness, overall_agreement
from upright.alignment.portraits import Portrait, Section
from upright.alignment.refining import Overlay, Warp
from upright.alignment.registration import Registration
from upright.alignment.search import Pose, likely_poses

# The greatest ratio of the sizes of two whole cuts of one piece.
ALIKE_RATIO = 1.5
# Pixels across the smaller section, in searches.
GLANCE_PX, SEARCH_PX, _CLOSE_PX = 24, 40, 72
# The same, and pixels a cell, of the fits that decide whether the sections match.
_COARSE, _MIDDLE, _FINE = (SEARCH_PX, 4), (80, 6), (160, 8)
# Sections shrink and spread as they are mounted.
_STRETCHES = (0.87, 1.15)
# Pixels across the fixed section, pixels a cell, and the search radius of each round.
_LEVELS = ((80, 5, (4, 3)), (160, 8, (4, 2)), (288, 10, (3,)), (512, 14, (2,)))
_FINEST_DOWNSAMPLE = 0.7
# While judging, the map stays nearly affine: a supple one would make any two slices alike.
_JUDGING_STIFFNESS, _STIFFNESS = 10.0, 0.8
_POSES, _FINALISTS = 5, 3


class Pair:
    def __init__(self, fixed: Section, moving: Section, scale: float) -> None:
        """`scale` is the moving slide's pixels for one of the fixed slide's."""
        self.fixed, self.moving, self.scale = fixed, moving, scale
        self.smaller = fixed if fixed.size <= moving.size / scale else moving
        self._smaller_size = min(fixed.size, moving.size / scale)
        self.size_ratio = max(fixed.size, moving.size / scale) / self._smaller_size
        self._searched: dict[tuple[int, float], list[Pose]] = {}

    def promise(self, pixels: int) -> float:
        """The correlation at the best rigid pose, with the smaller section this many pixels across."""
        return self._poses(pixels)[0].correlation

    @property
    def likeness(self) -> float:
        return self._judged[0]

    @cached_property
    def registration(self) -> Registration:
        warp, overlays = self._judged[1], list[Overlay]()
        # One outline may miss pale tissue that the other has, so each is widened by the other.
        pose = warp.pose
        counterpart = shapely.transform(self.moving.outline, pose.inverse())
        fixed = self.fixed.widened(counterpart - shapely.union_all(self.fixed.neighbours))
        moving = self.moving.widened(shapely.transform(self.fixed.outline, pose))
        for pixels, cell, radii in _LEVELS:
            downsample = fixed.size / pixels
            if downsample < _FINEST_DOWNSAMPLE * max(1, 1 / self.scale) and overlays:
                break
            portraits = fixed.portrait(downsample), moving.portrait(downsample * self.scale)
            overlay = warp.between(*portraits, cell)
            for radius in radii:
                overlay = overlay.refined(radius, _STIFFNESS)
            overlays.append(overlay)
            warp = overlay.warp
        return finish(fixed, overlays)

    def _poses(self, pixels: int, stretch: float = 1.0) -> list[Pose]:
        if (pixels, stretch) not in self._searched:
            portraits = self._portraits(pixels, stretch)
            self._searched[pixels, stretch] = likely_poses(*portraits, 3 * pixels // 2, _POSES)
        return self._searched[pixels, stretch]

    @cached_property
    def _judged(self) -> tuple[float, Warp]:
        """No pictures are kept, since a slide may have hundreds of pairs."""
        broad, overlay = self._broad_fit()
        overlay = self._fitted(overlay, *_FINE)
        fine = fine_likeness(overlay)
        if fine < MIN_SHARING_LIKENESS and self.size_ratio <= ALIKE_RATIO:
            # Stains that share only small structures hide the true pose from the coarse search.
            fits = [self._fitted(self._posed(pose), *_MIDDLE) for pose in self._poses(_CLOSE_PX)[:_FINALISTS]]
            other = self._fitted(max(fits, key=fine_likeness), *_FINE)
            if fine_likeness(other) >= MIN_SHARING_LIKENESS:
                overlay, fine = other, fine_likeness(other)
        return max(broad, fine), overlay.reposed()

    def _broad_fit(self) -> tuple[float, Overlay]:
        """Many poses are fitted coarsely, and the best few again more finely."""
        stretched = [pose for stretch in _STRETCHES for pose in self._poses(SEARCH_PX, stretch)[:2]]
        fits = [self._fitted(self._posed(pose), *_COARSE) for pose in self._poses(SEARCH_PX) + stretched]
        fits = distinct(sorted(fits, key=overall_agreement, reverse=True))[:_FINALISTS]
        fits = [self._fitted(fit, *_MIDDLE) for fit in fits]
        return max(((broad_likeness(fit, fits), fit) for fit in fits), key=lambda scored: scored[0])

    def _posed(self, pose: Pose) -> Overlay:
        return Overlay.posed(*self._portraits(_COARSE[0]), pose.affine, _COARSE[1])

    def _fitted(self, overlay: Overlay, pixels: int, cell: int) -> Overlay:
        return overlay.warp.between(*self._portraits(pixels), cell).refined(3, _JUDGING_STIFFNESS)

    def _portraits(self, pixels: int, stretch: float = 1.0) -> tuple[Portrait, Portrait]:
        downsample = self._smaller_size / pixels
        return self.fixed.portrait(downsample), self.moving.portrait(downsample * self.scale * stretch)


def plausible_scales(fixed: Section, moving: Section) -> list[float]:
    """The calibration's. Without one: equal pixels, or about what makes the sections equally large."""
    if fixed.slide.mpp and moving.slide.mpp:
        return [fixed.slide.mpp / moving.slide.mpp]
    equal_sizes = moving.size / fixed.size
    others = (equal_sizes, equal_sizes / 1.4, equal_sizes * 1.4)
    return [1.0, *(scale for scale in others if abs(math.log(scale)) > 0.07)]
