"""Earn the right to compute in fewer bits: once for each set of weights, on the user's own tissue."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from upright.geometry import Affine, Pixels, View
from upright.nuclei.grid import Grid
from upright.nuclei.instances import Maps
from upright.nuclei.model import NucleiModel
from upright.nuclei.outlines import outline_nuclei
from upright.nuclei.records import Nuclei
from upright.nuclei.tiles import read_tile
from upright.runtime.engine import side_by_side
from upright.runtime.files import replacing
from upright.slides import Slide

LEAST_AGREEMENT = 0.98
LEAST_NUCLEI, ENOUGH_NUCLEI = 200, 1500
_MOST_TILES, _TILES_AT_ONCE = 48, 4
_SAME_PLACE_UM = 1.0
_FORMAT = 1


@dataclass(frozen=True)
class Agreement:
    nuclei: int = 0
    unchanged: int = 0  # In place and in class.

    @property
    def share(self) -> float:
        return self.unchanged / max(1, self.nuclei)

    def including(self, exact: Nuclei, quick: Nuclei, mpp: float) -> "Agreement":
        """`mpp` is the size of the pixels that the nuclei are given in."""
        from upright.nuclei.matching import match_centres

        first, second = match_centres(exact.centres, quick.centres, _SAME_PLACE_UM / mpp)
        unchanged = int(np.count_nonzero(exact.classes[first] == quick.classes[second]))
        return Agreement(self.nuclei + max(len(exact), len(quick)), self.unchanged + unchanged)

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(
                json.dumps({"format": _FORMAT, "nuclei": self.nuclei, "unchanged": self.unchanged})
            )

    @classmethod
    def load(cls, path: Path) -> "Agreement | None":
        try:
            stored = json.loads(path.read_bytes())
            return (
                cls(int(stored["nuclei"]), int(stored["unchanged"])) if stored["format"] == _FORMAT else None
            )
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None


def measure_agreement(
    slide: Slide, model: NucleiModel, exact: Callable[[Pixels], Maps], quick: Callable[[Pixels], Maps]
) -> Agreement:
    """The sample depends on the slide alone, so the verdict is the same whichever chunk comes first."""

    def both_ways(pixels: Pixels) -> tuple[Nuclei, Nuclei]:
        first, second = (
            outline_nuclei(mapper(pixels[None])[0], model.core_of(pixels), model.rules)
            for mapper in (exact, quick)
        )
        return first, second

    agreement, tiles = Agreement(), _sample_tiles(slide, model)
    while agreement.nuclei < ENOUGH_NUCLEI and (group := list(islice(tiles, _TILES_AT_ONCE))):
        for first, second in side_by_side(both_ways, group):
            agreement = agreement.including(first, second, model.mpp)
    return agreement


def _sample_tiles(slide: Slide, model: NucleiModel, detail: int = 4) -> Iterator[Pixels]:
    """Tiles drawn from those richest in haematoxylin, which absorbs red."""
    grid = Grid.of(slide, model)
    columns, rows = (length // model.core_px + 2 for length in (grid.width_px, grid.height_px))
    placement = Affine.scale(1 / (grid.downsample * model.core_px)).then(Affine.shift(0.5, 0.5))
    overview = slide.read(View(placement.then(Affine.scale(detail)), columns * detail, rows * detail))
    red = cv2.resize(overview[..., 0], (columns, rows), interpolation=cv2.INTER_AREA).ravel()
    darkest = np.argsort(red, kind="stable")[: 4 * _MOST_TILES]
    # Every fourth first: the very darkest may be ink or a fold.
    for index in [index for start in range(4) for index in darkest[start::4]][:_MOST_TILES]:
        row, column = divmod(int(index), columns)
        if (pixels := read_tile(slide, grid, model, (column, row))) is not None:
            yield pixels
