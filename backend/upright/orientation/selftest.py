"""Whether a newly installed model's angles follow a turned section, and how long it takes."""

from __future__ import annotations

import statistics
import time
from collections.abc import Sequence

import cv2
import numpy as np
from shapely import Polygon

from upright.geometry import Pixels, View, angle_between
from upright.orientation import OrientationModel
from upright.runtime.engine import has_cuda
from upright.runtime.model_files import Progress
from upright.runtime.registry import SelfTest
from upright.slides import slide_from_pixels
from upright.synthetic.example import example_section

MPP = 8.0
# Four sections, each at three turns. An answer that ignores the input is right at one turn in three.
_TRIALS = [(seed, 20.0 + 30 * seed + 120 * third) for seed in range(4) for third in range(3)]
_TOLERANCE_DEG = 25
_ALLOWED_MISSES = 3
# Asking "is it upright?" at every turn follows the input even with random weights, but with no peak.
_MAX_SPREAD_DEG = 60


def self_test(model: OrientationModel, stains: Sequence[str], progress: Progress) -> SelfTest:
    times: list[float] = []
    outcomes = []
    for stain_name in stains:
        misses = 0
        for seed, angle in _TRIALS:
            progress(len(times), len(stains) * len(_TRIALS), "Self-test")
            pixels, outline = turned_example(seed, angle, ihc=stain_name != "H&E")
            start = time.perf_counter()
            [result] = model.predict(slide_from_pixels(pixels, MPP), [outline], stain_name)
            times.append(time.perf_counter() - start)
            near = angle_between(result.angle, angle) <= _TOLERANCE_DEG
            misses += not (near and result.spread_deg <= _MAX_SPREAD_DEG)
            if misses > _ALLOWED_MISSES:
                return SelfTest(
                    False, f"its angles do not follow a turned {stain_name} section", _timing(times)
                )
        outcomes.append(f"{len(_TRIALS) - misses} of {len(_TRIALS)} turned {stain_name} sections")
    return SelfTest(True, f"{' and '.join(outcomes)} came upright within {_TOLERANCE_DEG}°", _timing(times))


def turned_example(seed: int, angle: float, *, ihc: bool = False) -> tuple[Pixels, Polygon]:
    """Ordinary skin at 8 µm/px that a clockwise turn by `angle` sets upright, and its outline."""
    pixels, mask = example_section(MPP, seed, ihc=ihc)
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    ring = max(contours, key=cv2.contourArea)[:, 0] + 0.5
    view = View.upright(ring, -angle, margin=8)
    return slide_from_pixels(pixels, MPP).read(view), Polygon(view.slide_to_view(ring))


def _timing(times: Sequence[float]) -> str:
    """The median, since the first answer includes loading."""
    return f"{statistics.median(times):.2g} s for a 5 mm section on this {'GPU' if has_cuda() else 'CPU'}"
